"""From an ONNX graph to the scalar program of one row."""

import math
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import onnx

from qnetc.core.numerics.formats import FORMATS, Format
from qnetc.core.program import bits, composites, layout, matrices
from qnetc.core.program.accuracy import Smooth
from qnetc.core.program.emitter import Emitter, IntegerEmitter
from qnetc.core.program.graph import Graph, array_of, attributes_of
from qnetc.core.program.layout import Tensor
from qnetc.core.program.operators import INTEGER_IMPORTS, OPERATORS, Op, Reading
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import ScalarProgram
from qnetc.core.program.scopes import STANDARD

_ATTRIBUTES = {
    "Constant": "value value_float value_floats value_int value_ints", "Cast": "to saturate round_mode",
    "BitCast": "to", "BitShift": "direction", "Mod": "fmod",
    "Clip": "min max", "LeakyRelu": "alpha", "Gelu": "approximate", "ai.onnx.ml.Scaler": "offset scale",
    "Reshape": "allowzero", "Flatten": "axis", "Transpose": "perm", "Squeeze": "axes", "Unsqueeze": "axes",
    "Concat": "axis", "Split": "axis split num_outputs", "Gather": "axis", "GatherElements": "axis",
    "Gemm": "alpha beta transA transB", "ReduceSum": "axes keepdims noop_with_empty_axes",
    "ReduceSumSquare": "axes keepdims noop_with_empty_axes", "com.microsoft.QuickGelu": "alpha",
    "com.microsoft.FusedMatMul": "alpha transA transB transBatchA transBatchB",
    "com.microsoft.FusedGemm": "alpha beta transA transB activation activation_alpha activation_beta activation_gamma",
    "Elu": "alpha", "Celu": "alpha", "Selu": "alpha gamma", "HardSigmoid": "alpha beta",
    "ReduceMean": "axes keepdims noop_with_empty_axes", "LayerNormalization": "axis epsilon stash_type",
}  # fmt: skip


def import_graph(graph: Graph, format: Format | np.dtype) -> ScalarProgram:
    """The inputs have the given format, or are integers of the given type. Raises OutOfReachError."""
    if isinstance(format, np.dtype):
        return _IntegerImporter(graph, IntegerEmitter(FORMATS["float64"]), format).program
    return _Importer(graph, Emitter(format), np.dtype(format.dtype)).program


def columns_of(program: ScalarProgram, name: str, kinds: str = "f") -> list[int]:
    tensor = program.tensors.get(name)
    columns = [] if tensor is None or tensor.stored else tensor.array.ravel().tolist()
    if tensor is None or tensor.batch != 0 or any(program.instructions[n].dtype.kind not in kinds for n in columns):
        what = "a float" if kinds == "f" else "an integer"
        raise OutOfReachError(f"'{name}' is not {what} tensor with one row for each input row")
    return columns


class _Importer:
    _output_kinds = "f"

    def __init__(self, graph: Graph, emitter: Emitter, dtype: np.dtype) -> None:
        self._graph, self._emitter = graph, emitter
        self._words: dict[str, bits.Word] = {}
        self.program = program = self._emitter.program
        for name, shape in graph.inputs.items():
            numbers = range(len(program.inputs), len(program.inputs) + math.prod(shape))
            columns = [self._emitter.emit(Op.INPUT, (), dtype, k) for k in numbers]
            program.inputs += columns
            program.tensors[name] = Tensor(np.array(columns, int).reshape(1, *shape), 0)
        fixed, varying = graph.fixed_and_varying()
        self._follow(fixed)
        program.first_varying = len(program.instructions)
        self._follow(varying)
        program.outputs = [n for name in graph.outputs for n in columns_of(program, name, self._output_kinds)]

    @cached_property
    def _readings(self) -> dict[str, tuple[Op, Reading]]:
        return {name: (op, how) for op, row in OPERATORS.items() for name, how in row.imports.items()}

    def _follow(self, nodes: list[onnx.NodeProto]) -> None:
        for node in nodes:
            self._emitter.origin = node.op_type
            try:
                for name, result in zip(node.output, self._apply(node), strict=True):
                    if isinstance(result, bits.Word):
                        self._words[name] = result
                    else:
                        self.program.tensors[name] = result
            except (OutOfReachError, ValueError, IndexError, KeyError, TypeError) as error:
                raise OutOfReachError(f"cannot bound the operator {node.op_type}: {error}") from None

    def _tensor(self, name: str) -> Tensor:
        if name in self._words:
            raise OutOfReachError("it reads the bits of a float")
        if name not in self.program.tensors:
            self.program.tensors[name] = Tensor(array_of(self._graph.initializers[name]), stored=True)
        return self.program.tensors[name]

    def _constant(self, node: Any) -> Tensor:
        ((kind, value),) = attributes_of(node, _ATTRIBUTES["Constant"].split()).items()
        array = array_of(value) if kind == "value" else np.array(value, "float32" if "float" in kind else "int64")
        return Tensor(array, stored=True)

    def _apply(self, node: onnx.NodeProto) -> Sequence[Tensor | bits.Word]:
        is_standard = node.domain in STANDARD
        name = node.op_type if is_standard else f"{node.domain}.{node.op_type}"
        if not is_standard and name not in self._readings:
            raise OutOfReachError(f"it is of the domain '{node.domain}'")
        if name not in self._readings and name not in layout.OPERATORS:
            raise OutOfReachError("ONNX does not fix its rounding, or qnetc does not model it")
        if name == "LayerNormalization" and len(node.output) > 1:
            raise OutOfReachError("only its first output is modelled")
        attributes = attributes_of(node, _ATTRIBUTES.get(name, "").split())
        if result := self._on_bits(name, node.input, attributes):
            return [result]
        given: list[Any] = [self._tensor(operand) if operand else None for operand in node.input]
        if name in layout.OPERATORS:
            return self._move(name, given, attributes, len(node.output))
        op, reading = self._readings[name]
        if reading is Reading.SPECIAL:
            return [self._constant(node) if name == "Constant" else self._special(name, given, attributes)]
        if reading is Reading.NAMED:
            return [composites.smooth(self._emitter, Smooth(name), *given)]
        operands = [self._emitter.references(tensor) for tensor in given]
        if reading is Reading.CHAINED:
            return [reduce(partial(self._emitter.each, op), operands)]
        return [self._emitter.each(op, *(operands[::-1] if reading is Reading.SWAPPED else operands))]

    def _on_bits(self, name: str, inputs: Sequence[str], attributes: dict[str, Any]) -> Tensor | bits.Word | None:
        """None for a node that neither reads nor makes an unsigned word."""
        if name not in ("BitShift", "BitCast", "Cast"):
            return None
        x, *amount = (self._words.get(operand) or self._tensor(operand) for operand in inputs)
        if name == "BitShift":
            return bits.shift(self._emitter, x, amount[0], attributes["direction"])
        to = onnx.helper.tensor_dtype_to_np_dtype(attributes["to"])
        is_plain = name == "Cast" and to.kind != "u" and isinstance(x, Tensor)
        return None if is_plain else bits.convert(self._emitter, name, x, to)

    def _special(self, name: str, given: list[Any], attributes: dict[str, Any]) -> Tensor:
        if name in composites.ACTIVATIONS:
            return composites.ACTIVATIONS[name](self._emitter, *given, **attributes)
        match name:
            case "Cast":
                return self._cast(given[0], onnx.helper.tensor_dtype_to_np_dtype(attributes["to"]))
            case "Clip":
                return self._clip(*given, **attributes)
            case "Gather" | "GatherElements":
                return self._gather(name, *given, **attributes)
            case "MatMul" | "Gemm":
                return matrices.matrix_product(self._emitter, *given, **attributes)
            case "Sum":
                return matrices.elementwise_sum(self._emitter, given)
            case "ReduceSum" | "ReduceSumSquare" | "ReduceMean":
                return matrices.reduction(self._emitter, name, *given, **attributes)
            case "Reciprocal":
                return self._emitter.each(Op.DIV, self._emitter.reals(1), *given)
            case "LayerNormalization":
                return composites.layer_normalization(self._emitter, *given, **attributes)
            case "Pow":
                return composites.power(self._emitter, *given)
            case "ai.onnx.ml.Scaler":
                return composites.scaler(self._emitter, *given, **attributes)
        return composites.fused(self._emitter, name.removeprefix("com.microsoft."), given, attributes)

    def _move(self, op: str, given: list[Any], attributes: dict[str, Any], count: int) -> list[Tensor]:
        x = given[0]
        if op == "Concat":
            parts = given if all(part.stored for part in given) else [self._emitter.references(part) for part in given]
            if len({self._emitter.dtype(part) for part in parts if part.array.size}) > 1:
                raise OutOfReachError("its operands differ in type")
            return [layout.concatenate(parts, attributes["axis"])]
        lists = [tensor and tensor.integers() for tensor in given[1:]]
        listed: Any = lists[0] if lists else attributes.get("axes", attributes.get("split"))
        match op:
            case "Reshape":
                return [layout.reshape(x, listed, attributes.get("allowzero", 0), self._graph.fixed_batch)]
            case "Flatten":
                return [layout.flatten(x, attributes.get("axis", 1))]
            case "Transpose":
                return [layout.transpose(x, attributes.get("perm"))]
            case "Squeeze" | "Unsqueeze":
                return [layout.squeeze(x, listed) if op == "Squeeze" else layout.unsqueeze(x, listed)]
            case "Slice":
                return [layout.sliced(x, *lists)]
            case "Split":
                return layout.split(x, attributes.get("axis", 0), listed, count)
        return [x]

    def _cast(self, x: Tensor, to: np.dtype) -> Tensor:
        """A stored tensor stays one, so that it can still be a matrix, a table or a shape."""
        to_float = self._emitter.supported(to).kind == "f"
        if x.stored and (to_float or x.array.dtype.kind != "f"):
            return Tensor(x.array.astype(to), stored=True)
        return self._emitter.each(Op.CAST, x, stated=to)

    def _clip(self, x: Tensor, low: Any = None, high: Any = None, **attributes: float) -> Tensor:
        is_open = (low is None and "min" not in attributes) or (high is None and "max" not in attributes)
        for end, name, op in ((low, "min", Op.MAX), (high, "max", Op.MIN)):
            if name in attributes:
                end = Tensor(np.array(attributes[name], self._emitter.real), stored=True)
            if end is not None:
                x = self._emitter.each(op, x, end)
        if is_open and not x.stored:
            self.program.open_clips += x.array.ravel().tolist()
        return x

    def _gather(self, op: str, data: Tensor, index: Tensor, axis: int = 0) -> Tensor:
        if op == "GatherElements" and (data.array.ndim, index.array.ndim) != (1, 1):
            raise OutOfReachError("only flat tables are modelled")
        if index.stored:
            return layout.take(data, index.array, axis)
        if not data.stored or axis % data.array.ndim:
            raise OutOfReachError("only the first axis of a constant table is modelled")
        dtype = self._emitter.result_type(Op.LOOKUP, [index], self._emitter.supported(data.array.dtype))
        first = len(self.program.tables)
        self.program.tables.extend(data.array.reshape(len(data.array), -1).T)
        tables = range(first, len(self.program.tables))
        entries = [
            self._emitter.emit(Op.LOOKUP, (i,), dtype, table) for i in index.array.ravel().tolist() for table in tables
        ]
        return Tensor(np.array(entries, int).reshape(*index.array.shape, *data.array.shape[1:]), index.batch)


class _IntegerImporter(_Importer):
    """Every value is an integer of any width and sign, or a truth value."""

    _readings, _output_kinds = INTEGER_IMPORTS, "iu"

    def _on_bits(self, name: str, inputs: Sequence[str], attributes: dict[str, Any]) -> None:
        """An unsigned word is a number like any other."""

    def _special(self, name: str, given: list[Any], attributes: dict[str, Any]) -> Tensor:
        each, x = self._emitter.each, given[0]
        dtype = self._emitter.dtype(x)

        def whole(value: int) -> Tensor:
            return Tensor(np.array(value, dtype), stored=True)

        match name, attributes:
            case "BitShift", {"direction": b"LEFT" | b"RIGHT" as direction} if dtype.kind == "u":
                return each(Op.SHIFT_LEFT if direction == b"LEFT" else Op.SHIFT_RIGHT, *given)
            case "Mod", _ if not attributes.get("fmod"):
                return each(Op.MODULO, *given)
            case "Mod", {"fmod": 1} if dtype.itemsize <= 4:  # a runtime may take this remainder in float64
                return each(Op.SUB, x, each(Op.MUL, each(Op.QUOTIENT, *given), given[1]))
            case "Relu", _:
                return each(Op.MAX, x, whole(0))
            case "Sign", _:
                return each(Op.MAX, each(Op.MIN, x, whole(1)), whole(-1 if dtype.kind == "i" else 0))
            case "BitShift" | "Mod", _:
                raise OutOfReachError(f"with these attributes, it is not modelled on {dtype}")
        return super()._special(name, given, attributes)
