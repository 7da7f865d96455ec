"""A short sum of atoms from a family, chosen one by one for the least squared error.

Products are taken by `einsum` and not by BLAS, whose rounding depends on the number of threads.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError

_PROPOSALS, _FIRST_BUDGET, _GROWTH, _WORST_POINTS = 600, 8, 1.5, 48
_NEW_KIND_DISCOUNT = 0.05
_LEAST_GAP = 1e-9  # t cannot resolve much less


class Family(Protocol):
    """An atom is a row of parameters, and a function on [-1, 1]^d of magnitude at most 1."""

    unit: str  # what to call atoms

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """New atoms, given some places [d, n] where the error is large and the spacing of the points there."""

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray: ...

    def kinds(self, atoms: np.ndarray) -> np.ndarray:
        """A label for each atom. Atoms of one kind share their cost, so a new kind must gain far more to be chosen."""
        return np.zeros(len(atoms), int)


@dataclass(frozen=True, eq=False)
class Combination:
    """level + Σ weight·atom."""

    family: Family
    atoms: np.ndarray
    weights: np.ndarray
    level: float

    def at(self, t: np.ndarray) -> np.ndarray:
        parts = np.array_split(t, 1 + t.shape[1] // 4096, axis=1)
        return self.level + np.hstack([np.einsum("a,an", self.weights, self.family.at(self.atoms, p)) for p in parts])


def pursue(survey: Survey, family: Family, most: int, heavy: float = 16.0) -> Combination:
    """For one output. Each round starts afresh from the last one's atoms and new ones, with a larger budget.

    A weight of `heavy` times the target's size is penalized like an error that fills the room: large weights that
    cancel magnify rounding, and are slow to prove.
    """
    rng, t = np.random.default_rng(0), survey.scaled
    d, n = t.shape
    gaps = np.maximum(np.gradient(t[0]), _LEAST_GAP) if d == 1 else np.full(n, 2 * n ** (-1 / d))
    order, worst, history = rng.permutation(n), np.empty(0, int), list[tuple[int, float]]()
    atoms, errors, budget = np.empty((0, d + 1)), np.abs(survey.values) / survey.room, _FIRST_BUDGET
    heavy *= float(np.abs(survey.values).max() + survey.room.min())
    while True:
        announce(f"fitting up to {budget} {family.unit}")
        odds = (errors + 1e-9) ** 2 * (1 if survey.shares is None else survey.shares)
        sites = rng.choice(n, _PROPOSALS, p=odds / odds.sum())
        atoms = np.unique(np.vstack([atoms, family.propose(rng, atoms, t[:, sites], gaps[sites])]), axis=0)
        training = survey.subset(np.concatenate([order[: 700 * d + 8 * budget], worst]))
        found = _select(training, family, atoms, budget, heavy, 0.97 ** len(history))
        fitted = found.at(t)
        if (ratio := survey.ratio(fitted)) <= 1:
            return found
        history.append((budget, ratio))
        needed = _extrapolated(history)
        if (budget == most and (ratio > 1.5 or history[-2][0] == most)) or (budget > most / 4 and needed > 20 * most):
            raise TooLargeError(needed, most, family.unit)
        atoms, errors = found.atoms, np.abs(fitted - survey.values) / survey.room
        if survey.shares is None:
            over = np.flatnonzero(errors > max(1, ratio / 2) * 0.999)
            worst = np.concatenate([worst, [errors.argmax()], rng.permutation(over)[:_WORST_POINTS]])
        budget, heavy = min(math.ceil(budget * _GROWTH), most), heavy * 1.2


def _extrapolated(history: list[tuple[int, float]]) -> float:
    """The size at which the error would fit, if it went on falling as a power of the size."""
    (first, before), (last, now) = history[max(len(history) - 4, 0)], history[-1]
    rate = math.log(before / now) / math.log(last / first) if last > first else 0
    return last * min(now, 1e100) ** (1 / max(rate, 0.5))


def _select(survey: Survey, family: Family, atoms: np.ndarray, budget: int, heavy: float, goal: float) -> Combination:
    """Orthogonal least squares with a ridge: a Cholesky factorization of the Gram matrix, pivoted by the gain."""
    n = len(survey.values)
    scale = np.sqrt(1 / n if survey.shares is None else survey.shares) / survey.room
    basis = np.vstack([np.ones(n), family.at(atoms, survey.scaled)])
    weighted = basis * scale
    norms = np.einsum("an,an->a", weighted, weighted)
    ridge = np.maximum(heavy**-2.0, 1e-12 * norms) * (np.arange(len(basis)) > 0)
    norms, correlations = norms + ridge, np.einsum("an,n", weighted, survey.values * scale)
    factor, inverse = np.zeros((budget + 1, len(basis))), np.eye(budget + 1)
    chosen, weights = list[int](), np.zeros(budget + 1)
    kinds, discount = np.append(-1, family.kinds(atoms)), np.full(len(basis), _NEW_KIND_DISCOUNT)
    for k in range(min(budget + 1, len(basis))):
        gains = discount * correlations**2 / np.maximum(norms, ridge + 1e-300)
        gains[chosen] = -1
        j = int(gains.argmax()) if k else 0
        chosen.append(j)
        discount[kinds == kinds[j]] = 1
        pivot, earlier = math.sqrt(max(norms[j], ridge[j])), factor[:k, j]
        factor[k] = (np.einsum("an,n", weighted, weighted[j]) - np.einsum("k,ka", earlier, factor[:k])) / pivot
        inverse[k] = (inverse[k] - np.einsum("k,ka", earlier, inverse[:k])) / pivot
        step = correlations[j] / pivot
        weights += step * inverse[k]
        norms, correlations = norms - factor[k] ** 2, correlations - step * factor[k]
        if (k < 32 or k % 4 == 0) and survey.ratio(np.einsum("a,an", weights[: k + 1], basis[chosen])) <= goal:
            break
    return Combination(family, atoms[np.array(chosen[1:], int) - 1], weights[1 : len(chosen)], float(weights[0]))
