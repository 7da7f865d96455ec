"""A kernel on CuPy's arrays, on their own device and its current stream."""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from qnetc.artifact.adapters.for_cuda import HALVES, Memory, fill
from qnetc.artifact.origin import Callee
from qnetc.errors import InputError


def call(kernel: Callee, given: Sequence[Any]) -> cupy.ndarray:
    own, arrays = kernel.signature, [x for x in given if isinstance(x, cupy.ndarray)]
    if not all(isinstance(x, cupy.ndarray | int | float | np.number) for x in given):
        raise InputError("beside a CuPy array, each variable is one too, or a number", hint="use cupy.asarray")
    if own.codes:
        raise InputError("an integer model has a kernel only for the CPU", hint="use x.get()")
    if len({x.device.id for x in arrays}) > 1:
        raise InputError("these arrays are on different devices")
    if any(x.dtype.kind == "c" for x in arrays):
        raise InputError("a kernel takes real numbers, and this array is complex")
    dtypes = {x.dtype.name for x in arrays}
    dtype = dtypes.pop() if len(dtypes) == 1 else "float32" if dtypes <= {"float32", *HALVES} else "float64"
    working = own.working_dtype(dtype if dtype in ("float32", *HALVES) else "float64")
    stored = dtype if dtype in HALVES and len(arrays) == len(given) else working  # a number would be rounded
    with (device := arrays[0].device):
        xs = [x.astype(stored, copy=False) if isinstance(x, cupy.ndarray) else cupy.full((), x, stored) for x in given]
        try:
            xs = list(own.in_form(xs, lambda x: [x[..., k] for k in range(own.inputs)], _stacked))
            y = cupy.empty(own.shape_of_result(own.points_of([x.shape for x in xs], np.broadcast_shapes)), stored)
        except ValueError as error:
            raise InputError(f"these arrays do not fit together: {error}") from None
        fill(kernel, stored, list(map(_memory, xs)), _memory(y), device.id, cupy.cuda.get_current_stream().ptr)
        return y.astype(dtype, copy=False) if dtype in HALVES else y


def _stacked(xs: Sequence[cupy.ndarray]) -> cupy.ndarray:
    return cupy.stack(cupy.broadcast_arrays(*xs), -1)


def _memory(x: cupy.ndarray) -> Memory:
    return Memory(x.data.ptr, x.shape, x.strides)
