"""Exact zeros among the Taylor coefficients at a rational point, as in πx - sin(πx), where balls only come close.

The coefficients are the exact values of `exact.py`. Those of a table function come from its derivative's formula.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.exact import Point, Quotient, UnknownError, product_of, sum_of
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS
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
            series = _Series(point)
            found = series.of(node, series.number(x), max(most, 2) + spare, branch_of)
            for power in range(start + zeros, min(start + most, found.end)):
                if power >= found.start and not point.is_zero(found.terms[power - found.start]):
                    return zeros
                zeros += 1
        except (UnknownError, InputError):
            continue
        if zeros == most:
            break
    return zeros


class _Series:
    def __init__(self, point: Point) -> None:
        self._point, self.number = point, point.number
        self._zero = point.number(0)
        self._calls: dict[tuple[object, str, int], list[Quotient]] = {}

    def of(self, root: Expr, x: Quotient, length: int, branch_of: Callable[[Expr], Expr | None]) -> _Laurent:
        known: dict[Expr, _Laurent] = {}
        for node, args in Point.steps(root, branch_of):
            known[node] = self._rule(node, [known[arg] for arg in args], x, length)
        return known[root]

    def _rule(self, node: Expr, args: list[_Laurent], x: Quotient, length: int) -> _Laurent:
        match node.op:
            case "num" | "pi":
                return _Laurent(0, self._padded([self._point.value(node)], length))
            case "var":
                return _Laurent(0, self._padded([x, self.number(1)], length))
            case "add":
                start, end = min(arg.start for arg in args), min(arg.end for arg in args)
                rows = [[self._zero] * (arg.start - start) + arg.terms for arg in args]
                return _Laurent(start, [reduce(sum_of, (row[k] for row in rows)) for k in range(end - start)])
            case "mul":
                return _Laurent(sum(arg.start for arg in args), reduce(self._times, (arg.terms for arg in args)))
            case "pow" if node.data <= 4 * MOST_ZEROS:
                return _Laurent(args[0].start * node.data, reduce(self._times, [args[0].terms] * node.data))
            case "inv":
                return self._reciprocal(args[0])
            case "poly" if node.data.degree() <= 4 * MOST_ZEROS:
                return _Laurent(0, self._horner(list(map(self.number, node.data.coeffs())), self._regular(args[0])))
            case "call":
                at, *rest = self._regular(args[0])
                count = 1 if all(c[0] == 0 for c in rest) else 1 + len(rest)
                return _Laurent(0, self._horner(self._call(node.data, at, count), [self._zero, *rest]))
            case "abs" | "max" | "floor" | "if" | "given":
                return args[0]
        raise UnknownError

    def _padded(self, terms: list[Quotient], length: int) -> list[Quotient]:
        return (terms + [self._zero] * length)[:length]

    def _dot(self, a: list[Quotient], b: list[Quotient]) -> Quotient:
        pairs = ((u, v) for u, v in zip(a, b, strict=False) if u[0] != 0 and v[0] != 0)
        return reduce(sum_of, (product_of(u, v) for u, v in pairs), self._zero)

    def _times(self, a: list[Quotient], b: list[Quotient]) -> list[Quotient]:
        return [self._dot(a, b[k::-1]) for k in range(min(len(a), len(b)))]

    def _horner(self, coefficients: list[Quotient], x: list[Quotient]) -> list[Quotient]:
        total = self._padded([], len(x))
        for c in reversed(coefficients):
            total = self._times(total, x)
            total[0] = sum_of(total[0], c)
        return total

    def _regular(self, value: _Laurent) -> list[Quotient]:
        """The terms from the constant one on, if there is no pole."""
        if value.end <= 0 or not all(map(self._point.is_zero, value.terms[: max(-value.start, 0)])):
            raise UnknownError
        return [self._zero] * value.start + value.terms[max(-value.start, 0) :]

    def _reciprocal(self, value: _Laurent) -> _Laurent:
        """The first term that is not shown to be zero must be shown not to be."""
        zeros = next((k for k, c in enumerate(value.terms) if not self._point.is_zero(c)), None)
        if zeros is None or not abs(self._point.ball(value.terms[zeros])) > 0:
            raise UnknownError
        first, *rest = value.terms[zeros:]
        result = [product_of(self.number(1), (first[1], first[0]))]
        scale = product_of(self.number(-1), result[0])
        for _ in rest:
            result.append(product_of(scale, self._dot(rest, result[::-1])))
        return _Laurent(-value.start - zeros, result)

    def _call(self, data: tuple, at: Quotient, length: int) -> list[Quotient]:
        """f(at + t) = f(at) + ∫ f'(at + t) dt, where f is analytic."""
        (name, *parameters), key = data, (data, str(at), length)
        if key not in self._calls:
            if not all(c.is_finite() for c in FUNCTIONS[name].series(self._point.ball(at), 2, *parameters)):
                raise UnknownError
            terms = [self._point.call(name, at, tuple(parameters))]
            if length > 1:
                slope = self._regular(self.of(_derivative(data), at, length - 1, lambda _: None))[: length - 1]
                terms += [product_of(c, self.number(fmpq(1, k))) for k, c in enumerate(slope, 1)]
            if len(terms) < length:
                raise UnknownError
            self._calls[key] = terms
        return self._calls[key]


@cache
def _derivative(data: tuple) -> Expr:
    from qnetc.core.formula.resolve import outer_derivative  # which itself needs series, for its constants

    return outer_derivative(Expr("call", (ex.variable(0),), data))
