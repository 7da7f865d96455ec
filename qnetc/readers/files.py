"""Opens the files that users name."""

import io
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from qnetc.core.spec.wording import suggestion
from qnetc.errors import InputError, Place


class LineRange(NamedTuple):
    """The part of a file to read, counted from 1, both ends included."""

    first: int = 1
    last: int | None = None
    place: Place | None = None

    def check(self, length: int, file: str) -> None:
        if self.place and max(self.first, self.last or 0) > length:
            raise InputError(f"`lines` runs past the end of {file}, which has {length:,} lines", self.place)


def read_bytes(path: Path, most_bytes: int, named_at: Place | None = None) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= most_bytes:
            return path.read_bytes()
        content = bytearray()
        if status.st_size <= most_bytes:  # a pipe, whose size is known only by reading it
            with path.open("rb") as file:
                while len(content) <= most_bytes and (block := file.read(1 << 20)):
                    content += block
    except FileNotFoundError:
        raise InputError(f"the file {path} does not exist", named_at, _similar_file(path)) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {str(path)!r}: {getattr(error, 'strerror', error)}", named_at) from None
    if max(status.st_size, len(content)) > most_bytes:
        raise InputError(f"the file passes the size limit of {most_bytes:,} bytes", Place(str(path)))
    return bytes(content)


def read_text(path: Path, most_bytes: int, named_at: Place | None = None) -> str:
    return decoded(read_bytes(path, most_bytes, named_at))


def decoded(content: bytes) -> str:
    """With every kind of line end as a line feed. Python's csv module leaves two returns before it on Windows."""
    from bs4 import UnicodeDammit  # it follows a byte-order mark, then tries these in order: no statistics

    text = (UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "") if content else ""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """The libraries for binary formats raise nearly any exception on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = f"cannot read this as a {path.suffix} file: {str(error)[:200] or type(error).__name__}"
        raise InputError(cause, Place(str(path)), "check the file's type, or save it again") from None


def open_archive(content: bytes, path: Path, most_bytes: int) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > most_bytes:
        raise InputError(f"unpacked, the file passes the size limit of {most_bytes:,} bytes", Place(str(path)))
    # Only with these methods does zipfile stop unpacking at the declared size.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("the file uses an unusual compression method", Place(str(path)), "save it again")
    return archive


def _similar_file(path: Path) -> str:
    try:
        hint = suggestion(path.name, sorted(other.name for other in path.parent.iterdir()))
    except OSError:
        return ""
    return hint if hint.startswith("did you mean") else ""
