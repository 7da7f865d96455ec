"""Finds where a graph reduces its input by a period. All the rest is then proved as a function of that one float."""

from collections.abc import Sequence
from fractions import Fraction
from math import isfinite

import numpy as np

from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program, sign
from qnetc.core.targets.residues import Reduction


def find_reduction(program: Program, roots: Sequence[int]) -> tuple[int, Reduction] | None:
    """The reference of the residue, if the roots read the input in no other way, and the constants that make it."""
    nodes = program.ancestors(roots)
    inputs = [n for n in nodes if program[n].op is Op.FLUSH and program[program[n].args[0]].op is Op.INPUT]
    if len(inputs) != 1:
        return None
    (x,) = inputs
    chains: dict[int, tuple[int, tuple[Fraction, ...]]] = {x: (0, ())}  # x - k·c₁ - k·c₂ - …, as k and the parts
    for ref in (ref for n in nodes if program[n].op is Op.ADD for ref in (n, -n)):
        a, b = (sign(ref) * arg for arg in program[ref].args)
        for before, term in ((a, b), (b, a)):
            if before in chains:
                (known, parts), (weight, k) = chains[before], _scaled(program, term)
                if known in (0, k) and _turns(program, k, x):
                    chains[ref] = k, (*parts, -weight)
    for ref, (k, parts) in reversed(chains.items()):
        if parts and all(program[n].op is not Op.INPUT for n in program.ancestors(roots, {abs(ref)})):
            turns = _turns(program, k, x)
            assert turns
            return ref, Reduction(*turns, parts)
    return None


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
