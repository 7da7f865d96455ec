"""Only those parts of the headers in `include` that one program needs, so that a person can read the file."""

import re
from collections import Counter
from collections.abc import Mapping

_KNOWN_TEST = re.compile(r"#if (\w+) == (\d+)$")
_FUNCTION = re.compile(r"^(?:PRIMITIVE|OUT_OF_LINE) [^(\n]*?(\w+)\((?:[^\n]*\}\n|.*?^\}\n)", re.M | re.S)
_MACRO = re.compile(r"^#define (\w+).*\n", re.M)
_COMMENT = re.compile(r"/\*.*?\*/", re.S)
_EMPTY_TEST = re.compile(r"^#if.*\n(?:#el.*\n|\n)*#endif\n", re.M)
_KEPT = "\0"  # marks the comments that stood alone from the start


def resolved(text: str, settings: Mapping[str, int]) -> str:
    """Each `#if NAME == n` on a setting gives way to the branch that holds."""
    kept: list[str] = []
    holds: list[bool | None] = []  # for each open test; None if it is left to the compiler
    for line in text.splitlines(keepends=True):
        if line.startswith("#if"):
            test = _KNOWN_TEST.match(line)
            holds.append(settings[test[1]] == int(test[2]) if test and test[1] in settings else None)
        if not line.startswith(("#if", "#el", "#endif")) or holds[-1] is None:
            kept += [line] * (False not in holds)
        elif line.startswith("#else"):
            holds[-1] = not holds[-1]
        elif line.startswith("#elif"):
            raise ValueError("a test of a setting takes no #elif")
        if line.startswith("#endif"):
            holds.pop()
    return "".join(kept)


def pruned(texts: list[str], users: str) -> list[str]:
    """Without the functions and macros that neither the others nor `users` name, and without their comments."""
    texts = ["\n\n".join(p + _KEPT * _is_comment(p) for p in text.split("\n\n")) for text in texts]
    needed = _words(users).keys()
    while True:
        defined = Counter(m[1] for text in texts for kind in (_FUNCTION, _MACRO) for m in kind.finditer(text))
        named = _words("".join(texts))
        if not (idle := {name for name, count in defined.items() if named[name] == count} - needed):
            return list(map(_tidied, texts))
        texts = [_without(idle, text) for text in texts]


def _without(names: set[str], text: str) -> str:
    for kind in (_FUNCTION, _MACRO):
        text = kind.sub(lambda match: "" if match[1] in names else match[0], text)
    return text


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\b[A-Za-z_]\w*", _COMMENT.sub("", text)))


def _is_comment(paragraph: str) -> bool:
    return not _COMMENT.sub("", paragraph).strip()


def _tidied(text: str) -> str:
    paragraphs = (p.strip("\n") for p in _EMPTY_TEST.sub("", text).split("\n\n") if not _is_comment(p))
    kept = "\n\n".join(paragraphs).replace(_KEPT, "")
    return "" if _is_comment(kept) else kept + "\n"
