"""Floats, polynomials, balls and Taylor models, against exact rational arithmetic."""

import itertools
import operator
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from oracles.emulator import exact
from oracles.judge import value_at

from qnetc.core.numerics import taylor
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import FORMATS, float_above
from qnetc.core.numerics.rationals import in_work_format
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.envelope import RangeMaximum

COUNT, EPS, SINGLE = 150, np.finfo(float).eps, FORMATS["float32"]
CORNERS = list(itertools.product([1, -1], repeat=2))


def polynomial(seed, degree=2):
    """Coefficients of very different sizes, so that sums round."""
    rng = np.random.default_rng(seed)
    keys = [taylor.monomial(e) for e in np.ndindex(degree + 1, degree + 1) if sum(e) <= degree]
    return {key: rng.normal(size=COUNT) * 2.0 ** (-40 * rng.integers(2, size=COUNT)) for key in keys}


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_directed_rounding(format):
    rng = random.Random(0)
    for _ in range(200):
        value = Fraction(rng.randint(-(10**30), 10**30), 3 * 10**30) * Fraction(rng.choice([1, format.tiny, 1e30]))
        low, high = format.down(value), format.up(value)
        assert low <= value <= high
        assert format.count_between(low, high) <= 1
        assert abs(exact(format.nearest(value)) - value) == min(value - exact(low), exact(high) - value)
        assert float_above(value) >= value


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("value", [fmpq(1, 3), fmpq(-7, 10**400), fmpq(1, 10**5000), 1 + fmpq(1, 10**400), fmpq(5)])
def test_a_rational_is_within_its_stated_distance(format, value):
    near, distance = in_work_format(value, format)
    assert abs(exact(near) - Fraction(int(value.p), int(value.q))) <= exact(distance)


def test_a_box_lies_within_its_frame():
    low, high = np.sort(np.random.default_rng(0).normal(size=(2, 1, COUNT)) ** 9, axis=0)
    boxes = taylor.Boxes(low, high, SINGLE)
    for a, b, centre, radius in zip(*(map(exact, v[0]) for v in (low, high, boxes.centre, boxes.radius)), strict=True):
        assert centre - radius <= a
        assert b <= centre + radius


@pytest.mark.parametrize("order", [None, 1, 2, 4], ids=["sum", "cut at 1", "cut at 2", "whole product"])
def test_sums_and_products_state_what_they_lose(order):
    a, b = polynomial(1), polynomial(2)
    result, lost = taylor.multiply(a, b, order, EPS) if order else taylor.add(a, b, EPS)
    for k, t in itertools.product(range(COUNT), CORNERS):
        true = (operator.mul if order else operator.add)(value_at(a, t, (k,)), value_at(b, t, (k,)))
        assert abs(value_at(result, t, (k,)) - true) <= exact(lost[k] * taylor.UP)


@pytest.mark.parametrize("degree", [1, 4])
def test_ranges_of_a_polynomial(degree):
    p, error = polynomial(3, degree), np.where(np.arange(COUNT) % 2, 0.5, 0)
    (low, high), largest = taylor.enclosure(p, error, EPS), taylor.largest_magnitude(p, EPS)
    for k, t in itertools.product(range(COUNT), [*CORNERS, (0, 1), (Fraction(2, 3), 0)]):
        value = value_at(p, t, (k,))
        assert exact(low[k]) + exact(error[k]) <= value <= exact(high[k]) - exact(error[k])
        assert abs(value) <= exact(largest[k])


def test_a_chebyshev_polynomial_is_seen_to_be_small():
    coefficients = np.polynomial.chebyshev.cheb2poly([0] * 9 + [1])
    assert 1 <= taylor.largest_magnitude({taylor.monomial([n]): c for n, c in enumerate(coefficients)}, EPS) < 1.001


def test_the_mean_of_a_monomial():
    assert 1 / 6 <= taylor.mean_magnitude({taylor.monomial([1, 2]): np.float64(-1)}) < 1.001 / 6


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
@pytest.mark.parametrize(("size", "share"), [(1, 0), (1, 0.4), (1e-160, 0)])
def test_balls_hold_every_result(operation, size, share):
    middles = np.random.default_rng(0).normal(size=(2, COUNT)) * size
    a, b = (Balls(middle, np.abs(middle) * share) for middle in middles)
    result = operation(a, b)
    for k, sides in itertools.product(range(COUNT), CORNERS):
        ends = (exact(v.middle[k]) + side * exact(v.radius[k]) for v, side in zip((a, b), sides, strict=True))
        assert abs(operation(*ends) - exact(result.middle[k])) <= exact(result.radius[k])


@pytest.mark.parametrize("name", ["add", "multiply"])
@pytest.mark.parametrize(("size", "share"), [(1, 0), (1, 0.4), (1e-170, 0)])
def test_models_hold_every_result(name, size, share):
    middles = np.random.default_rng(0).normal(size=(2, COUNT)).astype(np.float32).astype(float) * size
    middles[1] *= 1 + 1e-9
    ends = [np.sort([m, m * (1 + share)], axis=0) for m in middles]
    a, b = (
        TaylorModel({0: m}, (high - low) * taylor.UP, low, high) for m, (low, high) in zip(middles, ends, strict=True)
    )
    result = getattr(TaylorArithmetic(SINGLE, 2), name)(a, b)
    for k in range(COUNT):
        for x, y in itertools.product(*(map(exact, end[:, k]) for end in ends)):
            true = x + y if name == "add" else x * y
            assert exact(result.low[k]) <= true <= exact(result.high[k])
            assert abs(true - exact(result.polynomial[0][k])) <= exact(result.error[k])


@pytest.mark.parametrize(
    ("low", "high"), [(fmpq(1, 3), fmpq(1, 3)), (fmpq(1), fmpq(3, 2)), (fmpq(1), 1 + fmpq(1, 2**70))]
)
def test_the_model_of_a_constant(low, high):
    model = TaylorArithmetic(SINGLE, 2).constant(low, high)
    for end in (Fraction(int(v.p), int(v.q)) for v in (low, high)):
        assert exact(model.low) <= end <= exact(model.high)
        assert abs(end - exact(model.polynomial[0])) <= exact(model.error)


def test_range_maxima():
    values = np.random.default_rng(0).normal(size=19)
    first, last = np.indices((19, 19)).reshape(2, -1)
    expected = [values[a : b + 1].max(initial=-np.inf) for a, b in zip(first, last, strict=True)]
    assert RangeMaximum(values).over(first, last).tolist() == expected
