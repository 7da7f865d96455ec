"""The floats of one variable, cut into regular stretches and special runs.

On a stretch the target is finite, and is enclosed like any other. On a run, one answer is right throughout. The cut
bisects the domain, and each part gets its kind from rigorous bounds of the formula on it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from flint import arb

from qnetc.core.formula.expr import walk
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval, is_bounded, join, magnitudes
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.progress import announce
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.limits import bounds_on, limit_at_infinity, limit_beside
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

MAX_STRETCHES = 16
_MOST_PARTS, _MOST_PARTS_OF_A_PERIOD = 6000, 1000


@dataclass(frozen=True)
class SpecialRun:
    """The floats from `low` to `high` give `value`. A finite one is within `doubt` of the target."""

    low: float
    high: float
    value: float
    doubt: float = 0.0


NAN_INPUT = SpecialRun(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Part:
    low: float
    high: float
    value: float | None  # None where it is regular
    doubt: float = 0.0


def special_runs(parts: Iterable[Part]) -> tuple[SpecialRun, ...]:
    return tuple(SpecialRun(part.low, part.high, part.value, part.doubt) for part in parts if part.value is not None)


def beyond(end: float, side: int, format: Format) -> Part:
    """The floats past a finite end of the domain."""
    low, high = sorted((side * float(format.after(side * end)), side * math.inf))
    return Part(low, high, math.nan)


def bounds_between(formulas: UnivariateFormulas, low: float, high: float, anchor: float) -> Interval | Fault:
    found = bounds_on(formulas, rational(low), rational(high), rational(anchor))
    if isinstance(found, Fault) and found.kind == "unsettled":
        raise formulas.refuse(found, anchor)
    return found


def _is_flat(found: Interval, allowance: Allowance) -> bool:
    return bool(float(found[1] - found[0]) <= 0.6 * allowance.at(min(float(magnitudes(*found)[0]), 1e308)))


class Answers:
    """The special value, if any, that serves for a formula at one point."""

    def __init__(self, formulas: UnivariateFormulas, allowance: Allowance) -> None:
        self._formulas, self._format, self._allowance = formulas, formulas.format, allowance
        self.remarks: list[str] = []
        # Infinity is right where |f| + allowance(|f|) ≥ largest. Let |f| ≥ largest - 0.999·allowance(below). Then
        # |f| ≥ below, so allowance(|f|) ≥ allowance(below), and that holds. The 0.999 pays for rounding here.
        largest = self._format.largest
        below = max(largest - float(allowance.at(largest)), largest / 2)
        with precision(128):
            self._overflow = (arb(largest) - min(float(allowance.at(below)) * 0.999, largest / 2)).upper()

    def at_infinity(self, side: int) -> Part:
        found, end = limit_at_infinity(self._formulas, side), side * math.inf
        part = Part(end, end, math.nan) if isinstance(found, Fault) else self._constant(end, found)
        if math.isnan(part.value or 0) and not (isinstance(found, Fault) and found.kind == "undefined"):
            self._remark_on(end)
        return part

    def at_zero_residue(self) -> Part | None:
        """None if the formula has values there, and no one float answers for them all."""
        if (found := self.value_or_limit(0.0, (1, -1), is_signed=False)) is None:
            return Part(0.0, 0.0, math.nan)
        part = self._constant(0.0, found)
        return None if math.isnan(part.value or 0) else part

    def value_or_limit(self, x: float, sides: Sequence[int], is_signed: bool) -> Interval | None:
        """The value, or else the limit on which these sides agree. At a pole, the first decides if x `is_signed`."""
        found = bounds_on(self._formulas, rational(x), rational(x), rational(x))
        if not isinstance(found, Fault):
            return found
        if found.kind == "undefined":
            return None
        beside = [limit_beside(self._formulas, x, side) for side in sides]
        beside = [own for own in beside if not (isinstance(own, Fault) and own.kind == "undefined")]
        limits = [own for own in beside if not isinstance(own, Fault)]
        if limits and len(limits) == len(beside):
            if is_signed and not all(map(is_bounded, limits)):
                limits = limits[:1]
            both = join(*limits)
            if self._infinity(both) or is_bounded(both) and _is_flat(both, self._allowance):
                return both
        if len(limits) < len(beside) or any(map(is_bounded, limits)):
            self._remark_on(x)
        return None

    def _remark_on(self, x: float) -> None:
        """Unless the target is shown to be undefined at a float, or to have a pole there, its NaN is no sure answer."""
        self.remarks.append(f"{self._formulas.name} = {x:.9g} gives NaN, since no limit was found there")

    def _constant(self, x: float, found: Interval) -> Part:
        """One float that answers for these bounds, or NaN if none does."""
        if infinity := self._infinity(found):
            return Part(x, x, infinity)
        if not magnitudes(*found)[1] <= self._format.largest:
            return Part(x, x, math.nan)
        value = float(self._format.dtype(float((found[0] + found[1]) / 2)))
        value = value if abs(value) >= self._format.tiny and not found[0] <= 0 <= found[1] else 0.0
        doubt = math.nextafter(float(abs(found[0] - value).max(abs(found[1] - value)).upper()), math.inf)
        is_close = doubt <= max(self._allowance.at(abs(value)), self._format.unit * abs(value))
        return Part(x, x, value, doubt) if is_close else Part(x, x, math.nan)

    def _infinity(self, found: Interval) -> float:
        """Or 0, unless all of the interval overflows."""
        return math.inf if found[0] >= self._overflow else -math.inf if -found[1] >= self._overflow else 0.0


class FloatLine(Answers):
    """`parts` hold every float but NaN, in order. `low` and `high` may be infinite.

    A reduced variable takes no value between 0 and ±`least`. For a residue, 0 stands for points that have no sign.
    """

    def __init__(
        self,
        formulas: UnivariateFormulas,
        low: float,
        high: float,
        allowance: Allowance,
        least: float = 0.0,
        is_residue: bool = False,
    ) -> None:
        super().__init__(formulas, allowance)
        self.low, self.high = max(low, -self._format.largest), min(high, self._format.largest)
        self._least, self._is_residue, self.is_steep_at_zero = least, is_residue, False
        with precision(128):
            parts = self._joined([self._end(-1, low), *self._inside(), self._end(1, high)])
            self.parts = [self._isolated(own) if own.value is None and own.low == own.high else own for own in parts]
        if len(starts := [part.low for part in self.parts if part.value is None]) > MAX_STRETCHES:
            raise self._too_many(starts[MAX_STRETCHES])

    def between(self, low: float, high: float) -> list[Part]:
        kept = (replace(part, low=max(part.low, low), high=min(part.high, high)) for part in self.parts)
        with precision(128):
            return [
                self._isolated(own) if own.value is None and own.low == own.high else own
                for own in kept
                if own.low <= own.high
            ]

    def without(self, taken: list[tuple[float, float]]) -> list[Part]:
        """All floats but those of these disjoint ranges."""
        parts, start = list[Part](), -math.inf
        for low, high in sorted(taken):
            parts += self.between(start, self._before(low)) if low > start else []
            start = self._after(high) if high < math.inf else math.nan
        return parts if math.isnan(start) else parts + self.between(start, math.inf)

    def is_gap(self, part: Part) -> bool:
        """Whether a reduced variable never lies in it."""
        return 0 < part.low <= part.high < self._least or -self._least < part.low <= part.high < 0

    def _too_many(self, at: float) -> InputError:
        cause = f"poles and undefined parts cut the domain into more than {MAX_STRETCHES} stretches"
        return InputError(f"{cause}, by {self._formulas.name} = {at:.7g}", hint="narrow the domain")

    def _after(self, x: float) -> float:
        return float(self._format.after(x))

    def _before(self, x: float) -> float:
        return float(self._format.before(x))

    def _end(self, side: int, end: float) -> Part:
        """What lies beyond the finite floats of the domain."""
        return beyond(end, side, self._format) if math.isfinite(end) else self.at_infinity(side)

    def _at(self, x: float) -> Interval | None:
        """Zero is +0, so at a pole there its right side decides."""
        sides = [side for side, end in ((1, self.high), (-1, self.low)) if x != end]
        return self.value_or_limit(x, sides, is_signed=x == 0 and not self._is_residue)

    def _isolated(self, part: Part) -> Part:
        found = self._at(part.low)
        assert found is not None
        part = self._constant(part.low, found)
        if math.isnan(part.value or 0):
            self._remark_on(part.low)
        return part

    def _inside(self) -> Iterator[Part | None]:
        """In order. None stands between two floats with a pole or a hole between them."""
        tiny = self._least or self._format.tiny
        edges = [self.low, *(x for x in (-tiny, 0.0, tiny) if self.low < x < self.high), self.high]
        pending = list(zip(edges, edges[1:], strict=False))[::-1]
        stretches, was_regular = 0, False
        for count in range(_MOST_PARTS_OF_A_PERIOD if self._is_residue else _MOST_PARTS):
            if not pending:
                yield from self._point(self.high)
                return
            a, b = pending.pop()
            announce(f"looking for poles and overflow: {count:,} parts")
            between = self._subnormals(a, b) if max(-a, b) <= tiny else self._between(a, b)
            if isinstance(between, float):
                pending += [(between, b), (a, between)]
                continue
            for part in (*self._point(a), *between):
                is_regular = part is not None and part.value is None
                stretches, was_regular = stretches + (is_regular and not was_regular), is_regular
                yield part
            if stretches > MAX_STRETCHES + 1:  # zero alone may count for one
                raise self._too_many(a)
        raise self._unclear(a)

    def _unclear(self, at: float) -> InputError:
        cause = f"near {self._formulas.name} = {at:.7g}, it could not be told where the target is finite"
        return InputError(cause, hint="narrow the domain, or write the formula without enormous terms")

    def _between(self, a: float, b: float) -> list[Part | None] | float:
        """The floats strictly between a and b if they are of one kind; otherwise a float at which to divide them."""
        first, last = self._after(a), self._before(b)
        if first == b:
            return [None] * self._is_cut(a, b)
        simplest = simplest_between(rational(a), rational(b))
        near = float(self._format.dtype(float(simplest)))
        is_singular = rational(near) == simplest and isinstance(bounds_between(self._formulas, near, near, near), Fault)
        if is_singular and a < near < b:
            return near
        found = bounds_between(self._formulas, a, b, b if near == b else a)
        if part := self._uniform(first, last, found) or self._by_limit_at_zero(a, b):
            return [part]
        middle = float(self._format.median(a, b))
        if isinstance(found, Fault) and all(map(self._is_unbounded, (middle, self._after(middle)))):
            raise self._unclear(middle)  # or each float would be taken for a pole in turn
        return middle if not is_singular else first if near == a else last

    def _is_cut(self, a: float, b: float) -> bool:
        """Whether no bounds are found between two neighbouring floats, so that no stretch can hold both."""
        low, high = rational(a), rational(b)
        return isinstance(self._formulas.bounds(low, high, simplest_between(low, high), "partly"), Fault)

    def _by_limit_at_zero(self, a: float, b: float) -> Part | None:
        """Terms that cancel towards a limit at 0 have close bounds only on an interval that reaches it."""
        if not (
            self.low <= 0 <= self.high
            and a
            and b
            and any(node.op is MathOp.RECIPROCAL for node in walk(self._formulas.roots))
        ):
            return None
        return self._uniform(self._after(a), self._before(b), bounds_between(self._formulas, min(a, 0), max(b, 0), 0))

    def _is_unbounded(self, x: float) -> bool:
        found = bounds_between(self._formulas, x, x, x)
        return isinstance(found, Fault) and found.kind == "unbounded"

    def _uniform(self, first: float, last: float, found: Interval | Fault) -> Part | None:
        if isinstance(found, Fault):
            return Part(first, last, math.nan) if found.kind == "undefined" else None
        if infinity := self._infinity(found):
            return Part(first, last, infinity)
        return Part(first, last, None) if magnitudes(*found)[1] < self._overflow else None

    def _subnormals(self, a: float, b: float) -> list[Part | None]:
        """Arithmetic may read these inputs as zero, so they are regular only where that does no harm."""
        first, last = self._after(a), self._before(b)
        if self._least or self._is_residue:  # they only join zero to the stretch beside it, or part the two
            found = bounds_between(self._formulas, a, b, 0.0)
            is_finite = not isinstance(found, Fault) and magnitudes(*found)[1] < self._overflow
            joins = (
                is_finite and not isinstance(found, Fault) and (self._is_residue or _is_flat(found, self._allowance))
            )
            return [Part(first, last, None if joins else math.nan)]
        own = bounds_between(self._formulas, first, last, first)
        for found in (
            own,
            bounds_between(self._formulas, a, b, 0.0),
        ):  # the one spares a jump at 0, the other takes limits
            if not isinstance(found, Fault) and not self._infinity(found) and _is_flat(found, self._allowance):
                return [Part(first, last, None)]
        part = self._uniform(first, last, own)
        if part and part.value is not None:
            return [part]
        self.is_steep_at_zero = True
        return [Part(first, last, math.nan)]

    def _point(self, x: float) -> list[Part | None]:
        """A limit may be known where no bounds reach the point, as for x·exp(-1/x). It then stands apart."""
        found = self._at(x)
        part = Part(x, x, math.nan if found is None else self._infinity(found) or None)
        if part.value is not None or x:  # `_between` looks at the gaps beside any other float
            return [part]
        before = self.low < 0 and self._is_cut(self._before(x), x)
        after = self.high > 0 and self._is_cut(x, self._after(x))
        return [*[None] * before, part, *[None] * after]

    def _joined(self, parts: list[Part | None]) -> list[Part]:
        joined: list[Part] = []
        for before, part in zip([None, *parts], parts, strict=False):
            if part is None:
                continue
            is_alike = joined and str(joined[-1].value) == str(part.value) and not part.doubt
            if is_alike and (part.value is not None or before is not None):
                joined[-1] = replace(joined[-1], high=part.high)
            else:
                joined.append(part)
        return joined
