"""What optimizers, converters and quantizers do to a host, done here without them."""

import numpy as np
import onnx
import pytest
from embedding.hosts import EXP, PAIR, embedded, exp_piece, host, node, points, value
from onnx import TensorProto, helper, numpy_helper

import qnetc
from qnetc.core.check import OutOfReachError
from qnetc.core.program.cut import Cutter
from qnetc.embedding.records import read_pieces

LINE = {"name": "f", "polynomial": "3*x", "domain": {"x": [-2, 2]}, "tolerance": 1e-5}


def rename(model, old, new):
    for each in model.graph.node:
        for names in (each.input, each.output):
            names[:] = [new if name == old else name for name in names]


def slimmed(model):
    """Without the Reshapes and the shapes around each piece, whose edges take the host's names."""
    for each in list(model.graph.node):
        if each.op_type in ("Reshape", "Expand", "Shape") and each.name.startswith("qnetc/"):
            model.graph.node.remove(each)
            inner, outer = each.input[0], each.output[0]
            if each.op_type != "Shape":
                rename(model, *((outer, inner) if outer.startswith("qnetc/") else (inner, outer)))
    return model


def verdict(model):
    (piece,) = qnetc.verify(model).pieces
    return piece.verdict, piece.message


def test_edges_are_told_apart_without_their_names():
    ends = {"inputs": [value("q", [6]), value("p", [6])], "outputs": [value("z", [6]), value("y", [6])]}
    assert verdict(slimmed(embedded(host(node("f", "p q", "y z"), **ends), PAIR).onnx))[0] == "proved"


def test_hints_are_found_by_the_names_of_nodes():
    spec = {"name": "f", "function": "exp(a)*b + sin(c - d)", "domain": {v: [-1, 1] for v in "abcd"}, "tolerance": 1e-2}
    model = embedded(host(node("f", "a b c d"), inputs=[value(v, ["n"]) for v in "abcd"]), spec).onnx
    assert read_pieces(model, "")[0].record.hints
    for k, name in enumerate([name for each in model.graph.node for name in each.output if name != "y"]):
        rename(model, name, f"value{k}")
    assert verdict(model)[0] == "proved"


def test_one_lost_edge_on_each_side_is_found_by_elimination():
    model = slimmed(embedded(host(node("Neg", "x", "m"), node("f", "m", "k"), node("Abs", "k")), exp_piece()).onnx)
    for k, each in enumerate(model.graph.node[1:-1]):
        each.name = f"qnetc/f/use0/node{k}"
    assert verdict(model)[0] == "proved"


def test_a_bare_edge_that_onnxruntime_fuses_is_not_proved():
    weights = {"w": points(6, 6)}
    model = embedded(host(node("MatMul", "x w", "m"), node("f", "m"), shape=[6], constants=weights), LINE).onnx
    assert verdict(model)[0] == "proved"
    said, message = verdict(slimmed(model))
    assert said == "undecided" and "onnxruntime" in message


def test_a_bare_edge_in_a_host_that_does_not_load_is_not_proved():
    model = slimmed(embedded(host(node("f", "x", "k"), node("Neg", "k")), exp_piece()).onnx)
    model.graph.node[-1].domain = "other"
    said, message = verdict(model)
    assert said == "undecided" and "must load" in message


def test_an_entrance_with_other_axes_is_not_proved():
    said, message = verdict(slimmed(embedded(host(shape=[4, 6]), LINE).onnx))
    assert said == "undecided" and "one row for each point" in message


def test_a_piece_that_is_fixed_to_the_hosts_size_is_not_refuted_for_failing_on_others():
    model = embedded(host(shape=[6], constants={"six": np.array([6])}), exp_piece()).onnx
    result, model.graph.node[-1].input[0] = model.graph.node[-1].input[0], "sized"
    model.graph.node.append(helper.make_node("Reshape", [result, "six"], ["sized"]))
    said, message = verdict(model)
    assert said == "undecided" and "one number of points" in message


def test_two_variables_cannot_be_one_tensor():
    model = embedded(host(node("f", "x x", "y z"), outputs=[value("y", ["n"]), value("z", ["n"])]), PAIR).onnx
    with pytest.raises(OutOfReachError, match="one tensor"):
        Cutter(slimmed(model)).cut(["x", "x"], ["y", "z"], read_pieces(model, "")[0].record.spec)


def test_a_piece_in_float16_is_run_and_refuted():
    model = embedded(host(), exp_piece()).onnx
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for end in (*model.graph.input, *model.graph.output):
        end.type.tensor_type.elem_type = TensorProto.FLOAT16
    assert verdict(model)[0] == "refuted"


def test_nodes_that_a_tool_appends_before_the_exit_are_part_of_the_piece():
    model = embedded(host(constants={"step": np.float32(0.1), "zero": np.int8(0)}), exp_piece()).onnx
    result, model.graph.node[-1].input[0] = model.graph.node[-1].input[0], "rounded"
    model.graph.node.append(node("DequantizeLinear", "small step zero", "rounded"))
    model.graph.node.append(helper.make_node("QuantizeLinear", [result, "step", "zero"], ["small"]))
    report = qnetc.verify(model)
    assert report.verdict == "refuted" and 0.04 < report.observed < 0.051


def test_piece_nodes_lists_what_embed_added(tmp_path):
    nodes = node("Neg", "x", "m", name="own"), node("f", "m", "k"), node("f", "k")
    model = qnetc.embed(host(*nodes), EXP, tmp_path / "host.onnx")
    added = [each.name for each in onnx.load(tmp_path / "host.onnx").graph.node[1:]]
    assert qnetc.piece_nodes(model) == qnetc.piece_nodes(tmp_path / "host.onnx") == added
    assert len(set(added)) == len(added) and qnetc.piece_nodes(host(*nodes)) == []
