"""`verify --inputs`: whether a host's real data stay within the domains of its pieces."""

import pickle
from functools import cache

import numpy as np
import onnx
import pytest
from embedding.hosts import BALL, branching, command, host, node, value
from onnx import TensorProto, helper

import qnetc
from qnetc.errors import InputError

SQUARE = {"name": "f", "polynomial": "x^2", "domain": {"x": [-2, 2.1]}, "tolerance": 1e-5}
PRODUCT = {"name": "f", "polynomial": "a*b", "domain": {"a": [0, 1], "b": [0, 5]}, "tolerance": 1e-5}


@cache
def square():
    return qnetc.build(SQUARE)


@cache
def doubling():
    return qnetc.embed(host(node("Add", "x x", "twice"), node("f", "twice", name="the_node")), square())


def test_the_command_names_the_piece_and_the_range(tmp_path, capsys):
    doubling().save(tmp_path / "host.onnx")
    np.savez(tmp_path / "data.npz", x=[-0.5, 1.5], labels=[0])
    status, said = command(capsys, "verify", tmp_path / "host.onnx", "--inputs", tmp_path / "data.npz")
    assert status == 1 and said["pieces"][0]["verdict"] == "refuted"
    assert (
        "the piece f: on these inputs, x spans [-1, 3], and so leaves the domain [-2, 2.1] at 'the_" in said["message"]
    )
    assert "no input named labels" in said["message"]


@pytest.mark.parametrize(
    ("x", "verdict", "seen"),
    [
        ([-1, 1.05], "proved", "spans [-2, 2.1]"),
        ([np.nextafter(np.float32(-1), -2, dtype="f")], "refuted", "spans [-2.0000002, -2.0000002]"),
        ([np.nan, 0, np.inf], "refuted", "spans [0, inf] and is NaN too"),
        ([np.nan], "refuted", "x is NaN"),
        ([], "proved", "1 of 1 uses got no value"),
    ],
)
def test_the_ends_of_the_domain_and_special_values(x, verdict, seen):
    before = doubling().onnx.SerializeToString()
    report = qnetc.verify(doubling(), inputs={"x": x})
    assert report.verdict == verdict and seen in report.pieces[0].message
    assert doubling().onnx.SerializeToString() == before


def test_infinity_and_nan_belong_to_a_piece_that_follows_ieee():
    spec = {"name": "f", "function": "tanh(x)", "domain": {"x": [0, "inf"]}, "outside": "ieee", "tolerance": 1e-3}
    model = qnetc.embed(host(), spec)
    assert qnetc.verify(model, inputs={"x": [0, np.inf, np.nan]}).verdict == "proved"
    assert "leaves the domain [0, inf]" in qnetc.verify(model, inputs={"x": [-1]}).message


def test_each_variable_has_its_own_domain():
    model = qnetc.embed(host(node("f", "a b"), inputs=[value("a", ["n"]), value("b", ["n"])]), PRODUCT)
    assert qnetc.verify(model, inputs={"a": [1], "b": [3]}).verdict == "proved"
    assert "a spans [3, 3], and so leaves" in qnetc.verify(model, inputs={"a": [3], "b": [1]}).message


def test_a_radial_piece_is_judged_by_the_radius():
    model = qnetc.embed(host(inputs=[value("x", ["n", 3])]), BALL | {"radial": "r^2"})
    assert "r spans [0, 5], and so leaves" in qnetc.verify(model, inputs={"x": [[0, 3, 4], [0, 0, 0]]}).message


def test_only_the_branch_that_runs_counts():
    model = qnetc.embed(branching([node("f", "x", "a")], [node("Neg", "x", "b")]), square())
    assert qnetc.verify(model, inputs={"x": [7], "which": True}).verdict == "refuted"
    assert "got no value" in qnetc.verify(model, inputs={"x": [7], "which": False}).pieces[0].message


def test_every_turn_of_a_loop_counts_from_a_branch_inside_it():
    choice = branching([node("f", "now", "a")], [node("Neg", "now", "b")]).graph.node[0]
    choice.input[0], choice.output[0] = "go", "next"
    count, go, on = value("i", [], TensorProto.INT64), *(value(name, [], TensorProto.BOOL) for name in ("go", "on"))
    nodes = [choice, node("Identity", "go", "on")]
    body = helper.make_graph(nodes, "body", [count, go, value("now", ["n"])], [on, value("next", ["n"])])
    inputs = [value("x", ["n"]), value("turns", [], TensorProto.INT64)]
    looping = host(node("Loop", "turns yes x", body=body), inputs=inputs, constants={"yes": True})
    model = qnetc.embed(looping, square())
    assert qnetc.verify(model, inputs={"x": [1.5], "turns": 0}).verdict == "proved"
    assert "spans [1.5, 2.25]" in qnetc.verify(model, inputs={"x": [1.5], "turns": 2}).message


def test_a_scan():
    body = helper.make_graph([node("f", "row", "out")], "body", [value("row", [2])], [value("out", [2])])
    model = qnetc.embed(host(node("Scan", body=body, num_scan_inputs=1, scan_output_axes=[0]), shape=(2, 2)), square())
    assert "spans [-3, 1]" in qnetc.verify(model, inputs={"x": [[0, -3], [1, 0]]}).message


def test_a_body_that_cannot_be_seen_is_undecided():
    body = helper.make_graph([node("f", "one", "out")], "body", [value("one", ["n"])], [value("out", ["n"])])
    nodes = node("SequenceConstruct", "x", "all"), node("SequenceMap", "all", "each", body=body)
    model = qnetc.embed(host(*nodes, node("ConcatFromSequence", "each", axis=0)), square())
    report = qnetc.verify(model, inputs={"x": [1]})
    assert report.verdict == "undecided" and "inside a SequenceMap node" in report.message


def test_weights_in_external_data(tmp_path):
    weights = {"w": np.full(4096, 3, np.float32)}
    model = qnetc.embed(host(node("Mul", "x w", "z"), node("f", "z"), shape=[4096], constants=weights), square())
    onnx.save(model.onnx, tmp_path / "host.onnx", save_as_external_data=True)
    assert "spans [3, 3]" in qnetc.verify(tmp_path / "host.onnx", inputs={"x": np.ones(4096)}).message


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: None, "not a readable .npz"),
        (lambda file: np.save(file, [1.0]), "not a readable .npz"),
        (lambda file: pickle.dump({"x": [1.0]}, file), "not a readable .npz"),
        (lambda file: np.savez(file, x=np.array([{}])), "Object arrays cannot be loaded"),
        (lambda file: np.savez(file, [1.0]), "no array is named x; there are: arr_0"),
        (lambda file: np.savez(file, x=["1"]), "but the host takes float32"),
        (lambda file: np.savez(file, x=[1j]), "it holds complex128"),
        (lambda file: np.savez(file, x=[[1.0]]), "fails on these inputs.*rank"),
    ],
)
def test_bad_files(tmp_path, write, message):
    with open(tmp_path / "data.npz", "wb") as file:
        write(file)
    with pytest.raises(InputError, match=message):
        qnetc.verify(doubling(), inputs=tmp_path / "data.npz")


def test_other_refusals(tmp_path):
    counting = host(node("Cast", "x", "z", to=1), node("f", "z"), inputs=[value("x", ["n"], TensorProto.INT32)])
    for model, inputs, message in (
        (doubling(), tmp_path / "absent.npz", "cannot read it"),
        (doubling(), [1.0], "a path or a dict"),
        (square(), {"x": [[1.0]]}, "the model has none"),
        (qnetc.embed(counting, square()), {"x": [2**32]}, "int32, which does not hold"),
    ):
        with pytest.raises(InputError, match=message):
            qnetc.verify(model, inputs=inputs)
