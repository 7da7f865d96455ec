"""Scattered points mean the thin-plate spline through them."""

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

import qnetc
from qnetc.errors import InputError
from qnetc.readers import read_spec

POINTS = np.random.default_rng(0).uniform(1, 2, (30, 3))
ROWS = np.column_stack([POINTS[:, :2], np.sin(3 * POINTS[:, 0]) * POINTS[:, 1]])
SQUARE = [[0, 0, 1], [1, 0, 2], [0, 1, 3], [1, 1, 5]]


def spec_of(samples, **keys):
    return {"samples": samples, "interpolation": "thin-plate", **keys}


def test_a_file_is_built_stored_verified_and_loaded(tmp_path):
    file, path = tmp_path / "wells.csv", tmp_path / "wells.onnx"
    np.savetxt(file, ROWS, delimiter=",", header="east (km),north (km),depth", comments="")
    spec = spec_of(str(file), tolerance=1e-3)
    built = qnetc.build(spec)
    assert "callable" not in built.report.message
    built.save(path)
    model = qnetc.load(path)
    assert model.report.verdict == "measured" and "thin-plate" in model.report.against
    low, high = ROWS[:, :2].min(axis=0), ROWS[:, :2].max(axis=0)
    x = np.float32([*ROWS[:, :2], low, high, *np.random.default_rng(1).uniform(low, high, (2000, 2))])
    assert np.abs(model(x) - RBFInterpolator(ROWS[:, :2], ROWS[:, 2])(x)).max() <= model.report.bound <= 1e-3
    assert np.isnan(model(0.9, 1.5))
    assert qnetc.verify(path, spec).verdict == "measured"
    assert qnetc.verify(path, spec_of(ROWS + [0, 0, 0.01], tolerance=1e-3)).verdict == "refuted"


def test_three_inputs_and_two_outputs_with_a_repeat_and_a_gap():
    rows = np.column_stack([POINTS, POINTS.prod(axis=1), np.cos(POINTS.sum(axis=1))])
    rows[4, 4] = np.nan
    spec = read_spec(spec_of(np.vstack([rows, rows[:1]]), inputs=[1, 2, 3], outputs=[4, 5], missing="fill"))
    assert spec.tolerance.absolute == pytest.approx(np.ptp(rows[:, 3]) / 1000, rel=0.05)
    x = POINTS[:8] / 2 + 0.7
    for spline, own, column in zip(spec.callables, (rows, np.delete(rows, 4, 0)), (3, 4), strict=True):
        np.testing.assert_allclose(spline(*x.T), RBFInterpolator(own[:, :3], own[:, column])(x), atol=1e-10)


def test_a_domain_narrows_the_box():
    spec = read_spec(spec_of([["a", "b", "f"], *SQUARE], domain={"b": [0.25, "1/2"]}))
    assert spec.inputs == ("a", "b") and spec.document["domain"] == {"a": ["0.0", "1.0"], "b": ["0.25", "1/2"]}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"samples": ROWS}, "interpolation: thin-plate"),
        (spec_of([*SQUARE, [1, 1, 6]]), "conflicts with"),
        (spec_of([*SQUARE, [1, 1 - 1e-14, 6]]), "cannot be solved"),
        (spec_of([[k, 2 * k + 1, k * k] for k in range(5)]), "on one line"),
        (spec_of([[k, 7, k * k] for k in range(5)]), "on one line"),
        (spec_of([[a, b, a + b, f] for a, b, f in SQUARE]), "in one plane"),
        (spec_of(SQUARE[:2]), "needs 3 points"),
        (spec_of(np.array([*SQUARE, [2, 2, np.nan]])), "missing: fill"),
        (spec_of(np.array([*SQUARE, [2, np.nan, 2]]), missing="fill"), "finite number"),
        (spec_of(np.array([*SQUARE, [2, 2, np.inf]]), missing="fill"), "finite number"),
        (spec_of(np.array(SQUARE) * 1e200), "passes the limit"),
        (spec_of(ROWS[:, :2]), "two or three inputs"),
        (spec_of(np.ones((2001, 3))), "limit of 2,000"),
        (spec_of(SQUARE, domain={"x1": [0, 2]}), "passes the points"),
        (spec_of(SQUARE, scale={"y": "log"}), "does not apply"),
        (spec_of(SQUARE, layout="matrix"), "no scattered points"),
        (spec_of(SQUARE, norm="l1"), "does not apply"),
        (spec_of(SQUARE, function="x1"), "two targets"),
        ({"function": abs, "domain": {"x": [0, 1]}, "interpolation": "thin-plate"}, "only to samples"),
        ({"function": "t(x, x)", "domain": {"x": [0, 1]}, "tables": {"t": spec_of(SQUARE)}}, "must lie on a grid"),
    ],
)
def test_what_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        read_spec(spec)
