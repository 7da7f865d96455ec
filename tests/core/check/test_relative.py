"""Bounds of the form absolute + relative·|true|, on operands that attain them, and in whole proofs."""

import itertools
import random

import numpy as np
import pytest
from oracles import cases, judge
from oracles.sketch import Sketch

from qnetc.core.check import Hint, relative
from qnetc.core.check.relative import Condition, Mixed
from qnetc.core.check.values import Value
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.specialised import Program
from qnetc.core.targets import Allowance
from qnetc.core.targets.envelope import Envelope

SINGLE = FORMATS["float32"]
ERRORS = [(0.0, 0.0), (0.0, 0.2), (0.1, 0.0), (0.1, 0.2)]
PAIRS = list(itertools.product(ERRORS, repeat=2))


def mixed(absolute, share):
    return Mixed(np.array([absolute]), np.array([share]))


def at(computed, error=np.inf):
    return Value(np.array([[computed]]), np.array([[computed]]), {}, np.array([[error]]))


def extremes(true, absolute, share):
    return [true + side * (absolute + share * abs(true)) for side in (-1, 1)]


def through(op, trues, errors, weights=None):
    """The worst ratio of a real error to its bound, over operands at their extremes and either rounding."""
    program, worst = Program(SINGLE), 0
    root = program.append(op, [program.append("input", data=k) for k in range(2)], weights)
    w = weights or (1, 1)
    exact = (lambda a, b: a * b) if op == "mul" else (lambda a, b: w[0] * a + w[1] * b)
    for a, b in itertools.product(*(extremes(t, *e) for t, e in zip(trues, errors, strict=True))):
        for result in extremes(exact(a, b), 0, SINGLE.unit * (1 if op != "dot" else 2)):
            values = {1: at(a), 2: at(b), root: at(result)}
            found = relative.through_program(program, values, dict(enumerate(mixed(*e) for e in errors)))[root]
            worst = max(worst, abs(result - exact(*trues)) / found.at(exact(*trues))[0])
    return worst


@pytest.mark.parametrize("errors", PAIRS)
@pytest.mark.parametrize("trues", [(2.0, 3.0), (-2.0, 2**-7), (0.0, 0.0), (2**-7, 0.0)])
def test_products(trues, errors):
    with np.errstate(all="ignore"):
        assert through("mul", trues, errors) <= 1


@pytest.mark.parametrize("errors", PAIRS)
@pytest.mark.parametrize("trues", [(2.0, 3.0), (-2.0, -0.5), (2.0, -2 - 2**-7), (1 / 16, -1 / 16)])
@pytest.mark.parametrize(("op", "weights"), [("add", None), ("dot", (3.0, 0.5)), ("dot", (1.0, -1.0))])
def test_sums(op, weights, trues, errors):
    with np.errstate(all="ignore"):
        assert through(op, trues, errors, weights) <= 1


def test_products_and_sums_are_tight():
    with np.errstate(all="ignore"):
        assert min(through(op, (2.0, 3.0), [(0, 0.2)] * 2) for op in ("mul", "add")) > 0.999


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("true", [-3.0, 0.0, 0.05, 3.0])
def test_the_truth_lies_in_its_range_and_a_converted_bound_still_holds(true, error):
    for computed in extremes(true, *error):
        for plain in (abs(computed - true), 1.0):
            with np.errstate(all="ignore"):
                low, high = mixed(*error).true_range(at(computed, plain))
                converted = mixed(*error).or_else(at(computed, plain))
            assert low <= true <= high
            assert abs(computed - true) <= converted.at(true) * (1 + 1e-15)


def test_a_relative_part_stays_below_one():
    assert mixed(0.3, 0.9).or_else(at(2.0, 5.0), (np.ones(1), np.ones(1))).relative < 1


@pytest.mark.parametrize("error", ERRORS[1:])
@pytest.mark.parametrize("allowance", [Allowance(1e-3, 1), Allowance(1, 1e-3)])
def test_the_share_of_an_allowance(error, allowance):
    trues = np.geomspace(0.5, 1e9, 50)
    shares = (error[0] + error[1] * trues) / allowance.at(trues)
    assert shares.max() <= mixed(*error).share_of(allowance, 0.5) <= 1.001 * shares.max()


@pytest.mark.parametrize("error", [(0, 1e-3), (1e-3, 0), (0, 0.1), (0.1, 0), (0, 0.4)])
@pytest.mark.parametrize(("formula", "g"), [("exp(u)", np.exp), ("1/u", np.reciprocal), ("u**2.5", lambda u: u**2.5)])
def test_a_part_magnifies_the_error_of_its_argument(formula, g, error):
    target = judge.target_of(cases.formula_case([formula], [[0.5, 4]], "float32", tolerance={"rel": 1e-6}))
    condition = Condition(Envelope(target.enclosure))
    for given in extremes(2.0, *error):
        low, high = np.sort([[2.0], [given]], axis=0)
        for plain in (high - low, np.array([np.inf])):
            assert abs(g(given) / g(2.0) - 1) <= condition.drift(low, high, mixed(*error), plain)


@pytest.mark.parametrize("aim", [Allowance(1e-3, 1e-3), Allowance(0.1, 0.1)])
def test_a_parts_own_error_compounds_with_the_drift(aim):
    given = 1.2
    assert given + aim.at(given) - 1 <= relative.after_part(aim, np.array([given]), np.array([0.2])).at(1.0)


def ratio_of(g, y, formula, hints=(), domain=(2.0**-8, 2.0**8), absolute=0):
    tolerance = {"rel": 1e-3} | ({"abs": absolute} if absolute else {})
    case = cases.formula_case([formula], [list(domain)] * g.width, "float32", tolerance=tolerance)
    return judge.attack(g.model(y), case, random.Random(0), hints).ratio


def test_a_common_factor_is_a_relative_error():
    g = Sketch("float32", 2)
    assert 0.48 < ratio_of(g, g.Mul(g.Mul(g.column(0), g.column(1)), 1 + 2**-11), "u*v") < 0.5


def test_what_a_common_factor_leaves_over_is_counted():
    g = Sketch("float32", 2)
    assert 0.48 < ratio_of(g, g.Mul(g.column(0), g.column(1)), "u*v + 1/2048", absolute=1e-3) <= 1


@pytest.mark.parametrize(("inner", "outer"), [(1 + 2**-11, 1), (1, 1 + 2**-11)])
def test_relative_errors_pass_through_a_part(inner, outer):
    g = Sketch("float32", 2)
    z = g.Add(g.Mul(g.Mul(g.column(0), g.column(1)), inner), 2.0**-60)
    y = g.Mul(g.Abs(g.Mul(z, 2)), outer / 2)
    hints = [Hint("", (z, 0), ((y, 0),), (Allowance(0, 1e-3),))]
    assert 0.48 < ratio_of(g, y, "sqrt((u*v)**2)", hints, domain=(1, 2)) <= 1
