"""Each placeholder's name, and the operators of torch.ops.aten that it stands for.

Other aliases, and functions such as mvlgamma and xlog1py, are decomposed to these.
"""

from typing import Any

_BESSEL = ("bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "airy_ai")
_MODIFIED_BESSEL = ("i0e", "i1", "i1e", *(f"modified_bessel_{kind}" for kind in ("i0", "i1", "k0", "k1")))
_SCALED_BESSEL = ("scaled_modified_bessel_k0", "scaled_modified_bessel_k1")

OPERATORS = {
    # The exporter has no translation of these.
    **{name: (name,) for name in ("lgamma", "digamma", "polygamma", "erfinv", "i0")},
    **{name: (f"special_{name}",) for name in (*_BESSEL, *_MODIFIED_BESSEL, *_SCALED_BESSEL, "ndtri")},
    # It writes these as formulas that lose every digit in the tail, or near zero.
    **{name: (name, f"special_{name}") for name in ("erfc", "expm1", "log1p")},
    **{name: (f"special_{name}",) for name in ("erfcx", "ndtr", "log_ndtr")},
}

# Through Erf, and through erfc, erfcx and log1p. A caller of `translation_table()` may have pieces for just those.
EXPORTED_BY_PYTORCH = ("ndtr", "log_ndtr")

# Pieces for operators of two operands, unless the caller gives one. They cover what can be proved in some ten seconds.
_GAMMA = {"domain": {"a": [0.5, 50], "x": [0, 500]}, "tolerance": 1e-5}
_ZETA = {"domain": {"x": [1.1, 10], "q": [0.5, 100]}, "tolerance": {"abs": 1e-5, "rel": 1e-5}}
PIECES_OF_TWO: tuple[dict[str, Any], ...] = (
    {"name": "igamma", "function": "gammainc(a, x)", **_GAMMA},
    {"name": "igammac", "function": "gammaincc(a, x)", **_GAMMA},
    {"name": "zeta", "function": "zeta(x, q)", **_ZETA},
)
