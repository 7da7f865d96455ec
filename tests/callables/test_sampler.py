"""The stand-in alone, which needs no network."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy import special

from qnetc.callables.sampler import Sampler
from qnetc.core.notes import collecting_notes
from qnetc.errors import InputError, UnmetError
from qnetc.readers import read_spec
from qnetc.readers.spec import with_stand_in
from qnetc.targets import Target

NOISE = np.random.default_rng(0)


def sampled(function, tolerance=1e-5, dtype="float32", **domain):
    domain = domain or {"x": [-1, 1]}
    spec = read_spec({"function": function, "domain": domain, "tolerance": tolerance, "dtype": dtype})
    with np.errstate(all="ignore"):
        return Target(with_stand_in(spec, Sampler(spec).stand_in()))


def in_place(x):
    x[x < 0] *= 2
    return x


@pytest.mark.parametrize(
    "function, truth",
    [
        (math.erf, special.erf),
        (in_place, lambda x: np.where(x < 0, 2 * x, x)),
        (lambda x: x - np.mean(x) + 1, np.ones_like),  # on arrays it means something else
        (lambda x: np.linalg.norm([x, 1]), lambda x: np.hypot(x, 1)),
        (lambda x: Fraction(x) ** 2, np.square),
        (lambda x: (np.sin(x), 1), lambda x: [np.sin(x), np.ones_like(x)]),
        (lambda x: np.power.outer(x, range(7)), lambda x: np.power.outer(x, range(7)).T),
    ],
)
def test_ways_of_being_called(function, truth):
    x = np.linspace(-1, 1, 999)
    assert np.abs(sampled(function).values(x[None])[0] - truth(x)).max() < 1e-7


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda y, x: x - y, ""),
        (lambda x, scale=1, *, y: x - scale * y, ""),
        (lambda a, b: a - b, ""),
        (np.subtract, ""),
        (lambda y, t: y - t, "x as y, y as t"),
        (lambda y, x, /: y - x, "x as y, y as x"),
    ],
)
def test_arguments_go_by_name_if_all_can(function, words):
    with collecting_notes() as notes:
        target = sampled(function, x=[0, 1], y=[0, 1])
    assert abs(target.values(np.array([[0.75], [0.25]]))[0] - 0.5) < 1e-9
    assert [line.partition(": ")[2] for line in notes] == [words] * bool(words)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_jumps_are_found_to_the_float_and_kinks_nearly(dtype):
    target = sampled(lambda x: np.where(x > -0.3, np.sign(x), np.exp(x)) + abs(x - 0.7), 1e-6, dtype)
    *jumps, kink = target.atlas.breaks
    near = np.dtype(dtype).type(-0.3)
    first = near if float(near) > -0.3 else np.nextafter(near, near + 1)
    assert jumps == [first, 0, np.finfo(dtype).smallest_subnormal] and abs(kink - 0.7) < 2e-7


def test_a_smooth_function_has_no_breaks_even_beside_its_zero():
    assert not len(sampled(np.log, {"rel": 1e-5}, x=[1e-3, 1e3]).atlas.breaks)


@pytest.mark.parametrize("centre", [-0.83, 0.0123, 0.4567])
def test_a_narrow_peak_is_seen(centre):
    target = sampled(lambda x: x + np.exp(-(((x - centre) / 1e-4) ** 2)))
    assert abs(target.values(np.array([[centre]]))[0] - centre - 1) < 1e-6


def test_an_end_goes_inward_only_where_there_is_no_value():
    domain = sampled(lambda x: math.sqrt(x - 0.7), 1e-3, x=[0.7, 1.1]).domain
    assert domain.low == np.nextafter(np.float32(0.7), np.float32(1)) and domain.high == np.float32(1.1)


@pytest.mark.parametrize(
    "function, words, low, high",
    [
        (lambda x: math.log(0.5 - x), "raises ValueError", 0.5, 1),
        (lambda x: np.sin(x) / x, "returns NaN", 0, 0),
        (lambda x: np.ma.masked_greater(x, 0.9), "returns NaN", 0.9, 1),
        (lambda x: np.where(x > 0.9, np.inf, x), "returns inf", 0.9, 1),
        (lambda x: np.exp(100 * x), "beyond the range of float32", 0.88, 1),
        (np.emath.sqrt, "complex", -1, 0),
        (lambda x: x if x < 0.9 else None, "NoneType", 0.9, 1),
        (lambda x: "1.5", "type str", -1, 1),
        (lambda x: np.eye(2), "shape (2, 2)", -1, 1),
        (lambda x: [x, x] if x < 0.9 else x, "2 numbers elsewhere", 0.9, 1),
        (lambda x, y: x, "called as f(x)", -1, 1),
        (lambda x: x + 1e-3 * NOISE.normal(), "two calls differ", -1, 1),
        (lambda x: x + 1e-3 * np.sin(1e12 * x) * (x > 0.5), "noisy", 0.5, 1),
        (lambda x: 1 / (x - 0.3), "unbounded", 0.2999, 0.3001),
    ],
)
def test_a_fault_is_named_with_its_point(function, words, low, high):
    with pytest.raises(InputError, match=re.escape(words)) as caught:
        sampled(function, {"abs": 1e-5, "rel": 1e-5})
    assert low <= float(caught.value.cause.rpartition("x = ")[2]) <= high


def test_what_cannot_be_resolved_is_refused(monkeypatch):
    square = {"x": [0, 1], "y": [0, 1.3]}
    with pytest.raises(InputError, match="jumps along a curve"):
        sampled(lambda x, y: x * x + y * y < 0.5, **square)
    with pytest.raises(UnmetError, match="use dtype: float64"):
        sampled(np.hypot, 1e-10, **square)
    monkeypatch.setattr("qnetc.core.spec.limits.CALLS", (0, 50_000))
    with pytest.raises(InputError, match="limit of 50,000 calls.* near x = "):
        sampled(np.maximum, **square)
