"""The arrays that a model or a kernel is called with.

Whatever reads graphs or labels is imported only where a call needs it, so that `qnetc.special` starts without it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from qnetc.errors import InputError

if TYPE_CHECKING:
    import onnx

NUMBERS = frozenset({float, int, np.float32, np.float64})


@dataclass
class Variables:
    """What a model takes. The names are read only when a call needs them, since that reads the whole stored spec."""

    count: int
    dtype: np.dtype
    read_names: Callable[[], tuple[str, ...]]

    @classmethod
    def of(cls, model: "onnx.ModelProto") -> "Variables":
        from onnx.helper import tensor_dtype_to_np_dtype

        tensor = model.graph.input[0].type.tensor_type
        return cls(tensor.shape.dim[1].dim_value, tensor_dtype_to_np_dtype(tensor.elem_type), lambda: _names(model))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.read_names()


def _names(model: "onnx.ModelProto") -> tuple[str, ...]:
    """The coordinates of a radial function have none, and their order does not matter."""
    from qnetc.artifact.record import read_record

    record = read_record(model, "the model")
    return record.spec.inputs if record and not record.spec.dimension else ()


def read_arrays(
    arrays: Sequence[Any], named: Mapping[str, Any], variables: Variables
) -> tuple[list[np.ndarray], tuple[int, ...], np.ndarray | None]:
    """Either one array for each variable, all of one shape, or one array of rows; and the shape of the points.

    Last comes the mask of the points, if any array has one. A masked value is NaN in the arrays, or the code 0.
    """
    width, dtype, masks = variables.count, variables.dtype, []
    if len(arrays) == 1 == width and not named and type(x := arrays[0]) is np.ndarray and x.dtype is dtype:
        return [x], x.shape, None  # the common call
    try:
        if named or not all(map(is_plain, arrays)):
            from qnetc.artifact.labels import by_variable, require_aligned

            if named or len(arrays) == 1:
                arrays = by_variable(arrays, named, variables.names)
            require_aligned(arrays)
            arrays = list(map(_as_array, arrays))
            masks = [np.ma.getmaskarray(x) for x in arrays if isinstance(x, np.ma.MaskedArray)]
        if dtype.kind in "iu":
            typed = [as_codes(np.ma.filled(x, 0) if masks else np.asarray(x), dtype) for x in arrays]
        else:
            typed = [np.asarray(x).astype(dtype, casting="same_kind", copy=False) for x in arrays]
        if masks and dtype.kind not in "iu":
            typed = [np.where(np.ma.getmask(x), dtype.type(np.nan), y) for x, y in zip(arrays, typed, strict=True)]
        if len(typed) == width:
            if width > 1 and len(shapes := {array.shape for array in typed}) > 1:
                typed = [np.broadcast_to(array, np.broadcast_shapes(*shapes)) for array in typed]
            shape = typed[0].shape
            return typed, shape, np.broadcast_to(reduce(np.logical_or, masks), shape) if masks else None
    except (TypeError, ValueError) as error:
        raise InputError(f"these are not arrays of real numbers that fit together: {error}") from None
    except RuntimeError as error:  # such as a tensor that needs gradients, whose message names the mend
        raise InputError(f"this cannot be read as an array: {error}") from None
    if len(typed) != 1 or typed[0].shape[-1:] != (width,):
        from qnetc.core.spec.wording import listed

        hint = f"its variables are {listed(variables.names)}" if variables.names else ""
        raise InputError(f"the model takes {width} arrays, or one whose last axis has length {width}", hint=hint)
    return typed, typed[0].shape[:-1], np.asarray(masks[0].any(axis=-1)) if masks else None


def as_codes(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """No value may change: NumPy's own cast would drop a fraction, and wrap what is too large."""
    if np.can_cast(x.dtype, dtype):
        return x.astype(dtype, copy=False)
    if x.dtype.kind not in "iuf":
        raise InputError(f"the model takes codes of {dtype}, and this array holds {x.dtype}")
    with np.errstate(invalid="ignore"):
        codes = x.astype(dtype)
    if (differs := codes != x).any():
        limits = np.iinfo(dtype)
        hint = f"they are the whole numbers from {limits.min} to {limits.max}"
        raise InputError(f"the model takes codes of {dtype}, and {x[differs].flat[0]} is none", hint=hint)
    return codes


def host_arrays(
    arrays: Sequence[Any], named: Mapping[str, Any], inputs: Sequence["onnx.ValueInfoProto"]
) -> tuple[Any, ...]:
    """One argument for each of a host's inputs, in their order. A frame's column may fill an input of [rows, 1]."""
    from qnetc.artifact.labels import by_variable, require_aligned
    from qnetc.core.spec.wording import listed
    from qnetc.readers.tables.arrays import column_labels

    names = [value.name for value in inputs]
    shapes = [[dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in inputs]
    is_frame = len(arrays) == 1 and not isinstance(arrays[0], Mapping) and column_labels(arrays[0]) is not None
    # A lone input for a matrix of features takes a whole frame, even if one of its columns has the same name.
    if named or not (is_frame and len(inputs) == 1 and shapes[0][1:] not in ([], [1])):
        arrays = by_variable(arrays, named, names)
    if len(arrays) != len(inputs):
        raise InputError(f"the model takes one array for each of: {', '.join(names)}")
    require_aligned(arrays, broadcast=False)
    parts = (x if isinstance(x, list | tuple) else [x] for x in arrays)
    if masked := [name for name, rows in zip(names, parts, strict=True) if any(map(_is_masked, rows))]:
        cause = f"{listed(masked)} has masked values, and a host may mix them into any of its results"
        raise InputError(cause, hint="leave those rows out, or choose their values with .filled()")
    return tuple(
        np.asarray(x)[:, None] if is_frame and shape[1:] == [1] and np.ndim(x) == 1 else x
        for x, shape in zip(arrays, shapes, strict=True)
    )


def with_mask(y: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """All the outputs of a masked point are masked."""
    if mask is None:
        return y
    mask = np.broadcast_to(mask[..., None] if y.ndim > mask.ndim else mask, y.shape)
    return np.ma.MaskedArray(y, mask.copy(), fill_value=0 if y.dtype.kind in "iu" else y.dtype.type(np.nan))


def is_plain(array: Any) -> bool:
    """A quick test for the arguments that have neither labels nor a mask."""
    if type(array) is np.ndarray:
        return array.dtype.names is None
    return type(array[0] if type(array) is list and array else array) in NUMBERS


def _is_masked(array: Any) -> bool:
    return isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array)


def _as_array(content: Any) -> np.ndarray:
    """Keeps a mask, also those of a list of masked arrays."""
    if isinstance(content, list | tuple) and any(issubclass(t, np.ma.MaskedArray) for t in set(map(type, content))):
        return np.ma.stack(content)
    return np.asanyarray(content)
