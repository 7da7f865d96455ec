"""Why a tolerance is out of reach. The hints here are drafts, of which `advice` offers those that build."""

import math

import numpy as np

from qnetc.artifact.report import has_tolerance
from qnetc.building.advice.rounding_floor import require_above_rounding
from qnetc.building.aims import PRECISE_METHODS
from qnetc.core.check import Proof
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.spec import Grid
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.tables.interpolants import class_remainder, noise_of
from qnetc.core.targets.target import DEFAULT_AIM
from qnetc.errors import UnmetError
from qnetc.targets import Target

_FLOAT64_GAIN = 2.0**-29  # its rounding error over that of float32


def require_reachable(target: Target) -> None:
    """Refuse at once what no network could be proved to meet."""
    spec, allowance = target.spec, target.allowance
    if not has_tolerance(spec):
        return
    if not allowance.absolute and (spec.norm == "l1" or _has_zero(target)):
        cause = "a relative tolerance alone cannot be proved where the target is zero, or underflows"
        raise UnmetError(cause, spec.place("tolerance"), "; or ".join(_absolute_parts(target)))
    if spec.norm == "max" and (height := _jump_past_the_tolerance(target)):
        cause = f"the target jumps by {height:.3g} along a curve, and rounding may pick either side"
        raise UnmetError(cause, spec.place("tolerance"), "use norm: l1; or write a continuous formula")
    if spec.smoothness and spec.grid and spec.norm == "max":
        unknown = float(class_remainder(spec, spec.grid, target.format).max())
        allowed = allowance.at(float(target.largest.max()))
        if unknown >= allowed:
            fault = "two samples are too close" if _too_close(target) else "the grid is too coarse"
            cause = f"{fault}: functions of this smoothness can be {unknown:.3g} from their interpolant"
            raise UnmetError(
                f"{cause}, above the tolerance of {allowed:.3g}", spec.place("tolerance"), _finer(target), bound=unknown
            )
    require_above_rounding(target)


def _sizes(target: Target) -> np.ndarray:
    """Of the target at sample points, where it surely is not zero."""
    values, doubt = target.values(target.sample_points(2048))
    sizes = np.abs(values)[np.abs(values) > np.maximum(doubt, target.format.tiny)].astype(float)
    return sizes if len(sizes) else np.ones(1)


def _absolute_parts(target: Target) -> list[str]:
    """From the least up. An absolute part near the target's common values would leave those no correct digit."""
    format = target.format
    relative = max(target.allowance.relative, format.unit)
    most = min(relative * float(target.largest.max()), float(np.quantile(_sizes(target), 0.75)) / 100)
    floors = [max(share * most, 1e8 * format.tiny) for share in (1e-24, 1e-5, 1)]
    if target.variables == 1 and not target.is_radial and target.spec.norm == "max":  # a cell can centre on the zero
        floors = [1e-37 if format.name == "float32" else 1e-300, *floors]
    floors = [floor for floor in floors if floor > 2 * target.allowance.absolute]
    return [f"add an absolute part, such as abs: {floor:.1g}" for floor in floors]


def _relative_parts(target: Target) -> list[str]:
    """For a target that grows or spans decades, where an absolute tolerance must follow the largest values."""
    allowance, largest = target.allowance, float(target.largest.max())
    if allowance.relative or target.spec.norm != "max" or allowance.absolute > 16 * target.format.unit * largest:
        return []
    if not any(math.isinf(run.value) for run in target.special) and np.quantile(_sizes(target), 0.25) > largest / 1000:
        return []
    return [f"add a relative part, such as rel: {more * DEFAULT_AIM[target.format.name]:.1g}" for more in (1, 100)]


def _jump_past_the_tolerance(target: Target) -> float:
    """The height of a step where an inner quantity crosses a break, on the line between its extremes; or 0."""
    if not (superposition := target.superposition):
        return 0
    for stage, enclosed in zip(superposition.decomposition.stages, superposition.enclosures, strict=True):
        if not enclosed.atlas or stage.argument.op is MathOp.VARIABLE or stage.as_comparison(target.variables):
            continue
        span, breaks = enclosed.span, _jumps(enclosed.atlas)
        breaks = breaks[(span.least < breaks) & (breaks < span.most)]
        if not len(breaks):
            continue
        start, end = span.at_least.astype(float)[:, None], span.at_most.astype(float)[:, None]
        t = np.full(len(breaks), 0.5)
        with np.errstate(all="ignore"):
            for k in range(2, 28):
                quantity = superposition.values(start * (1 - t) + end * t, [stage.argument])[0][0]
                t += np.where(quantity < breaks, 2.0**-k, -(2.0**-k))
        around = np.clip(t + np.array([-16, -1, 1, 16])[:, None] * 2.0**-20, 0, 1).ravel()
        values, doubt = (a.reshape(len(a), 4, -1) for a in target.values(start * (1 - around) + end * around))
        near, far = np.abs(values[:, 2] - values[:, 1]), np.abs(values[:, 3] - values[:, 0])
        is_step = np.abs(far - near) < near / 100  # a slope or a root would grow with the distance
        past = is_step & (near - doubt.sum(axis=1) > 2 * target.allowance.at(np.abs(values).max(axis=1)))
        if past.any():
            return float(near[past].max())
    return 0


def _jumps(atlas: Atlas) -> np.ndarray:
    """The breaks that are no mere kinks."""
    format, breaks = atlas.format, atlas.breaks.astype(atlas.format.dtype)
    sides = np.clip([format.before(breaks), breaks], atlas.axes[0].starts[0], atlas.axes[0].ends[-1])
    left, right = (atlas.values(side[None])[0] for side in sides)
    return atlas.breaks[(np.abs(right - left) > 16 * format.unit * np.abs(left) + format.tiny).any(axis=0)]


def _has_zero(target: Target) -> bool:
    values, doubt = target.values(np.hstack([target.sample_points(2048), target.landmarks(2)]))
    vanishes = (np.abs(values) - doubt < target.format.tiny).any()
    jumps = target.has_atlas and len(target.least_atlas.breaks)
    return bool(vanishes or (not jumps and ((values > 0).any(axis=1) & (values < 0).any(axis=1)).any()))


def _too_close(target: Target) -> str | None:
    """Close samples magnify the noise. They are blamed only if the remainder halves without them."""
    spec, axes, pairs = target.spec, [], []
    assert spec.grid
    values = spec.grid.values
    for k, (name, axis) in enumerate(zip(spec.inputs, spec.grid.axes, strict=True)):
        gaps = np.diff(axis)
        close = np.flatnonzero(8 * gaps < np.maximum(np.append(gaps[1:], 0), np.append(0, gaps[:-1])))
        dropped = np.minimum(close + 1, len(axis) - 2)  # the ends stay
        axes.append(np.delete(axis, dropped))
        values = np.delete(values, dropped, k)
        pairs += [(gaps[i] / gaps.max(), f"{name} = {axis[i]:.12g} and {axis[i + 1]:.12g}") for i in close]
    if not pairs or not spec.smoothness or min(map(len, axes)) < spec.smoothness.order:
        return None
    thinned, whole = (
        class_remainder(spec, grid, target.format).max() for grid in (Grid(tuple(axes), values), spec.grid)
    )
    others = f", and likewise of {len(pairs) - 1} more pairs" * (len(pairs) > 1)
    return f"drop one of the samples at {min(pairs)[1]}{others}" if thinned < whole / 2 else None


def _finer(target: Target) -> str:
    """The class's remainder goes as the spacing to the power of the order; the noise's share does not shrink."""
    spec = target.spec
    assert spec.grid and spec.smoothness
    if mend := _too_close(target):
        return mend
    allowed, noise = (
        target.allowance.absolute or target.allowance.at(float(target.largest.min())),
        noise_of(spec, spec.grid),
    )
    unknown = float(class_remainder(spec, spec.grid, target.format).max())
    room = 0.8 * allowed - noise * (1.7 if spec.smoothness.order > 2 else 1) ** len(spec.inputs)
    if room <= 0:
        return f"no spacing would do with noise of {noise:.3g}; loosen the tolerance"
    shrink = min(room / unknown, 1) ** (1 / spec.smoothness.order)
    spacings = (
        f"{np.diff(a).max() * shrink * 0.95:.2g} along {x}" for a, x in zip(spec.grid.axes, spec.inputs, strict=True)
    )
    return f"a spacing of {', '.join(spacings)} would bring that distance within the tolerance"


def unmet(target: Target, method: str, best: Proof | None) -> UnmetError:
    spec, mends = target.spec, []
    goal = "the tolerance" if has_tolerance(spec) else "the aim"
    who = "no construction reaches" if method == "auto" else f"method {method} does not reach"
    if best is None or not math.isfinite(best.bound):
        cause = f"{who} {goal}: {best.obstacle if best else 'no network of a usable size was found'}"
    else:
        cause = f"{who} {goal}: the best bound reached is {best.bound:.3g}"
        cause += f", {best.ratio:.3g} times what is allowed" if math.isfinite(best.ratio) else ""
    if (
        spec.smoothness
        and spec.grid
        and class_remainder(spec, spec.grid, target.format).max() > target.allowance.absolute / 2
    ):
        mends.append(_finer(target))
    if spec.norm == "max" and _jumps_in_a_rounded_quantity(target):
        cause += "; the target jumps, and rounding may pick either side"
        mends.append("use norm: l1")
    if target.periodic and target.allowance.absolute < target.format.unit * target.allowance.relative:
        cause += "; taking off the periods rounds x"
    if has_tolerance(spec) and target.allowance.absolute < target.format.unit * target.allowance.relative:
        mends += _absolute_parts(target) if target.periodic or _has_zero(target) else []
    mends += _relative_parts(target) if has_tolerance(spec) else []
    mends += ["use dtype: float64"] * _rounding_is_the_obstacle(target, method, best)
    mends += ["use method: auto"] * (method != "auto")
    mends += ["use outside: clamp, which allows cells"] * (
        spec.kind == "polynomial" and spec.outside == "extrapolate" and target.variables == 1 and method == "auto"
    )
    figures = {"bound": best.bound, "tolerance_used": best.ratio} if best else {}
    return UnmetError(cause, spec.place("tolerance"), "; or ".join([*mends, "loosen the tolerance"]), **figures)


def _rounding_is_the_obstacle(target: Target, method: str, best: Proof | None) -> bool:
    """And float64 has digits enough. It does nothing for a size limit, and with `inf` it only widens the domain."""
    largest, domain = float(target.largest.max()), target.domain
    if target.format.name != "float32" or np.abs([domain.low, domain.high]).max() >= target.format.largest:
        return False
    roundings = target.allowance.at(largest) / (target.format.unit * max(largest, target.format.tiny))
    if roundings < 4 * _FLOAT64_GAIN:
        return False
    if best is None or method not in PRECISE_METHODS:
        return roundings < 16 and method in PRECISE_METHODS
    return best.ratio * _FLOAT64_GAIN < 1 if math.isfinite(best.ratio) else "overflow" in best.obstacle


def _jumps_in_a_rounded_quantity(target: Target) -> bool:
    atlases = [target.atlas] if target.is_radial else []
    if superposition := target.superposition:
        stages = zip(superposition.decomposition.stages, superposition.enclosures, strict=True)
        atlases = [
            enclosed.atlas for stage, enclosed in stages if enclosed.atlas and stage.argument.op is not MathOp.VARIABLE
        ]
    return any(map(_has_step, atlases))


def _has_step(atlas: Atlas) -> bool:
    """At a kink or a root, the difference across a break shrinks with the distance. At a step it stays."""
    axis = atlas.axes[0]
    low, high = float(axis.starts[0]), float(axis.ends[-1])
    edges = np.union1d(atlas.breaks, axis.starts[1:]).astype(float)  # u/|u| has no break, but a cell ends there
    reach = np.maximum(np.abs(edges) * 8 * atlas.format.unit, (high / 2 - low / 2) * atlas.format.unit / 64)
    around = np.clip(edges + np.array([-16, -1, 1, 16])[:, None] * reach, low, high).astype(atlas.format.dtype)
    with np.errstate(all="ignore"):
        values, doubt = (a.reshape(len(a), 4, -1) for a in atlas.values(around.reshape(1, -1)))
        near, far = np.abs(values[:, 2] - values[:, 1]), np.abs(values[:, 3] - values[:, 0])
        noise = 4 * doubt.sum(axis=1) + 16 * atlas.format.unit * np.abs(values).max(axis=1)
        return bool(((np.abs(far - near) < near / 100) & (near > noise)).any())
