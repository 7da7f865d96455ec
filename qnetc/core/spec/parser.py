"""Parses a formula into a `Syntax` tree.

Each pair of brackets is parsed when it closes, and then stands as one item in the pair around it.
So deep nesting takes no Python stack.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec import limits
from qnetc.core.spec.binders import BINDERS, is_binder, read_binder
from qnetc.core.spec.dialects import note_meaning
from qnetc.core.spec.schema import Syntax
from qnetc.core.spec.tokens import NO_TEXT, Token, tokenize
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_NAMED_COMPARISONS = {"Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">=", "Eq": "==", "Ne": "!="}
_OPERANDS = ("number", "name", "qualified", "group")
_DIVISIONS = {"%": "mod", "//": "floor_divide"}
_CONSTANTS = ("pi", "Pi", "PI", "E", "e")
_DECIMAL_COMMA = "decimals take a point, as in 1.5, and no thousands separator"


class _Group(NamedTuple):
    """Brackets, or a call, that are parsed already."""

    syntax: Syntax
    place: Place
    depth: int
    is_call: bool
    kind: str = "group"
    text: str = "(...)"


_Item = Token | _Group


@dataclass
class _Bracket:
    opener: Token
    function: Token | None = None
    items: list[_Item] = field(default_factory=list)
    arguments: list[Syntax] = field(default_factory=list)
    depth: int = 0  # of what it holds
    keyword: Token | None = None  # of the argument in hand

    @property
    def binds(self) -> str | None:
        return BINDERS.get(self.function.text.lower()) if self.function else None


def parse_formula(text: str, variables: Collection[str], place: Place, *, source: str = "") -> Syntax:
    """`variables` are the declared names: before a bracket they multiply, where any other name is called.
    They hold the spec's tables too, each `as_table`.

    `source` is the file's own text from the start of `place`'s line, where the formula begins at `place`'s column.
    Without it, columns and excerpts refer to `text`.
    """
    syntax = _parse(text, variables, place, source)
    bound = bound_names(syntax).difference(variables)  # these count as declared, but are only known now
    return _parse(text, {*variables, *bound}, place, source) if bound else syntax


def as_table(name: str) -> str:
    return f"{name}()"


def bound_names(syntax: Syntax) -> set[str]:
    return {read_binder(node).name for node in walk(syntax) if is_binder(node)}


def _parse(text: str, variables: Collection[str], place: Place, source: str) -> Syntax:
    stack = [_Bracket(Token("open", "", place))]
    for count, token in enumerate(tokenize(text, variables, place, source), 1):
        if count % 4096 == 0:
            announce("reading a formula")
        bracket = stack[-1]
        if token.kind == "open":
            _check_nesting(len(stack), token.place)
            stack.append(_Bracket(token, _take_function(bracket.items, token, variables)))
        elif token.kind == "close":
            if _CLOSERS.get(bracket.opener.text) != token.text:
                raise InputError(f"this {token.text!r} has no opening bracket of its kind", token.place)
            stack.pop()
            stack[-1].items.append(_close(bracket, token, variables, longest=3 if stack[-1].binds else 2))
        elif token.text == "=" and (bracket.binds != "solve" or bracket.arguments):
            bracket.keyword = _take_keyword(bracket, token)
        elif token.kind == "text" and (bracket.items or not bracket.keyword):
            raise InputError("unexpected quotes in the formula", token.place, NO_TEXT)
        elif token.kind == ",":
            if len(stack) == 1:
                after_number = bracket.items and bracket.items[-1].kind == "number"
                hint = _DECIMAL_COMMA if after_number else "several outputs are a mapping of names to formulas"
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


def _check_nesting(depth: int, place: Place) -> None:
    if depth > limits.NESTING:
        raise InputError(f"the formula passes the nesting limit of {limits.NESTING}", place)


def _take_function(items: list[_Item], opener: Token, variables: Collection[str]) -> Token | None:
    """Removes and returns the name before a bracket, if the bracket calls it."""
    last = items[-1] if items else None
    if not isinstance(last, Token) or last.kind not in ("name", "qualified"):
        return None
    if last.text in _CONSTANTS and not _is_table(last, variables):
        return None
    if last.kind == "name" and last.text in variables:
        if opener.text == "[":
            hint = f"give each component a name of its own, or write {last.text}*(...) for a product"
            raise InputError(f"the variable {quoted(last.text)} cannot be indexed", opener.place, hint)
        return None
    items.pop()
    return last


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
    if is_lone and isinstance(first, _Group):
        syntax, depth = first.syntax, first.depth  # the one place where a pair may stand
    elif is_lone and first.kind == "text":
        syntax, depth = Syntax("text", first.place, name=first.text[1:-1]), 0
    elif is_lone and first.text == "None" and first.text not in variables:
        syntax, depth = Syntax("omitted", first.place), 0
    else:
        parser = _FlatParser(bracket.items, variables)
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


def _close(bracket: _Bracket, closer: Token, variables: Collection[str], longest: int) -> _Group:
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
        raise _misplaced_commas(place)
    else:
        syntax = _joined("tuple", list(arguments), place)
    _check_nesting(bracket.depth + 1, place)
    return _Group(syntax, place, bracket.depth + 1, bracket.function is not None)


def _base_last(opening: str, arguments: tuple[Syntax, ...]) -> tuple[Syntax, ...]:
    """Mathematica's Log[b, x] has its base first, and a spreadsheet's LOG(x) has the base 10."""
    if opening == "Log[":
        return arguments[::-1]
    if len(arguments) == 1 and opening.startswith("LOG"):
        note("LOG(x) is read as the natural logarithm; for a spreadsheet's LOG, write log10(x)")
    if len(arguments) == 2 and opening not in ("log(", "LOG("):
        note(f"{opening}a, b{_CLOSERS[opening[-1]]} is read as the logarithm of a to the base b")
    return arguments


def _misplaced_commas(place: Place) -> InputError:
    cause = "these brackets hold a comma, but are neither a call nor a (value, condition) branch of Piecewise"
    return InputError(cause, place, f"{_DECIMAL_COMMA}; a declared name before a bracket multiplies it")


def _call(name: str, arguments: tuple[Syntax, ...], place: Place) -> Syntax:
    if name in ("And", "Or") and arguments:
        return _joined(name.lower(), list(arguments), place)
    if name == "Not" and len(arguments) == 1:
        return Syntax("not", place, arguments)
    if name in _NAMED_COMPARISONS and len(arguments) == 2:
        return _comparison(_NAMED_COMPARISONS[name], arguments[0], arguments[1], place)
    if name in ("And", "Or", "Not", *_NAMED_COMPARISONS):
        raise InputError(f"{name} cannot take {len(arguments)} arguments", place)
    return Syntax("call", place, arguments, "sqrt" if name == "√" else name)


def _comparison(op: str, left: Syntax, right: Syntax, place: Place) -> Syntax:
    if op == "!=":
        return Syntax("not", place, (Syntax("==", place, (left, right)),))
    if op in (">", ">="):
        return Syntax(op.replace(">", "<"), place, (right, left))
    return Syntax(op, place, (left, right))


def _joined(op: str, parts: list[Syntax], place: Place) -> Syntax:
    return parts[0] if len(parts) == 1 else Syntax(op, place, tuple(parts))


def _negated(syntax: Syntax, minus: Place | None) -> Syntax:
    return Syntax("neg", minus, (syntax,)) if minus else syntax


class _FlatParser:
    """Applies operator precedence to items among which no brackets or commas are left."""

    def __init__(self, items: list[_Item], variables: Collection[str]) -> None:
        self.items: list[_Item] = [*items, Token("end", "", items[-1].place)]
        self.variables = variables
        self.position = 0
        self.next = items[0]
        self.depth = 0

    def parse(self) -> Syntax:
        syntax, branches = self._disjunction(), []
        while self.next.kind == "if":
            place, condition = self._take().place, self._disjunction()
            if self.next.kind != "else":
                raise InputError("this 'if' has no 'else'", place, "write a if condition else b")
            self._take()
            branches.append((place, condition, syntax))
            syntax = self._disjunction()
        if self.next.kind != "end":
            raise InputError(f"unexpected {quoted(self.next.text)} in the formula", self.next.place)
        for place, condition, value in reversed(branches):
            syntax = Syntax("call", place, (condition, value, syntax), "where")
        return syntax

    def _disjunction(self) -> Syntax:
        return self._series("or", lambda: self._series("and", self._negation))

    def _take(self) -> _Item:
        item = self.next
        self.position += 1
        self.next = self.items[self.position]
        return item

    def _series(self, op: str, parse_part: Callable[[], Syntax]) -> Syntax:
        place, parts = self.next.place, [parse_part()]
        while self.next.kind == op:
            self._take()
            parts.append(parse_part())
        return _joined(op, parts, place)

    def _negation(self) -> Syntax:
        place, negated = self.next.place, False
        while self.next.kind == "not":
            self._take()
            negated = not negated
        syntax = self._comparisons()
        return Syntax("not", place, (syntax,)) if negated else syntax

    def _comparisons(self) -> Syntax:
        place, left, links = self.next.place, self._sum(), []
        while self.next.kind in _COMPARISONS:
            operator, right = self._take(), self._sum()
            links.append(_comparison(operator.kind, left, right, operator.place))
            left = right
        return _joined("and", links, place) if links else left

    def _sum(self) -> Syntax:
        place, terms = self.next.place, list[Syntax]()
        while not terms or self.next.kind in ("+", "-"):
            operator = self._take() if terms else None
            term, minus = self._product(self._signs())
            if operator and operator.kind == "-":
                minus = None if minus else operator.place
            terms.append(_negated(term, minus))
        return _joined("+", terms, place)

    def _signs(self) -> Place | None:
        """The place of the minus sign, if a run of signs comes to one."""
        minus = None
        while self.next.kind in ("+", "-"):
            sign = self._take()
            if sign.kind == "-":
                minus = None if minus else sign.place
        return minus

    def _product(self, leading: Place | None) -> tuple[Syntax, Place | None]:
        """With the minus sign that leads it, unless `%` took that: -x % 2 is (-x) % 2, as in Python."""
        place, factors = self.next.place, [self._power()]
        divided = False
        while True:
            if self.next.kind in ("*", "/"):
                operator, minus = self._take(), self._signs()
                factor = _negated(self._power(), minus)
                divided = operator.kind == "/"
                factors.append(Syntax("inv", operator.place, (factor,)) if divided else factor)
            elif self.next.kind in _DIVISIONS:
                factors = [self._whole_division(_negated(_joined("*", factors, place), leading))]
                divided, leading = True, None
            elif self.next.kind in _OPERANDS:
                self._check_implicit_product(factors[-1], divided)
                factors.append(self._power())
            else:
                return _joined("*", factors, place), leading

    def _whole_division(self, dividend: Syntax) -> Syntax:
        before, operator = self.items[self.position - 1], self._take()
        touches = operator.place.column == before.place.column + len(before.text)
        is_apart = self.next.place.column != operator.place.column + 1 or self.next.kind not in _OPERANDS
        if operator.kind == "%" and before.kind == "number" and touches and is_apart:
            raise InputError("% is a remainder, not a percentage", operator.place, "write 0.05 for 5%, or a % b")
        note_meaning(operator.kind, 2)
        minus = self._signs()
        return Syntax("call", operator.place, (dividend, _negated(self._power(), minus)), _DIVISIONS[operator.kind])

    def _check_implicit_product(self, left: Syntax, divided: bool) -> None:
        before, after = self.items[self.position - 1], self.next
        if after.kind == "number":
            hint = "write * for a product or ^ for a power"
            raise InputError(f"an operator is missing before {quoted(after.text)}", after.place, hint)
        if divided:
            raise InputError(
                "a product without * after a division is ambiguous: 1/2x could be (1/2)*x or 1/(2*x)",
                after.place,
                "add brackets, or write the *",
            )
        is_constant = before.kind == "qualified" or (before.kind == "name" and before.text not in self.variables)
        in_exponent = (left.args[0] if left.op == "neg" else left).op == "^"
        is_bracket = isinstance(after, _Group) and not after.is_call
        if in_exponent and is_bracket and is_constant and before.text != "pi":
            cause = "a product without * in an exponent is ambiguous: 2^E(x) could be 2^(E*x) or (2^E)*x"
            raise InputError(cause, after.place, "add brackets, or write the *")
        touching = after.place.column == before.place.column + len(before.text)
        if left.op == "^" and before.kind == "number" and before.text.isascii() and touching and after.kind != "group":
            base = left.args[0]
            if base.op == "number" or (base.name in ("e", "E") and base.name not in self.variables):
                raise InputError(
                    "a product without * in an exponent is ambiguous: E^2x could be E^(2*x) or (E^2)*x",
                    after.place,
                    "add brackets, or write the *",
                )
        if in_exponent and before.kind != "group" and before.text[-1] not in "⁰¹²³⁴⁵⁶⁷⁸⁹":
            base = (left.args[0] if left.op == "neg" else left).args[0]
            is_fixed = base.op == "number" or (base.name in _CONSTANTS and base.name not in self.variables)
            if before.kind != "number" or (is_fixed and touching):
                last, factor = before.text, after.text
                note(f"an exponent is read as ending at {last}, before the factor {factor}; brackets would extend it")

    def _power(self) -> Syntax:
        """A tower of powers, which group from the right."""
        syntax = self._operand(0)
        tower: list[tuple[Syntax, Place, Place | None]] = []
        while self.next.kind == "^":
            if tower and self.items[self.position - 1].text[-1] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
                raise InputError("a power of a superscript is ambiguous", self.next.place, "add brackets")
            tower.append((syntax, self._take().place, self._signs()))
            syntax = self._operand(len(tower) - 1)
        for base, place, minus in reversed(tower):
            syntax = Syntax("^", place, (base, _negated(syntax, minus)))
        return syntax

    def _operand(self, height: int) -> Syntax:
        item = self.next
        if item.kind not in _OPERANDS:
            where = f"after {self.items[-2].text!r}" if item.kind == "end" else f"before {item.text!r}"
            raise InputError(f"a value is missing {where}", item.place, "write abs(x) for |x|" * ("|" in where))
        self._take()
        self.depth = max(self.depth, height + (item.depth if isinstance(item, _Group) else 0))
        _check_nesting(self.depth, item.place)
        if isinstance(item, _Group):
            if item.syntax.op == "tuple":
                raise _misplaced_commas(item.place)
            return item.syntax
        if item.kind == "number":
            return Syntax("number", item.place, value=item.value)
        if item.text == "√":
            raise InputError("the reach of √ is ambiguous", item.place, "write √(...) or sqrt(...)")
        if item.kind == "qualified" and (item.text in self.variables or as_table(item.text) in self.variables):
            return Syntax("builtin", item.place, name=item.text)
        return Syntax("name", item.place, name=item.text)
