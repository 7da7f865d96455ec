"""One file, run by onnxruntime with its library and without."""

import base64
import json
import shutil
from functools import cache
from itertools import product

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from embedding.hosts import (
    BALL,
    DOUBLE,
    EXP,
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
from onnx import numpy_helper

import qnetc
from qnetc.backends.c import printer
from qnetc.backends.c.instruction_sets import preferring, supported
from qnetc.embedding import result
from qnetc.embedding.calls import _digest
from qnetc.errors import InputError

SHAPES = [(), (1,), (0,), (5,), (3, 1), (2, 1, 5), (2, 3, 1), (0, 1, 1), (7, 1, 1, 1)]


def session(model, *libraries, threads=1, saved=None):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.optimized_model_filepath = str(saved or "")
    for library in libraries:
        options.register_custom_ops_library(str(library))
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def operators_run(model, folder, *libraries):
    session(model, *libraries, saved=folder / "optimized.onnx")
    return [own.op_type for own in onnx.load(folder / "optimized.onnx").graph.node if own.domain == "qnetc"]


def with_plain_kernels(model, library, *pieces, **options):
    """Vector code takes a second to compile."""
    with preferring("plain"):
        return embedded(model, *pieces, kernels=library, **options).onnx


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    hosts = {
        "exp": (host(node("f", "x", "t"), node("Neg", "t", "u"), node("f", "x", "v"), node("Sum", "t u v")), EXP),
        "pair": (
            host(node("f", "a b", "u v"), inputs=[value("a"), value("b")], outputs=[value("u"), value("v")]),
            PAIR,
        ),
    }

    @cache
    def make(name):
        model, spec = hosts[name]
        library = folder / f"{name}.so"
        if name == "exp":
            return embedded(model, spec, kernels=library).onnx.SerializeToString(), library
        with preferring("plain"):
            return qnetc.embed(model, spec, kernels=library).onnx.SerializeToString(), library

    return lambda name: (onnx.load_model_from_string(make(name)[0]), make(name)[1])


def test_one_file_runs_with_the_library_and_without(made, tmp_path):
    model, library = made("exp")
    assert operators_run(model, tmp_path) == []
    assert set(operators_run(model, tmp_path, library)) == {model.functions[0].name}
    bound = qnetc.verify(model).bound
    for run, count in product([session(model), session(model, library, threads=2)], [0, 1, 33, 300_001]):
        x = 2 * points(count)
        np.testing.assert_allclose(run.run(None, {"x": x})[0], np.exp(x.astype(float)), rtol=0, atol=bound)


def test_the_library_takes_the_fastest_instruction_set(made):
    (model, library), options = made("exp"), ort.SessionOptions()
    options.register_custom_ops_library(str(library))
    assert options.get_session_config_entry(f"qnetc.operator.{model.functions[0].name}") == supported()[0].name


@pytest.mark.parametrize("has_library", [False, True])
def test_inputs_are_broadcast_as_in_numpy(made, has_library):
    model, library = made("pair")
    run = session(model, *[library] * has_library, threads=2)
    for first, second in [*product(SHAPES, SHAPES), ((700, 1), (701,)), ((3, 1, 1500), (70, 1)), ((300_000,), ())]:
        a, b = np.asarray(points(*first)), np.asarray(points(2, *second)[1])
        try:
            np.broadcast_shapes(first, second)
        except ValueError:
            if has_library:
                with pytest.raises(Exception, match="cannot be broadcast"):
                    run.run(None, {"a": a, "b": b})
            continue
        for actual, expected in zip(run.run(None, {"a": a, "b": b}), (a * b, a - b), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5, strict=True)


def test_another_library_is_not_used_and_two_can_share_a_session(made, tmp_path):
    (model, own), (_, other) = made("exp"), made("pair")
    assert operators_run(model, tmp_path, other) == []
    copy = shutil.copy(own, tmp_path / "copy.so")
    for libraries in ((other, own), (own, other), (own, copy, own)):
        assert operators_run(model, tmp_path, *libraries)


def test_a_piece_of_the_same_name_gets_another_operator(made, tmp_path):
    model = with_plain_kernels(host(), tmp_path / "f.so", EXP | {"function": "exp(-x)"})
    assert operators_run(model, tmp_path, made("exp")[1]) == []


def test_a_radial_piece_in_float64_keeps_the_declared_axis(tmp_path):
    given = host(inputs=[value("x", ["a", "b", "c"], DOUBLE)], outputs=[value("y", ["a", "b", 1], DOUBLE)])
    model, x = with_plain_kernels(given, tmp_path / "f.so", BALL), points(4, 5, 3).astype(float)
    for run in (session(model), session(model, tmp_path / "f.so")):
        np.testing.assert_allclose(run.run(None, {"x": x})[0], np.exp(-(x**2).sum(-1, keepdims=True)), atol=1e-5)
    with pytest.raises(Exception, match="last axis"):
        run.run(None, {"x": np.zeros((4, 5, 2))})


def test_inspect_names_the_operator(made, tmp_path, capsys):
    onnx.save(model := made("exp")[0], tmp_path / "out.onnx")
    assert command(capsys, "inspect", tmp_path / "out.onnx")[1]["pieces"][0]["kernel"] == model.functions[0].name


def test_a_library_is_compiled_again_from_the_file_alone(made, tmp_path):
    model, _ = made("exp")
    assert with_plain_kernels(model, tmp_path / "again.so") == model
    assert operators_run(model, tmp_path, tmp_path / "again.so")


def test_a_piece_that_cannot_be_compiled_stays_standard_with_a_note(tmp_path, monkeypatch):
    monkeypatch.setattr(printer, "MOST_STATEMENTS", 1)
    model = embedded(host(), exp_piece(), kernels=tmp_path / "f.so")
    assert "f runs as standard operators" in model.report.message
    assert operators_run(model.onnx, tmp_path, tmp_path / "f.so") == []


def test_a_float16_node_gets_a_kernel_between_casts(tmp_path):
    model = with_plain_kernels(host(kind=onnx.TensorProto.FLOAT16), tmp_path / "f.so", exp_piece())
    x, report = points(99).astype(np.float16), qnetc.verify(model)
    assert operators_run(model, tmp_path, tmp_path / "f.so") and 1e-3 < report.bound < 3e-3
    assert (
        np.abs(session(model, tmp_path / "f.so").run(None, {"x": x})[0] - np.exp(x.astype(float))).max() < report.bound
    )


def test_calls_in_branches_are_run_and_watched(tmp_path):
    given = branching([node("f", "x", "a")], [node("Neg", "x", "m"), node("f", "m", "b")])
    model, x = with_plain_kernels(given, tmp_path / "f.so", exp_piece()), points(9)
    for run in (session(model), session(model, tmp_path / "f.so")):
        np.testing.assert_allclose(run.run(None, {"x": x, "which": np.array(False)})[0], np.exp(-x), atol=1e-5)
    verdicts = [qnetc.verify(model, inputs={"x": x + shift, "which": False}).verdict for shift in (0, 5)]
    assert verdicts == ["proved", "refuted"]


def test_a_result_is_a_host_again_and_its_library_holds_every_kernel(tmp_path):
    first = with_plain_kernels(host(node("f", "x", "t"), node("Mul", "t t")), tmp_path / "first.so", exp_piece())
    assert qnetc.piece_nodes(first) == ["qnetc/f/use0/call"]
    product = {"polynomial": "a*b", "domain": {"a": [0, 8], "b": [0, 8]}, "tolerance": 1e-4}
    both, x = with_plain_kernels(first, tmp_path / "both.so", replace={"Mul": product}), points(9)
    assert len(operators_run(both, tmp_path, tmp_path / "both.so")) == 2
    assert len(operators_run(both, tmp_path, tmp_path / "first.so")) == 1
    np.testing.assert_allclose(session(both, tmp_path / "both.so").run(None, {"x": x})[0], np.exp(2 * x), atol=2e-4)
    assert len(operators_run(embedded(first, replace={"Mul": product}).onnx, tmp_path, tmp_path / "first.so")) == 1


def scale_floats(tensors, factor):
    for tensor in (t for t in tensors if t.data_type == onnx.TensorProto.FLOAT):
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * np.float32(factor), tensor.name))


def constants(model):
    return [own.attribute[0].t for own in model.functions[0].node if own.op_type == "Constant"]


def test_a_wrong_body_is_refuted(made):
    model, _ = made("exp")
    scale_floats(constants(model), 1.5)
    assert qnetc.verify(model).verdict == "refuted"


def test_a_body_that_is_not_the_named_one_is_undecided(made):
    model, _ = made("exp")
    model.functions[0].node.append(node("Neg", "x0", "spare"))
    report = qnetc.verify(model)
    assert report.verdict == "undecided" and "would run other code" in report.pieces[0].message


def test_a_wrong_kernel_is_refuted_though_its_name_is_true(made):
    model, _ = made("exp")
    stored = json.loads(model.metadata_props[0].value)
    graph = onnx.load_model_from_string(base64.b64decode(stored["kernel"]["graph"]))
    scale_floats(graph.graph.initializer, 1.5)
    name = model.functions[0].name = f"f_{_digest(model.functions[0], graph.SerializeToString())}"
    for call in (own for own in model.graph.node if own.domain == "qnetc"):
        call.op_type = name
    stored["kernel"] = {"operator": name, "graph": base64.b64encode(graph.SerializeToString()).decode()}
    model.metadata_props[0].value = json.dumps(stored)
    report = qnetc.verify(model)
    assert report.verdict == "refuted" and "in its kernel" in report.pieces[0].message


def test_calls_are_found_when_renamed_or_repeated(made):
    model, _ = made("exp")
    model.graph.node.extend([node("Exp", "x", "e"), node(model.functions[0].name, "e", "z", domain="qnetc")])
    model.graph.output.append(value("z", ["n"]))
    for own in model.graph.node:
        own.name = ""
    report = qnetc.verify(model)
    assert report.verdict == "proved" and "3 uses" in report.pieces[0].message
    assert qnetc.verify(model, inputs={"x": [1.0]}).verdict == "refuted"


@pytest.mark.parametrize("library", ["host.onnx", "out.onnx", "out.onnx.data", "missing/f.so", "."])
def test_a_library_overwrites_nothing(library, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(host(node("erf")), "host.onnx")
    assert command(capsys, "embed", "host.onnx", "-o", "out.onnx", "--kernels", library)[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["host.onnx"] and onnx.load("host.onnx") == host(node("erf"))


def test_if_the_model_cannot_be_written_the_earlier_library_stays(tmp_path, monkeypatch):
    def fail(path, content):
        raise InputError("the disk is full")

    monkeypatch.setattr(result, "write_atomically", fail)
    (tmp_path / "f.so").write_bytes(earlier := b"\x7fELF qnetc: this library needs onnxruntime")
    with pytest.raises(InputError, match="full"):
        with_plain_kernels(host(), tmp_path / "f.so", exp_piece(), output=tmp_path / "out.onnx")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]
