"""How close a stand-in must come to its callable."""

import math
from dataclasses import dataclass

import numpy as np

from qnetc.core.notes import note
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.spec import Spec
from qnetc.core.targets import Allowance
from qnetc.core.targets.promise import linear_spec
from qnetc.core.targets.target import DEFAULT_AIM
from qnetc.errors import UnmetError
from qnetc.targets import Target

_MOST_NOISE = 1e-5  # of the largest value, where a spec has no tolerance
_OWN_ROUNDING = 2.0**-51  # of the callable's values and the stored coefficients


@dataclass(frozen=True)
class StandInAccuracy:
    """In one variable a network is fitted to the stand-in, which must be far closer. In several it is the stand-in."""

    allowance: Allowance  # of the model
    wanted: Allowance  # of the stand-in
    enough: Allowance  # where halving a cell gains little
    noise: Allowance  # where it gains nothing
    degree: int


def accuracy_for(spec: Spec, points: np.ndarray, values: np.ndarray) -> StandInAccuracy:
    format, largest, is_line = FORMATS[spec.dtype], float(np.abs(values).max()), len(points) == 1
    if tolerance := linear_spec(spec, largest).tolerance:
        absolute, relative = map(FORMATS["float64"].down, (tolerance.absolute, tolerance.relative))
        allowance = Allowance(absolute or 4 * format.tiny, relative)
        _require_above_rounding(spec, values, allowance)
        noise = allowance.scaled(1 / 4 if is_line else 1 / 2)
    else:
        aim = DEFAULT_AIM[spec.dtype]
        size = _least_local_size(points[0], values) if is_line else largest
        allowance = Allowance(max(aim * size, 64 * format.tiny), aim * is_line)
        noise = Allowance(max(_MOST_NOISE * largest, 64 * format.tiny))
    wanted, enough = (
        Allowance(allowance.absolute * share, max(allowance.relative * share, _OWN_ROUNDING))
        for share in ((1 / 64, 1 / 8) if is_line else (0.4, 0.4))
    )
    digits = math.log10(max(largest / allowance.at(largest), 1))
    degree = {"float32": 10, "float64": 16}[spec.dtype] if is_line else min(max(round(0.8 * digits), 3), 11)
    return StandInAccuracy(allowance, wanted, enough, noise, degree)


def can_serve(target: Target) -> bool:
    """Whether a stand-in, if the target has one, is close enough to its callable for the target's allowance."""
    if not target.spec.stand_in:
        return True
    values, doubt = target.values(np.hstack([target.sample_points(2048), target.landmarks(4)]))
    return bool((doubt <= 0.7 * target.allowance.at(np.abs(values))).all())


def within_noise(target: Target) -> Target:
    """The default aim is only an aim, and gives way to a callable's own noise."""
    if not target.spec.stand_in or target.spec.tolerance:
        return target
    noise = float(target.spec.stand_in.distances.max())
    if noise <= target.allowance.absolute / 2:
        return target
    aim = Allowance(float(f"{4 * noise:.1g}"))
    note(f"the callable's values stray by about {noise / 2:.1g}, so no bound below {aim.absolute:g} is sought")
    return target.with_allowance(aim)


def _least_local_size(x: np.ndarray, values: np.ndarray) -> float:
    """Of |f| near a point where it is not zero, with "near" as in `aims`: the default aim may follow that size."""
    x, first = np.unique(x, return_index=True)
    sizes = np.abs(values[:, first])
    reach = np.minimum(x[-1] / 16 - x[0] / 16, np.maximum(np.abs(x) / 2, x[0] <= 0 <= x[-1]))
    beside = np.minimum(np.searchsorted(x, [x - reach, x, x + reach]), len(x) - 1)
    return float(sizes[:, beside].max(axis=1)[sizes > 0].min(initial=sizes.max()))


def _require_above_rounding(spec: Spec, values: np.ndarray, allowance: Allowance) -> None:
    """Such a tolerance would otherwise use up the calls, and then be blamed on the callable."""
    cost = FORMATS[spec.dtype].ulp(np.abs(values)) / 2
    if (past := cost > allowance.at(np.abs(values))).any():
        cause = f"no construction reaches the tolerance: rounding the answer to {spec.dtype} may cost"
        hint = (
            "use dtype: float64; or " * (spec.dtype == "float32")
            + f"add a relative part, such as rel: {DEFAULT_AIM[spec.dtype]}"
        )
        excess = float((cost / allowance.at(np.abs(values))).max())
        raise UnmetError(
            f"{cause} {float(cost[past].max()):.3g}",
            spec.place("tolerance"),
            f"{hint}; or loosen the tolerance",
            excess=excess,
        )
