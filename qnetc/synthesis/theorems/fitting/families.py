"""The families of atoms that `pursuit` chooses from. Each atom has one parameter for each variable, and one more."""

import numpy as np

from qnetc.synthesis.theorems.fitting.pursuit import Family

BASE_FREQUENCY = np.pi / 2  # a period is twice the box, so the target need not be periodic


def _widths(rng: np.random.Generator, least: np.ndarray, most: float) -> np.ndarray:
    """Log-uniform, with more weight on the wide ones."""
    return most * np.minimum(least / most, 1) ** (rng.random(len(least)) ** 1.5)


class Bumps(Family):
    """max(1 - |t - centre|²/radius², 0)⁴, as (centre…, radius)."""

    unit = "modules"

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        radii = _widths(rng, 6 * gaps, 4.0 * len(sites) ** 0.5)
        fresh = np.column_stack([(sites + rng.normal(size=sites.shape) * radii / 8).T, radii])
        return np.vstack([fresh, _nudged(rng, chosen, 0.04)])

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray:
        squares = sum((t[k] - atoms[:, k, None]) ** 2 for k in range(len(t)))
        return np.square(np.square(np.maximum(1 - squares / atoms[:, -1:] ** 2, 0)))


class Sigmoids(Family):
    """σ((centre - t)/width) in one variable, as (centre, width)."""

    unit = "sigmoids"

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        widths = _widths(rng, gaps, 1.5)
        fresh = np.column_stack([sites[0] + rng.normal(size=len(gaps)) * widths, widths])
        return np.vstack([fresh, _nudged(rng, chosen, 0.2)])

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray:
        return (1 + np.tanh((atoms[:, :1] - t[0]) / atoms[:, 1:] / 2)) / 2


def _nudged(rng: np.random.Generator, atoms: np.ndarray, step: float) -> np.ndarray:
    """Copies of (centre…, width) a little way off."""
    copies = atoms.repeat(max(1, 200 // (len(atoms) + 1)), axis=0)
    return copies + copies[:, -1:] * np.clip(rng.normal(size=copies.shape), -3, 3) * step


class Cosines(Family):
    """cos(BASE_FREQUENCY·j·v·t - q·π/2), as (j·v…, q): j is whole, q is 0 or 1, and the direction v has Σ|vₖ| = 1."""

    unit = "cosines"

    def propose(self, rng: np.random.Generator, chosen: np.ndarray, sites: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The next harmonics of the directions in use, and some of other directions with small whole slopes."""
        d, count = len(sites), len(gaps) // 2
        harmonics, directions = harmonics_and_directions(chosen)
        frequencies = []
        for v in np.unique(directions, axis=0):
            highest = harmonics[(directions == v).all(axis=1)].max()
            frequencies.append(np.arange(1, 1.5 * highest + 4)[:, None] * v)
        k = np.rint(rng.uniform(-1, 1, (count, d)) * rng.uniform(1, 4 + len(chosen) / 16, (count, 1)))
        k = np.vstack([np.eye(d), k[k.any(axis=1)]])
        k *= np.sign(k[np.arange(len(k)), (k != 0).argmax(axis=1)])[:, None]
        j = np.ceil((harmonics.max(initial=8) + 4) ** rng.uniform(-0.2, 1, (len(k), 1)))
        frequencies.append(j * harmonics_and_directions(np.column_stack([k, j]))[1])
        every = np.unique(np.vstack(frequencies), axis=0)
        return np.vstack([np.column_stack([every, np.full(len(every), q)]) for q in (0.0, 1.0)])

    def at(self, atoms: np.ndarray, t: np.ndarray) -> np.ndarray:
        return np.cos(BASE_FREQUENCY * np.einsum("ak,kn->an", atoms[:, :-1], t) - atoms[:, -1:] * (np.pi / 2))

    def kinds(self, atoms: np.ndarray) -> np.ndarray:
        return np.unique(harmonics_and_directions(atoms)[1], axis=0, return_inverse=True)[1].ravel()


def harmonics_and_directions(cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The j and v of each. Directions are rounded, so that equal ones compare equal."""
    lengths = np.abs(cosines[:, :-1]).sum(axis=1)
    return np.rint(lengths), np.round(cosines[:, :-1] / lengths[:, None], 9) + 0.0
