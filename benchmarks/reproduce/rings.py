"""Figure 1 of the paper: two concentric rings, parted by one quadratic neuron."""

import itertools

import numpy as np

import qnetc
from benchmarks.reproduce.page import picture, section_of, table
from qnetc.artifact.model import Model
from qnetc.artifact.plotting import new_figure

RADII = (2.0, 1.5, 1.2, 1.1, 1.05, 1.02, 1.01, 1.005)  # of the outer ring; the inner one has radius 1
DRAWN, POINTS, PAPERS_COUNT = 1.2, 60, 6


def _rings(radius: float) -> tuple[np.ndarray, np.ndarray]:
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, POINTS))
    inner, outer = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return inner, radius * outer


def _quadratic(radius: float) -> Model:
    """It is positive just inside the circle between the rings."""
    target = {"radial": f"Max(0, {(1 + radius**2) / 2!r} - r^2)", "dimension": 2, "domain": {"r": [0, 3]}}
    return qnetc.build(target | {"tolerance": 1e-3, "method": "shallow"}, lowering="layers")


def _conventional(x: np.ndarray, count: int) -> np.ndarray:
    """The sum of ReLU units that face evenly around the circle."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.maximum(x @ np.array([np.cos(angles), np.sin(angles)]), 0).sum(axis=-1)


def _fewest_conventional(inner: np.ndarray, outer: np.ndarray) -> int:
    return next(n for n in itertools.count(1) if _conventional(inner, n).max() < _conventional(outer, n).min())


def _drawing() -> str:
    inner, outer = _rings(DRAWN)
    count, model = _fewest_conventional(inner, outer), _quadratic(DRAWN)
    axis = np.linspace(-1.2 * DRAWN, 1.2 * DRAWN, 300)
    grid, figure = np.stack(np.meshgrid(axis, axis), axis=-1), new_figure(6.4, 3.4)
    networks = {"1 quadratic neuron": model, f"{count} conventional neurons": lambda x: -_conventional(x, count)}
    for panel, (title, network) in zip(figure.subplots(1, 2), networks.items(), strict=True):
        threshold = (network(inner).min() + network(outer).max()) / 2
        panel.contour(axis, axis, network(grid), [threshold], colors="k", linewidths=1, linestyles="solid")
        panel.plot(*inner.T, ".", *outer.T, ".")
        panel.set(title=title, aspect="equal", xticks=[], yticks=[])
    return picture(figure, "rings", "Two rings and the boundary of each network")


def section() -> str:
    rows = []
    for radius in RADII:
        (inner, outer), model = _rings(radius), _quadratic(radius)
        right = int((model(inner) > 0).sum() + (model(outer) <= 0).sum())
        rows.append((radius, model.report.neurons, f"{right} of {2 * POINTS}", _fewest_conventional(inner, outer)))
    fewer = [row for row in rows if row[-1] < PAPERS_COUNT]
    return section_of(
        "Two rings",
        f"One quadratic neuron parts two concentric rings of {POINTS} points each, where a conventional hidden layer "
        "needs at least six. The paper gives no radii.",
        f"`shallow` needs {max(row[1] or 0 for row in rows)} neuron at every gap. **The six is not a lower bound:** "
        f"{rows[0][-1]} ReLU units that face evenly around the circle part rings of radii 1 and {rows[0][0]}, and "
        f"fewer than six do down to a ratio of {fewer[-1][0]}. Their count grows as the gap closes, to "
        f"{rows[-1][-1]} at {rows[-1][0]}. These conventional networks are checked on the points alone.",
        table(("outer radius", "quadratic neurons", "points parted", "conventional neurons"), rows),
        _drawing(),
    )
