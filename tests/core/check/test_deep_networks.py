"""Networks with hidden layers: errors summed backwards, targets of a high order, and the search for both."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from oracles import cases, judge
from oracles.sketch import Sketch

from qnetc.core.check import Graph
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets import Allowance
from qnetc.core.targets.superposition.high_order import HighOrder, _distance
from qnetc.runtime.sessions import onnxruntime_runner
from qnetc.search import prove

JUMP = "Piecewise((1, u < 1/2), (u, True)) + log(1 + v)"
ACTIVATIONS = {
    "tanh": lambda g, z: g.Tanh(z),
    "leaky": lambda g, z: g.LeakyRelu(z, alpha=0.1),
    "gelu": lambda g, z: g.Mul(z, g.Add(g.Erf(g.Div(z, 2**0.5)), 1)),
    "residual": lambda g, z: g.Sub(z, g.Softplus(g.Neg(z))),
}


def hidden_layers(activation, width=8):
    rng, g, h = np.random.default_rng(0), Sketch(width=2), "x"
    for before in (2, width):
        weights = rng.normal(size=(before, width)) / before**0.5
        h = ACTIVATIONS[activation](g, g.Gemm(h, weights, rng.normal(size=width) / 2))
    return g, h


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_run_of_a_network_is_within_its_enclosure(activation):
    (g, h), rng = hidden_layers(activation), random.Random(0)
    model = g.model(g.MatMul(h, np.random.default_rng(1).normal(size=(8, 2))))
    boxes, points = judge.random_boxes(rng, [[-1, 1]] * 2, FORMATS["float32"], 16)
    assert judge.check_boxes(model, boxes, points, rng, emulations=1) == 16


@pytest.mark.parametrize(("activation", "share"), [("tanh", 0.1), ("leaky", 1.2), ("gelu", 100)])
def test_the_bound_is_near_the_true_error_whatever_the_tolerance(activation, share):
    g, h = hidden_layers(activation, 16)
    x = np.stack(np.meshgrid(*[np.linspace(0, 1, 101, dtype=np.float32)] * 2), axis=-1).reshape(-1, 2)
    truth, features = np.sin(2 * x[:, 0].astype(float)) * x[:, 1], onnxruntime_runner(g.model(h), threads=1)(x)
    weights = np.linalg.solve(features.T @ features + 0.1 * np.eye(16), features.T @ truth)
    model = g.model(g.MatMul(h, weights[:, None]))
    error = np.abs(onnxruntime_runner(model, threads=1)(x)[:, 0] - truth).max()
    target = judge.target_of(cases.formula_case(["sin(2*u)*v"], [[0, 1]] * 2, "float32"))
    proof = prove(Graph.of(model), target.with_allowance(Allowance(error * share)))
    assert error <= proof.bound <= 1.2 * error
    assert proof.holds == (share > 1)


@pytest.mark.parametrize("formula", ["exp(sin(9*u)*v)", "abs(u - 3*v/4) + sqrt(v)", JUMP])
def test_a_target_of_high_order_holds_across_cells_kinks_and_jumps(formula):
    case = cases.formula_case([formula], [[0, 1]] * 2, "float32")
    target = judge.target_of(case)
    sharp = SimpleNamespace(**{**vars(target), "values": target.values, "enclosure": HighOrder(target.enclosure, 3)})
    assert judge.check_enclosure(sharp, case.truth, random.Random(0), 100) == 200


def test_a_target_of_high_order_knows_nothing_beyond_its_atlas():
    atlas = judge.target_of(cases.formula_case(["sin(u)"], [[0, 1]], "float32")).atlas
    low, high = np.array([0.25, 0.5]), np.array([0.5, 3.0])
    with np.errstate(all="ignore"):
        ((inside, beyond),) = _distance(atlas, np.zeros((1, 4, 2)), low, high, low, np.ones(2))
    assert np.sin(0.5) <= inside < 1 and beyond == np.inf


def test_the_remainder_of_a_target_falls_with_its_order():
    target = judge.target_of(cases.formula_case(["sin(9*u)*exp(u*v)"], [[0, 1]] * 2, "float32"))
    boxes = Boxes(np.full((2, 2), 0.3, np.float32), np.float32([[0.4, 0.35]] * 2), target.format)
    with np.errstate(all="ignore"):
        ((_, (wide, narrow)),) = HighOrder(target.enclosure, 3).enclose(boxes)
    assert narrow < wide / 12 < 1e-3
