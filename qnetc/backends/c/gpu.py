"""A printed kernel with the loops of `include/device.h` around it, and its code for some kinds of GPU."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

from qnetc.backends.c import nvrtc
from qnetc.backends.c.printed import Printed, included
from qnetc.errors import InputError

_SETTINGS = "#define THREADS 256\n#define MOST_AXES 6\n"
_MOST_OPERANDS = 512  # their addresses and steps must fit in the 32,764 bytes of a launch's arguments
_MOST_UNROLLED, _FEW_OPERANDS = 1500, 8  # statements and arrays; a thread of a larger kernel takes one point
_COMMON_ARCHITECTURES = (75, 80, 90, 100, 120)  # each also serves the later ones of its ten


def launcher_text() -> str:
    return _SETTINGS + included("driver.h") + included("launch.h")


@dataclass(frozen=True)
class GpuSource:
    point: Printed  # for CUDA
    takes_rows: bool = False  # all inputs are in one array
    half: str | None = None  # the 16-bit type of its arrays, if they are not of the kernel's own

    def __post_init__(self) -> None:
        if self.operands > _MOST_OPERANDS:
            raise InputError(f"on a GPU, a kernel has at most {_MOST_OPERANDS} inputs and outputs together")

    @property
    def operands(self) -> int:
        return (1 if self.takes_rows else self.point.inputs) + self.point.outputs

    @property
    def fields(self) -> dict[str, int]:
        """The counts in a `GpuKernel` of launch.h."""
        point, size = self.point, 2 if self.half else self.point.storage.itemsize
        is_small = point.statements <= _MOST_UNROLLED and point.inputs + point.outputs <= _FEW_OPERANDS
        # A multiprocessor must have some 32 bytes on their way for each thread, or memory waits for it.
        vectors = (2 if point.inputs == 1 and not self.half else 1) * (is_small and not self.takes_rows)
        points = {"strided_points": 4 if is_small else 1, "dense_points": vectors * 16 // size}
        return {"operands": self.operands, "bytes": size, **points, "storage_bytes": point.storage.nbytes}

    @property
    def text(self) -> str:
        """It is C and CUDA at once, after `nvrtc.h` or its like."""
        fields, half = self.fields, self.half
        settings = {
            "ROWS": int(self.takes_rows),
            "STRIDED_POINTS": fields["strided_points"],
            "DENSE_VECTORS": fields["dense_points"] * fields["bytes"] // 16,
            "WIDEN(a)": f"from_{half}(a)" if half else "(a)",
            "NARROW(a)": f"to_{half}((float)(a))" if half else "(a)",
        }
        parts = [self.point.text, included("halves.h"), f"typedef {'uint16_t' if half else 'real'} stored;", _SETTINGS]
        return "\n".join([*parts, *(f"#define {k} {value}" for k, value in settings.items()), included("device.h")])

    def images(self, architectures: Sequence[int]) -> dict[int, bytes]:
        """In ascending order."""
        text, wanted = included("nvrtc.h") + self.text, sorted(set(architectures))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(copy_context().run, nvrtc.image_of, text, own) for own in wanted]
        return {own: job.result() for own, job in zip(wanted, jobs, strict=True)}


def common_architectures() -> list[int]:
    """For a library that travels. A driver compiles no PTX that is newer than itself, so it has machine code too."""
    return [nvrtc.PTX, *(own for own in nvrtc.architectures() if own in _COMMON_ARCHITECTURES)]
