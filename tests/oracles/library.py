"""The built-in pieces in SciPy, and what they promise."""

from functools import partial

import numpy as np
from scipy import special

from qnetc.library import spec_of

_IN_SCIPY = {
    "lgamma": lambda x: np.where(abs(x) < 1e-300, -np.log(abs(x)), special.gammaln(x)),  # SciPy overflows on the way
    "digamma": lambda x: _digamma(x),
    "sinc": lambda x: special.sinc(np.clip(x, -1e300, 1e300)),  # or πx overflows
    "atan": np.arctan,
    "softplus": lambda x: np.logaddexp(x, 0),
    # SciPy's expit is 0 where exp(-x) overflows, and x·0 would be NaN at -inf.
    "gelu": lambda x: np.maximum(x, -1e3) * special.ndtr(x),
    "silu": lambda x: np.where(x < -700, np.maximum(x, -2e3) * np.exp(x / 2) * np.exp(x / 2), x * special.expit(x)),
    "mish": lambda x: np.where(x < -700, _IN_SCIPY["silu"](x), x * np.tanh(np.logaddexp(x, 0))),
    "airy_ai": lambda x: np.where(x > 200, 0, special.airy(x)[0]),  # far out, SciPy gives NaN
    # SciPy's own overflow early, where exp(x) does.
    "i0": lambda x: special.i0e(x) * np.exp(abs(x) / 2) * np.exp(abs(x) / 2),
    "i1": lambda x: special.i1e(x) * np.exp(abs(x) / 2) * np.exp(abs(x) / 2),
    "erfcx": lambda x: np.where(x < -7, 2 * np.exp(np.longdouble(x) ** 2), special.erfcx(x)).astype(float),
}
_LIMITS = {"i0": (np.inf, np.inf), "i1": (-np.inf, np.inf), "lgamma": (np.inf, np.inf), "sinc": (0, 0)}
_WITH_ZEROS = ("lgamma", "digamma", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "airy_ai", "sinc")
_REFLECTED = ("lgamma", "digamma", "polygamma")  # terms cancel below zero
TOLERANCES = {"float32": 1e-6, "float64": 1e-13}  # in float64, SciPy itself is not closer


def _digamma(x):
    """Below 0, SciPy loses digits beside the poles. The recurrence takes x into (-1, 0) exactly, and then beyond 1."""
    near = x - np.ceil(x)
    below = special.digamma(near + 2) - 1 / (near + 1) - 1 / near + special.digamma(1 - x) - special.digamma(1 - near)
    return np.where(x < 0, np.where(near == 0, np.nan, below), special.digamma(x))


def _polygamma(n, x):
    """SciPy takes a step for each unit below 0. So whole units are taken off first, and summed by Hurwitz's zeta."""
    is_far = x < -20
    near = np.where(is_far, x - np.ceil(x) - 1, x)
    if not n:
        return _digamma(x)
    far = np.where(is_far, x, -20.5)
    steps = special.factorial(n) * (special.zeta(n + 1, np.where(is_far, 1 - near, 1)) - special.zeta(n + 1, 1 - far))
    is_pole = (x < 0) & (x == np.floor(x))
    return np.where(is_pole, np.inf if n % 2 else np.nan, special.polygamma(n, near) + is_far * steps)


def truth(name, x, n=1):
    short = name.split("bessel_")[-1] + "e" * name.startswith("scaled")
    function = partial(_polygamma, n) if name == "polygamma" else _IN_SCIPY.get(short) or getattr(special, short)
    with np.errstate(all="ignore"):
        f = np.array(function(x.astype(float)))
    for end, limit in zip((-np.inf, np.inf), _LIMITS.get(short, ()), strict=False):
        f[x == end] = limit
    return f


def floats(dtype, count):
    """Spread over all of them, and dense where these functions have zeros, poles and ends."""
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    near = np.add.outer(
        [-1, 0.5, 1, 2], info.epsneg * np.r_[-40:41, rng.normal(size=200) * 10 ** rng.uniform(1, 6, 200)]
    )
    marks = [0, info.tiny, -info.tiny, info.max, -info.max, np.inf, -np.inf, np.nan, -3, -3e4]
    marks += [sign * info.tiny * share for sign in (1, -1) for share in (0.9, 0.3, 0.1, 1e-3, 4 * info.eps)]
    even = [rng.uniform(-top, top, count // 4) for top in (1, 40, 1100)]
    x = np.concatenate([near.ravel(), marks, *even]).astype(dtype)
    return np.concatenate([np.frombuffer(rng.bytes(count * info.bits // 8), dtype), x])


def wrong_answers(name, run, dtype, count, n=1):
    """Inside its domain a piece must be right, and elsewhere right or NaN. Gives some (x, y, f) that are neither."""
    x, info, tolerance = floats(dtype, count), np.finfo(dtype), TOLERANCES[dtype]
    low, high = map(float, spec_of(name, dtype, n)["domain"]["x"])
    with np.errstate(all="ignore"):
        y, f = run(x).astype(float), truth(name, x, n)
        allowed = tolerance * np.maximum(np.abs(f), name in _WITH_ZEROS or n == 0) + 2 * float(info.tiny)
        if dtype == "float32" and not (name in _WITH_ZEROS or n == 0):
            allowed = 4 * np.ldexp(2.0**-24, np.frexp(f)[1]) * (f != 0) + 4 * float(info.tiny)
        if name in (*_REFLECTED, "gamma"):
            looser = 10 * tolerance * np.maximum(
                np.abs(f), (name in _REFLECTED) * {6: 600, 8: 160_000}.get(n, 1)
            ) + 4 * float(info.tiny)
            allowed = np.where(x < 0, looser, allowed)
        if dtype == "float64" and name.startswith("bessel"):  # SciPy rounds x - π/4
            allowed += 2e-16 * np.sqrt(np.minimum(np.abs(x), 1e7))
        if dtype == "float64" and name in ("erfc", "ndtr", "log_ndtr", "gelu"):  # SciPy rounds x² before its exp
            allowed += 4e-16 * np.minimum(x * x, 1500) * np.abs(f) + 1e-305
        if dtype == "float64" and name == "airy_ai":  # and the phase ⅔|x|^1.5, of an amplitude 0.56/|x|^0.25
            allowed += 2e-16 * np.clip(-x, 0, 1100) ** 1.25
        right = np.where(np.isinf(f), y == f, np.abs(y - f) <= allowed)
        right |= (np.abs(f) > float(info.max) * (1 - 10 * tolerance)) & (y == np.sign(f) * np.inf)
        right |= np.isnan(y) & (np.isnan(f) | ~((low <= x) & (x <= high)))
        return np.c_[x, y, f][~right][:5].tolist()
