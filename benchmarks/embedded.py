"""The speed of a piece inside a host, beside the same model on its own."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

import qnetc
from qnetc.errors import InputError
from qnetc.runtime.observe import inputs_at
from qnetc.runtime.sessions import open_session
from qnetc.spec import Spec
from qnetc.stored import require_record
from qnetc.target import Target

EXAMPLES = ("poly", "lgamma", "erf64", "morse", "wendland", "call_option")
SHAPE, ROUNDS = (256, 256), 200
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


def _nanoseconds(calls: Sequence[Callable[[], object]]) -> list[float]:
    """For each point: the best of alternating runs."""
    best = [math.inf] * len(calls)
    for _ in range(ROUNDS):
        for k, call in enumerate(calls):
            start = time.perf_counter_ns()
            call()
            best[k] = min(best[k], (time.perf_counter_ns() - start) / POINTS)
    return best


def _race(alone: qnetc.Model, provider: str) -> list[float]:
    spec = require_record(alone.onnx, "").spec
    target = Target(spec)
    x = inputs_at(target, target.sample_points(2 * POINTS)[:, :POINTS])[0]  # the uniform ones
    x = np.resize(x, (POINTS, target.width))
    tensors = [x.reshape(*SHAPE, -1)] if spec.dimension else [column.reshape(SHAPE).copy() for column in x.T]
    feeds = {"x": x}, {f"x{k}": tensor for k, tensor in enumerate(tensors)}
    sessions = [open_session(model.onnx, provider, threads=1) for model in (alone, qnetc.embed(_host(spec), alone))]
    return _nanoseconds([partial(session.run, None, feed) for session, feed in zip(sessions, feeds, strict=True)])


def main() -> None:
    folder = Path(__file__).parents[1] / "examples"
    models, skipped = {name: qnetc.build(folder / f"{name}.yaml") for name in EXAMPLES}, {}
    print("| Example | Provider | Alone, ns a point | Embedded, ns a point | Ratio |\n|---|---|---|---|---|")
    for provider in ("cpu", "cuda"):
        for name, model in models.items():
            try:
                alone, inside = _race(model, provider)
            except InputError as error:
                if provider == "cpu":
                    raise
                skipped[name] = error.cause
                continue
            print(f"| `{name}` | {provider} | {alone:.1f} | {inside:.1f} | {inside / alone:.2f} |")
    for cause in dict.fromkeys(skipped.values()):
        print(f"\nCUDA was skipped: {cause}.")


if __name__ == "__main__":
    main()
