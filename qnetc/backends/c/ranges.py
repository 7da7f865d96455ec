"""The range of each integer of a program, for any input at all. An index that stays in its table needs no clamp."""

import operator
from collections.abc import Callable, Iterable
from itertools import product

from qnetc.core.program.operators import Kind, Op, kind_of
from qnetc.core.program.scalar import ScalarProgram

Range = tuple[int, int]
_ANY = (-(2**31), 2**31 - 1)

# Each is monotone in either operand while the other is fixed, so its extremes lie at the corners.
_AT_CORNERS: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul, Op.MAX: max, Op.MIN: min,
}  # fmt: skip


def integer_ranges(program: ScalarProgram, order: Iterable[int]) -> dict[int, Range]:
    """Truth values count as 0 and 1. Whatever may wrap, or has no rule here, may be any int32."""
    ranges: dict[int, Range] = {}
    for n in order:
        op, args, dtype, data = program.instructions[n]
        if kind_of(dtype) is Kind.REAL:
            continue
        if kind_of(dtype) is Kind.TRUTH:
            ends = [0, 1]
        elif op is Op.CONSTANT:
            ends = [int(data)]
        elif op is Op.LOOKUP:
            ends = [int(program.tables[data].min()), int(program.tables[data].max())]
        elif op is Op.CAST:
            ends = list(ranges.get(args[0], _ANY))
        elif op is Op.WHERE:
            ends = [*ranges[args[1]], *ranges[args[2]]]
        elif op in _AT_CORNERS:
            ends = [_AT_CORNERS[op](a, b) for a, b in product(ranges[args[0]], ranges[args[1]])]
        else:
            ends = list(_ANY)
        ranges[n] = (min(ends), max(ends)) if _ANY[0] <= min(ends) and max(ends) <= _ANY[1] else _ANY
    return ranges
