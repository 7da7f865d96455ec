"""Typed scalar instructions, appended to a program for each element of some tensors."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.program import layout
from qnetc.core.program.layout import Tensor
from qnetc.core.program.operators import Kind, Op, kind_of, result_kinds
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import MAX_NODES, Instruction, ScalarProgram


class Emitter:
    """A tensor that is not stored holds indices of instructions, all of one type."""

    def __init__(self, format: Format) -> None:
        self.format, self.real = format, np.dtype(format.dtype)
        self.program = ScalarProgram()
        self.origin = ""  # the ONNX operator at hand
        self._constants: dict[tuple[np.dtype, Any], int] = {}

    def emit(self, op: Op, args: tuple[int, ...], dtype: np.dtype, data: Any = None) -> int:
        if (index := len(self.program.instructions)) >= MAX_NODES:
            raise OutOfReachError(f"the graph is past the limit of {MAX_NODES:,} operations a row")
        self.program.instructions.append(Instruction(op, args, dtype, data))
        self.program.origins.append(self.origin)
        return index

    def number(self, dtype: np.dtype, value: Any) -> int:
        key = dtype, value.hex() if isinstance(value, float) else value  # the two zeros stay apart
        if key not in self._constants:
            self._constants[key] = self.emit(Op.CONSTANT, (), dtype, value)
        return self._constants[key]

    def references(self, tensor: Tensor) -> Tensor:
        if not tensor.stored:
            return tensor
        if tensor.array.size > MAX_NODES:
            raise OutOfReachError("a constant is too large")
        dtype = self.supported(tensor.array.dtype)
        numbers = [self.number(dtype, value) for value in tensor.array.ravel().tolist()]
        return Tensor(np.array(numbers, int).reshape(tensor.array.shape))

    def supported(self, dtype: np.dtype) -> np.dtype:
        if dtype not in (self.real, np.int32, np.int64, np.bool_):
            raise OutOfReachError(f"it works in {dtype}")
        return dtype

    def dtype(self, tensor: Tensor) -> np.dtype:
        if tensor.stored:
            return tensor.array.dtype
        return self.program.instructions[tensor.array.flat[0]].dtype if tensor.array.size else self.real

    def result_type(self, op: Op, operands: Sequence[Tensor], stated: np.dtype | None = None) -> np.dtype:
        """Operands of one kind have one type, which a result of that kind has too unless its type is stated."""
        dtypes = [self.dtype(tensor) for tensor in operands]
        kinds = result_kinds(op, tuple(map(kind_of, dtypes)))
        if len(set(dtypes)) > len(set(map(kind_of, dtypes))):
            raise OutOfReachError("its operands differ in type")
        if stated is None:
            return {Kind.TRUTH: np.dtype(bool), **{kind_of(dtype): dtype for dtype in dtypes}}[kinds[0]]
        if kind_of(stated) not in kinds:
            raise OutOfReachError(f"it casts to {stated}")
        return stated

    def each(self, op: Op, *tensors: Tensor, stated: np.dtype | None = None, data: Any = None) -> Tensor:
        operands = [self.references(tensor) for tensor in tensors]
        arrays, batch = layout.broadcast(operands)
        results = []
        if arrays[0].size:
            dtype = self.result_type(op, operands, stated)
            elements = zip(*(a.ravel().tolist() for a in arrays), strict=True)
            results = [self.emit(op, args, dtype, data) for args in elements]
        return Tensor(np.array(results, int).reshape(arrays[0].shape), batch)

    def reals(self, values: Any) -> Tensor:
        return Tensor(np.array(values, self.real), stored=True)

    def dot(self, args: Iterable[int], weights: Sequence[float], dtype: np.dtype) -> int:
        return self.emit(Op.DOT, tuple(args), dtype, tuple(weights)) if weights else self.number(dtype, 0.0)


class IntegerEmitter(Emitter):
    def supported(self, dtype: np.dtype) -> np.dtype:
        if dtype.kind not in "iub":
            raise OutOfReachError(f"it works in {dtype}, and an integer model may hold only integers")
        return dtype
