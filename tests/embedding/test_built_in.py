"""Placeholders that no given piece fills, and 16-bit hosts. The interop tests try every built-in piece."""

import warnings

import numpy as np
import pytest
from embedding.hosts import EXP, embedded, exp_piece, host, node, points
from onnx import TensorProto, helper
from oracles.library import wrong_answers
from scipy import special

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
    with pytest.raises(qnetc.QnetcError, match="Built in are: airy_ai, .* lgamma, "):
        qnetc.embed(host(node("g")))


def test_a_built_in_name_stands_for_its_spec():
    model = embedded(host(node("Erf", "x", "e"), node("expm1", "e")), "expm1", replace={"Erf": "erf"})
    assert [piece.name for piece in model.report.pieces] == ["erf", "expm1"]
    np.testing.assert_allclose(model(x := points(9)), np.expm1(special.erf(x.astype(float))), rtol=3e-6)


def test_a_piece_that_is_never_used_is_refused():
    with pytest.raises(qnetc.QnetcError, match=r"the piece g is never used.*\n.*placeholders: f"):
        qnetc.embed(host(), [EXP, EXP | {"name": "g"}])


def test_a_piece_that_ends_before_its_operator_is_a_warning():
    with pytest.warns(qnetc.QnetcWarning, match=r"f covers only \[-2, 2\] of Exp's \[-inf, inf\].*nearest end"):
        embedded(host(node("Exp")), replace={"Exp": EXP | {"outside": "clamp"}})
    asin = {"function": "asin(x)", "domain": {"x": [-1, 1]}, "tolerance": 1e-2}
    with warnings.catch_warnings():
        warnings.simplefilter("error", qnetc.QnetcWarning)
        embedded(host(node("f", "x", "e"), node("Asin", "e")), exp_piece(), replace={"Asin": asin})


def test_a_host_in_bfloat16_can_be_called():
    model = embedded(host(kind=TensorProto.BFLOAT16), exp_piece())
    x = points(9).astype(half := helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))
    for given in (x, x.astype(float), x.tolist()):
        assert (y := model(given)).dtype == half
        np.testing.assert_allclose(y.astype(float), np.exp(x.astype(float)), rtol=2**-8 + 1e-4)


@pytest.mark.parametrize("kind", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_a_16_bit_host_stays_within_the_bound(kind):
    half = helper.tensor_dtype_to_np_dtype(kind)
    casts = node("Cast", "x", "h", to=kind), node("f", "h", "e"), node("Cast", "e", to=TensorProto.FLOAT)
    model = embedded(host(*casts), exp_piece())
    x = np.arange(2**16, dtype=np.uint16).view(half).astype(np.float32)
    x = x[np.abs(x) <= 2]
    error = np.abs(model(x).astype(half).astype(float) - np.exp(x.astype(float))).max()
    assert 0.9 * model.report.bound < error <= model.report.bound == qnetc.verify(model.onnx).bound


def test_a_host_takes_its_inputs_by_name_and_refuses_a_mask():
    model, x = embedded(host(), exp_piece()), points(3)
    np.testing.assert_array_equal(model(x=x), model(x))
    with pytest.raises(qnetc.QnetcError, match="the variable 'x' is given twice"):
        model(x, x=x)
    with pytest.raises(qnetc.QnetcError, match="x has masked values"):
        model(np.ma.masked_array(x, [0, 1, 0]))
