"""How the time and memory of a build grow with cells, samples and degree."""

from collections.abc import Iterator
from typing import Any

from benchmarks.measure import build_alone, cost, table
from benchmarks.tables import measured, spec_of


def cases() -> Iterator[tuple[str, dict[str, Any]]]:
    for end in (100, 1000, 10_000):
        yield f"sin on [0, {end:,}]", {"function": "sin(x)", "domain": {"x": [0, end]}, "tolerance": 1e-6}
    for shape in ((10_000,), (100_000,), (1_000_000,), (100, 100), (316, 316), (1000, 1000)):
        yield "noisy table of " + " × ".join(f"{n:,}" for n in shape), spec_of(*measured(shape, even=False))
    for degree in (100, 1000):
        spec = {"polynomial": f"chebyshevt({degree}, x) + x/3", "domain": {"x": [-1, 1]}, "tolerance": 1e-9}
        yield f"degree {degree:,}, float64", spec | {"dtype": "float64"}


def main() -> None:
    built = ((name, build_alone(spec)) for name, spec in cases())
    rows = ([name, *cost(b), f"{b.model.ByteSize() / 1e6:.2f} MB"] for name, b in built)
    table("Scale", ["Target", "Build", "Memory", "File"], rows)
