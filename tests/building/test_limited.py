import re

import numpy as np
import pytest
from onnx import numpy_helper
from scipy.optimize import linprog
from scipy.special import erfc, expit

import qnetc
from qnetc.errors import InputError, UnmetError
from qnetc.readers import read_spec

THERMISTOR = {
    "function": "1/(0.001129 + 0.000234*log(r) + 8.77e-8*log(r)^3) - 273.15",
    "domain": {"r": [300, 300000]},
    "tolerance": 0.002,
}
SIGMOID = {"function": "sigmoid(x)", "domain": {"x": [-5, 5]}}
KNOTS = np.linspace(0, 1, 24)


def thermistor(r):
    return 1 / (0.001129 + 0.000234 * np.log(r) + 8.77e-8 * np.log(r) ** 3) - 273.15


def size_of(model):
    return sum(numpy_helper.to_array(tensor).nbytes for tensor in model.onnx.graph.initializer)


@pytest.mark.parametrize(("lowering", "most"), [("fast", 400), ("kernel", 260), ("layers", 8000)])
def test_a_thermistor_fits_under_every_lowering(lowering, most, holds):
    model = qnetc.build(THERMISTOR | {"limit": {"bytes": most}}, lowering=lowering)
    assert model.report.constant_bytes == size_of(model) <= most
    holds(model, thermistor, np.geomspace(300, 300000, 5000), absolute=0.002)


def test_a_relative_tolerance_takes_little_room(holds):
    spec = {"function": "erfc(0.35r)/r", "domain": {"r": [0.5, 12]}, "tolerance": {"rel": 1e-5}}
    model = qnetc.build(spec | {"limit": {"bytes": "1 KiB"}})
    assert size_of(model) <= 1024
    holds(model, lambda r: erfc(0.35 * r) / r, np.linspace(0.5, 12, 5000), absolute=0, relative=1e-5)


KINDS = {
    "radial": {"radial": "exp(-r^2) cos(3r)", "dimension": 3, "domain": {"r": [0, 3]}},
    "many variables": {"function": "sin(3x) exp(y)", "domain": {"x": [0, 1], "y": [0, 1]}},
    "several outputs": {"function": {"s": "sin(x)", "c": "cos(x)"}, "domain": {"x": [0, 6]}},
    "every float": {"function": "tanh(x)", "domain": {"x": ["-inf", "inf"]}, "outside": "ieee"},
    "table": {"samples": np.outer(np.sin(KNOTS), np.exp(KNOTS)), "axes": {"x": list(KNOTS), "y": list(KNOTS)}},
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_target_keeps_both_limits(kind):
    spec = KINDS[kind] | {"tolerance": 1e-4}
    model = qnetc.build(spec | {"limit": {"bytes": 400, "degree": 6}})
    assert size_of(model) <= 400 and (model.report.degree or 0) <= 6
    assert qnetc.verify(model.onnx).verdict == "proved"


def test_a_generous_limit_keeps_the_usual_graph():
    limited = qnetc.build(SIGMOID | {"limit": {"bytes": "1 MB", "degree": 9}})
    assert limited.onnx.graph == qnetc.build(SIGMOID).onnx.graph


@pytest.mark.parametrize(("method", "lowering"), [("factor", "fast"), ("nested", "layers")])
def test_a_degree_gives_the_minimax_polynomial_and_inspect_prints_it(method, lowering, command):
    x = np.linspace(-5, 5, 401)
    rows, ones = np.vander(x, 4, increasing=True), np.ones((len(x), 1))
    best = linprog(
        [0, 0, 0, 0, 1], np.block([[rows, -ones], [-rows, -ones]]), np.r_[expit(x), -expit(x)], bounds=(None, None)
    )
    model = qnetc.build(SIGMOID | {"method": method, "limit": {"degree": 3}}, "m.onnx", lowering=lowering)
    assert model.report.degree == 3 and best.fun <= model.report.bound < 1.01 * best.fun
    facts = command("inspect", "m.onnx", "--json")[1]
    assert facts["coefficients"]["y"] == pytest.approx(best.x[:4], rel=2e-3, abs=1e-7)
    assert facts["target"]["limit"] == {"degree": "3"}
    assert f"x^3        {facts['coefficients']['y'][3]!r}" in command("inspect", "m.onnx")[1]


@pytest.mark.parametrize("keys", [{"outside": "nan"}, {"outside": "clamp", "dtype": "float16"}, {"dtype": "float64"}])
def test_inspect_sees_a_polynomial_through_its_guards(keys, command):
    qnetc.build({"polynomial": {"u": "x^2 - 3x", "v": "2x + 1"}, "domain": {"x": [1, 2]}} | keys, "m.onnx")
    assert command("inspect", "m.onnx", "--json")[1]["coefficients"] == {"u": [0, -3, 1], "v": [1, 2]}


def test_auto_says_that_it_is_piecewise(command):
    model = qnetc.build(SIGMOID | {"tolerance": 1e-4, "limit": {"degree": 3}}, "m.onnx")
    assert model.report.degree <= 3 and "piecewise" in model.report.message
    assert command("inspect", "m.onnx", "--json")[1]["coefficients"] is None


def test_a_polynomial_that_is_replaced_gets_a_note():
    model = qnetc.build({"polynomial": "x^4", "domain": {"x": [-1, 1]}, "limit": {"degree": 3}})
    assert model.report.bound == pytest.approx(1 / 8, rel=0.01) and "stands in" in model.report.message


@pytest.mark.parametrize(
    ("keys", "part", "most"),
    [({"tolerance": 1e-5, "outside": "clamp"}, "bytes", 70), ({"tolerance": 1e-3, "method": "factor"}, "degree", 3)],
)
def test_each_mend_of_an_unmet_limit_builds(keys, part, most):
    spec = SIGMOID | keys | {"limit": {part: most}}
    with pytest.raises(UnmetError) as caught:
        qnetc.build(spec)
    needed = int(re.search(rf"raise {part} to (\d+)", caught.value.hint)[1])
    looser = re.search(r"\{abs: (.+?)\}", caught.value.hint)[1]
    report = qnetc.build(spec | {"limit": {part: needed}}).report
    assert {"bytes": report.constant_bytes, "degree": report.degree}[part] == needed > most
    assert qnetc.build(spec | {"tolerance": looser}).report.bound == pytest.approx(caught.value.figures["bound"], 0.1)


def test_the_degree_of_a_product_is_its_total():
    with pytest.raises(UnmetError, match="raise degree to 5"):
        qnetc.build({"polynomial": "x^3 y^2", "domain": {"x": [0, 1], "y": [0, 1]}, "limit": {"degree": 3}})


def test_a_large_model_is_told_of_the_limit(monkeypatch):
    monkeypatch.setattr("qnetc.commands.build._LARGE_BYTES", 1000)
    assert "limit: {bytes" in qnetc.build(SIGMOID).report.message
    assert qnetc.build(SIGMOID | {"tolerance": 0.01}).report.message is None


@pytest.mark.parametrize(
    ("text", "size"), [("2 kB", 2000), ("1.5KiB", 1536), ("400 bytes", 400), ("2^10", 1024), ("1e3", 1000)]
)
def test_sizes_may_have_a_unit(text, size):
    assert read_spec(SIGMOID | {"limit": {"bytes": text}}).limit.bytes == size


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        (400, "a mapping such as"), ({}, "empty"), ({"byte": 4}, "bytes"), ({"bytes": 0}, "whole number"),
        ({"bytes": "2 KB"}, "ambiguous"), ({"bytes": "2k"}, "ambiguous"), ({"bytes": [1]}, "a number"),
        ({"degree": 2.5}, "whole number"), ({"degree": -1}, "whole number"), ({"degree": None}, "no value"),
    ],
)  # fmt: skip
def test_a_bad_limit_is_explained(limit, words):
    with pytest.raises(InputError, match=words):
        read_spec(SIGMOID | {"limit": limit})
