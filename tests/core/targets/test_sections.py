"""Formulas of many branches or terms: right at every break, and in about linear time."""

import random
import re
from fractions import Fraction

import numpy as np
import pytest
from oracles import cases, judge, long_targets
from oracles.emulator import exact

from qnetc.core.formula import series
from qnetc.errors import InputError

KINKS = " + ".join(f"abs(u - {k / 4 + 0.1:.2f})*exp(-u/{k + 1})" for k in range(10))
STAIRS = ", ".join(f"({k} + u, u < {k + 1}/4)" for k in range(12))


def case_of(formula, dtype="float32", **keys):
    return cases.formula_case([formula], [[0, 4]], dtype, **{"tolerance": 1e-5, **keys})


def require_true_values(case):
    """At the numbers in the formula, which include its breaks, at the floats beside them, and at random."""
    target = judge.target_of(case)
    dtype = target.format.dtype
    marks = np.array([*re.findall(r"\d+\.\d+", case.spec["function"]), *target.atlas.breaks], dtype)
    x = np.concatenate([marks, target.format.before(marks), target.format.after(marks), target.sample_points(40)[0]])
    x = np.unique(x[(x >= 0) & (x <= 4)])
    (values,), (doubts,) = target.values(x[None])
    for at, value, doubt in zip(x, values, doubts, strict=True):
        assert abs(exact(value) - case.truth([exact(at)])[0]) <= exact(doubt) + Fraction(1, 2**200), at
    assert np.median(doubts) < 8 * target.format.unit
    return target


@pytest.mark.parametrize("make", [long_targets.piecewise, long_targets.envelope, long_targets.kernel_sum])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_values_at_every_break(make, dtype):
    require_true_values(case_of(make(random.Random(dtype), 10), dtype))


def test_every_break_is_found_and_no_other():
    breaks = require_true_values(case_of(f"Piecewise({STAIRS}, (0, True))")).atlas.breaks
    assert breaks.tolist() == [k / 4 for k in range(1, 13)]


def test_a_kink_at_which_two_cells_meet_is_a_break():
    case = cases.formula_case([f"{KINKS} + abs(u*(u - 0.001))"], [[-1, 4]], "float32", tolerance=1e-5)
    assert 0 in judge.target_of(case).atlas.breaks


def test_a_branch_that_is_narrow_or_barely_ahead_is_kept():
    lines = ", ".join(f"{k}*u/2 - {k}**2/16" for k in range(12))
    require_true_values(case_of(f"Max({lines}, 2.6 - 4000*(u - 1.515)**2, 0.5*u - 0.0624)"))


def test_terms_that_a_summary_would_blur_are_expanded_in_full():
    faint = "1e-20*sin(3*u) + 1e-20*cos(5*u) + 1e-20*exp(u)"  # far below the tolerance, until it is scaled
    require_true_values(case_of(f"({KINKS})/9 + sin(1e20*({faint})/9)"))


def test_a_distance_is_rewritten_only_if_it_is_one():
    require_true_values(case_of(f"{KINKS} + sqrt(2*(u - 1.3)**2) + sqrt((u - 2.2)**2 + 0.001)"))


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (f"Piecewise({STAIRS})", "no branch of Piecewise applies at u = [34]"),
        (f"{KINKS} + 1/(u - 2.77)", "unbounded near u = 2.77"),
        ("Max(" + ", ".join(f"{k}*u" for k in range(1, 12)) + ", log(3.5 - u) - 99)", r"log\(.*u = (3.5|4)"),
    ],
)
def test_a_fault_is_reported_in_the_users_terms(formula, cause):
    with pytest.raises(InputError, match=cause):
        judge.target_of(case_of(formula))


def peaks(_, count):
    return " + ".join(f"exp(-({count}*u/2 - {2 * k})**2)" for k in range(count))


@pytest.mark.parametrize(("make", "few"), [(long_targets.piecewise, 12), (long_targets.kernel_sum, 12), (peaks, 40)])
def test_the_work_grows_about_linearly(make, few, monkeypatch):
    calls, rule, work = [], series.Expansion.apply, []
    monkeypatch.setattr(series.Expansion, "apply", lambda *args: calls.append(1) or rule(*args))
    for count in (few, 3 * few):
        judge.target_of(case_of(make(random.Random(0), count)))
        work.append(len(calls))
        calls.clear()
    assert work[1] < 4.5 * work[0]


def test_the_values_of_a_long_smooth_sum():
    require_true_values(case_of(long_targets.smooth_sum(random.Random(0), 36)))


def test_each_term_of_a_long_sum_has_its_limit():
    centres = np.arange(33) / 8
    target = judge.target_of(case_of(" + ".join(f"sin(3*(u - {c}))/(u - {c})" for c in centres)))
    truth = 3 * np.sinc(3 * (centres[:, None] - centres) / np.pi).sum(axis=1)
    np.testing.assert_allclose(target.values(np.float32([centres]))[0][0], truth, rtol=1e-7)
