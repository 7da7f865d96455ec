"""What was built or proved of the built-in pieces, kept in the user's cache under everything that it depends on."""

import importlib.metadata
import pickle
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import numpy as np

from qnetc import own_source
from qnetc.backends.c import instruction_sets
from qnetc.cache import Slot
from qnetc.core.notes import collecting_notes, note
from qnetc.core.progress import require_time_left
from qnetc.scratch import NO_ROOM, NoRoomError

T = TypeVar("T")
_unkept: dict[Path, bytes] = {}  # what the cache would not take, so that this process at least makes it only once


def kept(question: object, make: Callable[[], T], is_final: Callable[[T], bool] = lambda _: True) -> T:
    """What `make` gives, with its notes. `question` must hold all that it reads, and counts by its `repr`.

    An entry is a pickle. It is trusted as far as the machine code beside it, which is as far as the user's own files.
    """
    slot = Slot("pieces", (question, instruction_sets.current().name, _installation()))
    if not (found := _read(slot)):
        from qnetc.core.numerics.precision import sole_use  # which loads FLINT

        with sole_use(require_time_left):  # the lock of all builds, so a thread that waited here finds the entry
            if not (found := _read(slot)):
                with collecting_notes() as notes:
                    found = make(), notes
                if is_final(found[0]):
                    _write(slot, found)
    for text in found[1]:
        note(text)
    return found[0]


def _read(slot: Slot) -> tuple | None:
    for content in [_unkept[slot.folder]] if slot.folder in _unkept else (content for _, content in slot.entries()):
        with suppress(Exception):  # unpickling can raise anything, and the entry is then made again
            key, found = pickle.loads(content)
            if key == slot.folder.name:
                return found
    return None


def _write(slot: Slot, found: tuple) -> None:
    content = pickle.dumps((slot.folder.name, found))
    try:
        if not own_source.was_edited_since_import():
            with slot.workshop() as folder:
                (file := folder / "entry.pickle").write_bytes(content)
                slot.keep(file)
                return
    except (OSError, NoRoomError) as error:
        if isinstance(error, NoRoomError) or error.errno in NO_ROOM:
            note(f"the cache {slot.shelf} is full, so built-in pieces are not kept")
    _unkept[slot.folder] = content


@cache
def _installation() -> tuple[object, ...]:
    """The programs and the arithmetic that a proof rests on. None of the large packages is imported to ask it."""
    names = ("onnx", "python-flint", "scipy", "ml_dtypes")
    versions = [[own.version for own in importlib.metadata.distributions(name=name)] for name in names]
    # onnxruntime is distributed under many names, but its first file holds its version.
    runtime = Path(spec.origin).read_bytes() if (spec := find_spec("onnxruntime")) and spec.origin else None
    long_double = np.finfo(np.longdouble)
    system = sys.version, sys.platform, platform.machine(), long_double.nmant, long_double.maxexp
    return own_source.digest(), np.__version__, versions, runtime, system
