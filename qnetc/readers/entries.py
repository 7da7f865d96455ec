"""A spec's entries before they are understood: text, lists and mappings, each with its place."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

from qnetc.core.spec import limits
from qnetc.core.spec.parser import parse_formula
from qnetc.core.spec.schema import Syntax
from qnetc.core.spec.tokens import NUMBER
from qnetc.core.spec.wording import listed, quoted, suggestion
from qnetc.errors import InputError, Place

_Choice = TypeVar("_Choice", bound=str)
_SIGNED_NUMBER = re.compile(rf"\s*[-+−]?{NUMBER}\s*")
_MOST_BITS = 7 * limits.DIGITS  # a full mantissa under a full exponent


@dataclass(frozen=True)
class Data:
    """Samples or an axis from Python, kept whole because text would be slow."""

    content: Any


@dataclass(frozen=True, eq=False)
class Entry:
    value: "str | list[Entry] | dict[str, Entry] | Data | None"
    place: Place
    key_place: Place | None = None
    source: str = ""  # the file's lines that hold a scalar

    def error(self, cause: str, hint: str = "") -> InputError:
        return InputError(cause, self.place, hint)

    def key_error(self, cause: str, hint: str = "") -> InputError:
        return InputError(cause, self.key_place or self.place, hint)

    def _wrong_form(self, what: str, form: str) -> InputError:
        if self.value is None:
            return self.key_error(f"{what} has no value", f"it should be {form}")
        found = {list: "a list", dict: "a mapping", Data: "an array"}.get(type(self.value))
        return self.error(f"{what} should be {form}, not {found or quoted(str(self.value))}")

    def text(self, what: str, form: str = "text") -> str:
        if not isinstance(self.value, str):
            raise self._wrong_form(what, form)
        return self.value

    def sequence(self, what: str, form: str = "a list") -> "list[Entry]":
        if not isinstance(self.value, list):
            raise self._wrong_form(what, form)
        return self.value

    def one_or_more(self) -> "list[Entry]":
        return self.value if isinstance(self.value, list) else [self]

    def mapping(self, what: str, form: str = "a mapping") -> "dict[str, Entry]":
        if not isinstance(self.value, dict):
            raise self._wrong_form(what, form)
        return self.value

    def fields(self, what: str, keys: Collection[str], required: Collection[str] = ()) -> "dict[str, Entry]":
        """A mapping whose keys are among `keys`."""
        fields = self.mapping(what)
        for key, entry in fields.items():
            if key not in keys:
                cut_number = entry.value is None and key[:1].isdigit()
                hint = "decimals take a point, as in 1.5" if cut_number else suggestion(key, keys)
                raise entry.key_error(f"unknown key {quoted(key)} in {what}", hint)
        for key in required:
            if key not in fields:
                raise self.error(f"{what} needs {quoted(key)}")
        return fields

    def choice(self, what: str, choices: Collection[_Choice]) -> _Choice:
        word = self.text(what, "one word")
        for choice in choices:
            if word.strip().lower().lstrip(".") == choice:  # YAML spells NaN `.nan`
                return choice
        raise self.error(f"unknown {what} {quoted(word)}", suggestion(word, choices))

    def formula(self, what: str, variables: Collection[str]) -> Syntax:
        return parse_formula(self.text(what, "a formula"), variables, self.place, source=self.source)

    def constant(self, what: str, variables: Collection[str]) -> Syntax:
        """As `formula`, except that a lone `2E-1` is a number whatever the variables."""
        is_number = _SIGNED_NUMBER.fullmatch(self.text(what, "a number or a formula"))
        return self.formula(what, () if is_number else variables)

    def number(self, what: str, constants: Mapping[str, Fraction] | None = None) -> Fraction:
        """A decimal, or simple exact arithmetic such as `1/3` or `2^-20`."""
        text = self.text(what, "a number")
        try:
            if text.lower().lstrip("+-") in (".inf", ".nan"):
                raise ValueError
            return _fold(self.formula(what, ()), constants or {}, 0)
        except (ValueError, ZeroDivisionError):
            raise self.error(f"{what} should be a finite number, not {quoted(text)}", "write it as a decimal") from None
        except OverflowError:
            raise self.error(f"{what} passes the limit of {limits.DIGITS:,} digits") from None

    def non_negative(self, what: str) -> Fraction:
        number = self.number(what)
        if number < 0:
            raise self.error(f"{what} cannot be negative")
        return number

    def count(self, what: str, most: int) -> int:
        number = self.number(what)
        if number.denominator != 1 or number < 1:
            raise self.error(f"{what} should be a whole number from 1 to {most:,}")
        if number > most:
            raise self.error(f"{what} passes the limit of {most:,}")
        return int(number)

    def plain(self) -> Any:
        """The entry as JSON values."""
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [entry.plain() for entry in self.value]
        return self.value


def add_field(fields: dict[str, Entry], key: Entry, value: Entry) -> None:
    name = key.text("a key")
    if name in fields:
        first = fields[name].key_place
        hint = f"it first appears on line {first.line}" if first and first.line else ""
        raise key.error(f"duplicate key {quoted(name)}", hint)
    fields[name] = replace(value, key_place=key.place)


Fields = dict[str, Entry]  # a mapping whose keys are checked


def one_each(entry: Entry, what: str, names: tuple[str, ...], required: Collection[str]) -> Fields:
    """Entries in the order of `names`, from a mapping, from a list, or from a lone value for a lone name."""
    if isinstance(entry.value, dict):
        fields = entry.fields(what, dict.fromkeys(names), required)
        return {name: fields[name] for name in names if name in fields}
    parts = entry.one_or_more()
    if len(parts) != len(names):
        raise entry.error(f"{what} needs one number for each of {listed(names)}", "give them by name, as a mapping")
    return dict(zip(names, parts, strict=True))


class Budget:
    """Counts a spec as it is with its shared parts written out, so that aliases cannot multiply it."""

    def __init__(self) -> None:
        self.entries = self.characters = 0

    def spend(self, place: Place, depth: int, entries: int = 1, characters: int = 0) -> None:
        self.entries += entries
        self.characters += characters
        if depth > limits.SPEC_DEPTH:
            raise InputError(f"the spec's lists and mappings pass the nesting limit of {limits.SPEC_DEPTH}", place)
        if self.entries > limits.SPEC_ENTRIES:
            raise InputError(f"the spec passes the limit of {limits.SPEC_ENTRIES:,} entries", place)
        if self.characters > limits.SPEC_CHARACTERS:
            raise InputError(f"the spec passes the limit of {limits.SPEC_CHARACTERS:,} characters", place)


def _fold(syntax: Syntax, constants: Mapping[str, Fraction], depth: int) -> Fraction:
    if syntax.op == "number":
        return syntax.value
    if syntax.op == "name" and syntax.name in constants:
        return constants[syntax.name]
    if depth > 8 or len(syntax.args) > 8 or syntax.op not in ("neg", "inv", "*", "+", "^"):
        raise ValueError
    value, *others = (_fold(argument, constants, depth + 1) for argument in syntax.args)
    for other in others:
        if syntax.op != "^":
            value = value * other if syntax.op == "*" else value + other
        elif other.denominator != 1:
            raise ValueError
        elif _bits(value) * abs(other) > _MOST_BITS:
            raise OverflowError
        else:
            value **= other.numerator
        if _bits(value) > _MOST_BITS:
            raise OverflowError
    return -value if syntax.op == "neg" else 1 / value if syntax.op == "inv" else value


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def integer_text(number: int, place: Place) -> str:
    if number.bit_length() > 4 * limits.DIGITS:
        raise InputError(f"a number passes the limit of {limits.DIGITS:,} digits", place)
    return str(Decimal(number))  # unlike str(int), this takes any number of digits
