"""Whole proofs: true tolerances are proved, and understated ones, damaged graphs and false hints are not."""

import random
from dataclasses import replace

import numpy as np
import pytest
from oracles import cases, judge
from oracles.sketch import Sketch
from soak import trials

from qnetc.core.check import Graph, Hint
from qnetc.core.targets import Allowance
from qnetc.errors import UnmetError
from qnetc.runtime.sessions import onnxruntime_runner
from qnetc.search import prove

AIM = (Allowance(1e-3),)


def horner(g, coefficients, x="x"):
    y = g.constant([coefficients[-1]])
    for c in reversed(coefficients[:-1]):
        y = g.Add(g.Mul(y, x), [c])
    return y


def attack(g, y, formula, domain, hints=(), **keys):
    case = cases.formula_case([formula], domain, g.dtype, **{"tolerance": 1e-3, **keys})
    return judge.attack(g.model(y), case, random.Random(0), hints)


@pytest.mark.parametrize(("kind", "count"), [("boxes", 150), ("graph", 25), ("damaged", 8), ("false_hints", 10)])
def test_random_trials(kind, count):
    outcomes = [trials.KINDS[kind](seed) for seed in range(count)]
    assert outcomes.count("proved") + outcomes.count("bounded") >= count / 5


@pytest.mark.parametrize("family", cases.FAMILIES)
def test_a_certificate_holds(family):
    for seed in range(5):
        try:
            assert trials.spec(family, seed) == "proved"
            return
        except UnmetError:
            continue
    pytest.fail("no spec was met")


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_lies_between_the_exhaustive_maximum_and_three_times_that(seed):
    coefficients = np.random.default_rng(seed).uniform(-1, 1, 6).astype(np.float32).astype(float)
    g, formula = Sketch(), " + ".join(f"({cases.Fraction(c)})*u**{n}" for n, c in enumerate(coefficients))
    model = g.model(horner(g, coefficients))
    x = np.arange(2**23, 2**23 + 2**18 + 1) / 2**23
    y = onnxruntime_runner(model, threads=1)(x[:, None].astype(np.float32))[:, 0]
    worst = np.abs(y - np.polynomial.polynomial.polyval(x, coefficients)).max()
    target = judge.target_of(cases.formula_case([formula], [[x[0], x[-1]]], "float32"))
    assert not prove(Graph.of(model), target.with_allowance(Allowance(worst * 0.999))).holds
    assert worst <= prove(Graph.of(model), target.with_allowance(Allowance(worst * 3))).bound <= 3 * worst


@pytest.mark.parametrize("tolerance", [0.1, {"rel": 0.1}, {"abs": 1e-3, "rel": 1e-3}])
@pytest.mark.parametrize("formula", ["u + u**3/100", "u - sin(9*u)/50", "u + exp(-(3000*(u - 1.3))**2)/9"])
def test_a_known_gap_is_counted(formula, tolerance):
    assert 0.019 < attack(Sketch(), "x", formula, [[1, 2]], tolerance=tolerance).bound < 0.2


def test_the_gap_that_smoothness_leaves_is_counted():
    """u + u(1 - u)/2 passes through the first two samples, with a second derivative of -1."""
    knots = np.arange(3.0)
    spec = cases.table_spec([knots], knots, "float32", smoothness={"order": 2, "bound": 1}, tolerance=1)
    assert 1 / 8 <= prove(Graph.of(Sketch().model("x")), judge.target_of(cases.Case(spec, None))).bound <= 1 / 7


@pytest.mark.parametrize("x", [0.25, 0.5, 0.7, 1])
def test_a_fault_at_one_float_is_found(x):
    g = Sketch()
    assert attack(g, g.Where(g.Equal("x", x), 5, "x"), "u", [[0.25, 1]]).bound >= 4


@pytest.mark.parametrize("wrong", range(4))
def test_every_way_through_the_forks_is_run(wrong):
    """Rounding leaves two comparisons open at every float, and only one way through them gives a wrong result."""
    g = Sketch()
    tests = [g.Less(g.Sub(g.Mul("x", c), g.Mul("x", c)), 0) for c in (1.1, 1.3)]
    taken = g.And(*(test if wrong >> k & 1 else g.Not(test) for k, test in enumerate(tests)))
    assert attack(g, g.Where(taken, 5, "x"), "u", [[1, 1.0001]]).bound >= 3.9


def test_an_index_that_spans_entries_covers_them_all():
    g = Sketch("float32", 2)
    index = g.to_int(g.Mul(g.Mul(g.column(0), g.column(1)), 60))
    y = g.Gather(np.where(np.arange(61) == 37, 1.0, 0), index)
    model, rng = g.model(y), random.Random(0)
    boxes = judge.taylor.Boxes(np.zeros((2, 1), np.float32), np.ones((2, 1), np.float32), trials.FORMATS["float32"])
    assert judge.check_boxes(model, boxes, np.array([[1], [37.5 / 60]], np.float32), rng) == 1


@pytest.mark.parametrize(("formula", "mean"), [("u + 1/8", 1 / 8), ("2*u", 1 / 2), ("u + u**2", 1 / 3)])
@pytest.mark.parametrize("tolerance", [0.1, 10])
def test_the_mean_error(formula, mean, tolerance):
    assert mean <= attack(Sketch(), "x", formula, [[0, 1]], norm="l1", tolerance=tolerance).bound <= 1.2 * mean


def test_the_mean_error_of_a_radial_target_is_over_the_radius():
    g = Sketch("float32", 3)
    model = g.model(g.ReduceSumSquare("x", axes=[1]))
    spec = {"radial": "2*r**2", "dimension": 3, "domain": {"r": [0, 1]}, "norm": "l1", "tolerance": 1}
    assert 1 / 3 <= prove(Graph.of(model), judge.target_of(cases.Case(spec, None))).bound <= 0.4


@pytest.mark.parametrize("weights", [[1, 1, 1.01], [1, 1, 0]])
def test_a_graph_that_is_not_radial_is_not_proved_so(weights):
    g = Sketch("float32", 3)
    model = g.model(g.MatMul(g.Mul("x", "x"), np.array(weights)[:, None]))
    spec = {"radial": "r**2", "dimension": 3, "domain": {"r": [0, 1]}, "tolerance": 1e-3}
    assert "sum of squares" in prove(Graph.of(model), judge.target_of(cases.Case(spec, None))).obstacle


def test_the_rounding_of_a_squared_norm_reaches_the_output():
    g = Sketch("float32", 5)
    model = g.model(g.Mul(g.Sub(g.ReduceSumSquare("x", axes=[1]), 1), 1024))
    spec = {"radial": "1024*(r**2 - 1)", "dimension": 5, "domain": {"r": [1, 1.001]}, "tolerance": 1e-3}
    case = cases.Case(spec, lambda row: [1024 * (sum(x * x for x in row) - 1)])
    assert judge.attack(model, case, random.Random(0)).holds


def two_parts(offset=0.0, shift=0.0):
    """exp(u·v)·v + sin(v), from Taylor polynomials, with the right hints."""
    g = Sketch("float32", 2)
    u, v = g.column(0), g.column(1)
    inner = g.Add(g.Mul(u, v), [shift or 2.0**-60])
    exp = horner(g, [1 + offset, 1, 1 / 2, 1 / 6, 1 / 24], inner)
    sin = horner(g, [1e-9, 1, 1e-9, -1 / 6], v)
    hints = [Hint("", (v, 0), ((sin, 0),), AIM), Hint("", (inner, 0), ((exp, 0),), AIM)]
    return g, g.Add(g.Mul(exp, v), sin), hints


def attack_parts(g, y, hints, formula="exp(u*v)*v + sin(v)", **keys):
    return attack(g, y, formula, [[0.25, 0.5], [0.25, 0.5]], hints, **keys)


def test_true_hints_prove():
    assert attack_parts(*two_parts()).holds


@pytest.mark.parametrize("tolerance", [1e-3, {"rel": 0.1}])
def test_the_error_of_a_part_and_of_the_polynomial_around_it_are_counted(tolerance):
    assert 0.005 < attack_parts(*two_parts(offset=0.02), tolerance=tolerance).bound < 0.02
    assert 0.005 < attack_parts(*two_parts(), "exp(u*v)*v + sin(v) + u*v/20", tolerance=tolerance).bound < 0.02


@pytest.mark.parametrize("shift", [1e-4, -1e-4, 0.05])
def test_the_error_of_an_argument_is_carried_through_its_part(shift):
    g = Sketch("float32", 2)
    inner = g.Add(g.Mul(g.column(0), g.column(1)), [shift])
    y = g.Mul(g.Abs(g.Sub(inner, 0.125)), 1024)
    proof = attack_parts(g, y, [Hint("", (inner, 0), ((y, 0),), AIM)], "1024*abs(u*v - 1/8)")
    assert proof.bound >= 1024 * abs(shift)


def test_a_clip_that_moves_true_values_is_counted():
    g = Sketch("float32", 2)
    inner = g.Clip(g.Mul(g.column(0), g.column(1)), 0.1, 1)
    y = horner(g, [1, 1, 1 / 2, 1 / 6, 1 / 24], inner)
    assert not attack_parts(g, y, [Hint("", (inner, 0), ((y, 0),), AIM)], "exp(u*v)").holds


@pytest.mark.parametrize("seed", range(12))
def test_false_hints_never_prove_a_wrong_graph(seed):
    g, y, hints = two_parts(offset=0.02)
    assert not attack_parts(g, y, trials.falsify(hints, g.model(y), random.Random(seed))).holds


def test_a_hint_at_a_twin_does_not_vouch_for_the_tensor_that_is_read():
    g, _, hints = two_parts()
    wrong = horner(g, [1.02, 1, 1 / 2, 1 / 6, 1 / 24], hints[1].argument[0])
    exp = hints[1].results[0][0]
    y = g.Add(g.Add(g.Mul(wrong, hints[0].argument[0]), hints[0].results[0][0]), g.Mul(exp, 1e-9))
    assert not attack_parts(g, y, hints).holds
    assert not attack_parts(g, y, [hints[0], replace(hints[1], results=((wrong, 0),))]).holds


@pytest.mark.parametrize(
    ("formula", "domain", "gap"),
    [
        ("u*v + u**3*v/64", [[-2, 1], [0, 1]], 1 / 8),
        ("u*v + (u - 100)*(v - 100)/64", [[99, 102], [100, 101]], 1 / 32),
        ("u*v*exp(1/64)", [[0, 1], [0, 1]], 1 / 64),
    ],
)
def test_a_polynomial_in_many_variables_is_compared_exactly(formula, domain, gap):
    g = Sketch("float32", 2)
    assert gap <= attack(g, g.Mul(g.column(0), g.column(1)), formula, domain, tolerance=1).bound <= 1.3 * gap


def test_repeated_squaring_meets_a_limit():
    g = Sketch("float32", 2)
    y = g.column(0)
    for _ in range(40):
        y = g.Mul(y, y)
    assert "limit" in attack(g, y, "u*v", [[0, 1], [0, 1]]).obstacle
