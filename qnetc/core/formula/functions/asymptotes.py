"""How the functions of the table behave at an infinity and at a pole, as formulas in `x`.

Each formula's ratio to its function tends to 1. One that is a bare exponential only claims that of their logarithms.
They are the leading terms of the expansions in DLMF 4.13, 5.11, 5.15, 6.12, 7.12, 7.17, 8.11, 8.20, 9.7, 10.7, 10.30,
10.40, 19.12 and 25.2.
"""

_AIRY = "2/3*x^(3/2)"

# By name: as x tends to +∞, and to -∞.
TAILS: dict[str, tuple[str | None, str | None]] = {
    "expm1": ("exp(x)", None),
    "sinh": ("exp(x)", "-exp(-x)"),
    "cosh": ("exp(x)", "exp(-x)"),
    "sigmoid": (None, "exp(x)"),
    "softplus": ("x", "exp(x)"),
    "log1p": ("log(x)", None),
    "asinh": ("log(x)", "-log(-x)"),
    "acosh": ("log(x)", None),
    "cbrt": ("x^(1/3)", "-(-x)^(1/3)"),
    "lambertw": ("log(x)", None),
    "wrightomega": ("x", "exp(x)"),
    "gamma": ("exp(x*log(x))", None),
    "lgamma": ("x*log(x)", None),
    "digamma": ("log(x)", None),
    "polygamma": ("-cospi(n)*gamma(n)/x^n", None),
    "erfc": ("exp(-x^2)", None),
    "erfcx": ("1/(x*sqrt(pi))", "exp(x^2)"),
    "ndtr": (None, "exp(-x^2/2)"),
    "log_ndtr": ("-exp(-x^2/2)", "-x^2/2"),
    "dawsn": ("1/(2*x)", "1/(2*x)"),
    "besseli": ("exp(x)", "cospi(n)*exp(-x)"),
    "besselk": ("exp(-x)", None),
    "besseli_scaled": ("1/sqrt(2*pi*x)", None),
    "besselk_scaled": ("sqrt(pi/(2*x))", None),
    "airyai": (f"exp(-{_AIRY})", None),
    "airyaiprime": (f"-exp(-{_AIRY})", None),
    "airybi": (f"exp({_AIRY})", None),
    "airybiprime": (f"exp({_AIRY})", None),
    "expi": ("exp(x)", "-exp(x)"),
    "expint": ("exp(-x)", None),
    "gammaincc": ("exp(-x)", None),
    "ellipe": (None, "sqrt(-x)"),
}

# Identities that split off a constant limit, so that it can cancel against a constant beside it.
LEVELS: dict[str, tuple[str | None, str | None]] = {
    "erf": ("1 - erfc(x)", "erfc(-x) - 1"),
    "erfc": (None, "2 - erfc(-x)"),
    "ndtr": ("1 - ndtr(-x)", None),
    "sigmoid": ("1 - sigmoid(-x)", None),
    "tanh": ("1 - 2*sigmoid(-2*x)", "2*sigmoid(2*x) - 1"),
    "expm1": (None, "exp(x) - 1"),
}

_AT_WHOLE_NUMBERS = {  # as x tends to p = 0, -1, -2, …
    "gamma": "cospi(p)/(gamma(1 - p)*(x - p))",
    "lgamma": "-log(abs(x - p))",
    "digamma": "-1/(x - p)",
    "polygamma": "-cospi(n)*gamma(n + 1)/(x - p)^(n + 1)",
}
_AT_ONE_POINT = {
    ("log1p", -1): "log(1 + x)",
    ("atanh", 1): "-log(1 - x)/2",
    ("atanh", -1): "log(1 + x)/2",
    ("erfinv", 1): "sqrt(-log(1 - x))",
    ("erfinv", -1): "-sqrt(-log(1 + x))",
    ("ndtri", 0): "-sqrt(-2*log(x))",
    ("ndtri", 1): "sqrt(-2*log(1 - x))",
    ("ellipk", 1): "-log(1 - x)/2",
    ("zeta", 1): "1/(x - 1)",
    ("hurwitz_zeta", 1): "1/(x - 1)",
    ("expi", 0): "log(abs(x))",
    ("ci", 0): "log(x)",
}
# At the order that gives each a logarithm. At other orders, `at_zero.py` has their powers.
_LOGARITHMS_AT_ZERO = {
    ("besselk", 0): "-log(x)",
    ("besselk_scaled", 0): "-log(x)",
    ("bessely", 0): "2/pi*log(x)",
    ("expint", 1): "-log(x)",
}


def beside_pole(name: str, parameters: tuple[object, ...], p: int) -> str | None:
    """As x tends to the whole number p, if the function has no bound there."""
    if p <= 0 and name in _AT_WHOLE_NUMBERS:
        return _AT_WHOLE_NUMBERS[name]
    logarithms = (text for (own, n), text in _LOGARITHMS_AT_ZERO.items() if (own, (n,), 0) == (name, parameters, p))
    return next(logarithms, _AT_ONE_POINT.get((name, p)))
