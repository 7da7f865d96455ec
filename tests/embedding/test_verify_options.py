"""`verify` with other runtimes, failing runs, time limits and plots."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from embedding.hosts import command, exp_piece, host, node
from onnx import TensorProto

import qnetc
from qnetc.errors import InputError
from qnetc.runtime import others
from qnetc.runtime.sessions import onnxruntime_runner


def test_the_reference_runtime(tmp_path, capsys):
    exp_piece().save(tmp_path / "f.onnx")
    status, said = command(capsys, "verify", tmp_path / "f.onnx", "--runtime", "reference")
    assert status == 0 and 0 < said["observed"] <= said["bound"]


def test_a_runtime_that_breaks_the_assumptions_is_named(monkeypatch):
    def in_float16(model):
        run = onnxruntime_runner(model)
        return lambda feeds: [run(feeds["x"]).astype(np.float16)]

    monkeypatch.setitem(others.RUNTIMES, "reference", others.Runtime("onnx", in_float16, "works in float16"))
    report = qnetc.verify(exp_piece(), runtime="reference")
    assert report.verdict == "refuted" and report.bound == exp_piece().report.bound
    assert "the graph is proved, but reference exceeds the bound" in report.message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runtime": "other"}, "unknown runtime"),
        ({"runtime": "reference", "provider": "cuda"}, "is for onnxruntime"),
        ({"runtime": "tract"}, "pip install"),
        ({"time_limit": float("nan")}, "number of seconds"),
    ],
)
def test_bad_options(options, message, monkeypatch):
    monkeypatch.setitem(others.RUNTIMES, "tract", replace(others.RUNTIMES["tract"], module="not_installed"))
    with pytest.raises(InputError, match=message):
        qnetc.verify(exp_piece(), **options)


def test_an_input_on_which_the_run_fails_is_a_witness(tmp_path):
    nodes = node("Cast", "x", "k", to=TensorProto.INT32), node("GatherElements", "zeros k", "z"), node("Add", "x z")
    model = host(*nodes, constants={"zeros": np.zeros(3, np.float32)})
    del model.opset_import[1]
    spec = {"polynomial": "x", "domain": {"x": [0, 3.01]}, "tolerance": 1e-5}
    report = qnetc.verify(model, spec, plot=tmp_path / "plot.png")
    assert report.verdict == "refuted" and 3 <= report.witness[0] <= 3.01
    assert "fails to run" in report.message and "no plot" in report.message


def test_no_time_is_undecided():
    report = qnetc.verify(exp_piece(), time_limit=0, exhaustive=True)
    assert (report.verdict, report.message) == ("undecided", "the time limit was reached")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this platform has no alarm signal")
def test_the_command_stops_work_that_never_looks_at_the_clock(monkeypatch, capsys):
    monkeypatch.setattr(qnetc, "verify", lambda *_, **__: signal.pause())
    status, said = command(capsys, "verify", "model.onnx", "--time-limit", "0")
    assert (status, said["verdict"]) == (3, "undecided")


def test_a_plot_does_not_overwrite_the_model(tmp_path):
    (tmp_path / "model.png").write_bytes(exp_piece().onnx.SerializeToString())
    with pytest.raises(InputError, match="overwrite a file that is not a plot"):
        qnetc.verify(tmp_path / "model.png", plot=tmp_path / "model.png")
