"""Formulas in many variables, beside the same formula in NumPy and in JAX on the same float32 points."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import jax.scipy.special
import numpy as np
import scipy.special
from threadpoolctl import threadpool_limits

import qnetc
from benchmarks.measure import RUN_NAMES, RUNS, build_alone, cost, on_cores, race, runner, table, times, uniform
from benchmarks.peers import in_jax

Case = tuple[str, dict[str, Any], Callable[..., Any]]  # the last takes numpy or jax.numpy, and the rows


def call_option(xp: Any, x: Any) -> Any:
    ndtr = (scipy.special if xp is np else jax.scipy.special).ndtr
    spot, volatility, years = x.T
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / 100) + (0.03 + volatility**2 / 2) * years) / spread
    return spot * ndtr(d1) - 100 * xp.exp(-0.03 * years) * ndtr(d1 - spread)


def cases() -> Iterator[Case]:
    sizes = (5, 10, 20, 50)
    cubes = {d: {"domain": {f"x{k}": [0, 1] for k in range(d)}, "tolerance": 1e-4} for d in sizes}
    for d in sizes:
        a = np.linspace(0.1, 1, d, dtype=np.float32).round(3)
        formula = "cos(" + " + ".join(f"{w:.3f}*x{k}" for k, w in enumerate(a)) + ")"
        yield f"cos(a·x), {d} variables", {"function": formula, **cubes[d]}, lambda xp, x, a=a: xp.cos(x @ a)
    for d in sizes:
        w = np.linspace(0.2, 0.8, d, dtype=np.float32).round(3)
        formula = " * ".join(f"1/(1 + (x{k} - {centre:.3f})^2)" for k, centre in enumerate(w))
        spec = {"function": formula, **cubes[d]}
        yield f"product of {d} peaks", spec, lambda xp, x, w=w: 1 / (1 + (x - w) ** 2).prod(1)
    spec = {
        "function": "S*ndtr(d1) - 100*exp(-0.03*T)*ndtr(d1 - v*sqrt(T))",
        "let": {"d1": "(log(S/100) + (0.03 + v^2/2)*T)/(v*sqrt(T))"},
        "domain": {"S": [50, 150], "v": [0.1, 0.6], "T": [0.1, 2]},
        "tolerance": 5e-3,
    }
    yield "Black–Scholes", spec, call_option


def plain_cases() -> Iterator[Case]:
    """A compiler such as JAX's has an instruction or a routine for each step of these."""
    for formula, domain, peer in (
        ("x/y", {"x": [1, 1000], "y": [0.001, 1000]}, lambda xp, x, y: x / y),
        ("x*exp(-y/z)", {"x": [1, 10], "y": [1, 100], "z": [5, 500]}, lambda xp, x, y, z: x * xp.exp(-y / z)),
        ("sqrt(x^2 + y^2)", {"x": [0.1, 100], "y": [0.1, 100]}, lambda xp, x, y: xp.sqrt(x * x + y * y)),
    ):
        yield f"`{formula}`", {"function": formula, "domain": domain, "tolerance": {"rel": 1e-5}}, peer


def speeds(
    own: Callable[..., Any], peer: Callable[..., Any], arrays: Sequence[np.ndarray], threads: int
) -> list[float]:
    """Its own seconds, and then its speed over NumPy and over JAX."""
    jitted = in_jax(_with_jax(peer), *arrays)[1]
    jitted()
    with threadpool_limits(threads or None), on_cores(threads):
        seconds, *theirs = race(partial(own, *arrays), partial(peer, np, *arrays), jitted, seconds=0.25)
    return [seconds, *(other / seconds for other in theirs)]


@cache
def _with_jax(peer: Callable[..., Any]) -> Callable[..., Any]:
    return partial(peer, jax.numpy)


def rows() -> Iterator[list[object]]:
    for name, spec, peer in cases():
        built, x = build_alone(spec), uniform(spec["domain"].values())
        own, *ratios = speeds(runner(built.model), peer, [x], threads=1)
        yield [name, len(built.model.graph.node), *cost(built), f"{own / len(x) * 1e9:.1f}", *map(times, ratios)]


def kernel_rows() -> Iterator[list[str]]:
    """The plain formulas take an array for each variable, and the others one of rows."""
    chosen = [(*case, False) for case in cases() if len(case[1]["domain"]) in (3, 5, 50)]
    for name, spec, peer, by_columns in [(*case, True) for case in plain_cases()] + chosen:
        kernel, cells = qnetc.kernel(spec), []
        for batch, threads in RUNS:
            x = uniform(spec["domain"].values(), batch)
            own = kernel if threads == 1 else partial(kernel, threads=threads)
            _, *ratios = speeds(own, peer, list(x.T.copy()) if by_columns else [x], threads)
            cells.append(", ".join(map(times, ratios)))
        yield [name, *cells]


def main() -> None:
    header = ["Formula", "Nodes", "Build", "Memory", "ns a point", "Speed over NumPy", "Over JAX"]
    table("Formulas in many variables", header, rows())
    table("Their kernels: speed over NumPy, and over JAX, by batch", ["Formula", *RUN_NAMES], kernel_rows())
