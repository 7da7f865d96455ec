"""Equal forms of a polynomial in any number of variables. They differ in cost and in rounding."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from flint import fmpq, fmpq_mpoly, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.polynomials import is_iterated
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.synthesis.algebra.exact import multivariate, rationalized
from qnetc.synthesis.algebra.factors import rational_factors, roots

_MOST_TERMS = 20_000
Terms = dict[tuple[int, ...], fmpq]
Ranges = Mapping[int, tuple[float, float]]


@dataclass(frozen=True)
class Form:
    expr: Expr
    description: str


def round_centre(low: float, high: float) -> float:
    """A number of few digits near the middle, so that x - centre is exact or nearly so."""
    step = 2.0 ** math.floor(math.log2(max(high / 2 - low / 2, abs(high) * 1e-30, 1e-300)) - 4)
    return round((low / 2 + high / 2) / step) * step


def nested_forms(formula: Expr, ranges: Ranges) -> Iterator[Form]:
    yield Form(as_written(formula), "as written")
    if any(node.op is MathOp.POLYNOMIAL for node in ex.walk([formula])) and len(ranges) > 1:
        yield Form(as_written(formula, _by_roots), "as written, with named polynomials in factors")
    if formula.variables and not (len(ranges) == 1 and is_iterated([formula])):
        yield from _horner_forms(*multivariate(formula), ranges)


def factored_forms(formula: Expr, ranges: Ranges) -> Iterator[Form]:
    p, variables = multivariate(formula)
    content, factors = rational_factors(p)
    choices = [list(_horner_forms(factor, variables, ranges)) for factor, _ in factors]
    for k in range(max(map(len, choices))):
        chosen = [forms[min(k, len(forms) - 1)] for forms in choices]
        powers = (ex.power(form.expr, count) for form, (_, count) in zip(chosen, factors, strict=True))
        count = sum(count for _, count in factors)
        yield Form(
            ex.multiply([ex.number(content), *powers]), f"{count} rational factor{'s' * (count > 1)}, each nested"
        )


def _horner_forms(p: fmpq_mpoly, variables: list[int], ranges: Ranges) -> Iterator[Form]:
    centres = [rational(round_centre(*ranges[k])) for k in variables]
    plain = [ex.variable(k) for k in variables] or [ex.ONE]
    starts = [(p, plain, "Horner's rule")]
    if any(centres) and sum(math.prod(int(e) + 1 for e in m) for m in p.monoms()) < 20 * _MOST_TERMS:
        moved = p.compose(*(g + c for g, c in zip(p.context().gens(), centres, strict=True)))
        if len(moved) <= _MOST_TERMS:
            shifted = [x - ex.number(c) for x, c in zip(plain, centres, strict=True)]
            starts.append((moved, shifted, "Horner's rule about the middle of the domain"))
    for expansion, symbols, description in starts:
        announce("nesting the polynomial")
        terms = {tuple(map(int, powers)): c for powers, c in expansion.terms()}
        for prefer in (1, -1) if len(variables) > 1 else (1,):
            yield Form(_horner(terms, symbols, prefer), description)


def _horner(terms: Terms, symbols: list[Expr], prefer: int = 1) -> Expr:
    """Greedy: the variable that most terms share is taken out first; of equals, the last, or with -1 the first."""
    summands, terms = [], dict(terms)
    if len(terms) == 1:
        ((powers, c),) = terms.items()
        return ex.multiply([ex.number(c), *(ex.power(x, n) for x, n in zip(symbols, powers, strict=True) if n)])
    counts = Counter(k for powers in terms for k, n in enumerate(powers) if n)
    while counts:
        k = max(counts, key=lambda j: (counts[j], prefer * j))
        by_power: dict[int, Terms] = defaultdict(dict)
        for powers in [powers for powers in terms if powers[k]]:
            by_power[powers[k]][(*powers[:k], 0, *powers[k + 1 :])] = terms.pop(powers)
            counts -= Counter(j for j, n in enumerate(powers) if n)
        order, total = sorted(by_power, reverse=True), ex.ZERO
        for n, below in zip(order, [*order[1:], 0], strict=True):
            total = (total + _horner(by_power[n], symbols, prefer)) * ex.power(symbols[k], n - below)
        summands.append(total)
    return ex.add([*summands, *map(ex.number, terms.values())])


def _by_horner(p: fmpq_poly, x: Expr) -> Expr:
    return _horner({(n,): c for n, c in enumerate(p.coeffs()) if c}, [x])


def _by_roots(p: fmpq_poly, x: Expr) -> Expr:
    found = roots(p, -1, 1)
    if found is None:
        return _by_horner(p, x)
    real = [x - ex.number(a) for pair in zip(found.real, found.real[::-1], strict=True) for a in pair][
        : len(found.real)
    ]
    pairs = [ex.power(x - ex.number(a), 2) + ex.number(b * b) for a, b in found.complex]
    return ex.multiply([ex.number(found.leading), *real, *pairs])


def as_written(formula: Expr, dense: Callable[[fmpq_poly, Expr], Expr] = _by_horner) -> Expr:
    """In sums, products and powers of rationals and variables only; `dense` spells out each `poly` node."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        return dense(node.data, args[0]) if node.op is MathOp.POLYNOMIAL else ex.rebuild(node, args)

    return ex.fold([rationalized(formula)], rule)[0]
