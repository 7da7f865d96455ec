"""Enclosures of solutions and integrals, against mpmath."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from mpmath import mp
from oracles import judge

import qnetc
from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Failure
from qnetc.core.formula.definition_nodes import function_of, to_accuracy
from qnetc.core.formula.definitions.residual import Residual
from qnetc.core.formula.resolve import Scope
from qnetc.core.notes import collecting_notes
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import parse_formula
from qnetc.errors import InputError, Place
from qnetc.readers import read_spec
from qnetc.targets import Target

STEP = "where(y < 1.23, y, 2*y - 1.23 + {})"


def target(function, low, high, **more):
    return Target(read_spec({"function": function, "domain": {"x": [low, high]}, "tolerance": 1e-5, **more}))


def root(equation, low, high):
    return mp.findroot(equation, (low, high), solver="anderson")


def fermi_dirac(x):
    return -mp.gamma(1.5) * mp.polylog(1.5, -mp.exp(x))


def inverse_mean(x):
    return root(lambda y: -mp.expm1(-y) / y - x, 1, 2)


def diode(x):
    return mp.lambertw(mp.mpf("4e-10") * mp.exp(40 * x + mp.mpf("4e-10"))) / 400 - mp.mpf("1e-12")


def debye(x):
    return 3 / x**3 * mp.quad(lambda t: t**3 / mp.expm1(t), [0, x]) if x else 1


@pytest.mark.parametrize(
    ("function", "low", "high", "truth"),
    [
        ("solve(y*exp(y) == x, y, 0, 2)/x", 0, 3, lambda x: mp.lambertw(x) / x if x else 1),
        ("solve(y^2 == x, y, 0, 2)", 0, 4, mp.sqrt),
        ("solve(cos(y) == x, y, 0, pi/2)", 0, 0.5, mp.acos),
        ("solve(y^3 - y == x, y, -3, 3)", 0.5, 6, lambda x: root(lambda y: y**3 - y - x, 1, 2.1)),
        ("solve(y^2 == x, y, x, 1/x)", 0.25, 0.5, mp.sqrt),
        (f"solve({STEP.format(0)} == x, y, 0, 3)", 1, 2, lambda x: min(x, (x + mp.mpf("1.23")) / 2)),
        ("diff(solve(exp(y) == x, y, -1, 2), x, 2)", 1, 2, lambda x: -1 / x**2),
        ("solve(integrate(1/(1 + t^2), (t, 0, y)) == x, y, -1, 2)", 0, 0.3, mp.tan),
        ("solve(integrate(exp(-y*t), (t, 0, 1)) == x, y, 1, 2)", 0.5, 0.6, inverse_mean),
        ("solve(i == 1e-12*expm1(40*x - 400*i), i, -1, 1)", 0.5, 2, diode),
        ("integrate(solve(y^3 == t, y, 0, 2), (t, 1, x))", 1, 1.2, lambda x: 0.75 * (mp.cbrt(x) ** 4 - 1)),
        ("3/x^3*integrate(t^3/(exp(t) - 1), (t, 0, x))", 0, 3, debye),
        ("integrate(exp(-t^2), (t, x, inf))", -1, 2, lambda x: mp.sqrt(mp.pi) / 2 * mp.erfc(x)),
        ("integrate(exp(-t), (t, 0, 1/x))", 0, 1, lambda x: -mp.expm1(-1 / x) if x else 1),
        ("integrate(exp(t), (t, -1/x, 0))", 0, 1, lambda x: -mp.expm1(-1 / x) if x else 1),
        ("integrate(cos(t), (t, x^2, x))", 0, 2, lambda x: mp.sin(x) - mp.sin(x * x)),
        ("-integrate(log(1 - t)/t, (t, 0, x))", 0, 1, lambda x: mp.polylog(2, x).real),
        ("integrate(sqrt(t)/(exp(t - x) + 1), (t, 0, inf))", -2, -1, fermi_dirac),
        ("diff(integrate(exp(-x*t), (t, 0, x)), x)", 1, 2, lambda x: 2 * mp.exp(-x * x) + mp.expm1(-x * x) / x**2),
        ("integrate(where(x < 1, t, 2)*x, (t, 1, 0))", 0.999, 1.001, lambda x: -x / 2 if x < 1 else -2 * x),
        ("integrate(abs(x - 2*t), (t, 1, 0))", 1.5, 2.5, lambda x: -(x * x + (2 - x) * abs(2 - x)) / 4),
        ("integrate(Max(t - x, 0)*exp(-t), (t, 0, inf))", 1, 2, lambda x: mp.exp(-x)),
        ("integrate(abs(t)*sin(x*t), (t, abs(x - 1), abs(x - 1)))", 0, 2, lambda x: 0),
        ("diff(integrate(where(t > x, t, 0), (t, 0, 1)), x)", 0.25, 0.5, lambda x: -x),
        ("integrate(sqrt(x - t), (t, 0, x))", 1, 1.1, lambda x: x**1.5 / 1.5),
        ("integrate(1/sqrt(x - t), (t, 0, x))", 1, 1.1, lambda x: 2 * mp.sqrt(x)),
        ("integrate(sin(x*t)/t, (t, 0, 1))", 0, 1, mp.si),
        ("x*integrate(sin(t), (t, 0, pi)) + solve(exp(y) == 2, y, 0, 1)", 0, 1, lambda x: 2 * x + mp.log(2)),
    ],
)
def test_the_atlas_holds_the_truth(function, low, high, truth):
    own = target(function, low, high)
    marks = own.landmarks(2)[0]
    points = np.float32([low, high, *marks[:: len(marks) // 8 + 1], *np.linspace(low, high, 5)])
    values, doubts = own.values(points[None])
    assert doubts.max() < 2e-6
    with mp.workprec(120):
        for x, value, doubt in zip(points, values[0], doubts[0], strict=True):
            exact = judge.exact(value)
            assert abs(mp.mpf(exact.numerator) / exact.denominator - truth(mp.mpf(float(x)))) <= float(doubt) + 1e-30


def defined(text, bits):
    formula = parse_formula(text, {"x"}, Place("test"))
    return function_of(to_accuracy([Scope.of(["x"], {}, [formula]).value(formula)], bits)[0])


def holds(ball, value):
    return float(ball.lower()) - 1e-14 <= value <= float(ball.upper()) + 1e-14


def exactly(*ends):
    return tuple(fmpq(*Fraction(end).as_integer_ratio()) for end in ends)


@pytest.mark.parametrize("bits", [5, 10])
@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("integrate(t^2, (t, 0, x))", lambda x: x**3 / 3),
        ("integrate(exp(t), (t, -x, 2*x))", lambda x: mp.exp(2 * x) - mp.exp(-x)),
        ("integrate(where(t^2 < 0.3, 1, 0), (t, 0, x))", lambda x: mp.sqrt(mp.mpf("0.3"))),
        ("integrate(exp(-t^2), (t, -1e30*x, 1e30))", lambda x: mp.sqrt(mp.pi)),
        ("integrate(atan(x*t), (t, 0, 1))", lambda x: mp.atan(x) - mp.log1p(x * x) / (2 * x)),
        ("integrate(t^(-0.9), (t, 0, x))", lambda x: 10 * x**0.1),
        ("integrate(t^2, (t, 0, sqrt(x)))", lambda x: x**1.5 / 3),
        ("integrate(exp(-t/500), (t, x, inf))", lambda x: 500 * mp.exp(-x / 500)),
        ("integrate(t^3*exp(-t/50), (t, x, inf))", lambda x: 50**4 * mp.gammainc(4, x / 50)),
        ("integrate(1/t^2, (t, -inf, -x))", lambda x: 1 / x),
        ("integrate(exp(4*x*t), (t, 0, 1))", lambda x: mp.expm1(4 * x) / (4 * x)),
        ("integrate(x^9*t^2, (t, 0, 1))", lambda x: x**9 / 3),
        ("integrate(x*log(t), (t, 0, 1))", lambda x: -x),
        ("integrate(t^(x - 1.5), (t, 0, 1))", lambda x: 1 / (x - 0.5)),
        ("integrate(1/cosh(t/100), (t, x, inf))", lambda x: 200 * mp.atan(mp.exp(-x / 100))),
        ("solve(y^3 == x, y, 0, 2)", mp.cbrt),
        ("solve(x*exp(-y) == 1, y, -x, 2)", mp.log),
    ],
)
def test_a_coarse_enclosure_holds_values_and_slopes(text, truth, bits):
    """With few bits the error terms are large, so that none of them can go missing unseen."""
    function, low, centre, high = defined(text, bits), 1, 1.0625, 1.125
    with precision(128), mp.workprec(100):
        least, most = function.bounds(exactly(low, high), "never")
        point, whole = function.expand(exactly(centre, centre), exactly(low, high), 12)
        assert holds(point.terms[0], truth(mp.mpf(centre))) and holds(point.terms[1], mp.diff(truth, centre))
        for x in map(mp.mpf, (low, centre, high)):
            assert holds(least.union(most), truth(x))
            assert holds(whole.terms[0], truth(x)) and holds(whole.terms[1], mp.diff(truth, x))


@pytest.mark.parametrize(("guess", "value", "slope"), [([1.001, 1], 1e-3, 0), ([1, 1.01], 1.25e-3, 1e-2)])
def test_the_residual_gives_the_distance_of_a_wrong_polynomial(guess, value, slope):
    """The solution is x itself."""
    y, x = ex.variable(0), ex.variable(1)
    with precision(128):
        residual = Residual(ex.number(0.01) * (ex.power(y, 3) - ex.power(x, 3)))
        series = [*map(arb, guess), *[arb(0)] * 4]
        found = residual.checked(series, exactly(0.875, 1.125), exactly(0, 2), bits=6)
        assert value <= found.slack.upper() <= 3 * value and slope <= found.tilt.upper() <= 0.03
        assert residual.checked(series, exactly(0.875, 1.125), exactly(0.9, 2), bits=6) is None
        assert residual.checked(series, exactly(0.875, 1.125), exactly(0, 2), bits=12) is None


@pytest.mark.parametrize(
    ("function", "low", "high", "message"),
    [
        ("solve(y^2 == x, y, -2, 2)", 0.5, 2, "more than one solution at x = 0.5"),
        ("solve(y^2 == x, y, 0, 2)", 1, 4.001, "no solution at x = 4.001"),
        ("solve(y^3 - y/100 == x, y, -3, 3)", -1, 1, "more than one solution at x = 0"),
        ("solve(y - 2e-4*exp(-((y - 0.7)*1e4)^2) == x, y, 0, 1)", 0.6998, 0.9, "more than one solution"),
        (f"solve({STEP.format(0.01)} == x, y, 0, 3)", 1, 2, "solution at x = 1.23"),
        (f"solve({STEP.format(-0.01)} == x, y, 0, 3)", 1, 2, "one solution at x = 1.22"),
        ("solve(1/y == x, y, -1, 1)", 0.1, 0.5, "no solution"),
        ("solve(Max(y, 0) == x, y, -1, 1)", 0, 1, "more than one solution at x = 0"),
        ("solve(log(y) == x, y, -1, 3)", 0, 1, "no value near y = -0."),
        ("solve(y == x, y, 1, 0)", 0, 1, "lower end"),
        ("solve(y^3 + y == x, y, 0, x)", 0, 1, "ends that meet at x = 0"),
        ("integrate(1/t, (t, 0, x))", 1, 2, "could not be bounded near t = 0"),
        ("integrate(1/t, (t, x, inf))", 1, 2, "tail"),
        ("integrate(sqrt(1 - t), (t, 0, x))", 0, 2, "undefined near t = 1."),
    ],
)
def test_refusal(function, low, high, message):
    with pytest.raises(InputError, match=message):
        target(function, low, high)


def test_a_jump_as_small_as_rounding_is_bridged_with_a_note():
    with collecting_notes() as notes:
        own = target(f"solve({STEP.format('1e-9')} == x, y, 0, 3)", 1, 2)
    assert "jumps by 1.0e-9 near y = 1.23" in notes[0]
    assert own.values(np.float32([[1.125, 2]]))[0][0] == pytest.approx([1.125, 1.615])


def test_the_tail_of_a_growing_exponential_has_no_bound():
    with precision(128):
        assert isinstance(defined("integrate(exp(t/1e6)/t^9, (t, x, inf))", 8).bounds(exactly(1, 1), "never"), Failure)


def test_under_ieee_no_solution_is_nan_and_two_are_refused():
    spec = {"function": "solve(y^2 == x, y, 1, 2)", "domain": {"x": [1, 5]}, "outside": "ieee"}
    assert qnetc.build(spec)(np.float32([2.25, 4, 4.5])) == pytest.approx([1.5, 2, np.nan], abs=1e-5, nan_ok=True)
    with pytest.raises(InputError, match="more than one solution"):
        qnetc.build(spec | {"function": "solve(y^2 == x, y, -3, 3)"})


def test_an_integral_of_sympy_is_built_and_verified(tmp_path):
    x, t = sympy.symbols("x t")
    model = qnetc.build({"function": sympy.Integral(sympy.exp(-x * t), (t, 0, sympy.oo)), "domain": {x: [1, 2]}})
    assert model(np.float32([1, 1.6, 2])) == pytest.approx([1, 0.625, 0.5], abs=model.report.bound)
    model.save(tmp_path / "model.onnx")
    assert qnetc.verify(tmp_path / "model.onnx").verdict == "proved"


def test_a_solution_of_one_quantity_is_a_stage_among_many_variables():
    spec = {"function": "z + solve(y^3 == x*z, y, 0, 2)", "domain": {"x": [1, 2], "z": [1, 4]}, "tolerance": 1e-4}
    assert qnetc.build(spec)(np.float32([[1, 1], [2, 4]])) == pytest.approx([2, 6], abs=1e-4)
    with pytest.raises(InputError, match="no solution"):
        qnetc.build(spec | {"domain": {"x": [1, 2], "z": [1, 5]}})
