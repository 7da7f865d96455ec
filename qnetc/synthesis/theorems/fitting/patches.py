"""Theorem 4's approximation Σ ψₘ·Qₘ: overlapping trapezoids on an even grid, each with a local polynomial.

Along an axis of N steps, u = 3N·(x - low)/(high - low). Then ψₘ is 1 for |u - 3m| ≤ 1 and 0 for |u - 3m| ≥ 2, and Qₘ
is a polynomial in t, which runs from 0 to 1 over the part of ψₘ's support that lies in the domain.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError, values_at
from qnetc.targets import Target

_FEW_POINTS = 3000  # enough to steer by


def supports(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length, in u, of each trapezoid."""
    nodes = 3 * np.arange(steps + 1)
    starts = np.maximum(nodes - 2, 0)
    return starts, np.minimum(nodes + 2, 3 * steps) - starts


@dataclass(frozen=True, eq=False)
class Patches:
    steps: tuple[int, ...]  # N along each axis: powers of two
    powers: np.ndarray  # [terms, variables]
    coefficients: np.ndarray  # [outputs, terms, trapezoids along each axis…]

    @property
    def degree(self) -> int:
        return int(self.powers.max())

    @property
    def terms(self) -> int:
        return self.coefficients.size

    def at(self, scaled: np.ndarray) -> np.ndarray:
        sides = []
        for steps, x in zip(self.steps, scaled, strict=True):
            u, (starts, lengths) = (x + 1) * 1.5 * steps, supports(steps)
            pair = np.minimum(u // 3, steps - 1).astype(int) + np.arange(2)[:, None]
            sides.append([(m, np.clip(2 - np.abs(u - 3 * m), 0, 1), (u - starts[m]) / lengths[m]) for m in pair])
        total = np.zeros((len(self.coefficients), scaled.shape[1]))
        for corner in itertools.product(*sides):
            cells, psi, t = map(np.array, zip(*corner, strict=True))
            on = np.flatnonzero(psi.all(axis=0))
            terms = self.coefficients[(..., *cells[:, on])] * _monomials(self.powers, t[:, on])
            total[:, on] += psi[:, on].prod(axis=0) * terms.sum(axis=1)
        return total


def _monomials(powers: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.prod([np.vander(own, powers.max() + 1, True).T[p] for own, p in zip(t, powers.T, strict=True)], axis=0)


def fit_patches(target: Target, survey: Survey, degrees: Sequence[int], most: int) -> Patches:
    """The fit of the fewest terms, of any of the total degrees. An axis is halved at a time, where that helps most."""
    d, best, needed, count = target.variables, None, [], survey.points.shape[1]
    few = survey.subset(np.arange(0, count, 1 + count // _FEW_POINTS))
    for degree in degrees:
        powers = np.array([p for p in np.ndindex((degree + 1,) * d) if sum(p) <= degree])
        options, each = [(1,) * d], len(survey.values) * len(powers)
        predicted = each * 2.0**d
        while options := [own for own in options if each * _cells(own) <= (best.terms - 1 if best else most)]:
            announce(f"fitting {each * _cells(options[0]):,} terms of degree {degree}")
            fits = [_fit(target, survey, steps, powers) for steps in options]
            found, fitted = min(((fit, fit.at(few.scaled)) for fit in fits), key=lambda pair: _mean(few, pair[1]))
            if (ratio := few.ratio(fitted)) <= 1 and (ratio := survey.ratio(found.at(survey.scaled))) <= 1:
                best = found
                break
            options = [tuple(n * (1 + (j == k)) for j, n in enumerate(found.steps)) for k in range(d)]
            predicted = found.terms * min(ratio, 1e50) ** (d / (degree + 1))  # at best, error ∝ N^-(degree + 1)
        needed.append(predicted)
    if best is None:
        raise TooLargeError(min(needed), most, "terms")
    return best


def _cells(steps: tuple[int, ...]) -> int:
    return math.prod(n + 1 for n in steps)


def _mean(survey: Survey, fitted: np.ndarray) -> float:
    return float(np.square((fitted - survey.values) / survey.room).mean())


def _fit(target: Target, survey: Survey, steps: tuple[int, ...], powers: np.ndarray) -> Patches:
    """Each Qₘ is a truncated Chebyshev series. It stands in for Taylor's, which samples and kinks do not have."""
    d, degree = len(steps), int(powers.max())
    count = degree + (2 if d > 2 else 4)
    angles = np.pi * (np.arange(count) + 0.5) / count
    axes = []
    for n, low, high in zip(steps, survey.low[:, 0], survey.high[:, 0], strict=True):
        starts, lengths = supports(n)
        axes.append(low + (starts + lengths * (1 + np.cos(angles[:, None])) / 2).ravel() / (3 * n) * (high - low))
    values = values_at(target, np.array(np.meshgrid(*axes, indexing="ij")))
    series = values.reshape(len(values), *(size for n in steps for size in (count, n + 1)))
    series = series.transpose(0, *range(1, 2 * d + 1, 2), *range(2, 2 * d + 1, 2))
    to_series = np.cos(np.arange(degree + 1)[:, None] * angles) * (2 - (np.arange(degree + 1) == 0))[:, None] / count
    to_powers = np.zeros((degree + 1, degree + 1))
    for n in range(degree + 1):
        to_powers[: n + 1, n] = np.polynomial.Chebyshev.basis(n, [0, 1]).convert(kind=np.polynomial.Polynomial).coef
    kept = np.indices((degree + 1,) * d).sum(axis=0) <= degree
    series = _along_axes(to_series, series, d) * kept.reshape(kept.shape + (1,) * d)
    return Patches(steps, powers, _along_axes(to_powers, series, d)[(slice(None), *powers.T)])


def _along_axes(matrix: np.ndarray, array: np.ndarray, d: int) -> np.ndarray:
    for axis in range(1, d + 1):
        array = np.moveaxis(np.einsum("ij,...j->...i", matrix, np.moveaxis(array, axis, -1)), -1, axis)
    return array
