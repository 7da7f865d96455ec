"""Any metadata ends in a result or an InputError. QNETC_FUZZ_EXAMPLES sets how many inputs each test tries."""

import copy
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import qnetc
from qnetc.cli.inspect import inspect_model
from qnetc.errors import InputError

fuzz = settings(
    max_examples=int(os.environ.get("QNETC_FUZZ_EXAMPLES", "40")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SPECS = {
    "formula": {"function": "a*exp(b)", "domain": {"a": [0, 1], "b": [0, 1]}, "tolerance": 1e-3},
    "samples": {"samples": [1, 2, 4], "axes": {"t": [0, 1, 2]}, "interpolation": "linear"},
}
KINDS = (*SPECS, "host")
WORDS = ["", "x", "y", "t1", "io.in0", "qnetc/f/use0/", "float64", "nan", "\ud800", "\0"]
NUMBERS = [0, 1, -1, 2, 10**400, 1e308, 5e-324, float("nan"), float("inf")]
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from(WORDS) | st.sampled_from(NUMBERS) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=4,
)


@cache
def sound(kind):
    if kind == "host":
        return onnx.load(Path(__file__).parents[1] / "fixtures/embedded-format-1.onnx")
    return qnetc.build(SPECS[kind]).onnx


def places(value):
    """Every (container, key) in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def check(kind, text, folder):
    model = copy.deepcopy(sound(kind))
    model.metadata_props[-1].value = text
    onnx.save(model, folder / "model.onnx")
    for as_json in (True, False):
        with suppress(InputError):
            inspect_model(str(folder / "model.onnx"), as_json)
    with suppress(InputError):
        report = qnetc.verify(model, time_limit=2)
        assert report.verdict in ("proved", "refuted", "undecided")
        assert json.loads(json.dumps(report.to_json(), allow_nan=False))["verdict"] == report.verdict


@pytest.mark.parametrize("kind", KINDS)
@fuzz
@given(data=st.data())
def test_edited_values(kind, tmp_path, data):
    stored = json.loads(sound(kind).metadata_props[-1].value)
    container, key = list(places(stored))[data.draw(st.integers(0, len(list(places(stored))) - 1))]
    if data.draw(st.integers(0, 4)):
        container[key] = data.draw(VALUES)
    else:
        del container[key]
    check(kind, json.dumps(stored), tmp_path)


@pytest.mark.parametrize("kind", KINDS)
@fuzz
@given(data=st.data())
def test_edited_text(kind, tmp_path, data):
    text = sound(kind).metadata_props[-1].value
    start = data.draw(st.integers(0, len(text)))
    inserted = data.draw(st.text('{}[]",:-.e019\\ ', max_size=3))
    check(kind, text[:start] + inserted + text[start + data.draw(st.integers(0, 8)) :], tmp_path)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["", "null", "[]", "[" * 100_000, "9" * 100_000], ids=len)
def test_metadata_that_is_no_record(kind, text):
    model = copy.deepcopy(sound(kind))
    model.metadata_props[-1].value = text
    with pytest.raises(InputError, match="damaged"):
        qnetc.verify(model)
