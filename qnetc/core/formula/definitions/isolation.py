"""Proves that an equation has one solution in its bracket, for every argument in a stretch.

The bracket is cut into pieces on which the body keeps a sign, or is continuous and strictly monotone. Monotone pieces
that join make a run. A run holds one solution if the body's signs at its ends differ, and none otherwise.

Published branches, such as a thermocouple's, miss each other by the rounding of their coefficients. So pieces also
join across a jump, if on each side the body moves by more than the jump within a millionth of the unknown. A solution
is a point at which the body changes sign. Should there be two, both lie within that millionth of the jump, and the
lower one counts: a value, a series and bounds that were each of a different solution could not be put together.
"""

from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Clip, Failure, Stretch
from qnetc.core.formula.definitions.rewriting import at
from qnetc.core.formula.definitions.slices import (
    Body,
    bounds_of,
    halves,
    in_one_variable,
    knots_of,
    knots_within,
    orders_on,
    simpler_end,
)
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import LIMIT_WIDTH, Fault, LeadingOrders, LeadingTerm
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.series import Expansion, Local
from qnetc.core.notes import note
from qnetc.core.numerics.intervals import EVERYTHING, ZERO, Interval, ball, exact_ends, meet, mirrored, plus
from qnetc.core.progress import require_time_left
from qnetc.errors import InputError

_SEAM = fmpq(1, 10**6)
_MOST_PIECES, _DEEPEST = 2000, 150
_CONTINUOUS = (
    MathOp.SUM,
    MathOp.PRODUCT,
    MathOp.POWER,
    MathOp.RECIPROCAL,
    MathOp.POLYNOMIAL,
    MathOp.CALL,
    MathOp.ABS,
    MathOp.MAX,
    MathOp.GIVEN,
)


class MonotoneRun(NamedTuple):
    low: fmpq
    high: fmpq
    way: int  # 1 where the body rises, -1 where it falls
    joints: tuple[fmpq, ...] = ()  # the points inside it at which the body may jump, in ascending order


class _Piece(NamedTuple):
    run: MonotoneRun  # `way` is 0 where only a sign is known
    is_analytic: bool = False  # on the closed piece


class Equation:
    """body = moving + still, where only the first holds the unknown. What is found of it often serves any argument."""

    def __init__(self, body: Body, slope: Expr, bracket: Stretch, name: str) -> None:
        terms = body.formula.args if body.formula.op is MathOp.SUM else (body.formula,)
        self.body, self.bracket, self._name = body, bracket, name
        self._moving = Body(ex.add(term for term in terms if 0 in term.variables))
        self._still = in_one_variable(ex.add(term for term in terms if 0 not in term.variables))
        self._slope = Body(slope)
        self._has_branches = any(map(ex.may_jump, ex.walk([self._moving.formula])))
        self._pieces: dict[tuple[Expr, Stretch], _Piece] = {}
        self._limits: dict[tuple[Expr, fmpq, int], Interval] = {}
        self._across: dict[fmpq, Expr] = {}
        self._proved: list[tuple[Stretch, MonotoneRun]] = []
        self._needed = 0  # the most pieces that a single point took

    def isolate(self, stretch: Stretch, clip: Clip) -> MonotoneRun | Failure:
        """The run that holds the solution. With `clip`, a bracket that is one run may also miss it."""
        for known, run in self._proved:
            if known[0] <= stretch[0] and stretch[1] <= known[1]:
                return run
        is_point = stretch[0] == stretch[1]
        if not (is_point or self._needed):
            self.isolate((sum(stretch) / 2,) * 2, "never")
        moving, slope = self._moving.along(0, stretch, clip), self._slope.along(0, stretch, clip)
        still = bounds_of(self._still, stretch, clip)
        if isinstance(moving, Fault) or isinstance(still, Fault):
            kind = (moving if isinstance(moving, Fault) else still).kind  # type: ignore[union-attr]
            return Failure(kind, "has an equation with no finite value", "narrow the domain to leave that out")
        runs = self._runs(moving, slope, still, _MOST_PIECES if is_point else 2 * self._needed + 16)
        if isinstance(runs, Failure):
            return runs if is_point else runs._replace(kind="doubtful")
        sure, doubtful = list[MonotoneRun](), list[MonotoneRun]()
        for run in runs:
            start, end = (self._edge(moving, still, stretch, y, side) for y, side in ((run.low, 1), (run.high, -1)))
            start, end = (start, end) if run.way > 0 else (mirrored(start), mirrored(end))
            if start[0] == start[1] == 0 and sure and sure[-1].high == run.low:
                start, end = (self._edge(moving, still, stretch, run.low, -1), end)
                if start[0] == start[1] == 0:
                    continue  # the same solution again, at a turning point
                start = ZERO, ZERO
            if start[1] <= 0 <= end[0]:
                sure.append(run)
            elif not (start[0] > 0 or end[1] < 0):
                doubtful.append(run)
        if len(sure) == 1 and not doubtful:
            if clip == "never" and not is_point:
                self._proved.append((stretch, sure[0]))
            return sure[0]
        if len(runs) == 1 and runs[0][:2] == self.bracket and (clip == "always" or (clip == "partly" and doubtful)):
            return runs[0]
        if len(sure) > 1:
            return Failure("unsettled", "has more than one solution", "narrow the ends to the one that you mean")
        if not doubtful:
            return Failure("undefined", "has no solution", "widen the ends, or narrow the domain")
        return Failure("doubtful", "is not shown to have exactly one solution", "move the ends, or narrow the domain")

    def _runs(self, moving: Expr, slope: Expr | Fault, still: Interval, most: int) -> list[MonotoneRun] | Failure:
        runs, last, count = list[MonotoneRun](), None, 0
        pending = [(self.bracket, 0)]
        while pending:
            require_time_left()
            (piece, depth), count = pending.pop(), count + 1
            found = self._monotone(moving, slope, piece)
            if not found.run.way:
                orders = orders_on([moving], piece, simpler_end(piece))
                value = orders.values[moving]
                low, high = EVERYTHING if isinstance(value, Fault) else plus(orders.plain(value), still)
                if isinstance(value, Fault) and value.kind == "undefined":
                    return Failure("unsettled", f"has no value {self._near(sum(piece) / 2)}", "narrow the ends")
                if low == high == 0:
                    return Failure("unsettled", "has more than one solution", "narrow the ends, or the domain")
                if not (low > 0 or high < 0):
                    if count > most + 4 * len(knots_of(self._moving.formula)) or depth > _DEEPEST:
                        reason = f"is not shown to have exactly one solution {self._near(simpler_end(piece))}"
                        return Failure("unsettled", reason, "narrow the ends to leave out poles and turning points")
                    knots = knots_within(self._moving.formula, piece)
                    parts = pairwise([piece[0], knots[len(knots) // 2], piece[1]]) if knots else None
                    pending += [(half, depth + 1) for half in [*(parts or halves(piece, not found.is_analytic))][::-1]]
                    continue
            elif last and last.run.way == found.run.way and self._joins(moving, last, found):
                may_jump = self._has_branches and not _is_smooth_across(moving, last, found)
                runs[-1] = runs[-1]._replace(high=piece[1], joints=runs[-1].joints + piece[:1] * may_jump)
            else:
                runs.append(found.run)
            last = found
        if most == _MOST_PIECES:
            self._needed = max(self._needed, count)
        return runs

    def _near(self, y: fmpq) -> str:
        return f"near {self._name} = {float(y):.7g}," if self._name else "between its ends,"

    def _monotone(self, moving: Expr, slope: Expr | Fault, piece: Stretch) -> _Piece:
        """A slope of d^order·I, with I of one sign, has that sign but for the anchor itself."""
        if isinstance(slope, Fault):
            return _Piece(MonotoneRun(*piece, 0))
        if (key := (moving * slope, piece)) not in self._pieces:
            orders = orders_on([moving, slope], piece, simpler_end(piece))
            value, way = orders.values[slope], 0
            if isinstance(value, LeadingTerm) and _is_continuous(orders, moving):
                way = 1 if value.interval[0] > 0 else -1 if value.interval[1] < 0 else 0
            is_analytic = orders.expansion.of(moving) is not None
            self._pieces[key] = _Piece(MonotoneRun(*piece, way), is_analytic)
        return self._pieces[key]

    def _joins(self, moving: Expr, left: _Piece, right: _Piece) -> bool:
        y, (low, high) = right.run.low, self.bracket
        if _is_smooth_across(moving, left, right):
            return True
        before, after = (ball(self._limit(moving, y, side)) for side in (-1, 1))
        seam = _SEAM * max(abs(y), min(1, high - low))
        behind = ball(self._limit(moving, max(y - seam, left.run.low), 1))
        beyond = ball(self._limit(moving, min(y + seam, right.run.high), -1))
        if not abs(after - before) < abs(beyond - after).min(abs(before - behind)):
            return False
        if not after.overlaps(before):
            size = abs(after - before).str(2, radius=False)
            note(f"the equation in solve jumps by {size} {self._near(y)} which is taken for rounding and bridged")
        return True

    def _limit(self, moving: Expr, y: fmpq, side: int) -> Interval:
        if (key := (moving, y, side)) not in self._limits:
            orders = orders_on([moving], (y, y + LIMIT_WIDTH) if side > 0 else (y - LIMIT_WIDTH, y), y)
            value, local = orders.values[moving], orders.expansion.of(moving)
            if local:
                self._limits[key] = exact_ends(local.point[0])
            elif isinstance(value, Fault):
                self._limits[key] = EVERYTHING
            else:
                vanishes = value.order > 0 and ball(value.interval).is_finite()
                self._limits[key] = (ZERO, ZERO) if vanishes else orders.plain(value)
        return self._limits[key]

    def _edge(self, moving: Expr, still: Interval, stretch: Stretch, y: fmpq, side: int) -> Interval:
        """The body's limit at y from one side. Where it has a value there, that also shows exact zeros."""
        limit = plus(self._limit(moving, y, side), still)
        if limit[0] > 0 or limit[1] < 0 or (self._has_branches and not _is_analytic_at(moving, y)):
            return limit
        value = self.across(y, stretch)
        return limit if isinstance(value, Fault) else meet(limit, value)

    def setbacks(self, run: MonotoneRun, stretch: Stretch, clip: Clip) -> list[tuple[fmpq, Interval]]:
        """Each joint at which the body may jump against its way, and its limit from below there, times that way.

        There is a solution at or below the joint if that is not negative. Limits that agree to the working precision
        at a single argument make no jump.
        """
        if not run.joints:
            return []
        moving, still = self._moving.along(0, stretch, clip), bounds_of(self._still, stretch, clip)
        if isinstance(moving, Fault) or isinstance(still, Fault):
            return [(y, EVERYTHING) for y in run.joints]
        found = []
        for y in run.joints:
            before, after = (self._limit(moving, y, side) for side in (-1, 1))
            fall = run.way * (ball(before) - ball(after))
            if not (fall <= 0 or stretch[0] == stretch[1] and fall.is_finite() and fall.contains(0)):
                found.append((y, plus(before, still) if run.way > 0 else mirrored(plus(before, still))))
        return found

    def across(self, y: fmpq, stretch: Stretch) -> Interval | Fault:
        """The body at one value of the unknown."""
        try:
            if y not in self._across:
                self._across[y] = in_one_variable(at(self.body.formula, ex.number(y)))
        except InputError:  # a division by zero, or too long a power
            return Fault("doubtful", self.body.formula)
        return bounds_of(self._across[y], stretch)


def _is_smooth_across(formula: Expr, left: _Piece, right: _Piece) -> bool:
    return left.is_analytic and right.is_analytic and _is_analytic_at(formula, right.run.low)


def _is_analytic_at(formula: Expr, y: fmpq) -> bool:
    expansion = Expansion([formula], y - LIMIT_WIDTH, y + LIMIT_WIDTH, y, 8)
    return expansion.of(formula) is not None


def _is_continuous(orders: LeadingOrders, root: Expr) -> bool:
    """Off the anchor. Table functions are continuous between their poles, and a pole there is a fault."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if node in seen or isinstance(orders.expansion.values[node], Local):
            continue
        seen.add(node)
        if isinstance(orders.values[node], Fault):
            return False
        if node.op is MathOp.IF and (holds := orders.truths[node.args[0]].decided) is not None:
            pending.append(node.args[1 if holds else 2])
        elif node.op is MathOp.IF and not node.args[0].variables:
            pending += node.args[1:]
        elif node.op in _CONTINUOUS or (node.op is MathOp.TABLE and not ex.may_jump(node)):
            pending += node.args
        elif node.variables:
            return False
    return True
