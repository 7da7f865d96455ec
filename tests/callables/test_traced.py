"""NumPy code is proved as the formula that it computes, and whatever that formula would misstate is sampled."""

import math
import pickle
import re
from functools import lru_cache

import numpy as np
import pytest
from scipy import special

import qnetc
from qnetc.callables.traced import traced_spec
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.readers.tracing.names import FORMS, SEVERAL
from qnetc.readers.tracing.tape import UntracedError


def traced(function, dtype="float32", **domain):
    """This already holds the formula, in exact arithmetic, against real calls."""
    spec = {"function": function, "domain": domain or {"x": [0.1, 0.9]}, "dtype": dtype}
    return traced_spec(read_spec(spec)).document


def masked(x):
    out = np.zeros_like(x)
    low = x < 0.5
    out[low] = np.sin(x[low])
    out[~low] += 2
    return out


def in_place(x):
    y = x
    y += 1
    return x * y


K = np.arange(1, 4)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x: 1 - (x - 2) / (3 * x) ** -2.0, "1 - (x - 2)/(3*x)^(-2)"),
        (lambda x: (-x) ** 2 - -(x**2) + (x**3) ** x, "(-x)^2 - (-x^2) + (x^3)^x"),
        (lambda x: x ** (1 / 3) / (2 * np.pi) + np.e**x * 1e-7, "x^(1/3)/(2*pi) + e^x*1e-07"),
        (
            lambda x: np.where((x > 0.3) & ~(x >= 0.7), x % 0.25, 1),
            "where(x > 0.3 and not (x >= 0.7), np.mod(x, 0.25), 1)",
        ),
        (lambda x: (x > 0.5) * x + (x > 0.2), "where(x > 0.5, x, 0) + where(x > 0.2, 1, 0)"),
        (lambda x: np.clip(x, 0.3, np.inf) + x.clip(max=0.5), "Max(x, 0.3) + Min(x, 0.5)"),
        (lambda x: np.polyval([2, 0, 1], x), "(2*x + 0)*x + 1"),
        (lambda x: np.exp(np.asarray(x)), "exp(x)"),
        (lambda x: np.sum(np.sin(K * x) / K), "sin(1*x)/1 + sin(2*x)/2 + sin(3*x)/3"),
        (lambda x: special.lambertw(x).real, "lambertw(x, 0)"),
        (lambda x: np.stack([x, 2 * x], axis=-1), {"y0": "x", "y1": "2*x"}),
        (lambda x: (np.cos(x), 1), {"y0": "cos(x)", "y1": "1"}),
        ({"s": np.sin, "g": special.gammaln}, {"s": "sin(x)", "g": "gammaln(x)"}),
        (in_place, "x*(x + 1)"),
    ],
)
def test_the_formula(function, text):
    assert traced(function)["function"] == text


@pytest.mark.parametrize(
    "function",
    [
        masked,
        np.sinc,
        lambda x: np.linalg.norm([x, 1 - x], axis=0),
        np.polynomial.Chebyshev([1, 2, 3], domain=[0, 1]),
        lambda x: np.select([x < 0.4, x < 0.6], [x, 2], 3),
        lambda x: np.piecewise(x, [x < 0.6, x < 0.4], [np.sin, 2, 3]),
        lambda x: np.interp(x, [0.2, 0.5, 0.6], [1, -1, 4]),
        lambda x: np.round(x, 1) + np.copysign(2, x - 0.5) + np.i0(x) + special.zeta(x + 1) + special.zeta(x + 1, 2),
        lambda x: special.beta(x, 2) + special.rgamma(x) + special.entr(x) + special.rel_entr(x, 3),
        lambda x: special.chdtr(3, x) + 2 * special.chdtrc(5, x),
        *(getattr(special, name) for name in SEVERAL),
    ],
)
def test_other_idioms(function):
    found = traced(function)
    assert re.search(r"\bx\b", str([found["function"], found.get("let")]))


@pytest.mark.parametrize("name", [name for name in FORMS if hasattr(np, name) or hasattr(special, name)])
def test_each_ufunc_means_the_same_in_a_formula(name):
    ufunc = getattr(np, name, None) or getattr(special, name)
    leading, shift = (2, 3, 4)[: getattr(ufunc, "nin", 1) - 1], name == "arccosh"
    assert "x" in traced(lambda x: ufunc(*leading, x + shift))["function"]


def test_shared_parts_get_names_and_declared_names_hide_nothing():
    def function(e, gamma, u1, pi):
        for _ in range(2):
            e = np.sin(e) * np.sin(e)
        return 1e-5 * e + special.gamma(gamma) * u1 + pi * np.pi

    found = traced(function, e=[0, 1], gamma=[1, 2], u1=[0, 1], pi=[0, 1])
    assert found["let"] == {"u2": "sin(e)", "u3": "sin(u2*u2)"}
    assert found["function"] == "0.00001*(u3*u3) + np.gamma(gamma)*u1 + pi*np.pi"


def swallowing(x):
    try:
        return 5 if abs(x - 0.5) < 1e-9 else x
    except Exception:
        return x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: 1 if x > 0.3 else x, "branches"),
        (swallowing, "branches"),
        (math.exp, "plain float"),
        (lambda x: x - np.mean(x), "calls mean"),
        (lambda x: special.struve(0, x), "calls struve"),
        (lambda x: x.astype(np.float32), "float32"),
        (lambda x: abs(np.exp(1j * x)), "complex"),
        (lru_cache(np.exp), "TypeError"),
        (lambda x: x + isinstance(x, float | np.ndarray), "differ"),
        (lambda x: x + 1e-3 * np.random.default_rng().random(), "differ"),
        (lambda x: (x + 1e17) - 1e17, "differ"),
        (lambda x: sum(x for _ in range(10**9)), "limit of 50,000"),
    ],
)
def test_what_is_not_traced(function, reason):
    with pytest.raises(UntracedError, match=reason):
        traced(function)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("threshold", [0.3, 0.1, np.float32(0.3)])
def test_a_threshold_has_its_own_float_on_the_right_side(dtype, threshold):
    def step(x):
        return np.where(x < threshold, 0, 1) + np.where(x <= threshold, 0, 2)

    model = qnetc.build({"function": step, "domain": {"x": [0, 1]}, "tolerance": 1e-3, "dtype": dtype})
    x = np.nextafter(dtype(threshold), np.array([0, threshold, 1], dtype))
    assert model.report.verdict == "proved" and np.allclose(model(x), step(x.astype(float)), atol=1e-3)


def test_a_remainder_jumps_where_numpys_does():
    model = qnetc.build({"function": lambda x: x % 0.1, "domain": {"x": [0.35, 0.65]}, "tolerance": 1e-3})
    assert model.report.verdict == "proved" and abs(model(0.5) - 0.5 % 0.1) < 1e-3


def test_four_variables_are_proved_and_judged(holds):
    def function(a, b, c, d):
        return np.exp(-a * b) + np.clip(c, 0.2, 0.7) * special.erf(d)

    spec = {"function": function, "domain": dict.fromkeys("abcd", (0, 1)), "tolerance": 1e-4}
    model = qnetc.build(spec)
    holds(model, function, *np.random.default_rng(0).random((4, 5000)), absolute=1e-4)
    assert model.report.verdict == qnetc.verify(model).verdict == qnetc.verify(model, spec).verdict == "proved"
    assert qnetc.verify(model, {**spec, "function": lambda *x: function(*x) + 1e-3}).verdict == "refuted"
    with pytest.raises(InputError, match="cannot be traced, since it needs an argument as a plain float"):
        qnetc.build({**spec, "function": lambda a, b, c, d: math.exp(a) + b + c + d})


def test_a_kernel_has_a_slope_and_travels():
    kernel = qnetc.kernel({"function": lambda x: (1 - np.cos(x)) / x**2, "domain": {"x": [0, 2]}, "tolerance": 1e-4})
    assert kernel.report.verdict == "proved" and abs(pickle.loads(pickle.dumps(kernel))(np.zeros(1)) - 0.5) < 1e-4
    assert abs(kernel.diff()(np.float32([1])) - (math.sin(1) - 2 + 2 * math.cos(1))) < 1e-3


def test_a_formula_that_does_not_build_is_sampled():
    report = qnetc.build(
        {"function": lambda x: np.minimum(1 / x, 2), "domain": {"x": [-1e-300, 1]}, "tolerance": 1e-3}
    ).report
    assert report.verdict == "measured" and "its formula does not build" in report.message
