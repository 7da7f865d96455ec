"""Random programs of every operator that has C text, and the very bits that a kernel must give for them."""

import random
from functools import reduce

import numpy as np
from onnx import TensorProto, helper
from oracles.emulator import Emulator, Machine, exact
from oracles.sketch import Sketch


class OrderedMachine(Machine):
    """Sums run from the left. With `fuse`, a product joins the sum of two that reads it, and a weight its term."""

    def add(self, *operands):
        is_fused = self.fuse and len(operands) == 2
        terms = [v.terms[0] if is_fused and hasattr(v, "terms") else v for v in operands]
        return reduce(lambda a, b: self.round(a + b), terms)

    def dot(self, weights, values):
        first, *others = [w * v for w, v in zip(weights, values, strict=True) if w]
        return reduce(lambda a, b: self.round(a + (b if self.fuse else self.round(b))), others, self.round(first))


class RandomProgram:
    """Reals and integers are clipped after each step, so that nothing overflows. Every value is an output."""

    def __init__(self, rng, dtype, width, steps=None):
        self.rng, self.g = rng, Sketch(dtype, width)
        g = self.g
        self.reals = [g.Reshape(g.column(k), g.ints([-1])) for k in range(width)]
        self.ints, self.truths = [g.to_int(self.reals[0])], [g.Less(self.reals[-1], [0.5])]
        moves = self._moves()
        for values, make in rng.sample(moves, steps or len(moves)):
            made = make()
            if values is self.reals:
                made = g.Clip(made, -1000, 1000)
            values.append(g.Min(g.Max(made, g.ints([-999])), g.ints([999])) if values is self.ints else made)
        outputs = [*self.reals[width:], *map(g.to_float, self.ints + self.truths)]
        self.model = g.model(g.Concat(*map(self._as_column, outputs), axis=1))

    def _as_column(self, v):
        return self.g.Reshape(v, self.g.ints([-1, 1]))

    def _moves(self):
        g, rng = self.g, self.rng
        r, i, t = (lambda own=own: rng.choice(own) for own in (self.reals, self.ints, self.truths))

        def number():
            return [rng.choice([0.5, -2, rng.uniform(-3, 3)])]

        def on(op, *operands):
            return lambda: g.node(op, *(operand() for operand in operands))

        def divisor():
            return g.Sub([-0.3], g.Abs(r()))

        def three():
            return g.Concat(*(self._as_column(r()) for _ in range(3)), axis=1)

        def lookup(count, dtype=None, columns=1):
            index = g.Min(g.Abs(g.to_int(g.Mul(r(), [count / 16]))), g.ints([count - 1]))
            tables = np.random.default_rng(rng.getrandbits(32)).normal(0, 9, (columns, count))
            tables = tables > 0 if dtype is bool else tables
            found = [g.GatherElements(g.constant(table, dtype), index) for table in tables]
            return reduce(g.Sub, found)

        comparisons = ("Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal")
        product = on("Mul", r, r)
        reals = [on(op, r, b) for op in ("Add", "Sub", "Mul", "Max", "Min") for b in (r, number)]
        reals += [on(op, r) for op in ("Neg", "Abs", "Relu", "Floor", "Ceil", "Round")]
        reals += [on(op, *pair) for op in ("Add", "Sub") for pair in ((product, r), (r, product))]
        reals += [on("Div", r, divisor), on("Reciprocal", divisor), on("Sqrt", on("Abs", r)), on("LeakyRelu", r)]
        reals += [on("Where", t, r, r), on("Sum", r, r, r), lambda: g.to_float(i())]
        reals += [lambda: g.Reshape(g.MatMul(three(), [number(), [0], number()]), g.ints([-1]))]
        reals += [lambda: g.ReduceSumSquare(three(), axes=[1], keepdims=0)]
        reals += [lambda n=n: lookup(n) for n in (1, 2, 4, 7, 8, 13, 16, 32, 50, 64)]
        reals += [lambda k=k: lookup(70, columns=k) for k in (1, 3, 6)]
        ints = [on(op, i, i) for op in ("Add", "Sub", "Mul", "Max", "Min")] + [on("Neg", i), on("Abs", i)]
        ints += [on("Where", t, i, i), lambda: g.to_int(r()), lambda: g.to_int(t())]
        ints += [lambda n=n: lookup(n, np.int64) for n in (5, 90)]
        truths = [on(op, a, a) for op in comparisons for a in (r, i)] + [on("Not", t), lambda: lookup(6, bool)]
        truths += [on(op, t, t) for op in ("And", "Or", "Xor", "Equal")] + [on("Where", t, t, t)]
        kinds = ((self.reals, reals), (self.ints, ints), (self.truths, truths))
        return [(values, make) for values, moves in kinds for make in moves]


def awkward_numbers(dtype, count=60):
    """Ends, ties and the limits of int32; then any bits."""
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2.5, np.nextafter(0.5, 0, dtype=dtype), 2**23 - 0.5, 2**23 + 1, 2**31 - 128, 2**31]
    sizes += [2**32 + 5, 2.0**52 - 0.5, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan]
    bits = np.random.default_rng(0).integers(0, 256, count * info.bits // 8, np.uint8).view(dtype)
    return np.concatenate([np.array([*sizes, *np.negative(sizes)], dtype), bits])


def check_random_program(seed, dtype, open_runner, fuses=True, steps=None):
    """`open_runner(model)` takes a list of batches. Vectors and single points must agree, on any bits too."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    width = rng.choice([1, 2, 3, 4, 5, 9])
    model = RandomProgram(rng, dtype, width, steps).model
    ordinary = np.vstack([numbers.normal(0, 6, (8, width)), numbers.integers(-6, 7, (6, width)) / 2]).astype(dtype)
    awkward = np.column_stack([numbers.permutation(awkward_numbers(dtype)) for _ in range(width)])
    x = np.vstack([ordinary, awkward])
    many, empty, *singles = open_runner(model)([np.vstack([x] * 6), x[:0], *x[:, None]])
    assert len(empty) == 0
    np.testing.assert_array_equal(many, np.vstack(singles * 6), f"seed {seed}")
    emulator, machine = Emulator(model), OrderedMachine(dtype, rng, fuse=fuses)
    for row, result in zip(ordinary, many, strict=False):
        assert list(map(exact, result.tolist())) == emulator.run(row, machine), f"seed {seed} at {row}"


def branching_program(dtype, outputs=1):
    """Nested selections between costly sides, which share a value and an index. Each side is also given alone."""
    g = Sketch(dtype)
    x = g.Reshape("x", g.ints([-1]))
    t = g.Clip(g.Mul(x, [0.01]), -1, 1)
    index = g.Min(g.Abs(g.to_int(x)), g.ints([99]))

    def side(seed, terms):
        tables = np.random.default_rng(seed).normal(size=(terms, 100))
        return reduce(lambda y, table: g.Add(g.Mul(y, t), g.GatherElements(table, index)), tables, t)

    def from_(start, above, below):
        return g.Where(g.GreaterOrEqual(x, [start]), above, below)

    def chosen():
        shared = side(1, 6)
        rare = from_(0, side(2, 5), from_(-30, g.Mul(shared, side(3, 7)), from_(-60, shared, side(4, 9))))
        return from_(20, side(0, 5), from_(-90, rare, [np.nan]))

    def model(results):
        return g.model(g.Concat(*(g.Reshape(y, g.ints([-1, 1])) for y in results), axis=1))

    if outputs:
        return model([chosen() for _ in range(outputs)])
    return model([side(0, 5), side(2, 5), g.Mul(side(1, 6), side(3, 7)), side(1, 6), side(4, 9)])


def check_branches(dtype, open_runner, outputs=1):
    """On runs of one side, on a sprinkling of others, on a full mix, and point by point."""
    rng = np.random.default_rng(0)
    mixed = np.append(rng.uniform(-100, 100, 1500), [np.nan, np.inf, -np.inf]).astype(dtype)
    sprinkled = np.where(rng.random(len(mixed)) < 0.02, mixed, 50)
    batches = [x[:, None] for x in (np.sort(mixed), sprinkled, mixed, *mixed[-30:, None])]
    each_side = open_runner(branching_program(dtype, 0))(batches)
    for x, sides, y in zip(batches, each_side, open_runner(branching_program(dtype, outputs))(batches), strict=True):
        expected = np.select([x[:, 0] >= start for start in (20, 0, -30, -60, -90)], list(sides.T), np.nan)
        np.testing.assert_array_equal(y, np.column_stack([expected] * outputs))


def top_bits(g, x, dropped):
    word = np.dtype(f"u{np.dtype(g.dtype).itemsize}")
    bits = g.BitCast(x, to=helper.np_dtype_to_tensor_dtype(word))
    return g.Cast(g.BitShift(bits, g.constant([dropped], word), direction="RIGHT"), to=TensorProto.INT32)


def from_top_bits(g, top, dropped):
    word = np.dtype(f"u{np.dtype(g.dtype).itemsize}")
    whole = g.Cast(top, to=helper.np_dtype_to_tensor_dtype(word))
    shifted = g.BitShift(whole, g.constant([dropped], word), direction="LEFT")
    return g.BitCast(shifted, to=helper.np_dtype_to_tensor_dtype(np.dtype(g.dtype)))


def check_bits(dtype, open_runner):
    """The top 20 bits of any float, as a number and as the float that they start."""
    g, x = Sketch(dtype), awkward_numbers(dtype, 200)[:, None]
    word, dropped = f"u{x.itemsize}", 8 * x.itemsize - 20
    top = top_bits(g, "x", dropped)
    model = g.model(g.Concat(g.to_float(top), from_top_bits(g, top, dropped), axis=1), opset=26)
    model.ir_version = 13
    many, one = open_runner(model)([x, x[5:6]])
    expected = x.view(word) >> dropped
    np.testing.assert_array_equal(many, np.hstack([expected.astype(dtype), (expected << dropped).view(dtype)]))
    np.testing.assert_array_equal(one, many[5:6])
