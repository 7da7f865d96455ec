"""Integer graphs, written by hand and at random."""

from itertools import product

import numpy as np
from onnx import helper
from oracles.sketch import Sketch


def kind(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def every_code(dtype, width=1):
    limits = np.iinfo(dtype)
    return np.array(list(product(range(limits.min, limits.max + 1), repeat=width)), dtype)


class IntegerSketch(Sketch):
    """Its numbers are constants of the type `word`, as is `x`."""

    def __init__(self, dtype="int8", word="int32"):
        super().__init__(word)
        self.given, self.x = dtype, self.Cast("x", to=kind(word))

    def model(self, y, dtype="int16"):
        model = super().model(self.Cast(y, to=kind(dtype)), opset=18)
        model.graph.input[0].type.tensor_type.elem_type = kind(self.given)
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", kind(dtype), ["batch", 1]))
        return model


def random_graph(rng, is_printable=False):
    """From int8. It may overflow, divide by zero or leave a table."""
    g = IntegerSketch(word=rng.choice(["int32", "int32", "int64"]))
    values = [g.x]

    def number():
        return rng.choice([-1, 1]) * rng.randrange(2 ** rng.choice([2, 4, 8, 15, 30]))

    def operand():
        return rng.choice(values) if rng.random() < 0.5 else number()

    def shifted(a):
        divisor = g.constant(2 ** rng.randrange(1, 12))
        return g.Div(g.Sub(a, g.Mod(a, divisor)), divisor)

    def looked_up(a):
        dtype, count = rng.choice(["int8", "uint8", "int16", "uint16", "int32"]), rng.choice([1, 4, 32])
        table = np.array([number() for _ in range(count)]).astype(dtype)
        index = g.Sub(g.Mod(a, count), rng.choice([0, 0, 0, count, count // 2, -1]))
        return g.Cast(g.Gather(g.constant(table, dtype), index), to=kind(g.dtype))

    def unsigned_shift(a):
        count = g.constant(rng.randrange(12), "uint32")
        word = g.BitShift(g.Cast(g.Abs(a), to=kind("uint32")), count, direction=rng.choice(["LEFT", "RIGHT"]))
        return g.Cast(word, to=kind(g.dtype))

    plain = ["Add", "Sub", "Mul", "Mul", "Max", "Min", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]
    tests = ["Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"]
    steps = [
        *[lambda a: g.node(rng.choice(plain), a, operand())] * 4,
        lambda a: g.Where(g.node(rng.choice(tests), a, operand()), operand(), rng.choice(values)),
        lambda a: g.Cast(g.Cast(a, to=kind(rng.choice(["int8", "uint8", "int16", "uint32"]))), to=kind(g.dtype)),
        g.Neg,
        shifted,
        looked_up,
    ]
    if not is_printable:
        steps += [lambda a: g.node(rng.choice(["Div", "Mod"]), a, operand()), g.Abs, g.Sign, unsigned_shift]
    for _ in range(rng.randint(1, 8)):
        values.append(rng.choice(steps)(values[-1]))
    return g.model(values[-1], rng.choice(["int8", "uint16", "int32"]))
