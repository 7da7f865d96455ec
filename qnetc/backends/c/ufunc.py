"""A real NumPy ufunc over kernels, made through NumPy's C interface."""

import ctypes
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from numpy._core import _multiarray_umath

from qnetc.backends.c.cache import library_of
from qnetc.backends.c.compiler import FLAGS
from qnetc.backends.c.loaded import Native, address_of
from qnetc.backends.c.printed import included

MOST_OPERANDS = 64  # NumPy's limit on inputs and outputs together
_NO_IDENTITY = -1
_OF_PYTHON = ("PyGILState_Ensure", "PyGILState_Release", "PyErr_Occurred", "PyObject_CallNoArgs", "Py_DecRef")
_borrowed: list[object] = []  # NumPy copies nothing that a ufunc is made from


class _Loop(ctypes.Structure):
    """As in ufunc.h."""

    _fields_ = [
        *((name, ctypes.c_void_p) for name in ("rows", "columns")),
        *((name, ctypes.c_ssize_t) for name in ("inputs", "outputs", "first", "taken")),
        *((name, ctypes.c_ssize_t) for name in ("size", "given_size", "result_size", "is_prepared")),
        ("prepare", ctypes.py_object),
        *((name, ctypes.c_void_p) for name in _OF_PYTHON),
    ]


def make_ufunc(
    name: str, native_of: Callable[[str], Native], results: Mapping[str, str], inputs: int, outputs: int, taken: range
) -> np.ufunc:
    """It gives the outputs in `taken`. `native_of` is asked for the code of a dtype when that is first needed.

    `results` has the dtype of the outputs for each of the kernel's own.
    """

    def prepare(loop: _Loop, dtype: str) -> None:
        native = native_of(dtype)
        loop.rows, loop.columns = address_of(native.rows), address_of(native.columns)

    # NumPy takes the first loop that its arrays fit into, and never narrows them by itself.
    pairs = [(own, own) for own in sorted(results)] + [("float64", "float32")] * (list(results) == ["float32"])
    loops, types = [], list[int]()
    for given, own in pairs:
        sizes = (np.dtype(dtype).itemsize for dtype in (own, given, results[own]))
        loops.append(loop := _Loop(None, None, inputs, outputs, taken.start, len(taken), *sizes))
        loop.prepare = partial(prepare, loop, own)
        for function in _OF_PYTHON:
            setattr(loop, function, address_of(getattr(ctypes.pythonapi, function)))
        types += [np.dtype(given).num] * inputs + [np.dtype(results[own]).num] * len(taken)
    pointers = ctypes.c_void_p * len(loops)
    parts = pointers(*[_inner_loop()] * len(loops)), pointers(*map(ctypes.addressof, loops)), bytes(types)
    _borrowed.append((loops, parts, text := name.encode()))
    return _from_loops()(*parts, len(loops), inputs, len(taken), _NO_IDENTITY, text, None, 0)


@cache
def _inner_loop() -> int | None:
    return address_of(library_of(included("ufunc.h"), (*FLAGS, "-lm")).qnetc_loop)


@cache
def _from_loops() -> Any:
    """`PyUFunc_FromFuncAndData`, which is entry 1 in the table of NumPy's C interface."""
    pointer, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
    opened = ctypes.PYFUNCTYPE(ctypes.POINTER(pointer), ctypes.py_object, text)
    table = opened(("PyCapsule_GetPointer", ctypes.pythonapi))(_multiarray_umath._UFUNC_API, None)
    return ctypes.PYFUNCTYPE(ctypes.py_object, pointer, pointer, text, *[number] * 4, text, text, number)(table[1])
