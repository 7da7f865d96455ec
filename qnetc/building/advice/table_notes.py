"""What a table's author may not expect of its interpolant."""

import numpy as np

from qnetc.backends.machines import machine_for
from qnetc.building.advice.swings import note_swings
from qnetc.core.formula.expr import walk
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.notes import note, warn
from qnetc.core.numerics.formats import EDGE_FORMATS, Format
from qnetc.core.spec import Grid
from qnetc.core.targets.kinds.tabulated import is_curved
from qnetc.errors import UnmetError
from qnetc.synthesis.fitting.continuation import reach_of
from qnetc.targets import Target

_LEAST_SAMPLES = 20  # from which noise can be told from shape
_LEAST_TURNS = 0.55  # the share of samples at which the curvature changes sign: 3/4 for noise, 2/n for each wave
_LEAST_NOISE = 1e-3  # of the range of the samples


def note_tables(target: Target, lowering: str) -> None:
    """Of the target, if it is a table, and of the tables that its formulas call."""
    spec = target.spec
    at_inputs = {
        n.data.pieces.name for n in walk(target.formulas) if n.op is MathOp.TABLE and n.args[0].op is MathOp.VARIABLE
    }
    for own in (target, *map(Target, spec.tables.values())):
        if own.spec.grid and not own.spec.smoothness:
            _note_noise(own, own.spec.grid)
            note_swings(own)
        if own.spec.grid and (own is target or own.spec.name in at_inputs):
            _note_rounded_knots(own, own.spec.grid, EDGE_FORMATS[spec.edge_dtype])
    if not spec.grid:
        return
    if not machine_for(lowering).has("Less") and spec.norm == "max":
        _note_jump_at_zero(target)
    if spec.outside == "extrapolate" and spec.method not in ("auto", "cells"):
        warn(f"method {spec.method} does not continue the table's end pieces beyond the domain; method: cells does")
    elif spec.outside == "extrapolate" and is_curved(spec):
        reach = reach_of(target)
        ends = zip(spec.inputs, reach.low[:, 0], reach.high[:, 0], strict=True)
        ranges = ", ".join(f"{name} in [{low:.3g}, {high:.3g}]" for name, low, high in ends)
        note(f"on a logarithmic scale, the end pieces are continued over {ranges}, and held beyond that")


def _note_jump_at_zero(target: Target) -> None:
    """A ramp of one float is exact, but beside zero it would need weights beyond the range of the format."""
    tiny, (low, high) = target.format.tiny, (target.domain.low[:, 0], target.domain.high[:, 0])
    for name, axis, first, last in zip(target.spec.inputs, target.atlas.axes, low, high, strict=True):
        jumps = axis.starts[1:][axis.ends[:-1] < axis.starts[1:]]
        if not ((np.abs(jumps) < tiny) & (first < jumps) & (jumps <= last)).any():
            continue
        points, sides = target.sample_points(256), []
        for side in (max(-tiny, first), min(tiny, last)):
            points[target.spec.inputs.index(name)] = side
            sides.append(target.values(points)[0])
        if (np.abs(sides[1] - sides[0]) > target.allowance.at(np.abs(sides).max(axis=0))).any():
            cause = f"dense layers cannot jump at {name} = 0, so the bound counts that whole step"
            if target.spec.tolerance:
                raise UnmetError(cause, target.spec.place("tolerance"), "use --lowering fast or kernel")
            warn(f"{cause}; --lowering fast can")


def _note_noise(target: Target, grid: Grid) -> None:
    spec, x = target.spec, grid.axes[0]
    if spec.interpolation not in ("cubic", "akima") or target.variables > 1 or len(x) < _LEAST_SAMPLES or grid.has_ties:
        return
    x = np.log(x) if grid.log_inputs else x / 2
    for k, name in enumerate(spec.outputs[:6]):
        y = np.log(grid.values[:, k]) if k in grid.log_outputs else grid.values[:, k] / 4
        with np.errstate(all="ignore"):
            off_chord = y[1:-1] - y[:-2] - (y[2:] - y[:-2]) * ((x[1:-1] - x[:-2]) / (x[2:] - x[:-2]))
        turns = np.mean(np.sign(off_chord[1:]) * np.sign(off_chord[:-1]) < 0)
        if turns > _LEAST_TURNS and np.median(np.abs(off_chord)) > _LEAST_NOISE * np.ptp(y):
            note(
                f"the samples of {name} look noisy, and the spline passes through every one; "
                "for measurements, interpolation: smooth fits a curve between them"
            )


def _note_rounded_knots(target: Target, grid: Grid, format: Format) -> None:
    """A step lies at the knot as it was read. The input that is typed for that knot may round to its other side."""
    spec = target.spec
    for name, knots, (low, high) in zip(spec.inputs, grid.axes, target.intervals, strict=True):
        if spec.interpolation not in ("previous", "next"):
            knots = knots[1:][knots[1:] == knots[:-1]]
        elif spec.interpolation == "previous":
            knots = knots[1:]
        else:
            knots = knots[:-1]
        knots = knots[(float(low) <= knots) & (knots <= float(high))]
        rounded, is_next = knots.astype(format.dtype).astype(float), spec.interpolation == "next"
        if len(crossed := knots[rounded > knots if is_next else rounded < knots]):
            others = f", as for {len(crossed) - 1:,} more" * (len(crossed) > 1)
            note(
                f"in {format.name}, the knot {name} = {crossed[0]:.12g} rounds {'up' if is_next else 'down'}, so that "
                f"input gets the value {'after' if is_next else 'before'} its step{others}; float64 has no such gap"
            )
