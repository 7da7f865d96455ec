"""`outside: ieee`: every float, cut into regular stretches and special runs.

On a stretch the target is finite, and is enclosed like any other. On a run, one answer is right throughout. The cut
bisects the domain, and each part gets its kind from rigorous bounds of the formula on it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from flint import arb

from qnetc.core.formula.expr import walk
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.intervals import Interval, is_bounded, join, magnitudes
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.progress import announce
from qnetc.core.spec import Spec, Tolerance
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.conventions import is_infinity
from qnetc.core.targets.kinds import Statement
from qnetc.core.targets.limits import bounds_on, limit_at_infinity, limit_beside
from qnetc.core.targets.promise import linear_spec
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

MAX_STRETCHES = 16
_MOST_PARTS = 6000
_STEEPEST_AT_ZERO = 1024


@dataclass(frozen=True)
class SpecialRun:
    """The floats from `low` to `high` give `value`. A finite one is within `doubt` of the target."""

    low: float
    high: float
    value: float
    doubt: float = 0.0


NAN_INPUT = SpecialRun(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class _Part:
    low: float
    high: float
    value: float | None  # None where it is regular
    doubt: float = 0.0


def cut_floats(statement: Statement, aim: Allowance) -> tuple[Spec, "FloatLine"]:
    """The spec comes back with a tolerance that allows for underflow. `aim` stands in for a missing one."""
    spec, format = statement.spec, statement.format
    if len(statement.formulas) > 1 or spec.norm != "max":
        raise InputError("`outside: ieee` needs one output, and norm: max", spec.place("outside"), "use clamp or nan")
    formulas = UnivariateFormulas(statement.formulas, spec.inputs[0], format)
    ends = zip(spec.domain[spec.inputs[0]], statement.intervals[0], strict=True)
    low, high = (math.copysign(math.inf, x) if is_infinity(syntax) else format.nearest(x) for syntax, x in ends)
    if any(0 < abs(end) < format.tiny for end in (low, high)):
        cause = "under `outside: ieee`, an end of the domain may not be a subnormal number"
        raise InputError(cause, spec.place("domain"), "write 0")
    tolerance = spec.tolerance or Tolerance(Fraction(aim.absolute), Fraction(aim.relative))
    linear = linear_spec(replace(spec, tolerance=tolerance)).tolerance or tolerance
    allowance = Allowance(*map(FORMATS["float64"].down, (linear.absolute, linear.relative)))
    allowance = replace(allowance, absolute=_with_underflow(formulas, low, high, allowance))
    tolerance = replace(tolerance, absolute=max(tolerance.absolute, Fraction(allowance.absolute)))
    return replace(spec, tolerance=tolerance), FloatLine(formulas, low, high, allowance)


def _with_underflow(formulas: UnivariateFormulas, low: float, high: float, allowance: Allowance) -> float:
    """The absolute part, raised to cover a flushed result, and flushed inputs where f is as small as they are."""
    tiny = formulas.format.tiny
    least = max(allowance.absolute, 2 * tiny)
    for a, b in ((-tiny, 0.0), (0.0, tiny)):
        found = _bounds(formulas, a, b, 0.0) if low <= a and b <= high else None
        if isinstance(found, tuple) and (size := float(magnitudes(*found)[1] / tiny)) <= _STEEPEST_AT_ZERO:
            least = max(least, 4 * tiny * max(1, round(size)))
    return least


def _bounds(formulas: UnivariateFormulas, low: float, high: float, anchor: float) -> Interval | Fault:
    found = bounds_on(formulas, rational(low), rational(high), rational(anchor))
    if isinstance(found, Fault) and found.kind == "unsettled":
        raise formulas.refuse(found, anchor)
    return found


def _is_flat(found: Interval, allowance: Allowance) -> bool:
    return bool(float(found[1] - found[0]) <= 0.6 * allowance.at(min(float(magnitudes(*found)[0]), 1e308)))


class FloatLine:
    """`stretches` and `runs` together hold every float, NaN included. `low` and `high` may be infinite."""

    def __init__(self, formulas: UnivariateFormulas, low: float, high: float, allowance: Allowance) -> None:
        self._formulas, self._format, self._allowance = formulas, formulas.format, allowance
        largest = self._format.largest
        self._low, self._high = max(low, -largest), min(high, largest)
        self.remarks: list[str] = []
        with precision(128):
            # Infinity is right where |f| + allowance(|f|) ≥ largest. Let |f| ≥ largest - 0.999·allowance(below). Then
            # |f| ≥ below, so allowance(|f|) ≥ allowance(below), and that holds. The 0.999 pays for rounding here.
            below = max(largest - float(allowance.at(largest)), largest / 2)
            self._overflow = (arb(largest) - min(float(allowance.at(below)) * 0.999, largest / 2)).upper()
            parts = self._joined([*self._end(-1, low), *self._inside(), *self._end(1, high)])
            parts = [self._isolated(part) if part.value is None and part.low == part.high else part for part in parts]
        self.stretches = [(part.low, part.high) for part in parts if part.value is None]
        runs = (SpecialRun(part.low, part.high, part.value, part.doubt) for part in parts if part.value is not None)
        self.runs = (*runs, NAN_INPUT)
        if not self.stretches:
            raise InputError("the target is not finite on any stretch of its domain")
        if len(self.stretches) > MAX_STRETCHES:
            raise self._too_many(self.stretches[MAX_STRETCHES][0])

    def _too_many(self, at: float) -> InputError:
        cause = f"poles and undefined parts cut the domain into more than {MAX_STRETCHES} stretches"
        return InputError(f"{cause}, by {self._formulas.name} = {at:.7g}", hint="narrow the domain")

    def _after(self, x: float) -> float:
        return float(self._format.after(x))

    def _before(self, x: float) -> float:
        return float(self._format.before(x))

    def _end(self, side: int, end: float) -> list[_Part]:
        """What lies beyond the finite floats of the domain."""
        if math.isfinite(end):
            beyond = (self._after(end), math.inf) if side > 0 else (-math.inf, self._before(end))
            return [_Part(*beyond, math.nan)]
        found = limit_at_infinity(self._formulas, side)
        part = _Part(end, end, math.nan) if isinstance(found, Fault) else self._constant(end, found)
        if math.isnan(part.value or 0) and not (isinstance(found, Fault) and found.kind == "undefined"):
            self._remark_on(end)
        return [part]

    def _remark_on(self, x: float) -> None:
        """Unless the target is shown to be undefined at a float, or to have a pole there, its NaN is no sure answer."""
        self.remarks.append(f"{self._formulas.name} = {x:.9g} gives NaN, since no limit was found there")

    def _constant(self, x: float, found: Interval) -> _Part:
        """One float that answers for these bounds, or NaN if none does."""
        if infinity := self._infinity(found):
            return _Part(x, x, infinity)
        if not magnitudes(*found)[1] <= self._format.largest:
            return _Part(x, x, math.nan)
        value = float(self._format.dtype(float((found[0] + found[1]) / 2)))
        value = value if abs(value) >= self._format.tiny and not found[0] <= 0 <= found[1] else 0.0
        doubt = math.nextafter(float(abs(found[0] - value).max(abs(found[1] - value)).upper()), math.inf)
        is_close = doubt <= max(self._allowance.at(abs(value)), self._format.unit * abs(value))
        return _Part(x, x, value, doubt) if is_close else _Part(x, x, math.nan)

    def _isolated(self, part: _Part) -> _Part:
        found = self._at(part.low)
        assert found is not None
        part = self._constant(part.low, found)
        if math.isnan(part.value or 0):
            self._remark_on(part.low)
        return part

    def _infinity(self, found: Interval) -> float:
        """Or 0, unless all of the interval overflows."""
        return math.inf if found[0] >= self._overflow else -math.inf if -found[1] >= self._overflow else 0.0

    def _inside(self) -> Iterator[_Part | None]:
        """In order. None stands between two floats with a pole or a hole between them."""
        tiny = self._format.tiny
        edges = [self._low, *(x for x in (-tiny, 0.0, tiny) if self._low < x < self._high), self._high]
        pending = list(zip(edges, edges[1:], strict=False))[::-1]
        stretches, was_regular = 0, False
        for count in range(_MOST_PARTS):
            if not pending:
                yield from self._point(self._high)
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

    def _between(self, a: float, b: float) -> list[_Part | None] | float:
        """The floats strictly between a and b if they are of one kind; otherwise a float at which to divide them."""
        first, last = self._after(a), self._before(b)
        if first == b:
            return [None] * self._is_cut(a, b)
        simplest = simplest_between(rational(a), rational(b))
        near = float(self._format.dtype(float(simplest)))
        is_singular = rational(near) == simplest and isinstance(_bounds(self._formulas, near, near, near), Fault)
        if is_singular and a < near < b:
            return near
        found = _bounds(self._formulas, a, b, b if near == b else a)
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

    def _by_limit_at_zero(self, a: float, b: float) -> _Part | None:
        """Terms that cancel towards a limit at 0 have close bounds only on an interval that reaches it."""
        if not (
            self._low <= 0 <= self._high
            and a
            and b
            and any(node.op is MathOp.RECIPROCAL for node in walk(self._formulas.roots))
        ):
            return None
        return self._uniform(self._after(a), self._before(b), _bounds(self._formulas, min(a, 0), max(b, 0), 0))

    def _is_unbounded(self, x: float) -> bool:
        found = _bounds(self._formulas, x, x, x)
        return isinstance(found, Fault) and found.kind == "unbounded"

    def _uniform(self, first: float, last: float, found: Interval | Fault) -> _Part | None:
        if isinstance(found, Fault):
            return _Part(first, last, math.nan) if found.kind == "undefined" else None
        if infinity := self._infinity(found):
            return _Part(first, last, infinity)
        return _Part(first, last, None) if magnitudes(*found)[1] < self._overflow else None

    def _subnormals(self, a: float, b: float) -> list[_Part | None]:
        """Arithmetic may read these inputs as zero, so they are regular only where that does no harm."""
        first, last = self._after(a), self._before(b)
        own = _bounds(self._formulas, first, last, first)
        for found in (own, _bounds(self._formulas, a, b, 0.0)):  # the one spares a jump at 0, the other takes limits
            if not isinstance(found, Fault) and not self._infinity(found) and _is_flat(found, self._allowance):
                return [_Part(first, last, None)]
        part = self._uniform(first, last, own)
        if part and part.value is not None:
            return [part]
        self.remarks.append("subnormal inputs give NaN, since the target changes too fast beside 0")
        return [_Part(first, last, math.nan)]

    def _point(self, x: float) -> list[_Part | None]:
        """A limit may be known where no bounds reach the point, as for x·exp(-1/x). It then stands apart."""
        found = self._at(x)
        part = _Part(x, x, math.nan if found is None else self._infinity(found) or None)
        if part.value is not None or x:  # `_between` looks at the gaps beside any other float
            return [part]
        before = self._low < 0 and self._is_cut(self._before(x), x)
        after = self._high > 0 and self._is_cut(x, self._after(x))
        return [*[None] * before, part, *[None] * after]

    def _at(self, x: float) -> Interval | None:
        """The value, or else the limit on which the domain's sides agree. Zero is +0: at a pole, its right decides."""
        found = bounds_on(self._formulas, rational(x), rational(x), rational(x))
        if not isinstance(found, Fault):
            return found
        if found.kind == "undefined":
            return None
        sides = [limit_beside(self._formulas, x, side) for side, end in ((1, self._high), (-1, self._low)) if x != end]
        sides = [side for side in sides if not (isinstance(side, Fault) and side.kind == "undefined")]
        limits = [side for side in sides if not isinstance(side, Fault)]
        if limits and len(limits) == len(sides):
            if x == 0 and not all(map(is_bounded, limits)):
                limits = limits[:1]
            both = join(*limits)
            if self._infinity(both) or is_bounded(both) and _is_flat(both, self._allowance):
                return both
        if len(limits) < len(sides) or any(map(is_bounded, limits)):
            self._remark_on(x)
        return None

    def _joined(self, parts: list[_Part | None]) -> list[_Part]:
        joined: list[_Part] = []
        for before, part in zip([None, *parts], parts, strict=False):
            if part is None:
                continue
            is_alike = joined and str(joined[-1].value) == str(part.value) and not part.doubt
            if is_alike and (part.value is not None or before is not None):
                joined[-1] = replace(joined[-1], high=part.high)
            else:
                joined.append(part)
        return joined
