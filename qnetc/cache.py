"""The user's cache folder, which holds compiled kernels and proved built-in pieces.

An entry is the file SHELF/KEY/DIGEST.SUFFIX, for the digests of what it was made from and of the file itself. It
appears by a rename and never changes, so processes need no lock; one whose content does not match its name is not used.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from qnetc.scratch import scratch_folder

MOST_BYTES = 2**27  # on each shelf
_BYTES_OF_A_FOLDER = 4096
_OURS = re.compile(r"[0-9a-f]{32}|\.qnetc-\w+\.tmp")  # a key, or the scratch folder of a process that was killed


class Slot:
    """The place of what is made from `origin`, which counts by its `repr`."""

    def __init__(self, shelf: str, origin: object) -> None:
        self.shelf = user_cache_path("qnetc") / shelf
        self.folder = self.shelf / _digest(repr(origin).encode())

    def entries(self) -> Iterator[tuple[Path, bytes]]:
        """The sound ones, with their contents. Damaged ones are removed."""
        for path in _listed(self.folder):
            try:
                content = path.read_bytes()
                if _digest(content) != path.stem:
                    path.unlink()
                    continue
            except OSError:
                continue
            with suppress(OSError):
                os.utime(self.folder)  # so that it is among the last to make way
            yield path, content

    def workshop(self) -> AbstractContextManager[Path]:
        """A scratch folder from which `keep` can rename. Raises `OSError` or `NoRoomError`."""
        self.shelf.mkdir(0o700, parents=True, exist_ok=True)
        return scratch_folder(self.shelf)

    def keep(self, file: Path) -> Path:
        """Moves a file of the workshop in, and gives its new path. Raises `OSError`."""
        self.folder.mkdir(exist_ok=True)
        entry = file.replace(self.folder / f"{_digest(file.read_bytes())}{file.suffix}")
        self._make_way(spared=(self.folder, file.parent))
        return entry

    def _make_way(self, spared: tuple[Path, ...]) -> None:
        """What was used longest ago goes, until the shelf is within its size. Others may be removing it too."""
        folders = []
        for folder in _listed(self.shelf):
            with suppress(OSError):
                if _OURS.fullmatch(folder.name):
                    size = _BYTES_OF_A_FOLDER + sum(path.stat().st_size for path in _listed(folder))
                    folders.append((folder.stat().st_mtime, size, folder))
        excess = sum(size for _, size, _ in folders) - MOST_BYTES
        for _, size, folder in sorted(folders):
            if excess > 0 and folder not in spared:
                shutil.rmtree(folder, ignore_errors=True)
                excess -= size


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
