"""Any metadata ends in a result or an InputError. QNETC_FUZZ_EXAMPLES sets how many inputs each test tries."""

import copy
import json
import os
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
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
    "scaled": {
        "samples": [[1, 1], [2, 3], [2, 4], [4, 9]],
        "ties": "jump",
        "scale": {"x": "log", "y": "log"},
        "interpolation": "akima",
        "tolerance": 1e-2,
    },
    "steps": {"samples": [[0, 0, 1], [0, 1, 2], [1, 1, 3]], "missing": "fill", "interpolation": "nearest"},
    "tables": {
        "tables": {"f": {"samples": [[0, 1], [1, 2], [2, 4]]}},
        "function": "f(x)^2",
        "domain": {"x": [0, 2]},
        "tolerance": 1e-2,
    },
    "callable": {"function": lambda x: np.exp(np.asarray(x, float)), "domain": {"x": [0, 1]}, "tolerance": 1e-2},
}
KINDS = (*SPECS, "host")
WORDS = ["", "x", "y", "t1", "io.in0", "qnetc/f/use0/", "float64", "nan", "smooth", "next", "\ud800", "\0"]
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
        assert report.verdict in ("measured" if kind == "callable" else "proved", "refuted", "undecided")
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


@pytest.mark.parametrize("kind", [kind for kind in SPECS if kind != "formula"])
@settings(fuzz, max_examples=max(fuzz.max_examples // 4, 1))  # most of these reach a proof
@given(data=st.data())
def test_edited_samples(kind, tmp_path, data):
    stored = json.loads(sound(kind).metadata_props[-1].value)
    packed = [(own, key) for own, key in places(stored) if isinstance(own[key], str) and "AAAA" in own[key]]
    container, key = packed[data.draw(st.integers(0, len(packed) - 1))]
    numbers = np.frombuffer(b64decode(container[key]), "<f8").copy()
    number = data.draw(st.sampled_from([0, 1, 2, -1, 1e308, -1e308, 5e-324, 1e-40, 1e38, 1 + 2**-52]))
    numbers[data.draw(st.integers(0, len(numbers) - 1))] = number
    container[key] = b64encode(numbers.tobytes()).decode()
    check(kind, json.dumps(stored), tmp_path)


@pytest.mark.parametrize("kind", ["formula", "samples", "host"])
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
