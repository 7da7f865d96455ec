"""Atlases, envelopes and superpositions of formulas, against mpmath."""

import random
from fractions import Fraction

import numpy as np
import pytest
from oracles import cases, judge
from oracles.emulator import exact
from soak import trials

from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.envelope import Envelope
from qnetc.core.targets.rounded_radial import RoundedRadial

SINGLE = FORMATS["float32"]


def case_of(formula, domain, dtype="float32", tolerance=1e-6):
    return cases.formula_case([formula], domain, dtype, tolerance=tolerance)


def limit_of(formula):
    """The formula, a hair to the right of each point, where it has no removable singularity."""
    truth = cases.meaning(formula)
    return lambda row: truth([row[0] or Fraction(1, 2**1000)])


@pytest.mark.parametrize("seed", range(25))
def test_random_targets(seed):
    assert trials.enclosure(seed) == "bounded"


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize(
    ("formula", "special"),
    [
        ("abs(u - 0.3) + Max(u, 0.5)", 0.3),
        ("Piecewise((u, u < 0.5), (2, u == 0.5), (-u, True))", 0.5),
        ("Piecewise((1, u <= 0.1), (exp(u), True))", 0.1),
        ("sqrt(1 - u**2)", 1),
        ("sin(u)/u", 0),
        ("u*log(u)", 0),
        ("expm1(u - 1/3)/(u - 1/3)", 1 / 3),
    ],
)
def test_atlases_at_kinks_jumps_root_ends_and_limits(formula, special, dtype):
    target, truth, format = judge.target_of(case_of(formula, [[0, 1]], dtype)), limit_of(formula), FORMATS[dtype]
    steps = np.array([0, 1, -1, 2, -2, 1000, -1000, 2**20, -(2**20)])
    points = np.clip(format.from_ordinal(format.ordinal(special) + steps), 0, 1)
    for x, (value,), (error,) in zip(points, *(a.T for a in target.values(points[None])), strict=True):
        assert abs(exact(value) - truth([exact(x)])[0]) <= exact(error) + Fraction(1, 2**250) < 1e-6
    assert judge.check_enclosure(target, truth, random.Random(0), 30) >= 30


def test_an_atlas_counts_its_own_rounding_and_keeps_to_its_cells():
    rng = np.random.default_rng(0)
    axis = Axis.of(np.array([0.1, 0.7]), np.array([0.7, 0.9]), SINGLE)
    atlas = Atlas(SINGLE, [axis], rng.normal(size=(1, 9, 2)), np.zeros((1, 2)))
    x = rng.uniform(0.1, 0.7, (1, 100))
    values, errors = atlas.values(x)
    for k in range(100):
        t = (exact(x[0, k]) - exact(axis.centres[0])) / exact(axis.radii[0])
        true = sum(exact(c) * t**n for n, c in enumerate(atlas.coefficients[0, :, 0]))
        assert abs(exact(values[0, k]) - true) <= exact(errors[0, k])
    assert atlas.dense(Boxes(np.array([[0.6]]), np.array([[0.8]]), SINGLE))[1] == np.inf


@pytest.mark.parametrize(
    "formula", ["exp(3*u)", "sin(9*u)", "sqrt(u)", "Piecewise((u, u < 0.3), (2 - u, u < 0.31), (3, True))"]
)
def test_envelopes_bound_values_and_differences(formula):
    case, rng = case_of(formula, [[0, 1]]), np.random.default_rng(0)
    envelope = Envelope(judge.target_of(case).atlas)
    low = np.concatenate([rng.random(150), [0, 0, 0.3 - 1e-9, 0.3 - 1e-4]])
    high = np.minimum(low + np.concatenate([10 ** rng.uniform(-7, 0, 150), [1e-46, 1e-3, 2e-9, 2e-4]]), 1)
    (least,), (most,) = envelope.range(low, high)
    (drift,) = envelope.drift(low, high, (high - low) * (1 + 1e-15))
    for k, ends in enumerate(zip(low, high, strict=True)):
        a, b, between = (case.truth([exact(x)])[0] for x in (*ends, sum(ends) / 2))
        assert exact(least[k]) <= min(a, b, between) <= max(a, b, between) <= exact(most[k])
        assert abs(a - b) <= exact(drift[k])


def test_envelopes_hold_a_peak_inside_a_slice():
    least, most = Envelope(judge.target_of(case_of("sin(9*u)", [[0, 1]])).atlas).range(np.zeros(1), np.ones(1))
    assert least <= -1 < 1 <= most


@pytest.mark.parametrize("distance", [1e-12, 1e-8, 1e-4])
def test_envelopes_bound_a_step_beside_an_infinite_slope(distance):
    envelope = Envelope(judge.target_of(case_of("sqrt(abs(u)) + 9*u", [[-1, 1]])).atlas)
    drift = envelope.drift(np.array([-1.0]), np.array([1.0]), np.array([distance]))[0, 0]
    assert 1 <= drift / (distance**0.5 + 9 * distance) < 8


def test_slopes_allow_for_the_remainder():
    """The atlas holds the zero polynomial, with Lagrange's remainder for t^12."""
    axis = Axis.of(np.array([-1.0]), np.array([1.0]), SINGLE)
    atlas = Atlas(SINGLE, [axis], np.zeros((1, 2, 1)), np.ones((1, 1)), smooth=np.array([True]))
    least, most, _ = Envelope(atlas).slopes(np.array([-1.0]), np.array([1.0]))
    assert least <= -12
    assert most >= 12


@pytest.mark.parametrize(("size", "dimension"), [(1, 1), (1, 40), (2.0**-126, 3)])
def test_a_rounded_radial_covers_every_norm_that_rounds_into_the_box(size, dimension):
    axis = Axis.of(np.array([0.0]), np.array([8.0 * size]), SINGLE)
    line = np.array([axis.centres, axis.radii])[None]
    rounded = RoundedRadial(Atlas(SINGLE, [axis], line, np.zeros((1, 1)), smooth=np.array([True])), dimension)
    point = np.array([[2 * size]], np.float32)
    ((_, remainder),) = rounded.enclose(Boxes(point, point, SINGLE))
    assert remainder >= dimension * max(2 * size * SINGLE.unit, SINGLE.tiny)
    assert rounded.domain.high >= 8 * size + dimension * 8 * size * SINGLE.unit


@pytest.mark.parametrize(
    "formula",
    ["exp(u*v) - v", "abs(u - v)*u", "Piecewise((1, u < 0.3), (u, True))*v", "sqrt(u + v)*exp(1)", "(u - v)**3*sin(u)"],
)
def test_models_in_many_variables(formula):
    case = case_of(formula, [[0, 1], [0, 1]])
    assert judge.check_enclosure(judge.target_of(case), case.truth, random.Random(0), 150) == 300


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_long_polynomial_counts_the_terms_that_it_sheds(dtype):
    case = cases.formula_case(["(1 + u/3)**60 - u**41"], [[-1, 1]], dtype, tolerance=1)
    assert judge.check_enclosure(judge.target_of(case), case.truth, random.Random(0), count=200)
