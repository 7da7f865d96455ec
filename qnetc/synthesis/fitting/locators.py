"""Ways to find a cell."""

import math
from dataclasses import replace

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.synthesis.network import Locator, Machine, Ramp

_MOST_BUCKETS = 2**20


def _scale_for(width: float, format: Format) -> float | None:
    """The least power of two that cuts cells no wider than this."""
    exponent = -math.floor(math.log2(width)) if 0 < width < math.inf else 10**6
    return 2.0**exponent if abs(exponent) < np.finfo(format.dtype).maxexp - 2 else None


def anchored(low: float, high: float, width: float, format: Format) -> Locator | None:
    """Cells between the multiples of a power of two. Truncation joins the two beside zero, so those are halved."""
    scale = _scale_for(width / 2 if low < 0 < high else width, format)
    if scale is None or (high - low) * scale > _MOST_BUCKETS or max(-low, high) * scale > 2**22:
        return None
    first, last = math.trunc(low * scale), math.trunc(high * scale)
    first = 0 if 0 < first <= last // 32 else first  # a few empty cells spare the offset
    return Locator((Ramp(low, high, 0, scale),), last - first + 1, -first, anchored=True) if last > first else None


def even(low: float, high: float, count: int, format: Format) -> Locator | None:
    if count == 1:
        return Locator()
    scale = count / (high - low)
    usable = count <= _MOST_BUCKETS and high - low < format.largest and format.tiny < scale < format.largest
    origin = low if abs(low) > 1e-30 else 0.0
    scale = float(format.dtype(scale)) if usable else 0
    return Locator((Ramp(low, high, origin, 1.0 if abs(scale - 1) < 1e-7 else scale),), count) if usable else None


def searching(starts: np.ndarray, high: float, format: Format, machine: Machine, with_table: bool = True) -> Locator:
    """The cheapest mix of an even table and comparisons that finds cells with these very starts."""
    low, count = float(starts[0]), len(starts)
    options = [Locator(first_cells=np.array([0, count]), depth=(count - 1).bit_length())]
    if count <= (4 if with_table else 16):
        options.append(Locator(steps=tuple(starts[1:].tolist())))
    for buckets in count * 2 ** np.arange(8 * with_table):
        if table := even(low, high, int(buckets), format):
            homes = table.bucket(starts[1:])
            first_cells = np.searchsorted(homes, np.arange(table.buckets))
            options.append(
                replace(table, first_cells=first_cells, depth=int(np.bincount(homes, minlength=1).max()).bit_length())
            )
    return min(options, key=lambda locator: machine.locator(locator, count, format.name))


def cell_starts(locator: Locator, low: float, high: float, format: Format) -> np.ndarray:
    """The first float of each bucket, by bisection. An empty bucket gets the start of the next."""
    wanted = np.arange(locator.buckets + len(locator.steps))
    below, above = (np.full(len(wanted), end, format.dtype) for end in (low, high))
    if (
        len(locator.ramps) == 1 and not locator.steps and not (locator.ramps[0].clipped or locator.dropped_bits)
    ):  # nearly known already
        (ramp,) = locator.ramps
        ends = (wanted - locator.offset + np.array([[-1.5], [0.5]])) / ramp.scale + ramp.origin
        ends = np.clip(ends, low, high).astype(format.dtype)
        below, above = (
            np.where(locator.bucket(ends[0]) < wanted, ends[0], below),
            np.where(locator.bucket(ends[1]) >= wanted, ends[1], above),
        )
    above = np.where(locator.bucket(below) >= wanted, below, above)
    active = np.arange(len(wanted))
    while len(active := active[format.count_between(below[active], above[active]) > 1]):
        middle = format.median(below[active], above[active])
        reached = locator.bucket(middle) >= active
        above[active[reached]], below[active[~reached]] = middle[reached], middle[~reached]
    return above
