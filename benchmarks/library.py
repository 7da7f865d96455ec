"""The table of docs/library.md: each built-in float32 piece, beside PyTorch, on inputs from its whole range."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import qnetc
from benchmarks.measure import BATCH, race, runner, table, times
from qnetc.library import NAMES, spec_of

_IN_TORCH = {
    "atan": torch.atan,
    "lgamma": torch.lgamma,
    "polygamma": partial(torch.polygamma, 1),
    "softplus": torch.nn.functional.softplus,
}


def in_torch(name: str) -> Callable[[torch.Tensor], torch.Tensor]:
    return _IN_TORCH.get(name) or getattr(torch.special, name)


def spread(name: str, low: float, high: float) -> np.ndarray:
    """Evenly among the normal floats of the domain at which the value is a finite float32, in random order."""
    x = np.frombuffer(np.random.default_rng(0).bytes(32 * BATCH), np.float32)
    x = x[np.isfinite(x)]
    x = x[(low <= x) & (x <= high) & (np.abs(x) >= np.finfo(x.dtype).tiny)]
    return x[in_torch(name)(torch.from_numpy(x).double()).float().isfinite().numpy()][:BATCH]


def rows(names: list[str]) -> Iterator[list[str]]:
    ratios = []
    for name in names:
        spec = spec_of(name)
        model, kernel, (low, high) = qnetc.build(spec), qnetc.kernel(spec), spec["domain"]["x"]
        x = spread(name, float(low), float(high))
        calls = partial(runner(model.onnx), x[:, None]), partial(kernel, x, threads=1)
        plain, own, theirs = race(*calls, partial(in_torch(name), torch.from_numpy(x)), seconds=0.25)
        ratios.append(theirs / own)
        relative = max(model.report.tolerance_used, kernel.report.tolerance_used) * spec["tolerance"]["rel"]
        scale = "(1 + \\|f\\|)" if spec["tolerance"]["abs"] == spec["tolerance"]["rel"] else "\\|f\\|"
        bound = f"{np.ceil(relative * 1e8) / 1e8:.1e} {scale}".replace("e-0", "e-")
        size = f"{model.onnx.ByteSize() / 1000:.0f}"
        speeds = (f"{seconds / len(x) * 1e9:.1f}" for seconds in (plain, own))
        yield [f"`{name}`", f"[{low}, {high}]".replace("inf", "∞"), bound, size, *speeds, times(ratios[-1])]
    yield ["**geometric mean**", *[""] * 5, times(float(np.exp(np.log(ratios).mean())))]


def main() -> None:
    torch.set_num_threads(1)
    first_names = {spec_of(name)["function"]: name for name in reversed(NAMES)}
    names = sorted(first_names.values())
    header = ["Function", "Domain", "Proved bound", "kB", "Graph, ns", "Kernel, ns", "Kernel over PyTorch"]
    table("Built-in functions in float32", header, rows(names))


if __name__ == "__main__":
    main()
