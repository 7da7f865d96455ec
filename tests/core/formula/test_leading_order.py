"""Bounds of formulas at kinks, root ends and limits, against mpmath."""

from fractions import Fraction

import pytest
from flint import fmpq
from oracles import cases, judge

from qnetc.core.formula import expr as ex
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.targets.univariate.formulas import UnivariateFormulas


def bounds_of(formula, low, high, anchor):
    roots = judge.target_of(cases.formula_case([formula], [[0.25, 0.375]], "float32", tolerance=1e-6)).formulas
    return UnivariateFormulas(roots, "u", FORMATS["float32"]).bounds(
        *(fmpq(*Fraction(v).as_integer_ratio()) for v in (low, high, anchor)), "never"
    )


@pytest.mark.parametrize("width", [0.5, 2.0**-4, 2.0**-40])
@pytest.mark.parametrize(
    "formula",
    [
        "u*log(u)", "sqrt(u)*log(3*u)", "sqrt(sqrt(sqrt(sqrt(u))))*log(u)", "sin(sqrt(u))/sqrt(u)", "atan(1/u)",
        "expm1(sqrt(u))", "(sqrt(u) - 1/2)**2", "(sqrt(u) - 1/8)**3", "abs(sqrt(u) - 1/2)", "Max(sqrt(u), 1/8)",
        "1/(sqrt(u) - 2)", "1/(sqrt(u) + 1)", "(1 - cos(u))/u**2", "exp(u) - u", "u + sqrt(u)", "1 - 3*u",
        "Piecewise((sqrt(u), u < 1/32), (-1, True))", "Piecewise((-1, u < 1/32), (sqrt(u), True))", "u*(1/u + 1)",
    ],
)  # fmt: skip
def test_bounds_hold_every_value_up_to_the_anchor(formula, width):
    found = bounds_of(formula, 0, width, 0)
    low, high = (Fraction(int(end.fmpq().p), int(end.fmpq().q)) for end in found[0])
    for share in (1, 0.75, 0.5, 0.25, 0.1, 2.0**-20, 2.0**-60):
        assert (
            low - Fraction(1, 2**90)
            <= cases.meaning(formula)([Fraction(width * share)])[0]
            <= high + Fraction(1, 2**90)
        )


@pytest.mark.parametrize(("formula", "low", "high"), [("abs(u)", -1, 1), ("abs(u)", -1, 0), ("abs(u**3)/u**2", -1, 0)])
def test_a_branch_follows_the_side_of_the_anchor(formula, low, high):
    ((least, most),) = bounds_of(formula, low, high, 0)
    assert least <= 0
    assert most >= 1


def test_a_series_leaves_open_a_comparison_that_differs_at_the_anchor():
    condition = ex.Expr(MathOp.AT_MOST, (ex.variable(0),))
    interval = [condition], fmpq(0), fmpq(1), fmpq(0), 4
    assert Expansion(*interval).values[condition].decided is None
    assert Expansion(*interval, punctured=True).values[condition].decided is False


def test_a_branch_that_holds_only_at_the_anchor_is_covered():
    ((least, most),) = bounds_of("Piecewise((1, u <= 0), (0, True))", 0, 1, 0)
    assert least <= 0
    assert most >= 1


@pytest.mark.parametrize("formula", ["1/u", "log(u)", "sin(u)/u**2", "sqrt(u - 1/8)", "1/(u - 1/8)"])
def test_poles_and_gaps_are_faults(formula):
    assert isinstance(bounds_of(formula, 0, 1, 0), Fault)


@pytest.mark.parametrize(
    "formula", ["(Max(u, 0) + Max(-u, 0))/abs(u)", "Piecewise((u, u < 0), (sin(u), u > 0), (0, True))/u"]
)
def test_a_tie_at_a_point_does_not_choose_the_limit(formula):
    found = bounds_of(formula, 0, 0, 0)
    assert isinstance(found, Fault) or found[0][0] <= 1 <= found[0][1]
