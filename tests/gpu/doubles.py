"""A GPU for machines that have none: the driver's double, the printed kernels as plain C, and a CuPy over NumPy."""

import ctypes
import hashlib
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import files
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from qnetc.backends.c import gpu, launcher, nvrtc
from qnetc.backends.c.compiler import FLAGS
from qnetc.backends.c.printed import included

BEFORE = """
#define EXPORTED
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(threads)
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLLED
#define ROLLED
static __thread struct { unsigned x; } blockIdx, threadIdx;
"""
AFTER = """
#include <string.h>
#define RUN(name, Argument) void run_##name(void *given, unsigned first, unsigned blocks, unsigned threads) { \\
    Argument argument; memcpy(&argument, given, sizeof argument); \\
    for (blockIdx.x = first; blockIdx.x < blocks; blockIdx.x++) \\
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) name(argument); }
RUN(qnetc_strided, Strided)
#if DENSE_VECTORS
RUN(qnetc_dense, Dense)
#endif
"""
TRAPS = ("-fsanitize=alignment,bounds,signed-integer-overflow", "-fsanitize-undefined-trap-on-error")


class Driver:
    """Its attributes are the double's variables."""

    def __init__(self, path):
        vars(self).update(path=path, library=ctypes.CDLL(str(path)))

    def __getattr__(self, name):
        if name in ("failed_call", "loaded"):
            return (ctypes.c_char * 4096).in_dll(self.library, name).value.decode()
        return (ctypes.c_size_t if name == "launched_in" else ctypes.c_int).in_dll(self.library, name).value

    def __setattr__(self, name, value):
        ctypes.c_int.in_dll(self.library, name).value = value

    def stream(self, device):
        return ctypes.addressof((ctypes.c_void_p * 2).in_dll(self.library, "streams")) + 8 * device

    def require_tidy(self):
        assert not (
            self.library.context_depth() or self.library.capture_mode() or self.open_streams or self.allocations
        )


@contextmanager
def driver_at(path):
    """In place of the system's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu, "included", lambda name: included(name).replace("libcuda.so.1", str(path)))
        launcher._library.cache_clear(), launcher._context.cache_clear()
        yield patch
    launcher._library.cache_clear(), launcher._context.cache_clear()


@contextmanager
def double_driver(folder):
    """Two GPUs, sm_90 and sm_86, whose memory is the host's."""
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("CUDA needs Linux, and its double needs cc")
    header = next(file for file in files("nvidia-cuda-runtime") if file.name == "cuda.h").locate()
    source, path = Path(__file__).with_name("driver_double.c"), folder / "driver.so"
    if not path.exists():
        subprocess.run(
            ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", f"-I{header.parent}", source, "-o", path], check=True
        )

    def as_c(text, architecture):
        text = BEFORE + text.removeprefix(included("nvrtc.h")) + AFTER
        text += "const size_t storage_bytes = sizeof qnetc_storage;" * ("qnetc_storage[" in text)
        if not (library := folder / f"{hashlib.sha256(text.encode()).hexdigest()}.so").exists():
            draft = library.with_suffix(f".{architecture}")
            subprocess.run(["cc", *FLAGS, "-O1", *TRAPS, "-xc", "-", "-o", draft], input=text.encode(), check=True)
            draft.replace(library)
        return f"{library} {architecture}\0".encode()

    with driver_at(path) as patch:
        patch.setattr(nvrtc, "image_of", as_c)
        yield Driver(path)


def cupy_over_numpy(driver):
    """As much of CuPy as the adapter uses. Device 1 is current, with its stream, only inside a `with`."""
    current = [0]

    class Device:
        def __init__(self, k):
            self.id = k

        def __enter__(self):
            current.append(self.id)

        def __exit__(self, *_):
            current.pop()

    class Array(np.ndarray):
        def __array_finalize__(self, parent):
            self._device = getattr(parent, "_device", current[-1])

        data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))
        device = property(lambda self: Device(self._device))

    def made(function):
        return lambda *arguments: function(*arguments).view(Array)

    stream = lambda: SimpleNamespace(ptr=driver.stream(current[-1]))  # noqa: E731
    makers = {name: made(getattr(np, name)) for name in ("asarray", "empty", "full", "stack")}
    cuda = SimpleNamespace(get_current_stream=stream, Device=Device)
    return SimpleNamespace(ndarray=Array, asnumpy=np.asarray, broadcast_arrays=np.broadcast_arrays, cuda=cuda, **makers)
