"""The tables that a spec's formulas call, as formulas in `TABLE` nodes.

Every interpolant of several inputs is linear in its samples, axis by axis. So with Lⱼ the interpolant of the j-th unit
vector along the y axis, and Tⱼ that of the j-th line of samples along x, it is exactly Σ Lⱼ(y)·Tⱼ(x).
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.resolve import Scope
from qnetc.core.formula.table_calls import Pieces, TableCall
from qnetc.core.numerics.formats import FORMATS, Format
from qnetc.core.numerics.intervals import EVERYTHING
from qnetc.core.spec import Grid, Spec, limits
from qnetc.core.spec.schema import STEPPED
from qnetc.core.spec.wording import listed
from qnetc.core.targets.domain import real_intervals
from qnetc.core.targets.tables.pieces import exponentiated_outputs, table_pieces
from qnetc.errors import InputError

_SMOOTHNESS = {"cubic": 2, "smooth": 2, "monotone": 1, "akima": 1}
_MONOTONE = ("linear", "monotone")
_END_SLACK = 2.0**-50  # of an end: the decimal 0.3, or log(10), may lie just past the float64 that stands for it
_PRECISE = FORMATS["float64"]


def scope_of(spec: Spec) -> Scope:
    tables = {name: _Table(own, FORMATS[spec.dtype]) for name, own in spec.tables.items()}
    return Scope.of(spec.inputs, spec.let, spec.formulas, tables)


class _Table:
    def __init__(self, spec: Spec, format: Format) -> None:
        assert spec.grid
        self._spec, self._grid, self._format = spec, spec.grid, format
        self._longest = int(np.argmax([len(axis) for axis in spec.grid.axes]))
        self._spans = [tuple(map(float, ends)) for ends in real_intervals(spec, Scope.of(spec.inputs, {}), _PRECISE)]
        (low, high), knots = self._spans[0], spec.grid.axes[0]
        if spec.outside == "clamp" and low == knots[0] == knots[1]:  # below a tie, the first sample holds
            self._spans[0] = math.nextafter(low, -math.inf), high

    def __call__(self, args: list[Expr]) -> Expr:
        spec = self._spec
        if len(args) != len(spec.inputs):
            count = f"{len(spec.inputs)} argument{'s' * (len(spec.inputs) > 1)}"
            raise InputError(f"the table {spec.name} takes {count} ({listed(spec.inputs)}), not {len(args)}")
        args = list(map(self._argument, range(len(args)), args))
        lines, *weights = (
            [Expr(MathOp.TABLE, (args[k],), TableCall(pieces)) for pieces in own] for k, own in self._pieces.items()
        )
        for own in reversed(weights):
            rows = (lines[k : k + len(own)] for k in range(0, len(lines), len(own)))
            lines = [ex.add(map(Expr.__mul__, own, row)) for row in rows]
        return (
            ex.call("exp", lines[0]) if weights and exponentiated_outputs(self._grid, spec.interpolation) else lines[0]
        )

    def _argument(self, k: int, u: Expr) -> Expr:
        """A decimal that reads as a knot is that knot, as it is in the samples."""
        if u.op is MathOp.NUMBER and abs(u.data) < 2**1023 and float(u.data) in self._grid.axes[k]:
            u = ex.number(float(u.data))
        if self._spec.outside != "clamp":
            return u
        low, high = map(ex.number, self._spans[k])
        return -Expr(MathOp.MAX, (-Expr(MathOp.MAX, (u, low)), -high))

    @cached_property
    def _pieces(self) -> dict[int, list[Pieces]]:
        """For the longest axis its lines, in row-major order; then for each other axis its weights."""
        values = np.moveaxis(self._grid.values[..., 0], self._longest, 0)
        if (count := math.prod(values.shape[1:])) > limits.CALLED_LINES:
            cause = (
                f"the table {self._spec.name} has {count:,} lines of samples along its longest axis: in a formula, "
                f"past the limit of {limits.CALLED_LINES}"
            )
            raise InputError(cause, hint="use fewer samples, or build the table as a model of its own")
        found = {
            self._longest: self._along(self._longest, values.reshape(len(values), -1), bool(self._grid.log_outputs))
        }
        return found | {
            k: self._along(k, np.eye(len(axis)), False) for k, axis in enumerate(self._grid.axes) if k not in found
        }

    def _beyond(self, end: float, side: int) -> arb:
        """The end pieces go on by a hair, and to the float that an input written as that end becomes."""
        nearest = self._format.nearest(Fraction(end)) if abs(end) >= self._format.tiny else end
        return arb(side * max(side * end + abs(end) * _END_SLACK, side * nearest))

    def _along(self, k: int, lines: np.ndarray, in_logs: bool) -> list[Pieces]:
        spec, knots, (low, high) = self._spec, self._grid.axes[k], self._spans[k]
        grid = replace(
            Grid((knots,), lines),
            log_inputs=frozenset([0] * (k in self._grid.log_inputs)),
            log_outputs=frozenset(range(lines.shape[1] * in_logs)),
        )
        with np.errstate(all="ignore"):
            (spans,), coefficients = table_pieces(grid, spec.interpolation, _PRECISE.work)
            if not np.isfinite(coefficients.magnitude()).all():
                raise InputError(f"the interpolant of the table {spec.name} overflows", hint="rescale its samples")
        edges = np.append(spans.starts, knots[-1])
        first, last = np.searchsorted(spans.starts[1:], [low, high], "right")
        edges, jumps = edges[first : last + 2], np.concatenate([[False], spans.jumps[first + 1 : last + 1], [False]])
        reach = self._beyond(low, -1), self._beyond(high, 1)
        is_logged, is_whole = bool(exponentiated_outputs(grid, spec.interpolation)), len(self._grid.axes) == 1
        at = np.minimum(np.searchsorted(knots, edges), len(knots) - 1)
        is_sample = (knots[at] == edges) & (np.searchsorted(knots, edges, "right") == at + 1)
        is_sample &= spec.interpolation not in STEPPED and (is_whole or not is_logged)
        return [
            Pieces(
                spec.name,
                edges,
                coefficients[j, :, first : last + 1].rearranged(np.transpose),
                ((arb(0), EVERYTHING[1]) if spans.is_log else EVERYTHING) if spec.outside == "extrapolate" else reach,
                jumps,
                np.where(is_sample, lines[at, j], np.nan),
                _SMOOTHNESS.get(spec.interpolation, 0),
                spec.interpolation in _MONOTONE,
                spans.is_log,
                is_logged and is_whole,
                None if is_whole else (spec.inputs[k], j + 1),
            )
            for j in range(lines.shape[1])
        ]
