"""How much each part of a superposition moves the outputs, and so how much error it may have."""

import numpy as np

from qnetc.core.formula.long_formulas import MANY
from qnetc.core.targets import Allowance
from qnetc.core.targets.superposition.enclosures import StageEnclosure, Superposition
from qnetc.synthesis.algebra.forms import as_written
from qnetc.synthesis.methods.arithmetic import running_error
from qnetc.targets import Target


class Effects:
    """Effects add by magnitude, as the checker counts them.

    They are measured at sample points, which can miss the worst place, so a failed proof tightens the share.
    """

    def __init__(self, target: Target, superposition: Superposition) -> None:
        self.superposition, self._format, parts = superposition, target.format, superposition.decomposition
        self._arguments = [as_written(stage.argument) for stage in parts.stages]
        self._outputs = [as_written(output) for output in parts.outputs]
        self._count = max(sum(len(stage.functions) for stage in parts.stages if not stage.is_identity), 1)
        points = [target.sample_points(2048), target.peaks]
        if target.variables >= MANY:  # samples of so many variables come nowhere near the ends of an inner quantity
            points += [np.stack([own.span.at_least, own.span.at_most], axis=1) for own in superposition.enclosures]
        self.leaves = dict(enumerate(np.hstack(points).astype(float)))
        # Where the absolute part is only there for underflow, the two halves of a share are spent at different points.
        self._halves = 1 if target.reduced and target.allowance.absolute < 1e3 * self._format.tiny else 2
        self._slopes: list[dict[int, np.ndarray]] = []
        for stage, argument, enclosed in zip(parts.stages, self._arguments, superposition.enclosures, strict=True):
            values, slopes = _with_slopes(enclosed, running_error(argument, self.leaves)[0])
            self.leaves.update(enumerate(values, stage.first_leaf))
            self._slopes.append(dict(enumerate(slopes, stage.first_leaf)))
        outputs = [running_error(output, self.leaves)[0] + 0 * self.leaves[0] for output in self._outputs]
        self.allowed = target.allowance.at(np.abs(outputs))

    def _room(self, errors: dict[int, np.ndarray]) -> np.ndarray:
        """At each point, the multiple of these errors in the leaves that would use up the whole allowance."""
        for argument, slopes in zip(self._arguments, self._slopes, strict=True):
            if argument.variables & errors.keys():
                moved = running_error(argument, self.leaves, errors)[1]
                errors = errors | {leaf: slope * moved for leaf, slope in slopes.items()}
        moved = np.array([running_error(y, self.leaves, errors)[1] + 0 * self.leaves[0] for y in self._outputs])
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.allowed / moved, nan=np.inf, posinf=np.inf).min(axis=0)

    def allowed_in_argument(self, k: int) -> np.ndarray:
        return self._room(self._slopes[k])

    def aim(self, leaf: int, share: float) -> Allowance:
        """Half of the part's share is absolute and half relative, but rounding is always allowed for."""
        size = np.abs(self.leaves[leaf])
        room = self._room({leaf: np.ones_like(size)}) * share / self._count / self._halves
        with np.errstate(all="ignore"):
            absolute = min(float(room.min()), 1e-3 * share * float(size.max()))
            relative = min(float(np.nanmin(room / size, initial=np.inf)), 1e-3 * share)
        return Allowance(max(absolute, 16 * self._format.tiny), max(relative, 3 * self._format.unit))


def _with_slopes(enclosed: StageEnclosure, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if enclosed.atlas is None:
        return z[None], np.ones_like(z)[None]
    z = np.clip(z, *enclosed.interval)
    least, most, _ = enclosed.envelope.slopes(z, z)
    return enclosed.atlas.values(z[None])[0].astype(float), np.minimum(np.maximum(-least, most), 1e300).astype(float)
