"""Plain bounds of a formula in one variable where it has no Taylor series: kinks, root ends and limits.

With d the distance from the anchor, each value is held as d^order · [low, high]. That is what lets x·log(x) tend
to 0 while log(x) does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from flint import arb, fmpq

from qnetc.core.formula.defined import function_of
from qnetc.core.formula.definitions.contract import Failure
from qnetc.core.formula.expr import CONDITIONS, DEFINED, OPEN, TIES, Expr, may_jump, number, walk
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.functions.at_zero import AT_ZERO, REACH, Start
from qnetc.core.formula.series import Expansion, Local
from qnetc.core.numerics.intervals import (
    INF,
    NEG_INF,
    ONE,
    ZERO,
    Interval,
    exact_ends,
    is_bounded,
    join,
    magnitudes,
    meet,
    plus,
    raised,
    rational_ends,
    reciprocal,
    times,
)

_LOG_ORDER = fmpq(1, 16)
_HAIR = fmpq(1, 2**4096)  # bounds over this distance from a point hold the limit there, and little else


@dataclass
class LeadingTerm:
    order: fmpq
    interval: Interval
    plain: Interval | None = None  # the value itself, where that is known better than from the other two


@dataclass
class Fault:
    """`node` is `undefined` on all of the interval, `doubtful` on part of it, or perhaps `unbounded`.

    At a single point, it may also be `tied` in a comparison that has no value there. A `solve` or an integral is
    `unsettled` where it has several values, or where more work would not find one; its `failure` says more.
    """

    kind: str
    node: Expr
    failure: Failure | None = None


class LeadingOrders:
    """Bounds of every node over the interval of an expansion whose anchor is one of its ends.

    `clip` says what becomes of an argument that may leave a function's domain: `never` gives a fault, `partly` bounds
    the function where it is defined, and `always` also continues it as a constant.
    """

    def __init__(self, expansion: Expansion, width: fmpq, clip: str) -> None:
        self.expansion, self.width, self.clip = expansion, arb(width), clip
        self.values: dict[Expr, LeadingTerm | Fault] = {}
        self.truths: dict[Expr, bool | Fault | None] = {}
        for node, local in expansion.values.items():
            if node.op in CONDITIONS:
                self.truths[node] = local if isinstance(local, bool) else self._truth(node)
            else:
                value = self._value(node, local if isinstance(local, Local) else None)
                if width == 0 and isinstance(value, LeadingTerm) and not is_bounded(self.plain(value)):
                    value = Fault("unbounded", node)  # a single point has no limit to take
                self.values[node] = value

    def bounds(self, node: Expr) -> Interval | Fault:
        value = self.values[node]
        if isinstance(value, Fault):
            return value
        interval = self.plain(value)
        return interval if is_bounded(interval) else Fault("unbounded", self._source_of_infinity(node))

    def _truth(self, node: Expr) -> bool | Fault | None:
        """A condition that the series left open, from plain bounds. These hold at the anchor too."""
        if node.op in ("and", "not"):
            args = [self.truths[arg] for arg in node.args]
            if node.op == "not":
                return not args[0] if isinstance(args[0], bool) else args[0]
            if any(arg is False for arg in args):
                return False
            if None in args:  # that one may be false just where another is undefined
                faults = [arg for arg in args if isinstance(arg, Fault)]
                return Fault("doubtful", faults[0].node) if faults and self._needs_every_branch() else None
            return next((arg for arg in args if isinstance(arg, Fault)), True)
        value = self.values[node.args[0]]
        if isinstance(value, Fault):
            return value
        low, high = self.plain(value)
        if self.width.is_zero() and low <= 0 <= high:
            if node.data == OPEN:
                return Fault("tied", node.args[0])
            if self.expansion.is_zero_at_anchor(node.args[0]):
                low = high = ZERO
        if (node.data == OPEN or self.expansion.punctured) and (value.interval[0] > 0 or value.interval[1] < 0):
            low, high = value.interval  # the sign away from the anchor
        answers = {"<": (True, False, False), "<=": (True, True, False), "==": (False, True, False)}[node.op]
        possible = {a for a, can in zip(answers, (low < 0, low <= 0 <= high, high > 0), strict=True) if can}
        return possible.pop() if len(possible) == 1 else None

    def _needs_every_branch(self) -> bool:
        """At a single point, a branch with no value may be the one that applies, and have a limit."""
        return self.clip == "never" or self.width.is_zero()

    def _source_of_infinity(self, node: Expr) -> Expr:
        for arg in node.args:
            value = self.values.get(arg)
            if isinstance(value, LeadingTerm) and not is_bounded(self.plain(value)):
                return self._source_of_infinity(arg)
        return node

    def plain(self, value: LeadingTerm, order: fmpq | int = 0) -> Interval:
        """The value over d^order, for 0 < d ≤ width."""
        excess = value.order - order
        if excess == 0:
            return value.interval
        if order == 0 and value.plain:
            return value.plain
        if self.width.is_zero():
            return (ZERO, ZERO) if excess > 0 else (NEG_INF, INF)
        edge = self.width ** arb(excess)
        return times(value.interval, (ZERO, edge.upper()) if excess > 0 else (edge.lower(), INF))

    def _value(self, node: Expr, local: Local | None) -> LeadingTerm | Fault:
        if node.op == "held":
            return LeadingTerm(fmpq(0), node.data.interval)
        if local is None:
            return self._rule(node)
        local = local.factored()
        series = LeadingTerm(
            fmpq(local.shift), exact_ends(self.expansion.range(local) * self.expansion.side ** (local.shift % 2))
        )
        if node.op == "var" or node.op == "poly" and node.args[0].op == "var" and node.data.degree() == 1:
            series = series if local.shift else LeadingTerm(fmpq(0), self._line(local))
        is_dear = node.op in DEFINED and (self.width.is_zero() or not _holds_zero(series.interval))
        if local.shift or not node.args or is_dear or isinstance(plain := self._rule(node), Fault):
            return series
        return LeadingTerm(fmpq(0), meet(self.plain(plain), series.interval))

    def _line(self, local: Local) -> Interval:
        """A linear function by its two ends, which a ball would overshoot."""
        ends = (local.point[0], local.point[0] + local.point[1] * self.width * self.expansion.side)
        return min(end.lower() for end in ends), max(end.upper() for end in ends)

    def _rule(self, node: Expr) -> LeadingTerm | Fault:
        if node.op == "undefined":
            return Fault("undefined", node)
        if node.op == "summary":
            return Fault("doubtful", node)
        if node.op == "if":
            return self._branches(node)
        values = [self.values[arg] for arg in node.args]
        args = [value for value in values if isinstance(value, LeadingTerm)]
        if len(args) < len(values):
            return next(value for value in values if isinstance(value, Fault))
        if node.op in DEFINED:
            return self._defined(node, args)
        first = args[0]
        match node.op:
            case "given":
                return first
            case "add":
                order = min(arg.order for arg in args)
                return LeadingTerm(order, reduce(plus, (self.plain(arg, order) for arg in args)))
            case "mul":
                product = LeadingTerm(sum(arg.order for arg in args), reduce(times, (arg.interval for arg in args)))
                both = meet(self.plain(product), reduce(times, map(self.plain, args)))
                return LeadingTerm(product.order, product.interval, both)
            case "pow":
                low, high = first.interval if node.data % 2 else magnitudes(*first.interval)
                return LeadingTerm(first.order * node.data, (raised(low, node.data)[0], raised(high, node.data)[1]))
            case "inv":
                if fault := self._pole(node, first, _holds_zero(first.interval) and _holds_zero(self.plain(first))):
                    return fault
                plain = reciprocal(first.plain) if first.plain else None
                return LeadingTerm(-first.order, reciprocal(first.interval), plain)
            case "abs":
                return LeadingTerm(first.order, magnitudes(*first.interval))
            case "max":
                a, b = (self.plain(arg) for arg in args)
                return LeadingTerm(fmpq(0), (max(a[0], b[0]), max(a[1], b[1])))
            case "floor":
                return LeadingTerm(fmpq(0), self._floor(node.args[0], *self.plain(first)))
            case "lookup":
                return self._lookup(node, *self.plain(first))
            case "poly":
                total, x = (ZERO, ZERO), self.plain(first)
                for coefficient in reversed(node.data.coeffs()):
                    total = plus(times(total, x), exact_ends(arb(coefficient)))
                return LeadingTerm(fmpq(0), total)
        return self._call(node, first)

    def _defined(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm | Fault:
        stretch = fmpq(0), fmpq(0)
        if args:
            exact = self.expansion.image(node.args[0], self.expansion.low, self.expansion.high)
            if not (known := exact or rational_ends(self.plain(args[0]))):
                return Fault("unbounded", self._source_of_infinity(node))
            stretch = known
        found = function_of(node).bounds(stretch, self.clip)
        return Fault(found.kind, node, found) if isinstance(found, Failure) else LeadingTerm(fmpq(0), found)

    def _lookup(self, node: Expr, low: arb, high: arb) -> LeadingTerm | Fault:
        start, end = node.data.pieces.reach
        if (high < start or low > end) and self.clip != "always":
            return Fault("undefined", node)
        if not (low >= start and high <= end) and self.clip == "never":
            return Fault("doubtful", node)
        if self.width.is_zero() and node.data.is_open_within(low, high):
            return Fault("tied", node)
        return LeadingTerm(fmpq(0), node.data.bounds(min(max(low, start), end), max(min(high, end), start)))

    def _floor(self, argument: Expr, low: arb, high: arb) -> Interval:
        """It never falls, so its values at the ends bound it. At a single point, a tie is settled exactly."""
        least, most = exact_ends(low.floor())[0], exact_ends(high.floor())[1]
        may_tie = self.width.is_zero() and most - least == 1
        is_tied = may_tie and self.expansion.is_zero_at_anchor(argument - number(most.fmpq()))
        return most if is_tied else least, most

    def _branches(self, node: Expr) -> LeadingTerm | Fault:
        condition = self.truths[node.args[0]]
        if isinstance(condition, Fault):
            return condition
        both = [self.values[arg] for arg in node.args[1:]]
        if condition is not None:
            value = both[0 if condition else 1]
            needs_limit = self.width.is_zero() and isinstance(value, Fault) and value.kind != "undefined"
            return needs_limit and self._limit_of_branch(node, condition) or value
        defined = [self.plain(value) for value in both if isinstance(value, LeadingTerm)]
        if not defined or (len(defined) < 2 and self._needs_every_branch()):
            return Fault("doubtful", next(value.node for value in both if isinstance(value, Fault)))
        return LeadingTerm(fmpq(0), (min(low for low, _ in defined), max(high for _, high in defined)))

    def _limit_of_branch(self, node: Expr, holds: bool) -> LeadingTerm | None:
        """The limit of the branch that applies at the point, by preference from a side on which it applies too."""
        x, branch, limits = self.expansion.anchor, node.args[1 if holds else 2], []
        nodes = list(walk([node.args[0], branch]))
        for low, high in ((x, x + _HAIR), (x - _HAIR, x)):
            side = LeadingOrders(_expanded(nodes, low, high, x, punctured=True), _HAIR, "never")
            limits.append((side.truths[node.args[0]] is holds, side.bounds(branch)))
        usable = [limit for _, limit in sorted(limits, key=lambda side: not side[0])]
        return next((LeadingTerm(fmpq(0), limit) for limit in usable if not isinstance(limit, Fault)), None)

    def _pole(self, node: Expr, argument: LeadingTerm, may_meet: bool) -> Fault | None:
        """An argument that may meet a pole away from the anchor may also stay there, and then no limit exists."""
        if not may_meet or self.width.is_zero():
            return None
        low, high = self.plain(argument)
        return Fault("undefined", node) if low == high else Fault("doubtful", node) if self.clip == "never" else None

    def _call(self, node: Expr, argument: LeadingTerm) -> LeadingTerm | Fault:
        name, *order = node.data
        function = FUNCTIONS[name]
        low, high = argument.interval
        if argument.order != 0 and low >= 0 and not self.width.is_zero():
            if name == "power":
                return LeadingTerm(argument.order * order[0], function.bounds(low, high, *order))
            if name == "log":
                return self._pole(node, argument, low == 0) or self._logarithm(
                    argument.order, function.bounds(low, high)
                )
        low, high = self.plain(argument)
        is_leaving_zero = argument.order > 0 and argument.interval[0] > 0 and 0 < high <= REACH
        if is_leaving_zero and name in AT_ZERO and (near := AT_ZERO[name](high, *order)):
            return self._from_start(near, argument, function.bounds(ZERO, high, *order))
        if argument.order > 0 and function.series(ZERO, 1, *order)[0].is_zero():
            slope = function.series(low.union(high).union(ZERO), 2, *order)[1]  # g(v) = v·g'(ξ) when g(0) = 0
            if slope.is_finite():
                return LeadingTerm(argument.order, times(argument.interval, exact_ends(slope)))
        start, end = function.domain(*order)
        if (high < start or low > end) and self.clip != "always":
            return Fault("undefined", node)
        if not (low >= start and high <= end) and self.clip == "never":
            return Fault("doubtful", node)
        start, end = exact_ends(start)[0], exact_ends(end)[1]
        found = function.bounds(min(max(low, start), end), max(min(high, end), start), *order)
        return self._pole(node, argument, is_bounded((low, high)) and not is_bounded(found)) or LeadingTerm(
            fmpq(0), found
        )

    def _from_start(self, start: Start, argument: LeadingTerm, plain: Interval) -> LeadingTerm:
        """At z = d^order · I with I > 0, z^p is d^(order·p) · I^p."""
        if start.logarithm.is_zero():
            scale = FUNCTIONS["power"].bounds(*argument.interval, start.power)
            return LeadingTerm(argument.order * start.power, times(scale, start.factor), plain)
        weight = exact_ends(start.logarithm)
        log = self._logarithm(argument.order, FUNCTIONS["log"].bounds(*argument.interval))
        rest = self.plain(LeadingTerm(fmpq(0), start.factor), log.order)
        return LeadingTerm(log.order, plus(times(weight, log.interval), rest), plain)

    def _logarithm(self, order: fmpq, log_of_interval: Interval) -> LeadingTerm:
        """log(d^order · I) = order·log d + log I. For d < 1, d^ε·log d lies in [-1/ε, 0] and d^ε in [0, 1]."""
        plain = plus(times(exact_ends(arb(order)), (NEG_INF, self.width.log().upper())), log_of_interval)
        if not is_bounded(log_of_interval) or self.width >= 1:
            return LeadingTerm(fmpq(0), plain)
        scaled_log = times(exact_ends(arb(order)), (arb(-1 / _LOG_ORDER), ZERO))
        return LeadingTerm(-_LOG_ORDER, plus(scaled_log, times(log_of_interval, (ZERO, ONE))), plain)


def _holds_zero(interval: Interval) -> bool:
    return bool(interval[0] <= 0 <= interval[1])


def _expanded(nodes: Sequence[Expr], low: fmpq, high: fmpq, anchor: fmpq, punctured: bool) -> Expansion:
    """With few terms, unless a division by a high zero uses them up."""
    short = Expansion(nodes, low, high, anchor, 8, punctured)
    is_used_up = any(isinstance(value, Local) and value.shift <= -4 for value in short.values.values())
    return Expansion(nodes, low, high, anchor, 20, punctured) if is_used_up else short


def bound(
    nodes: Sequence[Expr], roots: Sequence[Expr], low: fmpq, high: fmpq, anchor: fmpq, clip: str
) -> list[Interval] | Fault:
    """Bounds of each root over [low, high], taking limits at the anchor.

    A comparison may go its own way at the anchor, so that point is then bounded apart from the sides.
    """
    sides = [(a, b) for a, b in ((low, anchor), (anchor, high)) if a < b] or [(low, high)]
    punctured = low < high and any(node.op in TIES and (node.op != "lookup" or may_jump(node)) for node in nodes)
    results: list[Interval] = []
    for a, b in sides + [(anchor, anchor)] * punctured:
        terms = LeadingOrders(_expanded(nodes, a, b, anchor, punctured and a < b), b - a, clip)
        for k, root in enumerate(roots):
            found = terms.bounds(root)
            if isinstance(found, Fault) and punctured and a == b:  # the sides hold the limit, if it has one
                if found.kind not in ("unbounded", "tied") and clip == "never":
                    return replace(found, kind="doubtful")
            elif isinstance(found, Fault):
                return replace(found, kind="doubtful") if found.kind == "undefined" and len(sides) > 1 else found
            elif k < len(results):
                results[k] = join(results[k], found)
            else:
                results.append(found)
    return results
