"""Polynomials beside flat Horner and Clenshaw graphs and numpy.polyval: error, speed and the cost of a build."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import onnx
from flint import fmpq_poly
from onnx import helper, numpy_helper

from benchmarks.measure import RUN_NAMES, RUNS, Built, build_alone, cost, race, runner, table, times, uniform
from qnetc.core.formula.polynomials import from_chebyshev
from qnetc.core.numerics.rationals import rational

PEERS = ("Horner", "Clenshaw", "polyval")


class Flat:
    """A graph on flat tensors, as one would write it by hand."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: float) -> str:
        self.constants.append(numpy_helper.from_array(np.array([value], np.float32), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, op: str, a: str, b: str) -> str:
        self.nodes.append(helper.make_node(op, [a, b], [f"t{len(self.nodes)}"]))
        return self.nodes[-1].output[0]

    def model(self) -> onnx.ModelProto:
        x, y = (helper.make_tensor_value_info(name, 1, ["batch"]) for name in ("x", self.nodes[-1].output[0]))
        graph = helper.make_graph(self.nodes, "peer", [x], [y], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def horner(powers: np.ndarray) -> onnx.ModelProto:
    g = Flat()
    y = g.constant(powers[-1])
    for c in powers[-2::-1]:
        y = g("Add", g("Mul", "x", y), g.constant(c))
    return g.model()


def clenshaw(series: np.ndarray) -> onnx.ModelProto:
    g = Flat()
    twice, b2 = g("Add", "x", "x"), g.constant(series[-1])
    b1 = g("Add", g("Mul", twice, b2), g.constant(series[-2]))
    for k in range(len(series) - 3, -1, -1):
        b1, b2 = g("Add", g("Sub", g("Mul", twice if k else "x", b1), b2), g.constant(series[k])), b1
    return g.model()


def cases() -> Iterator[tuple[str, np.ndarray, dict[str, str]]]:
    for degree in (8, 16, 64):
        yield f"random, {degree}", np.random.default_rng(degree).normal(size=degree + 1), {}
    yield "random, 64, `cells`", np.random.default_rng(64).normal(size=65), {"method": "cells", "outside": "clamp"}
    yield "T64", np.eye(65)[64], {}


def main() -> None:
    errors, speeds = [], []
    for name, series, keys in cases():
        tolerance = float(f"{2e-5 * np.abs(series).sum():.1g}")
        polynomial = {"coefficients": series.tolist(), "basis": "chebyshev"}
        built = build_alone({"polynomial": polynomial, "domain": {"x": [-1, 1]}, "tolerance": tolerance, **keys})
        exact: fmpq_poly = from_chebyshev([rational(c) for c in series])
        powers = np.array([float(c) for c in exact.coeffs()], np.float32)
        graphs, polyval = (horner(powers), clenshaw(series)), partial(np.polyval, powers[::-1])
        errors.append([name, tolerance, *_errors(built, (*map(runner, graphs), polyval), series), *cost(built)])
        ratios = []
        for batch, threads in RUNS:
            x, peers = uniform([(-1, 1)], batch), (*(runner(graph, threads) for graph in graphs), polyval)
            own, *theirs = race(partial(runner(built.model, threads), x), *(partial(p, x.ravel()) for p in peers))
            ratios.append([times(t / own) for t in theirs])
        speeds += [[name, peer, *row] for peer, *row in zip(PEERS, *ratios, strict=True)]
    header = ["Chebyshev series", "Tolerance", "Proved", "qnetc", *PEERS, "Build", "Memory"]
    table("Polynomials: largest float32 error seen", header, errors)
    table("Polynomials: speed over each peer, by batch", ["Chebyshev series", "Peer", *RUN_NAMES], speeds)


def _errors(built: Built, peers: tuple[Callable[[np.ndarray], np.ndarray], ...], series: np.ndarray) -> list[str]:
    x = uniform([(-1, 1)])
    truth = np.polynomial.chebyshev.chebval(x[:, 0].astype(float), series)
    outputs = [runner(built.model)(x)[:, 0], *(peer(x[:, 0].copy()) for peer in peers)]
    return [f"{built.report.bound:.1e}", *(f"{np.abs(y - truth).max():.1e}" for y in outputs)]
