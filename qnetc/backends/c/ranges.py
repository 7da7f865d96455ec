"""The range of each integer of a program, for any input at all. An index that stays in its table needs no clamp."""

import operator
from collections.abc import Callable, Iterable, Mapping
from itertools import product

import numpy as np

from qnetc.core.program.operators import Kind, Op, kind_of
from qnetc.core.program.scalar import ScalarProgram

Range = tuple[int, int]
INT32 = (-(2**31), 2**31 - 1)
_UNKNOWN = (-(2**64), 2**64)

# Each is monotone in either operand while the other is fixed, so its extremes lie at the corners.
_AT_CORNERS: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul, Op.NEG: operator.neg, Op.MAX: max, Op.MIN: min,
}  # fmt: skip


def integer_ranges(
    program: ScalarProgram, order: Iterable[int], limits: Callable[[np.dtype], Range] = lambda _: INT32
) -> dict[int, Range]:
    """Truth values count as 0 and 1. Whatever may wrap, or has no rule here, may be anything within its `limits`."""
    ranges: dict[int, Range] = {}
    for n in order:
        if kind_of(dtype := program.instructions[n].dtype) is not Kind.REAL:
            own = exact_range(program, n, ranges)
            ranges[n] = own if is_within(own, limits(dtype)) else limits(dtype)
    return ranges


def is_within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def exact_range(program: ScalarProgram, n: int, ranges: Mapping[int, Range]) -> Range:
    """Before any wrapping, from the ranges of its operands."""
    op, args, dtype, data = program.instructions[n]
    if kind_of(dtype) is Kind.TRUTH:
        ends = [0, 1]
    elif op is Op.CONSTANT:
        ends = [int(data)]
    elif op is Op.LOOKUP and program.tables[data].size:
        ends = [int(program.tables[data].min()), int(program.tables[data].max())]
    elif op is Op.CAST:
        ends = list(ranges.get(args[0], _UNKNOWN))
    elif op is Op.WHERE:
        ends = [*ranges[args[1]], *ranges[args[2]]]
    elif op in _AT_CORNERS:
        ends = [_AT_CORNERS[op](*corner) for corner in product(*(ranges[a] for a in args))]
    elif op is Op.MODULO and ranges[args[1]][0] > 0:
        ends = [0, ranges[args[1]][1] - 1]
    elif op is Op.QUOTIENT and ranges[args[1]][0] > 0:
        ends = [abs(a) // b * (1 if a > 0 else -1) for a, b in product(ranges[args[0]], ranges[args[1]])]
    else:
        ends = list(_UNKNOWN)
    return min(ends), max(ends)
