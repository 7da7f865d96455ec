"""Trials of the places where a sample or a guess could pass for a proof: ties, limits, jumps and ends."""

import math
import random
from fractions import Fraction
from functools import partial
from operator import add, mul

import mpmath as mp
import numpy as np
from oracles import judge
from oracles.asymptotes import random_asymptote
from oracles.delicate import BrokenLine, DelicateFormula
from oracles.spelling import Writer
from soak.differential import Case, examine, processor_limit

import qnetc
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
    part = next((own for own in target.reduced_parts if own.low <= x <= own.high), None)
    point = np.array([x], target.format.dtype)
    point = part.variables(point) if part else point[None]
    for run in part.runs if part else target.special:
        if run.low <= point[-1, 0] <= run.high:
            return None if math.isnan(run.value) and target.remarks else (run.value, run.doubt)
    stretches = (own for own in target.stretches if own.reduced is part)
    (stretch,) = (own for own in stretches if own.domain.low[-1, 0] <= point[-1, 0] <= own.domain.high[-1, 0])
    return [own[0, 0] for own in stretch.values(point)]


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


_REPEATING = {
    "lgamma(-{})": lambda u: mp.loggamma(-u).real, "digamma(-{})": lambda u: mp.psi(0, -u),
    "polygamma(1, -{})": lambda u: mp.pi**2 / mp.sinpi(u) ** 2 - mp.psi(1, 1 + u), "gamma(-{})": lambda u: mp.gamma(-u),
    "1/sinpi({})": lambda u: 1 / mp.sinpi(u), "cospi({})": mp.cospi, "mod({}, 1)": mp.frac, "sin({})": mp.sin,
    "j1({})": lambda u: mp.besselj(1, u), "y0({})": lambda u: mp.bessely(0, u),
}  # fmt: skip
_SLOW = {"2": lambda a: 2, "log(2 + {})": lambda a: mp.log(2 + a), "1/sqrt(1 + {})": lambda a: 1 / mp.sqrt(1 + a)}


def far_from_zero(seed, seconds=None):
    """A part that repeats and one that does not, built over many periods, at floats beside whole ones too."""
    rng = random.Random(f"far {seed}")
    (fast, f), (slow, g) = rng.choice(list(_REPEATING.items())), rng.choice(list(_SLOW.items()))
    slope, level = rng.choice([1, 1, 2, Fraction(1, 4), Fraction(1, 3)]), rng.choice([0, 0, Fraction(1, 2), 3])
    side, end, (sign, combine) = rng.choice([1, -1]), rng.choice([300, 2e4]), rng.choice([("+", add), ("*", mul)])
    distance = "x" if side > 0 else "(-x)"
    spec = {
        "function": f"{fast.format(f'({slope}*{distance} + {level})')} {sign} {slow.format(distance)}",
        "domain": {"x": sorted([side * rng.choice([0.25, 1]), side * end])},
        "tolerance": {"abs": 1e-3, "rel": 1e-3},
        "outside": "ieee",
    }
    try:
        model = qnetc.build(spec, lowering=rng.choice(["fast", "kernel"]), time_limit=seconds and 30)
    except qnetc.QnetcError:
        return "refused"
    whole = np.float32([rng.randrange(2, int(end)) for _ in range(20)] + [rng.randrange(2, 40) for _ in range(20)])
    sizes = [whole, np.nextafter(whole, 0), np.nextafter(whole, np.float32(np.inf)), whole - np.float32(rng.random())]
    for a, y in zip(sizes := np.concatenate(sizes).tolist(), model(side * np.float32(sizes)).tolist(), strict=True):
        u = slope * Fraction(a) + level
        if u.denominator == 1 and ("gamma" in fast or "/" in fast):
            holds, truth = not math.isfinite(y), "a pole"
        else:
            with mp.workdps(40):
                truth = combine(f(mp.mpf(u.numerator) / u.denominator), g(mp.mpf(a)))
            holds = abs(y - truth) <= 1e-3 * (1 + abs(truth))
        judge.require(holds, lambda y=y, a=a, truth=truth: f"{y} at {side * a!r}, for {truth}\n  {spec}")
    return "agreed"


KINDS = {kind: partial(formula, kind) for kind in _INPUTS}
KINDS |= {trial.__name__: trial for trial in (solution_at_jump, ieee_limit, far_from_zero)}
