"""Cuts a formula into tokens, and finds each of them in the user's file."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.core.spec.dialects import DISTRIBUTION_METHODS, unprefixed
from qnetc.core.spec.unsupported import unexpected
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FROM_SUPERSCRIPT = str.maketrans(_SUPERSCRIPTS + "⁻⁺", "0123456789-+")
_NOT_IN_NAMES = _SUPERSCRIPTS + "π¼½¾⅐-⅞"
_INTEGER = "[0-9]+(?:_[0-9]+)*"
_MINUS_SIGNS = "-−–‐‑‒—﹣－"
_UNSEEN = "\u200b\u2061\ufeff"
_TO_PLAIN = str.maketrans(_MINUS_SIGNS, "-" * len(_MINUS_SIGNS), "_" + _UNSEEN)
_EXPONENT = rf"[{_UNSEEN}]*[eE][{_UNSEEN}]*(?:[{_MINUS_SIGNS}+][{_UNSEEN}]*)?[0-9]+"
NUMBER = rf"(?:{_INTEGER}(?:\.(?:{_INTEGER})?)?|\.{_INTEGER})(?:{_EXPONENT})?"
NAME = rf"[^\W\d{_NOT_IN_NAMES}][^\W{_NOT_IN_NAMES}]*"
_MODULES = "numpy|np|jnp|math|mpmath|mp|sympy|sym|sp|jsp|sc|scipy|torch|special|nn|functional|F"
_DISTRIBUTION = rf"norm\.|[a-z][a-z0-9_]{{0,24}}\.(?=(?:{'|'.join(DISTRIBUTION_METHODS)})\b)"
_JAX = r"(?:jax\.(?=scipy\.|numpy\.))?"  # jax.nn has defaults of its own, as for gelu
_PREFIX = rf"{_JAX}(?:(?:(?:scipy|sp|jsp)\.)?(?:(?:stats|st)\.)?(?:{_DISTRIBUTION})|(?:(?:{_MODULES})\.)+)"
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})|(?P<qualified>(?:{_PREFIX}){NAME})|(?P<name>{NAME}|[π∞√])|(?P<text>'\w+'|\"\w+\")"
    rf"|(?P<superscript>[⁻⁺]?[{_SUPERSCRIPTS}]+)|(?P<symbol>\*\*|//|\.[*/^]|[<>=!]=|&&|\|\||[^\s\u200b\u2061\ufeff])"
)
_SPELLINGS = {
    "^": "^ ** .^", "*": "* .* · × ⋅ ∙ ∗ \u2062", "/": "/ ./ ÷ ∕ ⁄", "+": "+", "-": " ".join(_MINUS_SIGNS), ",": ",",
    "<": "<", "<=": "<= ≤ ⩽", ">": ">", ">=": ">= ≥ ⩾", "==": "== =", "!=": "!= ≠",
    "and": "and & && ∧", "or": "or | || ∨", "not": "not ~ ¬", "open": "( [ {", "close": ") ] }",
    "%": "%", "//": "//", "if": "if", "else": "else",
}  # fmt: skip
_KINDS = {spelling: kind for kind, spellings in _SPELLINGS.items() for spelling in spellings.split(" ")}
_SYMBOL_NAMES = {"π": "pi", "∞": "inf"}
RESERVED_WORDS = ("and", "or", "not", "True", "False")

# What may stand between two tokens in a file: space, and the escapes of it in a double-quoted scalar.
_GAP = re.compile(r"(?:[\s\u200b\u2061\ufeff]|\\[ntr \n])*")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}|.)|.", re.DOTALL)


class Token(NamedTuple):
    kind: str  # number, name, qualified (a name that had a module prefix), text (in quotes), or a key of _SPELLINGS
    text: str
    place: Place
    value: Fraction = Fraction(0)


class _Locator:
    """Follows the tokens through the file's own text, where folding and escapes may have moved them."""

    def __init__(self, source: str, first: Place, column: int) -> None:
        self.source, self.file, self.line = source, first.file, first.line
        self.cursor = max(column - 1, 0)
        self._enter_line(0)

    def _enter_line(self, start: int) -> None:
        end = self.source.find("\n", start)
        self.line_start, self.line_end = start, end if end >= 0 else len(self.source)
        self.excerpt = self.source[start : self.line_end]

    def locate(self, text: str) -> Place:
        if not self.source.startswith(text, self.cursor) and (gap := _GAP.match(self.source, self.cursor)):
            self.cursor = gap.end()
        while self.cursor > self.line_end:
            self._enter_line(self.line_end + 1)
            self.line += self.line > 0
        place = Place(self.file, self.line, self.cursor - self.line_start + 1, self.excerpt)
        if self.source.startswith(text, self.cursor):
            self.cursor += len(text)
        else:
            for _ in text:
                if character := _ESCAPE.match(self.source, self.cursor):
                    self.cursor = character.end()
        return place


def tokenize(text: str, variables: Collection[str], place: Place, source: str) -> Iterator[Token]:
    locator = _Locator(source, place, place.column) if source else _Locator(text, place, 1)
    # A short number such as 1e9999 takes kilobytes, so a formula may not be full of them.
    spare_bits = 1_000_000 + 100 * len(text)
    after_decimal = -1
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup, match[0]
        here = locator.locate(word)
        if match.start() == after_decimal and word in ("f", "F"):
            if word not in variables and as_table(word) not in variables:
                continue  # C's suffix, as in 1.0f
            note(f"{word} after a number is read as a factor, since it is declared; remove it where it is C's suffix")
        if word in _KINDS and word not in variables:
            yield Token(_KINDS[word], word, here)
        elif kind == "number":
            _refuse_variable_as_exponent(word, variables, here)
            if word.endswith("E1") and text.startswith("(", match.end()):
                note(f"{word} is read as a number; for the exponential integral, write {word[:-2]}*E1(x)")
            value = decimal_value(word, here)
            after_decimal = match.end() if re.search("[.eE]", word) else -1
            spare_bits -= value.numerator.bit_length() + value.denominator.bit_length()
            if spare_bits < 0:
                raise InputError("the formula's numbers together pass the limit on their size", here)
            yield Token("number", word, here, value)
        elif kind == "name":
            yield Token("name", _SYMBOL_NAMES.get(word, word), here)
        elif kind == "qualified":
            _refuse_spherical_bessel(word, here)
            yield Token("qualified", unprefixed(word), here)
        elif kind == "text":
            yield Token("text", word, here)
        elif kind == "superscript":
            exponent = word.translate(_FROM_SUPERSCRIPT)
            yield Token("^", "superscript", here)
            if exponent[0] == "-":
                yield Token("-", "-", here)
            yield Token("number", word, here, decimal_value(exponent.lstrip("+-"), here))
        else:
            raise unexpected(text, match.start(), variables, here)


def decimal_value(text: str, place: Place) -> Fraction:
    """The exact value of text that matches NUMBER."""
    plain = text.translate(_TO_PLAIN).lower()
    digits, _, exponent = plain.partition("e")
    size = exponent.lstrip("+-").lstrip("0")
    if len(digits) - ("." in digits) > limits.DIGITS or len(size) > 6 or int(size or 0) > limits.DIGITS:
        raise InputError(f"the number {quoted(text)} passes the limit of {limits.DIGITS:,} digits", place)
    return Fraction(Decimal(plain))  # unlike int(), Decimal takes any number of digits


def _refuse_spherical_bessel(word: str, place: Place) -> None:
    """SciPy's jn and yn are cylindrical, and SymPy's are spherical. `sp` is short for either."""
    if match := re.fullmatch(r"(?:sympy|sym|sp)\.([jy])n", word):
        name = f"bessel{match[1]}"
        hint = f"write {name}(n, x), or spherical_{match[1]}n(n, x)"
        raise InputError(f"{word} has two conventions", place, hint)


def _refuse_variable_as_exponent(word: str, variables: Collection[str], place: Place) -> None:
    word = word.translate(_TO_PLAIN)
    match = re.search("([eE])([-+]?)([0-9]+)", word)
    if not match:
        return
    letter, sign, digits = match.groups()
    name = letter if sign else letter + digits
    if name in variables:
        mantissa = word[: match.start()]
        product = f"{mantissa}*{name} {sign} {digits}" if sign else f"{mantissa}*{name}"
        raise InputError(
            f"{quoted(word)} is ambiguous, because {name} is a variable",
            place,
            f"write {product} for the variable, or {mantissa}*10^{sign}{digits} for the number",
        )


def as_table(name: str) -> str:
    """How a table, or a `let` function, stands among the declared names."""
    return f"{name}()"
