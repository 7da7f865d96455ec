"""Odd and even targets need only the cells of |x|."""

from dataclasses import replace

import numpy as np

from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.stored import Cells
from qnetc.synthesis.network import Mirror


def mirror_of(fitter: LocalFitter) -> Mirror | None:
    """If each output is odd or even at every landmark. The proof sees both halves, so a wrong guess only costs time."""
    format = fitter.format
    if not 0 < -fitter.low <= fitter.high:
        return None
    marks = np.abs(np.concatenate([fitter.atlas.landmarks(0, 4), fitter.breaks, format.before(fitter.breaks)]))
    x = np.clip(marks, format.tiny, -fitter.low).astype(format.dtype)[None]
    (right, doubt), (left, its_doubt) = fitter.atlas.values(x), fitter.atlas.values(-x)
    allowed = fitter.allowed(right)
    room = np.minimum(doubt + its_doubt, allowed / 4) + allowed / 64 + format.tiny
    is_even, is_odd = ((np.abs(left - sign * right) <= room).all(axis=1) for sign in (1, -1))
    return Mirror(fitter.low, tuple(np.where(is_even, 1, -1).tolist())) if (is_even | is_odd).all() else None


def mirrored(half: Cells, mirror: Mirror) -> Cells:
    """From the cells of x ≥ 0. Gains are even."""
    return replace(half, mirror=replace(mirror, signs=mirror.signs + (1,) * len(mirror.signs) * half.has_gains))
