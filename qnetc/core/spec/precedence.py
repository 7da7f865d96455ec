"""Parses what lies between brackets and commas, by the precedence of its operators."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.core.spec.dialects import note_meaning
from qnetc.core.spec.schema import Syntax
from qnetc.core.spec.tokens import Token, as_table
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_OPERANDS = ("number", "name", "qualified", "group")
_DIVISIONS = {"%": "mod", "//": "floor_divide"}
CONSTANTS = ("pi", "Pi", "PI", "E", "e")
DECIMAL_COMMA = "decimals take a point, as in 1.5, and no thousands separator"


class Bracketed(NamedTuple):
    """Brackets, or a call, that are parsed already."""

    syntax: Syntax
    place: Place
    depth: int
    is_call: bool
    kind: str = "group"
    text: str = "(...)"


Item = Token | Bracketed


def check_nesting(depth: int, place: Place) -> None:
    if depth > limits.NESTING:
        raise InputError(f"the formula passes the nesting limit of {limits.NESTING}", place)


def misplaced_commas(place: Place) -> InputError:
    cause = "these brackets hold a comma, but are neither a call nor a (value, condition) branch of Piecewise"
    return InputError(cause, place, f"{DECIMAL_COMMA}; a declared name before a bracket multiplies it")


def comparison(op: str, left: Syntax, right: Syntax, place: Place) -> Syntax:
    if op == "!=":
        return Syntax("not", place, (Syntax("==", place, (left, right)),))
    if op in (">", ">="):
        return Syntax(op.replace(">", "<"), place, (right, left))
    return Syntax(op, place, (left, right))


def joined(op: str, parts: list[Syntax], place: Place) -> Syntax:
    return parts[0] if len(parts) == 1 else Syntax(op, place, tuple(parts))


def _negated(syntax: Syntax, minus: Place | None) -> Syntax:
    return Syntax("neg", minus, (syntax,)) if minus else syntax


class FlatParser:
    """Applies operator precedence to items among which no brackets or commas are left."""

    def __init__(self, items: list[Item], variables: Collection[str]) -> None:
        self.items: list[Item] = [*items, Token("end", "", items[-1].place)]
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

    def _take(self) -> Item:
        item = self.next
        self.position += 1
        self.next = self.items[self.position]
        return item

    def _series(self, op: str, parse_part: Callable[[], Syntax]) -> Syntax:
        place, parts = self.next.place, [parse_part()]
        while self.next.kind == op:
            self._take()
            parts.append(parse_part())
        return joined(op, parts, place)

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
            links.append(comparison(operator.kind, left, right, operator.place))
            left = right
        return joined("and", links, place) if links else left

    def _sum(self) -> Syntax:
        place, terms = self.next.place, list[Syntax]()
        while not terms or self.next.kind in ("+", "-"):
            operator = self._take() if terms else None
            term, minus = self._product(self._signs())
            if operator and operator.kind == "-":
                minus = None if minus else operator.place
            terms.append(_negated(term, minus))
        return joined("+", terms, place)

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
                factors = [self._whole_division(_negated(joined("*", factors, place), leading))]
                divided, leading = True, None
            elif self.next.kind in _OPERANDS:
                self._check_implicit_product(factors[-1], divided)
                factors.append(self._power())
            else:
                return joined("*", factors, place), leading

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
        is_bracket = isinstance(after, Bracketed) and not after.is_call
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
            is_fixed = base.op == "number" or (base.name in CONSTANTS and base.name not in self.variables)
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
        self.depth = max(self.depth, height + (item.depth if isinstance(item, Bracketed) else 0))
        check_nesting(self.depth, item.place)
        if isinstance(item, Bracketed):
            if item.syntax.op == "tuple":
                raise misplaced_commas(item.place)
            return item.syntax
        if item.kind == "number":
            return Syntax("number", item.place, value=item.value)
        if item.text == "√":
            raise InputError("the reach of √ is ambiguous", item.place, "write √(...) or sqrt(...)")
        if item.kind == "qualified" and (item.text in self.variables or as_table(item.text) in self.variables):
            return Syntax("builtin", item.place, name=item.text)
        return Syntax("name", item.place, name=item.text)
