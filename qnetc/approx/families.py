"""The families of atoms that `pursuit` chooses from. Each atom has one parameter for each variable, and one more."""

import itertools

import numpy as np
from scipy.special import expit

BASE_FREQUENCY = np.pi / 2  # a period is twice the box, so the target need not be periodic


def _widths(rng: np.random.Generator, least: np.ndarray, most: float) -> np.ndarray:
    """Log-uniform, with more weight on the wide ones."""
    return most * np.minimum(least / most, 1) ** (rng.random(len(least)) ** 1.5)


class Bumps:
    """max(1 - |t - centre|²/radius², 0)⁴, as (centre…, radius)."""

    unit = "modules"

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        radii = _widths(rng, 6 * gaps, 4.0 * len(sites) ** 0.5)
        fresh = np.column_stack([(sites + rng.normal(size=sites.shape) * radii / 8).T, radii])
        return np.vstack([fresh, _nudged(rng, chosen, 0.04)])

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray:
        squares = sum((t[k] - atoms[:, k, None]) ** 2 for k in range(len(t)))
        return np.square(np.square(np.maximum(1 - squares / atoms[:, -1:] ** 2, 0)))


class Sigmoids:
    """σ((centre - t)/width) in one variable, as (centre, width)."""

    unit = "sigmoids"

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        widths = _widths(rng, gaps, 1.5)
        fresh = np.column_stack([sites[0] + rng.normal(size=len(gaps)) * widths, widths])
        return np.vstack([fresh, _nudged(rng, chosen, 0.2)])

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray:
        return expit((atoms[:, :1] - t[0]) / atoms[:, 1:])


def _nudged(rng: np.random.Generator, atoms: np.ndarray, step: float) -> np.ndarray:
    """Copies of (centre…, width) a little way off."""
    copies = atoms.repeat(max(1, 200 // (len(atoms) + 1)), axis=0)
    return copies + copies[:, -1:] * np.clip(rng.normal(size=copies.shape), -3, 3) * step


class Cosines:
    """cos(BASE_FREQUENCY·k·t - q·π/2), as (k…, q): k is whole, with a positive first entry, and q is 0 or 1."""

    unit = "cosines"

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The lowest frequencies, and those of products: cos a·cos b = (cos(a + b) + cos(a - b))/2."""
        d, count = len(sites), len(gaps) // 3
        reach = max(int(count ** (1 / d) / 2), 1)
        lowest = np.array(list(itertools.product(range(-reach, reach + 1), repeat=d)))
        known = np.vstack([np.eye(d), chosen[:, :-1]])
        a, b = known[rng.integers(len(known), size=(2, 2 * count))]
        b[:count] = np.eye(d)[rng.integers(d, size=count)]
        k = np.vstack([lowest, a + b * rng.choice([-1, 1], (2 * count, 1))])
        k = k[k.any(axis=1)]
        k = np.unique(k * np.sign(k[np.arange(len(k)), (k != 0).argmax(axis=1)])[:, None] + 0.0, axis=0)
        return np.vstack([np.column_stack([k, np.full(len(k), q)]) for q in (0.0, 1.0)])

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray:
        return np.cos(BASE_FREQUENCY * np.einsum("ak,kn->an", atoms[:, :-1], t) - atoms[:, -1:] * (np.pi / 2))
