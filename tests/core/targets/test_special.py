"""The cut of all floats into regular stretches and special runs."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest

from qnetc.core.numerics.formats import FORMATS
from qnetc.core.targets import Allowance
from qnetc.core.targets.every_float import cut_floats
from qnetc.core.targets.statement import resolved
from qnetc.readers import read_spec
from qnetc.targets.guide import Proposals

INF, NAN, FORMAT = np.inf, np.nan, FORMATS["float32"]


def cut(function, low="-inf", high="inf"):
    spec = read_spec({"function": function, "domain": {"x": [low, high]}, "outside": "ieee"})
    statement = resolved(spec, Proposals())[2]
    with np.errstate(all="ignore"):
        return cut_floats(statement, Allowance(0, 1e-6), ())


@pytest.mark.parametrize(
    ("function", "domain", "answers"),
    [
        ("erfc(x)", (), {-INF: 2, INF: 0, 1e-45: None}),
        ("erfinv(x)", (), {-1: -INF, 1: INF, 1 - 2**-24: None, 1 + 2**-23: NAN, INF: NAN}),
        ("log1p(x)", (), {-1: -INF, -1 - 2**-23: NAN, INF: INF, 3e38: None}),
        ("log(x)", (0, 5), {0: -INF, 1e-40: NAN, 2**-126: None, 5: None, 5.000001: NAN, INF: NAN}),
        ("log(x)", (), {0: -INF, -1e-45: NAN, -INF: NAN}),
        ("(x - 1)*zeta(x)", (1, 2), {1: 1}),
        ("sqrt(x)", (), {0: 0, -1e-45: NAN, 1e-40: NAN}),
        ("x/(1 + x)", (), {-1: NAN, -INF: 1, INF: 1}),
        ("1/x^2", (), {0: INF, 1e-40: INF, -1e-20: INF, 1e-19: None}),
        ("-1/(x - 2)^2", (0, 3), {2: -INF, 2.001: None}),
        ("sin(x)/x", (-1, "inf"), {0: None, INF: 0}),
        ("sin(x)", (0, "inf"), {INF: NAN}),
        ("atan(log(x))", (1, "inf"), {INF: np.float32(np.pi / 2)}),
        ("log(x) - log(2*x)", (1, "inf"), {INF: NAN}),  # unbounded terms alone make no infinity
        ("Piecewise((1, x < 0), (2, True))", (-1, 1), {-1e-45: None, 0: None, 1e-45: None}),
        ("x/abs(x)", (-1, 1), {0: NAN, 1e-45: None}),
        ("sqrt(x^2 - 1)", (-2, 2), {0.5: NAN, 1: None, -1: None}),
        ("acos(log2(x))", (0.25, 4), {0.5 - 2**-25: NAN, 0.5: None, 2: None, 2 + 2**-22: NAN}),
        ("acos(log2(x) + 1e-100)", (1, 4), {2 - 2**-23: None, 2: NAN}),
        ("lambertw(x/E)", (-2, -0.5), {-1 - 2**-23: NAN, -1: None}),
    ],
)
def test_each_float_is_in_one_part_of_the_right_kind(function, domain, answers):
    line = cut(function, *domain)[1]
    parts = sorted([(*ends, None) for ends in line.stretches] + [(r.low, r.high, r.value) for r in line.runs[:-1]])
    assert parts[0][0] == -INF and parts[-1][1] == INF and np.isnan(line.runs[-1].low)
    assert all(FORMAT.after(left[1]) == right[0] for left, right in zip(parts, parts[1:], strict=False))
    for x, expected in answers.items():
        (value,) = (value for low, high, value in parts if low <= np.float32(x) <= high)
        np.testing.assert_equal(value, expected)


def test_overflow_starts_within_the_tolerance_of_the_largest_float():
    ((_, last),) = cut("x^3", 1)[1].stretches
    assert Fraction(last) ** 3 < FORMAT.largest <= Fraction(float(FORMAT.after(last))) ** 3 * Fraction(1 + 1e-6)


def test_a_pole_between_floats_parts_two_stretches():
    (_, below), (above, _) = cut("tan(x)", 1, 2)[1].stretches
    assert below < mpmath.pi / 2 < above == FORMAT.after(below)


def test_a_limit_that_is_no_float_carries_its_distance():
    run = cut("atan(x)", 0)[1].runs[-2]
    assert 0 < abs(mpmath.pi / 2 - run.value) <= run.doubt * (1 + 1e-8) < 6e-8


@pytest.mark.parametrize(("function", "tinies"), [("exp(x)", 2), ("x", 4), ("10*x", 40)])
def test_the_tolerance_allows_for_flushing(function, tinies):
    spec, line = cut(function, -1, 1)
    assert spec.tolerance.absolute == tinies * FORMAT.tiny and line.stretches == [(-1, 1)]


@pytest.mark.parametrize(
    ("function", "domain", "said"),
    [
        ("zeta(x) - 1/(x - 1)", (1, 2), "x = 1 gives NaN"),
        ("1/log(x)", (0, 0.5), "subnormal"),
        ("1/(x - 1)", (0, 2), ""),
    ],
)
def test_a_nan_that_may_hide_a_limit_is_remarked_on(function, domain, said):
    remarks = cut(function, *domain)[1].remarks
    assert said in " ".join(remarks) and bool(remarks) == bool(said)
