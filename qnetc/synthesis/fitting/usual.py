"""The usual path: quick cells for the moderate inputs of a whole range. The other inputs keep the cells of all of it.

A cell is found by the top bits of a distance from a pole, so there are equally many in each binade of that distance.
A pole far away makes them even. Those same bits give the cell's centre, and the range is too short to need a scale,
so a cell stores nothing but its polynomial.

Nothing is known of the inputs that will come. The planner supposes that they are uniform from -s or 0 to s, as far as
the domain goes, for some s from 1 to 128. A large s is less likely, and more so if it gives huge results. It takes the
plan with the least expected time.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.progress import announce
from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.planner import Planner
from qnetc.synthesis.fitting.plans import Plan
from qnetc.synthesis.fitting.stored import Cells, flushed
from qnetc.synthesis.fitting.wide import need_of
from qnetc.synthesis.network import Locator, Machine, Mirror, Partition, Ramp

_SPREADS = 2.0 ** (np.arange(57) / 8)  # the values of s
_MODERATE_RESULT = 10
_SHARE_OF_ZEROS = 0.002  # of the inputs, since arrays are often padded
_REACHES = [share * 2.0**k for k in range(8) for share in (0.96, 1)]  # the shorter ones fill a power of two of cells
_LEFT_REACHES = (7.68, 15.36, math.inf)  # a range may end sooner below zero
_GAPS = (2.0**-4, 2.0**-7, 2.0**-10, 2.0**-13)  # how near a pole the cells may come
_DEGREES = {"float32": (3, 4, 5, 6, 7, 8), "float64": (5, 7, 9, 11, 13)}
_MOST_CELLS, _MOST_FITS = 5000, 12
_CELLS_WORTH_A_CYCLE = 4000  # for the time that their proof takes
# Cells that are further out, or nearer a pole, are seldom read, so they do not crowd the cache.
_BUSY_REACH, _BUSY_GAP, _FEWEST_BUSY_CELLS = 4, 0.5, 256
_BOLDNESS = 1.15  # a cell is tried even if it is this much wider than the estimate allows

Range = tuple[float, float]


def fit_usual(fitter: LocalFitter, machine: Machine, whole: Cells) -> Cells | None:
    """If they are expected to save time beside the `whole` cells, whose mirror they share."""
    with np.errstate(all="ignore"):
        fitter = fitter.right_half() if whole.mirror else copy.copy(fitter)
        fitter.needs_gains = True  # so underflow is left out of the fit; the range ends before it matters
        if not (runs := _usable_ranges(fitter)):
            return None
        (partition,), inputs = whole.partitions, _Inputs(fitter)
        terms = whole.coefficients.shape[1] + whole.has_gains + (partition.scales is not None)
        rare = machine.bank([(partition.locator, len(partition))], terms, fitter.format.name)
        cells = _Binades(fitter, machine, inputs, max(runs, key=inputs.share_within), rare).cheapest()
        if cells and whole.mirror:
            return replace(
                cells, mirror=Mirror(max(whole.mirror.low, -cells.partitions[0].high), whole.mirror.signs[:1])
            )
        return cells


def _edges(fitter: LocalFitter, low: float, high: float) -> np.ndarray:
    starts = fitter.atlas.axes[0].starts
    return np.unique(np.concatenate([[low], starts[(low < starts) & (starts < high)], [high]])).astype(float)


class _Inputs:
    """What is supposed of them: for each spread s, its ends and its weight."""

    def __init__(self, fitter: LocalFitter) -> None:
        spreads = np.tile(_SPREADS, 2)
        starts = np.append(-_SPREADS, np.zeros_like(_SPREADS) if fitter.high > 0.5 else -_SPREADS)
        self._first, self._last = (np.clip(end, fitter.low, fitter.high) for end in (starts, spreads))
        self._has_zero = fitter.low <= 0 <= fitter.high
        points = self._first + (self._last - self._first) * np.linspace(0.03, 0.97, 16)[:, None]
        sizes = np.abs(fitter.atlas.values(points.reshape(1, -1))[0]).reshape(points.shape)
        decades = np.log10(np.maximum(sizes / _MODERATE_RESULT, 1)).mean(axis=0).astype(float)
        weights = spreads**-0.55 / (1 + decades / 4)
        self.weights = weights / weights.sum()

    def missed(self, low: float, high: float) -> np.ndarray:
        """For each spread, the share of the inputs that lie beyond this range."""
        first, last = self._first, self._last
        inside = np.maximum(np.minimum(last, high) - np.maximum(first, low), 0)
        zeros = _SHARE_OF_ZEROS * (self._has_zero and not low <= 0 <= high)
        return 1 - np.where(first < last, inside / (last - first), 0) * (1 - zeros)

    def share_within(self, ends: Range) -> float:
        return float(1 - self.weights @ self.missed(*ends))


def _usable_ranges(fitter: LocalFitter) -> list[Range]:
    """Those that have no break, and on which the target neither underflows nor nears overflow."""
    format, low, high = fitter.format, max(fitter.low, -_SPREADS[-1]), min(fitter.high, _SPREADS[-1])
    if high - low < _GAPS[0]:
        return []
    # The test of a range compares with its ends, and a runtime may read a subnormal constant as zero.
    low, high = format.tiny if 0 < low < format.tiny else low, -format.tiny if -format.tiny < high < 0 else high
    edges = _edges(fitter, low, high)
    sizes = np.abs(fitter.atlas.values(edges[None])[0][0])
    is_tame = (sizes > 16 * format.tiny) | (fitter.allowed(sizes)[0] > 64 * format.tiny)
    is_tame &= sizes < format.largest / 256
    is_tame |= np.abs(edges) < _GAPS[-1]  # a zero or a pole at 0 is left to the fit
    is_tame[1:-1] |= is_tame[:-2] & is_tame[2:]  # and so is a zero that lies on an edge
    is_good = is_tame[:-1] & is_tame[1:]
    is_good &= np.searchsorted(fitter.breaks, edges[:-1], "right") == np.searchsorted(fitter.breaks, edges[1:], "right")
    return [(float(edges[first]), float(edges[last])) for first, last in _runs(is_good)]


def _runs(flags: np.ndarray) -> np.ndarray:
    """The first index of each run of true flags, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _ranges_and_poles(fitter: LocalFitter, usable: Range) -> Iterator[tuple[float, float, float]]:
    """A pole is an end of the domain, or a power of two beyond the range, so that 0 is the centre of a cell."""
    ends = [round(end / _GAPS[-1]) * _GAPS[-1] for end in usable]
    lows = [ends[0] + gap for gap in _GAPS if usable[0] == fitter.low]
    highs = [ends[1] - gap for gap in _GAPS if usable[1] == fitter.high]
    ranges = {
        (max(low, -min(reach, left)), min(high, reach))
        for low, high, reach, left in product([usable[0], *lows], [usable[1], *highs], _REACHES, _LEFT_REACHES)
    }
    zeros = _delicate_zeros(fitter)
    for low, high in sorted(own for own in ranges if own[0] < own[1]):
        poles = {-3 * 2.0 ** math.ceil(math.log2(1.01 * max(-low, high)))}
        for side, end in ((-1, low), (1, high)):
            beyond = 2.0 ** math.ceil(math.log2(max(1.01 * side * end, 0.25)))
            poles |= {side * beyond * factor for factor in ((1, 4, 16) if side * end <= 0 else (1,))}
        poles |= {end for end in ends if not low - _GAPS[-1] / 2 < end < high + _GAPS[-1] / 2}
        if ((low <= zeros) & (zeros <= high)).any():
            poles &= {0.0}
        yield from ((low, high, pole) for pole in sorted(poles))


def _delicate_zeros(fitter: LocalFitter) -> np.ndarray:
    """Those beside which less is allowed than the checker's own rounding of a centre, as a pole plus a distance."""
    format, zeros = fitter.format, fitter.zeros
    beside = np.abs(fitter.atlas.values(np.minimum(format.after(zeros), fitter.high)[None])[0][0])
    is_exacting = fitter.allowed(beside)[0] < beside * format.work_eps / format.unit
    return zeros[is_exacting & (zeros != 0)]


class _Binades(Planner):
    """For each degree, range and pole, the fewest cells in a binade. A failure raises the density that is needed."""

    def __init__(self, fitter: LocalFitter, machine: Machine, inputs: _Inputs, usable: Range, rare: float) -> None:
        super().__init__(fitter, machine, machine.time_of_rare_path(rare, np.ones(1), fitter.format.name).item())
        self._inputs, self._usable, self._rare, self._fits = inputs, usable, rare, 0
        self._edges = _edges(fitter, *usable)
        self._layouts = list(_ranges_and_poles(fitter, usable))
        self._densities: dict[int, np.ndarray] = {}
        self._rare_times: dict[Range, float] = {}
        self._degrees = [degree for degree in _DEGREES[self.dtype] if degree <= machine.most_degree]

    def plan_below(self, cost: float) -> bool:
        """A degree is planned only if it may win with few cells."""
        if not self._degrees or self.machine.bank([(Locator(), 2)], self._degrees[0] + 1, self.dtype, False) >= cost:
            return False
        degree, edges = self._degrees.pop(0), self._edges.astype(self.fitter.format.work)
        self._densities[degree] = need_of(self.fitter, edges, (False, False), degree).density.astype(float) / _BOLDNESS
        self._plan(degree)
        return True

    def _plan(self, degree: int) -> None:
        self.waiting = {plan: cost for plan, cost in self.waiting.items() if plan.degree != degree}
        edges, format = self._edges, self.fitter.format
        middles, poles = edges[1:] / 2 + edges[:-1] / 2, {pole for _, _, pole in self._layouts}
        wanted = {pole: self._densities[degree] * np.ldexp(0.5, np.frexp(middles - pole)[1]) for pole in poles}
        for low, high, pole in self._layouts:
            in_a_binade = wanted[pole][edges.searchsorted(low, "right") - 1 : edges.searchsorted(high)].max()
            if in_a_binade < 4 * _MOST_CELLS:
                locator = _locator(low, high, pole, math.ceil(math.log2(max(in_a_binade, 1))), format)
                if locator.buckets <= _MOST_CELLS:
                    plan = Plan(degree, locator)
                    self.waiting[plan] = self.cost(plan)

    def cost(self, plan: Plan, more_terms: int = 0) -> float:
        locator, machine = plan.locator, self.machine
        low, high = locator.ramps[0].start, locator.ramps[0].end
        if (low, high) not in self._rare_times:
            times = machine.time_of_rare_path(self._rare, self._inputs.missed(low, high), self.dtype)
            self._rare_times[low, high] = float(self._inputs.weights @ times)
        distances = (abs(min(max(end, low), high) - locator.pole) for end in (-_BUSY_REACH, _BUSY_REACH))
        first, last = (_rough_log(max(distance, _BUSY_GAP)) for distance in distances)
        busy = abs(last - first) * 2 ** (self.fitter.format.digits - 1 - locator.dropped_bits)
        read = min(plan.count, max(int(busy), _FEWEST_BUSY_CELLS))
        usual = machine.bank([(locator, read)], plan.degree + 1, self.dtype)
        return usual + self._rare_times[low, high] + plan.count / _CELLS_WORTH_A_CYCLE

    def fitted(self, plan: Plan) -> Cells | None:
        """The likeliest run of cells that fit."""
        fitter, format, degree, locator = self.fitter, self.fitter.format, plan.degree, plan.locator
        announce(f"fitting {plan.count:,} usual cells of degree {degree}")
        starts, ends = _whole_cells(locator, *self._usable, format)
        side = 1 if locator.ramps[0].scale > 0 else -1  # before a pole, the buckets run against x
        centres = locator.pole + side * locator.distances(starts.dtype)[::side].astype(format.work)
        fit = fitter.fit(starts, ends, degree, centres.astype(format.dtype))
        c = fit.coefficients * fit.scales ** np.arange(degree + 1)[:, None]
        is_stored = (np.abs(c) < format.largest / 256).all(axis=(0, 1)) & (centres == fit.centres)
        is_good = is_stored & (fit.ratios <= 1)
        self._fits += 1
        if self._fits >= _MOST_FITS:
            self.waiting, self._degrees = {}, []
        elif (fit.ratios > 1).any():
            self._learn(degree, *(own[fit.ratios > 1].astype(float) for own in (starts, ends, fit.ratios)))
        if not is_good.any():
            return None

        def shortened(first: int, stop: int) -> Locator:
            ramp = replace(locator.ramps[0], start=float(starts[first]), end=float(ends[stop - 1]))
            skipped = first if side > 0 else plan.count - stop
            return replace(locator, ramps=(ramp,), buckets=stop - first, offset=locator.offset - skipped)

        runs = _runs(is_good).tolist()
        first, stop = max(runs, key=lambda run: self._inputs.share_within((starts[run[0]], ends[run[1] - 1])))
        kept, own = slice(first, stop), shortened(first, stop)
        partition = Partition(starts[kept], own.ramps[0].end, fit.centres[kept], None, own)
        return Cells((partition,), flushed(c[..., kept], format), self.cost(Plan(degree, own)))

    def _learn(self, degree: int, starts: np.ndarray, ends: np.ndarray, ratios: np.ndarray) -> None:
        """From the cells that failed: no other plan of that degree may have such wide ones there."""
        needed = np.clip(ratios ** (1 / (degree + 1)), 1.1, 4) / np.maximum(ends - starts, self.fitter.format.tiny)
        firsts, lasts = (
            self._edges[1:-1].searchsorted(0.75 * a + 0.25 * b) for a, b in ((starts, ends), (ends, starts))
        )
        for first, last, own in zip(firsts, lasts + 1, needed, strict=True):
            self._densities[degree][first:last] = np.maximum(self._densities[degree][first:last], own)
        self._plan(degree)


def _whole_cells(locator: Locator, low: float, high: float, format: Format) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last float of each, in the order of x. The outer ones are as wide as `low` and `high` allow."""
    (ramp,), count = locator.ramps, locator.buckets
    if ramp.scale < 0:
        reflected = replace(locator, ramps=(replace(ramp, origin=-ramp.origin, scale=-ramp.scale),))
        starts, ends = _whole_cells(reflected, -high, -low, format)
        return -ends[::-1], -starts[::-1]
    padded = replace(locator, buckets=count + 2, offset=locator.offset + 1)
    starts, last = np.split(locators.cell_starts(padded, low, high, format)[1:], [-1])
    return starts, np.append(format.before(starts[1:]), format.before(last) if padded.bucket(last) > count else last)


def _rough_log(distance: float) -> float:
    fraction, exponent = math.frexp(abs(distance))
    return exponent + 2 * fraction - 2


def _locator(low: float, high: float, pole: float, kept: int, format: Format) -> Locator:
    """With 2^kept cells in a binade. The distance is made a little longer, so that each centre lies inside its cell."""
    side, steps = 1 if pole < low else -1, 2**kept
    first, last = sorted(_rough_log(end - pole) for end in (low, high))
    if side > 0 and math.floor(first - 0.5 / steps) == math.floor(last + 0.5 / steps):  # all cells are alike
        ramp = Ramp(low, high, pole - 2.0 ** math.floor(first) / steps / 2, 1)
    else:
        ramp = Ramp(low, high, pole, side * (1 + 0.375 / steps))
    first, last = sorted(math.floor(_rough_log((end - ramp.origin) * ramp.scale) * steps) for end in (low, high))
    info = np.finfo(format.dtype)
    offset = -(first + (info.maxexp - 1) * steps)
    return Locator((ramp,), last - first + 1, offset, anchored=True, dropped_bits=info.nmant - kept, pole=pole)
