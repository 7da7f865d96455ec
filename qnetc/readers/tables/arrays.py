"""Reads samples that are numbers already: .npy and .npz files, and arrays from Python."""

import io
import math
import warnings
from collections.abc import Mapping
from inspect import getattr_static
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from qnetc.core.spec import limits
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place
from qnetc.readers.files import decoding, open_archive, read_bytes

Arrays = dict[str, np.ndarray]  # a lone array has the name ""


def read_numpy_file(path: Path, named_at: Place | None) -> Arrays:
    content, place = read_bytes(path, limits.TABLE_BYTES, named_at), Place(str(path))
    with decoding(path), warnings.catch_warnings(action="ignore"):
        if path.suffix.lower() == ".npy":
            return named_arrays(_read_npy(io.BytesIO(content), len(content), limits.TABLE_CELLS, place), place)
        arrays: Arrays = {}
        spare_cells = limits.TABLE_CELLS
        with open_archive(content, path, limits.TABLE_BYTES) as archive:
            for member in archive.infolist():
                with archive.open(member) as file:
                    array = _read_npy(file, member.file_size, spare_cells, place)
                arrays[member.filename.removesuffix(".npy")] = array
                spare_cells -= array.size
    return named_arrays(next(iter(arrays.values())) if len(arrays) == 1 else arrays, place)


def _read_npy(file: IO[bytes], size: int, most_cells: int, place: Place) -> np.ndarray:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError("the file holds pickled objects, which are never loaded", place, "save an array of floats")
    if math.prod(max(abs(length), 1) for length in shape) * len(dtype.names or [0]) > most_cells:
        raise InputError(f"an array's shape passes the limit of {limits.SAMPLES:,} samples", place)
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"the file is too short for its array of shape {shape}", place, "save it again")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def column_labels(content: Any) -> list[Any] | None:
    """The keys of the columns of a mapping, a record array, a data frame or an Arrow table; None for anything else."""
    if isinstance(content, Mapping):
        return list(content)
    if isinstance(content, np.ndarray | np.void):
        return list(content.dtype.names) if content.dtype.names else None
    # A static look keeps out the items that pandas and xarray also offer as attributes.
    attribute = next(
        (name for name in ("column_names", "columns") if getattr_static(content, name, None) is not None), None
    )
    return list(getattr(content, attribute)) if attribute else None


def named_arrays(content: Any, place: Place) -> Arrays:
    """From an array, a record array, a mapping of names to arrays, or a data frame."""
    if (names := column_labels(content)) is None:
        return {"": _as_array(content, "", place)}
    if not names:
        raise InputError("the samples hold no array", place)
    return {str(name): _as_array(content[name], str(name), place) for name in names}


def _as_array(content: Any, name: str, place: Place) -> np.ndarray:
    try:
        return np.asanyarray(content)
    except (ValueError, TypeError):
        raise InputError(f"{_called(name)} has rows of different lengths", place) from None
    except RuntimeError as error:  # such as a tensor that needs gradients
        raise InputError(f"{_called(name)} cannot be read: {error}", place) from None
    except (MemoryError, OverflowError):
        raise InputError(f"{_called(name)} passes the limit of {limits.SAMPLES:,} samples", place) from None


def _called(name: str) -> str:
    return f"the array {quoted(name)}" if name else "the array"


def real_array(content: Any, name: str, place: Place) -> np.ndarray:
    """A float64 copy, with NaN where a value is masked or None."""
    array = _as_array(content, name, place)
    if array.size > limits.TABLE_CELLS:
        raise InputError(f"{_called(name)} passes the limit of {limits.SAMPLES:,} samples", place)
    if array.dtype.kind not in "fiubOU":
        raise InputError(f"{_called(name)} should hold real numbers, not {array.dtype}", place)
    if array.dtype.kind == "O":
        array = array.copy()
        array[np.vectorize(lambda value: type(value).__name__ == "NAType", [bool])(array)] = None  # of pandas
    try:
        with np.errstate(all="ignore"):
            return np.asarray(np.ma.filled(array.astype(np.float64), np.nan))
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{_called(name)} should hold only real numbers: {str(error)[:100]}", place) from None
