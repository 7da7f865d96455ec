"""Writing files: whole or not at all, and never over what was read."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qnetc.artifact.files import PathLike
from qnetc.core.notes import note
from qnetc.errors import InputError, Place


def require_writable(path: PathLike, *sources: PathLike) -> None:
    """Before long work: the name can be used, and it leads to none of the inputs, by any link."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"an output is a path, not a value of type {type(path).__name__}")
    place = Place(os.fspath(path))
    with _failing_as_bad_input(path):
        try:
            status = Path(path).stat()
        except (FileNotFoundError, NotADirectoryError):
            if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
                raise InputError("its folder does not exist", place) from None
            return
    if stat.S_ISDIR(status.st_mode):
        raise InputError("it is a folder", place)
    if any(os.path.exists(source) and os.path.samestat(status, os.stat(source)) for source in sources):
        raise InputError("the output would overwrite an input", place, "choose another name")


def require_model_output(path: PathLike, *sources: PathLike) -> None:
    """As `require_writable`, with a note if the name promises another format."""
    require_writable(path, *sources)
    if Path(path).suffix.lower() not in ("", ".onnx"):
        note(f"{os.fspath(path)} is written as an ONNX model, whatever its suffix says")


def write_atomically(path: PathLike, content: bytes) -> None:
    with _failing_as_bad_input(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            Path(path).write_bytes(content)
            return
        output = Path(os.path.realpath(path))
        with _spare_name(output) as draft:
            draft.write_bytes(content)
            draft.replace(output)


def write_with_data(path: PathLike, content: bytes, data_path: PathLike, data: bytes) -> None:
    """Both files, or else the earlier two stay: a model is of no use with another's data."""
    with written_unless_failing(data_path, data):
        write_atomically(path, content)


@contextmanager
def written_unless_failing(data_path: PathLike, data: bytes) -> Iterator[None]:
    """If the block fails, the earlier file comes back."""
    output = Path(os.path.realpath(data_path))
    with _failing_as_bad_input(data_path), _spare_name(output) as draft, _spare_name(output) as earlier:
        if output.exists() and not output.is_file():
            raise InputError("it is not a regular file", Place(os.fspath(data_path)))
        draft.write_bytes(data)
        try:
            with suppress(FileNotFoundError):
                output.replace(earlier)
            draft.replace(output)
            yield
        except BaseException:  # Ctrl-C too
            if earlier.exists():
                earlier.replace(output)
            elif not draft.exists():
                output.unlink()
            raise


@contextmanager
def _spare_name(output: Path) -> Iterator[Path]:
    """In the same folder, so that renaming is atomic. Nothing is left under it."""
    spare = output.with_name(f".qnetc-{secrets.token_hex(6)}.tmp")
    try:
        yield spare
    finally:
        with suppress(OSError):
            spare.unlink()


@contextmanager
def _failing_as_bad_input(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:  # the latter for a NUL in the name
        cause = f"cannot write it: {getattr(error, 'strerror', None) or error}"
        raise InputError(cause, Place(os.fspath(path))) from None
