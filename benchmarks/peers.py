"""The fastest ways that others offer to evaluate a function, each as a call on given points."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnx import helper
from scipy import special

from benchmarks.measure import runner
from qnetc.backends.c import instruction_sets
from qnetc.backends.c.compiler import FLAGS, compile_library
from qnetc.errors import InputError

Peer = tuple[str, Callable[[], object]]

_TORCH = {"lgamma": torch.lgamma, "j0": torch.special.bessel_j0, "tanh": torch.tanh, "log": torch.log, "sin": torch.sin}
_OPERATORS = ("erf", "tanh", "log", "sin")
_LOOP = """
#include <stddef.h>
typedef {real} vector __attribute__((vector_size({size}), aligned(4)));
vector {symbol}(vector);
void run(size_t n, const vector *x, vector *y) {{ for (size_t i = 0; i < n; i++) y[i] = {symbol}(x[i]); }}
"""


def on_arrays(name: str) -> np.ufunc:
    return getattr(np, name, None) or getattr(special, name.replace("lgamma", "gammaln"))


def peers_of(name: str, x: np.ndarray, threads: int) -> Iterator[Peer]:
    """Only PyTorch and onnxruntime use more than one thread. Each call allocates its result, as a kernel's does."""
    torch.set_num_threads(threads or os.cpu_count())
    yield "PyTorch", partial(_TORCH.get(name) or getattr(torch.special, name), torch.from_numpy(x))
    yield "NumPy" if hasattr(np, name) else "SciPy", partial(on_arrays(name), x)
    if name in _OPERATORS:
        kind = helper.np_dtype_to_tensor_dtype(x.dtype)
        ends = ([helper.make_tensor_value_info(side, kind, ["batch"])] for side in "xy")
        graph = helper.make_graph([helper.make_node(name.capitalize(), ["x"], ["y"])], name, *ends)
        with suppress(InputError):  # it has no float64 Erf
            model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
            yield "onnxruntime", partial(runner(model, threads), x)
    size = instruction_sets.current().vector_bytes
    for library, loop in _vector_loops(name, x.dtype, size) if x.nbytes >= size > 0 else ():
        yield library, partial(_looped, loop, x, x.nbytes // size)


def _looped(loop: Callable[..., None], x: np.ndarray, vectors: int) -> np.ndarray:
    y = np.empty_like(x)
    loop(vectors, *(ctypes.byref(ctypes.c_char.from_buffer(array)) for array in (x, y)))
    return y


@cache
def _vector_loops(name: str, dtype: np.dtype, size: int) -> list[tuple[str, Callable[..., None]]]:
    """SLEEF's quickest variant and glibc's libmvec, where they are installed and have the function."""
    own, lanes, single, loops = instruction_sets.current(), size // dtype.itemsize, dtype == np.float32, []
    sleef = f"Sleef_{name}{'f' if single else 'd'}{lanes}_u{{}}"
    mangled = f"_ZGV{ {64: 'e', 32: 'd', 16: 'n'}[size] }N{lanes}v_{name}{'f' * single}"
    for label, file, symbols in (
        ("SLEEF", "libsleef.so.3", [sleef.format(35), sleef.format(10)]),
        ("libmvec", "libmvec.so.1", [mangled]),
    ):
        with suppress(OSError, StopIteration), TemporaryDirectory() as folder:
            library = ctypes.CDLL(file, ctypes.RTLD_GLOBAL)
            symbol = next(symbol for symbol in symbols if hasattr(library, symbol))
            text = _LOOP.format(real="float" if single else "double", size=size, symbol=symbol)
            loop = ctypes.CDLL(str(compile_library(text, FLAGS + own.flags, Path(folder)))).run
            loop.argtypes, loop.restype = [ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p], None
            loops.append((label, loop))
    return loops
