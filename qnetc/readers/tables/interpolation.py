"""The keys that say how samples become a function: `interpolation`, `ties` and `scale`."""

from dataclasses import replace

import numpy as np

from qnetc.core.spec.schema import INTERPOLATIONS, THIN_PLATE, Grid, Samples
from qnetc.core.spec.wording import quoted, suggestion
from qnetc.readers.entries import Entry, Fields
from qnetc.readers.tables.names import find_names
from qnetc.readers.tables.smoothing import smoothed

_OTHER_NAMES = {"pchip": "monotone"}
_OF_ONE_INPUT = {
    "monotone": "use linear, which does not overshoot either",
    "akima": "use cubic, or linear",
    "smooth": "use linear, which does not magnify noise; if some columns are outputs, set `inputs` and `outputs`",
}


def _named(fields: Fields) -> str:
    if "interpolation" not in fields:
        return "cubic"
    name = fields["interpolation"].choice("interpolation", (*INTERPOLATIONS, *_OTHER_NAMES, THIN_PLATE))
    if name == THIN_PLATE:
        cause = "a table that a formula calls must lie on a grid"
        raise fields["interpolation"].error(cause, "build scattered points as a model of their own")
    return _OTHER_NAMES.get(name, name)


def interpolation_of(fields: Fields, samples: Samples) -> str:
    """One of `INTERPOLATIONS`, for samples that were read or stored."""
    name, grid = _named(fields), samples.grid
    if "smoothness" in fields:
        others = {
            "interpolation": "interpolation" in fields,
            "scale": grid.log_inputs or grid.log_outputs,
            "ties": grid.has_ties,
        }
        for key in filter(others.__getitem__, others):
            entry = fields.get(key, fields["smoothness"])
            raise entry.key_error(f"{key} and smoothness cannot be given together", "keep one of them")
    _require_one_input(fields, name, len(samples.inputs))
    return name


def _require_one_input(fields: Fields, name: str, inputs: int) -> None:
    if name in _OF_ONE_INPUT and inputs > 1:
        cause = f"{name} interpolation needs one input, and the samples have {inputs}"
        raise fields["interpolation"].error(cause, _OF_ONE_INPUT[name])


def keeps_repeats(fields: Fields, inputs: int) -> bool:
    """Whether rows at one point may disagree. `as_interpolated` then says what they mean."""
    name = _named(fields)
    _require_one_input(fields, name, inputs)
    if "ties" not in fields:
        return name == "smooth"
    entry = fields["ties"]
    entry.choice("ties", ("jump",))
    if inputs > 1:
        raise entry.key_error(f"`ties: jump` needs one input, and the samples have {inputs}")
    if name == "smooth":
        raise entry.key_error("a smoothing spline has no jumps", "remove `ties`: repeated measurements need no key")
    return True


def as_interpolated(fields: Fields, samples: Samples) -> Samples:
    """The grid that the interpolant passes through."""
    keeps_repeats(fields, len(samples.inputs))
    if "scale" in fields:
        samples = _scaled(fields["scale"], samples)
    if "ties" in fields:
        return replace(samples, grid=_with_jumps(samples.grid))
    return smoothed(samples, fields["interpolation"].place) if _named(fields) == "smooth" else samples


def _with_jumps(grid: Grid) -> Grid:
    """Of the rows at one knot, the first ends the piece before it, and the last starts the next."""
    (knots,), values = grid.axes, grid.values
    first, last = (np.searchsorted(knots, np.unique(knots), side) for side in ("left", "right"))
    jumps = (values[first] != values[last - 1]).any(axis=1)
    kept = np.sort(np.concatenate([first, last[jumps] - 1]))
    return replace(grid, axes=(knots[kept],), values=values[kept])


def _scaled(entry: Entry, samples: Samples) -> Samples:
    names, count = samples.inputs + samples.outputs, len(samples.inputs)
    example = f"a mapping such as {{{samples.outputs[0]}: log}}"
    parts, chosen = entry.mapping("scale", example), dict[int, str]()
    for (word, part), found in zip(parts.items(), find_names(parts, names), strict=True):
        found = found or [k for k, column in enumerate(samples.columns) if word == str(column + 1)]
        if not found:
            raise part.key_error(f"no input or output is named {quoted(word)}", suggestion(word, names))
        if len(found) > 1 or found[0] in chosen:
            raise part.key_error(f"{quoted(word)} names more than one column, or one that has a scale already")
        (k,) = found
        chosen[k] = part.choice("scale", ("log", "linear"))
        numbers = samples.grid.axes[k] if k < count else samples.grid.values[..., k - count]
        if chosen[k] == "log" and numbers.min() <= 0:
            index = np.unravel_index(numbers.argmin(), numbers.shape)
            point = (f"{x} = {axis[i]:g}" for x, axis, i in zip(names, samples.grid.axes, index, strict=False))
            cause = (
                f"{names[k]} is {numbers.min():g}{(' at ' + ', '.join(point)) * (k >= count)}, which has no logarithm"
            )
            mend = "; interpolation: monotone also follows data over many decades" * (count == 1)
            raise part.error(cause, f"leave those rows out, or this column out of `scale`{mend}")
    logs = {k for k, scale in chosen.items() if scale == "log"}
    inputs, outputs = frozenset(k for k in logs if k < count), frozenset(k - count for k in logs if k >= count)
    return replace(samples, grid=replace(samples.grid, log_inputs=inputs, log_outputs=outputs))
