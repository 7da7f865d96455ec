"""Compiled kernels, kept in the user's cache."""

import ctypes
import platform
import sys
from collections.abc import Sequence
from contextlib import suppress

from qnetc.backends.c.compiler import compile_library
from qnetc.cache import Slot
from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.errors import InputError
from qnetc.scratch import NO_ROOM, NoRoomError, scratch_folder


def library_of(text: str, flags: Sequence[str]) -> ctypes.CDLL:
    slot = Slot("kernels", (text, tuple(flags), sys.platform, platform.machine()))
    for entry, _ in slot.entries():
        with suppress(OSError):
            return ctypes.CDLL(str(entry))
    announce("compiling the kernel")
    full_cache = []
    try:  # a home that is read-only, full or closed to programs only costs the next run a compilation
        with slot.workshop() as scratch:
            return ctypes.CDLL(str(slot.keep(compile_library(text, flags, scratch))))
    except (OSError, NoRoomError) as error:
        if isinstance(error, NoRoomError) or error.errno in NO_ROOM:
            full_cache.append(f"the cache {slot.shelf} is full")
            note(f"{full_cache[0]}, so the kernel is not kept")
    try:
        with scratch_folder() as scratch:
            return ctypes.CDLL(str(compile_library(text, flags, scratch)))
    except NoRoomError as error:
        raise NoRoomError(", and ".join([*full_cache, error.cause]), hint=error.hint) from None
    except OSError as error:
        raise InputError(f"cannot write or load the kernel: {error}", hint="set TMPDIR to a usable folder") from None
