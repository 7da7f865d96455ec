"""`outside: ieee` from end to end, against SciPy."""

import json
from functools import cache

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from scipy import special

import qnetc
from qnetc.core.check import Graph
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.runtime.whole_line import observe_every_float
from qnetc.search import prove
from qnetc.targets import Target


def spec(function, low="-inf", high="inf", **keys):
    return {"function": function, "domain": {"x": [low, high]}, "tolerance": {"rel": 1e-4}, "outside": "ieee"} | keys


POLE = spec("log(x - 1)", 1, 1.001, tolerance=0.1)


@cache
def pole_model():
    return qnetc.build(POLE)


def probes(dtype, marks):
    info = np.finfo(dtype)
    marks = np.array([0, 1, info.max, info.tiny, *marks], dtype)
    with np.errstate(all="ignore"):
        near = [marks, np.nextafter(marks, dtype(np.inf)), np.nextafter(marks, dtype(0))]
        spread = np.exp(np.random.default_rng(0).uniform(np.log(info.tiny), np.log(info.max), 2000)).astype(dtype)
    x = np.concatenate([*near, spread, np.linspace(0, 4, 500, dtype=dtype), np.array([np.nan], dtype)])
    return np.concatenate([x, -x])


@pytest.mark.parametrize(
    ("given", "reference", "marks", "lowering"),
    [
        (spec("erfinv(x)"), special.erfinv, [], "kernel"),
        (spec("expm1(x)"), special.expm1, [88.72, 88.73], "fast"),
        (
            spec("exp(x)", 700, dtype="float64"),
            lambda x: np.where(x >= 700, np.exp(x), np.nan),
            [709.78, 709.79],
            "fast",
        ),
        (
            spec("sqrt(x^2 - 1)", -2, 2, tolerance=1e-4),
            lambda x: np.sqrt(x**2 - 1) + np.sqrt(4 - x**2) * 0,
            [2],
            "fast",
        ),
    ],
)
def test_every_kind_of_float_gets_scipys_answer(given, reference, marks, lowering):
    model, dtype = qnetc.build(given, lowering=lowering), np.dtype(given.get("dtype", "float32")).type
    x, info = probes(dtype, marks), np.finfo(dtype)
    y = model(x[:, None]).ravel()
    with np.errstate(all="ignore"):
        f = reference(x.astype(float))
        allowed = 1e-4 if given["tolerance"] == 1e-4 else 4 * info.tiny + 1e-4 * np.abs(f)
        right = (y == f) | np.isnan(y) & np.isnan(f) | (np.abs(y - f) <= allowed) & np.isfinite(f)
    right |= (np.abs(f) > info.max * (1 - 1e-4)) & (y == np.copysign(np.inf, f))
    assert right.all(), (x[~right], y[~right])


def damaged(change):
    proto = onnx.ModelProto.FromString(pole_model().onnx.SerializeToString())
    for tensor in proto.graph.initializer:
        if (array := numpy_helper.to_array(tensor)).dtype.kind == "f":
            tensor.CopyFrom(numpy_helper.from_array(change(array).astype(array.dtype), tensor.name))
    return proto


@pytest.mark.parametrize(
    "change",
    [lambda a: np.where(np.isinf(a), -a, a), lambda a: np.where(np.isnan(a), 0, a)],
    ids=["the pole's sign", "no NaN"],
)
def test_a_wrong_guard_is_not_proved_and_a_run_shows_it(change, tmp_path):
    proof = prove(Graph.of(damaged(change), None), Target(read_spec(POLE)))
    assert not proof.holds and "could not be shown" in proof.obstacle
    onnx.save(damaged(change), tmp_path / "m.onnx")
    report = qnetc.verify(tmp_path / "m.onnx")
    assert report.verdict == "refuted" and json.dumps(report.to_json(), allow_nan=False)


def test_the_optimized_graph_and_every_stretch_are_proved_too():
    target = Target(read_spec(POLE))
    graph = Graph.of(pole_model().onnx, damaged(lambda a: np.where(np.isnan(a), 0, a)))
    assert "as onnxruntime rewrites it" in prove(graph, target).obstacle
    pole = qnetc.build(spec("1/(x - 1.1)", 1.0999, 1.1001, tolerance={"rel": 0.01})).onnx
    for sign in "<>":
        wrong = Target(
            read_spec(
                spec(f"Piecewise((2, x {sign} 1.1), (1, True))/(x - 1.1)", 1.0999, 1.1001, tolerance={"rel": 0.01})
            )
        )
        assert not prove(Graph.of(pole, None), wrong).holds


def test_a_finite_special_value_counts_towards_the_bound():
    model = qnetc.build(spec("Piecewise((2, x > 1e39), (1, True))", 0, tolerance=1e-2)).onnx
    moved = Target(read_spec(spec("Piecewise((2.25, x > 1e39), (1, True))", 0, tolerance=1e-2)))
    proof = prove(Graph.of(model, None), moved)
    assert proof.bound >= 0.25 and proof.ratio >= 25


def test_an_exhaustive_run_finds_one_wrong_float_among_the_special_ones():
    target = Target(read_spec(spec("x", 1, 1.001)))
    target.special = (type(target.special[0])(-1e-40, 1e-40, np.nan),)
    for wrong in np.float32([-1e-40, 3e-41, 1e-40]):
        seen = observe_every_float(lambda x, at=wrong: np.where((x >= 1) | (x == at), x, np.nan), target, str)
        assert seen.witness == [wrong]


@pytest.mark.parametrize(
    ("given", "lowering", "words"),
    [
        (spec("x"), "layers", "dense layers"),
        (spec({"a": "x", "b": "2*x"}), "fast", "one output"),
        (spec("x", 0, 1, norm="l1", tolerance=1e-3), "fast", "norm: max"),
        (spec("exp(exp(x))"), "fast", "could not be told"),
        (spec("x", 1e-42, 1), "fast", "subnormal"),
        (spec("log(x)", -2, -1), "fast", "not finite on any stretch"),
        (spec("tan(x)", 1e6, 1e6 + 64), "fast", "more than 16 stretches"),
    ],
)
def test_what_is_out_of_reach_is_refused(given, lowering, words):
    with pytest.raises(InputError, match=words):
        qnetc.build(given, lowering=lowering)
