"""Trials of the places where a sample or a guess could pass for a proof: ties, limits, jumps and ends."""

import math
import random
from fractions import Fraction
from functools import partial

import numpy as np
from oracles import judge
from oracles.asymptotes import random_asymptote
from oracles.delicate import BrokenLine, DelicateFormula
from oracles.spelling import Writer
from soak.differential import Case, examine, processor_limit

from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target

_AROUND_ZERO = [(-1, 1), (-1, 1), (0, 1), (-1, 0), (-0.5, 1.5)]
_POSITIVE = [(0.5, 1), (1, 1.5)]
_INPUTS = {"tied_slope": [2], "step_by_limit": [1, 1, 1, 1, 2], "touching": [1, 2, 2], "solution_at_end": [1, 2, 2]}
_SHARE_BUILT = 0.05
_BRIDGED = Fraction(2, 10**6)  # how far apart two solutions may lie, on both sides of a jump, over their size


def formula_case(kind, rng):
    count = rng.choice(_INPUTS[kind])
    box = [tuple(map(Fraction, rng.choice(choices))) for choices in (_AROUND_ZERO, _POSITIVE)[:count]]
    maker, names = DelicateFormula(rng, box), ["x", "y"][:count]
    formula = getattr(maker, kind)()
    spec = {
        "function": Writer(rng, names, fancy=False).text(formula),
        "domain": {name: [str(end) for end in ends] for name, ends in zip(names, box, strict=True)},
        "tolerance": 1e-2,
    }
    return Case(spec, formula, box, maker.landmarks)


def formula(kind, seed, seconds=None):
    rng = random.Random(f"{kind} {seed}")
    return examine(formula_case(kind, rng), rng, rng.random() < _SHARE_BUILT, seconds)


def _target(spec, seconds):
    with processor_limit(seconds):
        try:
            return Target(read_spec(spec))
        except InputError:
            return None


def solution_at_jump(seed, seconds=None):
    """An equation that is accepted has all its solutions close together, and the target is the lowest."""
    rng = random.Random(f"solution at jump {seed}")
    line = BrokenLine(rng)
    low, high = line.ends
    spec = {"function": line.text(), "domain": {"x": [str(low), str(high)]}, "dtype": "float64", "tolerance": 1e-4}
    if not (target := _target(spec, seconds)):
        return "refused"
    shares = [Fraction(k, 4) for k in (-4, 0, 1, 2, 3, 4, 8)]
    points = [float(a + (b - a) * share) for a, b in line.jumps for share in shares] + [rng.uniform(low, high)]
    points = [x for x in points if low < x < high]
    for x, value, doubt in zip(points, *(own[0] for own in target.values(np.array([points]))), strict=True):
        solutions = line.solutions(Fraction(x))
        is_lowest = abs(judge.exact(value) - min(solutions)) <= judge.exact(doubt)
        text = f"the target is {value} ± {doubt:.2g} at {x!r}, for {[float(y) for y in solutions]}\n  {spec}"
        is_one = max(solutions) - min(solutions) <= _BRIDGED * max(1, *solutions)
        judge.require(is_lowest and is_one, lambda text=text: text)
    return "agreed"


def _answer(target, x):
    """The value and its doubt; or None for a NaN, if the target admits to having found no answer somewhere."""
    for run in target.special:
        if run.low <= x <= run.high:
            return None if math.isnan(run.value) and target.remarks else (run.value, run.doubt)
    (stretch,) = (own for own in target.stretches if own.domain.low[0, 0] <= x <= own.domain.high[0, 0])
    return [own[0, 0] for own in stretch.values(np.array([[x]], target.format.dtype))]


def ieee_limit(seed, seconds=None):
    """The answers at an infinity or a pole, at the floats beside it, and at both ends of each special run."""
    rng = random.Random(f"ieee limit {seed}")
    asymptote, dtype = random_asymptote(rng), rng.choice([np.float32] * 5 + [np.float64])
    spec = {**asymptote.keys, "dtype": dtype.__name__, "tolerance": {"abs": 1e-3, "rel": 1e-3}, "outside": "ieee"}
    if not (target := _target(spec, seconds)):
        return "refused"
    place = float(asymptote.place)
    beside = [float(np.nextafter(dtype(place), dtype(way))) for way in (-np.inf, np.inf)]
    for x in {place, *beside, *(end for run in target.special for end in (run.low, run.high))}:
        if not float(asymptote.low) <= x <= float(asymptote.high) or not (answer := _answer(target, x)):
            continue
        (value, doubt), truth = answer, asymptote.value(x)
        if np.isinf(value):
            holds = truth * np.sign(value) >= 0.998 * float(np.finfo(dtype).max)
        else:
            holds = abs(truth - float(value)) <= float(doubt) + 2.0**-50 * abs(float(value)) + 2.0**-90
        text = f"the target is {value} ± {doubt:.2g} at {x!r}, for {float(truth)!r}\n  {spec}"
        judge.require(holds, lambda text=text: text)
    return "agreed" if _answer(target, place) else "no limit found"


KINDS = {kind: partial(formula, kind) for kind in _INPUTS} | {f.__name__: f for f in (solution_at_jump, ieee_limit)}
