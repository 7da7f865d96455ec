"""Placeholders that no given piece fills, and 16-bit hosts. The interop tests try every built-in piece."""

import numpy as np
import pytest
from commands.embed.hosts import EXP, embedded, exp_piece, host, node, points
from onnx import TensorProto, helper
from oracles.library import wrong_answers

import qnetc


@pytest.mark.parametrize(("name", "domain"), [("erf", "[-inf, inf]"), ("expm1", "[-inf, inf]")])
def test_a_built_in_piece_is_right_everywhere(name, domain):
    model = embedded(host(node(name)))
    assert not wrong_answers(name, model, "float32", 4000)
    assert f"took the built-in {name} on {domain}" in model.report.message


def test_a_given_piece_wins():
    pieces = EXP | {"name": "lgamma"}, EXP | {"name": "polygamma_2", "function": "-x"}
    model = embedded(host(node("lgamma", "x", "e"), node("polygamma", "e", n=2)), *pieces)
    x = points(9) / 2
    assert np.allclose(model(x), -np.exp(x), atol=1e-4)
    assert "built-in" not in model.report.message


def test_all_missing_pieces_are_named_at_once():
    nodes = node("g", "x", "a"), node("erf", "a", "b"), node("polygamma", "b", "c", n=99), node("polygamma", "c")
    with pytest.raises(qnetc.QnetcError, match=r"the g node .*, nor .*\(polygamma_99\), nor the polygamma node .*'y'"):
        qnetc.embed(host(*nodes))


@pytest.mark.parametrize("kind", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_a_16_bit_host_stays_within_the_bound(kind):
    half = helper.tensor_dtype_to_np_dtype(kind)
    casts = node("Cast", "x", "h", to=kind), node("f", "h", "e"), node("Cast", "e", to=TensorProto.FLOAT)
    model = embedded(host(*casts), exp_piece())
    x = np.arange(2**16, dtype=np.uint16).view(half).astype(np.float32)
    x = x[np.abs(x) <= 2]
    error = np.abs(model(x).astype(half).astype(float) - np.exp(x.astype(float))).max()
    assert 0.9 * model.report.bound < error <= model.report.bound == qnetc.verify(model.onnx).bound
