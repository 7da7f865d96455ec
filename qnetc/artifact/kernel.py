"""A function as machine code, as Python sees it: one compiled model for each dtype that it computes in."""

import copyreg
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qnetc.artifact import adapters
from qnetc.artifact.compiled import Compiled
from qnetc.artifact.origin import KNOWN, Origin, Signature
from qnetc.artifact.points import NUMBERS
from qnetc.artifact.report import Report
from qnetc.backends.c.ufunc import MOST_OPERANDS, make_ufunc
from qnetc.errors import InputError

_FLOATS = (np.dtype("float32"), np.dtype("float64"))
_FEW_COLUMNS = 16


class Kernel:
    """Proved machine code. `report` is what was proved, and `ctypes` the C function of one point.

    With several `dtypes`, each is built on its first use. Those two are the first's; `astype` has the other.
    """

    def __init__(self, origin: Origin, built: dict[str, Compiled] | None = None) -> None:
        self._origin, self.signature, self._compiled = origin, origin.signature, built or {}
        self.dtypes, self.__name__ = self.signature.dtypes, self.signature.name
        self._for_cuda: dict[str, Compiled] = {}
        self._slopes: dict[int, Kernel] = {}
        self._ufuncs: dict[range, np.ufunc] = {}
        is_just_its_ufunc = self.signature.outputs == 1 and self.signature.inputs < MOST_OPERANDS
        self._own_dtypes = (np.dtype(self.dtypes[0]),) if self.signature.codes else _FLOATS
        self._unconverted_dtypes = () if self.signature.codes else tuple(map(np.dtype, self.dtypes))
        # Beside rows, a variable with the name of an option is ambiguous, and only the general way says so.
        self._most_columns = 0 if {"out", "threads"} & set(self.signature.variables) else _FEW_COLUMNS
        self._ufunc_inputs = self.signature.inputs if is_just_its_ufunc else -1
        KNOWN.setdefault(self.signature.key, self)

    def compiled(self, dtype: str) -> Compiled:
        """It takes no lock. Builds take turns anyway, and threads that meet here go on with the same model."""
        return self._compiled.get(dtype) or self._compiled.setdefault(dtype, self._origin.compiled(dtype))

    def for_cuda(self, dtype: str) -> Compiled:
        if dtype not in self._for_cuda:
            from qnetc.backends.c.launcher import require_gpu

            require_gpu()  # before long work
            self._for_cuda.setdefault(dtype, self._origin.for_cuda(dtype) or self.compiled(dtype))
        return self._for_cuda[dtype]

    def astype(self, dtype: Any) -> "Kernel":
        """The kernel that computes everything in that one of `dtypes`."""
        try:
            name = np.dtype(dtype).name
        except TypeError:
            name = repr(dtype)
        if name not in self.dtypes:
            raise InputError(f"this kernel computes in {' and '.join(self.dtypes)}, not in {name}")
        return self if len(self.dtypes) == 1 else _kernel_of(_InOneDtype(self, name))

    def diff(self, variable: str | None = None) -> "Kernel":
        """The kernel of the derivative in that variable, which PyTorch and JAX use. It is built on its first use.

        A kernel of one variable needs no name. For a radial function f it is f'(r)/r.
        """
        names = self.signature.variables
        if variable is None and len(names) <= 1:
            return self.slope(0)
        if variable not in names:
            raise InputError(f"diff takes {f'one of the variables {list(names)}' if names else 'no name here'}")
        return self.slope(names.index(variable))

    def slope(self, operand: int) -> "Kernel":
        if self.signature.codes:
            raise InputError(f"{self.signature.name} gives integers, which have no derivative")
        if operand not in self._slopes:
            self._slopes[operand] = _kernel_of(self._origin.slope(operand))
        return self._slopes[operand]

    @property
    def report(self) -> Report:
        return self.compiled(self.dtypes[0]).report

    @property
    def cuda_report(self) -> Report:
        """Of the model that serves arrays on a GPU. It has the same tolerance, and a bound of its own."""
        return self.for_cuda(self.dtypes[0]).report

    @property
    def ctypes(self) -> Any:
        return self.compiled(self.dtypes[0]).native.point

    @cached_property
    def ufunc(self) -> np.ufunc:
        """With an input for each variable, and an output for each output."""
        return self.ufunc_of(range(self.signature.outputs))

    def ufunc_of(self, outputs: range) -> np.ufunc:
        if outputs not in self._ufuncs:
            own = self.signature
            if own.inputs + len(outputs) > MOST_OPERANDS:
                raise InputError(f"a ufunc has at most {MOST_OPERANDS} inputs and outputs", hint="call the kernel")
            # pandas and Dask take a ufunc for NumPy's own if it has a name such as `power`.
            name, native_of = f"qnetc.{own.name}", lambda dtype: self.compiled(dtype).native
            results = {dtype: own.codes or dtype for dtype in own.dtypes}
            ufunc = make_ufunc(name, native_of, results, own.inputs, own.outputs, outputs)
            _makers[ufunc], self._ufuncs[outputs] = (Kernel.ufunc_of, (self, outputs)), ufunc
        return self._ufuncs[outputs]

    def __repr__(self) -> str:
        first = self._compiled.get(self.dtypes[0]) if self._origin.sends_models else None
        return f"<qnetc.Kernel {first or self._origin}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernel_of, (self._origin, dict(self._compiled) if self._origin.sends_models else None)

    def __call__(self, /, *arrays: Any, out: Any = None, where: Any = None, threads: Any = None, **named: Any) -> Any:
        """Takes the variables as a `Model` does, and gives the kind of array that it is given.

        The result has the shape of the points, with one more axis at the end if there are several outputs. It is
        written to `out`, if that is given, at the points in `where`. Up to `threads` threads share large arrays; 0 is
        one for each core.
        """
        operands = self._columns(arrays[0]) if len(arrays) == 1 < self._ufunc_inputs else arrays
        is_one_thread = threads is None or type(threads) is int and threads == 1
        if len(operands) == self._ufunc_inputs and where is None and is_one_thread and not named:
            for x in operands:
                if not (x.dtype in self._own_dtypes if type(x) is np.ndarray else type(x) in NUMBERS):
                    break
                if out is not None and not self._is_like_result(out, x):
                    break
            else:
                try:
                    return self.ufunc(*operands) if out is None else self.ufunc(*operands, out)
                except (TypeError, ValueError, OverflowError):
                    pass  # the general way says why
        return adapters.call(self, arrays, {"out": out, "where": where, "threads": threads}, named)

    def _columns(self, rows: Any) -> tuple[np.ndarray, ...]:
        """Views, which the ufunc's loop reads as the rows that they are. Many would cost more than the general way.

        So would rows of another dtype, which the loop converts column by column.
        """
        is_matrix = type(rows) is np.ndarray and rows.ndim == 2 and rows.shape[1] <= self._most_columns
        return tuple(rows.T) if is_matrix and rows.dtype in self._unconverted_dtypes else ()

    def _is_like_result(self, out: Any, x: Any) -> bool:
        """Otherwise the ufunc would broadcast to `out`, or narrow its results."""
        is_alike = type(out) is np.ndarray is type(x) and out.dtype is x.dtype and out.shape == x.shape
        return is_alike and out.dtype in self._unconverted_dtypes


def _kernel_of(origin: Origin, built: dict[str, Compiled] | None = None) -> Kernel:
    """The one that this process has already, if it does. So a worker compiles a kernel once for all its tasks."""
    kernel = KNOWN.get(origin.signature.key) or Kernel(origin)
    for dtype, compiled in (built or {}).items():
        kernel._compiled.setdefault(dtype, compiled)
    return kernel


@dataclass(frozen=True)
class _InOneDtype:
    whole: Kernel
    dtype: str
    sends_models = False

    @property
    def signature(self) -> Signature:
        return replace(self.whole.signature, key=f"{self.whole.signature.key}:{self.dtype}", dtypes=(self.dtype,))

    def __str__(self) -> str:
        return str(self.compiled(self.dtype))

    def compiled(self, dtype: str) -> Compiled:
        return self.whole.compiled(dtype)

    def for_cuda(self, dtype: str) -> Compiled:
        return self.whole.for_cuda(dtype)

    def slope(self, operand: int) -> Origin:
        return _InOneDtype(self.whole.slope(operand), self.dtype)


# NumPy pickles a ufunc as a name in a module, which ours do not have. Dask sends them to its workers.
_makers: dict[np.ufunc, tuple[Any, ...]] = {}
_by_name = copyreg.dispatch_table.get(np.ufunc, np.ufunc.__reduce__)
copyreg.pickle(np.ufunc, lambda ufunc: _makers.get(ufunc) or _by_name(ufunc))
