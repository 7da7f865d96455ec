"""What single operators cost in onnxruntime: the measurements behind the costs in qnetc/backends/onnx/costs.py."""

from functools import partial

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks.measure import BATCH, race, runner, table

REPEATS = 20
Step = tuple[str, list[str], dict[str, int]]  # `_` is the result of the step before


def chain(steps: list[Step], x: np.ndarray, **constants: np.ndarray) -> str:
    nodes, last = [], "x"
    for k, (op, inputs, attributes) in enumerate(steps * REPEATS):
        nodes.append(helper.make_node(op, [last if name == "_" else name for name in inputs], [f"t{k}"], **attributes))
        last = f"t{k}"
    given = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), ["batch"])
    stored = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "chain", [given], [onnx.ValueInfoProto(name=last)], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return f"{race(partial(runner(model), x))[0] / REPEATS / BATCH * 1e9:.2f}"


def main() -> None:
    rng = np.random.default_rng(0)
    x, half = rng.random(BATCH, np.float32), np.array([0.5], np.float32)
    rows = [
        ["`Add` of a constant", chain([("Add", ["_", "c"], {})], x, c=half)],
        ["`Add` of two tensors", chain([("Add", ["_", "x"], {})], x)],
        ["`Less` and `Cast`", chain([("Less", ["_", "x"], {}), ("Cast", ["_"], {"to": TensorProto.FLOAT})], x)],
        ["`Less` and `Where`", chain([("Less", ["_", "c"], {}), ("Where", ["_", "c", "x"], {})], x, c=half)],
    ]
    for size in (2**8, 2**16, 2**20):
        index, entries = rng.integers(size, size=BATCH, dtype=np.int32), rng.permutation(size).astype(np.int32)
        rows.append([f"`GatherElements` from {size:,}", chain([("GatherElements", ["t", "_"], {})], index, t=entries)])
    table("Single operators", ["Operator", "ns a point"], rows)
