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

from platformdirs import user_cache_path

from qnetc.backends.c.compiler import compile_library
from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.errors import InputError
from qnetc.scratch import NO_ROOM, NoRoomError, scratch_folder


def library_of(text: str, flags: Sequence[str]) -> ctypes.CDLL:
    key = _digest(repr((text, tuple(flags), sys.platform, platform.machine())).encode())
    folder = user_cache_path("qnetc") / "kernels" / key
    for entry in sorted(folder.glob("*.so")):
        with suppress(OSError):
            if _digest(entry.read_bytes()) == entry.stem:
                return ctypes.CDLL(str(entry))
            entry.unlink()
    announce("compiling the kernel")
    full_cache = []
    try:  # a home that is read-only, full or closed to programs only costs the next run a compilation
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        with scratch_folder(folder.parent) as scratch:
            library = compile_library(text, flags, scratch)
            folder.mkdir(exist_ok=True)
            return ctypes.CDLL(str(library.replace(folder / f"{_digest(library.read_bytes())}.so")))
    except (OSError, NoRoomError) as error:
        if isinstance(error, NoRoomError) or error.errno in NO_ROOM:
            full_cache.append(f"the cache {folder.parent} is full")
            note(f"{full_cache[0]}, so the kernel is not kept")
    try:
        with scratch_folder() as scratch:
            return ctypes.CDLL(str(compile_library(text, flags, scratch)))
    except NoRoomError as error:
        raise NoRoomError(", and ".join([*full_cache, error.cause]), hint=error.hint) from None
    except OSError as error:
        raise InputError(f"cannot write or load the kernel: {error}", hint="set TMPDIR to a usable folder") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
