"""The launcher against the driver's double, and with no driver at all."""

import ctypes.util
import sys
from itertools import count

import numpy as np
import pytest
from gpu.doubles import driver_at
from gpu.kernels import kernel_of, points, require_right, spec_of

import qnetc
from qnetc.backends.c.native import compile_for_gpu
from qnetc.errors import InputError


@pytest.fixture(scope="module")
def model():
    return qnetc.build(spec_of("one"))  # which has large tables


def launch(launcher, x, device=0, stream=0, offset=0):
    y = np.zeros_like(x)
    launcher.launch(device, stream, [1, 0, len(x), x.ctypes.data + offset, 4, y.ctypes.data, 4])
    return y


def test_each_device_gets_its_own_code_once_and_the_given_stream(double, model):
    launcher, before, x = compile_for_gpu(model.onnx), double.modules, points(10)
    for device, architecture in ((1, 86), (0, 90), (1, 90)):  # the last has nothing to load
        require_right("one", launch(launcher, x, device, double.stream(device)), x)
        assert (double.launched_on, double.launched_in) == (device, double.stream(device))
        assert double.loaded.endswith(f" {architecture}")
    assert double.modules == before + 2


def test_only_long_aligned_arrays_take_the_dense_loop(double, model):
    launcher, x = compile_for_gpu(model.onnx), points(2**16 + 8)
    for own, counts in ((x[: 2**16], (1, 1)), (x, (2, 1)), (x[1:], (1, 0)), (x[:4096], (1, 0)), (x[:0], (0, 0))):
        double.launches = double.dense_launches = 0
        require_right("one", launch(launcher, own), own)
        assert (double.launches, double.dense_launches) == counts
    with pytest.raises(InputError, match="multiples of their size"):
        launch(launcher, x[:9], offset=2)


def test_the_first_use_may_be_inside_a_capture(double, model):
    double.is_capturing, x = 1, points(10)
    require_right("one", launch(compile_for_gpu(model.onnx), x, 0, double.stream(0)), x)
    require_right("one", compile_for_gpu(model.onnx)(x)[:, 0], x)


@pytest.mark.parametrize("run", [launch, lambda launcher, x: launcher(x)[:, 0]], ids=["in place", "from the host"])
def test_every_failure_of_the_driver_is_told_and_leaves_nothing_behind(double, model, run):
    x, failed = points(2**16 + 1), set()
    run(compile_for_gpu(model.onnx), x)
    for calls in count():
        double.calls_until_failure = calls
        try:
            y = run(compile_for_gpu(model.onnx), x)
        except InputError as error:
            assert f"failed in {double.failed_call}: the double says no (error 999)" in error.cause
            failed.add(double.failed_call)
            double.require_tidy()
        else:
            break
    assert double.calls_until_failure == 0  # so no failure was passed over
    require_right("one", y, x)
    assert {"cuModuleLoadData", "cuMemcpyHtoDAsync_v2", "cuLaunchKernel", "cuCtxPopCurrent_v2"} <= failed


def test_no_driver_no_gpu_and_no_compiler_are_each_named(double, model, tmp_path, monkeypatch):
    double.devices = 0
    with pytest.raises(InputError, match="sees no GPU|cuInit"):
        compile_for_gpu(model.onnx)
    double.devices = 1
    with monkeypatch.context() as patch, pytest.raises(InputError, match="(?s)needs NVRTC.*extra `cuda`"):
        patch.setitem(sys.modules, "cuda.bindings", None)
        compile_for_gpu(model.onnx)
    with driver_at(tmp_path / "absent.so"), pytest.raises(InputError, match="there is no CUDA driver"):
        qnetc.verify(model, runtime="native", provider="cuda")
    with driver_at(ctypes.util.find_library("m")), pytest.raises(InputError, match="driver is too old"):
        compile_for_gpu(model.onnx)


@pytest.mark.parametrize("form", ["one", "outputs", "radial"])
def test_verify_runs_the_kernel_on_the_gpu(gpu, form):
    report = qnetc.verify(qnetc.build(spec_of(form), lowering="cuda"), runtime="native", provider="cuda")
    assert report.verdict == "proved" and 0 < report.observed <= report.bound
    assert not gpu or gpu.launches


def test_verify_runs_every_float_on_the_gpu(gpu, command):
    qnetc.build({"function": "erf(x)", "domain": {"x": [1, 1.125]}}, "m.onnx", lowering="cuda")
    status, said, _ = command("verify", "m.onnx", "--runtime", "native", "--provider", "cuda", "--exhaustive", "--json")
    assert status == 0 and "every float32" in said["message"]


def test_a_gpu_that_computes_wrongly_gets_no_kernel(double):
    double.last_blocks = 1
    with pytest.raises(qnetc.QnetcError, match="beyond the proved bound"):
        kernel_of("one").diff().cuda_report  # noqa: B018
