"""Proofs that a formula is never negative on a box, even where it touches zero, which no enclosure can show.

The formula is a polynomial in the variables and in its other parts, and each of those parts is taken for one more
variable that runs over its own range. That only widens the set on which the polynomial is shown not to be negative.
"""

from collections.abc import Mapping
from itertools import product

from flint import arb, fmpq, fmpq_mat, fmpq_mpoly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.evaluation import evaluate
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import POLYNOMIAL_OPS, MathOp
from qnetc.core.formula.plain_intervals import Intervals
from qnetc.core.formula.polynomials import expand, ring
from qnetc.core.numerics.intervals import exact_ends, rational_ends
from qnetc.core.numerics.precision import precision

Range = tuple[fmpq, fmpq]
_MOST_DEGREE, _MOST_PARTS, _MOST_STEPS = 12, 16, 400  # beyond these, nothing is shown


def is_nonnegative(formula: Expr, box: Mapping[int, Range]) -> bool:
    """Whether it is shown to be, wherever it has a value in the box, which has a range for each variable."""

    def is_part(node: Expr) -> bool:
        return node.op is MathOp.VARIABLE or node.op not in POLYNOMIAL_OPS

    parts = list(filter(is_part, ex.walk([formula], is_part)))
    with precision(256):
        algebra = Intervals({k: (exact_ends(arb(a))[0], exact_ends(arb(b))[1]) for k, (a, b) in box.items()})
        whole, *intervals = evaluate([formula, *parts], algebra)
        if whole[0] >= 0:
            return True
        ranges = [found for own in intervals if (found := rational_ends(own))]
    (skeleton,) = ex.substitute([formula], {part: ex.variable(k) for k, part in enumerate(parts)})
    if not len(ranges) == len(parts) <= _MOST_PARTS or (skeleton.degree or 0) > _MOST_DEGREE:
        return False
    space = ring(len(parts))
    (polynomial,) = expand([formula], dict(zip(parts, space.gens(), strict=False)), space.constant(1))
    return _Proof(ranges).holds(polynomial)


class _Proof:
    def __init__(self, box: list[Range]) -> None:
        self._box, self._steps_left = box, _MOST_STEPS

    def holds(self, p: fmpq_mpoly) -> bool:
        self._steps_left -= 1
        if self._least(p) >= 0 or _is_sum_of_squares(p):
            return True
        if p.is_constant() or self._steps_left < 0:
            return False
        used = [k for k, degree in enumerate(p.degrees()) if degree > 0]
        # Along a variable in which p is monotone, it is least at one end. If it is concave there, at either end.
        for k, way in product(used, (1, -1)):
            if self._least(way * p.derivative(k)) >= 0:
                return self.holds(p.subs({k: self._box[k][way < 0]}))
        scale, factors = p.factor()
        if sum(n for _, n in factors) > 1:
            for factor in (factor for factor, n in factors if n % 2):
                scale *= 1 if self.holds(factor) else -1 if self.holds(-factor) else 0
            if scale > 0:
                return True
        for k in used:
            if self._least(-p.derivative(k).derivative(k)) >= 0:
                return all(self.holds(p.subs({k: end})) for end in self._box[k])
        return False

    def _least(self, p: fmpq_mpoly) -> fmpq:
        """The sum of the least values of its terms, exactly."""
        total = fmpq(0)
        for powers, coefficient in p.terms():
            values = [coefficient]
            for (low, high), n in zip(self._box, powers, strict=False):
                ends = [low**n, high**n, *[fmpq(0)] * (n > 0 and low < 0 < high)]
                products = [a * b for a, b in product(values, ends)]
                values = [min(products), max(products)]
            total += min(values)
        return total


def _is_sum_of_squares(p: fmpq_mpoly) -> bool:
    """A quadratic is vᵀ·A·v for v = (x, 1). If det(t + A) has no negative coefficient, A has no negative eigenvalue."""
    if p.total_degree() != 2:
        return False
    size = len(p.degrees()) + 1
    matrix = fmpq_mat(size, size)
    for powers, coefficient in p.terms():
        i, j, *_ = *(k for k, n in enumerate(powers) for _ in range(n)), size - 1, size - 1
        matrix[i, j] += coefficient / 2
        matrix[j, i] += coefficient / 2
    return all(c >= 0 for c in (-matrix).charpoly().coeffs())
