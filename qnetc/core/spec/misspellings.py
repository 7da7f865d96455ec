"""Slips of the keyboard, told apart from other names.

Kindred functions differ by a digit, or by a letter at either end: log2, erfi, rgamma, cosd. So do short names: sign.
"""

import os
from collections.abc import Iterable

_OTHER_FUNCTIONS = (
    "sqr",
    "ellipf",
    "ellipj",
    "hermitee",
    "erfiinv",
    "erfcxinv",
    "arcsn",
    "arccs",
    "arcsc",
)  # only look like slips


def meant_by(word: str, choices: Iterable[str]) -> str | None:
    """The one choice of which `word` is a likely misspelling."""
    likely = {choice for choice in choices if _is_slip(word.lower(), choice.lower())}
    return likely.pop() if len(likely) == 1 and word.lower() not in _OTHER_FUNCTIONS else None


def _is_slip(word: str, name: str) -> bool:
    if word == name or len(word) < 3:
        return word == name
    start = len(os.path.commonprefix([word, name]))
    end = len(os.path.commonprefix([word[start:][::-1], name[start:][::-1]]))
    typed, meant = word[start : len(word) - end], name[start : len(name) - end]
    if len(typed) == 2 and typed == meant[::-1]:
        return True
    if max(len(typed), len(meant)) > 1 or (typed + meant).strip("0123456789") != typed + meant or not start:
        return False
    is_doubled = not meant and typed == word[start - 1]
    return not typed or is_doubled or (end > 0 and len(name) >= 5)
