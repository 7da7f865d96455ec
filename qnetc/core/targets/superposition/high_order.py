"""A formula in a few variables, enclosed to a higher order than its envelopes give, for a direct proof."""

import math

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel, better, exactly, polynomial_at
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.superposition.composition import of_functions, of_polynomials
from qnetc.core.targets.superposition.enclosures import Superposition

_MOST_CELLS = 16


class HighOrder:
    """A `BoxEnclosure`. Each stage is replaced, over its argument's range in the box, by a polynomial that fits it."""

    def __init__(self, superposition: Superposition, order: int) -> None:
        self._whole, self.order = superposition, order
        self.terms = math.comb(order + len(superposition.names), order) * max(len(superposition.enclosures), 1)

    def cuts(self, k: int) -> np.ndarray:
        return self._whole.cuts(k)

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        whole, arithmetic = self._whole, TaylorArithmetic(boxes.format, self.order)
        leaves = arithmetic.variables(boxes, range(len(whole.names)))
        for stage, enclosed in zip(whole.decomposition.stages, whole.enclosures, strict=True):
            results = of_polynomials(arithmetic, [stage.argument], leaves)
            if enclosed.atlas:
                fitted = _fitted(arithmetic, enclosed.atlas, results[0])
                results = list(map(better, fitted, of_functions(arithmetic, enclosed.envelope, results[0])))
            leaves.update(enumerate(results, stage.first_leaf))
        return [(m.polynomial, m.error) for m in of_polynomials(arithmetic, whole.decomposition.outputs, leaves)]


def _fitted(arithmetic: TaylorArithmetic, atlas: Atlas, argument: TaylorModel) -> list[TaylorModel]:
    """g(u) = q(s) ± distance, for s = (u - centre)·scale. Nothing rests on how q was found."""
    axis, work = atlas.axes[0], atlas.format.work
    ends = np.broadcast_arrays(*np.atleast_1d(argument.low, argument.high))
    low, high = (np.clip(end, axis.starts[0], axis.ends[-1]) for end in ends)
    centre, scale = low / 2 + high / 2, np.ldexp(work(1), -np.frexp(high / 2 - low / 2)[1])  # a power of two
    nodes, reach = np.polynomial.chebyshev.chebpts1(arithmetic.order + 1), high / 2 - low / 2
    values = atlas.values(np.clip(centre + reach * nodes[:, None], low, high).reshape(1, -1))[0]
    q = np.linalg.inv(np.vander(nodes, increasing=True)) @ values.reshape(len(values), len(nodes), -1)
    q /= np.maximum(reach * scale, 0.5) ** np.arange(len(nodes))[:, None]

    within = TaylorModel(argument.polynomial, argument.error, low, high)
    s, results = arithmetic.multiply(arithmetic.add(within, exactly(-centre)), exactly(scale)), []
    for coefficients, distance in zip(q, _distance(atlas, q, low, high, centre, scale), strict=True):
        total = polynomial_at(coefficients, s, arithmetic.order, atlas.format)
        results.append(TaylorModel(total.polynomial, (total.error + distance) * UP, -np.inf, np.inf))
    return results


def _distance(
    atlas: Atlas, q: np.ndarray, low: np.ndarray, high: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """The largest |g - q|, [outputs, intervals]: in each cell that an interval meets, both are polynomials in one t."""
    axis, eps = atlas.axes[0], atlas.format.work_eps
    first = np.minimum(np.searchsorted(axis.ends, low, "left"), len(axis.ends) - 1)
    last = np.maximum(np.searchsorted(axis.starts, high, "right") - 1, first)
    gaps = np.concatenate([[0], np.cumsum(axis.ends[:-1] < axis.starts[1:])])
    covered = (last - first < _MOST_CELLS) & (gaps[first] == gaps[last])
    covered &= (axis.starts[first] <= low) & (high <= axis.ends[last])
    counts = np.where(covered, last - first + 1, 1)
    owner, begins = np.repeat(np.arange(len(low)), counts), np.cumsum(counts) - counts
    cell = first[owner] + np.arange(len(owner)) - begins[owner]
    ends = np.maximum(low[owner], axis.starts[cell]), np.minimum(high[owner], axis.ends[cell])
    pieces = Boxes(ends[0][None], ends[1][None], atlas.format)
    dense, remainder = atlas.dense(pieces)
    offset, stretch = (pieces.centre[0] - centre[owner]) * scale[owner], pieces.radius[0] * scale[owner]
    own = q[..., owner]
    lost = taylor.shift_rounding(own, eps, np.abs(offset) + stretch)
    taylor.shift(own, 1, offset, stretch)
    g, negated = ({taylor.monomial([n]): c for n, c in enumerate(p.swapaxes(0, 1))} for p in (dense, -own))
    difference, rounding = taylor.add(g, negated, eps)
    apart = (taylor.largest_magnitude(difference, eps) + remainder + lost + rounding) * UP
    return np.where(covered, np.maximum.reduceat(apart, begins, axis=1), np.inf)
