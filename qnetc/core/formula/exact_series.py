"""Exact zeros among the Taylor coefficients at a rational point, as in πx - sin(πx), where balls only come close.

The coefficients are the exact values of `exact.py`. Those of a table function come from its derivative's formula.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.exact import OnBranches, Point, Quotient, UnknownError, on_branches, product_of, sum_of
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import Call, MathOp
from qnetc.core.formula.row_formulas import outer_derivative
from qnetc.errors import InputError

MOST_ZEROS = 12
_SPARE_TERMS = (0, 2, 8)  # each division by a zero uses up some


@dataclass(frozen=True)
class _Laurent:
    """Σ terms[k]·t^(start + k), and higher powers that are not known."""

    start: int
    terms: list[Quotient]

    @property
    def end(self) -> int:
        return self.start + len(self.terms)


def leading_zeros(node: Expr, x: fmpq, branch_of: Callable[[Expr], Expr | None], start: int, most: int) -> int:
    """How many of the node's coefficients about x, from the power `start` on, are shown to be zero; at most `most`."""
    point, zeros = Point(x, branch_of), 0
    for spare in _SPARE_TERMS:
        try:
            series = _Series(point, point.rational(x), max(most, 2) + spare, {})
            (found,) = on_branches(node, branch_of).run(series.apply)
            for power in range(start + zeros, min(start + most, found.end)):
                if power >= found.start and not point.is_zero(found.terms[power - found.start]):
                    return zeros
                zeros += 1
        except (UnknownError, InputError):
            continue
        if zeros == most:
            break
    return zeros


class _Series(OnBranches[_Laurent]):
    """About the point `x`, to `length` terms. `calls` remembers the series of the table's functions."""

    def __init__(
        self, point: Point, x: Quotient, length: int, calls: dict[tuple[Call, str, int], list[Quotient]]
    ) -> None:
        self._point, self._x, self._length, self._calls = point, x, length, calls
        self._zero, self._one = point.rational(0), point.rational(1)

    def _starting(self, *terms: Quotient) -> _Laurent:
        return _Laurent(0, [*terms, *[self._zero] * self._length][: self._length])

    def rational(self, value: fmpq) -> _Laurent:
        return self._starting(self._point.rational(value))

    def pi(self, node: Expr, args: list[_Laurent]) -> _Laurent:
        return self._starting(self._point.value(node))

    def variable(self, node: Expr, args: list[_Laurent]) -> _Laurent:
        return self._starting(self._x, self._one)

    def plus(self, a: _Laurent, b: _Laurent) -> _Laurent:
        start = min(a.start, b.start)
        return _Laurent(start, list(map(sum_of, *([self._zero] * (own.start - start) + own.terms for own in (a, b)))))

    def times(self, a: _Laurent, b: _Laurent) -> _Laurent:
        length = min(len(a.terms), len(b.terms))
        return _Laurent(a.start + b.start, [self._dot(a.terms, b.terms[k::-1]) for k in range(length)])

    def polynomial(self, node: Expr, args: list[_Laurent]) -> _Laurent:
        if node.data.degree() > 4 * MOST_ZEROS:
            raise UnknownError
        return super().polynomial(node, [_Laurent(0, self._regular(args[0]))])

    def call(self, node: Expr, args: list[_Laurent]) -> _Laurent:
        at, *rest = self._regular(args[0])
        outer = self._outer(node.data, at, 1 if all(c[0] == 0 for c in rest) else 1 + len(rest))
        found = self.horner(list(map(self._starting, outer)), _Laurent(0, [self._zero, *rest]))
        return _Laurent(0, found.terms[: 1 + len(rest)])

    def _dot(self, a: list[Quotient], b: list[Quotient]) -> Quotient:
        pairs = ((u, v) for u, v in zip(a, b, strict=False) if u[0] != 0 and v[0] != 0)
        return reduce(sum_of, (product_of(u, v) for u, v in pairs), self._zero)

    def _regular(self, value: _Laurent) -> list[Quotient]:
        """The terms from the constant one on, if there is no pole."""
        if value.end <= 0 or not all(map(self._point.is_zero, value.terms[: max(-value.start, 0)])):
            raise UnknownError
        return [self._zero] * value.start + value.terms[max(-value.start, 0) :]

    def reciprocal(self, node: Expr, args: list[_Laurent]) -> _Laurent:
        """The first term that is not shown to be zero must be shown not to be."""
        (value,) = args
        zeros = next((k for k, c in enumerate(value.terms) if not self._point.is_zero(c)), None)
        if zeros is None or not abs(self._point.ball(value.terms[zeros])) > 0:
            raise UnknownError
        first, *rest = value.terms[zeros:]
        result = [product_of(self._one, (first[1], first[0]))]
        scale = product_of(self._point.rational(-1), result[0])
        for _ in rest:
            result.append(product_of(scale, self._dot(rest, result[::-1])))
        return _Laurent(-value.start - zeros, result)

    def _outer(self, call: Call, at: Quotient, length: int) -> list[Quotient]:
        """f(at + t) = f(at) + ∫ f'(at + t) dt, where f is analytic."""
        if (key := (call, str(at), length)) not in self._calls:
            if not all(c.is_finite() for c in call.series(self._point.ball(at), 2)):
                raise UnknownError
            terms = [self._point.function(call.name, at, call.parameters)]
            if length > 1:
                derivative = on_branches(outer_derivative(Expr(MathOp.CALL, (ex.variable(0),), call)), lambda _: None)
                (slope,) = derivative.run(_Series(self._point, at, length - 1, self._calls).apply)
                steps = enumerate(self._regular(slope)[: length - 1], 1)
                terms += [product_of(c, self._point.rational(fmpq(1, k))) for k, c in steps]
            if len(terms) < length:
                raise UnknownError
            self._calls[key] = terms
        return self._calls[key]
