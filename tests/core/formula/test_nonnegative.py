"""An argument that touches the end of its function's domain is proved to stop there, or the verdict is `measured`."""

import pytest
from flint import fmpq

import qnetc
from qnetc.core.formula.nonnegative import is_nonnegative
from qnetc.core.targets.statement import resolved
from qnetc.readers import read_spec
from qnetc.targets import Target
from qnetc.targets.guide import Proposals

UNIT = [-1, 1]
NEVER_NEGATIVE = [
    "x^2 - 2*x*y + y^2",
    "1 - x*y",
    "1 - x^2",
    "(x - 0.3137)^2*(2 + y)",
    "x^2 + y^2 + x*y",
    "1 - cos(x)*cos(y)",
    "2 - x^2 - y^2",
    "(x + 1)*(y - 1)*(x - 1)",
]


def is_shown(formula):
    statement = resolved(read_spec({"function": formula, "domain": {"x": UNIT, "y": UNIT}}), Proposals())[2]
    return is_nonnegative(statement.formulas[0], dict.fromkeys((0, 1), (fmpq(-1), fmpq(1))))


@pytest.mark.parametrize("formula", NEVER_NEGATIVE)
def test_a_formula_that_touches_zero_is_shown_and_one_just_below_it_is_not(formula):
    assert is_shown(formula)
    assert not is_shown(f"{formula} - 1e-30")


@pytest.mark.parametrize(
    "formula", ["x*y", "x^3", "x^2 - 2.000001*x*y + y^2", "(x - y)^2*x", "-(x - y)^2", "x^2 - y^2"]
)
def test_a_formula_that_is_negative_somewhere_is_not_shown(formula):
    assert not is_shown(formula)


@pytest.mark.parametrize("formula", ["sqrt(x^2 - 2*x*y + y^2)", "acos(x*y)", "acos(cos(x)*cos(y))", "sin(x*y)/(x*y)"])
def test_touching_is_proved(formula):
    assert not Target(read_spec({"function": formula, "domain": {"x": UNIT, "y": UNIT}, "tolerance": 1e-2})).guesses


def test_a_step_that_rests_on_samples_makes_the_verdict_measured(tmp_path):
    spec = {"function": "sqrt(exp(x) - 1 - x + y^2)", "domain": {"x": UNIT, "y": UNIT}, "tolerance": 0.1}
    with pytest.warns(qnetc.QnetcWarning, match="only seen"):
        assert qnetc.build(spec, tmp_path / "m.onnx").report.verdict == "measured"
    report = qnetc.verify(tmp_path / "m.onnx")
    assert report.verdict == "measured" and any("only seen" in line for line in report.assumes)


def test_an_undefined_stretch_between_two_floats_is_found_where_a_quantity_can_land_in_it():
    formula = "sqrt((x + y - 0.3)^2 - 1e-20)"
    with pytest.raises(qnetc.QnetcError, match=r"undefined|no value|not real|negative"):
        qnetc.build({"function": formula, "domain": {"x": UNIT, "y": UNIT}, "tolerance": 1e-2})
