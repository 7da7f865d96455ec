"""Banks in fixed point as a graph of integer operators.

ONNX shifts only unsigned types, and its Div rounds toward zero. So a signed shift is (a - a mod 2ⁿ)/2ⁿ, which is exact.
All arithmetic is in int32 or int64, for which every runtime has these operators.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

from qnetc.backends.onnx.writer import Writer
from qnetc.synthesis.network.fixed_point import FixedBank, narrowest


@dataclass(frozen=True)
class Edges:
    """The model's two types, and the first code of each input's domain."""

    input: str
    output: str
    first: tuple[int, ...]


def lower_integers(banks: Sequence[FixedBank], edges: Edges) -> onnx.ModelProto:
    """One bank for each output."""
    writer, results = Writer(edges.input), []
    for bank in banks:
        on = _Nodes(writer, bank.word)
        codes = [on.code(k, axis.size, edges) for k, axis in enumerate(bank.axes)]
        y = bank.evaluate(on, codes)
        if (
            all(axis.count == 1 for axis in bank.axes) and not bank.degree
        ):  # a constant still needs a row for each input
            y = on.add(on.op("Sub", codes[0], codes[0]), y)
        results.append(on.cast(y, edges.output))
    y = results[0] if len(results) == 1 else writer.op("Concat", *results, axis=1)
    return writer.finish(y, len(edges.first), len(banks), output=edges.output).model


class _Nodes:
    """The `Arithmetic` whose values are tensors of [batch, 1]."""

    def __init__(self, writer: Writer, word: str) -> None:
        self._writer, self._word = writer, word

    def op(self, op_type: str, *operands: Any) -> str:
        return self._writer.op(
            op_type, *(a if isinstance(a, str) else self._writer.constant(a, self._word) for a in operands)
        )

    def cast(self, a: str, dtype: str) -> str:
        return self._writer.op("Cast", a, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def code(self, k: int, size: int, edges: Edges) -> str:
        x = "x" if len(edges.first) == 1 else self._writer.op("Gather", "x", self._writer.constant([k], "i4"), axis=1)
        x, first = self.cast(x, self._word), edges.first[k]
        is_whole = size == 2 ** (8 * np.dtype(edges.input).itemsize)
        return self.subtract(x if is_whole else self.clip(x, first, first + size - 1), first)

    def add(self, a: Any, b: Any) -> Any:
        return a if b == 0 else self.op("Add", a, b)

    def subtract(self, a: Any, b: Any) -> Any:
        return a if b == 0 else self.op("Sub", a, b)

    def multiply(self, a: Any, b: Any) -> Any:
        return a if b == 1 else a * b if isinstance(a, int) and isinstance(b, int) else self.op("Mul", a, b)

    def shifted(self, a: Any, bits: int, is_signed: bool = True) -> Any:
        if not bits:
            return a
        return self.op("Div", self.op("Sub", a, self.low_bits(a, bits)) if is_signed else a, 1 << bits)

    def low_bits(self, a: Any, bits: int) -> Any:
        return self.op("Mod", a, 1 << bits)

    def entry(self, table: np.ndarray, index: Any) -> Any:
        if index is None:
            return int(table[0])
        return self.cast(self._writer.op("Gather", self._writer.constant(table, table.dtype), index), self._word)

    def search(self, starts: np.ndarray, a: Any) -> Any:
        """Each step keeps `cell + left` within the table, so a probe needs no clamp."""
        cell: Any = 0
        table, left = narrowest(starts), len(starts)
        while left > 1:
            probe = self.add(cell, left // 2) if cell else left // 2
            start = self.entry(table, probe) if cell else int(table[probe])
            cell, left = self.op("Where", self.op("Less", a, start), cell, probe), left - left // 2
        return cell

    def clip(self, a: Any, low: int, high: int) -> Any:
        return self.op("Min", self.op("Max", a, low), high)
