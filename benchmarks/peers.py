"""The fastest ways that others offer to evaluate a function, each as a call on given points."""

import ctypes
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import jax
import jax.scipy.special
import numpy as np
import torch
from onnx import helper
from scipy import special

from benchmarks import mkl
from benchmarks.measure import runner
from qnetc.backends.c import instruction_sets
from qnetc.backends.c.compiler import FLAGS, compile_library
from qnetc.errors import InputError
from qnetc.library import OTHER_NAMES

Peer = tuple[str, Callable[[], object]]

jax.config.update("jax_enable_x64", True)  # float32 arrays stay so
jax.config.update("jax_cpu_enable_async_dispatch", False)  # on one core, handing a call to another thread only costs
warnings.filterwarnings("ignore", r"os\.fork\(\) was called")  # a proof's workers never call JAX

# Those that are not under their own name in the library's module of special functions.
_IN_SCIPY = {
    "airy_ai": lambda x: special.airy(x)[0],
    "gelu": lambda x: x * special.ndtr(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "polygamma": partial(special.polygamma, 1),
    "silu": lambda x: x * special.expit(x),
    "softplus": lambda x: np.logaddexp(x, 0),
}
_IN_TORCH = {
    **{name: getattr(torch, name) for name in ("atan", "log", "sin", "tanh")},
    **{name: getattr(torch.nn.functional, name) for name in ("gelu", "mish", "silu", "softplus")},
    "polygamma": partial(torch.polygamma, 1),
    "ndtr": None,  # it is (1 + erf)/2, which has no correct digit in the tail
}
_IN_JAX = {
    **{name: getattr(jax.numpy, name) for name in ("atan", "expm1", "log", "log1p", "sin", "sinc", "tanh")},
    **{name: getattr(jax.nn, name) for name in ("mish", "silu", "softplus")},
    "gelu": partial(jax.nn.gelu, approximate=False),
    "polygamma": partial(jax.scipy.special.polygamma, 1),
    "exp1": None,  # it takes over 10 µs a point, which would be most of this benchmark's time
}
_OPERATORS = ("erf", "tanh", "log", "sin")
_LOOP = """
#include <stddef.h>
typedef {real} vector __attribute__((vector_size({size}), aligned(4)));
vector {symbol}(vector);
void run(size_t n, const vector *x, vector *y) {{ for (size_t i = 0; i < n; i++) y[i] = {symbol}(x[i]); }}
"""


def _names(name: str) -> list[str]:
    """All those of a function, its own first."""
    own = OTHER_NAMES.get(name, name)
    return [name, own, *(other for other in OTHER_NAMES if OTHER_NAMES[other] == own)]


def _found(name: str, listed: Mapping[str, Any], *modules: ModuleType) -> Any:
    named = (getattr(module, own) for module in modules for own in _names(name) if hasattr(module, own))
    return listed[name] if name in listed else next(named, None)


def on_arrays(name: str) -> Callable[[np.ndarray], np.ndarray]:
    return _found(name, _IN_SCIPY, *[np] * (name != "i0"), special)  # NumPy's i0 is written in Python


_jitted = cache(jax.jit)


def in_jax(function: Callable[..., Any], *arrays: np.ndarray) -> Peer:
    jitted, placed = _jitted(function), jax.device_put(arrays, jax.devices("cpu")[0])
    return "JAX", lambda: jitted(*placed).block_until_ready()


def libraries_of(name: str, x: np.ndarray, threads: int) -> Iterator[Peer]:
    """Those of PyTorch, NumPy or SciPy, JAX and MKL that have the function. Each call allocates its result."""
    torch.set_num_threads(threads or os.cpu_count())
    if function := _found(name, _IN_TORCH, torch.special):
        yield "PyTorch", partial(function, torch.from_numpy(x))
    function = on_arrays(name)
    yield "NumPy" if function is getattr(np, name, None) else "SciPy", partial(function, x)
    if function := _found(name, _IN_JAX, jax.scipy.special):
        yield in_jax(function, x)
    for own in dict.fromkeys(_names(name)):
        for function in mkl.functions_of(own, x.dtype):
            yield "MKL", partial(_looped, function, x, len(x))


def on_a_gpu(name: str, *xs: torch.Tensor) -> Iterator[Peer]:
    import cupy
    import cupyx.scipy.special

    in_cupy = _found(name, {"polygamma": None}, cupyx.scipy.special, cupy)  # its polygamma is written in Python
    return on_a_gpu_by((_found(name, _IN_TORCH, torch.special), in_cupy, _found(name, _IN_JAX, jax.scipy.special)), *xs)


def on_a_gpu_by(functions: tuple[Any, Any, Any], *xs: torch.Tensor) -> Iterator[Peer]:
    """Those of PyTorch, CuPy and JAX that are not None, each on its own view of the tensors."""
    import cupy

    views = (torch.asarray, cupy.from_dlpack, jax.dlpack.from_dlpack)
    for who, function, view in zip(("PyTorch", "CuPy", "JAX"), functions, views, strict=True):
        if function:
            yield who, partial(_jitted(function) if who == "JAX" else function, *map(view, xs))


def peers_of(name: str, x: np.ndarray, threads: int) -> Iterator[Peer]:
    """With onnxruntime and the vector libraries of C. Only PyTorch, JAX and onnxruntime use more than one thread."""
    yield from libraries_of(name, x, threads)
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
