"""Temporary files, which Ctrl-C does not leave behind, and whose lack of room is blamed on nothing else."""

import errno
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qnetc.errors import QnetcError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BYTES_OF_A_BLOCK = 4096


class NoRoomError(QnetcError):
    """Not an InputError, so that no handler takes it for a fault of the model."""


@contextmanager
def spare_name(folder: Path) -> Iterator[Path]:
    """For a file or a folder that the block may make. Nothing is left under it."""
    spare = folder / f".qnetc-{secrets.token_hex(8)}.tmp"
    try:
        try:
            yield spare
        finally:
            _remove(spare)
    finally:  # Ctrl-C may have cut the first removal short
        _remove(spare)


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, by default in the temporary one. If the block fails for lack of room, raises `NoRoomError`."""
    hint = "make room there" if parent else "make room there, or set TMPDIR to another folder"
    try:
        where = parent or Path(tempfile.gettempdir())
    except FileNotFoundError as error:  # Python could write to none of the folders that it tries
        raise NoRoomError(f"every temporary folder is full or closed: {error.strerror}", hint=hint) from None
    with spare_name(where) as folder:
        try:
            folder.mkdir(0o700)
            yield folder
        except Exception as error:
            if isinstance(error, NoRoomError) or not (lack := _lack_of_room(error, folder)):
                raise
            name = "folder" if parent else "temporary folder"
            raise NoRoomError(f"the {name} {where} is full: {lack.strerror}", hint=hint) from None


def _lack_of_room(error: Exception, folder: Path) -> OSError | None:
    """Libraries hide why a write failed, but leave the part that fitted. So try to write past the longest file."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return error
    try:
        longest = max((path.stat().st_size for path in folder.iterdir()), default=0)
        with open(folder / "room", "wb") as probe:
            probe.seek(longest)
            probe.write(bytes(_BYTES_OF_A_BLOCK))
    except OSError as refusal:
        return refusal if refusal.errno in NO_ROOM else None
    return None
