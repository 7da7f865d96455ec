"""The solution of an equation, as a function of one argument."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from flint import arb, arb_series, ctx, fmpq

from qnetc.core.formula.coupling import lacks_series
from qnetc.core.formula.definition_contract import CANCELLING, LONG, Analytic, Clip, Failure, Series, Stretch
from qnetc.core.formula.definition_nodes import Definition
from qnetc.core.formula.definitions.isolation import Equation, MonotoneRun
from qnetc.core.formula.definitions.residual import Residual
from qnetc.core.formula.definitions.rewriting import rescaled
from qnetc.core.formula.definitions.slices import Body, bounds_of, in_one_variable, series_of, slope_of
from qnetc.core.formula.expr import ONE, ZERO, Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.series import composed
from qnetc.core.numerics.intervals import EVERYTHING, Interval, ends, exact_ends, mirrored, plus, rational_ends, times
from qnetc.core.numerics.power_series import coefficients, product
from qnetc.errors import InputError

_MOST_STEPS = 400
_LEAST = fmpq(1, 2**4096)
_PADDINGS = (fmpq(1, 2**30), fmpq(1, 16), fmpq(1, 2), fmpq(4))


class Solution(Analytic):
    def __init__(self, definition: Definition) -> None:
        body, low, high, offset, scale = rescaled(definition.body, definition.low, definition.high)
        if low is None or high is None or low == high or (scale == ONE and low > high):
            raise InputError("the lower end of solve must be below its upper end")
        low, high = sorted((low, high))
        self._body, self._slope = Body(body), Body(slope_of(body, 0))
        self._offset, self._scale = in_one_variable(offset), in_one_variable(scale)
        name = definition.name * (offset == ZERO and scale == ONE)
        self._equation = Equation(self._body, self._slope.formula, (low, high), name)
        self._roots: dict[tuple[fmpq, MonotoneRun, int], Stretch] = {}
        self._latest, self._bits = fmpq(0), definition.bits - 10
        self._residual, self._lacks_series = None, lacks_series([body])
        with suppress(InputError):  # the body may have no slope in the argument
            self._residual = None if definition.is_inner else Residual(body)

    def bounds(self, stretch: Stretch, clip: Clip) -> Interval | Failure:
        offset, scale = bounds_of(self._offset, stretch, clip), bounds_of(self._scale, stretch, clip)
        if isinstance(offset, Fault) or isinstance(scale, Fault):
            return Failure("doubtful", "has an end with no finite value", "narrow the domain to leave that out")
        if scale[0] == scale[1] == 0:
            return Failure("unsettled", "has two ends that meet", "move them apart")
        if isinstance(run := self._equation.isolate(stretch, clip), Failure):
            return run
        low, high = self._enclosed(stretch, run, clip)
        return plus(offset, times(scale, (exact_ends(arb(low))[0], exact_ends(arb(high))[1])))

    def series(self, stretch: Stretch, terms: int) -> Series | None:
        if self._lacks_series:
            return None
        run = self._equation.isolate(stretch, "never")
        found = None if isinstance(run, Failure) else self._implicit(stretch, self._enclosed(stretch, run), terms)
        return self._placed(found, stretch, terms)

    def expand(self, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series] | None:
        """A checked polynomial serves far wider stretches, but has no exact zero for a limit at an end or at 0."""
        is_plain = around[0] < at[0] <= at[1] < around[1] and any(at) and terms > LONG and ctx.prec < CANCELLING
        with suppress(InputError):  # a power of the polynomial is too high
            if is_plain and (found := self._checked(at, around, terms)):
                return found
        return super().expand(at, around, terms)

    def _checked(self, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series] | None:
        if not self._residual or isinstance(run := self._equation.isolate(around, "never"), Failure):
            return None
        middle = (sum(around) / 2,) * 2
        root = self._enclosed(middle, run)
        if not self._is_first(root[1], run, around, "never"):
            return None
        guess = self._implicit(middle, root, 2 * self._bits // 3)
        found = guess and self._residual.checked(guess.terms, around, run[:2], self._bits)
        if not (guess and found):
            return None
        both = zip(found.expand(around, at, around, terms), (at, around), strict=True)
        point, whole = (self._placed(Series(own.terms, guess.branches), part, terms) for own, part in both)
        return (point, whole) if point and whole else None

    def _placed(self, found: Series | None, stretch: Stretch, terms: int) -> Series | None:
        """The user's unknown, from the series of ours."""
        offset, scale = series_of(self._offset, stretch, terms), series_of(self._scale, stretch, terms)
        if not (found and offset and scale):
            return None
        total = [a + b for a, b in zip(offset.terms, product(scale.terms, found.terms), strict=True)]
        return Series(total, found.branches + offset.branches + scale.branches)

    def _implicit(self, stretch: Stretch, root: Stretch, terms: int) -> Series | None:
        """By Newton's method on series. If y is right to m terms and ends there, then F(y, x) starts at order m, and
        the next m terms of the solution are those of -F/F_y. That holds at each argument, and so for the balls."""
        bodies = self._body, self._slope
        parts = []
        for body in bodies:
            if (own := body.part_series(0, root, terms)) is None:
                return None
            if (other := body.part_series(1, stretch, terms)) is None:
                return None
            parts.append((own, other))
        known, branches = [arb(root[0]).union(arb(root[1]))], tuple[int | None, ...]()
        while True:
            m, length, found = len(known), min(2 * len(known), terms), []
            for body, (own, other), n in zip(bodies, parts, (length, max(length - m, 1)), strict=True):
                y = arb_series(known[:n], prec=n)
                values = {part: composed(series.terms[:n], y) for part, series in own.items()}
                values |= {part: arb_series(series.terms[:n], prec=n) for part, series in other.items()}
                if (series := body.circuit.along(values, n, is_thin=True)) is None:
                    return None
                found.append(series.terms)
                if body is self._body:
                    branches = sum((part.branches for part in (*own.values(), *other.values())), series.branches)
            if not (found[1][0] > 0 or found[1][0] < 0):
                return None
            if length > m:
                known += coefficients(
                    -arb_series(found[0][m:], prec=length - m) / arb_series(found[1], prec=length - m)
                )
            if len(known) >= terms:
                return Series(known, branches) if all(map(arb.is_finite, known)) else None

    def _enclosed(self, stretch: Stretch, run: MonotoneRun, clip: Clip = "never") -> Stretch:
        """Each end is one of the run's, or a point at which the body has the right sign for all of the stretch."""
        roots = [self._root(x, run, clip) for x in dict.fromkeys(stretch)]
        low, high = min(root[0] for root in roots), max(root[1] for root in roots)
        if stretch[0] == stretch[1]:
            return low, high
        width, found = high - low + max(abs(low), abs(high)) / 2 ** (ctx.prec - 40), []
        grain = fmpq(2) ** (width.p.bit_length() - width.q.bit_length() - 10)  # short numbers are quicker
        for start, side, last in ((low, -1, run.low), (high, 1, run.high)):
            trials = (side * ((side * start + share * width) / grain).ceil() * grain for share in _PADDINGS)
            inside = (y for y in trials if run.low < y < run.high)
            inside = (y for y in inside if side > 0 or self._is_first(y, run, stretch, clip))
            found.append(next((y for y in inside if self._is_beyond(y, side * run.way, stretch, clip)), last))
        return found[0], found[1]

    def _is_first(self, y: fmpq, run: MonotoneRun, stretch: Stretch, clip: Clip) -> bool:
        """Whether no solution hides behind a jump at or below y, for any argument in the stretch."""
        return all(level[1] < 0 for joint, level in self._equation.setbacks(run, stretch, clip) if joint <= y)

    def _is_beyond(self, y: fmpq, sign: int, stretch: Stretch, clip: Clip) -> bool:
        formula = self._body.along(1, (y, y))
        value = formula if isinstance(formula, Fault) else bounds_of(formula, stretch, clip)
        return not isinstance(value, Fault) and bool((value if sign > 0 else mirrored(value))[0] >= 0)

    def _root(self, x: fmpq, run: MonotoneRun, clip: Clip) -> Stretch:
        if (key := (x, run, ctx.prec)) not in self._roots:
            formula = self._body.along(0, (x, x), clip)
            if isinstance(formula, Fault):
                return run.low, run.high
            setbacks = dict(self._equation.setbacks(run, (x, x), clip))
            roots = [self._narrowed(formula, x, part, setbacks) for part in _first_parts(run, setbacks)]
            self._roots[key] = roots[0][0], roots[-1][1]
            self._latest = self._roots[key][0]
        return self._roots[key]

    def _narrowed(self, formula: Expr, x: fmpq, run: MonotoneRun, jumps: Collection[fmpq]) -> Stretch:
        """An end moves only to a point of proved sign. Newton's steps and bisection merely choose the points."""
        low, high, share = run.low, run.high, fmpq(1, 2 ** (ctx.prec - 24))
        for y in (low, high, *[fmpq(0)] * (low < 0 < high)):
            value = self._equation.across(y, (x, x))
            if not isinstance(value, Fault) and value[0] == value[1] == 0 and y not in jumps:
                return y, y
        y, last_step, widening = self._latest, high - low, fmpq(1)
        for _ in range(_MOST_STEPS):
            if high - low <= 4 * widening * share * max(abs(low), abs(high)) + _LEAST:
                break
            y = y if low < y < high else _middle(low, high)
            series = series_of(formula, (y, y), 2)
            value = ends(series.terms[0]) if series else bounds_of(formula, (y, y))
            least, most = EVERYTHING if isinstance(value, Fault) else value if run.way > 0 else mirrored(value)
            low, high = (y if most <= 0 else low), (y if least >= 0 else high)
            near = widening * share * abs(y) + _LEAST / 4
            if not (most <= 0 or least >= 0):  # too near to tell, so try either side, and ever farther off
                blur = _rational_middle(abs(series.terms[0] / series.terms[1]).upper()) if series else None
                widening *= max(16, (2 * (blur or 0) / near).floor())
                near = widening * share * abs(y) + _LEAST / 4
                y = _short(y - near if y - low > high - y else y + near)
                continue
            step = _rational_middle(-series.terms[0] / series.terms[1]) if series else None
            if step is None or not abs(step) <= last_step / 2:
                y, last_step = _middle(low, high), high - low
            else:
                y, last_step = _short(y + step + (near if step > 0 else -near) / 2), abs(step) + 4 * near
        return low, high


def _first_parts(run: MonotoneRun, setbacks: dict[fmpq, Interval]) -> Iterator[MonotoneRun]:
    """Of the parts of the run between its setbacks, those that may hold the lowest solution."""
    low = run.low
    for joint, level in setbacks.items():
        if not level[1] < 0:
            yield MonotoneRun(low, joint, run.way)
        if level[0] >= 0:
            return
        low = joint
    yield MonotoneRun(low, run.high, run.way)


def _rational_middle(value: arb) -> fmpq | None:
    found = rational_ends((value.mid(), value.mid())) if value.is_finite() else None
    return found and found[0]


def _short(y: fmpq) -> fmpq:
    return arb(y).mid().fmpq()


def _middle(low: fmpq, high: fmpq) -> fmpq:
    """Zero, or the middle: by value, or over many binades by exponent."""
    if low < 0 < high:
        return fmpq(0)
    if high <= 0:
        return -_middle(-high, -low)
    if low == 0:
        return _short(min(high / 2, high * high))
    return _short((low + high) / 2) if high < 16 * low else arb(low * high).sqrt().mid().fmpq()
