"""Names that mean one thing to the user, or to SymPy, and another in a formula."""

import math

import mpmath
import numpy as np
import pytest
import sympy

from qnetc.errors import InputError
from qnetc.readers import read_spec, read_stored
from qnetc.targets import Target

X = sympy.Symbol("x")


def value(formula, at, variable="x", domain=(0.25, 2), **keys):
    """Of the stored spec, which is what `verify` reads."""
    spec = read_spec({"function": formula, "domain": {variable: domain}, **keys})
    return Target(read_stored(spec.document, "m.onnx")).values(np.array([[at]], np.float32))[0][0, 0]


@pytest.mark.parametrize(
    ("formula", "variable", "expected"),
    [
        ("1.5e–3*x", "x", 0.00075),
        ("E(x + 1)^2", "x", math.e * 2.25),
        ("np.pi*pi", "pi", math.pi / 2),
        ("math.pi(pi + 1)^2", "pi", math.pi * 2.25),
        ("sympy.E*E", "E", math.e / 2),
        ("scipy.special.jn(1, x)", "x", mpmath.besselj(1, 0.5)),
        (sympy.pi * sympy.Symbol("pi"), "pi", math.pi / 2),
        (sympy.sqrt(sympy.Symbol("sqrt") + 1), "sqrt", math.sqrt(1.5)),
        (sympy.sinc(sympy.Symbol("sin")), "sin", 2 * math.sin(0.5)),
        (sympy.jn(2, X) ** 2, "x", math.pi * mpmath.besselj(2.5, 0.5) ** 2),
        (1 / sympy.yn(1, X / 2), "x", 1 / (math.sqrt(2 * math.pi) * mpmath.bessely(1.5, 0.25))),
        (sympy.jn(sympy.S.Half, X), "x", math.sqrt(math.pi) * mpmath.besselj(1, 0.5)),
    ],
)
def test_the_value_is_the_one_meant(formula, variable, expected):
    assert value(formula, 0.5, variable) == pytest.approx(float(expected), rel=1e-7)


def test_a_spherical_bessel_function_holds_at_and_below_zero():
    assert value(sympy.jn(0, X), 0, domain=(-1, 1)) == pytest.approx(1)
    assert value(sympy.jn(1, X), -1, domain=(-1, 1)) == pytest.approx(math.cos(1) - math.sin(1))


def test_a_let_name_may_be_defined_by_the_constant_that_it_hides():
    assert value("pi*x", 0.5, let={"pi": "2*np.pi"}) == pytest.approx(math.pi)


@pytest.mark.parametrize("name", ["E", "e", "pi", "PI", "oo", "true"])
def test_an_undeclared_symbol_is_no_constant(name):
    symbol = sympy.Symbol(name)
    for spec in ({"function": symbol * X, "domain": {X: [0, 1]}}, {"function": X, "domain": {X: [0, symbol]}}):
        with pytest.raises(InputError, match="not declared"):
            read_spec(spec)
    assert read_spec({"function": {symbol: X}, "domain": {X: [0, 1]}}).outputs == (name,)


@pytest.mark.parametrize(
    ("formula", "message"),
    [(sympy.Function("psi")(X), "not one of SymPy's"), ("np.x", "no module"), ("True(x)", "unknown function")],
)
def test_a_name_is_not_guessed(formula, message):
    with pytest.raises(InputError, match=message):
        value(formula, 0.5)
