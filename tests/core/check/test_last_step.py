"""Ulps and the last rounding, against exact rational arithmetic."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from qnetc.core.check.cover import Bounds
from qnetc.core.check.last_step import kept
from qnetc.core.numerics.formats import EDGE_FORMATS, FORMATS
from qnetc.core.targets import Allowance
from qnetc.core.targets.promise import Promise, linear_spec
from qnetc.readers import read_spec

SINGLE = FORMATS["float32"]
LAYOUTS = {"float16": (11, -14), "bfloat16": (8, -126), "float32": (24, -126), "float64": (53, -1022)}


def ulp(value, name):
    digits, lowest = LAYOUTS[name]
    exponent = math.frexp(value)[1] - 1 if value else lowest
    exponent -= Fraction(2) ** exponent > abs(value)
    return Fraction(2) ** (max(exponent, lowest) - digits + 1)


def rounded(value, name):
    return round(value / ulp(value, name)) * ulp(value, name)


def after(promise, allowance, error, least, most):
    """The bound and the share of the promise, for one box."""
    low = max(least, -most, 0)
    error, allowed, least, most = (np.array([[float(n)]]) for n in (error, allowance.at(low), least, most))
    with np.errstate(all="ignore"):
        bounds = kept(promise, allowance, SINGLE, Bounds(error, allowed, error), least, most)
    return bounds.error.item(), bounds.ratio(bounds.error).item()


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_ulp_steps_at_each_power_of_two_and_has_a_floor(name):
    format = EDGE_FORMATS[name]
    powers = [format.tiny / 4, format.tiny, 2 * format.tiny, 1.0, 1024.0]
    for value in (0.0, format.largest, *powers, *(math.nextafter(p, 0) for p in powers)):
        assert Fraction(float(format.ulp(value))) == ulp(Fraction(value), name)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
def test_no_value_in_a_box_is_worse_than_the_box(name):
    rng, format = random.Random(0), EDGE_FORMATS[name]
    for _ in range(80):
        scale = rng.choice([1, 1, format.tiny * 2]) if name == "float16" else 1
        low = scale * rng.choice([0, 1, 1 - format.unit / 2, rng.random()])
        high = max(low, scale / 64) * rng.choice([1 + format.unit / 4, 1.5, 2, 3, 40])
        parts = [format.unit * rng.choice([0, 0.1, 4]) * size for size in (scale, 1)]
        promise = Promise(*parts, rng.choice([0.6, 3, 0.1 * (not any(parts))]) or 0.01, format)
        allowance = Allowance(*(format.unit * rng.choice([1e-4, 0.1, 3]) * size for size in (scale, 1)))
        sign = rng.choice([1, -1])
        bound, ratio = after(promise, allowance, allowance.at(high), *sorted([sign * low, sign * high]))
        used = allowance.at(high) / allowance.at(low)
        steps = [Fraction(scale) * Fraction(2) ** k for k in range(-8, 8)]
        near = [p - k * ulp(p, name) / 4 for p in steps if low <= p <= high for k in (0, Fraction(1, 999), 1, 1.5, 3)]
        for f in map(Fraction, (low, high, *near)):
            if not low <= f <= high:
                continue
            allowed = (
                Fraction(promise.absolute) + Fraction(promise.relative) * f + Fraction(promise.ulps) * ulp(f, name)
            )
            most = Fraction(min(allowance.at(high), used * allowance.at(float(f))))
            for v in (f + most * Fraction(k, 4) for k in (-4, -3, 2, 3, 4)):
                error = abs((v if name == "float32" else rounded(v, name)) - f)
                assert error <= bound
                assert error <= ratio * allowed


@pytest.mark.parametrize(
    ("promise", "allowance", "worst"),
    [
        (Promise(0, 0, 1, SINGLE), Allowance(16 * SINGLE.unit, SINGLE.unit), 9),  # just below 2
        (Promise(16 * SINGLE.unit, 0, 1, SINGLE), Allowance(1e-30, SINGLE.unit), 0.5),  # just below 16
        (Promise(0, 2.0**-10, 0, EDGE_FORMATS["float16"]), Allowance(1e-30), 0.5),  # at each power of two
    ],
)
def test_the_worst_share_is_at_a_step(promise, allowance, worst):
    error, least, most = (np.array([[n]]) for n in (allowance.at(17), 1.5, 17.0))
    bounds = kept(promise, allowance, SINGLE, Bounds(error, error, error), least, most)
    assert bounds.ratio(bounds.error).item() == pytest.approx(worst, 1e-6)


def test_a_value_that_may_round_to_infinity_has_no_bound():
    promise, allowance = Promise(0, 0, 1, EDGE_FORMATS["float16"]), Allowance(1.0)
    assert after(promise, allowance, 1, 65000, 65518)[1] < 1
    assert after(promise, allowance, 1, 65000, 65519) == (math.inf, math.inf)
    assert after(promise, allowance, 1, -65519, -65000) == (math.inf, math.inf)


def test_a_subnormal_bfloat16_may_be_flushed():
    value = SINGLE.tiny * 0.99
    bound, ratio = after(Promise(0, 0, 1, EDGE_FORMATS["bfloat16"]), Allowance(1e-50), 1e-50, value, value)
    assert bound >= value
    assert ratio >= value / 2.0**-133


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_linear_tolerance_is_below_the_ulps(name):
    spec = read_spec({"function": "x", "domain": {"x": [0, 1]}, "dtype": name, "tolerance": {"ulp": 3}})
    line = linear_spec(spec).tolerance
    assert line.relative > 0
    for f in map(Fraction, (0, EDGE_FORMATS[name].tiny, 1, math.nextafter(2, 0))):
        assert line.absolute + line.relative * f <= 3 * ulp(f, name)
