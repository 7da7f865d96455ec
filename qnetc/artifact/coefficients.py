"""The polynomial that a graph of one input evaluates, expanded exactly from its stored constants."""

import math
import operator
from collections.abc import Callable
from typing import Any

import onnx
from flint import fmpq, fmpq_poly

from qnetc.artifact.record import Record
from qnetc.core.check import Graph, OutOfReachError
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.rationals import fraction, rational
from qnetc.core.program.edge_casts import between_casts
from qnetc.core.program.importer import import_graph
from qnetc.core.program.operators import Op
from qnetc.core.program.scalar import Instruction
from qnetc.core.targets.domain import real_intervals
from qnetc.core.targets.tables.named import scope_of

_MOST_DEGREE, _MOST_INSTRUCTIONS = 64, 5000
_INSIDE = fmpq(3819661, 10000019)  # of the way across the domain: no float, so no branch is tied there
_ARITHMETIC: dict[Op, Callable[..., fmpq_poly]] = {
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul, Op.NEG: operator.neg, Op.CAST: operator.pos,
}  # fmt: skip
_CHOICES: dict[Op, Callable[..., Any]] = {Op.MAX: max, Op.MIN: min}


def coefficients_of(model: onnx.ModelProto, record: Record) -> dict[str, list[float]] | None:
    """For each output, in ascending powers of the input; None unless the model is one polynomial on its domain."""
    spec, format = record.spec, FORMATS[record.spec.dtype]
    is_one_cell = all(line.startswith("1 cells") and "mirrored" not in line for line in record.decomposition or [""])
    is_single = record.certificate["method"] in ("factor", "nested", "bernstein") or is_one_cell
    if not is_single or len(spec.inputs) > 1 or spec.kind == "radial" or spec.outside == "ieee" or spec.integers:
        return None
    low, high = map(rational, real_intervals(spec, scope_of(spec), format)[0])
    try:
        graph = Graph.of(model)
        program = import_graph(between_casts(graph, spec.half) if spec.half else graph, format)
        values: list[fmpq_poly | None] = []
        for instruction in program.instructions[:_MOST_INSTRUCTIONS]:
            value = _expanded(instruction, [values[n] for n in instruction.args], low + (high - low) * _INSIDE)
            values.append(value if value is not None and value.degree() <= _MOST_DEGREE else None)
        found = [p for n in program.outputs if n < len(values) and (p := values[n]) is not None]
        listed = [[float(fraction(c)) for c in p.coeffs()] or [0.0] for p in found]
    except (OutOfReachError, OverflowError):
        return None
    return dict(zip(spec.outputs, listed, strict=True)) if len(listed) == len(spec.outputs) else None


def _expanded(instruction: Instruction, args: list[Any], inside: fmpq) -> fmpq_poly | None:
    """A guard or a ReLU takes the branch that it takes at a point inside the domain."""
    op, data = instruction.op, instruction.data
    if op == Op.INPUT:
        return fmpq_poly([0, 1])
    if op == Op.CONSTANT:
        return fmpq_poly([rational(float(data))]) if math.isfinite(data) else None
    if op == Op.WHERE:  # the guard of `outside: nan`, one of whose two choices is NaN
        return args[2] if args[1] is None else args[1] if args[2] is None else None
    if any(arg is None for arg in args):
        return None
    if op == Op.DOT:
        return sum((arg * rational(float(weight)) for arg, weight in zip(args, data, strict=True)), fmpq_poly())
    if op in _CHOICES:
        return _CHOICES[op](args, key=lambda p: p(inside))
    return _ARITHMETIC[op](*args) if op in _ARITHMETIC else None
