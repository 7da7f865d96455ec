"""An integral whose argument stands in its integrand. Limits that move are first made fixed."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import LONG, Approximation, Clip, Defined, Failure, Series, Stretch
from qnetc.core.formula.definition_nodes import BOUND, Definition
from qnetc.core.formula.definitions import rewriting
from qnetc.core.formula.definitions.quadrature import Panels, Quadrature
from qnetc.core.formula.definitions.ranges import Range, bits_for, lacks_integrand, working
from qnetc.core.formula.definitions.slices import ARGUMENT, bounds_of, in_one_variable
from qnetc.core.formula.math_ops import TESTS, MathOp
from qnetc.core.formula.series import Expansion
from qnetc.core.formula.ties import Truth
from qnetc.core.numerics.intervals import ZERO, Interval, ends
from qnetc.core.numerics.precision import precision
from qnetc.errors import InputError

_HALVINGS = 12
_FAR = 6


class _Tile(NamedTuple):
    stretch: Stretch
    bits: int
    result: Approximation


class Parametric(Defined):
    """A polynomial on each of some tiles, up to a small rest of which only the value and the slope are bounded."""

    def __init__(self, definition: Definition, is_far: bool = False) -> None:
        """One that `is_far` serves only positive arguments x, at which ∫₀^∞ g(t) dt = x·∫₀^∞ g(x·s) ds."""
        body, low, high, offset, scale = rewriting.rescaled(definition.body, definition.low, definition.high)
        # An edge at t = x, as in Fermi's factor, limits each tile to the edge's width. At s = 1 it stands still.
        has_edge = definition.low == ex.ZERO and definition.high is None and rewriting.has_moving_edge(body)
        self._far = Parametric(definition, is_far=True) if has_edge and not is_far else None
        if is_far:
            body, scale = rewriting.at(body, ARGUMENT * BOUND), ARGUMENT
        is_reversed = low is not None and high is not None and low > high
        is_moved, self._scale = (offset, scale) != (ex.ZERO, ex.ONE), in_one_variable(scale)
        body = (rewriting.separated(body, low, high) if is_moved else body) * (-scale if is_reversed else scale)
        switches = [node for node in ex.walk([body]) if node.op in TESTS and 1 in node.variables]
        if any(0 in node.variables for node in switches):
            cause = "this integrand has kinks or jumps that move between the limits, and cannot be followed"
            raise InputError(cause, hint="split the integral there, as in integrate(f, (t, 0, x)) + ...")
        self._switches = list(map(in_one_variable, switches))
        self._whole = Range(body).places(*((high, low) if is_reversed else (low, high)), without_roots=True)
        self._definition, self._name = definition, "" if is_moved else definition.name
        self._latest, self._most_reused = self._whole, 0  # the panels of the latest point
        self._values: dict[Stretch, Interval | Failure] = {}
        self._limits = [in_one_variable(end) for end in (definition.low, definition.high) if end]
        self._tiles: list[_Tile] = []
        self._refused: set[tuple[Stretch, int]] = set()

    def bounds(self, stretch: Stretch, clip: Clip) -> Interval | Failure:
        if self._far and stretch[0] >= _FAR and not isinstance(far := self._far.bounds(stretch, clip), Failure):
            return far
        if self._is_empty(stretch):
            return lacks_integrand(self._definition, stretch) or (ZERO, ZERO)
        if stretch not in self._values:
            bits, width = self._definition.bits, stretch[1] - stretch[0]
            if width:  # more bits than the stretch leaves would be wasted
                bits = min(bits, (max(1, *map(abs, stretch)) / width).floor().bit_length() + 6)
            with precision(working(bits)):
                bits = bits if not width or self._keeps_branches(stretch) else 2
                quadrature = Quadrature(self._name, stretch, bits)
                cover = quadrature.cover(self._whole, most=4 * bits + 8) if width else self._cover(quadrature)
                found = cover if isinstance(cover, Failure) else quadrature.summed(cover)
                self._values[stretch] = found if isinstance(found, Failure) else ends(found.terms[0] + found.slack)
        return self._values[stretch]

    def _is_empty(self, stretch: Stretch) -> bool:
        """Whether the limits meet: by their values, or since their branches lead to one formula."""
        if not self._whole or bounds_of(self._scale, stretch) == (ZERO, ZERO):
            return True
        if len(self._limits) < 2 or not any(limit.op is MathOp.IF for limit in self._limits):
            return False
        expansion, found = Expansion(self._limits, *stretch, sum(stretch) / 2, 3), []
        for limit in self._limits:
            while limit in expansion.taken:
                limit = expansion.taken[limit]
            found.append(limit)
        return found[0] == found[1] and expansion.of(self._limits[0]) is not None

    def _cover(self, quadrature: Quadrature) -> Panels | Failure:
        """From the panels of the latest point. They only ever split, so now and then it starts afresh."""
        is_fresh = len(self._latest) > self._most_reused
        cover = quadrature.cover(self._whole if is_fresh else self._latest)
        if isinstance(cover, Panels):
            self._latest = cover.places
            self._most_reused = len(cover.panels) * 4 // 3 + 2 if is_fresh else self._most_reused
        return cover

    def expand(self, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series] | None:
        if self._far and around[0] >= _FAR and (far := self._far.expand(at, around, terms)):
            return far
        if around[0] < around[1] and self._is_empty(around):
            return None if lacks_integrand(self._definition, around) else (Series([ZERO] * terms),) * 2
        tile = self._tile(around, bits_for(self._definition, terms), terms > LONG or self._definition.is_inner)
        return tile and tile.result.expand(tile.stretch, at, around, terms)

    def _tile(self, around: Stretch, bits: int, may_add: bool) -> _Tile | None:
        """Near zero a wide one does not serve a target, since the integral may vanish there."""
        low, high = around
        for tile in reversed(self._tiles):
            start, end = tile.stretch
            is_narrow = self._definition.is_inner or end - start <= 64 * max(-low, high)
            if tile.bits == bits and start <= low and high <= end and is_narrow:
                return tile
        for stretch in self._proposals(around) if may_add else ():
            if (stretch, bits) not in self._refused and (result := self._polynomial(stretch, bits)):
                self._tiles.append(_Tile(stretch, bits, result))
                return self._tiles[-1]
            self._refused.add((stretch, bits))
        return None

    def _proposals(self, around: Stretch) -> Iterator[Stretch]:
        """Stretches that hold this one. A wider one may also serve the next request."""
        (low, high), (start, end) = around, self._tiles[-1].stretch if self._tiles else around
        if self._definition.is_inner:  # its argument goes to and fro
            size = end - start if self._tiles else max(-low, high) or fmpq(1)
            widest = fmpq(2) ** (size.p.bit_length() - size.q.bit_length() + 1)
            for width in takewhile(lambda w: 3 * w >= 4 * (high - low), (widest / 2**k for k in range(_HALVINGS))):
                centre = ((low + high) * 2 / width + fmpq(1, 2)).floor() * width / 4
                yield centre - width / 2, centre + width / 2
        elif start <= low <= end and high < (onward := low + (end - start) * 9 / 8) <= low + 64 * max(-low, high):
            yield low, onward
        if low < high:
            yield around

    def _keeps_branches(self, stretch: Stretch) -> bool:
        expansion = Expansion(self._switches, *stretch, sum(stretch) / 2, 3)
        values = map(expansion.values.get, self._switches)
        return all(found.decided is not None if isinstance(found, Truth) else found for found in values)

    def _polynomial(self, stretch: Stretch, bits: int) -> Approximation | None:
        """The body must keep to its branches on the stretch, or the slope of a plain panel would miss a jump."""
        middle = sum(stretch) / 2
        with precision(working(bits)):
            if not self._keeps_branches(stretch):
                return None
            if isinstance(guide := self._cover(Quadrature(self._name, (middle, middle), bits)), Failure):
                return None
            quadrature = Quadrature(self._name, stretch, bits, terms=max(bits - 4, 4))
            # An end at which the body has no series may be one panel at a point. On a stretch it is halved until it is
            # negligible: once for each bit at a 0/0, and twice at the pole of a square root.
            cover = quadrature.cover(guide.places, guide.size, most=3 * len(guide.panels) + 32 + 4 * bits)
            found = cover if isinstance(cover, Failure) else quadrature.summed(cover)
            return None if isinstance(found, Failure) else found
