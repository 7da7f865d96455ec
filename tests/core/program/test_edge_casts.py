"""A 16-bit model is proved only if it is float32 arithmetic between two Casts."""

import onnx
import pytest
from onnx import helper

import qnetc


@pytest.fixture(scope="module")
def square():
    return qnetc.build({"polynomial": "x^2", "domain": {"x": [1, 2]}, "dtype": "float16", "tolerance": {"ulp": 1}})


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("before", "Identity reads a float16 input"),
        ("after", "must come from a Cast"),
        ("beside", "Neg reads a float16 output"),
        ("within", "it works in float16"),
    ],
)
def test_no_other_node_may_see_16_bits(square, where, words):
    model = onnx.ModelProto()
    model.CopyFrom(square.onnx)
    nodes, inner = model.graph.node, model.graph.node[-1].input[0]
    if where == "before":
        nodes[0].input[0] = "same"
        nodes.insert(0, helper.make_node("Identity", ["x"], ["same"]))
    elif where == "after":
        nodes[-1].output[0] = "same"
        nodes.append(helper.make_node("Identity", ["same"], ["y"]))
    elif where == "beside":
        nodes.append(helper.make_node("Neg", ["y"], ["unread"]))
    else:
        nodes[-1].input[0] = "wide"
        nodes.insert(-1, helper.make_node("Cast", [inner], ["narrow"], to=onnx.TensorProto.FLOAT16))
        nodes.insert(-1, helper.make_node("Cast", ["narrow"], ["wide"], to=onnx.TensorProto.FLOAT))
    report = qnetc.verify(model)
    assert (report.verdict, report.bound) == ("undecided", None)
    assert words in report.message
