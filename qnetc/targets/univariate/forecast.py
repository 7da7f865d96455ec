"""How many cells a bisection has still to make, from a few of them. It can only lead to a refusal."""

import random
from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise

from qnetc.core.progress import announce
from qnetc.targets.univariate.accuracy import AtlasAccuracy

_PROBES, _FEW = 24, 128


def cells_ahead(
    accuracy: AtlasAccuracy, fits: Callable[[float, float], bool], low: float, here: float, high: float
) -> float:
    """The cells from `here` on, in the bisection of [low, high], where `fits` says that an interval is one cell.

    Between two probes, all cells are taken to be as wide as the wider of theirs. So the count errs low, and a probe
    that meets a kink adds nothing. Probes are spread evenly, and also crowd towards `here`.
    """
    jitter = random.Random(0)
    shares = [(k + jitter.random()) / _PROBES for k in range(_PROBES)] + [0.001, 0.999]
    shares += [2.0 ** -(5 + k + jitter.random()) for k in range(_PROBES)]
    points = sorted(here * (1 - share) + high * share for share in shares)
    widths: dict[float, float] = {}

    def width_at(x: float, widest: float) -> float:
        """Of the cell that holds x. It is infinite if that is over `widest`, where cells are too few to matter."""
        if x not in widths:
            announce("enclosing the target: counting pieces")
            nest = [(low, high)]
            while (middle := accuracy.split(*nest[-1])) is not None:
                nest.append((nest[-1][0], middle) if x < middle else (middle, nest[-1][1]))
            nest = [(a, b) for a, b in nest if b - a <= widest]
            if not nest or fits(*nest[0]):
                return float("inf")
            a, b = nest[bisect_left(nest, True, hi=len(nest) - 1, key=lambda ends: fits(*ends))]
            widths[x] = b - a
        return widths[x]

    total = 0.0
    for left, right in pairwise(points):
        if (width := width_at(left, (right - left) / _FEW)) < float("inf"):
            total += (right - left) / max(width, width_at(right, (right - left) / _FEW))
    return total
