"""The bound of each floating-point operation. Every inequality of the rounding model is in this file.

Intervals rest on monotonicity: rounding to nearest keeps order, so an operation on the ends, done in the model's own
format, bounds it inside. Errors rest on |fl(v) - v| ≤ half an ulp, and on `tiny` where a result may be subnormal.
That is the standard model (Higham, Accuracy and Stability of Numerical Algorithms, section 2.2), with flushing.

A rule takes operands that keep the contract of `Value`, and gives a result that keeps it. Below, â is what a run
computes for an operand, and its error e is â less its polynomial. An end that is NaN means that there is no bound.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from qnetc.core.check.expansion import expand
from qnetc.core.check.schedule import Group
from qnetc.core.check.values import Step, Value
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format, summed
from qnetc.core.numerics.smooth import Power, smooth_function
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.program.accuracy import Smooth, accuracy_of

Carried = Sequence[tuple[Any, Value]]  # the operands' errors, each times a factor


def _is_zero(v: Value) -> np.ndarray:
    return v.magnitude + v.error + taylor.norm(v.polynomial) == 0


class Rules:
    """`order` is where polynomials are cut; at 0 there are none. `signs` tracks the signed effect of each rounding.

    With `steps`, each result says how its error arose.
    """

    def __init__(self, format: Format, order: int, signs: bool, moved_scale: float, steps: bool = False) -> None:
        self.format, self.order, self.signs, self.moved_scale = format, order, signs, moved_scale
        self.eps, self._symbols, self.steps = format.work_eps, 0, steps
        self._tiny = format.dtype(format.tiny)

    def _wide(self, array: np.ndarray) -> np.ndarray:
        return array.astype(self.format.work)

    def _half_ulp(self, magnitude: np.ndarray) -> np.ndarray:
        """Of any number that rounds to at most `magnitude`; sums and products that are subnormal are charged apart."""
        return self._wide(self.format.binade(np.abs(magnitude))) * self.format.unit

    def _near_zero(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """An end at `tiny` counts too: a result just below it rounds up to it, yet may be flushed."""
        return (low <= self._tiny) & (high >= -self._tiny)

    def _flushed(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        """The interval with any subnormal end moved out to zero, and the most that underflow costs."""
        near_zero = self._near_zero(low, high)
        if not near_zero.any():
            return low, high, 0
        cost = (near_zero & ((low != 0) | (high != 0))) * self.format.work(self.format.tiny)
        return np.where(near_zero, np.minimum(low, 0), low), np.where(near_zero, np.maximum(high, 0), high), cost

    def between(self, low: np.ndarray, high: np.ndarray) -> Value:
        """A value of which only the interval is known."""
        middle, radius = self._ball(low, high)
        return Value(low, high, {0: middle} if self.order else {}, radius)

    def _ball(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        a, b = self._wide(low), self._wide(high)
        middle = a / 2 + b / 2
        return middle, np.maximum(b - middle, middle - a) * UP

    def _result(
        self,
        p: Polynomial,
        carried: Carried,
        fresh: Any,
        low: Any,
        high: Any,
        named: bool = False,
        may_underflow: Any = True,
    ) -> Value:
        """The error is Σ factor·(an operand's error) ± fresh. With `named`, what is loose gets a symbol of its own.

        Our own products may underflow. Our sums cannot: a sum that is subnormal is exact, and so is a sum's error.
        """
        fresh = fresh + self.format.close_floor * (may_underflow if self.format.is_cramped and not self.signs else True)
        plain = sum(v.error if factor is None else np.abs(factor) * v.error for factor, v in carried)
        value = Value(low, high, p, (plain + fresh) * UP)
        self._note(value, [factor for factor, _ in carried], fresh)
        if self.signs:
            self._track_signs(value, carried, fresh + 4 * self.eps * plain, named)
        if p:  # a float above a real bound is also above the float nearest to that bound
            least, most = taylor.enclosure(p, value.error, self.eps)
            value.low, value.high = np.maximum(low, least.astype(low.dtype)), np.minimum(high, most.astype(low.dtype))
        return value

    def _note(self, value: Value, factors: Sequence[Any], fresh: Any, private: Any = 0) -> Value:
        if self.steps:
            value.step = Step(factors, fresh, (UP - 1) * value.error + (private + self.format.tiny))
        return value

    def _track_signs(self, value: Value, carried: Carried, fresh: Any, named: bool) -> None:
        """Affine arithmetic (de Figueiredo and Stolfi, 2004): errors are linear in the symbols, so the factors apply.

        Only a sum names its rounding: all its readers see one value, where a product's may see it fused or not.
        """
        shape = value.error.shape
        depth = max((len(v.noise) for _, v in carried if v.noise is not None), default=0)
        if named:
            depth = self._symbols = self._symbols + shape[0]
        noise, loose = np.zeros((depth, *shape), self.format.work), fresh
        for factor, v in carried:
            part = v.error if v.noise is None else v.loose
            loose = loose + (part if factor is None else np.abs(factor) * part)
            if v.noise is not None:
                noise[: len(v.noise)] += v.noise if factor is None else factor * v.noise
        value.noise, value.loose = noise, loose * UP
        if named:
            rows = np.arange(shape[0])
            noise[depth - shape[0] + rows, rows], value.loose = value.loose, np.zeros(shape)
        value.error = summed(np.abs(noise).sum(axis=0) + value.loose, depth) * UP

    def flush(self, group: Group, a: Value) -> Value:
        """The operand is a float already, so `tiny` itself is safe."""
        low, high, cost = self._flushed(a.low, a.high)
        if np.any(is_normal := (a.low == self._tiny) | (a.high == -self._tiny)):
            low, high, cost = np.where(is_normal, a.low, low), np.where(is_normal, a.high, high), cost * ~is_normal
        value = Value(low, high, a.polynomial, (a.error + cost) * UP if np.ndim(cost) else a.error)
        return self._note(value, [None], 0)

    def add(self, group: Group, a: Value, b: Value) -> Value:
        """A sum is exact if it is no larger than twice the binade of either term, since then it is on their grid.
        That extends Sterbenz's lemma. Nor is its error larger than either term, each of which is one float that it
        could have rounded to.

        A sum s of two known floats is exact if s - a and s - b give them back, since taking off the larger is exact
        (Dekker, 1971).

        A fused product is no float, but it keeps the charge for the rounding that it skipped, which covers both cases.
        """
        low, high = a.low + b.low, a.high + b.high
        p, lost = taylor.add(a.polynomial, b.polynomial, self.eps)
        gives_back = (a.low == a.high) & (b.low == b.high) & (low - a.low == b.low) & (low - b.low == a.low)
        low, high, underflow = self._flushed(low, high)
        magnitude = np.maximum(-low, high)
        if p:
            magnitude = np.fmin(magnitude, self._reach(p, a.error + b.error + lost))
        smallest = np.maximum(np.minimum(np.maximum(a.low, -a.high), np.maximum(b.low, -b.high)), 0)
        exact = magnitude / 2 < self.format.binade(np.abs(smallest))
        exact = exact | gives_back
        rounding = np.minimum(self._half_ulp(magnitude), np.minimum(a.magnitude, b.magnitude)) * ~exact
        return self._result(
            p, [(None, a), (None, b)], rounding + underflow + lost, low, high, named=True, may_underflow=False
        )

    def _reach(self, p: Polynomial, error: Any) -> np.ndarray:
        """A float that the rounded value of p ± error does not pass."""
        return ((taylor.norm(p) + error) * UP).astype(self.format.dtype)

    def mul(self, group: Group, a: Value, b: Value) -> Value:
        """With computed values â, b̂ and errors e, f: â·b̂ - (â - e)(b̂ - f) = e·b̂ + f·(â - e).

        To keep signs, write â = m ± r and b̂ = n ± s. That is then n·e + m·f ± (s·|e| + (r + |e|)·|f|). The product is
        rounded once, unless a factor is a power of two, and may underflow either way.
        """
        is_square, by_power_of_two, fusable = group.traits
        corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
        low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
        low = np.maximum(low, 0) if is_square else low
        of_a, of_b = a.magnitude, b.magnitude
        underflow = (self._near_zero(low, high) & (of_a > 0) & (of_b > 0)) * self.format.work(self._tiny)
        low, high, _ = self._flushed(low, high)
        p, lost = taylor.multiply(a.polynomial, b.polynomial, self.order, self.eps) if self.order else ({}, 0)
        for factor in (a, b) if by_power_of_two else ():
            if factor.polynomial.keys() == {0}:  # a power of two scales the other polynomial exactly
                lost = lost * (np.abs(np.frexp(factor.polynomial[0])[0]) != 0.5)
        inherited = lost + a.error * of_b + b.error * of_a + b.error * a.error
        if self.signs or self.steps:  # each error keeps its sign when multiplied by the middle of the other factor
            mid_a, mid_b = self.between(a.low, a.high), self.between(b.low, b.high)
            carried: Carried = [(mid_b.polynomial[0], a), (mid_a.polynomial[0], b)]
            fresh = lost + mid_b.error * a.error + (mid_a.error + a.error) * b.error
        else:
            carried, fresh = [], inherited
        magnitude = np.maximum(-low, high)
        if p:
            magnitude = np.fmin(magnitude, self._reach(p, inherited))
        rounding = 0 if by_power_of_two else self._half_ulp(magnitude)
        may_underflow = not self.format.is_cramped or ~(_is_zero(a) | _is_zero(b))
        value = self._result(p, carried, fresh + rounding + underflow, low, high, may_underflow=may_underflow)
        self._note(value, [factor for factor, _ in carried], fresh, rounding)
        if fusable:  # unrounded, the product lies within one float of its rounded ends, unless it is exact
            exact = by_power_of_two | (a.low == a.high) & (of_a == 1) | (b.low == b.high) & (of_b == 1)
            step = self.format.dtype(2 * self.format.unit) * ~exact
            floor = self._tiny * (underflow > 0)
            value.low = value.low - np.maximum(np.abs(value.low) * step, floor * (not is_square))
            value.high = value.high + np.maximum(np.abs(value.high) * step, floor)
        return value

    def dot(self, group: Group, v: Value) -> Value:
        """Σ wᵢ·v̂ᵢ, summed in any order, with each product rounded or fused.

        Its error is the sum of the errors of its single operations (Higham, section 4.2):

        1. Adding zero is exact, so only the n terms that may not be zero count. A pair or a sum of squares is several.
        2. A product costs unit·|wᵢv̂ᵢ|, unless its weight is a power of two.
        3. There are n - 1 additions. A partial sum is at most all the terms of one sign, times the growth by rounding,
           so each but the last costs half an ulp of that. If that is below the largest float, nothing overflows.
        4. Each of those 2n - 1 results may underflow, which costs `tiny`.
        5. The last addition rounds the exact sum ± 2 to 4. So the ends are those of that range, rounded, and it costs
           half an ulp of the result, which is far less than 3 where terms cancel.

        Our own sums of n terms lose at most n·eps of their magnitudes: that is in `slack` and `lost`.
        """
        w, unit = group.weights, self.format.unit
        assert w is not None
        low, high = self._wide(v.low), self._wide(v.high)
        above, below = np.maximum(high, 0), np.maximum(-low, 0)
        size = np.where(w.is_pair, above + below, np.maximum(above, below))
        copies = np.where(w.is_pair & (low <= 0) & (high >= 0), 2, w.copies)
        n = w.pattern @ self._wide(copies * (size > 0))
        total = w.magnitudes @ size
        growth = np.where(n * unit < 0.25, 1 + 2 * (n + 4) * unit, np.inf)  # (1 + unit)^(n + 4) at most
        partial = np.maximum(w.positive @ above + w.negative @ below, w.positive @ below + w.negative @ above) * growth
        rounding = unit * (w.inexact @ size) + np.maximum(n - 2, 0) * self._half_ulp(partial.astype(v.low.dtype))
        rounding = rounding + 2 * n * self.format.tiny
        if self.moved_scale:  # up to three scalars join the product, anywhere: every term meets n + 4 roundings
            underflow = 2 * self.format.tiny * self.moved_scale * (1 + w.magnitudes.sum(axis=1)[:, None])
            rounding = (n + 4) * (unit * total * growth + underflow)
        slack = (rounding + self.eps * (n + 2) * total) * UP
        least, most = w.positive @ low - w.negative @ high - slack, w.positive @ high - w.negative @ low + slack
        fits = partial * max(self.moved_scale, 1) < self.format.largest
        least, most, _ = self._flushed(np.where(fits, least, np.nan).astype(v.low.dtype), most.astype(v.low.dtype))
        p = {key: w.signed @ c for key, c in v.polynomial.items()}
        weight = taylor.norm(v.polynomial) + 0 * v.error
        lost = self.eps * (w.pattern @ self._wide(weight > 0)) * (w.magnitudes @ weight)
        error = w.magnitudes @ v.error + lost + rounding
        magnitude = np.fmin(np.maximum(-least, most), self._reach(p, error)) if p else np.maximum(-least, most)
        last = (n > 1) * self._half_ulp(magnitude)
        return self._note(self._result(p, [], error + last, least, most, named=True), [], lost + rounding + last)

    def max(self, group: Group, a: Value, b: Value) -> Value:
        """For d = a - b in [l, u] around 0, max(d, 0) = λd + μ ± μ, where 2μ = max(-λl, (1 - λ)u) and 0 ≤ λ ≤ 1.

        For max(d, 0) - λd is never negative, and is convex, so it is largest at an end. Any λ is sound, and the chord's
        makes μ least. Then max(a, b) = b + max(d, 0) = λa + (1 - λ)b + μ ± μ, with no rounding in the run.
        """
        l, u = self._wide(a.low) - b.high, self._wide(a.high) - b.low  # noqa: E741
        if self.order:
            difference, lost = taylor.add(a.polynomial, taylor.scale(b.polynomial, -1), self.eps)
            least, most = taylor.enclosure(difference, a.error + b.error + lost, self.eps)
            l, u = np.fmax(l, least), np.fmin(u, most)  # noqa: E741
        undecided = (l < 0) & (u > 0)
        slope = np.where(undecided, u, l >= 0) / np.where(undecided, u - l, 1)  # no 0/0, which long doubles are slow at
        slope = np.rint(slope * 2**40) / 2**40  # on a grid, so 1 - λ is exact
        gap = np.where(undecided, np.maximum(-slope * l, (1 - slope) * u) / 2 * UP, 0)
        p, lost = taylor.add(taylor.scale(a.polynomial, slope), taylor.scale(b.polynomial, 1 - slope), self.eps)
        if p:
            lost = lost + 2 * self.eps * (taylor.norm(a.polynomial) + taylor.norm(b.polynomial) + gap)
            p[0], lost = p[0] + gap, np.where(undecided, lost, 0)  # with λ = 0 or 1, nothing is rounded
        low, high = np.maximum(a.low, b.low), np.maximum(a.high, b.high)
        return self._result(p, [(slope, a), (1 - slope, b)], gap + lost, low, high, may_underflow=undecided)

    def where(self, group: Group, condition: Value, a: Value, b: Value) -> Value:
        """If undecided, it is within max(|e|, |p - q| + |f|) of p, for the polynomials p, q and errors e, f."""
        may_a, may_b = condition.high > 0, condition.low == 0
        keys = a.polynomial.keys() | b.polynomial.keys()
        pairs = {key: (a.polynomial.get(key, 0), b.polynomial.get(key, 0)) for key in sorted(keys)}
        apart = summed(sum(np.abs(x - y) for x, y in pairs.values()), len(pairs)) * UP
        error = np.where(may_a, np.where(may_b, np.maximum(a.error, (apart + b.error) * UP), a.error), b.error)
        low = np.minimum(np.where(may_a, a.low, b.low), np.where(may_b, b.low, a.low))
        high = np.maximum(np.where(may_a, a.high, b.high), np.where(may_b, b.high, a.high))
        p = {key: np.where(may_a, x, y) + np.zeros_like(error) for key, (x, y) in pairs.items()}
        return Value(low, high, p, error)

    def smooth(self, group: Group, a: Value) -> Value:
        """The result is f(â) ± the assumed error, where the assumption holds; elsewhere there is no bound."""
        named = group.nodes[0].data or Smooth("Sigmoid")
        accuracy, low, high = accuracy_of(named, self.format.name), self._wide(a.low), self._wide(a.high)
        f = expand(smooth_function(named.name, named.exponent), a, self.order, self.format)
        assumed = accuracy.absolute + accuracy.relative * f.magnitude
        assumed = (assumed + accuracy.of_argument * np.maximum(-low, high) if accuracy.of_argument else assumed) * UP
        reach = np.where((low >= accuracy.low) & (high <= accuracy.high), assumed + self.eps * f.magnitude, np.nan)
        least, most = (  # v ± relative·|v| grows with v, so each end moves only by its own share
            (end + side * (reach - accuracy.relative * (f.magnitude - np.abs(end)))).astype(a.low.dtype)
            for end, side in ((f.low, -1), (f.high, 1))
        )
        return self._result(f.polynomial, [(f.slope, a)], f.fresh + assumed, least, most)

    def near(self, group: Group, a: Value, b: Value) -> Value:
        """A float within share·|b̂| + 2·tiny of â. Being a float, it lies between the real ends as rounded."""
        shares = np.array([[node.data] for node in group.nodes], self.format.work)
        distance = (shares * b.magnitude + 2 * self.format.tiny) * UP
        reach = distance + self.eps * self._wide(a.magnitude)
        low, high = (a.low - reach).astype(a.low.dtype), (a.high + reach).astype(a.low.dtype)
        return self._result(dict(a.polynomial), [(None, a)], distance + 0 * reach, low, high)

    def sqrt(self, group: Group, a: Value) -> Value:
        """It is rounded correctly, and never subnormal."""
        f, low, high = expand(Power(0.5), a, self.order, self.format), np.sqrt(a.low), np.sqrt(a.high)
        return self._result(f.polynomial, [(f.slope, a)], f.fresh + self._half_ulp(high), low, high)

    def div(self, group: Group, a: Value, b: Value) -> Value:
        """One rounding of â·ŵ for the real ŵ = 1/b̂, whose error is f = slope·(b's error) ± fresh. Then as for `mul`.

        A quotient is monotone in each operand while b̂ keeps its sign, so its ends are among the corners.
        """
        corners = [a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high]
        low = np.where((b.low > 0) | (b.high < 0), reduce(np.minimum, corners), np.nan)
        high = reduce(np.maximum, corners)
        underflow = (self._near_zero(low, high) & (a.magnitude > 0)) * self.format.work(self._tiny)
        low, high, _ = self._flushed(low, high)
        w = expand(Power(-1), b, self.order, self.format)
        p, lost = taylor.multiply(a.polynomial, w.polynomial, self.order, self.eps) if self.order else ({}, 0)
        (mid_a, off_a), (mid_w, off_w) = self._ball(a.low, a.high), self._ball(w.low, w.high)
        of_w = np.abs(w.slope) * b.error + w.fresh
        fresh = lost + off_w * a.error + (off_a + a.error) * of_w + np.abs(mid_a) * (w.fresh + self.eps * of_w)
        fresh = fresh + self.format.close_floor * b.error  # the factor of b's error may underflow
        rounding = self._half_ulp(np.maximum(-low, high)) + underflow
        return self._result(p, [(mid_w, a), (mid_a * w.slope, b)], fresh + rounding, low, high)

    def pair(self, group: Group, a: Value) -> Value:
        """It lies between two runs of the same form, whose roundings are unrelated."""
        return replace(a, noise=None, loose=None, step=None)

    def squares(self, group: Group, s: Value) -> Value:
        """Σ fl(xₖ²) = s(1 ± unit) ± d·tiny. It is no float, so its interval is rounded outward."""
        format, underflow = self.format, group.nodes[0].data * self.format.tiny
        error = (self._wide(s.high) * format.unit + underflow) * UP
        low = np.maximum(format.before((self._wide(s.low) * (1 - 2 * format.unit) - underflow).astype(s.low.dtype)), 0)
        return Value(low, format.after((s.high + error).astype(s.low.dtype)), s.polynomial, error)
