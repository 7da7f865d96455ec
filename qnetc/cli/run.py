"""`qnetc run`: a model's values at points."""

import math
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from qnetc.artifact.files import load_model, require_self_contained
from qnetc.artifact.points import as_codes
from qnetc.artifact.record import require_record
from qnetc.cli.output import say, say_json
from qnetc.core.notes import collecting_notes
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.spec import Spec
from qnetc.core.targets.domain import real_intervals
from qnetc.core.targets.tables.named import scope_of
from qnetc.errors import InputError, Place
from qnetc.readers import read_points
from qnetc.runtime.observe import run_in_chunks
from qnetc.runtime.sessions import onnxruntime_runner

_BEYOND = {
    "nan": "the model gives NaN",
    "ieee": "the model gives NaN",
    "clamp": "the model takes the nearer end instead",
    "extrapolate": "the bound does not hold there",
}


def run_model(path: str, arguments: tuple[str, ...], table: str | None, as_json: bool) -> None:
    model = load_model(path)
    require_self_contained(model, path)
    spec = require_record(model, path).spec
    width = spec.dimension or len(spec.inputs)
    if table is None and len(arguments) == 1 and Path(arguments[0][:255]).is_file():
        table, arguments = arguments[0], ()
    if (table is None) == (not arguments):
        raise InputError(
            "give points, or a table of them", hint=f"qnetc run {path} {','.join(['0.5'] * min(width, 8))}"
        )
    names = () if spec.dimension else spec.inputs
    with collecting_notes() as notes:
        points = read_points(table, width, names) if table else _points(arguments, width)
    is_missing = np.isnan(points).any(axis=1, keepdims=True)
    with np.errstate(over="ignore"):
        x = (
            as_codes(np.where(is_missing, 0, points), np.dtype(spec.types[0]))
            if spec.integers
            else points.astype(spec.edge_dtype)
        )
    run = onnxruntime_runner(model)
    try:
        y = run_in_chunks(run, x)
    except Exception as error:  # onnxruntime's exceptions share no base of their own
        raise InputError(f"the model fails when it is run: {error}", Place(path)) from None
    if spec.integers:
        x, y = points, np.where(is_missing, math.nan, y.astype(object))
    for line in [*notes, *_strays(spec, points, x, y)]:
        say(f"note: {line}", error=True)
    if as_json:
        values = [[v if math.isfinite(v) else None for v in row] for row in y.tolist()]
        say_json({"outputs": list(spec.outputs), "values": values})
    else:
        click.echo("\n".join("\t".join(map(str, row)) for row in y))


def _strays(spec: Spec, points: np.ndarray, x: np.ndarray, y: np.ndarray) -> Iterator[str]:
    """A line for each input that leaves the domain. The model is given `x`, the rounded points, and answers `y`."""
    intervals = np.array(real_intervals(spec, scope_of(spec), FORMATS[spec.dtype]), float)
    with np.errstate(over="ignore"):
        if spec.dimension:
            points = np.linalg.norm(points, axis=1, keepdims=True)
            x = points.astype(x.dtype)
        low, high = intervals.astype(x.dtype).T
    beyond = (x < low) | (x > high)
    if spec.outside == "ieee":  # an end at the largest float includes the infinity
        beyond &= np.abs(np.where(x < low, low, high)) < FORMATS[spec.dtype].largest
    if (
        spec.outside in ("nan", "ieee") and not spec.integers
    ):  # the model's own guard has the last word on a point at the very edge
        beyond &= np.isnan(y).all(axis=1, keepdims=True)
    for k in np.flatnonzero(beyond.any(axis=0)):
        first, *others = np.flatnonzero(beyond[:, k])
        which = f" at point {first + 1:,}" * (len(points) > 1)
        yield (
            f"{spec.inputs[k]} = {points[first, k]:.12g}{which} is outside the domain "
            f"[{intervals[k, 0]:.12g}, {intervals[k, 1]:.12g}], so {_BEYOND[spec.outside]}"
            + f"; likewise at {len(others):,} more"
            * bool(others)
        )


def _points(arguments: tuple[str, ...], width: int) -> np.ndarray:
    """Each argument is one point; or, with no commas anywhere, the arguments are the coordinates of one."""
    rows = [argument.replace("−", "-").replace("–", "-").split(",") for argument in arguments]
    if width > 1 and len(rows) == width and all(len(row) == 1 for row in rows):
        rows = [[row[0] for row in rows]]
    for row in rows:
        if len(row) != width:
            cause = f"the point '{','.join(row)}' has {len(row)} coordinates, but the model takes {width}"
            raise InputError(cause, hint="commas join the coordinates of one point, and decimals take a point")
    try:
        return np.array(rows, float)
    except ValueError as error:
        raise InputError(f"a point is not a number: {error}") from None
