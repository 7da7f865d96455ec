"""Exact zeros at a rational point, which no ball can show: log(8)/log(2) - 3, or |1 - 0.1| - 0.9.

A value is a quotient of rational polynomials in atoms: π, the logarithms of primes, and calls that do not simplify.
Each step is an identity, so a zero numerator is a zero value. The converse may fail, and is never used.
"""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any

from flint import arb, fmpq

from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.polynomials import ring

_MAX_ATOMS, _MAX_TERMS, _MAX_DEGREE, _MAX_BITS, _MAX_FACTORED_BITS = 24, 64, 16, 20_000, 64
_HALF, _SIXTH = fmpq(1, 2), fmpq(1, 6)
_SINPI = {k * _SIXTH: fmpq(v, 2) for k, v in {0: 0, 1: 1, 3: 2, 5: 1, 6: 0, 7: -1, 9: -2, 11: -1}.items()}
_ASIN = {fmpq(v, 2): k * _SIXTH for v, k in {-2: -3, -1: -1, 0: 0, 1: 1, 2: 3}.items()}
_IN_HALF_TURNS = {
    "asin": _ASIN,
    "acos": {x: _HALF - angle for x, angle in _ASIN.items()},
    "atan": {fmpq(k): fmpq(k, 4) for k in (-1, 1)},
}

Quotient = tuple[Any, Any]  # in lowest terms, with a monic denominator


class _UnknownError(Exception):
    """The value is undefined, or too long to follow."""


def vanishes(node: Expr, x: fmpq, branch_of: Callable[[Expr], Expr | None]) -> bool:
    """Whether the node is shown to be zero at x, given that it is defined. `branch_of` resolves abs, Max and `if`."""
    try:
        return bool(_Point(x, branch_of).value(node)[0] == 0)
    except _UnknownError:
        return False


class _Point:
    def __init__(self, x: fmpq, branch_of: Callable[[Expr], Expr | None]) -> None:
        self._x, self._branch_of, self._ring = x, branch_of, ring(_MAX_ATOMS)
        self._atoms: list[Hashable] = []
        self._exponents: dict[str, Quotient] = {}  # of the atoms that are exponentials
        self._known: dict[Expr, Quotient] = {}

    def value(self, root: Expr) -> Quotient:
        pending = [root]
        while pending:
            node = pending[-1]
            args = self._arguments(node)
            if missing := [arg for arg in args if arg not in self._known]:
                pending += missing
            elif pending.pop() not in self._known:
                self._known[node] = self._rule(node, [self._known[arg] for arg in args])
        return self._known[root]

    def _arguments(self, node: Expr) -> tuple[Expr, ...]:
        if node.op not in ("abs", "max", "if"):
            return node.args[:1] if node.op == "given" else node.args
        if (branch := self._branch_of(node)) is None:
            raise _UnknownError
        return (branch,)

    def _rule(self, node: Expr, args: list[Quotient]) -> Quotient:
        match node.op:
            case "num" | "var":
                return self._number(node.data if node.op == "num" else self._x)
            case "pi":
                return self._atom("pi")
            case "add" | "mul":
                return reduce(_sum if node.op == "add" else _product, args)
            case "inv":
                return _lowest(args[0][1], args[0][0])
            case "pow" | "poly":
                total = self._number(0)
                for c in reversed(node.data.coeffs() if node.op == "poly" else [0] * node.data + [1]):
                    total = _sum(_product(total, args[0]), self._number(c))
                return total
            case "call":
                return self._call(node.data[0], args[0], node.data[1:])
            case "abs" | "max" | "if" | "given":
                return args[0]
        raise _UnknownError

    def _number(self, value: fmpq | int) -> Quotient:
        return self._ring.constant(value), self._ring.constant(1)

    def _atom(self, name: Hashable) -> Quotient:
        if name not in self._atoms:
            self._atoms.append(name)
        if len(self._atoms) > _MAX_ATOMS:
            raise _UnknownError
        return self._ring.gen(self._atoms.index(name)), self._ring.constant(1)

    def _call(self, name: str, argument: Quotient, order: tuple[fmpq, ...]) -> Quotient:
        if name == "exp":
            return self._exp(argument)
        if name == "log" and str(argument) in self._exponents:
            return self._exponents[str(argument)]
        if (x := _rational(argument)) is not None:
            if name == "log1p":
                return self._call("log", self._number(1 + x), ())
            if name == "cbrt" and x < 0:
                return _product(self._number(-1), self._call(name, self._number(-x), ()))
            if x > 0 and x.height_bits() <= _MAX_FACTORED_BITS and name in ("log", "power", "cbrt"):
                scale = self._number(order[0] if order else 1 if name == "log" else fmpq(1, 3))
                return self._log(x) if name == "log" else self._exp(_product(scale, self._log(x)))
            if x in _IN_HALF_TURNS.get(name, ()):
                return _product(self._number(_IN_HALF_TURNS[name][x]), self._atom("pi"))
            angle = x + _HALF * (name == "cospi")
            if name in ("sinpi", "cospi") and (angle := angle - 2 * (angle / 2).floor()) in _SINPI:
                return self._number(_SINPI[angle])
            if x == 0 and (ends := FUNCTIONS[name].series(arb(0), 1, *order)[0]).is_finite() and ends.is_exact():
                return self._number(ends.fmpq())
        return self._atom((name, order, str(argument)))

    def _log(self, x: fmpq) -> Quotient:
        powers = [*x.p.factor(), *((prime, -n) for prime, n in x.q.factor())]
        return reduce(_sum, (_product(self._number(n), self._atom(int(p))) for p, n in powers), self._number(0))

    def _exp(self, argument: Quotient) -> Quotient:
        """exp(n·log p + rest) = pⁿ·exp(rest), for whole n."""
        (rest, below), factor = argument, fmpq(1)
        for k, prime in enumerate(self._atoms if below == 1 else ()):
            if isinstance(prime, int):
                n = int(rest[self._ring.gen(k).monoms()[0]].floor())
                if abs(n) * prime.bit_length() > _MAX_BITS:
                    raise _UnknownError
                rest, factor = rest - n * self._ring.gen(k), factor * fmpq(prime) ** n
        if rest == 0:
            return self._number(factor)
        atom = self._atom(("exp", str((rest, below))))
        self._exponents[str(atom)] = rest, below
        return _product(self._number(factor), atom)


def _rational(value: Quotient) -> fmpq | None:
    return sum(value[0].coeffs(), fmpq(0)) if value[0].is_constant() and value[1] == 1 else None


def _lowest(above: Any, below: Any) -> Quotient:
    if below == 0 or any(len(p) > _MAX_TERMS or p.total_degree() > _MAX_DEGREE for p in (above, below)):
        raise _UnknownError
    if any(c.height_bits() > _MAX_BITS for c in (*above.coeffs(), *below.coeffs())):
        raise _UnknownError
    common = above.gcd(below) * below.leading_coefficient()
    return above / common, below / common


def _sum(a: Quotient, b: Quotient) -> Quotient:
    return _lowest(a[0] * b[1] + b[0] * a[1], a[1] * b[1])


def _product(a: Quotient, b: Quotient) -> Quotient:
    return _lowest(a[0] * b[0], a[1] * b[1])
