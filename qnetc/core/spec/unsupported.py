"""What people paste from other languages that formulas do not have, and what to write in its place."""

import re
from collections.abc import Collection

from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

_REAL = "formulas have no complex numbers: write the real and the imaginary part as two outputs"
_BRANCH = "write where(condition, a, b)"
_NOT_CODE = "write only the formula itself, and name its variables under domain"
_SUMS = "write Sum(term, (n, first, last)), or Product, with constant ends"
_NO_LATEX = "LaTeX is not read: write \\frac{a}{b} as (a)/(b) and \\sin as sin"
_INTEGRAL = "write integrate(formula, (t, a, b))"
NO_TEXT = "formulas hold no quoted text; write diff(f, x) for a derivative"


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {word: hint for words, hint in table.items() for word in words.split()}


_CALLS = _by_word(
    {
        "nsum fsum prod nprod cumsum mean dot range": _SUMS,
        "re im real imag conj conjugate complex arg angle": _REAL,
        "comb binom": "write binomial(n, k)",
        "if iff ifelse select": _BRANCH,
        "interp interp1 interp1d cubicspline": "put the samples under `tables`, and call that table by its name",
        "polyval poly1d": "write the terms out, or use polynomial: {coefficients: [...]}, in ascending order",
        "quad trapz trapezoid": _INTEGRAL,
        "fsolve brentq findroot nsolve fzero": "write solve(equation, y, low, high)",
        "limit": "write the formula alone: a removable singularity takes its limit",
        "rational fraction": "write a/b, which is exact",
        "float double float32 float64 mpf array asarray tensor": "write its argument alone; `dtype` sets the precision",
        "rand randn random": "a target must have one value at each point, so it cannot be random",
    }
)
_NAMES = _by_word(
    {
        "i I j J": _REAL,
        "nan NaN": "a Piecewise with no branch for a point is undefined there",
        "inf Inf oo infinity": "an infinity may only end a domain, an integral or a clip",
        "EulerGamma euler_gamma": "write -digamma(1) for Euler's constant",
        "return def function": _NOT_CODE,
    }
)
# Letters that other languages join to a number, as in 1.0f, 1d-3 and 0x10.
_SUFFIXES = {
    "[fFlL]": "a number takes no suffix but the f of C's 1.0f",
    "[dD][0-9]*": "an exponent takes e: write 1e-3 for Fortran's 1d-3",
    "[xX][0-9a-fA-F]+": "numbers are decimal, and a product needs *",
}
_SYMBOLS = _by_word(
    {
        "!": "write factorial(n), and `not` before a condition",
        "\\ $": _NO_LATEX,
        ";": "a formula is one expression: separate arguments with commas, and name its parts under let",
        "'": NO_TEXT,
        "?": _BRANCH,
        ":": f"{_NOT_CODE}; a function takes no prefix such as std::",
        "#": "a comment belongs outside the formula's quotes",
        "@": "formulas hold numbers, not matrices or handles: write * for a product",
        "°": "angles are in radians: write radians(30)",
        "∫": _INTEGRAL,
        "∑ ∏": _SUMS,
    }
)
_DOTTED = 100  # the most characters on either side of a dot that are read for its message


def hint_for_call(name: str) -> str:
    """Empty unless the name is that of a well-known function that formulas lack."""
    return _CALLS.get(name.lower(), "")


def hint_for_name(name: str, place: Place) -> str:
    """Likewise, for a name that is not declared."""
    follows_number = place.column > 1 and re.search(r"[0-9]\.?$", place.excerpt[: place.column - 1][-2:])
    suffixes = (hint for pattern, hint in _SUFFIXES.items() if follows_number and re.fullmatch(pattern, name))
    return next(suffixes, _NAMES.get(name, ""))


def unexpected(text: str, at: int, variables: Collection[str], place: Place) -> InputError:
    """For the character at that index of a formula, which starts no token."""
    if text[at] == "." and (after := re.match(r"([^\W\d][\w.]*)(\()?", text[at + 1 : at + _DOTTED])):
        before = re.split(r"[^\w.]", text[max(at - _DOTTED, 0) : at])[-1]
        last = after[1].split(".")[-1]
        if last in ("real", "imag"):
            return InputError(f"unexpected '.{last}' in the formula", place, _REAL)
        if before[:1].isalpha() and before not in variables:
            hint = "formulas are not run as code, so only their own functions can be called, with or without a prefix"
            hint = f"{hint} such as np." if after[2] else "give its value a name under let"
            return InputError(f"unknown name {quoted(f'{before}.{after[1]}')}", place, hint)
        if after[2] and last not in variables:
            hint = "write a function before its arguments, as in exp(x) or norm.cdf(x, loc, scale), and * for a product"
            return InputError(f"a value has no methods, such as {quoted(last)}", place, hint)
    hint = "write * for a product" if text[at] == "." else _SYMBOLS.get(text[at], "")
    return InputError(f"unexpected {quoted(text[at])} in the formula", place, hint)
