"""Random graphs of every operator that the checker models, each with the formula that it computes."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from onnx import helper
from oracles.sketch import Sketch
from oracles.smooth import FUNCTIONS, apply

from qnetc.core.program.accuracy import ACCURACIES

NAMES = "uvw"


@dataclass(frozen=True)
class Signal:
    """A [batch, 1] tensor, its meaning in real arithmetic, and its value at a few points of the domain."""

    tensor: str
    formula: str
    samples: np.ndarray


class RandomGraph:
    """With `wild`, it also selects, rounds, looks up and underflows, and its formulas mean nothing."""

    def __init__(self, rng, dtype, domain, steps, wild=False, polynomial=False):
        self.rng, self.g, self.wild = rng, Sketch(dtype, len(domain)), wild
        self.signals = [
            Signal(self.g.column(k), NAMES[k], np.array([rng.uniform(*ends) for _ in range(5)]))
            for k, ends in enumerate(domain)
        ]
        moves = [self._add, self._add, self._multiply, self._scale, self._shift, self._cancel, self._matrix]
        moves += [self._sum, self._moved, self._mirrored, self._recurrence, self._scaled_matrix, self._divided]
        moves += [] if polynomial else [self._kink, self._smooth, self._smooth, self._quotient, self._power]
        moves += [self._select, self._lookup, self._round, self._underflow] if wild else []
        with np.errstate(all="ignore"):
            for _ in range(steps):
                made = rng.choice(moves)(self._pick(), self._pick())
                if np.abs(made.samples).max() < 1e12 and (wild or len(made.formula) < 1500):
                    self.signals.append(Signal(made.tensor, "" if wild else f"({made.formula})", made.samples))
                else:
                    self.signals.append(self.signals[-1])

    def model(self, signals):
        """Nodes that the signals do not need are left out."""
        y = self.g.Concat(*(signal.tensor for signal in signals), axis=1)
        wanted, kept = {y}, []
        for node in reversed(self.g.nodes):
            if wanted.intersection(node.output):
                kept.append(node)
                wanted.update(node.input)
        self.g.nodes = kept[::-1]
        if not any(node.op_type == "Gelu" for node in kept):
            return self.g.model(y)
        for node in kept:  # since opset 18, axes are an operand, and an even split states its count
            if node.op_type == "ReduceSumSquare":
                node.input.append(self.g.ints(node.attribute.pop().ints))
            elif node.op_type == "Split":
                node.attribute.append(helper.make_attribute("num_outputs", 2))
        return self.g.model(y, opset=20)

    def _pick(self):
        return self.signals[-1] if self.rng.random() < 0.5 else self.rng.choice(self.signals)

    def _number(self, near=None):
        rng = self.rng
        value = rng.choice([1, -1, 2, -0.5, 3, rng.uniform(-2, 2), rng.uniform(-2, 2), rng.gauss(0, 30)])
        value = float(np.float32(value if near is None else near))
        if self.g.dtype == "float64" and abs(value) != 1 and rng.random() < 0.5:
            value *= 1 + rng.random() * 1e-9
        return value, f"({Fraction(value)})"

    def _constant(self, value):
        return self.g.constant(np.full(self.rng.choice([(), (1,), (1, 1)]), value))

    def _add(self, a, b):
        if self.rng.random() < 0.5:
            return Signal(self.g.Add(a.tensor, b.tensor), f"{a.formula} + {b.formula}", a.samples + b.samples)
        return Signal(self.g.Sub(a.tensor, b.tensor), f"{a.formula} - {b.formula}", a.samples - b.samples)

    def _multiply(self, a, b):
        return Signal(self.g.Mul(a.tensor, b.tensor), f"{a.formula} * {b.formula}", a.samples * b.samples)

    def _scale(self, a, _):
        c, text = self._number()
        return Signal(self.g.Mul(a.tensor, self._constant(c)), f"{text} * {a.formula}", c * a.samples)

    def _divided(self, a, _):
        c, text = self._number()
        return Signal(self.g.Div(a.tensor, self._constant(c)), f"{a.formula} / {text}", a.samples / c)

    def _shift(self, a, _, near=None):
        c, text = self._number(near)
        return Signal(self.g.Sub(self._constant(c), a.tensor), f"{text} - {a.formula}", c - a.samples)

    def _cancel(self, a, b):
        return self._shift(a, b, near=a.samples[0] + 1e-30)

    def _sum(self, a, b):
        g, c, kind = self.g, self._pick(), self.rng.randrange(3)
        if kind == 0:
            tensor = g.ReduceSumSquare(g.Concat(a.tensor, b.tensor, axis=1), axes=[-1])
            return Signal(tensor, f"{a.formula}**2 + {b.formula}**2", a.samples**2 + b.samples**2)
        tensors = a.tensor, b.tensor, c.tensor
        tensor = g.Sum(*tensors) if kind == 1 else g.ReduceSum(g.Concat(*tensors, axis=1), g.ints([1]))
        return Signal(tensor, f"{a.formula} + {b.formula} + {c.formula}", a.samples + b.samples + c.samples)

    def _affine(self, sources, signs):
        """Σ w·source + bias, times each of the signs, as the columns of one matrix product."""
        g, kind = self.g, self.rng.randrange(4)
        *weights, bias = [self._number() if self.rng.random() < 0.85 else (0.0, "0") for _ in range(len(sources) + 1)]
        x = g.Concat(*(s.tensor for s in sources), axis=1)
        matrix, biases = np.outer([w for w, _ in weights], signs), bias[0] * np.array(signs)
        if kind == 0:
            tensor = g.Gemm(x, matrix.T, biases, transB=1)
        elif kind == 1:
            tensor = g.Add(g.Transpose(g.MatMul(matrix.T, g.Transpose(x))), biases)
        else:
            tensor = g.Add(g.MatMul(x, matrix), biases)
        formula = " + ".join(
            [*(f"{text} * {s.formula}" for (_, text), s in zip(weights, sources, strict=True)), bias[1]]
        )
        return Signal(tensor, formula, sum(w * s.samples for (w, _), s in zip(weights, sources, strict=True)) + bias[0])

    def _matrix(self, a, b):
        return self._affine([a, b, self._pick(), self._pick()][: self.rng.randint(1, 4)], [1])

    def _scaled_matrix(self, a, b):
        (v, first), (w, second), (bias, third) = (self._number() for _ in range(3))
        alpha, beta = self._attribute(), self._attribute()
        tensor = self.g.Gemm(self.g.Concat(a.tensor, b.tensor, axis=1), [[v], [w]], [bias], alpha=alpha, beta=beta)
        formula = f"({Fraction(alpha)}) * ({first} * {a.formula} + {second} * {b.formula}) + ({Fraction(beta)})*{third}"
        return Signal(tensor, formula, alpha * (v * a.samples + w * b.samples) + beta * bias)

    def _attribute(self):
        return float(np.float32(self._number()[0]))

    def _mirrored(self, a, b):
        h, (c, text) = self._affine([a, b], [1, -1]), self._number()
        return Signal(self.g.MatMul(self.g.Relu(h.tensor), [[c], [-c]]), f"{text} * ({h.formula})", c * h.samples)

    def _recurrence(self, a, b):
        """Three steps of s ← c·s - (the s before), whose errors cancel."""
        older, newer = a, b
        for _ in range(3):
            c, text = self._number(self.rng.uniform(-2, 2))
            tensor = self.g.Sub(self.g.Mul(newer.tensor, [c]), older.tensor)
            formula = f"({text} * {newer.formula} - {older.formula})"
            older, newer = newer, Signal(tensor, formula, c * newer.samples - older.samples)
        return newer

    def _moved(self, a, b):
        g, x = self.g, a.tensor
        both = lambda: g.Concat(b.tensor, x, axis=-1)  # noqa: E731
        routes = [
            lambda: g.Reshape(x, g.ints([0, -1])),
            lambda: g.Unsqueeze(g.Reshape(x, g.ints([-1])), g.ints([-1])),
            lambda: g.Flatten(g.Unsqueeze(x, g.ints([0])), axis=2),
            lambda: g.Transpose(g.Flatten(g.Transpose(x, perm=[1, 0]))),
            lambda: g.Squeeze(g.Unsqueeze(x, g.ints([0, 3])), g.ints([0, -1])),
            lambda: g.Split(both(), axis=1, outputs=2)[1],
            lambda: g.Gather(both(), g.ints([-1]), axis=1),
            lambda: g.Slice(both(), g.ints([-1]), g.ints([99]), g.ints([-1]), g.ints([2])),
            lambda: g.Neg(g.Identity(g.Neg(x))),
            lambda: g.to_float(g.Add(g.Mul(x, 1), 0)),
        ]
        return Signal(self.rng.choice(routes)(), a.formula, a.samples)

    def _kink(self, a, b):
        g, kind = self.g, self.rng.randrange(6 if self.g.dtype == "float32" else 5)
        if kind == 5:
            alpha = self._attribute()
            formula = f"Max({a.formula}, 0) + ({Fraction(alpha)}) * Min({a.formula}, 0)"
            return Signal(g.LeakyRelu(a.tensor, alpha=alpha), formula, np.where(a.samples < 0, alpha, 1) * a.samples)
        if kind < 2:
            op, rule = ("Max", np.maximum) if kind else ("Min", np.minimum)
            return Signal(g.node(op, a.tensor, b.tensor), f"{op}({a.formula}, {b.formula})", rule(a.samples, b.samples))
        if kind == 2:
            return Signal(g.Abs(a.tensor), f"abs({a.formula})", np.abs(a.samples))
        if kind == 3:
            return Signal(g.Relu(a.tensor), f"Max({a.formula}, 0)", np.maximum(a.samples, 0))
        (low, first), (high, last) = (self._number(end) for end in a.samples[:2])
        formula = f"Min(Max({a.formula}, {first}), {last})"
        return Signal(g.Clip(a.tensor, low, high), formula, np.minimum(np.maximum(a.samples, low), high))

    def _positive(self, a):
        """A wild graph may leave an operator's domain, which must give no bound there."""
        if self.wild and self.rng.random() < 0.6:
            return a
        c = self.rng.choice([2**-10, 0.5, 3])
        return Signal(self.g.Add(self.g.Abs(a.tensor), [c]), f"(abs({a.formula}) + {c})", np.abs(a.samples) + c)

    def _smooth(self, a, _):
        name = self.rng.choice([name for name in FUNCTIONS if self.g.dtype in ACCURACIES[name]])
        a, function = self._positive(a) if name == "Log" else a, FUNCTIONS[name]
        if name == "Elu":
            formula = f"(Max({a.formula}, 0) + expm1(Min({a.formula}, 0)))"
            return Signal(self.g.Elu(a.tensor), formula, np.where(a.samples > 0, a.samples, np.expm1(a.samples)))
        return Signal(apply(self.g, name, a.tensor), function.formula.format(a.formula), function.in_float64(a.samples))

    def _quotient(self, a, b):
        """onnxruntime makes (1/b)·a one division. A whole proof reads that graph too; a wild one is read as written."""
        g, b, kind = self.g, self._positive(b), self.rng.randrange(3 if self.wild else 4)
        if kind == 0:
            return Signal(g.Sqrt(b.tensor), f"sqrt({b.formula})", np.sqrt(b.samples))
        if kind == 1:
            return Signal(g.Reciprocal(g.Neg(b.tensor)), f"-1 / {b.formula}", -1 / b.samples)
        tensor = g.Div(a.tensor, b.tensor) if kind == 2 else g.Mul(g.Div(1, b.tensor), a.tensor)
        return Signal(tensor, f"{a.formula} / {b.formula}", a.samples / b.samples)

    def _power(self, a, _):
        p = self.rng.choice([0, 1, 2, 2, 3, 4, 7, -1, -2, 0.5, -0.5, 0.375, 2.25])
        a = a if p > 0 and p % 1 == 0 else self._positive(a)
        return Signal(self.g.Pow(a.tensor, self._constant(p)), f"{a.formula}**({Fraction(p)})", a.samples**p)

    def _condition(self, depth=1):
        g, rng, a = self.g, self.rng, self._pick()
        if depth and rng.random() < 0.4:
            op = rng.choice(["And", "Or", "Xor", "Not"])
            return g.node(op, *(self._condition(depth - 1) for _ in range(1 if op == "Not" else 2)))
        other = self._pick().tensor if rng.random() < 0.4 else self._constant(rng.choice(a.samples))
        return g.node(rng.choice(["Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"]), a.tensor, other)

    def _select(self, a, b):
        return Signal(self.g.Where(self._condition(), a.tensor, b.tensor), "", a.samples)

    def _index(self, a, count):
        g = self.g
        index = g.to_int(g.Mul(a.tensor, [np.float32(count / (np.abs(a.samples).max() + 1e-3))]))
        index = g.Where(self._condition(), index, g.Abs(index)) if self.rng.random() < 0.3 else index
        index = g.Sub(g.ints([count]), g.Mul(index, g.ints([2]))) if self.rng.random() < 0.3 else index
        return g.Min(g.Max(index, g.ints([0])), g.ints([count - 1]))

    def _lookup(self, a, _):
        g, count = self.g, self.rng.randint(2, 9)
        table = np.sort([self._number()[0] for _ in range(count)])
        if self.rng.random() < 0.5:
            return Signal(g.Gather(table, self._index(a, count)), "", np.resize(table, 5))
        flat = g.GatherElements(table, g.Reshape(self._index(a, count), g.ints([-1])))
        return Signal(g.Reshape(flat, g.ints([-1, 1])), "", np.resize(table, 5))

    def _round(self, a, _):
        op = self.rng.choice(["Floor", "Ceil", "Round", "Cast"])
        x = self.g.Clip(self.g.Neg(a.tensor), -1e6, 1e6)
        return Signal(self.g.to_float(self.g.to_int(x)) if op == "Cast" else self.g.node(op, x), "", -a.samples)

    def _underflow(self, a, b):
        """Down to the edge of the subnormal numbers, and back up."""
        g, info = self.g, np.finfo(self.g.dtype)
        down = float(info.tiny) * self.rng.choice([0.25, 1, 1.7, 4])
        small = g.Add(g.Mul(a.tensor, [down]), g.Mul(b.tensor, [down]))
        return Signal(g.Mul(small, [1 / float(info.tiny)]), "", a.samples + b.samples)


def random_domain(rng, variables):
    """Ends that are floats in both formats."""
    domain = []
    for _ in range(variables):
        centre = rng.choice([0, 0, 1, rng.uniform(-3, 3), rng.gauss(0, 30)])
        reach = rng.choice([1, 1, rng.uniform(0.1, 3), 1e-2])
        domain.append([float(np.float32(centre - reach * rng.choice([0, 1, 1]))), float(np.float32(centre + reach))])
    return domain
