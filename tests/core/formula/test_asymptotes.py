"""Each formula for a function at an infinity or at a pole, against mpmath."""

import re

import pytest
from mpmath import mp
from oracles.functions import BY_NAME

from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.functions.asymptotes import LEVELS, TAILS, beside_pole

TRUTH = {name: row.value for name, row in BY_NAME.items()} | {
    "besseli_scaled": lambda n, x: mp.exp(-x) * mp.besseli(n, x),
    "besselk_scaled": lambda n, x: mp.exp(x) * mp.besselk(n, x),
    "log_ndtr": lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
    "gammaincc": lambda a, x: mp.gammainc(a, x, regularized=True),
    "hurwitz_zeta": lambda a, x: mp.zeta(x, a),
}
NAMES = {**TRUTH, "pi": mp.pi, "abs": abs, "cospi": mp.cospi}


def at(text, x, n=0, p=0):
    return eval(text.replace("^", "**"), NAMES | {"x": x, "n": n, "p": p})


def sides(table):
    return [(name, way, text) for name, both in table.items() for way, text in zip((1, -1), both, strict=True) if text]


def orders_of(name, *orders):
    return [(n,) for n in orders] if FUNCTIONS[name].parameters else [()]


@pytest.mark.parametrize(("name", "way", "text"), sides(TAILS))
def test_a_tail_has_the_ratio_one_or_its_logarithm_has(name, way, text):
    is_exponential = re.fullmatch(r"(-|cospi\(n\)\*)?exp\(.*\)", text)
    for order in orders_of(name, 2, 3):
        with mp.workdps(30):
            x = way * mp.mpf(10) ** {"lambertw": 999, "gamma": 99, "lgamma": 99, "asinh": 99, "acosh": 99}.get(name, 4)
            right, claimed = mp.re(TRUTH[name](*order, x)), at(text, x, *order)
            assert right * claimed > 0
            assert abs((mp.log(abs(right)) / mp.log(abs(claimed)) if is_exponential else right / claimed) - 1) < 0.01


@pytest.mark.parametrize(("name", "way", "text"), sides(LEVELS))
def test_a_level_is_split_off_by_an_identity(name, way, text):
    with mp.workdps(30):
        assert abs(TRUTH[name](x := way * mp.mpf(0.7)) - at(text, x)) < 1e-25


@pytest.mark.parametrize(
    ("name", "order", "p", "side"),
    [
        *((name, (), p, side) for name in ("gamma", "lgamma", "digamma") for p in (0, -3) for side in (1, -1)),
        *(("polygamma", (n,), -1, -1) for n in (1, 2, 3)),
        *((name, (), p, -p) for name in ("atanh", "erfinv") for p in (1, -1)),
        *((name, (0,), 0, 1) for name in ("besselk", "besselk_scaled", "bessely")),
        ("log1p", (), -1, 1), ("ndtri", (), 0, 1), ("ndtri", (), 1, -1), ("ellipk", (), 1, -1), ("zeta", (), 1, -1),
        ("hurwitz_zeta", (2,), 1, 1), ("expi", (), 0, -1), ("ci", (), 0, 1), ("expint", (1,), 0, 1),
    ],
)  # fmt: skip
def test_a_pole_has_the_ratio_one(name, order, p, side):
    with mp.workdps(90):
        x = p + side * mp.mpf(10) ** -70
        assert abs(TRUTH[name](*order, x) / at(beside_pole(name, order, p), x, *order, p=p) - 1) < 0.02


@pytest.mark.parametrize(("name", "order", "p"), [("gamma", (), 1), ("besselk", (1,), 0), ("besselk", (0,), 1)])
def test_no_formula_is_given_at_another_point_or_order(name, order, p):
    assert beside_pole(name, order, p) is None
