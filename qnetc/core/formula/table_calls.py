"""The node `TABLE`: a table of one input, or a derivative of it, as a function of its argument."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from flint import arb, arb_poly, arb_series

from qnetc.core.formula.math_ops import Payload
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.intervals import EVERYTHING, NAN, Interval, exact_ends, is_bounded, join
from qnetc.core.numerics.power_series import differentiated, listed, unknown, variable
from qnetc.core.numerics.precision import precision

_BITS = 128
_FEW_PIECES = 4


@dataclass(frozen=True, eq=False)
class Pieces:
    """From each edge up to the next, a polynomial in the u that runs from 0 to 1 there. The end pieces go on.

    A piece of no width is a constant. With `log_input`, u is linear in log x; with `log_output`, the function is the
    exponential of the polynomial.
    """

    name: str
    edges: np.ndarray
    coefficients: Balls  # [pieces, powers]
    reach: Interval  # beyond which the function is undefined
    jumps: np.ndarray  # whether it may jump at each edge
    samples: np.ndarray  # its value at each edge, or NaN where that is not known to be one of both pieces
    smoothness: int  # this many derivatives are continuous, except at the jumps
    is_monotone: bool  # from each edge to the next
    log_input: bool = False
    log_output: bool = False
    line: tuple[str, int] | None = None  # in a table of several inputs: along which, and its number there
    _polynomials: dict[int, arb_poly] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.coefficients)

    @cached_property
    def digest(self) -> str:
        flags = self.name, self.line, list(map(float, self.reach)), self.smoothness, self.log_input, self.log_output
        with np.errstate(over="ignore"):
            leading = self.coefficients.middle.astype(float)  # the bytes of a long double hold padding
            arrays = self.edges, self.jumps, self.samples, leading, (self.coefficients.middle - leading).astype(float)
        return hashlib.blake2b(b"".join([repr(flags).encode(), *(a.tobytes() for a in arrays)])).hexdigest()

    @cached_property
    def jumps_before(self) -> np.ndarray:
        return np.cumsum(self.jumps)

    def end(self, k: int, side: int) -> arb:
        """The lower (-1) or upper (1) end of piece k."""
        j = k + (side > 0)
        return arb(self.edges[j]) if 0 < j < len(self) else self.reach[side > 0]

    def touched(self, low: arb, high: arb) -> range:
        """At least the pieces that meet [low, high] or end there, since rounding to doubles keeps the order."""
        inner = self.edges[1:-1]
        return range(inner.searchsorted(float(low), "left"), inner.searchsorted(float(high), "right") + 1)

    def series(self, k: int, x: arb, terms: int) -> list[arb]:
        """Of piece k, continued as far as x."""
        if self.is_monotone and self.samples[k] == self.samples[k + 1]:
            return listed(arb_series([self.samples[k]], prec=terms), terms)
        polynomial, start, end = self._polynomial(k), arb(self.edges[k]), arb(self.edges[k + 1])
        if polynomial.degree() < 1 or start == end:
            found = arb_series([polynomial[0]], prec=terms)
        elif not self.log_input:
            line = arb_poly([(x - start) / (end - start), 1 / (end - start)])
            found = arb_series(polynomial(line).coeffs(), prec=terms)
        elif x > 0:
            u, found = (variable(x, terms) / start).log() / (end / start).log(), arb_series([], prec=terms)
            for c in reversed(polynomial.coeffs()):
                found = found * u + c
        else:
            return unknown(terms)
        result = listed(found.exp() if self.log_output else found, terms)
        for j, edge in ((k, start), (k + 1, end)):
            if x == edge and np.isfinite(self.samples[j]):  # exactly, so that a zero there is seen to be one
                result[0] = arb(self.samples[j])
        return result

    def _polynomial(self, k: int) -> arb_poly:
        if k not in self._polynomials:
            pairs = zip(self.coefficients.middle[k], self.coefficients.radius[k], strict=True)
            with precision(_BITS):
                self._polynomials[k] = arb_poly([_exactly(c) + arb(0, _exactly(radius)) for c, radius in pairs])
        return self._polynomials[k]


@dataclass(frozen=True)
class TableCall(Payload):
    """The data of the node. Where a derivative may jump it has no value of its own, like that of abs at 0."""

    pieces: Pieces
    order: int = 0
    is_open: bool = False  # it stands in a derivative, as each one of a positive order does

    def __str__(self) -> str:
        return f"{self.pieces.digest} {self.order} {self.is_open}"

    def opened(self) -> "TableCall":
        return replace(self, is_open=bool(self.order) or not self.is_continuous)

    @property
    def is_continuous(self) -> bool:
        return self.order <= self.pieces.smoothness and not self.pieces.jumps.any()

    def may_jump(self, j: int) -> bool:
        """At edge j. The slope of a table of steps is zero throughout."""
        if self.order and self.pieces.coefficients.middle.shape[1] == 1:
            return False
        return 0 < j < len(self.pieces) and bool(self.order > self.pieces.smoothness or self.pieces.jumps[j])

    def may_touch(self, k: int, side: int) -> bool:
        """Whether piece k holds the value, or a limit where there is none, at its lower (-1) or upper (1) end."""
        return side < 0 or self.is_open or not self.may_jump(k + 1)

    def branch(self, k: int) -> int:
        """The same for pieces that join without a jump."""
        return k if self.order > self.pieces.smoothness else int(self.pieces.jumps_before[k])

    def is_open_within(self, low: arb, high: arb) -> bool:
        """Whether [low, high] holds an edge at which there is no value."""
        edges = self.pieces.touched(low, high)[1:] if self.is_open else ()
        return any(self.may_jump(j) and low <= self.pieces.edges[j] <= high for j in edges)

    def series(self, k: int, x: arb, terms: int) -> list[arb]:
        found = self.pieces.series(k, x, terms + self.order)
        for _ in range(self.order):
            found = differentiated(found)
        return found

    def bounds(self, low: arb, high: arb) -> Interval:
        """Between two exact ends within the reach."""
        if not is_bounded((low, high)):
            return EVERYTHING
        touched, parts = self.pieces.touched(low, high), []
        if len(touched) > _FEW_PIECES:
            least, most = self._whole_pieces[:, touched[2] : touched[-2]]
            parts.append((arb(least.min()), arb(most.max())))
        for k in {*touched[:2], *touched[-2:]}:
            start, end = self.pieces.end(k, -1), self.pieces.end(k, 1)
            a, b = max(low, start), min(high, end)
            if a <= b and (a < end or self.may_touch(k, 1)):
                parts.append(self._within(k, a, b))
        return join(*parts)

    def _within(self, k: int, low: arb, high: arb) -> Interval:
        pieces, (value, slope) = self.pieces, self.series(k, low.union(high), 2)
        is_monotone = pieces.is_monotone and not self.order and pieces.edges[k] <= low and high <= pieces.edges[k + 1]
        if is_monotone or slope > 0 or slope < 0:
            return join(*(exact_ends(self.series(k, end, 1)[0]) for end in (low, high)))
        return exact_ends(value)

    @cached_property
    def _whole_pieces(self) -> np.ndarray:
        """[2, pieces]: the least and the most."""
        edges = list(map(arb, self.pieces.edges))
        with precision(_BITS):
            ends = [self._within(k, edges[k], edges[k + 1]) for k in range(len(self.pieces))]
        return np.array([(_outward(low, -np.inf), _outward(high, np.inf)) for low, high in ends]).T


def _exactly(x: np.floating) -> arb:
    if not np.isfinite(x):
        return NAN
    fraction, exponent = np.frexp(x)
    above, below = fraction.as_integer_ratio()
    return arb((above, int(exponent) + 1 - below.bit_length()))


def _outward(end: arb, direction: float) -> float:
    near = float(end)
    return near if arb(near) == end else float(np.nextafter(near, direction))
