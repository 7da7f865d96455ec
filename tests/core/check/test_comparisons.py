"""Jumps in several variables: those that exact comparisons decide are proved, and only those."""

import numpy as np
import pytest

import qnetc
from qnetc.core.check.comparisons import Comparison
from qnetc.core.check.stages import Leaf
from qnetc.core.check.values import Value
from qnetc.core.formula import expr as ex
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
SIZES = np.float32([0, 1e-29, 1e-9, 0.3, np.nextafter(np.float32(0.3), np.float32(1)), 1])


def assert_meets(formula, truth, domain=SQUARE, sizes=SIZES, tolerance=1e-4, **options):
    model = qnetc.build({"function": formula, "domain": domain, "tolerance": tolerance}, **options)
    axes = (np.clip(np.r_[-sizes[1:], sizes], *ends).astype("f") for ends in domain.values())
    points = [axis.ravel() for axis in np.meshgrid(*axes)]
    assert np.abs(np.ravel(model(*points)) - truth(*np.array(points, float))).max() <= model.report.bound
    return model


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("where(x >= y, x*y + 2, Max(x, y))", lambda x, y: np.where(x >= y, x * y + 2, y)),
        ("sign(x - y)", lambda x, y: np.sign(x - y)),
        ("where((x > 0) & (y < x) | (y == 1), 1, x)", lambda x, y: np.where((x > 0) & (y < x) | (y == 1), 1, x)),
        ("where(x*y > 0.25, x*x*y, x/4)", lambda x, y: np.where(x * y > 0.25, x * x * y, x / 4)),
    ],
)
def test_a_condition_across_variables(formula, truth):
    assert_meets(formula, truth, sizes=np.append(SIZES, np.float32([1e-45, 3e-45])), tolerance=1e-3)


@pytest.mark.parametrize("x", [[-1, 1], [-1, -0.25]])
def test_atan2_holds_on_the_cut_and_at_the_origin(x):
    model = assert_meets("atan2(y, x)", lambda x, y: np.arctan2(y, x), {"x": x, "y": [-1, 1]}, tolerance=1e-3)
    assert any("origin" in line for line in model.report.assumes) == (x[1] > 0)


def test_a_comparison_the_wrong_way_round_is_not_proved():
    model = qnetc.build(
        {"function": "where(x > y, 1, 0)", "domain": SQUARE, "tolerance": 1e-3, "outside": "clamp"}
    ).onnx
    (less,) = (node for node in model.graph.node if node.op_type == "Less")
    less.op_type = "LessOrEqual"
    assert qnetc.verify(model).verdict != "proved"
    less.op_type = "Greater"
    assert qnetc.verify(model).verdict != "proved"


@pytest.mark.parametrize("formula", ["ceil(x)", "sign(x) + floor(x)"])
def test_a_step_just_above_zero_among_many(formula):
    truth = {"ceil(x)": np.ceil}.get(formula, lambda x: np.sign(x) + np.floor(x))
    assert_meets(formula, truth, {"x": [-4, 4]}, np.float32([0, 1e-45, 1, 2.5, 4]))


def test_a_box_that_touches_the_diagonal_has_both_outcomes():
    program = Program(FORMATS["float32"])
    comparison = Comparison((0, 1), program, [program.append(Op.INPUT, data=0)], [ex.variable(0)], mixed=False)
    ends = np.float32([[[0, 0]], [[1, 2]]]), np.float32([[[1, 1]], [[2, 2]]])
    leaves = {
        k: Leaf(Value(low, high, {}, np.zeros((1, 2))), (low[0], high[0]), None) for k, (low, high) in enumerate(ends)
    }
    (step,) = comparison.run(leaves, np.ones(2, bool))
    assert (step.value.low <= 0).all() and (step.value.high >= 1).all()
