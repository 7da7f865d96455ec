"""The normal form of a formula: a graph of a few exact operations, with names, `x^y` and `diff` resolved.

Constructors fold rational constants and nothing else. In particular `x/x` stays a quotient.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from flint import fmpq, fmpq_poly

from qnetc.core.numerics.rationals import rational
from qnetc.errors import InputError

MAX_DEGREE = 4096
MAX_NUMBER_BITS = 2 * 33_220  # 10,000 digits, and as many again for an exponent

COMPARISONS = ("<", "<=", "==")
CONDITIONS = (*COMPARISONS, "and", "not")
DEFINED = ("solve", "integral")
TIES = (*COMPARISONS, "floor", "lookup")  # these may go their own way at a single point
OPEN = "open"

T = TypeVar("T")


class Expr:
    """
    | `op`             | Meaning                                                  |
    |------------------|----------------------------------------------------------|
    | `num`, `pi`      | the rational `data`; π                                   |
    | `var`            | the variable numbered `data`                             |
    | `add`, `mul`     | the sum or product of `args`                             |
    | `pow`, `inv`     | the argument to the whole power `data` ≥ 2; one over it  |
    | `poly`           | the rational polynomial `data` of the argument           |
    | `call`           | the table function `data` = (name, *order)               |
    | `bivariate`      | the table function named `data`, of a parameter that varies and an argument |
    | `solve`, `integral` | the function of `args` that `data`, a `Definition`, gives |
    | `held`           | some one number in `data.interval`, inside a definition  |
    | `lookup`         | a spec's table or its derivative, which `data`, a `Lookup`, gives |
    | `abs`, `max`     | of one argument; of two                                  |
    | `floor`          | the greatest whole number that is not above the argument |
    | `if`             | `args[1]` where the condition `args[0]` holds, else `args[2]` |
    | `<`, `<=`, `==`  | the argument compared with zero; if `data` is `OPEN`, undefined at an isolated tie |
    | `and`, `not`     | of conditions; `and` of none is true                     |
    | `given`          | `args[0]`, where `args[1]`, which is zero, is defined    |
    | `summary`        | terms of a sum in one variable, as `data` encloses them on a section of the domain |
    | `undefined`      | what `Piecewise` gives where no branch applies           |
    """

    __slots__ = ("op", "args", "data", "key", "variables", "degree")

    def __init__(self, op: str, args: tuple["Expr", ...] = (), data: Any = None) -> None:
        self.op, self.args, self.data = op, args, data
        keys = [arg.key for arg in args]
        parts = [f"{op} {data};".encode(), *(sorted(keys) if op in ("add", "mul") else keys)]
        self.key: bytes = hashlib.blake2b(b"".join(parts), digest_size=20).digest()
        self.variables: frozenset[int] = frozenset([data] if op == "var" else ()).union(*(a.variables for a in args))
        self.degree: int | None = self._degree()  # as written; None unless a polynomial in the variables
        if (self.degree or 0) > MAX_DEGREE:
            raise InputError(f"degree {self.degree:,} is past the limit of {MAX_DEGREE:,}")

    def _degree(self) -> int | None:
        if not self.variables or self.op == "var":
            return len(self.variables)
        degrees = [arg.degree for arg in self.args if arg.degree is not None]
        if len(degrees) < len(self.args):
            return None
        if self.op in ("pow", "poly"):
            return degrees[0] * (self.data if self.op == "pow" else self.data.degree())
        return {"add": max(degrees), "mul": sum(degrees)}.get(self.op)

    def __hash__(self) -> int:
        return hash(self.key)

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


def number(value: Any) -> Expr:
    exact = value if isinstance(value, fmpq) else rational(value)
    _limit_bits(exact.height_bits())
    return Expr("num", data=exact)


def _limit_bits(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise InputError("a number here is past the limit of 10,000 digits")


def variable(index: int) -> Expr:
    return Expr("var", data=index)


ZERO, ONE, PI, TRUE, UNDEFINED = number(0), number(1), Expr("pi"), Expr("and"), Expr("undefined")


def add(terms: Iterable[Expr]) -> Expr:
    return _fold("add", terms, ZERO, lambda a, b: a + b)


def multiply(factors: Iterable[Expr]) -> Expr:
    return _fold("mul", factors, ONE, lambda a, b: a * b)


def _fold(op: str, args: Iterable[Expr], neutral: Expr, combine: Callable[[fmpq, fmpq], fmpq]) -> Expr:
    constant, others = neutral, []
    for arg in args:
        if op == "mul" and arg.op == "mul" and len(arg.args) == 2 and arg.args[0].op == "num":
            constant, arg = number(constant.data * arg.args[0].data), arg.args[1]
        if arg.op == "num":
            constant = number(combine(constant.data, arg.data))
        else:
            others.append(arg)
    if constant != neutral or not others:
        others.insert(0 if op == "mul" else len(others), constant)
    return others[0] if len(others) == 1 else Expr(op, tuple(others))


def power(base: Expr, n: int) -> Expr:
    if base.op == "num":
        if base.data == 0 and n < 0:
            raise InputError("this divides by zero")
        _limit_bits((base.data.height_bits() - 1) * abs(n))
        return number(base.data ** (n if base.data.height_bits() > 1 else n and 2 + n % 2))
    if abs(n) > MAX_DEGREE:
        raise InputError(f"this power is past the limit of degree {MAX_DEGREE:,}")
    if n < 0:
        return power(Expr("inv", (base,)), -n)
    return _constant_in(ONE, base) if n == 0 else base if n == 1 else Expr("pow", (base,), n)


def polynomial(coefficients: fmpq_poly, argument: Expr) -> Expr:
    if coefficients.degree() < 1:
        return _constant_in(number(coefficients[0]), argument)
    if argument.op == "num":
        _limit_bits((argument.data.height_bits() - 1) * coefficients.degree())
        return number(coefficients(argument.data))
    return Expr("poly", (argument,), coefficients)


def _constant_in(value: Expr, argument: Expr) -> Expr:
    """A constant function is still undefined where its argument is."""
    partial = "inv", "call", "bivariate", "lookup", "undefined", *DEFINED
    may_fail = any(node.op in partial for node in walk([argument]))
    return Expr("given", (value, ZERO * argument)) if may_fail else value


def between_ties(condition: Expr) -> Expr:
    """The condition with its comparisons `OPEN`. The formula around it then takes a limit at a tie, as a whole."""
    known = {
        node: Expr(node.op, node.args, OPEN)
        for node in walk([condition], lambda node: node.op in COMPARISONS)
        if node.op in COMPARISONS
    }
    return fold([condition], rebuild, known)[0]


def call(name: str, argument: Expr, *order: fmpq) -> Expr:
    return Expr("call", (argument,), (name, *order))


def floor(argument: Expr) -> Expr:
    return number(int(argument.data.floor())) if argument.op == "num" else Expr("floor", (argument,))


def may_jump(node: Expr) -> bool:
    """Even where its arguments are continuous."""
    return node.op in ("if", "floor") or (node.op == "lookup" and not node.data.is_continuous)


def walk(roots: Iterable[Expr], stop: Callable[[Expr], bool] = lambda _: False) -> Iterator[Expr]:
    """Each distinct node once, arguments first. The arguments of a node that meets `stop` are not visited."""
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
                stack.extend((arg, False) for arg in reversed(node.args))


def fold(roots: Iterable[Expr], rule: Callable[[Expr, list[T]], T], known: Mapping[Expr, T] | None = None) -> list[T]:
    """Apply `rule(node, results for its arguments)` from the leaves, or from the `known` nodes, up to the roots."""
    roots, known = list(roots), known or {}
    results: dict[Expr, T] = {}
    nodes = list(walk(roots, known.__contains__))
    last_reader = {arg.key: node for node in nodes if node not in known for arg in node.args}
    for root in roots:
        last_reader.pop(root.key, None)
    for node in nodes:
        results[node] = known[node] if node in known else rule(node, [results[arg] for arg in node.args])
        for arg in node.args:  # results may be large arrays, so each goes once it has been read
            if last_reader.get(arg.key) is node:
                results.pop(arg, None)
    return [results[root] for root in roots]


def rebuild(node: Expr, args: list[Expr]) -> Expr:
    if tuple(args) == node.args:
        return node
    if node.op in ("add", "mul"):
        return add(args) if node.op == "add" else multiply(args)
    if node.op in ("pow", "poly"):
        return power(args[0], node.data) if node.op == "pow" else polynomial(node.data, args[0])
    return Expr(node.op, tuple(args), node.data)


def substitute(roots: Iterable[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    return fold(roots, rebuild, replacements)
