"""Kernels on a GPU, beside a copy and the fastest of PyTorch, CuPy and JAX. All read the same memory."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx.parser
from scipy.stats import gmean

import qnetc
from benchmarks.inputs import FUNCTIONS, points
from benchmarks.measure import race, table, times
from benchmarks.special import kernel_of
from qnetc.backends.c.launcher import require_gpu
from qnetc.errors import InputError
from qnetc.runtime.sessions import open_session

POINTS, _CALLS = 2**26, 10
_HOST = '<ir_version: 8, opset_import: ["": 17, "qnetc": 1]> g (float[n] x) => (float[n] y) { y = qnetc.digamma(x) }'
_KEPLER = {"function": "solve(E - e*sin(E) == M, E, -1, 4.2)", "domain": {"M": [0, 3.14], "e": [0, 0.8]}}
_GAMMAINC = {"function": "gammainc(a, x)", "domain": {"a": [1, 10], "x": [0.1, 20]}}

Peers = Iterator[tuple[str, Callable[[], object]]]


def _row(name: str, own: Callable[[], object], peers: Peers, x: Any) -> tuple[list[str], float]:
    """With its time over a copy's."""
    import torch

    def finished(call: Callable[[], object]) -> None:
        for _ in range(_CALLS):
            y = call()
        getattr(y, "block_until_ready", torch.cuda.synchronize)()

    named = dict(peers)
    ours, copy, *theirs = race(
        *(partial(finished, call) for call in (own, x.clone, *named.values())), seconds=0, rounds=3
    )
    best = min(zip(theirs, named, strict=True), default=None)
    beside = f"{times(best[0] / ours)} {best[1]}" if best else "none"
    return [name, f"{ours / _CALLS / POINTS * 1e12:.1f}", times(ours / copy), beside], ours / copy


def _newton(library: Any, mean: Any, e: Any) -> Any:
    angle = mean + e * library.sin(mean)
    for _ in range(4):
        angle = angle - (angle - e * library.sin(angle) - mean) / (1 - e * library.cos(angle))
    return angle


def _inside_the_provider(x: Any) -> Callable[[], object]:
    with TemporaryDirectory() as folder:
        model = qnetc.embed(
            onnx.parser.parse_model(_HOST), kernels=(library := Path(folder, "ops.so")), provider="cuda"
        )
        session = open_session(model.onnx, "cuda", library=library)
    binding, y = session.io_binding(), x.clone()
    binding.bind_input("x", "cuda", 0, np.float32, x.shape, x.data_ptr())
    binding.bind_output("y", "cuda", 0, np.float32, y.shape, y.data_ptr())
    return lambda: (session.run_with_iobinding(binding), y)


def main() -> None:
    try:
        require_gpu()
        import cupy
    except (InputError, ImportError) as error:
        print(f"\nCUDA was skipped: {error}")
        return
    import jax
    import torch

    from benchmarks.peers import on_a_gpu, on_a_gpu_by

    def placed(x: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(x).cuda().repeat(POINTS // len(x))

    found = []
    for name in FUNCTIONS:
        x = placed(points(name, "usual", "float32", 2**20))
        found.append(_row(f"`{name}`", partial(kernel_of(name), x), on_a_gpu(name, x), x))
    rows = [*(row for row, _ in found), ["**geometric mean**", "", times(gmean([ratio for _, ratio in found])), ""]]
    x = placed(points("digamma", "usual", "float32", 2**20))
    rows.append(_row("`digamma` in the CUDA provider", _inside_the_provider(x), on_a_gpu("digamma", x), x)[0])
    newton = (
        torch.compile(partial(_newton, torch)),
        cupy.fuse(lambda m, e: _newton(cupy, m, e)),
        partial(_newton, jax.numpy),
    )
    for name, spec in (("Kepler's equation", _KEPLER), ("`gammainc`", _GAMMAINC)):
        xs = [torch.empty(POINTS, device="cuda").uniform_(*ends) for ends in spec["domain"].values()]
        peers = on_a_gpu_by(newton, *xs) if spec is _KEPLER else on_a_gpu("gammainc", *xs)
        rows.append(_row(name, partial(qnetc.kernel(spec | {"tolerance": 2e-6}), *xs), peers, xs[0])[0])
    header = ["Function", "ps a point", "Time over a copy's", "Speed over the fastest peer"]
    table(f"{torch.cuda.get_device_name()}, float32, {POINTS:,} points", header, rows)
