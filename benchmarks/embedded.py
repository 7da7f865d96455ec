"""The speed of pieces inside a host: beside the same model on its own, and as kernels beside PyTorch."""

import math
import os
import runpy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnx import helper

import qnetc
import qnetc.pytorch
from benchmarks.measure import race, table, times
from qnetc.artifact.record import require_record
from qnetc.core.spec import Spec
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.runtime.observe import inputs_at
from qnetc.runtime.sessions import open_session
from qnetc.targets import Target

FOLDER = Path(__file__).parents[1] / "examples"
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


def _beside_torch(
    title: str, model: qnetc.Model, library: Path, module: Callable[..., torch.Tensor], *tensors: torch.Tensor
) -> Iterator[list[str]]:
    """On one thread and on all. Times are for a point of the last tensor."""
    feeds = {x.name: tensor.numpy() for x, tensor in zip(model.onnx.graph.input, tensors, strict=True)}
    eager = torch.inference_mode()(partial(module, *tensors))

    def in_session(threads: int, own: Path | None) -> float:
        run = partial(open_session(model.onnx, threads=threads, library=own).run, None, feeds)
        np.testing.assert_allclose(run()[0], expected, rtol=1e-5, atol=1e-5)
        return race(run, seconds=0.3)[0]

    expected = eager()
    for threads in (1, os.cpu_count() or 1):
        torch.set_num_threads(threads)
        # Idle threads spin, so the three take turns in bursts, and no session outlives its own.
        turns = [
            (race(eager, seconds=0.3)[0], *(in_session(threads, own) for own in (None, library))) for _ in range(3)
        ]
        theirs, plain, kernels = best = np.min(turns, axis=0)
        speeds = (f"{seconds / tensors[-1].numel() * 1e9:.2f}" for seconds in best)
        yield [title, str(threads), *speeds, times(theirs / kernels), times(plain / kernels)]
    torch.set_num_threads(1)


def _kernel_rows(folder: Path) -> Iterator[list[str]]:
    """Each library has a name of its own, since a process keeps one that it has loaded."""
    torch.manual_seed(0)
    x, host = torch.empty(SHAPE).uniform_(0.5, 100), _host(read_spec(FOLDER / "lgamma.yaml"))
    for k, (title, pieces) in enumerate({"on [0.5, 100]": [FOLDER / "lgamma.yaml"], "built in": []}.items()):
        model = qnetc.embed(host, pieces, kernels=(library := folder / f"lgamma{k}.so"))
        yield from _beside_torch(f"lgamma, {title}", model, library, torch.lgamma, x)

    module = runpy.run_path(str(FOLDER / "pytorch/with_kernels.py"))["NegativeBinomialRegression"](8, SHAPE[1]).eval()
    tensors, library = (torch.randn(SHAPE[0], 8), torch.randint(0, 50, SHAPE).float()), folder / "counts.so"
    model = qnetc.pytorch.export(module, tensors, folder / "counts.onnx", kernels=library)
    yield from _beside_torch("negative binomial regression", model, library, module, *tensors)


def kernels_in_hosts() -> None:
    header = ["Model", "Threads", "Eager PyTorch, ns", "Plain graph, ns", "With the library, ns"]
    with TemporaryDirectory() as folder:
        table("Kernels in a host", [*header, "Over PyTorch", "Over the plain graph"], _kernel_rows(Path(folder)))


def main() -> None:
    kernels_in_hosts()
    rows, skipped = [], set()
    for name in EXAMPLES:
        model = qnetc.build(FOLDER / f"{name}.yaml")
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
