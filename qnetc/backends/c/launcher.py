"""A kernel on the GPUs of this process, through `include/launch.h`."""

import ctypes
from array import array
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from qnetc.backends.c import nvrtc
from qnetc.backends.c.cache import library_of
from qnetc.backends.c.compiler import FLAGS
from qnetc.backends.c.gpu import GpuSource, launcher_text
from qnetc.backends.c.printed import included
from qnetc.errors import InputError

_POINTER, _WORD = ctypes.c_void_p, ctypes.c_int64
_PARAMETERS: dict[str, list[Any]] = {
    "count_devices": [_POINTER],
    "architecture": [ctypes.c_int, _POINTER],
    "context": [ctypes.c_int, _POINTER],
    "launch": [_POINTER] * 4,
    "from_host": [_POINTER, _POINTER, _WORD, _WORD, _POINTER, _POINTER],
}
_NO_GPU = "a kernel on CUDA needs Linux, an NVIDIA GPU and its driver (580 or later for CUDA 13)"


class _Image(ctypes.Structure):
    _fields_ = [("architecture", _WORD), ("code", ctypes.c_char_p)]


class _Kernel(ctypes.Structure):
    """As `GpuKernel` in launch.h."""

    _fields_ = [
        *((name, _WORD) for name in ("operands", "bytes", "strided_points", "dense_points", "images", "storage_bytes")),
        ("image", ctypes.POINTER(_Image)),
        ("storage", _POINTER),
        ("modules", _POINTER),
    ]


class Launcher:
    """It is compiled for the GPUs that are present, and loaded into each on its first launch there."""

    def __init__(self, source: GpuSource) -> None:
        self._source, images = source, source.images(require_gpu())
        listed = (_Image * len(images))(*(_Image(*pair) for pair in images.items()))
        storage = source.point.storage.ctypes.data
        self._kernel = _Kernel(**source.fields, images=len(images), image=listed, storage=storage)
        self.address, self.entry = ctypes.addressof(self._kernel), _library().qnetc_launch

    def launch(self, device: int, stream: int, words: Sequence[int]) -> None:
        """`words` are as for `qnetc_launch` in launcher.h. It returns before the GPU has finished."""
        packed = array("q", words)
        _require(self.entry(self.address, _context(device), packed.buffer_info()[0], stream))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """From [batch, inputs] to [batch, outputs] by way of the first GPU. The kernel takes rows, or one input."""
        point = self._source.point
        x = np.require(x, point.storage.dtype, "C").reshape(len(x), point.inputs)
        y = np.empty((len(x), point.outputs), x.dtype)
        _require(_library().qnetc_from_host(self.address, _context(0), *x.shape, x.ctypes.data, y.ctypes.data))
        return y


def require_gpu() -> list[int]:
    """Gives the architectures to compile for. Raises InputError if there is no driver, no GPU or no NVRTC."""
    found, count, own = list[int](), ctypes.c_int(), ctypes.c_int()
    _require(_library().qnetc_count_devices(ctypes.byref(count)), _NO_GPU)
    for device in range(count.value):
        _require(_library().qnetc_architecture(device, ctypes.byref(own)))
        found.append(own.value)
    if not found:
        raise InputError("the CUDA driver sees no GPU", hint=_NO_GPU)
    known = nvrtc.architectures()
    if max(found) < known[0]:
        raise InputError(f"a kernel needs a GPU of the architecture sm_{known[0]} or later, not sm_{max(found)}")
    return [own if own in known else nvrtc.PTX for own in found if own >= known[0]]


@cache
def _context(device: int) -> int | None:
    _require(_library().qnetc_context(device, ctypes.byref(context := _POINTER())))
    return context.value


@cache
def _library() -> ctypes.CDLL:
    library = library_of(launcher_text() + included("launcher.h"), FLAGS)
    for name, parameters in _PARAMETERS.items():
        function = getattr(library, f"qnetc_{name}")
        function.argtypes, function.restype = parameters, ctypes.c_char_p
    return library


def _require(failure: bytes | None, hint: str = "") -> None:
    if failure:
        raise InputError(failure.decode(errors="replace"), hint=hint)
