"""The speed of a piece inside a host, beside the same model on its own."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

import qnetc
from benchmarks.measure import race, table, times
from qnetc.artifact.record import require_record
from qnetc.core.spec import Spec
from qnetc.core.targets import Target
from qnetc.errors import InputError
from qnetc.runtime.observe import inputs_at
from qnetc.runtime.sessions import open_session

EXAMPLES = ("poly", "lgamma", "erf64", "morse", "wendland", "call_option")
SHAPE = (256, 256)
POINTS = math.prod(SHAPE)


def _host(spec: Spec) -> onnx.ModelProto:
    """One placeholder on matrices of any size."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(spec.dtype))
    last = [spec.dimension] if spec.dimension else []
    inputs = [helper.make_tensor_value_info(f"x{k}", kind, ["a", "b", *last]) for k in range(len(spec.inputs))]
    outputs = [helper.make_tensor_value_info(f"y{k}", kind, ["a", "b"]) for k in range(len(spec.outputs))]
    node = helper.make_node(spec.name, [x.name for x in inputs], [y.name for y in outputs], domain="qnetc")
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("qnetc", 1)]
    return helper.make_model(helper.make_graph([node], "host", inputs, outputs), opset_imports=opsets, ir_version=8)


def _race(alone: qnetc.Model, provider: str) -> list[float]:
    spec = require_record(alone.onnx, "").spec
    target = Target(spec)
    x = inputs_at(target, target.sample_points(2 * POINTS)[:, :POINTS])[0]  # the uniform ones
    x = np.resize(x, (POINTS, target.width))
    tensors = [x.reshape(*SHAPE, -1)] if spec.dimension else [column.reshape(SHAPE).copy() for column in x.T]
    feeds = {"x": x}, {f"x{k}": tensor for k, tensor in enumerate(tensors)}
    sessions = [open_session(model.onnx, provider, threads=1) for model in (alone, qnetc.embed(_host(spec), alone))]
    return race(*(partial(session.run, None, feed) for session, feed in zip(sessions, feeds, strict=True)))


def main() -> None:
    rows, skipped = [], set()
    for name in EXAMPLES:
        model = qnetc.build(Path(__file__).parents[1] / "examples" / f"{name}.yaml")
        for provider in ("cpu", "cuda"):
            try:
                alone, inside = _race(model, provider)
            except InputError as error:
                if provider == "cpu":
                    raise
                skipped.add(error.cause)
            else:
                rows.append([f"`{name}`", provider, f"{alone / POINTS * 1e9:.1f}", times(alone / inside)])
    table("Embedded pieces", ["Example", "Provider", "Alone, ns a point", "Speed inside a host"], rows)
    for cause in skipped:
        print(f"\nCUDA was skipped: {cause}.")
