"""Jumps between the cells of an atlas, at points where a formula has two limits and no value."""

import math
from fractions import Fraction

import numpy as np
import pytest

import qnetc
from qnetc.building.advice.obstacles import require_reachable
from qnetc.core.check.relative import Condition, Mixed
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.envelope import Envelope
from qnetc.core.targets.rounded_radial import RoundedRadial
from qnetc.errors import QnetcError
from qnetc.readers import read_spec
from qnetc.targets import Target

SINGLE = FORMATS["float32"]
SQUARE = {"x": [-2, 2], "y": [-2, 2]}


def steps(*cells, breaks=()):
    """An envelope of constants, each (start, end, value, remainder, smooth)."""
    starts, ends, values, remainders, smooth = map(np.array, zip(*cells, strict=True))
    coefficients = np.stack([values, 0 * values]).astype(float)[None]
    axis = Axis.of(starts.astype(float), ends.astype(float), SINGLE)
    return Envelope(Atlas(SINGLE, [axis], coefficients, remainders[None].astype(float), smooth, np.array(breaks)))


def one(*numbers):
    return (np.array([float(number)]) for number in numbers)


@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_jump_counts_between_any_two_cells(left, right, sign):
    envelope = steps((-1, 0, -sign, 0, left), (0, 1, sign, 0, right))
    for low, high in [(-1e-9, 1e-9), (-1, 1), (-1e-9, 0), (0, 1e-9)]:
        assert 2 <= envelope.drift(*one(low, high, 1e-30)) < 2.001
        least, most = envelope.range(*one(low, high))
        assert least <= -1 < 1 <= most
    assert envelope.drift(*one(1e-9, 1, 1e-9)) < 1e-12


def test_a_jump_may_hide_in_the_remainders_at_a_break():
    cells = (-1, 0, 0, 0.01, True), (0, 1, 0, 0.01, True)
    assert steps(*cells, breaks=[0]).drift(*one(-1e-9, 1e-9, 2e-9)) >= 0.02
    assert steps(*cells).drift(*one(-1e-9, 1e-9, 2e-9)) < 1e-8


def test_an_unknown_distance_is_not_taken_for_none():
    assert steps((-1, 0, 0, 0, True), (0, 1, 1, 0, True)).drift(*one(-1, 1, math.nan)) >= 1


def test_jumps_add_up():
    envelope = steps(*((k, k + 1, k, 0, True) for k in range(4)))
    assert envelope.slopes(*one(0.5, 3.5))[2] >= 3


@pytest.mark.parametrize(("before", "after", "low", "high"), [(0, 5, -1, 0), (5, 0, 0, 1), (0, 0, -1, 1)])
def test_a_value_at_one_point_counts(before, after, low, high):
    envelope = steps((-1, 0, before, 0, True), (0, 0, 3, 0, False), (0, 1, after, 0, True))
    assert envelope.range(*one(low, high))[1] >= 3
    assert envelope.drift(*one(low, high, 1e-30)) >= 3


@pytest.mark.parametrize(
    "cells", [[(-1, 0, 0, 0, True), (0, 1, 3, 0, True)], [(-1, 0, 3, 0, True), (0, 1, 0, 0, True)]]
)
def test_a_value_at_one_point_may_differ_from_its_only_neighbour(cells):
    (other,) = (cell for cell in cells if cell[2] == 0)
    envelope = steps(*sorted([other, (0, 0, 3, 0, False)]))
    assert envelope.drift(*one(*other[:2], 1e-30)) >= 3


def test_a_jump_counts_in_a_relative_error():
    condition = Condition(steps((-1, 0, 4, 0, True), (0, 1, 5, 0, True)))
    low, high, error = one(-1e-9, 1e-9, 2e-9)
    assert 5 / 4 - 1 <= condition.drift(low, high, Mixed(error, 0 * error), error) < 0.32


@pytest.mark.parametrize(("formula", "jump"), [("(U)/abs(U)", 2), ("atan(1/(U))", math.pi)])
def test_formulas_that_jump_where_they_are_undefined(formula, jump):
    def target(kind, quantity, domain, **keys):
        return Target(read_spec({kind: formula.replace("U", quantity), "domain": domain, **keys}))

    (stage,) = target("function", "x^2 + y^2 - 1", SQUARE).superposition.enclosures
    assert stage.envelope.drift(*one(-1e-7, 1e-7, 1e-7)) >= jump
    rounded = RoundedRadial(target("radial", "r - 1", {"r": [0, 2]}, dimension=2).atlas, 2)
    at_one = np.ones((1, 1), np.float32)
    assert rounded.enclose(Boxes(at_one, at_one, SINGLE))[0][1] >= jump


def test_a_jump_along_a_circle_is_not_proved():
    x, y = np.float32([0.28, 0.96])
    assert Fraction(float(x)) ** 2 + Fraction(float(y)) ** 2 < 1 == x * x + y * y  # so the value is -1, and not 1
    with pytest.raises(QnetcError, match=r"bound reached is 2\b.*the target jumps"):
        qnetc.build({"radial": "(r - 1)/abs(r - 1)", "domain": {"r": [0, 2]}, "dimension": 2, "tolerance": 1e-3})


def test_a_jump_along_a_curve_is_refused_before_any_search_unless_it_is_small():
    def target(formula):
        return Target(read_spec({"function": formula, "domain": SQUARE, "tolerance": 1e-3}))

    with pytest.raises(QnetcError, match="jumps by 2 along a curve"):
        require_reachable(target("(x^2 + y^2 - 1)/abs(x^2 + y^2 - 1)"))
    for formula in ("1e-4*(x + y)/abs(x + y)", "1e3*abs(x + y)", "y*x/abs(x)"):
        require_reachable(target(formula))
    with pytest.raises(QnetcError, match="rounding the exact answer"):  # steep, but no jump
        require_reachable(target("1e4*abs(x + y)"))


def test_the_mean_error_along_a_jump_on_a_circle_is_counted():
    """The quantity is -(i² + j²)·2^-46 where i + j = 16, which the sum of the squares rounds away."""
    ends, quantity = [1, "1 + 2^-19"], "(2 + 2^-18 - x^2 - y^2)"
    spec = {"function": f"{quantity}/abs{quantity}", "domain": {"x": ends, "y": ends}, "norm": "l1", "tolerance": 3}
    model = qnetc.build(spec | {"method": "superposition"})
    i, j = np.indices((17, 17)).reshape(2, -1)
    share = np.where(i % 16, 1, 0.5) * np.where(j % 16, 1, 0.5) / 256
    computed = model(np.float32(1 + np.stack([i, j], axis=1) * 2.0**-23)).ravel()
    assert 0 < (np.abs(computed - np.where(i + j < 16, 1, -1)) * share).sum() <= model.report.bound


@pytest.mark.parametrize(("formula", "value"), [("atan(1/(-x^2 - y^2))", -1)])
def test_a_jump_beyond_the_quantitys_range_is_no_part_of_the_formula(formula, value):
    found, error = Target(read_spec({"function": formula, "domain": SQUARE})).values(np.zeros((2, 1), np.float32))
    assert abs(found - value * math.pi / 2) <= error + 1e-15 < 1e-6
