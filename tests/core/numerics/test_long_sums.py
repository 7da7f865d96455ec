"""No sum spends more of the checker's own roundings than UP covers: a long one is a bound even with no UP at all."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from qnetc.core.check import adjoint, algebra, cover, relative, rules, schedule
from qnetc.core.check.relative import Mixed
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Step, Value
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import FORMATS, SHORT_SUM, UP, UP_ROUNDINGS, summed
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program
from qnetc.core.targets import envelope

SINGLE, UNIT = FORMATS["float32"], Fraction(1, 2**53)
TERMS = np.array([1.0, *[2.0**-53] * SHORT_SUM])  # from the left, each addition loses all of its term
EXACT = 1 + SHORT_SUM * UNIT
BOXES = np.ones((1, 2))  # with two columns, NumPy adds rows in turn, and not pairwise


@pytest.fixture(autouse=True)
def without_up(monkeypatch):
    for module in (adjoint, algebra, cover, envelope, relative, rules, taylor):
        monkeypatch.setattr(module, "UP", 1.0)


def is_bound(found):
    return EXACT <= Fraction(float(np.min(found))) <= EXACT * (1 + Fraction(1, 10**10))


def test_up_covers_its_budget_and_many_short_sums_fit_in_that():
    assert Fraction(UP) * (1 - (UP_ROUNDINGS + 1) * UNIT) >= 1 and 64 * SHORT_SUM <= UP_ROUNDINGS


@pytest.mark.parametrize("terms", [SHORT_SUM + 1, 2 * 10**6, 2 * 10**7, 2**50])
def test_a_long_sum_pays_for_itself(terms):
    assert Fraction(summed(1.0, terms)) * (1 - 2 * terms * UNIT) >= 1


def test_sums_over_a_polynomial():
    p = {k << 8 | 1: c for k, c in enumerate(TERMS)}
    assert is_bound(taylor.norm(p)) and is_bound(taylor.spread(p))
    assert is_bound(taylor.multiply(p, {1: np.float64(1)}, 0, 0.0)[1])
    assert is_bound(taylor.mean_magnitude({0: 1.0} | {k << 8: c for k, c in means()}))


def means():
    """Terms whose means are the small ones of TERMS."""
    return ((k, 2.0**-53 * (k % 256 + 1) * (k // 256 + 1)) for k in range(1, SHORT_SUM + 1))


def long_dot(weights):
    program = Program(SINGLE)
    inputs = [program.append(Op.INPUT, data=k) for k in range(len(weights))]
    return Schedule(program, [program.append(Op.DOT, inputs, tuple(weights))])


def test_the_weights_of_a_dot():
    weights = long_dot([1.5, *0.75 * TERMS[1:]]).groups[-1].weights
    for own in (weights.magnitudes, weights.inexact):
        assert Fraction((own @ np.ones(len(TERMS))).item()) >= Fraction(3, 2) + (EXACT - 1) * 3 / 4


def test_errors_that_are_summed_backwards():
    dot = long_dot(np.ones(len(TERMS)))
    steps = [Step((), TERMS[:, None] * BOXES, 0), Step((), 0, 0)]
    assert is_bound(adjoint.error_of(dot.roots[0], dot, steps, 2))


def test_errors_are_not_summed_backwards_through_too_many_readers(monkeypatch):
    program = Program(SINGLE)
    inputs = [program.append(Op.INPUT, data=k) for k in range(8)]
    layer = [program.append(Op.DOT, inputs, (3.0,) * 8) for _ in range(10)]
    for budget, is_deep in ((11, True), (10, False)):
        monkeypatch.setattr(schedule, "UP_ROUNDINGS", budget)
        assert Schedule(program, layer).is_deep == is_deep


def test_signed_errors_and_selections():
    own, zero = rules.Rules(SINGLE, 1, True, 0.0), 0 * BOXES
    total, noisy = Value(zero, zero, {}, zero), Value(zero, zero, {}, BOXES, TERMS[:, None, None] * BOXES, zero)
    own._track_signs(total, [(None, noisy)], zero, False)
    long = Value(zero, zero, dict(enumerate(TERMS)), zero)
    assert is_bound(total.error)
    assert is_bound(own.where(None, Value(zero, BOXES, {}), long, Value(zero, zero, {}, zero)).error)


def test_the_terms_of_a_discrepancy():
    own = SimpleNamespace(_leaves=[], _doubts=[], _format=SINGLE)
    assert is_bound(algebra.Discrepancy._bound(own, [], [(term, []) for term in TERMS], {}))


def test_absolute_parts_of_relative_errors():
    values = [Value(BOXES, BOXES, {})] * len(TERMS)
    assert is_bound(relative._sum(TERMS, [Mixed(1.0, 0.0)] * len(TERMS), values, SINGLE, 0).absolute)


def test_the_oscillations_of_many_slices():
    assert is_bound(envelope._Modulus(np.full(len(TERMS), np.inf), TERMS).at(np.ones(1)))


def test_a_mean_over_many_boxes(monkeypatch):
    monkeypatch.setattr(cover, "shares", lambda problem, boxes: 1.0)
    domain = taylor.Boxes(np.float32([[0]]), np.float32([[len(TERMS)]]), SINGLE)
    ledger = cover.Cover(SimpleNamespace(domain=domain, over_reals=False, bound=None), 1.0)
    ledger._bounded, ledger._errors = domain[[0] * len(TERMS)], (TERMS[:, None] * BOXES).T
    ledger.settle()
    assert is_bound(ledger._error)
