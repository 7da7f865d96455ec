"""The built-in pieces: ordinary specs, which are built and proved like any other when they are first needed."""

from copy import deepcopy
from importlib.resources import files
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from qnetc.errors import InputError

_ENTRIES = YAML(typ="safe", pure=True).load(files(__name__).joinpath("specs.yaml").read_text("utf-8"))
NAMES: tuple[str, ...] = tuple(sorted(_ENTRIES))
ORDERED = "polygamma"  # the one function that takes an order
HIGHEST_ORDER = 8
ORDERS = range(HIGHEST_ORDER + 1)
# Below zero these orders are so steep at their zeros that the absolute part of the tolerance must be so many times as
# large. That is still about a thirtieth of what one ulp of x changes there.
_STEEP_AT_ZEROS = {6: 600, 8: 160_000}
# What SciPy, NumPy or PyTorch also call some of them. `qnetc.special` has one kernel under all the names of a function.
OTHER_NAMES = {
    "gammaln": "lgamma",
    "psi": "digamma",
    "sigmoid": "expit",
    "arctan": "atan",
    **{kind: f"bessel_{kind}" for kind in ("j0", "j1", "y0", "y1")},
    **{kind: f"modified_bessel_{kind}" for kind in ("k0", "k1")},
    **{f"{kind}e": f"scaled_modified_bessel_{kind}" for kind in ("k0", "k1")},
    **{f"modified_bessel_{kind}": kind for kind in ("i0", "i1")},
    **{f"scaled_modified_bessel_{kind}": f"{kind}e" for kind in ("i0", "i1")},
}
# The functions whose derivative is built in too. That of digamma is the first order.
SLOPES = {"lgamma": "digamma", "digamma": ORDERED, "softplus": "expit"}
# These derivatives cannot be enclosed as far as their functions, since their terms cancel. Beyond, they give NaN.
_SLOPE_DOMAINS = {"gamma": [0, "inf"], "erfcx": ["-inf", 1e6], "i0e": [-1e6, 1e6], "i1e": [-1e6, 1e6]}


def name_of_order(n: int) -> str:
    return f"{ORDERED}_{n}"


def function_named(name: str) -> tuple[str, int] | None:
    """The function and the order of the built-in piece of that name, such as erf or polygamma_3."""
    if name in NAMES and name != ORDERED:
        return name, 0
    return next(((ORDERED, n) for n in ORDERS if name == name_of_order(n)), None)


def defined_on(name: str) -> tuple[float, float]:
    """Where one of `NAMES` has real values, which may be further than its piece goes."""
    low, high = _ENTRIES[name].get("defined_on", _ENTRIES[name]["domain"]["x"])
    return float(low), float(high)


def spec_of(name: str, dtype: str = "float32", n: int = 1) -> dict[str, Any]:
    """The spec of one of `NAMES`, in float32 or float64. `n` is the order of polygamma."""
    if name == ORDERED and n not in ORDERS:
        cause = f"the built-in {name} has the orders 0 to {HIGHEST_ORDER}, not {n}"
        raise InputError(cause, hint=f"add a spec with `name: {name_of_order(n)}`")
    entry = deepcopy(_ENTRIES["digamma" if (name, n) == (ORDERED, 0) else name])
    entry.pop("defined_on", None)
    own = {key: entry.pop(key) for key in ("float32", "float64")}[dtype]
    if name == ORDERED and n in _STEEP_AT_ZEROS:
        own["tolerance"]["negative"]["abs"] *= _STEEP_AT_ZEROS[n]
    if dtype == "float64" and np.finfo(np.longdouble).eps == np.finfo(np.float64).eps:
        own["tolerance"] |= _provable_in_doubles(own["tolerance"])
        if negative := own["tolerance"].get("negative"):
            own["tolerance"]["negative"] = {key: 10 * size for key, size in negative.items()}
    names = {"name": name_of_order(n), "let": {"n": n}} if name == ORDERED else {"name": name}
    return {**names, **entry, **own, "dtype": dtype, "outside": "ieee"}


def spec_for_slopes(name: str, dtype: str, n: int) -> dict[str, Any]:
    """The spec whose `diff` gives the derivatives of one of `NAMES`."""
    spec = spec_of(name, dtype, n)
    return spec | {"domain": {"x": _SLOPE_DOMAINS.get(name, spec["domain"]["x"])}}


def _provable_in_doubles(tolerance: dict[str, Any]) -> dict[str, Any]:
    """Where long double is a double, a proof's own roundings leave room for 1e-13: of max(1, |f|), if `abs` counts."""
    if isinstance(absolute := tolerance.get("abs", 0), float) and absolute > np.finfo(np.float64).tiny ** 0.5:
        return {"rel": max(tolerance.get("rel", 0), 5e-14), "abs": max(absolute, 5e-14)}
    return {"rel": max(tolerance.get("rel", 0), 1e-13), "abs": absolute}
