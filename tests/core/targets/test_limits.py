"""Input that is too large is refused before the work, and input that only looks so is not."""

import weakref

import mpmath
import numpy as np
import pytest

import qnetc
from qnetc.building.advice.rounding_floor import require_above_rounding
from qnetc.core.check.cover import Cover
from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.polynomials import collapse
from qnetc.core.progress import OutOfTimeError, within
from qnetc.errors import InputError, UnmetError
from qnetc.readers import read_spec
from qnetc.targets import Target
from qnetc.targets.univariate import bisection as univariate

LINE, SQUARE = {"x": [0, 1]}, {"x": [0, 1], "y": [0, 1]}


def target(function, domain=LINE, **keys):
    return Target(read_spec({"function": function, "domain": domain, **keys}))


def chain(step, count):
    return {f"a{k + 1}": step.replace("#", f"a{k}" if k else "x") for k in range(count)}


def calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **keys: calls.append(args) or original(*args, **keys))
    return calls


@pytest.fixture
def tried(monkeypatch):
    return calls_of(monkeypatch, univariate.Bisection, "_cell")


@pytest.mark.parametrize("function", ["x + sin(100000*x)", "sin(1000000*x^3)", "sin(1/(x + 1e-7))"])
def test_too_many_pieces_are_foreseen(function, tried):
    with pytest.raises(InputError, match="limit of 50,000 pieces"):
        target(function)
    assert len(tried) < 1000


def test_the_forecast_errs_low(monkeypatch):
    forecasts, original = [], univariate.cells_ahead
    monkeypatch.setattr(univariate, "cells_ahead", lambda *args: forecasts.append(original(*args)) or 10**9)
    monkeypatch.setattr(univariate.Bisection, "_fits", lambda self, a, b: b - a <= 2**-15)
    with pytest.raises(InputError):
        target("x + sin(3000*x)")
    assert 0.7 * 2**15 < forecasts[0] <= 2**15


@pytest.mark.parametrize(("step", "domain"), [("sin(#)", LINE), ("sin(# + y)", SQUARE)])
def test_a_long_chain_of_functions_is_refused(step, domain, tried):
    with pytest.raises(InputError, match="3,000 functions.*limit of 2,500"):
        target("a3000", domain, let=chain(step, 3000))
    assert not tried


def test_too_many_branches_are_refused_before_the_rest_is_parsed():
    with pytest.raises(InputError, match="limit of 2,500 branches"):
        target("Piecewise(" + "(1, x < 1), " * 2501 + "$")


@pytest.mark.parametrize("domain", [LINE, SQUARE])
def test_a_constant_that_cannot_be_computed_is_refused(domain, tried):
    with pytest.raises(InputError, match=r"sin\(exp\(exp\(20\)\)\) cannot be computed"):
        target("x*sin(exp(exp(20)))", domain)
    assert not tried


def test_a_constant_gets_the_bits_that_it_needs():
    with mpmath.workprec(2000):
        expected = float(mpmath.sin(mpmath.exp(1000)))
    low, high = enclose_constant(ex.call("sin", ex.call("exp", ex.number(1000))))
    assert float(low) == float(high) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("function", ["a12", "Piecewise((a12 + x, x < 0.31), (pi*a12, True))"])
def test_an_iterated_polynomial_is_enclosed_without_expanding_it(function):
    found = target(function, {"x": [0.3, 0.32]}, let=chain("3.7*#*(1 - #)", 12))
    assert max(node.data.degree() for node in ex.walk(collapse(found.formulas)) if node.op is MathOp.POLYNOMIAL) <= 16
    points = found.sample_points(50)
    (values,), (doubt,) = found.values(points)
    with mpmath.workprec(200):
        for x, value, error in zip(points[0].tolist(), values.tolist(), doubt.tolist(), strict=True):
            a = mpmath.mpf(x)
            for _ in range(12):
                a = 37 * a * (1 - a) / 10
            assert abs(value - (a if function == "a12" else a + x if x < 0.31 else mpmath.pi * a)) <= error < 1e-7


def test_a_proof_that_fails_only_in_a_corner_gives_up_early(monkeypatch):
    rounds, names = calls_of(monkeypatch, Cover, "bound"), [f"x{k}" for k in range(20)]
    model = qnetc.build({"function": f"({' + '.join(names)})^12", "domain": dict.fromkeys(names, [0, 1])})
    assert abs(model(np.ones((1, 20), np.float32)).item() - 20**12) <= model.report.bound < 1e-5 * 20**12
    assert len(rounds) < 100


@pytest.mark.parametrize(("tolerance", "norm"), [("1e-30", "max"), ("1e-30", "l1"), ("1e-11", "max")])
def test_a_tolerance_below_rounding_is_refused(tolerance, norm):
    with pytest.raises(UnmetError, match="rounding the exact answer to float32") as caught:
        qnetc.build({"function": "sin(x*y) + y", "domain": SQUARE, "tolerance": tolerance, "norm": norm})
    assert ("float64" in caught.value.hint) == (tolerance == "1e-11")
    require_above_rounding(target("Max(x, 0*y)", SQUARE, tolerance=tolerance, norm=norm))  # its answers are floats


def test_the_range_of_an_inner_quantity_heeds_a_time_limit():
    with within(-1), pytest.raises(OutOfTimeError):
        target("(x + y + 1)^200", SQUARE)


def test_an_overflow_names_what_overflows():
    with pytest.raises(InputError, match="a part of the formula reaches"):
        target("sqrt(exp(x) + exp(y))", {"x": [0, 100], "y": [0, 100]})
    for end, helps in ((100, True), ("inf", False)):
        with pytest.raises(InputError, match="the target reaches") as caught:
            target("exp(x)", {"x": [0, end]})
        assert ("float64" in caught.value.hint) == helps


def test_a_long_chain_keeps_few_results_at_once():
    formula, alive, counts = ex.variable(0), weakref.WeakSet(), []
    for _ in range(100):
        formula = ex.call("sin", formula * formula)

    class Result:
        pass

    def rule(node, args):
        alive.add(result := Result())
        counts.append(len(alive))
        return result

    ex.fold([formula], rule)
    assert len(counts) > 200 and max(counts) <= 4
