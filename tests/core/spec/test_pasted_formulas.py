"""Formulas as other programs write them."""

import pytest

from qnetc.core.formula.resolve import Scope
from qnetc.core.notes import collecting_notes
from qnetc.core.spec import parse_formula
from qnetc.errors import InputError, Place


def read(text):
    names = ["x", "y", "speed", "k1"]
    with collecting_notes() as notes:
        return Scope.of(names, {}).value(parse_formula(text, names, Place("test"))), " ".join(notes)


@pytest.mark.parametrize(
    ("text", "meaning", "said"),
    [
        ("Log[10, x]", "log(x)/log(10)", ""),
        ("Log[x]", "log(x)", ""),
        ("log(x, 10)", "log(x)/log(10)", ""),
        ("LOG(x, 2)", "log(x)/log(2)", ""),
        ("Log(x, 2)", "log(x)/log(2)", "to the base b"),
        ("LOG(x)", "log(x)", "log10(x)"),
        ("LOG10(x)", "log10(x)", ""),
        ("e^πx", "exp(pi)*x", "ending at pi, before the factor x"),
        ("e^-y x", "exp(-y)*x", "ending at y"),
        ("2^π(x + 1)", "(2^pi)*(x + 1)", "ending at pi"),
        ("e^2(x + 1)", "exp(2)*(x + 1)", "ending at 2"),
        ("3x^2y + x²y + e^(πx) + 10^3 x", "3*x^2*y + x^2*y + exp(pi*x) + 1000*x", ""),
        ("x.^2.*y./(1 + x).^-3", "x^2*y/(1 + x)^-3", ""),
        ("2.^x .* 1./y + 1.5.*x", "2^x*1/y + 1.5*x", ""),
    ],
)
def test_what_is_read_and_what_is_said_of_it(text, meaning, said):
    formula, notes = read(text)
    assert formula == read(meaning)[0]
    assert said in notes if said else not notes


def hint_for(text):
    with pytest.raises(InputError, match="unknown") as caught:
        read(text)
    return caught.value.hint


@pytest.mark.parametrize(
    ("text", "meant"),
    [("sqtr(x)", "sqrt"), ("sinn(x)", "sin"), ("sigmod(x)", "sigmoid"), ("Peicewise(x)", "Piecewise")]
    + [("softplas(x)", "softplus"), ("sped", "speed"), ("X", "x"), ("xy", "x*y")],
)
def test_a_slip_gets_its_name(text, meant):
    assert f"did you mean {meant}?" in hint_for(text)


def test_no_other_function_is_offered():
    others = """gammasgn rgamma erfi erfcxinv cosd sind log3 ellipj ellipf ellippi chi
        elu selu softmax softsign besselh bessel hermitee legendreq shi sqr mix
        expm beta zetac logsumexp hardtanh cosec"""
    assert {name: hint for name in others.split() if (hint := hint_for(f"{name}(x)"))} == {}
    assert "did you mean" not in hint_for("k2")
