"""Reads the labels of a pandas frame or series, without importing pandas."""

from collections.abc import Collection
from typing import Any

import numpy as np

from qnetc.core.notes import note, warn
from qnetc.core.spec.schema import Samples
from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError, Place
from qnetc.readers.tables.arrays import Arrays, named_arrays, real_array
from qnetc.readers.tables.gaps import Gaps
from qnetc.readers.tables.grids import check_size, grid_from_axes
from qnetc.readers.tables.heads import clean_name
from qnetc.readers.tables.names import find_names
from qnetc.readers.tables.text_cells import cell_number


def is_labelled(content: Any) -> bool:
    return hasattr(getattr(content, "index", None), "get_level_values")


def _only_counts(labels: Any) -> bool:
    """Whether these are the row or column numbers that pandas gives by default."""
    return not any(labels.names) and np.array_equal(labels, np.arange(len(labels)))


def note_unused_index(frame: Any) -> None:
    """Unnamed whole numbers are most often what is left of the row numbers after a selection, and so no data."""
    if not _only_counts(frame.index):
        say = warn if any(frame.index.names) or frame.index.dtype.kind != "i" else note
        say("the frame's index is not used; to make it an input, name it and list it in `inputs`")


def frame_columns(content: Any, inputs: Collection[str] | None, place: Place) -> tuple[Arrays, list[str]]:
    """The columns, and after them the levels of the index that are inputs; and the names of those levels."""
    frame = content if hasattr(content, "columns") else content.to_frame(content.name or "y")
    arrays, index = named_arrays(frame, place), frame.index
    levels = {
        str(name or ("x" if index.nlevels == 1 else f"x{k + 1}")): np.asarray(index.get_level_values(k))
        for k, name in enumerate(index.names)
    }
    if inputs is not None:
        used = [name for name in levels if any(find_names(inputs, [clean_name(name)]))]
    elif any(index.names) or index.nlevels > 1 or len(arrays) == 1:
        used = [name for name, level in levels.items() if level.dtype.kind in "fiu" or len(arrays) == 1]
    else:
        used = []
    used = [name for name in used if name not in arrays]
    if not used and not set(index.names) <= set(arrays):
        note_unused_index(frame)
    elif used and inputs is None:
        say = warn if not any(index.names) and index.dtype.kind == "i" else note  # which may only number the rows
        say(f"the frame's index is read as input: {listed(used)}; `inputs` chooses otherwise")
    return arrays | {name: levels[name] for name in used}, used


def frame_matrix(frame: Any, place: Place, gaps: Gaps) -> Samples | None:
    """None if the frame has no labels of its own, so that its first row and column hold them."""
    if not hasattr(frame, "columns") or (_only_counts(frame.index) and _only_counts(frame.columns)):
        return None
    if frame.index.nlevels > 1 or any(frame.columns.unique(k).size > 1 for k in range(frame.columns.nlevels - 1)):
        raise InputError("a matrix has one level of labels on each side", place, "use `stack()` and no `layout`")
    columns = [str(label) for label in frame.columns.get_level_values(-1)]
    check_size(2, 1, len(frame) * max(len(columns) - 1, 1), place)
    rows, values, names = frame.index, real_array(frame, "", place), [frame.index.name, frame.columns.names[-1]]
    if columns and cell_number(columns[0]) is None and not frame.index.name:  # read without `index_col`
        note_unused_index(frame)
        rows, values, columns, names = values[:, 0], values[:, 1:], columns[1:], columns[0].split("/")
    labels = [cell_number(label) for label in columns]
    if None in labels:
        cause = f"the labels of the matrix's columns should be numbers, not {quoted(columns[labels.index(None)])}"
        raise InputError(cause, place)
    inputs = tuple(clean_name(str(name or "")) for name in names)
    axes = (real_array(rows, "index", place), place), (np.array(labels, float), place)
    inputs = inputs if len(inputs) == len(set(inputs) - {""}) == 2 else ("x1", "x2")
    return grid_from_axes(inputs, ("y",), axes, values[..., None], lambda _: place, gaps=gaps)
