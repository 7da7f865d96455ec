"""A stand-in for a callable: a grid of cells, which are cut at a break or halved until a polynomial fits in each.

A polynomial must also fit every witness in its cell. Those are the points of a first look at the whole domain, the
worst node of each fit that failed, and the points of any later check, so a peak that was seen once is never lost.
"""

import math
from dataclasses import replace

import numpy as np

from qnetc.callables.accuracy import accuracy_for
from qnetc.callables.breaks import Break, find_break
from qnetc.callables.calls import error_at, unresolved
from qnetc.callables.chebyshev import Fits, fit_boxes
from qnetc.callables.points import between, calls_and_domain, first_look
from qnetc.core.notes import note
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Spec, limits
from qnetc.core.spec.schema import StandIn
from qnetc.core.targets.kinds.stand_in import atlas_of, cell_ends

_MARGIN = 1.5  # a cell's distance from the callable, over the largest that was seen
_FIRST_CELLS = (32, 4, 2)  # along each axis, by the number of variables
_LEAST_GAIN = 16  # of a halving; with less, a cell is stubborn, and may hold noise or a break
_STEPS_A_GAP = 3  # between two nodes, where a cell is looked at more closely
_MOST_HIDDEN = 4  # the error between a cell's nodes, over that at them
_PROBES, _PROBE_WIDTH = (0.382, 0.854, 0.146, 0.618), 2.0**-10  # as shares of a cell


class Sampler:
    def __init__(self, spec: Spec) -> None:
        self._spec, self.rng = spec, np.random.default_rng(0)
        self.calls, self.domain = calls_and_domain(spec)
        self._format, self._variables = self.domain.format, len(spec.inputs)
        self._points = first_look(self.domain, self.rng)
        self._values = self.calls(self._points)
        self._accuracy = accuracy_for(spec, self._points, self._values)
        self._require_repeatable()
        self._start()

    def _start(self) -> None:
        self._edges, self._breaks = self._first_edges(), list[float]()
        self._fits = self._fit(self.cells())
        self._before = np.zeros_like(self._fits.error)  # the error of the cell that each was cut from
        self._noise = np.zeros_like(self._fits.error)
        self._is_combed = np.zeros(math.prod(self._shape), bool)  # by `_look_between_nodes`

    def add_witnesses(self, points: np.ndarray, values: np.ndarray) -> None:
        self._points, self._values = np.hstack([self._points, points]), np.hstack([self._values, values])

    def cells(self) -> Boxes:
        index = np.indices(self._shape).reshape(self._variables, -1)
        low = [edges[own] for edges, own in zip(self._edges, index, strict=True)]
        high = [cell_ends(edges, self._format)[own] for edges, own in zip(self._edges, index, strict=True)]
        return Boxes(np.array(low), np.array(high), self._format)

    def stand_in(self) -> StandIn:
        """Refined until every cell will do."""
        unchecked = np.ones(math.prod(self._shape), bool)
        while True:
            self._hear_witnesses(unchecked)
            is_stubborn = (self._fits.error > self._before / _LEAST_GAIN) & (self._excess(False) > 1)
            self._measure_noise(np.flatnonzero(unchecked & (self._excess(is_stubborn) * is_stubborn > 1).any(axis=0)))
            excess = self._excess(is_stubborn).max(axis=0)
            if not (excess > 1).any():
                if (unchecked := self._look_between_nodes(excess)).any():
                    continue
                if self.calls.least_size:
                    note("the callable jumps among the subnormal numbers: each counts as the nearest normal one")
                return self._as_it_stands()
            worst = self._fits.worst[:, excess > 1]
            self.add_witnesses(worst, self.calls(worst))
            new_edges = self._new_edges(excess, is_stubborn.any(axis=0))
            if not self.calls.least_size and any(map(self._is_among_subnormals, self._breaks)):
                return self._without_subnormals()
            unchecked = self._cut(new_edges, excess)

    def _is_among_subnormals(self, at: float) -> bool:
        return 0 < abs(at) < self._format.tiny and at != self._format.after(0.0)

    def _without_subnormals(self) -> StandIn:
        """Underflow moves the jump of x/2 > 0 just past 0. A graph can compare with 0, but with no subnormal number."""
        self.calls.least_size = self._format.tiny
        self._values = self.calls(self._points)
        self._start()
        return self.stand_in()

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(len(edges) - 1 for edges in self._edges)

    def _fit(self, boxes: Boxes) -> Fits:
        return fit_boxes(self.calls, boxes, self._accuracy.degree)

    def _as_it_stands(self) -> StandIn:
        fits, breaks = self._fits, np.unique(self._breaks if self._variables == 1 else [])
        distances = _MARGIN * fits.error
        return StandIn(self.calls.outputs, tuple(self._edges), fits.coefficients, distances, breaks, self.calls.count)

    def _first_edges(self) -> list[np.ndarray]:
        """In one variable they avoid round numbers: a break on an edge would never be found, and the fit needs it."""
        shares = np.linspace(0, 1, _FIRST_CELLS[self._variables - 1] + 1)
        shares[1:-1] += shares[1] / math.pi * (self._variables == 1)
        return [np.append(np.unique(own[:-1]), own[-1]) for own in between(self.domain, shares)]

    def _require_repeatable(self) -> None:
        points, first = self._points[:, ::128], self._values[:, ::128]
        apart = np.abs(self.calls(points) - first)
        if (excess := apart / self._accuracy.noise.at(np.abs(first))).max() > 1:
            cause = f"the callable is noisy: two calls differ by {apart.flat[excess.argmax()]:.3g}"
            hint = "fix its random seed, or allow several times that under `tolerance`"
            raise error_at(self._spec, cause, points[:, excess.max(axis=0).argmax()], hint)

    def _hear_witnesses(self, unchecked: np.ndarray) -> None:
        """One that is much further off than the nodes shows a feature that they missed, along any axis."""
        fits = self._fits
        cell = np.ravel_multi_index(list(map(_cell_of, self._edges, self._points)), self._shape)
        points, values, cell = (array[..., unchecked[cell]] for array in (self._points, self._values, cell))
        errors = np.abs(atlas_of(self._as_it_stands(), self._format).values(points)[0] - values).astype(float)
        for output, own in enumerate(errors):
            missed = np.flatnonzero(own > 4 * fits.error[output, cell])
            missed = missed[own[missed] > self._accuracy.wanted.at(fits.least[output, cell[missed]])]
            missed = missed[np.argsort(own[missed])]
            fits.worst[:, cell[missed]], fits.blame[:, cell[missed]] = points[:, missed], 1
            np.maximum.at(fits.error[output], cell, own)
            np.minimum.at(fits.least[output], cell, np.abs(values[output]))

    def _look_between_nodes(self, excess: np.ndarray) -> np.ndarray:
        """Adds witnesses along each axis through the worst point of some cells, and says which cells those are.

        In several variables a fit has nodes only where the error of a smooth function has its peaks. A cell that gained
        little from its last cut may hold a cusp, and its error then peaks between them.
        """
        is_slow = (self._fits.error > self._before / _LEAST_GAIN).any(axis=0)
        which = is_slow & (excess > excess.max() / _MOST_HIDDEN) & ~self._is_combed & (self._variables > 1)
        if which.any():
            angles = np.linspace(0, np.pi, _STEPS_A_GAP * (self._accuracy.degree + 1) + 1)
            shares = (1 - np.cos(np.delete(angles, np.s_[::_STEPS_A_GAP]))) / 2
            cells, worst = self.cells()[which], self._fits.worst[:, which]
            axes = np.eye(self._variables, dtype=bool)[:, :, None]
            points = np.hstack([np.where(axis, between(cells, share), worst) for share in shares for axis in axes])
            self.add_witnesses(points, self.calls(points))
        self._is_combed |= which
        return which

    def _excess(self, is_stubborn: np.ndarray | bool) -> np.ndarray:
        """[outputs, cells]: each distance, over what will do."""
        accuracy, least = self._accuracy, self._fits.least
        allowed = np.where(is_stubborn, accuracy.enough.at(least), accuracy.wanted.at(least))
        allowed = np.maximum(allowed, np.minimum(8 * self._noise, accuracy.noise.at(least)))
        return np.nan_to_num(_MARGIN * self._fits.error / allowed, nan=np.inf)

    def _measure_noise(self, which: np.ndarray) -> None:
        """As the error of a fit on a sliver of the cell. A sliver may hold a break, but not each of several."""
        cells, fits = self.cells(), self._fits
        self._noise[:, which] = np.inf
        for start in _PROBES:
            if not len(which):
                return
            low, high = (between(cells[which], np.array(share)) for share in (start, start + _PROBE_WIDTH))
            sliver = self._fit(Boxes(low, high, self._format))
            self._noise[:, which] = noise = np.minimum(self._noise[:, which], sliver.error)
            excess = noise / self._accuracy.noise.at(sliver.least)
            is_noisy = (8 * noise > fits.error[:, which]).any(axis=0)
            which, excess, noise, worst = (a[..., is_noisy] for a in (which, excess, noise, sliver.worst))
        if len(which) and excess.max() > 1:
            cause = f"the callable is noisy, or changes too quickly: it strays by {noise.flat[excess.argmax()]:.3g}"
            hint = "compute it more accurately, or allow ten times that under `tolerance`"
            raise error_at(self._spec, cause, worst[:, excess.max(axis=0).argmax()], hint, "near")

    def _new_edges(self, excess: np.ndarray, is_stubborn: np.ndarray) -> list[np.ndarray]:
        """Along each axis, one in each slab of the grid where a cell fails by that axis's fault."""
        cells, found = self.cells(), []
        failing = np.flatnonzero(excess > 1)
        failing = failing[np.argsort(-excess[failing], kind="stable")]
        blame = np.where((cells.low < cells.high)[:, failing], np.nan_to_num(self._fits.blame[:, failing]), -1)
        for k, (edges, slabs) in enumerate(zip(self._edges, np.unravel_index(failing, self._shape), strict=True)):
            is_blamed = (blame[k] >= blame.max(axis=0) / 2) & (blame[k] >= 0)
            slabs, first = np.unique(slabs[is_blamed], return_index=True)
            middles, has_break = self._middles(edges), False
            for slab, cell in zip(slabs, failing[is_blamed][first], strict=True):
                may_break = is_stubborn[cell] or middles[slab] == 0
                if may_break and (at := self._break_in(cells[[cell]], cell, k)) is not None:
                    middles[slab], has_break = at, True
                    self._breaks.append(at)
            # Even cells are the quickest to look up, and worth a few more.
            is_even = self._variables > 1 and not has_break and np.ptp(widths := np.diff(edges)) < widths[0] / 1000
            found.append(middles if is_even and len(slabs) > 0.4 * len(middles) else middles[slabs])
        return found

    def _middles(self, edges: np.ndarray) -> np.ndarray:
        """By value in a grid that is still coarse; otherwise at zero, or by the exponent over many binades."""
        format, low, high = self._format, edges[:-1], cell_ends(edges, self._format)
        is_coarse = (high / 2 - low / 2 > edges[-1] / 512 - edges[0] / 512) & (self._variables > 1)
        middles = np.where(is_coarse, low / 2 + edges[1:] / 2, format.split_point(low, high))
        return np.minimum(np.maximum(middles.astype(format.dtype), format.after(low)), high).astype(float)

    def _break_in(self, box: Boxes, cell: int, k: int) -> float | None:
        """One that crosses axis k, and lies at the same place on a second line nearby."""
        point = self._fits.worst[:, cell].copy()
        allowed = self._accuracy.allowance.at(self._fits.least[:, cell])

        def search(through: np.ndarray, low: float, high: float) -> Break | None:
            def line(x: np.ndarray) -> np.ndarray:
                return self.calls(np.where(np.arange(len(through))[:, None] == k, x, through[:, None]))

            return find_break(line, max(low, box.low[k, 0]), min(high, box.high[k, 0]), allowed, self._format)

        if not (found := search(point, -np.inf, np.inf)):
            return None
        point[k] = found.at
        if found.kind == "pole":
            raise error_at(self._spec, "the callable is unbounded", point, "narrow the domain", "near")
        if self._variables == 1:
            return found.at
        nearby = (point + (box.centre[:, 0] - point) / 61).astype(self._format.dtype).astype(float)
        around = self._format.from_ordinal(self._format.ordinal(found.at) + np.array([-8, 8])).astype(float)
        # The same floats are tried first, since a search of the whole cell may end at another of its jumps.
        other = (search(nearby, *around) if found.kind == "jump" else None) or search(nearby, -np.inf, np.inf)
        if other and abs(other.at - found.at) <= found.doubt + other.doubt:
            return found.at
        if other and found.kind == other.kind == "jump" and self._fits.error[:, cell].max() > allowed.max():
            hint = "a jump must lie where one variable is constant: change the variables, or write a formula"
            raise error_at(self._spec, "the callable jumps along a curve", point, hint, "through")
        return None

    def _cut(self, new_edges: list[np.ndarray], excess: np.ndarray) -> np.ndarray:
        """Fits the cells that are new, and says which they are."""
        old, shape, most = self._edges, self._shape, limits.CALLABLE_CELLS
        self._edges = [np.append(np.union1d(e[:-1], new), e[-1]) for e, new in zip(old, new_edges, strict=True)]
        if math.prod(self._shape) > most or self._shape == shape:
            raise unresolved(self._spec, self._fits.worst[:, excess.argmax()], f"{most:,} cells")
        homes = [_cell_of(own, edges[:-1]) for own, edges in zip(old, self._edges, strict=True)]
        parents = np.ravel_multi_index(np.meshgrid(*homes, indexing="ij"), shape).ravel()
        is_new = np.bincount(parents)[parents] > 1
        self._before = np.where(is_new, self._fits.error[:, parents], self._before[:, parents])
        self._noise, self._is_combed = self._noise[:, parents], self._is_combed[parents] & ~is_new
        fitted = vars(self._fit(self.cells()[is_new]))
        self._fits = replace(self._fits, **{name: old[..., parents] for name, old in vars(self._fits).items()})
        for name, array in vars(self._fits).items():
            array[..., is_new] = fitted[name]
        return is_new


def _cell_of(edges: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges[:-1], x, "right") - 1
