"""Hosts of every kind get their pieces, and are otherwise left alone."""

import copy
import json

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from embedding.hosts import (
    BALL,
    DOUBLE,
    EXP,
    FLOAT,
    PAIR,
    branching,
    command,
    embedded,
    exp_piece,
    host,
    node,
    points,
    value,
)
from onnx import TensorProto, helper
from scipy import special

import qnetc
from qnetc.embedding import result
from qnetc.errors import InputError

ERF = {"function": "erf(x)", "domain": {"x": [-6, 6]}, "tolerance": 1e-6}


def close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4), (0,), (3, 0, 2)])
@pytest.mark.parametrize("is_static", [True, False])
def test_any_shape(shape, is_static):
    declared = shape if is_static else [f"n{k}" for k in range(len(shape))]
    close(embedded(host(shape=declared), exp_piece())(points(*shape)), np.exp(points(*shape)))


@pytest.mark.parametrize("opset", [14, 18, 23])
def test_the_hosts_opset_is_kept(opset):
    model = embedded(host(opset=opset), exp_piece())
    assert [(entry.domain, entry.version) for entry in model.onnx.opset_import] == [("", opset)]
    close(model(points(9)), np.exp(points(9)))


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize("shapes", [((4, 1), (3,)), ((), (2, 2)), ((1,), (0,)), ((0, 1), (1, 3))])
def test_several_inputs_and_outputs_broadcast(lowering, shapes):
    inputs = [value(name, [None] * len(shape)) for name, shape in zip("ab", shapes, strict=True)]
    outputs = [value(name, [None] * max(map(len, shapes))) for name in "uv"]
    model = embedded(
        host(node("f", "a b", "u v"), inputs=inputs, outputs=outputs), qnetc.build(PAIR, lowering=lowering)
    )
    a, b = points(*shapes[0]), points(*shapes[1]) / 2
    u, v = model(a, b)
    close(u, a * b)
    close(v, a - b)


def test_a_formula_that_is_proved_through_hints():
    spec = {
        "name": "f",
        "function": {"u": "exp(a*b) + sin(c)", "v": "c*exp(a*b)"},
        "domain": dict.fromkeys("abc", [-1, 1]),
        "tolerance": 1e-4,
    }
    model = embedded(host(node("f", "x x x", "u v"), node("f", "x x x", "w z"), node("Add", "u z")), spec)
    x = points(50)
    close(model(x), np.exp(x * x) * (1 + x) + np.sin(x), 2e-4)


def test_the_packing_of_many_inputs_is_peeled_off():
    spec = {"name": "f", "polynomial": "a*b + c*d + e", "domain": dict.fromkeys("abcde", [-1, 1]), "tolerance": 1e-5}
    model, x = embedded(host(node("f", "x x x x x")), spec), points(50)
    assert not {"Concat", "Transpose"} & {own.op_type for own in model.onnx.graph.node}
    close(model(x), 2 * x * x + x, 2e-5)


def test_outputs_may_be_inputs_equal_or_omitted():
    spec = PAIR | {"polynomial": {"u": "a + b", "v": "a + b", "w": "a"}}
    fill = helper.make_node("f", ["x", "x"], ["u", "", "w"], domain="qnetc")
    close(embedded(host(fill, node("Add", "u w")), spec)(points(5)), 3 * points(5))


@pytest.mark.parametrize("kept", [(), (1,)])
def test_a_radial_piece_takes_the_last_axis(kept):
    model = embedded(host(inputs=[value("x", ["a", "b", 3])], outputs=[value("y", ["a", "b", *kept])]), BALL)
    for x in (points(4, 2, 3), points(4, 0, 3)):
        close(model(x), np.exp(-(x**2).sum(axis=-1, keepdims=bool(kept))))


def test_uses_share_their_tables():
    once = embedded(host(), exp_piece())
    thrice = embedded(host(node("f", "x", "a"), node("f", "a", "b"), node("f", "b")), exp_piece())
    assert thrice.onnx.graph.initializer == once.onnx.graph.initializer
    assert len(thrice.report.pieces) == 1


def test_one_spec_serves_both_dtypes():
    nodes = node("f", "x", "a"), node("Neg", "a", "b"), node("Cast", "b", "c", to=DOUBLE), node("f", "c")
    model = embedded(host(*nodes, outputs=[value("y", ["n"], DOUBLE)]), EXP)
    assert [piece.message for piece in model.report.pieces] == ["1 use in float32", "1 use in float64"]
    close(model(points(9) / 2), np.exp(-np.exp(points(9) / 2)), 2e-5)


def test_inside_branches_whose_names_coincide():
    model = embedded(branching([node("f", "x", "t")], [node("Neg", "x", "m"), node("f", "m", "t")]), exp_piece())
    close(model(points(7), True), np.exp(points(7)))
    close(model(points(7), False), np.exp(-points(7)))


def test_inside_a_loop():
    steps = [node("Identity", "go", "again"), node("Neg", "s", "m"), node("f", "m", "next")]
    inputs = [value("k", [], TensorProto.INT64), value("go", [], TensorProto.BOOL), value("s", ["n"])]
    body = helper.make_graph(steps, "body", inputs, [value("again", [], TensorProto.BOOL), value("next", ["n"])])
    looping = host(node("Loop", "two yes x", body=body), constants={"two": 2, "yes": True})
    close(embedded(looping, exp_piece())(points(7) / 2), np.exp(-np.exp(-points(7) / 2)), 2e-5)


def function(name, *nodes, opset=17):
    opsets = [helper.make_opsetid(domain, version) for domain, version in (("", opset), ("qnetc", 1), ("local", 1))]
    return helper.make_function("local", name, ["x"], ["y"], nodes, opsets)


@pytest.mark.parametrize("opset", [15, 17])
def test_only_the_functions_that_hold_a_placeholder_are_inlined(opset):
    inner = function(
        "Inner", node("Flip", "x", "m", domain="local"), node("Abs", "m", "p"), node("f", "p"), opset=opset
    )
    flip = function("Flip", node("Neg"))
    functions = [function("Outer", node("Inner", domain="local")), inner, flip]
    nodes = node("Outer", "x", "a", domain="local"), node("Outer", "x", "b", domain="local"), node("Add", "a b")
    model = embedded(host(*nodes, functions=functions), exp_piece())
    assert list(model.onnx.functions) == [flip]
    close(model(points(7)), 2 * np.exp(np.abs(points(7))), 2e-5)


def test_the_rest_of_the_host_is_unchanged_and_no_name_clashes():
    names = ["t0", "qnetc/f/use0/t1", "qnetc/f_2/flat"]
    nodes = (
        node("Mul", "x c0", names[0], name="mine"),
        node("f", *names[:2]),
        node("Neg", *names[1:]),
        node("Neg", names[2]),
    )
    original = host(*nodes, constants={"c0": np.float32([0.5])})
    original.doc_string, original.model_version = "text", 7
    original.metadata_props.add(key="author", value="someone")
    before = copy.deepcopy(original)
    model = embedded(original, exp_piece())
    assert original == before
    graph = model.onnx.graph
    assert [n for n in graph.node if not n.name.startswith("qnetc/f_3/")] == [nodes[0], *nodes[2:]]
    assert (graph.input, graph.output) == (before.graph.input, before.graph.output)
    assert (graph.initializer[0], model.onnx.metadata_props[0]) == (*before.graph.initializer, *before.metadata_props)
    assert (model.onnx.doc_string, model.onnx.model_version, model.onnx.ir_version) == ("text", 7, 10)
    close(model(points(5)), np.exp(points(5) / 2))


def test_embedding_again_leaves_earlier_pieces_alone():
    first = embedded(host(node("f", "x", "a"), node("Mul", "a x")), exp_piece())
    product = {"polynomial": "a*b", "domain": {"a": [0, 8], "b": [-2, 2]}, "tolerance": 1e-5}
    second = embedded(first, replace={"Mul": product})
    assert [piece.message for piece in second.report.pieces] == ["1 use in float32"] * 2
    close(second(points(5)), points(5) * np.exp(points(5)), 2e-5)
    assert embedded(second, EXP, replace={"Mul": product}).onnx == second.onnx


def test_a_float64_relu_before_the_pieces_clip_still_loads():
    model = embedded(host(node("Relu", "x", "r"), node("Erf", "r"), kind=DOUBLE, shape=[5]), replace={"Erf": ERF})
    close(model(points(5)), special.erf(np.maximum(points(5), 0)), 1e-6)


@pytest.mark.parametrize("rows", [64, "n"])
@pytest.mark.parametrize("columns", [(), (8,)])
@pytest.mark.parametrize("formula", ["x + 0.3", "0.3*x"])
def test_onnxruntime_does_not_fuse_across_the_boundary(rows, columns, formula, tmp_path):
    weights = {"w": points(8, *columns), "v": points(*(columns or [64]), 2)}
    nodes = node("MatMul", "x w", "a"), node("f", "a", "b"), node("MatMul", "b v")
    outputs = [value("y", [rows, 2] if columns else [2])]
    piece = {"name": "f", "polynomial": formula, "domain": {"x": [-9, 9]}}
    model = embedded(host(*nodes, inputs=[value("x", [rows, 8])], outputs=outputs, constants=weights), piece).onnx
    options = ort.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "optimized.onnx"), 3
    ort.InferenceSession(model.SerializeToString(), options)

    def arithmetic(graph):
        return [n.op_type for n in graph.node if n.op_type not in ("Reshape", "Shape")]

    assert arithmetic(onnx.load(tmp_path / "optimized.onnx").graph) == arithmetic(model.graph)


@pytest.fixture
def heavy_host(tmp_path):
    (tmp_path / "in").mkdir()
    model = host(node("Mul", "x w", "a"), node("f", "a"), shape=[600], constants={"w": points(600)})
    onnx.save(model, tmp_path / "in/host.onnx", save_as_external_data=True, location="out.onnx.data")
    return tmp_path / "in/host.onnx"


@pytest.mark.parametrize("limit", [result.MOST_BYTES_IN_ONE_FILE, 100])
def test_external_data(heavy_host, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(result, "MOST_BYTES_IN_ONE_FILE", limit)
    qnetc.embed(heavy_host, exp_piece(), tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx.data").exists() == (limit == 100)
    assert qnetc.verify(tmp_path / "out.onnx").verdict == "proved"
    (y,) = ort.InferenceSession(tmp_path / "out.onnx").run(None, {"x": points(600)})
    close(y, np.exp(points(600) ** 2))


@pytest.mark.parametrize("output", ["host.onnx", "out.onnx.data", "out.onnx"])
def test_no_input_is_overwritten(heavy_host, monkeypatch, output):
    monkeypatch.setattr(result, "MOST_BYTES_IN_ONE_FILE", 100)
    with pytest.raises(InputError, match="overwrite an input"):
        qnetc.embed(heavy_host, exp_piece(), heavy_host.with_name(output))
    assert len(list(heavy_host.parent.iterdir())) == 2


def test_missing_external_data(heavy_host):
    heavy_host.with_name("out.onnx.data").unlink()
    with pytest.raises(InputError, match="external data"):
        qnetc.embed(heavy_host, exp_piece())


TWO_SLOPES = node("LeakyRelu", "x", "a", alpha=0.1, name="the_node"), node("LeakyRelu", "a", alpha=0.2)
REFUSALS = {
    "unfilled": (host(node("g", name="the_node")), EXP, [], "no piece fills the g node 'the_node'"),
    "inputs": (host(node("f", "x x", name="the_node")), EXP, [], "'the_node' has 2 inputs"),
    "outputs": (host(node("f", "x x", name="the_node")), PAIR, [], "'the_node' has 1 output"),
    "float16": (host(kind=TensorProto.FLOAT16), EXP | {"dtype": "float16"}, [], "which takes a float32 piece"),
    "integers": (host(kind=TensorProto.INT64), EXP, [], "'the_node' works in int64"),
    "dtype": (host(kind=FLOAT), EXP | {"dtype": "float64"}, [], "'the_node' works in float32, but"),
    "dimension": (host(shape=["n", 2]), BALL, [], "'the_node' has a last axis of 2"),
    "attribute": (host(node("f", alpha=1.0, name="the_node")), EXP, [], "'the_node' has the attribute alpha"),
    "attributes": (host(*TWO_SLOPES), EXP, ["--replace", "LeakyRelu=f.json"], "'the_node' differs"),
    "opset": (host(opset=10), EXP, [], "opset 10"),
    "no placeholder": (host(node("Neg")), EXP, [], "no placeholder"),
    "no operator": (host(), EXP, ["--replace", "Erf=f.json"], "no Erf node"),
    "no spec": (host(), EXP, ["--replace", "Erf"], "Erf=erf.yaml"),
    "twins": (host(), EXP, ["f.json"], "two pieces are named f"),
    "foreign piece": (host(), EXP, ["host.onnx"], "does not hold the spec"),
    "not text": (host().SerializeToString().replace(b"the_node", b"the\xffnode"), EXP, [], "not UTF-8"),
    "not onnx": (b"function: x", EXP, [], "not a readable ONNX model"),
}


@pytest.mark.parametrize(("model", "spec", "more", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals_write_nothing(model, spec, more, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "host.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    (tmp_path / "f.json").write_text(json.dumps(spec))
    status, said = command(capsys, "embed", "host.onnx", "f.json", *more, "-o", "out.onnx")
    assert status == 2 and message in said["message"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.json", "host.onnx"]


def test_the_commands_on_an_embedded_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(host(), "host.onnx")
    exp_piece().save("piece.onnx")
    status, said = command(capsys, "embed", "host.onnx", "piece.onnx", "-o", "out.onnx")
    assert status == 0 and said["bound"] == exp_piece().report.bound
    assert command(capsys, "verify", "out.onnx") == (0, said)
    (piece,) = command(capsys, "inspect", "out.onnx")[1]["pieces"]
    assert (piece["name"], piece["uses"]) == ("f", ["the_node"])
    status, said = command(capsys, "run", "out.onnx", "1")
    assert status == 2 and "embedded pieces" in said["message"]
