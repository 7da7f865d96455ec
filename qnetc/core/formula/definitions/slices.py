"""A body in its bound variable and one argument, seen along either, with the other held in a stretch."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from flint import arb, arb_series, ctx, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.bounds import bound
from qnetc.core.formula.definition_contract import Clip, Series, Stretch
from qnetc.core.formula.definition_nodes import BOUND
from qnetc.core.formula.definitions.direct import Circuit, circuit_of, direct_series
from qnetc.core.formula.derivative import differentiate
from qnetc.core.formula.existence import values_only
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, LeadingOrders
from qnetc.core.formula.math_ops import CONDITIONS, MathOp
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.intervals import Interval, exact_ends, join, narrower
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.rationals import rational, simplest_between

ARGUMENT = ex.variable(1)
_SPARE_TERMS = 8  # for a limit to use up
_THIN_BITS = 32
_VAST = 2**12


def spanned(stretch: Stretch) -> arb:
    return arb(stretch[0]).union(arb(stretch[1]))


def in_one_variable(part: Expr) -> Expr:
    """A formula in either variable alone, as one in variable 0."""
    return collapse(ex.substitute([part], {ARGUMENT: BOUND}))[0]


def slope_of(body: Expr, index: int) -> Expr:
    return values_only([differentiate(body, index)])[0]


def series_of(formula: Expr, stretch: Stretch, terms: int) -> Series | None:
    """Of a formula in variable 0. Where that has a limit, only an expansion about the very point can see it."""
    if quick := quick_series(formula, stretch, terms):
        return quick
    low, high = stretch
    for spare in (0, _SPARE_TERMS):
        anchor = simplest_between(low, high) if spare else (low + high) / 2
        expansion = Expansion([formula], low, high, anchor, max(terms, 3 * (low < high)) + spare)
        local = expansion.of(formula)
        if local and local.ball.prec >= terms:
            found = [narrower(expansion.range(local), local.ball[0]), *coefficients(local.ball)[1:terms]]
            if all(map(arb.is_finite, found)):
                return Series(found, tuple(expansion.branches))
    return None


def quick_series(formula: Expr, stretch: Stretch, terms: int) -> Series | None:
    """Unless the stretch is wide, or a term may be an exact zero that only an expansion can show."""
    at = spanned(stretch)
    found = direct_series(formula, at, terms, is_thin=True) if at.rel_accuracy_bits() > _THIN_BITS else None
    return found if found and all(c.is_zero() or not c.contains(0) for c in found.terms) else None


def bounds_of(formula: Expr, stretch: Stretch, clip: Clip = "never") -> Interval | Fault:
    return _bounds_of(formula, stretch, clip, ctx.prec)


@lru_cache(maxsize=1024)
def _bounds_of(formula: Expr, stretch: Stretch, clip: Clip, bits: int) -> Interval | Fault:
    if stretch[0] == stretch[1] and (quick := quick_series(formula, stretch, 1)):
        return exact_ends(quick.terms[0])
    if formula.op is MathOp.POLYNOMIAL and formula.degree == 1:
        return join(*(exact_ends(arb(formula.data(end))) for end in stretch))
    found = bound([formula], *stretch, simplest_between(*stretch), clip)
    return found if isinstance(found, Fault) else found[0]


def orders_on(roots: Sequence[Expr], piece: Stretch, anchor: fmpq) -> LeadingOrders:
    """On the piece without its end `anchor`."""
    return LeadingOrders(Expansion(roots, *piece, anchor, 8, punctured=True), "never")


def simpler_end(piece: Stretch) -> fmpq:
    return min(piece, key=lambda end: (end.q, abs(end.p)))


@lru_cache(maxsize=32)
def knots_of(formula: Expr) -> list[fmpq]:
    """Where a table of a line in variable 0 has an edge, in ascending order. They only choose cuts."""
    found = set[fmpq]()
    for node in ex.walk([formula]):
        if node.op is MathOp.TABLE and node.variables == {0} and node.args[0].degree == 1:
            line = in_one_variable(node.args[0])
            if line.is_polynomial_of_variable:
                found.update((rational(edge) - line.data[0]) / line.data[1] for edge in node.data.pieces.edges)
    return sorted(found)


def knots_within(formula: Expr, piece: Stretch) -> list[fmpq]:
    knots = knots_of(formula)
    return knots[bisect_right(knots, piece[0]) : bisect_left(knots, piece[1])]


def is_vast(piece: Stretch) -> bool:
    """Whether it runs over so many binades beyond 1 that it is best cut by exponent."""
    nearest = max(piece[0], -piece[1], 1)
    return bool(max(-piece[0], piece[1]) > _VAST * nearest)


def halves(piece: Stretch, is_rough: bool) -> list[Stretch]:
    """A rough piece is cut at its simplest point, which may be the cause. Other cuts are shared by similar pieces."""
    low, high = piece
    if is_vast(piece) and not low < 0 < high:
        cut = fmpq(2) ** (sum(abs(end).floor().bit_length() for end in piece) // 2) * (1 if high > 0 else -1)
        return [(low, cut), (cut, high)]
    cut = simplest_between(low, high) if is_rough else low
    if cut in piece:
        width = high - low
        step = fmpq(2) ** (width.p.bit_length() - width.q.bit_length() + 1)
        while (cut := ((low + width / 4) / step).ceil() * step) > high - width / 4:
            step /= 2
    return [(low, cut), (cut, high)]


class Body:
    """`parts[k]` are the largest sub-formulas in variable k alone, each also as a formula in variable 0."""

    def __init__(self, formula: Expr) -> None:
        (self.formula,) = ex.fold([formula], _bracketed)
        self.parts: tuple[dict[Expr, Expr], dict[Expr, Expr]] = {}, {}
        self.circuit = Circuit(self.formula, _is_part)
        for node in self.circuit.leaves:
            self.parts[max(node.variables, default=1)][node] = in_one_variable(node)
        circuits = (circuit_of(formula) for parts in self.parts for formula in parts.values())
        self.is_plain = self.circuit.is_complete and all(circuit.is_complete for circuit in circuits)

    def along(self, index: int, other: Stretch, clip: Clip = "never") -> Expr | Fault:
        """As a formula in variable 0, which stands for variable `index`. The other is some point of the stretch."""
        known = dict(self.parts[index])
        for part, formula in self.parts[1 - index].items():
            found = bounds_of(formula, other, clip) if part.variables else formula
            if isinstance(found, Fault):
                return found
            known[part] = found if isinstance(found, Expr) else ex.held(part, found)
        return ex.substitute([self.formula], known)[0]

    def rough_series(self, index: int, stretch: Stretch, other: Stretch, terms: int) -> list[arb] | None:
        """Along variable `index`, at every point of the stretch and of the other variable's."""
        leaves = {}
        for k, own, length in ((index, stretch, terms), (1 - index, other, 1)):
            for part, formula in self.parts[k].items():
                if not (found := _rough_part(formula, own, length, ctx.prec)):
                    return None
                leaves[part] = arb_series(found.terms, prec=terms)
        found = self.circuit.along(leaves, terms, is_thin=False)
        return found and found.terms

    def part_values(self, at: arb) -> dict[Expr, arb] | None:
        """The parts in the bound variable on a thin ball."""
        values = {}
        for part, formula in self.parts[0].items():
            found = direct_series(formula, at, 1, is_thin=True)
            if not (found := found or series_of(formula, (at.lower().fmpq(), at.upper().fmpq()), 1)):
                return None
            values[part] = found.terms[0]
        return values

    def part_series(self, index: int, stretch: Stretch, terms: int) -> dict[Expr, Series] | None:
        found = {part: series_of(formula, stretch, terms) for part, formula in self.parts[index].items()}
        smooth = {part: series for part, series in found.items() if series}
        return smooth if len(smooth) == len(found) else None


@lru_cache(maxsize=2048)
def _rough_part(formula: Expr, stretch: Stretch, terms: int, bits: int) -> Series | None:
    return direct_series(formula, spanned(stretch), terms, is_thin=False)


def _is_part(node: Expr) -> bool:
    return len(node.variables) < 2 and node.op not in CONDITIONS


def _bracketed(node: Expr, args: list[Expr]) -> Expr:
    """Terms or factors in the same variables together, since they may cancel or have a limit."""
    if node.op not in (MathOp.SUM, MathOp.PRODUCT) or len(node.variables) < 2:
        return ex.rebuild(node, args)
    groups = defaultdict(list)
    for arg in args:
        for item in arg.args if arg.op == node.op and len(arg.variables) > 1 else [arg]:
            groups[item.variables or BOUND.variables].append(item)
    mixed = groups.pop(node.variables, [])
    parts = (group[0] if len(group) == 1 else Expr(node.op, tuple(group)) for group in groups.values())
    return Expr(node.op, (*parts, *mixed))
