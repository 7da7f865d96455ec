"""The vector functions of Intel's MKL, where `pip install mkl` has put them on Linux.

MKL's dispatcher gives other makers' processors slower code, so that of the best instruction set is called directly.
"""

import ctypes
import importlib.metadata
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from qnetc.backends.c import instruction_sets
from qnetc.backends.c.compiler import FLAGS, compile_library

_NAMES = {
    **{name: name.capitalize() for name in ("erf", "erfc", "erfcx", "expm1", "log1p", "atan", "tanh", "sin")},
    **{name: name.capitalize() for name in ("i0", "i1", "j0", "j1", "y0", "y1")},
    "lgamma": "LGamma", "gamma": "TGamma", "erfinv": "ErfInv", "ndtr": "CdfNorm", "ndtri": "CdfNormInv",
    "exp1": "ExpInt1", "log": "Ln",
}  # fmt: skip


def functions_of(name: str, dtype: np.dtype) -> list[Callable[..., None]]:
    """Each takes a count and two addresses. They are those within 1 ulp (HA) and within 4 (LA)."""
    if not (loaded := _loaded()) or name not in _NAMES:
        return []
    library, symbols = loaded
    wanted = re.compile(rf"mkl_vml_kernel_{'s' if dtype == np.float32 else 'd'}{_NAMES[name]}_..(HA|LA)...")
    signature = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p)
    return [signature((symbol, library)) for symbol in symbols if wanted.fullmatch(symbol) and hasattr(library, symbol)]


def is_usable() -> bool:
    return _loaded() is not None


@cache
def _loaded() -> tuple[ctypes.CDLL, list[str]] | None:
    """Its libraries need each other, so they are loaded at once, as what an empty library depends on."""
    parts = "intel_lp64", "sequential", "core", f"vml_{instruction_sets.supported()[0].name}"
    installed = [file for own in importlib.metadata.distributions(name="mkl") for file in own.files or ()]
    files = [Path(file.locate()).resolve() for part in parts for file in installed if f"libmkl_{part}.so" in file.name]
    if len(files) != len(parts):
        return None
    with TemporaryDirectory() as folder:
        flags = *FLAGS, "-Wl,--no-as-needed", f"-Wl,-rpath,{files[0].parent}", *map(str, files)
        library = ctypes.CDLL(str(compile_library("int nothing;", flags, Path(folder))))
    return library, sorted({name.decode() for name in re.findall(rb"mkl_vml_kernel_\w+", files[-1].read_bytes())})
