"""Cells for a relative tolerance over many decades, of the variable or of the target.

The atlas's own series say how wide a cell may be. A coordinate is laid over that, and mended where the fit fails.
"""

import copy
from bisect import bisect_left
from dataclasses import replace

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.fitting.coordinates import Need, covering, first_floats, logarithms
from qnetc.synthesis.fitting.local import Fit, LocalFitter, interpolate
from qnetc.synthesis.fitting.planner import Planner
from qnetc.synthesis.fitting.plans import Plan
from qnetc.synthesis.fitting.stored import Cells, flushed
from qnetc.synthesis.fitting.symmetry import mirror_of, mirrored
from qnetc.synthesis.network import Machine, Partition, Ramp

_DEGREES = {"float32": (3, 4, 5, 6, 8, 10), "float64": (7, 9, 11, 13, 15, 17)}
_LARGE_BYTES = {"float32": 90_000, "float64": 500_000}  # a table of this size is worth half the speed
_MOST_STEPS, _REPAIRS = 12, 8


def fit_wide(fitter: LocalFitter, machine: Machine, negligible: float) -> Cells | None:
    """A cell whose values are all `negligible` gives exactly zero, which unlike a subnormal number is never flushed."""
    with np.errstate(all="ignore"):
        mirror = mirror_of(fitter)
        fitter = fitter.right_half() if mirror else copy.copy(fitter)
        fitter.needs_gains = True  # so underflow is left out of the fit; `_stored` drops gains that do nothing
        if len(fitter.breaks) > _MOST_STEPS:
            return None
        cells = _Decades(fitter, machine, negligible).cheapest()
        return cells and mirror and mirrored(cells, mirror) or cells


class _Decades(Planner):
    """One plan for each degree, whose locator has logarithms. Where it fails, it is made again with more cells."""

    def __init__(self, fitter: LocalFitter, machine: Machine, negligible: float) -> None:
        super().__init__(fitter, machine)
        self._negligible = negligible
        edges, tails = _core(fitter)
        degrees = sorted({int(min(degree, machine.most_degree)) for degree in _DEGREES[self.dtype]})
        self._needs = {degree: need_of(fitter, edges, tails, degree) for degree in degrees}
        self._repairs, middling = dict.fromkeys(degrees, 0), degrees[:3][-1]

        def least_cost(logs: tuple[Ramp, ...]) -> float:
            return min(map(self.cost, self._plans(middling, logs)), default=np.inf)

        self._logs = min(logarithms(self._needs[middling], fitter.format, machine.has("BitCast")), key=least_cost)
        for degree in degrees:
            self.add(self._plans(degree, self._logs))

    def _plans(self, degree: int, logs: tuple[Ramp, ...]) -> list[Plan]:
        found = covering(self._needs[degree], logs, self.fitter.format)
        plans = (Plan(degree, replace(locator, steps=tuple(self.fitter.breaks.tolist()))) for locator in found)
        return sorted(plans, key=self.cost)[:1]

    def cost(self, plan: Plan, more_terms: int = 0) -> float:
        numbers = plan.count * ((plan.degree + 1) * len(self.fitter.atlas.coefficients) + 2)
        return super().cost(plan) * (1 + (numbers * np.dtype(self.dtype).itemsize / _LARGE_BYTES[self.dtype]) ** 4)

    def plan_below(self, cost: float) -> bool:
        return False

    def fitted(self, plan: Plan) -> Cells | None:
        fitter, format, degree, need = self.fitter, self.fitter.format, plan.degree, self._needs[plan.degree]
        announce(f"fitting {plan.count:,} cells of degree {degree}")
        accuracy = 0.0 if self.machine.has("BitCast") else self.machine.log_accuracy[self.dtype]
        earliest, starts, latest = first_floats(plan.locator, fitter.low, fitter.high, format, accuracy)
        earliest, starts = (np.minimum(x, format.dtype(fitter.high)) for x in (earliest, starts))
        ends = np.maximum(np.append(format.before(latest[1:]), format.dtype(fitter.high)), earliest)
        _widen_slivers(earliest, ends, format.tiny)
        fit = _fit(fitter, earliest, ends, degree, need.tails)
        if fit.ratios.max() <= 1:
            fit.coefficients *= np.abs(fit.coefficients).sum(axis=1, keepdims=True) > self._negligible
            return _stored(
                fitter, fit, Partition(starts, fitter.high, fit.centres, None, plan.locator), self.cost(plan)
            )
        widths = need.widths.copy()
        for k in np.flatnonzero(fit.ratios > 1):
            first, last = np.searchsorted(need.edges[1:-1], [earliest[k], ends[k]])
            finer = 1.02 * min(fit.ratios[k] ** ((1 + self._repairs[degree] / 2) / (degree + 1)), 2)
            width = min(format.work(format.after(ends[k])) - earliest[k], format.largest)
            own = np.clip(need.edges[first : last + 1] / 2 + need.edges[first + 1 : last + 2] / 2, earliest[k], ends[k])
            supplied = np.fmax(sum(ramp.rise(own, width) for ramp in plan.locator.ramps), 1 / 4)
            widths[first : last + 1] = np.minimum(widths[first : last + 1], width / (finer * supplied))
        self._needs[degree], self._repairs[degree] = replace(need, widths=widths), self._repairs[degree] + 1
        self.add(self._plans(degree, self._logs) if self._repairs[degree] < _REPAIRS else [])
        if sum(self._repairs.values()) >= _REPAIRS * (len(self._repairs) if self.machine.is_capped else 3):
            self.waiting = {}
        return None


def _core(fitter: LocalFitter) -> tuple[np.ndarray, tuple[bool, bool]]:
    """The atlas's edges, less a tail at either end that one straight line serves."""
    format, starts = fitter.format, fitter.atlas.axes[0].starts
    inner = starts[(fitter.low < starts) & (starts < fitter.high)]
    edges = np.unique(np.concatenate([[fitter.low], inner, [fitter.high]]).astype(format.dtype))

    def is_bent(first: int, last: int) -> bool:
        return bool(fitter.fit(edges[[first]], edges[[last]], 1).ratios[0] > 0.5)

    first = bisect_left(range(1, len(edges)), True, key=lambda k: is_bent(0, k))
    last = len(edges) - 1 - bisect_left(range(2, len(edges) + 1), True, key=lambda k: is_bent(-k, -1))
    if last - first < 2:
        return edges.astype(format.work), (False, False)
    core = edges[first : last + 1].astype(format.work)
    # The cell of a tail reaches a little inwards, so the core must reach a little into the tail.
    low, high = core[0] - (core[1] - core[0]) / 2, core[-1] + (core[-1] - core[-2]) / 2
    core[0], core[-1] = format.dtype(max(low, edges[0])), format.dtype(min(high, edges[-1]))
    reach = core[-1] - core[0]  # a short tail is no burden on its neighbour
    tails = bool(core[0] - edges[0] > reach / 16), bool(edges[-1] - core[-1] > reach / 16)
    core[0], core[-1] = core[0] if tails[0] else edges[0], core[-1] if tails[1] else edges[-1]
    return core, tails


def need_of(fitter: LocalFitter, edges: np.ndarray, tails: tuple[bool, bool], degree: int) -> Need:
    """On a radius h, in the atlas's own t, interpolation misses a term cₙtⁿ by about 2|cₙ|(h/2)ⁿ."""
    atlas, format, middles = fitter.atlas, fitter.format, edges[:-1] / 2 + edges[1:] / 2
    cell = atlas.axes[0].locate(middles, middles)
    c = np.abs(atlas.coefficients[..., cell])
    allowed, of_slope = fitter.allowed(c[:, 0]), fitter.allowed(c[:, 1]) - fitter.allowed(0 * c[:, 1])
    room = np.maximum(allowed - 2 * format.unit * c[:, 0], allowed / 8)
    radius = np.full(len(cell), np.inf, format.work)
    for n in range(degree + 1, min(degree + 3, c.shape[1])):
        beside_zero = (of_slope / 4 / c[:, n]) ** (1 / (n - 1))  # there the allowance grows with the cell
        own = 2 * np.fmax((room / 3 / c[:, n]) ** (1 / n), beside_zero)
        radius = np.fmin(radius, own.min(axis=0))
    # Where f goes like exp(rate·t), the terms and their rounding are exp(2·rate·h) times f at the small end of a cell.
    rate = np.fmin(c[:, 1] / c[:, 0], 2 * c[:, 2] / c[:, 1]) if c.shape[1] > 2 else 0 * room
    growth = np.maximum(np.log(allowed / (3 * format.unit * c[:, 0])), 1)
    radius = np.fmin(radius, (growth / 2 / rate).min(axis=0))
    width = np.minimum(2 * radius * atlas.axes[0].radii[cell], 2 * (edges[-1] - edges[0]))
    return Need(edges, np.clip(width, 4 * format.unit * np.abs(middles), np.finfo(format.work).max), tails)


def _widen_slivers(starts: np.ndarray, ends: np.ndarray, tiny: float) -> None:
    """No scale magnifies an end cell of the least floats, so its high terms would be noise that overflows."""
    widths = ends - starts
    if len(widths) > 1 and widths[0] < min(widths[1] / 2, tiny):
        ends[0] = starts[0] + widths[1] * 0.75
    if len(widths) > 1 and widths[-1] < min(widths[-2] / 2, tiny):
        starts[-1] = ends[-1] - widths[-2] * 0.75


def _fit(fitter: LocalFitter, starts: np.ndarray, ends: np.ndarray, degree: int, tails: tuple[bool, bool]) -> Fit:
    """Tails are straight, and a cell of a few floats passes through them: between those the target may be steep."""
    format, fit = fitter.format, fitter.fit(starts, ends, degree)
    for k in np.array([0, len(starts) - 1])[list(tails)]:
        line = fitter.fit(starts[[k]], ends[[k]], 1)
        if line.ratios[0] <= max(fit.ratios[k], 1):
            fit.centres[k], fit.scales[k], fit.ratios[k] = line.centres[0], line.scales[0], line.ratios[0]
            fit.coefficients[..., k] = 0
            fit.coefficients[:, :2, k] = line.coefficients[..., 0]
            values = fitter.atlas.values(np.array([[starts[k], ends[k]]]))[0]
            if (
                np.abs(values[:, :1] - values[:, 1:]) <= fitter.allowed(values) / 2
            ).all():  # flat, so it needs no scale
                fit.coefficients[:, 0, k], fit.coefficients[:, 1, k] = values[:, int(k > 0)], 0
    for k in np.flatnonzero((format.count_between(starts, ends) <= degree) & (starts < ends) & (fit.ratios > 0.5)):
        x = format.from_ordinal(np.arange(int(format.ordinal(starts[k])), int(format.ordinal(ends[k])) + 1)).astype(
            format.work
        )
        t, values = (x - fit.centres[k]) * fit.scales[k], fitter.atlas.values(x[None])[0]
        fit.coefficients[..., k], fit.ratios[k] = 0, 0
        fit.coefficients[:, : len(x), k] = interpolate(t[:, None], values[..., None])[..., 0]
    return fit


def _stored(fitter: LocalFitter, fit: Fit, partition: Partition, cost: float) -> Cells:
    """Scales and gains are kept only where a coefficient would otherwise leave the range of the format."""
    format, c = fitter.format, fit.coefficients
    size = np.minimum(np.abs(c).sum(axis=1), format.largest)
    has_gains = bool((fitter.allowed(size) < 256 * format.tiny).any())
    exponents = np.clip(np.frexp(size)[1], np.finfo(format.dtype).minexp, 0) * has_gains
    gains = np.zeros_like(c)
    gains[:, 0] = np.ldexp(format.work(1), exponents)
    c = np.where(np.abs(c) < size[:, None] * format.unit / 256, 0, c) if not has_gains else c / gains[:, :1]
    c[:, 0] = fit.coefficients[:, 0] / gains[:, 0]
    plain = c * fit.scales ** np.arange(c.shape[1])[:, None]
    is_tame = (c == 0) | (np.abs(plain) > 2**24 * format.tiny) & (np.abs(plain) < format.largest / 2**8)
    # The checker charges a trace even for a term that is zero, and high powers of a vast variable would magnify that.
    is_vast = (format.work_floor / fit.scales ** (c.shape[1] - 2) > format.unit / 256) & c[:, 1:].any(axis=(0, 1))
    if is_tame[:, 1:].all() and not is_vast.any() and fit.scales.max() < format.largest**0.5:
        c = plain
    else:
        # Scaled to 1 at its far end, the variable of a straight tail would underflow at its near end.
        is_tail = ~c[:, 2:].any(axis=(0, 1)) & (fit.scales < format.tiny**0.75)
        # Beside overflow, the slope may pass the largest float where no value does. A longer variable flattens it.
        is_steep = (np.abs(c[:, 1:]).sum(axis=1) > format.largest).any(axis=0) & (fit.scales < format.largest / 16)
        enlarged = np.where(is_tail, 256 / format.unit, np.where(is_steep, 16, 1))
        for n in range(1, c.shape[1]):
            c[:, n:] /= enlarged
        partition = replace(partition, scales=(fit.scales * enlarged).astype(format.dtype), is_scaled_first=True)
    return Cells((partition,), flushed(np.concatenate([c, gains]) if has_gains else c, format), cost, has_gains)
