"""How densely the cells of one degree must lie. The fewest cells have equal errors (de Boor's equidistribution)."""

from dataclasses import dataclass

import numpy as np

from qnetc.synthesis.fitting.bisection import Fitter, HalvedCells, ends_of

_MOST_LEVELLED_CELLS, _LEVELLINGS = 200, 5
_MOST_REFINED_CELLS, _ROUNDS, _WINDOWS = 160, 4, 4


@dataclass(frozen=True, eq=False)
class Density:
    """`needed` counts the cells from the low end to each of the `edges`, as a real number. It is linear between them.

    So a cell from a to b will do if needed(b) - needed(a) is at most 1.
    """

    degree: int
    edges: np.ndarray
    needed: np.ndarray

    @property
    def total(self) -> float:
        return float(self.needed[-1])

    def even_points(self, steps: int, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
        """From low to high, in steps that each need as many cells."""
        low, high = max(low, self.edges[0]), min(high, self.edges[-1])
        first, last = np.interp([low, high], self.edges, self.needed)
        inner = np.linspace(first, last, steps + 1)[1:-1]
        return np.concatenate([[low], np.clip(np.interp(inner, self.needed, self.edges), low, high), [high]])

    def corrected(self, starts: np.ndarray, ratios: np.ndarray) -> "Density":
        """Denser in those cells whose error is a ratio above 1 of what is allowed."""
        points = np.append(starts.astype(float), self.edges[-1])
        had = np.maximum(np.diff(np.interp(points, self.edges, self.needed)), 1e-9)
        true = np.minimum(1.2 * ratios ** (1 / (self.degree + 1)), 4)
        return self.scaled(points, np.where(ratios > 1, np.maximum(true / had, 1), 1))

    def scaled(self, points: np.ndarray, factors: np.ndarray) -> "Density":
        """By one factor for each step of the points."""
        edges = np.union1d(points, self.edges)
        step = np.clip(np.searchsorted(points, edges[:-1], "right") - 1, 0, len(factors) - 1)
        shares = np.diff(np.interp(edges, self.edges, self.needed)) * factors[step]
        return Density(self.degree, edges, np.append(0, np.cumsum(shares)))

    def starts(self, fitter: Fitter, load: float) -> np.ndarray:
        """The fewest cells that each take at most `load` of what one can, with one starting at every break."""
        ends = np.concatenate([[fitter.low], fitter.breaks, [fitter.high]])
        counts = np.maximum(np.ceil(np.diff(np.interp(ends, self.edges, self.needed)) / load), 1).astype(int)
        points = np.concatenate(
            [self.even_points(n, a, b)[:-1] for n, a, b in zip(counts, ends[:-1], ends[1:], strict=True)]
        )
        is_kept = (np.abs(points) >= fitter.format.tiny) | np.isin(points, ends)
        return np.unique(np.where(is_kept, points, 0).astype(fitter.format.dtype))


def density_of(fitter: Fitter, leaves: HalvedCells) -> Density:
    """Halving gives the density within a factor of two. Where cells are few, each matters, so it is refined."""
    edges = np.append(leaves.starts.astype(float), fitter.high)
    branch = np.searchsorted(fitter.breaks, leaves.starts, "right")
    is_shared = np.bincount(branch)[branch] > 1  # a branch that fits in one cell needs no other than its break gives
    shares = np.where(is_shared, np.clip(np.nan_to_num(np.diff(edges) / leaves.widths, nan=1), 0.1, 1), 1e-6)
    density = Density(leaves.degree, edges, np.append(0, np.cumsum(shares)))
    for _ in range(_ROUNDS * (is_shared.any() and len(shares) <= _MOST_REFINED_CELLS)):
        density = _refined(fitter, density)
    return density


def _refined(fitter: Fitter, density: Density) -> Density:
    """Overlapping cells of load 1 are fitted. Error grows as width^(degree + 1), which gives the true load of each."""
    format, steps = fitter.format, max(round(density.total * _WINDOWS), _WINDOWS)
    points = density.even_points(steps)
    starts, ends = points[:-_WINDOWS].astype(format.dtype), points[_WINDOWS:].astype(format.dtype)
    ratios = fitter.ratios(starts, np.maximum(format.before(ends), starts), density.degree)
    is_whole = np.searchsorted(fitter.breaks, starts, "right") == np.searchsorted(fitter.breaks, ends, "right")
    loads = np.clip(ratios ** (1 / (density.degree + 1)), 0.5, 2) / (_WINDOWS * density.total / steps)
    window = np.ones(_WINDOWS)
    factors = np.exp(np.convolve(np.log(loads) * is_whole, window) / np.maximum(np.convolve(is_whole, window), 1))
    return density.scaled(points, factors)


def fewest_starts(fitter: Fitter, leaves: HalvedCells, density: Density) -> np.ndarray:
    """Cells that are known to fit, and whose errors are nearly equal. Error grows as width^(degree + 1)."""
    fewest, is_short = leaves.starts, len(leaves.starts) <= _MOST_LEVELLED_CELLS
    for attempt in range(_LEVELLINGS if is_short else 1):
        starts = density.starts(fitter, 0.995 if is_short else 0.8)
        if len(starts) >= len(fewest) and attempt:
            break
        ratios = fitter.ratios(starts, ends_of(starts, fitter), leaves.degree)
        fewest = starts if ratios.max() <= 1 and len(starts) < len(fewest) else fewest
        points = np.append(starts.astype(float), fitter.high)
        loads = np.maximum(np.diff(np.interp(points, density.edges, density.needed)), 1e-9)
        density = density.scaled(points, np.clip(ratios ** (1 / (leaves.degree + 1)) / loads, 0.5, 2))
    return fewest
