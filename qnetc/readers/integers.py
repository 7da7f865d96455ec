"""The integer dtypes, and the keys that do not go with them."""

from qnetc.core.spec.schema import DTYPES, INTEGERS, IntegerTypes, Tolerance
from qnetc.readers.entries import Entry, Fields

_SIDES = ("input", "output")
_ONLY = {"outside": ("clamp",), "norm": ("max",), "method": ("auto", "cells"), "activation": ("relu",)}


def integer_types(entry: Entry) -> IntegerTypes | None:
    """Of the `dtype` key; None if it names no integers."""
    if isinstance(entry.value, dict):
        sides = entry.fields("dtype", _SIDES, required=_SIDES)
        return IntegerTypes(*(sides[side].choice(f"the dtype of the {side}", INTEGERS) for side in _SIDES))
    word = entry.choice("dtype", DTYPES)
    return IntegerTypes(word, word) if word in INTEGERS else None


def require_suited_to_integers(fields: Fields, kind: str, inputs: int, tolerance: Tolerance | None) -> None:
    if kind in ("radial", "callable") or inputs > 2:
        raise fields["dtype"].error("an integer dtype needs a formula or a table of one or two inputs")
    for key, choices in _ONLY.items():
        if key in fields and fields[key].text(key).strip().lower() not in choices:
            raise fields[key].error(f"with an integer dtype, {key} can only be {' or '.join(choices)}")
    if tolerance and tolerance.ulps:
        raise fields["tolerance"].error("integers have no ulps", "give the tolerance in codes, as abs")
