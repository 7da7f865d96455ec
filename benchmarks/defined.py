"""Kernels of functions that have no closed form, beside the vectorized NumPy that they replace."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import qnetc
from benchmarks.measure import BATCH, build_alone, cost, on_cores, race, table, times, uniform

TOLERANCE = 1e-6
Peer = Callable[[int, np.ndarray], np.ndarray]  # from a count of nodes or steps, and the points


def debye(nodes: int, x: np.ndarray) -> np.ndarray:
    roots, weights = _gauss(nodes, x.dtype)
    t = x[:, None] * roots
    return 3 * x * (1 / np.expm1(t) @ (weights * roots**3))


def kepler(steps: int, x: np.ndarray) -> np.ndarray:
    mean, e = np.ascontiguousarray(x.T)
    angle = mean + e * np.sin(mean)
    for _ in range(steps):
        angle -= (angle - e * np.sin(angle) - mean) / (1 - e * np.cos(angle))
    return angle


def _gauss(nodes: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """On [0, 1]."""
    roots, weights = np.polynomial.legendre.leggauss(nodes)
    return ((roots + 1) / 2).astype(dtype), (weights / 2).astype(dtype)


CASES: list[tuple[str, str, dict[str, Any], str, Peer]] = [
    ("Debye's D₃", "3/x^3*integrate(t^3/(exp(t) - 1), (t, 0, x))", {"x": [0.01, 30]}, "Gauss's rule, {} nodes", debye),
    (
        "Kepler's equation",
        "solve(E - e*sin(E) == M, E, -1, 4)",
        {"M": [0, 3.14], "e": [0, 0.8]},
        "Newton, {} steps",
        kepler,
    ),
]


def rows() -> Iterator[list[str]]:
    """The peer has the fewest nodes or steps that meet the tolerance on the batch. It runs in each precision."""
    for name, formula, domain, who, peer in CASES:
        spec = {"function": formula, "domain": domain, "tolerance": {"abs": TOLERANCE, "rel": TOLERANCE}}
        x = uniform(domain.values())
        x = x[:, 0] if len(domain) == 1 else x
        is_close = partial(np.allclose, b=peer(64, x.astype(float)), rtol=TOLERANCE, atol=TOLERANCE)
        kernel, count = qnetc.kernel(spec), next(n for n in range(1, 64) if is_close(peer(n, x)))
        assert is_close(kernel(x))
        own, *theirs = race(partial(kernel, x, threads=1), *(partial(peer, count, z) for z in (x, x.astype(float))))
        ratios = [times(seconds / own) for seconds in theirs]
        yield [name, f"{own / BATCH * 1e9:.2f}", who.format(count), *ratios, *cost(build_alone(spec))]


DISTRIBUTIONS = {
    "gammaincinv": {"a": [0.5, 20], "p": [1e-4, 0.9999]},
    "stdtrit": {"df": [2, 50], "p": [1e-3, 0.999]},
    "betainc": {"a": [1, 10], "b": [1, 10], "x": [0.01, 0.99]},
}


def distributions() -> Iterator[list[str]]:
    import jax.scipy.special

    from benchmarks.peers import in_jax

    for name, domain in DISTRIBUTIONS.items():
        spec = {"function": f"{name}({', '.join(domain)})", "domain": domain, "tolerance": {"abs": 1e-4, "rel": 1e-4}}
        start, xs = time.perf_counter(), np.ascontiguousarray(uniform(domain.values()).T)
        kernel, peers = qnetc.kernel(spec), {"SciPy": partial(getattr(special, name), *xs)}
        built = time.perf_counter() - start
        peers |= [in_jax(getattr(jax.scipy.special, name), *xs)] if hasattr(jax.scipy.special, name) else []
        assert np.allclose(kernel(*xs), getattr(special, name)(*xs.astype(float)), 1e-4, 1e-4)
        with on_cores(1):
            own, *theirs = race(partial(kernel, *xs), *peers.values(), rounds=3)
        best, who = min(zip(theirs, peers, strict=True))
        yield [f"`{name}`", f"{own / BATCH * 1e9:.1f}", f"{times(best / own)} {who}", f"{built:.0f} s"]


def main() -> None:
    header = ["Target", "Kernel, ns a point", "NumPy", "Speed over it in float32", "In float64", "Build", "Memory"]
    table("Solutions and integrals, float32", header, rows())
    header = ["Function", "Kernel, ns a point", "Speed over the fastest peer", "Build"]
    table("Distributions whose parameters vary, float32, to 1e-4", header, distributions())
