"""The functions of the smooth operators, by SciPy and by mpmath."""

from collections.abc import Callable
from typing import NamedTuple

import mpmath
import numpy as np
import onnxruntime
from onnx import helper
from oracles.sketch import Sketch
from scipy import special


class Function(NamedTuple):
    in_float64: Callable
    precisely: Callable
    formula: str  # of the argument {0}


def _tanh_gelu(logistic, pi):
    return lambda x: x * logistic((8 / pi) ** 0.5 * (x + 44715 * x * x * x / 10**6))


FUNCTIONS = {
    "Sigmoid": Function(special.expit, mpmath.sigmoid, "sigmoid({0})"),
    "Tanh": Function(np.tanh, mpmath.tanh, "tanh({0})"),
    "Exp": Function(np.exp, mpmath.exp, "exp({0})"),
    "Elu": Function(np.expm1, mpmath.expm1, "expm1({0})"),  # below zero
    "Log": Function(np.log, mpmath.log, "log({0})"),
    "Erf": Function(special.erf, mpmath.erf, "erf({0})"),
    "Gelu": Function(
        lambda x: x * special.ndtr(x), lambda x: x * mpmath.ncdf(min(max(x, -99), 99)), "{0}*(1 + erf({0}/sqrt(2)))/2"
    ),
    "GeluTanh": Function(
        _tanh_gelu(special.expit, np.pi),
        _tanh_gelu(mpmath.sigmoid, mpmath.pi),
        "{0}*(1 + tanh(sqrt(1/asin(1))*({0} + 0.044715*{0}**3)))/2",
    ),
    "Softplus": Function(lambda x: np.logaddexp(x, 0), lambda x: mpmath.log1p(mpmath.exp(x)), "log1p(exp({0}))"),
    "Sin": Function(np.sin, mpmath.sin, "sin({0})"),
    "Cos": Function(np.cos, mpmath.cos, "cos({0})"),
}
FUSED_FORMS = {"Gelu": ("Gelu", "BiasGelu"), "GeluTanh": ("FastGelu",)}


def apply(g, name, x):
    return g.Gelu(x, approximate="tanh") if name == "GeluTanh" else g.node(name, x)


def flat_model(draw, dtype="float32"):
    """Of a vector."""
    g = Sketch(dtype)
    model = g.model(draw(g), opset=20)
    model.graph.input[0].type.tensor_type.shape.dim.pop()
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def model_of(name, dtype="float32"):
    return flat_model(lambda g: apply(g, name, "x"), dtype)


def fused_model(op, length):
    bias = [np.zeros(length)] * (op != "Gelu")
    return flat_model(lambda g: g.node(op, "x", *bias, domain="com.microsoft"))


def one_thread_runner(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": x})[0]


def arguments(accuracy, dtype, count):
    """Within the assumed range: its ends, and `count` each of four kinds, up to floats of any size."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    low, high = max(accuracy.low, float(info.min)), min(accuracy.high, float(info.max))
    any_size = 2 ** rng.uniform(info.minexp - info.nmant, info.maxexp, count)
    kinds = [rng.normal(0, 5, count), rng.normal(1, 0.2, count), 10 ** rng.uniform(-2, 4, count), any_size]
    x = np.concatenate([[low, high, 0], *kinds, *map(np.negative, kinds[2:])]).astype(dtype)
    return x[(low <= x.astype(float)) & (x.astype(float) <= high)]
