"""Kernels and plain graphs beside the fastest peer, and beside a copy of the array."""

import math
import os
import subprocess
import sys
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, RegularGridInterpolator
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import qnetc
from benchmarks import tables
from benchmarks.functions import FUNCTIONS
from benchmarks.measure import BATCH, RUN_NAMES, RUNS, on_cores, race, runner, table, times, uniform
from benchmarks.peers import on_arrays, peers_of
from benchmarks.picture import draw_speeds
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


class Timing(NamedTuple):
    """Seconds for one batch."""

    kernel: float
    graph: float
    copy: float
    peer: float  # the fastest
    who: str


def timings(dtype: str, runs: list[tuple[int, int]]) -> dict[str, list[Timing]]:
    found = defaultdict(list)
    for name, box in (SPECIAL | ELEMENTARY).items():
        kernel, graph = qnetc.kernel(spec_of(name, box, dtype)), qnetc.build(spec_of(name, box, dtype)).onnx
        for batch, threads in runs:
            x = uniform([box], batch)[:, 0].astype(dtype)
            assert np.allclose(kernel(x), on_arrays(name)(x.astype(float)), *[TOLERANCES[dtype]] * 2)
            who, peers = zip(*peers_of(name, x, threads), strict=True)
            ours = partial(kernel, x, threads=threads), partial(runner(graph, threads), x[:, None]), x.copy
            with on_cores(threads):
                own, plain, copy, *theirs = race(*ours, *peers, seconds=_SECONDS)
            found[name].append(Timing(own, plain, copy, *min(zip(theirs, who, strict=True))))
    return found


def _with_mean(found: dict[str, list[Timing]]) -> dict[str, list[Timing]]:
    """The geometric mean of the special functions follows them."""
    runs = zip(*(found[name] for name in SPECIAL), strict=True)
    mean = [Timing(*gmean([timing[:4] for timing in run]), "") for run in runs]
    return (
        {name: found[name] for name in SPECIAL}
        | {"**geometric mean**": mean}
        | {name: found[name] for name in ELEMENTARY}
    )


def _nanoseconds(timing: Timing) -> str:
    return f"{timing.kernel / BATCH * 1e9:.2f}"


def functions() -> None:
    found, title, rows = _with_mean(timings("float32", RUNS)), f"float32, {instruction_sets.current().name}", []
    for name, runs in found.items():
        t, box = runs[RUNS.index((BATCH, 1))], (SPECIAL | ELEMENTARY).get(name)
        ratios = map(times, (t.peer / t.kernel, t.peer / t.graph, t.kernel / t.copy))
        rows.append([f"{name} on [{box[0]:g}, {box[1]:g}]" if box else name, _nanoseconds(t), t.who, *ratios])
    header = ["Function", "Kernel, ns a point", "Fastest peer", "Kernel", "Plain graph", "Time over a copy's"]
    table(f"Functions, {title}: speed over the fastest peer", header, rows)
    draw_speeds({name: found[name][RUNS.index((BATCH, 1))] for name in SPECIAL | ELEMENTARY}, title)
    batches = ([name, *(times(t.peer / t.kernel) for t in runs)] for name, runs in found.items())
    table(f"Kernels, {title}: speed over the fastest peer, by batch", ["Function", *RUN_NAMES], batches)


def variants() -> None:
    """Float64, and the slower vector sets. PyTorch, NumPy, JAX, MKL and onnxruntime keep the fastest set throughout."""
    sets = [own.name for own in instruction_sets.supported() if own.vector_bytes] or ["plain"]
    chosen, found = list(product(sets, TOLERANCES))[1:], defaultdict(list)
    for own, dtype in chosen:
        with instruction_sets.preferring(own):
            for name, runs in timings(dtype, [(BATCH, 1)]).items():
                found[name] += runs
    rows = (
        [name, *(f"{_nanoseconds(t)} ns, {times(t.peer / t.kernel)} {t.who}".strip() for t in runs)]
        for name, runs in _with_mean(found).items()
    )
    header = ["Function", *(f"{dtype}, {own}" for own, dtype in chosen)]
    table("Kernels in float64 and on other instruction sets: time, and speed over the fastest peer", header, rows)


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
    functions()
    variants()
    table("Other kernels: speed over the peer, by batch", ["Target", "Peer", *RUN_NAMES], others())
    table("Kernels: costs", ["Function", "First build", "Cached", "One float", "Array of one"], costs())
