"""ONNX graphs in exact rational arithmetic, with every freedom that a proof allows a runtime.

It shares only the table of assumed accuracies with the checker.
Finite floats are fractions; infinities and NaN stay Python floats.
"""

import math
import operator
from fractions import Fraction
from functools import partial, reduce

import mpmath
import numpy as np
from onnx import helper, numpy_helper
from oracles.smooth import FUNCTIONS

from qnetc.core.program.accuracy import ACCURACIES

_COMPARISONS = {
    "Less": operator.lt, "Greater": operator.gt, "LessOrEqual": operator.le, "GreaterOrEqual": operator.ge,
    "Equal": operator.eq, "And": operator.and_, "Or": operator.or_, "Xor": operator.ne, "Not": operator.not_,
}  # fmt: skip
_ROUNDINGS = {"Floor": math.floor, "Ceil": math.ceil, "Round": round}
_LEAKY_SLOPE = float(np.float32(0.01))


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
        if isinstance(v := self.read(v), float):
            return v
        step = self._step(v)
        v = round(v / step) * step
        return v if abs(v) <= self._largest else math.inf * (1 if v > 0 else -1)

    def _step(self, v):
        """The spacing of the floats around v."""
        exponent = v.numerator.bit_length() - v.denominator.bit_length() if v else self._least_exponent
        if v.denominator.bit_count() > 1 and abs(v) < Fraction(2) ** exponent:
            exponent -= 1
        return Fraction(2) ** (max(exponent, self._least_exponent) - self._fraction_bits)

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

    def divide(self, a, b):
        a, b = self.read(a), self.read(b)
        return math.nan if b == 0 else self.round(a / b)  # a fraction has no sign at zero, so no infinity is right

    def root(self, v):
        if (v := self.read(v)) < 0 or isinstance(v, float):
            return math.nan if v < 0 else v
        with mpmath.workprec(200):
            return self.round(exact(mpmath.sqrt(float(v))))

    def smooth(self, name, x, exponent=None):
        """The nearest float, or the farthest that the assumed accuracy allows. Where nothing is assumed, NaN."""
        absolute, relative, of_argument, low, high = ACCURACIES[name][self.dtype]
        if not low <= (x := self.read(x)) <= high:
            return math.nan
        with mpmath.workprec(150):
            at = mpmath.mpf(float(x))
            if name != "Pow":
                value = FUNCTIONS[name].precisely(at)
            else:
                value = mpmath.nan if x == 0 and exponent < 0 else at ** float(exponent)
            if not isinstance(value, mpmath.mpf) or not abs(value) <= float(self._largest):
                return math.nan
            value = exact(value) if abs(value) > mpmath.ldexp(1, -1200) else Fraction(0)
        if isinstance(x, float) or not (side := self.rng.choice([-1, 0, 1])):
            return self.round(value)
        end = value + side * (exact(absolute) + exact(relative) * abs(value) + exact(of_argument) * abs(x))
        step = self._step(end)
        return self.round(side * math.floor(side * end / step) * step)

    def gemm(self, weights, values, bias, alpha, beta):
        """Alpha joins the weights, the values, or the sums of two blocks of terms."""
        place, cut = self.rng.randrange(3), self.rng.randint(1, len(weights))
        if place == 0:
            blocks = [self.dot([self.round(alpha * w) for w in weights], values)]
        elif place == 1:
            blocks = [self.dot(weights, [self.multiply(alpha, v) for v in values])]
        else:
            blocks = [self.multiply(alpha, self.dot(weights[k], values[k])) for k in (slice(cut), slice(cut, None))]
        return reduce(self.add, blocks, self.multiply(beta, bias))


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
    if op == "Elu":
        return lambda v: v if v >= 0 else machine.smooth(op, v)
    if op in FUNCTIONS or op == "Pow":
        return partial(machine.smooth, "GeluTanh" if attributes.get("approximate") == b"tanh" else op)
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
        "LeakyRelu": lambda v: +machine.multiply(exact(attributes.get("alpha", _LEAKY_SLOPE)), v) if v < 0 else +v,
        "Div": machine.divide,
        "Reciprocal": partial(machine.divide, Fraction(1)),
        "Sqrt": machine.root,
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
            if (scales := [exact(attributes.get(name, 1.0)) for name in ("alpha", "beta")]) != [1, 1]:
                (row,), biases = a, np.broadcast_to(rest[1] if rest[1:] else Fraction(0), (1, b.shape[1]))[0]
                return np.array([[machine.gemm(w, row, c, *scales) for w, c in zip(b.T, biases, strict=True)]], object)
            product = np.array([[machine.dot(column, row) for column in b.T] for row in a], object)
            return reduce(np.frompyfunc(machine.add, 2, 1), [product, *rest[1:]])
        case "ReduceSum" | "ReduceSumSquare":
            x = np.frompyfunc(machine.multiply, 2, 1)(x, x) if node.op_type == "ReduceSumSquare" else x
            (axis,) = lists[0] if lists else attributes["axes"]
            sums = np.apply_along_axis(lambda line: np.array([machine.add(*line)], object), axis, x)
            return sums if attributes.get("keepdims", 1) else sums.squeeze(axis)
    raise NotImplementedError(node.op_type)
