"""Random formulas in two or three variables that do not separate, with true values from mpmath."""

from fractions import Fraction

import mpmath
from mpmath import mp
from oracles.cases import Case
from oracles.emulator import exact

_BITS = 100  # far beyond any bound in float64


def _zero(f, low, high):
    """By bisection to double precision, and then by secants."""
    rises = f(high) > 0
    for _ in range(40):
        middle = (mp.mpf(low) + high) / 2
        low, high = (low, middle) if (f(middle) > 0) == rises else (middle, high)
    return mp.findroot(f, (low, high), verify=False)


def _student(n, t):
    tail = mp.betainc(n / 2, 0.5, 0, n / (n + t * t), regularized=True) / 2
    return tail if t < 0 else 1 - tail


def _beta(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def _gamma_quantile(a, p):
    return _zero(lambda x: mp.gammainc(a, 0, x, regularized=True) - p, 0, 60)


def _voigt(x, sigma, gamma):
    z = mp.mpc(gamma, -x) / (sigma * mp.sqrt(2))
    return (mp.exp(z * z) * mp.erfc(z)).real / (sigma * mp.sqrt(2 * mp.pi))


def _area(f, *points):
    return mp.quad(f, points)


# A formula in u, v and c, a constant or a third variable from 1 to 2; the widest ranges of u and v; and its value.
# fmt: off
ROWS = {
    "kepler": ("solve(y - v*sin(y) == c*u, y, -9, 9)", (-3, 3), (0, 0.875),
               lambda u, v, c: _zero(lambda y: y - v * mp.sin(y) - c * u, -9, 9)),
    "colebrook": ("solve(1/sqrt(y) == -2*log10(v/4 + c/(u*sqrt(y))), y, 1/256, 1)", (4000, 40000), (0, 0.03125),
                  lambda u, v, c: _zero(lambda y: y**-0.5 + 2 * mp.log10(v / 4 + c / u / mp.sqrt(y)), 1 / 256, 1)),
    "falling": ("solve(erfc(y) - v*y == u/c, y, -8, 8)", (0, 2), (0.5, 2),
                lambda u, v, c: _zero(lambda y: mp.erfc(y) - v * y - u / c, -8, 8)),
    "branches": ("solve(where(y < 0, y, y + v*y^2) == c*u, y, -4, 5)", (1, 2), (0.5, 1),
                 lambda u, v, c: (mp.sqrt(1 + 4 * v * c * u) - 1) / (2 * v)),
    "band": ("integrate(t^3/(exp(c*t) - 1), (t, u, v))", (0, 2), (1, 8),
             lambda u, v, c: _area(lambda t: t**3 / mp.expm1(c * t), u, v)),
    "fermi": ("integrate(t^v/(exp(c*t - u) + 1), (t, 0, inf))", (-3, 3), (0.5, 2),
              lambda u, v, c: -mp.gamma(v + 1) / c ** (v + 1) * _fermi(v + 1, u)),
    "elliptic": ("integrate(1/sqrt(1 - v/c*sin(t)^2), (t, 0, u))", (-2, 2), (0, 0.875),
                 lambda u, v, c: mp.ellipf(u, v / c)),
    "poles": ("integrate((c + u*t + v*t^2)/sqrt(1 - t^2), (t, -1, 1))", (0, 1), (0, 1),
              lambda u, v, c: mp.pi * (c + v / 2)),
    "jump": ("integrate(where(t < c/3, u, v*t), (t, 0, 1))", (1, 2), (0, 1),
             lambda u, v, c: u * c / 3 + v * (1 - c * c / 9) / 2),
    "whole line": ("integrate(exp(-v*t^2)*cos(u*t/c), (t, -inf, inf))", (0, 2), (1, 2),
                   lambda u, v, c: mp.sqrt(mp.pi / v) * mp.exp(-((u / c) ** 2) / (4 * v))),
    "gammainc": ("gammainc(u, c*v)", (0.5, 12), (0.125, 12),
                 lambda u, v, c: mp.gammainc(u, 0, c * v, regularized=True)),
    "gammaincc": ("log(gammaincc(u + c, v))", (0, 8), (0.5, 20),
                  lambda u, v, c: mp.log(mp.gammainc(u + c, v, regularized=True))),
    "stdtr": ("stdtr(u, c*v)", (1, 30), (-5, 5), lambda u, v, c: _student(u, c * v)),
    "besselj": ("besselj(u, c*v)/(1 + v)", (-2, 6), (1, 10), lambda u, v, c: mp.besselj(u, c * v) / (1 + v)),
    "voigt": ("voigt_profile(u, v, c/2)", (-5, 5), (0.5, 2), lambda u, v, c: _voigt(u, v, c / 2)),
    "betainc": ("betainc(u, c, v)", (0.5, 8), (0.125, 0.875), lambda u, v, c: _beta(u, c, v)),
    "beta shapes": ("betainc(u, v, c/3)", (1, 9), (0.5, 8), lambda u, v, c: _beta(u, v, c / 3)),
    "besseli": ("besseli(u, c*v)", (0, 6), (0.5, 8), lambda u, v, c: mp.besseli(u, c * v)),
    "ive": ("ive(u, c*v)", (0, 6), (4, 100), lambda u, v, c: mp.besseli(u, c * v) * mp.exp(-c * v)),
    "besselk": ("besselk(u, c*v)", (-2, 4), (1, 5), lambda u, v, c: mp.besselk(u, c * v)),
    "kve": ("kve(u, c*v)", (0, 4), (2, 50), lambda u, v, c: mp.besselk(u, c * v) * mp.exp(c * v)),
    "zeta": ("zeta(u, c*v)", (1.5, 6), (0.5, 8), lambda u, v, c: mp.zeta(u, c * v)),
    "slope in a": ("diff(gammainc(u, c*v), u)", (1, 9), (1, 9),
                   lambda u, v, c: mp.diff(lambda a: mp.gammainc(a, 0, c * v, regularized=True), u)),
    "bend in the order": ("diff(besselk(u, c*v), u, 2)", (0, 2), (1, 3),
                          lambda u, v, c: mp.diff(lambda n: mp.besselk(n, c * v), u, 2)),
    "slope in b": ("diff(betainc(c, u, v), u)", (1, 5), (0.25, 0.75),
                   lambda u, v, c: mp.diff(lambda b: _beta(c, b, v), u)),
    "slope of zeta": ("diff(zeta(u, c*v), u)", (2, 6), (1, 5), lambda u, v, c: mp.zeta(u, c * v, 1)),
    "gammaincinv": ("gammaincinv(c*u, v)", (1, 5), (0.125, 0.875), lambda u, v, c: _gamma_quantile(c * u, v)),
    "chi2.isf": ("chi2.isf(v, u, c)", (2, 10), (0.125, 0.875), lambda u, v, c: c + 2 * _gamma_quantile(u / 2, 1 - v)),
    "gammainccinv": ("gammainccinv(u, v/c)", (1, 5), (0.25, 0.875), lambda u, v, c: _gamma_quantile(u, 1 - v / c)),
    "gamma.ppf": ("gamma.ppf(v, u, scale=c)", (1, 5), (0.125, 0.875), lambda u, v, c: c * _gamma_quantile(u, v)),
    "gamma.sf": ("gamma.sf(v, u, scale=c)", (1, 5), (1, 9), lambda u, v, c: mp.gammainc(u, v / c, regularized=True)),
    "chi2.logpdf": ("chi2.logpdf(c*v, u)", (1, 9), (1, 9),
                    lambda u, v, c: mp.log((c * v / 2) ** (u / 2 - 1) * mp.exp(-c * v / 2) / 2 / mp.gamma(u / 2))),
    "t.pdf": ("t.pdf(v, u, scale=c)", (1, 9), (-4, 4),
              lambda u, v, c: (1 + (v / c) ** 2 / u) ** (-(u + 1) / 2) / (c * mp.sqrt(u) * mp.beta(0.5, u / 2))),
    "t.isf": ("t.isf(v, u, c)", (2, 18), (0.125, 0.875),
              lambda u, v, c: c + _zero(lambda t: 1 - _student(u, t) - v, -9, 10)),
    "beta.cdf": ("beta.cdf(v, c, u)", (1, 5), (0.125, 0.875), lambda u, v, c: _beta(c, u, v)),
    "beta.pdf": ("beta.pdf(v, u, c)", (1, 5), (0.125, 0.875),
                 lambda u, v, c: v ** (u - 1) * (1 - v) ** (c - 1) / mp.beta(u, c)),
    "stdtrit": ("stdtrit(c*u, v)", (2, 18), (0.125, 0.875),
                lambda u, v, c: _zero(lambda t: _student(c * u, t) - v, -9, 10)),
    "betaincinv": ("betaincinv(u, c, v)", (1, 5), (0.125, 0.875),
                   lambda u, v, c: _zero(lambda x: _beta(u, c, x) - v, 0, 1)),
}
# fmt: on


def _fermi(s, x):
    """Li_s(-eˣ), with t = w⁴ in its integral (DLMF 25.12.14)."""
    return -_area(lambda w: 4 * w ** (4 * s - 1) / (mp.exp(w**4 - x) + 1), 0, 1, 1.5, 2, 3.5) / mp.gamma(s)


def case_of(name, domain, dtype, tolerance, constant=Fraction(1)):
    formula, _, _, value = ROWS[name]

    def truth(row):
        with mpmath.workprec(_BITS):
            return [exact(value(*(mp.mpf(x.numerator) / x.denominator for x in (*row, constant)[:3])))]

    ends = {name: [str(Fraction(end)) for end in pair] for name, pair in zip("uvc", domain, strict=False)}
    spec = {"function": formula, "domain": ends, "dtype": dtype, "tolerance": tolerance}
    return Case(spec if "c" in ends else spec | {"let": {"c": str(constant)}}, truth)


def part_of(ends, first, last, parts=16):
    return [ends[0] + (ends[1] - ends[0]) * k / parts for k in (first, last)]


def random_case(rng, dtype):
    name = rng.choice([name for name in ROWS if name != "poles" or dtype == "float32"])  # a documented limit
    size = 10.0 ** -rng.randint(*((3, 5) if dtype == "float32" else (6, 10)))
    starts = [rng.choice([0, rng.randrange(12)]) for _ in range(2)]
    domain = [part_of(ends, k, k + rng.randint(1, 4)) for ends, k in zip(ROWS[name][1:3], starts, strict=True)]
    constant = Fraction(rng.randint(8, 16), 8)
    if dtype == "float32" and constant < 2 and name != "jump" and rng.random() < 0.3:
        domain.append([constant, constant + Fraction(1, 8)])
    return case_of(name, domain, dtype, {"abs": size, "rel": size}, constant)
