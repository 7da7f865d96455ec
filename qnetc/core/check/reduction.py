"""Checks that a node of a graph is its input less whole periods. The rest is then proved in that one float."""

from collections.abc import Sequence
from fractions import Fraction
from math import isfinite

import numpy as np

from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program, sign
from qnetc.core.targets.residues import Reduction


def reduction_at(program: Program, roots: Sequence[int], residue: int) -> Reduction | None:
    """The constants, if that reference is x - k·c₁ - k·c₂ - … for one whole k, and the roots read x in no other way."""
    nodes = program.ancestors([residue])
    inputs = [n for n in nodes if program[n].op is Op.FLUSH and program[program[n].args[0]].op is Op.INPUT]
    if len(inputs) != 1 or any(program[n].op is Op.INPUT for n in program.ancestors(roots, {abs(residue)})):
        return None
    (x,), rest, k, parts = inputs, residue, 0, list[Fraction]()
    while program[rest].op is Op.ADD:
        a, b = (sign(rest) * arg for arg in program[rest].args)
        readings = ((before, *_scaled(program, term)) for before, term in ((a, b), (b, a)))
        if not (found := next((own for own in readings if k in (0, own[2]) and _turns(program, own[2], x)), None)):
            return None
        rest, weight, k = found
        parts.insert(0, -weight)
    turns = _turns(program, k, x) if rest == x and parts else None
    return turns and Reduction(*turns, tuple(parts))


def _turns(program: Program, k: int, x: int) -> tuple[Fraction, Fraction, Fraction] | None:
    """The scale, shift and offset, if k is trunc(x·scale + shift) - offset."""
    minus_offset, n = _with_constant(program, k, Op.ADD) or (Fraction(0), k)
    if n < 0 or program[n].op is not Op.TO_REAL:
        return None
    (whole,) = program[n].args
    if whole < 0 or program[whole].op is not Op.TO_INTEGER or program[whole].data is not np.trunc:
        return None
    (argument,) = program[whole].args
    shift, product = _with_constant(program, argument, Op.ADD) or (Fraction(0), argument)
    scale, variable = _scaled(program, product)
    return (scale, shift, -minus_offset) if variable == x else None


def _scaled(program: Program, ref: int) -> tuple[Fraction, int]:
    """As a constant times a node."""
    factor, other = _with_constant(program, abs(ref), Op.MUL) or (Fraction(1), abs(ref))
    return factor * sign(ref) * sign(other), abs(other)


def _with_constant(program: Program, ref: int, op: Op) -> tuple[Fraction, int] | None:
    """The two operands, if one is a constant. A negated sum is the sum of their negatives."""
    if program[ref].op is not op:
        return None
    constant, other = sorted((sign(ref) * a for a in program[ref].args), key=lambda a: program.value(a) is None)
    value = program.value(constant)
    return (Fraction(value), other) if value is not None and isfinite(value) else None
