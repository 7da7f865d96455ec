"""A target, and the points at which fits and real runs look at it."""

from functools import cached_property
from itertools import permutations

import numpy as np

from qnetc.core.spec import Spec
from qnetc.core.targets import Allowance, ExactTarget
from qnetc.core.targets.guide import REDUCTIONS, REWRITES
from qnetc.errors import InputError
from qnetc.targets import sampling
from qnetc.targets.guide import Proposals


class Target(ExactTarget):
    twin: "Target | None" = None  # of a reduced stretch: one that lies opposite it, across the variable's zero

    def __init__(self, spec: Spec, aim: Allowance | None = None, rewrites: tuple[str, ...] = REWRITES) -> None:
        if spec.limit or spec.method not in ("auto", "cells", "superposition"):  # each reduction adds networks
            rewrites = tuple(name for name in rewrites if name not in REDUCTIONS)
        super().__init__(spec, Proposals(rewrites), aim)
        for left, right in permutations(self.stretches, 2):
            (low, high), (start, end) = left.intervals[-1], right.intervals[-1]
            if left.reduced and left.reduced is right.reduced and 0 < start <= -high and -low == end:
                right.twin = left

    @property
    def best_verdict(self) -> str:
        """What a bound that meets the tolerance amounts to."""
        return "measured" if self.guesses else "proved"

    def landmarks(self, each: int) -> np.ndarray:
        """[variables, n] points of the domain that resolve every feature of a target in one variable; else none."""
        if self.variables > 1:
            return np.empty((self.variables, 0), self.format.dtype)
        return np.clip(self.enclosure.landmarks(0, each)[None], self.domain.low, self.domain.high)

    def sample_points(self, count: int) -> np.ndarray:
        points = sampling.sample_points(self.domain, count)
        return sampling.occurring(self.reduced, self.domain, points)[1].astype(points.dtype) if self.reduced else points

    @cached_property
    def peaks(self) -> np.ndarray:
        if self.reduced and self.superposition:
            with np.errstate(all="ignore"):
                return sampling.hardest(self.reduced, self.superposition)
        return sampling.peaks(self.domain, self.values)

    @cached_property
    def largest(self) -> np.ndarray:
        """The largest |f| seen for each output. An estimate from below, for aims and scales but never for bounds."""
        if self.spec.integers:
            return np.abs(self.codes.enclosed[0]).max(axis=1)
        points = np.hstack([self.sample_points(2048), self.landmarks(4) if self.variables == 1 else self.peaks])
        values = np.abs(self.values(points)[0])
        if not values.max() <= self.format.largest:
            worst = points[:, np.nan_to_num(values, nan=np.inf).max(axis=0).argmax()]
            where = ", ".join(f"{name} = {x:.6g}" for name, x in zip(self.names, worst, strict=True))
            cause = f"the target is beyond the range of {self.format.name} at {where}"
            fits = self.format.name == "float32" and values.max() < 1e308
            fits = fits and np.abs([self.domain.low, self.domain.high]).max() < self.format.largest  # inf would grow
            hint = "narrow the domain" + ", or use dtype: float64" * bool(fits)
            raise InputError(cause, self.spec.place(self.spec.kind), hint)
        return values.max(axis=1).astype(float)
