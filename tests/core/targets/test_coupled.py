"""Formulas in several variables that do not separate, against mpmath and SciPy."""

import random
import re

import numpy as np
import pytest
from flint import arb
from mpmath import mp
from oracles import coupled, judge
from scipy import special, stats
from scipy.interpolate import make_interp_spline
from scipy.optimize import brentq

import qnetc
from qnetc.core.formula.coupling import table_calls
from qnetc.core.formula.functions.multivariate import MULTIVARIATE, Rectangle
from qnetc.core.formula.math_ops import Varying
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorArithmetic
from qnetc.core.targets.coupled import formulas
from qnetc.core.targets.coupled.calls import FunctionOfModels
from qnetc.core.targets.coupled.effort import Effort
from qnetc.core.targets.coupled.interpolation import Interpolated
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target

SINGLE = FORMATS["float32"]
KEPLER = "solve(a - e*sin(a) == M, a, -1, 5)"


def target(function, **domain):
    return Target(read_spec({"function": function, "domain": domain, "tolerance": 1e-3}))


@pytest.mark.parametrize("name", coupled.ROWS)
def test_an_atlas_holds_the_true_values(name):
    """The tolerance is loose, so that the cells are wide, and their remainders matter."""
    domain = [coupled.part_of(ends, 0, 2) for ends in coupled.ROWS[name][1:3]]
    case = coupled.case_of(name, domain, "float32", 1e-2)
    assert judge.check_enclosure(judge.target_of(case), case.truth, random.Random(0), count=4) >= 4


@pytest.mark.parametrize("name", ["kepler", "jump"])
def test_an_atlas_in_float64(name):
    case = coupled.case_of(name, [[1, 1.25], [0.25, 0.375]], "float64", 1e-12)
    assert judge.check_enclosure(judge.target_of(case), case.truth, random.Random(0)) >= 12


@pytest.mark.parametrize("lowering", ["fast", "kernel"])
def test_keplers_equation_is_built_and_verified(lowering):
    def newton(mean, e):
        angle = mean
        for _ in range(20):
            angle = angle - (angle - e * np.sin(angle) - mean) / (1 - e * np.cos(angle))
        return angle

    spec = {"function": KEPLER, "domain": {"M": [0, 2], "e": [0, 0.25]}, "tolerance": 1e-4}
    model = qnetc.build(spec, lowering=lowering)
    points = np.mgrid[0:2:33j, 0:0.25:17j].reshape(2, -1)
    assert np.abs(model(*np.float32(points)) - newton(*points)).max() <= model.report.bound <= 1e-4
    assert lowering != "fast" or qnetc.verify(model).verdict == "proved"


def test_a_parameter_may_be_the_only_input():
    model = qnetc.build({"function": "gammainc(a, 2)", "domain": {"a": [1, 4]}, "tolerance": 1e-5})
    a = np.linspace(1, 4, 193)
    assert np.abs(model(np.float32(a)) - special.gammainc(a, 2)).max() <= model.report.bound <= 1e-5


def test_a_branch_on_one_input_is_exact():
    x = np.float32([0.25, np.nextafter(np.float32(0.5), 0), 0.5, 0.75])
    found = target("where(x < 0.5, gammainc(a, x), 2)", x=[0.25, 0.75], a=[1, 1.5])
    value, doubt = found.values(np.array([x, 0 * x + 1]))
    assert (np.abs(value - np.where(x < 0.5, -np.expm1(-x.astype(float)), 2)) <= doubt).all()
    assert doubt.max() < 1e-3


@pytest.mark.parametrize(
    ("equation", "message", "is_there"),
    [
        ("y^2 + z*y == x, y, -4, 2", "more than one solution", lambda x, z: True),
        ("y^3 - (z - 1)*y == 3*x, y, -4, 4", "more than one solution", lambda x, z: 4 * (z - 1) ** 3 > 243 * x * x),
        ("y*exp(z*y) == x, y, 0, 0.5", "no solution", lambda x, z: x > np.exp(z / 2) / 2),
        ("y*exp(z*y) == x, y, 0.1, 9", "no solution", lambda x, z: x < np.exp(z / 10) / 10),
        ("y + where(y > 2, -9, 0) + z*y^3/9 == x, y, -1, 6", "more than one solution", lambda x, z: True),
        (
            "y + z*y^3/9 == 3*exp(-500*((x - 0.38)^2 + (z - 1.44)^2)), y, -1, 1",
            "no solution",
            lambda x, z: np.hypot(x - 0.38, z - 1.44) < 0.044,
        ),
    ],
)
def test_no_solution_or_several_is_refused_with_a_point(equation, message, is_there):
    with pytest.raises(InputError, match=message) as caught:
        target(f"solve({equation})", x=[0.1, 1], z=[1, 2])
    assert is_there(*map(float, re.search(r"at x = (\S+), z = (\S+)", caught.value.cause).groups()))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("integrate(z^t/(t - x), (t, 0, 2))", "could not be bounded at x = "),
        ("integrate(1/(z*t + x), (t, 1, inf))", "could not be bounded at x = "),
        ("integrate((x + z*t)/t, (t, 0, 1))", "could not be bounded at x = "),
        ("gammainc(z - 1, x)", "no finite value at x = 0.1, z = 1"),
        ("diff(gammainc(z, x), z, x)", "in one argument at a time"),
    ],
)
def test_what_has_no_enclosure_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        target(function, x=[0.1, 1], z=[1, 2])


@pytest.mark.parametrize(
    ("function", "part"),
    [(f"{KEPLER} + w", "solve"), ("gammainc(w + 1, M*e)", "gammainc"), ("voigt_profile(M, e + 1, w)", "voigt_profile")],
)
def test_seven_inputs_are_refused(function, part):
    with pytest.raises(InputError, match=f"{part}.* limit of 6 inputs"):
        target(f"{function} + p + q + r + s", **dict.fromkeys("Mewpqrs", [0, 0.5]))


@pytest.mark.parametrize(
    ("function", "domain", "truth"),
    [
        ("betainc(a, b, x)", {"a": [2, 3], "b": [3, 4], "x": [0.3, 0.6]}, special.betainc),
        (
            "k*solve(y*exp(y) == a + b*exp(-a), y, 0, 3) - c",
            {"a": [1, 2], "b": [0, 1], "k": [1, 2], "c": [-1, 1]},
            lambda a, b, k, c: k * special.lambertw(a + b * np.exp(-a)).real - c,
        ),
        (
            "integrate(t^a*exp(-k*t), (t, 1, x))",
            {"a": [1, 2], "k": [1, 1.5], "x": [1.5, 2]},
            lambda a, k, x: (
                special.gamma(a + 1) / k ** (a + 1) * (special.gammainc(a + 1, k * x) - special.gammainc(a + 1, k))
            ),
        ),
        ("solve(gammainc(a, x) == z, a, 0.5, 9)", {"x": [2, 3], "z": [0.3, 0.4]}, lambda x, z: special.gdtrib(1, z, x)),
    ],
    ids=["three arguments", "four inputs", "an integral", "solved for a parameter"],
)
def test_more_inputs_are_built_and_verified(function, domain, truth, holds):
    model, rng = qnetc.build({"function": function, "domain": domain, "tolerance": 1e-4}), np.random.default_rng(0)
    columns = [np.append(rng.uniform(*ends, 2000), rng.choice(ends, 32)) for ends in domain.values()]
    holds(model, truth, *columns, absolute=1e-4)
    assert model.report.verdict == "proved"


def test_a_box_that_spans_two_cells_of_a_tree_has_no_bound():
    tree = target(KEPLER, M=[0, 3], e=[0, 0.8]).atlas
    assert len(tree.cells[0].starts) < tree.owners.size
    assert np.isinf(tree.enclose(Boxes(np.float32([[0], [0]]), np.float32([[3], [0.8]]), SINGLE))[0][1]).all()


@pytest.mark.parametrize(("interpolation", "tolerance"), [("cubic", 1e-5), ("linear", 3e-3)])
def test_a_table_may_stand_in_an_equation(interpolation, tolerance, holds):
    knots = np.linspace(0, 3, 7)
    table = {"samples": [["s", "g"], *np.c_[knots, np.exp(knots)].tolist()], "interpolation": interpolation}
    spec = {
        "function": "solve(g(y) + k*y == x, y, 0, 3)",
        "tables": {"g": table},
        "domain": {"x": [3, 7], "k": [1, 1.5]},
    }
    g = make_interp_spline(knots, np.exp(knots), 3 if interpolation == "cubic" else 1)
    truth = np.vectorize(lambda x, k: brentq(lambda y: g(y) + k * y - x, 0, 3, xtol=1e-14))
    holds(
        qnetc.build(spec | {"tolerance": tolerance}),
        truth,
        *np.mgrid[3:7:41j, 1:1.5:5j].reshape(2, -1),
        absolute=tolerance,
    )
    with pytest.raises(InputError, match="cannot call a table that jumps"):
        qnetc.build(spec | {"tables": {"g": table | {"interpolation": "previous"}}})


def test_a_window_across_a_knot_holds_both_pieces():
    table = {"samples": [["s", "g"], [0, 0], [1, 0], [2, 1]], "interpolation": "linear"}
    (node,) = table_calls(
        Target(read_spec({"function": "g(x)", "tables": {"g": table}, "domain": {"x": [0, 2]}})).formulas
    )
    t, one = np.linspace(-1, 1, 33), np.ones(1)
    with precision(96):
        function = FunctionOfModels(node.data, 8, SINGLE, Effort(1e9))
        model = function.at(tm.sweeping(one / 2, 1.25 * one, 0, SINGLE), TaylorArithmetic(SINGLE, 8), is_formal=True)
    assert 0.2 < apart(model, t, np.maximum(0.375 * t - 0.125, 0)) <= model.error[0] < 0.4


@pytest.mark.parametrize("law", ["t", "gamma", "chi2", "beta"])
@pytest.mark.parametrize("method", ["pdf", "logpdf", "cdf", "sf", "ppf", "isf"])
def test_scipys_distributions(law, method, holds):
    shapes, x = (2.5, 3)[: 1 + (law == "beta")], np.linspace(0.25, 0.375, 9)
    function = f"scipy.stats.{law}.{method}(x, {', '.join(map(str, shapes))}, -1/4, scale=2)"
    model = qnetc.build({"function": function, "domain": {"x": [0.25, 0.375]}, "tolerance": 1e-5})
    holds(model, lambda x: getattr(getattr(stats, law), method)(x, *shapes, -0.25, 2), x, absolute=1e-5)


def test_a_quantile_inside_an_integral_keeps_its_own_variable(holds):
    model = qnetc.build({"function": "x + integrate(gammaincinv(1, p), (p, 1/4, 1/2))", "domain": {"x": [0, 1]}})
    holds(model, lambda x: x + 0.25 + np.log(0.5) / 2 - 0.75 * np.log(0.75), [0, 1], absolute=1e-5)


def test_the_work_is_limited(monkeypatch):
    monkeypatch.setattr(formulas, "_EFFORT", 1e5)
    with pytest.raises(InputError, match="limit of work: near x = "):
        target("where(x < a, gammainc(a, x), 2)", x=[1, 2], a=[1.05, 2.3])


def apart(model, t, values):
    """The largest distance of the values from the polynomial of one model in one t."""
    return np.abs(sum(c[0] * t ** (key & 255) for key, c in model.polynomial.items()) - values).max()


@pytest.mark.parametrize(("order", "error"), [(0, 0), (3, 0), (8, 0.01)])
def test_the_bound_of_a_reciprocal_is_nearly_attained(order, error):
    t, one = np.linspace(-1, 1, 9), np.ones(1)
    u = tm.truncated(tm.around({0: 4 * one, taylor.monomial([1]): one}, error, SINGLE), order)
    model = tm.reciprocal(u, order, SINGLE)
    assert 0.99 * model.error[0] < apart(model, t, 1 / (4 + t - error)) <= model.error[0]


@pytest.mark.parametrize(("order", "error"), [(2, 0), (4, 0.01)])
def test_the_bound_of_a_polynomial_is_nearly_attained(order, error):
    t, one = np.linspace(-1, 1, 9), np.ones(1)
    s = tm.around({0: one, taylor.monomial([1]): one / 2}, error, SINGLE)
    model = tm.polynomial_at(np.ones((5, 1)), s, order, SINGLE)
    assert 0.9 * model.error[0] < apart(model, t, np.polyval(np.ones(5), 1 + t / 2 + error)) <= model.error[0]


def test_an_interpolant_has_its_error():
    t, one, arithmetic = np.linspace(-1, 1, 33), np.ones(1), TaylorArithmetic(SINGLE, 8)
    x = tm.sweeping(one / 2, one, 0, SINGLE)
    with precision(96):
        model = Interpolated(Varying("gammainc"), 4, SINGLE, Effort(1e9)).at([tm.exactly(one / 2), x], arithmetic)
    assert 1e-7 < apart(model, t, special.erf(np.sqrt(0.75 + t / 4))) <= model.error[0]


@pytest.mark.parametrize("slopes", [1, 2])
def test_the_slope_of_an_interpolant_has_its_error(slopes):
    """The window is narrow, so that the error is nearly all that of differentiating."""
    t, one = np.linspace(-1, 1, 33), np.ones(1)
    args = [tm.exactly(2 * one), tm.sweeping(3.96875 * one, 4.03125 * one, 0, SINGLE)]
    with precision(96):
        model = Interpolated(Varying("hurwitz_zeta", 1, slopes), 2, SINGLE, Effort(1e9)).at(
            args, TaylorArithmetic(SINGLE, 8)
        )
    truth = np.array([float(mp.zeta(4 + own / 32, 2, slopes)) for own in t])
    assert 1e-7 < apart(model, t, truth) <= model.error[0] < 1


def _student(n, x):
    """Along the line from -∞ that is parallel to the real one."""
    peak = mp.gamma((n + 1) / 2) / mp.gamma(n / 2) / mp.sqrt(n * mp.pi)
    return peak * mp.quad(lambda s: (1 + (x + s) ** 2 / n) ** (-(n + 1) / 2), [-mp.inf, -1, 0])


def _faddeeva(y, x):
    return sum(mp.exp(z * z) * mp.erfc(z) for z in (y + 1j * x, y - 1j * x)) / 2


COMPLEX = {
    "gammainc": lambda a, x: mp.gammainc(a, 0, x, regularized=True),
    "stdtr": _student,
    "besselj": mp.besselj,
    "faddeeva_re": _faddeeva,
    "gammainc∘exp": lambda a, u: mp.exp(a * u) * mp.hyp1f1(a, a + 1, -mp.exp(u)) / mp.gamma(a + 1),
    "betainc": lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True),
    "besseli_scaled": lambda n, x: mp.besseli(n, x) * mp.exp(-x),
    "besselk_scaled": lambda n, x: mp.besselk(n, x) * mp.exp(x),
    "hurwitz_zeta": lambda q, s: mp.zeta(s, q),
}


@pytest.mark.parametrize(
    ("name", "a", "x"),
    [
        ("gammainc", 2 + 3j, 1), ("gammainc", 6, 0.25 + 2j), ("stdtr", 2 + 4j, -4), ("stdtr", 20, -1 + 3j),
        ("besselj", 1 + 3j, 9), ("besselj", 1, 9 + 4j), ("besselj", 6 + 2j, 1), ("besselj", -5.5, 1 + 0.5j),
        ("faddeeva_re", 0.5, 1 + 3j), ("faddeeva_re", 4 + 1j, 1), ("faddeeva_re", 3 + 2j, 20),
    ],
)  # fmt: skip
def test_the_size_off_the_real_line(name, a, x):
    with precision(64):
        size = MULTIVARIATE[name].size(*(Rectangle(arb(z.real), arb(z.real), arb(z.imag)) for z in (a, x)))
    assert abs(COMPLEX[name](mp.mpmathify(a), mp.mpmathify(x))) <= float(size) < np.inf


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("gammainc∘exp", (6, -1 + 1.3j)), ("gammainc∘exp", (2, 1 + 3j)), ("gammainc∘exp", (1 + 3j, -2)),
        ("betainc", (2 + 4j, 9, 0.02)), ("betainc", (9, 1 + 4j, 0.5)), ("betainc", (6, 1, 0.1 + 0.5j)),
        ("betainc", (1, 9, 0.05 + 0.9j)), ("besseli_scaled", (1 + 3j, 1)), ("besseli_scaled", (6, 0.5 + 2j)),
        ("besseli_scaled", (-0.4, 0.1)), ("besselk_scaled", (-3 + 1j, 1)), ("besselk_scaled", (1, 1 + 0.1j)),
        ("hurwitz_zeta", (1 + 0.1j, 2)), ("hurwitz_zeta", (0.5, 3 + 0.1j)),
    ],
)  # fmt: skip
def test_more_sizes_off_the_real_line(name, point):
    with precision(64):
        size = MULTIVARIATE[name].size(*(Rectangle(arb(z.real), arb(z.real), arb(z.imag)) for z in point))
    assert abs(COMPLEX[name](*map(mp.mpmathify, point))) <= float(size) < np.inf
