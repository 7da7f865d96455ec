"""Every function that a formula may call, in mpmath. A new name needs one row."""

from collections.abc import Callable
from typing import NamedTuple

from mpmath import mp


class Row(NamedTuple):
    names: str  # its spellings
    value: Callable  # where the function is undefined, it raises or gives no finite real number
    smooth: tuple = (-3, 3)  # an interval that is safe for its argument
    edges: tuple = (0,)  # arguments at which it ends, breaks, vanishes or has a pole
    orders: tuple = ()  # for a first argument, or tuples for several
    sympy: str = ""  # SymPy's name, where it is not the first spelling
    leads: bool = False  # whether the argument comes before the orders


def _real(function):
    """mpmath gives some real values a complex type."""
    return lambda *args: function(*args).real


def _ndtri(p):
    return mp.sqrt(2) * mp.erfinv(2 * p - 1)


def _softplus(x):
    return mp.log1p(mp.exp(x))


def _spherical(cylindrical, parity):
    return lambda n, x: mp.sqrt(mp.pi / (2 * abs(x))) * cylindrical(n + 0.5, abs(x)) * mp.sign(x) ** (n + parity)


def _on(low, high, function):
    return lambda *args: function(*args) if low <= args[-1] <= high else mp.nan


def _derivative(function):
    return lambda *args: mp.diff(lambda x: function(*args[:-2], x), args[-1], int(args[-2]))


def _dawsn(x):
    return x * mp.hyp1f1(1, 1.5, -x * x)


def _faddeeva_re(y, x):
    with mp.extraprec(100 + 3 * max(0, mp.mag(x))):
        return (mp.exp(mp.mpc(y, x) ** 2) * mp.erfc(mp.mpc(y, x))).real


def _voigt_profile(sigma, gamma, x):
    return _faddeeva_re(gamma / sigma / mp.sqrt(2), x / sigma / mp.sqrt(2)) / sigma / mp.sqrt(2 * mp.pi)


def _betainc(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def _stdtr(df, x):
    if x * x < 1:
        return (1 + mp.sign(x) * _betainc(0.5, df / 2, x * x / (df + x * x))) / 2
    tail = _betainc(df / 2, 0.5, df / (df + x * x)) / 2
    return tail if x < 0 else 1 - tail


POSITIVE, UNIT, ABOVE_ONE, PROBABILITY = (0.25, 4), (-0.875, 0.875), (1.25, 4), (0.125, 0.875)
_SHAPES, _BETAS = (0.5, 1, 2, 3.25), ((0.5, 0.5), (2, 3), (1, 0.25), (4.5, 2))
_GAUSS = ((-0.25, 0.25, 0.75), (1, 1, 2), (1.5, 2, 0.5), (-2, 0.5, 1), (0.5, -1.5, -0.25))
_BESSEL, _DEGREES = (0, 1, 2, 0.5), (0, 1, 2, 3, 6)

ROWS = [
    Row("sqrt", mp.sqrt, POSITIVE),
    Row("rsqrt", lambda x: 1 / mp.sqrt(x), POSITIVE),
    Row("cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), POSITIVE),
    Row("square", lambda x: x * x),
    Row("reciprocal", lambda x: 1 / x, POSITIVE),
    Row("abs Abs fabs absolute", abs, sympy="Abs"),
    Row("relu", lambda x: max(x, mp.zero)),
    Row("exp", mp.exp),
    Row("exp2", lambda x: 2**x),
    Row("exp10", lambda x: 10**x, UNIT),
    Row("expm1", mp.expm1),
    Row("log ln", mp.log, POSITIVE, (0, 1)),
    Row("log2", lambda x: mp.log(x, 2), POSITIVE, (0, 1)),
    Row("log10", mp.log10, POSITIVE, (0, 1)),
    Row("log1p", mp.log1p, UNIT, (-1, 0)),
    Row("sigmoid expit logistic", mp.sigmoid),
    Row("softplus", _softplus),
    Row("logsigmoid log_sigmoid log_expit", lambda x: -_softplus(-x)),
    Row("logit", lambda x: mp.log(x / (1 - x)), PROBABILITY, (0, 0.5, 1)),
    Row("lambertw LambertW", mp.lambertw, POSITIVE, sympy="LambertW"),
    Row("lambertw_lower", _on(-1, 0, lambda x: mp.lambertw(x, -1)), (-0.34375, -0.03125)),
    Row("wrightomega", lambda x: mp.lambertw(mp.exp(x))),
    Row("exprel", lambda x: mp.expm1(x) / x, POSITIVE),
    Row("radians deg2rad", mp.radians),
    Row("degrees rad2deg", mp.degrees, (-0.0625, 0.0625)),
    Row("factorial", mp.factorial, POSITIVE, (-1, 0)),
    Row("binomial", mp.binomial, orders=(0, 2, 3), leads=True),
    Row("hyp1f1", mp.hyp1f1, orders=((0.5, 1.5), (-2.5, 1), (3, 0.25), (-3, 2), (1, -1.5))),
    Row("hyp2f1", _on(-mp.inf, 1, mp.hyp2f1), (-3, 0.75), (0, 1), _GAUSS),
    Row("spherical_jn", _spherical(mp.besselj, 0), POSITIVE, orders=(0, 1, 2, 5), sympy="jn"),
    Row("spherical_yn", _spherical(mp.bessely, 1), POSITIVE, orders=(0, 1, 2), sympy="yn"),
    Row("sin", mp.sin),
    Row("cos", mp.cos),
    Row("tan", mp.tan, UNIT),
    Row("sinpi", mp.sinpi, edges=(0, 1)),
    Row("cospi", mp.cospi, edges=(0, 0.5)),
    Row("sec", mp.sec, UNIT),
    Row("csc", mp.csc, (0.25, 2.75)),
    Row("cot", mp.cot, (0.25, 2.75)),
    Row("asin arcsin", mp.asin, UNIT, (-1, 0, 1)),
    Row("acos arccos", mp.acos, UNIT, (-1, 1)),
    Row("atan arctan", mp.atan),
    Row("asec arcsec", mp.asec, ABOVE_ONE, (-1, 1)),
    Row("acsc arccsc", mp.acsc, ABOVE_ONE, (-1, 1)),
    Row("acot arccot", lambda x: mp.atan(1 / x), POSITIVE),
    Row("sinh", mp.sinh),
    Row("cosh", mp.cosh),
    Row("tanh", mp.tanh),
    Row("sech", mp.sech),
    Row("csch", mp.csch, POSITIVE),
    Row("coth", mp.coth, POSITIVE),
    Row("asinh arcsinh arsinh", mp.asinh),
    Row("acosh arccosh arcosh", mp.acosh, ABOVE_ONE, (1,)),
    Row("atanh arctanh artanh", mp.atanh, UNIT, (-1, 0, 1)),
    Row("asech arcsech arsech", mp.asech, PROBABILITY, (0, 1)),
    Row("acsch arccsch arcsch", mp.acsch, POSITIVE),
    Row("acoth arccoth arcoth", mp.acoth, ABOVE_ONE, (-1, 1)),
    Row("gamma tgamma", mp.gamma, POSITIVE, (-1, 0, 1)),
    Row("lgamma loggamma gammaln", _real(mp.loggamma), POSITIVE, (-1, 0, 1, 2), sympy="loggamma"),
    Row("digamma psi", mp.digamma, POSITIVE, (-1, 0)),
    Row("trigamma", lambda x: mp.psi(1, x), POSITIVE, (-1, 0)),
    Row("polygamma", lambda n, x: mp.psi(int(n), x), POSITIVE, (-1, 0), (0, 1, 2)),
    Row("erf", mp.erf),
    Row("erfc", mp.erfc),
    Row("erfcx", lambda x: mp.exp(x * x) * mp.erfc(x), (-1, 4)),
    Row("erfinv", mp.erfinv, UNIT, (-1, 0, 1)),
    Row("erfcinv", lambda x: mp.erfinv(1 - x), (0.125, 1.875), (0, 1, 2)),
    Row("ndtr", mp.ncdf),
    Row("log_ndtr", lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))),
    Row("ndtri", _ndtri, PROBABILITY, (0, 0.5, 1)),
    Row("besselj jv jn", mp.besselj, POSITIVE, orders=_BESSEL),
    Row("bessely yv yn", mp.bessely, POSITIVE, orders=_BESSEL),
    Row("besseli iv", mp.besseli, POSITIVE, orders=_BESSEL),
    Row("besselk kv kn", mp.besselk, POSITIVE, orders=_BESSEL),
    Row("besseli_scaled", lambda n, x: mp.besseli(n, x) * mp.exp(-x), POSITIVE, orders=(*_BESSEL, 3)),
    Row("besselk_scaled kve", lambda n, x: mp.besselk(n, x) * mp.exp(x), POSITIVE, orders=_BESSEL),
    Row("j0 bessel_j0", mp.j0),
    Row("j1 bessel_j1", mp.j1),
    Row("y0 bessel_y0", lambda x: mp.bessely(0, x), POSITIVE),
    Row("y1 bessel_y1", lambda x: mp.bessely(1, x), POSITIVE),
    Row("i0 modified_bessel_i0", lambda x: mp.besseli(0, x)),
    Row("i1 modified_bessel_i1", lambda x: mp.besseli(1, x)),
    Row("k0 modified_bessel_k0", lambda x: mp.besselk(0, x), POSITIVE),
    Row("k1 modified_bessel_k1", lambda x: mp.besselk(1, x), POSITIVE),
    Row("i0e", lambda x: mp.besseli(0, x) * mp.exp(-abs(x))),
    Row("i1e", lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), POSITIVE),
    Row("k0e scaled_modified_bessel_k0", lambda x: mp.besselk(0, x) * mp.exp(x), POSITIVE),
    Row("k1e scaled_modified_bessel_k1", lambda x: mp.besselk(1, x) * mp.exp(x), POSITIVE),
    Row("airyai airy_ai", mp.airyai),
    Row("airybi airy_bi", mp.airybi),
    Row("airyaiprime", lambda x: mp.airyai(x, 1)),
    Row("airybiprime", lambda x: mp.airybi(x, 1)),
    Row("ive", lambda n, x: mp.besseli(n, x) * mp.exp(-abs(x)), POSITIVE, orders=_BESSEL),
    Row("ellipk elliptic_k elliptick EllipticK", mp.ellipk, UNIT, (0, 1), sympy="elliptic_k"),
    Row("ellipe elliptic_e elliptice", mp.ellipe, UNIT, (0, 1), sympy="elliptic_e"),
    Row("ellipkm1", lambda x: mp.ellipk(1 - x), POSITIVE),
    Row("ellipk_derivative", _derivative(mp.ellipk), UNIT, orders=(1, 2)),
    Row("ellipe_derivative", _derivative(mp.ellipe), UNIT, orders=(1, 2)),
    Row("expint expn expintegrale", _on(0, mp.inf, mp.expint), POSITIVE, orders=(1, 2, 3, 0.5)),
    Row("exp1 e1 E1", mp.e1, POSITIVE),
    Row("expi ei Ei expintegralei", mp.ei, POSITIVE, sympy="Ei"),
    Row("si Si sinintegral sinint", mp.si, sympy="Si"),
    Row("ci Ci cosintegral cosint", mp.ci, POSITIVE, sympy="Ci"),
    Row("fresnels", mp.fresnels),
    Row("fresnelc", mp.fresnelc),
    Row("dawsn dawson dawsonf", _dawsn),
    Row("dawsn_derivative", _derivative(_dawsn), orders=(1, 2)),
    Row("faddeeva_re", _faddeeva_re, orders=(0.25, 2)),
    Row("faddeeva_re_derivative", _derivative(_faddeeva_re), orders=((0.25, 1), (2, 2))),
    Row("voigt_profile", lambda x, sigma, gamma: _voigt_profile(sigma, gamma, x), orders=_BETAS, leads=True),
    Row("zeta", mp.zeta, ABOVE_ONE, (-2, 0, 1)),
    Row("zeta_derivative", lambda n, x: mp.zeta(x, 1, int(n)), ABOVE_ONE, (0, 1), (1, 2)),
    Row("hurwitz_zeta", _on(1, mp.inf, lambda q, x: mp.zeta(x, q)), ABOVE_ONE, (1,), (1.5, 3)),
    Row("hurwitz_zeta_derivative", _on(1, mp.inf, lambda q, n, x: mp.zeta(x, q, int(n))), ABOVE_ONE, (1,), ((3, 1),)),
    Row("gammainc igamma", _on(0, mp.inf, lambda a, x: mp.gammainc(a, 0, x, True)), POSITIVE, orders=_SHAPES),
    Row("gammaincc igammac", _on(0, mp.inf, lambda a, x: mp.gammainc(a, x, mp.inf, True)), POSITIVE, orders=_SHAPES),
    Row("lowergamma", _on(0, mp.inf, lambda a, x: mp.gammainc(a, 0, x)), POSITIVE, orders=_SHAPES),
    Row("uppergamma", _on(0, mp.inf, mp.gammainc), POSITIVE, orders=(*_SHAPES, 0, -1.5)),
    Row("betainc", _on(0, 1, _betainc), PROBABILITY, (0, 1), _BETAS, sympy="none"),  # SymPy's takes four arguments
    Row("betaincc", _on(0, 1, lambda a, b, x: _betainc(b, a, 1 - x)), PROBABILITY, (0, 1), _BETAS),
    Row("stdtr", _stdtr, orders=_SHAPES),
    Row("chebyshevt eval_chebyt chebyshev_polynomial_t", mp.chebyt, UNIT, (1,), _DEGREES),
    Row("chebyshevu eval_chebyu", mp.chebyu, UNIT, (1,), _DEGREES),
    Row("legendre eval_legendre", mp.legendre, UNIT, (1,), _DEGREES),
    Row("hermite eval_hermite", mp.hermite, UNIT, (1,), _DEGREES),
]
ONLY_IN_SYMPY = [
    Row("sinc", mp.sinc, POSITIVE),
]
BY_NAME = {row.names.split()[0]: row for row in ROWS + ONLY_IN_SYMPY}
