"""The everyday operations in mpmath. Any of their arguments may be a formula, and their number is the lambda's own."""

from mpmath import mp


def _settled(x):
    """A tie that rounding has blurred is made exact again."""
    half = mp.nint(2 * x) / 2
    return half if abs(x - half) <= mp.ldexp(abs(x), 24 - mp.prec) else x


def _trunc(x):
    return mp.sign(x) * mp.floor(abs(x))


def _rest(whole):
    return lambda a, b: b * (_settled(a / b) - whole(_settled(a / b)))


def _quantile(p):
    return mp.sqrt(2) * mp.erfinv(2 * p - 1)


def _normal(function):
    """With the scale as a real number, or else no value."""
    return lambda x, loc, scale: function(x, loc, scale) if scale > 0 else mp.nan


OPERATIONS = {
    "sign sgn": lambda x: mp.sign(x),
    "heaviside Heaviside": lambda x, tie: tie if x == 0 else int(x > 0),
    "clip clamp": lambda x, low, high: min(max(x, low), high),
    "clamp_min": lambda x, low: max(x, low),
    "clamp_max": lambda x, high: min(x, high),
    "floor": lambda x: mp.floor(_settled(x)),
    "ceil ceiling": lambda x: mp.ceil(_settled(x)),
    "trunc fix": lambda x: _trunc(_settled(x)),
    "round rint around": lambda x: mp.nint(_settled(x)),
    "frac": lambda x: mp.frac(_settled(x)),
    "torch.frac": lambda x: _rest(_trunc)(x, 1),
    "floor_divide": lambda a, b: mp.floor(_settled(a / b)),
    "mod Mod remainder mpmath.fmod": _rest(mp.floor),
    "fmod": _rest(_trunc),
    "math.remainder": _rest(mp.nint),
    "hypot": lambda a, b: mp.hypot(a, b),
    "atan2 arctan2": lambda y, x: mp.atan2(y, x),
    "logaddexp": lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    "xlogy": lambda x, y: x * mp.log(y),
    "xlog1py": lambda x, y: x * mp.log1p(y),
    "betaln": lambda a, b: (mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)).real,
    "roundf": lambda x: mp.sign(x) * mp.floor(abs(_settled(x)) + 0.5),
    "gelu": lambda x: x * mp.ncdf(x),
    "silu swish": lambda x: x / (1 + mp.exp(-x)),
    "mish": lambda x: x * mp.tanh(mp.log1p(mp.exp(x))),
    "norm.pdf scipy.stats.norm.pdf": _normal(mp.npdf),
    "norm.logpdf": _normal(lambda *args: mp.log(mp.npdf(*args))),
    "norm.cdf stats.norm.cdf": _normal(mp.ncdf),
    "norm.logcdf": _normal(lambda *args: mp.log(mp.ncdf(*args))),
    "norm.sf": _normal(lambda x, loc, scale: mp.ncdf(-x, -loc, scale)),
    "norm.ppf": _normal(lambda p, loc, scale: loc + scale * _quantile(p)),
    "norm.isf": _normal(lambda p, loc, scale: loc + scale * _quantile(1 - p)),
}
