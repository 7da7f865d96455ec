"""ONNX graphs in exact rational arithmetic, with every freedom that a proof allows a runtime.

It shares no code with the checker. Finite floats are fractions; infinities and NaN stay Python floats.
"""

import math
import operator
from fractions import Fraction
from functools import reduce

import mpmath
import numpy as np
from onnx import helper, numpy_helper

_COMPARISONS = {
    "Less": operator.lt, "Greater": operator.gt, "LessOrEqual": operator.le, "GreaterOrEqual": operator.ge,
    "Equal": operator.eq, "And": operator.and_, "Or": operator.or_, "Xor": operator.ne, "Not": operator.not_,
}  # fmt: skip
_ROUNDINGS = {"Floor": math.floor, "Ceil": math.ceil, "Round": round}
_SIGMOID_ERROR = {"float32": Fraction(9, 10**7), "float64": Fraction(8, 10**16)}  # before its last rounding


def exact(number):
    """A float of any width, or an mpmath number, as a fraction."""
    if isinstance(number, mpmath.mpf):
        return Fraction(*map(int, mpmath.libmp.to_rational(number._mpf_)))
    return Fraction(*number.as_integer_ratio()) if abs(number) < math.inf else float(number)


class _Fusable(Fraction):
    """A rounded result. The sum that reads it may take its unrounded `terms` in its place."""

    terms = ()


class Machine:
    """Rounds to nearest. `fuse` is the chance that a product, or a matrix product, is fused into a sum."""

    def __init__(self, dtype, rng, fuse=0.5, flush=False):
        info = np.finfo(dtype)
        self.dtype, self.rng, self.fuse, self.flush = dtype, rng, fuse, flush
        self._fraction_bits, self._least_exponent = info.nmant, info.minexp
        self._tiny, self._largest = exact(info.tiny), exact(info.max)

    @classmethod
    def any(cls, dtype, rng):
        return cls(dtype, rng, fuse=rng.choice([0, 0.5, 1]), flush=rng.random() < 0.5)

    def read(self, v):
        return Fraction(0) if self.flush and abs(v) < self._tiny else v

    def round(self, v):
        """The denominator must be a power of two."""
        if isinstance(v := self.read(v), float):
            return v
        exponent = max(v.numerator.bit_length() - v.denominator.bit_length(), self._least_exponent)
        step = Fraction(2) ** (exponent - self._fraction_bits)
        v = round(v / step) * step
        return v if abs(v) <= self._largest else math.inf * (1 if v > 0 else -1)

    def _fusable(self, value, terms):
        if isinstance(value, float):
            return value
        value = _Fusable(value)
        value.terms = terms
        return value

    def multiply(self, a, b):
        product = self.read(a) * self.read(b)
        return self._fusable(self.round(product), [product])

    def add(self, *operands):
        terms = []
        for v in operands:
            terms += v.terms if isinstance(v, _Fusable) and self.rng.random() < self.fuse else [self.read(v)]
        return self._sum(terms)

    def dot(self, weights, values):
        terms = [w * self.read(v) for w, v in zip(weights, values, strict=True) if w or isinstance(v, float)]
        return self._fusable(self._sum(terms), terms)

    def negate(self, v):
        return self._fusable(-v, [-term for term in v.terms]) if isinstance(v, _Fusable) else -v

    def _sum(self, terms):
        """In a random order. As in a fused multiply-add, one side of each addition may be an unrounded product."""
        terms = list(terms) or [Fraction(0)]
        while len(terms) > 1:
            a, b = (terms.pop(self.rng.randrange(len(terms))) for _ in range(2))
            terms.append(self.round(self.round(a) + (b if self.rng.random() < self.fuse else self.round(b))))
        return self.round(terms[0])

    def sigmoid(self, z):
        if z != z:
            return z
        with mpmath.workprec(100):
            value = exact(mpmath.sigmoid(float(min(max(z, -200), 200))))
        value += self.rng.choice([-1, 0, 1]) * _SIGMOID_ERROR[self.dtype]
        return self.round(Fraction(round(value * 2**100), 2**100))


class Emulator:
    def __init__(self, model):
        self._graph = model.graph
        self._constants = {t.name: _objects(numpy_helper.to_array(t)) for t in model.graph.initializer}
        self._attributes = [{a.name: helper.get_attribute_value(a) for a in n.attribute} for n in model.graph.node]

    def run(self, row, machine):
        """The outputs for one row of inputs."""
        tensors = {**self._constants, self._graph.input[0].name: _objects(np.array([row]))}
        for node, attributes in zip(self._graph.node, self._attributes, strict=True):
            given = [tensors[name] if name else None for name in node.input]
            if rule := _elementwise(node.op_type, attributes, machine):
                result = np.frompyfunc(rule, len(given), 1)(*given)
            else:
                result = _on_tensors(node, attributes, machine, *given)
            results = result if isinstance(result, list) else [result]
            tensors.update(zip(node.output, (np.asarray(r, object) for r in results), strict=True))
        return [v for output in self._graph.output for v in tensors[output.name].ravel()]


def _objects(array):
    numbers = array.ravel().tolist()
    return np.array(list(map(exact, numbers)) if array.dtype.kind == "f" else numbers, object).reshape(array.shape)


def _elementwise(op, attributes, machine):
    def typed(for_integers, for_floats):
        return lambda *v: for_integers(*v) if isinstance(v[0], int) else for_floats(*v)

    def select(choose):
        return lambda *v: math.nan if any(a != a for a in v) else +choose(v)

    def whole(rounding, v):
        return rounding(machine.read(v)) if abs(v) < math.inf else -(2**63)

    if op in _ROUNDINGS:
        return lambda v: v if isinstance(v, float) else Fraction(whole(_ROUNDINGS[op], v))
    if op == "Cast":
        if helper.tensor_dtype_to_np_dtype(attributes["to"]).kind == "f":
            return typed(lambda n: machine.round(Fraction(n)), lambda v: v)
        return typed(int, lambda v: whole(math.trunc, v))
    return {
        **_COMPARISONS,
        "Add": typed(operator.add, machine.add),
        "Sub": typed(operator.sub, lambda a, b: machine.add(a, machine.negate(b))),
        "Mul": typed(operator.mul, machine.multiply),
        "Sum": machine.add,
        "Neg": machine.negate,
        "Abs": abs,
        "Max": select(max),
        "Min": select(min),
        "Relu": lambda v: v * 0 if -math.inf < v < 0 else Fraction(0) if v < 0 else +v,
        "Clip": lambda v, low, high: select(min)(select(max)(v, low), high),
        "Sigmoid": machine.sigmoid,
        "Where": lambda condition, a, b: +(a if condition else b),
    }.get(op)


def _on_tensors(node, attributes, machine, x, *rest):
    axis, lists = attributes.get("axis", 0), [a.ravel().tolist() for a in rest]
    match node.op_type:
        case "Identity":
            return x
        case "Reshape":
            return x.reshape([n or x.shape[k] for k, n in enumerate(lists[0])])
        case "Flatten":
            return x.reshape(math.prod(x.shape[: attributes.get("axis", 1)]), -1)
        case "Transpose":
            return x.transpose(attributes.get("perm"))
        case "Squeeze":
            return x.squeeze(tuple(lists[0]))
        case "Unsqueeze":
            return np.expand_dims(x, lists[0])
        case "Concat":
            return np.concatenate([x, *rest], axis)
        case "Split":
            return np.split(x, np.cumsum(lists[0])[:-1] if lists else len(node.output), axis)
        case "Slice":
            starts, ends, axes, steps = [*lists, [1] * len(lists[0])][:4]
            for start, end, along, step in zip(starts, ends, axes, steps, strict=True):
                x = x.take(range(x.shape[along])[start:end:step], along)
            return x
        case "Gather" | "GatherElements":
            return x.take(rest[0].astype(int), axis)
        case "MatMul" | "Gemm":
            a, b = (m.T if attributes.get(f"trans{name}") else m for m, name in ((x, "A"), (rest[0], "B")))
            product = np.array([[machine.dot(column, row) for column in b.T] for row in a], object)
            return reduce(np.frompyfunc(machine.add, 2, 1), [product, *rest[1:]])
        case "ReduceSum" | "ReduceSumSquare":
            x = np.frompyfunc(machine.multiply, 2, 1)(x, x) if node.op_type == "ReduceSumSquare" else x
            (axis,) = lists[0] if lists else attributes["axes"]
            sums = np.apply_along_axis(lambda line: np.array([machine.add(*line)], object), axis, x)
            return sums if attributes.get("keepdims", 1) else sums.squeeze(axis)
    raise NotImplementedError(node.op_type)
