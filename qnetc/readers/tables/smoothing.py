"""A cubic smoothing spline through noisy samples of one input, as its values at its knots.

It minimises Σ(y - f(x))² + λ∫f″², and generalised cross-validation chooses λ (Craven and Wahba, 1979). No bound
rests on this fit: a model stores the values, and its target is the natural spline through them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec.schema import Samples
from qnetc.errors import InputError, Place

_LEAST_KNOTS, _FIRST_BINS, _MOST_BINS = 4, 2**10, 2**30
_KNOTS_A_DEGREE = 4  # of freedom: with fewer, the knots would do the smoothing, and not the penalty
_STEPS_A_DECADE = 4
_CAUTION = 1.4  # what a degree of freedom costs in the first search (Kim and Gu, 2004)
_CLEAN = 10  # the fall of the score that shows samples so clean that the spline may follow nearly all
_MOST_NOTES = 6


def smoothed(samples: Samples, place: Place) -> Samples:
    """The one axis ascends, and may repeat. Columns on a logarithmic scale are smoothed in their logarithms."""
    grid = samples.grid
    is_log = np.isin(np.arange(len(samples.outputs)), list(grid.log_outputs))
    x = np.log(grid.axes[0]) if grid.log_inputs else grid.axes[0] / 2
    y = np.log(grid.values, out=grid.values.copy(), where=is_log)
    size = np.abs(y).max(axis=0) + np.finfo(float).tiny
    with np.errstate(all="ignore"):
        spline = _finest_needed((x - x[0]) / (x[-1] - x[0]), y / size)
        if spline is None:
            cause = f"a smoothing spline needs samples at {_LEAST_KNOTS} or more distinct points"
            raise InputError(cause, place, "use interpolation: linear")
        fitted, freedom = spline.fitted * size, spline.freedom
        values = np.exp(fitted[spline.rows], out=fitted[spline.rows], where=is_log)
    if not np.isfinite(values).all() or (values[:, is_log] == 0).any():
        raise InputError("the smoothing spline leaves the range of float64", place, "rescale the samples")
    for k, name in enumerate(samples.outputs[:_MOST_NOTES]):
        residuals = y[:, k] / size[k] - spline.fitted[:, k]
        worst = np.abs(residuals).argmax()
        note(
            f"smoothed {f'log({name})' if is_log[k] else name} to {freedom[k]:.1f} degrees of freedom; the residual is "
            f"{np.sqrt(np.mean(residuals**2)) * size[k]:.3g} rms, and {abs(residuals[worst]) * size[k]:.3g} at "
            f"{samples.inputs[0]} = {grid.axes[0][worst]:.6g}; the bound is against this spline, not the samples"
        )
        if values[:, k].min() < 0 < grid.values[:, k].min():
            note(f"the spline of {name} dips below zero, unlike its samples; `scale: {{{name}: log}}` keeps it above")
    return replace(samples, grid=replace(grid, axes=(grid.axes[0][spline.rows],), values=values))


def _finest_needed(x: np.ndarray, y: np.ndarray) -> "SmoothingSpline | None":
    """Knots far closer than the spline can bend only spoil the arithmetic, so they are added as they are needed."""
    spline, bins, distinct = None, _FIRST_BINS, len(np.unique(x))
    while bins <= _MOST_BINS and np.isfinite(x).all():
        rows = _knot_rows(x, bins)
        if len(rows) >= (1.5 * len(spline.rows) if spline else _LEAST_KNOTS) or spline and len(rows) == distinct:
            announce(f"smoothing on {len(rows):,} knots")
            spline = SmoothingSpline(x, y, rows)
            spline.cross_validate()
            if spline.freedom.max() * _KNOTS_A_DEGREE < len(rows) or 1.1 * len(rows) > distinct:
                break
        bins *= 4
    return spline


def _knot_rows(x: np.ndarray, bins: int) -> np.ndarray:
    """Both ends, and the first sample of each bin that is not within half a bin of the one before, or of the end."""
    rows = np.unique(np.floor(x * bins), return_index=True)[1]
    is_apart = (np.diff(x[rows], prepend=-1) * bins >= 0.5) & ((1 - x[rows]) * bins >= 0.5)
    return np.append(rows[is_apart], len(x) - 1)


class SmoothingSpline:
    """Natural splines with the knots x[rows], in a basis of B-splines, so that every matrix has seven diagonals."""

    fitted: np.ndarray  # as y
    freedom: np.ndarray  # the trace of the map from y to `fitted`, for each output

    def __init__(self, x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> None:
        from scipy import sparse  # slow to import, and only this fit needs them
        from scipy.interpolate import BSpline

        self.rows, self._y, n, h = rows, y, len(rows), np.diff(x[rows])
        t = np.pad(x[rows], 3, "edge")

        def difference(degree: int) -> Any:
            """From a spline's coefficients to its derivative's (de Boor, X(12))."""
            own = t[4 - degree : len(t) - 4 + degree]
            rate = degree / (own[degree:] - own[:-degree])
            return sparse.diags_array([-rate, rate], offsets=[0, 1], shape=(len(rate), len(rate) + 1))

        bends = sparse.csr_array(difference(2) @ difference(3))  # f″ at the knots
        natural = sparse.eye_array(n + 2, n, k=-1, format="lil")  # the outer coefficients make f″ = 0 at the ends
        first, last = bends[[0], :3].toarray()[0], bends[[n - 1], -3:].toarray()[0]
        natural[0, :2], natural[-1, -2:] = -first[1:] / first[0], -last[:2] / last[2]
        self._design, bends = BSpline.design_matrix(x, t, 3) @ natural.tocsr(), bends @ natural.tocsr()
        squares = sparse.diags_array([h / 6, (np.append(h, 0) + np.append(0, h)) / 3, h / 6], offsets=[-1, 0, 1])
        self._gram, self._penalty = _bands(self._design.T @ self._design), _bands(bends.T @ squares @ bends)
        # A straight line costs no penalty, so it is taken out, and loses no digit however large λ is.
        self._line = np.polynomial.polynomial.polyval(x, np.polynomial.polynomial.polyfit(x, y, 1)).T
        self._right = self._design.T @ (y - self._line)

    def solve(self, weight: float) -> tuple[np.ndarray, float]:
        """The fit for λ, and its degrees of freedom: tr(A⁻¹G) = d/dε log det(A + εG), taken by a complex step."""
        from scipy.linalg import lapack

        step = 1e-30
        system = self._gram * (1 + 1j * step) + weight * self._penalty
        factors, _, solution, _ = lapack.zgbsv(3, 3, system, self._right.astype(complex))
        return self._line + self._design @ solution.real, float((factors[6].imag / factors[6].real).sum() / step)

    def cross_validate(self) -> None:
        """The plain score may fall again where the spline chases two close samples, so a cautious one picks the dip."""
        count, ratios = len(self._y), self._gram[6] / self._penalty[6]
        least, most = np.log10([1e-3 * np.median(ratios), min(10.0 * count, 1e13 * ratios.min())])
        weights = np.logspace(most, least, max(round((most - least) * _STEPS_A_DECADE), 2))
        errors, freedoms = np.empty((len(weights), self._y.shape[1])), np.empty((len(weights), 1))
        for k, weight in enumerate(weights):
            fitted, freedoms[k] = self.solve(weight)
            errors[k] = ((self._y - fitted) ** 2).sum(axis=0) + 1e-30 * count
        plain, cautious = (errors / np.maximum(count - cost * freedoms, 0) ** 2 for cost in (1, _CAUTION))
        stops = np.vstack([~(plain[1:] < plain[:-1]), np.ones_like(errors[:1], bool)])
        starts = np.nan_to_num(cautious, nan=np.inf).argmin(axis=0)
        best = (stops & (np.arange(len(weights))[:, None] >= starts)).argmax(axis=0)
        gains = plain[starts, np.arange(len(best))] / plain[best, np.arange(len(best))]
        best = np.where((_CAUTION * freedoms[best, 0] > count) & (gains < _CLEAN), starts, best)
        self.fitted, self.freedom = np.empty_like(self._y), freedoms[best, 0]
        for k in np.unique(best):
            self.fitted[:, best == k] = self.solve(float(weights[k]))[0][:, best == k]


def _bands(matrix: Any) -> np.ndarray:
    """As LAPACK stores three diagonals on either side, with room for pivoting. Row 6 is the main one."""
    bands, n = np.zeros((10, matrix.shape[0])), matrix.shape[0]
    for k in range(-3, 4):
        bands[6 - k, max(k, 0) : n + min(k, 0)] = matrix.diagonal(k)
    return bands
