import re

import numpy as np
import pytest
from scipy.interpolate import CubicSpline, PchipInterpolator, RegularGridInterpolator

import qnetc
from qnetc.artifact.record import require_record


def build(axes, values, lowering="fast", **keys):
    spec = {"samples": values, "axes": {f"x{k}": list(axis) for k, axis in enumerate(axes)}, **keys}
    return qnetc.build(spec, lowering=lowering)


def uneven(n, seed=0):
    return np.cumsum(np.random.default_rng(seed).uniform(0.1, 1, n)).astype(np.float32).astype(float)


def cells(model):
    return int(re.match(r"[\d,]+", require_record(model.onnx, "").decomposition[0])[0].replace(",", ""))


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize("kind", ["cubic", "monotone", "linear"])
def test_one_input(kind, lowering, holds):
    x, y = uneven(30), np.random.default_rng(1).normal(size=30)
    truth = {"cubic": CubicSpline(x, y), "monotone": PchipInterpolator(x, y), "linear": lambda t: np.interp(t, x, y)}
    model = build([x], y, lowering, interpolation=kind, tolerance=2e-5)
    holds(model, truth[kind], [*x, *np.linspace(x[0], x[-1], 3000)], absolute=2e-5)


@pytest.mark.parametrize(("shape", "lowering"), [((7, 5), "layers"), ((4, 2, 3), "layers"), ((5, 4, 3, 4), "fast")])
def test_several_inputs(shape, lowering, holds):
    rng, axes = np.random.default_rng(0), [uneven(n, n) for n in shape]
    values = rng.normal(size=shape)
    model, truth = (
        build(axes, values, lowering, interpolation="linear", tolerance=5e-5),
        RegularGridInterpolator(axes, values),
    )
    columns = [[*rng.choice(axis, 200), *rng.uniform(axis[0], axis[-1], 500)] for axis in axes]
    holds(model, lambda *x: truth(x), *columns, absolute=5e-5)


def test_very_uneven_cubic_grids():
    axis = np.sort(np.r_[0, np.random.default_rng(3).random(10), 0.5, 0.50003, 1])
    x, y, z = np.meshgrid(axis, axis, axis, indexing="ij")
    assert build([axis] * 3, x * y * z, tolerance=1e-5)(0.3, 0.6, 0.9) == pytest.approx(0.162, abs=1e-5)


def test_the_graph_does_not_grow_with_the_table():
    noise = np.random.default_rng(0).normal(size=(60, 60))
    small, large = (build([np.arange(n)] * 2, noise[:n, :n], tolerance=1e-4) for n in (6, 60))
    assert len(large.onnx.graph.node) == len(small.onnx.graph.node)


def test_smoothness_covers_what_the_samples_miss(holds):
    x = np.linspace(0, 1, 33)
    model = build([x], np.sin(x), smoothness={"order": 2, "bound": 11}, tolerance=2e-3)
    assert any("smoothness" in line for line in model.report.assumes)
    holds(
        model,
        lambda t: np.sin(t) + 10 / (32 * np.pi) ** 2 * np.sin(32 * np.pi * t),
        np.linspace(0, 1, 999),
        absolute=2e-3,
    )


def test_tolerance_to_spare_gives_fewer_cells_than_samples():
    x = np.linspace(0, 1, 200)
    assert cells(build([x], np.sin(x), smoothness={"order": 4, "bound": 1}, tolerance=1e-4)) < 50
    assert (
        cells(build([x[::4]] * 2, np.sin(x[::4] + x[::4, None]), smoothness={"order": 4, "bound": 1}, tolerance=1e-4))
        < 10
    )


def test_the_spacing_that_is_advised_would_do():
    def attempt(count):
        x = np.linspace(0, 1, count)
        return build([x], np.sin(x), smoothness={"order": 2, "bound": 1}, tolerance=1e-5)

    with pytest.raises(qnetc.QnetcError, match="too coarse") as refusal:
        attempt(9)
    spacing = float(re.search(r"spacing of (\S+)", refusal.value.hint)[1])
    assert refusal.value.status == 1
    assert attempt(int(1 / spacing) + 2).report.bound <= 1e-5


def test_samples_that_contradict_the_class_are_refused():
    x = np.linspace(0, 1, 33)
    with pytest.raises(qnetc.QnetcError, match="contradict") as refusal:
        build([x], np.sin(9 * x), smoothness={"order": 2, "bound": 1})
    assert refusal.value.status == 2
