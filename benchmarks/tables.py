"""Cubic interpolation of tables in float32, beside SciPy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline, RegularGridInterpolator

from benchmarks.measure import RUN_NAMES, RUNS, build_alone, cost, race, runner, table, times, uniform


def measured(shape: tuple[int, ...], even: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """A smooth function with noise of 1%, so that no coarser grid can stand in for the samples."""
    rng = np.random.default_rng(len(shape))
    axes = [np.cumsum(np.ones(n) if even else rng.uniform(0.3, 1.7, n)) / n for n in shape]
    return axes, np.sin(3 * sum(np.meshgrid(*axes, indexing="ij"))) + rng.normal(0, 0.01, shape)


def spec_of(axes: list[np.ndarray], values: np.ndarray) -> dict[str, Any]:
    return {"samples": values, "axes": {f"x{k}": axis.tolist() for k, axis in enumerate(axes)}, "tolerance": 5e-6}


def rows() -> Iterator[list[str]]:
    shapes = [(200,), (1000,), (10_000,), (32, 32), (100, 100), (10, 10, 10), (22, 22, 22), (10, 10, 10, 10)]
    for shape, even in [*((shape, False) for shape in shapes), ((32, 32), True)]:
        axes, values = measured(shape, even)
        built, ratios = build_alone(spec_of(axes, values)), []
        if len(shape) == 1:
            peer = CubicSpline(axes[0], values)
        else:
            peer = RegularGridInterpolator(axes, values, "cubic", bounds_error=False)
        for batch, threads in RUNS:
            x = uniform([(axis[0], axis[-1]) for axis in axes], batch)
            own, theirs = race(partial(runner(built.model, threads), x), partial(peer, x))
            ratios.append(times(theirs / own))
        yield [" × ".join(f"{n:,}" for n in shape) + ", even" * even, *ratios, *cost(built)]


def main() -> None:
    table("Tables: speed over SciPy's cubic, by batch", ["Samples", *RUN_NAMES, "Build", "Memory"], rows())
