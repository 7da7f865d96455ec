"""Reads the points at which to run a model."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qnetc.core.spec.wording import listed
from qnetc.errors import InputError, Place
from qnetc.readers.files import LineRange
from qnetc.readers.tables.heads import find_names
from qnetc.readers.tables.table import as_table, data_columns, load


def read_points(path: str | os.PathLike[str], columns: int, names: Sequence[str]) -> np.ndarray:
    """[rows, columns] float64, NaN and infinities included: by `names` if the header has them, else in order."""
    table = as_table(load(Path(path), LineRange()), Place(str(path)), names)
    found = find_names(names, table.header)
    if len(found) == columns and all(len(matches) == 1 for matches in found):
        return table.numbers([matches[0] for matches in found])
    chosen = data_columns(table, columns)
    hint = f"name the columns {listed(names)} in a header" if len(names) == columns else ""
    if len(chosen) != columns:
        raise InputError(f"the table has {len(chosen)} columns, but the model takes {columns}", table.file, hint)
    if len(found) == columns and any(matches and k not in matches for k, matches in zip(chosen, found, strict=True)):
        raise InputError("the header names only some of the inputs, and in another order", table.file, hint)
    return table.numbers(chosen)
