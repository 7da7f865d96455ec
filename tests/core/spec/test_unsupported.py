import numpy as np
import pytest
from scipy import special, stats

import qnetc
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target


def target(formula, **keys):
    return Target(read_spec({"function": formula, "domain": {"x": [0.25, 0.75]}, **keys}))


@pytest.mark.parametrize(
    ("formula", "cause", "hint"),
    [
        ("sum(x**n for n in range(5))", "sum takes a term", "write Sum("),
        ("exp(1j*x)", "unknown name 'j'", "no complex numbers"),
        ("exp(I*x)", "unknown name 'I'", "no complex numbers"),
        ("exp(x).real", "'.real'", "no complex numbers"),
        ("t.logcdf(x, 3)", "unknown function 't.logcdf'", "t.cdf, t.sf"),
        ("stats.lomax.sf(x, 2)", "unknown function 'lomax.sf'", "have norm, t, gamma, chi2, beta"),
        ("x.exp()", "no methods", "exp(x)"),
        ("tf.exp(x)", "unknown name 'tf.exp'", "not run as code"),
        ("scipy.constants.h*x", "unknown name 'scipy.constants.h'", "under let"),
        ("np.interp(x, [0, 1, 2], [1, 2, 4])", "unknown function 'interp'", "`tables`"),
        ("max([x, 1, 2])", "no lists", "an argument of its own"),
        ("1.0L*x", "unknown name 'L'", "no suffix"),
        ("1d-3*x", "unknown name 'd'", "1e-3"),
        ("x > 0 ? x : 0", "unexpected '?'", "where("),
        ("sin^2(x)", "no argument", "sin(x)^2"),
        ("x.x", "unexpected '.'", "write * for a product"),
    ],
)
def test_the_message_names_the_real_cause(formula, cause, hint):
    with pytest.raises(InputError) as caught:
        target(formula)
    assert cause in caught.value.cause
    assert hint in caught.value.hint


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("gamma(x + 1)", special.factorial(0.5)),
        ("gamma(3 + 1)/(gamma(x + 1)*gamma(3 - x + 1))", special.binom(3, 0.5)),
        ("-digamma(1)*x", np.euler_gamma / 2),
        ("solve(t.cdf(y, 3) == x + 1/8, y, -5, 5)", stats.t.ppf(0.625, 3)),
    ],
)
def test_what_a_hint_says_to_write_has_that_value(formula, truth):
    assert target(formula).values(np.float32([[0.5]]))[0].item() == pytest.approx(truth, rel=1e-6)


def test_such_a_name_may_be_the_users_own():
    tables = {"interp": {"samples": [[0, 0], [1, 2]], "interpolation": "linear"}}
    spec = {"function": "interp(x) + 2j + Piecewise([x, x < 1], [0, True])", "domain": {"x": [0, 0.75]}}
    assert qnetc.build(spec | {"let": {"j": 3}, "tables": tables})(0.5) == pytest.approx(7.5)
