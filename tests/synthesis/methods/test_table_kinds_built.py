"""Models of stepped, tied, logarithmic and steep tables, run against SciPy; and the notes that go with them."""

import numpy as np
import pytest
from oracles import cases
from scipy import interpolate as scipy

import qnetc

LOWERINGS = ["fast", "kernel", "layers"]
KNOTS, VALUES = np.array([0.1, 0.3, 0.6, 0.7, 0.9]), np.array([3, 1, 3.4, -2, 4.1])
ENERGY, SIGMA = np.array([1e-3, 1e-2, 1, 100, 1e4]), np.array([4e5, 9e3, 20, 0.7, 3e-3])
LOG_LOG = {"interpolation": "linear", "scale": {"u": "log", "f": "log"}, "tolerance": {"rel": 1e-5}}


def build(axes, values, lowering="fast", dtype="float32", **keys):
    return qnetc.build(cases.table_spec(axes, values, dtype, **keys), lowering=lowering)


def around(points):
    x = np.float32(points)
    return np.concatenate([x, np.nextafter(x, -np.inf), np.nextafter(x, np.inf)])


def power_law(x):
    return np.exp(scipy.make_interp_spline(np.log(ENERGY), np.log(SIGMA), k=1)(np.log(x)))


@pytest.mark.parametrize("lowering", LOWERINGS)
@pytest.mark.parametrize("kind", ["previous", "next", "nearest"])
def test_steps_are_exact_and_hold_their_end_samples(kind, lowering):
    x = around([-5, *KNOTS, *(KNOTS[1:] + KNOTS[:-1]) / 2, 5])
    expected = scipy.interp1d(KNOTS, VALUES, kind)(np.clip(x.astype(float), 0.1, 0.9))
    for outside in ("clamp", "extrapolate"):
        assert (build([KNOTS], VALUES, lowering, interpolation=kind, outside=outside)(x) == np.float32(expected)).all()


def test_a_step_just_above_zero():
    keys = {"axes": [np.arange(-1.0, 2)], "values": np.arange(3.0), "interpolation": "next"}
    assert build(**keys, tolerance=1e-6)(np.float32([-1e-45, 0, 1e-45])).tolist() == [1, 1, 2]
    with pytest.raises(qnetc.QnetcError, match="cannot jump at u = 0"):
        build(**keys, lowering="layers", tolerance=1e-6)
    layered = build([np.arange(3.0)], np.arange(3.0), "layers", interpolation="next")
    assert layered(np.float32([0, 0.001, 1])).tolist() == [0, 1, 1]
    assert "cannot jump at u = 0" in layered.report.message


def test_a_knot_that_rounds_across_its_step_is_noted():
    assert "u = 0.7 rounds down" in build([KNOTS], VALUES, interpolation="previous").report.message
    assert "rounds" not in build([KNOTS], VALUES, dtype="float64", interpolation="previous").report.message


@pytest.mark.parametrize("lowering", LOWERINGS)
def test_ties_are_numpys_inside_and_beyond(lowering, holds):
    knots, values = np.array([1, 1, 2, 3, 3, 4.7, 4.7, 5, 5]), np.arange(9.0) ** 2
    model = build([knots], values, lowering, interpolation="linear", ties="jump", tolerance=1e-4, outside="clamp")
    holds(model, lambda x: np.interp(x, knots, values), around([*knots, *np.linspace(0, 6, 99)]), absolute=1e-4)


@pytest.mark.parametrize("lowering", LOWERINGS)
def test_a_power_law(lowering, holds):
    x = [*np.geomspace(1e-3, 1e4, 999), *around(ENERGY[1:-1])]
    holds(build([ENERGY], SIGMA, lowering, **LOG_LOG), power_law, x, absolute=0, relative=1e-5)


def test_a_power_law_goes_on_as_far_as_its_note_says():
    model = build([ENERGY], SIGMA, outside="extrapolate", **LOG_LOG)
    x = np.geomspace(1e-10, 1e11, 99)
    assert "u in [1e-10, 1e+11]" in model.report.message
    assert model(x) == pytest.approx(power_law(x), rel=1e-5, abs=0)
    assert model(np.array([-1, 1e30])) == pytest.approx(power_law(x[[0, -1]]), rel=1e-5, abs=0)


def test_two_inputs_and_two_outputs_on_their_own_scales():
    rng, axes = np.random.default_rng(0), [ENERGY[:4], np.array([-1.0, 0, 2])]
    f, g = np.exp(rng.normal(size=(4, 3))), rng.normal(size=(4, 3))
    keys = {"interpolation": "linear", "scale": {"u": "log", "f": "log"}, "tolerance": {"abs": 1e-5, "rel": 1e-5}}
    model = qnetc.build({"samples": {"u": axes[0], "v": axes[1], "f": f, "g": g}, **keys})
    u, v = np.float32([10 ** rng.uniform(-3, 2, 999), rng.uniform(-1, 2, 999)])
    grid = scipy.RegularGridInterpolator((np.log(axes[0]), axes[1]), np.stack([np.log(f), g], -1))
    expected = grid((np.log(u.astype(float)), v))
    expected[:, 0] = np.exp(expected[:, 0])
    assert (np.abs(model(np.column_stack([u, v])) - expected) <= 1e-5 * (1 + np.abs(expected))).all()


@pytest.mark.parametrize("r", [np.linspace(0.02, 3, 30), np.geomspace(0.002, 3, 40)], ids=["even", "geometric"])
def test_a_steep_pair_potential(r, holds):
    v = 4 * (r**-12 - r**-6)
    model = build([r], v, interpolation="monotone", tolerance={"abs": 1e-6, "rel": 1e-5})
    x = np.concatenate([np.geomspace(r[0], r[-1], 3000)[1:-1], np.linspace(0.99, 1.02, 999)])
    holds(model, scipy.PchipInterpolator(r, v), x, absolute=1e-6, relative=1e-5)


def test_notes_offer_the_keys_that_would_help():
    x = np.linspace(0, 6, 40)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.05, 40)
    assert "interpolation: smooth" in build([x], y, tolerance=0.01).report.message
    assert "smooth" not in build([x], np.sin(3 * x).round(4), tolerance=0.01).report.message
    assert "scale: {u: log, f: log}" in build([ENERGY], SIGMA, tolerance=1e9).report.message
