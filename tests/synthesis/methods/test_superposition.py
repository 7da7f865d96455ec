import numpy as np
import pytest
from scipy import special

import qnetc
from qnetc.artifact.record import require_record


def build(formula, low, high, tolerance, lowering="fast", names="xy"):
    spec = {"function": formula, "domain": {name: [low, high] for name in names}, "tolerance": tolerance}
    return qnetc.build(spec, lowering=lowering)


def cloud(low, high, count=2):
    rng = np.random.default_rng(0)
    inner = rng.uniform(low, high, (count, 2000))
    return np.hstack([inner, rng.choice([low, high, np.clip(0, low, high)], (count, 100))])


def lookups(model):
    return sum(line.startswith("z =") for line in require_record(model.onnx, "").decomposition)


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize(
    ("formula", "truth", "low", "high"),
    [
        ("exp(sin(pi*x) + y^2)", lambda x, y: np.exp(np.sin(np.pi * x) + y * y), -1, 1),
        ("exp(-x^2 - y^2)", lambda x, y: np.exp(-x * x - y * y), -1, 1),
        ("x^y", np.power, 0.5, 2),
        ("sqrt(x^2 + y^2)", np.hypot, -1, 1),
        ("Min(x, y, 0.5) * abs(x - y)", lambda x, y: np.minimum(np.minimum(x, y), 0.5) * abs(x - y), -1, 1),
        ("lgamma(x) + lgamma(y) - lgamma(x + y)", special.betaln, 0.5, 9),
        ("Piecewise((y, x < 0.25), (x*y^2, True))", lambda x, y: np.where(x < 0.25, y, x * y * y), -1, 1),
    ],
)
def test_formulas(formula, truth, low, high, lowering, holds):
    model = build(formula, low, high, 2e-4, lowering)
    assert model.report.method == "superposition"
    holds(model, truth, *cloud(low, high), absolute=2e-4)


def test_small_inner_values_keep_their_digits(holds):
    holds(build("log(exp(x) + exp(y))", -10, 10, 1e-4), np.logaddexp, *cloud(-10, 10), absolute=1e-4)


def test_a_relative_tolerance_carries_through_a_long_product(holds):
    names = [f"x{k}" for k in range(8)]
    model = build("*".join(f"1/(0.04 + ({x} - 0.4)^2)" for x in names), 0, 1, {"rel": 1e-4}, names=names)
    holds(
        model,
        lambda *x: 1 / np.prod(0.04 + (np.array(x) - 0.4) ** 2, axis=0),
        *cloud(0, 1, 8),
        absolute=0,
        relative=1e-4,
    )


def test_a_function_and_its_gradient_share_one_lookup(holds):
    model = build({"f": "sin(x*y)", "fx": "diff(sin(x*y), x)", "fy": "diff(sin(x*y), y)"}, -1, 1, 1e-5)
    assert lookups(model) == 1
    holds(
        model,
        lambda x, y: np.stack([np.sin(x * y), y * np.cos(x * y), x * np.cos(x * y)], 1),
        *cloud(-1, 1),
        absolute=1e-5,
    )


def test_a_chain_in_one_quantity_is_one_part():
    assert lookups(build("exp(-sin(x + y)^2)/(2 + cos(y + x))", 0, 1, 1e-5)) == 1


def test_kinks_are_relu_neurons():
    operators = {node.op_type for node in build("Max(x, y) + abs(x*y)", -1, 1, 1e-6).onnx.graph.node}
    assert "Relu" in operators
    assert "GatherElements" not in operators


@pytest.mark.parametrize(
    ("formula", "pattern"),
    [
        ("1/(x - y)", r"1/\(x - y\) is unbounded.*x = .*y = "),
        ("sqrt(x - y)", r"sqrt\(\(?x - y\)?\) is undefined.*x = .*y = "),
        ("Piecewise((x, x < 2 and y < 2))", "last condition .* tests several quantities"),
    ],
)
def test_refusals_name_the_part_and_a_point(formula, pattern):
    with pytest.raises(qnetc.QnetcError, match=pattern) as refusal:
        build(formula, 0, 1, 1e-3)
    assert refusal.value.status == 2


def test_a_jump_in_a_rounded_quantity_is_unmet_with_the_reason():
    with pytest.raises(qnetc.QnetcError, match="jumps by 1 along a curve, and rounding may pick either side"):
        build("Piecewise((0, x + y < 1), (1, True))", 0, 1, 1e-3)


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize(
    ("formula", "truth", "dtype"),
    [
        ("sin(Piecewise((x*y, x < 0.3), (y, True)))", lambda x, y: np.sin(np.where(x < 0.3, x * y, y)), "float32"),
        ("x*erf(x + y + 20)", lambda x, y: x, "float32"),
        ("x + exp(-200 - x*y)", lambda x, y: x, "float32"),
        ("cos(Max(sqrt(abs(y)), y)) + x", lambda x, y: np.cos(np.sqrt(y)) + x, "float32"),
        ("sqrt(abs(x - y))", lambda x, y: np.sqrt(abs(x - y)), "float32"),
        ("exp(x - y)*sqrt(x + 1)", lambda x, y: np.exp(x - y) * np.sqrt(x + 1), "float64"),
    ],
)
def test_flat_parts_ties_and_roots_along_a_line(formula, truth, dtype, lowering, holds):
    spec = {"function": formula, "domain": {"x": [0, 1], "y": [0, 1]}, "tolerance": 2e-3, "dtype": dtype}
    grid = np.meshgrid(*[np.linspace(0, 1, 65)] * 2)
    holds(qnetc.build(spec, lowering=lowering), truth, *grid, absolute=2e-3)
