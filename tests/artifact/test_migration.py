"""Models that each release stored open whole. Their hints must find the same stages, or the proof would fail."""

import json
from pathlib import Path

import onnx
import pytest

import qnetc

FIXTURES = Path(__file__).parents[1] / "fixtures"


def entry_of(model):
    return next(entry for entry in model.metadata_props if entry.key.startswith("qnetc.model."))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format*.onnx")), ids=lambda path: path.stem)
def test_stored_models_verify(path):
    stored = json.loads(entry_of(onnx.load(path)).value)
    report = qnetc.verify(path)
    assert stored["format"] == int(path.stem[6]) and report.verdict == "proved"
    assert report.bound <= 1.5 * stored["certificate"]["bound"]


def test_hints_are_found_by_digest_in_any_order():
    model = onnx.load(FIXTURES / "format2-stages.onnx")
    stored = json.loads(entry_of(model).value)
    assert len(stored["hints"]) > 1
    entry_of(model).value = json.dumps({**stored, "hints": stored["hints"][::-1]})
    assert qnetc.verify(model).verdict == "proved"
