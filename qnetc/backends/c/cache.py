"""Compiled kernels, kept in the user's cache folder.

An entry is the file KEY/DIGEST.so, for the digests of what was compiled and of the file itself. It appears by a rename
and never changes, so processes need no lock; one whose content does not match its name is never loaded.
"""

import ctypes
import hashlib
import platform
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from qnetc.backends.c.compiler import compile_library
from qnetc.core.progress import announce
from qnetc.errors import InputError


def library_of(text: str, flags: Sequence[str]) -> ctypes.CDLL:
    key = _digest(repr((text, tuple(flags), sys.platform, platform.machine())).encode())
    folder = user_cache_path("qnetc") / "kernels" / key
    for entry in sorted(folder.glob("*.so")):
        with suppress(OSError):
            if _digest(entry.read_bytes()) == entry.stem:
                return ctypes.CDLL(str(entry))
            entry.unlink()
    announce("compiling the kernel")
    with suppress(OSError):
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            library = compile_library(text, flags, Path(scratch))
            return ctypes.CDLL(str(library.replace(folder / f"{_digest(library.read_bytes())}.so")))
    try:  # a home that is read-only, full or closed to programs only costs the next run a compilation
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return ctypes.CDLL(str(compile_library(text, flags, Path(scratch))))
    except OSError as error:
        raise InputError(f"cannot write or load the kernel: {error}", hint="set TMPDIR to a usable folder") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
