"""Pieces of error messages."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[str]) -> str:
    shown = [name[:40] for name in islice(names, 25)]
    return ", ".join(shown[:24]) + (", ..." if len(shown) > 24 else "")


def suggestion(word: str, choices: Collection[str]) -> str:
    """The likeliest of `choices` for a misspelt word, or else all of them."""
    by_lower_case = {choice[:100].lower(): choice for choice in islice(choices, 2_000)}
    close = get_close_matches(word[:100].lower(), by_lower_case, n=1)
    return f"did you mean {quoted(by_lower_case[close[0]])}?" if close else f"choose from {listed(choices)}"
