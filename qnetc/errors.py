"""The errors that users see: a cause, the place that it comes from, and the likely mend."""

from dataclasses import dataclass
from typing import Any

OUT_OF_TIME = "the time limit was reached"


@dataclass(frozen=True)
class Place:
    """A position in a user's file. Lines and columns count from 1, and 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    excerpt: str = ""  # the text that `column` points into

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def pointer(self) -> str:
        """The excerpt, cut to a terminal's width, over a caret."""
        start = max(0, self.column - 60)
        shown = self.excerpt[start : start + 100].replace("\t", " ")
        return f"    {shown}\n    {' ' * (self.column - 1 - start)}^" if self.column else f"    {shown}"


class QnetcWarning(UserWarning):
    """Data was skipped or guessed at, an aim was missed, or a piece ends before its operator does."""


class QnetcError(Exception):
    """Any failure that qnetc reports. `status` is the command's exit status."""

    status = 2
    verdict = "error"

    def __init__(self, cause: str, place: Place | None = None, hint: str = "", **figures: Any) -> None:
        super().__init__(cause)
        self.cause, self.place, self.hint, self.figures = cause, place, hint, figures

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.cause}" if self.place else self.cause]
        if self.place and self.place.excerpt:
            lines.append(self.place.pointer())
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


class InputError(QnetcError):
    """A spec, table, model or argument that cannot be used."""


class UnmetError(QnetcError):
    """No construction reaches the tolerance, or the target misses one of its checks."""

    status = 1
    verdict = "unmet"


class RefutedError(UnmetError):
    """A run of the model breaks its tolerance."""

    verdict = "refuted"


class UndecidedError(QnetcError):
    """Neither a proof nor a counterexample was found within the limits."""

    status = 3
    verdict = "undecided"
