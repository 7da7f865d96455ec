"""A coordinate whose whole part is the cell: logarithms for the decades, and a ramp for what they leave too coarse."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.synthesis.network import Locator, Ramp
from qnetc.synthesis.network.partition import ROUGH_LOG_BITS

_LEAD = 0.04  # of a cell: how far the coordinate's ends stay from a whole number
_MOST_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Need:
    """How wide a cell may be on the stretches between `edges`. Beyond a tail's edge, one cell does."""

    edges: np.ndarray
    widths: np.ndarray
    tails: tuple[bool, bool]

    @property
    def density(self) -> np.ndarray:
        """The cells in each unit of x. Among the least floats, they are too many for a double."""
        return 1 / self.widths


def logarithms(need: Need, format: Format, rough: bool) -> Iterator[tuple[Ramp, ...]]:
    """The sets worth trying: at most one that rises from a pole on its left, and one towards a pole on its right."""
    rising = _rising(need.edges, need.widths, format)
    falling = [
        Ramp(-ramp.end, -ramp.start, -ramp.origin, -1, True, True)
        for ramp in _rising(-need.edges[::-1], need.widths[::-1], format)
    ]
    for pair in product([None, *rising], [None, *falling]):
        yield tuple(replace(ramp, rough=rough) for ramp in pair if ramp)


def _rising(edges: np.ndarray, widths: np.ndarray, format: Format) -> list[Ramp]:
    low, high, least = float(edges[0]), float(edges[-1]), 1.04 * format.tiny
    poles = [float(format.before(low)), *(float(format.dtype(low - cells * widths[0])) for cells in (2, 8))]
    pairs = [(low, pole) for pole in poles if min(low - pole, abs(pole)) > least]
    pairs.append((float(format.dtype(max(low, least) if low > 0 else max(2 * widths.min(), least))), 0.0))
    top = format.largest * (1 - 8 * format.unit)  # so that x - pole stays in range
    return [
        Ramp(start, min(high, float(format.dtype(top + min(pole, 0)))), pole, 1, clipped=True, logarithmic=True)
        for start, pole in pairs
        if 64 * (start - pole) < high - pole and pole > -top / 2
    ]


def covering(need: Need, logs: tuple[Ramp, ...], format: Format) -> Iterator[Locator]:
    """With these logarithms alone, and with the ramp beside them that makes the fewest cells."""
    edges, supply = need.edges, np.zeros_like(need.widths)  # the supply is in cells for each width
    middles = edges[:-1] / 2 + edges[1:] / 2
    for log in logs:
        supply += np.where((log.start <= middles) & (middles <= log.end), need.widths / np.abs(middles - log.origin), 0)
    wanted = np.sort((1 / supply)[supply > 0].astype(float))
    if (supply > 0).all():
        yield from _locator([replace(log, scale=log.scale * wanted[-1]) for log in logs], need, format)
    span = sum(abs(float(np.diff(_term(log, edges[[0, -1]]))[0])) for log in logs)
    options = []
    for weight in [*wanted[-1] * 0.92 ** np.arange(40), *np.quantile(wanted, [0.5, 0.7, 0.9])] if len(wanted) else [0]:
        lack = (1 - weight * supply) * need.density
        if len(short := np.flatnonzero(weight * supply < 1 - 1e-6)):
            start, end = float(edges[short[0]]), float(edges[short[-1] + 1])
            start, end = (x if abs(x) > format.tiny**0.5 else 0.0 for x in (start, end))
            options.append((weight * span + lack.max() * (end - start), weight, start, end, lack.max()))
    if options:
        _, weight, start, end, slope = min(options)
        ramps = [replace(log, scale=log.scale * weight) for log in logs]
        yield from _locator([*ramps, Ramp(start, end, start, slope, clipped=True)], need, format)


def _locator(ramps: list[Ramp], need: Need, format: Format) -> Iterator[Locator]:
    """Stretched to a whole number of cells. A tail's cell gets just the lead."""
    first, last = sum(_term(ramp, need.edges[[0, -1]]) for ramp in ramps) + np.zeros(2)
    if not 0 < last - first < _MOST_CELLS:
        return
    poles = [ramp for ramp in ramps if ramp.logarithmic]  # Log stops short of the least floats, which get a cell too
    left = need.tails[0] or any(ramp.origin < need.edges[0] < ramp.start for ramp in poles)
    right = need.tails[1] or any(ramp.end < need.edges[-1] < ramp.origin for ramp in poles)
    cells = math.ceil(last - first + 2 * _LEAD) + left + right
    start, end = 1 - _LEAD if left else _LEAD, cells - (1 - _LEAD if right else _LEAD)
    stretch = (end - start) / (last - first)
    ramps = [replace(ramp, scale=float(format.dtype(ramp.scale * stretch))) for ramp in ramps]
    if all(format.tiny < abs(ramp.scale) < format.largest for ramp in ramps):
        yield Locator(tuple(ramps), cells, shift=float(format.dtype(start - first * stretch)))


def _term(ramp: Ramp, x: np.ndarray) -> np.ndarray:
    return ramp.at(x.astype(float))


def first_floats(locator: Locator, low: float, high: float, format: Format, accuracy: float) -> np.ndarray:
    """[3, cells]: the first float that may reach each cell, that does so in exact arithmetic, and that surely does.

    Log has only that relative accuracy, and a rough one only some bits, so the cells overlap. One that is never
    reached starts after `high`.
    """
    slack = max(accuracy + 5 * format.unit, 1e-13)  # with the roundings after Log, and those of this computation
    wanted, lean = np.arange(locator.buckets + len(locator.steps)), np.array([[1], [0], [-1]]) * slack
    last_bits = sum(abs(ramp.scale) for ramp in locator.ramps if ramp.rough) / 2**ROUGH_LOG_BITS
    below, above = (np.full((3, len(wanted)), format.ordinal(end) + step) for end, step in ((low, -1), (high, 1)))
    while (is_open := above - 1 > below).any():
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        x = format.from_ordinal(middle)
        terms = [_term(ramp, x) for ramp in locator.ramps]
        size = sum(map(np.abs, terms)) + sum(abs(ramp.scale) for ramp in locator.ramps if ramp.logarithmic)
        total = sum(terms) + locator.shift + lean * (size + abs(locator.shift) / 4) + np.sign(lean) * last_bits
        cell = np.clip(np.floor(total), 0, locator.buckets - 1) + np.searchsorted(np.array(locator.steps), x, "right")
        below, above = (
            np.where(is_open & (cell < wanted), middle, below),
            np.where(is_open & (cell >= wanted), middle, above),
        )
    return format.from_ordinal(above)
