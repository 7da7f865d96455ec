"""Python callables as kernels, beside treeweave and baobzi, which do the same job. One that is missing gets a dash."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import integrate, special

import qnetc
from benchmarks.measure import BATCH, race, table, times, uniform

TOLERANCES = {"float32": 1e-5, "float64": 1e-10}
_CHECKED = 2000
_Box = list[tuple[float, float]]
_Peer = Callable[[np.ndarray], np.ndarray]


def debye(x: float) -> float:
    return 3 / x**3 * integrate.quad(lambda t: t**3 / math.expm1(t), 0, x, epsabs=0, epsrel=1e-13)[0]


def kepler(mean: float, eccentricity: float) -> float:
    anomaly, step = math.pi, 1.0
    while abs(step) > 1e-9:  # the next step would be its square
        step = (anomaly - eccentricity * math.sin(anomaly) - mean) / (1 - eccentricity * math.cos(anomaly))
        anomaly -= step
    return anomaly


def call_option(spot: float, years: float, volatility: float) -> float:
    spread = volatility * math.sqrt(years)
    d = math.log(spot) / spread + spread / 2
    return (spot * math.erfc(-d / math.sqrt(2)) - math.erfc((spread - d) / math.sqrt(2))) / 2


CASES: list[tuple[str, Callable[..., float], _Box]] = [
    ("Debye's integral, by `quad`", debye, [(0.01, 30)]),
    ("Struve's H₀", partial(special.struve, 0), [(0, 20)]),
    ("Kepler's equation, by Newton", kepler, [(0, math.pi), (0, 0.9)]),
    ("Black–Scholes, 3 variables", call_option, [(0.8, 1.25), (0.5, 2), (0.2, 0.6)]),
]


def _treeweaves(function: Callable[..., float], box: _Box, dtype: str) -> Iterator[Callable[[float], _Peer]]:
    import treeweave

    options = {"dtype": f"f{dtype[-2:]}", "tol_kind": "absolute_max", "max_memory_mib": 256}
    for depth in (0, 6 // len(box)):
        yield partial(
            treeweave.fit, lambda x: function(*x.tolist()), *np.transpose(box), min_uniform_depth=depth, **options
        )


def _baobzis(function: Callable[..., float], box: _Box, dtype: str) -> Iterator[Callable[[float], _Peer]]:
    """It has only float64, and its tolerance is relative."""
    from baobzi import Baobzi

    (low, high), count = np.transpose(box), len(box)
    for order, split in ((6, 0), (6, 1)) if dtype == "float32" else ((8, 0), (8, 1), (10, 0)):
        shape = count, order, (low + high) / 2, (high - low) / 2
        yield partial(Baobzi, lambda x: function(*x[:count]), *shape, split_multi_eval=split)


PEERS = {"treeweave": _treeweaves, "baobzi": _baobzis}


def _loosest(fit: Callable[[float], _Peer], x: np.ndarray, truth: np.ndarray, tolerance: float) -> _Peer | None:
    """The peer with the loosest setting of its own at which it meets the tolerance."""
    for factor in (1e4, 1e3, 100, 10, 1, 0.1):
        with suppress(RuntimeError):
            peer = fit(tolerance * factor)
            if np.abs(peer(x[:_CHECKED]) - truth).max() <= tolerance:
                return peer
    return None


def row(name: str, function: Callable[..., float], box: _Box, dtype: str) -> list[Any]:
    tolerance, start = TOLERANCES[dtype], time.perf_counter()
    domain = dict(zip("xyz", box, strict=False))
    kernel = qnetc.kernel({"function": function, "domain": domain, "tolerance": tolerance, "dtype": dtype})
    seconds, points = time.perf_counter() - start, uniform(box).astype(dtype)
    truth, x = np.array([function(*point) for point in points[:_CHECKED].tolist()]), points.squeeze()
    assert np.abs(kernel(x[:_CHECKED]) - truth).max() <= tolerance
    calls = []
    for who, fits in PEERS.items():
        own = x.astype(float) if who == "baobzi" else x
        for fit in fits(function, box, dtype) if find_spec(who) else ():
            if peer := _loosest(fit, own, truth, tolerance):
                calls.append((who, partial(peer, own)))
    ours, *theirs = race(partial(kernel, x), *(call for _, call in calls))
    best = {who: min((t for t, call in zip(theirs, calls, strict=True) if call[0] == who), default=0) for who in PEERS}
    ratios = (times(own / ours) if own else "–" for own in best.values())
    return [name, dtype, f"{seconds:.1f} s", f"{ours / BATCH * 1e9:.2f}", *ratios]


def main() -> None:
    header = ["Callable", "dtype", "Build", "Kernel, ns a point", *PEERS]
    table("Callables as kernels: speed over each peer", header, (row(*c, dtype) for c in CASES for dtype in TOLERANCES))
