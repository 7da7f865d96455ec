"""Cells along one axis, and the arithmetic that finds the live one."""

import math
from dataclasses import dataclass

import numpy as np

ROUGH_LOG_BITS = 15  # of the fraction, which a rough logarithm reads besides the exponent


@dataclass(frozen=True)
class Ramp:
    """(clip(x, start, end) - origin)·scale. One that spans all the cells needs no clip, and an end may be infinite.

    A logarithmic one is log|clip(x, start, end) - origin|·scale, which a runtime computes only nearly.
    A `rough` logarithm is read from the float's bits: it is e + f at 2^e·(1 + f), so it is at least as steep as log.
    """

    start: float
    end: float
    origin: float
    scale: float
    clipped: bool = False
    logarithmic: bool = False
    rough: bool = False

    def at(self, x: np.ndarray) -> np.ndarray:
        """In x's own format."""
        distance = (np.clip(x, self.start, self.end) if self.clipped else x) - x.dtype.type(self.origin)
        if self.rough:
            fraction, exponent = np.frexp(np.abs(distance))
            return (2 * fraction + (exponent - 2).astype(x.dtype)) * x.dtype.type(self.scale)
        return (np.log(np.abs(distance)) if self.logarithmic else distance) * x.dtype.type(self.scale)

    def rise(self, x: np.ndarray, step: float) -> np.ndarray:
        """Over that step, at the slope that it has at x."""
        rate = self.scale * (step / (x - self.origin) if self.logarithmic else step)
        return np.where((self.start <= x) & (x <= self.end), rate, 0)

    @property
    def limits(self) -> int:
        """How many comparisons its clip takes."""
        return self.clipped * (math.isfinite(self.start) + math.isfinite(self.end))


@dataclass(frozen=True, eq=False)
class Locator:
    """The bucket is trunc(shift + Σ ramps) + offset, kept within range, plus one for each step that x has reached.

    Without `first_cells` the bucket is the cell. With it, `depth` comparisons go on from the bucket's first cell.

    With `dropped_bits`, the other bits of the one ramp's value take the place of its whole part. As a float, they are
    the distance from the `pole` to the cell's centre. Such a locator serves only inputs within its cells.
    """

    ramps: tuple[Ramp, ...] = ()
    buckets: int = 1
    offset: int = 0
    steps: tuple[float, ...] = ()
    first_cells: np.ndarray | None = None
    depth: int = 0
    anchored: bool = False  # one ramp, which gives the local variable too, so no centre is fetched
    shift: float = 0.0
    dropped_bits: int = 0
    pole: float = 0.0

    def bucket(self, x: np.ndarray) -> np.ndarray:
        """Exactly as the graph computes it, but for logarithms, in x's own format."""
        total = np.full_like(x, self.shift)
        for ramp in self.ramps:
            total = total + ramp.at(x)
        whole = total.view(f"i{x.itemsize}") >> self.dropped_bits if self.dropped_bits else np.trunc(total)
        bucket = np.clip(whole.astype(float) + self.offset, 0, self.buckets - 1).astype(int)
        return bucket + np.searchsorted(np.array(self.steps), x, "right")

    def distances(self, dtype: np.dtype) -> np.ndarray:
        """With `dropped_bits`: from the pole to the centre of each bucket."""
        return ((np.arange(self.buckets) - self.offset) << self.dropped_bits).astype(f"i{dtype.itemsize}").view(dtype)


@dataclass(frozen=True)
class Mirror:
    """The cells are those of |x|. From `low` up to zero, each output is its sign times its value at -x."""

    low: float
    signs: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Partition:
    """Cell i holds the floats from starts[i] up to the next start. Its variable is (x - centres[i])·scales[i]."""

    starts: np.ndarray
    high: float
    centres: np.ndarray
    scales: np.ndarray | None  # powers of two; None for all 1
    locator: Locator
    is_scaled_first: bool = False  # as x·scale - centre·scale, since x - centre may underflow

    def __len__(self) -> int:
        return len(self.starts)
