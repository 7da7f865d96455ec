"""A body in its bound variable and one argument, seen along either, with the other held in a stretch."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flint import arb, arb_series, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definedness import values_only
from qnetc.core.formula.definitions.contract import Series, Stretch
from qnetc.core.formula.derivative import differentiate
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, LeadingOrders, bound
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.resolve import outer_derivative
from qnetc.core.formula.series import Expansion, composed, outer_series
from qnetc.core.numerics.intervals import Interval, narrower
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.rationals import simplest_between

BOUND, ARGUMENT = ex.variable(0), ex.variable(1)
_SPARE_TERMS = 8  # for a limit to use up
_NATIVE = {"exp": arb_series.exp, "log": arb_series.log, "sin": arb_series.sin, "cos": arb_series.cos}


@dataclass(frozen=True)
class Held:
    """The `data` of a `held` node: one real number in the interval, which is the value of `source` somewhere."""

    source: Expr
    interval: Interval

    def __str__(self) -> str:
        ends = (end.man_exp() if end.is_finite() else end for end in self.interval)
        return f"{self.source.key.hex()} {' '.join(map(str, ends))}"


def nodes_of(root: Expr) -> list[Expr]:
    return list(ex.walk([root]))


def in_one_variable(part: Expr) -> Expr:
    """A formula in either variable alone, as one in variable 0."""
    return collapse(ex.substitute([part], {ARGUMENT: BOUND}))[0]


def slope_of(body: Expr, index: int) -> Expr:
    return values_only([differentiate(body, index, outer_derivative)])[0]


def series_of(formula: Expr, stretch: Stretch, terms: int) -> Series | None:
    """Of a formula in variable 0. Where that has a limit, only an expansion about the very point can see it."""
    low, high = stretch
    nodes, middle, simplest = nodes_of(formula), (low + high) / 2, simplest_between(low, high)
    for anchor, spare in ((middle, 0), (simplest, _SPARE_TERMS)):
        expansion = Expansion(nodes, low, high, anchor, max(terms, 3 * (low < high)) + spare)
        local = expansion.regular(expansion.values[formula])
        if local and local.ball.prec >= terms:
            found = [narrower(expansion.range(local), local.ball[0]), *coefficients(local.ball)[1:terms]]
            if all(map(arb.is_finite, found)):
                return Series(found, tuple(expansion.branches))
    return None


def bounds_of(formula: Expr, stretch: Stretch, clip: str = "never") -> Interval | Fault:
    found = bound(nodes_of(formula), [formula], *stretch, simplest_between(*stretch), clip)
    return found if isinstance(found, Fault) else found[0]


def leading_orders(roots: Sequence[Expr], piece: Stretch, anchor: fmpq, terms: int = 8) -> LeadingOrders:
    """On the piece without its end `anchor`."""
    expansion = Expansion(list(ex.walk(roots)), *piece, anchor, terms, punctured=True)
    return LeadingOrders(expansion, piece[1] - piece[0], "never")


def simpler_end(piece: Stretch) -> fmpq:
    return min(piece, key=lambda end: (end.q, abs(end.p)))


def halves(piece: Stretch, is_rough: bool) -> list[Stretch]:
    """A rough piece is cut at its simplest point, which may be the cause. Other cuts are shared by similar pieces."""
    low, high = piece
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
        self._mixed = list(ex.walk([self.formula], _is_part))
        for node in filter(_is_part, self._mixed):
            self.parts[max(node.variables, default=1)][node] = in_one_variable(node)

    def along(self, index: int, other: Stretch, clip: str = "never") -> Expr | Fault:
        """As a formula in variable 0, which stands for variable `index`. The other is some point of the stretch."""
        known = dict(self.parts[index])
        for part, formula in self.parts[1 - index].items():
            found = bounds_of(formula, other, clip) if part.variables else formula
            if isinstance(found, Fault):
                return found
            known[part] = found if isinstance(found, Expr) else Expr("held", data=Held(part, found))
        return ex.substitute([self.formula], known)[0]

    def part_series(self, index: int, stretch: Stretch, terms: int) -> dict[Expr, Series] | None:
        found = {part: series_of(formula, stretch, terms) for part, formula in self.parts[index].items()}
        smooth = {part: series for part, series in found.items() if series}
        return smooth if len(smooth) == len(found) else None

    def combine(self, known: Mapping[Expr, arb_series], terms: int, is_thin: bool) -> Series | None:
        """The series along any curve, from those of the parts along it."""
        values: dict[Expr, arb_series | bool | None] = {}
        branches: list[int | None] = []
        for node in self._mixed:
            if node in known:
                values[node] = known[node]
            else:
                values[node] = _rule(node, [values[arg] for arg in node.args], terms, is_thin, branches)
        result = values[self.formula]
        if not isinstance(result, arb_series) or result.prec < terms:
            return None
        found = coefficients(result)[:terms]
        return Series(found, tuple(branches)) if all(map(arb.is_finite, found)) else None


def _is_part(node: Expr) -> bool:
    return len(node.variables) < 2 and node.op not in ex.CONDITIONS


def _bracketed(node: Expr, args: list[Expr]) -> Expr:
    """Terms or factors in the same variables together, since they may cancel or have a limit."""
    if node.op not in ("add", "mul") or len(node.variables) < 2:
        return ex.rebuild(node, args)
    groups = defaultdict(list)
    for arg in args:
        for item in arg.args if arg.op == node.op and len(arg.variables) > 1 else [arg]:
            groups[item.variables or BOUND.variables].append(item)
    mixed = groups.pop(node.variables, [])
    parts = (group[0] if len(group) == 1 else Expr(node.op, tuple(group)) for group in groups.values())
    return Expr(node.op, (*parts, *mixed))


def _rule(node: Expr, args: list, terms: int, is_thin: bool, branches: list[int | None]) -> arb_series | bool | None:
    if node.op == "if":
        branches.append(args[0])
        return None if args[0] is None else args[1 if args[0] else 2]
    if node.op == "and" and any(arg is False for arg in args):
        return False
    if any(arg is None for arg in args):
        return None
    match node.op:
        case "and" | "not":
            return node.op == "and" or not args[0]
        case "given":
            return args[0]
        case "add":
            return sum(args[1:], args[0])
        case "mul":
            return math.prod(args[1:], start=args[0])
        case "pow":
            return _power(args[0], node.data)
        case "inv":
            return 1 / args[0] if args[0][0] > 0 or args[0][0] < 0 else None
        case "call" if is_thin and node.data[0] in _NATIVE:
            return _NATIVE[node.data[0]](args[0])
        case "call" | "poly":
            return composed(outer_series(node, args[0][0], terms), args[0])
        case "abs" | "max" | "<" | "<=" | "==":
            lead = args[0][0] - args[1][0] if node.op == "max" else args[0][0]
            if not (lead > 0 or lead < 0):
                return None
            if node.op in ex.COMPARISONS:
                return lead < 0 and node.op != "=="
            branches.append(lead > 0)
            return args[0] if lead > 0 else -args[0] if node.op == "abs" else args[1]
    return None


def _power(base: arb_series, n: int) -> arb_series:
    half = base if n < 4 else _power(base, n // 2)
    return base if n == 1 else half * half * base if n % 2 else half * half
