"""Finds a jump, kink or pole of a callable along a line, by closing in on where it bends most.

A smooth function bends alike at neighbouring points once they are close enough. At a break, the bend stays in one place
however close they are.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.rationals import fraction, rational, simplest_between

_POINTS, _MOST_STEPS = 17, 48
_ALONE = 16  # times the median bend
_ROUNDING = 2.0**-51  # of the values
_NEGLIGIBLE = 2.0**-12  # of the allowance


class Break(NamedTuple):
    at: float  # the first float past it
    doubt: float  # in `at`
    kind: Literal["kink", "jump", "pole"]


def find_break(
    line: Callable[[np.ndarray], np.ndarray], low: float, high: float, allowed: np.ndarray, format: Format
) -> Break | None:
    """`line` gives [outputs, n] values, and `allowed` is the error that each output may have."""
    a, b, streak, outer = low, high, 0, list[float]()
    for step in range(_MOST_STEPS):
        x, is_last = _points(a, b, format)
        if len(x) < 5:
            return None
        f = line(x).astype(np.longdouble) / allowed[:, None]
        bends = _bends(x, f)
        j = int((bends[:-1] + bends[1:]).argmax())  # a break between two points bends the graph at both
        size, is_alone = bends[j : j + 2].max(), bends[j : j + 2].max() > _ALONE * np.median(bends)
        if is_last and len(outer) > 2 and np.abs(f).max(axis=0).min() > 8 * outer[-3] and size > 1:
            return Break(float(x[j + 1]), 0, "pole")
        if size < _NEGLIGIBLE or (size < 1 / 8 and not is_alone):
            is_kink = streak > 1 and low < a and b < high
            return Break(_simplest(a, b, format), b - a, "kink") if is_kink else None
        if is_last:
            if (jump := _jump(f)) is not None:
                return Break(float(x[jump + 1]), 0, "jump")
            is_kink = is_alone and streak > 0 and 1 < j < len(x) - 3
            return Break(float(x[j + 1]), 2 * float(x[j + 1] - x[j]), "kink") if is_kink else None
        streak = (streak + 1) * is_alone
        outer.append(np.abs(f[:, [0, -1]]).max())
        a, b = float(x[max(j - 1, 0)]), float(x[min(j + 2, len(x) - 1)])
        anchors = [anchor for anchor in (low, high, 0.0) if a <= anchor <= b]
        if anchors and step % 3 == 2:  # there may be hundreds of binades to go, so look at the very floats
            near = format.from_ordinal(format.ordinal(anchors[0]) + np.arange(-4, 5)).astype(float)
            near = near[(a <= near) & (near <= b)]
            if len(near) > 4 and _bends(near, line(near) / allowed[:, None]).max() > size / 4:
                a, b, outer = float(near[0]), float(near[-1]), []
            elif anchors[0] in (low, high):
                return None
    return None


def _points(a: float, b: float, format: Format) -> tuple[np.ndarray, bool]:
    """Evenly spaced floats, and whether they are all that there are."""
    if format.count_between(a, b) < 3 * _POINTS:
        return format.from_ordinal(np.arange(int(format.ordinal(a)), int(format.ordinal(b)) + 1)).astype(float), True
    u = np.linspace(0, 1, _POINTS, dtype=np.longdouble)
    return np.unique((a * (1 - u) + b * u).astype(format.dtype)).astype(float), False


def _bends(x: np.ndarray, f: np.ndarray) -> np.ndarray:
    """How far each point is from the chord of its neighbours, beyond rounding and what is usual here.

    An end gets the bend of its neighbour that the next point does not share.
    """
    x = x.astype(np.longdouble)
    x = (x - x[0]) / (x[-1] - x[0]) * (len(x) - 1)  # rounding leaves them a little uneven
    gaps = np.diff(np.diff(f) / np.diff(x)) / (x[2:] - x[:-2])
    rounding = _ROUNDING * np.abs(f).max(axis=1, keepdims=True)
    bends = np.maximum(np.abs(gaps - np.median(gaps, axis=1, keepdims=True)) - rounding, 0).max(axis=0)
    return np.concatenate([[max(bends[0] - bends[1], 0)], bends, [max(bends[-1] - bends[-2], 0)]])


def _jump(f: np.ndarray) -> int | None:
    """The point before a step that matters, and dwarfs the usual one."""
    steps = np.abs(np.diff(f))
    usual = np.median(steps, axis=1, keepdims=True) + _ROUNDING * np.abs(f).max(axis=1, keepdims=True)
    excess = (steps / np.maximum(_ALONE * usual, 1 / 16)).max(axis=0)
    return int(excess.argmax()) if excess.max() > 1 else None


def _simplest(a: float, b: float, format: Format) -> float:
    return format.nearest(fraction(simplest_between(rational(a), rational(b))))
