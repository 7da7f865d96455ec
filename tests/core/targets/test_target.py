import math

import numpy as np
import pytest

from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target


def target(formula, domain=(0, 1), kind="function", **keys):
    return Target(read_spec({kind: formula, "domain": {"x": list(domain)}, **keys}))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("2^3^2 x", 256),
        ("-x^2", -0.25),
        ("diff(x^3 sin(x), x, 2)", 3 * math.sin(0.5) + 1.5 * math.cos(0.5) - math.sin(0.5) / 8),
        ("loggamma(x) - gammaln(x) + LGAMMA(x)", math.lgamma(0.5)),
        ("log(x + 1, 2) + E^x", math.log2(1.5) + math.exp(0.5)),
        ("legendre(2, x) + hermite(3, x)", -0.125 - 5),
        ("Min(x, 0.25, 3) + Max(x, 1 - 2x)", 0.75),
        ("Piecewise((1, 0.2 < x < 0.4), (2, (x > 0.9) | (x >= 0.5)), (3, True))", 2),
        ("(" * 199 + "x" + "+0)" * 199, 0.5),
    ],
)
def test_meaning(formula, value):
    assert target(formula, (0.25, 1)).values(np.array([[0.5]]))[0].item() == pytest.approx(value, 1e-7)


@pytest.mark.parametrize(("test", "at_zero", "beside"), [("<", 0, 1), ("<=", 1, 1), ("==", 1, 0)])
def test_a_condition_compares_the_limit(test, at_zero, beside):
    values, _ = target(f"where(sin(x)/x {test} 1, 1, 0)", (-1, 1)).values(np.float32([[-1e-45, 0, 1e-45]]))
    assert values[0].tolist() == pytest.approx([beside, at_zero, beside], abs=1e-7)


def test_a_declared_variable_wins_over_a_built_in_name():
    spec = read_spec({"function": "gamma*E", "domain": {"gamma": [0, 9], "E": [0, 9]}})
    assert Target(spec).values(np.array([[2.0], [3.0]]))[0].item() == pytest.approx(6)


def test_chebyshev_coefficients_are_on_the_domain():
    series = target({"coefficients": [1, 0, "pi"], "basis": "chebyshev"}, (2, 6), "polynomial")
    assert series.values(np.array([[4.0, 6.0]]))[0][0] == pytest.approx([1 - math.pi, 1 + math.pi])


def test_ends_go_to_the_nearest_float_unless_the_target_is_undefined_there():
    assert target("x", (0, 0.3)).domain.high.item() > 0.3
    assert 0.2999999 < target("sqrt(0.3 - x)", (0, 0.3)).domain.high.item() < 0.3


@pytest.mark.parametrize(
    ("formula", "domain", "pattern"),
    [
        ("1/(x - 0.3)", (0, 1), "unbounded near x = 0.3"),
        ("1/x", (-1, 1), "1/x is unbounded near x = 0"),
        ("1/(x^2 - 2)", (0, 2), "unbounded near x = 1.41421"),
        ("tan(x)", (0, "pi/2"), "unbounded near x = 1.5707"),
        ("sqrt(sin(x))", (0, 4), "sqrt.* is undefined"),
        ("Piecewise((1, x < 0.5))", (0, 1), "no branch"),
        ("exp(x)", (0, 200), "range of float32"),
        ("sinc(x)", (0, 1), r"sin\(pi\*x\)"),
        ("lgama(x)", (1, 2), "did you mean lgamma"),
        ("besselj(x)", (1, 2), "takes 2 arguments"),
        ("x + (x < 1)", (0, 1), "condition"),
        ("x/0", (0, 1), "divides by zero"),
        ("x + sqrt(-1)", (0, 1), "no finite real value"),
        ("(x + 1)^5000", (0, 1), "limit"),
        ("x + 9^9^9", (0, 1), "limit"),
        ("x", (1, 1), "empty or reversed"),
        ("x", (0, 1e39), "range of float32"),
    ],
)
def test_refusals(formula, domain, pattern):
    with pytest.raises(InputError, match=pattern):
        target(formula, domain)
