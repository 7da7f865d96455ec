"""A model's stand-in, as a later check reads it."""

import json
from functools import cache

import numpy as np
import onnx
import pytest

import qnetc
from qnetc.artifact.record import require_record
from qnetc.errors import InputError
from qnetc.targets import Target


def rippled(x):
    """A line, with a ripple that its stand-in leaves out."""
    return x + 1e-4 * np.sin(1e7 * np.asarray(x, float))


@cache
def built():
    return qnetc.build({"function": rippled, "domain": {"x": [0, 3]}, "tolerance": 1e-2})


def test_the_bound_adds_the_distance_from_the_callable():
    report, x = qnetc.verify(built()), np.linspace(0, 3, 50_001, dtype=np.float32)
    assert report.verdict == "measured" and np.abs(built()(x) - rippled(x.astype(float))).max() <= report.bound
    values, doubt = Target(require_record(built().onnx, "f").spec).values(x[None])
    assert (np.abs(values - rippled(x.astype(float))) <= doubt).mean() > 0.99


@pytest.mark.parametrize(
    "path, value",
    [
        ("callable", "x"),
        ("callable.degree", 9),
        ("callable.calls", "many"),
        ("callable.edges", [""]),
        ("callable.breaks", "AAAAAAAA+D8="),
        ("callable.distances", ""),
        ("domain.x", ["0", "4"]),
    ],
)
def test_a_damaged_stand_in_is_refused(path, value):
    model = onnx.ModelProto.FromString(built().onnx.SerializeToString())
    record, (*parents, key) = json.loads(model.metadata_props[0].value), path.split(".")
    (record["spec"][parents[0]] if parents else record["spec"])[key] = value
    model.metadata_props[0].value = json.dumps(record)
    with pytest.raises(InputError, match="stored"):
        qnetc.verify(model)
