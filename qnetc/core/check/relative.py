"""Relative errors through products, same-sign sums and parts.

A product of many factors spans too many decades for one absolute bound, and too many variables for boxes. So beside
it, each value has a bound |computed - true| ≤ absolute + relative·|true|.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from qnetc.core.check.values import Value
from qnetc.core.numerics.formats import UP, WORK_EPS, Format, summed
from qnetc.core.program.operators import Meaning, Op
from qnetc.core.program.specialised import Program
from qnetc.core.targets import Allowance
from qnetc.core.targets.envelope import EdgeSum, Envelope, RangeMaximum


@dataclass
class Mixed:
    absolute: Any
    relative: Any

    def true_range(self, value: Value) -> tuple[np.ndarray, np.ndarray]:
        """From the computed range, by this bound and by the plain one.

        |c - t| ≤ α + ρ|t| ≤ α + ρ|c| + ρ|c - t| gives |c - t| ≤ (α + ρ|c|)/(1 - ρ). For ρ < 1/2, c ± that grows with c.
        """
        low, high, relative = value.low[0], value.high[0], np.where(self.relative < 0.5, self.relative, np.nan)

        def reach(end: np.ndarray) -> np.ndarray:
            by_share = (self.absolute + relative * np.abs(end)) / (1 - relative)
            return np.fmin(by_share, value.error[0]) * UP + WORK_EPS * np.abs(end) * (value.error[0] > 0)

        return low - reach(low), high + reach(high)

    def or_else(self, value: Value, true: tuple[Any, Any] | None = None) -> "Mixed":
        """The better of this and the plain bound, purely relative away from zero. Its relative part is below 1.

        Where |t| ≥ m > 0, an absolute part α is at most (α/m)·|t|. Each of the three forms holds; `use` only chooses.
        """
        error, smallest = value.error[0], smallest_in(true or self.true_range(value))
        purely = np.fmin(self.relative + self.absolute / smallest, error / smallest) * UP
        keep = (self.relative < 1) & (self.absolute < error)
        use = purely < np.where(keep, np.minimum(2 * self.relative, 1), 1e-2)
        absolute = np.where(use, 0, np.where(keep, self.absolute, error))
        return Mixed(absolute, np.where(use, purely, np.where(keep, self.relative, 0)))

    def at(self, true: Any) -> Any:
        return (self.absolute + self.relative * np.abs(true)) * UP

    def share_of(self, allowance: Allowance, smallest: Any) -> Any:
        """A bound on the error over the allowance: a ratio of two sums is at most the larger ratio of their terms."""
        at_smallest = self.at(smallest) / allowance.at(smallest)
        return np.maximum(np.where(self.absolute == 0, 0, at_smallest), self.relative / allowance.relative) * UP


def smallest_in(ends: tuple[Any, Any]) -> np.ndarray:
    return np.maximum(np.maximum(ends[0], -ends[1]), 0)


def _compounded(*relatives: Any) -> Any:
    """Π(1 + r) - 1, without the cancellation."""
    return reduce(lambda a, b: a + b + a * b, relatives) * UP


def through_program(program: Program, values: Mapping[int, Value], leaves: Mapping[int, Mixed]) -> dict[int, Mixed]:
    """`values` holds every node of a polynomial program, in order, with its plain bound."""
    format, mixed = program.format, dict[int, Mixed]()
    for n, value in values.items():
        node = program[n]
        args = [mixed[abs(a)] for a in node.args]
        if node.op is Op.INPUT:
            mixed[n] = leaves[node.data]
            continue
        if node.op is Op.MUL:
            found = _product(args, [values[abs(a)] for a in node.args], format)
        elif node.row.form is Meaning.SUM and not program.moved_scale:
            weights = [w * np.sign(a) for w, a in zip(node.data or (1, 1), node.args, strict=True)]
            found = _sum(
                weights, args, [values[abs(a)] for a in node.args], format, 1 if node.op is Op.ADD else 2 * len(args)
            )
        elif node.row.form is Meaning.IDENTITY:
            found = Mixed(args[0].absolute + format.tiny, args[0].relative)
        else:
            found = Mixed(np.inf, np.inf)
        mixed[n] = found.or_else(value)
    return mixed


def _product(errors: Sequence[Mixed], values: Sequence[Value], format: Format) -> Mixed:
    """With â = a(1 + ρ) + α and likewise b̂: â·b̂ = ab(1 + ρ)(1 + σ) + α·b̂ + β·(â - α). Then one rounding."""
    (a, b), (of_a, of_b) = errors, (value.magnitude[0] for value in values)
    absolute = (a.absolute * of_b + b.absolute * (of_a + a.absolute)) * (1 + format.unit) + format.tiny
    return Mixed(absolute * UP, _compounded(a.relative, b.relative, format.unit))


def _sum(
    weights: Sequence[float], errors: Sequence[Mixed], values: Sequence[Value], format: Format, roundings: int
) -> Mixed:
    """If the true terms share a sign, their sum is as good as the worst of them, after `roundings` roundings each.

    Then Σ ρᵢ|wᵢtᵢ| ≤ max ρ·|Σ wᵢtᵢ|. And n roundings make a factor within γ = n·u/(1 - n·u) of 1 (Higham, lemma 3.1).
    """
    signs = [np.sign(w) * _true_sign(e, v) for w, e, v in zip(weights, errors, values, strict=True)]
    agree = np.abs(sum(signs)) == len(signs)
    rounding = roundings * format.unit / max(1 - roundings * format.unit, 0)
    absolute = sum(abs(w) * e.absolute for w, e in zip(weights, errors, strict=True)) * (1 + rounding)
    relative = _compounded(reduce(np.maximum, (e.relative for e in errors)), rounding)
    return Mixed(summed(absolute + 2 * roundings * format.tiny, len(errors)) * UP, np.where(agree, relative, np.inf))


def _true_sign(error: Mixed, value: Value) -> np.ndarray:
    """Or 0 if it is unknown. A relative error under 1 keeps the sign."""
    doubt = np.where(error.relative < 1, error.absolute, np.inf)
    return (value.low[0] > doubt) * 1 - (value.high[0] < -doubt)


class Condition:
    """How a part's functions magnify errors: bounds on |g'/g| and |z·g'/g|, infinite at a zero or rough slice."""

    def __init__(self, envelope: Envelope) -> None:
        self._edges, low, high = envelope.edges, envelope.edges[:-1], envelope.edges[1:]
        flattest, steepest, swing = envelope.slopes_between_jumps(low, high)
        smallest = smallest_in(envelope.range(low, high))
        rate = np.where((swing == 0) & (smallest > 0), np.maximum(-flattest, steepest) / smallest * UP, np.inf)
        stretch = np.where(swing == 0, np.maximum(-flattest, steepest) * np.maximum(-low, high) * UP, np.inf)
        self._stretches = RangeMaximum(stretch + np.finfo(float).tiny)
        self._rates = RangeMaximum(np.stack([rate, rate * np.maximum(-low, high)]))
        # A jump of j moves log|g| by at most j/|g|, for the least |g| on either side of it.
        seams = envelope.seams
        beside = np.pad(smallest, ((0, 0), (1, 1)), constant_values=np.inf)
        floor = np.minimum(np.minimum(beside[:, :-1], beside[:, 1:]), smallest_in((seams.low, seams.high)))
        self._steps = EdgeSum(self._edges, seams.jump)
        self._jumps = EdgeSum(self._edges, np.where(seams.jump > 0, seams.jump / floor * UP, 0))

    def drift(self, low: np.ndarray, high: np.ndarray, argument: Mixed, error: np.ndarray) -> np.ndarray:
        """|g(given)/g(true) - 1|, where both lie in [low, high]. It is at most L + L² if log|g| moves by L ≤ 1.

        From z to z(1 + ρ), log|z| moves by at most ρ/(1 - ρ), and log|g| by |z·g'/g| times that; α adds |g'/g|·α.
        """
        by_step, by_ratio = self._rates.over(*self._slices(low, high))
        in_logarithm = np.where(argument.relative < 1, argument.relative / (1 - argument.relative), np.inf)
        moved = np.fmin(by_step * error, by_step * argument.absolute + by_ratio * in_logarithm)
        moved = moved + self._jumps.over(low, high)
        return np.where(error == 0, 0, np.where(moved <= 1, moved + moved * moved, np.inf)) * UP

    def shift(self, low: np.ndarray, high: np.ndarray, argument: Mixed) -> np.ndarray:
        """|g(given) - g(true)|, where both lie in [low, high] and the argument's error is purely relative.

        log|z| moves by at most ρ/(1 - ρ), and g by |z·g'| times that, and by its jumps.
        """
        share = np.asarray(argument.relative)
        is_relative = (argument.absolute == 0) & (share < 0.5)
        moved = self._stretches.over(*self._slices(low, high)) * (share / (1 - share))
        return np.where(is_relative, (moved * UP + self._steps.over(low, high) + np.finfo(float).tiny) * UP, np.inf)

    def _slices(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = np.clip(np.searchsorted(self._edges, low, "right") - 1, 0, len(self._edges) - 2)
        return first, np.clip(np.searchsorted(self._edges, high, "left") - 1, first, len(self._edges) - 2)


def after_part(aim: Allowance, smallest_given: np.ndarray, drift: np.ndarray) -> Mixed:
    """A part that is within `aim` of g(given), which in turn is within a relative `drift` of g(true)."""
    purely = aim.relative + aim.absolute / smallest_given
    use = purely < 1e-2
    return Mixed(np.where(use, 0, aim.absolute), _compounded(np.where(use, purely, aim.relative), drift))
