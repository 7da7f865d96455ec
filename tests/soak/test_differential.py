"""The quick part of the differential campaign, and the checks that keep its oracle honest."""

import random
from contextlib import suppress
from fractions import Fraction

import pytest
from mpmath import mp
from oracles import trees
from oracles.formulas import call, tree
from oracles.functions import ROWS
from oracles.judge import BoundExceededError
from soak import differential

from qnetc.core.formula.functions import FUNCTIONS, SPELLED_OUT
from qnetc.core.progress import OutOfTimeError

X = ("variable", 0)
X_LOG_X = tree("*", X, call("log", X))


def test_the_oracle_has_every_name_of_the_function_table():
    names = {name for function in FUNCTIONS.values() for name in (function.name, *function.aliases)}
    assert names.union(SPELLED_OUT) - {name for row in ROWS for name in row.names.split()} == {"power"}  # written x^n


@pytest.mark.parametrize(
    ("formula", "low", "expected"),
    [
        (tree("if", tree("<=", call("sqrt", X), 0), X_LOG_X, 1), 0, [0]),
        (tree("/", call("sin", X), X), -1, [1]),
        (("diff", tree("+", tree("Max", X, 0), tree("Min", call("expm1", X), 0)), 0), -1, [1, 1]),
        (("diff", call("abs", X), 0), -1, [1, -1]),
        (tree("if", tree("<", tree("/", call("sin", X), X), 1), 2, 3), -1, [3]),
        (tree("if", tree("<", tree("/", call("sin", X), X), 2), 2, 3), -1, [2]),
        (call("acot", X), -1, []),
        (call("log", X), 0, trees.POLE),
        (X_LOG_X, -1, trees.STRETCH),
    ],
)
def test_the_oracle_at_zero(formula, low, expected):
    with mp.workprec(256):
        found = trees.meaning(formula, [mp.zero], [(low, 1)])
    assert found == expected if isinstance(expected, str) else list(map(float, found)) == pytest.approx(expected)


def test_the_oracle_takes_no_cancellation_for_a_limit_of_zero():
    formula = tree("/", tree("-", 1, call("cos", tree("^", X, 2))), tree("*", 2**30, tree("^", X, 4)))
    with mp.workprec(256):
        assert [float(y) * 2**31 for y in trees.meaning(formula, [mp.zero], [(0, 1)])] == pytest.approx([1])


@pytest.mark.parametrize(("inner", "signs"), [(tree("*", X, ("variable", 1)), {-1, 1}), (X, {1})])
def test_on_an_edge_only_a_computed_quantity_has_the_limit_from_beyond(inner, signs):
    with mp.workprec(256):
        found = trees.meaning(call("acot", inner), [mp.zero, mp.one], [(0, 1), (-1, 1)])
    assert set(map(mp.sign, found)) == signs


@pytest.mark.parametrize(
    ("text", "meant", "message"),
    [
        ("Piecewise((1, x < 1/2), (0, True))", tree("if", tree("<=", X, 0.5), 1, 0), "gives 0.0"),
        ("x", tree("^", call("sqrt", X), 2), "undefined on a stretch"),
        ("log(x)", X, "is refused"),
    ],
)
def test_a_target_with_another_meaning_is_found(text, meant, message):
    spec = {"function": text, "domain": {"x": [-1, 1]}}
    case = differential.Case(spec, meant, [(Fraction(-1), Fraction(1))], [[Fraction(1, 2)]], is_tame=True)
    with pytest.raises(BoundExceededError, match=message):
        differential.examine(case, random.Random(0))


def test_random_formulas_mean_what_mpmath_says():
    outcomes = []
    for kind, count in {"formula": 12, "formula_many": 4, "formula_radial": 3, "spelling": 8}.items():
        for seed in range(count):
            rng = random.Random(f"quick {kind} {seed}")
            with suppress(OutOfTimeError):  # a slow formula claims nothing
                outcomes.append(differential.examine(differential.random_case(kind, rng), rng, seconds=0.5))
    assert "agreed" in outcomes
