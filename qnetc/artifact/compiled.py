"""One proved model as machine code, and its call on arrays. It loads ONNX only when the graph must be read."""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from qnetc.artifact.points import Variables, read_arrays, with_mask
from qnetc.artifact.report import Report
from qnetc.backends.c import instruction_sets
from qnetc.backends.c.loaded import Native
from qnetc.backends.c.printed import MOST_ARGUMENTS, Printed
from qnetc.errors import InputError

if TYPE_CHECKING:
    import onnx

_WORK_A_THREAD = 2**22  # statements times points; less is done sooner than a thread wakes
_CORES = os.cpu_count() or 1
_FLOATS = {float, np.float32, np.float64}


class Compiled:
    """It is also the origin of a kernel that has just this dtype."""

    def __init__(self, graph: bytes, report: Report, source: Printed | None = None) -> None:
        """`source` is the graph as it was printed for this processor, if that is known."""
        self.graph, self.report = graph, report
        self.source = source or self._printed()
        self.native = Native(self.source)
        self.dtypes = (self.native.dtype.name,)
        self._variables = Variables(self.native.inputs, self.native.dtype, self.model)

    def compiled(self, dtype: str) -> "Compiled":
        return self

    def model(self) -> "onnx.ModelProto":
        import onnx

        return onnx.load_model_from_string(self.graph)

    def _printed(self) -> Printed:
        from qnetc.backends.c.native import source_of

        return source_of(self.model(), instruction_sets.current())

    def __str__(self) -> str:
        from qnetc.artifact.summary import summary

        return summary(self.model(), self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        """The graph travels, and is compiled for the processor that receives it."""
        return Compiled, (self.graph, self.report)

    def run(self, arrays: tuple[Any, ...], out: Any, threads: Any, named: dict[str, Any]) -> np.ndarray:
        native = self.native
        if out is None and threads is None and not named:
            if (point := self._at_one_point(arrays)) is not None:
                return point
        elif out is not None or threads is not None:
            out, threads, named = self._options(arrays, {"out": out, "threads": threads}, named)
        sources, shape, mask = read_arrays(arrays, named, self._variables)
        sources = [x if x.flags.c_contiguous and x.flags.aligned else x.copy() for x in sources]
        shape = shape if native.outputs == 1 else (*shape, native.outputs)
        y = out if out is not None and self._can_fill(out, shape, sources) else np.empty(shape, native.dtype)
        if threads is not None and (parts := self._parts(y.size // native.outputs, threads)) > 1:
            self._run_in_threads(sources, y, parts)
        elif len(sources) == 1:
            native.rows(y.size // native.outputs, _address(sources[0]), _address(y))
        else:
            self._runner(sources, y)(0, y.size // native.outputs)
        if out is None:
            return with_mask(y, mask)
        if out is not y:
            out[...] = with_mask(y, mask)
        return out

    def _options(
        self, arrays: tuple[Any, ...], options: dict[str, Any], named: dict[str, Any]
    ) -> tuple[Any, Any, dict[str, Any]]:
        """`out`, `threads` and the named variables. A variable of either name takes it, if the call needs that."""
        count = self._variables.count
        if len(arrays) + len(named) < count:
            own = {name: x for name, x in options.items() if x is not None and name in self._variables.names}
            if own and len(arrays) + len(named) + len(own) == count:
                if len(arrays) == 1 and not named and np.shape(arrays[0])[-1:] == (count,):
                    cause = f"{' and '.join(own)} could be a variable here, or the kernel's option"
                    raise InputError(
                        cause, hint="give each variable as an array of its own, all in order or all by name"
                    )
                named, options = named | own, options | dict.fromkeys(own)
        return options["out"], options["threads"], named

    def _at_one_point(self, arrays: tuple[Any, ...]) -> np.ndarray | None:
        """Or None if there are more. The general way would cost many times what the point does."""
        native, values, rank = self.native, [], 0
        for x in arrays:
            if type(x) in _FLOATS or type(x) is int and x.bit_length() < 64:
                values.append(x)
            elif type(x) is not np.ndarray or x.size > native.inputs or x.dtype.kind != "f":
                return None
            elif x.size == 1:
                values.append(x.item())
                rank = max(rank, x.ndim)
            elif len(arrays) == 1 and x.shape[-1] == x.size:
                values, rank = x.ravel().tolist(), x.ndim - 1
            else:
                return None
        if not len(values) == native.inputs <= MOST_ARGUMENTS:
            return None
        if native.outputs == 1:
            return np.array(native.point(*values), native.dtype, ndmin=rank)
        y = np.empty((1,) * rank + (native.outputs,), native.dtype)
        native.point(*values, native.real.from_buffer(y))
        return y

    def _can_fill(self, out: np.ndarray, shape: tuple[int, ...], sources: list[np.ndarray]) -> bool:
        """Directly, that is. A result may replace its own point, but no other."""
        if not isinstance(out, np.ndarray) or out.shape != shape or not out.flags.writeable:
            raise InputError(f"out must be a writable NumPy array of the shape {shape}")
        if not np.can_cast(self.native.dtype, out.dtype):
            raise InputError(f"out is of {out.dtype}, which cannot hold {self.native.dtype} within the bound")
        is_in_place = self.native.outputs == 1 and len(sources) == self.native.inputs
        overlaps = (np.may_share_memory(x, out) and not (is_in_place and _address(x) == _address(out)) for x in sources)
        is_plain = out.dtype == self.native.dtype and out.flags.carray and not isinstance(out, np.ma.MaskedArray)
        return is_plain and not any(overlaps)

    def _runner(self, sources: list[np.ndarray], y: np.ndarray) -> Callable[[int, int], None]:
        """What computes the points from `start` up to `stop`."""
        native, size = self.native, y.itemsize

        def run(start: int, stop: int) -> None:
            results = _address(y) + start * native.outputs * size
            if len(sources) == 1:
                native.rows(stop - start, _address(sources[0]) + start * native.inputs * size, results)
            else:
                columns = (ctypes.c_void_p * len(sources))(*[_address(x) + start * size for x in sources])
                native.columns(stop - start, columns, results)

        return run

    def _parts(self, points: int, threads: int) -> int:
        if not isinstance(threads, int | np.integer) or threads < 0:
            raise InputError(f"threads must be a whole number, or 0 for all cores, not {threads!r}")
        return min(int(threads) or _CORES, points * self.native.statements // _WORK_A_THREAD)

    def _run_in_threads(self, sources: list[np.ndarray], y: np.ndarray, parts: int) -> None:
        count, run = y.size // self.native.outputs, self._runner(sources, y)
        edges = [count * k // parts for k in range(parts + 1)]
        others = _pool(os.getpid()).map(run, edges[1:-1], edges[2:])
        run(edges[0], edges[1])
        list(others)


def _address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # far quicker than `array.ctypes`
    except (TypeError, ValueError):  # it is read-only, empty or strided
        return array.ctypes.data


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_CORES, "qnetc")
