"""From CUDA text to PTX and machine code, by NVRTC. That needs neither a GPU nor a toolkit."""

from contextlib import suppress
from typing import Any

from qnetc.cache import Slot
from qnetc.core.progress import announce
from qnetc.errors import InputError
from qnetc.scratch import NoRoomError

PTX = 0  # in place of an architecture: text that a driver compiles for any GPU, if the driver is as new as NVRTC
# The arithmetic that the proof assumes. The printer fuses what it may, and the compiler must fuse nothing more.
_OPTIONS = ("--std=c++17", "-w", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")
_LEAST_ARCHITECTURE = 75
_HINT = "install qnetc with its extra `cuda`, or: pip install cuda-bindings nvidia-cuda-nvrtc"


def version() -> list[int]:
    """Raises InputError if there is no NVRTC."""
    return _call("nvrtcVersion")


def architectures() -> list[int]:
    """Those that it compiles for, as in sm_90."""
    return sorted(own for own in _call("nvrtcGetSupportedArchs")[0] if own >= _LEAST_ARCHITECTURE)


def image_of(text: str, architecture: int) -> bytes:
    """As the driver loads it. It is kept in the user's cache, if there is room."""
    target = f"sm_{architecture}" if architecture else f"compute_{architectures()[0]}"
    options = [option.encode() for option in (*_OPTIONS, f"--gpu-architecture={target}")]
    slot = Slot("kernels", (text, options, version()))
    for _, image in slot.entries():
        return image
    announce(f"compiling the kernel for {target}")
    image = _compiled(text, options, "CUBIN" if architecture else "PTX")
    with suppress(OSError, NoRoomError), slot.workshop() as folder:
        (file := folder / "kernel.image").write_bytes(image)
        slot.keep(file)
    return image


def _compiled(text: str, options: list[bytes], kind: str) -> bytes:
    (program,) = _call("nvrtcCreateProgram", text.encode(), b"kernel.cu", 0, [], [])
    try:
        _call("nvrtcCompileProgram", program, len(options), options)
        return _fetched(program, kind)
    except InputError as error:
        raise InputError(
            f"{error.cause}: {_fetched(program, 'ProgramLog')[:-1].decode(errors='replace')[:1000]}"
        ) from None
    finally:
        _call("nvrtcDestroyProgram", program)


def _fetched(program: object, kind: str) -> bytes:
    content = bytearray(*_call(f"nvrtcGet{kind}Size", program))
    _call(f"nvrtcGet{kind}", program, content)
    return bytes(content)


def _call(function: str, *arguments: object) -> list[Any]:
    try:
        from cuda.bindings import nvrtc

        status, *results = getattr(nvrtc, function)(*arguments)
    except (ImportError, RuntimeError) as error:  # the latter if the bindings find no library
        raise InputError(f"a kernel for CUDA needs NVRTC: {str(error).partition(chr(10))[0]}", hint=_HINT) from None
    if status:
        raise InputError(f"NVRTC failed with {status.name}")
    return results
