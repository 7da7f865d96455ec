"""What a formula in one variable tends to on one side of a point, where plain bounds find no limit. It may be infinite.

Let τ be one over the distance from the point. A *scale* is τ^a·(log τ)^b·(log log τ)^c·(log log log τ)^d, written as
(a, b, c, d), so that the greater tuple outgrows the lesser. Each part of the formula is held as its leading term
against a scale, or as that of its logarithm. Where leading terms cancel, only `LeadingOrders` can go on.
"""

from contextlib import suppress
from typing import Any, NamedTuple

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.evaluation import Algebra, evaluate, is_strict
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions.asymptotes import LEVELS, TAILS, beside_pole
from qnetc.core.formula.leading_order import LeadingTerm, beside
from qnetc.core.formula.math_ops import CONDITIONS, Call, MathOp
from qnetc.core.formula.row_formulas import row_formula
from qnetc.core.formula.ties import UNKNOWN, Signs
from qnetc.core.numerics import intervals
from qnetc.core.numerics.intervals import INF, NEG_INF, ZERO, Interval, ball, exact_ends, is_bounded, mirrored
from qnetc.errors import InputError

Scale = tuple[fmpq, ...]
_LOGARITHMS = [tuple(fmpq(int(j == k)) for j in range(4)) for k in (1, 2, 3)]  # of τ, of log τ and of log log τ
_LEVEL: Scale = (fmpq(0),) * 4
_FAR, _NEAR, _SHARP = arb(2) ** 2000, arb(2) ** -120, arb(2) ** -64


class Trend(NamedTuple):
    """Every limit point of f/scale lies in `factor`, which is bounded.

    If it `is_exponential`, every limit point of log|f|/scale does, the scale grows, and `factor` may be infinite.
    """

    factor: Interval
    scale: Scale = _LEVEL
    sign: int = 0  # which f has near enough to the point; 0 if that is unknown
    is_exponential: bool = False

    def limit(self) -> Interval | None:
        """Holds every limit point of f. It is bounded, or else is one infinity."""
        low, high = self.factor
        if high < 0 if self.is_exponential else self.scale < _LEVEL:
            return ZERO, ZERO
        if self.scale == _LEVEL:
            return self.factor
        grows = low > 0 if self.is_exponential else _sign_of(self.factor)
        return ((INF, INF) if self.sign > 0 else (NEG_INF, NEG_INF)) if grows and self.sign else None

    def exponential(self) -> "Trend":
        """The same, by its logarithm. With a factor that may be zero, that has no lower bound."""
        if self.is_exponential:
            return self
        k = next((k for k, exponent in enumerate(self.scale) if exponent), 2)
        if k == len(_LOGARITHMS):
            raise _TooSlowError
        low, high = exact_ends(arb(self.scale[k]))
        return Trend((low if _sign_of(self.factor) else NEG_INF, high), _LOGARITHMS[k], self.sign, True)


class _TooSlowError(Exception):
    """Logarithms are nested more deeply than the scales."""


def limit_of(formula: Expr, x: fmpq, side: int) -> Interval | None:
    """From the right (1) or the left (-1) of x, where the formula is shown to be defined. See `Trend.limit`."""
    trends = _Trends(x, side)
    try:
        found = trends.of(ex.fold([formula], trends.with_levels_apart)[0])
    except (_TooSlowError, InputError):
        return None
    return found and found.limit()


def is_undefined_beside(formula: Expr, x: fmpq, side: int) -> bool:
    """Whether a call that the formula cannot do without is shown to have its argument past an end of its domain."""
    for node in ex.walk([formula], lambda node: not is_strict(node)):
        for way, end in zip((-1, 1), node.data.domain(), strict=True) if node.op is MathOp.CALL else ():
            with suppress(_TooSlowError, InputError):
                gap = end.is_finite() and end.is_exact() and _Trends(x, side).of(node.args[0] - ex.number(end.fmpq()))
                if gap and gap.sign == way:
                    return True
    return False


def is_sharp(limits: Interval) -> bool:
    """Plain bounds hold a whole neighbourhood of the point, so they are wide where a limit is reached slowly."""
    return bool(limits[1] - limits[0] <= intervals.magnitudes(*limits)[1] * _SHARP)


def _sign_of(interval: Interval) -> int:
    return bool(interval[0] > 0) - bool(interval[1] < 0)


def _leading(factor: Interval, scale: Scale = _LEVEL, sign: int = 0) -> Trend | None:
    return Trend(factor, scale, _sign_of(factor) or sign) if is_bounded(factor) else None


def _rates(a: Trend, b: Trend) -> tuple[Interval, Interval, Scale]:
    """Both logarithms against the greater of their scales. A finite end on the lesser scale counts for nothing."""
    both = a.exponential(), b.exponential()
    scale = max(own.scale for own in both)
    first, second = (
        own.factor
        if own.scale == scale
        else (ZERO if own.factor[0] > NEG_INF else NEG_INF, ZERO if own.factor[1] < INF else INF)
        for own in both
    )
    return first, second, scale


class _Trends(Algebra[Any]):
    """A value is a `Trend`, or None if nothing is known, not even that it is defined."""

    def __init__(self, x: fmpq, side: int) -> None:
        self._x, self._side = x, side
        self._known: dict[Expr, Any] = {}
        self._plain: dict[Expr, Any] = {}

    def of(self, formula: Expr) -> Trend | None:
        if formula not in self._known:
            orders = beside([formula], self._x, self._side)
            self._plain |= orders.values | orders.truths
            evaluate([formula], self, dict(self._known))
        return self._known[formula]

    def _infinity(self, formula: Expr) -> int:
        limit = (trend := self.of(formula)) and trend.limit()
        return _sign_of(limit) if limit and not is_bounded(limit) else 0

    def with_levels_apart(self, node: Expr, args: list[Expr]) -> Expr:
        """So 1 + erf(x) becomes erfc(-x), as x tends to -∞."""
        node = ex.rebuild(node, args)
        if node.function in LEVELS and (way := self._infinity(args[0])) and (text := LEVELS[node.function][way < 0]):
            return row_formula(text, node)
        if node.op is MathOp.PRODUCT and len(node.args) == 2 and node.args[0].op is MathOp.NUMBER:
            return ex.add(node.args[0] * term for term in ex.operands(node.args[1], MathOp.SUM))
        return ex.add(ex.operands(node, MathOp.SUM))

    def apply(self, node: Expr, args: list[Any]) -> Any:
        plain = self._plain[node]
        if node.op in CONDITIONS:
            found = super().apply(node, args) if plain.decided is None else plain
        else:
            plain = _leading(plain.interval, (-plain.order, *_LEVEL[1:])) if isinstance(plain, LeadingTerm) else None
            is_settled = plain and plain.sign and is_sharp(plain.factor)
            if is_settled or not args or is_strict(node) and None in args:
                found = plain
            else:
                found = super().apply(node, args)
                found = found if found and (found.sign or not (plain and plain.sign)) else plain
        self._known[node] = found
        return found

    def unknown(self, node: Expr, args: list[Trend]) -> None:
        return None

    def rational(self, value: fmpq) -> Trend | None:
        return _leading(exact_ends(arb(value)))

    def times(self, a: Trend, b: Trend) -> Trend:
        if a.is_exponential or b.is_exponential:
            first, second, scale = _rates(a, b)
            return Trend(intervals.plus(first, second), scale, a.sign * b.sign, True)
        scale = tuple(m + n for m, n in zip(a.scale, b.scale, strict=True))
        return Trend(intervals.times(a.factor, b.factor), scale, a.sign * b.sign)

    def plus(self, a: Trend, b: Trend) -> Trend:
        for large, small in ((a, b), (b, a)):
            if (inverse := self._raised(large, fmpq(-1))) and self.times(small, inverse).limit() == (ZERO, ZERO):
                return large
        sign = a.sign * (a.sign == b.sign)
        if a.is_exponential or b.is_exponential:  # |a + b| ≤ 2·max(|a|, |b|), and ≥ that maximum if the signs agree
            first, second, scale = _rates(a, b)
            return Trend((max(first[0], second[0]) if sign else NEG_INF, max(first[1], second[1])), scale, sign, True)
        scale = max(a.scale, b.scale)
        factor = intervals.plus(*(own.factor if own.scale == scale else (ZERO, ZERO) for own in (a, b)))
        return Trend(factor, scale, _sign_of(factor) or sign)

    def polynomial(self, node: Expr, args: list[Trend]) -> Trend | None:
        terms = (
            ex.number(c) * ex.power(node.args[0], n) if n else ex.number(c)
            for n, c in enumerate(node.data.coeffs())
            if c
        )
        return self.of(ex.add(terms))

    def _raised(self, u: Trend, n: fmpq) -> Trend | None:
        """To the power -1, or to a positive power."""
        if not (u.sign > 0 or u.sign and n == -1):
            return None
        if u.is_exponential:  # an infinite rate keeps its sign
            return u._replace(factor=mirrored(u.factor) if n == -1 else intervals.times(u.factor, exact_ends(arb(n))))
        factor = (
            intervals.reciprocal(u.factor)
            if n == -1
            else Call("power", (n,)).bounds(max(u.factor[0], ZERO), u.factor[1])
        )
        return _leading(factor, tuple(n * exponent for exponent in u.scale), u.sign)

    def reciprocal(self, node: Expr, args: list[Trend]) -> Trend | None:
        return self._raised(args[0], fmpq(-1))

    def absolute(self, node: Expr, args: list[Trend]) -> Trend:
        (u,) = args
        return u._replace(factor=u.factor if u.is_exponential else intervals.magnitudes(*u.factor), sign=abs(u.sign))

    def maximum(self, node: Expr, args: list[Trend]) -> Trend | None:
        lead = self.of(node.args[0] - node.args[1])
        return args[lead.sign < 0] if lead and lead.sign else None

    def given(self, node: Expr, args: list[Trend]) -> Trend:
        return args[0]

    def signs(self, comparison: Expr, value: Trend | None) -> Signs:
        return Signs(value.sign < 0, value.sign > 0) if value and value.sign else UNKNOWN

    def branch(self, node: Expr, args: list[Any]) -> Trend | None:
        return None if args[0].decided is None else args[1 if args[0].decided else 2]

    def call(self, node: Expr, args: list[Trend]) -> Trend | None:
        (u,), (name, parameters), limit = args, node.data, args[0].limit()
        if name == "power":
            return self._raised(u, parameters[0])
        if name == "log" and u.sign > 0 and (u.is_exponential or u.scale != _LEVEL):
            return _leading(*u.exponential()[:2])
        if name == "exp" and u.scale > _LEVEL and not u.is_exponential:
            return Trend(u.factor, u.scale, 1, True)
        if not limit:
            return None
        if is_bounded(limit):
            return self._beside_pole(node, limit) or self._continuous(node, u, limit)
        if name == "exp":  # of an exponential, which outgrows its own logarithm's scale
            return Trend(limit, u.scale, 1, True)
        far, text = (_FAR, INF) if u.sign > 0 else (NEG_INF, -_FAR), TAILS.get(name, (None, None))[u.sign < 0]
        if not _holds(node.data.domain(), far):
            return None
        return self.of(row_formula(text, node)) if text else _leading(node.data.bounds(*far))

    def _beside_pole(self, node: Expr, limit: Interval) -> Trend | None:
        p = (ball(limit).mid() + 0.5).floor().unique_fmpz() if abs(ball(limit)) < 2**40 else None
        if p is None or not (text := beside_pole(node.function, node.data.parameters, int(p))):
            return None
        gap = self.of(node.args[0] - ex.number(int(p)))
        start, end = node.data.domain()
        if not (gap and gap.sign and gap.limit() == (ZERO, ZERO) and (p < end if gap.sign > 0 else p > start)):
            return None
        return self.of(row_formula(text, node, p=ex.number(int(p))))

    def _continuous(self, node: Expr, u: Trend, limit: Interval) -> Trend | None:
        """Near enough to the point, u lies within a margin of its limit points, and on the side of 0 that it has."""
        low, high = exact_ends(ball(limit) + arb(0, _NEAR))
        around = max(low, ZERO) if u.sign > 0 else low, min(high, ZERO) if u.sign < 0 else high
        if not _holds(node.data.domain(), around):
            return None
        value, slope = node.data.series(ZERO, 2)
        if limit == (ZERO, ZERO) and value.is_zero() and (factor := _leading(exact_ends(slope))):
            return self.times(u, factor)  # g(u)/u tends to g'(0)
        return _leading(node.data.bounds(*around))


def _holds(outer: Interval, inner: Interval) -> bool:
    return bool(outer[0] <= inner[0] and inner[1] <= outer[1])
