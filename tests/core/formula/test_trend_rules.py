"""Each rule for trends, on a formula that plain bounds cannot settle. The limits at +∞ are worked out by hand."""

from math import inf

import pytest
from flint import arb, fmpq

from qnetc.core.formula.resolve import Scope
from qnetc.core.formula.trends import Trend, is_undefined_beside, limit_of
from qnetc.core.numerics.precision import precision
from qnetc.readers import read_spec


def normal_form(formula):
    spec = read_spec({"function": formula.replace("X", "(1/x)"), "domain": {"x": [2, 3]}})
    return Scope.of(spec.inputs, spec.let, spec.formulas).value(spec.formulas[0])


def limit(formula):
    with precision(160):
        return limit_of(normal_form(formula), fmpq(0), 1)


@pytest.mark.parametrize(
    ("formula", "right"),
    [
        ("(2*log(X) + 3*log(X + 1))/log(X)", 5),
        ("log(X^3)/log(X)", 3),
        ("log(log(X)^2)/log(log(X))", 2),
        ("log(exp(2*X)*exp(X))/X", 3),
        ("log(exp(X)^(3/2))/X", 1.5),
        ("log(sqrt(cosh(3*X)))/X", 1.5),
        ("log(1/cosh(X))/X", -1),
        ("sqrt(4*log(X)^2 + 1)/log(X)", 2),
        ("abs(log(1/X))/log(X)", 1),
        ("abs(-sinh(X))", inf),
        ("abs(sinh(-X))", inf),
        ("abs(1/sinh(-X))", 0),
        ("sinh(-X)*log(1/X)", inf),
        ("Max(log(X), 2*log(X))/log(X)", 2),
        ("Max(2*log(X), log(X))/log(X)", 2),
        ("where(log(X) > 1e9, log(X), 2)/log(X)", 1),
        ("where(log(X) < 1e9, log(X), 2)/log(X)", 0),
        ("log(X)*erf(1/log(X))*sqrt(pi)", 2),
        ("log(X)*(cos(1/log(X)))", inf),
        ("exp(-exp(X))*exp(X)", 0),
        ("gamma(1/log(1/X))", -inf),
    ],
)
def test_a_limit(formula, right):
    low, high = limit(formula)
    assert float(low) == float(high) == right and (abs(right) == inf or low <= arb(right) <= high)


@pytest.mark.parametrize(
    ("formula", "points"),
    [
        ("exp(X*sin(X))", [0, inf]),
        ("exp(X*(sin(X) - 1))", [0, 1]),
        ("exp(X*(sin(X) + 1))", [1, inf]),
        ("sin(X)^2*exp(X)", [0, inf]),
        ("exp(-X)/(1 + sin(X) + exp(-2*X))", [0, inf]),
        ("(sin(X)^2 + exp(-2*X))*exp(X)", [0, inf]),
        ("(sin(X)^2 + exp(-2*X))*log(X)", [0, inf]),
        ("log(sin(X)^2 + exp(-2*X))/X", [-2, 0]),
        ("cosh(X) - sinh(X)", [0]),
        ("sinh(X) + sinh(1 - X)", [inf]),
        ("sinh(1 - X) + sinh(X - 2)", [-inf]),
        ("log(abs(cosh(X) - sinh(X)))/X", [-1]),
        ("log(X + 1) - log(X)", [0]),
        ("log(X) - log(2*X)", [-0.6931471805599453]),
        ("log(exp(X*(2 + sin(X))) + exp(2*X))/X", [2, 3]),
        ("log(exp(X*(2 + sin(X))) + exp(X*(3 + sin(X))))/X", [2, 4]),
        ("log(exp(X*(3 + sin(X))) + exp(X*(2 + sin(X))))/X", [2, 4]),
        ("exp(exp(X))*exp(-X^2)", [inf]),
        ("exp(-exp(X))*exp(X^2)", [0]),
        ("Max(log(X), 3*log(X)*sin(X))/log(X)", [1, 3]),
        ("Max(3*log(X)*sin(X), log(X))/log(X)", [1, 3]),
        ("where(sin(X) > 0, log(X), 2*log(X))/log(X)", [1, 2]),
        ("sin(1 + 1/log(X))", [0.8414709848078965]),
        ("sinh(log(X))/X", [0.5]),
        ("log(X)*sin(1 + 1/log(X))", [inf]),
        ("log(X)*acos(1/log(X))/log(X)", [1.5707963267948966]),
        ("gamma(1e-3 + 1/log(X))", [999.4237724845955]),
    ],
)
def test_whatever_is_found_holds_every_limit_point(formula, points):
    found = limit(formula)
    assert not found or all(float(found[0]) - 1e-12 <= point <= float(found[1]) + 1e-12 for point in points)


@pytest.mark.parametrize(
    "formula",
    [
        "sqrt(-exp(-X))",
        "sqrt(sin(X))*exp(-X)",
        "sqrt(1e9 - log(X))",
        "log(1e9 - log(X))",
        "1/log(1e9 - log(X))",
        "acos(1 + 1/log(X))",
        "acos(log(X)/1e9)",
        "acosh(1 - 1/log(X))",
        "atanh(1 + 1/log(X))",
        "log1p(-1 - 1/log(X))",
        "ndtri(-1/log(X))",
        "zeta(1 - x, 2)",
        "log1p(-log(X)/1e9)",
        "gammainc(2, -1/log(X))",
    ],
)
def test_a_formula_that_is_undefined_far_out_has_no_limit(formula):
    assert limit(formula) is None


@pytest.mark.parametrize(
    ("formula", "is_undefined"),
    [
        ("sqrt(1e9 - log(X))", True),
        ("acos(log(X)/1e9)", True),
        ("sqrt(log(X) - 1e9)", False),
        ("acos(1 - 1/log(X))", False),
        ("where(log(X) < 1e9, sqrt(1e9 - log(X)), 0)", False),
    ],
)
def test_a_side_is_undefined_only_where_a_call_that_counts_is(formula, is_undefined):
    with precision(160):
        assert is_undefined_beside(normal_form(formula), fmpq(0), 1) == is_undefined


def test_a_factor_that_may_vanish_or_a_sign_that_may_change_gives_no_infinity():
    """As for X·(sin²X + 1/X²), whose logarithm comes down to -log X, and for exp(X)·sign(sin X)."""
    linear = tuple(map(fmpq, (1, 0, 0, 0)))
    dipping = Trend((arb(0), arb(1)), linear, sign=1)
    assert dipping.limit() is None and dipping.exponential().factor[0] <= -1
    assert Trend((arb(1), arb(1)), linear, sign=0, is_exponential=True).limit() is None
