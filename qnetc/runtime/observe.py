"""The error seen in a real run, and the search for an input that breaks the tolerance."""

from dataclasses import dataclass

import numpy as np

from qnetc.core.numerics.formats import EDGE_FORMATS
from qnetc.core.targets.half_domain import nearest_inputs
from qnetc.runtime.sessions import Runner
from qnetc.targets import Target
from qnetc.targets.sampling import occurring

_NUMBERS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Observation:
    """`error` is in the spec's norm. `certain` is the part of it that the target's own doubt cannot explain."""

    error: float = 0.0
    certain: float = 0.0
    ratio: float = 0.0  # of the error to the allowance
    worst_input: list[float] | None = None
    witness: list[float] | None = None

    def __or__(self, other: "Observation") -> "Observation":
        worst = self if self.error >= other.error and self.worst_input else other
        certain, ratio = max(self.certain, other.certain), max(self.ratio, other.ratio)
        return Observation(worst.error, certain, ratio, worst.worst_input, self.witness or other.witness)


def inputs_at(target: Target, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Model inputs [n, columns] for points [variables, n] of the domain, and the points that these really are.

    For a radial target, half of the inputs lie along an axis and half in seeded directions.
    """
    edge = EDGE_FORMATS[target.spec.edge_dtype]
    if target.spec.integers:
        return np.rint(points.T).astype(target.spec.integers.input, order="C"), np.rint(points)
    if target.reduced:
        x, points = occurring(target.reduced, target.domain, points)
        return x[:, None], points
    if not target.is_radial:
        points = nearest_inputs(points, target.domain, edge) if target.spec.half else points
        return np.ascontiguousarray(points.T), points
    format, (low, high) = target.format, (float(end) ** 2 for end in target.intervals[0])
    points = points[:, :: -(-points.shape[1] * target.width // (8 * _NUMBERS_AT_ONCE))]
    directions = np.random.default_rng(0).normal(size=(points.shape[1], target.width))
    directions[::2, 1:] = 0
    x = (np.sqrt(points.T.astype(float)) * directions / np.linalg.norm(directions, axis=1, keepdims=True)).astype(
        format.dtype
    )
    with np.errstate(over="ignore"):
        x = x.astype(edge.dtype).astype(format.dtype)
    s = (x.astype(format.work) ** 2).sum(axis=1)
    inside = (low * (1 + 1e-15) <= s) & (s <= high * (1 - 1e-15))
    return x[inside], s[None, inside]


def run_in_chunks(run: Runner, x: np.ndarray) -> np.ndarray:
    step = max(16, min(4096, _NUMBERS_AT_ONCE // x.shape[1]))  # a wide layer holds `step` rows at once
    return np.vstack([run(x[k : k + step]) for k in range(0, max(len(x), 1), step)])


def compare(target: Target, x: np.ndarray, y: np.ndarray, f: np.ndarray, doubt: np.ndarray) -> Observation:
    """y, f and doubt are [outputs, n]."""
    if not len(x):
        return Observation()
    with np.errstate(all="ignore"):
        apart = np.nan_to_num(np.abs(y - f), nan=np.inf, posinf=np.inf)
        certain = np.maximum(apart - np.nan_to_num(doubt, nan=np.inf) * 1.001, 0)
        error = apart if target.spec.smoothness else certain  # then the doubt is the class, and f one of its members
        allowed = target.promise.at(np.abs(f) + doubt)
        excess = np.where(certain > 0, certain / allowed, 0).max(axis=0)
    worst = x[error.max(axis=0).argmax()].tolist()
    witness = x[excess.argmax()].tolist() if excess.max() > 1 + 1e-9 else None
    return Observation(float(error.max()), float(certain.max()), float(excess.max()), worst, witness)


def observe_at(run: Runner, target: Target, points: np.ndarray) -> Observation:
    return observe_inputs(run, target, *inputs_at(target, points))


def observe_inputs(run: Runner, target: Target, x: np.ndarray, points: np.ndarray) -> Observation:
    if not len(x):
        return Observation()
    if target.reduced and not target.reduced.period and flushes(run, x):
        return Observation()
    return compare(target, x, run_in_chunks(run, x).T, *target.values(points))


def flushes(run: Runner, subnormals: np.ndarray) -> bool:
    """Whether these inputs give just what zero gives, as they may in a runtime that flushes them."""
    y = run(np.vstack([subnormals[:: 1 + len(subnormals) // 64], 0 * np.abs(subnormals[:1])]))
    return np.array_equal(y, np.broadcast_to(y[-1], y.shape), equal_nan=True)


def observe(run: Runner, target: Target, count: int) -> Observation:
    """At seeded points of every kind. For `l1` it is the mean over uniform ones, and refutes only beyond doubt."""
    if target.spec.integers:
        return _observe_every_code(run, target)
    count = max(256, min(count, 8 * _NUMBERS_AT_ONCE // target.width))
    points = target.sample_points(count)
    if target.spec.norm == "max":
        landmarks = target.landmarks(2)
        step = max(1, -(-landmarks.shape[1] // count))
        points = np.hstack([points, landmarks[:, ::step].astype(points.dtype)])
        return observe_at(run, target, points)
    points = points[:, : count // 2]
    if target.is_radial:
        low, high = map(float, target.intervals[0])
        points = np.random.default_rng(0).uniform(low, high, points.shape) ** 2
    x, points = inputs_at(target, points)
    f, doubt = target.values(points)
    error = np.nan_to_num(np.abs(run_in_chunks(run, x).T - f).astype(float), nan=1e100, posinf=1e100)
    certain = np.maximum(error - doubt, 0)
    surely = float((certain.mean(axis=1) - 6 * certain.std(axis=1) / np.sqrt(len(x))).max())
    worst, ratio = x[error.max(axis=0).argmax()].tolist(), surely / target.allowance.absolute
    return Observation(float(error.mean(axis=1).max()), max(surely, 0), ratio, worst, worst if ratio > 1 else None)


def _observe_every_code(run: Runner, target: Target) -> Observation:
    seen = Observation()
    for numbers, points in target.codes.blocks("running the model"):
        x, (f, doubt) = inputs_at(target, points)[0], target.codes.enclosed
        seen |= compare(target, x, run(x).T, f[:, numbers], doubt[:, numbers])
    return seen


def around(target: Target, points: np.ndarray) -> np.ndarray:
    """The points with some of their neighbours, near and far: rounding errors differ from one float to the next."""
    points = np.unique(points, axis=1)[:, :: -(-points.shape[1] // 1024)]
    rng, format = np.random.default_rng(0), target.format
    steps = np.rint(rng.normal(size=(*points.shape, 32)) * 1.5 ** np.arange(32)).astype(int) * (np.arange(32) > 0)
    low, high = (format.ordinal(end)[:, :, None] for end in (target.domain.low, target.domain.high))
    return format.from_ordinal(np.clip(format.ordinal(points)[:, :, None] + steps, low, high)).reshape(len(points), -1)
