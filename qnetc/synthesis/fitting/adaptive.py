"""An adaptive partition of one variable, with the degree and the locator chosen by cost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.progress import announce
from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.local import Fit, LocalFitter
from qnetc.synthesis.network import Locator, Partition

_DEGREES = {"float32": (6, 4, 3, 2, 1), "float64": (11, 8, 6, 5, 4, 3, 2, 1)}
_MOST_CELLS = 2**18
_MOST_STEPS = 12
_MANY_BINADES = 24
_MOST_UNCENTRED_DEGREE = 3


@dataclass(frozen=True, eq=False)
class Cells:
    partitions: tuple[Partition, ...]
    coefficients: np.ndarray  # as in a bank
    cost: float
    has_gains: bool = False  # the outputs are followed by a power of two for each, to multiply it by


@dataclass(frozen=True, eq=False)
class _Leaves:
    """Cells that are just narrow enough for a degree, and the width that would do around each."""

    degree: int
    starts: np.ndarray
    widths: np.ndarray


def fit_cells(fitter: LocalFitter, fewest_neurons: bool) -> Cells | None:
    """The cheapest cells that seem to meet the allowance; None if too many would be needed."""
    with np.errstate(all="ignore"):
        for _, leaves, locator in sorted(_plans(fitter, fewest_neurons), key=lambda plan: plan[0]):
            if cells := _realize(fitter, leaves, locator):
                return cells if fewest_neurons else _uncentred(fitter, cells) or cells
    return None


def _plans(fitter: LocalFitter, fewest_neurons: bool) -> list[tuple[float, _Leaves, Locator]]:
    """With their costs, for ever lower degrees until the cells that they need outweigh the terms that they save."""
    plans, counts, least = list[tuple[float, _Leaves, Locator]](), list[int](), np.inf
    for degree in _DEGREES[fitter.format.name]:
        expected = counts[-1] * max(counts[-1] / counts[-2:][0], 2) ** 2 if counts else 0
        if expected > _MOST_CELLS / 4 or not (leaves := _bisect(fitter, degree)):
            break
        counts.append(len(leaves.starts))
        own = [
            (counts[-1] * (2 * degree + 3) if fewest_neurons else _cost(fitter, leaves, locator), leaves, locator)
            for locator in _locators(fitter, leaves, fewest_neurons)
        ]
        plans += own
        if (cheapest := min(cost for cost, _, _ in own)) > 1.1 * least:
            break
        least = min(least, cheapest)
    return plans


def _bisect(fitter: LocalFitter, degree: int) -> _Leaves | None:
    format = fitter.format
    starts = np.concatenate([[format.dtype(fitter.low)], fitter.breaks])
    ends, settled, count = _ends(starts, fitter), list[tuple[np.ndarray, np.ndarray]](), 0
    while len(starts):
        announce(f"fitting {count + len(starts):,} cells of degree {degree}")
        ratios = fitter.fit(starts, ends, degree).ratios
        done = (ratios <= 1) | (starts == ends) | (np.maximum(-starts, ends) <= format.tiny)
        growth = np.minimum(ratios ** (-1 / (degree + 1)), 2) if settled else np.where(ratios < 1e-3, np.inf, 1)
        widths = (format.after(ends).astype(float).clip(max=format.largest) - starts) * np.maximum(growth, 1)
        settled.append((starts[done], widths[done]))
        count += int(done.sum())
        starts, ends = starts[~done], ends[~done]
        if count + 2 * len(starts) > _MOST_CELLS:
            return None
        middle = _middles(starts, ends, format)
        starts, ends = np.column_stack([starts, middle]).ravel(), np.column_stack([format.before(middle), ends]).ravel()
    starts, widths = map(np.concatenate, zip(*settled, strict=True))
    order = np.argsort(starts)
    return _joined_tails(fitter, _Leaves(degree, starts[order], widths[order]))


def _middles(starts: np.ndarray, ends: np.ndarray, format: Format) -> np.ndarray:
    """Zero, if it is inside. A cell of many binades is halved in the exponent, which saves a round for each."""
    sizes = np.sort(np.abs([starts, ends]), axis=0)
    near, far = np.frexp(np.where(sizes < format.tiny, 1, sizes))[1]  # from zero, only binades above 1 count
    middle = starts / 2 + ends / 2
    middle = np.where(far - near > _MANY_BINADES, np.ldexp(np.sign(middle), (near + far) // 2), middle)
    middle = np.where(np.abs(middle) < format.tiny, np.sign(middle) * format.tiny, middle)
    return np.clip(np.where((starts < 0) & (ends > 0), 0, middle), format.after(starts), ends).astype(format.dtype)


def _joined_tails(fitter: LocalFitter, leaves: _Leaves) -> _Leaves:
    """Halving leaves a flat or straight tail in many cells, where one would do."""
    starts, widths, ends = leaves.starts, leaves.widths, _ends(leaves.starts, fitter)
    count = len(starts)

    def longest(is_left: bool) -> int:
        works, fails = 1, count
        while fails - works > 1:
            n = (works + fails) // 2 if works > 1 else 2
            first, last = (0, n - 1) if is_left else (count - n, count - 1)
            unbroken = not ((starts[first] < fitter.breaks) & (fitter.breaks <= ends[last])).any()
            good = unbroken and fitter.fit(starts[[first]], ends[[last]], leaves.degree).ratios[0] <= 1
            works, fails = (n, fails) if good else (works, n)
        return works

    left = longest(is_left=True)
    right = max(min(longest(is_left=False), count - left), 1)
    kept = np.r_[0, left : count - right + 1] if count > 1 else np.array([0])
    spans = np.diff(np.append(starts[kept].astype(float), fitter.high))
    return _Leaves(leaves.degree, starts[kept], np.maximum(widths[kept], spans))


def _ends(starts: np.ndarray, fitter: LocalFitter) -> np.ndarray:
    return np.maximum(np.append(fitter.format.before(starts[1:]), fitter.format.dtype(fitter.high)), starts)


def _locators(fitter: LocalFitter, leaves: _Leaves, only_search: bool) -> Iterator[Locator]:
    format, steps = fitter.format, tuple(fitter.breaks.tolist())
    yield locators.searching(leaves.starts, fitter.high, format)
    if only_search or len(steps) > _MOST_STEPS:
        return
    for widths in (leaves.widths * 0.95, leaves.widths * 0.55):  # the widths are estimates, so narrower ones stand by
        grid = locators.anchored(fitter.low, fitter.high, widths.min(), format)
        if grid and all(step > 0 and step * grid.ramps[0].scale % 1 == 0 for step in steps):
            yield grid
        for locator in locators.graded(leaves.starts, fitter.high, widths, format):
            yield replace(locator, steps=steps)


def _is_search(locator: Locator, leaves: _Leaves) -> bool:
    return locator.first_cells is not None or not locator.ramps and len(locator.steps) == len(leaves.starts) - 1


def _cost(fitter: LocalFitter, leaves: _Leaves, locator: Locator) -> float:
    cells = len(leaves.starts) if _is_search(locator, leaves) else locator.buckets
    terms = (leaves.degree + 1) * len(fitter.atlas.coefficients)
    return locators.locator_cost(locator) + locators.polynomial_cost(terms, cells, fitter.format)


def _realize(fitter: LocalFitter, leaves: _Leaves, locator: Locator) -> Cells | None:
    format, exact = fitter.format, _is_search(locator, leaves)
    starts = leaves.starts if exact else locators.cell_starts(locator, fitter.low, fitter.high, format)
    anchors = None
    if locator.anchored:
        anchors = ((np.arange(len(starts)) - locator.offset) / locator.ramps[0].scale).astype(format.dtype)
    fit = fitter.fit(starts, _ends(starts, fitter), leaves.degree, anchors)
    if not exact and fit.ratios.max() > 1:
        return None
    gains = np.zeros_like(fit.coefficients[: len(fit.coefficients) * fitter.needs_gains])
    if fitter.needs_gains:
        exponents = np.frexp(np.abs(fit.coefficients).sum(axis=1))[1]
        gains[:, 0] = np.ldexp(format.work(1), np.clip(exponents, np.finfo(format.dtype).minexp, 0))
        fit.coefficients /= gains[:, :1]
    scales, coefficients = _stored(fit, format, locator.ramps[0].scale if locator.anchored else None)
    coefficients = np.concatenate([coefficients, gains.astype(format.dtype)])
    partition = Partition(starts, fitter.high, fit.centres, scales, locator)
    return Cells((partition,), coefficients, _cost(fitter, leaves, locator), fitter.needs_gains)


def _uncentred(fitter: LocalFitter, cells: Cells) -> Cells | None:
    """The same cells as polynomials in x itself, which spares the centre, if the tolerance bears the cancellation."""
    (partition,), degree = cells.partitions, cells.coefficients.shape[1] - 1
    if degree > _MOST_UNCENTRED_DEGREE or cells.has_gains or len(partition) == 1:
        return None
    fit = fitter.fit(partition.starts, _ends(partition.starts, fitter), degree, np.zeros_like(partition.starts))
    scales, coefficients = _stored(fit, fitter.format, None)
    if fit.ratios.max() > 1 or scales is not None:
        return None
    locator = replace(partition.locator, anchored=False)
    partition = replace(partition, centres=fit.centres, scales=None, locator=locator)
    return replace(cells, partitions=(partition,), coefficients=coefficients)


def _stored(fit: Fit, format: Format, common_scale: float | None) -> tuple[np.ndarray | None, np.ndarray]:
    """Cells keep scales of their own only if some coefficient would otherwise leave the range of the format."""
    powers, size = np.arange(fit.coefficients.shape[1])[:, None], np.abs(fit.coefficients)
    negligible = (size < format.unit / 256 * size[:, :2].max(axis=1, keepdims=True)) & (powers > 1) | (
        size < format.tiny / 4
    )
    kept = np.where(negligible, 0, fit.coefficients)
    common = kept * (fit.scales / (common_scale or 1)) ** powers
    in_range = (kept == 0) | (np.abs(common) > 2**24 * format.tiny) & (np.abs(common) < format.largest / 2**8)
    if common_scale:
        return np.full(len(fit.scales), common_scale, format.dtype), flushed(common, format)
    if (in_range | (np.abs(common) >= size) & (np.abs(common) < 1)).all():
        return None, flushed(common, format)
    return fit.scales.astype(format.dtype), flushed(kept, format)


def flushed(coefficients: np.ndarray, format: Format) -> np.ndarray:
    """Rounded to the format, without subnormal numbers."""
    return np.where(np.abs(coefficients) < format.tiny, 0, np.nan_to_num(coefficients)).astype(format.dtype)
