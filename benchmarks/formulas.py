"""Formulas in many variables, beside the same formula in NumPy and SciPy on the same float32 points."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from benchmarks.measure import build_alone, cost, race, runner, table, times, uniform

Case = tuple[str, dict[str, Any], Callable[[np.ndarray], np.ndarray]]


def call_option(x: np.ndarray) -> np.ndarray:
    spot, volatility, years = x.T
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / 100) + (0.03 + volatility**2 / 2) * years) / spread
    return spot * ndtr(d1) - 100 * np.exp(-0.03 * years) * ndtr(d1 - spread)


def cases() -> Iterator[Case]:
    sizes = (5, 10, 20, 50)
    cubes = {d: {"domain": {f"x{k}": [0, 1] for k in range(d)}, "tolerance": 1e-4} for d in sizes}
    for d in sizes:
        a = np.linspace(0.1, 1, d, dtype=np.float32).round(3)
        formula = "cos(" + " + ".join(f"{w:.3f}*x{k}" for k, w in enumerate(a)) + ")"
        yield f"cos(a·x), {d} variables", {"function": formula, **cubes[d]}, lambda x, a=a: np.cos(x @ a)
    for d in sizes:
        w = np.linspace(0.2, 0.8, d, dtype=np.float32).round(3)
        formula = " * ".join(f"1/(1 + (x{k} - {centre:.3f})^2)" for k, centre in enumerate(w))
        yield f"product of {d} peaks", {"function": formula, **cubes[d]}, lambda x, w=w: 1 / (1 + (x - w) ** 2).prod(1)
    spec = {
        "function": "S*ndtr(d1) - 100*exp(-0.03*T)*ndtr(d1 - v*sqrt(T))",
        "let": {"d1": "(log(S/100) + (0.03 + v^2/2)*T)/(v*sqrt(T))"},
        "domain": {"S": [50, 150], "v": [0.1, 0.6], "T": [0.1, 2]},
        "tolerance": 5e-3,
    }
    yield "Black–Scholes", spec, call_option


def rows() -> Iterator[list[object]]:
    for name, spec, peer in cases():
        built, x = build_alone(spec), uniform(spec["domain"].values())
        own, theirs = race(partial(runner(built.model), x), partial(peer, x))
        yield [name, len(built.model.graph.node), *cost(built), f"{own / len(x) * 1e9:.1f}", times(theirs / own)]


def main() -> None:
    table(
        "Formulas in many variables", ["Formula", "Nodes", "Build", "Memory", "ns a point", "Speed over NumPy"], rows()
    )
