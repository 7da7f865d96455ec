"""With no `outside`, a model gives NaN from the first float beyond its domain, and a number up to the last within."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from oracles.exported import exported
from scipy import special

import qnetc

FIXTURES = Path(__file__).parents[2] / "fixtures"
KNOTS = np.sort(np.append(np.random.default_rng(0).uniform(0, 3, 60), [0, 3]))
FAR = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 2.0**23, 1e4, -1e4])


def formula(text, tolerance=1e-5, **domain):
    return {"function": text, "domain": domain, "tolerance": tolerance}


# Each has a spec, the truth, and whether the `fast` graph reads its NaN from a table.
CASES = {
    "even cells": (formula("lgamma(x)", 1e-4, x=[0.5, 100]), special.gammaln, True),
    "from zero": (formula("j0(x)", x=[0, 20]), special.j0, True),
    "odd ends": (formula("exp(x)", x=[-0.3, 1.7]), np.exp, True),
    "mirrored": (formula("erfinv(x)", x=[-0.999, 0.999]), special.erfinv, True),
    "periodic": (formula("sin(x)", 1e-4, x=[-5000, 5000]), np.sin, True),
    "a jump": (formula("sign(x - 1) + x", x=[0, 3]), lambda x: np.sign(x - 1) + x, False),
    "a constant": (formula("2", x=[0, 3]), lambda x: 2 + 0 * x, False),
    "an unread input": (formula("2*x", x=[0, 3], y=[1, 2]), lambda x, y: 2 * x, False),
    "stages": (formula("exp(x + y) * y", 1e-3, x=[0, 1], y=[-1, 1]), lambda x, y: np.exp(x + y) * y, True),
    "uneven knots": (
        {"samples": {"x": KNOTS, "y": np.sin(KNOTS)}, "interpolation": "linear", "domain": {"x": [0, 3]}},
        lambda x: np.interp(x, KNOTS, np.sin(KNOTS)),
        True,
    ),
    "a callable": (formula(lambda x: np.cos(x), x=[-1, 2]), np.cos, True),
    "a limit": (formula("exp(x)", 1e-3, x=[0, 2]) | {"limit": {"bytes": 100}}, np.exp, False),
}


@cache
def built(name, lowering="fast"):
    return qnetc.build(CASES[name][0], lowering=lowering)


def rows(name):
    """Those within the domain, and those in which one input strays."""
    low, high = np.float32(list(CASES[name][0]["domain"].values())).T
    inside = np.vstack([low, high, np.linspace(low, high, 997)]).clip(low, high).astype(np.float32)
    strays = []
    for k in range(len(low)):
        near = np.geomspace(1e-4, 4, 40) * (high[k] - low[k])
        beside = np.nextafter([low[k], high[k]], np.float32([-np.inf, np.inf]))
        for value in (*beside, *(low[k] - near), *(high[k] + near), *FAR):
            strays.append(np.where(np.arange(len(low)) == k, value, inside[500]))
    return inside, np.float32(strays)


def require_guarded(run, name, bound):
    inside, strays = rows(name)
    y = np.ravel(run(*np.vstack([inside, strays]).T))
    assert np.abs(y[: len(inside)] - CASES[name][1](*inside.T.astype(float))).max() <= bound * 1.01 + 1e-12
    assert np.isnan(y[len(inside) :]).all()


@pytest.mark.parametrize("name", CASES)
def test_a_graph_gives_nan_exactly_beyond_the_domain(name):
    """onnxruntime raises an error if an index leaves its table."""
    model = built(name)
    require_guarded(model, name, 1e-5 if name == "a callable" else model.report.bound)
    assert any(np.isnan(table).any() and table.size > 1 for table in tables(model.onnx).values()) == CASES[name][2]


def tables(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


@pytest.mark.parametrize("name", ["uneven knots", "stages"])
def test_a_kernel_gives_nan_exactly_beyond_the_domain(name):
    model = built(name, "kernel")
    require_guarded(qnetc.kernel(model), name, model.report.bound)


def test_exported_c_gives_nan_exactly_beyond_the_domain_and_reads_only_its_tables(tmp_path):
    model = built("uneven knots")
    sanitized = ["cc", "-std=c99", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    run = exported(model.onnx, tmp_path, [*sanitized, "-DQNETC_NO_SIMD"])
    require_guarded(lambda x: run([x[:, None]])[0], "uneven knots", model.report.bound)


class Relu(OpRun):
    """As in OpenVINO and tract, a NaN gives a number here and in `Clip`."""

    def _run(self, x):
        return (np.fmax(x, 0),)


class Clip(OpRun):
    def _run(self, x, low, high):
        return (np.fmin(np.fmax(x, low), high),)


@pytest.mark.parametrize(("name", "lowering"), [("stages", "fast"), ("stages", "layers"), ("odd ends", "layers")])
def test_the_nan_does_not_pass_through_relu_or_clip(name, lowering):
    model = built(name, lowering)
    require_guarded(model, name, model.report.bound)
    with np.errstate(all="ignore"):
        (y,) = ReferenceEvaluator(model.onnx, new_ops=[Relu, Clip]).run(None, {"x": rows(name)[1]})
    assert np.isnan(y).all()


@pytest.mark.parametrize("lowering", ["fast", "kernel", "layers"])
@pytest.mark.parametrize("low", [0, 1])
def test_a_radial_model_takes_its_whole_shell_and_no_more(low, lowering):
    spec = {"radial": "exp(-r^2)", "dimension": 3, "domain": {"r": [low, 2]}, "tolerance": 1e-4}
    model, directions = qnetc.build(spec, lowering=lowering), np.random.default_rng(0).normal(size=(200, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for r in (low, 1.5, 2):
        assert model(*(r * directions).T) == pytest.approx(np.exp(-r * r), abs=1e-4)
    for r in (2.00001, 1e10, 1e30, np.nan, *[0, 0.99999] * low):
        assert np.isnan(model(*(r * directions).T)).all()


def test_every_output_of_a_stray_row_is_nan():
    model = qnetc.build(formula({"cells": "exp(x)", "line": "2*x", "zero": "0"}, x=[0, 1]))
    y = np.asarray(model(np.float32([0.5, 1.5])))
    assert y[0] == pytest.approx([np.exp(0.5), 1, 0], abs=1e-5) and np.isnan(y[1]).all()


@pytest.mark.parametrize("keys", [{"smoothness": {"order": 2, "bound": 1}}, {"dtype": "float16"}])
def test_an_end_that_rounds_outward_is_still_that_end(keys):
    dtype, knots = keys.get("dtype", "float32"), np.linspace(0.7, 1.2, 6)
    model = qnetc.build({"samples": {"x": knots + 0.0, "y": 2 * knots}, "tolerance": 0.01, **keys})
    ends = knots[[0, -1]].astype(dtype)
    assert float(ends[1]) > 1.2 and model(ends) == pytest.approx([1.4, 2.4], abs=0.002)
    assert np.isnan(model(np.nextafter(ends, np.array([0, 2], dtype)))).all()


def test_the_checker_sees_a_masked_index_that_leaves_its_table_or_reads_nan():
    def altered(change):
        model = onnx.ModelProto()
        model.CopyFrom(built("even cells").onnx)
        for tensor in model.graph.initializer:
            tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor)), tensor.name))
        return qnetc.verify(model).verdict

    assert altered(lambda table: table[:-1] if table.size > 1 and np.isnan(table[0]) else table) == "proved"
    assert altered(lambda table: table[:-2] if table.size > 1 and np.isnan(table[0]) else table) != "proved"
    assert altered(lambda table: np.nextafter(table, table * 0) if table.tolist() == [100] else table) == "refuted"


def test_a_stored_model_still_clamps():
    model = qnetc.load(FIXTURES / "format1-formula.onnx")
    assert np.isfinite(model([-1e30, 1e30])).all() and qnetc.verify(model).verdict == "proved"
