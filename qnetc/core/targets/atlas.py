"""A target as polynomials on the cells of a grid, each with a rigorous remainder.

Formulas in one variable and tables in any number both take this form. The fitter samples it, and the checker
subtracts it from the graph.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.taylor import Boxes, Polynomial


class BadProposalError(Exception):
    """The cells that a guide has proposed do not cover what they should: it has a bug."""


@dataclass(eq=False)
class Axis:
    """Closed cells in ascending order; a cell may be one point. In a cell, t = (x - centre)/radius lies in [-1, 1]."""

    starts: np.ndarray
    ends: np.ndarray
    centres: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, starts: np.ndarray, ends: np.ndarray, format: Format) -> "Axis":
        cells = Boxes(starts[None], ends[None], format)
        return cls(starts, ends, cells.centre[0], np.where(starts < ends, cells.radius[0], 1))

    def __getitem__(self, cells: np.ndarray) -> "Axis":
        return Axis(self.starts[cells], self.ends[cells], self.centres[cells], self.radii[cells])

    def locate(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The cell in which each interval starts. A single point takes the cell that is that point, if there is one."""
        cell = np.maximum(np.searchsorted(self.starts, low, "right") - 1, 0)
        return cell - ((cell > 0) & (self.starts[cell - 1] == high))


@dataclass(eq=False)
class Atlas:
    """An `Enclosure` by one Taylor model for each cell."""

    format: Format
    axes: list[Axis]
    coefficients: np.ndarray  # [outputs, powers of each t…, cells], the cells flattened
    remainder: np.ndarray  # [outputs, cells]
    smooth: np.ndarray | None = None  # cells of a Taylor polynomial, with Lagrange's remainder
    breaks: np.ndarray = field(default_factory=lambda: np.empty(0))  # where another branch of a formula starts
    knots: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the tables in a formula; they only guide a fit
    gaps: tuple[tuple[float, float, Any], ...] = ()  # in which these formulas may lack a value: see `gaps.py`

    @property
    def degrees(self) -> tuple[int, ...]:
        return tuple(n - 1 for n in self.coefficients.shape[1:-1])

    @property
    def order(self) -> int:
        variables = len(self.axes)
        least = 3 if variables > 1 else 12 if self.format.name == "float32" else 20
        return max(sum(self.degrees) + variables - 1, least)

    @property
    def terms(self) -> int:
        return math.prod(n + 1 for n in self.degrees)

    def cuts(self, k: int) -> np.ndarray:
        """The floats along axis k at which another cell starts."""
        axis = self.axes[k]
        first = self.first_floats(axis.starts)
        return np.concatenate([first, self.format.after(first[axis.starts == axis.ends])])

    def first_floats(self, points: np.ndarray) -> np.ndarray:
        """At or after each point: a table's knot need not be a float."""
        near = points.astype(self.format.dtype)
        return np.where(near < points, self.format.after(near), near)

    @cached_property
    def _total_remainder(self) -> np.ndarray:
        """With what `dense` loses."""
        underflow = self.format.close_floor * self.format.is_cramped
        return (self.remainder + taylor.shift_rounding(self.coefficients, self.format.work_eps) + underflow) * UP

    def _locate(self, low: np.ndarray, high: np.ndarray) -> tuple[list[Axis], np.ndarray]:
        """For each box, the sides and the number of the cell in which it starts."""
        cells = [axis.locate(a, b) for axis, a, b in zip(self.axes, low, high, strict=True)]
        sides = [axis[cell] for axis, cell in zip(self.axes, cells, strict=True)]
        return sides, np.ravel_multi_index(cells, [len(axis.starts) for axis in self.axes])

    def dense(self, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients in each box's own t, and the remainder, which is infinite for a box not within one cell."""
        sides, flat = self._locate(boxes.low, boxes.high)
        coefficients, remainder = self.coefficients.take(flat, axis=-1), self._total_remainder[:, flat]
        for k, side in enumerate(sides):
            taylor.shift(
                coefficients, k + 1, (boxes.centre[k] - side.centres) / side.radii, boxes.radius[k] / side.radii
            )
            remainder[:, (boxes.low[k] < side.starts) | (boxes.high[k] > side.ends)] = np.inf
        return coefficients, remainder

    @property
    def _powers(self) -> list[tuple[int, ...]]:
        """Those whose coefficients may be other than zero."""
        return list(np.ndindex(self.coefficients.shape[1:-1]))

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        """For each output, a polynomial and a bound on its distance from the target."""
        powers = self._powers
        keys = [taylor.monomial(p) for p in powers]
        return [
            ({key: dense[p] for key, p in zip(keys, powers, strict=True)}, remainder)
            for dense, remainder in zip(*self.dense(boxes), strict=True)
        ]

    def values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target at points [variables, n] within the grid, and a bound on the error; both [outputs, n]."""
        step = max(256, 2**19 // self.coefficients[..., 0].size)
        parts = [self._values(points[:, k : k + step]) for k in range(0, max(points.shape[1], 1), step)]
        return np.hstack([value for value, _ in parts]), np.hstack([error for _, error in parts])

    def _values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sides, flat = self._locate(points, points)
        value = self.coefficients.take(flat, axis=-1)
        for side, x in zip(sides, points, strict=True):
            t = (x - side.centres) / side.radii
            for n in range(value.shape[1] - 2, -1, -1):
                value[:, n] += t * value[:, n + 1]
            value = value[:, 0]
        return value, self._total_remainder[:, flat]

    def landmarks(self, k: int, each: int) -> np.ndarray:
        """Points along axis k that resolve every feature: `each` in every cell, and the last end."""
        axis = self.axes[k]
        inner = axis.centres[:, None] + axis.radii[:, None] * np.linspace(-1, 1, each + 1)[1:-1]
        inner = np.clip(inner, axis.starts[:, None], axis.ends[:, None]).astype(float)
        return np.unique(np.concatenate([axis.starts, inner.ravel(), axis.ends[-1:]]))


@dataclass(eq=False, kw_only=True)
class Tree(Atlas):
    """An atlas whose cells were halved each on its own, with polynomials of a total degree.

    `axes` hold every cut of every cell, so each box of their grid lies in one cell, its owner.
    """

    cells: list[Axis]  # for each variable, that side of every cell
    owners: np.ndarray
    degree: int

    @property
    def order(self) -> int:
        return self.degree + 1

    @property
    def terms(self) -> int:
        return len(self._powers)

    @property
    def _powers(self) -> list[tuple[int, ...]]:
        """Moving a polynomial to another box raises no term's total degree."""
        return [power for power in super()._powers if sum(power) <= self.degree]

    def _locate(self, low: np.ndarray, high: np.ndarray) -> tuple[list[Axis], np.ndarray]:
        owner = self.owners.flat[super()._locate(low, high)[1]]
        return [side[owner] for side in self.cells], owner
