"""Turns a Python mapping into the entries that the same spec would have in a file."""

import os
import sys
from collections.abc import Collection, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from qnetc.core.spec.tokens import as_table
from qnetc.errors import InputError, Place
from qnetc.readers.declarations import declared_by
from qnetc.readers.entries import Budget, Data, Entry, add_field, integer_text

_LABEL_KEYS = ("name", "inputs", "outputs")


def entries_from_python(spec: Mapping[Any, Any], label: str) -> Entry:
    declared = declared_by(
        str(_as_label(name))
        for key in ("domain", "let")
        if isinstance(spec.get(key), Mapping)
        for name in spec[key]
        if not isinstance(name, int)
    )
    if isinstance(spec.get("tables"), Mapping):
        declared |= {as_table(str(name)) for name in spec["tables"]}
    return _Converter(label, declared).entry(spec, ())


def _as_label(value: Any) -> Any:
    """A SymPy symbol that names something is no formula, and need not be declared."""
    return value.name if "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Symbol) else value


def _is_function(value: Any) -> bool:
    """Some SymPy expressions can be called too, but they are formulas."""
    return callable(value) and not ("sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic))


def _has_header(rows: Any) -> bool:
    """Such rows are read as they would be if they stood in a spec file."""
    first = rows[0] if isinstance(rows, list | tuple) and rows else None
    return isinstance(first, list | tuple) and any(isinstance(cell, str) for cell in first)


class _Converter:
    def __init__(self, label: str, declared: Collection[str]) -> None:
        self.label, self.declared, self.budget = label, declared, Budget()

    def entry(self, value: Any, keys: tuple[str, ...]) -> Entry:
        place = Place(f"{self.label}[{keys[0][:40]}]" if keys else self.label)
        self.budget.spend(place, len(keys))
        if value is None:
            return Entry(None, place)
        own = keys[2:] if keys[:1] == ("tables",) else keys  # a table has the keys of a spec
        if own == ("samples",) and not isinstance(value, str | os.PathLike) and not _has_header(value):
            return Entry(Data(value), place)
        if keys == ("callable",) or keys[:1] == ("function",) and len(keys) <= 2 and _is_function(value):
            return Entry(Data(value), place)
        if len(own) == 2 and own[0] == "axes" and not isinstance(value, str | Mapping):
            return Entry(Data(value), place)
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return self.entry(value[()], (*keys, ""))
        if isinstance(value, Mapping):
            fields: dict[str, Entry] = {}
            for key, item in value.items():
                name = self._scalar(_as_label(key), place, len(keys))
                add_field(fields, name, self.entry(item, (*keys, name.text("a key"))))
            return Entry(fields, place)
        if isinstance(value, list | tuple | range | np.ndarray):
            return Entry([self.entry(item, (*keys, "")) for item in value], place)
        return self._scalar(_as_label(value) if own and own[0] in _LABEL_KEYS else value, place, len(keys))

    def _scalar(self, value: Any, place: Place, depth: int) -> Entry:
        text = self._text(value, place)
        self.budget.spend(place, depth, 0, len(text))
        try:
            text.encode()
        except UnicodeError:
            raise InputError("the text holds a code that is no character", place) from None
        return Entry(text, place)

    def _text(self, value: Any, place: Place) -> str:
        if isinstance(value, str | bool | float | Decimal | np.floating | np.bool_):
            return str(value)
        if isinstance(value, int | np.integer):
            return integer_text(int(value), place)
        if isinstance(value, Fraction):
            numerator = integer_text(value.numerator, place)
            return numerator if value.denominator == 1 else f"{numerator}/{integer_text(value.denominator, place)}"
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, np.dtype) or value is np.float32 or value is np.float64:
            return np.dtype(value).name
        if "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic):
            from qnetc.readers.from_sympy import sympy_text

            return sympy_text(value, self.declared, place)
        hint = "give a formula as text or as a SymPy expression, or a callable as `function`" if callable(value) else ""
        raise InputError(f"a spec cannot hold a value of type {type(value).__name__}", place, hint)
