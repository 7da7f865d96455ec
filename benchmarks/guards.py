"""What NaN beyond the domain costs: the time of a model under `outside: nan`, over that under `outside: clamp`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import qnetc
from benchmarks.functions import FUNCTIONS
from benchmarks.measure import race, runner, table, times, uniform

EXAMPLES = Path(__file__).parents[1] / "examples"
Box = list[tuple[float, float]]


def cases() -> Iterator[tuple[str, dict[str, Any], Box]]:
    close = {"tolerance": {"abs": 1e-6, "rel": 1e-6}}
    for name, _, ends in FUNCTIONS:
        yield name, {"function": f"{name}(x)", "domain": {"x": ends}, **close}, [ends]
    yield "An uneven table", {"samples": EXAMPLES / "battery.csv", "tolerance": 2e-6}, [(0.1, 0.9)]
    yield "A grid", {"samples": EXAMPLES / "plate.csv", "layout": "matrix", "tolerance": 1e-5}, [(0.1, 0.9)] * 2
    yield "Radial", {"radial": "exp(-r^2)", "dimension": 3, "domain": {"r": [0, 2]}, **close}, [(-1, 1)] * 3
    cube = dict.fromkeys("xyz", (0, 1))
    yield "Three variables", {"function": "exp(x*y) + sin(z)", "domain": cube, "tolerance": 1e-5}, [*cube.values()]


def as_graph(spec: dict[str, Any], x: np.ndarray) -> Callable[[], object]:
    return partial(runner(qnetc.build(spec).onnx), x)


def as_kernel(spec: dict[str, Any], x: np.ndarray) -> Callable[[], object]:
    return partial(qnetc.kernel(spec), *np.ascontiguousarray(x.T))


def main() -> None:
    rows = []
    for name, spec, box in cases():
        rows.append([name])
        for form in (as_graph, as_kernel):
            nan, clamp = race(*(form(spec | {"outside": outside}, uniform(box)) for outside in ("nan", "clamp")))
            rows[-1].append(times(nan / clamp))
    table("The guard: time under nan, over that under clamp", ["Target", "Graph", "Kernel"], rows)
