"""One built-in function through each interface, beside the framework's own, in float32 on one core."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.scipy.special
import numpy as np
import scipy.special
import torch

from benchmarks.measure import on_cores, race, table, times, uniform
from qnetc.special import gammaln

SIZES = (1, 4096, 65_536, 2**20)
Call = Callable[[], object]


def loss(lgamma: Any, counts: torch.Tensor, log_mean: torch.Tensor, log_shape: torch.Tensor) -> torch.Tensor:
    """The negative binomial's, with a mean and a shape for each count."""
    shape = log_shape.exp()
    log_total = (shape + log_mean.exp()).log()
    normalizer = lgamma(counts + shape) - lgamma(shape) - lgamma(counts + 1)
    return -(normalizer + shape * (log_shape - log_total) + counts * (log_mean - log_total)).mean()


def step(function: Callable[..., torch.Tensor], x: np.ndarray) -> Call:
    counts, parameters = torch.tensor(x).round(), [torch.tensor(np.log(x), requires_grad=True) for _ in range(2)]
    return lambda: torch.autograd.grad(function(counts, *parameters), parameters)


def with_torch_gradient(lgamma: Any, x: np.ndarray) -> Call:
    tensor, ones = torch.tensor(x, requires_grad=True), torch.ones(len(x))
    return lambda: torch.autograd.grad(lgamma(tensor), tensor, ones)


def in_jax(function: Any, x: np.ndarray) -> Call:
    jitted, array = jax.jit(function), jax.device_put(x, jax.devices("cpu")[0])
    return lambda: jax.block_until_ready(jitted(array))


def with_jax_gradient(lgamma: Any, x: np.ndarray) -> Call:
    return in_jax(lambda x: (lgamma(x), jax.grad(lambda x: lgamma(x).sum())(x)), x)


def contests(x: np.ndarray) -> dict[str, list[Call]]:
    """Ours, and then the peer."""
    of_torch, of_jax = (gammaln, torch.lgamma), (gammaln, jax.scipy.special.gammaln)
    eager = [step(partial(loss, f), x) for f in of_torch]
    compiled = [step(torch.compile(partial(loss, f), fullgraph=True, dynamic=True), x) for f in of_torch]
    return {
        "`kernel.ufunc`, beside SciPy": [partial(f, x) for f in (gammaln.ufunc, scipy.special.gammaln)],
        "NumPy, beside SciPy": [partial(f, x) for f in (gammaln, scipy.special.gammaln)],
        "PyTorch": [partial(f, torch.tensor(x)) for f in of_torch],
        "PyTorch, with the gradient": [with_torch_gradient(f, x) for f in of_torch],
        "JAX": [in_jax(f, x) for f in of_jax],
        "JAX, with the gradient": [with_jax_gradient(f, x) for f in of_jax],
        "Negative binomial step, both eager": eager,
        "The same, eager beside `torch.compile`": [eager[0], compiled[1]],
        "The same, both compiled": compiled,
    }


def cell(calls: list[Call], repeats: int) -> str:
    """A small call is repeated, since reading the clock costs as much."""
    ours, peer = race(*(lambda call=call: [call() for _ in range(repeats)] for call in calls), seconds=0.3)
    return f"{1e6 * ours / repeats:,.{2 if ours / repeats < 1e-5 else 0}f} µs, {times(peer / ours)}"


def main() -> None:
    torch.set_num_threads(1)
    rows: dict[str, list[str]] = {}
    for size in SIZES:
        for name, calls in contests(uniform([(0.1, 20)], size)[:, 0]).items():
            for call in calls:  # it builds and compiles
                call()
            with on_cores(1):
                rows.setdefault(name, []).append(cell(calls, 20 if size == 1 else 1))
    title = "lgamma in each framework: the time of a call, and the speed over the peer"
    table(title, ["Call", *(f"{size:,}" for size in SIZES)], ([name, *cells] for name, cells in rows.items()))
