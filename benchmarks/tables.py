"""Cubic interpolation of tables in float32, beside SciPy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline, RegularGridInterpolator

from benchmarks.measure import build_alone, cost, race, runner, table, times, uniform


def measured(shape: tuple[int, ...], even: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """A smooth function with noise of 1%, so that no coarser grid can stand in for the samples."""
    rng = np.random.default_rng(len(shape))
    axes = [np.cumsum(np.ones(n) if even else rng.uniform(0.3, 1.7, n)) / n for n in shape]
    return axes, np.sin(3 * sum(np.meshgrid(*axes, indexing="ij"))) + rng.normal(0, 0.01, shape)


def spec_of(axes: list[np.ndarray], values: np.ndarray) -> dict[str, Any]:
    return {"samples": values, "axes": {f"x{k}": axis.tolist() for k, axis in enumerate(axes)}, "tolerance": 5e-6}


def rows() -> Iterator[list[str]]:
    shapes = [(200,), (1000,), (10_000,), (32, 32), (100, 100), (10, 10, 10), (22, 22, 22)]
    for shape, even in [*((shape, False) for shape in shapes), ((32, 32), True), ((10, 10, 10), True)]:
        axes, values = measured(shape, even)
        built, x = build_alone(spec_of(axes, values)), uniform((axis[0], axis[-1]) for axis in axes)
        if len(shape) == 1:
            peer = partial(CubicSpline(axes[0], values), x[:, 0].copy())
        else:
            peer = partial(RegularGridInterpolator(axes, values, "cubic", bounds_error=False), x)
        own, theirs = race(partial(runner(built.model), x), peer)
        name = " × ".join(f"{n:,}" for n in shape) + (", even" if even else ", uneven")
        yield [name, f"{own / len(x) * 1e9:.1f}", times(theirs / own), *cost(built)]


def main() -> None:
    table("Tables: cubic, beside SciPy", ["Samples", "ns a point", "Speed over SciPy", "Build", "Memory"], rows())
