"""The absolute part that a purely relative tolerance needs where the target vanishes."""

import numpy as np

from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas

_STEEPEST_AT_ZERO = 1024


def underflow_floor(atlas: Atlas, domain: Boxes) -> float:
    """0 if the target stays among the normal numbers. It pays for flushing a result and, at a zero at 0, the input."""
    tiny, low, high = atlas.format.tiny, domain.low, domain.high
    values, doubt = atlas.values(np.clip(atlas.landmarks(0, 2)[None], low, high))
    changes_sign = ((values > 0).any(axis=1) & (values < 0).any(axis=1)).any() and not len(atlas.breaks)
    if not (changes_sign or (np.abs(values) - doubt < tiny).any()):
        return 0.0
    slopes = np.abs(atlas.values(np.clip(np.array([[-tiny, tiny]]), low, high))[0]) / tiny
    return 4 * tiny * round(float(slopes[slopes <= _STEEPEST_AT_ZERO].max(initial=1)))
