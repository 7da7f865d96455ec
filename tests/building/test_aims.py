import json
import warnings
from pathlib import Path

import onnx
import pytest

import qnetc
from qnetc.artifact.record import MODEL_KEY, read_entries, write_entry
from qnetc.cli.export import head_rows
from qnetc.cli.inspect import inspect_model
from qnetc.cli.output import say_report
from qnetc.commands.export import export_model
from qnetc.errors import QnetcWarning, UnmetError

ERF = {"function": "erf(x)", "domain": {"x": [-4, 4]}}
# Rounding the radius may pick either side of the step, which is far above 1e-6 of the largest value.
STEP = {"name": "step", "radial": "where(r < 0.5, 1, 2)", "dimension": 2, "domain": {"r": [0, 1]}}


@pytest.fixture(scope="module")
def missed(tmp_path_factory):
    path = tmp_path_factory.mktemp("aims") / "step.onnx"
    with pytest.warns(QnetcWarning, match="step misses its aim of 2e-06: the bound reached is 1"):
        return qnetc.build(STEP, path), path


def said_of(model, path, capsys):
    """By build, verify, inspect and export."""
    for say in (
        lambda: say_report(model.report, ""),
        lambda: say_report(qnetc.verify(path), ""),
        lambda: inspect_model(str(path), as_json=False),
    ):
        say()
        yield " ".join(capsys.readouterr().out.split())
    export_model(str(path), str(path.with_suffix(".c")), head_rows)
    yield " ".join(Path(path.with_suffix(".h")).read_text().split())


def test_a_missed_aim_is_printed_and_no_tolerance_is(missed, capsys):
    for text in said_of(*missed, capsys):
        assert "aim 2e-06, missed" in text
        assert "tolerance" not in text


def test_a_missed_aim_is_kept_with_the_model(missed, capsys):
    model, path = missed
    inspect_model(str(path), as_json=True)
    loaded = qnetc.load(path)
    for facts in (model.report.to_json(), loaded.report.to_json(), json.loads(capsys.readouterr().out)):
        assert facts["aim"] == {"abs": pytest.approx(2e-6, rel=1e-3), "rel": 0, "ulp": 0, "met": False}
    assert repr(loaded) == repr(model)
    assert repr(model).endswith("which misses its aim of 2e-06>")


@pytest.mark.parametrize(
    ("keys", "aim"),
    [
        ({}, "1e-06"),
        ({"dtype": "float16"}, "0.6 ulp + 2e-06 absolute"),
        ({"function": "exp(x)", "domain": {"x": [0, 60]}}, "1e-06 relative + 3e-06 absolute"),
        ({"outside": "ieee"}, "1e-06 relative + 4.7e-38 absolute"),
    ],
)
def test_an_aim_that_is_met_gives_no_warning(keys, aim, tmp_path, capsys):
    with warnings.catch_warnings(action="error", category=QnetcWarning):
        model = qnetc.build(ERF | keys, path := tmp_path / "erf.onnx")
    for text in said_of(model, path, capsys):
        assert f"aim {aim}, met" in text
        assert "tolerance" not in text


@pytest.mark.parametrize("keys", [{"limit": {"degree": 3}, "method": "factor"}, {"method": "bernstein"}])
def test_a_limit_or_a_slow_method_misses_the_aim(keys):
    with pytest.warns(QnetcWarning, match="misses its aim of 1e-06"):
        report = qnetc.build(ERF | keys).report
    assert report.bound > report.aim["abs"]


def test_a_spec_with_a_tolerance_has_no_aim(capsys):
    report = qnetc.build(ERF | {"tolerance": 1e-3}).report
    say_report(report, "")
    assert report.aim is None
    assert "% of the tolerance" in capsys.readouterr().out


def test_a_model_that_was_stored_without_its_aim_claims_none(missed, tmp_path, capsys):
    graph = onnx.load(missed[1])
    (stored,) = read_entries(graph, MODEL_KEY, "")
    del stored["aim"], graph.metadata_props[:]
    write_entry(graph, MODEL_KEY, stored)
    onnx.save(graph, path := tmp_path / "older.onnx")
    for text in said_of(qnetc.load(path), path, capsys):
        assert " aim " not in text
        assert "tolerance" not in text


def test_a_refusal_speaks_of_no_tolerance_that_nobody_gave():
    with pytest.raises(UnmetError) as caught:
        qnetc.build(ERF | {"limit": {"bytes": 1}})
    assert "tolerance" not in str(caught.value)
