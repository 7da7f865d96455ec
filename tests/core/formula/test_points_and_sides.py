"""Each evaluator at a tie, on a single point and on a region that ends there. The values are worked out by hand."""

import numpy as np
import pytest
from flint import arb, fmpq

from qnetc.core.formula.bounds import Limits, bound, value_at
from qnetc.core.formula.derivative import differentiate
from qnetc.core.formula.evaluation import evaluate
from qnetc.core.formula.existence import opened_at_ties
from qnetc.core.formula.leading_order import Fault, leading_orders
from qnetc.core.formula.plain_intervals import Intervals
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.coupled.formulas import CoupledFormulas
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets.guide import Proposals

ZERO, SINGLE = fmpq(0), FORMATS["float32"]


@pytest.fixture(autouse=True)
def _enough_bits():
    with precision(128), np.errstate(all="ignore"):
        yield


def normal_form(formula, is_open=False):
    spec = read_spec({"function": formula, "domain": {"x": [-1, 1], "y": [-1, 1]}})
    node = Scope.of(spec.inputs, spec.let, spec.formulas).value(spec.formulas[0])
    return opened_at_ties(node) if is_open else node


def at_zero(node):
    found = value_at([node], ZERO, 1, "never")
    return found if isinstance(found, Fault) else [float(end) for end in found[0]]


def by_series(node, low, high):
    found = leading_orders([node], fmpq(low), fmpq(high), ZERO).bounds(node)
    return (-np.inf, np.inf) if isinstance(found, Fault) else found


def by_intervals(node, low, high):
    return evaluate([node], Intervals({0: (arb(low), arb(high))}))[0]


def by_taylor_models(node, low, high):
    box = Boxes(np.float32([[low]]), np.float32([[high]]), SINGLE)
    evaluator = CoupledFormulas([], ["x"], box, Proposals()).evaluator
    model = evaluator.model(node, [tm.sweeping(box.low[0], box.high[0], 0, SINGLE)])
    return model.low[0], model.high[0]


@pytest.mark.parametrize("enclose", [by_series, by_intervals, by_taylor_models])
@pytest.mark.parametrize(
    ("formula", "low", "high", "values"),
    [
        ("where(x > 0, 1, 2)", 0, 1, (1, 2)),
        ("where(x <= 0, 1, 2)", 0, 1, (1, 2)),
        ("where(x < 0, 1, 2)", -1, 0, (1, 2)),
        ("where(sqrt(x) <= 0, 1, 2)", 0, 1, (1, 2)),
        ("where(Max(x, x^2*9 - 1, 0*x) <= 0, 1, 2)", 0, 1, (1, 2)),
        ("where(Max(x - 1/2, 0) <= 0, 1, 2)", 0, 1, (1, 2)),
        ("floor(x)", 0, 1, (0, 1)),
    ],
)
def test_a_region_that_ends_at_a_tie_holds_the_value_there(enclose, formula, low, high, values):
    least, most = enclose(normal_form(formula), low, high)
    assert not any(least > value or most < value for value in values)


@pytest.mark.parametrize("enclose", [by_series, by_taylor_models])
@pytest.mark.parametrize(("formula", "left"), [("where(x < 0, 1, 2)", 1), ("floor(x)", -1), ("floor(cbrt(x))", -1)])
def test_an_open_tie_alone_does_not_tell_which_side_counts(enclose, formula, left):
    least, most = enclose(normal_form(formula, is_open=True), 0, 0)
    assert not (least > left or most < left)


@pytest.mark.parametrize(
    ("formula", "closed", "from_the_right"),
    [("floor(-x)", 0, -1), ("where(sqrt(x) > 0, 1, 2)", 2, 1), ("sign(x)", 0, 1)],
)
def test_a_closed_tie_has_its_own_value_and_an_open_one_that_of_a_side(formula, closed, from_the_right):
    assert at_zero(normal_form(formula)) == [closed] * 2
    assert at_zero(normal_form(formula, is_open=True)) == [from_the_right] * 2


def test_a_derivative_leaves_closed_a_tie_in_another_variable():
    assert at_zero(differentiate(normal_form("y*where(x > 0, 1, 2)"), 1)) == [2, 2]


@pytest.mark.parametrize(
    ("formula", "right"),
    [("where(x > 0, 1, 0) + 1/x - cos(x)/x", 0), ("where(x > 0, 3, 2)*sin(x)/x", 2), ("sign(x)*abs(x)/x", 1)],
)
def test_a_step_keeps_its_value_if_the_other_parts_have_one_limit(formula, right):
    assert at_zero(normal_form(formula)) == pytest.approx([right] * 2)


def test_bounds_up_to_a_tie_hold_the_value_at_it():
    ((low, high),) = bound([normal_form("where(x > 0, 1, 2)")], ZERO, fmpq(1), ZERO, "never")
    assert low <= 1 and high >= 2


@pytest.mark.parametrize(
    "formula", ["where(x > 0, 1, sqrt(-1 - x))", "Piecewise((1, x > 0))", "sqrt(where(x > 0, 1, -1))"]
)
def test_a_branch_with_no_value_at_the_tie_borrows_none_from_beside_it(formula):
    for node in (normal_form(formula), normal_form(f"sin(x)/x + {formula}")):
        assert isinstance(bound([node], ZERO, fmpq(1, 2), ZERO, "never"), Fault)
        assert isinstance(at_zero(node), Fault)
        assert isinstance(bound(Limits(ZERO, "never").filled([node], 1), ZERO, ZERO, ZERO, "never"), Fault)


def test_a_derivative_does_not_enter_an_integral_whose_jump_moves():
    with pytest.raises(InputError, match="branches move"):
        differentiate(normal_form("integrate(where(t^3 + t < x, 1, 0), (t, 0, 1))"), 0)


def test_a_derivative_opens_a_tie_inside_a_definition():
    """At 0 the integral is 1/4, which is neither its limit from the left nor that from the right."""
    node = normal_form("integrate(exp(x*t^2)*where(x == 0, t^3, t), (t, 0, 1))")
    least, most = by_series(opened_at_ties(node), 0, 0)
    assert at_zero(node) == pytest.approx([1 / 4] * 2) and least <= 1 / 2 <= most


@pytest.mark.parametrize(("formula", "right"), [("lambertw(x - exp(-1))", -1), ("acos(log2(2 + x))", 0)])
def test_an_argument_counts_as_at_the_end_of_a_domain_only_if_it_is(formula, right):
    assert at_zero(normal_form(formula)) == pytest.approx([right] * 2)
    assert isinstance(at_zero(normal_form(formula.replace("x", f"(x {'-' if right else '+'} 1e-60)", 1))), Fault)
