"""Points at which to look at a target. They set aims and scales, and the default tolerance, but never a bound."""

import math
from collections.abc import Callable

import numpy as np

from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.reduced import Reduced, scale_of_subnormals
from qnetc.core.targets.superposition.enclosures import Superposition

_GRID, _HALVINGS = 160, 12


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


def occurring(reduced: Reduced, domain: Boxes, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inputs whose reduced variables lie in the domain and near these points, and those variables."""
    format = reduced.format
    if period := reduced.period:
        (distance, residue), length = points.astype(format.work), float(period.length)
        few = np.floor(32 ** np.random.default_rng(0).random(len(residue))) + math.ceil(reduced.distances[0] / length)
        turns = np.where(np.arange(len(residue)) % 2, few, np.rint(distance / length))  # the parts cancel early on
        x = (turns * length + residue).astype(format.dtype)
        x = np.concatenate([x, format.after(x[::4]), format.before(x[::4])]) * reduced.side
    else:
        x = (points[0].astype(format.work) / scale_of_subnormals(format)).astype(format.dtype)
    return within(reduced, domain, x)


def hardest(reduced: Reduced, superposition: Superposition) -> np.ndarray:
    """[2, n] pairs of a distance and a residue at which the parts' errors count most. Random points miss them.

    They are a grid that resolves each part, and the zeros of the target along its lines, where the parts cancel.
    """
    domain, format, axes = superposition.domain, reduced.format, []
    for k, (low, high) in enumerate(zip(domain.low, domain.high, strict=True)):
        stages = zip(superposition.decomposition.stages, superposition.enclosures, strict=True)
        starts = [own.atlas.axes[0].starts for stage, own in stages if own.atlas and stage.argument.variables == {k}]
        marks = np.unique(np.clip(np.concatenate([low, high, *starts]), low, high).astype(format.dtype))
        axes.append(np.union1d(marks[:: 1 + len(marks) // _GRID], high))
    grid = np.array(np.meshgrid(*axes, indexing="ij"))
    signs = np.sign(superposition.values(grid.reshape(2, -1))[0][0]).reshape(grid[0].shape)
    i, j = np.nonzero(signs[:, :-1] * signs[:, 1:] < 0)
    distance, low, high = axes[0][i], axes[1][j], axes[1][j + 1]
    for _ in range(_HALVINGS if len(i) else 0):
        middle = format.split_point(low, high)
        is_before = np.sign(superposition.values(np.array([distance, middle]))[0][0]) == signs[i, j]
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    points = np.hstack([grid.reshape(2, -1), [distance, low]])
    return points[:, reduced.may_occur(Boxes(points, points, format))]


def within(reduced: Reduced, domain: Boxes, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the inputs that a reduced stretch serves, and their reduced variables."""
    x = x[(reduced.low <= x) & (x <= reduced.high)]
    variables = reduced.variables(x)
    is_inside = ((domain.low <= variables) & (variables <= domain.high)).all(axis=0)
    return x[is_inside], variables[:, is_inside]
