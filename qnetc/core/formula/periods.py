"""A period of formulas in one variable, read from their structure.

Each node is given a slope s such that node(x + T) = node(x) + s·T, with both sides defined or neither:

- x has slope 1 and a constant has slope 0; slopes add in a sum, and scale with a constant factor;
- sin(u) has slope 0 if s·T is a multiple of 2π, for the slope s of u; likewise for the others in `_CYCLES`;
- floor(u) has the slope of u if s·T is whole;
- any function of arguments with slope 0 has slope 0.

T is the least common multiple of what these ask. If the roots have slope 0, it is a period, if not the least.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp


@dataclass(frozen=True)
class _Monomial:
    """A rational times whole powers of other constants. Two are commensurate if those powers are the same."""

    factor: fmpq
    powers: frozenset[tuple[Expr, int]] = frozenset()

    def __mul__(self, other: "_Monomial") -> "_Monomial":
        powers = dict(self.powers)
        for atom, n in other.powers:
            powers[atom] = powers.get(atom, 0) + n
        return _Monomial(self.factor * other.factor, frozenset(item for item in powers.items() if item[1]))

    def __pow__(self, n: int) -> "_Monomial":
        return _Monomial(self.factor**n, frozenset((atom, k * n) for atom, k in self.powers))

    def formula(self) -> Expr:
        powers = sorted(self.powers, key=lambda item: item[0].key)
        return ex.multiply([ex.number(self.factor), *(ex.power(atom, n) for atom, n in powers)])


class _AperiodicError(Exception):
    """No period was established."""


_ZERO, _ONE, _TWO = (_Monomial(fmpq(n)) for n in range(3))
_PI = _Monomial(fmpq(1), frozenset([(ex.PI, 1)]))
_CYCLES = {"sin": _TWO * _PI, "cos": _TWO * _PI, "tan": _PI, "sinpi": _TWO, "cospi": _TWO}
_MOST_BITS = 1024


def period_of(roots: Sequence[Expr]) -> Expr | None:
    """A constant formula T, of either sign, with root(x + T) = root(x) for all real x, provided that T has a value."""
    asked: list[_Monomial] = []  # T must be a whole multiple of each

    def slope(node: Expr, below: list[_Monomial]) -> _Monomial:
        moving = [own for own in below if own.factor]
        if not moving:
            return _ONE if node.op is MathOp.VARIABLE else _ZERO
        if node.op is MathOp.SUM:
            return _Monomial(sum(own.factor for own in moving), _shared_powers(moving))
        if node.op is MathOp.PRODUCT and sum(bool(arg.variables) for arg in node.args) == 1:
            return reduce(_Monomial.__mul__, (_monomial(arg) for arg in node.args if not arg.variables), moving[0])
        if node.op is MathOp.POLYNOMIAL and node.data.degree() == 1:
            return _Monomial(node.data[1]) * moving[0]
        if node.op is MathOp.FLOOR:
            asked.append(moving[0] ** -1)
            return moving[0]
        if node.function in _CYCLES:
            asked.append(_CYCLES[node.function] * moving[0] ** -1)
            return _ZERO
        raise _AperiodicError

    try:
        if any(own.factor for own in ex.fold(roots, slope)) or not asked:
            return None
        return _Monomial(reduce(_common_multiple, (abs(own.factor) for own in asked)), _shared_powers(asked)).formula()
    except _AperiodicError:
        return None


def _monomial(constant: Expr) -> _Monomial:
    def rule(node: Expr, args: list[_Monomial]) -> _Monomial:
        if node.op is MathOp.NUMBER:
            return _Monomial(node.data)
        if node.op is MathOp.PRODUCT:
            return reduce(_Monomial.__mul__, args)
        if node.op is MathOp.RECIPROCAL and args[0].factor:
            return args[0] ** -1
        if node.op is MathOp.POWER and node.data * args[0].factor.height_bits() < _MOST_BITS:
            return args[0] ** node.data
        return _Monomial(fmpq(1), frozenset([(node, 1)]))

    return ex.fold([constant], rule)[0]


def _shared_powers(monomials: Sequence[_Monomial]) -> frozenset[tuple[Expr, int]]:
    if any(own.powers != monomials[0].powers for own in monomials):
        raise _AperiodicError
    return monomials[0].powers


def _common_multiple(a: fmpq, b: fmpq) -> fmpq:
    return a * (a / b).q
