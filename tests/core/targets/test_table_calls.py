"""What a formula that calls a table is taken to be."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq
from oracles import lookups, tables
from oracles.emulator import exact
from scipy.interpolate import Akima1DInterpolator, CubicSpline, PchipInterpolator, interp1d

from qnetc.core.numerics.precision import precision
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target

X, Y = np.array([0, 0.1, 0.25, 0.5, 0.625, 0.8, 0.9, 1]), np.array([3, 3.4, 3.45, 3.47, 2.9, 3.6, 3.6, 4.1])
SCIPY = {
    "cubic": CubicSpline(X, Y),
    "monotone": PchipInterpolator(X, Y),
    "akima": Akima1DInterpolator(X, Y),
    **{kind: interp1d(X, Y, kind) for kind in ("linear", "previous", "next", "nearest")},
}


def target_of(function, domain=(0, 1), dtype="float32", x=X, y=Y, **keys):
    ranges = domain if isinstance(domain, dict) else {"x": list(domain)}
    table = {"samples": {"x": x, "y": y}, **keys}
    return Target(read_spec({"function": function, "domain": ranges, "dtype": dtype, "tables": {"t": table}}))


def around(points, target):
    near = np.asarray(points, target.format.dtype)
    near = np.concatenate([target.format.before(near), near, target.format.after(near)])
    return np.clip(near, target.domain.low[0], target.domain.high[0])


def assert_holds(target, points, *truths, slack=1e-14):
    values, doubts = target.values(np.atleast_2d(points))
    assert (np.abs(values - truths) <= doubts + slack).all()
    assert doubts.max() < 1e-5


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", SCIPY)
def test_values_beside_the_knots_are_scipys(kind, dtype):
    for argument, sign in (("x", 1), ("-x", -1)):
        target = target_of(f"t({argument})", sorted((0, sign)), dtype, interpolation=kind)
        x = around(sign * np.concatenate([X, X[1:] / 2 + X[:-1] / 2]), target)
        assert_holds(target, x, SCIPY[kind](sign * x.astype(float)))


@pytest.mark.parametrize(("kind", "order"), [("cubic", 1), ("cubic", 3), ("monotone", 2), ("akima", 1)])
def test_derivatives_are_taken_from_the_right(kind, order):
    target = target_of(f"diff(t(x), x, {order})", interpolation=kind)
    x = around(X, target)
    assert_holds(target, x, SCIPY[kind](x.astype(float), order), slack=1e-10)


def test_a_slope_is_a_limit_in_the_variable():
    slopes = np.diff(Y) / np.diff(X)
    falling = target_of("diff(t(1 - x), x)", interpolation="linear")
    assert_holds(falling, np.float32([0.5, 0.75]), -slopes[[2, 1]])
    curved = target_of("diff(t(0.5 - x^2), x)", (0.25, 0.7), interpolation="linear")
    assert_holds(curved, np.float32([0.5]), -slopes[[1]])
    at_knot = UnivariateFormulas(curved.formulas, "x", curved.format).bounds(*[fmpq(1, 2)] * 3, "never")
    assert at_knot.kind == "tied"
    assert_holds(target_of("diff(t(x), x)", (0, 0.5), interpolation="linear"), np.float32([0.5]), slopes[[2]])


def test_breaks_are_where_a_jump_may_be():
    assert not len(target_of("diff(t(x), x, 2)").atlas.breaks)
    assert list(target_of("diff(t(x), x, 2)", interpolation="monotone").atlas.breaks) == list(X[1:-1])
    steps = target_of("t(x)", y=1 + X * 2.0**-50, interpolation="previous", dtype="float64")
    assert set(X[1:-1]) <= set(steps.atlas.breaks)


def test_doubtful_coefficients_are_enclosed():
    """The second derivative of a fine table loses digits."""
    x = 1 + np.arange(7) / 3e6
    y = np.sin(1e3 * x)
    target = target_of("diff(t(x), x, 2)", x[[0, -1]], "float64", x, y)
    points, h = x[1:] / 2 + x[:-1] / 2, Fraction(1, 2**80)
    for point, value, doubt in zip(points, *(own[0] for own in target.values(points[None])), strict=True):
        a, b, c = (tables.value("cubic", [x], y, [exact(point) + k * h]) for k in (-1, 0, 1))
        assert abs(exact(value) - (a - 2 * b + c) / h**2) <= exact(doubt) < 1e-6
    with precision(256):
        (node,) = target.formulas
        k, point = 3, exact(points[3])
        ball = node.data.pieces.series(k, arb(points[k]), 1)[0]
        truth = tables.value("cubic", [x], y, [point])
        assert ball.contains(arb(truth.numerator) / truth.denominator)


@pytest.mark.parametrize("kind", ["cubic", "monotone", "previous"])
def test_plain_bounds_hold_over_any_stretch(kind):
    (node,), rng = target_of("t(x)", interpolation=kind).formulas, np.random.default_rng(0)
    with precision(128):
        for low, high in [*np.sort(rng.choice([*X, *rng.random(20)], (150, 2))), (0.0, 1.0)]:
            least, most = map(float, node.data.bounds(arb(low), arb(high)))
            values = SCIPY[kind](np.append(np.linspace(low, high, 200), X[(low <= X) & (high >= X)]))
            assert least - 1e-14 <= values.min() and values.max() <= most + 1e-14


def test_zeros_at_knots_and_on_plateaus_are_exact():
    y = np.array([0, 0, 0.1, 0.3, 0.7, 0.9, 1, 1])
    target = target_of("sqrt(t(x)) + sqrt(1 - t(x))", y=y, interpolation="monotone")
    assert_holds(target, np.float32([0, 0.05, 0.95, 1]), np.ones(4))
    assert_holds(target_of("t(x)/x", y=Y - 3), np.float32([0]), [CubicSpline(X, Y)(0, 1)], slack=1e-12)


def test_a_decimal_is_the_knot_that_it_reads_as():
    assert_holds(target_of("x*t(0.1)", interpolation="previous"), np.float32([1]), [3.4])
    target = target_of("t(x/10)", (1, 3), "float64", [0.1, 0.2, 0.3], [1, 2, 4], interpolation="linear")
    assert_holds(target, np.array([1.0, 3.0]), [1, 4])
    domain = target_of("t(x)", (0.7, 0.8), x=[0.7, 0.8], y=[1, 2]).domain
    assert (domain.low.item(), domain.high.item()) == (np.float32(0.7), np.float32(0.8))


@pytest.mark.parametrize(
    ("function", "domain"),
    [
        ("t(x)", (0, 1.001)),
        ("t(x)", (-1e-9, 1)),
        ("t(4.0001*x*(1 - x))", (0, 0.9)),
        ("diff(t(2*x), x)", (0, 1)),
        ("diff(x + t(2)*t(x), x)", (0, 1)),
        ("t(2*x)^0", (0, 1)),
        ("t(x + y)", {"x": [0, 0.5], "y": [0, 0.51]}),
        ("diff(x + t(2*y), x)", {"x": [0, 1], "y": [0, 1]}),
    ],
)
def test_an_argument_past_the_samples_is_refused(function, domain):
    with pytest.raises(InputError, match="the table t spans only 0 to 1"):
        target_of(function, domain)


def test_a_table_says_what_lies_outside_it():
    x = np.float32([-0.5, 0, 0.3, 1, 1.5])
    spline, both = SCIPY["cubic"], {"v": "t(x)", "slope": "diff(t(x), x)"}
    held = np.clip(x.astype(float), 0, 1)
    assert_holds(target_of(both, (-1, 2), outside="clamp"), x, spline(held), spline(held, 1) * ((x >= 0) & (x < 1)))
    target = target_of(both, (-0.5, 1.5), outside="extrapolate")
    assert_holds(target, x, spline(x.astype(float)), spline(x.astype(float), 1), slack=1e-11)
    keys = {"samples": {"x": X, "y": Y}, "domain": {"x": [0.2, 0.7]}, "outside": "clamp"}
    target = Target(read_spec({"function": "t(x)", "domain": {"x": [-1, 2]}, "tables": {"t": keys}}))
    assert_holds(target, x, spline(np.clip(x.astype(float), 0.2, 0.7)))


def test_a_branch_guards_a_table():
    target = target_of("Piecewise((t(x), x <= 1), (5, True))", (0, 2))
    assert_holds(target, np.float32([0.25, 1, 1.5]), [3.45, 4.1, 5])


def test_cells_grow_with_the_knots_alone():
    x = np.linspace(0, 1, 60)
    for function, domain, each in (("diff(t(x), x)", (0, 1), 1), ("t(x^2/2)", (0.1, 1.4), 3)):
        assert len(target_of(function, domain, x=x, y=np.sin(7 * x)).atlas.axes[0].starts) <= each * len(x)


@pytest.mark.parametrize("seed", range(5))
def test_random_formulas(seed):
    assert lookups.check(random.Random(seed), "float32") > 0
