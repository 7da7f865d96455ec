"""`let` with arguments, sums and products, and C's spellings mean what their written-out forms mean."""

import re

import pytest
import sympy

from qnetc.core.formula.expr import Expr
from qnetc.core.targets.tables.named import scope_of
from qnetc.errors import InputError
from qnetc.readers.spec import read_spec, read_stored


def resolved(function, let=None) -> Expr:
    spec = read_spec({"function": function, "let": let or {}, "domain": {"x": [1, 2], "y": [1, 2]}})
    spec = read_stored(spec.document, "stored")
    return scope_of(spec).value(spec.formulas[0])


x, y, n, t = sympy.symbols("x y n t")


@pytest.mark.parametrize(
    ("function", "let", "meaning"),
    [
        ("f(x) + 2f(y)", {"f(t)": "t*exp(t)"}, "x*exp(x) + 2*(y*exp(y))"),
        ("f(y, x)", {"f(x, y)": "x(y + 1)"}, "y*(x + 1)"),
        ("f(y)", {"a": "sin(x)", "f(x)": "a*x"}, "sin(x)*y"),
        ("f(y)", {"a": "integrate(exp(s*x), (s, 0, 1))", "f(x)": "a*x"}, "integrate(exp(s*x), (s, 0, 1))*y"),
        ("g(x)", {"t": "5", "f(u)": "t*u", "g(t)": "f(t + 1)"}, "5*(x + 1)"),
        ("gamma(x) + sp.gamma(y)", {"gamma(v)": "1/v"}, "1/x + gamma(y)"),
        ("f(2, x)", {"f(n, z)": "besselj(n, z)"}, "besselj(2, x)"),
        ("where(low(x), x, y)", {"low(t)": "t < 1.5"}, "where(x < 1.5, x, y)"),
        ("solve(f(w) == x, w, 0, 3)", {"f(t)": "t*exp(t)"}, "solve(w*exp(w) == x, w, 0, 3)"),
        (
            "integrate(f(s), (s, 0, x))",
            {"f(t)": "integrate(exp(s*t), (s, 0, 1))"},
            "integrate(integrate(exp(s*t), (s, 0, 1)), (t, 0, x))",
        ),
        ("f(x)", {"f(t)": "diff(t*x, t)"}, "x"),
        ("f(2*y)", {"f(t)": "diff(sin(t), t)"}, "cos(2*y)"),
        (sympy.Function("f")(x), {sympy.Function("f")(t): sympy.sin(t)}, "sin(x)"),
        ("Sum(x^n/factorial(n), (n, 0, 3))", {}, "1 + x + x^2/2 + x^3/6"),
        ("Product[x + n, {n, 1, 3}]", {}, "(x + 1)*(x + 2)*(x + 3)"),
        ("Sum(term, (k, 1, N))", {"N": "2", "term": "sin(k*x)"}, "sin(x) + sin(2*x)"),
        ("Sum(f(k), (k, -1, 0))", {"f(k)": "exp(x + k)"}, "exp(x - 1) + exp(x)"),
        ("x*Sum(i*binomial(j, i), (i, 0, j), (j, 1, 3))", {}, "17*x"),
        ("Sum(x, (n, 1, 0)) + Product(x, (n, 1, 0))", {}, "1"),
        (sympy.Sum(sympy.sin(n * x), (n, 1, 2)), {}, "sin(x) + sin(2*x)"),
        (sympy.Product(x + n, (n, 1, 2)), {}, "(x + 1)*(x + 2)"),
        ("powf(x, 0.5f)*expf(-1.f*y) + 1e-3F*fabsf(M_PI)", {}, "x^0.5*exp(-y) + 0.001*abs(pi)"),
        (sympy.hyper([1, 2], [3], x) + sympy.LambertW(y, -1), {}, "hyp2f1(1, 2, 3, x) + lambertw(y, -1)"),
        ("lambertw(x, 0)", {}, "lambertw(x)"),
        ("0.5f", {"f": "x"}, "x/2"),
        ("jax.scipy.special.erf(x) + jax.scipy.stats.norm.cdf(y)*jax.numpy.pi", {}, "erf(x) + norm.cdf(y)*pi"),
    ],
)
def test_meaning(function, let, meaning):
    assert resolved(function, let) == resolved(meaning)


_DOUBLING = {"f0(t)": "sin(t)"} | {f"f{k + 1}(t)": f"f{k}(sin(t)) + f{k}(cos(t))" for k in range(25)}
_CHAIN = {"f0(t)": "sin(t)"} | {f"f{k + 1}(t)": f"f{k}(t)" for k in range(500)}


@pytest.mark.parametrize(
    ("function", "let", "cause"),
    [
        ("f(x, y)", {"f(t)": "t"}, "f takes 1 argument, not 2"),
        ("f", {"f(t)": "t"}, "has no argument"),
        ("f(x)", {"f(t)": "f(t)"}, "uses itself"),
        ("f(x)", {"f(t)": "g(t)", "g(t)": "t"}, "defined later"),
        ("f(x, y)", {"f(t, t)": "t"}, "repeats a name"),
        ("f(x)", {"f": "1", "f(t)": "t"}, "repeats a name"),
        ("x", {"f()": "1"}, "cannot name an argument"),
        ("x", {"f(a": "1"}, "never closed"),
        ("g(x)", {"f(u)": "t*u", "g(t)": "f(t)"}, "unknown name 't'"),
        ("f25(x)", _DOUBLING, "limit of 100,000"),
        ("f500(x)", _CHAIN, "nesting limit of 32"),
        ("Sum(x^n, (n, 0, oo))", {}, "finite ends"),
        ("Sum(x^n, (n, 0, y))", {}, "a constant is needed"),
        ("Sum(x^n, (n, 0, 2.5))", {}, "whole numbers"),
        ("Sum(x^n, (n, 3, 0))", {}, "below the first"),
        ("Sum(x, (n, 0, 1e9))", {}, "limit of 2,500 terms"),
        ("Sum(x, (x, 0, 2))", {}, "also a variable"),
        ("lambertw(x, 1)", {}, "branches 0 and -1"),
        ("hyp1f1(1, -2, x)", {}, "not supported"),
        ("hyp2f1(1, y, 2, x)", {}, "must be a constant"),
        ("jax.nn.gelu(x)", {}, "unknown name"),
    ],
)
def test_refusals(function, let, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        resolved(function, let)
