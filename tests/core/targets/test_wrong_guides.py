"""A guide that is wrong about a solution, a section or an integral gives an error or no bound, never a false one."""

from dataclasses import replace

import numpy as np
import pytest
from flint import fmpq

from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import BadProposalError
from qnetc.core.targets.coupled import assembly as in_two_inputs
from qnetc.core.targets.coupled.formulas import BITS, CoupledFormulas
from qnetc.core.targets.univariate.assembly import assembled
from qnetc.core.targets.univariate.cells import between_neighbours, flat_cell, taylor_cell
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.readers import read_spec
from qnetc.targets.guide import Proposals

SINGLE = FORMATS["float32"]


def normal_form(formula):
    spec = read_spec({"function": formula, "domain": {"x": [1, 2], "y": [1, 2]}})
    return Scope.of(spec.inputs, spec.let, spec.formulas).value(spec.formulas[0])


def in_one_variable(formula):
    return UnivariateFormulas([normal_form(formula)], "x", SINGLE)


def boxes(*rows):
    """Each row is low x, high x, low y, high y."""
    columns = np.float32(rows).T
    return Boxes(columns[::2], columns[1::2], SINGLE)


def leaves(formula, domain, parts=None, **jobs):
    guide = Proposals()
    vars(guide).update(jobs)
    formulas = CoupledFormulas([normal_form(formula)], ["x", "y"], boxes(domain), guide)
    with np.errstate(all="ignore"), precision(BITS):
        return formulas, in_two_inputs.Leaves.of(formulas, boxes(*parts or [domain]))


@pytest.mark.parametrize("ends", [(-1.0, 1.0), (0.0, 2.0)])
def test_a_cell_must_stay_in_its_section(ends):
    whole = in_one_variable("Max(x, -1/2) - Max(x, 3/2)")
    cell = taylor_cell(whole.section(fmpq(0), fmpq(1)), *ends, 3)
    assert cell
    with pytest.raises(BadProposalError):
        assembled(whole, *ends, [cell])


def test_a_cell_must_be_of_the_same_formulas():
    with pytest.raises(BadProposalError):
        assembled(in_one_variable("sin(x)"), 0.0, 1.0, [taylor_cell(in_one_variable("cos(x)"), 0.0, 1.0, 3)])


def test_cells_must_not_run_backwards():
    formulas = in_one_variable("sin(x)")
    first, last = taylor_cell(formulas, 0.0, 2.0, 3), taylor_cell(formulas, 1.0, 3.0, 3)
    with pytest.raises(BadProposalError):
        assembled(formulas, 0.0, 3.0, [first, replace(first, low=2.0, high=1.0), last])


def test_a_gap_does_not_stand_for_the_last_float():
    formulas, below = in_one_variable("sqrt(1 - 1e-20 - x)"), float(SINGLE.before(1))
    with pytest.raises(BadProposalError):
        assembled(formulas, below, 1.0, between_neighbours(formulas, below, 1.0, is_last=False))


def test_a_flat_cell_hides_no_part_without_a_value():
    assert flat_cell(in_one_variable("sqrt(x)"), -1.0, 1.0, fmpq(1)) is None


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([(1.5, 2, 1, 2)], id="the start"),
        pytest.param([(1, 2, 1, 1.5)], id="the end"),
        pytest.param([(1, 1.5, 1, 2), (1.5 + 2**-22, 2, 1, 2)], id="one float between"),
        pytest.param([(1, 1.5, 1, 2), (1.5, 2, 1, 1.5), (1, 1.5, 1.5, 2)], id="a corner"),
    ],
)
def test_boxes_must_leave_nothing_out(parts):
    formulas, found = leaves("gammainc(x, y)", (1, 2, 1, 2), parts)
    with pytest.raises(BadProposalError):
        in_two_inputs.assembled(formulas, [found])


@pytest.mark.parametrize(
    "pieces",
    [
        pytest.param([(0.5, 1)], id="the start is missing"),
        pytest.param([(0, 0.5)], id="the end is missing"),
        pytest.param([(0, 0.25), (0.5, 1)], id="one between is missing"),
        pytest.param([(0, 0.5), (0.5, 0.5), (0.5, 1)], id="one is empty"),
        pytest.param([(0, 1e-30), (1e-30, 1)], id="a width is rounded"),
    ],
)
def test_the_pieces_of_an_integral_must_fill_its_range(pieces):
    proposal = np.zeros(len(pieces), int), *np.array(pieces, float).T
    with pytest.raises(BadProposalError):
        leaves("integrate(cos(x*t + y*t^2), (t, 0, 1))", (1, 1.1, 1, 1.1), pieces=lambda *_: proposal)


def test_an_integral_with_no_pieces_has_no_bound():
    none = np.empty(0, int), np.empty(0), np.empty(0)
    _, found = leaves("integrate(cos(x*t + y*t^2), (t, 0, 1))", (1, 1.1, 1, 1.1), pieces=lambda *_: none)
    assert not np.isfinite(found.models[0].error).any()


def near(value):
    return lambda evaluator, *_: (np.array([0]), {0: np.array([value], evaluator.format.work)})


@pytest.mark.parametrize("start", [1.001, 0.99, 0.9, 0.7, 1.3, 3])
def test_a_poor_start_gives_a_wide_enclosure_of_the_solution_or_none(start):
    (model,) = leaves("solve(u^3 + y*u == x, u, -4, 4)", (2, 2, 1, 1), root=near(start))[1].models
    assert not (model.low > 1 or model.high < 1 or abs(model.polynomial[0] - 1) > model.error)
    assert start != 1.001 or model.error < 0.002


def test_a_slope_near_a_poor_start_says_nothing_of_a_solution_far_from_it():
    """The solution is 1000 + tan(1.5625), which is over 1120."""
    formula = "solve(y*atan(u - 1000) == x, u, 900, 3000)"
    (model,) = leaves(formula, (1.5625, 1.5625, 1, 1), root=near(1000))[1].models
    assert not model.high < 1120


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize("ends", ["1.001, 4", "-4, 0.999"])
def test_a_solution_outside_its_ends_is_never_proved_whatever_the_guide_sees(sign, ends):
    formula = f"solve({sign}(u^3 + y*u - x) == 0, u, {ends})"
    _, found = leaves(formula, (2, 2, 1, 1), root=near(1), seems_inside=lambda *_: False)
    assert not np.isfinite(found.models[0].error).any()
    blind = {"seems_inside": lambda *_: True, "require_solution": lambda *_: None}
    assert leaves(formula, (2, 2, 1, 1), root=near(1), **blind)[1].guesses


@pytest.mark.parametrize(("room", "is_proved"), [("1 - x", True), ("1 - x - 1e-9", False), ("x - 1 + 2^-22", False)])
def test_an_argument_is_clipped_to_its_domain_only_by_proof_or_as_a_guess(room, is_proved):
    parts = [(1 - 2**-21, 1 - 2**-23, 1, 1), (1 - 2**-23, 1, 1, 1)]
    _, found = leaves(f"sqrt({room}) + gammainc(y, 2)", (0, 1, 1, 1), parts)
    assert bool(found.guesses) != is_proved


def test_an_argument_past_the_upper_end_of_its_domain_is_a_guess():
    assert leaves("acos(x + 1e-9) + gammainc(y, 2)", (1 - 2**-22, 1, 1, 1))[1].guesses


@pytest.mark.parametrize(("room", "is_proved"), [("x", True), ("3 - x", True), ("x - 1", False), ("2 - x", False)])
def test_an_argument_must_be_proved_in_every_box(room, is_proved):
    formulas, _ = leaves("x*y", (0, 3, 1, 1))
    evaluator = replace(formulas.evaluator, guesses=set())
    x = tm.sweeping(np.float32([0, 1, 2]), np.float32([1, 2, 3]), 0, SINGLE)
    assert evaluator.require_nonnegative(normal_form(room), [x], "a guess") == is_proved == (not evaluator.guesses)
