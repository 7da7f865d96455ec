"""From an ONNX graph to the scalar program of one row, allowing for the rewrites that onnxruntime makes."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx

from qnetc.check import layout
from qnetc.check.graph import Graph, array_of, attributes_of
from qnetc.check.layout import Tensor
from qnetc.check.program import Builder, OutOfReachError, Term, sign
from qnetc.target.floats import Format

MAX_NODES = 2_000_000
_ATTRIBUTES = {
    "Constant": "value value_float value_floats value_int value_ints", "Cast": "to saturate", "Clip": "min max",
    "Reshape": "allowzero", "Flatten": "axis", "Transpose": "perm", "Squeeze": "axes", "Unsqueeze": "axes",
    "Concat": "axis", "Split": "axis split num_outputs", "Gather": "axis", "GatherElements": "axis",
    "Gemm": "alpha beta transA transB", "ReduceSum": "axes keepdims noop_with_empty_axes",
    "ReduceSumSquare": "axes keepdims noop_with_empty_axes",
}  # fmt: skip
_LAYOUT = ("Identity", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Concat", "Slice", "Split")
_ROUNDINGS = {"Floor": np.floor, "Ceil": np.ceil, "Round": np.rint}


class Trace:
    """`inputs` and `outputs` are the references of the model's columns."""

    def __init__(self, graph: Graph, format: Format, ranges: Sequence[tuple[float, float]]) -> None:
        self._graph, self._format, self._build = graph, format, Builder(format)
        self.program = self._build.program
        self.inputs = [self._build.input(k, *ends) for k, ends in enumerate(ranges)]
        self._must_hold: set[int] = set()
        self._tensors: dict[str, Tensor] = {}
        self._sums: dict[int, list[Term]] = {}  # results of matrix products, which a following Add may join
        columns = iter(self.inputs)
        for name, shape in graph.inputs.items():
            self._tensors[name] = Tensor(np.fromiter(columns, int, math.prod(shape)).reshape(1, *shape), 0)
        nodes = graph.needed()
        self.operators = {node.op_type for node in nodes}
        self.program.moved_scale = self._moved_scale(nodes)
        for node in nodes:
            try:
                self._tensors.update(zip(node.output, self._apply(node), strict=True))
            except (OutOfReachError, ValueError, IndexError, KeyError, TypeError) as error:
                raise OutOfReachError(f"cannot bound the operator {node.op_type}: {error}") from None
            if len(self.program.nodes) > MAX_NODES:
                raise OutOfReachError(f"the graph is past the limit of {MAX_NODES:,} operations a row")
        self.outputs = [ref for name in graph.outputs for ref in self.columns(name)]

    def columns(self, name: str) -> list[int]:
        tensor = self._tensors.get(name)
        if tensor is None or tensor.batch != 0 or any(map(self.program.is_whole, tensor.array.ravel())):
            raise OutOfReachError(f"'{name}' is not a float tensor with one row for each input row")
        return tensor.array.ravel().tolist()

    def unread(self, covered: Iterable[int]) -> list[int]:
        """Nodes beyond `covered` that can spoil a row: zero times infinity is NaN, and a bad index stops the run."""
        rest = sorted(self._must_hold.difference(covered, self.inputs))
        values = map(self.program.value, rest)
        return [n for n, value in zip(rest, values, strict=True) if value is None or not math.isfinite(value)]

    def _tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            self._tensors[name] = Tensor(array_of(self._graph.initializers[name]), stored=True)
        return self._tensors[name]

    def _moved_scale(self, nodes: list[onnx.NodeProto]) -> float:
        """onnxruntime folds a Mul by a scalar into a neighbouring MatMul, with the scalar rounded to float32."""
        source = {name: node for node in nodes for name in node.output}

        def origin(name: str) -> onnx.NodeProto | None:
            while name in source and source[name].op_type in (*_LAYOUT, "Cast"):
                name = source[name].input[0]
            return source.get(name)

        def is_product(node: onnx.NodeProto | None) -> bool:
            return node is not None and node.op_type in ("MatMul", "Gemm")

        touching = [origin(name) for node in nodes if is_product(node) for name in node.input[:2]]
        touching += [node for node in nodes if any(is_product(origin(name)) for name in node.input)]
        factors = []
        for node in touching:
            for name in node.input if node is not None and node.op_type == "Mul" else ():
                stored = name in self._graph.initializers or getattr(origin(name), "op_type", "") == "Constant"
                value = (self._tensor(name) if name not in source else self._constant(origin(name))) if stored else None
                if value is not None and value.array.size == 1 and (factor := abs(value.array.item())) != 0:
                    if float(np.float32(factor)) != factor or not 2**-30 < factor < 2**30:
                        raise OutOfReachError("onnxruntime would round the scalar of a Mul beside a MatMul")
                    factors.append(max(factor, 1 / factor))
        return math.prod(sorted(factors)[-3:]) if factors else 0.0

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
        rule = self._elementwise(op)
        if rule is None and op not in _ATTRIBUTES and op not in (*_LAYOUT, "MatMul"):
            raise OutOfReachError("ONNX does not fix its rounding, or qnetc does not model it")
        attributes = attributes_of(node, _ATTRIBUTES.get(op, "").split())
        given: list[Any] = [self._tensor(name) if name else None for name in node.input]
        if op in ("Add", "Sub", "Mul") and self._format.name == "float64":
            _refuse_deleted(op, given)
        if rule:
            return [self._each(rule, *given)]
        if op in _LAYOUT:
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
        listed = lists[0] if lists else attributes.get("axes", attributes.get("split"))
        match op:
            case "Reshape":
                return [layout.reshape(x, listed, attributes.get("allowzero", 0), self._graph.fixed_batch)]
            case "Flatten":
                return [layout.reshape(x, [-1, math.prod(x.array.shape[attributes.get("axis", 1) :])], False, None)]
            case "Transpose":
                return [layout.transpose(x, attributes.get("perm"))]
            case "Squeeze" | "Unsqueeze":
                return [layout.squeeze(x, listed) if op == "Squeeze" else layout.unsqueeze(x, listed)]
            case "Slice":
                return [layout.sliced(x, *lists)]
            case "Split":
                return layout.split(x, attributes.get("axis", 0), listed, count)
        return [x]

    def _elementwise(self, op: str) -> Callable[..., int] | None:
        build, typed = self._build, self._typed
        if op in _ROUNDINGS:
            return lambda a: build.unary("float", build.unary("round", a, _ROUNDINGS[op]))
        maximum, negation = partial(typed, build.maximum, "imax"), self._not

        def equal(a: int, b: int) -> int:
            return negation(build.integer("imax", build.less(a, b), build.less(b, a)))

        rules: dict[str, Callable[..., int]] = {
            "Add": self._add,
            "Sub": lambda a, b: self._add(a, -b),
            "Sum": lambda *refs: self._sum([term for ref in refs for term in self._terms(ref)]),
            "Mul": partial(typed, build.multiply, "imul"),
            "Neg": lambda a: -a,
            "Abs": lambda a: maximum(a, -a),
            "Relu": lambda a: maximum(a, build.whole(0) if self.program.is_whole(a) else build.constant(0.0)),
            "Max": lambda *refs: reduce(maximum, refs),
            "Min": lambda *refs: -reduce(maximum, [-ref for ref in refs]),
            "Sigmoid": partial(build.unary, "sigmoid"),
            "Less": build.less,
            "Greater": lambda a, b: build.less(b, a),
            "LessOrEqual": lambda a, b: negation(build.less(b, a)),
            "GreaterOrEqual": lambda a, b: negation(build.less(a, b)),
            "Equal": equal,
            "Not": negation,
            "And": partial(build.integer, "imul"),
            "Or": partial(build.integer, "imax"),
            "Xor": lambda a, b: negation(equal(a, b)),
            "Where": self._where,
        }
        return rules.get(op)

    def _typed(self, for_floats: Callable[[int, int], int], for_integers: str, a: int, b: int) -> int:
        return self._build.integer(for_integers, a, b) if self.program.is_whole(a) else for_floats(a, b)

    def _not(self, a: int) -> int:
        return self._build.integer("iadd", self._build.whole(1), -a)

    def _where(self, condition: int, a: int, b: int) -> int:
        if not self.program.is_whole(a):
            return self._build.where(condition, a, b)
        exact = self._build.integer
        return exact("iadd", exact("imul", condition, a), exact("imul", self._not(condition), b))

    def _terms(self, ref: int) -> list[Term]:
        return [(sign(ref) * w, a) for w, a in self._sums.get(abs(ref), [(1.0, abs(ref))])]

    def _sum(self, terms: list[Term]) -> int:
        terms = [(w, ref) for w, ref in terms if self.program.value(ref) != 0]
        ref = self._build.dot(terms)
        if len(terms) > 1 or self.program[ref].op == "dot" and terms[0][1] != int(terms[0][0]) * ref:
            ref = self._build.unshared(ref) if self.program[ref].op == "constant" else ref
            self._sums[abs(ref)] = [(sign(ref) * w, a) for w, a in terms]
        return ref

    def _add(self, a: int, b: int) -> int:
        """onnxruntime fuses an Add into the partial sums of the matrix product before it."""
        if abs(a) in self._sums or abs(b) in self._sums:
            return self._sum(self._terms(a) + self._terms(b))
        return self._typed(self._build.add, "iadd", a, b)

    def _cast(self, x: Tensor, to: np.dtype) -> Tensor:
        to_float, build = self._is_float(np.empty(0, to)), self._build
        if x.stored and (to_float or x.array.dtype.kind != "f"):
            return Tensor(x.array.astype(to), stored=True)
        if to.kind == "b":
            raise OutOfReachError("it casts to bool")

        def cast(a: int) -> int:
            if self.program.is_whole(a):
                return build.unary("float", a) if to_float else a
            return a if to_float else build.unary("round", a, np.trunc)

        return self._each(cast, x)

    def _clip(self, x: Tensor, low: Any = None, high: Any = None, **attributes: float) -> Tensor:
        for end, name, op in ((low, "min", "Max"), (high, "max", "Min")):
            if name in attributes:
                end = Tensor(np.array(attributes[name], self._format.dtype), stored=True)
            if end is not None:
                x = self._each(self._elementwise(op), x, end)  # type: ignore[arg-type]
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
        self._must_hold.update(np.abs(a.array).ravel().tolist())
        results = []
        for row in a.array.reshape(-1, len(weights)):
            for column in weights.T:
                used = np.flatnonzero(column)
                results.append(self._sum(list(zip(column[used].tolist(), row[used].tolist(), strict=True))))
        product = Tensor(np.array(results, int).reshape(*a.array.shape[:-1], *b.array.shape[1:]), a.batch)
        product = layout.transpose(product, None) if flipped else product
        return product if bias is None else self._each(self._add, product, bias)

    def _reduce(self, op: str, x: Tensor, listed: Tensor | None = None, **attributes: Any) -> Tensor:
        x = self._each(self._build.multiply, x, x) if op == "ReduceSumSquare" else self._references(x)
        axes = [x.other_axis(axis) for axis in (listed.integers() if listed else attributes.get("axes", []))]
        if not axes or any(map(self.program.is_whole, x.array.ravel())):
            raise OutOfReachError("it must sum floats along stated axes")
        moved = np.moveaxis(x.array, axes, range(-len(axes), 0))
        rows = moved.reshape(-1, math.prod(moved.shape[-len(axes) :])).tolist()
        sums = np.array([self._build.dot([(1.0, ref) for ref in row]) for row in rows]).reshape(
            moved.shape[: -len(axes)]
        )
        result = x.without(sums, axes)
        return layout.unsqueeze(result, axes) if attributes.get("keepdims", 1) else result


def _refuse_deleted(op: str, operands: list[Tensor]) -> None:
    """onnxruntime deletes a float64 operation whose one constant would be neutral in float32."""
    neutral = int(op == "Mul")
    for operand in operands[op == "Sub" :]:
        if operand.stored and operand.array.size == 1 and operand.array.dtype == np.float64:
            with np.errstate(over="ignore"):
                if operand.array.item() != neutral and operand.array.astype(np.float32).item() == neutral:
                    raise OutOfReachError(f"onnxruntime deletes it, since its constant rounds to {neutral} in float32")
