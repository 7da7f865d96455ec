"""Interval arithmetic with exact ends, against rationals."""

import itertools

import pytest
from flint import arb, fmpq

from qnetc.core.numerics import intervals
from qnetc.core.numerics.intervals import INF, NEG_INF
from qnetc.core.numerics.precision import precision

ENDS = [NEG_INF, arb(-7), arb(-0.3), arb(0), arb(0.1), arb(3), INF]
INTERVALS = [(a, b) for a, b in itertools.combinations_with_replacement(ENDS, 2) if a < b or a.is_finite()]
POINTS = [fmpq(-(10**30)), fmpq(-1, 10**30), fmpq(1, 10**30), fmpq(10**30), *(end.fmpq() for end in ENDS[1:-1])]


def holds(interval, x):
    low, high = interval
    return (low.fmpq() <= x if low.is_finite() else low < 0) and (x <= high.fmpq() if high.is_finite() else high > 0)


def points_of(interval):
    return [x for x in POINTS if holds(interval, x)]


@pytest.mark.parametrize(("rule", "exact"), [(intervals.plus, fmpq.__add__), (intervals.times, fmpq.__mul__)])
def test_sums_and_products_hold_every_pair_of_points(rule, exact):
    for a, b in itertools.product(INTERVALS, repeat=2):
        with precision(10):
            found = rule(a, b)
        assert all(holds(found, exact(x, y)) for x in points_of(a) for y in points_of(b)), (a, b)


def test_reciprocals_and_magnitudes_hold_every_point():
    for a in INTERVALS:
        with precision(10):
            inverse, size = intervals.reciprocal(a), intervals.magnitudes(*a)
        assert all(holds(inverse, 1 / x) for x in points_of(a) if x), a
        assert all(holds(size, abs(x)) for x in points_of(a)), a
