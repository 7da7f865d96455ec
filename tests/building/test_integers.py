"""Models from integers to integers, through every interface."""

import pickle
import re

import numpy as np
import onnx
import onnxruntime as ort
import pandas as pd
import pytest
from embedding.hosts import host, node, value
from oracles.exported import exported
from oracles.integers import every_code, kind
from scipy import interpolate, special
from soak import integers

import qnetc
from qnetc.errors import InputError, UnmetError

Q15, BYTE = [-32768, 32767], [0, 255]
SINE = {"name": "f", "function": "32767*sin(pi*x/32768)", "domain": {"x": Q15}, "dtype": "int16"}
PAIR = {
    "name": "f",
    "function": {"u": "a*b/4", "v": "100*sqrt(a + 1) - 7*b"},
    "domain": {"a": BYTE, "b": BYTE},
    "dtype": {"input": "uint8", "output": "int16"},
    "tolerance": 2,
}
KNOTS, HEIGHTS = [0, 100, 1000, 4095], [3, 500, 800, -200]
STRICT = ["cc", "-std=c99", "-Os", "-fsanitize=undefined", "-fno-sanitize-recover=all", "-Wconversion"]


def spec(formula, dtype, ends, **keys):
    return {"function": formula, "domain": {"x": ends}, "dtype": dtype, "outside": "clamp", **keys}


@pytest.fixture(scope="module")
def sine():
    return qnetc.build(SINE)


@pytest.fixture(scope="module")
def pair():
    return qnetc.build(PAIR)


@pytest.mark.parametrize(
    ("given", "truth"),
    [
        (spec("32767*tanh(x/4096)", "int16", Q15, limit={"bytes": 256}), lambda x: 32767 * np.tanh(x / 4096)),
        (
            spec("255*expit(x/16) - 128", "INT8", [-128, 127], tolerance=0.501),
            lambda x: 255 * special.expit(x / 16) - 128,
        ),
        (spec("256*sqrt(x)", "uint16", [0, 65000]), lambda x: 256 * np.sqrt(x)),
        (
            spec("2^30*exp(-x/5000)", {"input": "int16", "output": "int32"}, [0, 9000]),
            lambda x: 2**30 * np.exp(-x / 5000),
        ),
        (spec("clip(2*x, -128, 127)", "int8", ["-inf", "inf"]), lambda x: np.clip(2 * x, -128, 127)),
        (spec("7", "int8", [-5, 5]), lambda x: 7 + 0 * x),
        (spec("floor(x/3)", "int16", [-8000, 8000], tolerance=0.1), lambda x: x // 3),
        (spec("where(x == 0, 0, 25*log2(x))", "uint8", BYTE), lambda x: 25 * np.log2(np.maximum(x, 1))),
        (spec("100/(x - 0.5)", "int16", [-5, 5]), lambda x: 100 / (x - 0.5)),
        (
            {"samples": {"x": KNOTS, "y": HEIGHTS}, "domain": {"x": [0, 4095]}, "interpolation": "monotone"}
            | {"dtype": "int16", "outside": "clamp"},
            interpolate.PchipInterpolator(KNOTS, HEIGHTS),
        ),
    ],
)
def test_every_code_is_right_in_the_graph_and_in_c(given, truth, tmp_path):
    model = qnetc.build(given)
    x = every_code(onnx.helper.tensor_dtype_to_np_dtype(model.onnx.graph.input[0].type.tensor_type.elem_type))
    y = model(x)
    error = np.abs(y - truth(np.clip(x.astype(float), *map(float, given["domain"]["x"])))).max()
    assert error - 1e-6 <= model.report.bound <= min(error + 1e-3, given.get("tolerance", 0.999))
    assert model.report.constant_bytes <= given.get("limit", {}).get("bytes", np.inf)
    assert qnetc.verify(model).verdict == "proved"
    np.testing.assert_array_equal(exported(model.onnx, tmp_path, STRICT)([x])[0], y)
    assert not re.search(r"float|double| [/%] ", re.sub(r"(?s)/\*.*?\*/", "", (tmp_path / "f.c").read_text()))


def test_a_q15_sine_is_small_standard_and_in_32_bits(sine):
    onnx.checker.check_model(sine.onnx, full_check=True)
    inferred = onnx.shape_inference.infer_shapes(sine.onnx).graph.value_info
    assert {own.type.tensor_type.elem_type for own in inferred} <= set(map(kind, ["i1", "u1", "i2", "u2", "i4"]))
    assert sine.report.constant_bytes < 513 and sine.report.bound < 1


def test_two_inputs_and_two_outputs(pair, tmp_path):
    x = every_code("uint8", 2)
    (a, b), y = x.T.astype(float), pair(x)
    assert y.dtype == np.int16
    assert np.abs(y - np.stack([a * b / 4, 100 * np.sqrt(a + 1) - 7 * b], 1)).max() <= pair.report.bound <= 2
    np.testing.assert_array_equal(np.vstack(exported(pair.onnx, tmp_path, STRICT)([x[:1], x[1:]])), y)
    kernel = pickle.loads(pickle.dumps(qnetc.kernel(pair)))
    np.testing.assert_array_equal(kernel(x), y)
    np.testing.assert_array_equal(kernel(np.arange(256)[:, None], b=np.arange(256)).reshape(-1, 2), y)
    np.testing.assert_array_equal(kernel.ufunc(x[::-3, 0], x[::-3, 1])[1], y[::-3, 1])


@pytest.mark.parametrize("seed", range(1, 6))
def test_random_formulas(seed):
    assert integers.formula(seed) in ("proved", "refused")


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (spec("2*x", "int8", [-128, 127]), InputError, r"(?s)-256 at x = -128, beyond the range.*clip\(…, -128, 127\)"),
        (SINE | {"domain": {"x": [0, 100]}}, InputError, "outside: clamp"),
        (SINE | {"domain": {"x": [0, 40000]}}, InputError, "passes the range of int16"),
        (spec("x", "int16", [0.2, 0.8]), InputError, "fewer than two"),
        (spec("x", "int32", [0, 2**24]), InputError, "limit of 16,777,216"),
        (spec("100/x", "int16", [-5, 5]), InputError, "unbounded near x = 0"),
        (SINE | {"outside": "nan"}, InputError, "outside can only be clamp"),
        (SINE | {"tolerance": {"ulp": 1}}, InputError, "no ulps"),
        (SINE | {"dtype": {"input": "int16", "output": "float32"}}, InputError, "dtype of the output"),
        (spec("x/3", "int8", [0, 9], tolerance=0.3), UnmetError, "no code is within the tolerance"),
    ],
)
def test_refusals(given, error, message):
    with pytest.raises(error, match=message):
        qnetc.build(given)


def test_the_hint_of_a_limit_builds():
    given = spec("100*sin(x/50)", "int8", [-128, 127], limit={"bytes": 10})
    with pytest.raises(UnmetError, match="raise bytes to") as caught:
        qnetc.build(given)
    size = int(re.search(r"raise bytes to (\d+)", str(caught.value))[1])
    assert qnetc.build(given | {"limit": {"bytes": size}}).report.constant_bytes <= size


@pytest.mark.parametrize("how", [lambda model: model, qnetc.kernel, lambda _: qnetc.kernel(SINE)])
def test_a_call_takes_codes_and_never_wraps_or_truncates(sine, how):
    f = how(sine)
    assert f(16384) == f(16384.0) == f(np.int16([16384]))[0] >= 32766 and f(0).dtype == np.int16
    masked = f(np.ma.array([0, 99999], mask=[0, 1]))
    assert masked.mask.tolist() == [False, True] and abs(masked[0]) <= 1
    for bad in (0.5, 40000, [np.nan], np.uint16([40000]), 2**70, "a"):
        with pytest.raises(InputError, match="codes of int16"):
            f(bad)


def test_a_kernel_keeps_labels_and_has_no_derivative(sine):
    kernel, series = qnetc.kernel(sine), pd.Series([0, 5000], index=["a", "b"])
    pd.testing.assert_series_equal(kernel(series), pd.Series(sine(series.values), index=series.index))
    assert kernel.ctypes(5000) == sine(5000)
    x = np.tile(every_code("int16")[:, 0], 20)
    np.testing.assert_array_equal(kernel(x, threads=2, out=np.empty(len(x), np.int32)), sine(x))
    with pytest.raises(InputError, match="codes of int16"):
        kernel(series * 100)
    with pytest.raises(InputError, match="no derivative"):
        kernel.diff()


def test_the_commands(command, sine, pair, tmp_path):
    sine.save("f.onnx"), pair.save("pair.onnx")
    assert command("run", "f.onnx", "--json", "--", "-5000", "16384")[1]["values"] == sine([[-5000], [16384]]).tolist()
    (tmp_path / "t.csv").write_text("b,a\n1,2\n,\n3,4\n")
    rows = command("run", "pair.onnx", "--table", "t.csv", "--json")[1]["values"]
    assert rows == [pair(2, 1).tolist(), [None, None], pair(4, 3).tolist()]
    assert command("run", "f.onnx", "0.5")[0] == 2
    assert "cells of degree" in command("inspect", "f.onnx")[1]
    for name in ("f", "pair"):
        assert command("verify", f"{name}.onnx", "--plot", f"{name}.png", "--runtime", "native")[0] == 0
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
    assert command("export", "pair.onnx")[0] == 0
    assert "void qnetc_f(uint8_t x0, uint8_t x1, int16_t *y)" in (tmp_path / "pair.h").read_text()


def test_run_says_that_it_clamped(command):
    qnetc.build(spec("x", "int16", [0, 9]), "f.onnx")
    status, out, err = command("run", "f.onnx", "12")
    assert (status, out) == (0, "9\n") and "x = 12 is outside the domain [0, 9]" in err


@pytest.mark.parametrize("has_kernel", [False, True])
def test_pieces_in_a_host(pair, has_kernel, tmp_path):
    half = {"name": "half", "function": "x/2", "domain": {"x": ["-inf", "inf"]}, "tolerance": 0.501}
    inputs = [value("a", ["n", 1], kind("uint8")), value("b", ["m"], kind("uint8"))]
    outputs = [value(name, ["n", "m"], kind("int16")) for name in "yv"]
    model = host(node("f", "a b", "u v"), node("half", "u", "y"), inputs=inputs, outputs=outputs)
    model.graph.value_info.append(value("u", ["n", "m"], kind("int16")))
    library, options = tmp_path / "k.so" if has_kernel else None, ort.SessionOptions()
    qnetc.embed(model, [pair, half], tmp_path / "m.onnx", kernels=library)
    assert qnetc.verify(tmp_path / "m.onnx").verdict == "proved"
    if has_kernel:
        options.register_custom_ops_library(str(library))
    a, b = every_code("uint8"), every_code("uint8")[::5, 0].copy()
    y, v = ort.InferenceSession(tmp_path / "m.onnx", options).run(None, {"a": a, "b": b})
    assert (v == pair(a, b)[..., 1]).all() and np.abs(y - pair(a, b)[..., 0] / 2).max() == 0.5


def test_a_host_of_other_types_is_refused(sine):
    with pytest.raises(InputError, match="takes int8, but the piece f takes int16"):
        qnetc.embed(host(kind=kind("int8")), [sine])
