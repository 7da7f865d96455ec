"""Limits under `outside: ieee` are proved, however slowly they are reached."""

import math

import numpy as np
import pytest
from flint import arb

import qnetc
from qnetc.core.formula.leading_order import Fault
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.targets.limits import limit_at_infinity, limit_beside
from qnetc.core.targets.statement import resolved
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.readers import read_spec
from qnetc.targets.guide import Proposals

INF = math.inf


def limit(formula, at, side=1):
    statement = resolved(read_spec({"function": formula, "domain": {"x": [2, 3]}}), Proposals())[2]
    formulas = UnivariateFormulas(statement.formulas, "x", FORMATS["float32"])
    return limit_at_infinity(formulas, int(np.sign(at))) if math.isinf(at) else limit_beside(formulas, at, side)


@pytest.mark.parametrize(
    ("formula", "at", "side", "right"),
    [
        ("log(x)/(1 + 0.004*log(x))", INF, 1, 250),
        ("log(x)/(1 - 0.004*log(x))", 0, 1, -250),
        ("log(log(x))/(1 + 1e-6*log(log(x)))", INF, 1, 1e6),
        ("x^0.001/(1 + 1e-9*x^0.001)", INF, 1, 1e9),
        ("log(x)^3/x^0.001", INF, 1, 0),
        ("x^0.001/log(x)^3", INF, 1, INF),
        ("1/log(x)", 0, 1, 0),
        ("-log(log(x))", INF, 1, -INF),
        ("x*exp(-x)", INF, 1, 0),
        ("x*exp(-x)", -INF, 1, -INF),
        ("x^50*exp(-x/1000)", INF, 1, 0),
        ("x/(exp(x) - 1)", INF, 1, 0),
        ("x/(exp(x) - 1)", -INF, 1, INF),
        ("exp(x) - x^9", INF, 1, INF),
        ("exp(x) - exp(2*x)", INF, 1, -INF),
        *((f"{name}(x)", at, 1, max(at, 0)) for name in ("silu", "mish", "gelu", "softplus") for at in (INF, -INF)),
        ("exp(-1/x)/x", 0, 1, 0),
        ("exp(-1/x)/x", 0, -1, -INF),
        ("1/(x - 1)", 1, -1, -INF),
        ("gamma(x)", -1, 1, -INF),
        ("gamma(x)", -1, -1, INF),
        ("lgamma(x)", 0, 1, INF),
        ("digamma(x)", 0, 1, -INF),
        ("atanh(x)", 1, -1, INF),
        ("ndtri(x)", 0, 1, -INF),
        ("log_ndtr(x)", -INF, 1, -INF),
    ],
)
def test_a_limit_is_found(formula, at, side, right):
    low, high = limit(formula, at, side)
    if math.isinf(right):
        assert float(low) == float(high) == right
    else:
        assert low <= arb(right) <= high and float(high - low) <= 1e-20 * (1 + abs(right))


@pytest.mark.parametrize("formula", ["x*sin(x)", "x*(1 + sin(x))", "exp(x)*cos(x)", "exp(x*sin(x))"])
def test_no_bound_is_not_taken_for_an_infinity(formula):
    assert isinstance(limit(formula, INF), Fault)


@pytest.mark.parametrize(
    ("formula", "domain", "right"),
    [("log(x)/(1 + 0.004*log(x))", [1, "inf"], [np.nan, 250]), ("silu(x)", ["-inf", "inf"], [0, INF])],
)
def test_a_model_gives_its_limits_at_the_infinities(formula, domain, right):
    spec = {"function": formula, "domain": {"x": domain}, "tolerance": {"rel": 1e-4, "abs": 1e-4}, "outside": "ieee"}
    np.testing.assert_allclose(qnetc.build(spec)(np.float32([-INF, INF])), right, rtol=1e-4, atol=1e-4)
