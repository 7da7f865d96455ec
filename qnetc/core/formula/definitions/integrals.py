"""An integral as a function of one argument, which stands in its limits alone, or also in its integrand."""

from flint import arb, arb_poly, ctx, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.defined import Definition
from qnetc.core.formula.definitions import rewriting
from qnetc.core.formula.definitions.contract import Analytic, Defined, Failure, Series, Stretch
from qnetc.core.formula.definitions.ends import plain_integral
from qnetc.core.formula.definitions.quadrature import Integrand, Place, Quadrature, Result
from qnetc.core.formula.definitions.slices import bounds_of, in_one_variable, series_of, simpler_end
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.numerics.intervals import ZERO, Interval, ball, ends, rational_ends, within
from qnetc.core.numerics.power_series import differentiated, integrated, product
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import simplest_between
from qnetc.errors import InputError

_CANCELLING = 512  # a caller that asks for a long series with this many bits has seen its terms cancel


def _bits(definition: Definition, terms: int) -> int:
    return definition.bits * (2 if ctx.prec >= _CANCELLING and terms > 8 else 1)


def _working(bits: int) -> int:
    return bits + 80


class _Range:
    """A body's range, cut where a change of variable helps."""

    def __init__(self, body: Expr) -> None:
        self._body, self._near, self._tail = body, Integrand(body), Integrand(rewriting.tail(body), is_tail=True)

    def places(self, low: fmpq | None, high: fmpq | None, without_roots: bool = False) -> list[Place]:
        """For low ≤ high."""
        start = min(fmpq(-1), high or 0) if low is None else low
        end = max(fmpq(1), low or 0) if high is None else high
        smooth = rewriting.without_roots(self._body, end) if without_roots and start == 0 < end else None
        places = [(Integrand(smooth), (fmpq(0), fmpq(1))) if smooth else (self._near, (start, end))] * (start < end)
        if low is None:
            places.append((self._tail, (1 / start, fmpq(0))))
        if high is None:
            places.append((self._tail, (fmpq(0), 1 / end)))
        return places


class Antiderivative(Analytic):
    def __init__(self, definition: Definition) -> None:
        self._definition, self._range = definition, _Range(definition.body)
        self._formula = in_one_variable(definition.body)
        self._limits = [end and in_one_variable(end) for end in (definition.low, definition.high)]
        self._moving = [
            (sign, in_one_variable(end), in_one_variable(rewriting.at(definition.body, end)))
            for sign, end in ((-1, definition.low), (1, definition.high))
            if end and end.variables
        ]
        self._quadratures: dict[int, Quadrature] = {}

    def series(self, stretch: Stretch, terms: int) -> Series | None:
        """The slope is g(b)·b' - g(a)·a', and the value follows by the mean value theorem."""
        length, middle = max(terms, 2), sum(stretch) / 2
        slope, branches = [ZERO] * (length - 1), tuple[int | None, ...]()
        for sign, limit, height in self._moving:
            end, body = series_of(limit, stretch, length), series_of(height, stretch, length - 1)
            if end is None or body is None:
                return None
            slope = [a + sign * b for a, b in zip(slope, product(body.terms, differentiated(end.terms)), strict=True)]
            branches += end.branches + body.branches
        value = self._value((middle, middle), "never", _bits(self._definition, terms))
        if isinstance(value, Failure):
            return None
        return Series(integrated(value + slope[0] * within(arb(stretch[1] - middle)), slope)[:terms], branches)

    def bounds(self, stretch: Stretch, clip: str) -> Interval | Failure:
        value = self._value(stretch, clip, self._definition.bits)
        return value if isinstance(value, Failure) else ends(value)

    def _value(self, stretch: Stretch, clip: str, bits: int) -> arb | Failure:
        """From the top of the lower limit's range to the bottom of the upper's, and a share of each of those ranges."""
        ranges = [limit and _range_of(limit, stretch, clip) for limit in self._limits]
        if any(limit and not found for limit, found in zip(self._limits, ranges, strict=True)):
            return Failure("doubtful", "has a limit with no finite value", "narrow the domain to leave that out")
        low, high = ranges[0] and ranges[0][1], ranges[1] and ranges[1][0]
        is_reversed = low is not None and high is not None and low > high
        places = self._range.places(*((high, low) if is_reversed else (low, high)))
        quadrature = self._quadratures.setdefault(bits, Quadrature(self._definition.name, (fmpq(0), fmpq(0)), bits))
        total = ZERO
        with precision(_working(bits)):
            if places:
                found = quadrature.integrate(places)
                if isinstance(found, Failure):
                    return found if stretch[0] == stretch[1] else found._replace(kind="doubtful")
                total = (found.terms[0] + found.slack) * (-1 if is_reversed else 1)
            for piece in ranges:
                if piece and piece[0] < piece[1]:
                    share = self._share(piece)
                    if share is None:
                        return Failure("doubtful", "could not be bounded beside its limit,", "narrow the domain")
                    total += share
        return total

    def _share(self, piece: Stretch) -> arb | None:
        """Holds the integral over any part of the piece, since its bound is the integrand's times a positive weight."""
        cut = simplest_between(*piece)
        total = ZERO
        for side in ((piece[0], cut), (cut, piece[1])):
            if side[0] < side[1]:
                found = plain_integral(self._formula, side, simpler_end(side))
                if isinstance(found, Fault):
                    return None
                total += ball(found).union(ZERO)
        return total


def _range_of(limit: Expr, stretch: Stretch, clip: str) -> Stretch | None:
    if limit.op == "num":
        return limit.data, limit.data
    if limit.op == "poly" and limit.degree == 1:
        return min(map(limit.data, stretch)), max(map(limit.data, stretch))
    found = bounds_of(limit, stretch, clip)
    return None if isinstance(found, Fault) else rational_ends(found)


class Parametric(Defined):
    """A polynomial on each of some stretches, up to a small rest of which only the value and the slope are bounded."""

    def __init__(self, definition: Definition) -> None:
        body, low, high, offset, scale = rewriting.rescaled(definition.body, definition.low, definition.high)
        for node in ex.walk([body]):
            if node.op in ("abs", "max", *ex.TIES) and len(node.variables) > 1:
                cause = "an integrand's kink or jump must stay at one place between the limits, and here it moves"
                raise InputError(cause, hint="split the integral there, as in integrate(f, (t, 0, x)) + ...")
        is_reversed = low is not None and high is not None and low > high
        whole = _Range(body * (-scale if is_reversed else scale))
        self._places = whole.places(*((high, low) if is_reversed else (low, high)), without_roots=True)
        self._definition, self._name = definition, definition.name * (offset == ex.ZERO and scale == ex.ONE)
        self._values: dict[tuple[Stretch, int], Result | Failure] = {}
        self._tiles: dict[tuple[Stretch, int], Result | None] = {}

    def bounds(self, stretch: Stretch, clip: str) -> Interval | Failure:
        if not self._places:
            return ZERO, ZERO
        bits, width = self._definition.bits, stretch[1] - stretch[0]
        if width:  # more bits than the stretch leaves would be wasted
            bits = min(bits, (max(1, *map(abs, stretch)) / width).floor().bit_length() + 6)
        found = self._value(stretch, bits)
        return found if isinstance(found, Failure) else ends(found.terms[0] + found.slack)

    def _value(self, stretch: Stretch, bits: int) -> Result | Failure:
        if (stretch, bits) not in self._values:
            quadrature = Quadrature(self._name, stretch, bits)
            with precision(_working(bits)):
                self._values[stretch, bits] = (
                    quadrature.integrate(self._places)
                    if stretch[0] == stretch[1]
                    else quadrature.integrate(self._places, most=bits * bits // 2)
                )
        return self._values[stretch, bits]

    def expand(self, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series] | None:
        """P(u) + α + β·(u - at) has the integral's value and slope at any one point, for some α and β in the balls."""
        found = self._tile(around, _bits(self._definition, terms), terms > 8) if self._places else None
        if found is None:
            return None
        middle, tile = found
        level = tile.slack + tile.tilt * within(arb(max(around[1] - at[0], at[1] - around[0])))

        def series(stretch: Stretch, rest: arb) -> Series:
            centre = sum(stretch) / 2
            moved = arb_poly(tile.terms)(arb_poly([centre - middle, 1]))(
                arb_poly([within(arb(stretch[1] - centre)), 1])
            )
            return Series(((moved + arb_poly([rest, tile.tilt])).coeffs() + [ZERO] * terms)[:terms], tile.branches)

        return series(at, level), series(around, 2 * level)

    def _tile(self, around: Stretch, bits: int, may_add: bool) -> tuple[fmpq, Result] | None:
        """Near zero a wide one does not serve, since the integral may vanish there."""
        for (stretch, own_bits), tile in self._tiles.items():
            is_inside = stretch[0] <= around[0] and around[1] <= stretch[1]
            if tile and own_bits == bits and is_inside and stretch[1] - stretch[0] <= 64 * max(map(abs, around)):
                return sum(stretch) / 2, tile
        if not may_add or around[0] == around[1] or (around, bits) in self._tiles:
            return None
        middle, tile = sum(around) / 2, None
        if not isinstance(guide := self._value((middle, middle), bits), Failure):
            with precision(_working(bits)):
                quadrature = Quadrature(self._name, around, bits, terms=bits // 2 + 1)
                found = quadrature.integrate(guide.places, guide.size, most=3 * len(guide.places) + 32)
                tile = None if isinstance(found, Failure) else found
        self._tiles[around, bits] = tile
        return tile and (middle, tile)
