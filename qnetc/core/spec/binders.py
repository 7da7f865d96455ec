"""The calls that bind a name of their own: `solve`, `integrate`, `Sum` and `Product`."""

from typing import NamedTuple

from qnetc.core.spec.schema import Syntax
from qnetc.errors import InputError

BINDERS = {
    "solve": "solve", "integrate": "integral", "integral": "integral", "nintegrate": "integral",
    "sum": "sum", "summation": "sum", "product": "product",
}  # fmt: skip
INDEXED = ("sum", "product")
_USAGE = {
    "solve": ("an equation, its unknown and two ends", "write solve(y*exp(y) == x, y, 0, 10)"),
    "integral": ("a formula, and its variable with two limits", "write integrate(exp(-t^2), (t, 0, x))"),
    "sum": ("a term, and its index with two ends", "write Sum(x^n, (n, 0, 5))"),
    "product": ("a factor, and its index with two ends", "write Product(x + n, (n, 1, 5))"),
}


class Binder(NamedTuple):
    op: str
    body: Syntax
    name: str
    low: Syntax
    high: Syntax


def is_binder(syntax: Syntax) -> bool:
    return syntax.op == "call" and syntax.name.lower() in BINDERS


def read_binder(call: Syntax) -> Binder:
    op, rest = BINDERS[call.name.lower()], call.args[1:]
    if len(rest) == 1 and rest[0].op == "tuple":
        rest = rest[0].args
    if len(rest) != 3 or rest[0].op != "name":
        raise InputError(f"{call.name} takes {_USAGE[op][0]}", call.place, _USAGE[op][1])
    return Binder(op, call.args[0], rest[0].name, rest[1], rest[2])
