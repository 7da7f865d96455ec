"""Matches names to the columns of a header or a frame."""

import re
from collections.abc import Callable, Iterable, Sequence

from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError, Place
from qnetc.readers.tables.heads import clean_name, holds_units

_BRACKETED_UNIT = re.compile(r"(.+?) ?[(\[{](.*)[)\]}]")
_APPENDED_UNIT = re.compile(r"(.+?)(?: ?[/,] ?| in )(.+)")
_WORD = re.compile(r"[^\W_]+")


def _without_unit(name: str) -> tuple[str, str]:
    """The quantity and its unit, if any: `T` and `K` from `T (K)`, `T [K]`, `T/K`, `T, K` or `T in K`."""
    match = _BRACKETED_UNIT.fullmatch(name[:200])
    if not match and (match := _APPENDED_UNIT.fullmatch(name[:200])) and not holds_units([match[2]]):
        match = None
    return (match[1], match[2].replace(" ", "")) if match else (name, "")


def find_names(names: Iterable[str], header: Sequence[str]) -> list[list[int]]:
    """The columns that have each name.

    Letter case counts only where it tells columns or names apart, as with t and T. Either side may add a unit, but
    where both do, the units must be the same.
    """
    wanted = [(name, *_without_unit(name)) for name in map(clean_name, names)]
    parts = [_without_unit(label) for label in header]
    by_quantity: dict[str, list[int]] = {}
    for column, (quantity, _) in enumerate(parts):
        if quantity:
            by_quantity.setdefault(quantity.casefold(), []).append(column)
    found, spellings = [], {quantity for _, quantity, _ in wanted}
    for name, quantity, unit in wanted:
        alike = by_quantity.get(quantity.casefold(), [])
        alike = [k for k in alike if parts[k][0] == quantity or parts[k][0] not in spellings]
        whole = [k for k in alike if header[k].casefold() == name.casefold()]
        fitting = [k for k in alike if not unit or parts[k][1] in ("", unit)]
        exact, same_case = [k for k in whole if header[k] == name], [k for k in fitting if parts[k][0] == quantity]
        found.append(exact or same_case or whole or fitting)
    return found


def input_columns(names: Sequence[str], header: Sequence[str], place: Place | None = None) -> list[int | None]:
    """The column of each of a model's inputs, or None where it has none. What could be read in two ways is refused.

    Where no column is to spare, an input also takes the only one that has its name as a word, such as `T_K`.
    """
    columns: list[int | None] = []
    for name, found in zip(names, find_names(names, header), strict=True):
        if len(found) > 1:
            cause = f"the input {quoted(name)} could be any of the columns {listed(header[k] for k in found)}"
            raise InputError(cause, place, "keep one of them")
        if found and found[0] in columns:
            other = names[columns.index(found[0])]
            cause = f"the column {quoted(header[found[0]])} could be {quoted(other)} or {quoted(name)}"
            raise InputError(cause, place, f"name the columns {listed(names)}")
        columns.append(found[0] if found else None)
    missing = [k for k, column in enumerate(columns) if column is None]
    free = [column for column in range(len(header)) if column not in columns] if missing else []
    for k in missing:
        (others,) = find_names([_without_unit(names[k])[0]], [header[column] for column in free])
        if others and _without_unit(names[k])[1]:
            cause = f"the column {quoted(header[free[others[0]]])} has another unit than the input {quoted(names[k])}"
            raise InputError(cause, place, "convert the values if need be, and rename the column")
    if len(free) == len(missing):
        mentions = _alike(names, missing, header, free, lambda name, words: name in words)
        if all(len(found) == 1 for found in mentions) and len({found[0] for found in mentions}) == len(missing):
            for k, (column,) in zip(missing, mentions, strict=True):
                columns[k] = column
    return columns


def suggests_other_order(names: Sequence[str], header: Sequence[str]) -> bool:
    """Whether some input resembles another column than the one in its place, as T does `temperature`."""

    def resembles(name: str, words: list[str]) -> bool:
        return any(word.casefold().startswith(name.casefold()) for word in words)

    places = range(len(names))
    return any(found and k not in found for k, found in enumerate(_alike(names, places, header, places, resembles)))


def _alike(
    names: Sequence[str],
    inputs: Iterable[int],
    header: Sequence[str],
    columns: Iterable[int],
    test: Callable[[str, list[str]], bool],
) -> list[list[int]]:
    """For each of these inputs, those of the columns whose words pass the test with its name. Units are left out."""
    words = {column: _WORD.findall(_without_unit(header[column])[0]) for column in columns}
    quantities = (_without_unit(names[k])[0] for k in inputs)
    return [[column for column in words if test(quantity, words[column])] for quantity in quantities]
