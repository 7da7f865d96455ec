"""A piecewise linear function with the fewest pieces that stays within a tube around given values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError

_STARTS = 9  # places on a piece from which the next one is tried
_MOST_TIGHTENED = 200
_RAMPS_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Polyline:
    """level + Σ weight·max(knot - x, 0). The knots descend, and beyond the first the value is exactly `level`."""

    knots: np.ndarray
    weights: np.ndarray
    level: float

    def at(self, x: np.ndarray) -> np.ndarray:
        live = np.searchsorted(-self.knots, -x)
        slopes, offsets = (np.cumsum(np.append(0, terms)) for terms in (self.weights, self.weights * self.knots))
        return self.level + offsets[live] - slopes[live] * x


def pieces_needed(x: np.ndarray, f: np.ndarray, room: np.ndarray | float) -> float:
    """A piece of length h errs by |f''|h²/16, so about ∫ √(|f''|/16 room) are needed."""
    bends = np.abs(np.diff(np.diff(f) / np.diff(x))) * (x[2:] - x[:-2]) / 2
    return float(np.sqrt(bends / 16 / np.broadcast_to(room, len(x))[1:-1]).sum())


def through_tube(x: np.ndarray, f: np.ndarray, room: np.ndarray | float) -> Polyline:
    """From the right end, each piece leaves the one before at the place from which it reaches furthest.

    That greedy rule gives the fewest pieces of any polyline in the tube, up to the spacing of the places tried.
    """
    z, low, high = -x[::-1], (f - room)[::-1], (f + room)[::-1]

    def furthest(i: int, y: float, window: int) -> tuple[int, float]:
        while True:
            ahead = slice(i + 1, i + 1 + window)
            count, slope = _common((low[ahead] - y) / (z[ahead] - z[i]), (high[ahead] - y) / (z[ahead] - z[i]))
            if count < window:
                return i + count, slope
            window *= 4

    vanishes = abs(f[-1]) <= (high[0] - low[0]) / 20  # then the level is exactly 0, which keeps a support compact
    count, level = _common(*((np.append(0, end) for end in (low, high)) if vanishes else (low, high)))
    start, reach, y, slope, knots, weights = 0, count - 1 - vanishes, level, 0.0, [], []
    while reach < len(z) - 1:
        options = []
        for i in np.unique(np.linspace(start, reach, _STARTS).astype(int))[::-1].tolist():
            height = y + slope * (z[i] - z[start])
            options.append((*furthest(i, height, 2 * (reach - start) + 64), i, height))
        reach, turned, start, y = max(options, key=lambda option: option[0])
        knots.append(-z[start])
        weights.append(turned - slope)
        slope = turned
    return Polyline(np.array(knots), np.array(weights), level)


def _common(low: np.ndarray, high: np.ndarray) -> tuple[int, float]:
    """How many of the first intervals share a number, and the shared number that comes nearest to the next one."""
    floor, ceiling = np.maximum.accumulate(low), np.minimum.accumulate(high)
    count = max(int((floor <= ceiling).sum()), 1)
    if count == len(low):
        return count, float(floor[-1] / 2 + ceiling[-1] / 2)
    return count, float(np.clip(low[count], floor[count - 1], ceiling[count - 1]))


def fit_polyline(survey: Survey, jumps: np.ndarray, heights: np.ndarray, most: int) -> Polyline:
    """For one output of a survey in one variable. In the mean, each jump is crossed by a ramp."""
    x, f, room = survey.points[0], survey.values, survey.room
    if survey.shares is not None and heights.any():
        x = _with_ramps(survey, jumps[heights > 0], heights[heights > 0])
        f, room = np.interp(x, survey.points[0], f), np.interp(x, survey.points[0], room)
    if (needed := pieces_needed(x, f, room)) > most:
        raise TooLargeError(needed, most, "knots")

    def fit(width: float) -> Polyline:
        announce("placing knots")
        return through_tube(x, f, room * width)

    def meets(line: Polyline) -> bool:
        return survey.shares is None or survey.ratio(line.at(survey.points[0])) <= 1

    width = 1.0 if survey.shares is None else 2.5  # a mean error is well below the largest
    while not meets(line := fit(width)) and width > 0.3:
        width *= 0.85
    if len(line.knots) > most:
        raise TooLargeError(len(line.knots), most, "knots")
    return _tightened(fit, meets, line, width) if len(line.knots) <= _MOST_TIGHTENED else line


def _tightened(
    fit: Callable[[float], Polyline], meets: Callable[[Polyline], bool], line: Polyline, width: float
) -> Polyline:
    """The narrowest tube that costs no further knot."""
    too_narrow = width / 1024
    for _ in range(9):
        middle = (too_narrow * width) ** 0.5
        if len((other := fit(middle)).knots) <= len(line.knots) and meets(other):
            line, width = other, middle
        else:
            too_narrow = middle
    return line


def _with_ramps(survey: Survey, jumps: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The points, less those on a ramp. A ramp over a share w of the domain adds height·w/4 to the mean error."""
    assert survey.shares is not None
    x, position = survey.points[0], np.cumsum(survey.shares) - survey.shares / 2
    at = np.interp(jumps, x, position)
    gaps = np.diff(np.concatenate([[0], at, [1]]))
    half = np.minimum(2 * _RAMPS_SHARE * survey.room.min() / heights.sum(), np.minimum(gaps[:-1], gaps[1:]) / 3)
    starts, ends = np.interp(at - half, position, x), np.interp(at + half, position, x)
    on_ramp = np.searchsorted(starts, x) > np.searchsorted(ends, x)
    return np.unique(np.concatenate([x[~on_ramp], starts, ends]))
