"""The answers of a comparison, from the signs of its argument."""

import operator

import pytest

from qnetc.core.formula import expr as ex
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.ties import Signs, Truth, conjunction, decide, negation, signs_at_tie

TESTS = {MathOp.LESS: operator.lt, MathOp.AT_MOST: operator.le, MathOp.EQUAL: operator.eq}
TRUE, FALSE, LACKING = Truth(True, False), Truth(False, True), Truth(False, False, True)


def comparison(op, is_open):
    return ex.Expr(op, (ex.variable(0),), is_open)


@pytest.mark.parametrize("op", TESTS)
@pytest.mark.parametrize(
    ("signs", "when_closed", "when_open"),
    [
        (Signs(negative=True), [-1], [-1]),
        (Signs(positive=True), [1], [1]),
        (Signs(zero=True), [0], [0]),
        (Signs(negative=True, touching=True), [-1, 0], [-1]),
        (Signs(positive=True, touching=True), [0, 1], [1]),
        (Signs(tied=True), [0], [-1, 0, 1]),
    ],
)
def test_a_comparison_gives_what_python_does_on_the_values_that_count(op, signs, when_closed, when_open):
    for is_open, values in ((False, when_closed), (True, when_open)):
        answers = {TESTS[op](value, 0) for value in values}
        truth = decide(comparison(op, is_open), signs)
        assert truth == (True in answers, False in answers, False)
        assert truth.decided == (answers.pop() if len(answers) == 1 else None)


@pytest.mark.parametrize("slope", [1, -1])
@pytest.mark.parametrize("side", [1, -1])
def test_an_open_comparison_of_a_line_takes_the_side_that_counts(slope, side):
    for is_open, value in ((True, slope * side), (False, 0)):
        for op, test in TESTS.items():
            node = comparison(op, is_open)
            assert decide(node, signs_at_tie(node, slope > 0, side < 0)).decided == test(value, 0)


def test_a_condition_that_may_have_no_value_is_not_decided():
    truth = decide(comparison(MathOp.LESS, False), Signs(negative=True, undefined=True))
    assert truth.decided is negation(truth).decided is conjunction([TRUE, truth]).decided is None


def test_a_condition_that_fails_spares_the_others_a_value():
    assert conjunction([FALSE, LACKING]).decided is False
    assert conjunction([TRUE, LACKING]).may_lack and conjunction([Truth(True, True), LACKING]).may_lack
