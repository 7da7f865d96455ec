"""Timing and tables, shared by the benchmarks."""

import math
import multiprocessing
import os
import resource
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import onnx

import qnetc
from qnetc.runtime.sessions import open_session

BATCH = 65_536
RUNS = [(1, 1), (4096, 1), (BATCH, 1), (2**20, 1), (BATCH, 0), (2**20, 0)]  # batch and threads; 0 is all
RUN_NAMES = [f"{batch:,}" + ("" if threads else ", all threads") for batch, threads in RUNS]


@dataclass(frozen=True)
class Built:
    model: onnx.ModelProto
    report: qnetc.Report
    seconds: float
    megabytes: float


def _build_after_imports(spec: dict[str, Any]) -> Built:
    for module in ("qnetc.api", "qnetc.commands.build", "sympy", "scipy.linalg", "scipy.sparse"):
        import_module(module)
    start = time.perf_counter()
    model = qnetc.build(spec)
    seconds = time.perf_counter() - start
    return Built(model.onnx, model.report, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def build_alone(spec: dict[str, Any]) -> Built:
    """In a fresh process: the time to build and prove beyond imports, and the process's peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_build_after_imports, spec).result()


def runner(model: onnx.ModelProto, threads: int = 1) -> Callable[[np.ndarray], np.ndarray]:
    session = open_session(model, threads=threads)
    return lambda x: session.run(None, {"x": x})[0]


def race(*calls: Callable[[], object], seconds: float = 1.0, rounds: int = 7) -> list[float]:
    """The best time of each call over alternating runs, so that a busy moment slows all or none."""
    best, end = [math.inf] * len(calls), time.perf_counter() + seconds
    while rounds > 0 or time.perf_counter() < end:
        rounds -= 1
        for k, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[k] = min(best[k], time.perf_counter() - start)
    return best


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Holds all threads to so many cores, or 0 for all. JAX has no setting for the number of its threads."""

    def allow(cores: list[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):  # it has ended
                os.sched_setaffinity(int(thread), cores)

    cores = sorted(os.sched_getaffinity(0))
    allow(cores[-count:])
    try:
        yield
    finally:
        allow(cores)


def uniform(box: Iterable[Sequence[float]], count: int = BATCH) -> np.ndarray:
    low, high = np.array(list(box), float).T
    return np.random.default_rng(0).uniform(low, high, (count, len(low))).astype(np.float32)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 3 else 1 if ratio < 30 else 0}f}×"


def cost(built: Built) -> tuple[str, str]:
    return f"{built.seconds:.2f} s", f"{built.megabytes:.0f} MB"
