"""Kernels and plain graphs beside the fastest peer, and beside a copy of the array."""

import math
import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline, RegularGridInterpolator
from threadpoolctl import threadpool_limits

import qnetc
from benchmarks import formulas, tables
from benchmarks.functions import FUNCTIONS
from benchmarks.measure import BATCH, RUN_NAMES, RUNS, race, runner, table, times, uniform
from benchmarks.peers import on_arrays, peers_of
from benchmarks.polynomials import horner
from qnetc.backends.c import instruction_sets

SPECIAL = {name: box for name, _, box in FUNCTIONS}
ELEMENTARY = {"erf": (-4, 4), "tanh": (-9, 9), "log": (0.01, 100), "sin": (-10, 10)}
TOLERANCES = {"float32": 1e-6, "float64": 1e-13}
_SECONDS = 0.25
_FRESH = """
import re, resource, time
start = time.perf_counter()
import qnetc
qnetc.kernel({spec})
peak = max(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]), resource.getrusage(-1).ru_maxrss)
print(f"{{time.perf_counter() - start:.1f}} s, {{peak / 1024:.0f}} MB")
"""


def spec_of(name: str, box: tuple[float, float], dtype: str) -> dict[str, Any]:
    tolerance = dict.fromkeys(("abs", "rel"), TOLERANCES[dtype])
    return {"function": f"{name}(x)", "domain": {"x": box}, "tolerance": tolerance, "dtype": dtype}


def functions(dtype: str) -> None:
    rows, by_batch, ratios = [], [], []
    for name, box in (SPECIAL | ELEMENTARY).items():
        kernel, graph = qnetc.kernel(spec_of(name, box, dtype)), qnetc.build(spec_of(name, box, dtype)).onnx
        ratios.append([])
        for batch, threads in RUNS:
            x = uniform([box], batch)[:, 0].astype(dtype)
            assert np.allclose(kernel(x), on_arrays(name)(x.astype(float)), *[TOLERANCES[dtype]] * 2)
            peers = dict(peers_of(name, x, threads))
            ours = partial(kernel, x, threads=threads), partial(runner(graph, threads), x[:, None]), x.copy
            own, plain, copy, *theirs = race(*ours, *peers.values(), seconds=_SECONDS)
            fastest, who = min(zip(theirs, peers, strict=True))
            ratios[-1].append(fastest / own)
            if (batch, threads) == (BATCH, 1):
                ratios[-1].append(fastest / plain)
                speeds = f"{own / batch * 1e9:.2f}", who, *map(times, (fastest / own, fastest / plain, own / copy))
                rows.append([f"{name} on [{box[0]:g}, {box[1]:g}]", *speeds])
        by_batch.append(name)
    at = RUNS.index((BATCH, 1))
    means = np.exp(np.log(ratios[: len(SPECIAL)]).mean(axis=0)).tolist()
    rows.insert(len(SPECIAL), ["**geometric mean**", "", "", *map(times, means[at : at + 2]), ""])
    ratios.insert(len(SPECIAL), means)
    by_batch.insert(len(SPECIAL), "**geometric mean**")
    title = f"{dtype}, {instruction_sets.current().name}"
    header = ["Function", "Kernel, ns a point", "Fastest peer", "Kernel", "Plain graph", "Time over a copy's"]
    table(f"Functions, {title}: speed over the fastest peer", header, rows)
    batches = ([name, *map(times, np.delete(own, at + 1))] for name, own in zip(by_batch, ratios, strict=True))
    table(f"Kernels, {title}: speed over the fastest peer, by batch", ["Function", *RUN_NAMES], batches)


def _others() -> Iterator[tuple[str, dict[str, Any], list[Any], str, Callable[[np.ndarray], object]]]:
    by_horner = runner(horner(np.linspace(0.5, 1, 65)))
    spec = {"polynomial": "chebyshevt(64, x)", "domain": {"x": [-1, 1]}}
    yield "Chebyshev T64", spec, [(-1, 1)], "Horner graph", by_horner
    for shape in ((200,), (10_000,), (32, 32), (10, 10, 10)):
        axes, values = tables.measured(shape, even=False)
        peer = (
            CubicSpline(axes[0], values) if len(shape) == 1 else RegularGridInterpolator(axes, values, "cubic", False)
        )
        box = [(axis[0], axis[-1]) for axis in axes]
        yield "Table of " + " × ".join(f"{n:,}" for n in shape), tables.spec_of(axes, values), box, "SciPy", peer
    for name, spec, peer in formulas.cases():
        if len(spec["domain"]) in (3, 5, 50):
            yield name, spec, list(spec["domain"].values()), "NumPy", peer


def others() -> Iterator[list[str]]:
    for name, spec, box, who, peer in _others():
        kernel, ratios = qnetc.kernel(spec), []
        for batch, threads in RUNS:
            x = uniform(box, batch)
            x = x[:, 0] if len(box) == 1 else x
            with threadpool_limits(threads or None):  # or NumPy's matrix product would always take all cores
                own, theirs = race(partial(kernel, x, threads=threads), partial(peer, x), seconds=_SECONDS)
            ratios.append(times(theirs / own))
        yield [name, who, *ratios]


def costs() -> Iterator[list[str]]:
    """In a fresh process, imports included: with an empty cache, and then again."""
    for name in ("lgamma", "j0", "erfinv"):
        spec = spec_of(name, SPECIAL[name], "float32")
        with TemporaryDirectory() as cache:
            command, variables = (
                [sys.executable, "-c", _FRESH.format(spec=spec)],
                os.environ | {"XDG_CACHE_HOME": cache},
            )
            builds = [subprocess.check_output(command, env=variables, text=True).strip() for _ in range(2)]
        kernel = qnetc.kernel(spec)
        calls = (min(timeit.repeat(partial(kernel, x), number=2000)) for x in (math.pi / 4, np.float32([0.75])))
        yield [name, *builds, *(f"{seconds / 2000 * 1e6:.1f} µs" for seconds in calls)]


def main() -> None:
    for own in instruction_sets.supported()[:-1] or instruction_sets.supported():
        token = instruction_sets.preferred.set(own.name)
        for dtype in TOLERANCES:
            functions(dtype)
        instruction_sets.preferred.reset(token)
    table("Other kernels: speed over the peer, by batch", ["Target", "Peer", *RUN_NAMES], others())
    table("Kernels: costs", ["Function", "First build", "Cached", "One float", "Array of one"], costs())
