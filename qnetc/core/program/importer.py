"""From an ONNX graph to the scalar program of one row."""

import math
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx

from qnetc.core.numerics.formats import Format
from qnetc.core.program import layout
from qnetc.core.program.accuracy import Smooth, accuracy_of
from qnetc.core.program.graph import Graph, array_of, attributes_of
from qnetc.core.program.layout import Tensor
from qnetc.core.program.operators import OPERATORS, Kind, Op, Reading, kind_of, result_kinds
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import MAX_NODES, Instruction, ScalarProgram

_ATTRIBUTES = {
    "Constant": "value value_float value_floats value_int value_ints", "Cast": "to saturate round_mode",
    "Clip": "min max", "Reshape": "allowzero", "Flatten": "axis", "Transpose": "perm", "Squeeze": "axes",
    "Unsqueeze": "axes", "Concat": "axis", "Split": "axis split num_outputs", "Gather": "axis", "GatherElements": "axis",
    "Gemm": "alpha beta transA transB", "ReduceSum": "axes keepdims noop_with_empty_axes",
    "ReduceSumSquare": "axes keepdims noop_with_empty_axes", "LeakyRelu": "alpha", "Gelu": "approximate",
    "ai.onnx.ml.Scaler": "offset scale", "com.microsoft.QuickGelu": "alpha",
    "com.microsoft.FusedMatMul": "alpha transA transB transBatchA transBatchB",
    "com.microsoft.FusedGemm": "alpha beta transA transB activation activation_alpha",
}  # fmt: skip
_GELUS = {b"none": Smooth("Gelu"), b"tanh": Smooth("GeluTanh")}
_LEAKY_SLOPE, _QUICK_GELU_SLOPE = float(np.float32(0.01)), float(np.float32(1.702))  # the defaults, which are float32


def import_graph(graph: Graph, format: Format) -> ScalarProgram:
    """The inputs have the given format. Raises OutOfReachError."""
    return _Importer(graph, format).program


def columns_of(program: ScalarProgram, name: str) -> list[int]:
    tensor = program.tensors.get(name)
    columns = [] if tensor is None or tensor.stored else tensor.array.ravel().tolist()
    if tensor is None or tensor.batch != 0 or any(program.instructions[n].dtype.kind != "f" for n in columns):
        raise OutOfReachError(f"'{name}' is not a float tensor with one row for each input row")
    return columns


class _Importer:
    """A tensor that is not stored holds indices of instructions, all of one type."""

    def __init__(self, graph: Graph, format: Format) -> None:
        self._graph, self._format, self._real = graph, format, np.dtype(format.dtype)
        self._readings = {name: (op, how) for op, row in OPERATORS.items() for name, how in row.imports.items()}
        self._constants: dict[tuple[np.dtype, Any], int] = {}
        self._origin = ""
        self.program = program = ScalarProgram()
        for name, shape in graph.inputs.items():
            columns = [self._emit(Op.INPUT, (), self._real, len(program.inputs) + k) for k in range(math.prod(shape))]
            program.inputs += columns
            program.tensors[name] = Tensor(np.array(columns, int).reshape(1, *shape), 0)
        fixed, varying = graph.fixed_and_varying()
        self._follow(fixed)
        program.first_varying = len(program.instructions)
        self._follow(varying)
        program.outputs = [n for name in graph.outputs for n in columns_of(program, name)]

    def _follow(self, nodes: list[onnx.NodeProto]) -> None:
        for node in nodes:
            self._origin = node.op_type
            try:
                self.program.tensors.update(zip(node.output, self._apply(node), strict=True))
            except (OutOfReachError, ValueError, IndexError, KeyError, TypeError) as error:
                raise OutOfReachError(f"cannot bound the operator {node.op_type}: {error}") from None

    def _emit(self, op: Op, args: tuple[int, ...], dtype: np.dtype, data: Any = None) -> int:
        if (index := len(self.program.instructions)) >= MAX_NODES:
            raise OutOfReachError(f"the graph is past the limit of {MAX_NODES:,} operations a row")
        self.program.instructions.append(Instruction(op, args, dtype, data))
        self.program.origins.append(self._origin)
        return index

    def _tensor(self, name: str) -> Tensor:
        if name not in self.program.tensors:
            self.program.tensors[name] = Tensor(array_of(self._graph.initializers[name]), stored=True)
        return self.program.tensors[name]

    def _constant(self, node: Any) -> Tensor:
        ((kind, value),) = attributes_of(node, _ATTRIBUTES["Constant"].split()).items()
        array = array_of(value) if kind == "value" else np.array(value, "float32" if "float" in kind else "int64")
        return Tensor(array, stored=True)

    def _number(self, dtype: np.dtype, value: Any) -> int:
        key = dtype, value.hex() if isinstance(value, float) else value  # the two zeros stay apart
        if key not in self._constants:
            self._constants[key] = self._emit(Op.CONSTANT, (), dtype, value)
        return self._constants[key]

    def _references(self, tensor: Tensor) -> Tensor:
        if not tensor.stored:
            return tensor
        if tensor.array.size > MAX_NODES:
            raise OutOfReachError("a constant is too large")
        dtype = self._supported(tensor.array.dtype)
        numbers = [self._number(dtype, value) for value in tensor.array.ravel().tolist()]
        return Tensor(np.array(numbers, int).reshape(tensor.array.shape))

    def _supported(self, dtype: np.dtype) -> np.dtype:
        if dtype not in (self._real, np.int32, np.int64, np.bool_):
            raise OutOfReachError(f"it works in {dtype}")
        return dtype

    def _dtype(self, tensor: Tensor) -> np.dtype:
        if tensor.stored:
            return tensor.array.dtype
        return self.program.instructions[tensor.array.flat[0]].dtype if tensor.array.size else self._real

    def _result_type(self, op: Op, operands: Sequence[Tensor], stated: np.dtype | None = None) -> np.dtype:
        """Operands of one kind have one type, which a result of that kind has too unless its type is stated."""
        dtypes = [self._dtype(tensor) for tensor in operands]
        kinds = result_kinds(op, tuple(map(kind_of, dtypes)))
        if len(set(dtypes)) > len(set(map(kind_of, dtypes))):
            raise OutOfReachError("its operands differ in type")
        if stated is None:
            return {Kind.TRUTH: np.dtype(bool), **{kind_of(dtype): dtype for dtype in dtypes}}[kinds[0]]
        if kind_of(stated) not in kinds:
            raise OutOfReachError(f"it casts to {stated}")
        return stated

    def _each(self, op: Op, *tensors: Tensor, stated: np.dtype | None = None, data: Any = None) -> Tensor:
        operands = [self._references(tensor) for tensor in tensors]
        arrays, batch = layout.broadcast(operands)
        results = []
        if arrays[0].size:
            dtype = self._result_type(op, operands, stated)
            elements = zip(*(a.ravel().tolist() for a in arrays), strict=True)
            results = [self._emit(op, args, dtype, data) for args in elements]
        return Tensor(np.array(results, int).reshape(arrays[0].shape), batch)

    def _dot(self, args: Iterable[int], weights: Sequence[float], dtype: np.dtype) -> int:
        return self._emit(Op.DOT, tuple(args), dtype, tuple(weights)) if weights else self._number(dtype, 0.0)

    def _apply(self, node: onnx.NodeProto) -> list[Tensor]:
        is_standard = node.domain in ("", "ai.onnx")
        name = node.op_type if is_standard else f"{node.domain}.{node.op_type}"
        if not is_standard and name not in self._readings:
            raise OutOfReachError(f"it is of the domain '{node.domain}'")
        if name not in self._readings and name not in layout.OPERATORS:
            raise OutOfReachError("ONNX does not fix its rounding, or qnetc does not model it")
        attributes = attributes_of(node, _ATTRIBUTES.get(name, "").split())
        given: list[Any] = [self._tensor(operand) if operand else None for operand in node.input]
        if name in layout.OPERATORS:
            return self._move(name, given, attributes, len(node.output))
        op, reading = self._readings[name]
        if reading is Reading.SPECIAL:
            return [self._constant(node) if name == "Constant" else self._special(name, given, attributes)]
        if reading is Reading.NAMED:
            return [self._smooth(Smooth(name), *given)]
        operands = [self._references(tensor) for tensor in given]
        if reading is Reading.CHAINED:
            return [reduce(partial(self._each, op), operands)]
        return [self._each(op, *(operands[::-1] if reading is Reading.SWAPPED else operands))]

    def _special(self, name: str, given: list[Any], attributes: dict[str, Any]) -> Tensor:
        match name:
            case "Cast":
                return self._cast(given[0], onnx.helper.tensor_dtype_to_np_dtype(attributes["to"]))
            case "Relu":
                (x,) = given
                return self._each(Op.MAX, x, Tensor(np.zeros((), self._dtype(x)), stored=True))
            case "Clip":
                return self._clip(*given, **attributes)
            case "Gather" | "GatherElements":
                return self._gather(name, *given, **attributes)
            case "MatMul" | "Gemm":
                return self._matrix_product(*given, **attributes)
            case "Sum":
                return self._sum(given)
            case "ReduceSum" | "ReduceSumSquare":
                return self._reduce(name, *given, **attributes)
            case "Reciprocal":
                return self._each(Op.DIV, self._reals(1), *given)
            case "LeakyRelu":
                return self._leaky_relu(*given, **attributes)
            case "Pow":
                return self._power(*given)
            case "Gelu":
                return self._smooth(_GELUS[attributes.get("approximate", b"none")], *given)
            case "ai.onnx.ml.Scaler":
                return self._scaler(*given, **attributes)
        return self._fused(name.removeprefix("com.microsoft."), given, attributes)

    def _fused(self, name: str, given: list[Any], attributes: dict[str, Any]) -> Tensor:
        """What onnxruntime's optimizer makes of several standard operators."""
        match name:
            case "Gelu" | "BiasGelu" | "FastGelu":
                x = reduce(partial(self._each, Op.ADD), filter(None, given))
                return self._smooth(_GELUS[b"tanh" if name == "FastGelu" else b"none"], x)
            case "QuickGelu":
                scaled = self._each(Op.MUL, self._reals(attributes.get("alpha", _QUICK_GELU_SLOPE)), *given)
                return self._each(Op.MUL, *given, self._smooth(Smooth("Sigmoid"), scaled))
            case "FusedMatMul":
                is_transposed = any(
                    attributes.get(f"trans{n}") and x.array.ndim != 2 for n, x in zip("AB", given, strict=True)
                )
                if is_transposed or attributes.get("transBatchA") or attributes.get("transBatchB"):
                    raise OutOfReachError("only a matrix may be transposed")
                return self._matrix_product(*given, **attributes)
            case "FusedGemm":
                product, activation = self._matrix_product(*given, **attributes), attributes["activation"].decode()
                if activation == "LeakyRelu":
                    return self._leaky_relu(product, attributes["activation_alpha"])
                if activation == "Relu":
                    return self._special(activation, [product], {})
                if activation in ("Sigmoid", "Tanh", "Softplus"):
                    return self._smooth(Smooth(activation), product)
                raise OutOfReachError(f"its activation {activation} is not modelled")
        raise OutOfReachError("qnetc does not model it")

    def _reals(self, values: Any) -> Tensor:
        return Tensor(np.array(values, self._real), stored=True)

    def _smooth(self, function: Smooth, *operands: Tensor) -> Tensor:
        accuracy_of(function, self._format.name)
        return self._each(Op.SIGMOID if function.name == "Sigmoid" else Op.SMOOTH, *operands, data=function)

    def _leaky_relu(self, x: Tensor, alpha: float = _LEAKY_SLOPE) -> Tensor:
        """Rounding keeps order, so fl(αx) lies on the same side of x as αx does."""
        return self._each(Op.MAX if alpha <= 1 else Op.MIN, x, self._each(Op.MUL, self._reals(alpha), x))

    def _power(self, x: Tensor, exponents: Tensor) -> Tensor:
        """Not even a square is a plain product: onnxruntime calls `pow` when a batch has a single element."""
        stated = exponents.array
        if not exponents.stored or not np.isfinite(stated).all():
            raise OutOfReachError("its exponent must be a finite constant")
        if stated.dtype.kind not in "fi" or (stated.astype(self._real).astype(object) != stated.astype(object)).any():
            raise OutOfReachError(f"its exponent is no {self._real} number")
        x = self._references(x)
        dtype = self._result_type(Op.SMOOTH, [x])
        (bases, stated), batch = layout.broadcast([x, exponents])
        pairs = zip(bases.ravel().tolist(), stated.ravel().tolist(), strict=True)
        powers = [self._emit(Op.SMOOTH, (base,), dtype, Smooth("Pow", float(exponent))) for base, exponent in pairs]
        return Tensor(np.array(powers, int).reshape(bases.shape), batch)

    def _scaler(self, x: Tensor, offset: Sequence[float] = (), scale: Sequence[float] = ()) -> Tensor:
        """(x - offset)·scale. The result is float32 whatever x is, and onnxruntime counts features along axis 1."""
        if self._real != np.float32 or x.array.ndim != 2:
            raise OutOfReachError("it must scale a float32 matrix")
        if len(offset) != len(scale) or len(scale) not in (1, x.array.shape[1]):
            raise OutOfReachError("it needs one offset and one scale, or one of each for every column")
        return self._each(Op.MUL, self._each(Op.SUB, x, self._reals(offset)), self._reals(scale))

    def _move(self, op: str, given: list[Any], attributes: dict[str, Any], count: int) -> list[Tensor]:
        x = given[0]
        if op == "Concat":
            parts = given if all(part.stored for part in given) else [self._references(part) for part in given]
            if len({self._dtype(part) for part in parts if part.array.size}) > 1:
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
        to_float = self._supported(to).kind == "f"
        if x.stored and (to_float or x.array.dtype.kind != "f"):
            return Tensor(x.array.astype(to), stored=True)
        return self._each(Op.CAST, x, stated=to)

    def _clip(self, x: Tensor, low: Any = None, high: Any = None, **attributes: float) -> Tensor:
        for end, name, op in ((low, "min", Op.MAX), (high, "max", Op.MIN)):
            if name in attributes:
                end = Tensor(np.array(attributes[name], self._real), stored=True)
            if end is not None:
                x = self._each(op, x, end)
        return x

    def _gather(self, op: str, data: Tensor, index: Tensor, axis: int = 0) -> Tensor:
        if op == "GatherElements" and (data.array.ndim, index.array.ndim) != (1, 1):
            raise OutOfReachError("only flat tables are modelled")
        if index.stored:
            return layout.take(data, index.array, axis)
        if not data.stored or axis % data.array.ndim:
            raise OutOfReachError("only the first axis of a constant table is modelled")
        dtype = self._result_type(Op.LOOKUP, [index], self._supported(data.array.dtype))
        first = len(self.program.tables)
        self.program.tables.extend(data.array.reshape(len(data.array), -1).T)
        tables = range(first, len(self.program.tables))
        entries = [self._emit(Op.LOOKUP, (i,), dtype, table) for i in index.array.ravel().tolist() for table in tables]
        return Tensor(np.array(entries, int).reshape(*index.array.shape, *data.array.shape[1:]), index.batch)

    def _matrix_product(self, a: Tensor, b: Tensor, bias: Tensor | None = None, **attributes: Any) -> Tensor:
        alpha, beta = attributes.get("alpha", 1), attributes.get("beta", 1)
        if alpha != 1 and (not 2**-30 < abs(alpha) < 2**30 or a.batch is b.batch is None):
            raise OutOfReachError("its alpha is extreme, or scales a product of constants")
        a, b = (layout.transpose(x, None) if attributes.get(f"trans{n}") else x for x, n in ((a, "A"), (b, "B")))
        flipped = a.stored and not b.stored and a.array.ndim == b.array.ndim == 2
        if flipped:
            a, b = layout.transpose(b, None), layout.transpose(a, None)
        if not b.stored or b.array.ndim > 2 or self._supported(b.array.dtype).kind != "f":
            raise OutOfReachError("one side must be a constant float matrix")
        a, weights = self._references(a), b.array.reshape(len(b.array), -1)
        a.other_axis(-1)
        dtype = self._result_type(Op.DOT, [a])
        with np.errstate(all="ignore"):
            present, stated, weights = weights != 0, weights, weights * weights.dtype.type(alpha)
        if not all(np.isfinite(w).all() and (np.abs(w[present]) >= self._format.tiny).all() for w in (stated, weights)):
            raise OutOfReachError("a matrix holds a subnormal or non-finite weight")
        self.program.matrix_operands.update(dict.fromkeys(a.array.ravel().tolist(), self._origin))
        results = []
        for row in a.array.reshape(-1, len(weights)).astype(object):  # so that all dots share the index objects
            for column in weights.T:
                used = np.flatnonzero(column)
                results.append(self._dot(row[used], column[used].tolist(), dtype))
        if alpha != 1:
            self.program.scaled_dots.update(dict.fromkeys(results, alpha))
        if bias is not None and beta != 1:
            bias = self._each(Op.MUL, self._reals(beta), bias)
        product = Tensor(np.array(results, int).reshape(*a.array.shape[:-1], *b.array.shape[1:]), a.batch)
        product = layout.transpose(product, None) if flipped else product
        return product if bias is None else self._each(Op.ADD, product, bias)

    def _sum(self, given: Sequence[Tensor]) -> Tensor:
        operands = [self._references(tensor) for tensor in given]
        (dtype,) = {self._result_type(Op.DOT, [tensor]) for tensor in operands}
        arrays, batch = layout.broadcast(operands)
        rows = zip(*(array.ravel().tolist() for array in arrays), strict=True)
        sums = [self._dot(row, [1.0] * len(row), dtype) for row in rows]
        return Tensor(np.array(sums, int).reshape(arrays[0].shape), batch)

    def _reduce(self, op: str, x: Tensor, listed: Tensor | None = None, **attributes: Any) -> Tensor:
        x = self._each(Op.MUL, x, x) if op == "ReduceSumSquare" else self._references(x)
        axes = [x.other_axis(axis) for axis in (listed.integers() if listed else attributes.get("axes", []))]
        if not axes or (dtype := self._dtype(x)).kind != "f":
            raise OutOfReachError("it must sum floats along stated axes")
        moved = np.moveaxis(x.array, axes, range(-len(axes), 0))
        rows = moved.reshape(-1, math.prod(moved.shape[-len(axes) :])).tolist()
        sums = np.array([self._dot(row, [1.0] * len(row), dtype) for row in rows], int)
        result = x.without(sums.reshape(moved.shape[: -len(axes)]), axes)
        return layout.unsqueeze(result, axes) if attributes.get("keepdims", 1) else result
