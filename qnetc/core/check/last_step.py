"""From bounds on the arithmetic to bounds on a promise: ulps are counted, and a rounding to 16 bits is added.

Let v be the computed value, |v - f| ≤ e, and y the 16-bit float nearest to v. Then |y - v| ≤ ulp(v)/2. If v lies in a
higher binade than f, a power of two lies between them; it is a float too, so |y - v| ≤ e. Hence both

    |y - f| ≤ e + ulp(|f| + e)/2    and    |y - f| ≤ e + max(ulp(f)/2, e),

while y is finite, which it is below largest + ulp(largest)/2. Flushing a subnormal float32 v adds at most `tiny`.

The second bound, over the promise, is the larger of two ratios of functions that are linear in (|f|, ulp(f)). Over a
set of such pairs, it is therefore largest at a corner of their convex hull. The pairs form a staircase, whose upper
corners lie on one line and whose lower ones on another: only its ends, its first step and its last step count.
"""

from collections.abc import Callable

import numpy as np

from qnetc.core.check.cover import Bounds, Problem
from qnetc.core.check.direct import DirectProblem
from qnetc.core.check.stagewise import StagewiseProblem
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets import Allowance, ExactTarget
from qnetc.core.targets.promise import Promise, promise_of


def bounder(problem: Problem, target: ExactTarget) -> Callable[[Boxes, bool], Bounds]:
    """`problem.bound`, carried on to what the target's spec promises."""
    promise = promise_of(target.spec, target.allowance)
    if not isinstance(promise, Promise):
        return problem.bound
    return lambda boxes, mean: kept(promise, target.allowance, target.format, *_with_ranges(problem, boxes))


def assumptions(target: ExactTarget) -> tuple[str, ...]:
    half = target.spec.half
    return (f"Cast widens {half} exactly, and rounds to the nearest {half}, subnormal or not",) if half else ()


def _with_ranges(problem: Problem, boxes: Boxes) -> tuple[Bounds, np.ndarray, np.ndarray]:
    if isinstance(problem, StagewiseProblem):
        return problem.bound_with_ranges(boxes)
    assert isinstance(problem, DirectProblem)
    ranges = [taylor.enclosure(p, r, boxes.format.work_eps) for p, r in problem.target.enclose(boxes)]
    least, most = np.array([np.broadcast_arrays(*ends, boxes.low[0])[:2] for ends in ranges]).swapaxes(0, 1)
    return problem.bound(boxes, False), least, most


def kept(
    promise: Promise, allowance: Allowance, arithmetic: Format, bounds: Bounds, least: np.ndarray, most: np.ndarray
) -> Bounds:
    """`bounds` are against `allowance`, and least ≤ f ≤ most."""
    format, is_rounded = promise.format, promise.format is not arithmetic
    low, high = np.maximum(np.maximum(least, -most), 0), np.maximum(-least, most)

    def at_most(error: np.ndarray) -> np.ndarray:
        if not is_rounded:
            return error
        reach = (high + error) * UP
        is_finite = reach < format.largest + format.ulp(format.largest) / 2
        return np.where(is_finite, (error + format.ulp(reach) / 2 + arithmetic.tiny) * UP, np.inf)

    used, share = bounds.error / bounds.allowed * UP, np.zeros_like(bounds.error)
    for magnitude, ulp in _corners(format, low, high):
        error = used * allowance.at(magnitude)
        error = error + np.maximum(ulp / 2, error) + arithmetic.tiny if is_rounded else error
        share = np.maximum(share, error / promise.at(magnitude, ulp) * UP)
    error = at_most(bounds.error)
    by_corners = np.where(np.isfinite(error) & (share > 0), error / share, 0)
    return Bounds(error, np.maximum(promise.at(low), by_corners) / UP, at_most(bounds.model_error))


def _corners(format: Format, low: np.ndarray, high: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Of the pairs (|f|, ulp(f)) for low ≤ |f| ≤ high. Without a step between them, all are the two ends."""
    first, last = format.ulp(low), format.ulp(high)
    rises, corners = first < last, [(low, first), (high, last)]
    for step, below in ((first / format.unit, first), (last / format.unit / 2, last / 2)):
        corners += [(np.where(rises, step, low), np.where(rises, ulp, first)) for ulp in (below, 2 * below)]
    return corners
