"""Each rule on operands whose stated errors and intervals are attained, so that no term of a bound can hide."""

import random
from fractions import Fraction

import numpy as np
import pytest
from oracles.emulator import Emulator, Machine, exact
from oracles.judge import pick, value_at
from oracles.sketch import Sketch
from oracles.smooth import FUNCTIONS, apply
from soak.trials import PLAIN_DOUBLE

from qnetc.core.check import Graph
from qnetc.core.check.interpret import Run
from qnetc.core.check.rewrites import merge_pairs, to_squared_norm
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.trace import Trace

SINGLE = FORMATS["float32"]
EVERY_FORMAT = pytest.mark.parametrize("format", [*FORMATS.values(), PLAIN_DOUBLE], ids=["single", "double", "plain"])


def stacked(g, *columns):
    return g.Concat(*columns, axis=1)


def mirrored(g, a, b, c):
    return g.MatMul(g.Relu(g.MatMul(stacked(g, a, b, c), [[1, -1]] * 3)), [[1.9], [-1.9]])


def cancelling(g, a, b, c):
    s = g.Add(a, b)
    return g.Sub(g.Mul(s, c), s)


def opposed(g, a, b, c):
    """Two sums read one product, and only one of them need take it unrounded."""
    product = g.Mul(a, b)
    return g.Sub(g.Add(product, c), g.Add(product, g.Mul(c, 1 + 2**-20)))


GRAPHS = {
    "add": lambda g, a, b, c: g.Add(a, b),
    "mul": lambda g, a, b, c: g.Mul(a, b),
    "square": lambda g, a, b, c: g.Mul(a, a),
    "half": lambda g, a, b, c: g.Mul(a, 0.5),
    "large": lambda g, a, b, c: g.Mul(a, 1.5 * 2.0**20),
    "fma": lambda g, a, b, c: g.Add(g.Mul(a, b), c),
    "sum": lambda g, a, b, c: g.Sum(a, b, c),
    "scaling": lambda g, a, b, c: g.MatMul(a, [[0.7]]),
    "dot": lambda g, a, b, c: g.Gemm(stacked(g, a, b, c), [[1.1], [-0.9], [2]], [1e-3]),
    "dot_of_product": lambda g, a, b, c: g.MatMul(g.Mul(a, b), [[2]]),
    "mirrored": mirrored,
    "max": lambda g, a, b, c: g.Max(a, b),
    "sigmoid": lambda g, a, b, c: g.Sigmoid(a),
    "cancelling": cancelling,
    "opposed": opposed,
    "chain": lambda g, a, b, c: g.Add(g.Max(g.Mul(g.Sub(a, b), g.Add(b, c)), c), g.Sigmoid(g.Add(a, c))),
}


def hard_numbers(rng, format):
    """Three floats: ordinary, far apart, cancelling, or about to underflow."""
    a, b, c = (rng.choice([1, -1]) * rng.choice([1, 1 + rng.random(), 1 + rng.random() / 16]) for _ in range(3))
    a, b = (float(format.dtype(v)) for v in (a, b))
    tiny, unit = format.tiny, format.unit
    choices = [
        (a, b, c), (a, b, c), (a, b / 2, c / 4), (a, b * unit * 0.9, c * unit * 0.9), (a, b, -a * b),
        (a, -a + b / 4, c), (a * 4, b, c), (a / 64, b / 64, c), (a * tiny, b * tiny, c * tiny),
        (a * tiny, b / 2, c * tiny), (a * tiny / 4, b * 2**20, c), (a * tiny, b * unit, 0),
        (a * tiny * 1.3, b * tiny * 1.3, 0),
    ]  # fmt: skip
    return np.array(rng.choice(choices), format.dtype)


def rounded_up(value, work):
    near = work(value.numerator / value.denominator)
    while exact(near) < value:
        near = near * (1 + np.finfo(float).eps) + 5e-324
    return near


def operand(rng, format, numbers, ts, styles):
    """At t, each number is exactly as far from its polynomial as `error` says."""
    coefficients, ends = np.zeros((3, 1, len(ts)), format.work), np.zeros((2, 1, len(ts)), format.dtype)
    for k, (v, t, (shape, width)) in enumerate(zip(numbers.astype(format.work), ts, styles, strict=True)):
        slope, bend, off = (v * rng.uniform(-0.5, 0.5) for _ in range(3))
        huge = v * rng.uniform(1, 2) * 2**45
        coefficients[:, 0, k] = {
            "exact": (v, 0, 0),
            "off": (v + off, 0, 0),
            "curved": (v - slope * t - bend * t * t, slope, bend),
            "cancelling": (v, huge * t, -huge),
        }[shape]
        far = v + v * width * rng.choice([-1, 1])
        ends[:, 0, k] = min(v, far), max(v, far)
    p = {taylor.monomial([n]): c for n, c in enumerate(coefficients)}
    apart = [
        abs(exact(v) - value_at(p, [Fraction(t)], (0, k))) for k, (v, t) in enumerate(zip(numbers, ts, strict=True))
    ]
    return Value(*ends, p, np.array([[rounded_up(e, format.work) for e in apart]]))


def traced(format, draw, width=3):
    g = Sketch(format.name, width)
    model = g.model(draw(g, *map(g.column, range(width))), opset=20)
    return model, Trace(Graph.of(model), format, [(-np.inf, np.inf)] * width)


def interpreted(program, roots, inputs, order=2, signs=False, backward=False):
    with np.errstate(all="ignore"):
        choice = np.zeros(inputs[0].low.shape[1], int)
        schedule = Schedule(*merge_pairs(program, roots))
        schedule.is_deep = backward and not schedule.has_pairs
        return Run(schedule, dict(enumerate(inputs)), choice, order, signs)


def points(format, *columns):
    arrays = [np.array([column], format.dtype) for column in columns]
    return [Value(x, x, {0: x.astype(format.work)}, np.zeros(x.shape, format.work)) for x in arrays]


def assert_inside(value, k, y, t=0):
    assert exact(pick(value.low, (0, k))) <= y <= exact(pick(value.high, (0, k)))
    assert abs(y - value_at(value.polynomial, [Fraction(t)], (0, k))) <= exact(pick(value.error, (0, k)))


@pytest.fixture(scope="module", params=[*FORMATS.values(), PLAIN_DOUBLE], ids=["single", "double", "plain"])
def attained(request):
    format, rng = request.param, random.Random(1)
    count = 700 if format is SINGLE else 200
    rows, ts = np.array([hard_numbers(rng, format) for _ in range(count)]), rng.choices([1, -1, 1, -1, 0.5], k=count)
    shapes = rng.choices(["exact", "exact", "off", "curved", "cancelling"], k=count)
    styles = [(shape, rng.choice([0, 0, 0, 1e-3, 0.4, 2.5])) for shape in shapes]
    return format, rows, ts, [operand(rng, format, column, ts, styles) for column in rows.T]


@pytest.mark.parametrize("name", GRAPHS)
def test_every_run_is_within_the_bound(attained, name):
    (format, rows, ts, inputs), rng = attained, random.Random(2)
    model, trace = traced(format, GRAPHS[name])
    runs, emulator = (
        [interpreted(trace.program, trace.outputs, inputs, signs=s) for s in (False, True)],
        Emulator(model),
    )
    runs.append(interpreted(trace.program, trace.outputs, inputs, backward=True))
    assert all(run.valid.all() for run in runs)
    for k, (row, t) in enumerate(zip(rows, ts, strict=True)):
        for y in {emulator.run(row, Machine(format.name, rng, flush=flush))[0] for flush in (False, True)}:
            for run in runs:
                assert_inside(run.roots[0], k, y, t)


def assert_runs_inside(format, draw, rows, ts, inputs, order=2):
    """Gives the share of the rows that have a bound."""
    (model, trace), rng = traced(format, draw), random.Random(2)
    runs = [interpreted(trace.program, trace.outputs, inputs, order, backward=b) for b in (False, True)]
    emulator = Emulator(model)
    for k in np.flatnonzero(runs[0].valid):
        for y in {emulator.run(rows[k], Machine(format.name, rng, flush=flush))[0] for flush in (False, True)}:
            for run in runs:
                assert_inside(run.roots[0], k, y, ts[k])
    return runs[0].valid.mean()


@pytest.mark.parametrize("draw", [lambda g, a, b, c: g.Div(a, b), lambda g, a, b, c: g.Sqrt(a)], ids=["div", "sqrt"])
def test_quotients_and_roots_are_within_the_bound(attained, draw):
    assert assert_runs_inside(attained[0], draw, *attained[1:]) > 0.3


def test_quotients_take_the_numerators_error_over_the_least_divisor_and_may_be_flushed():
    rows = np.float32([[1, 1, 0], [1.5 * SINGLE.tiny, 2, 0]])
    a, b = points(SINGLE, *rows.T[:2])
    a.polynomial[0][0, 0] = a.error[0, 0] = 0.5
    b.high = np.float32([[1.125, 2]])
    b.polynomial = {0: np.array([[1.0625, 2]]), taylor.monomial([1]): np.array([[0.0625, 0]])}
    assert assert_runs_inside(SINGLE, lambda g, a, b, c: g.Div(a, b), rows, [-1, -1], [a, b]) == 1


@pytest.mark.parametrize(("last", "is_exact"), [(4, True), (3, False)])
def test_a_stored_factor_is_exact_only_if_its_table_holds_powers_of_two(last, is_exact):
    def draw(g, a, b, c):
        return g.Mul(a, g.Gather(np.float32([0.5, last]), g.Cast(b, to=6)))

    rows = np.float32([[1.1, 0, 0], [1.7, 1, 0], [1.9, 1, 0]])
    inputs, (_, trace) = points(SINGLE, *rows.T), traced(SINGLE, draw)
    assert assert_runs_inside(SINGLE, draw, rows, [0] * 3, inputs) == 1
    assert (interpreted(trace.program, trace.outputs, inputs).roots[0].error.max() < 1e-30) == is_exact


def test_the_least_normal_input_is_not_flushed_but_the_float_below_it_may_be():
    def draw(g, a, b, c):
        return g.Mul(a, 2.0**100)

    rows = np.float32([[side * x, 0, 0] for x in (SINGLE.tiny, SINGLE.before(SINGLE.tiny)) for side in (1, -1)])
    inputs, (_, trace) = points(SINGLE, *rows.T), traced(SINGLE, draw)
    assert assert_runs_inside(SINGLE, draw, rows, [0] * 4, inputs) == 1
    assert interpreted(trace.program, trace.outputs, inputs).roots[0].error[0, :2].max() < 1e-30


@pytest.mark.parametrize("name", [*FUNCTIONS, "Pow", "Reciprocal"])
def test_smooth_operators_are_within_the_bound_at_the_ends_of_their_intervals(name):
    """There Lagrange's remainder is attained, and so is the operand's error, on either side of its polynomial."""
    rng, count = np.random.default_rng(0), 60
    centre, radius = rng.uniform(-2, 3, count), rng.choice([0, 1e-3, 0.03, 0.2, 4], count)
    ts, off = rng.choice([-1, 1], count), rng.choice([0, 0, 0.5, -0.5], count) * radius
    x, mirror = (np.float32(centre + side * ts * radius) for side in (1, -1))
    centre, slope = x.astype(float) / 2 + mirror / 2, (x.astype(float) - mirror) / 2 * ts
    p = {0: centre[None], taylor.monomial([1]): (slope + off)[None]}
    given = Value(np.minimum(x, mirror)[None], np.maximum(x, mirror)[None], p, np.abs(off)[None] + 1e-15)
    rows = np.stack([x] * 3, axis=1)

    def draw(g, a, b, c):
        return g.Pow(a, -1.5) if name == "Pow" else apply(g, name, a)

    assert assert_runs_inside(SINGLE, draw, rows, ts.tolist(), [given], order=1 + len(name) % 3) > 0.3


@pytest.mark.parametrize(
    ("draw", "low", "high"),
    [
        (lambda g, a, b, c: g.Div(1, a), -1, 1),
        (lambda g, a, b, c: g.Div(0, a), 1e-40, 1),
        (lambda g, a, b, c: g.Sqrt(a), -1e-9, 1),
        (lambda g, a, b, c: g.Pow(a, -1), -1, 1),
        (lambda g, a, b, c: g.Log(a), 0, 1),
        (lambda g, a, b, c: g.Exp(a), 0, 89),
        (lambda g, a, b, c: g.LayerNormalization(a, [1.0]), 1e3, 1e3),  # one pass may find a negative variance
        (lambda g, a, b, c: g.LayerNormalization(stacked(g, a, g.Neg(a)), [1.0, 1]), 1e19, 1e19),
        (lambda g, a, b, c: g.Sin(a), -1e30, 0),
    ],
)
def test_no_bound_where_an_operator_is_undefined_or_its_accuracy_unknown(draw, low, high):
    _, trace = traced(SINGLE, draw)
    ends = np.float32([[low, 1]]), np.float32([[high, 2]])
    given = Value(*ends, {0: ends[0].astype(float)}, ends[1].astype(float) - ends[0])
    for order in (0, 2):
        assert interpreted(trace.program, trace.outputs, [given], order).valid.tolist() == [False, True]


@pytest.mark.parametrize("name", ["max", "sigmoid"])
def test_huge_coefficients_that_cancel_are_charged_for_their_rounding(name):
    model, trace = traced(SINGLE, GRAPHS[name])
    row = np.array([1, 1 + 2**-21, 0], np.float32)
    first, second = np.random.default_rng(0).integers(2**50, size=(2, 1, 20)).astype(float)
    p = {taylor.monomial([n]): c for n, c in enumerate([first + 1, second, -first - second])}
    low, high = (np.full((1, 20), 1 + side * 3 * 2**-21, np.float32) for side in (-1, 1))
    inputs = [Value(low, high, p, 0 * first), *points(SINGLE, *row[1:, None])]
    (y,) = Emulator(model).run(row, Machine("float32", random.Random(0)))
    for k in range(20):
        assert_inside(interpreted(trace.program, trace.outputs, inputs).roots[0], k, y, t=1)


def test_rounding_may_carry_partial_sums_into_the_next_binade():
    """Every addition rounds up, and the last ones round twice as far as any sum below 2 could."""
    terms = np.array([2 - 16 * 2**-23, *[1.01 * 2**-24] * 16, *[1.01 * 2**-23] * 6], np.float32)
    _, trace = traced(SINGLE, lambda g, *columns: g.Sum(*columns), len(terms))
    run = interpreted(trace.program, trace.outputs, points(SINGLE, *terms[:, None]))
    assert_inside(run.roots[0], 0, exact(np.cumsum(terms)[-1]))


def test_an_undecided_selection_covers_both_sides(attained):
    format, rows, ts, inputs = attained
    _, trace = traced(format, lambda g, a, b, c: g.Where(g.Less(c, 0), a, b))
    rules = interpreted(trace.program, trace.outputs, inputs)._rules
    either = Value(np.zeros((1, 1)), np.ones((1, 1)), {})
    value = rules.where(None, either, *inputs[:2])
    for k, (row, t) in enumerate(zip(rows, ts, strict=True)):
        for y in row[:2]:
            assert_inside(value, k, exact(y), t)


@EVERY_FORMAT
def test_a_product_that_rounds_up_to_the_smallest_normal_number_may_be_flushed(format):
    model, trace = traced(format, GRAPHS["mul"])
    row = np.array([2 * format.tiny, (1 - format.unit) / 2, 0], format.dtype)
    assert row[0] * row[1] == format.tiny
    assert Emulator(model).run(row, Machine(format.name, random.Random(0), flush=True)) == [0]
    assert_inside(interpreted(trace.program, trace.outputs, points(format, *row[:, None])).roots[0], 0, 0)


def test_errors_that_cancel_in_a_node_need_not_cancel_in_its_mirror_image():
    def draw(g, a, b, c):
        first, second, third = (g.Add(g.Mul(a, b), -1.0) for _ in range(3))
        p, q = g.Sub(g.Add(first, c), first), g.Sub(third, g.Add(second, c))
        return g.Sub(g.Relu(p), g.Relu(q))

    model, trace = traced(SINGLE, draw)
    row, rng = np.array([1.0003, 1.0004, -1e-4], np.float32), random.Random(0)
    run = interpreted(trace.program, trace.outputs, points(SINGLE, *row[:, None]), signs=True)
    results = {Emulator(model).run(row, Machine("float32", rng))[0] for _ in range(30)}
    assert len(results) > 1
    for y in results:
        assert_inside(run.roots[0], 0, y)


def test_both_halves_of_a_mirrored_pair_may_be_positive():
    """Then they are two terms of the sum, and each can be lost against a larger partial sum."""

    def draw(g, a, b, c):
        halves = g.Relu(g.MatMul(stacked(g, a, b, g.Neg(a)), [[1, -1]] * 3))
        return g.MatMul(stacked(g, halves, c), [[1.9], [-1.9], [1]])

    model, trace = traced(SINGLE, draw)
    rng = random.Random(0)
    rows = np.array([[1, rng.uniform(-1, 1) * 2**-24, rng.choice([0, 1, 2 - 2**-23])] for _ in range(60)], np.float32)
    run = interpreted(trace.program, trace.outputs, points(SINGLE, *rows.T))
    for k, row in enumerate(rows):
        assert_inside(run.roots[0], k, Emulator(model).run(row, Machine("float32", rng))[0])


@pytest.mark.parametrize("size", [1, 2.0**-125])
def test_a_scalar_may_move_across_a_matrix_product(size):
    """A power of two rounds nothing where it stands, but moved, it makes the products underflow."""
    _, trace = traced(SINGLE, lambda g, a, b, c: g.MatMul(g.Mul(stacked(g, a, b, c), 1.1 * 2**20), [[0.3]] * 3))
    moved, _ = traced(SINGLE, lambda g, a, b, c: g.Mul(g.MatMul(stacked(g, a, b, c), [[0.3]] * 3), 1.1 * 2**20))
    rng = random.Random(0)
    rows = np.array([[rng.uniform(1, 2) * size for _ in range(3)] for _ in range(200)], np.float32)
    run = interpreted(trace.program, trace.outputs, points(SINGLE, *rows.T))
    for k, row in enumerate(rows):
        assert_inside(run.roots[0], k, Emulator(moved).run(row, Machine("float32", rng, flush=True))[0])


@pytest.mark.parametrize(
    "draw",
    [
        lambda g, a, b, c: g.Sum(a, b, g.Neg(c)),
        lambda g, a, b, c: g.Sub(g.Add(a, b), c),
        lambda g, a, b, c: g.Min(g.Mul(a, b), c),
        lambda g, a, b, c: g.MatMul(g.Mul(a, 2.0**-20), [[4]]),
    ],
)
def test_overflow_on_the_way_leaves_no_bound(draw):
    _, trace = traced(SINGLE, draw)
    run = interpreted(trace.program, trace.outputs, points(SINGLE, *[[2e38, 1]] * 3))
    assert run.valid.tolist() == [False, True]


@pytest.mark.parametrize(("dimension", "size"), [(1, 1), (1, 2.0**-63), (2, 1), (6, 1), (6, 2.0**-63)])
def test_squares_stand_for_the_real_squared_norm(dimension, size):
    g, rng = Sketch("float32", dimension), random.Random(0)
    model = g.model(g.MatMul(g.Mul("x", "x"), [[1]] * dimension))
    trace = Trace(Graph.of(model), SINGLE, [(-np.inf, np.inf)] * dimension)
    rows = [
        [rng.uniform(0.5, 1.1) * size * (2**-12.01 if k and n % 2 else 1) for k in range(dimension)] for n in range(200)
    ]
    rows = np.array(rows, np.float32)
    s = (rows.astype(float) ** 2).sum(axis=1)
    low, high = (np.array([[end(Fraction(v)) for v in s]], np.float32) for end in (SINGLE.down, SINGLE.up))
    given = Value(low, high, {0: s[None]}, 0 * s[None])
    run = interpreted(*to_squared_norm(trace.program, trace.outputs, dimension), [given])
    for k, row in enumerate(rows):
        assert_inside(run.roots[0], k, Emulator(model).run(row, Machine.any("float32", rng))[0])
