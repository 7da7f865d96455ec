"""The function table against mpmath."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import inf, isinf
from typing import Any

import pytest
import sympy
from flint import arb, ctx, fmpq
from mpmath import mp, mpf
from oracles.functions import BY_NAME

from qnetc.core.formula.functions import FUNCTIONS, SPELLED_OUT, hypergeometric

Real = Callable[..., Any]


def _ndtri(x: Any) -> Any:
    with mp.extradps(40):
        return mp.sqrt(2) * mp.erfinv(2 * x - 1)


def _erfcx(x: Any) -> Any:
    with mp.extradps(60):
        return mp.exp(x * x) * mp.erfc(x)


TRUTH: dict[str, Real] = {name: getattr(mp, name) for name in FUNCTIONS if hasattr(mp, name)} | {
    "power": lambda n, x: x**n,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "lgamma": lambda x: mp.loggamma(x).real,
    "polygamma": lambda n, x: mp.psi(int(n), x),
    "erfcx": _erfcx,
    "ndtr": mp.ncdf,
    "ndtri": _ndtri,
    "log_ndtr": lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
    "besseli_scaled": lambda n, x: mp.exp(-x) * mp.besseli(n, x),
    "besselk_scaled": lambda n, x: mp.exp(x) * mp.besselk(n, x),
    "airyaiprime": partial(mp.airyai, derivative=1),
    "airybiprime": partial(mp.airybi, derivative=1),
}
TRUTH |= {name: BY_NAME[name].value for name in FUNCTIONS if name not in TRUTH or name in ("gammainc", "betainc")}


@dataclass(frozen=True)
class Case:
    """A function, written `name` or `name:order`, and a stretch on which it is analytic."""

    label: str
    low: float = -inf
    high: float = inf

    def __str__(self) -> str:
        return f"{self.label}({self.low},{self.high})"

    @property
    def name(self) -> str:
        return self.label.split(":")[0]

    @property
    def order(self) -> list[Fraction]:
        return [Fraction(text) for text in self.label.split(":")[1:]]

    def series(self, x: arb, terms: int) -> list[arb]:
        result = FUNCTIONS[self.name].series(x, terms, *(fmpq(*n.as_integer_ratio()) for n in self.order))
        assert len(result) == terms
        return result

    def bounds(self, low: float | arb, high: float | arb) -> tuple[Any, Any]:
        order = (fmpq(*n.as_integer_ratio()) for n in self.order)
        lower, upper = FUNCTIONS[self.name].bounds(arb(low), arb(high), *order)
        return exact(lower), exact(upper)

    def truth(self, x: Any) -> Any:
        return mp.re(TRUTH[self.name](*(mpf(n.numerator) / n.denominator for n in self.order), mpf(x)))

    def balls(self, count: int) -> Iterator[tuple[float, float]]:
        """Centres, each with a tenth of its distance to the ends of the stretch, or 1/2 if that is less."""
        rng = random.Random(str(self))
        for _ in range(count):
            size = 10 ** rng.uniform(-2, 1.8)
            if isinf(self.low) and isinf(self.high):
                centre = rng.choice((-size, size))
            elif isinf(self.low) or isinf(self.high):
                centre = self.low + size if isinf(self.high) else self.high - size
            else:
                centre = rng.uniform(self.low, self.high)
            yield centre, min(0.5, (centre - self.low) / 10, (self.high - centre) / 10)


def cases(labels: str, low: float = -inf, high: float = inf) -> list[Case]:
    return [Case(label, low, high) for label in labels.split()]


CASES = [
    *cases("exp expm1 sin cos sinpi cospi atan sinh cosh tanh asinh sigmoid softplus erf erfc erfcx ndtr log_ndtr"),
    *cases("airyai airybi airyaiprime airybiprime besselj:0 besselj:1 besselj:-3 besselj:20 besseli:0 besseli:-3"),
    *cases("besseli_scaled:0 besseli_scaled:1 besseli_scaled:-2"),
    *cases("power:1/2 power:-7/3 power:2501/1000 cbrt log gamma lgamma digamma polygamma:1 polygamma:2", 0),
    *cases("besselj:11/2 besselj:1/3 besselj:-4/3 besseli:1/3 besseli:-1/2 besseli:-4/3", 0),
    *cases("bessely:0 bessely:-1 bessely:7/3 bessely:-1/3 besselk:1 besselk:-5/3 besselk_scaled:1", 0),
    *cases("gamma lgamma digamma polygamma:1 polygamma:2", -3, -2),
    *cases("gamma", -2, -1),
    *cases("asin acos atanh erfinv", -1, 1),
    *cases("tan", -1.57, 1.57),
    *cases("tan", 1.571, 4.712),
    Case("cbrt", -inf, 0),
    Case("log1p", -1),
    Case("acosh", 1),
    Case("ndtri", 0, 1),
    Case("lambertw", -0.3678),
    Case("lambertw_lower", -0.3678, 0),
    *cases("wrightomega hyp1f1:1/2:3/2 hyp1f1:-5/2:1/3 hyp1f1:7/3:-1/2 hyp1f1:-9:2"),
    *cases("hyp2f1:-1/4:1/4:3/4 hyp2f1:1/3:4/3:5/3 hyp2f1:7/2:2:-1/2", -inf, 1),
    *cases("si fresnels fresnelc dawsn faddeeva_re:1/3 faddeeva_re:1/1000000 faddeeva_re:40 stdtr:9/2 stdtr:300"),
    *cases("dawsn_derivative:1 faddeeva_re_derivative:1/3:2"),
    *cases("ci expi expint:1 expint:7/2 expint:-2 besseli_scaled:1/3 besseli_scaled:-3/2", 0),
    *cases("gammainc:16/5 gammainc:1/2 gammaincc:2 gammaincc:201/2", 0),
    *cases("ellipk ellipe zeta ellipk_derivative:1 ellipe_derivative:2 zeta_derivative:1", -inf, 1),
    *cases("zeta hurwitz_zeta:5/2 hurwitz_zeta_derivative:5/2:1", 1),
    *cases("betainc:1/2:7/3 betainc:40:3", 0, 1),
    Case("expi", -inf, 0),
]
every_case = pytest.mark.parametrize("case", CASES, ids=str)


@pytest.fixture(autouse=True)
def working_precision() -> Iterator[None]:
    saved = ctx.prec, ctx.cap
    ctx.prec, ctx.cap = 128, 24
    with mp.workdps(50):
        yield
    left = ctx.prec, ctx.cap
    ctx.prec, ctx.cap = saved
    assert left == (128, 24)


def exact(x: arb) -> Any:
    assert x.is_exact()
    if not x.is_finite():
        return mp.inf if x > 0 else -mp.inf
    mantissa, exponent = x.man_exp()
    return mp.ldexp(int(mantissa), int(exponent))


def holds(enclosure: arb, value: Any, slack: float = 1e-45) -> bool:
    """Whether a finite ball holds a value that is itself good to `slack`."""
    return enclosure.is_finite() and abs(exact(enclosure.mid()) - value) <= exact(enclosure.rad()) + slack * abs(value)


def finite(coefficients: list[arb]) -> bool:
    return all(c.is_finite() for c in coefficients)


def test_every_function_is_tested_and_every_name_has_one_meaning() -> None:
    assert {case.name for case in CASES} == set(FUNCTIONS)
    names = [*SPELLED_OUT, *(name for f in FUNCTIONS.values() for name in (f.name, *f.aliases))]
    assert len(names) == len(set(names))
    assert all(len(FUNCTIONS[case.name].parameters) == len(case.order) for case in CASES)


@every_case
def test_balls_hold_mpmaths_coefficients(case: Case) -> None:
    ((centre, radius),) = case.balls(1)
    point = centre + 0.97 * radius
    with mp.workdps(20):
        expected = mp.taylor(case.truth, point, 3, chop=False)
    for x in (arb(centre, radius), arb(point, radius * 1e-9), arb(point)):
        for enclosure, value in zip(case.series(x, 4), expected, strict=True):
            # Differences cannot see a slope that is far below the value.
            assert holds(enclosure + arb(0, 1e-22) * arb(str(expected[0])), value, 1e-18)


@every_case
def test_long_series_at_points_sum_to_the_function(case: Case) -> None:
    for centre, radius in case.balls(3):
        coefficients, step = case.series(arb(centre), 24), min(radius / 8, abs(centre) / 128, 1 / (8 * abs(centre)))
        remainder = case.series(arb(centre, step), 25)[24]
        total = sum((c * arb(step) ** k for k, c in enumerate([*coefficients, remainder])), arb(0))
        assert holds(total, case.truth(mpf(centre) + step))
        assert total.rel_accuracy_bits() > 80


@every_case
def test_wide_balls_hold_the_series_at_their_points(case: Case) -> None:
    rng = random.Random(1)
    for centre, radius in case.balls(8):
        scale = rng.choice((1e-25, 1e-4, 1, 1, 1, 8))
        x = arb(centre, radius * scale)
        wide = case.series(x, 18)
        assert finite(wide) or scale > 1
        for offset in (-1, rng.uniform(-1, 1), 1):
            point = (centre + arb(radius * scale) * offset).mid()
            assert all(a.overlaps(b) for a, b in zip(wide, case.series(point, 18), strict=True))


@pytest.mark.parametrize("case", [case for case in CASES if case.low < 0 < case.high], ids=str)
def test_balls_across_zero(case: Case) -> None:
    wide = case.series(arb(0.01, 0.04), 18)
    assert finite(wide)
    for point in (-0.029, 0, 1e-30, 0.049):
        assert all(a.overlaps(b) for a, b in zip(wide, case.series(arb(point), 18), strict=True))


@every_case
def test_bounds_hold_and_converge(case: Case) -> None:
    rng = random.Random(2)
    balls = list(case.balls(8))
    intervals = [(centre - 3 * radius, centre + 3 * radius) for centre, radius in balls]
    intervals += [(min(a, b), max(a, b)) for (a, _), (b, _) in zip(balls, balls[1:], strict=False)]
    for low, high in intervals:
        lower, upper = case.bounds(low, high)
        assert -inf < lower <= upper < inf
        for point in (low, high, *(rng.uniform(low, high) for _ in range(6))):
            (value,) = case.series(arb(point), 1)
            assert lower <= exact(value.upper()) and exact(value.lower()) <= upper
    centre, radius = balls[0]
    low, high = centre, centre + radius * 1e-3
    lower, upper = case.bounds(low, high)
    least, most = sorted(map(case.truth, (low, high)))
    assert lower <= least and most <= upper
    assert mp.almosteq(lower, least, 1e-30, 0) and mp.almosteq(upper, most, 1e-30, 0)


@pytest.mark.parametrize(
    ("label", "low", "high", "lower", "upper"),
    [
        ("exp", -inf, 0, 0, 1),
        ("expm1", -inf, inf, -1, inf),
        ("log", 0, 1, -inf, 0),
        ("power:1/2", 0, 4, 0, 2),
        ("power:-1/2", 0, inf, 0, inf),
        ("cbrt", -8, 27, -2, 3),
        ("sin", -inf, inf, -1, 1),
        ("sin", 0, 2, 0, 1),
        ("cos", -1, 4, -1, 1),
        ("sinpi", 1, 2, -1, 0),
        ("cospi", -0.5, 0.5, 0, 1),
        ("tan", 1, 2, -inf, inf),
        ("cosh", -inf, 1, 1, inf),
        ("tanh", 0, inf, 0, 1),
        ("atanh", -1, 0, -inf, 0),
        ("acosh", 1, inf, 0, inf),
        ("sigmoid", -inf, 0, 0, 0.5),
        ("erfc", 0, inf, 0, 1),
        ("erfcx", 0, inf, 0, 1),
        ("erfinv", 0, 1, 0, inf),
        ("ndtri", 0, 0.5, -inf, 0),
        ("log_ndtr", -inf, inf, -inf, 0),
        ("gamma", 3, inf, 2, inf),
        ("gamma", -1.5, -0.5, -inf, inf),
        ("lgamma", 2, inf, 0, inf),
        ("digamma", -1, -0.5, -inf, inf),
        ("besselj:0", -inf, inf, None, 1),
        ("besselj:1/2", 0, 0, 0, 0),
        ("besselj:2", -1, 1, 0, None),
        ("besseli:0", -inf, inf, 1, inf),
        ("besseli:1", -inf, 0, -inf, 0),
        ("besselk:0", 0, inf, 0, inf),
        ("besseli_scaled:0", 0, inf, 0, 1),
        ("besselk_scaled:0", 0, inf, 0, inf),
        ("lambertw", -0.36787944117144236, 0, -1, 0),
        ("ellipk", -inf, 1, 0, inf),
        ("ellipe", 1, 1, 1, 1),
        ("expint:1", 0, inf, 0, inf),
        ("expint:3", 0, 0, 0.5, 0.5),
        ("expi", -inf, 0, -inf, 0),
        ("expi", -1, 1, -inf, None),
        ("ci", 0, 1, -inf, None),
        ("si", 0, inf, 0, None),
        ("dawsn", -inf, 0, None, 0),
        ("zeta", 1, inf, 1, inf),
        ("zeta", 0.5, 1, -inf, None),
        ("zeta", 0.5, 1.5, -inf, inf),
        ("gammainc:1/2", 0, 0, 0, 0),
        ("gammaincc:1/2", 0, inf, 0, 1),
        ("betainc:1/2:1/3", 0, 0, 0, 0),
        ("betainc:1/2:1/3", 1, 1, 1, 1),
        ("stdtr:3", -inf, 0, 0, 0.5),
        ("besseli_scaled:1/2", 0, 0, 0, 0),
    ],
)
def test_exact_bounds(label: str, low: float, high: float, lower: float | None, upper: float | None) -> None:
    for found, expected in zip(Case(label).bounds(low, high), (lower, upper), strict=True):
        assert expected is None or found == expected


@pytest.mark.parametrize(
    ("label", "low", "high", "guess"),
    [
        ("lgamma", 0.5, 100, 1.46),
        ("gamma", 0.5, 4, 1.46),
        ("gamma", -0.9, -0.1, -0.5),
        ("polygamma:1", -0.9, -0.1, -0.5),
        ("besseli_scaled:1", 0, inf, 1.5),
        ("besselj:1", 1.83, 1.85, 1.84),
        ("airyai", -inf, inf, -1),
        ("airyai", -inf, inf, -3.2),
        ("airybi", -inf, 0, -2.3),
        ("dawsn", -inf, inf, 0.9),
        ("si", 3.14, 3.15, 3.1),
        ("fresnels", -1.42, -1.41, -1.4),
        ("besseli_scaled:1/2", 0, inf, 0.6),
    ],
)
def test_bounds_are_tight_at_turning_points(label: str, low: float, high: float, guess: float) -> None:
    case = Case(label)
    with mp.workdps(15):
        turn = mp.findroot(partial(mp.diff, case.truth), (guess, guess + 0.01))
    lower, upper = case.bounds(low, high)
    assert 0 <= min(case.truth(turn) - lower, upper - case.truth(turn)) < 1e-3


@pytest.mark.parametrize(
    ("labels", "point"),
    [
        ("log power:1/2 cbrt gamma lgamma digamma polygamma:3 ndtri bessely:0 besselk:0 besselj:1/2 besseli:3/2", 0),
        ("asin acos atanh erfinv acosh ndtri", 1),
        ("asin acos atanh erfinv log1p gamma lgamma digamma log power:5/2 lambertw", -1),
        ("ci expi expint:1 expint:3 gammainc:1/2 betainc:1/2:2 besseli_scaled:1/2", 0),
        ("ellipk ellipe zeta hurwitz_zeta:2 betainc:2:1/2 ellipe_derivative:1", 1),
        ("gamma lgamma polygamma:1", -1e300),
        ("polygamma:1/2 polygamma:-1 besselj:100000 gammainc:0 stdtr:-1 hurwitz_zeta:1/2 zeta_derivative:1/2", 2),
    ],
)
def test_no_series_where_not_analytic(labels: str, point: float) -> None:
    for case in cases(labels):
        for x in (arb(point), arb(point, 1e-30), arb(point + 0.25, 0.25), arb(point - 0.1, 0.2)):
            assert not finite(case.series(x, 1)) and not finite(case.series(x, 5))


def test_no_series_at_irrational_singularities() -> None:
    for label, x in (("tan", arb.pi() / 2), ("tan", arb(3, 2)), ("lambertw", -arb(-1).exp())):
        assert not finite(Case(label).series(x, 1))


@pytest.mark.parametrize(
    ("labels", "point"),
    [
        ("expm1 log1p erfinv erf tanh asinh atanh sinpi lambertw besselj:3 besseli_scaled:1 lgamma", 1e-40),
        ("ndtri lgamma digamma bessely:1 besselk:0 besselj:5/2", 1e-30),
        ("erfc log_ndtr erfcx besselk:0 bessely:0 airyai", 40),
        ("softplus sigmoid log_ndtr ndtr", -80),
        ("erfcx lgamma besseli_scaled:0 besseli_scaled:1 atan sin besselj:0", 1e30),
        ("log_ndtr", -1e20),
        ("besselk:1 besselk:-1/2 besselk:7/3 bessely:1 bessely:-1/3 besselj:1/3 besseli:-4/3", 150),
        ("acos ndtri erfinv lgamma log ellipk ellipe zeta betainc:1/2:7/3", 1 - 2**-53),
        ("si ci dawsn ellipk ellipe expi expint:1 expint:20 gammainc:16/5 betainc:40:3 stdtr:9/2", 1e-30),
        ("zeta ellipk expi", -1e-30),
        ("expint:1 expi gammaincc:1/2 gammainc:10003/10 zeta hurwitz_zeta:3 dawsn faddeeva_re:1/1000000", 600),
        ("stdtr:9/2 stdtr:10000 expi ellipk ellipe", -50),
        ("ci si dawsn faddeeva_re:1/3 besseli_scaled:1/3 besseli_scaled:-3/2", 1e12),
        ("betainc:1000:1000 betainc:3/10:13/10", 0.4),
        ("zeta", 1 + 2**-52),
    ],
)
def test_tails_keep_relative_accuracy(labels: str, point: float) -> None:
    for case in cases(labels):
        coefficients = case.series(arb(point), 16)
        with mp.workdps(100):
            assert holds(coefficients[0], case.truth(point))
        assert coefficients[0].rel_accuracy_bits() >= 120
        assert min(c.rel_accuracy_bits() for c in coefficients) >= 90


@pytest.mark.parametrize("point", [1e-20, 1e-300])
def test_lgamma_beside_its_pole(point: float) -> None:
    with mp.workdps(120):
        truths = [mp.loggamma(point), *(mp.psi(k - 1, point) / mp.factorial(k) for k in range(1, 8))]
        for coefficient, truth in zip(Case("lgamma").series(arb(point), 8), truths, strict=True):
            assert holds(coefficient, truth) and coefficient.rel_accuracy_bits() >= 120


@pytest.mark.parametrize("point", [1e4, 1e100])
@pytest.mark.parametrize(
    "case", cases("besseli_scaled:1 besseli_scaled:2 besselk_scaled:1 besselk_scaled:-1/3"), ids=str
)
def test_scaled_bessel_functions_far_out(case: Case, point: float) -> None:
    for k, coefficient in enumerate(case.series(arb(point), 4)):
        with mp.workdps(45):
            truth = mp.diff(case.truth, point, k, h=mpf(point) / 10**18) / mp.factorial(k)
            assert coefficient.rel_accuracy_bits() >= 90
            assert abs(exact(coefficient.mid()) / truth - 1) < 2**-89
            assert holds(case.series(arb(point * 1.01, point / 50), 4)[k], truth)


@pytest.mark.parametrize(
    ("labels", "point", "expected"),
    [
        ("sin tan asin atan sinh tanh asinh atanh", 0, [0, 1, 0, None, 0]),
        ("erf erfinv sinpi besselj:1 besseli:1", 0, [0, None, 0, None, 0]),
        ("cos cosh cospi besselj:0 besseli:0", 0, [1, 0, None, 0]),
        ("expm1 log1p lambertw si dawsn fresnelc", 0, [0, 1]),
        ("fresnels", 0, [0, 0, 0, None, 0]),
        ("zeta", -2, [0]),
        ("zeta", 0, [-0.5]),
        ("exp erfc erfcx besseli_scaled:0", 0, [1]),
        ("sigmoid ndtr", 0, [0.5, None, 0]),
        ("besselj:4 besseli:-4 besseli_scaled:4", 0, [0, 0, 0, 0]),
        ("log lgamma sinpi", 1, [0]),
        ("lgamma sinpi", 2, [0]),
        ("gamma power:1/3 cbrt", 1, [1]),
        ("cospi ndtri", 0.5, [0, None, 0]),
    ],
)
def test_exact_values(labels: str, point: float, expected: list[float | None]) -> None:
    for case in cases(labels):
        for found, value in zip(case.series(arb(point), len(expected)), expected, strict=True):
            assert value is None or found == value, case


@every_case
def test_extreme_arguments_give_an_answer(case: Case) -> None:
    for x in (arb(1e300), arb(-1e300), arb(1e-300), arb(1e300, 1e299), arb(0, 1e300), arb(inf), arb.nan()):
        case.series(x, 3)
    lower, upper = case.bounds(case.low, case.high)
    ((centre, _),) = case.balls(1)
    assert lower <= case.truth(centre) <= upper


@pytest.mark.parametrize(
    ("label", "centre", "radius"),
    [
        ("lgamma", 30, 3),
        ("gamma", 5, 0.5),
        ("besselj:0", 0.1, 0.5),
        ("besselj:0", 1e4, 0.5),
        ("bessely:1", 2, 0.2),
        ("besseli_scaled:1", 1e20, 1e19),
        ("erfc", 6, 0.25),
        ("log_ndtr", -3, 0.125),
        ("log_ndtr", -30, 2),
        ("tanh", 1, 0.2),
        ("atan", 1e10, 1e9),
        ("airyai", -10, 0.25),
        ("si", 0.1, 0.5),
        ("si", 1e4, 0.5),
        ("dawsn", 1e10, 1e9),
        ("faddeeva_re:1/3", 1e10, 5e8),
        ("stdtr:9/2", -1e10, 1e9),
        ("gammaincc:16/5", 80, 0.5),
    ],
)
def test_wide_balls_overestimate_little(label: str, centre: float, radius: float) -> None:
    case = Case(label)
    largest = max(case.series(arb(centre + radius * i / 4), 17)[16].abs_upper() for i in range(-4, 5))
    assert abs(case.series(arb(centre, radius), 17)[16]) < 8 * largest


@pytest.mark.parametrize(
    ("labels", "low", "high"),
    [
        ("si fresnels fresnelc dawsn faddeeva_re:1/3 faddeeva_re:1/1000000 stdtr:1/2", -1, 2),
        ("si ci fresnelc dawsn faddeeva_re:1/3 faddeeva_re:1/1000000 stdtr:9/2 besseli_scaled:1/3", 3, 9),
        ("gammainc:201/2 besseli_scaled:-3/2 besseli_scaled:41/2", 90, 110),
        ("besseli_scaled:-3/2 besseli_scaled:-1/2 betainc:40:3", 0.25, 0.9),
        ("hyp1f1:1/2:3/2 hyp1f1:40:1/3 hyp1f1:-41/2:1/3 wrightomega", -30, 5),
        ("hyp2f1:-1/4:1/4:3/4 hyp2f1:30:25:1/2 hyp2f1:-41/2:3:1/2", -2, 0.5),
        ("lambertw_lower", -0.3, -0.1),
        ("zeta", -40, -34),
        ("zeta", -5, 0.75),
    ],
)
def test_very_wide_balls_hold_their_points(labels: str, low: float, high: float) -> None:
    """Here the rough enclosures decide, and not the expansion at the centre."""
    for case in cases(labels):
        wide, (lower, upper) = case.series(arb(low).union(arb(high)), 6), case.bounds(low, high)
        assert finite(wide)
        for k in range(25):
            found = case.series(arb(low + (high - low) * k / 24), 6)
            assert all(map(arb.overlaps, wide, found)) and lower <= exact(found[0].upper())
            assert exact(found[0].lower()) <= upper


@pytest.mark.parametrize(("label", "low"), [("hyp1f1:61/2:3/2", -12), ("hyp2f1:21/2:25/2:1/2", -2)])
def test_hyp_remainders_hold_where_the_function_waves(label: str, low: float) -> None:
    case = Case(label)
    own = hypergeometric._Series(*(fmpq(*n.as_integer_ratio()) for n in case.order))
    for start, end in ((low, 0.125), (low, low / 2), (low / 8, low / 16), (low, low + 2**-20)):
        lower, upper = map(exact, own.positive_bounds(arb(start), arb(end)))
        assert all(lower <= case.truth(start + (end - start) * k / 16) <= upper for k in range(17))


def test_hyp2f1_is_bounded_up_to_one_only_where_it_converges() -> None:
    case = Case("hyp2f1:-7/2:4:3/4")
    lower, upper = case.bounds(0, 1)
    assert -inf < lower and upper < inf and all(lower <= case.truth(k / 16) <= upper for k in range(17))
    assert Case("hyp2f1:1:1:2").bounds(0.5, 1)[1] == inf


def evaluated(text: str, x: Any, **parameters: Any) -> Any:
    formula = sympy.sympify(text, locals={name: sympy.Function(f"table_{name}") for name in FUNCTIONS})
    table = {f"table_{name}": truth for name, truth in TRUTH.items()}
    return sympy.lambdify(sympy.symbols(["x", *parameters]), formula, [table, "mpmath"])(mpf(x), *parameters.values())


@every_case
def test_derivative_formulas(case: Case) -> None:
    ((centre, _),) = case.balls(1)
    function = FUNCTIONS[case.name]
    values = {name: mpf(n.numerator) / n.denominator for name, n in zip(function.parameters, case.order, strict=True)}
    assert holds(case.series(arb(centre), 2)[1], evaluated(function.derivative, centre, **values), 1e-30)


SPELLED_TRUTH: dict[str, Real] = {
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "log2": lambda x: mp.log(x, 2),
    "logit": lambda x: 2 * mp.atanh(2 * x - 1),
    "logsigmoid": lambda x: mp.log(mp.sigmoid(x)),
    "trigamma": partial(mp.psi, 1),
    "exp1": mp.e1,
    "ellipkm1": lambda x: mp.pi / (2 * mp.agm(1, mp.sqrt(x))),
    "erfcinv": lambda x: mp.erfinv(1 - x),
    **{f"{kind}{n}": partial(getattr(mp, f"bessel{kind}"), n) for kind in "jyik" for n in (0, 1)},
    **{f"i{n}e": lambda x, n=n: mp.exp(-abs(x)) * mp.besseli(n, x) for n in (0, 1)},
    **{f"k{n}e": lambda x, n=n: mp.exp(x) * mp.besselk(n, x) for n in (0, 1)},
}


@pytest.mark.parametrize("formula", sorted(set(SPELLED_OUT.values())))
def test_spelled_out_formulas(formula: str) -> None:
    name = next(name for name, text in SPELLED_OUT.items() if text == formula)
    truth = SPELLED_TRUTH.get(name) or getattr(mp, name)
    points = {"logit": (0.3,), "erfcinv": (0.3, 1.7)}.get(name, (-1.7, -0.3, 0.3, 1.7))
    real = [(x, value) for x in points if mp.im(value := truth(mpf(x))) == 0]
    assert real
    for x, value in real:
        assert mp.almosteq(evaluated(formula, x), value, 1e-40)
