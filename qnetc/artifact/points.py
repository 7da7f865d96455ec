"""The arrays that a model or a kernel is called with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qnetc.errors import InputError


def read_arrays(arrays: Sequence[Any], width: int, dtype: np.dtype) -> tuple[list[np.ndarray], tuple[int, ...]]:
    """Either one array for each variable, all of one shape, or one array of rows; and the shape of the points."""
    if len(arrays) == 1 == width and type(x := arrays[0]) is np.ndarray and x.dtype is dtype:  # the common call
        return [x], x.shape
    try:
        typed = [np.asarray(array).astype(dtype, casting="same_kind", copy=False) for array in arrays]
        if len(typed) == width:
            if width > 1 and len(shapes := {array.shape for array in typed}) > 1:
                typed = [np.broadcast_to(array, np.broadcast_shapes(*shapes)) for array in typed]
            return typed, typed[0].shape
    except (TypeError, ValueError) as error:
        raise InputError(f"these are not arrays of real numbers that fit together: {error}") from None
    except RuntimeError as error:  # such as a tensor that needs gradients, whose message names the mend
        raise InputError(f"this cannot be read as an array: {error}") from None
    if len(typed) != 1 or typed[0].shape[-1:] != (width,):
        raise InputError(f"the model takes {width} arrays, or one whose last axis has length {width}")
    return typed, typed[0].shape[:-1]
