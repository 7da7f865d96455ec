"""A function that is constant on the boxes of a grid, with a small mean error."""

import math
from dataclasses import dataclass

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError, jumps_of, values_at
from qnetc.targets import Target

_LINES, _POINTS_A_LINE = 32, 513


@dataclass(frozen=True, eq=False)
class StepFunction:
    edges: list[np.ndarray]  # along each axis, both ends included
    heights: np.ndarray  # [outputs, boxes along each axis…]

    def at(self, points: np.ndarray) -> np.ndarray:
        cells = (np.searchsorted(own[1:-1], x, "right") for own, x in zip(self.edges, points, strict=True))
        return self.heights[(slice(None), *cells)]


def fit_steps(target: Target, survey: Survey, most: int) -> StepFunction:
    """Along an axis, boxes of width h cost ∫|∂f|·h/4, which is least if h goes as 1/√|∂f|.

    That makes the cost (∫√|∂f|)²/4n for n boxes, and the number of boxes least if all axes cost the same.
    """
    rulers = [_ruler(target, survey, k) for k in range(target.variables)]
    costs = np.array([marks[-1] ** 2 / 4 for _, marks in rulers])
    jumps = jumps_of(target)[0] if target.variables == 1 else np.empty(0)
    cost, tried, last = max(float(costs.max()), 1e-100), None, (1, math.inf)
    for _ in range(1000):
        counts = np.maximum(np.ceil(costs / cost), 1).astype(int).tolist()
        if math.prod(counts) > most:
            varying = int((costs > costs.max() / most).sum())
            raise TooLargeError(last[0] * min(last[1], 1e300 ** (1 / (varying + 1))) ** varying, most, "boxes")
        if counts != tried:
            announce(f"fitting {math.prod(counts):,} boxes")
            even = (np.interp(np.linspace(0, m[-1], n + 1), m, x) for (x, m), n in zip(rulers, counts, strict=True))
            ends = np.hstack([survey.low, survey.high])
            edges = [np.unique([*own[1:-1], *jumps, *end]) for own, end in zip(even, ends, strict=True)]
            steps, tried = _on_grid(target, edges), counts
            last = math.prod(counts), survey.ratio(steps.at(survey.points))
            if last[1] <= 1:
                break
        cost *= min(max(1.2 / last[1], 0.7), 0.96)
    return steps


def _ruler(target: Target, survey: Survey, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Points along axis k, and ∫√|∂f| up to each: the slope is a mean over lines, in units of the room."""
    if target.variables == 1:
        x, values = survey.points[0], survey.values[:, None]
    else:
        x = np.linspace(survey.low[k, 0], survey.high[k, 0], _POINTS_A_LINE)
        lines = survey.points[:, :_LINES, None].repeat(len(x), axis=2)
        lines[k] = x
        values = values_at(target, lines)
    rises = (np.abs(np.diff(values)).mean(axis=1) / survey.room[:, :1]).max(axis=0)
    widths = np.diff(x) / (x[-1] - x[0])
    lengths = np.sqrt(rises * widths)
    return x, np.cumsum(np.append(0, lengths + widths * (lengths.sum() / 16 + 1e-9)))  # lines may miss a feature


def _on_grid(target: Target, edges: list[np.ndarray]) -> StepFunction:
    """The median has the least mean error of any constant."""
    d, inner = len(edges), np.array([1, 3, 5]) / 6 if len(edges) < 4 else np.array([0.5])
    axes = [(own[:-1, None] + np.diff(own)[:, None] * inner).ravel() for own in edges]
    values = values_at(target, np.array(np.meshgrid(*axes, indexing="ij")))
    by_box = values.reshape(len(values), *(n for own in edges for n in (len(own) - 1, len(inner))))
    return StepFunction(edges, np.median(by_box, axis=tuple(range(2, 2 * d + 1, 2))))
