"""The command as a process: its streams may fail without a false status."""

import io
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from qnetc.errors import InputError, QnetcWarning


def with_safe_streams(command: Callable[[], int]) -> int:
    """The command's status, or that of an error if its results cannot be delivered. They are written at its end."""
    held, errors = io.BytesIO(), _Lossy(sys.stderr or io.StringIO())
    results = io.TextIOWrapper(held, "utf-8", "backslashreplace", newline="", write_through=True)
    with redirect_stdout(results), redirect_stderr(errors), warnings.catch_warnings():
        warnings.simplefilter("ignore", QnetcWarning)  # the command prints each as a note
        try:
            status = command()
        except SystemExit as stop:  # click has completed a word for the shell
            status = int(stop.code or 0)
    try:
        if sys.stdout is not None and (text := held.getvalue().decode()):
            encoding = sys.stdout.encoding or "utf-8"
            sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
            sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            errors.write(f"error: cannot write to stdout: {error.strerror or error}\n")
        return InputError.status
    return status


class _Lossy:
    """A stream for remarks, whose loss must not change the verdict."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _discard(self._stream)
        return len(text)

    def flush(self) -> None:
        self.write("")


def _discard(stream: TextIO) -> None:
    """Python would flush the broken stream again at exit, and change the status."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
