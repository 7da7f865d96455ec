"""How much each part of a superposition moves the outputs, and so how much error it may have."""

import numpy as np

from qnetc.constructions.arithmetic import running_error
from qnetc.decompose.forms import as_written
from qnetc.target import Allowance, Target
from qnetc.target.superposed import Superposed


class Effects:
    """Measured at sample points by differences. They can miss the worst place, so a failed proof tightens the share."""

    def __init__(self, target: Target, superposed: Superposed) -> None:
        self.superposed, self._format, parts = superposed, target.format, superposed.parts
        self._arguments = [as_written(stage.argument) for stage in parts.stages]
        self._outputs = [as_written(output) for output in parts.outputs]
        self._count = max(sum(len(stage.functions) for stage in parts.stages if not stage.is_identity), 1)
        self.leaves = dict(enumerate(np.hstack([target.sample_points(2048), target.peaks]).astype(float)))
        self._inner: dict[int, np.ndarray] = {}
        with np.errstate(all="ignore"):
            self._values = self._propagate(self.leaves, set(self.leaves), self._inner)
        self.allowed = target.allowance.at(np.abs(self._values))

    def _propagate(self, leaves: dict[int, np.ndarray], changed: set[int], inner: dict[int, np.ndarray]) -> np.ndarray:
        """Bring the leaves that depend on changed ones up to date, and give the outputs."""
        for k, (stage, argument) in enumerate(zip(self.superposed.parts.stages, self._arguments, strict=True)):
            if changed & argument.variables:
                inner[k] = running_error(argument, leaves)[0]
                changed |= self._apply(k, inner[k], leaves, stage.first_leaf)
        return np.array([running_error(output, leaves)[0] + 0 * leaves[0] for output in self._outputs])

    def _apply(self, k: int, z: np.ndarray, leaves: dict[int, np.ndarray], first: int) -> set[int]:
        bounded = self.superposed.bounded[k]
        values = bounded.atlas.values(np.clip(z, *bounded.interval)[None])[0].astype(float) if bounded.atlas else [z]
        leaves.update(enumerate(values, first))
        return set(range(first, first + len(values)))

    @staticmethod
    def _step(values: np.ndarray) -> np.ndarray:
        return 1e-5 * np.abs(values) + 1e-9 * np.abs(values).max() + 1e-300

    def _room(self, leaves: dict[int, np.ndarray], changed: set[int], step: np.ndarray) -> np.ndarray:
        """At each point, the change that would use up the whole allowance."""
        moved = np.abs(self._propagate(leaves, changed, {}) - self._values)
        return np.nan_to_num(step * self.allowed / moved, nan=np.inf, posinf=np.inf).min(axis=0)

    def allowed_in_argument(self, k: int) -> np.ndarray:
        leaves, step = dict(self.leaves), self._step(self._inner[k])
        with np.errstate(all="ignore"):
            changed = self._apply(k, self._inner[k] + step, leaves, self.superposed.parts.stages[k].first_leaf)
            return self._room(leaves, changed, step)

    def aim(self, leaf: int, share: float) -> Allowance:
        """Half of the part's share is absolute and half relative, but rounding is always allowed for."""
        values, step = self.leaves[leaf], self._step(self.leaves[leaf])
        with np.errstate(all="ignore"):
            room = self._room({**self.leaves, leaf: values + step}, {leaf}, step) * share / self._count / 2
            absolute = min(float(room.min()), 1e-2 * float(np.abs(values).max()))
            relative = min(float((room / np.abs(values)).min()), 1e-2)
        return Allowance(max(absolute, 16 * self._format.tiny), max(relative, 3 * self._format.unit))
