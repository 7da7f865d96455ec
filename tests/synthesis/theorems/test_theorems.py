"""The constructions of the two sources: each has the shape that its theorem promises, and meets its tolerance."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import numpy_helper

import qnetc
from qnetc.artifact.record import require_record
from qnetc.backends.machines import machine_for
from qnetc.core.check import Graph, regions
from qnetc.errors import InputError, UnmetError
from qnetc.readers import read_spec
from qnetc.search import prove
from qnetc.synthesis.choice import candidates
from qnetc.synthesis.network import NetworkBuilder, evaluate
from qnetc.synthesis.theorems.fitting.polyline import through_tube
from qnetc.synthesis.theorems.halves import Halves
from qnetc.targets import Target

UNIT = [0, 1]
GAUSSIAN = {"radial": "exp(-r^2)", "domain": {"r": [0, 3]}, "dimension": 20}
WENDLAND = {"radial": "Max(0, 1 - r)^4 (4r + 1)", "domain": {"r": [0, 1.5]}, "dimension": 7, "tolerance": 2e-3}
SHELL = {"radial": "Piecewise((0, r < 1), (1, r < 1.5), (0, True))", "domain": {"r": [0, 2]}, "dimension": 9}
WAVE = {"function": "sin(3x) y", "domain": {"x": UNIT, "y": UNIT}}
SINE = {"function": "sin(2x)", "domain": {"x": [-1, 2]}}


def layers(spec, **more):
    return qnetc.build({"outside": "extrapolate", **spec, **more}, lowering="layers")


def constants(model):
    arrays = map(numpy_helper.to_array, model.onnx.graph.initializer)
    return {value for array in arrays if array.dtype.kind == "f" for value in np.unique(array).tolist()}


def operators(model):
    return {node.op_type for node in model.onnx.graph.node}


def on_spheres(radii, dimension):
    directions = np.random.default_rng(1).normal(size=(len(radii), dimension))
    return radii[:, None] * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def errors_on_wave(model):
    x, y = np.random.default_rng(1).random((2, 20_000), np.float32).astype(float)
    return np.abs(model(x, y) - np.sin(3 * x) * y)


def test_a_polyline_has_the_fewest_pieces_for_a_parabola():
    x, room = np.linspace(0, 1, 20_001), 1e-4
    line = through_tube(x, x**2 + 1, room)
    assert np.abs(line.at(x) - x**2 - 1).max() <= room * (1 + 1e-6)
    assert len(line.knots) == math.ceil(1 / math.sqrt(8 * room))  # a chord of length h is h²/8 from the best line


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_shallow_has_one_hidden_layer(activation):
    model, r = layers(GAUSSIAN, tolerance=2e-3, method="shallow", activation=activation), np.linspace(0, 2.99, 999)
    assert model.report.depth == 1 and model.report.width <= 16
    assert activation.capitalize() in operators(model)
    assert np.abs(model(on_spheres(r, 20)) - np.exp(-(r**2))).max() <= model.report.bound <= 2e-3


def test_a_shell_takes_two_neurons_for_each_jump_and_needs_the_mean():
    model = layers(SHELL, tolerance=0.01, method="shallow", norm="l1")
    assert model.report.neurons == 4
    assert model(on_spheres(np.array([0.5, 1.25, 1.8]), 9)) == pytest.approx([0, 1, 0], abs=1e-3)
    with pytest.raises(UnmetError, match="(?s)at least 0.5.*norm: l1"):
        layers(SHELL, tolerance=0.01, method="shallow")


@pytest.mark.parametrize("method", ["shallow", "narrow"])
def test_compact_support_holds_beyond_the_domain(method):
    assert not layers(WENDLAND, method=method)(on_spheres(np.geomspace(1, 1e15, 50), 7)).any()


def test_narrow_keeps_width_four_for_several_outputs():
    model = layers(GAUSSIAN, radial={"a": "exp(-r^2)", "b": "cos(r)"}, tolerance=5e-3, method="narrow")
    r = np.linspace(0, 2.99, 999)
    assert model.report.width == 4
    assert np.abs(model(on_spheres(r, 20)).T - [np.exp(-(r**2)), np.cos(r)]).max() <= model.report.bound


@pytest.mark.parametrize("lowering", ["fast", "layers"])
def test_rbf_is_a_chain_of_width_four(lowering):
    model = qnetc.build(WAVE | {"tolerance": 0.05, "method": "rbf"}, lowering=lowering)
    assert model.report.width == 4
    assert errors_on_wave(model).max() <= model.report.bound <= 0.05


@pytest.mark.parametrize("tolerance", [0.1, 0.03])
def test_bernstein_is_the_bernstein_polynomial(tolerance):
    model = layers({"function": "abs(x - 0.5)", "domain": {"x": UNIT}}, tolerance=tolerance, method="bernstein")
    n, x = int(require_record(model.onnx, "model").decomposition[0].split()[-1]), np.linspace(0, 1, 101)
    expected = sum(abs(k / n - 0.5) * float(math.comb(n, k)) * x**k * (1 - x) ** (n - k) for k in range(n + 1))
    assert model(x) == pytest.approx(expected, abs=tolerance / 500)
    assert n == pytest.approx(1 / (2 * math.pi * tolerance**2), rel=0.15)  # the error at the kink is 1/√(2πn)
    assert model.report.depth <= math.ceil(math.log2(n))


@pytest.mark.parametrize("value", [1.0, -3.0, 0.3125, 2.0**-40, -1234.5, 5e9])
def test_halves_make_any_float_exactly(value):
    halves = Halves(NetworkBuilder(1, "float32"))
    network = halves.net.finish([halves.constant(value)])
    assert evaluate(network, np.zeros((1, 1), np.float32)).item() == value


@pytest.mark.parametrize("spec", [SINE, WAVE, GAUSSIAN], ids=["line", "square", "radial"])
def test_quantized_has_only_halves(spec):
    assert constants(layers(spec, tolerance=0.02, method="quantized")) == {0, 0.5, -0.5}


def test_quantized_takes_its_degree_from_the_smoothness():
    x, smoothness = np.linspace(0, 3, 25), {"order": 3, "bound": 1}
    model = layers({"samples": {"x": x, "f": np.sin(x)}}, smoothness=smoothness, tolerance=2e-3, method="quantized")
    between = np.linspace(0, 3, 1001, dtype=np.float32)
    assert model.report.degree == 2 and constants(model) == {0, 0.5, -0.5}
    assert np.abs(model(between) - np.sin(between.astype(float))).max() <= model.report.bound


def test_learned_beats_the_papers_error_and_shows_its_factors():
    spec = {"polynomial": "(x^2 + 1)(x - 1)(x^2 + 1.7x + 1.2)", "domain": {"x": [-1, 0]}, "norm": "l1"}
    model, x = layers(spec, tolerance=0.0051, method="learned"), np.linspace(-1, 0, 101)
    record = require_record(model.onnx, "model")
    shown = qnetc.build(spec | {"polynomial": record.decomposition[0].removeprefix("y = "), "norm": "max"})
    assert model.report.bound < 0.0051 and tuple(record.layers) == (3, 3, 1)
    assert shown(x) == pytest.approx(model(x), abs=1e-4)


def test_boxes_are_conventional_and_meet_the_mean():
    model = layers(WAVE, tolerance=0.04, method="boxes", norm="l1")
    assert model.report.depth == 2 and "Mul" not in operators(model)
    assert errors_on_wave(model).mean() <= model.report.bound <= 0.04


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_cosine_is_one_conventional_layer(activation):
    model = layers(WAVE, tolerance=0.03, method="cosine", activation=activation)
    assert model.report.depth == 1 and "Mul" not in operators(model)
    assert errors_on_wave(model).max() <= model.report.bound <= 0.03


@pytest.mark.parametrize(
    ("spec", "method", "reason", "other"),
    [
        (WAVE, "narrow", "radial", "rbf"),
        (WAVE, "bernstein", "one variable", "cosine"),
        (WAVE, "boxes", "norm: l1", "quantized"),
        (GAUSSIAN, "cosine", "coordinates", "shallow"),
        (GAUSSIAN | {"activation": "sigmoid"}, "narrow", "sigmoid", "shallow"),
    ],
)
def test_a_method_that_does_not_apply_says_why_and_which_would(spec, method, reason, other):
    with pytest.raises(InputError, match=f"(?s){reason}.*these methods apply:.*{other}"):
        layers(spec, method=method)


@pytest.mark.parametrize(
    ("spec", "method"),
    [
        (GAUSSIAN | {"radial": "cos(9r^2)"}, "narrow"),
        (SINE, "bernstein"),
        (WAVE | {"norm": "l1"}, "boxes"),
        (WAVE | {"function": "abs(x - y)"}, "quantized"),
        (WAVE | {"function": "sin(60 x y)"}, "rbf"),
        ({"polynomial": "x^30", "domain": {"x": UNIT}}, "learned"),
    ],
)
def test_too_large_a_network_is_refused_with_its_size(spec, method):
    with pytest.raises(InputError, match=r"would need about \d.*past the limit of \d"):
        layers(spec, tolerance=1e-5, method=method)


def test_without_a_tolerance_a_modest_network_is_proved():
    report = layers(GAUSSIAN, method="shallow").report
    assert report.verdict == "proved" and 1e-4 < report.bound < 3e-3


def test_a_relative_tolerance_is_met_where_the_target_is_small():
    spec = {"radial": "r^-6", "domain": {"r": [1, 4]}, "dimension": 3, "tolerance": {"rel": 0.01}}
    r = np.linspace(1.001, 3.999, 999)
    assert layers(spec, method="shallow")(on_spheres(r, 3)) == pytest.approx(r**-6, rel=0.01)


def test_a_fit_does_not_depend_on_the_number_of_threads():
    spec = WAVE | {"tolerance": 0.03, "method": "rbf"}
    script = (
        "from qnetc.synthesis.choice import *; from qnetc.readers import read_spec;"
        "from qnetc.targets import Target; from qnetc.backends.machines import machine_for;"
        f"print(next(candidates(Target(read_spec({spec})), 'rbf', machine_for('fast'))).network.nodes)"
    )
    alone = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert alone.decode().strip() == str(
        next(candidates(Target(read_spec(spec)), "rbf", machine_for("fast"))).network.nodes
    )


@pytest.mark.parametrize("lowering", ["fast", "layers"])
def test_a_proof_by_regions_misses_no_damaged_unit(lowering, monkeypatch):
    monkeypatch.setattr(regions, "_SMALL_PROGRAM", 10)
    spec = SINE | {"tolerance": 0.05, "norm": "l1", "method": "boxes"}
    model, steps = qnetc.build(spec, lowering=lowering), Target(read_spec(spec | {"norm": "max", "tolerance": 1}))
    x = np.linspace(-1, 2, 30_001, dtype=np.float32)
    heights = np.unique(model(x))
    for height in heights[:: len(heights) // 3]:
        damaged = type(model.onnx)()
        damaged.CopyFrom(model.onnx)
        for tensor in damaged.graph.initializer:
            array = numpy_helper.to_array(tensor)
            changed = np.where(np.abs(array) == abs(height), array + 5, array).astype(array.dtype)
            tensor.CopyFrom(numpy_helper.from_array(changed, tensor.name))
        seen = np.abs(type(model)(damaged, model.report)(x) - np.sin(2 * x.astype(float))).max()
        assert 4 < seen <= prove(Graph.of(damaged), steps).bound < 20


def test_a_network_with_no_work_in_it(holds):
    spec = {"function": "1", "domain": {"x": [1, 2], "y": [-1, 1]}, "norm": "l1", "method": "boxes"}
    holds(qnetc.build(spec, lowering="layers"), lambda x, y: x * 0 + 1, [1.5], [0.5], absolute=1e-6)
