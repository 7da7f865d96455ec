"""A grid as JSON values. Models keep this form for good."""

import math
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qnetc.core.spec import limits
from qnetc.core.spec.schema import Grid, Samples
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Data, Entry

_LOGS = ("log_inputs", "log_outputs")


def pack_samples(samples: Samples) -> dict[str, Any]:
    logs = {key: sorted(own) for key in _LOGS if (own := getattr(samples.grid, key))}
    return logs | {
        "inputs": list(samples.inputs),
        "outputs": list(samples.outputs),
        "axes": [encode(axis) for axis in samples.grid.axes],
        "values": encode(samples.grid.values),
    }


def unpack_samples(entry: Entry) -> Samples:
    packed, place = entry.value.content if isinstance(entry.value, Data) else None, entry.place
    if not isinstance(packed, Mapping) or set(packed) - set(_LOGS) != {"inputs", "outputs", "axes", "values"}:
        raise damaged("they should be a mapping of inputs, outputs, axes and values", place)
    inputs = read_names(packed["inputs"], limits.SAMPLE_INPUTS, place)
    outputs = read_names(packed["outputs"], limits.OUTPUTS, place)
    if not isinstance(packed["axes"], list) or len(packed["axes"]) != len(inputs):
        raise damaged("each input needs one axis", place)
    axes = tuple(decode(axis, place) for axis in packed["axes"])
    if not all(_ascends(axis, may_jump=len(axes) == 1) for axis in axes):
        raise damaged("each axis needs two or more ascending points", place)
    values, shape = decode(packed["values"], place), (*map(len, axes), len(outputs))
    if len(values) != math.prod(shape):
        raise damaged("the values do not fill the grid", place)
    columns = axes, list(values.reshape(-1, len(outputs)).T)
    logs = (_positive(packed.get(key, []), own, place) for key, own in zip(_LOGS, columns, strict=True))
    return Samples(inputs, outputs, Grid(axes, values.reshape(shape), *logs))


def _ascends(axis: np.ndarray, may_jump: bool) -> bool:
    apart = 1 + may_jump
    return bool(
        len(axis) > 1 and axis[0] < axis[-1] and (axis[:-1] <= axis[1:]).all() and (axis[:-apart] < axis[apart:]).all()
    )


def _positive(chosen: Any, columns: Sequence[np.ndarray], place: Place) -> frozenset[int]:
    are_columns = isinstance(chosen, list) and all(type(k) is int and 0 <= k < len(columns) for k in chosen)
    if not are_columns or any(columns[k].min() <= 0 for k in set(chosen)):
        raise damaged("only columns of positive numbers have logarithms", place)
    return frozenset(chosen)


def damaged(cause: str, place: Place) -> InputError:
    return InputError(f"the stored samples are damaged: {cause}", place, "build the model again")


def read_names(names: Any, most: int, place: Place) -> tuple[str, ...]:
    if not isinstance(names, list) or not all(isinstance(name, str) and name and name.isprintable() for name in names):
        raise damaged("names should be a list of text", place)
    if not 1 <= len(set(names)) == len(names) <= most:
        raise damaged(f"names should differ, and number from 1 to the limit of {most:,}", place)
    return tuple(names)


def encode(numbers: np.ndarray) -> str:
    return b64encode(numbers.astype("<f8").tobytes()).decode()


def decode(text: Any, place: Place) -> np.ndarray:
    if not isinstance(text, str):
        raise damaged("numbers should be in base64", place)
    if len(text) > 4 * math.ceil(8 * limits.SAMPLES / 3):
        raise InputError(f"the stored samples pass the limit of {limits.SAMPLES:,}", place)
    try:
        numbers = np.frombuffer(b64decode(text, validate=True), "<f8").astype(np.float64)
    except ValueError:
        raise damaged("numbers should be float64 in base64", place) from None
    if not np.isfinite(numbers).all():
        raise damaged("a number is not finite", place)
    return numbers
