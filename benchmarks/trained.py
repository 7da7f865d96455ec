"""How long a trained surrogate takes to prove, and how near its bound comes to its true error.

python -m benchmarks.trained [TEXT]    the cases whose names hold TEXT
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from scipy import special

from qnetc.core.check import Graph
from qnetc.readers import read_spec
from qnetc.search import prove
from qnetc.targets import Target

_WIDTH, _LAYERS, _STEPS, _BATCH = 64, 3, 4000, 128
TARGETS: dict[str, Callable[..., np.ndarray]] = {
    "sin(5*a)*exp(-a)": lambda a: np.sin(5 * a) * np.exp(-a),
    "sin(3*a)*cos(2*b)": lambda a, b: np.sin(3 * a) * np.cos(2 * b),
    "exp(-a*b) + c^2": lambda a, b, c: np.exp(-a * b) + c**2,
    "sin(2*a + b)*exp(-c*d)": lambda a, b, c, d: np.sin(2 * a + b) * np.exp(-c * d),
}
# Each activation's value and slope.
ACTIVATIONS: dict[str, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
    "Tanh": lambda z: (t := np.tanh(z), 1 - t * t),
    "Relu": lambda z: (z * (z > 0), z > 0),
    "LeakyRelu": lambda z: (z * (s := np.where(z > 0, 1, 0.01)), s),
    "Gelu": lambda z: (z * (p := special.ndtr(z)), p + z * np.exp(-z * z / 2) * 0.39894228),
    "Silu": lambda z: (z * (s := special.expit(z)), s * (1 + z * (1 - s))),
    "Sigmoid": lambda z: (s := special.expit(z), s * (1 - s)),
    "Softplus": lambda z: (np.logaddexp(z, 0), special.expit(z)),
}


def train(activation: str, f: Any) -> list[np.ndarray]:
    """Weights and biases in turn, by Adam, for inputs in [0, 1]."""
    rng, sizes = np.random.default_rng(0), [f.__code__.co_argcount, *[_WIDTH] * _LAYERS, 1]
    shapes = [(n, shape) for n, m in zip(sizes, sizes[1:], strict=False) for shape in ((n, m), (m,))]
    parameters = [rng.uniform(-1, 1, shape) / n**0.5 for n, shape in shapes]
    means, squares = ([0 * p for p in parameters] for _ in range(2))
    for step in range(1, _STEPS + 1):
        x = np.clip(rng.uniform(-0.05, 1.05, (_BATCH, sizes[0])), 0, 1)
        layers: list[Any] = [((x - 0.5) * 3.5, 1)]
        for k in range(_LAYERS):
            layers.append(ACTIVATIONS[activation](layers[-1][0] @ parameters[2 * k] + parameters[2 * k + 1]))
        g, gradients = layers[-1][0] @ parameters[-2] + parameters[-1] - f(*x.T)[:, None], []
        for k, (h, slope) in reversed(list(enumerate(layers))):
            gradients[:0] = [h.T @ g, g.sum(axis=0)]
            g = g @ parameters[2 * k].T * slope
        rate = 5e-3 * (1 + np.cos(np.pi * step / _STEPS)) / 2
        for p, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            p -= rate * mean / (np.sqrt(square) + 1e-8)
    return parameters


def export(activation: str, parameters: list[np.ndarray]) -> onnx.ModelProto:
    """Spelled as PyTorch spells it at opset 17."""
    nodes, constants = [], []

    def node(op: str, *inputs: Any) -> str:
        names = [a if isinstance(a, str) else f"c{len(nodes)}_{k}" for k, a in enumerate(inputs)]
        given = [(a, name) for a, name in zip(inputs, names, strict=True) if not isinstance(a, str)]
        constants.extend(numpy_helper.from_array(np.asarray(a, np.float32), name) for a, name in given)
        nodes.append(helper.make_node(op, names, [f"t{len(nodes)}"]))
        return str(nodes[-1].output[0])

    spelled = {
        "Gelu": lambda z: node("Mul", node("Mul", z, node("Add", node("Erf", node("Div", z, 2**0.5)), 1)), 0.5),
        "Silu": lambda z: node("Mul", z, node("Sigmoid", z)),
    }.get(activation, lambda z: node(activation, z))
    h = node("Mul", node("Sub", "x", 0.5), 3.5)
    for k in range(_LAYERS):
        h = spelled(node("Gemm", h, *parameters[2 * k : 2 * k + 2]))
    columns = {"x": len(parameters[0]), node("Gemm", h, *parameters[-2:]): 1}
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", n]) for name, n in columns.items())
    graph = helper.make_graph(nodes, "surrogate", [x], [y], constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def true_error(model: onnx.ModelProto, f: Any) -> float:
    x = np.random.default_rng(1).uniform(-0.2, 1.2, (200_000, f.__code__.co_argcount)).clip(0, 1).astype(np.float32)
    (y,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    return float(np.abs(y[:, 0] - f(*x.astype(float).T)).max())


def measure(model: onnx.ModelProto, formula: str, tolerance: float) -> tuple[float, float, float]:
    """The bound, the seconds that passed, and those of all processors."""
    domain = {name: [0, 1] for name in TARGETS[formula].__code__.co_varnames}
    start, used = time.perf_counter(), sum(os.times()[:4])
    proof = prove(Graph.of(model), Target(read_spec({"function": formula, "domain": domain, "tolerance": tolerance})))
    return proof.bound, time.perf_counter() - start, sum(os.times()[:4]) - used


def main(wanted: str = "") -> None:
    print("| Network | True error | Bound over it | Seconds | Processor seconds |\n|---|---|---|---|---|")
    for formula, f in TARGETS.items():
        for activation in ACTIVATIONS:
            if wanted in (name := f"{activation}, {f.__code__.co_argcount} in"):
                model = export(activation, train(activation, f))
                error = true_error(model, f)
                bound, seconds, used = measure(model, formula, 1.5 * error)
                print(f"| {name} | {error:.1e} | {bound / error:.2f} | {seconds:.1f} | {used:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
