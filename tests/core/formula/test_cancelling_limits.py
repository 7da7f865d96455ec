"""Limits that need exact cancellation, or the way that a Bessel function starts. The values are by hand or mpmath."""

import math

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

from qnetc.core.formula.functions.at_zero import AT_ZERO, REACH
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.readers import read_spec
from qnetc.targets import Target


def beside(formula, anchor=0, digits=60):
    spec = read_spec({"function": formula, "domain": {"x": [0, 1]}})
    formulas = UnivariateFormulas([Scope.of(["x"], {}).value(spec.formulas[0])], "x", FORMATS["float32"])
    return formulas.bounds(fmpq(anchor), anchor + fmpq(1, 2**digits), fmpq(anchor), "never")


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("(0.3x cos(0.3x) - sin(0.3x))/x^3", -0.009),
        ("(pi x - sin(pi x))/x^3", math.pi**3 / 6),
        ("(cos(sqrt(2) x) - 1 + x^2)/x^4", 1 / 6),
        ("(erf(x/sqrt(2)) - sqrt(2/pi) x)/x^3", -math.sqrt(2 / math.pi) / 6),
        ("(sin(x) - x + x^3/6)/x^5", 1 / 120),
        ("1/x^2 - 0.09/sin(0.3x)^2", -0.03),
        ("(x/expm1(0.1x) - 10 + x/2)/x^2", 1 / 120),
        ("(2^x - 1 - log(2) x)/x^2", math.log(2) ** 2 / 2),
        ("(sqrt(3 + x) - sqrt(3) - x/sqrt(12))/x^2", -(3**-1.5) / 8),
        ("(besselj(1, 0.7abs(x)) - 0.35x)/x^3", -(0.7**3) / 16),
        ("x besselk(1, x)", 1),
        ("x^1.5 besselk(1.5, 3x)", math.sqrt(math.pi / 54)),
        ("x^2 besselk(-2, 0.1x)", 200),
        ("x besselk(2, sqrt(x))", 2),
        ("x bessely(1, x)", -2 / math.pi),
        ("x bessely(-1, x)", 2 / math.pi),
        ("sqrt(x) bessely(0.5, x)", -math.sqrt(2 / math.pi)),
        ("besselj(1.5, x)/x^1.5", math.sqrt(2 / math.pi) / 3),
        ("x besselk(0, x) + x bessely(0, x)", 0),
    ],
)
def test_a_limit_is_enclosed_closely(formula, limit):
    ((low, high),) = beside(formula)
    assert float(low) - 1e-13 <= limit <= float(high) + 1e-13
    assert high - low < 1e-12


def test_a_logarithmic_start_is_enclosed_closely():
    ((low, high),) = beside("x besselk(0, x)", digits=10)
    assert low <= 0 and float(mpmath.besselk(0, 2**-10)) / 1024 <= high < 0.03


def test_a_limit_at_a_point_that_is_no_float():
    ((low, high),) = beside("(log(x/0.3) - (x - 0.3)/0.3)/(x - 0.3)^2", fmpq(3, 10))
    assert [float(low), float(high)] == pytest.approx([-1 / 0.18] * 2)


@pytest.mark.parametrize(
    "formula",
    [
        "((0.3 + 1e-200) x - sin(0.3x))/x^3",
        "(pi x - sin(pi x) + 1e-200 x^2)/x^3",
        "(cos(sqrt(2 + 1e-200) x) - 1 + x^2)/x^4",
        "(sin(0.3x)/x - 0.3 + exp(-999))/x",
        "(sin(x) - x + (1/6 + 1e-200) x^3)/x^5",
        "x^0.999 besselk(1, x)",
        "besselk(0, x)",
    ],
)
def test_a_pole_is_no_limit_however_faint(formula):
    assert isinstance(beside(formula), Fault)


@pytest.mark.parametrize("name", ["besselj", "besseli", "bessely", "besselk", "besselk_scaled"])
def test_a_start_holds_the_values(name):
    exact = getattr(mpmath, name, lambda n, z: mpmath.besselk(n, z) * mpmath.exp(z))
    for order in (fmpq(n, 4) for n in (-12, -8, -5, -2, 0, 1, 2, 4, 8, 11)):
        with precision(64):
            start = AT_ZERO[name](REACH, order)
        for z in (0.75, 0.2, 1e-9) if start else ():
            rest = exact(float(order), z) - float(start.logarithm) * math.log(z)
            low, high = start.factor
            assert arb(float(rest) / z ** float(start.power), 1e-11).overlaps(low.union(high)), (order, z)
            assert high - low < 2 * max(abs(low), abs(high)) + 1


def test_a_limit_is_one_stretch_under_ieee():
    spec = {
        "function": "(cos(0.3x) - 1 + 0.045x^2)/x^4",
        "domain": {"x": [-1, 1]},
        "outside": "ieee",
        "tolerance": 1e-6,
    }
    (stretch,) = Target(read_spec(spec)).stretches
    assert stretch.values(np.float32([[0, 1e-30]]))[0][0] == pytest.approx([0.3**4 / 24] * 2, abs=1e-9)


def test_the_cells_beside_a_limit_are_few():
    spec = {"function": "x^1.5*besselk(1.5, x)", "domain": {"x": [0, 1]}, "dtype": "float64", "tolerance": 1e-9}
    target = Target(read_spec(spec))
    x = np.array([0, 1e-200, 1e-9, 1e-5, 1])
    assert len(target.atlas.axes[0].starts) < 500
    assert target.values(x[None])[0][0] == pytest.approx(math.sqrt(math.pi / 2) * (1 + x) * np.exp(-x), abs=1e-9)
