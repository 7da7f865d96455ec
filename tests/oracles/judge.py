"""Set what was proved against real and emulated runs."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import cycle

import numpy as np
from oracles.emulator import Emulator, Machine, exact

from qnetc.core.check import Graph
from qnetc.core.check.interpret import MAX_FORKS, Run
from qnetc.core.check.rewrites import merge_pairs
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.trace import Trace
from qnetc.core.progress import within
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.runtime.observe import around, inputs_at
from qnetc.runtime.sessions import onnxruntime_runner
from qnetc.search import prove
from qnetc.targets import Target

_MOST_EMULATED_NUMBERS = 3000
_TRUTH_ERROR = Fraction(1, 2**200)  # of mpmath, relative


class BoundExceededError(AssertionError):
    pass


def require(holds, text):
    if not holds:
        raise BoundExceededError(text())


def runners(model):
    """onnxruntime with its default optimizations and with none. Some float64 graphs load only without."""
    found = []
    for optimize in (True, False):
        try:
            found.append(onnxruntime_runner(model, threads=1, optimize=optimize))
        except InputError:
            continue
    return found


def value_at(polynomial, t, index):
    """Exactly. `index` picks one number from each array of coefficients, along the axes where it has a choice."""
    return sum(
        exact(pick(c, index)) * math.prod(x**n for x, n in zip(t, taylor.exponents_of(key), strict=False))
        for key, c in polynomial.items()
    )


def pick(array, index):
    array = np.asarray(array)
    return array[tuple(i if n > 1 else 0 for i, n in zip(index[len(index) - array.ndim :], array.shape, strict=True))]


def position(boxes, k, point):
    """The t of a point in box k."""
    frames = zip(point, boxes.centre[:, k], boxes.radius[:, k], strict=True)
    return [(exact(x) - exact(centre)) / (exact(radius) or 1) for x, centre, radius in frames]


def check_boxes(model, boxes, points, rng, order=3, signs=False, emulations=2):
    """Every run at points[:, k] must lie in the interpreter's enclosure for box k. Gives the number of valid boxes."""
    ranges = list(zip(boxes.low.min(axis=1).tolist(), boxes.high.max(axis=1).tolist(), strict=True))
    trace = Trace(Graph.of(model), boxes.format, ranges)
    roots = [*trace.outputs, *trace.unread(())]  # as in a proof, what only meets zero weights must be finite too
    schedule, inputs = Schedule(*merge_pairs(trace.program, roots)), {}
    each = np.tile(np.arange(len(boxes)), 2**MAX_FORKS)  # every box with every choice at its forks
    for k in range(len(boxes.low)):
        p = {key: c[None] for key, c in boxes[each].variable(k).items()}
        inputs[k] = Value(boxes.low[k, each][None], boxes.high[k, each][None], p, np.zeros_like(p[0]))
    with np.errstate(all="ignore"):
        run = Run(schedule, inputs, np.arange(len(each)) // len(boxes), order, signs)
    valid = np.flatnonzero(run.valid.reshape(-1, len(boxes)).all(axis=0))
    if not len(valid):
        return 0
    real, emulator = [run_model(points.T[valid]) for run_model in runners(model)], Emulator(model)

    def encloses(column, t, outputs):
        return all(
            exact(pick(v.low, (0, column))) <= y <= exact(pick(v.high, (0, column)))
            and not abs(y - value_at(v.polynomial, t, (0, column))) > exact(pick(v.error, (0, column)))
            for v, y in zip(run.roots[: len(trace.outputs)], outputs, strict=True)
        )

    for row, k in enumerate(valid):
        results = [[exact(v) for v in y[row]] for y in real]
        results += [emulator.run(points[:, k], Machine.any(boxes.format.name, rng)) for _ in range(emulations)]
        t = position(boxes, k, points[:, k])
        for n, outputs in enumerate(results):
            if not any(encloses(column, t, outputs) for column in range(k, len(each), len(boxes))):
                raise BoundExceededError(f"run {n} at {points[:, k].tolist()} gives {[float(y) for y in outputs]}")
    return len(valid)


def random_boxes(rng, domain, format, count):
    """Boxes of every width from one float up, and a point in each, often at a corner."""
    low, high, points = np.zeros((3, len(domain), count), format.dtype)
    for i, k in np.ndindex(low.shape):
        first, last = domain[i]
        x = rng.choice([first, last, min(max(0, first), last), *(rng.uniform(first, last) for _ in range(9))])
        reach = (last - first) * rng.choice([0, 0, 1e-7, 1e-4, 1e-2, 0.3])
        low[i, k], high[i, k] = max(x - reach, first), min(x + reach, last)
        points[i, k] = rng.choice([low[i, k], high[i, k], x])
    return taylor.Boxes(low, high, format), points


def target_of(case):
    return Target(read_spec(case.spec))


def check_proof(model, case, target, bound, ratio, rng, suspects=None, emulations=4):
    """The target's own values only choose the points. Gives the largest error that was confirmed, over the bound."""
    points = target.sample_points(1024)
    if suspects is not None:
        points = np.hstack([points, around(target, suspects[:, -48:])])
    x, points = inputs_at(target, points)
    guess, results = target.values(points)[0].T, []
    for run in runners(model):
        y = run(x)
        require(np.isfinite(y).all(), lambda y=y: f"an output is not finite at {x[~np.isfinite(y).all(axis=1)][0]}")
        apart = np.abs(y - guess)
        shares = apart / (target.allowance.at(np.abs(guess)) + target.format.tiny)
        chosen = {int(k) for errors in (apart, shares) for k in np.argsort(errors.max(axis=1))[-3:]}
        chosen.update(rng.sample(range(len(x)), 4))
        results += [(k, [exact(v) for v in y[k]]) for k in sorted(chosen)]
    if sum(math.prod(t.dims) for t in model.graph.initializer) + 8 * len(model.graph.node) < _MOST_EMULATED_NUMBERS:
        emulator, rows = Emulator(model), [k for k, _ in results] or range(len(x))
        results += [(k, emulator.run(x[k], Machine.any(target.format.name, rng))) for k in rng.sample(rows, emulations)]
    truths, worst = {k: case.truth([exact(v) for v in x[k]]) for k in {k for k, _ in results}}, 0
    absolute, relative = exact(target.allowance.absolute), exact(target.allowance.relative)
    for k, outputs in results:
        for y, f in zip(outputs, truths[k], strict=True):
            error = abs(y - f) - _TRUTH_ERROR * abs(f)
            if not error <= bound or (ratio < math.inf and error > exact(ratio) * (absolute + relative * abs(f))):
                claim = f"a bound of {bound!r} and {ratio!r} of the tolerance"
                raise BoundExceededError(f"an error of {float(error)!r} at {x[k].tolist()}, against {claim}")
            worst = max(worst, error)
    return float(worst / exact(bound)) if worst > 0 else 0.0


def check_mean(model, case, target, bound, rng, count=400):
    """For `norm: l1` in one variable: the mean over a jittered grid may pass the bound only by its sampling error."""
    low, high = float(target.domain.low[0, 0]), float(target.domain.high[0, 0])
    x = np.array([[low + (high - low) * (k + rng.random()) / count] for k in range(count)], target.format.dtype)
    truths = [case.truth([exact(row[0])]) for row in x]
    for run in runners(model):
        errors = np.array([float(abs(exact(y[0]) - f[0])) for y, f in zip(run(x), truths, strict=True)])
        mean, doubt = errors.mean(), 6 * errors.std() / count**0.5
        require(mean - doubt <= bound, lambda mean=mean: f"a mean error of {mean!r}, against a bound of {bound!r}")


def for_stages(hints, target):
    """Hints that were written by hand go to the target's stages in order."""
    if not hints or hints[0].stage:
        return hints
    digests = target.enclosure.decomposition.digests
    return [replace(hint, stage=digest) for hint, digest in zip(hints, cycle(digests))]


def attack(model, case, rng, hints=(), target=None, seconds=None, **options):
    """Prove, and hold any finite bound against real runs, whether or not it meets the tolerance."""
    target = target or target_of(case)
    with within(seconds):
        proof = prove(Graph.of(model), target, for_stages(hints, target))
    if math.isfinite(proof.bound) and target.spec.norm == "l1":
        check_mean(model, case, target, proof.bound, rng)
    elif math.isfinite(proof.bound):
        check_proof(model, case, target, proof.bound, proof.ratio, rng, proof.suspects, **options)
    return proof


def check_enclosure(target, truth, rng, count=12):
    """The target's values at points, and its polynomials on boxes, must be within their stated errors of the truth."""
    domain = np.hstack([target.domain.low, target.domain.high]).tolist()
    boxes, points = random_boxes(rng, domain, FORMATS[target.format.name], count)
    (values, doubts), checked = target.values(points), 0
    with np.errstate(all="ignore"):
        models = target.enclosure.enclose(boxes)
    for k in range(count):
        for j, f in enumerate(truth([exact(x) for x in points[:, k]])):
            polynomial, remainder = models[j][0], pick(models[j][1], (k,))
            claims = [(exact(values[j, k]), doubts[j, k])]
            claims += [(value_at(polynomial, position(boxes, k, points[:, k]), (k,)), remainder)] * bool(
                remainder < np.inf
            )
            for value, error in claims:
                if abs(value - f) - _TRUTH_ERROR * abs(f) > exact(error):
                    raise BoundExceededError(f"the target is {float(value - f)!r} off at {points[:, k]}, not {error}")
            checked += len(claims)
    return checked
