"""The minimax polynomial of least degree that meets an allowance, by Remez's exchange on a Chebyshev grid."""

import numpy as np
from flint import fmpq_poly

from qnetc.core.formula.polynomials import from_chebyshev
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas

MAX_DEGREE = 1000


def least_degree(
    atlas: Atlas, output: int, low: float, high: float, allowance: Allowance, most: float = MAX_DEGREE
) -> fmpq_poly:
    """If no degree up to the limit will do, or none does better, the best that was found."""
    work = atlas.format.work
    for size in 4 ** np.arange(5, 8):
        angles = np.arccos(work(-1)) * np.arange(size + 1) / size
        x = np.clip((work(high) + low) / 2 + (work(high) - low) / 2 * np.cos(angles), low, high)
        f = atlas.values(x[None])[0][output]
        series = np.fft.rfft(np.concatenate([f, f[-2:0:-1]])).real / size
        series[0] /= 2
        allowed = np.maximum(allowance.at(np.abs(f)), atlas.format.unit * np.abs(f).max() / 4 + atlas.format.tiny)
        tails = np.cumsum(np.abs(series[::-1]))[::-1][1:]
        enough = int(np.argmax(np.append(tails <= allowed.min(), True)))
        if enough * 16 <= size and len(atlas.axes[0].starts) * 4 <= size:
            break
    series = np.where(np.abs(series) < allowed.min() / 1000 / len(series) ** 0.5, 0, series)  # keeps a symmetry exact

    def attempt(degree: int) -> tuple[np.ndarray, float]:
        announce(f"fitting a polynomial of degree {degree:,}")
        padded = np.concatenate([series[: degree + 1], np.zeros(size - degree, work)])
        rest = f - (np.fft.rfft(np.concatenate([padded, padded[-2:0:-1]])).real + padded[0]) / 2
        correction, ratio = _remez(
            angles.astype(float), (rest / allowed).astype(float), (1 / allowed).astype(float), degree
        )
        odd = np.arange(degree + 1) % 2
        absent = [not series[parity::2].any() and np.allclose(allowed, allowed[::-1], 1e-6, 0) for parity in (0, 1)]
        return series[: degree + 1] + np.where(np.array(absent)[odd], 0, correction), ratio

    # No polynomial does much better than the first coefficient that it leaves out.
    failing = int(np.flatnonzero(np.append(True, np.abs(series[1:]) * np.pi / 4 > allowed.max()))[-1]) - 1
    meeting = int(min(enough, most, MAX_DEGREE, int(size) // 8))
    best = attempt(meeting)
    while meeting - failing > 1 and best[1] <= 1:
        degree = (max(failing, -1) + meeting) // 2
        if (found := attempt(degree))[1] <= 1:
            best, meeting = found, degree
        else:
            failing = degree
    centre, radius = (rational(high) + rational(low)) / 2, (rational(high) - rational(low)) / 2
    return from_chebyshev([rational(c) for c in best[0]])(fmpq_poly([-centre / radius, 1 / radius]))


def _remez(angles: np.ndarray, target: np.ndarray, weight: np.ndarray, degree: int) -> tuple[np.ndarray, float]:
    """Chebyshev coefficients c that minimize max |target - weight·Σ c·T|, and that maximum."""
    scale = weight.max()
    basis = np.cos(angles[:, None] * np.arange(degree + 1)) * (weight / scale)[:, None]
    best, error = (np.zeros(degree + 1), float(np.abs(target).max())), target
    for _ in range(25):
        reference = _alternating_extremes(error, degree + 2)
        system = np.column_stack([basis[reference], (-1.0) ** np.arange(degree + 2)])
        *c, level = np.linalg.solve(system, target[reference])
        error = target - basis @ c
        if (largest := float(np.abs(error).max())) < best[1]:
            best = np.array(c) / scale, largest
        if largest <= 1.002 * abs(level) or abs(level) > 1.5:
            break
    return best


def _alternating_extremes(error: np.ndarray, count: int) -> np.ndarray:
    runs = np.split(np.arange(len(error)), np.flatnonzero(np.diff(error >= 0)) + 1)
    peaks = [int(run[np.abs(error[run]).argmax()]) for run in runs]
    if len(peaks) < count:  # start from the extremes of the next Chebyshev polynomial, nudged off their symmetry
        return np.linspace(0, len(error) - 2, count).astype(int)
    while len(peaks) > count:
        weakest = int(np.abs(error[peaks]).argmin())
        if len(peaks) == count + 1 or weakest in (0, len(peaks) - 1):
            del peaks[0 if abs(error[peaks[0]]) < abs(error[peaks[-1]]) else -1]
        else:
            first = weakest - (abs(error[peaks[weakest - 1]]) < abs(error[peaks[weakest + 1]]))
            del peaks[first : first + 2]
    return np.array(peaks)
