"""From an ONNX graph to the scalar program of one row."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx

from qnetc.core.numerics.formats import Format
from qnetc.core.program import layout, optimizer
from qnetc.core.program.builder import Builder
from qnetc.core.program.elementwise import Elementwise
from qnetc.core.program.graph import Graph, array_of, attributes_of
from qnetc.core.program.layout import Tensor
from qnetc.core.program.program import OutOfReachError

MAX_NODES = 2_000_000
_ATTRIBUTES = {
    "Constant": "value value_float value_floats value_int value_ints", "Cast": "to saturate", "Clip": "min max",
    "Reshape": "allowzero", "Flatten": "axis", "Transpose": "perm", "Squeeze": "axes", "Unsqueeze": "axes",
    "Concat": "axis", "Split": "axis split num_outputs", "Gather": "axis", "GatherElements": "axis",
    "Gemm": "alpha beta transA transB", "ReduceSum": "axes keepdims noop_with_empty_axes",
    "ReduceSumSquare": "axes keepdims noop_with_empty_axes",
}  # fmt: skip


class Trace:
    """`inputs` and `outputs` are the references of the model's columns."""

    def __init__(self, graph: Graph, format: Format, ranges: Sequence[tuple[float, float]]) -> None:
        self._graph, self._format, self._build = graph, format, Builder(format)
        self._elementwise, self.program = Elementwise(self._build), self._build.program
        self.inputs = [self._build.input(k, *ends) for k, ends in enumerate(ranges)]
        self._must_hold: set[int] = set()
        self._tensors: dict[str, Tensor] = {}
        columns = iter(self.inputs)
        for name, shape in graph.inputs.items():
            self._tensors[name] = Tensor(np.fromiter(columns, int, math.prod(shape)).reshape(1, *shape), 0)
        fixed, varying = graph.fixed_and_varying()
        self.operators = {node.op_type for node in fixed + varying}
        self._follow(fixed)
        optimizer.refuse_deleted(varying, self._scalar, format)
        self.program.moved_scale = optimizer.moved_scale(varying, self._scalar, format)
        self._follow(varying)
        self.outputs = [ref for name in graph.outputs for ref in self.columns(name)]

    def columns(self, name: str) -> list[int]:
        tensor = self._tensors.get(name)
        if tensor is None or tensor.batch != 0 or any(map(self.program.is_whole, tensor.array.ravel())):
            raise OutOfReachError(f"'{name}' is not a float tensor with one row for each input row")
        return tensor.array.ravel().tolist()

    def unread(self, covered: Iterable[int]) -> list[int]:
        """Nodes beyond `covered` that can spoil a row: zero times infinity is NaN, and a bad index stops the run."""
        return [n for n in sorted(self._must_hold.difference(covered, self.inputs)) if self.program.value(n) is None]

    def _follow(self, nodes: list[onnx.NodeProto]) -> None:
        for node in nodes:
            try:
                self._tensors.update(zip(node.output, self._apply(node), strict=True))
            except (OutOfReachError, ValueError, IndexError, KeyError, TypeError) as error:
                raise OutOfReachError(f"cannot bound the operator {node.op_type}: {error}") from None
            if len(self.program.nodes) > MAX_NODES:
                raise OutOfReachError(f"the graph is past the limit of {MAX_NODES:,} operations a row")

    def _tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            self._tensors[name] = Tensor(array_of(self._graph.initializers[name]), stored=True)
        return self._tensors[name]

    def _scalar(self, name: str) -> float | None:
        """See `optimizer.Scalar`."""
        tensor = self._tensor(name) if name in self._graph.initializers else self._tensors.get(name)
        if tensor is None or tensor.batch is not None or tensor.array.size != 1:
            return None
        item = tensor.array.item()
        if tensor.stored:
            return item if tensor.array.dtype.kind == "f" else None
        value = self.program.value(item)
        return None if self.program.is_whole(item) else math.nan if value is None else value

    def _constant(self, node: Any) -> Tensor:
        ((kind, value),) = attributes_of(node, _ATTRIBUTES["Constant"].split()).items()
        array = array_of(value) if kind == "value" else np.array(value, "float32" if "float" in kind else "int64")
        return Tensor(array, stored=True)

    def _references(self, tensor: Tensor) -> Tensor:
        if not tensor.stored:
            return tensor
        if tensor.array.size > MAX_NODES:
            raise OutOfReachError("a constant is too large")
        make: Any = self._build.constant if self._is_float(tensor.array) else lambda n: self._build.whole(int(n))
        return Tensor(np.array([make(v) for v in tensor.array.ravel().tolist()], int).reshape(tensor.array.shape))

    def _is_float(self, array: np.ndarray) -> bool:
        if array.dtype not in (self._format.dtype, np.int32, np.int64, np.bool_):
            raise OutOfReachError(f"it works in {array.dtype}")
        return array.dtype.kind == "f"

    def _each(self, rule: Callable[..., int], *tensors: Tensor) -> Tensor:
        arrays, batch = layout.broadcast([self._references(tensor) for tensor in tensors])
        results = [rule(*refs) for refs in zip(*(array.ravel().tolist() for array in arrays), strict=True)]
        return Tensor(np.array(results, int).reshape(arrays[0].shape), batch)

    def _apply(self, node: onnx.NodeProto) -> list[Tensor]:
        op = node.op_type
        if node.domain not in ("", "ai.onnx"):
            raise OutOfReachError(f"it is of the domain '{node.domain}'")
        rule = self._elementwise.rules.get(op)
        if rule is None and op not in _ATTRIBUTES and op not in (*layout.OPERATORS, "MatMul"):
            raise OutOfReachError("ONNX does not fix its rounding, or qnetc does not model it")
        attributes = attributes_of(node, _ATTRIBUTES.get(op, "").split())
        given: list[Any] = [self._tensor(name) if name else None for name in node.input]
        if rule:
            return [self._each(rule, *given)]
        if op in layout.OPERATORS:
            return self._move(op, given, attributes, len(node.output))
        match op:
            case "Constant":
                return [self._constant(node)]
            case "Cast":
                return [self._cast(given[0], onnx.helper.tensor_dtype_to_np_dtype(attributes["to"]))]
            case "Clip":
                return [self._clip(*given, **attributes)]
            case "Gather" | "GatherElements":
                return [self._gather(op, *given, **attributes)]
            case "MatMul" | "Gemm":
                return [self._matrix_product(*given, **attributes)]
        return [self._reduce(op, *given, **attributes)]

    def _move(self, op: str, given: list[Any], attributes: dict[str, Any], count: int) -> list[Tensor]:
        x = given[0]
        if op == "Concat":
            parts = given if all(part.stored for part in given) else [self._references(part) for part in given]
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
        to_float = self._is_float(np.empty(0, to))
        if x.stored and (to_float or x.array.dtype.kind != "f"):
            return Tensor(x.array.astype(to), stored=True)
        if to.kind == "b":
            raise OutOfReachError("it casts to bool")
        return self._each(partial(self._elementwise.cast, to_float), x)

    def _clip(self, x: Tensor, low: Any = None, high: Any = None, **attributes: float) -> Tensor:
        for end, name, op in ((low, "min", "Max"), (high, "max", "Min")):
            if name in attributes:
                end = Tensor(np.array(attributes[name], self._format.dtype), stored=True)
            if end is not None:
                x = self._each(self._elementwise.rules[op], x, end)
        return x

    def _gather(self, op: str, data: Tensor, index: Tensor, axis: int = 0) -> Tensor:
        if op == "GatherElements" and (data.array.ndim, index.array.ndim) != (1, 1):
            raise OutOfReachError("only flat tables are modelled")
        if index.stored:
            return layout.take(data, index.array, axis)
        if not data.stored or axis % data.array.ndim:
            raise OutOfReachError("only the first axis of a constant table is modelled")
        self._is_float(data.array)
        columns = data.array.reshape(len(data.array), -1).T
        refs = [self._build.lookup(column, i) for i in index.array.ravel().tolist() for column in columns]
        self._must_hold.update(refs)
        return Tensor(np.array(refs, int).reshape(*index.array.shape, *data.array.shape[1:]), index.batch)

    def _matrix_product(self, a: Tensor, b: Tensor, bias: Tensor | None = None, **attributes: Any) -> Tensor:
        if attributes.get("alpha", 1) != 1 or attributes.get("beta", 1) != 1:
            raise OutOfReachError("alpha and beta must be 1")
        a, b = (layout.transpose(x, None) if attributes.get(f"trans{n}") else x for x, n in ((a, "A"), (b, "B")))
        flipped = a.stored and not b.stored and a.array.ndim == b.array.ndim == 2
        if flipped:
            a, b = layout.transpose(b, None), layout.transpose(a, None)
        if not b.stored or b.array.ndim > 2 or not self._is_float(b.array):
            raise OutOfReachError("one side must be a constant float matrix")
        a, weights = self._references(a), b.array.reshape(len(b.array), -1)
        a.other_axis(-1)
        if not np.isfinite(weights).all() or (np.abs(weights[weights != 0]) < self._format.tiny).any():
            raise OutOfReachError("a matrix holds a subnormal or non-finite weight")
        for ref in np.unique(np.abs(a.array)).tolist():
            self._build.require_finite(ref)
            self._must_hold.add(ref)
        results = []
        for row in a.array.reshape(-1, len(weights)):
            for column in weights.T:
                used = np.flatnonzero(column)
                terms = zip(column[used].tolist(), row[used].tolist(), strict=True)
                results.append(self._elementwise.sum(list(terms)))
        product = Tensor(np.array(results, int).reshape(*a.array.shape[:-1], *b.array.shape[1:]), a.batch)
        product = layout.transpose(product, None) if flipped else product
        return product if bias is None else self._each(self._elementwise.rules["Add"], product, bias)

    def _reduce(self, op: str, x: Tensor, listed: Tensor | None = None, **attributes: Any) -> Tensor:
        x = self._each(self._build.multiply, x, x) if op == "ReduceSumSquare" else self._references(x)
        axes = [x.other_axis(axis) for axis in (listed.integers() if listed else attributes.get("axes", []))]
        if not axes or any(map(self.program.is_whole, x.array.ravel())):
            raise OutOfReachError("it must sum floats along stated axes")
        moved = np.moveaxis(x.array, axes, range(-len(axes), 0))
        rows = moved.reshape(-1, math.prod(moved.shape[-len(axes) :])).tolist()
        sums = np.array([self._build.dot([(1.0, ref) for ref in row]) for row in rows], int)
        result = x.without(sums.reshape(moved.shape[: -len(axes)]), axes)
        return layout.unsqueeze(result, axes) if attributes.get("keepdims", 1) else result
