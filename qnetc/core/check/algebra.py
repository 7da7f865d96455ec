"""The polynomial that a stretch of the graph would compute in real arithmetic, against the one that it should."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.polynomials import expand, irrational_constants, ring
from qnetc.core.numerics.formats import UP, Format, summed
from qnetc.core.numerics.rationals import in_work_format, rational
from qnetc.core.program.operators import Meaning, Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Program, sign

_MOST_PRODUCTS = 20_000_000
_MOST_FACTORS = 50_000
_MOST_RECENTRED_TERMS = 300_000
_POLYNOMIAL = (Meaning.VARIABLE, Meaning.NUMBER, Meaning.IDENTITY, Meaning.SUM, Meaning.PRODUCT)
Range = tuple[np.ndarray, np.ndarray]


def is_polynomial(program: Program, roots: Sequence[int]) -> bool:
    return all(
        program[n].row.form in _POLYNOMIAL and not program.is_whole(n) and math.isfinite(program.value(n) or 0)
        for n in program.ancestors(roots)
    )


def ideal_polynomials(program: Program, roots: Sequence[int], leaves: Mapping[int, Any], one: Any) -> list[Any]:
    if not is_polynomial(program, roots):
        raise OutOfReachError("the graph between its hinted parts is no polynomial")
    meaning: dict[int, Any] = {}
    factors: dict[int, int] = {}  # in the longest term, constants too: repeated squaring doubles degrees and digits
    for n in program.ancestors(roots):
        node, form = program[n], program[n].row.form
        args = [sign(a) * meaning[abs(a)] for a in node.args]
        below = [factors[abs(a)] for a in node.args]
        factors[n] = sum(below) if form is Meaning.PRODUCT else max(below, default=1)
        if form is Meaning.PRODUCT and (len(args[0]) * len(args[1]) > _MOST_PRODUCTS or factors[n] > _MOST_FACTORS):
            raise OutOfReachError("a product in the graph expands past the limit")
        if form is Meaning.SUM:
            meaning[n] = sum((rational(w) * a for w, a in zip(node.data or (1, 1), args, strict=True)), 0 * one)
        elif form in (Meaning.VARIABLE, Meaning.NUMBER):
            meaning[n] = leaves[node.data] if form is Meaning.VARIABLE else one * rational(node.data)
        else:
            meaning[n] = math.prod(args, start=one)
    return [sign(root) * meaning[abs(root)] for root in roots]


class Discrepancy:
    """|graph - formula| ≤ Σ |coefficient|·Π |leaf - centre|^exponent, for the exact difference about any centre.

    Both the origin and the middle of the leaves' ranges are tried: the first keeps small values relative, and the
    second spares a domain far from zero.
    """

    def __init__(
        self, program: Program, roots: Sequence[int], formulas: Sequence[ex.Expr], middles: Mapping[int, float]
    ) -> None:
        self._format: Format = program.format
        read = {program[n].data for n in program.ancestors(roots) if program[n].op is Op.INPUT}
        self._leaves = sorted(read.union(*(formula.variables for formula in formulas)))
        constants = irrational_constants(formulas)
        context = ring(len(self._leaves) + len(constants))
        generators, one = context.gens(), context.constant(1)
        named = dict(zip(map(ex.variable, self._leaves), generators, strict=False))
        self._doubts = []  # an irrational constant is a rational plus one more, tiny, variable
        for constant, generator in zip(constants, generators[len(self._leaves) :], strict=False):
            low, high = enclose_constant(constant)
            named[constant] = low + generator
            self._doubts.append(in_work_format(high - low, self._format)[0] * UP + self._format.work_floor)
        ideal = ideal_polynomials(program, roots, dict(zip(self._leaves, generators, strict=False)), one)
        centres = [middles[k] for k in self._leaves]
        shifted = [g + rational(c) for g, c in zip(generators, [*centres, *[0.0] * len(generators)], strict=False)]
        self._forms = []
        for difference in (a - b for a, b in zip(ideal, expand(formulas, named, one), strict=True)):
            forms = [([0.0] * len(centres), self._terms(difference))]
            recentred_terms = (math.prod(int(e) + 1 for e in m) for m in difference.monoms())
            if any(centres) and sum(recentred_terms) < _MOST_RECENTRED_TERMS:
                forms.append((centres, self._terms(difference.compose(*shifted))))
            self._forms.append(forms)
        self.size = sum(len(terms) for forms in self._forms for _, terms in forms)

    def _terms(self, polynomial: Any) -> list[tuple[Any, list[tuple[int, int]]]]:
        def magnitude(c: fmpq) -> Any:
            return sum(in_work_format(abs(c), self._format))

        return [(magnitude(c), [(k, int(e)) for k, e in enumerate(m) if e]) for m, c in polynomial.terms()]

    def bounds(self, ranges: Mapping[int, Range]) -> list[Any]:
        return [
            np.fmin.reduce(np.broadcast_arrays(*(self._bound(*form, ranges) for form in forms)))
            for forms in self._forms
        ]

    def _bound(self, centres: list[float], terms: list[Any], ranges: Mapping[int, Range]) -> Any:
        """Each factor has an UP of its own, which pays for multiplying by it; each floor pays for an underflow."""
        reach = [
            np.maximum(ranges[k][1] - c, c - ranges[k][0]) * UP for k, c in zip(self._leaves, centres, strict=True)
        ]
        powers = [[1, r] for r in reach + self._doubts]
        total = self._format.work(0)
        for term, factors in terms:
            for k, e in factors:
                while len(powers[k]) <= e:
                    powers[k].append(powers[k][-1] * powers[k][1] + self._format.work_floor)
                term = term * powers[k][e] + self._format.work_floor
            total = total + term
        return summed(total, len(terms)) * UP
