"""`qnetc.special` like for like: each function on its whole range, beside the fastest of PyTorch, SciPy, JAX and MKL.

Everyone has one core, is given the same points in an array of their own kind, and allocates their result.
"""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product, repeat
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

import qnetc
from benchmarks.inputs import FUNCTIONS, KINDS, points
from benchmarks.measure import BATCH, RUNS, on_cores, race, table, times
from qnetc import library
from qnetc.artifact.kernel import Kernel
from qnetc.backends.c import instruction_sets

DTYPES = ("float32", "float64")
BATCHES = sorted({batch for batch, _ in RUNS})
_SECONDS = 0.02


class Timing(NamedTuple):
    seconds: float
    speed: float  # over the fastest peer
    peer: str


def kernel_of(name: str) -> Kernel:
    """A new one has compiled nothing yet, so it takes the instruction set that is preferred now."""
    return Kernel(getattr(qnetc.special, library.name_of_order(1) if name == library.ORDERED else name)._origin)


def _build(job: tuple[str, str], instruction_set: str) -> None:
    with instruction_sets.preferring(instruction_set):
        kernel_of(job[1]).compiled(job[0])


def _timings(name: str, dtype: str, batches: list[int]) -> Iterator[tuple[tuple[str, int], Timing]]:
    from benchmarks.peers import libraries_of, on_arrays  # here, so that the processes that build load no framework

    kernel = kernel_of(name)
    x = points(name, "usual", dtype, 1000)
    np.testing.assert_allclose(
        kernel(x), on_arrays(name)(x.astype(float)), *[1e-5 if dtype == "float32" else 1e-11] * 2
    )
    for kind in KINDS:
        everywhere, slow = points(name, kind, dtype, max(batches)), set[str]()
        for batch in batches:
            x = everywhere[:batch]
            peers = [(who, call) for who, call in libraries_of(name, x, threads=1) if who not in slow]
            calls = [partial(kernel, x), *(call for _, call in peers)]
            if batch > BATCH:  # apart, or one would pay for the pages that another gave back to the system
                own, *theirs = (race(call, seconds=0, rounds=3)[0] for call in calls)
            else:
                own, *theirs = race(*calls, seconds=_SECONDS, rounds=4)
            best, who = min(zip(theirs, (who for who, _ in peers), strict=True))
            if batch >= BATCH:  # by now the cost of a call is small, so one that is far behind will stay there
                slow = {who for who, _ in peers} - {p[0] for p, t in zip(peers, theirs, strict=True) if t < 1.5 * best}
            yield (kind, batch), Timing(own, best / own, who)


def compare(instruction_set: str, batches: list[int]) -> None:
    from benchmarks import mkl

    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("forkserver")) as pool:  # this fills the cache
        list(pool.map(_build, product(reversed(DTYPES), FUNCTIONS), repeat(instruction_set)))
    peers = "PyTorch, NumPy or SciPy, " + ("JAX and MKL" if mkl.is_usable() else "and JAX (MKL is not installed)")
    summary = []
    for dtype in DTYPES:
        with instruction_sets.preferring(instruction_set), on_cores(1), np.errstate(all="ignore"):
            found = {name: dict(_timings(name, dtype, batches)) for name in FUNCTIONS}
        rows = []
        for name, own in found.items():
            at_batch = [own[kind, BATCH] for kind in KINDS]
            rows.append(
                [f"`{name}`", *(f"{t.seconds / BATCH * 1e9:.2f} ns, {times(t.speed)} {t.peer}" for t in at_batch)]
            )
        title = f"qnetc.special, {dtype}, {instruction_set}, {BATCH:,} points: speed over the fastest of {peers}"
        table(title, ["Function", *map(str.capitalize, KINDS)], rows)
        for kind in KINDS:
            speeds = [{name: found[name][kind, batch].speed for name in FUNCTIONS} for batch in batches]
            least = [min(own, key=own.get) for own in speeds]
            cells = (f"{times(gmean([*s.values()]))}; {n} {times(s[n])}" for s, n in zip(speeds, least, strict=True))
            summary.append([dtype, kind, *cells])
    title = (
        f"qnetc.special, {instruction_set}: speed over the fastest peer by batch, as the geometric mean and the least"
    )
    table(title, ["Dtype", "Inputs", *(f"{batch:,}" for batch in batches)], summary)


def main() -> None:
    compare(instruction_sets.current().name, BATCHES)
