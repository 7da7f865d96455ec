"""Writing files: whole or not at all, never over an input or somebody's own work, and as private as they were."""

import os
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from qnetc.artifact.files import PathLike
from qnetc.artifact.outputs import MODEL, Output, output_named
from qnetc.core.notes import note
from qnetc.errors import InputError, Place
from qnetc.scratch import spare_name

_ACCESS_LIST = "system.posix_acl_access"


def require_writable(path: PathLike, *sources: PathLike, kind: Output | None = None, reads_it: bool = True) -> None:
    """Before long work: the name can be used, leads to no input by any link, and holds nothing that would be lost.

    Only an empty file or an earlier output of the same `kind` may be replaced. By default the suffix tells the kind.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"an output is a path, not a value of type {type(path).__name__}")
    place, kind = Place(os.fspath(path)), kind or output_named(path)
    with _failing_as_bad_input(path):
        try:
            status = Path(path).stat()
        except (FileNotFoundError, NotADirectoryError):
            _require_open_folder(path)
            return
        if stat.S_ISDIR(status.st_mode):
            raise InputError("it is a folder", place)
        if any(os.path.exists(source) and os.path.samestat(status, os.stat(source)) for source in sources):
            raise InputError("the output would overwrite an input", place, "choose another name")
        if stat.S_ISREG(status.st_mode):
            if reads_it and status.st_size and not kind.matches(Path(path)):
                cause = f"the output would overwrite a file that is not {kind.name}"
                raise InputError(cause, place, "choose another name, or remove the file")
            _require_open_folder(path)


def _require_open_folder(path: PathLike) -> None:
    if not os.path.isdir(folder := os.path.dirname(os.path.realpath(path))):
        raise InputError("its folder does not exist", Place(os.fspath(path)))
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError("cannot write it: its folder is read-only", Place(os.fspath(path)))


def require_model_output(path: PathLike, *sources: PathLike, is_built: bool = True) -> None:
    """As `require_writable`, with a note if the name promises another format.

    Under a model's own suffix, what the file holds counts only once there is a model to write. A spec that is refused
    then gets its own message, whatever an earlier run has left there.
    """
    is_named_model = isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".onnx"
    require_writable(path, *sources, kind=MODEL, reads_it=is_built or not is_named_model)
    if Path(path).suffix.lower() not in ("", ".onnx"):
        note(f"{os.fspath(path)} is written as an ONNX model, whatever its suffix says")


def write_atomically(path: PathLike, content: bytes) -> None:
    with _failing_as_bad_input(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            Path(path).write_bytes(content)
            return
        output = Path(os.path.realpath(path))
        with spare_name(output.parent) as draft:  # in the same folder, so that renaming is atomic
            _write_draft(draft, content, output)
            draft.replace(output)


def write_with_data(path: PathLike, content: bytes, data_path: PathLike, data: bytes) -> None:
    """Both files, or else the earlier two stay: a model is of no use with another's data."""
    with written_unless_failing(data_path, data, beside=path):
        write_atomically(path, content)


@contextmanager
def written_unless_failing(data_path: PathLike, data: bytes, beside: PathLike | None = None) -> Iterator[None]:
    """If the block fails, the earlier file comes back. A new file is as private as the one that it is `beside`."""
    output = Path(os.path.realpath(data_path))
    with (
        _ctrl_c_held_back(),
        _failing_as_bad_input(data_path),
        spare_name(output.parent) as draft,
        spare_name(output.parent) as earlier,
    ):
        if output.exists() and not output.is_file():
            raise InputError("it is not a regular file", Place(os.fspath(data_path)))
        _write_draft(draft, data, output if output.exists() or beside is None else Path(beside))
        try:
            with suppress(FileNotFoundError):
                output.replace(earlier)
            draft.replace(output)
            yield
        except BaseException:
            if earlier.exists():
                earlier.replace(output)
            elif not draft.exists():
                output.unlink()
            raise


def _write_draft(draft: Path, content: bytes, like: Path) -> None:
    """With the permissions of `like`, if that is a file. Until it has them, only its owner can open it."""
    is_replacing = like.is_file()
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if is_replacing else 0o666)) as file:
        if is_replacing and sys.platform != "win32":
            _copy_permissions(like, file.fileno())
        file.write(content)


def _copy_permissions(source: Path, descriptor: int) -> None:
    status = source.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):  # it takes a member to choose the group, and root to choose the owner
            os.fchown(descriptor, owner, group)
    mode, is_same_group = status.st_mode & 0o777, os.fstat(descriptor).st_gid == status.st_gid
    if not is_same_group:  # the members of either group get only what both the group and all others had
        shared = mode >> 3 & mode & 0o7
        mode = mode & 0o700 | shared << 3 | shared
    if sys.platform == "linux":
        with suppress(OSError):  # few files have an access list, and the draft's would be the default of its folder
            os.removexattr(descriptor, _ACCESS_LIST)
        with suppress(OSError):
            if is_same_group:
                os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(source, _ACCESS_LIST))
    with suppress(PermissionError):  # a file system such as FAT has one mode for all its files
        os.fchmod(descriptor, mode)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Until the block ends, so that it cannot part two files. A second one gets through, as a pipe may never drain."""
    handler, presses = signal.getsignal(signal.SIGINT), 0
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def hold(*_: object) -> None:
        nonlocal presses
        if (presses := presses + 1) > 1:
            handler(signal.SIGINT, None)

    try:
        signal.signal(signal.SIGINT, hold)
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if presses == 1:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _failing_as_bad_input(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:  # the latter for a NUL in the name
        cause = f"cannot write it: {getattr(error, 'strerror', None) or error}"
        raise InputError(cause, Place(os.fspath(path))) from None
