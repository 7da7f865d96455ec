"""The layers of ordinary surrogates: each way of running them stays within the checker's bound."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from oracles.sketch import Sketch
from oracles.smooth import one_thread_runner

import qnetc
from qnetc.core.check import Graph
from qnetc.core.check.interpret import Run
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.accuracy import ACCURACIES, MOMENT_ERROR, QUOTIENT_ERROR
from qnetc.core.program.specialised import Program
from qnetc.core.program.trace import Trace

SINGLE, EPSILON = FORMATS["float32"], np.float32(1e-5)
LAYERS = {
    "Elu": lambda g, x: g.Elu(x, alpha=1.3),
    "Selu": lambda g, x: g.Selu(x),
    "Celu": lambda g, x: g.Celu(x, alpha=0.7),
    "PRelu": lambda g, x: g.PRelu(x, np.linspace(-0.5, 2, 8)),
    "Mish": lambda g, x: g.Mish(x),
    "HardSigmoid": lambda g, x: g.HardSigmoid(x),
    "HardSwish": lambda g, x: g.HardSwish(x),
    "LayerNormalization": lambda g, x: g.LayerNormalization(x, np.linspace(-1, 2, 8), np.linspace(1, 0, 8)),
}


def model_of(draw, width):
    g = Sketch("float32", width)
    return g.model(draw(g, "x"), opset=20)


def run_at(program, roots, rows):
    inputs = {
        k: Value(x[None], x[None], {0: x[None] * np.ones(1)}, np.zeros((1, len(x)))) for k, x in enumerate(rows.T)
    }
    with np.errstate(all="ignore"):
        return Run(Schedule(program, roots), inputs, np.zeros(len(rows), int), 1)


def assert_inside(model, rows, *results):
    trace = Trace(Graph.of(model), SINGLE, [(-np.inf, np.inf)] * rows.shape[1])
    run = run_at(trace.program, trace.outputs, rows)
    assert run.valid.mean() > 0.7
    for result in results:
        for value, y in zip(run.roots, result.T, strict=True):
            holds = (value.low <= y) & (y <= value.high) & (np.abs(y - value.polynomial[0]) <= value.error)
            assert holds[0, run.valid].all()


@pytest.mark.parametrize("name", LAYERS)
def test_real_runs_are_within_the_bound(name):
    rng, model = np.random.default_rng(0), model_of(LAYERS[name], 8)
    breaks = np.float32([0, -0.0, 1e-40, -1e-40, 2.5, -2.5, 3, -3, 1e-8, -1e-8, 87, -87, 104, -104, 1e15, -1e15])
    beside = [np.nextafter(breaks, np.float32(side)) for side in (-np.inf, np.inf)]
    rows = np.float32([*rng.normal(0, 10 ** rng.uniform(-4, 2, (2000, 1)), (2000, 8))])
    rows = np.vstack([rows, np.reshape([breaks, *beside], (-1, 8))])
    assert_inside(model, rows, one_thread_runner(model)(rows))


@pytest.mark.parametrize(("name", "alpha", "gamma"), [("Elu", 1.3, 1), ("Selu", 1.7, 1.05), ("Celu", 0.5, 1)])
def test_exponential_units_use_a_third_of_their_error(name, alpha, gamma):
    x = -np.float32(10 ** np.random.default_rng(0).uniform(-9, 2, (50_000, 1)))
    model = model_of(lambda g, x: g.node(name, x, alpha=alpha, **({"gamma": gamma} if name == "Selu" else {})), 1)
    below = one_thread_runner(model)(x) / (float(np.float32(alpha)) * float(np.float32(gamma)) * np.ones(1))
    error = np.abs(below - np.expm1(x.astype(float) / (alpha if name == "Celu" else 1)))
    assert error.max() <= ACCURACIES["Elu"]["float32"].absolute / 3


def hard_rows(n):
    """Some have one large number, and some hardly vary, so that their roundings lean one way."""
    rng = np.random.default_rng(n)
    spread = np.where(np.arange(300) < 250, 10 ** rng.uniform(-1, 1, 300), 10 ** rng.uniform(-8, -1, 300))[:, None]
    rows = rng.normal(rng.normal(0, 1, (300, 1)), spread, (300, n))
    rows[:30, 0] *= 1000
    return np.float32(rows * 10 ** rng.uniform(-3, 3, (300, 1)))


def in_three_ways(rows):
    """The mean and the variance in float32: in one pass, in two, and by Welford's updates."""

    def average(terms):
        return terms.cumsum(axis=1)[:, -1:] / np.float32(rows.shape[1])

    mean = average(rows)
    running, squares = np.zeros((2, *mean.shape), np.float32)
    for k, x in enumerate(rows.T[:, :, None], 1):
        step = x - running
        running = running + step / np.float32(k)
        squares = squares + step * (x - running)
    variances = average(rows * rows) - mean * mean, average((rows - mean) ** 2), squares / np.float32(rows.shape[1])
    return zip((mean, mean, running), variances, strict=True)


def exactly(rows):
    """The mean, variance + epsilon, and the error that is assumed of each."""
    x, share = rows.astype(float), (rows.shape[1] + 4) * MOMENT_ERROR
    size = (x * x).mean(axis=1, keepdims=True) + EPSILON
    return x.mean(axis=1, keepdims=True), x.var(axis=1, keepdims=True) + EPSILON, share * np.sqrt(size), share * size


@pytest.mark.parametrize("n", [1, 2, 3, 7, 8, 33, 256, 2000])
def test_normalization_uses_a_third_of_its_error(n):
    rows = hard_rows(n)
    mean, variance, mean_error, variance_error = exactly(rows)
    y, own_mean, inverse = (
        one_thread_runner(model_of(lambda g, x, k=k: g.LayerNormalization(x, np.ones(n), outputs=3)[k], n))(rows)
        for k in range(3)
    )
    found = [(m, v + EPSILON) for m, v in in_three_ways(rows)] + [(own_mean, inverse.astype(float) ** -2)]
    for m, v in found:
        assert (np.abs(m - mean) <= mean_error / 3).all()
        assert ((np.abs(v - variance) <= variance_error / 3) | np.isnan(v) & (variance < variance_error / 3)).all()
    quotient = (rows - own_mean) * inverse.astype(float)
    assert not (np.abs(y - quotient) > QUOTIENT_ERROR / 3 * np.abs(quotient) + 1e-37).any()


@pytest.mark.parametrize("n", [2, 33])
def test_all_that_is_assumed_of_normalization_is_within_the_bound(n):
    rows, model = hard_rows(n), model_of(lambda g, x: g.LayerNormalization(x, np.ones(n)), n)
    mean, variance, mean_error, variance_error = exactly(rows)
    with np.errstate(all="ignore"):
        results = [(rows - m) / np.sqrt(v + EPSILON) for m, v in in_three_ways(rows)]
        results += ReferenceEvaluator(model).run(None, {"x": rows})
        for a, b in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            quotient = (rows - mean + a * mean_error) / np.sqrt(variance + b * variance_error)
            results.append(np.float32(quotient * (1 - b * QUOTIENT_ERROR)))
    assert_inside(model, rows, *results)


def test_near_reaches_its_share_of_the_second_operand():
    program = Program(SINGLE)
    near = program.append("near", [program.append("input", data=k) for k in range(2)], 0.25)
    (value,) = run_at(program, [near], np.float32([[1, -2]])).roots
    assert (value.low.item(), value.high.item()) == (0.5, 1.5) and 0.5 <= value.error.item() < 0.501


@pytest.mark.parametrize("name", LAYERS)
def test_a_network_is_proved_as_onnxruntime_rewrites_it(name):
    rng, x = np.random.default_rng(1), np.linspace(-1, 1, 2001, dtype=np.float32)[:, None]
    first, bias, last = rng.normal(0, 2, (1, 8)), rng.normal(0, 1, 8), rng.normal(0, 0.3, (8, 1))
    model = model_of(lambda g, x: g.MatMul(LAYERS[name](g, g.Gemm(x, first, bias)), last), 1)
    error = np.abs(one_thread_runner(model)(x) - x).max()
    report = qnetc.verify(model, {"function": "x", "domain": {"x": [-1, 1]}, "tolerance": 1.01 * error})
    assert report.verdict == "proved" and report.bound >= error
    assert any("LayerNormalization" in line for line in report.assumes) == (name == "LayerNormalization")
