"""Names on which libraries disagree. A module prefix decides; without one, a note says which meaning was taken."""

from qnetc.core.notes import note

DISTRIBUTION_METHODS = ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf", "pmf", "logpmf")
_IN_MODULE = {
    "math.remainder": "ieee_remainder",
    "mpmath.fmod": "mod",
    "mp.fmod": "mod",
    "mpmath.gammainc": "uppergamma",
    "mp.gammainc": "uppergamma",
    "mpmath.betainc": "mpmath.betainc",
    "mp.betainc": "mpmath.betainc",
    "torch.frac": "signed_frac",
}
_IN_C = (
    "sqrt cbrt rsqrt pow hypot exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi cospi asin acos atan atan2 "
    "sinh cosh tanh asinh acosh atanh erf erfc erfcx erfinv erfcinv tgamma lgamma j0 j1 jn y0 y1 yn "
    "fabs fmax fmin fmod floor ceil trunc rint"
)
C_NAMES = {f"{name}f": name for name in _IN_C.split()} | {"remainderf": "ieee_remainder"}
_DIVISOR = "has the sign of the divisor, as in Python; for that of the dividend, as in C and Fortran, write fmod(a, b)"
_NOTES = {
    "%": f"a % b {_DIVISOR}",
    "mod": f"mod(a, b) {_DIVISOR}",
    "remainder": "remainder(a, b) has the sign of b, as in NumPy; for that of IEEE 754 and C, write math.remainder",
    "round": "round takes a tie to the even neighbor, as in Python; C, MATLAB and spreadsheets take it away from zero",
    "heaviside": "Heaviside(0) is 1/2, as in SymPy; for another value, write Heaviside(x, value)",
    "frac": "frac(x) is x - floor(x), as in SymPy; for one with the sign of x, write torch.frac(x)",
    "gelu": "gelu is x*ndtr(x), as in PyTorch; for the default of JAX, write gelu(x, approximate='tanh')",
    "ATAN2": "ATAN2 is read as atan2(y, x); a spreadsheet's ATAN2 has x first",
}
_SETTLED_BY_A_SECOND_ARGUMENT = ("heaviside", "gelu")


def unprefixed(word: str) -> str:
    """The name by which a word such as `np.sin` is looked up. The method of a distribution keeps that name."""
    module, name = word.split(".")[-2:]
    is_method = module == "norm" or name in DISTRIBUTION_METHODS
    return f"{module}.{name}" if is_method else _IN_MODULE.get(f"{module}.{name}", name)


def note_meaning(name: str, count: int) -> None:
    """For a call with `count` arguments and no prefix."""
    name = name if name in _NOTES else name.lower()
    if name in _NOTES and not (count > 1 and name in _SETTLED_BY_A_SECOND_ARGUMENT):
        note(_NOTES[name])
