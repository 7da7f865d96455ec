"""Exact zeros at a rational point, which no ball can show: log(8)/log(2) - 3, or |1 - 0.1| - 0.9.

A value is a quotient of rational polynomials in atoms: π, the logarithms of π and of primes, exponentials, and
calls that do not simplify. Each step is an identity, so a zero numerator is a zero value. The converse may fail, and is
never used.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import Any

from flint import arb, fmpq

from qnetc.core.formula.evaluation import Algebra, V
from qnetc.core.formula.expr import Expr, Walk
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.polynomials import ring

_MAX_ATOMS, _MAX_TERMS, _MAX_DEGREE, _MAX_BITS, _MAX_FACTORED_BITS = 24, 64, 16, 20_000, 64
_LOG_PI = "log pi"
_HALF, _SIXTH = fmpq(1, 2), fmpq(1, 6)
_SINPI = {k * _SIXTH: fmpq(v, 2) for k, v in {0: 0, 1: 1, 3: 2, 5: 1, 6: 0, 7: -1, 9: -2, 11: -1}.items()}
_ASIN = {fmpq(v, 2): k * _SIXTH for v, k in {-2: -3, -1: -1, 0: 0, 1: 1, 2: 3}.items()}
_IN_HALF_TURNS = {
    "asin": _ASIN,
    "acos": {x: _HALF - angle for x, angle in _ASIN.items()},
    "atan": {fmpq(k): fmpq(k, 4) for k in (-1, 1)},
    "ellipk": {fmpq(0): _HALF},
    "ellipe": {fmpq(0): _HALF},
}

Quotient = tuple[Any, Any]  # in lowest terms, with a monic denominator


class UnknownError(Exception):
    """The value is undefined, or too long to follow."""


def vanishes(node: Expr, x: fmpq, branch_of: Callable[[Expr], Expr | None]) -> bool:
    """Whether the node is shown to be zero at x, given that it is defined. `branch_of` resolves abs, Max and `if`."""
    try:
        point = Point(x, branch_of)
        return point.is_zero(point.value(node))
    except UnknownError:
        return False


def on_branches(root: Expr, branch_of: Callable[[Expr], Expr | None]) -> Walk:
    """The walk along the branches that are taken. Each node that chooses one has it for its only argument."""

    def arguments(node: Expr) -> Sequence[Expr]:
        if node.op not in (MathOp.ABS, MathOp.MAX, MathOp.FLOOR, MathOp.IF):
            return node.args[:1] if node.op is MathOp.GIVEN else node.args
        if (branch := branch_of(node)) is None:
            raise UnknownError
        return [branch]

    return Walk([root], arguments=arguments)


class OnBranches(Algebra[V]):
    """For the walk of `on_branches`."""

    def unknown(self, node: Expr, args: list[V]) -> V:
        raise UnknownError

    def branch(self, node: Expr, args: list[V]) -> V:
        return args[0]

    absolute = maximum = floor = given = branch


class Point(OnBranches[Quotient]):
    def __init__(self, x: fmpq, branch_of: Callable[[Expr], Expr | None]) -> None:
        self._x, self._branch_of, self._ring = x, branch_of, ring(_MAX_ATOMS)
        self._atoms: list[Hashable] = []
        self._exponents: dict[Hashable, Quotient] = {}  # of the atoms that are exponentials
        self._arguments: dict[str, Quotient] = {}  # of the other calls, by their text
        self._balls: dict[Hashable, arb] = {}

    def value(self, root: Expr) -> Quotient:
        return on_branches(root, self._branch_of).run(self.apply)[0]

    def is_zero(self, value: Quotient) -> bool:
        """Whether it is shown to be, once the exponentials of each term are one: √2·√2 - 2."""
        if len(value[0]) < 2 or not self._exponents:
            return bool(value[0] == 0)
        total = self.rational(0)
        for powers, c in value[0].terms():
            term, exponent = self.rational(c), self.rational(0)
            for k, n in enumerate(powers):
                if n and (own := self._exponents.get(self._atoms[k])):
                    exponent = sum_of(exponent, product_of(self.rational(n), own))
                elif n:
                    term = term[0] * self._ring.gen(k) ** n, term[1]
            total = sum_of(total, product_of(term, self._exp(exponent)))
        return bool(total[0] == 0)

    def ball(self, value: Quotient) -> arb:
        above, below = (
            sum((math.prod(self._factors(powers), start=arb(c)) for powers, c in p.terms()), arb(0)) for p in value
        )
        return above / below

    def _factors(self, powers: tuple[int, ...]) -> list[arb]:
        return [self._ball_of(self._atoms[k]) for k, n in enumerate(powers) for _ in range(n)]

    def _ball_of(self, atom: Any) -> arb:
        if atom not in self._balls:
            if atom in self._exponents:
                self._balls[atom] = self.ball(self._exponents[atom]).exp()
            elif isinstance(atom, tuple):
                self._balls[atom] = FUNCTIONS[atom[0]].series(self.ball(self._arguments[atom[2]]), 1, *atom[1])[0]
            else:
                self._balls[atom] = arb.pi() if atom == "pi" else (arb.pi() if atom == _LOG_PI else arb(atom)).log()
        return self._balls[atom]

    def variable(self, node: Expr, args: list[Quotient]) -> Quotient:
        return self.rational(self._x)

    def pi(self, node: Expr, args: list[Quotient]) -> Quotient:
        return self._atom("pi")

    def plus(self, a: Quotient, b: Quotient) -> Quotient:
        return sum_of(a, b)

    def times(self, a: Quotient, b: Quotient) -> Quotient:
        return product_of(a, b)

    def reciprocal(self, node: Expr, args: list[Quotient]) -> Quotient:
        return _lowest(args[0][1], args[0][0])

    def call(self, node: Expr, args: list[Quotient]) -> Quotient:
        return self.function(node.data.name, args[0], node.data.parameters)

    def rational(self, value: fmpq | int) -> Quotient:
        return self._ring.constant(value), self._ring.constant(1)

    def _atom(self, name: Hashable) -> Quotient:
        if name not in self._atoms:
            if len(self._atoms) == _MAX_ATOMS:
                raise UnknownError
            self._atoms.append(name)
        return self._ring.gen(self._atoms.index(name)), self._ring.constant(1)

    def function(self, name: str, argument: Quotient, order: tuple[fmpq, ...]) -> Quotient:
        if name == "exp":
            return self._exp(argument)
        if name in ("log", "power", "cbrt") and (logarithm := self._log_of_term(argument)):
            scale = self.rational(order[0] if order else fmpq(1, 3))
            return logarithm if name == "log" else self._exp(product_of(scale, logarithm))
        if name == "softplus":
            return self.function("log", sum_of(self.rational(1), self._exp(argument)), ())
        if (x := _rational(argument)) is not None:
            if name == "log1p":
                return self.function("log", self.rational(1 + x), ())
            if name == "cbrt" and x < 0:
                return product_of(self.rational(-1), self.function(name, self.rational(-x), ()))
            if x in _IN_HALF_TURNS.get(name, ()):
                return product_of(self.rational(_IN_HALF_TURNS[name][x]), self._atom("pi"))
            angle = x + _HALF * (name == "cospi")
            if name in ("sinpi", "cospi") and (angle := angle - 2 * (angle / 2).floor()) in _SINPI:
                return self.rational(_SINPI[angle])
            if x == 0 and (ends := FUNCTIONS[name].series(arb(0), 1, *order)[0]).is_finite() and ends.is_exact():
                return self.rational(ends.fmpq())
        self._arguments[str(argument)] = argument
        return self._atom((name, order, str(argument)))

    def _log_of_term(self, value: Quotient) -> Quotient | None:
        """Of a positive number times powers of π and of exponentials."""
        if len(value[0]) != 1 or len(value[1]) != 1:
            return None
        ((above, c),), ((below, d),) = value[0].terms(), value[1].terms()
        if c / d <= 0 or (c / d).height_bits() > _MAX_FACTORED_BITS:
            return None
        powers = {atom: m - n for atom, m, n in zip(self._atoms, above, below, strict=False) if m != n}
        if not all(atom == "pi" or atom in self._exponents for atom in powers):
            return None
        logs = (product_of(self.rational(n), self._exponents.get(a) or self._atom(_LOG_PI)) for a, n in powers.items())
        return reduce(sum_of, logs, self._log(c / d))

    def _log(self, x: fmpq) -> Quotient:
        powers = [*x.p.factor(), *((prime, -n) for prime, n in x.q.factor())]
        return reduce(sum_of, (product_of(self.rational(n), self._atom(int(p))) for p, n in powers), self.rational(0))

    def _exp(self, argument: Quotient) -> Quotient:
        """exp(n·log p + rest) = pⁿ·exp(rest), for whole n, where p is a prime or π."""
        (rest, below), factor = argument, self.rational(1)
        for k, prime in enumerate(self._atoms if below == 1 else ()):
            if isinstance(prime, int) or prime == _LOG_PI:
                n = int(rest[self._ring.gen(k).monoms()[0]].floor())
                if abs(n) * (prime.bit_length() if isinstance(prime, int) else 1) > _MAX_BITS:
                    raise UnknownError
                base = self.rational(prime) if isinstance(prime, int) else self._atom("pi")
                rest = rest - n * self._ring.gen(k)
                factor = product_of(factor, (base[0] ** max(n, 0), base[0] ** max(-n, 0)))
        if rest == 0:
            return factor
        name = "exp", str((rest, below))
        self._exponents[name] = rest, below
        return product_of(factor, self._atom(name))


def _rational(value: Quotient) -> fmpq | None:
    return sum(value[0].coeffs(), fmpq(0)) if value[0].is_constant() and value[1] == 1 else None


def _lowest(above: Any, below: Any) -> Quotient:
    if below == 0 or any(len(p) > _MAX_TERMS or p.total_degree() > _MAX_DEGREE for p in (above, below)):
        raise UnknownError
    if any(c.height_bits() > _MAX_BITS for c in (*above.coeffs(), *below.coeffs())):
        raise UnknownError
    common = above.gcd(below) * below.leading_coefficient()
    return above / common, below / common


def sum_of(a: Quotient, b: Quotient) -> Quotient:
    return _lowest(a[0] * b[1] + b[0] * a[1], a[1] * b[1])


def product_of(a: Quotient, b: Quotient) -> Quotient:
    return _lowest(a[0] * b[0], a[1] * b[1])
