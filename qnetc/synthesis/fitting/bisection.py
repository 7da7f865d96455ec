"""Cells of one degree, by halving every cell that is too wide."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.progress import announce

_MANY_BINADES = 24


class Fitter(Protocol):
    """A target along one axis, from `low` to `high`, where a new cell must start at each of the `breaks`."""

    format: Format
    low: float
    high: float
    breaks: np.ndarray
    is_continued: bool  # whether the end cells also serve inputs beyond the ends

    def ratios(self, starts: np.ndarray, ends: np.ndarray, degree: int) -> np.ndarray:
        """The error of a polynomial on each cell, over what is allowed."""


@dataclass(frozen=True, eq=False)
class HalvedCells:
    """Cells that are just narrow enough for a degree, and the width that would do around each."""

    degree: int
    starts: np.ndarray
    widths: np.ndarray


def bisect(fitter: Fitter, degree: int, most: int) -> HalvedCells | None:
    format = fitter.format
    starts = np.concatenate([[format.dtype(fitter.low)], fitter.breaks])
    ends, settled, count = ends_of(starts, fitter), list[tuple[np.ndarray, np.ndarray]](), 0
    while len(starts):
        announce(f"fitting {count + len(starts):,} cells of degree {degree}")
        ratios = fitter.ratios(starts, ends, degree)
        done = (ratios <= 1) | (starts == ends) | (np.maximum(-starts, ends) <= format.tiny)
        growth = np.minimum(ratios ** (-1 / (degree + 1)), 2) if settled else np.where(ratios < 1e-3, np.inf, 1)
        widths = (format.after(ends).astype(float).clip(max=format.largest) - starts) * np.maximum(growth, 1)
        settled.append((starts[done], widths[done]))
        count += int(done.sum())
        starts, ends = starts[~done], ends[~done]
        if count + 2 * len(starts) > most:
            return None
        middle = _middles(starts, ends, format)
        starts, ends = np.column_stack([starts, middle]).ravel(), np.column_stack([format.before(middle), ends]).ravel()
    starts, widths = map(np.concatenate, zip(*settled, strict=True))
    order = np.argsort(starts)
    return _joined_tails(fitter, HalvedCells(degree, starts[order], widths[order]))


def _middles(starts: np.ndarray, ends: np.ndarray, format: Format) -> np.ndarray:
    """Zero, if it is inside. A cell of many binades is halved in the exponent, which saves a round for each."""
    sizes = np.sort(np.abs([starts, ends]), axis=0)
    near, far = np.frexp(np.where(sizes < format.tiny, 1, sizes))[1]  # from zero, only binades above 1 count
    middle = starts / 2 + ends / 2
    middle = np.where(far - near > _MANY_BINADES, np.ldexp(np.sign(middle), (near + far) // 2), middle)
    middle = np.where(np.abs(middle) < format.tiny, np.sign(middle) * format.tiny, middle)
    return np.clip(np.where((starts < 0) & (ends > 0), 0, middle), format.after(starts), ends).astype(format.dtype)


def _joined_tails(fitter: Fitter, leaves: HalvedCells) -> HalvedCells:
    """Halving leaves a flat or straight tail in many cells, where one would do."""
    starts, widths, ends = leaves.starts, leaves.widths, ends_of(leaves.starts, fitter)
    count = len(starts)

    def longest(is_left: bool) -> int:
        works, fails = 1, count
        while fails - works > 1:
            n = (works + fails) // 2 if works > 1 else 2
            first, last = (0, n - 1) if is_left else (count - n, count - 1)
            unbroken = not ((starts[first] < fitter.breaks) & (fitter.breaks <= ends[last])).any()
            good = unbroken and fitter.ratios(starts[[first]], ends[[last]], leaves.degree)[0] <= 1
            works, fails = (n, fails) if good else (works, n)
        return works

    left = longest(is_left=True)
    right = max(min(longest(is_left=False), count - left), 1)
    kept = np.r_[0, left : count - right + 1] if count > 1 else np.array([0])
    spans = np.diff(np.append(starts[kept].astype(float), fitter.high))
    return HalvedCells(leaves.degree, starts[kept], np.maximum(widths[kept], spans))


def ends_of(starts: np.ndarray, fitter: Fitter) -> np.ndarray:
    return np.maximum(np.append(fitter.format.before(starts[1:]), fitter.format.dtype(fitter.high)), starts)
