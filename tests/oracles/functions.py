"""Every function that a formula may call, in mpmath. A new name needs one row."""

from collections.abc import Callable
from typing import NamedTuple

from mpmath import mp


class Row(NamedTuple):
    names: str  # its spellings
    value: Callable  # where the function is undefined, it raises or gives no finite real number
    smooth: tuple = (-3, 3)  # an interval that is safe for its argument
    edges: tuple = (0,)  # arguments at which it ends, breaks, vanishes or has a pole
    orders: tuple = ()  # for a first argument
    sympy: str = ""  # SymPy's name, where it is not the first spelling


def _real(function):
    """mpmath gives some real values a complex type."""
    return lambda *args: function(*args).real


def _ndtri(p):
    return mp.sqrt(2) * mp.erfinv(2 * p - 1)


def _softplus(x):
    return mp.log1p(mp.exp(x))


def _spherical(cylindrical):
    return lambda n, x: mp.sqrt(mp.pi / (2 * x)) * cylindrical(n + 0.5, x)


POSITIVE, UNIT, ABOVE_ONE, PROBABILITY = (0.25, 4), (-0.875, 0.875), (1.25, 4), (0.125, 0.875)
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
    Row("besseli_scaled", lambda n, x: mp.besseli(n, x) * mp.exp(-x), POSITIVE, orders=(0, 1, 2, 3)),  # whole only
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
    Row("chebyshevt eval_chebyt chebyshev_polynomial_t", mp.chebyt, UNIT, (1,), _DEGREES),
    Row("chebyshevu eval_chebyu", mp.chebyu, UNIT, (1,), _DEGREES),
    Row("legendre eval_legendre", mp.legendre, UNIT, (1,), _DEGREES),
    Row("hermite eval_hermite", mp.hermite, UNIT, (1,), _DEGREES),
]
ONLY_IN_SYMPY = [
    Row("spherical_jn", _spherical(mp.besselj), POSITIVE, orders=(0, 1, 2), sympy="jn"),
    Row("spherical_yn", _spherical(mp.bessely), POSITIVE, orders=(0, 1, 2), sympy="yn"),
    Row("sinc", mp.sinc, POSITIVE),
]
BY_NAME = {row.names.split()[0]: row for row in ROWS + ONLY_IN_SYMPY}
