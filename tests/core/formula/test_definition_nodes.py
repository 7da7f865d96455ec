"""The syntax and the nodes of `solve` and `integrate`."""

import pytest

from qnetc.core.formula import expr as ex
from qnetc.core.formula.printing import show
from qnetc.core.formula.resolve import Scope
from qnetc.core.spec import parse_formula
from qnetc.errors import InputError, Place

NAMES = ("x", "z")


def resolved(text, **let):
    formula, *lets = (parse_formula(t, {*NAMES, *let}, Place("test")) for t in (text, *let.values()))
    return Scope.of(NAMES, dict(zip(let, lets, strict=True)), [formula]).value(formula)


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "solve(y^3 == x, y, 0, 2)",
            "solve(u^3 = x, u, 0, 2)",
            "Solve(Eq(E^3, x), (E, 0, 2))",
            "solve(y^3 - x, y, 0, 2)",
        ],
        ["integrate(t*(1 - t), (t, 0, x))", "Integrate[s(1 - s), {s, 0, x}]", "Integral(x*(1 - x), x, 0, x)"],
        ["-integrate(exp(-t), (t, x, inf))", "integrate(exp(-t), (t, oo, x))", "-integrate(exp(-t), (t, x, np.inf))"],
    ],
)
def test_spellings_give_one_node(spellings):
    assert len(set(map(resolved, spellings))) == 1


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("solve(y - z*sin(y) == x, y, 0, 4)", ["x", "z"]),
        ("integrate(exp(-t*x*z), (t, 0, sqrt(x*z)))", ["x*z"]),
        ("integrate(t, (t, 0, sin(z)))", ["z"]),
        ("integrate(t, (t, 0, pi))", []),
    ],
)
def test_the_arguments_are_the_fewest_quantities(text, arguments):
    assert [show(arg, NAMES) for arg in resolved(text).args] == arguments


def test_a_substitution_cannot_capture_the_bound_variable():
    swap = {ex.variable(0): ex.variable(1)}
    assert ex.substitute([resolved("integrate(t*x, (t, 0, x))")], swap) == [resolved("integrate(t*z, (t, 0, z))")]


def test_let_may_use_a_bound_name():
    assert resolved("solve(v == x, y, 0, 1)", u="y^2", v="u + y") == resolved("solve(y^2 + y == x, y, 0, 1)")


def test_printing():
    assert show(resolved("integrate(exp(-t*z), (t, 1, oo))"), NAMES) == "integrate(exp(-t*z), (t, 1, inf))"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("solve(y == x, y)", "two ends"),
        ("solve(y < x, y, 0, 1)", "one equation"),
        ("solve(z == x, y, 0, 1)", "its unknown"),
        ("solve(y == x, y, 0, inf)", "finite ends"),
        ("solve(y == x, y, low=0, 1)", "unexpected '='"),
        ("solve(y == x, y, 0, y)", "unknown name 'y'"),
        ("integrate(sin(x), x)", "two limits"),
        ("integrate(t, (t, 0, 1)) + t", "unknown name 't'"),
        ("integrate(k, (k, 0, 1))", "rename"),
        ("integrate(k, (x, 0, 1))", "ambiguous"),
        ("diff(integrate(Piecewise((1, t^2 < x), (0, True)), (t, 0, 1)), x)", "branches move"),
    ],
)
def test_refusal(text, message):
    with pytest.raises(InputError, match=message):
        resolved(text, k="2*x")
