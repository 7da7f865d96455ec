"""The points at which the built-in functions are timed."""

import numpy as np

from qnetc import library

# Where programs mostly call each function.
USUAL = {
    "airy_ai": (-20, 10),
    **dict.fromkeys(("atan", "dawsn", "expit", "mish", "silu", "sinc", "softplus"), (-10, 10)),
    **dict.fromkeys(("bessel_j0", "bessel_j1", "i0e", "i1e"), (0, 50)),
    **dict.fromkeys(("bessel_y0", "bessel_y1", "scaled_modified_bessel_k0", "scaled_modified_bessel_k1"), (0.01, 50)),
    **dict.fromkeys(("digamma", "exp1", "gamma", "modified_bessel_k0", "modified_bessel_k1", "polygamma"), (0.01, 20)),
    "erf": (-4, 4),
    "erfc": (-4, 9),
    "erfcx": (-4, 30),
    "erfinv": (-1, 1),
    **dict.fromkeys(("expm1", "gelu"), (-5, 5)),
    **dict.fromkeys(("i0", "i1"), (-20, 20)),
    "lgamma": (0.01, 100),
    "log1p": (-0.9, 50),
    "log_ndtr": (-10, 8),
    **dict.fromkeys(("logit", "ndtri"), (0, 1)),
    "ndtr": (-8, 8),
}
FUNCTIONS = [name for name in library.NAMES if name not in library.OTHER_NAMES]  # polygamma is of order 1
KINDS = ("usual", "every magnitude", "mixed")
_RARE_SHARE = 0.01


def points(name: str, kind: str, dtype: str, count: int) -> np.ndarray:
    """Usual ones are uniform. Those of every magnitude have the same signs, and uniform exponents from the least
    normal float to the domain's end. In a mix, one in a hundred is of those.
    """
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    usual = rng.uniform(*USUAL[name], count)
    if kind == "usual":
        return usual.astype(dtype)
    low, high = (min(abs(float(end)), float(info.max) / 2) or 1 for end in library.spec_of(name, dtype)["domain"]["x"])
    spread = np.copysign(np.exp2(rng.uniform(info.minexp, np.log2(np.where(usual < 0, low, high)))), usual)
    return np.where(rng.random(count) < (_RARE_SHARE if kind == "mixed" else 1), spread, usual).astype(dtype)
