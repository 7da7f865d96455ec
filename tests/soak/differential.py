"""Trials of what a formula is taken to mean. The truth comes from `oracles.trees`, which uses nothing of qnetc."""

import random
import signal
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
from mpmath import mp
from oracles import judge, trees
from oracles.everyday import OPERATIONS
from oracles.formulas import ALL_NAMES, RandomFormula, tree
from oracles.functions import ONLY_IN_SYMPY
from oracles.spelling import Writer, as_sympy, sympy_function
from oracles.trees import real

from qnetc.artifact.record import read_record
from qnetc.commands.build import compile_target
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.progress import OutOfTimeError
from qnetc.errors import InputError, QnetcError
from qnetc.readers import read_spec
from qnetc.targets import Target

_INTERVALS = [(0, 1), (0, 2), (0, 4), (-1, 1), (-1, 1), (-2, 1), (-1, 0), (1, 3), (Fraction(1, 10), Fraction(13, 10))]
_SYMPY_NAMES = [name for name in ALL_NAMES if sympy_function(name)] + [row.names for row in ONLY_IN_SYMPY] * 6
_SHARE_BUILT = {"formula": 0.04, "formula_many": 0.15, "formula_radial": 0.08, "formula_l1": 1, "spelling": 0}
EVERY_NAME = [*ALL_NAMES, *list(OPERATIONS) * 3]
_FIRST_BITS = 256
_SLACK = 2.0**-58  # for limits and slopes, which are found numerically


class _Alarm(BaseException):
    """No handler on its way may take it for an error."""


@contextmanager
def processor_limit(seconds):
    """Unlike `within`, it also stops work that reports no progress, such as mpmath's."""

    def ring(_, frame):
        # On the way into or out of the block nothing would catch it, so it waits for the next ring.
        if frame.f_globals.get("__name__") != "contextlib" and frame.f_code.co_name != "processor_limit":
            raise _Alarm

    previous = signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds or 0, 0.1)
    try:
        yield
    except _Alarm:
        raise OutOfTimeError from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@dataclass
class Case:
    spec: dict
    tree: tuple
    box: list
    landmarks: list
    is_tame: bool = False  # so it may not be refused
    is_measured: bool = False  # so nothing is claimed where the formula is undefined

    def fail(self, text):
        raise judge.BoundExceededError(f"{text}\n  {self.spec}")

    def hold(self, point, claims=(), is_square=False):
        """Each claim, (source, value, doubt), must cover a true value. With none, the formula must only be defined.

        A fault counts only if it stands, unchanged, as the precision rises.
        """
        smallness = max(0, *(-mp.mag(real(x)) for x in point if x), 0)
        verdicts = []
        for bits in (_FIRST_BITS, 384 + 3 * smallness, 640 + 5 * smallness):
            with mp.workprec(bits):
                at = [mp.sqrt(real(x)) if is_square else real(x) for x in point]
                try:
                    truth = trees.meaning(self.tree, at, [[real(end) for end in ends] for ends in self.box])
                except trees.UnsureError:
                    return
                missed = not self.is_measured if isinstance(truth, str) else truth and _missed(claims, truth)
            if not missed:
                return
            verdicts.append(truth)
        if not _alike(*verdicts[1:]):
            return
        where = f"{'r² = ' * is_square}{[float(x) for x in point]}"
        if isinstance(truth, str):
            self.fail(f"the target is accepted, but is {truth} at {where}")
        source, value, doubt = missed[0]
        self.fail(f"{source} gives {float(value)!r} ± {doubt:.2g} at {where}, for {[float(y) for y in truth]}")


def _missed(claims, truth):
    def covers(value, doubt):
        return any(abs(real(value) - y) <= doubt + _SLACK * (1 + abs(y)) for y in truth)

    return [claim for claim in claims if claim[2] < np.inf and not covers(*claim[1:])]


def _alike(first, second):
    if isinstance(first, str) or isinstance(second, str) or len(first) != len(second):
        return first == second
    return all(abs(a - b) <= _SLACK / 4 * (1 + abs(b)) for a, b in zip(first, second, strict=True))


def random_case(kind, rng, name=None):
    is_radial = kind == "formula_radial"
    count = 2 if kind == "formula_many" or (kind == "spelling" and rng.random() < 0.1) else 1
    intervals = [ends for ends in _INTERVALS if ends[0] >= 0 or not is_radial]
    box = [tuple(map(Fraction, rng.choice(intervals))) for _ in range(count)]
    names, is_tame = ["r"] if is_radial else ["x", "y"][:count], kind == "spelling" or rng.random() < 0.1
    if kind == "spelling":
        names[0] = rng.choice(["x", "x", "x", "pi", "pi", "E", "e", "gamma", "sqrt", "sin"])
    if kind == "spelling" and rng.random() < 0.35:
        maker = RandomFormula(rng, box, _SYMPY_NAMES)
        formula, stranger = maker.tame(rng.randint(1, 2)), rng.choice(["E", "e", "pi", "PI", "z"])
        if stranger not in names and rng.random() < 0.15:
            formula, is_tame = tree("+", formula, ("undeclared", stranger)), False
        written = as_sympy(formula, names)
    else:
        maker = RandomFormula(rng, box)
        is_tame &= not name
        formula = maker.with_name(name) if name else maker.tame(rng.randint(1, 2)) if is_tame else maker.rough()
        written = Writer(rng, names, fancy=kind == "spelling" or rng.random() < (0.5 if name else 0.1)).text(formula)
    spec = {
        "radial" if is_radial else "function": written,
        "domain": {name: [str(end) for end in ends] for name, ends in zip(names, box, strict=True)},
        "dtype": "float64" if rng.random() < 0.15 else "float32",
        "tolerance": rng.choice([1e-2, 1e-3]),
    }
    spec |= {"dimension": 2} if is_radial else {"norm": "l1"} if kind == "formula_l1" else {}
    return Case(spec, formula, box, maker.landmarks, is_tame)


def _inside(point, box):
    with mp.workprec(200):
        return all(real(low) <= real(x) <= real(high) for x, (low, high) in zip(point, box, strict=True))


def _real_points(case, rng):
    """Landmarks, corners, the origin and a few points at random."""
    corners = [[ends[k] for ends in case.box] for k in (0, 1)] + [[Fraction(0)] * len(case.box)]
    others = [[low + (high - low) * Fraction(rng.random()) for low, high in case.box] for _ in range(4)]
    return [point for point in case.landmarks + corners + others if _inside(point, case.box)]


def _with_neighbours(points, dtype):
    """[variables, n]: the nearest floats, and the floats on either side of them."""
    nearest = np.array([[float(x) for x in point] for point in points], dtype)
    around = [np.nextafter(nearest, dtype(towards)) for towards in (-np.inf, np.inf)]
    return np.unique(np.vstack([nearest, *around]), axis=0).T


def _exact(row):
    return [Fraction(float(x)) for x in row]


def _check_target(case, target, points, rng):
    """Its values, and its polynomials on boxes of any width."""
    low, high, is_square = target.domain.low, target.domain.high, target.is_radial
    floats = _with_neighbours([[x * x for x in point] for point in points] if is_square else points, low.dtype.type)
    floats = floats[:, ((low <= floats) & (floats <= high)).all(axis=0)]
    reach = np.array([[rng.choice([0, 1e-7, 1e-3, 0.1]) for _ in floats.T] for _ in range(2)], low.dtype)
    boxes = Boxes(np.maximum(floats - reach[0], low), np.minimum(floats + reach[1], high), target.domain.format)
    values, doubts = target.values(floats)
    with np.errstate(all="ignore"):
        polynomial, remainder = target.enclosure.enclose(boxes)[0][:2]
    for k, point in enumerate(floats.T):
        claims = [("`values`", judge.exact(values[0, k]), float(doubts[0, k]))] if doubts[0, k] < np.inf else []
        if (error := float(judge.pick(remainder, (k,)))) < np.inf:
            value = judge.value_at(polynomial, judge.position(boxes, k, point), (k,))
            claims.append((f"`enclose` from {boxes.low[:, k]} to {boxes.high[:, k]}", Fraction(value), error))
        if _inside(_exact(point), [[end**2 for end in case.box[0]]] if is_square else case.box):
            case.hold(_exact(point), [(text, value, doubt * (1 + 2**-50)) for text, value, doubt in claims], is_square)


def _check_model(case, target, points, rng):
    model = compile_target(target, target.spec.method, "fast").onnx
    bound, run = read_record(model, "the model").certificate["bound"], judge.runners(model)[0]
    if target.spec.norm == "l1":
        return _check_mean(case, run, bound, target.format.dtype, rng)
    if target.is_radial:
        points = [[float(r) * a, float(r) * b] for (r,) in points for a, b in [(1, 0), (0.28, 0.96), (0.6, -0.8)]]
    x = np.ascontiguousarray(_with_neighbours(points, target.format.dtype).T)
    for row, y in zip(x, run(x), strict=True):
        point = [sum(v * v for v in _exact(row))] if target.is_radial else _exact(row)
        if _inside(point, [[end**2 for end in case.box[0]]] if target.is_radial else case.box):
            if not np.isfinite(y[0]):
                case.fail(f"the model gives {y[0]} at {row.tolist()}")
            case.hold(point, [(f"the model, on {row.tolist()},", float(y[0]), bound)], target.is_radial)
    return None


def _check_mean(case, run, bound, dtype, rng, count=200):
    """The mean over a jittered grid may pass the bound only by its sampling error."""
    ((low, high),) = case.box
    x = np.array([[low + (high - low) * (k + rng.random()) / count] for k in range(count)], dtype)
    errors = np.zeros(count)
    with mp.workprec(_FIRST_BITS):
        for k, y in enumerate(run(x)[:, 0].tolist()):
            try:
                errors[k] = abs(y - trees.evaluate(case.tree, [mp.mpf(float(x[k, 0]))], 1))
            except (trees.UndefinedError, trees.UnsureError):
                continue
    if not errors.mean() - 6 * errors.std() / count**0.5 <= bound + 2.0**-60:
        case.fail(f"the mean error is {errors.mean()!r}, against a bound of {bound!r}")


def trial(kind, seed, seconds=None):
    rng = random.Random(f"{kind} {seed}")
    return examine(random_case(kind, rng), rng, rng.random() < _SHARE_BUILT[kind], seconds)


def every_name(seed, seconds=None):
    """The seeds go through the names in turn, since chance would pass over some."""
    rng = random.Random(f"every name {seed}")
    kind = "formula_many" if rng.random() < 0.25 else "formula"
    return examine(random_case(kind, rng, EVERY_NAME[seed % len(EVERY_NAME)]), rng, rng.random() < 0.05, seconds)


def examine(case, rng, is_built=False, seconds=None):
    points = _real_points(case, rng)
    with processor_limit(seconds):
        try:
            target = Target(read_spec(case.spec))
        except InputError as error:
            if case.is_tame:
                case.fail(f"a formula that is defined everywhere is refused: {error.cause}")
            return "refused"
        case = replace(case, is_measured=bool(target.guesses))
        for point in points:
            if all(x not in ends for x, ends in zip(point, case.box, strict=True)):  # an undefined end moves inward
                case.hold(point)
        _check_target(case, target, points, rng)
    if case.is_measured:
        return "measured"
    if not is_built:
        return "agreed"
    with processor_limit(seconds and 2 * seconds):
        try:
            _check_model(case, target, points, rng)
        except QnetcError as error:
            if "beyond the proved bound" in error.cause:
                case.fail(error.cause)
            return "agreed, not built"
    return "proved"


KINDS = {kind: partial(trial, kind) for kind in _SHARE_BUILT} | {"every_name": every_name}
