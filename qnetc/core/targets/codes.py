"""The target of an integer model: the codes of its domain, and an enclosure of the target at each."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.coupling import coupled_part
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.rationals import fraction, rational
from qnetc.core.progress import announce
from qnetc.core.spec import Spec, Tolerance
from qnetc.core.targets.conventions import is_infinity
from qnetc.core.targets.domain import RealInterval
from qnetc.errors import InputError

MOST_POINTS = 2**24
BELOW_ONE = 1 - 2.0**-20  # the error allowed where a spec has no tolerance
FINENESS = Tolerance(Fraction(1, 2**14))  # asked of the enclosure, whatever the tolerance
MOST_EXACT_POINTS = 2**16  # at which the formula is evaluated again, one at a time
_BLOCK, _DOUBTFUL = 2**16, 2.0**-11

Values = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def code_intervals(spec: Spec, intervals: Sequence[RealInterval]) -> list[RealInterval]:
    """From the first code of each interval to its last. An infinite end, or a table's own, stops at the last code."""
    assert spec.integers
    dtype, limits, codes = spec.integers.input, np.iinfo(spec.integers.input), []
    for name, (low, high) in zip(spec.inputs, intervals, strict=True):
        first, last, place = math.ceil(low), math.floor(high), spec.place("domain")
        is_past = first < limits.min, last > limits.max
        if any(past and not is_infinity(end) for end, past in zip(spec.domain.get(name, ()), is_past, strict=False)):
            hint = f"its codes run from {limits.min} to {limits.max}"
            raise InputError(f"the domain of {name} passes the range of {dtype}", place, hint)
        first, last = max(first, limits.min), min(last, limits.max)
        if first >= last:
            hint = "the domain is in codes, as in 32767*sin(pi*x/32768) with x in [-32768, 32767]"
            raise InputError(f"the domain of {name} holds fewer than two {dtype} codes", place, hint)
        if (first, last) != (limits.min, limits.max) and spec.outside != "clamp":
            cause = (
                f"the domain of {name} leaves out codes of {dtype}, and an integer model has no NaN to give for them"
            )
            raise InputError(cause, place, "add `outside: clamp`")
        codes.append((Fraction(first), Fraction(last)))
    if (count := math.prod(int(last - first) + 1 for first, last in codes)) > MOST_POINTS:
        cause = f"the domain has {count:,} points, and an integer model has a limit of {MOST_POINTS:,}"
        raise InputError(cause, spec.place("domain"), "narrow the domain")
    return codes


class Codes:
    """The points are numbered in row-major order."""

    def __init__(self, intervals: Sequence[RealInterval], formulas: Sequence[Expr], values: Values) -> None:
        self.first = tuple(int(low) for low, _ in intervals)
        self.shape = tuple(int(high - low) + 1 for low, high in intervals)
        self.count = math.prod(self.shape)
        self._formulas, self._values = () if coupled_part(formulas) else formulas, values

    def points(self, numbers: np.ndarray) -> np.ndarray:
        """[variables, n] in int64."""
        return np.array(np.unravel_index(numbers, self.shape), np.int64) + np.array(self.first)[:, None]

    def blocks(self, doing: str) -> Iterator[tuple[slice, np.ndarray]]:
        """Every point once, with the slice of its numbers."""
        for start in range(0, self.count, _BLOCK):
            announce(f"{doing}: {start / self.count:.0%} of {self.count:,} inputs")
            stop = min(start + _BLOCK, self.count)
            yield slice(start, stop), self.points(np.arange(start, stop))

    @cached_property
    def enclosed(self) -> tuple[np.ndarray, np.ndarray]:
        """The target at every point, and a bound on the error; both [outputs, count] in float64.

        On a jump, an enclosure by cells may hold both sides. There the formula is evaluated at the point itself.
        """
        values, doubts = [], []
        for _, points in self.blocks("enclosing the target"):
            f, doubt = self._values(points.astype(float))
            with np.errstate(all="ignore"):
                values.append(f.astype(float))
                doubts.append(((doubt + np.abs(f - values[-1])) * UP).astype(float))
        f, doubt = np.hstack(values), np.hstack(doubts)
        doubtful = np.argwhere(~(doubt <= _DOUBTFUL))
        for output, number in doubtful.tolist() if len(doubtful) <= MOST_EXACT_POINTS else ():
            if ends := self.exactly(output, number):
                f[output, number] = middle = float(sum(ends) / 2)
                doubt[output, number] = float(max(abs(end - Fraction(middle)) for end in ends)) * UP
        return f, doubt

    def exactly(self, output: int, number: int) -> tuple[Fraction, Fraction] | None:
        """Ends for the formula at one point, which are equal if its value is rational. None if they are not found."""
        if not self._formulas:
            return None
        announce("evaluating the formula at single points")
        point = self.points(np.array([number]))[:, 0].tolist()
        at = {ex.variable(k): ex.number(rational(x)) for k, x in enumerate(point)}
        try:
            low, high = map(fraction, enclose_constant(ex.substitute([self._formulas[output]], at)[0]))
        except InputError:  # such as 0/0, whose limit only the enclosure takes
            return None
        return (low, high) if max(-low, high) < 1e300 else None
