"""Quotients and square roots are computed as themselves."""

import numpy as np
import pytest

import qnetc


@pytest.mark.parametrize(
    ("formula", "domain", "truth"),
    [
        ("x/y", {"x": [1, 1000], "y": [0.01, 1000]}, lambda x, y: x / y),
        ("sqrt(x^2 + y^2)", {"x": [0.1, 9], "y": [-9, 9]}, np.hypot),
        ("3*x/sqrt(y + 1)", {"x": [1, 2], "y": [0, 1e4]}, lambda x, y: 3 * x / np.sqrt(y + 1)),
        ("5/(2 - x)^2", {"x": [-9, 1]}, lambda x: 5 / (2 - x) ** 2),
    ],
)
def test_they_need_no_table(formula, domain, truth, holds):
    model = qnetc.build({"function": formula, "domain": domain, "tolerance": {"rel": 2e-6}})
    assert "GatherElements" not in {node.op_type for node in model.onnx.graph.node}
    columns = (np.random.default_rng(k).uniform(*ends, 2000) for k, ends in enumerate(domain.values()))
    holds(model, truth, *columns, absolute=0, relative=2e-6)


def test_a_root_of_a_quantity_that_rounding_takes_below_zero_is_zero(holds):
    spec = {"function": "sqrt(x^2 - 2*x*y + y^2)", "domain": {"x": [0, 1], "y": [0, 1]}, "tolerance": 2e-3}
    x = np.random.default_rng(0).random(2000).astype(np.float32)
    holds(qnetc.build(spec), lambda x, y: abs(x - y), x, np.nextafter(x, np.float32(0)), absolute=2e-3)


def test_dense_layers_have_no_division():
    model = qnetc.build({"function": "1/x", "domain": {"x": [1, 2]}, "tolerance": 1e-3}, lowering="layers")
    assert "Div" not in {node.op_type for node in model.onnx.graph.node}
