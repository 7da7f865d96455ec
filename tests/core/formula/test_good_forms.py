"""Huge parts are scaled and repeated quantities get one spelling, with the same values on the same domain."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import fmpq
from scipy import special

import qnetc
from qnetc.core.formula import expr as ex
from qnetc.core.formula.bounds import bound
from qnetc.core.formula.decomposition import decompose
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.quantities import with_shared_quantities
from qnetc.core.formula.resolve import Scope
from qnetc.core.formula.scaled_forms import scaled_down
from qnetc.core.numerics.precision import precision
from qnetc.readers import read_spec

TOLERANCE = {"abs": 1e-6, "rel": 1e-4}


def normal_form(formula):
    spec = read_spec({"function": formula, "domain": {"u": [0, 1], "v": [0, 1]}})
    return Scope.of(spec.inputs, {}).value(spec.formulas[0])


def at(root, point):
    numbers = {ex.variable(k): ex.number(x) for k, x in enumerate(point)}
    roots = ex.fold([root], lambda node, args: ex.Expr(node.op, tuple(args), node.data), numbers)
    with precision(256):
        return bound(roots, fmpq(0), fmpq(0), fmpq(0), "never")


def require_same_values(formula, root, low):
    draw = random.Random(1)
    assert root != normal_form(formula)
    for _ in range(6):
        u, v = (Fraction(draw.randint(max(low * 256, -999), 999), 256) for _ in range(2))
        ((found, _),) = at(root, (u, v))
        with mpmath.workdps(40):
            exact = eval(
                formula, {**vars(mpmath), "ndtr": mpmath.ncdf, "u": mpmath.mpf(float(u)), "v": mpmath.mpf(float(v))}
            )
        assert float(found) == pytest.approx(float(exact), rel=1e-14, abs=0)


@pytest.mark.parametrize("inputs", [1, 2])
@pytest.mark.parametrize(
    ("formula", "low"),
    [
        ("besseli(1, u)/besseli(0, u)", -1000), ("besseli(3, u)/cosh(u)", -1000), ("besseli(1/2, u)*besselk(2, u)", 1),
        ("log(3*besseli(0, u)) - u", 0), ("sqrt(besselk(1, 2*u))*exp(u)", 1), ("exp(u**2/2)*erfc(u/sqrt(2))", -1000),
        ("exp(u**2)*erfc(sqrt(3)*u/2)", 0), ("exp(-u**2/2)/ndtr(u)", -1000), ("log(erfc(u))", -1000),
        ("log(ndtr(u))", -1000), ("gamma(u + 1/2)/gamma(u)", 1), ("gamma(2*u)/gamma(u)**2/4**u", 1),
        ("u**2*exp(u)/(exp(u) - 1)**2", 1), ("exp(u)/expm1(u)**2", 1), ("sinh(u/2)/sinh(u)", -1000),
        ("abs(sinh(u))/(cosh(u) + u)", 1), ("log1p(u*besseli(0, u))", 1), ("exp(u**2)*(1 - erf(u))", 1),
        ("lambertw(exp(u))", -1000), ("lambertw(3*u*exp(2*u + 1))", 1),
        ("exp(u**2)*erfc(u/sqrt(3))*exp(-u**2/2)", 0), ("exp(3*u**2)*erfc(u/sqrt(3))", 0),
        ("exp((u/sqrt(3))**2 + u)*exp(-u**2/3)", 0), ("exp((u/sqrt(3))**2 + u)*exp(-3*u**2)", 0),
    ],
)  # fmt: skip
def test_scaled_forms_have_the_same_values(formula, low, inputs):
    require_same_values(formula, scaled_down([normal_form(formula)], [(low, 1000)] * inputs, 80)[0], low)


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [("besseli(1, u)/besseli(0, u)", 0, 50), ("u*besseli(0, u)", 0, 1000), ("gamma(u + 1/2)/gamma(u)", -0.25, 1000),
     ("lambertw((u - 1/4)*exp(u))", 0, 1000), ("exp(-u)*exp(-u**2)", 0, 1000)],
)  # fmt: skip
def test_other_parts_stay_as_written(formula, low, high):
    assert scaled_down([normal_form(formula)], [(low, high)], 80) == (normal_form(formula),)


@pytest.mark.parametrize("formula", ["exp(u + sqrt(u))/exp(u + sqrt(u))", "exp(u*(1 + log(u)))*exp(-u*log(u))"])
def test_an_exponent_that_cancels_must_still_have_a_value(formula):
    (root,) = scaled_down([normal_form(formula)], [(-2, 1000)], 80)
    assert root != normal_form(formula)
    assert isinstance(at(root, [-1]), Fault)


@pytest.mark.parametrize(
    ("formula", "stages"),
    [
        ("(3*(sin(u*v) - u*v*cos(u*v))/(u*v)**3)**2", 1), ("(sin(2*u*v) - v*2*cos(2*v*u)*u)/(u**3*v**3)", 1),
        ("(u - v - sin(u - v))/(v - u)**3", 1), ("(1 - cos(2*u + 2*v))/(3*u**2 + 6*u*v + 3*v**2)", 1),
        ("exp(-u**2/(4*v))*sqrt(3*v)/u - erfc(u/(2*sqrt(v)))", 2), ("u**2*exp(pi*u/v)/v**2/expm1(pi*u/v)", 2),
        ("v**2*u**5*sin(u*v)", 1), ("sin(u*(v + 1))/(u*v + u)", 1), ("sin(u*v)/(u**2*v)", 2),
        ("sin(2*u + 2*v)*(u**2 + 2*u*v + v**2)", 1),
        ("sin(u*(2*v + 2*u))/(3*u*v + 3*u**2)", 1), ("v*sin(u*v)*u/(2*u + 4*v)", 2),
    ],
)  # fmt: skip
def test_a_repeated_quantity_has_one_stage(formula, stages):
    (root,) = with_shared_quantities([normal_form(formula)], {0: 1, 1: 1})
    require_same_values(formula, root, 1)
    functions = [len(stage.functions) for stage in decompose([root], "uv").stages]
    assert functions == [1] * stages  # a divisor has a stage of its own


@pytest.mark.parametrize(
    ("formula", "point"),
    [("sin(u*v)*u**2*v/u", (0, 1)), ("sin(u*v)*u/(1/v)", (1, 0)), ("sin(u*v)*sqrt(u)**2*v", (-1, 1))],
)
def test_an_undefined_point_stays_so(formula, point):
    assert isinstance(at(with_shared_quantities([normal_form(formula)], {})[0], point), Fault)


def test_a_quotient_is_not_inverted_where_its_divisor_may_vanish():
    roots = [normal_form("sin(u/v)"), normal_form("v/u")]
    assert with_shared_quantities(roots, {0: 1}) == roots != with_shared_quantities(roots, {0: 1, 1: 1})


def test_a_ratio_of_bessel_functions_far_beyond_their_range():
    model = qnetc.build({"function": "besseli(1, k)/besseli(0, k)", "domain": {"k": [0, 1e6]}, "tolerance": TOLERANCE})
    k = np.float32([0, *np.geomspace(1e-6, 1e6, 200)])
    expected = special.i1e(k.astype(float)) / special.i0e(k.astype(float))
    np.testing.assert_allclose(model(k).ravel(), expected, TOLERANCE["rel"], TOLERANCE["abs"])


def test_the_form_factor_of_a_sphere_as_it_is_typed():
    spec = {"function": "3*(sin(q*R) - q*R*cos(q*R))/(q^3*R^3)", "domain": {"q": [0, 0.1], "R": [10, 100]}}
    model = qnetc.build({**spec, "tolerance": 1e-5})
    x = np.float32(np.random.default_rng(0).uniform((0, 10), (0.1, 100), (200, 2)))
    x[:3, 0] = 1e-30, 1e-6, 1e-3
    u = x.astype(float).prod(axis=1)
    assert np.abs(model(x).ravel() - 3 * special.spherical_jn(1, u) / u).max() <= model.report.bound <= 1e-5
    assert qnetc.verify(model).verdict == "proved"
