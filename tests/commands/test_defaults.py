import numpy as np
import pytest
from scipy.interpolate import CubicSpline, PchipInterpolator, RegularGridInterpolator
from scipy.special import gammaln

import qnetc
from qnetc.artifact.record import require_record
from qnetc.cli.inspect import inspect_model
from qnetc.cli.output import say_report

LOWERINGS = ["fast", "layers", "kernel"]


def formula(function, **domain):
    return {"function": function, "domain": domain}


def table(values, *axes, **keys):
    return {"samples": np.array(values, float), "axes": {f"x{k}": list(axis) for k, axis in enumerate(axes)}, **keys}


def potential(r):
    return 2 / r**12 - 5 / r**2


KNOTS = np.linspace(0.1, 6, 119)
WIDE = {
    "growth": (formula("exp(x)", x=[0, 60]), [1.0], np.e),
    "decay": (formula("exp(-x)", x=[0, 40]), [35.0], np.exp(-35)),
    "wide domain": (formula("lgamma(x)", x=[1e-6, 1e6]), [5.0], gammaln(5)),
    "table": (table(potential(KNOTS), KNOTS), [2.0], potential(2.0)),
    "radial": ({"radial": "2/r^12 - 5/r^2", "domain": {"r": [0.2, 4]}, "dimension": 2}, [1.5, 2.0], potential(2.5)),
    "two variables": (formula("exp(x + y)", x=[0, 15], y=[0, 15]), [0.5, 0.5], np.e),
    "outputs": (formula({"a": "1e6*sin(x)", "b": "cos(x)/1000"}, x=[0, 9]), [1.0], [1e6 * np.sin(1), np.cos(1) / 1e3]),
}


@pytest.mark.parametrize(("spec", "point", "value"), WIDE.values(), ids=WIDE)
def test_a_target_that_spans_decades_keeps_its_small_values(spec, point, value):
    model = qnetc.build(spec)
    assert model(*point) == pytest.approx(value, rel=1e-4, abs=0)
    assert require_record(model.onnx, "").allowance.relative


def test_a_local_aim_is_verified_as_it_was_built():
    model = qnetc.build(formula("exp(x)", x=[0, 20]))
    again = qnetc.verify(model)
    assert (again.verdict, again.tolerance_used) == ("proved", model.report.tolerance_used)


@pytest.mark.parametrize("function", ["sin(3*x)", "Max(x, 0)", "x^2"])
def test_zeros_alone_keep_the_plain_aim(function):
    model = qnetc.build(formula(function, x=[-2, 2]))
    assert not require_record(model.onnx, "").allowance.relative
    assert "decades" not in (model.report.message or "")


def test_a_local_aim_out_of_reach_falls_back_with_a_note():
    assert "spans decades" in qnetc.build(formula("exp(x) - exp(y)", x=[0, 15], y=[0, 15])).report.message


@pytest.mark.parametrize("lowering", LOWERINGS)
@pytest.mark.parametrize(("kind", "tolerance"), [("linear", 0.01), ("linear", 5), ("cubic", 1e-4), ("monotone", 0.1)])
def test_a_table_continues_its_end_pieces(kind, tolerance, lowering):
    x = np.arange(-8.0, 1)
    y, beyond = x**2 + np.cos(2 * x), np.array([-1e10, -12, -8.5, 0.25, 7, 1e10])
    truth = {
        "linear": RegularGridInterpolator([x], y, bounds_error=False, fill_value=None),
        "cubic": CubicSpline(x, y),
        "monotone": PchipInterpolator(x, y),
    }[kind]
    model = qnetc.build(table(y, x, interpolation=kind, tolerance=tolerance, outside="extrapolate"), lowering=lowering)
    assert model(beyond) == pytest.approx(truth(beyond), rel=1e-4)


@pytest.mark.parametrize("lowering", LOWERINGS)
def test_cells_that_ignore_the_knots_still_end_in_the_tables_pieces(lowering):
    x = np.sort(np.r_[0, 0.1, np.random.default_rng(0).uniform(0.1, 2.9, 200), 2.9, 3])
    spec = table(np.sin(x), x, interpolation="linear", tolerance=0.01, outside="extrapolate")
    truth, points = (
        RegularGridInterpolator([x], np.sin(x), bounds_error=False, fill_value=None),
        np.array([-5, 3.5, 40]),
    )
    assert qnetc.build(spec, lowering=lowering)(points) == pytest.approx(truth(points), rel=1e-5)


@pytest.mark.parametrize("lowering", [*LOWERINGS, "native"])
def test_a_grid_continues_its_end_pieces(lowering):
    a, b = np.arange(5.0), np.array([0, 1, 3, 4.5])
    values, points = a[:, None] ** 2 * (1 + b) + b**2, np.array([[9, 2], [-3, -2], [1.5, 20], [7, 7.0]])
    spec = table(values, a, b, interpolation="linear", tolerance=30, outside="extrapolate")
    model = qnetc.kernel(spec) if lowering == "native" else qnetc.build(spec, lowering=lowering)
    truth = RegularGridInterpolator([a, b], values, bounds_error=False, fill_value=None)
    assert model(points) == pytest.approx(truth(points), rel=1e-5)


@pytest.mark.parametrize("lowering", LOWERINGS)
def test_a_formula_continues_its_end_cells(lowering):
    spec = formula("exp(x)", x=[0, 2]) | {"tolerance": 1e-4, "outside": "extrapolate"}
    beyond = np.array([-0.1, 2.1])
    assert qnetc.build(spec, lowering=lowering)(beyond) == pytest.approx(np.exp(beyond), rel=0.01)


@pytest.mark.parametrize(
    ("values", "words"),
    [([100, 90, 1, 1, 1, 2], "no sample is negative"), ([1, -1, 1, -1, 1, -1], "far past its samples")],
)
def test_a_swinging_spline_is_offered_monotone(values, words):
    spec = table(values, [0, 0.1, 0.2, 0.3, 0.6, 1], tolerance=0.01)
    message = qnetc.build(spec).report.message
    assert words in message
    assert "interpolation: monotone" in message
    assert "swings" not in (qnetc.build(spec | {"interpolation": "monotone"}).report.message or "")


def test_a_tame_spline_gets_no_such_note():
    x = np.arange(-3.0, 4)
    assert "swings" not in (qnetc.build(table(x**2, x)).report.message or "")


@pytest.mark.parametrize(("outside", "words"), [("clamp", "clamped"), ("nan", "NaN"), ("extrapolate", "no bound")])
def test_reports_lead_with_the_relative_bound_and_say_what_is_outside(outside, words, capsys, tmp_path):
    path = tmp_path / "model.onnx"
    model = qnetc.build(formula("exp(x)", x=[0, 30]) | {"tolerance": {"rel": 1e-3}, "outside": outside}, path)
    say_report(model.report, "")
    say_report(qnetc.verify(path), "")
    inspect_model(str(path), as_json=False)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    bounds = [row for row in rows if row[:1] == ["bound"]]
    assert [row[2] for row in bounds] == ["relative"] * 3
    assert all(model.report.tolerance_used * 1e-3 <= float(row[1]) <= 1e-3 for row in bounds)
    assert sum(row[:2] == ["outside", "inputs"] and words in " ".join(row) for row in rows) == 3
    assert "_terms" not in model.report.to_json()


def refusal(spec):
    with pytest.raises(qnetc.QnetcError) as caught:
        qnetc.build(spec)
    return caught.value


def test_float64_is_offered_only_where_it_helps():
    square = {"polynomial": "x^2/3", "domain": {"x": [0, 1]}}
    assert "float64" in refusal(square | {"tolerance": 1e-12}).hint
    assert qnetc.build(square | {"tolerance": 1e-12, "dtype": "float64"}).report.bound <= 1e-12
    assert "float64" not in refusal(square | {"tolerance": 1e-20}).hint
    assert "float64" not in refusal(formula("x*y", x=[0, "inf"], y=[0, 2])).hint


def test_close_samples_are_not_blamed_on_a_coarse_grid():
    x = np.sort(np.r_[np.linspace(0, 1, 21), 0.500001])
    keys = {"smoothness": {"order": 4, "bound": 1, "noise": 1e-6}, "tolerance": 1e-4}
    error = refusal(table(np.sin(x), x, **keys))
    assert "too close" in error.cause
    assert error.hint == "drop one of the samples at x0 = 0.5 and 0.500001"
    x = x[x != 0.500001]
    assert qnetc.build(table(np.sin(x), x, **keys)).report.bound <= 1e-4


@pytest.mark.parametrize("function", ["exp(u) - exp(u)", "log(u^2) - 2*log(u)", "sin(u)*(u^(3/8) - u^(3/8))"])
def test_terms_that_cancel_everywhere_give_zero(function):
    model = qnetc.build(formula(function, u=[17, 18]) | {"tolerance": 2e-11})
    assert np.abs(model(np.linspace(17, 18, 101, dtype="f4"))).max() <= model.report.bound <= 2e-11
