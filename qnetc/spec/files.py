"""Opens the files that users name."""

import stat
from pathlib import Path

from qnetc.errors import InputError, Place
from qnetc.spec.wording import suggestion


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
    """The file's text, with every kind of line end as a line feed."""
    try:
        text = read_bytes(path, most_bytes, named_at).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise InputError("the file is not UTF-8 text", place, "save it with the encoding UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _similar_file(path: Path) -> str:
    try:
        hint = suggestion(path.name, sorted(other.name for other in path.parent.iterdir()))
    except OSError:
        return ""
    return hint if hint.startswith("did you mean") else ""
