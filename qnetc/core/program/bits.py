"""The top bits of floats: how a graph reads and writes them, and what they are.

ONNX shifts only unsigned integers of a float's own width, which a scalar program does not have. So these two chains
each become one instruction, and no other operator may read the words in between:

    TOP_BITS        BitCast to unsigned, BitShift to the right, Cast to int32
    FROM_TOP_BITS   Cast from int32 to unsigned, BitShift to the left, BitCast to the float

The shift leaves at most 31 bits. For floats above zero, the order of the bit patterns is that of the numbers, so both
instructions are monotone there.
"""

from typing import Any, NamedTuple

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.program.emitter import Emitter
from qnetc.core.program.layout import Tensor
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError

_INT32 = np.dtype(np.int32)
_OTHER_USE = "a float's bits may only be shifted to an int32 of at most 31 bits, or made from one"


class Word(NamedTuple):
    """Unsigned integers: the bits of a tensor of floats, or a tensor of int32 that is shifted `left`."""

    source: Tensor
    left: int = 0


def convert(emitter: Emitter, name: str, x: Tensor | Word, to: np.dtype) -> Tensor | Word:
    """A BitCast, or a Cast from or to an unsigned type."""
    if isinstance(x, Tensor):
        source = emitter.real if name == "BitCast" else _INT32
        if to == np.dtype(f"u{emitter.real.itemsize}") and emitter.dtype(x) == source:
            return Word(x)
    elif name == "BitCast" and to == emitter.real and x.left:
        return emitter.each(Op.FROM_TOP_BITS, x.source, stated=to, data=x.left)
    elif name == "Cast" and to == emitter.dtype(x.source) == _INT32 and not x.left:
        return x.source
    raise OutOfReachError(_OTHER_USE)


def shift(emitter: Emitter, x: Tensor | Word, amount: Tensor | Word, direction: bytes) -> Word:
    width = 8 * emitter.real.itemsize
    if isinstance(x, Word) and not x.left and isinstance(amount, Tensor) and amount.stored:
        is_lone = amount.array.size == 1 and amount.array.ndim <= x.source.array.ndim
        if is_lone and amount.array.dtype.kind == "u" and width - 31 <= (count := amount.array.item()) < width:
            if direction == b"RIGHT" and emitter.dtype(x.source) == emitter.real:
                return Word(emitter.each(Op.TOP_BITS, x.source, stated=_INT32, data=count))
            if direction == b"LEFT" and emitter.dtype(x.source) == _INT32:
                return Word(x.source, count)
    raise OutOfReachError(_OTHER_USE)


def top_bits_between(format: Format, low: Any, high: Any, count: Any) -> tuple[np.ndarray, np.ndarray]:
    """Bounds for the floats from `low` to `high`. Zero may have either sign, and a subnormal number may be flushed."""
    is_normal, most = (low >= format.tiny) & (low <= high), 2 ** (8 * np.dtype(format.dtype).itemsize - count) - 1
    return np.where(is_normal, format.ordinal(low) >> count, 0), np.where(
        is_normal, format.ordinal(high) >> count, most
    )


def floats_between(format: Format, low: Any, high: Any, count: Any) -> tuple[np.ndarray, np.ndarray]:
    """Of the integers from `low` to `high`. Both bounds are NaN unless all give finite floats with no sign."""
    is_finite = (low >= 0) & (low <= high) & (high <= format.ordinal(format.largest) >> count)
    first, last = (format.from_ordinal(np.where(is_finite, end, 0).astype(np.int64) << count) for end in (low, high))
    return np.where(is_finite, first, np.nan), np.where(is_finite, last, np.nan)
