"""Models with 16-bit inputs and outputs, and tolerances in ulps. Every 16-bit input is held against SciPy."""

import ml_dtypes
import numpy as np
import pytest
from scipy import special

import qnetc

SINE = {"function": "sin(x)", "domain": {"x": [-3, 3]}, "dtype": "float16", "tolerance": {"ulp": 1}}


def every(dtype, low, high):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        return x[np.isfinite(x) & (x >= np.array(low, dtype)) & (x <= np.array(high, dtype))]


def ulps(f, dtype):
    info = ml_dtypes.finfo(dtype)
    return 2.0 ** (np.frexp(np.maximum(np.abs(f), float(info.tiny)))[1] - 1 - info.nmant)


def require_within(model, y, f, tolerance):
    allowed = tolerance.get("abs", 0) + tolerance.get("rel", 0) * np.abs(f) + tolerance.get("ulp", 0) * ulps(f, y.dtype)
    error = np.abs(y.astype(float) - f)
    assert error.max() <= model.report.bound
    assert (error / allowed).max() <= model.report.tolerance_used <= 1


@pytest.fixture(scope="module")
def sine():
    return qnetc.build(SINE)


@pytest.mark.parametrize(
    ("formula", "truth", "ends", "dtype", "tolerance"),
    [
        ("softplus(x)", lambda x: np.logaddexp(0, x), (-np.inf, np.inf), "float16", {"ulp": 0.6}),
        ("lgamma(x)", special.gammaln, (0.1, 100), "bfloat16", {"ulp": 0.6, "abs": 1e-5}),
        ("log(x)", np.log, (0.1, 0.2), "float16", {"ulp": 0.6}),  # the float16 nearest to 0.1 is below it
        ("exp(x)", np.exp, (-5, 11.08), "float16", {"rel": 6e-4}),
        ("erf(x)", special.erf, (-1, 1), "float16", {"abs": 3e-4}),
    ],
)
def test_every_input_is_within_the_bound(formula, truth, ends, dtype, tolerance):
    spec = {"function": formula, "domain": {"x": list(ends)}, "dtype": dtype, "tolerance": tolerance, "outside": "nan"}
    model, x = qnetc.build(spec), every(dtype, *ends)
    y = model(x)
    assert y.dtype == dtype
    require_within(model, y, truth(x.astype(float)), tolerance)


def test_several_variables_and_tables(tmp_path):
    tolerance, axis = {"ulp": 0.6}, every("float16", 0.5, 2)[::8]
    spec = {"polynomial": "x*y + x", "domain": {"x": [0.5, 2], "y": [0.5, 2]}, "dtype": "float16"}
    model, x = qnetc.build(spec | {"tolerance": tolerance}), axis.astype(float)
    require_within(model, model(axis[:, None], axis), x[:, None] * (x + 1), tolerance)
    (tmp_path / "t.csv").write_text("x,y\n0.5,1\n1,3\n2,2\n")
    table = {"samples": str(tmp_path / "t.csv"), "interpolation": "linear", "dtype": "bfloat16", "tolerance": tolerance}
    model, x = qnetc.build(table), every("bfloat16", 0.5, 2)
    require_within(model, model(x), np.interp(x.astype(float), [0.5, 1, 2], [1, 3, 2]), tolerance)


def test_ulps_in_float32():
    model = qnetc.build({"function": "exp(x)", "domain": {"x": [0, 3]}, "tolerance": {"ulp": 3}})
    x = np.linspace(0, 3, 100_001, dtype=np.float32)
    require_within(model, model(x), np.exp(x.astype(float)), {"ulp": 3})


def test_the_commands(sine, command):
    sine.save("sine.onnx")
    status, report, _ = command("verify", "sine.onnx", "--exhaustive", "--json")
    x = every("float16", -3, 3)
    assert (status, report["message"]) == (0, "every float16 of the domain was run")
    assert report["observed"] == pytest.approx(np.abs(sine(x) - np.sin(x.astype(float))).max(), 1e-3)
    assert " ulp from the " in command("inspect", "sine.onnx")[1]
    assert command("run", "sine.onnx", "1", "--json")[1]["values"] == [[float(sine(1.0))]]
    with pytest.raises(qnetc.QnetcError, match="cannot be compiled to a kernel"):
        qnetc.kernel(sine)


def test_the_last_rounding_is_no_part_of_a_finer_tolerance(sine):
    report = qnetc.verify(sine, SINE | {"tolerance": {"ulp": 0.4}})
    assert report.verdict == "refuted"
    assert report.tolerance_used > 1.2
    assert float(np.float16(report.witness[0])) == report.witness[0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tolerance": {"ulp": 0.5}}, "rounding the answer to float16"),
        ({"tolerance": 1e-5}, "rounding the answer to float16"),
        ({"tolerance": {"ulp": -1}}, "tolerance"),
        ({"function": "exp(4*x)"}, "beyond the range of float16"),
        ({"domain": {"x": [0, 1e6]}}, "passes the range of float16"),
        ({"domain": {"x": [1, 1.0001]}}, "fewer than two float16"),
        ({"dtype": "bfloat16"}, "add an absolute part"),
        ({"norm": "l1"}, "neither ulps nor"),
        ({"outside": "ieee"}, "needs float32 or float64"),
    ],
)
def test_what_cannot_be_had_is_refused(change, words):
    with pytest.raises(qnetc.QnetcError, match=words):
        qnetc.build(SINE | change)
