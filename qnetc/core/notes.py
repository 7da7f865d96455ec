"""What a successful command must also tell its user: how an input was read, or what was skipped or given up."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class Caution(str):
    """A note that may mean a wrong number, which a Python caller therefore also gets as a `QnetcWarning`."""


def warn(text: str) -> None:
    """A note that data was skipped or guessed at, that an aim was missed, or that a piece ends before its operator."""
    note(Caution(text))


def note(text: str) -> None:
    """One line, said once. It is lost if nobody collects notes."""
    if (notes := _notes.get()) is not None and text not in notes:
        notes.append(text)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """The notes of this block, which no outer block sees."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)
