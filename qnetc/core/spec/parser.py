"""Parses a formula into a `Syntax` tree.

Each pair of brackets is parsed when it closes, and then stands as one item in the pair around it.
So deep nesting takes no Python stack.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec import limits
from qnetc.core.spec.binders import BINDERS, INDEXED, is_binder, read_binder
from qnetc.core.spec.dialects import C_NAMES, note_meaning
from qnetc.core.spec.precedence import (
    CONSTANTS,
    DECIMAL_COMMA,
    Bracketed,
    FlatParser,
    Item,
    check_nesting,
    comparison,
    joined,
    misplaced_commas,
)
from qnetc.core.spec.schema import Syntax
from qnetc.core.spec.tokens import Token, as_table, tokenize
from qnetc.core.spec.unsupported import NO_TEXT, hint_for_call
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NAMED_COMPARISONS = {"Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">=", "Eq": "==", "Ne": "!="}


@dataclass
class _Bracket:
    opener: Token
    function: Token | None = None
    items: list[Item] = field(default_factory=list)
    arguments: list[Syntax] = field(default_factory=list)
    depth: int = 0  # of what it holds
    keyword: Token | None = None  # of the argument in hand

    @property
    def binds(self) -> str | None:
        return BINDERS.get(self.function.text.lower()) if self.function else None


def parse_formula(text: str, variables: Collection[str], place: Place, *, source: str = "") -> Syntax:
    """`variables` are the declared names: before a bracket they multiply, where any other name is called.
    They hold the spec's tables and `let` functions too, each `as_table`.

    `source` is the file's own text from the start of `place`'s line, where the formula begins at `place`'s column.
    Without it, columns and excerpts refer to `text`.
    """
    syntax = _parse(text, variables, place, source)
    bound = bound_names(syntax).difference(variables)  # these count as declared, but are only known now
    return _parse(text, {*variables, *bound}, place, source) if bound else syntax


def bound_names(syntax: Syntax) -> set[str]:
    return {read_binder(node).name for node in walk(syntax) if is_binder(node)}


def _parse(text: str, variables: Collection[str], place: Place, source: str) -> Syntax:
    stack = [_Bracket(Token("open", "", place))]
    for count, token in enumerate(tokenize(text, variables, place, source), 1):
        if count % 4096 == 0:
            announce("reading a formula")
        bracket = stack[-1]
        if token.kind == "open":
            check_nesting(len(stack), token.place)
            stack.append(_Bracket(token, _take_function(bracket.items, token, variables)))
        elif token.kind == "close":
            if _CLOSERS.get(bracket.opener.text) != token.text:
                raise InputError(f"this {token.text!r} has no opening bracket of its kind", token.place)
            stack.pop()
            if not (bracket.function or stack[-1].binds) and len(bracket.arguments) > 1:  # two commas or more
                _refuse_list(bracket, stack[-1].function, variables)
            stack[-1].items.append(_close(bracket, token, variables, longest=3 if stack[-1].binds else 2))
        elif token.text == "=" and (bracket.binds != "solve" or bracket.arguments):
            bracket.keyword = _take_keyword(bracket, token)
        elif token.kind == "text" and (bracket.items or not bracket.keyword):
            raise InputError("unexpected quotes in the formula", token.place, NO_TEXT)
        elif token.kind == ",":
            if len(stack) == 1:
                after_number = bracket.items and bracket.items[-1].kind == "number"
                hint = DECIMAL_COMMA if after_number else "several outputs are a mapping of names to formulas"
                raise InputError("unexpected comma in the formula", token.place, hint)
            _end_argument(bracket, token, variables)
        else:
            bracket.items.append(token)
    bracket = stack[-1]
    if len(stack) > 1:
        raise InputError(f"this {bracket.opener.text!r} is never closed", bracket.opener.place)
    if not bracket.items:
        raise InputError("the formula is empty", place)
    _end_argument(bracket, bracket.opener, variables)
    return bracket.arguments[0]


def walk(syntax: Syntax) -> Iterator[Syntax]:
    """Every node, from left to right, parents first."""
    pending = [syntax]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.args))


def _take_function(items: list[Item], opener: Token, variables: Collection[str]) -> Token | None:
    """Removes and returns the name before a bracket, if the bracket calls it."""
    last = items[-1] if items else None
    if not isinstance(last, Token) or last.kind not in ("name", "qualified"):
        return None
    if last.text in CONSTANTS and not _is_table(last, variables):
        return None
    if last.kind == "name" and last.text in variables:
        if opener.text == "[":
            hint = f"give each component a name of its own, or write {last.text}*(...) for a product"
            raise InputError(f"the variable {quoted(last.text)} cannot be indexed", opener.place, hint)
        return None
    items.pop()
    return last


def _refuse_list(bracket: _Bracket, function: Token | None, variables: Collection[str]) -> None:
    """Three values or more in brackets, where a cause is known that is likelier than a decimal comma."""
    if function and not _is_table(function, variables) and (hint := hint_for_call(function.text)):
        raise InputError(f"unknown function {quoted(function.text)}", function.place, hint)
    if function and bracket.opener.text == "[":
        raise InputError("formulas hold no lists", bracket.opener.place, "give each value as an argument of its own")


def _is_table(token: Token, variables: Collection[str]) -> bool:
    return token.kind == "name" and as_table(token.text) in variables


def _take_keyword(bracket: _Bracket, equals: Token) -> Token:
    name = bracket.items.pop() if len(bracket.items) == 1 else None
    if not isinstance(name, Token) or name.kind != "name" or not bracket.function or bracket.binds or bracket.keyword:
        hint = "write only the right-hand side of an equation; == compares"
        raise InputError("unexpected '=' in the formula", equals.place, hint)
    return name


def _end_argument(bracket: _Bracket, end: Token, variables: Collection[str]) -> None:
    if not bracket.items:
        raise InputError(f"a value is missing before {end.text!r}", end.place)
    first = bracket.items[0]
    is_lone = bracket.function and len(bracket.items) == 1
    if is_lone and isinstance(first, Bracketed):
        syntax, depth = first.syntax, first.depth  # the one place where a pair may stand
    elif is_lone and first.kind == "text":
        syntax, depth = Syntax("text", first.place, name=first.text[1:-1]), 0
    elif is_lone and first.text == "None" and first.text not in variables:
        syntax, depth = Syntax("omitted", first.place), 0
    else:
        parser = FlatParser(bracket.items, variables)
        syntax, depth = parser.parse(), parser.depth
    if bracket.keyword:
        syntax, bracket.keyword = Syntax("keyword", bracket.keyword.place, (syntax,), bracket.keyword.text), None
    elif bracket.arguments and bracket.arguments[-1].op == "keyword":
        raise InputError("an argument without a name follows one with a name", first.place, "== compares")
    bracket.arguments.append(syntax)
    if len(bracket.arguments) > limits.FUNCTIONS:
        cause = f"these brackets pass the limit of {limits.FUNCTIONS:,} branches or arguments"
        raise InputError(cause, bracket.opener.place, "give a long table of values as samples")
    bracket.depth = max(bracket.depth, depth)
    bracket.items = []


def _close(bracket: _Bracket, closer: Token, variables: Collection[str], longest: int) -> Bracketed:
    if bracket.items or bracket.keyword or not bracket.function:
        _end_argument(bracket, closer, variables)
    arguments, place = tuple(bracket.arguments), (bracket.function or bracket.opener).place
    if bracket.function and _is_table(bracket.function, variables):
        syntax = Syntax("table", place, arguments, bracket.function.text)
    elif bracket.function:
        if bracket.function.text.lower() == "log":
            arguments = _base_last(bracket.function.text + bracket.opener.text, arguments)
        if bracket.function.kind == "name":
            note_meaning(bracket.function.text, len(arguments))
        syntax = _call(bracket.function.text, arguments, place)
    elif len(arguments) > longest:
        raise misplaced_commas(place)
    else:
        syntax = joined("tuple", list(arguments), place)
    check_nesting(bracket.depth + 1, place)
    return Bracketed(syntax, place, bracket.depth + 1, bracket.function is not None)


def _base_last(opening: str, arguments: tuple[Syntax, ...]) -> tuple[Syntax, ...]:
    """Mathematica's Log[b, x] has its base first, and a spreadsheet's LOG(x) has the base 10."""
    if opening == "Log[":
        return arguments[::-1]
    if len(arguments) == 1 and opening.startswith("LOG"):
        note("LOG(x) is read as the natural logarithm; for a spreadsheet's LOG, write log10(x)")
    if len(arguments) == 2 and opening not in ("log(", "LOG("):
        note(f"{opening}a, b{_CLOSERS[opening[-1]]} is read as the logarithm of a to the base b")
    return arguments


def _call(name: str, arguments: tuple[Syntax, ...], place: Place) -> Syntax:
    if name in ("And", "Or") and arguments:
        return joined(name.lower(), list(arguments), place)
    if name == "Not" and len(arguments) == 1:
        return Syntax("not", place, arguments)
    if name in _NAMED_COMPARISONS and len(arguments) == 2:
        return comparison(_NAMED_COMPARISONS[name], arguments[0], arguments[1], place)
    if name in ("And", "Or", "Not", *_NAMED_COMPARISONS):
        raise InputError(f"{name} cannot take {len(arguments)} arguments", place)
    if BINDERS.get(name.lower()) in INDEXED and len(arguments) > 2 and arguments[1].op == "tuple":
        term = arguments[0]
        for index in arguments[1:]:  # the first is the innermost, as in SymPy
            term = Syntax("call", place, (term, index), name)
        return term
    return Syntax("call", place, arguments, "sqrt" if name == "√" else C_NAMES.get(name, name))
