"""Models of callables, and their verdict wherever they go."""

import math
import pickle
import re
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from embedding.hosts import host, node
from scipy import special

import qnetc
from qnetc.errors import InputError, UndecidedError, UnmetError

WAVE = {"name": "f", "function": lambda x: math.sin(x), "domain": {"x": [0, 3]}, "tolerance": 1e-4}
RANDOM = np.random.default_rng(1).random((3, 20_000))


def opaque(function):
    """It needs real numbers, so it is sampled and not traced."""
    return lambda *x: function(*(np.asarray(own, float) for own in x))


@cache
def wave():
    return qnetc.build(WAVE)


@pytest.mark.parametrize(
    "function, domain, keys, absolute, relative",
    [
        (lambda x: np.where(x < 0.3, np.exp(x), -x), [(-1, 1)], {"tolerance": 1e-12, "dtype": "float64"}, 1e-12, 0),
        (np.sqrt, [(0, 1)], {"tolerance": 1e-3}, 1e-3, 0),
        (np.sin, [(-1, 1)], {"tolerance": {"rel": 1e-4}}, 1e-37, 1e-4),
        (lambda x: np.exp(-x), [(0, 20)], {}, 1e-14, 1e-6),
        (special.gammainc, [(1, 5), (0.5, 10)], {"tolerance": 1e-4}, 1e-4, 0),
        (lambda x, y: np.where(x < 0.3, x * y, abs(y - 0.6)), [(0, 1)] * 2, {"tolerance": 1e-5}, 1e-5, 0),
        (lambda x, y: np.ceil(9 * x) + y, [(0, 1)] * 2, {"tolerance": 1e-4}, 1e-4, 0),
        (lambda x, y, z: np.exp(-x * y) + z, [(0, 1)] * 3, {"tolerance": 1e-3}, 1e-3, 0),
    ],
)
def test_the_tolerance_holds_at_other_points(holds, function, domain, keys, absolute, relative):
    model = qnetc.build({"function": opaque(function), "domain": dict(zip("xyz", domain, strict=False)), **keys})
    columns = [low + (high - low) * u**3 for (low, high), u in zip(domain, RANDOM, strict=False)]
    holds(model, function, *columns, absolute=absolute, relative=relative)
    assert model.report.verdict == "measured" and 0 < model.report.observed <= model.report.bound


def test_a_jump_that_underflow_moves_past_zero():
    model = qnetc.build(
        {**WAVE, "function": opaque(lambda x: np.sign(x / 10)), "domain": {"x": [-1, 1]}, "dtype": "float64"}
    )
    assert np.allclose(model(np.array([-1e-307, 0, 1e-307])), [-1, 0, 1], atol=1e-4)
    assert "subnormal" in model.report.message


def test_a_feature_that_only_the_fresh_calls_see_is_taken_in():
    seen = []
    qnetc.build({**WAVE, "function": opaque(lambda x: seen.append(x) or x)})
    late = next(x for x in np.hstack(seen)[-5000:] if 1 < x < 2)
    model = qnetc.build({**WAVE, "function": opaque(lambda x: x + (abs(x - late) < 1e-6))})
    assert abs(model(late) - late - 1) < 1e-4


def test_without_a_tolerance_the_aim_gives_way_to_noise():
    report = qnetc.build(
        {"function": lambda x: np.cos(np.float32(x)), "domain": {"x": [0, 1]}, "dtype": "float64"}
    ).report
    assert "stray" in report.message and 2e-8 < report.observed <= report.bound < 1e-6


def test_outputs_have_names_and_known_values():
    spec = {**WAVE, "function": {"s": np.sin, "c": math.cos}, "checks": {"at": 0, "value": {"s": 0, "c": 1}}}
    assert np.allclose(qnetc.build(spec)(1.0), [math.sin(1), math.cos(1)], atol=1e-4)
    with pytest.raises(UnmetError, match="a check fails"):
        qnetc.build({**spec, "function": {"s": np.sin, "c": np.tanh}})
    with pytest.raises(InputError, match="no callable"):
        qnetc.build({**spec, "function": {"s": np.sin, "c": "cos(x)"}})


def test_nothing_later_says_proved(command):
    wave().save("f.onnx")
    texts = [repr(wave()), repr(qnetc.load("f.onnx")), repr(pickle.loads(pickle.dumps(wave())))]
    texts += [repr(qnetc.kernel("f.onnx")), wave().onnx.metadata_props[0].value]
    for name in ("verify", "inspect", "export"):
        status, text, _ = command(name, "f.onnx")
        assert status == 0 and command(name, "f.onnx", "--json")[1]["verdict"] == "measured"
        texts.append(text)
    for text in (*texts, Path("f.c").read_text().partition("*/")[0]):
        assert "measured" in text and not re.search(r"\bprove[ds]\b", text)


def test_a_host_is_at_best_measured():
    square = {"name": "g", "polynomial": "x^2", "domain": {"x": [-2, 2]}, "tolerance": 1e-5}
    model = qnetc.embed(host(node("f", "x", "u"), node("g", "u")), [WAVE, square])
    later = qnetc.verify(model, inputs={"x": np.float32([0.5, 2])})
    for report in (model.report, later):
        assert (report.verdict, [piece.verdict for piece in report.pieces]) == ("measured", ["measured", "proved"])
    assert qnetc.verify(model, inputs={"x": np.float32([4])}).verdict == "refuted"


def test_a_model_is_judged_against_a_callable():
    assert qnetc.verify(wave(), WAVE).verdict == "measured"
    assert qnetc.verify(wave(), {**WAVE, "function": lambda x: math.sin(x) + 1e-3 * (x > 2.9)}).witness[0] > 2.9


def test_the_time_limit_covers_the_calls():
    with pytest.raises(UndecidedError, match="time limit"):
        qnetc.build({**WAVE, "function": lambda x: time.sleep(0.01) or float(x)}, time_limit=0.2)
