"""What a build aims at when its spec has no tolerance, and the target spans decades.

A share of the largest |f| then leaves the small values without a correct digit, so the aim follows the local size.
"""

from contextlib import suppress

import numpy as np

from qnetc.core.targets import Allowance
from qnetc.core.targets.target import DEFAULT_AIM
from qnetc.errors import InputError
from qnetc.targets import Target

PRECISE_METHODS = ("auto", "cells", "superposition", "factor", "nested")  # these converge until rounding stops them
_LEAST_SPAN, _MANY_INPUTS = 1000, 16
_LOOSENINGS = {"float32": (1, 10, 300), "float64": (1, 100, 100_000)}
_POINTS, _NEIGHBOURS = 256, 8


def local_aims(target: Target) -> list[Allowance]:
    """From the finest to the loosest; none if the target is of one size, or is not to be met closely everywhere."""
    spec, share, least = target.spec, DEFAULT_AIM[target.spec.dtype], 1024 * target.format.tiny
    is_precise = spec.method in PRECISE_METHODS and spec.activation == "relu" and not spec.smoothness
    if spec.tolerance or spec.norm != "max" or not is_precise:
        return []
    small = float(target.largest.max()) / _LEAST_SPAN
    values, doubt = _around_points(target)
    if not spec.grid and _spans_decades(np.maximum(np.abs(values), doubt), small):
        with suppress(InputError):  # the plain enclosure is too coarse to tell small values from zero
            values, doubt = _around_points(Target(spec, Allowance(least, share)))
    values = np.where(np.abs(values) > doubt, values, 0)
    if not _spans_decades(np.abs(values), small):
        return []
    size = min(own.min(initial=np.inf) for own in _local_sizes(np.abs(values)))
    finest, middle, loosest = _LOOSENINGS[spec.dtype]
    steps = [(finest, size), (middle, size), (loosest, size)]
    if target.variables >= _MANY_INPUTS:  # their roundings add up, and alone come to the finest aim
        loosest = loosest * target.variables // 10
        steps = [(middle, size), (loosest, size)]
    if target.is_radial or target.variables > 1:  # where f changes sign, rounding is that of the values around
        crosses = (values.min(axis=1) < 0) & (values.max(axis=1) > 0)
        crossing = np.abs(values).max(axis=1)[crosses].max(initial=0) / 100
        if crossing > size:
            steps = [(middle, size)] + [(middle, crossing), (loosest, crossing)] * bool(crossing < small)
    aims = [Allowance(float(f"{max(k * share * floor, least):.1g}"), float(f"{k * share:.1g}")) for k, floor in steps]
    return [aim for aim in aims if aim.absolute < target.allowance.absolute]


def _spans_decades(magnitudes: np.ndarray, small: float) -> bool:
    return any(len(own) and np.quantile(own, 0.05) < small for own in _local_sizes(magnitudes))


def _local_sizes(magnitudes: np.ndarray) -> list[np.ndarray]:
    """For each output, the largest |f| near each point where f is not zero, so that a mere crossing is not small."""
    return [own.max(axis=0)[own[0] > 0] for own in magnitudes]


def _around_points(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Values and their doubt, [outputs, neighbours, points]; a point is its own first neighbour.

    Neighbours lie within a sixteenth of the domain, and within half of |x|: or within 1, if the domain holds zero.
    """
    low, high = target.domain.low.astype(float), target.domain.high.astype(float)
    points = target.sample_points(_POINTS).astype(float)
    reach = np.minimum(high / 16 - low / 16, np.maximum(np.abs(points) / 2, (low <= 0) & (high >= 0)))
    offsets = np.random.default_rng(0).uniform(-1, 1, (len(points), _NEIGHBOURS, 1))
    offsets[:, :3, 0] = 0, -1, 1
    with np.errstate(over="ignore"):
        near = np.clip(points[:, None] + offsets * reach[:, None], low[:, None], high[:, None])
    found = target.values(near.reshape(len(points), -1).astype(target.format.dtype))
    values, doubt = (array.astype(float).reshape(len(array), _NEIGHBOURS, -1) for array in found)
    return values, doubt
