"""A host below opset 14 is converted, and must compute what it did."""

import numpy as np
import onnx
import pytest
from embedding.hosts import branching, embedded, exp_piece, host, node, points, value
from onnx import helper

import qnetc
from qnetc.runtime.sessions import open_session

CUBE = ("n", 3, 4)
# Each of these changed its meaning or its form between opsets 11 and 14.
TAILS = {
    "softmax": [node("Softmax", "e")],
    "negative axis": [node("LogSoftmax", "e", axis=-2)],
    "hardmax": [node("Hardmax", "e", axis=0)],
    "axes": [
        node("Unsqueeze", "e", "u", axes=[1]),
        node("ReduceSum", "u", "s", axes=[1], keepdims=0),
        node("Split", "s", "a b", axis=2, split=[1, 3]),
        node("Dropout", "a", "d", ratio=0.5),
        node("Concat", "b d", axis=2),
    ],
}


def run(model, **feeds):
    return open_session(model).run(None, feeds)[0]


@pytest.mark.parametrize("tail", TAILS)
def test_an_old_host_computes_the_same(tail):
    old, plain = (host(node(op, "x", "e"), *TAILS[tail], shape=CUBE, opset=11) for op in ("f", "Exp"))
    helper.set_model_props(old, {"author": "kept"})
    model, x = embedded(old, exp_piece()), points(5, 3, 4)
    assert np.allclose(model(x), run(plain, x=x), atol=1e-4)
    assert "converted the host from opset 11 to 14" in model.report.message
    assert model.onnx.metadata_props[0].value == "kept"


def test_bodies_and_local_functions_are_converted_too():
    soft = helper.make_function("local", "Soft", ["x"], ["y"], [node("Softmax")], [helper.make_opsetid("", 12)])
    old = host(node("f", "x", "e"), node("Soft", "e", domain="local"), shape=CUBE, opset=12, functions=[soft])
    x = points(5, 3, 4)
    assert np.allclose(embedded(old, exp_piece())(x).sum(axis=(1, 2)), 1)
    old = branching(
        [node("Unsqueeze", "x", "u", axes=[0]), node("Squeeze", "u", "s", axes=[0]), node("f", "s", "a")],
        [node("Neg", "x", "b")],
    )
    old.opset_import[0].version = 11
    assert np.allclose(embedded(old, exp_piece())(x[0, 0], True), np.exp(x[0, 0]), atol=1e-5)


def test_external_data_survives(tmp_path):
    weights = points(4, 300)
    old = host(
        node("MatMul", "x w", "m"),
        node("f", "m"),
        inputs=[value("x", [1, 4])],
        shape=(1, 300),
        opset=11,
        constants={"w": weights},
    )
    onnx.save(old, tmp_path / "old.onnx", save_as_external_data=True)
    x = points(1, 4) / 2
    assert np.allclose(embedded(tmp_path / "old.onnx", exp_piece())(x), np.exp(x @ weights), atol=1e-4)


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(qnetc.QnetcError, match="cannot be converted from opset 11"):
        qnetc.embed(host(node("Unheard", "x", "e"), node("f", "e"), opset=11), exp_piece())
