"""Sums of exponentials are rewritten to the same values on the same domain, and then stay in range."""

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
from qnetc.core.formula.exponentials import kept_in_range
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics.precision import precision
from qnetc.readers import read_spec

SUM = "(exp(u) + 2*exp(v) + exp(-u*v)/3)"


def normal_form(formula):
    spec = read_spec({"function": formula, "domain": {"u": [0, 1], "v": [0, 1]}})
    return Scope.of(spec.inputs, {}).value(spec.formulas[0])


def rewritten(formula, reach=100):
    return kept_in_range([normal_form(formula)], [(Fraction(-reach), Fraction(reach))] * 2)[0]


def at(root, point):
    numbers = {ex.variable(k): ex.number(x) for k, x in enumerate(point)}
    roots = ex.substitute([root], numbers)
    with precision(256):
        return bound(roots, fmpq(0), fmpq(0), fmpq(0), "never")


@pytest.mark.parametrize(
    "formula",
    [
        "log(cosh(u))", "log(sinh(u**2))", "log(1 + exp(u))", "log1p(3*exp(u - v))", "log(expm1(abs(u)))",
        f"log{SUM}", f"log({SUM}/3 + 5)", f"exp(v)/{SUM}", f"(u*exp(u) - exp(v))/{SUM}", f"log(3*exp(v)/{SUM})",
        f"log(1/(2 + {SUM}))", "sinh(u)/cosh(u)", "log(2*cosh(u) - 1 + exp(v)/2)", "log(exp(u)**2/exp(v) + 1/exp(u))",
        "log(2**u + pi*10**v)", "exp(2*u)/(1 + exp(u))", "log((1 + exp(u))*exp(v) + exp(v))",
        "log(exp(u)*(3 + exp(v)))", "log(cosh(u) + cosh(v))", "v/(1 + exp(u))/(2 + exp(v))",
        "log((exp(u) + 2*exp(v))/(exp(u) + exp(v)))",
    ],
)  # fmt: skip
def test_the_values_are_the_same(formula):
    root, draw = rewritten(formula), random.Random(1)
    assert root != normal_form(formula)
    for _ in range(4):
        point = [Fraction(draw.randint(-999, 999), 256) for _ in range(2)]
        ((low, _),) = at(root, point)
        with mpmath.workdps(40):
            exact = eval(formula, {**vars(mpmath), "u": mpmath.mpf(float(point[0])), "v": mpmath.mpf(float(point[1]))})
        assert float(low) == pytest.approx(float(exact), rel=1e-14)


@pytest.mark.parametrize(
    "formula", ["log(sinh(u))", "log(exp(u) - 2*exp(v))", "log(1 + exp(sqrt(u)))", "log(-exp(u)/(exp(u) + exp(v)))"]
)
def test_an_undefined_point_stays_so(formula):
    assert isinstance(at(rewritten(formula), [-1, -1]), Fault)


@pytest.mark.parametrize("formula", ["log(u + exp(v))", "1/(exp(u) - exp(v))", "log(1 - exp(u))", "1/cosh(u)"])
def test_other_formulas_stay_as_written(formula):
    assert rewritten(formula) == normal_form(formula)


def test_mild_exponents_stay_as_written():
    assert rewritten(f"exp(u)/{SUM}", reach=2) == normal_form(f"exp(u)/{SUM}")


def test_log_cosh_on_the_whole_line():
    model = qnetc.build(
        {"function": "log(cosh(x))", "domain": {"x": ["-inf", "inf"]}, "tolerance": {"abs": 1e-4, "rel": 1e-4}}
    )
    x = np.float32([0, 0.3, -2, 17, -100, 1e10, -3.4e38])
    np.testing.assert_allclose(model(x).ravel(), np.logaddexp(x.astype(float), -x) - np.log(2), 1e-4, 1e-4)


def test_softmax_and_its_logarithm_far_beyond_the_range_of_exp():
    total = "(exp(a) + exp(b) + exp(c))"
    outputs = {"p": f"exp(a)/{total}", "q": f"log(exp(c)/{total})", "r": f"log{total}"}
    model = qnetc.build({"function": outputs, "domain": {name: [-100, 100] for name in "abc"}, "tolerance": 1e-2})
    draw = np.random.default_rng(0)
    x = np.float32(np.vstack([draw.uniform(-100, 100, (200, 3)), draw.uniform(95, 100, (200, 3))])).astype(float)
    expected = special.softmax(x, 1)[:, 0], special.log_softmax(x, 1)[:, 2], special.logsumexp(x, 1)
    assert np.abs(model(np.float32(x)) - np.transpose(expected)).max() <= model.report.bound <= 1e-2


@pytest.mark.parametrize(("formula", "rest"), [("cosh(0*u)", 1), ("sinh(0*u) + 2", 2), ("expm1(0*u) + 3", 3)])
def test_a_rate_of_zero_keeps_both_terms(formula, rest):
    ((low, _),) = at(rewritten(f"log({formula} + exp(v))"), [1, -2])
    assert float(low) == pytest.approx(np.log(rest + np.exp(-2)), rel=1e-14)
