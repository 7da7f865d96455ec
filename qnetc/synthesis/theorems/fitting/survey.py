"""A target at enough points to judge a fit by, with the error that each point has room for."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from qnetc.core.targets import Allowance
from qnetc.targets import Target

_EVEN_POINTS, _MOST_POINTS, _SCATTERED_POINTS = 2049, 2**17, 24_000
_CHORD_ERROR = 0.002  # of the room; it leaves some thirty points on each piece of a polyline


class TooLargeError(Exception):
    """A fit would need about `predicted` of some `unit`, of which `limit` are allowed."""

    def __init__(self, predicted: float, limit: int, unit: str) -> None:
        self.predicted, self.limit, self.unit = max(predicted, limit + 1), limit, unit


@dataclass(frozen=True, eq=False)
class Survey:
    """The points lie in the box from `low` to `high`; in one variable they ascend."""

    low: np.ndarray  # [variables, 1]
    high: np.ndarray
    points: np.ndarray  # [variables, n]
    values: np.ndarray  # [outputs, n], or [n] for one output taken alone
    room: np.ndarray  # as `values`
    shares: np.ndarray | None  # for the mean error: each point's share of the domain

    @property
    def scaled(self) -> np.ndarray:
        """The points, with the box mapped to [-1, 1] along each axis."""
        return (self.points - self.low) / (self.high - self.low) * 2 - 1

    def outputs(self) -> list["Survey"]:
        return [replace(self, values=f, room=room) for f, room in zip(self.values, self.room, strict=True)]

    def subset(self, which: np.ndarray) -> "Survey":
        shares = None if self.shares is None else self.shares[which] / self.shares[which].sum()
        values, room = self.values[..., which], self.room[..., which]
        return replace(self, points=self.points[:, which], values=values, room=room, shares=shares)

    def ratio(self, fitted: np.ndarray) -> float:
        """The error of a fit over the room, in the target's norm."""
        used = np.nan_to_num(np.abs(fitted - self.values) / self.room, nan=np.inf)
        return float(used.max() if self.shares is None else (used * self.shares).sum(axis=-1).max())


def values_at(target: Target, points: np.ndarray) -> np.ndarray:
    """[outputs, …] for points [variables, …], which are moved into the domain if rounding left them outside."""
    flat = np.clip(points.reshape(len(points), -1), target.domain.low, target.domain.high)
    return target.values(flat)[0].astype(float).reshape(len(target.spec.outputs), *points.shape[1:])


def survey_of(target: Target, allowance: Allowance, share: float) -> Survey:
    """The room is a share of the allowance, after what is unknown of the target itself has been taken off."""
    low, high = target.domain.low.astype(float), target.domain.high.astype(float)
    if target.variables == 1:
        points = _resolving(target, allowance.scaled(share * _CHORD_ERROR))[None]
        weights = np.gradient(np.sqrt(points[0]) if target.is_radial else points[0])
    else:
        points, weights = _scattered(target)
    values, doubt = (array.astype(float) for array in target.values(points))
    shares = weights / weights.sum() if target.spec.norm == "l1" else None
    allowed = allowance.at(np.abs(values) * (shares is None))
    doubt = doubt if shares is None else (doubt * shares).sum(axis=1, keepdims=True)
    return Survey(low, high, points, values, share * np.fmax(allowed - doubt, allowed / 50), shares)


def _resolving(target: Target, chord_error: Allowance) -> np.ndarray:
    """Floats so close that the target stays near the chord between neighbours."""
    low, high, dtype = float(target.domain.low[0, 0]), float(target.domain.high[0, 0]), target.format.dtype
    marks = target.atlas.landmarks(0, 4)
    x = np.concatenate([np.linspace(low, high, _EVEN_POINTS), marks[:: 1 + 4 * len(marks) // _MOST_POINTS]])
    x = np.unique(np.clip(x, low, high).astype(dtype)).astype(float)
    found, left, right = [x], x[:-1], x[1:]
    for _ in range(2 * target.format.digits):
        middle = (left / 2 + right / 2).astype(dtype).astype(float)
        a, f, b = values_at(target, np.array([[left, middle, right]])).swapaxes(0, 1)
        bent = (np.abs(a / 2 + b / 2 - f) > chord_error.at(np.abs(f))).any(axis=0) & (left < middle) & (middle < right)
        if not bent.any() or sum(map(len, found)) + bent.sum() > _MOST_POINTS:
            break
        found.append(middle[bent])
        left, right = np.concatenate([left[bent], middle[bent]]), np.concatenate([middle[bent], right[bent]])
    return np.sort(np.concatenate(found))


def _scattered(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Uniform points; then, with no weight in a mean, those where a fit strays most: faces, corners and peaks."""
    rng, d, low, high = np.random.default_rng(0), target.variables, target.domain.low, target.domain.high
    uniform, near = rng.random((d, _SCATTERED_POINTS)), rng.uniform(-0.25, 1.25, (d, _SCATTERED_POINTS // 4))
    corners = np.array(list(itertools.islice(itertools.product((0, 1), repeat=d), 256))).T
    unit = np.hstack([uniform, np.clip(near, 0, 1), corners])
    points = np.clip(np.hstack([low * (1 - unit) + high * unit, target.peaks]), low, high)
    return points, (np.arange(points.shape[1]) < _SCATTERED_POINTS).astype(float)


def jumps_of(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Where a target in one variable jumps, and by how much: [n] and [outputs, n]."""
    low, high, format = target.domain.low[0, 0], target.domain.high[0, 0], target.format
    at = np.unique(target.atlas.breaks.astype(float))
    at = at[(low < at) & (at < high)]
    step = 4 * format.unit * np.abs(at) + format.tiny
    before, after = values_at(target, np.array([[at - step, at + step]])).swapaxes(0, 1)
    heights = np.abs(after - before)
    is_jump = (heights > math.sqrt(format.unit) * target.largest[:, None]).any(axis=0)
    is_jump &= np.diff(at, prepend=-np.inf) > step
    return at[is_jump], heights[:, is_jump]
