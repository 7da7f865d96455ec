"""Which columns a spec's `inputs` and `outputs` choose, and what they are named."""

import re
from collections import Counter
from collections.abc import Sequence

from qnetc.core.spec import limits
from qnetc.core.spec.wording import listed, quoted, suggestion
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Fields
from qnetc.readers.tables.gaps import Gaps
from qnetc.readers.tables.grids import Names
from qnetc.readers.tables.names import find_names
from qnetc.readers.tables.table import CellTable
from qnetc.readers.tables.text_cells import CellRows

_COLUMN_NUMBER = re.compile(r"[0-9]{1,9}")


def cell_table(rows: CellRows, fields: Fields, key: str, gaps: Gaps, axes: Names = ()) -> CellTable:
    wanted = _wanted_names(fields) - set(axes)
    return CellTable(rows, wanted, gaps=gaps, keys=lambda header: chosen_columns(fields, key, header))


def _wanted_names(fields: Fields) -> set[str]:
    """The names of columns that the spec uses."""
    columns = [part.value for key in ("inputs", "outputs") if key in fields for part in fields[key].one_or_more()]
    names = {name for name in columns if isinstance(name, str) and not _COLUMN_NUMBER.fullmatch(name)}
    parents = [*fields["checks"].one_or_more()] if "checks" in fields else []
    parents += [fields["smoothness"]] if "smoothness" in fields else []
    by_name = [child for parent in parents if isinstance(parent.value, dict) for child in parent.value.values()]
    for entry in by_name + ([fields["domain"]] if "domain" in fields else []):
        if isinstance(entry.value, dict):
            names.update(entry.value)
    if "scale" in fields and isinstance(fields["scale"].value, dict):
        names.update(name for name in fields["scale"].value if not _COLUMN_NUMBER.fullmatch(name))
    return names


def default_names(letter: str, count: int) -> Names:
    return (letter,) if count == 1 else tuple(f"{letter}{k + 1}" for k in range(count))


def column_names(header: Sequence[str], columns: Sequence[int], letter: str, place: Place) -> Names:
    defaults = default_names(letter, len(columns))
    names = tuple(header[column] or default for column, default in zip(columns, defaults, strict=True))
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} columns are named {quoted(name)}", place, "give each its own name")
    return names


def chosen_columns(fields: Fields, key: str, header: Sequence[str]) -> list[int]:
    if key not in fields:
        return []
    parts = fields[key].one_or_more()
    if not 1 <= len(parts) <= limits.OUTPUTS:
        raise fields[key].error(f"`{key}` should list from 1 column to the limit of {limits.OUTPUTS:,}")
    columns: list[int] = []
    words = [part.text(f"each of `{key}`", "a column's name or number") for part in parts]
    for part, word, named in zip(parts, words, find_names(words, header), strict=True):
        matches = set(named)
        if _COLUMN_NUMBER.fullmatch(word) and 1 <= int(word) <= len(header):
            matches.add(int(word) - 1)
        if len(matches) > 1:
            raise part.error(f"{quoted(word)} could mean columns {listed(str(k + 1) for k in sorted(matches))}")
        if not matches:
            hint = f"give a column's number, from 1 to {len(header)}"
            if any(header) and not _COLUMN_NUMBER.fullmatch(word):
                hint = suggestion(word, [name for name in header if name])
            raise part.error(f"the table has no column {quoted(word)}", hint)
        if matches & set(columns):
            raise part.error(f"`{key}` lists the column {quoted(word)} twice")
        columns.append(matches.pop())
    return columns


def roles_of(fields: Fields, header: Sequence[str]) -> tuple[list[int], list[int]]:
    inputs, outputs = chosen_columns(fields, "inputs", header), chosen_columns(fields, "outputs", header)
    if both := set(inputs) & set(outputs):
        raise fields["outputs"].error(f"column {min(both) + 1} is both an input and an output")
    return inputs, outputs
