"""The keys `interpolation`, `ties` and `scale`, and the smoothing spline against SciPy's."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline, make_smoothing_spline

from qnetc.core.notes import collecting_notes
from qnetc.errors import InputError
from qnetc.readers import read_spec, read_stored
from qnetc.readers.stored_samples import encode
from qnetc.readers.tables.smoothing import SmoothingSpline

ROWS = [["Energy", "sigma"], [1, 9], [2, 4], [2, 8], [5, 1]]
PLANE = [["a", "b", "f"], [1, 1, 1], [1, 2, 2], [2, 1, 3], [2, 2, 4]]


def smoothed(x, y, **keys):
    grid = read_spec({"samples": {"x": x, "y": y}, "interpolation": "smooth", **keys}).grid
    return grid.axes[0], grid.values[:, 0]


def noisy_sine(count, seed=0, frequency=1):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 6, count))
    return x, np.sin(frequency * x) + rng.normal(0, 0.05, count)


@pytest.mark.parametrize("weight", [1e-6, 1e-3, 1])
def test_the_fit_for_one_weight_is_scipys(weight):
    x, y = noisy_sine(25)
    x = (x - x[0]) / np.ptp(x)
    fitted, freedom = SmoothingSpline(x, y[:, None], np.arange(25)).solve(weight)
    assert fitted[:, 0] == pytest.approx(make_smoothing_spline(x, y, lam=weight)(x), abs=1e-7)
    assert freedom == pytest.approx(sum(make_smoothing_spline(x, e, lam=weight)(x) @ e for e in np.eye(25)), abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_cross_validation_agrees_with_scipys(seed):
    x, y = noisy_sine(60, seed)
    knots, values = smoothed(x, y)
    assert np.abs(values - make_smoothing_spline(x, y)(knots)).max() < 0.01


def test_close_and_repeated_samples_are_not_chased():
    x, y = noisy_sine(80)
    x[10], x[40], x[41], x[-2] = x[9] + 1e-12, x[39], x[39], x[-1]
    with collecting_notes() as notes:
        curve = CubicSpline(*smoothed(x[::-1], y[::-1]), bc_type="natural")
    between = np.linspace(x[0], x[-1], 999)
    assert np.abs(curve(between) - np.sin(between)).max() < 0.08
    assert any("residual is 0.0" in line for line in notes)


def test_fine_detail_gets_the_knots_that_it_needs():
    knots, values = smoothed(*noisy_sine(12_000, frequency=400))
    assert np.sqrt(np.mean((values - np.sin(400 * knots)) ** 2)) < 0.04


def test_clean_samples_are_followed_and_a_noisy_line_is_straightened():
    x = np.linspace(0, 6, 40)
    assert smoothed(x, np.sin(x))[1] == pytest.approx(np.sin(x), abs=2e-3)  # at the ends, which are straight
    assert smoothed(x, x + 0.1 * (-1) ** np.arange(40))[1] == pytest.approx(x, abs=0.01)


def test_smoothing_is_done_on_the_scale_that_is_given():
    x, y = noisy_sine(100)
    knots, values = smoothed(np.exp(5 * x), np.exp(9 * y), scale={"x": "log", "y": "log"})
    assert np.abs(np.log(values) / 9 - np.sin(np.log(knots) / 5)).max() < 0.08


def test_what_is_stored_is_read_back_without_fitting_again():
    x, y = noisy_sine(30)
    spec = read_spec({"samples": {"x": x, "y": y + 2}, "interpolation": "smooth", "scale": {"Y": "log"}})
    again = read_stored(spec.document, "model")
    assert (again.interpolation, again.grid.log_outputs) == ("smooth", {0})
    assert (again.grid.values == spec.grid.values).all()


@pytest.mark.parametrize("rows", [ROWS[1:], ROWS[:0:-1], [[5, 1], [2, 4], [1, 9], [1, 9], [2, 6], [2, 8]]])
def test_ties_keep_the_order_of_their_rows(rows):
    grid = read_spec({"samples": [ROWS[0], *rows], "ties": "jump"}).grid
    assert np.column_stack([grid.axes[0], grid.values]).tolist() == ROWS[1:]


def test_a_listed_axis_may_have_ties():
    assert read_spec({"samples": np.arange(4.0), "axes": {"x": [0, 1, 1, 2]}, "ties": "jump"}).grid.has_ties


def test_pchip_is_monotone_and_scales_go_by_name_or_number():
    keys = {"interpolation": "PCHIP", "ties": "jump", "inputs": [1], "scale": {"energy": "log", 2: "log"}}
    spec = read_spec({"samples": ROWS, **keys})
    assert (spec.interpolation, spec.grid.log_inputs, spec.grid.log_outputs) == ("monotone", {0}, {0})


@pytest.mark.parametrize(
    ("rows", "keys", "words"),
    [
        (ROWS, {}, "ties: jump.*interpolation: smooth"),
        (ROWS, {"ties": "mean"}, "unknown ties"),
        (ROWS, {"interpolation": "smooth"}, "4 or more distinct"),
        (ROWS, {"ties": "jump", "interpolation": "smooth"}, "no jumps"),
        (ROWS, {"ties": "jump", "smoothness": {"order": 1, "bound": 9}}, "ties and smoothness"),
        (ROWS, {"ties": "jump", "scale": "log"}, "such as {sigma: log}"),
        (ROWS, {"ties": "jump", "scale": {"sigm": "log"}}, "did you mean 'sigma'"),
        (ROWS, {"ties": "jump", "scale": {"sigma": "log", 2: "linear"}}, "scale already"),
        ([*ROWS, [7, 0]], {"ties": "jump", "scale": {"sigma": "log"}}, "sigma is 0 at Energy = 7"),
        (PLANE, {"ties": "jump"}, "one input"),
        (PLANE, {"interpolation": "akima"}, "one input"),
        (PLANE, {"interpolation": "smooth"}, "one input"),
        (PLANE, {"scale": {"a": "log"}, "smoothness": {"order": 1, "bound": 9}}, "scale and smoothness"),
    ],
)
def test_refusals(rows, keys, words):
    with pytest.raises(InputError, match=f"(?s){words}"):
        read_spec({"samples": rows, **keys})


@pytest.mark.parametrize(
    "change",
    [
        {"log_inputs": [1]},
        {"log_outputs": "y"},
        {"log_inputs": [0], "axes": [encode(np.arange(4.0))]},
        {"axes": [encode(np.array([1.0, 2, 2, 2]))]},
    ],
)
def test_damaged_samples_are_refused(change):
    document = read_spec({"samples": ROWS, "ties": "jump"}).document
    with pytest.raises(InputError, match="damaged"):
        read_stored({**document, "samples": document["samples"] | change}, "model")
