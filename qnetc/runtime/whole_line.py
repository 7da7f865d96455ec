"""Real runs over all that a spec claims: each stretch of its target, and the special runs of `outside: ieee`."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import reduce

import numpy as np

from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.reduced import Reduced
from qnetc.core.targets.special import SpecialRun
from qnetc.runtime.exhaustive import observe_everything
from qnetc.runtime.observe import Observation, around, compare, flushes, observe, observe_at, observe_inputs
from qnetc.runtime.sessions import Runner
from qnetc.targets import Target
from qnetc.targets.sampling import occurring, sample_points, within

_EACH_RUN, _BLOCK = 256, 2**16


def observe_all(run: Runner, target: Target, count: int) -> Observation:
    rng, format = np.random.default_rng(0), target.format
    seen = [observe(run, stretch, count) for stretch in target.stretches]
    for special in target.special:
        x = np.array([special.low, special.high], format.dtype)
        if special.low < special.high:
            first, last = format.ordinal(x)
            x = np.append(x, format.from_ordinal(rng.integers(first, last, _EACH_RUN)))
        seen.append(_observe_special(run, target, special, x))
    for part in target.reduced_parts:
        for special in part.runs:
            box = _box_of(part, special)
            seen.append(
                _observe_reduced(run, target, part, special, occurring(part, box, sample_points(box, _EACH_RUN))[0])
            )
    return _together(seen)


def _box_of(part: Reduced, special: SpecialRun) -> Boxes:
    ends = np.array([part.distances] * bool(part.period) + [(special.low, special.high)], part.format.dtype)
    return Boxes(ends[:, :1], ends[:, 1:], part.format)


def _observe_reduced(run: Runner, target: Target, part: Reduced, special: SpecialRun, x: np.ndarray) -> Observation:
    is_excused = not len(x) or not part.period and x.any() and flushes(run, x[:, None])
    return Observation() if is_excused else _observe_special(run, target, special, x)


def observe_around(run: Runner, target: Target, suspects: np.ndarray) -> Observation:
    if len(target.stretches) == 1:
        return observe_at(run, target, around(target, suspects))
    plain = (own for own in target.stretches if not own.reduced)
    shares = ((own, suspects[(own.domain.low <= suspects) & (suspects <= own.domain.high)]) for own in plain)
    return _together(observe_at(run, own, around(own, points[None])) for own, points in shares if len(points))


def observe_every_float(run: Runner, target: Target, report: Callable[[str], None]) -> Observation:
    seen = _together(observe_everything(run, stretch, report) for stretch in target.stretches if not stretch.reduced)
    for special in target.special:
        report(f"running the floats that give {special.value}")
        for x in _blocks(special):
            seen |= _observe_special(run, target, special, x)
    for part in target.reduced_parts:
        for block in _blocks(part):
            report(f"running the floats from {part.low:.3g} to {part.high:.3g}: at {block[0]:.3g}")
            for stretch in (own for own in target.stretches if own.reduced is part):
                x, points = within(part, stretch.domain, block)
                seen |= observe_inputs(run, stretch, x[:, None], points)
            for special in part.runs:
                seen |= _observe_reduced(run, target, part, special, within(part, _box_of(part, special), block)[0])
    return seen


def _blocks(floats: SpecialRun | Reduced) -> Iterator[np.ndarray]:
    for first, last in _bit_patterns(floats):
        for start in range(first, last + 1, _BLOCK):
            yield np.arange(start, min(start + _BLOCK, last + 1), dtype=np.uint32).view(np.float32)


def _bit_patterns(special: SpecialRun | Reduced) -> list[tuple[int, int]]:
    """Of float32, as inclusive ranges: the positive ones, then the negative. Zero is among both."""
    if math.isnan(special.low):
        return [(0x7F800001, 0x7FFFFFFF), (0xFF800001, 0xFFFFFFFF)]
    sides = ((0, special.low, special.high), (2**31, -special.high, -special.low))
    return [(sign + _bits(max(low, 0)), sign + _bits(high)) for sign, low, high in sides if high >= 0]


def _bits(x: float) -> int:
    return int(np.float32(abs(x)).view(np.uint32))


def _observe_special(run: Runner, target: Target, special: SpecialRun, x: np.ndarray) -> Observation:
    y = run(x[:, None]).T
    if math.isfinite(special.value):
        seen = compare(target, x[:, None], y, np.full(y.shape, special.value), np.full(y.shape, special.doubt))
        return seen if seen.certain else Observation()
    is_right = np.isnan(y[0]) if math.isnan(special.value) else y[0] == special.value
    if is_right.all():
        return Observation()
    witness = [float(x[is_right.argmin()])]
    return Observation(math.inf, math.inf, math.inf, witness, witness)


def _together(seen: Iterable[Observation]) -> Observation:
    return reduce(operator.or_, seen, Observation())
