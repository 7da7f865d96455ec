"""Chebyshev's economisation: Taylor polynomials lose their highest terms at a fraction of those terms' size."""

import numpy as np
from numpy.polynomial import chebyshev

from qnetc.core.targets import Allowance


def economised(coefficients: np.ndarray, negligible: Allowance) -> np.ndarray:
    """For [outputs, powers of each t…, cells]. A term goes only if it can go in every cell, which spares its lookup."""
    shape, powers = coefficients.shape[1:-1], tuple(range(1, coefficients.ndim - 1))
    values = coefficients
    for n in shape:  # at the middle and the ends along each axis
        values = np.moveaxis(np.tensordot(values, np.vander([-1, 0, 1], n, increasing=True), (1, 1)), -1, -2)
    least = np.maximum(values.min(axis=powers), -values.max(axis=powers))
    room, c = negligible.at(np.maximum(least, 0)), coefficients.copy()
    for alpha in sorted(np.ndindex(shape), key=sum, reverse=True)[:-1]:
        # tᵅ differs from terms of lower degree by a product of Chebyshev polynomials with leading coefficient 1.
        cost = np.abs(c[(slice(None), *alpha)]) / 2.0 ** sum(max(n - 1, 0) for n in alpha)
        for j in np.flatnonzero((cost <= room).all(axis=1) & cost.any(axis=1)):
            monic = np.ones(())
            for n in alpha:
                monic = np.multiply.outer(monic, chebyshev.cheb2poly([0] * n + [1]) / 2.0 ** max(n - 1, 0))
            c[j][tuple(slice(n + 1) for n in alpha)] -= monic[..., None] * c[(j, *alpha)]
            room[j] -= cost[j]
    most = np.argwhere(c.any(axis=(0, -1))).max(axis=0, initial=0)
    return c[(slice(None), *(slice(n + 1) for n in most))]
