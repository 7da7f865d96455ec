import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from subprocess import PIPE

import numpy as np
import onnx
import pytest
import sympy
from onnx import helper, numpy_helper

import qnetc

EXAMPLES = Path(__file__).parents[2] / "examples"
FIXTURES = Path(__file__).parents[1] / "fixtures"
SQUARE = "polynomial: x^2\ndomain: {x: [0, 3]}\n"
EARLIER = (Path(__file__).parents[1] / "fixtures" / "format1-formula.onnx").read_bytes()


def foreign(*nodes, shape=("batch", 1), **constants):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in "xy")
    stored = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in constants.items()]
    graph = helper.make_graph(
        [helper.make_node(op, inputs, [out]) for op, out, *inputs in nodes], "f", [x], [y], stored
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize("spec", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_example_builds_verifies_and_inspects(spec, command):
    status, built, _ = command("build", spec, "--json")
    assert (status, built["verdict"]) == (0, "proved")
    status, again, _ = command("verify", f"{spec.stem}.onnx", "--json")
    assert (status, again["bound"]) == (0, built["bound"])
    assert again["observed"] <= again["bound"]
    assert f"decomposition by {built['method']}" in command("inspect", f"{spec.stem}.onnx")[1]


def test_the_same_spec_gives_the_same_bytes_in_any_process(tmp_path):
    spec = EXAMPLES / "call_option.yaml"
    subprocess.run([sys.executable, "-m", "qnetc", "build", spec, "-o", tmp_path / "m.onnx"], check=True)
    assert (tmp_path / "m.onnx").read_bytes() == qnetc.build(spec).onnx.SerializeToString()


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "qnetc", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    return imported


def test_help_imports_nothing_heavy():
    assert not imports_of("--help") & {"numpy", "onnx", "onnxruntime", "sympy", "flint", "scipy", "rich"}


def test_a_function_builds_without_the_slow_libraries(tmp_path):
    assert not imports_of("build", EXAMPLES / "lgamma.yaml", "-o", tmp_path / "m.onnx") & {"sympy", "scipy"}


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("polynomial: x*speed\ndomain: {x: [0, 1]}\n", 2, ["spec.yaml:1", "speed", "^", "hint:"]),
        ("domain: {x: [0, 1]}\npolynomial: sin(x)\n", 2, ["spec.yaml:2", "function:"]),
        (SQUARE + "tolerance: 1e-12\n", 1, ["spec.yaml:3", "best bound", "float64"]),
        (SQUARE + "tolerance: {rel: 1e-3}\n", 1, ["abs: 1e-37"]),
        (SQUARE + "checks: [{at: {x: 2}, value: 5, within: 0.1}]\n", 1, ["spec.yaml:3", "check", "is 4"]),
        (SQUARE + "method: narrow\n", 2, ["radial", "factor"]),
    ],
)
def test_a_failed_build_explains_itself_and_leaves_the_output_alone(text, status, words, command, tmp_path):
    Path("spec.yaml").write_text(text)
    Path("spec.onnx").write_bytes(EARLIER)
    found, report, message = command("build", "spec.yaml", "--json")
    assert (found, report["verdict"]) == (status, ["unmet", "error"][status - 1])
    assert all(word in message for word in words)
    assert Path("spec.onnx").read_bytes() == EARLIER
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "arguments",
    ["build none.yaml", "build spec.yaml -o spec.yaml", "build spec.yaml -o no/m.onnx", "verify spec.yaml", "build"],
)
def test_bad_arguments(arguments, command):
    Path("spec.yaml").write_text(SQUARE)
    status, report, message = command(*arguments.split(), "--json")
    assert (status, report["verdict"], bool(message)) == (2, "error", True)
    assert Path("spec.yaml").read_text() == SQUARE


def test_an_edited_model_is_refuted_with_a_real_witness():
    model = qnetc.build(EXAMPLES / "poly.yaml")
    edited = onnx.ModelProto.FromString(model.onnx.SerializeToString())
    weight = next(t for t in edited.graph.initializer if t.data_type == onnx.TensorProto.FLOAT)
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * np.float32(1.001), weight.name))
    report = qnetc.verify(edited)
    (x,) = report.witness
    assert report.verdict == "refuted"
    assert abs(qnetc.Model(edited, report)(x) - (x * x + 1) * (x - 1) * (x * x + 1.7 * x + 1.2)) > 5e-6


@pytest.mark.parametrize("shape", [("batch", 1), ("batch",), (1, 1)])
def test_a_foreign_model_is_judged_against_a_spec(shape):
    spec = {"polynomial": "x^2", "domain": {"x": [0, 3]}, "tolerance": 1e-6}
    assert qnetc.verify(foreign(("Mul", "y", "x", "x"), shape=shape), spec).verdict == "proved"


def test_a_fault_one_float_wide_is_found():
    spike = [("Sub", "d", "x", "at"), ("Abs", "a", "d"), ("Sub", "s", "width", "a"), ("Relu", "r", "s")]
    model = foreign(*spike, ("Mul", "m", "r", "gain"), ("Add", "y", "x", "m"), at=0.7182818, width=1e-8, gain=1e6)
    report = qnetc.verify(model, {"polynomial": "x", "domain": {"x": [0, 1]}, "tolerance": 1e-4})
    assert report.witness == [np.float32(0.7182818)]


def test_an_operator_that_cannot_be_bounded_is_named(command):
    onnx.save(foreign(("Tan", "y", "x")), "tan.onnx")
    Path("tan.yaml").write_text("function: tan(x)\ndomain: {x: [0, 1]}\ntolerance: 1e-5\n")
    status, report, _ = command("verify", "tan.onnx", "--spec", "tan.yaml", "--json")
    assert (status, report["verdict"], report["bound"]) == (3, "undecided", None)
    assert "Tan" in report["message"]
    assert 0 < report["observed"] < 1e-5


def test_exhaustive_finds_the_true_largest_error():
    model = qnetc.build({"function": "log(x)", "domain": {"x": [3, 4]}, "tolerance": 1e-6})
    x = np.arange(*np.array([3, 4], np.float32).view(np.int32) + [0, 1], dtype=np.int32).view(np.float32)
    report = qnetc.verify(model, exhaustive=True)
    assert report.observed == pytest.approx(np.abs(model(x) - np.log(x.astype(float))).max(), 1e-2)
    assert report.observed <= report.bound


def test_a_time_limit_gives_undecided():
    assert qnetc.verify(qnetc.build(EXAMPLES / "poly.yaml"), time_limit=0).verdict == "undecided"


@pytest.mark.parametrize(("example", "file", "magic"), [("lgamma", "p.png", b"PNG"), ("plate", "p.svg", b"<svg")])
def test_plots(example, file, magic, tmp_path):
    qnetc.verify(qnetc.build(EXAMPLES / f"{example}.yaml"), plot=tmp_path / file)
    assert magic in (tmp_path / file).read_bytes()[:400]


def test_users_text_is_not_markup(command):
    Path("s.yaml").write_text(SQUARE + 'name: "$\\\\frac{ [red]"\n')
    assert command("build", "s.yaml")[0] == command("verify", "s.onnx", "--plot", "s.png")[0] == 0
    assert "$\\frac{ [red]" in command("inspect", "s.onnx")[1]


def test_run_takes_arguments_or_a_table(command):
    qnetc.build({"polynomial": {"s": "a + b", "p": "a*b"}, "domain": {"a": [-9, 9], "b": [-9, 9]}}, "m.onnx")
    Path("points.csv").write_text("b;a\n2,5;-1\n")
    assert command("run", "m.onnx", "-1,2.5", "2,3")[1] == "1.5\t-2.5\n5.0\t6.0\n"
    assert command("run", "m.onnx", "--table", "points.csv", "--json")[1]["values"] == [[1.5, -2.5]]
    assert command("run", "m.onnx", "1,2,3")[0] == command("run", "m.onnx", "1,b")[0] == 2


def test_python_takes_sympy_and_broadcasts():
    x, y = sympy.symbols("x y")
    model = qnetc.build({"function": sympy.erf(x) * y, "domain": {x: [0, 1], y: [0, 2]}, "tolerance": 1e-5})
    assert model(np.ones((3, 1)), np.zeros(4)).shape == (3, 4)
    assert model([[1, 2]]) == pytest.approx([2 * float(sympy.erf(1))], abs=1e-5)
    assert model(np.empty((0, 2))).shape == (0,)
    with pytest.raises(qnetc.QnetcError, match="takes 2"):
        model([1, 2, 3])


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_long_work_shows_progress_and_stops_cleanly_on_ctrl_c(tmp_path):
    (tmp_path / "slow.yaml").write_text("function: sin(x)/sqrt(1 + x)\ndomain: {x: [0, 40000]}\ntolerance: 1e-6\n")
    (tmp_path / "slow.onnx").write_bytes(EARLIER)
    arguments = [sys.executable, "-m", "qnetc", "build", "slow.yaml", "--json"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job would inherit SIG_IGN
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True, preexec_fn=heeding) as process:
        assert process.stderr.readline().startswith("qnetc: ")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["message"]) == (130, "interrupted") and "Traceback" not in err
    assert (tmp_path / "slow.onnx").read_bytes() == EARLIER and len(list(tmp_path.iterdir())) == 2
