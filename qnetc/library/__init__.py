"""The built-in pieces: ordinary specs, which are built and proved like any other whenever a host needs one."""

from copy import deepcopy
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from qnetc.errors import InputError

_ENTRIES = YAML(typ="safe", pure=True).load(files(__name__).joinpath("specs.yaml").read_text("utf-8"))
NAMES: tuple[str, ...] = tuple(sorted(_ENTRIES))
ORDERED = "polygamma"  # the one function that takes an order
HIGHEST_ORDER = 8
ORDERS = range(HIGHEST_ORDER + 1)


def name_of_order(n: int) -> str:
    return f"{ORDERED}_{n}"


def spec_of(name: str, dtype: str = "float32", n: int = 1) -> dict[str, Any]:
    """The spec of one of `NAMES`, in float32 or float64. `n` is the order of polygamma."""
    if name == ORDERED and n not in ORDERS:
        cause = f"the built-in {name} has the orders 0 to {HIGHEST_ORDER}, not {n}"
        raise InputError(cause, hint=f"add a spec with `name: {name_of_order(n)}`")
    entry = deepcopy(_ENTRIES["digamma" if (name, n) == (ORDERED, 0) else name])
    own = {key: entry.pop(key) for key in ("float32", "float64")}[dtype]
    names = {"name": name_of_order(n), "let": {"n": n}} if name == ORDERED else {"name": name}
    return {**names, **entry, **own, "dtype": dtype, "outside": "ieee"}
