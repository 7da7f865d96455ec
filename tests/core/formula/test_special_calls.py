"""The special functions as formulas spell them, against mpmath."""

import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from mpmath import mp, mpf
from oracles.functions import BY_NAME

import qnetc
from qnetc.core.formula.functions.at_zero import AT_ZERO
from qnetc.core.numerics.precision import precision
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target

X = sympy.Symbol("x")
stdtr, voigt, ive = (BY_NAME[name].value for name in ("stdtr", "voigt_profile", "ive"))


def target(formula, low, high, **more):
    return Target(read_spec({"function": formula, "domain": {"x": [low, high]}, "dtype": "float64", **more}))


def value_at(formula, x, **more):
    value, doubt = target(formula, x, x + 2**-10, **more).values(np.array([[x]], np.float64))
    assert doubt.item() <= 1e-13 * abs(value.item()) + 1e-30
    return value.item()


@pytest.mark.parametrize(
    ("formula", "x", "truth"),
    [
        ("scipy.special.ive(3, x)", -2, lambda x: ive(3, x)),
        ("ive(-2, x)", -2, lambda x: ive(2, x)),
        ("ive(-0.3, x)", 2, lambda x: ive(-0.3, x)),
        ("torch.igammac(sqrt(2), x)", 40, lambda x: mp.gammainc(mp.sqrt(2), x, regularized=True)),
        ("gammainc(pi, x) - gammainc(E, x)", 1, lambda x: mp.gammainc(mp.pi, 0, x, 1) - mp.gammainc(mp.e, 0, x, 1)),
        ("mpmath.gammainc(2.5, x)", 1, lambda x: mp.gammainc(2.5, x)),
        ("mp.betainc(2, 3, 0.125, x)", 0.5, lambda x: mp.betainc(2, 3, 0.125, x)),
        ("betaincc(2, 30, x)", 0.875, lambda x: mp.betainc(30, 2, 0, 1 - x, regularized=True)),
        ("scipy.stats.t.cdf(x, 3, scale=2)", -1, lambda x: stdtr(mpf(3), x / 2)),
        ("t.sf(x, df=3, loc=1)", 100, lambda x: stdtr(mpf(3), 1 - x)),
        ("stats.t.pdf(x, 1, 0, 2)", 1, lambda x: 2 / mp.pi / (4 + x * x)),
        ("voigt_profile(x, 1/sqrt(8*log(2)), 0.25)", 3, lambda x: voigt(x, 1 / mp.sqrt(8 * mp.log(2)), 0.25)),
        ("voigt_profile(x, 0, pi)", 3, lambda x: 1 / (x * x + mp.pi**2)),
        ("voigt_profile(x, 2, 0)", 30, lambda x: mp.npdf(x, 0, 2)),
        ("zeta(x, 0.25)", 3, lambda x: mp.zeta(x, 0.25)),
        ("zeta(3, x) + zeta(2, x)", 0.5, lambda x: mp.zeta(3, x) + mp.zeta(2, x)),
        ("zeta(x, 1)", -1, lambda x: -mpf(1) / 12),
        ("diff(gammainc(sqrt(2), x), x)", 2, lambda x: x ** (mp.sqrt(2) - 1) * mp.exp(-x) / mp.gamma(mp.sqrt(2))),
        ("diff(voigt_profile(x, pi, 1), x, 2)", 1, lambda x: mp.diff(lambda t: voigt(t, mp.pi, 1), x, 2)),
        ("diff(ellipk(x), x)", 0, lambda x: mp.pi / 8),
        ("diff(Si(x), x)", 0, lambda x: 1),
        ("(ellipk(x) - ellipe(x))/x", 0, lambda x: mp.pi / 4),
        ("x*exp1(x) + ellipe(1 - x)", 0, lambda x: 1),
    ],
)
def test_text(formula, x, truth):
    with mp.workdps(30):
        assert value_at(formula, x) == pytest.approx(float(truth(mpf(x))), rel=1e-13, abs=0)


@pytest.mark.parametrize(
    "formula",
    [
        sympy.elliptic_k(X) + 2 * sympy.elliptic_e(X),
        sympy.Ei(-X) + 2 * sympy.E1(X) + 4 * sympy.expint(3, X),
        sympy.Si(X) + 2 * sympy.Ci(X) + 4 * sympy.fresnels(X) + 8 * sympy.fresnelc(X),
        sympy.zeta(X) + sympy.zeta(X + 2, 2.5),
        sympy.lowergamma(3.2, X) + 2 * sympy.uppergamma(3.2, X) + 4 * sympy.uppergamma(-1.25, X),
        sympy.betainc(2.5, 3, 0, X) + 2 * sympy.betainc(2.5, 3, X, 1),
        sympy.betainc_regularized(2.5, 3, X / 2, X),
    ],
    ids=str,
)
def test_sympy(formula):
    assert value_at(formula, 0.375) == pytest.approx(float(formula.subs(X, 0.375).evalf(20)), rel=1e-13)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("expn(x, 2)", "order of expint must be a constant"),
        ("ive(pi, x)", "must be a rational number"),
        ("gammainc(-pi, x)", "not supported at the parameter a -pi"),
        ("betaincc(1, 2e6, x)", "parameter b 2000000"),
        ("stdtr(log(-1), x)", "no finite real value"),
        ("t.cdf(x, 0)", "not supported at the parameter df 0"),
        ("voigt_profile(x, -1, -1)", "must not be negative"),
        ("voigt_profile(x, 0, 0)", "nor both zero"),
        ("voigt_profile(1, -x, 0)", "undefined"),
        ("mpmath.betainc(2, 3, x)", "takes 4 arguments"),
        ("elliptic_e(x, 0.5)", "takes 1 argument"),
        ("gammainc(2, x - 1)", "undefined"),
        ("zeta(2*x)", "unbounded near x = 0.5"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(InputError, match=message):
        qnetc.build({"function": formula, "domain": {"x": [0.25, 1]}})


def test_a_declared_name_is_not_the_function():
    assert value_at("zeta(x) + Si*E1", 2, let={"zeta": 3, "Si": 5, "E1": 7}) == 41


@pytest.mark.parametrize(
    "label",
    ["gammainc 3/2", "betainc 1/2 3", "betainc 2 1/3", "expint 1", "expint 1/2", "expi", "ci", "besseli_scaled 1/2"],
)
def test_starts_hold_and_converge(label):
    name, *texts = label.split()
    values = list(map(fmpq, texts))
    with precision(128), mp.workdps(40):
        for top in (0.75, 2**-40):
            start = AT_ZERO[name](arb(top), *values)
            for z in (top, top / 1000):
                truth = arb(str(BY_NAME[name].value(*(mpf(int(n.p)) / int(n.q) for n in values), mpf(z))))
                factor = (truth - start.logarithm * arb(z).log()) / arb(z) ** arb(start.power)
                assert start.factor[0] - 1e-30 < factor < start.factor[1] + 1e-30
        assert start.factor[1] - start.factor[0] < 1e-5


def test_the_boys_function_takes_its_limit():
    model = qnetc.build({"function": "lowergamma(1.5, x)/(2*x^1.5)", "domain": {"x": [0, 9]}, "tolerance": 1e-3})
    x = np.float32([0, 1e-30, 1e-3, 1, 9])
    assert model(x) == pytest.approx([float(mp.hyp1f1(1.5, 2.5, -float(t)) / 3) for t in x], abs=1e-3)


def test_a_tail_is_proved_to_a_relative_tolerance():
    model = qnetc.build({"function": "gammaincc(0.5, x)", "domain": {"x": [0, 70]}, "tolerance": {"rel": 1e-4}})
    x = np.float32([0, *np.geomspace(1e-12, 70, 60)])
    assert model(x) == pytest.approx([float(mp.erfc(mp.sqrt(float(t)))) for t in x], rel=1e-4, abs=0)
