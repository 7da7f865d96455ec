"""The everyday operations against NumPy and SciPy, on a grid that holds their ties."""

import math

import numpy as np
import pytest
import scipy.special
import scipy.stats
import sympy
from flint import fmpq

from qnetc.core.formula.bounds import bound
from qnetc.core.formula.expr import walk
from qnetc.core.formula.resolve import Scope
from qnetc.core.formula.series import Expansion
from qnetc.core.notes import collecting_notes
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import parse_formula
from qnetc.errors import InputError, Place
from qnetc.readers import read_spec, read_stored
from qnetc.targets import Target

X = sympy.Symbol("x")
GRID = np.r_[np.arange(-10, 11) / 4, -1e-45, 1e-45, np.nextafter(np.float32([1, 1]), np.float32([0, 2]))].astype("f")


def target(formula, domain=(-2.5, 2.5), **keys):
    spec = read_spec({"function": formula, "domain": {"x": domain}, "tolerance": 1e-6, **keys})
    return Target(read_stored(spec.document, "m.onnx"))


def assert_values(formula, expected, **keys):
    (values,), (doubt,) = target(formula, **keys).values(GRID[None])
    with np.errstate(all="ignore"):
        truth = [expected(x) for x in GRID.astype(float)]
    assert (np.abs(values - truth) <= doubt + 1e-14).all() and doubt.max() < 1e-6


@pytest.mark.parametrize(
    "formula",
    [
        "np.where(x > 1, np.log(x), x) + np.sign(x)",
        "1 if x < 0 else 2 if x <= 1 else x",
        "np.where(np.logical_xor(np.greater(x, 0), (x < -1) | (x >= 2)), 1, x)",
        "np.clip(x, -1, 0.5) + np.clip(x, None, 1) + np.clip(x, 2, np.inf) + np.clip(x, a_min=1, a_max=0)",
        "np.heaviside(x, 0.25) + np.floor(x)",
        "np.ceil(x) + 10*np.trunc(x)",
        "np.round(x)",
        "np.round(x/8, decimals=1)",
        "-x % 1.5 + 3 - 2*x // -2",
        "np.fmod(x, 1.5) + 10*np.remainder(x, -2)",
        "math.remainder(x, 1)",
        "np.arctan2(x, -4) + np.arctan2(x, x) + np.arctan2(0, x) + np.arctan2(x, 0)",
        "np.radians(x) + np.degrees(x/64) + scipy.special.exprel(x) + scipy.special.betaln(x + 3, 2)",
        "scipy.special.xlogy(x*x, x*x) + scipy.special.xlog1py(2.5 - x, -x/2.5) + scipy.special.xlogy(0, x)",
        "scipy.special.spherical_jn(0, x) + scipy.special.spherical_jn(1, x) + scipy.special.spherical_yn(3, x + 5)",
        "scipy.special.spherical_jn(2, x - 3) + scipy.special.spherical_jn(5, x - 2.5)",
        "scipy.special.hyp1f1(2, 0.5, x/4) + scipy.special.hyp2f1(0.5, 0.5, 3, x/2.5) + scipy.special.wrightomega(x)",
        "scipy.special.lambertw((x - 3)/16, -1)",
        "np.hypot(x, 2) + np.logaddexp(x, 1)",
        "scipy.stats.norm.pdf(x, 1, scale=2) + scipy.stats.norm.cdf(x, loc=1) + scipy.stats.norm.ppf(0.5 + x/9, 1, 3)",
    ],
)
def test_a_formula_means_what_it_does_in_python(formula):
    assert_values(formula, lambda x: eval(formula, {"np": np, "math": math, "scipy": scipy, "x": x}))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("F.gelu(x) + torch.clamp(x, max=1)", lambda x: x * scipy.special.ndtr(x) + min(x, 1)),
        ("gelu(x, approximate='tanh')", lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))),
        ("silu(x) + mish(x)", lambda x: x / (1 + np.exp(-x)) + x * np.tanh(np.log1p(np.exp(x)))),
        ("floor(log2(abs(8*x) + 2))", lambda x: np.floor(np.log2(abs(8 * x) + 2))),
        ("ceil(sqrt(abs(x)))", lambda x: np.ceil(np.sqrt(abs(x)))),
        ("diff(x*floor(x) + x*ceil(x), x)", lambda x: 2 * np.floor(x) + 1),  # at a step, the limit from the right
        ("diff(atan2(x, -1), x)", lambda x: -1 / (1 + x * x)),
        (sympy.Heaviside(X) + sympy.Heaviside(X - 1, 1), lambda x: np.heaviside(x, 0.5) + (x >= 1)),
        (2 * sympy.Mod(X, 2) ** 2 - sympy.ceiling(X), lambda x: 2 * (x % 2) ** 2 - np.ceil(x)),
        (sympy.Piecewise((1, sympy.Xor(X > 0, X > 1)), (sympy.sign(X), True)), lambda x: 1 if x > 0 else np.sign(x)),
    ],
)
def test_other_spellings_and_exact_ties(formula, expected):
    assert_values(formula, expected)


def test_declared_names_hide_the_new_ones():
    assert_values(
        "sign(x) + mod + if + np.sign(x)", lambda x: 2 * x + 7 + np.sign(x), let={"sign": 2, "mod": 3, "if": 4}
    )


@pytest.mark.parametrize(
    ("formula", "word"),
    [("round(x)", "even"), ("x % 2", "divisor"), ("Heaviside(x)", "1/2"), ("ATAN2(x, 1)", "x first")],
)
def test_a_disputed_meaning_gets_a_note(formula, word):
    with collecting_notes() as notes:
        target("np.round(x) + heaviside(x, 1)", (0.125, 0.25))
        assert not notes
        target(formula, (0.125, 0.25))
    assert word in notes[0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("floor(1e6*x)", "limit of 5,000 steps"),
        ("floor(1/(x + 2.5000001))", "limit of 5,000 steps"),
        ("x*5% + 1", "not a percentage"),
        ("x if x > 0", "no 'else'"),
        ("mod(x, 0)", "divides by zero"),
        ("where(x, 1, 2)", "a condition is needed"),
        ("where(x > 0, 1)", "lacks an argument"),
        ("clip(x, 0, min=1)", "min twice"),
        ("clip(x, lower=1)", "has no 'lower'"),
        ("clip(min=1, x)", "without a name"),
        ("sin(x=1)", "by position"),
        ("round(x, 0.5)", "needs decimals"),
        ("norm.pdf(x, 0, -1)", "needs scale > 0"),
        ("gelu(x, approximate='erf')", "'tanh' or 'none'"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(InputError, match=message):
        target(formula)


def test_steps_in_a_branch_that_is_left_out_do_not_count():
    assert len(target("floor(x) if x < 3 else 3", (0, 1e6)).atlas.breaks) < 10


def resolved(text):
    return Scope.of(["x"], {}).value(parse_formula(text, ["x"], Place("test")))


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("floor(3*x/2 + 1/10)", 8),
        ("floor(2*x^2 + 1/10)", 8),
        ("abs(x^2 - 1/4)", 8),
        ("abs(x + x^3/4 - 9/8)", 4),
        ("abs(1/2 - x)", 8),
        ("abs(-1/2 - x)", 8),
    ],
)
def test_an_interval_that_holds_a_break_has_no_series(text, terms):
    root, low = resolved(text), fmpq(0 if text.startswith("floor") else -1)
    with precision(128):
        assert Expansion(list(walk([root])), low, fmpq(1), fmpq(0), terms).values[root] is None


def test_a_near_tie_at_a_point_is_not_taken_for_one():
    root = resolved("floor(sqrt(x) + exp(-exp(-200)))")  # the root leaves it to plain bounds
    with precision(128):
        ((low, high),) = bound([root], fmpq(0), fmpq(0), fmpq(0), "never")
    assert low <= 0 <= high
