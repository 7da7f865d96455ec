"""The normal form of a formula: a graph of a few exact operations, with names, `x^y` and `diff` resolved.

Constructors fold rational constants and nothing else. In particular `x/x` stays a quotient.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

from flint import fmpq, fmpq_poly

from qnetc.core.formula.functions import Parameter
from qnetc.core.formula.math_ops import PARTIAL, Call, MathOp, Payload
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.rationals import rational
from qnetc.errors import InputError

MAX_DEGREE = 4096
MAX_NUMBER_BITS = 2 * 33_220  # 10,000 digits, and as many again for an exponent

T = TypeVar("T")
_COMMUTATIVE = frozenset([MathOp.SUM, MathOp.PRODUCT])


class Expr:
    """One operation of `MathOp`, with its arguments and its data. Equal formulas have equal keys."""

    __slots__ = ("op", "args", "data", "key", "variables", "degree", "_hash")

    def __init__(self, op: MathOp, args: tuple["Expr", ...] = (), data: Any = None) -> None:
        data = bool(data) if op.data is bool else data
        if op.arguments not in (None, len(args)) or not isinstance(data, op.data):
            raise TypeError(f"{op.text} does not take {len(args)} arguments and a {type(data).__name__}")
        self.op, self.args = op, args
        self.data: Any = data
        keys = [arg.key for arg in args]
        parts = [f"{op.text} {data};".encode(), *(sorted(keys) if op in _COMMUTATIVE else keys)]
        self.key: bytes = hashlib.blake2b(b"".join(parts), digest_size=20).digest()
        self._hash = hash(self.key)
        own: Any = [self.data] if op is MathOp.VARIABLE else ()
        self.variables: frozenset[int] = frozenset(own).union(*(arg.variables for arg in args))
        self.degree: int | None = self._degree()  # as written; None unless a polynomial in the variables
        if (self.degree or 0) > MAX_DEGREE:
            raise InputError(f"degree {self.degree:,} is past the limit of {MAX_DEGREE:,}")

    @property
    def function(self) -> str:
        """The name of the table function that it calls, if it is such a call."""
        return self.data.name if self.op is MathOp.CALL else ""

    @property
    def is_open(self) -> bool:
        """Of a comparison or a floor: whether it has no value of its own at a tie. See `ties.py`."""
        return self.data is True

    @property
    def is_polynomial_of_variable(self) -> bool:
        return self.op is MathOp.POLYNOMIAL and self.args[0].op is MathOp.VARIABLE

    def _degree(self) -> int | None:
        if not self.variables or self.op is MathOp.VARIABLE:
            return len(self.variables)
        degrees = [arg.degree for arg in self.args if arg.degree is not None]
        if len(degrees) < len(self.args):
            return None
        if self.op in (MathOp.POWER, MathOp.POLYNOMIAL):
            return degrees[0] * (self.data if self.op is MathOp.POWER else self.data.degree())
        return {MathOp.SUM: max(degrees), MathOp.PRODUCT: sum(degrees)}.get(self.op)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.key == other.key

    def __add__(self, other: "Expr") -> "Expr":
        return add([self, other])

    def __mul__(self, other: "Expr") -> "Expr":
        return multiply([self, other])

    def __neg__(self) -> "Expr":
        return multiply([number(-1), self])

    def __sub__(self, other: "Expr") -> "Expr":
        return self + -other

    def __truediv__(self, other: "Expr") -> "Expr":
        return self * power(other, -1)


@dataclass(frozen=True)
class Held(Payload):
    """One real number in the interval, which is the value of `source` somewhere."""

    source: Expr
    interval: Interval

    def __str__(self) -> str:
        ends = (end.man_exp() if end.is_finite() else end for end in self.interval)
        return f"{self.source.key.hex()} {' '.join(map(str, ends))}"


def held(source: Expr, interval: Interval) -> Expr:
    return Expr(MathOp.HELD, data=Held(source, interval))


def number(value: Any) -> Expr:
    exact = value if isinstance(value, fmpq) else rational(value)
    _limit_bits(exact.height_bits())
    return Expr(MathOp.NUMBER, data=exact)


def _limit_bits(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise InputError("a number here is past the limit of 10,000 digits")


def variable(index: int) -> Expr:
    return Expr(MathOp.VARIABLE, data=index)


ZERO, ONE, PI, TRUE, UNDEFINED = number(0), number(1), Expr(MathOp.PI), Expr(MathOp.AND), Expr(MathOp.UNDEFINED)


def add(terms: Iterable[Expr]) -> Expr:
    return _combined(MathOp.SUM, terms, ZERO, lambda a, b: a + b)


def multiply(factors: Iterable[Expr]) -> Expr:
    return _combined(MathOp.PRODUCT, factors, ONE, lambda a, b: a * b)


def _combined(op: MathOp, args: Iterable[Expr], neutral: Expr, combine: Callable[[fmpq, fmpq], fmpq]) -> Expr:
    constant, others = neutral, []
    for arg in args:
        if op is MathOp.PRODUCT and arg.op is MathOp.PRODUCT and len(arg.args) == 2 and arg.args[0].op is MathOp.NUMBER:
            constant, arg = number(constant.data * arg.args[0].data), arg.args[1]
        if arg.op is MathOp.NUMBER:
            constant = number(combine(constant.data, arg.data))
        else:
            others.append(arg)
    if constant != neutral or not others:
        others.insert(0 if op is MathOp.PRODUCT else len(others), constant)
    return others[0] if len(others) == 1 else Expr(op, tuple(others))


def power(base: Expr, n: int) -> Expr:
    if base.op is MathOp.NUMBER:
        if base.data == 0 and n < 0:
            raise InputError("this divides by zero")
        _limit_bits((base.data.height_bits() - 1) * abs(n))
        return number(base.data ** (n if base.data.height_bits() > 1 else n and 2 + n % 2))
    if abs(n) > MAX_DEGREE:
        raise InputError(f"this power is past the limit of degree {MAX_DEGREE:,}")
    if n < 0:
        return power(Expr(MathOp.RECIPROCAL, (base,)), -n)
    return _constant_in(ONE, base) if n == 0 else base if n == 1 else Expr(MathOp.POWER, (base,), n)


def polynomial(coefficients: fmpq_poly, argument: Expr) -> Expr:
    if coefficients.degree() < 1:
        return _constant_in(number(coefficients[0]), argument)
    if argument.op is MathOp.NUMBER:
        _limit_bits((argument.data.height_bits() - 1) * coefficients.degree())
        return number(coefficients(argument.data))
    return Expr(MathOp.POLYNOMIAL, (argument,), coefficients)


def _constant_in(value: Expr, argument: Expr) -> Expr:
    """A constant function is still undefined where its argument is."""
    may_fail = any(node.op in PARTIAL for node in walk([argument]))
    return Expr(MathOp.GIVEN, (value, ZERO * argument)) if may_fail else value


def call(name: str, argument: Expr, *parameters: Parameter) -> Expr:
    return Expr(MathOp.CALL, (argument,), Call(name, parameters))


def floor(argument: Expr) -> Expr:
    return number(int(argument.data.floor())) if argument.op is MathOp.NUMBER else Expr(MathOp.FLOOR, (argument,))


def operands(node: Expr, op: MathOp) -> list[Expr]:
    """The terms of nested sums, or the factors of nested products. Any other node is its own only one."""
    return [part for arg in node.args for part in operands(arg, op)] if node.op is op else [node]


def may_jump(node: Expr) -> bool:
    """Even where its arguments are continuous."""
    return node.op in (MathOp.IF, MathOp.FLOOR) or (node.op is MathOp.TABLE and not node.data.is_continuous)


Arguments = Callable[[Expr], Sequence[Expr]]


def walk(
    roots: Iterable[Expr], stop: Callable[[Expr], bool] = lambda _: False, arguments: Arguments = attrgetter("args")
) -> Iterator[Expr]:
    """Each distinct node once, after its `arguments`. Those of a node that meets `stop` are not visited."""
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if not stop(node):
                stack.extend((arg, False) for arg in reversed(arguments(node)))


class Walk:
    """A walk that can be run many times. It stops at the `leaves`, whose values each run is given."""

    def __init__(
        self,
        roots: Sequence[Expr],
        is_leaf: Callable[[Expr], bool] = lambda _: False,
        arguments: Arguments = attrgetter("args"),
    ) -> None:
        nodes = list(walk(roots, is_leaf, arguments))
        self.leaves, steps = list(filter(is_leaf, nodes)), [node for node in nodes if not is_leaf(node)]
        self.nodes = [*self.leaves, *steps]
        place = {node: k for k, node in enumerate(self.nodes)}
        self._roots = [place[root] for root in roots]
        self._steps = [(node, [place[arg] for arg in arguments(node)], list[int]()) for node in steps]
        last_reader = {k: step for step in self._steps for k in step[1]}
        for k in last_reader.keys() - self._roots:
            last_reader[k][2].append(k)

    def run(self, rule: Callable[[Expr, list[Any]], T], leaves: Mapping[Expr, Any] | None = None) -> list[T]:
        """The results of `rule(node, results for its arguments)` at the roots."""
        results: list[Any] = [leaves[leaf] for leaf in self.leaves] if leaves else []
        for node, places, read_last in self._steps:
            results.append(rule(node, [results[k] for k in places]))
            for k in read_last:  # results may be large arrays, so each goes once it has been read
                results[k] = None
        return [results[k] for k in self._roots]


def fold(roots: Iterable[Expr], rule: Callable[[Expr, list[T]], T], known: Mapping[Expr, T] | None = None) -> list[T]:
    """Apply `rule(node, results for its arguments)` from the leaves, or from the `known` nodes, up to the roots."""
    return Walk(list(roots), (known or {}).__contains__).run(rule, known)


def rebuild(node: Expr, args: list[Expr]) -> Expr:
    if tuple(args) == node.args:
        return node
    if node.op in (MathOp.SUM, MathOp.PRODUCT):
        return add(args) if node.op is MathOp.SUM else multiply(args)
    if node.op in (MathOp.POWER, MathOp.POLYNOMIAL):
        return power(args[0], node.data) if node.op is MathOp.POWER else polynomial(node.data, args[0])
    return Expr(node.op, tuple(args), node.data)


def substitute(roots: Iterable[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    return fold(roots, rebuild, replacements)
