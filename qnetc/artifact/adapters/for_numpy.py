"""A kernel on NumPy arrays: with masks, `out=`, `where=` and threads, and with rows as one array."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from qnetc.artifact.origin import Callee
from qnetc.artifact.points import Variables, read_arrays, with_mask
from qnetc.backends.c.loaded import Native
from qnetc.backends.c.ufunc import MOST_OPERANDS
from qnetc.errors import InputError

_WORK_A_THREAD = 2**23  # statements times points; less is done sooner than a thread wakes
_CORES = os.cpu_count() or 1


def call(kernel: Callee, arrays: Sequence[Any], out: Any, where: Any, threads: int) -> np.ndarray:
    own = kernel.signature
    dtype = np.dtype(own.dtypes[0] if len(own.dtypes) == 1 else dtype_for(arrays))
    sources, points, mask = read_arrays(arrays, {}, Variables(own.inputs, dtype, lambda: own.variables))
    shape, dtype = own.shape_of_result(points), np.dtype(own.codes or dtype)
    if out is not None:
        _require_room(out, shape, dtype)
    chosen = ... if where is None else _chosen(where, points)
    is_elementwise = own.outputs == 1 and len(sources) == own.inputs
    is_direct = out is not None and where is None and _can_fill(out, dtype, sources, is_elementwise)
    fill(kernel, sources, y := out if is_direct else np.empty(shape, dtype), threads)
    if out is None:
        return with_mask(y, mask)
    if not is_direct:
        out[chosen] = with_mask(y, mask)[chosen]
    return out


def fill(kernel: Callee, sources: Sequence[np.ndarray], y: np.ndarray, threads: int) -> None:
    """`sources` are one array of rows, or one for each input. They have one of the kernel's dtypes; y is contiguous."""
    native = kernel.compiled(kernel.signature.working_dtype("float32" if y.itemsize == 4 else "float64")).native
    points = y.shape if native.outputs == 1 else y.shape[:-1]
    parts = threads_for(native, count := y.size // native.outputs, threads)
    if len(sources) == native.inputs and native.inputs + native.outputs <= MOST_OPERANDS:
        ufunc = kernel.ufunc_of(range(native.outputs))
        results = [y] if native.outputs == 1 else [y[..., k] for k in range(native.outputs)]
        if parts == 1:
            ufunc(*sources, *results)
            return
        # The first axis that is long enough to be cut evenly keeps the parts apart in memory.
        axis = next((k for k, size in enumerate(points) if size >= 16 * parts), points.index(max(points)))
        operands = [*(np.broadcast_to(x, points) for x in sources), *results]
        run, shares = ufunc, [np.array_split(x, parts, axis) for x in operands]
    else:
        is_apart = len(sources) == native.inputs
        rows = np.stack(np.broadcast_arrays(*sources), axis=-1) if is_apart else sources[0]
        matrices = rows.reshape(count, native.inputs), y.reshape(count, native.outputs)
        if parts == 1:
            native(*matrices)
            return
        run, shares = native, [np.array_split(x, parts) for x in matrices]  # type: ignore[assignment]
    others = _pool(os.getpid()).map(run, *(share[1:] for share in shares))
    run(*(share[0] for share in shares))
    list(others)


def threads_for(native: Native, points: int, most: int) -> int:
    return max(1, min(most, points * native.statements // _WORK_A_THREAD))


def count_of(threads: Any) -> int:
    if not isinstance(threads, int | np.integer) or threads < 0:
        raise InputError(f"threads must be a whole number, or 0 for all cores, not {threads!r}")
    return int(threads) or _CORES


def dtype_for(arrays: Iterable[Any]) -> str:
    """As in SciPy: float32 if all the arrays are, else float64. Python's numbers follow the arrays beside them."""
    are_single = [_is_single(x) for x in arrays if type(x) not in (int, float)]
    return "float32" if are_single and all(are_single) else "float64"


def _is_single(x: Any) -> bool:
    try:
        dtype = x.dtype if isinstance(getattr(x, "dtype", None), np.dtype) else np.asarray(x).dtype
    except (TypeError, ValueError, RuntimeError):  # reading it for the call then says why
        return False
    return dtype.type is np.float32


def _require_room(out: Any, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if not isinstance(out, np.ndarray) or out.shape != shape or not out.flags.writeable:
        raise InputError(f"out must be a writable NumPy array of the shape {shape}")
    if not np.can_cast(dtype, out.dtype):
        hint = "float32 arrays are computed in float32, and so is everything by kernel.astype('float32')"
        cause = f"out is of {out.dtype}, which cannot hold {dtype} within the bound"
        raise InputError(cause, hint=hint if dtype.kind == "f" else "")


def _chosen(where: Any, points: tuple[int, ...]) -> np.ndarray:
    try:
        return np.broadcast_to(np.asarray(where).astype(bool, casting="safe"), points)
    except (TypeError, ValueError):
        raise InputError(f"where must be booleans that broadcast to the shape {points}") from None


def _can_fill(out: np.ndarray, dtype: np.dtype, sources: Sequence[np.ndarray], is_elementwise: bool) -> bool:
    """Directly, that is. A result may replace its own point, but no other."""
    overlaps = (np.may_share_memory(x, out) and not (is_elementwise and x is out) for x in sources)
    return type(out) is np.ndarray and out.dtype == dtype and out.flags.carray and not any(overlaps)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_CORES, "qnetc")
