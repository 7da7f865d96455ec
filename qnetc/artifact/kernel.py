"""A function as machine code, as Python sees it: one compiled model for each dtype that it computes in."""

import ctypes
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from qnetc.artifact.compiled import Compiled
from qnetc.artifact.report import Report
from qnetc.backends.c.loaded import Native
from qnetc.errors import InputError

_BUFFER: Any = ctypes.c_char * 0  # passed as its address


class Origin(Protocol):
    """Where a kernel's models come from. It can be pickled, and `str` describes it."""

    @property
    def dtypes(self) -> tuple[str, ...]:
        """One, or both with the default first."""

    def compiled(self, dtype: str) -> Compiled: ...


class Kernel:
    """Proved machine code. `report` is what was proved, and `ctypes` the C function of one point.

    With several `dtypes`, each is built on its first use. Those two are the first's; `astype` has the other.
    """

    def __init__(self, origin: Origin, name: str) -> None:
        self._origin, self.dtypes, self.__name__ = origin, origin.dtypes, name
        self._compiled: dict[str, Compiled] = {}
        self._elementwise: dict[np.dtype, Native] = {}  # those of one input and one output

    def compiled(self, dtype: str) -> Compiled:
        """It takes no lock. Builds take turns anyway, and threads that meet here go on with the same model."""
        if dtype not in self._compiled:
            native = self._compiled.setdefault(dtype, self._origin.compiled(dtype)).native
            if native.inputs == 1 == native.outputs:
                self._elementwise[native.dtype] = native
        return self._compiled[dtype]

    def astype(self, dtype: Any) -> "Kernel":
        """The kernel that computes everything in that one of `dtypes`."""
        try:
            name = np.dtype(dtype).name
        except TypeError:
            name = repr(dtype)
        if name not in self.dtypes:
            raise InputError(f"this kernel computes in {' and '.join(self.dtypes)}, not in {name}")
        return Kernel(self.compiled(name), self.__name__)

    @property
    def report(self) -> Report:
        return self.compiled(self.dtypes[0]).report

    @property
    def ctypes(self) -> Any:
        return self.compiled(self.dtypes[0]).native.point

    def __repr__(self) -> str:
        return f"<qnetc.Kernel {self._origin}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._origin, self.__name__)

    def __call__(self, /, *arrays: Any, out: Any = None, threads: Any = None, **named: Any) -> np.ndarray:
        """Takes the variables as a `Model` does.

        The result has the shape of the points, with one more axis at the end if there are several outputs. It is
        written to `out`, if that is given. Up to `threads` threads share large arrays; 0 is one for each core.
        """
        if out is None and threads is None and not named and len(arrays) == 1 and type(x := arrays[0]) is np.ndarray:
            native = self._elementwise.get(x.dtype)
            if native and x.size > 1 and x.flags.carray:  # the common call
                y = np.empty(x.shape, native.dtype)
                native.rows(y.size, _BUFFER.from_buffer(x), _BUFFER.from_buffer(y))
                return y
        dtype = self.dtypes[0] if len(self.dtypes) == 1 else dtype_for((*arrays, *named.values()))
        return (self._compiled.get(dtype) or self.compiled(dtype)).run(arrays, out, threads, named)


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
