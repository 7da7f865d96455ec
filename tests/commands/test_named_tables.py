"""Specs with `tables`, from their files to their models."""

import copy
import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
import sympy
from embedding.hosts import embedded, host
from scipy.interpolate import CubicSpline, PchipInterpolator, RegularGridInterpolator
from scipy.special import gamma, ndtri

import qnetc
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.readers.spec import read_stored

X, Y = np.array([0, 0.1, 0.3, 0.6, 0.8, 1]), np.array([3, 3.4, 3.45, 3.47, 3.6, 4.1])
SPLINE, TABLE, UNIT = CubicSpline(X, Y), {"samples": {"x": X, "y": Y}}, np.append(X, np.linspace(0, 1, 500))
A, B = (axis.ravel() for axis in np.meshgrid(UNIT[::9], UNIT[::9]))


def spec(function="t(x)", variables="x", table=TABLE, **keys):
    domain = {name: [0, 1] for name in variables}
    return {"function": function, "domain": domain, "tables": {"t": table}, "tolerance": 1e-4, **keys}


@pytest.mark.parametrize("lowering", ["fast", "kernel", "layers"])
def test_a_table_and_its_slope(lowering, holds):
    model = qnetc.build(spec({"v": "t(x)", "slope": "diff(t(x), x)"}), lowering=lowering)
    holds(model, lambda x: np.column_stack([SPLINE(x), SPLINE(x, 1)]), UNIT, absolute=1e-4)
    assert "the table t is the not-a-knot cubic spline of the samples" in model.report.assumes


def test_the_model_needs_no_file(command):
    np.savetxt("ocv.csv", np.column_stack([X, Y]), delimiter=",", header="soc,v", comments="")
    Path("cell.yaml").write_text("tables: {ocv: {samples: ocv.csv}}\nfunction: 2*ocv(s)\ndomain: {s: [0, 1]}\n")
    assert command("build", "cell.yaml", "-o", "ocv.csv")[0] == 2
    assert "read 6 rows of ocv.csv" in command("build", "cell.yaml")[1]
    Path("ocv.csv").unlink()
    assert command("verify", "cell.onnx", "--json")[1]["verdict"] == "proved"
    assert command("export", "cell.onnx")[0] == 0
    assert "6 points from 0 to 1" in command("inspect", "cell.onnx")[1]
    assert "6 points from 0 to 1" in Path("cell.h").read_text()
    model = onnx.load("cell.onnx")
    (entry,) = (entry for entry in model.metadata_props if "tables" in entry.value)
    record = json.loads(entry.value)
    record["spec"]["tables"]["ocv"]["interpolation"] = "linear"
    entry.value = json.dumps(record)
    onnx.save(model, "cell.onnx")
    assert command("verify", "cell.onnx", "--json")[1]["verdict"] == "refuted"


def test_it_is_embedded():
    x = UNIT.astype(np.float32)
    assert np.abs(embedded(host(), spec(name="f"))(x) - SPLINE(x)).max() < 1e-4


def test_a_pair_potential_and_its_force(holds):
    r = np.linspace(0.75, 3, 200)
    spline = CubicSpline(r, 4 * (r**-12 - r**-6))
    keys = {"domain": {"r": [0.75, 3]}, "tolerance": {"abs": 1e-5, "rel": 1e-5}}
    model = qnetc.build(spec({"u": "t(r)", "f": "-diff(t(r), r)"}, "r", {"samples": {"r": r, "u": spline(r)}}, **keys))
    holds(
        model, lambda r: np.column_stack([spline(r), -spline(r, 1)]), 0.75 + 2.25 * UNIT, absolute=1e-5, relative=1e-5
    )


P = np.array([0.001, 0.2, 0.2, 0.5, 0.9, 0.999])
PCHIP = PchipInterpolator(X, P)


@pytest.mark.parametrize(
    ("function", "interpolation", "truth"),
    [
        ("ndtri(t(x))", "monotone", lambda x: ndtri(PCHIP(x))),
        ("t(log(1 + x))", "monotone", lambda x: PCHIP(np.log1p(x))),
        ("t(t(x))", "linear", lambda x: np.interp(np.interp(x, X, P), X, P)),
        ("integrate(t(s), (s, 0, x))", "monotone", PCHIP.antiderivative()),
        ("x*integrate(t(s), (s, 0, 1))/t(0.7)", "monotone", lambda x: x * PCHIP.integrate(0, 1) / PCHIP(0.7)),
        ("solve(t(s) == 0.3 + x/2, s, 0.3, 1)", "linear", lambda x: np.interp(0.3 + x / 2, P[2:], X[2:])),
    ],
)
def test_compositions(function, interpolation, truth, holds):
    table = {"samples": {"x": X, "p": P}, "interpolation": interpolation}
    holds(qnetc.build(spec(function, table=table)), truth, UNIT, absolute=1e-4)


def test_several_variables(holds):
    model = qnetc.build(spec("t(x*y) - y*diff(t(x), x)/20", "xy"))
    holds(model, lambda x, y: SPLINE(x * y) - y * SPLINE(x, 1) / 20, A, B, absolute=1e-4)


def test_a_part_that_is_a_large_constant(holds):
    model = qnetc.build(spec("y*diff(t(x), x)", "xy", {"samples": [[0, 0], [1, 5e7]]}, dtype="float64"))
    holds(model, lambda x, y: 5e7 * y, A, B, absolute=1e-4)


def test_a_table_of_two_inputs_and_its_slope(holds):
    b = np.array([0, 0.25, 0.5, 0.9, 1])
    values = np.sin(3 * X[:, None] + b)

    def truth(x, y):
        lines = [CubicSpline(b, row) for row in CubicSpline(X, values)(x)]
        return [(line(at), line(at, 1)) for line, at in zip(lines, y, strict=True)]

    table = {"samples": values, "axes": {"a": X, "b": b}}
    model = qnetc.build(spec({"f": "t(x, y)", "slope": "diff(t(x, y), y)"}, "xy", table))
    holds(model, truth, A[::11], B[::11], absolute=1e-4)


def test_a_table_of_three_inputs_with_lines_alike(holds):
    axes = {"a": [0, 0.5, 1], "b": X, "c": [0, 1]}
    a, b, c = np.meshgrid(*axes.values(), indexing="ij")
    table = {"samples": a * (c + b**2), "axes": axes, "interpolation": "linear"}
    truth = RegularGridInterpolator(tuple(axes.values()), table["samples"])
    holds(qnetc.build(spec("t(x, y, z)", "xyz", table)), lambda *row: truth(row), A, B, 1 - A, absolute=1e-4)


def test_a_table_takes_the_keys_of_samples(holds):
    ties = {"samples": [[0.25, 1], [0.25, 2], [0.5, 3], [0.5, 0], [1, 4]], "ties": "jump", "interpolation": "linear"}
    model = qnetc.build(spec(table=ties | {"outside": "clamp"}))
    holds(model, lambda x: np.interp(x, *np.transpose(ties["samples"])), [*UNIT, 0.25, 0.5], absolute=1e-4)
    power = {"samples": {"e": [1, 10, 100], "s": [5, 0.05, 5e-4]}, "scale": {"e": "log", "s": "log"}}
    holds(qnetc.build(spec("diff(t(1 + x), x)", table=power)), lambda x: -10 / (1 + x) ** 3, UNIT, absolute=1e-4)
    gaps = {"samples": [[1, 2], [3, np.nan]], "axes": {"a": [0, 1], "b": [0, 1]}, "missing": "fill"}
    holds(qnetc.build(spec("t(x, x)", table=gaps)), lambda x: (1 - x) * (1 + x) + 3 * x, UNIT, absolute=1e-4)


def test_notes_on_a_table_are_given():
    steps = {"samples": [[0, 1], [0.7, 2], [1, 3]], "interpolation": "previous"}
    assert "the knot x = 0.7 rounds down" in qnetc.build(spec(table=steps)).report.message
    spike = {"samples": {"x": X, "y": [0, 0, 0, 9, 0, 0]}}
    assert "swings to" in qnetc.build(spec(table=spike)).report.message


def test_a_table_hides_a_built_in_name(holds):
    keys = {"function": "E(x) + gamma(x) + scipy.special.gamma(x + 1)*math.e", "tables": {"E": TABLE, "gamma": TABLE}}
    holds(qnetc.build(spec() | keys), lambda x: 2 * SPLINE(x) + gamma(x + 1) * np.e, UNIT, absolute=1e-4)
    x = sympy.Symbol("x")
    keys["function"] = sympy.Function("E")(x).diff(x) + sympy.gamma(x + 1)
    model = qnetc.build(spec() | keys)
    holds(model, lambda x: SPLINE(x, 1) + gamma(x + 1), UNIT, absolute=1e-4)
    assert "no formula calls the table gamma" in model.report.message


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"function": "t(x, x)"}, "the table t takes 1 argument (x), not 2"),
        ({"function": "t + x"}, "'t' is a table and has no argument"),
        ({"function": "T(x)"}, "unknown function 'T'"),
        ({"function": np.sin}, "tables applies only to formulas"),
        ({"tables": {"t": {"samples": {"x": X, "y": [1e308, -1e308] * 3}}}}, "overflows"),
        ({"tables": ["t"]}, "tables should be a mapping"),
        ({"tables": {"t": "t.csv"}}, "should be a mapping such as {samples: f.csv}"),
        ({"tables": {"t": {}}}, "the table 't' needs 'samples'"),
        ({"tables": {"t": {"samples": None}}}, "samples has no value"),
        ({"tables": {"x": TABLE}}, "both a table and a variable"),
        ({"tables": {"a b": TABLE}}, "cannot name a table"),
        ({"tables": {"t": TABLE | {"tolerance": 1}}}, "unknown key 'tolerance' in the table 't'"),
        ({"tables": {"t": TABLE | {"smoothness": {"order": 2, "bound": 9}}}}, "takes no smoothness"),
        ({"tables": {"t": TABLE | {"outside": "nan"}}}, "unknown outside"),
        ({"tables": {"t": TABLE | {"domain": {"x": [0, 2]}}}}, "reaches beyond the samples"),
        ({"tables": {"t": {"samples": {"x": X, "u": Y, "v": Y}, "inputs": ["x"], "outputs": ["u", "v"]}}}, "outputs"),
        ({"tables": {"t": {"samples": np.ones(200_001), "axes": {"x": {"from": 0, "to": 1}}}}}, "limit of 200,000"),
        (spec("t(x,x,x)", table={"samples": np.ones([23] * 3), "axes": dict.fromkeys("abc", range(23))}), "of 512"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        qnetc.build(spec() | keys)


def test_a_stored_table_opens_no_file(tmp_path):
    document = copy.deepcopy(read_spec(spec()).document)
    assert read_stored(document, "model").document == document
    np.savetxt(tmp_path / "t.txt", np.column_stack([X, Y]))
    document["tables"]["t"]["samples"] = str(tmp_path / "t.txt")
    with pytest.raises(InputError, match="damaged"):
        read_stored(document, "model")
