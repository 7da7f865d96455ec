"""Polynomials through a callable's values on boxes of floats, as truncated Chebyshev series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Axis
from qnetc.readers.stored_stand_in import within_degree

_NODES_AT_ONCE = 2**17


@dataclass
class Fits:
    """The last axis of each array runs over the boxes."""

    coefficients: np.ndarray  # [outputs, powers of each t…]
    error: np.ndarray  # [outputs]: the largest that was seen
    least: np.ndarray  # [outputs]: the smallest |f|, which is 0 where f changes sign
    worst: np.ndarray  # [variables]: the point of the largest error
    blame: np.ndarray  # [variables]: how much of the dropped terms is due to each


def fit_boxes(function: Callable[[np.ndarray], np.ndarray], boxes: Boxes, degree: int) -> Fits:
    """Of a total degree. One variable can afford nodes to spare; several get those where the error has its peaks."""
    variables = len(boxes.low)
    count = 2 * degree + 2 if variables == 1 else degree + 2
    step = max(1, _NODES_AT_ONCE // count**variables)
    parts = [vars(_fit(function, boxes[k : k + step], degree, count)) for k in range(0, len(boxes), step)]
    return Fits(**{name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]})


def _fit(function: Callable[[np.ndarray], np.ndarray], boxes: Boxes, degree: int, count: int) -> Fits:
    """Arrays here are [outputs, boxes, nodes or terms along each axis…]."""
    d, n, work = len(boxes.low), len(boxes), boxes.format.work
    nodes, t, inverses = zip(
        *(_nodes(low, high, boxes.format, count, degree + 2) for low, high in zip(boxes.low, boxes.high, strict=True)),
        strict=True,
    )
    points = np.array([x[:, index] for x, index in zip(nodes, np.indices((count,) * d), strict=True)])
    f = function(points.reshape(d, -1)).reshape(-1, n, *[count] * d).astype(work)
    series = _along_axes(inverses, f)
    at_nodes = [chebyshev.chebvander(own, degree + 1) for own in t]
    series += _along_axes(inverses, f - _along_axes(at_nodes, series))  # the inverses have only float64's digits
    kept = within_degree(degree, d, degree + 2)
    powers = _along_axes([_to_powers(degree)[None]] * d, series * kept).astype(float)
    errors = np.abs(f - _along_axes([polynomial.polyvander(own, degree) for own in t], powers.astype(work)))
    errors, f = np.nan_to_num(errors.astype(float).reshape(len(f), n, -1), nan=np.inf), f.reshape(len(f), n, -1)
    # Luck may hide the rounding of the slope, which matters beside a zero under a relative tolerance.
    error = np.maximum(errors.max(axis=-1), (4 * boxes.format.work_eps * np.ptp(f, axis=-1)).astype(float))
    orders = np.indices(kept.shape)[:, ~kept]
    scale = np.maximum(np.abs(f).max(axis=-1, keepdims=True), boxes.format.tiny)
    return Fits(
        np.moveaxis(powers, 1, -1),
        error,
        np.maximum(np.maximum(f.min(axis=-1), -f.max(axis=-1)), 0).astype(float),
        points.reshape(d, n, -1)[:, np.arange(n), (errors / scale).max(axis=0).argmax(axis=-1)],
        (orders / orders.sum(axis=0)) @ (np.abs(series[..., ~kept]) / scale).max(axis=0).astype(float).T,
    )


def _nodes(low: np.ndarray, high: np.ndarray, format: Format, count: int, terms: int) -> tuple[np.ndarray, ...]:
    """For each interval: the floats nearest to Chebyshev's extrema, their t, and the map from values to a series."""
    (low, high), back = np.unique([low, high], axis=1, return_inverse=True)
    axis = Axis.of(low, high, format)
    centres, radii = axis.centres[:, None], axis.radii[:, None]
    x = (centres - radii * np.cos(np.linspace(0, np.pi, count))).astype(format.dtype)
    x = np.clip(x, low[:, None], high[:, None]).astype(float)
    x[:, 0], x[:, -1] = low, high
    t = (x - centres) / radii
    usable = np.arange(terms) <= (x[:, 1:] > x[:, :-1]).sum(axis=1)[:, None]  # a few floats fix only a few terms
    inverses = np.linalg.pinv(chebyshev.chebvander(t.astype(float), terms - 1) * usable[:, None])
    return x[back.ravel()], t[back.ravel()], (inverses * usable[:, :, None])[back.ravel()]


def _along_axes(matrices: list[np.ndarray] | tuple[np.ndarray, ...], array: np.ndarray) -> np.ndarray:
    """Applies each box's own matrix along each axis."""
    for matrix in matrices:
        rows = np.moveaxis(array, 2, -1)
        product = rows.reshape(*rows.shape[:2], -1, rows.shape[-1]) @ matrix.swapaxes(1, 2)
        array = product.reshape(*rows.shape[:-1], -1)
    return array


@cache
def _to_powers(degree: int) -> np.ndarray:
    """From a series of one more term, which is dropped."""
    matrix = np.zeros((degree + 1, degree + 2))
    for n in range(degree + 1):
        matrix[: n + 1, n] = chebyshev.cheb2poly([0] * n + [1])
    return matrix
