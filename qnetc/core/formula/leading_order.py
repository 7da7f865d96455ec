"""Plain bounds of a formula in one variable where it has no Taylor series: kinks, root ends and limits.

With d the distance from the anchor, each value is held as d^order · [low, high]. That is what lets x·log(x) tend
to 0 while log(x) does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from flint import arb, fmpq

from qnetc.core.formula.definition_contract import Clip, Failure, FaultKind
from qnetc.core.formula.definition_nodes import function_of
from qnetc.core.formula.evaluation import Algebra, evaluate, is_strict
from qnetc.core.formula.expr import Expr, call, number
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.functions.at_zero import AT_ZERO, REACH, Start
from qnetc.core.formula.math_ops import CONDITIONS, DEFINED, MathOp
from qnetc.core.formula.plain_intervals import Intervals
from qnetc.core.formula.series import Expansion, Local, is_below
from qnetc.core.formula.ties import Signs, Truth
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
    mirrored,
    plus,
    raised,
    rational_ends,
    reciprocal,
    times,
)

LIMIT_WIDTH = fmpq(1, 2**4096)  # bounds over this distance from a point hold the limit there, and little else
_LOG_ORDER = fmpq(1, 16)  # a logarithm is bounded by a multiple of d to minus this power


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

    kind: FaultKind
    node: Expr
    failure: Failure | None = None


class LeadingOrders(Algebra[Any]):
    """Bounds of every node over the interval of an expansion whose anchor is one of its ends.

    `clip` says what becomes of an argument that may leave a function's domain: `never` gives a fault, `partly` bounds
    the function where it is defined, and `always` also continues it as a constant.
    """

    def __init__(self, expansion: Expansion, clip: Clip) -> None:
        self.expansion, self.width, self.clip = expansion, arb(expansion.high - expansion.low), clip
        self.values: dict[Expr, LeadingTerm | Fault] = {}
        self.truths: dict[Expr, Truth] = {}
        self._causes: dict[Expr, Fault] = {}  # of the conditions that may lack a value
        evaluate(expansion.roots, self)

    def apply(self, node: Expr, args: list[Any]) -> Any:
        found = self.expansion.values[node]
        if node.op in CONDITIONS:
            truth = self.truths[node] = super().apply(node, args) if found.decided is None else found
            if truth.may_lack and node not in self._causes:
                self._causes[node] = next(self._causes[arg] for arg in node.args if arg in self._causes)
            return truth
        value = self._value(node, args, found)
        if self.width.is_zero() and isinstance(value, LeadingTerm) and not is_bounded(self.plain(value)):
            value = Fault("unbounded", node)  # a single point has no limit to take
        self.values[node] = value
        return value

    def bounds(self, node: Expr) -> Interval | Fault:
        value = self.values[node]
        if isinstance(value, Fault):
            return value
        interval = self.plain(value)
        return interval if is_bounded(interval) else Fault("unbounded", self._source_of_infinity(node))

    def signs(self, comparison: Expr, value: LeadingTerm | Fault) -> Signs:
        """Of a comparison that the series left undecided. Plain bounds hold at the anchor too."""
        if isinstance(value, Fault):
            self._causes[comparison] = value
            return Signs(undefined=True)
        (low, high), (argument,) = self.plain(value), comparison.args
        may_vanish = _holds_zero((low, high))
        if not self.width.is_zero() and not _holds_zero(value.interval):
            is_negative = bool(value.interval[1] < 0)  # away from the anchor
            return Signs(is_negative, not is_negative, touching=may_vanish and not self.expansion.punctured)
        if self.width.is_zero() and may_vanish and comparison.is_open:
            return self.signs(comparison, Fault("tied", argument))
        if self.width.is_zero() and may_vanish and self.expansion.is_zero_at_anchor(argument):
            return Signs(tied=True)
        return Signs(bool(low < 0), bool(high > 0), may_vanish)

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

    def _value(self, node: Expr, args: list[Any], local: Local | None) -> LeadingTerm | Fault:
        if node.op is MathOp.HELD:
            return LeadingTerm(fmpq(0), node.data.interval)
        if local is None:
            return self._plainly(node, args)
        local = local.factored()
        series = LeadingTerm(
            fmpq(local.shift), exact_ends(self.expansion.range(local) * self.expansion.side ** (local.shift % 2))
        )
        if node.op is MathOp.VARIABLE or node.is_polynomial_of_variable and node.data.degree() == 1:
            series = series if local.shift else LeadingTerm(fmpq(0), self._line(local))
        is_dear = node.op in DEFINED and (self.width.is_zero() or not _holds_zero(series.interval))
        if local.shift or not node.args or is_dear or isinstance(plain := self._plainly(node, args), Fault):
            return series
        return LeadingTerm(fmpq(0), meet(self.plain(plain), series.interval))

    def _line(self, local: Local) -> Interval:
        """A linear function by its two ends, which a ball would overshoot."""
        ends = (local.point[0], local.point[0] + local.point[1] * self.width * self.expansion.side)
        return min(end.lower() for end in ends), max(end.upper() for end in ends)

    def _plainly(self, node: Expr, args: list[Any]) -> LeadingTerm | Fault:
        """From the bounds of the arguments, and not from a series."""
        fault = next((arg for arg in args if isinstance(arg, Fault)), None) if is_strict(node) else None
        return fault or super().apply(node, args)

    def undefined(self, node: Expr, args: list[LeadingTerm]) -> Fault:
        return Fault("undefined", node)

    def summary(self, node: Expr, args: list[LeadingTerm]) -> Fault:
        return Fault("doubtful", node)

    def given(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        return args[0]

    def sum(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        order = min(arg.order for arg in args)
        return LeadingTerm(order, reduce(plus, (self.plain(arg, order) for arg in args)))

    def product(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        found = LeadingTerm(sum(arg.order for arg in args), reduce(times, (arg.interval for arg in args)))
        return replace(found, plain=meet(self.plain(found), reduce(times, map(self.plain, args))))

    def power(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        return LeadingTerm(args[0].order * node.data, raised(args[0].interval, node.data))

    def polynomial(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        return LeadingTerm(fmpq(0), Intervals().polynomial(node, [self.plain(args[0])]))

    def reciprocal(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm | Fault:
        (u,) = args
        fault = self._pole(node, u, _holds_zero(u.interval) and _holds_zero(self.plain(u)))
        return fault or LeadingTerm(-u.order, reciprocal(u.interval), u.plain and reciprocal(u.plain))

    def absolute(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        return LeadingTerm(args[0].order, magnitudes(*args[0].interval))

    def maximum(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm:
        return LeadingTerm(fmpq(0), Intervals().maximum(node, list(map(self.plain, args))))

    def definition(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm | Fault:
        stretch = fmpq(0), fmpq(0)
        if args:
            exact = self.expansion.image(node.args[0], self.expansion.low, self.expansion.high)
            if not (known := exact or rational_ends(self.plain(args[0]))):
                return Fault("unbounded", self._source_of_infinity(node))
            stretch = known
        found = function_of(node).bounds(stretch, self.clip)
        return Fault(found.kind, node, found) if isinstance(found, Failure) else LeadingTerm(fmpq(0), found)

    def table(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm | Fault:
        (low, high), (start, end) = self.plain(args[0]), node.data.pieces.reach
        if (high < start or low > end) and self.clip != "always":
            return Fault("undefined", node)
        if not (low >= start and high <= end) and self.clip == "never":
            return Fault("doubtful", node)
        if self.width.is_zero() and node.data.is_open_within(low, high):
            return Fault("tied", node)
        return LeadingTerm(fmpq(0), Intervals().table(node, [(low, high)]))

    def floor(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm | Fault:
        """It never falls, so its values at the ends bound it. At a single point, a tie is a comparison's."""
        least, most = Intervals().floor(node, [self.plain(args[0])])
        if self.width.is_zero() and (most - least == 1 or least == most == self.plain(args[0])[0]):
            test = is_below(node.args[0], most.fmpq(), node.is_open)
            truth = self.comparison(test, [LeadingTerm(fmpq(0), plus(self.plain(args[0]), mirrored((most, most))))])
            if truth.may_lack:
                return self._causes[test]
            least = least if truth.may_hold else most
        return LeadingTerm(fmpq(0), (least, most))

    def branch(self, node: Expr, args: list[Any]) -> LeadingTerm | Fault:
        truth, *both = args
        if truth.decided is not None:
            return both[0 if truth.decided else 1]
        if truth.may_lack and not (truth.may_hold or truth.may_fail):
            return self._causes[node.args[0]]
        if truth.may_lack and self._needs_every_branch():  # one condition may fail just where another is undefined
            return Fault("doubtful", self._causes[node.args[0]].node)
        defined = [self.plain(value) for value in both if isinstance(value, LeadingTerm)]
        if not defined or (len(defined) < 2 and self._needs_every_branch()):
            return Fault("doubtful", next(value.node for value in both if isinstance(value, Fault)))
        return LeadingTerm(fmpq(0), join(*defined))

    def _pole(self, node: Expr, argument: LeadingTerm, may_meet: bool) -> Fault | None:
        """An argument that may meet a pole away from the anchor may also stay there, and then no limit exists."""
        if not may_meet or self.width.is_zero():
            return None
        low, high = self.plain(argument)
        return Fault("undefined", node) if low == high else Fault("doubtful", node) if self.clip == "never" else None

    def call(self, node: Expr, args: list[LeadingTerm]) -> LeadingTerm | Fault:
        (argument,), (name, order), function = args, node.data, node.data
        low, high = argument.interval
        if argument.order != 0 and low >= 0 and not self.width.is_zero():
            if name == "power":
                return LeadingTerm(argument.order * order[0], function.bounds(low, high))
            if name == "log":
                return self._pole(node, argument, low == 0) or self._logarithm(
                    argument.order, function.bounds(low, high)
                )
        low, high = self.plain(argument)
        is_leaving_zero = argument.order > 0 and argument.interval[0] > 0 and 0 < high <= REACH
        if is_leaving_zero and name in AT_ZERO and (near := AT_ZERO[name](high, *order)):
            return self._from_start(near, argument, function.bounds(ZERO, high))
        if argument.order > 0 and function.series(ZERO, 1)[0].is_zero():
            slope = function.series(low.union(high).union(ZERO), 2)[1]  # g(v) = v·g'(ξ) when g(0) = 0
            if slope.is_finite():
                return LeadingTerm(argument.order, times(argument.interval, exact_ends(slope)))
        start, end = function.domain()
        for edge in (start, end) if self.width.is_zero() and not (low >= start and high <= end) else ():
            is_near = edge.is_finite() and edge.is_exact() and low <= edge <= high
            if is_near and self.expansion.is_zero_at_anchor(node.args[0] - number(edge.fmpq())):
                low = high = edge  # as in acos(log2(2)), which no ball can tell from just past the end
        is_near = name.startswith("lambertw") and self.width.is_zero() and not (low >= start or high < start)
        if is_near and self.expansion.is_zero_at_anchor(node.args[0] + call("exp", number(-1))):
            return LeadingTerm(fmpq(0), (arb(-1), arb(-1)))  # the one end of a domain that is irrational
        if (high < start or low > end) and self.clip != "always":
            return Fault("undefined", node)
        if not (low >= start and high <= end) and self.clip == "never":
            return Fault("doubtful", node)
        found = Intervals().call(node, [(low, high)])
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


def leading_orders(
    roots: Sequence[Expr], low: fmpq, high: fmpq, anchor: fmpq, clip: Clip = "never", punctured: bool = False
) -> LeadingOrders:
    """With few terms, unless a division by a high zero uses them up."""
    expansion = Expansion(roots, low, high, anchor, 8, punctured)
    if any(isinstance(value, Local) and value.shift <= -4 for value in expansion.values.values()):
        expansion = Expansion(roots, low, high, anchor, 20, punctured)
    return LeadingOrders(expansion, clip)


def beside(roots: Sequence[Expr], x: fmpq, side: int, clip: Clip = "never") -> LeadingOrders:
    """Just to the right (1) or the left (-1) of x."""
    low, high = sorted((x, x + side * LIMIT_WIDTH))
    return leading_orders(roots, low, high, x, clip, punctured=True)
