"""What the ufuncs of NumPy and SciPy are called in formulas."""

import numpy as np
from scipy import special

_ALIKE = """
    sqrt cbrt square reciprocal exp exp2 exp10 expm1 log log2 log10 log1p logaddexp hypot sign heaviside
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh radians degrees deg2rad rad2deg
    floor ceil trunc rint floor_divide fmod expit logit log_expit exprel xlogy xlog1py
    gamma gammaln loggamma betaln erf erfc erfcx erfinv erfcinv ndtr ndtri log_ndtr
    j0 j1 y0 y1 i0 i1 k0 k1 i0e i1e k0e k1e jv yv yn iv kv kn ive kve ellipk ellipe ellipkm1 exp1 expi expn dawsn
    gammainc gammaincc gammaincinv gammainccinv betainc betaincc betaincinv stdtr stdtrit voigt_profile
    hyp1f1 hyp2f1 wrightomega eval_chebyt eval_chebyu eval_legendre eval_hermite
"""
COMPARISONS = {
    "less": "{} < {}", "less_equal": "{} <= {}", "greater": "{} > {}", "greater_equal": "{} >= {}",
    "equal": "{} == {}", "not_equal": "{} != {}",
}  # fmt: skip
LOGIC = {
    "logical_and": "{} and {}", "logical_or": "{} or {}", "logical_xor": "logical_xor", "logical_not": "not {}",
    "bitwise_and": "{} and {}", "bitwise_or": "{} or {}", "bitwise_xor": "logical_xor", "invert": "not {}",
}  # fmt: skip
FORMS = {name: name for name in _ALIKE.split()} | {
    "add": "{} + {}", "subtract": "{} - {}", "multiply": "{}*{}", "divide": "{}/{}", "true_divide": "{}/{}",
    "negative": "-{}", "power": "{}^{}", "float_power": "{}^{}", "remainder": "mod", "absolute": "abs", "fabs": "abs",
    "maximum": "Max", "fmax": "Max", "minimum": "Min", "fmin": "Min", "psi": "digamma", "binom": "binomial",
    "_riemann_zeta": "zeta", "_zeta": "zeta", "_spherical_jn": "spherical_jn", "_spherical_yn": "spherical_yn",
}  # fmt: skip
SEVERAL = {
    "airy": ("airyai", "airyaiprime", "airybi", "airybiprime"),
    "sici": ("Si", "Ci"),
    "fresnel": ("fresnels", "fresnelc"),
}


def name_of(ufunc: np.ufunc) -> str:
    """Empty for someone else's ufunc, whatever it calls itself."""
    homes = (np, special, getattr(special, "_ufuncs", None))
    return ufunc.__name__ if any(getattr(home, ufunc.__name__, None) is ufunc for home in homes) else ""
