"""Every example on every runtime, after each optimizer, and in the browser."""

import os
import subprocess
import sys

import numpy as np
import pytest
from embedding.hosts import EXP, embedded, exp_piece, host, node, points, value
from interop.browser import web_runner
from interop.examples import NAMES, WAYS, example, runner
from onnx import TensorProto

import qnetc
from qnetc.runtime.observe import inputs_at
from qnetc.runtime.others import RUNTIMES

CLAMPING_NAN = ("openvino", "tract")
SMALL_AS_LAYERS = ("poly", "thermocouple", "wendland")


@pytest.fixture(params=[*WAYS, "web"])
def way(request):
    return request.param


@pytest.fixture
def load(way, request):
    return lambda model: web_runner(request.getfixturevalue("page"), model) if way == "web" else runner(model, way)


def is_demoted(name, way):
    return way == "openvino" and example(name).target.format.name == "float64"


@pytest.mark.parametrize(("name", "lowering"), [(n, "fast") for n in NAMES] + [(n, "layers") for n in SMALL_AS_LAYERS])
def test_the_error_is_within_the_bound(name, lowering, way, load):
    built = example(name, lowering)
    seen = built.observed(load(built.model.onnx))
    if is_demoted(name, way):
        assert built.model.report.bound < seen.error < 1e-6 * built.target.largest.max()
    else:
        assert seen.certain <= built.model.report.bound and seen.witness is None


@pytest.mark.parametrize("name", NAMES)
def test_nan_and_infinity_harm_no_other_row(name, way, load):
    built = example(name)
    run, x = load(built.model.onnx), inputs_at(built.target, built.target.sample_points(64))[0][:8]
    for column in range(min(x.shape[1], 8)):
        spoiled = x.copy()
        spoiled[:3, column] = np.nan, np.inf, -np.inf
        y = run(spoiled)
        np.testing.assert_array_equal(y[3:], run(x)[3:])
        if built.target.spec.outside == "clamp":
            assert np.isfinite(y[1:3]).all()
        if built.target.spec.outside != "clamp" or way not in CLAMPING_NAN:
            assert np.isnan(y[0]).all()


@pytest.mark.parametrize("outside", ["nan", "extrapolate"])
def test_without_a_clamp_nan_survives_and_no_index_escapes(outside, load):
    run = load(qnetc.build(EXP | {"outside": outside}).onnx)
    y = run(np.float32([[np.nan], [np.inf], [-np.inf], [3e38], [-3e38], [1]]))[:, 0]
    assert np.isnan(y[: 5 if outside == "nan" else 1]).all() and abs(y[5] - np.e) < 1e-5


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", NAMES)
def test_verify_says_where_the_proof_does_not_reach(name, runtime):
    report = qnetc.verify(example(name).model, runtime=runtime)
    assert report.verdict == ("refuted" if is_demoted(name, runtime) else "proved")
    assert ("the proof does not cover" in (report.message or "")) == (runtime in ("openvino", "tract"))
    assert ("breaks the proof's assumptions" in (report.message or "")) == is_demoted(name, runtime)


@pytest.mark.parametrize("shape", [("batch", 6), (64, 6)])
def test_a_host_with_a_piece_runs_everywhere(shape, way, load):
    if way == "native":
        pytest.skip("a kernel is compiled from a piece, not from a host")
    model = embedded(host(node("Neg", "x", "m"), node("f", "m"), shape=shape), exp_piece())
    np.testing.assert_allclose(load(model.onnx)(points(64, 6)), np.exp(-points(64, 6)), rtol=0, atol=1e-5)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_host_that_broadcasts_runs_on_each_runtime(runtime):
    spec = {"name": "f", "function": "a*exp(b)", "domain": {"a": [-1, 1], "b": [-1, 1]}, "tolerance": 1e-4}
    inputs = [value("a", ["batch", 1]), value("b", ["batch", 3])]
    model = embedded(host(node("f", "a b"), inputs=inputs, shape=["batch", 3]), spec)
    x = points(9, 4)
    if runtime != "native":  # which compiles pieces, but no host
        np.testing.assert_allclose(runner(model.onnx, runtime)(x), x[:, :1] * np.exp(x[:, 1:]), rtol=0, atol=1e-4)
    assert qnetc.verify(model, runtime=runtime).verdict == "proved"


def test_an_index_out_of_range_does_not_reach_tract():
    nodes = node("Cast", "x", "k", to=TensorProto.INT32), node("GatherElements", "zeros k")
    model = host(*nodes, constants={"zeros": np.zeros(3, np.float32)})
    del model.opset_import[1]
    report = qnetc.verify(model, {"polynomial": "0", "domain": {"x": [0, 4]}, "tolerance": 1}, runtime="tract")
    assert report.verdict == "refuted" and report.witness[0] >= 3


def test_telemetry_is_off():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"


def test_signals_still_work_after_another_thread_has_freed_a_model_of_openvino():
    program = """if True:
        import gc, signal, threading, qnetc
        from qnetc.runtime.others import open_runner
        held = [open_runner(qnetc.build({"polynomial": "x^2", "domain": {"x": [0, 1]}}).onnx, "openvino")]
        thread = threading.Thread(target=lambda: (held.clear(), gc.collect()))
        thread.start(), thread.join()
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        signal.raise_signal(signal.SIGUSR1)
    """
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "handled\n"
