"""Taylor series of a formula in one variable, rigorous over an interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from flint import arb, arb_poly, arb_series, ctx, fmpq, fmpq_poly

from qnetc.core.formula.definition_contract import Failure, Stretch
from qnetc.core.formula.definition_nodes import function_of
from qnetc.core.formula.evaluation import Algebra, evaluate, is_strict
from qnetc.core.formula.exact import vanishes
from qnetc.core.formula.exact_series import MOST_ZEROS, leading_zeros
from qnetc.core.formula.expr import Expr, number
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.ties import UNKNOWN, Signs
from qnetc.core.numerics.intervals import ball, exact_ends, rational_ends
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.precision import precision

_COPIES = frozenset([MathOp.GIVEN, MathOp.SUMMARY])  # their series are not computed from those of their arguments
_MOST_LEVEL = 2**4096  # of a floor that is worth finding


@dataclass
class Local:
    """f(x) = (x - anchor)^shift · G(x) on the interval, with G analytic there.

    `point` encloses G's Taylor coefficients at the anchor, and `ball` encloses them at every point of the interval.
    """

    shift: int
    point: arb_series
    ball: arb_series

    def factored(self, up_to: float = float("inf")) -> "Local":
        """Move exact zeros at the anchor into `shift`.

        If G(anchor) = 0, the k-th coefficient of G(x)/(x - anchor) is a weighted mean of G's (k+1)-th between the
        anchor and x, so `ball` simply moves down.
        """
        point, zeros = coefficients(self.point), 0
        while zeros < len(point) - 1 and self.shift + zeros < up_to and point[zeros].is_zero():
            zeros += 1
        if not zeros:
            return self
        ball = coefficients(self.ball)
        return Local(self.shift + zeros, _series(point[zeros:]), _series(ball[zeros:]))


Value = Local | None  # None: not shown to be analytic


class Expansion(Algebra[Value]):
    """Every node of some formulas, expanded on [low, high] about an exact anchor in that interval.

    If `punctured`, the anchor itself is left out.
    """

    def __init__(
        self, roots: Sequence[Expr], low: fmpq, high: fmpq, anchor: fmpq, terms: int, punctured: bool = False
    ) -> None:
        self.roots, self.anchor, self.terms, self.punctured = roots, anchor, terms, punctured
        self.low, self.high = low, high
        self.taken: dict[Expr, Expr] = {}  # what each abs, Max, floor and Piecewise equals, where that is decided
        self._ends = low - anchor, high - anchor
        self.offset = arb(low - anchor).union(arb(high - anchor))
        self.side = 1 if anchor == low else -1 if anchor == high else 0  # the sign of x - anchor
        self.values: dict[Expr, Any] = {}
        self.branches: list[int | None] = []  # which way each abs, Max and Piecewise goes; each floor
        self._tied = False  # the interval is one point, and some comparison is an equality there
        evaluate(roots, self)

    def of(self, node: Expr) -> Value:
        """Its series with no shift, if it has one."""
        return self.regular(self.values[node])

    def regular(self, value: Value) -> Local | None:
        """The value with no shift, unless it has a pole at the anchor."""
        if not isinstance(value, Local):
            return None
        value = value.factored(up_to=0)
        return self._lowered(value, 0) if value.shift >= 0 else None

    def is_above(self, first: Local, second: Local) -> bool:
        """Whether first ≥ second is shown on the whole interval."""
        return self._sign(self._sum([first, _negated(second)]))[0] in (0, 1)

    def is_zero_at_anchor(self, node: Expr) -> bool:
        return vanishes(node, self.anchor, self.taken.get)

    def range(self, value: Local) -> arb:
        """G over the interval: its plain enclosure, cut down by Taylor's formula of first and second order."""
        point, ball = value.point, value.ball
        result = ball[0]
        if ball.prec > 2 and ball[1].is_finite() and ball[2].is_finite():
            slope = ball[1].intersection(point[1] + ball[2] * self.offset)
            result = result.intersection(point[0] + slope * self.offset)
        return result

    def _lowered(self, value: Local, shift: int) -> Local:
        point, ball = value.point, value.ball
        for _ in range(value.shift - shift):
            point = point * arb_series([0, 1], prec=self.terms)
            ball = ball * arb_series([self.offset, 1], prec=self.terms)
        return Local(shift, point, ball)

    def _constant(self, value: arb) -> Local:
        series = arb_series([value], prec=self.terms)
        return Local(0, series, series)

    def apply(self, node: Expr, args: list[Any]) -> Any:
        result = None if is_strict(node) and None in args else super().apply(node, args)
        if args and is_strict(node) and result and not (node.is_polynomial_of_variable or node.op in _COPIES):
            is_finite = result.ball.prec > 0 and result.ball[0].is_finite()
            result = self._sharpened(node, result) if is_finite else None
        self.values[node] = result
        return result

    def unknown(self, node: Expr, args: list[Any]) -> Value:
        return None

    def rational(self, value: fmpq) -> Local:
        return self._constant(arb(value))

    def pi(self, node: Expr, args: list[Local]) -> Local:
        return self._constant(arb.pi())

    def held(self, node: Expr, args: list[Local]) -> Local:
        return self._constant(ball(node.data.interval))

    def variable(self, node: Expr, args: list[Local]) -> Local:
        return self._polynomial_of_x(fmpq_poly([0, 1]))

    def summary(self, node: Expr, args: list[Local]) -> Value:
        if not node.data.low <= self.low <= self.high <= node.data.high:
            return None
        return Local(0, *(node.data.series(self.anchor, d, self.terms) for d in (arb(0), self.offset)))

    def given(self, node: Expr, args: list[Local]) -> Local:
        return args[0]

    def sum(self, node: Expr, args: list[Any]) -> Local:
        return self._sum(args)

    def times(self, a: Any, b: Any) -> Local:
        return Local(a.shift + b.shift, a.point * b.point, a.ball * b.ball)

    def polynomial(self, node: Expr, args: list[Any]) -> Value:
        return self._polynomial_of_x(node.data) if node.is_polynomial_of_variable else self.call(node, args)

    def branch(self, node: Expr, args: list[Any]) -> Value:
        self.branches.append(holds := args[0].decided)
        if holds is None:
            return None
        self.taken[node] = node.args[1 if holds else 2]
        return self._chosen(args[1 if holds else 2])

    def absolute(self, node: Expr, args: list[Local]) -> Value:
        return self._larger(node, args[0], args[0], _negated(args[0]))

    def maximum(self, node: Expr, args: list[Local]) -> Value:
        return self._larger(node, self._sum([args[0], _negated(args[1])]), *args)

    def _larger(self, node: Expr, lead: Local, first: Local, second: Local) -> Value:
        """`lead` has the sign of first - second."""
        sign, _ = self._sign(lead)
        self.branches.append(None if sign is None else sign >= 0)
        if sign is None:
            return None
        self.taken[node] = node.args[0] if sign >= 0 else -node.args[0] if node.op is MathOp.ABS else node.args[1]
        return self._chosen(first if sign >= 0 else second)

    def _sharpened(self, node: Expr, value: Local) -> Local:
        """With exact zeros at the anchor, where terms cancel and balls only come close."""
        if not value.point[0].contains(0):
            return value
        terms = coefficients(value.point)
        doubtful = list(takewhile(lambda c: c.contains(0), terms[:MOST_ZEROS]))
        zeros = len(list(takewhile(arb.is_zero, doubtful)))
        if zeros == len(doubtful):
            return value
        if not (zeros or value.shift):
            if not self.is_zero_at_anchor(node):
                return value
            zeros = 1
        if node.op in (MathOp.SUM, MathOp.POLYNOMIAL) and not all(map(arb.is_zero, doubtful[zeros:])):
            zeros += leading_zeros(node, self.anchor, self.taken.get, value.shift + zeros, len(doubtful) - zeros)
        point = _series([arb(0)] * zeros + terms[zeros:])
        return Local(value.shift, point, point if self.offset.is_zero() else value.ball)

    def floor(self, node: Expr, args: list[Local]) -> Value:
        """If |u - n| < 1 for a whole n, then floor(u) is n - 1 where u - n < 0, and n elsewhere."""
        u, level = self.regular(args[0]), None
        if u and u.point[0].is_finite() and abs(u.point[0]) < _MOST_LEVEL:
            n = (u.point[0].mid() + 0.5).floor().mid().fmpq() if abs(u.point[0]) > 0.25 else fmpq(0)
            if abs(self.range(u) - n) < 1:
                test = is_below(node.args[0], n, node.is_open)
                gap = self._sharpened(test.args[0], self._sum([u, self.rational(-n)]))
                below = self.comparison(test, [gap]).decided
                level = None if below is None else int(n) - below
        self.branches.append(level)
        if level is None:
            return None
        self.taken[node] = number(level)
        return self._chosen(self._constant(arb(level)))

    def table(self, node: Expr, args: list[Local]) -> Value:
        """A table is the polynomial of any piece that its argument stays in."""
        u, table, piece = self.regular(args[0]), node.data, None
        if u and u.point[0].is_finite():
            near = table.pieces.touched(u.point[0].mid(), u.point[0].mid())
            piece = next(
                (k for k in reversed(near) if self._stays(node, u, k, -1) and self._stays(node, u, k, 1)), None
            )
        self.branches.append(None if piece is None else table.branch(piece))
        if u is None or piece is None:
            return None
        point = table.series(piece, u.point[0], u.point.prec)
        whole = point if self.offset.is_zero() else table.series(piece, self.range(u), u.ball.prec)
        if not all(c.is_finite() for c in (*point, *whole)):
            return None
        return self._chosen(Local(0, composed(point, u.point), composed(whole, u.ball)))

    def _stays(self, node: Expr, u: Local, k: int, side: int) -> bool:
        """Whether u stays short of the lower (-1) or upper (1) end of piece k, or only touches it where it may."""
        table, end = node.data, node.data.pieces.end(k, side)
        if not end.is_finite():
            return True
        edge, may_touch = end.fmpq(), table.may_touch(k, side)
        if image := self.image(node.args[0], self.low, self.high):
            beyond = side * (image[side > 0] - edge)
            if beyond != 0 or (may_touch and image[0] < image[1]):
                return bool(beyond <= 0)
        elif side * (self.range(u) - end) < 0:
            return True
        gap = self._sharpened(is_below(node.args[0], edge).args[0], self._sum([u, self._constant(arb(-edge))]))
        sign, is_strict = self._sign(gap)
        if sign == 0:
            return may_touch and not (self.offset.is_zero() and table.is_open_within(end, end))
        return sign == -side and (is_strict or may_touch or self.punctured)

    def signs(self, comparison: Expr, value: Value) -> Signs:
        sign, is_strict = self._sign(value) if value else (None, False)
        if sign is None:
            return UNKNOWN
        if sign == 0:
            return Signs(tied=True) if self.offset.is_zero() else Signs(zero=True)
        return Signs(sign < 0, sign > 0, touching=not (is_strict or self.punctured))

    def _chosen(self, branch: Value) -> Value:
        """At a tie, the branch may hold on neither side of the point, so its series says nothing about a limit."""
        if not self._tied:
            return branch
        value = self.regular(branch)
        return value and Local(0, _series([value.point[0]]), _series([value.ball[0]]))

    def _sign(self, value: Local) -> tuple[int | None, bool]:
        """The sign over the interval, and whether it also holds at the anchor, where else the value is zero."""
        is_zero = value.shift >= 0 and self.range(value).is_zero()
        value = value.factored()
        if is_zero or (value.shift > 0 and self.offset.is_zero()):
            self._tied = self.offset.is_zero()
            return 0, True
        whole = self.range(value)
        sign = 1 if whole > 0 else -1 if whole < 0 else self._sign_at_ends(value)
        sign *= self.side if value.shift % 2 else 1
        return (sign or None), value.shift <= 0

    def _sign_at_ends(self, value: Local) -> int:
        """A monotone G has the sign that both ends share, by Taylor's formula with Lagrange's remainder; or else 0."""
        n = min(value.point.prec, value.ball.prec) - 1
        if n < 1 or value.ball[1].contains(0):
            return 0
        terms = arb_poly([*coefficients(value.point)[:n], value.ball[n]])
        first, last = (terms(arb(end)) for end in self._ends)
        return 1 if first > 0 and last > 0 else -1 if first < 0 and last < 0 else 0

    def _sum(self, args: list[Local]) -> Local:
        shift = min(arg.shift for arg in args)
        first, *others = (self._lowered(arg, shift) for arg in args)
        return Local(shift, sum((a.point for a in others), first.point), sum((a.ball for a in others), first.ball))

    def reciprocal(self, node: Expr, args: list[Local]) -> Value:
        value = args[0].factored()
        whole = self.range(value)
        if not (whole > 0 or whole < 0) or value.point[0].contains(0):
            return None
        return Local(-value.shift, 1 / value.point, 1 / _series([whole, *coefficients(value.ball)[1:]]))

    def _polynomial_of_x(self, p: fmpq_poly) -> Local:
        local = arb_poly(p(fmpq_poly([self.anchor, 1])))  # shifted exactly, so that zeros stay zeros
        spread = local(arb_poly([self.offset, 1]))
        return Local(0, *(arb_series(q.coeffs()[: self.terms], prec=self.terms) for q in (local, spread)))

    def call(self, node: Expr, args: list[Local]) -> Value:
        inner = self.regular(args[0])
        if inner is None:
            return None
        results = []
        for series, at in ((inner.ball, self.range(inner)), (inner.point, inner.point[0])):
            outer = outer_series(node, at, 1 if series.length() <= 1 else series.prec)
            if not all(c.is_finite() for c in outer):
                return None
            results.append(composed(outer, series))
        return Local(0, results[1], results[0])

    def image(self, node: Expr, low: fmpq, high: fmpq) -> Stretch | None:
        """That of [low, high] under a linear function, which a ball would overshoot."""
        if node.op is MathOp.VARIABLE:
            return low, high
        if node.is_polynomial_of_variable and node.data.degree() == 1:
            return min(node.data(low), node.data(high)), max(node.data(low), node.data(high))
        return None

    def definition(self, node: Expr, args: list[Local]) -> Value:
        if not args:
            value = function_of(node).bounds((fmpq(0), fmpq(0)), "never")
            return None if isinstance(value, Failure) else self._constant(ball(value))
        inner, (u,) = self.regular(args[0]), node.args
        if inner is None:
            return None
        at = self.image(u, self.anchor, self.anchor) or rational_ends(exact_ends(inner.point[0]))
        around = self.image(u, self.low, self.high) or rational_ends(exact_ends(self.range(inner)))
        found = at and around and function_of(node).expand(at, (min(*at, *around), max(*at, *around)), inner.ball.prec)
        if not found:
            return None
        self.branches += found[1].branches
        return Local(0, composed(found[0].terms, inner.point), composed(found[1].terms, inner.ball))


@lru_cache(maxsize=256)
def is_below(u: Expr, n: fmpq, is_open: bool = False) -> Expr:
    return Expr(MathOp.LESS, (u - number(n),), is_open)


def composed(outer: list[arb], inner: arb_series) -> arb_series:
    """g(inner), from the coefficients of g at the inner value."""
    if inner.length() <= 1:
        return arb_series(outer[:1], prec=inner.prec)
    return arb_series(outer, prec=inner.prec)(_series([arb(0), *coefficients(inner)[1:]]))


def outer_series(node: Expr, at: arb, terms: int) -> list[arb]:
    if node.op is MathOp.CALL:
        return node.data.series(at, terms)
    with precision(ctx.prec + 2 * node.data.degree()):  # two steps, since powers of a wide ball cancel badly
        local = arb_poly(node.data)(arb_poly([at.mid(), 1]))(arb_poly([arb(0, at.rad()), 1]))
    return local.coeffs()[:terms]


def _series(terms: list[arb]) -> arb_series:
    return arb_series(terms, prec=len(terms))


def _negated(value: Local) -> Local:
    return Local(value.shift, -value.point, -value.ball)
