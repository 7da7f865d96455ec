"""A kernel on the arrays of pandas, xarray, Dask and their like. They take over its ufunc, and so align their labels,
keep them, and stay lazy.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qnetc.artifact.origin import Callee, Signature
from qnetc.artifact.points import as_codes
from qnetc.backends.c.ufunc import MOST_OPERANDS
from qnetc.errors import InputError
from qnetc.readers.tables.frames import is_labelled


def operands(signature: Signature, arrays: Sequence[Any]) -> list[Any] | None:
    """One for each input; or None if they must be read as plain arrays, as a single row is."""
    if signature.inputs >= MOST_OPERANDS:
        return None
    if len(arrays) == signature.inputs:
        return _with_same_column([_unmasked(x) for x in arrays])
    shape = np.shape(rows := arrays[0])
    if len(arrays) > 1 or len(shape) < 2 or shape[-1] != signature.inputs:
        return None
    return [
        (rows.iloc if is_labelled(rows) else rows)[:, k] if len(shape) == 2 else rows[..., k] for k in range(shape[-1])
    ]


def call(kernel: Callee, arrays: Sequence[Any]) -> Any:
    """Several outputs come as a tuple, as those of `numpy.modf` do, where a last axis would need a label."""
    inputs, outputs = kernel.signature.inputs, kernel.signature.outputs
    is_lazy = any(hasattr(type(x), "__dask_graph__") and x.__dask_graph__() is not None for x in arrays)
    try:
        arrays = [_in_codes(x, kernel.signature.dtypes[0]) for x in arrays] if kernel.signature.codes else arrays
        if outputs == 1 or not is_lazy and inputs + outputs <= MOST_OPERANDS:
            return kernel.ufunc_of(range(outputs))(*arrays)
        # Dask takes only ufuncs of one output.
        results = tuple(kernel.ufunc_of(range(k, k + 1))(*arrays) for k in range(outputs))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"these are not arrays of real numbers that fit together: {error}") from None
    return results if is_labelled(results[0]) or hasattr(results[0], "dims") else np.stack(results, axis=-1)


def _in_codes(x: Any, dtype: str) -> Any:
    """An array of another type is read at once, to see that all its values are codes."""
    if isinstance(own := getattr(x, "dtype", None), np.dtype) and np.can_cast(own, dtype):
        return x
    codes = as_codes(np.asarray(x), np.dtype(dtype))
    return x.astype(dtype) if hasattr(x, "astype") else codes


def _unmasked(x: Any) -> Any:
    """These libraries mark a missing value by NaN."""
    return np.where(np.ma.getmask(x), np.nan, x.data) if isinstance(x, np.ma.MaskedArray) else x


def _with_same_column(arrays: list[Any]) -> list[Any]:
    """Frames of one column each are paired whatever its name. pandas would align the names, and give only NaN."""
    frames = [x for x in arrays if is_labelled(x) and x.ndim == 2]
    if len(frames) < 2 or any(frame.shape[1] != 1 for frame in frames):
        return arrays
    return [x.set_axis(frames[0].columns, axis=1) if is_labelled(x) and x.ndim == 2 else x for x in arrays]
