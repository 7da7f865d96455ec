"""Printed C as machine code in this process."""

import ctypes
from typing import Any

import numpy as np

from qnetc.backends.c import instruction_sets
from qnetc.backends.c.cache import library_of
from qnetc.backends.c.compiler import FLAGS
from qnetc.backends.c.printed import MOST_ARGUMENTS, Printed


class Native:
    """`rows`, `columns` and `point` are the C functions that the printer writes. A call releases the GIL."""

    def __init__(self, source: Printed) -> None:
        """The source must be printed for the current instruction set."""
        library = library_of(source.text, FLAGS + instruction_sets.current().flags)
        self.inputs, self.outputs, self.dtype = source.inputs, source.outputs, source.storage.dtype
        self.statements, self.result = source.statements, source.result
        given: Any = np.ctypeslib.as_ctypes_type(self.dtype)
        result: Any = np.ctypeslib.as_ctypes_type(self.result)
        if source.storage.size:
            storage = (ctypes.c_char * source.storage.nbytes).in_dll(library, "qnetc_storage")
            ctypes.memmove(storage, source.storage.ctypes.data, source.storage.nbytes)
        on_arrays = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p)
        self.rows = on_arrays(("qnetc_rows", library))
        self.columns: Any = on_arrays(("qnetc_columns", library)) if self.inputs > 1 else None
        arguments = [given] * self.inputs if self.inputs <= MOST_ARGUMENTS else [ctypes.POINTER(given)]
        signature: Any = (result, *arguments) if self.outputs == 1 else (None, *arguments, ctypes.POINTER(result))
        self.point = ctypes.CFUNCTYPE(*signature)(("qnetc_point", library))

    def __call__(self, x: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        """From [batch, inputs] to [batch, outputs]. A given `y` is contiguous, and apart from x."""
        x = np.require(x, self.dtype, ["C", "A"]).reshape(len(x), self.inputs)
        y = np.empty((len(x), self.outputs), self.result) if y is None else y
        self.rows(len(x), x.ctypes.data, y.ctypes.data)
        return y


def address_of(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value
