"""Scattered points, as a function: the thin-plate spline through them, which is then sampled as a callable is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from qnetc.core.notes import note, warn
from qnetc.core.spec import limits
from qnetc.core.spec.schema import THIN_PLATE
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Data, Entry, Fields
from qnetc.readers.tables.gaps import Ranges
from qnetc.readers.tables.grids import Names
from qnetc.readers.tables.samples import TABLE_KEYS, read_points

_DEFAULT_SHARE, _LEAST_SHARE = 1e-3, 1e-5  # a tolerance, over the spread of the values and over their size
_FLAT = 1e-7  # the points' least extent over their largest, with each input scaled to its range
_MOST_RESIDUAL = 1e-7  # of the largest value
_MOST_ASPECT = 100


def with_spline(fields: Fields, folder: Path, ranges: Callable[[Names], Ranges]) -> Fields:
    """Under `interpolation: thin-plate`, the keys of a callable in place of those of the samples."""
    if "interpolation" not in fields or fields["interpolation"].value != THIN_PLATE:
        return fields
    if "samples" not in fields:
        raise fields["interpolation"].key_error("interpolation applies only to samples")
    if others := [key for key in ("polynomial", "function", "radial", "callable") if key in fields]:
        raise fields[others[0]].key_error(f"the spec has two targets, samples and {others[0]}", "keep exactly one")
    for key in ("axes", "ties", "scale", "smoothness", "tables"):
        if key in fields:
            raise fields[key].key_error(f"`{key}` does not apply to scattered points")
    if "norm" in fields and fields["norm"].value == "l1":
        raise fields["norm"].error("norm: l1 does not apply to scattered points", "use norm: max")
    source = fields["samples"]
    inputs, outputs, points, values = read_points(fields, folder)
    box = dict(zip(inputs, zip(points.min(axis=0).tolist(), points.max(axis=0).tolist(), strict=True), strict=True))
    note(
        f"read {len(points):,} scattered points: inputs "
        + ", ".join(f"{name[:40]} in [{low:.7g}, {high:.7g}]" for name, (low, high) in box.items())
    )
    splines = {
        name: Entry(Data(_fitted(points, own, name, source.place)), source.place)
        for name, own in zip(outputs, values.T, strict=True)
    }
    widths = np.ptp(points, axis=0)
    if widths.max() > _MOST_ASPECT * widths.min():
        wide, narrow = inputs[int(widths.argmax())], inputs[int(widths.argmin())]
        warn(f"a thin-plate spline measures distances as given, and {wide} spans far more than {narrow}: rescale them")
    made = {"callable": Entry(splines, source.place, source.key_place), "domain": _domain(fields, box, ranges)}
    if "tolerance" not in fields:
        spread = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
        size = f"{max(_DEFAULT_SHARE * spread.max(), _LEAST_SHARE * np.nanmax(np.abs(values))) or _LEAST_SHARE:.2g}"
        note(f"scattered points with no `tolerance` get one of {size}")
        made["tolerance"] = Entry(size, source.place)
    return {key: entry for key, entry in fields.items() if key not in ("samples", *TABLE_KEYS)} | made


def _domain(fields: Fields, box: Ranges, ranges: Callable[[Names], Ranges]) -> Entry:
    """The bounding box, where the spec does not narrow it."""
    place = fields["samples"].place
    ends = {name: Entry([Entry(repr(end), place) for end in own], place) for name, own in box.items()}
    for name, (low, high) in ranges(tuple(box)).items() if "domain" in fields else ():
        ends[name] = fields["domain"].mapping("domain")[name]
        if low < box[name][0] or high > box[name][1]:
            cause = f"the domain of {quoted(name)} passes the points, which span [{box[name][0]!r}, {box[name][1]!r}]"
            raise ends[name].error(cause, "narrow it, or leave it out")
    return Entry(ends, fields["domain"].place if "domain" in fields else place)


@dataclass(frozen=True, eq=False)
class _Spline:
    """SciPy's interpolator, with one argument for each input."""

    interpolator: Callable[[np.ndarray], np.ndarray]

    def __call__(self, *coordinates: np.ndarray) -> np.ndarray:
        points = np.stack([np.asarray(x, float) for x in coordinates], axis=-1)
        return self.interpolator(points.reshape(-1, len(coordinates))).reshape(points.shape[:-1])


def _fitted(points: np.ndarray, values: np.ndarray, name: str, place: Place) -> _Spline:
    """Through the points that have a value."""
    from scipy.interpolate import RBFInterpolator  # slow to import

    fault = partial(InputError, place=place)
    points, values, dimension = points[~np.isnan(values)], values[~np.isnan(values)], points.shape[1]
    if len(points) <= dimension:
        cause = f"a thin-plate spline in {dimension} inputs needs {dimension + 1} points, and {name} has {len(points)}"
        raise fault(cause, hint="add points")
    if max(np.abs(points).max(), np.abs(values).max()) > limits.SCATTERED_SIZE:
        raise fault(f"a number passes the limit of {limits.SCATTERED_SIZE:g} for scattered points", hint="rescale it")
    extents = np.linalg.svd(
        (points - points.mean(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-300), compute_uv=False
    )
    if extents[-1] <= _FLAT * extents[0]:
        cause = f"the points of {name} all lie {'on one line' if dimension == 2 else 'in one plane'}"
        raise fault(f"{cause}, so no one spline passes through them", hint="add points, or leave an input out")
    try:
        with np.errstate(all="ignore"):
            spline = _Spline(RBFInterpolator(points, values, kernel="thin_plate_spline", degree=1))
            if np.abs(spline(*points.T) - values).max() <= _MOST_RESIDUAL * np.abs(values).max():
                return spline
    except np.linalg.LinAlgError:
        pass
    cause = f"the thin-plate spline of {name} cannot be solved for accurately"
    raise fault(cause, hint="merge the points that nearly coincide, and scale the inputs to like ranges")
