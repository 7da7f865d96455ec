"""Where a callable is looked at, apart from the nodes of its fits."""

from itertools import product

import numpy as np

from qnetc.callables.calls import UserFunction
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Spec
from qnetc.core.targets.domain import float_box, real_intervals
from qnetc.core.targets.half_domain import half_intervals
from qnetc.errors import InputError
from qnetc.targets.sampling import sample_points

_SIDES = (8192, 160, 32)  # of the grid that is strewn over the domain, by the number of variables
_TRIALS = np.array([[41, 7, 93, 26, 68, 55, 82], [58, 88, 19, 35, 74, 4, 47], [33, 62, 77, 9, 21, 96, 51]]) / 101


def _box(spec: Spec, inward: bool) -> Boxes:
    format, scope = FORMATS[spec.dtype], Scope.of(spec.inputs, spec.let)
    intervals = half_intervals(spec, scope, ()) if spec.half else real_intervals(spec, scope, format)
    return float_box(intervals, format, inward=inward)


def inner_domain(spec: Spec) -> Boxes:
    return _box(spec, inward=True)


def trial_calls(spec: Spec) -> UserFunction:
    shares = np.vstack([_TRIALS, np.random.default_rng(0).random((len(spec.inputs), _TRIALS.shape[1]))])
    return UserFunction(spec, between(inner_domain(spec), shares[: len(spec.inputs)]))


def calls_and_domain(spec: Spec) -> tuple[UserFunction, Boxes]:
    """Each end of the domain goes to its nearest float, or inward if the callable has no value there."""
    domain, nearest, calls = inner_domain(spec), _box(spec, inward=False), trial_calls(spec)
    for ends, outer in ((domain.low, nearest.low), (domain.high, nearest.high)):
        for k in np.flatnonzero(ends != outer):
            face = corners(domain)
            face[k] = outer[k]
            try:
                calls(face)
                ends[k] = outer[k]
            except InputError:
                continue
    return calls, Boxes(domain.low.astype(float), domain.high.astype(float), domain.format)


def between(boxes: Boxes, shares: np.ndarray) -> np.ndarray:
    """The floats at those shares of the way across the boxes, as float64."""
    low, high = boxes.low.astype(boxes.format.work), boxes.high.astype(boxes.format.work)
    return np.clip(low + (high - low) * shares, low, high).astype(boxes.format.dtype).astype(float)


def corners(domain: Boxes) -> np.ndarray:
    """With the middles, and zero, where a formula is most often undefined."""
    marks = np.hstack([between(domain, np.array([0, 0.5, 1])), np.clip(0, domain.low, domain.high)])
    return np.unique(np.array(list(product(*marks))).T, axis=1)


def strewn(domain: Boxes, rng: np.random.Generator) -> np.ndarray:
    """One random point in each cell of a fine grid, so that no wide gap is left; and random ones on the faces."""
    variables, side = len(domain.low), _SIDES[len(domain.low) - 1]
    cells = np.indices((side,) * variables).reshape(variables, -1)
    on_faces = rng.uniform(-0.25, 1.25, (variables, 2048 * (variables > 1)))
    return between(domain, np.hstack([(cells + rng.random(cells.shape)) / side, on_faces]))


def first_look(domain: Boxes, rng: np.random.Generator) -> np.ndarray:
    """Also of every magnitude, and ever closer to the faces."""
    return np.hstack([corners(domain), strewn(domain, rng), sample_points(domain, 1024)])
