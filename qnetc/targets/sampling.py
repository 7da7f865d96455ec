"""Points at which to look at a target. They set aims and scales, and the default tolerance, but never a bound."""

from collections.abc import Callable

import numpy as np

from qnetc.core.numerics.taylor import Boxes


def sample_points(domain: Boxes, count: int) -> np.ndarray:
    """[variables, n] seeded floats of the domain: uniform ones, then ones near its faces and of every magnitude."""
    rng, format = np.random.default_rng(0), domain.format
    low, high, shape = domain.low, domain.high, (len(domain.low), count // 2)
    share = rng.random(shape)
    uniform = low * (1 - share) + high * share
    anchors = np.choose(rng.integers(3, size=shape), [low, high, np.clip(0, low, high)])
    share = format.unit ** rng.random(shape) * (rng.random(shape) < 0.9)
    crowded = (anchors * (1 - share) + uniform * share)[:, : count // 4]
    ordinals = rng.integers(format.ordinal(low), format.ordinal(high), (len(domain.low), count // 4), endpoint=True)
    points = np.hstack([uniform, crowded, format.from_ordinal(ordinals), low, high])
    return np.clip(points, low, high).astype(format.dtype)


def peaks(domain: Boxes, values: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """[variables, n] points where |f| is large. Random points miss a peak in many variables, so these climb."""
    d, points = len(domain.low), sample_points(domain, 2048)
    best = points[:, np.abs(values(points)[0]).max(axis=0).argmax()]
    line = np.linspace(0, 1, 33 if d <= 100 else 5)
    trials = (domain.low * (1 - line) + domain.high * line).astype(best.dtype)
    trials, found = np.clip(trials, domain.low, domain.high), [best]
    for _ in range(2):
        moved = np.where(np.eye(d, dtype=bool)[:, :, None], trials[:, None], found[-1][:, None, None])
        heights = np.abs(values(moved.reshape(d, -1))[0]).max(axis=0).reshape(d, -1)
        found.append(trials[np.arange(d), np.nan_to_num(heights).argmax(axis=1)])
    return np.array(found).T
