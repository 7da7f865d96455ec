"""Users' text in a C file, where it must stay text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

_WIDTH, _LABEL_WIDTH = 116, 14


def identifier(name: str) -> str:
    """What may follow `qnetc_`. Accents go, other letters become their code points, and the rest is `_`."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    spelled = "".join(f"u{ord(c):04x}" if c.isalnum() and not c.isascii() else c for c in letters)
    return re.sub(r"[^A-Za-z0-9_]+", "_", spelled) or "_"


def comment(title: str, rows: Iterable[tuple[str, str]]) -> str:
    lines = [*_wrapped("", title), ""]
    for label, text in rows:
        lines += _wrapped(f"{label:<{_LABEL_WIDTH}} ", text)
    return "/*\n" + "".join(f" * {_inert(line)}".rstrip() + "\n" for line in lines) + " */\n"


def _wrapped(start: str, text: str) -> list[str]:
    """Only at spaces, since half a name or a number would read as another."""
    wrapper = textwrap.TextWrapper(_WIDTH, start, " " * len(start), break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(text)


def _inert(line: str) -> str:
    """It opens and closes no comment, holds no trigraph or hidden character, and is not joined to the next line."""
    line = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)
    return re.sub(r"\\ *$", r"\\x5c", line)
