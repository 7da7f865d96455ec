"""The Bernstein polynomial Bₙ = Σ f(k/n)·C(n, k)·tᵏ(1 - t)ⁿ⁻ᵏ of the least n that meets a tolerance."""

import math

import numpy as np
from flint import fmpq, fmpq_poly

from qnetc.core.formula.polynomials import from_chebyshev
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError, values_at
from qnetc.targets import Target

_MOST_EXACT_DEGREE = 128  # beyond it, finding all n roots is slow, and nearly all of them only reproduce rounding
_MOST_POINTS = 1500


def _nodes(target: Target, survey: Survey, n: int) -> np.ndarray:
    return values_at(target, np.linspace(survey.low[0], survey.high[0], n + 1, axis=1))


def _at(nodes: np.ndarray, t: np.ndarray) -> np.ndarray:
    from scipy.special import gammaln, xlog1py, xlogy  # slow to import, and only this method needs it

    n = nodes.shape[1] - 1
    k = np.arange(n + 1)[:, None]
    basis = np.exp(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + xlogy(k, t) + xlog1py(n - k, -t))
    return np.einsum("ok,kp->op", nodes, basis / basis.sum(axis=0))


def least_order(target: Target, survey: Survey, most: int) -> int:
    """By doubling, then bisection."""
    count = survey.points.shape[1]
    worst = np.abs(np.diff(np.diff(survey.values) / np.diff(survey.points))).max(axis=0).argsort()[-16:] + 1  # kinks
    survey = survey.subset(np.union1d(np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int), worst))
    t = np.clip(survey.scaled[0] / 2 + 0.5, 0, 1)

    def ratio(n: int) -> float:
        announce(f"trying the Bernstein polynomial of order {n:,}")
        return survey.ratio(_at(_nodes(target, survey, n), t))

    enough, before = 1, math.inf
    while (now := ratio(enough)) > 1:
        if enough >= most:  # the error goes as 1/n for a smooth function, and as 1/√n at a kink
            rate = min(max(math.log2(before / now), 0.5), 1)
            raise TooLargeError(enough * min(now, 1e100) ** (1 / rate), most, "nodes")
        enough, before = 2 * enough, now
    too_few = enough // 2
    while enough - too_few > 1:
        middle = (enough + too_few) // 2
        too_few, enough = (too_few, middle) if ratio(middle) <= 1 else (middle, enough)
    return enough


def bernstein_polynomials(target: Target, survey: Survey, n: int) -> list[fmpq_poly]:
    """Bₙ of each output, in the target's variable."""
    low, high = rational(survey.low[0, 0]), rational(survey.high[0, 0])
    t, nodes = fmpq_poly([-low, 1]) / (high - low), _nodes(target, survey, n)
    if n <= _MOST_EXACT_DEGREE and not target.is_polynomial:  # Bₙ keeps a polynomial's degree, as the series will
        return [_exact(own)(t) for own in nodes]
    count = min(n + 1, math.ceil(12 * math.sqrt(n)))  # the Chebyshev coefficients of Bₙ fall as exp(-k²/2n)
    angles = np.pi * (np.arange(count) + 0.5) / count
    series = np.einsum("op,kp->ok", _at(nodes, np.cos(angles) / 2 + 0.5), np.cos(np.arange(count)[:, None] * angles))
    series *= (2 - (np.arange(count) == 0)) / count
    tails = np.cumsum(np.abs(series[:, ::-1]), axis=1)[:, ::-1]
    kept = (tails > survey.room.min(axis=1, keepdims=True) / 1000).sum(axis=1)
    return [from_chebyshev([*map(rational, own[: max(m, 1)])])(2 * t - 1) for own, m in zip(series, kept, strict=True)]


def _exact(nodes: np.ndarray) -> fmpq_poly:
    """The coefficient of tᵏ is C(n, k) times the k-th difference of the values, which are cut to 32 bits."""
    n, quantum = len(nodes) - 1, math.frexp(np.abs(nodes).max())[1] - 32
    differences, coefficients = [round(math.ldexp(value, -quantum)) for value in nodes], []
    for k in range(n + 1):
        coefficients.append(math.comb(n, k) * differences[0])
        differences = [b - a for a, b in zip(differences, differences[1:], strict=False)]
    return fmpq_poly(coefficients) * fmpq(2) ** quantum
