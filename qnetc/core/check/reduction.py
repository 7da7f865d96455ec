"""Checks that a node of a graph is a reduced form of its input. The rest is then proved in that float."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import isfinite

import numpy as np

from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Program, sign
from qnetc.core.targets.reduced import Reduced, scale_of_subnormals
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
    return turns and Reduction(*turns[:3], tuple(parts), turns[3])


def _last_first(program: Program, roots: Sequence[int]) -> Iterator[int]:
    """The references that may be reduced forms. Each step of a reduction is a shorter one, so the last is wanted."""
    return (ref for n in reversed(program.ancestors(roots)) if program[n].op in (Op.ADD, Op.MUL) for ref in (n, -n))


def find_reduction(program: Program, roots: Sequence[int]) -> tuple[int, Reduction] | None:
    """With the reference of its residue."""
    found = (
        (ref, reduction_at(program, roots, ref)) for ref in _last_first(program, roots) if program[ref].op is Op.ADD
    )
    return next(((ref, reduction) for ref, reduction in found if reduction), None)


def reduced_variable(program: Program, roots: Sequence[int], reduced: Reduced) -> tuple[int, float]:
    """The reference that holds it, and a bound on its distance from a true one. Raises OutOfReachError."""
    for ref in _last_first(program, roots):
        if (error := _distance(program, ref, reduced)) is not None:
            return ref, error
    job = "take whole periods off" if reduced.period else "scale up a subnormal"
    raise OutOfReachError(f"from {reduced.low:.9g} to {reduced.high:.9g}, the graph does not {job} its input")


def _distance(program: Program, ref: int, reduced: Reduced) -> float | None:
    format, period, side = reduced.format, reduced.period, reduced.side
    if not period:  # a power of two scales exactly
        factor, x = _scaled(program, ref)
        is_input = program[x].op is Op.FLUSH and program[program[x].args[0]].op is Op.INPUT
        return 0.0 if is_input and factor == scale_of_subnormals(format) else None
    if not (found := reduction_at(program, [ref], side * ref)):
        return None
    of_distance = replace(found, scale=side * found.scale, parts=tuple(side * part for part in found.parts))
    if reduced.is_exact:
        return 0.0 if of_distance.is_exact(period, format) else None
    low, high = map(Fraction, reduced.distances)
    if not (residue := of_distance.residue(period, low, high, format)):
        return None
    error = residue.absolute + Fraction(format.unit) * residue.reach + Fraction(format.tiny)
    return FORMATS["float64"].up(error) if residue.reach + error <= reduced.parts[0].high else None


def _turns(program: Program, k: int, x: int) -> tuple[Fraction, Fraction, Fraction, bool] | None:
    """The scale, shift and offset, if k is trunc(x·scale + shift) - offset; and whether it has round for trunc."""
    minus_offset, n = _with_constant(program, k, Op.ADD) or (Fraction(0), k)
    if n < 0 or program[n].op is not Op.TO_REAL:
        return None
    (whole,) = program[n].args
    if whole < 0 or program[whole].op is not Op.TO_INTEGER or program[whole].data not in (np.trunc, np.rint):
        return None
    (argument,) = program[whole].args
    shift, product = _with_constant(program, argument, Op.ADD) or (Fraction(0), argument)
    scale, variable = _scaled(program, product)
    return (scale, shift, -minus_offset, program[whole].data is np.rint) if variable == x else None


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
