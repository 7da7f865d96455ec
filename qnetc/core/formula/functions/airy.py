"""The Airy functions and their derivatives."""

from dataclasses import dataclass

from flint import arb

from qnetc.core.formula.functions.enclose import by_centre, by_slope, decreasing, increasing
from qnetc.core.formula.functions.row import Function, row
from qnetc.core.numerics.intervals import EVERYTHING, NON_NEGATIVE, ZERO, Interval, ends, join, meet, mirrored, within
from qnetc.core.numerics.power_series import differentiated


@dataclass(frozen=True)
class _Airy:
    """Ai or Bi, or its derivative."""

    second_kind: bool
    prime: bool

    def taylor(self, x: arb, terms: int) -> list[arb]:
        values = x.airy()
        # y'' = xy
        result = [ZERO, *(values[2:] if self.second_kind else values[:2])]
        for k in range(2, terms + 1):
            result.append((x * result[-2] + result[-3]) / (k * (k - 1)))
        return differentiated(result[1:]) if self.prime else result[1:-1]

    def series(self, x: arb, terms: int) -> list[arb]:
        return by_centre(self.taylor, self.taylor)(x, terms)

    def bounds(self, low: arb, high: arb) -> Interval:
        if low >= 0:
            return self._right_bounds(low, high)
        if high <= 0:
            return self._left_bounds(low, high)
        return join(self._left_bounds(low, ZERO), self._right_bounds(ZERO, high))

    def _right_bounds(self, low: arb, high: arb) -> Interval:
        # On x ≥ 0, Ai falls to 0, Ai' rises to 0, and Bi and Bi' are positive and rise.
        if self.second_kind:
            return increasing(self.taylor, NON_NEGATIVE)(low, high)
        if self.prime:
            return increasing(self.taylor, mirrored(NON_NEGATIVE))(low, high)
        return decreasing(self.taylor, NON_NEGATIVE)(low, high)

    def _left_bounds(self, low: arb, high: arb) -> Interval:
        # On x ≤ 0, M² = Ai² + Bi² rises (DLMF 9.8(iii)), and N² = Ai'² + Bi'² falls, as (N²)' = x (M²)'.
        end = low if self.prime else high
        if not end.is_finite():
            return EVERYTHING
        first, second = (value.abs_upper() for value in end.airy()[self.prime :: 2])
        envelope = ends(within((first * first + second * second).sqrt()))
        if not self.prime:
            # The largest swings are Ai(-1.0188) = 0.53566, Ai(-3.2482) = -0.41902, Bi(0) = 0.61493 and
            # Bi(-2.2944) = -0.45494. Later ones are smaller, by Sonin's theorem.
            envelope = meet(envelope, (arb(-0.455), arb(0.615)) if self.second_kind else (arb(-0.4191), arb(0.5357)))
        return meet(envelope, by_slope(self.series, low, high)) if high - low < 4 else envelope


def _airy_row(names: str, airy: _Airy, derivative: str) -> Function:
    return row(names, airy.series, airy.bounds, derivative)


ROWS = (
    _airy_row("airyai airy_ai", _Airy(second_kind=False, prime=False), "airyaiprime(x)"),
    _airy_row("airybi airy_bi", _Airy(second_kind=True, prime=False), "airybiprime(x)"),
    _airy_row("airyaiprime", _Airy(second_kind=False, prime=True), "x*airyai(x)"),
    _airy_row("airybiprime", _Airy(second_kind=True, prime=True), "x*airybi(x)"),
)
