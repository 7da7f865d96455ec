"""What an integer program computes: each instruction exactly, on arrays of inputs.

A result that its type cannot hold is refused, so nothing depends on what a runtime or a compiler does on overflow.
Only a Cast may drop high bits, since ONNX says that it does. Values are held in int64 and kept below 2⁶² in size, so
that a sum of two cannot wrap here either.
"""

from collections.abc import Callable

import numpy as np

from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import Instruction, ScalarProgram

_LARGEST = 2**62 - 1
_PLAIN: dict[Op, Callable[..., np.ndarray]] = {
    Op.ADD: np.add, Op.SUB: np.subtract, Op.NEG: np.negative, Op.ABS: np.abs, Op.MAX: np.maximum, Op.MIN: np.minimum,
    Op.LESS: np.less, Op.LESS_EQUAL: np.less_equal, Op.EQUAL: np.equal, Op.NOT: np.logical_not,
    Op.AND: np.bitwise_and, Op.OR: np.bitwise_or, Op.XOR: np.bitwise_xor, Op.WHERE: np.where,
    Op.BIT_AND: np.bitwise_and, Op.BIT_OR: np.bitwise_or, Op.BIT_XOR: np.bitwise_xor,
}  # fmt: skip


class _FaultError(Exception):
    """What goes wrong, and at which of the points."""


def limits_of(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def run_exactly(program: ScalarProgram, points: np.ndarray) -> np.ndarray:
    """From [inputs, n] to [outputs, n], in int64. Raises OutOfReachError, which names an input that fails."""
    values: dict[int, np.ndarray] = {}
    last_readers = {a: n for n, own in enumerate(program.instructions) for a in own.args}
    for n, own in enumerate(program.instructions):
        try:
            value = points[own.data] if own.op is Op.INPUT else _result(own, [values[a] for a in own.args], program)
            least, most = limits_of(own.dtype)
            _require((value >= least) & (value <= most), f"overflows {own.dtype}")
            _require((value >= -_LARGEST) & (value <= _LARGEST), "gives a number of over 62 bits")
        except _FaultError as fault:
            what, where = fault.args
            raise OutOfReachError(f"at {points[:, where].tolist()}, {program.origins[n]} {what}") from None
        values[n] = value.astype(np.int64, copy=False)
        for a in set(own.args):
            if last_readers[a] == n and a not in program.outputs:
                del values[a]
    return np.array([np.broadcast_to(values[n], points.shape[1]) for n in program.outputs])


def _require(holds: np.ndarray, fault: str) -> None:
    if not holds.all():
        raise _FaultError(fault, int(holds.argmin()))


def _result(own: Instruction, args: list[np.ndarray], program: ScalarProgram) -> np.ndarray:
    if own.op in _PLAIN:
        return _PLAIN[own.op](*args)
    match own.op, args:
        case Op.CONSTANT, []:
            return np.array([own.data], own.dtype)
        case Op.LOOKUP, [index]:  # a negative index counts from the end
            table = program.tables[own.data]
            _require((index >= -len(table)) & (index < len(table)), "reads past the end of its table")
            return table[index]
        case Op.CAST, [a]:
            return a.astype(own.dtype)
        case Op.MUL, [a, b]:
            return _product(a, b)
        case Op.QUOTIENT, [a, b]:
            _require(b != 0, "divides by zero")
            return np.abs(a) // np.abs(b) * np.sign(a) * np.sign(b)
        case Op.MODULO, [a, b]:  # a processor traps on the quotient that this skips
            _require((b != 0) & ((b != -1) | (a != limits_of(own.dtype)[0])), "divides by zero, or overflows")
            return a % b
        case Op.SHIFT_LEFT | Op.SHIFT_RIGHT, [a, count]:
            _require(count < min(8 * own.dtype.itemsize, 63), "shifts by the whole width")
            return a >> count if own.op is Op.SHIFT_RIGHT else _product(a, 1 << count)
    raise OutOfReachError(f"the operator {own.op} has no meaning on integers")


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Three roundings move the float product by under 2⁻⁵¹ of itself. Below 2⁶², int64 then holds the true one."""
    _require(np.abs(a.astype(float) * b) < 2.0**62, "gives a number of over 62 bits")
    return a * b
