"""`qnetc run`: a model's values at points."""

import math
from pathlib import Path

import click
import numpy as np

from qnetc.artifact.files import load_model, require_self_contained
from qnetc.artifact.record import require_record
from qnetc.cli.output import say, say_json
from qnetc.core.notes import collecting_notes
from qnetc.errors import InputError, Place
from qnetc.readers import read_points
from qnetc.runtime.observe import run_in_chunks
from qnetc.runtime.sessions import onnxruntime_runner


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
    for line in notes:
        say(f"note: {line}", error=True)
    with np.errstate(over="ignore"):
        x = points.astype(spec.edge_dtype)
    run = onnxruntime_runner(model)
    try:
        y = run_in_chunks(run, x)
    except Exception as error:  # onnxruntime's exceptions share no base of their own
        raise InputError(f"the model fails when it is run: {error}", Place(path)) from None
    if as_json:
        values = [[v if math.isfinite(v) else None for v in row] for row in y.tolist()]
        say_json({"outputs": list(spec.outputs), "values": values})
    else:
        click.echo("\n".join("\t".join(map(str, row)) for row in y))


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
