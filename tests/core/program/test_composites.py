"""Operators that stand for several instructions mean what onnxruntime computes, or are refused."""

import operator

import numpy as np
import pytest
from onnx import helper
from oracles.sketch import Sketch
from oracles.smooth import FUNCTIONS, one_thread_runner

from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.accuracy import Smooth, assumptions
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.trace import Trace

FUSED, LEARNING = {"domain": "com.microsoft"}, {"domain": "ai.onnx.ml"}
WEIGHTS, BIAS = [[0.3, -1.2], [0.7, 0.4]], [0.5, -0.25]
PLAIN = {
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul, Op.DIV: operator.truediv,
    Op.MAX: np.maximum, Op.MIN: np.minimum, Op.SQRT: np.sqrt, Op.NEAR: lambda a, _: a,
}  # fmt: skip


def model_of(draw, dtype="float32"):
    g = Sketch(dtype, 2)
    model = g.model(draw(g), opset=20)
    model.opset_import.extend(helper.make_opsetid(own["domain"], 1) for own in (FUSED, LEARNING))
    return model


def imported(draw, dtype="float32"):
    return import_graph(Graph.unchecked(model_of(draw, dtype)), FORMATS[dtype])


def evaluate(program, x):
    values = []
    for op, args, _, data in program.instructions:
        operands = [values[a] for a in args]
        if isinstance(data, Smooth):
            value = operands[0] ** data.exponent if data.name == "Pow" else FUNCTIONS[data.name].in_float64(*operands)
        elif op in PLAIN:
            value = PLAIN[op](*operands)
        else:
            value = np.dot(data, operands) if op is Op.DOT else x[:, data] if op is Op.INPUT else data
        values.append(value)
    return np.column_stack([values[n] for n in program.outputs])


@pytest.mark.parametrize(
    "draw",
    [
        lambda g: g.Reciprocal("x"),
        lambda g: g.LeakyRelu("x"),
        *(lambda g, alpha=alpha: g.LeakyRelu("x", alpha=alpha) for alpha in (-0.5, 0.0, 0.2, 1.0, 3.0)),
        *(
            lambda g, name=name: g.node(name, "x")
            for name in ("Elu", "Selu", "Celu", "Mish", "HardSigmoid", "HardSwish")
        ),
        *(lambda g, name=name: g.node(name, "x", alpha=1.7) for name in ("Elu", "Celu")),
        lambda g: g.Selu("x", alpha=0.4, gamma=2.5),
        lambda g: g.HardSigmoid("x", alpha=-0.3, beta=0.1),
        *(lambda g, slopes=slopes: g.PRelu("x", slopes) for slopes in ([0.25], [-0.5, 3.0])),
        lambda g: g.ReduceMean("x", g.ints([-1])),
        lambda g: g.LayerNormalization("x", [0.5, -2], BIAS, epsilon=4.0),
        lambda g: g.LayerNormalization(g.MatMul("x", [[1, 2, -3], [-2, 0.5, 1]]), [0.5, -2, 1]),
        lambda g: g.FusedGemm("x", WEIGHTS, activation="Elu", activation_alpha=0.5, **FUSED),
        lambda g: g.FusedGemm("x", WEIGHTS, activation="Selu", activation_alpha=0.5, activation_gamma=2.0, **FUSED),
        lambda g: g.FusedGemm(
            "x", WEIGHTS, activation="HardSigmoid", activation_alpha=0.5, activation_beta=0.2, **FUSED
        ),
        lambda g: g.Pow("x", [2, -3]),
        lambda g: g.Pow(g.column(0), g.ints([1, 4])),
        lambda g: g.Gelu("x"),
        lambda g: g.Gelu("x", approximate="tanh"),
        lambda g: g.Scaler("x", offset=[0.5, -1], scale=[3.0, 0.7], **LEARNING),
        lambda g: g.Scaler("x", offset=[0.5], scale=[3.0], **LEARNING),
        lambda g: g.Gemm("x", WEIGHTS, BIAS, alpha=-0.3, beta=1.7, transB=1),
        lambda g: g.Transpose(g.Gemm(WEIGHTS, "x", [[1], [2]], alpha=3.0, beta=0.0, transA=1, transB=1)),
        lambda g: g.Gelu("x", **FUSED),
        lambda g: g.BiasGelu("x", BIAS, **FUSED),
        lambda g: g.FastGelu("x", **FUSED),
        lambda g: g.FastGelu("x", BIAS, **FUSED),
        lambda g: g.QuickGelu("x", **FUSED),
        lambda g: g.QuickGelu("x", alpha=0.8, **FUSED),
        lambda g: g.FusedMatMul("x", WEIGHTS, alpha=0.3, transB=1, **FUSED),
        lambda g: g.FusedGemm("x", WEIGHTS, BIAS, activation="LeakyRelu", activation_alpha=0.2, alpha=2.0, **FUSED),
        *(
            lambda g, name=name: g.FusedGemm("x", WEIGHTS, BIAS, activation=name, **FUSED)
            for name in ("Relu", "Tanh", "Sigmoid", "Softplus")
        ),
    ],
)
def test_the_program_computes_what_onnxruntime_does(draw):
    x = np.random.default_rng(0).normal(0, 2, (50, 2)).astype(np.float32)
    expected = one_thread_runner(model_of(draw))(x)
    np.testing.assert_allclose(evaluate(imported(draw), x.astype(float)), expected, rtol=1e-6, atol=2e-6)


@pytest.mark.parametrize(
    ("draw", "dtype", "cause"),
    [
        (lambda g: g.Pow("x", "x"), "float32", "finite constant"),
        (lambda g: g.Pow("x", np.inf), "float32", "finite constant"),
        (lambda g: g.Pow("x", g.constant(0.1, "float64")), "float32", "no float32 number"),
        (lambda g: g.Pow("x", g.ints(2**53 + 1)), "float64", "no float64 number"),
        (lambda g: g.Pow(g.to_int("x"), 2), "float32", r"does not take \(integer\)"),
        (lambda g: g.Div(g.to_int("x"), g.ints(2)), "float32", r"does not take \(integer, integer\)"),
        (lambda g: g.Gelu("x", approximate="sigmoid"), "float32", "approximation is not known"),
        (lambda g: g.Gelu("x"), "float64", "in float64 has not been measured"),
        (lambda g: g.Scaler("x", offset=[0.5], scale=[3.0], **LEARNING), "float64", "float32 matrix"),
        (lambda g: g.Scaler("x", offset=[0.5], scale=[3.0, 1], **LEARNING), "float32", "one offset"),
        (lambda g: g.Scaler("x", offset=[0.5], scale=[3.0]), "float32", "does not model"),
        (lambda g: g.Tanh("x", **FUSED), "float32", "domain 'com.microsoft'"),
        (lambda g: g.FusedGemm("x", WEIGHTS, activation="Softsign", **FUSED), "float32", "activation Softsign"),
        (lambda g: g.PRelu("x", "x"), "float32", "finite constants"),
        (lambda g: g.Selu("x", alpha=-1.0), "float32", "alpha must be positive"),
        (lambda g: g.Selu("x", gamma=0.0), "float32", "gamma must be positive"),
        (lambda g: g.LayerNormalization("x", BIAS), "float64", "only in float32"),
        (lambda g: g.LayerNormalization("x", BIAS, epsilon=0.0), "float32", "needs an epsilon"),
        (lambda g: g.LayerNormalization("x", BIAS, axis=0), "float32", "mixes the rows"),
        (lambda g: g.LayerNormalization("x", [2.0]), "float32", "shape of the axes"),
        (lambda g: g.LayerNormalization("x", BIAS, outputs=2)[0], "float32", "first output"),
        (lambda g: g.FusedMatMul("x", BIAS, transB=1, **FUSED), "float32", "only a matrix"),
        (lambda g: g.Gemm("x", WEIGHTS, alpha=0.0), "float32", "alpha is extreme"),
        (lambda g: g.Add("x", g.Gemm([BIAS], WEIGHTS, alpha=0.3)), "float32", "product of constants"),
        (lambda g: g.Gemm("x", [[1e-37], [1]], alpha=1e-9), "float32", "subnormal or non-finite"),
    ],
)
def test_what_is_not_modelled_is_refused(draw, dtype, cause):
    with pytest.raises(OutOfReachError, match=cause):
        imported(draw, dtype)


@pytest.mark.parametrize(("alpha", "scale"), [(1.0, 0), (-4.0, 4), (0.125, 8)])
def test_alpha_counts_as_a_scalar_that_may_move(alpha, scale):
    graph = Graph.of(model_of(lambda g: g.Gemm("x", WEIGHTS, alpha=alpha)))
    assert Trace(graph, FORMATS["float32"], [(0.0, 1.0)] * 2).program.moved_scale == scale


def test_each_smooth_operator_in_use_is_named_once():
    program = imported(lambda g: g.Exp(g.Sqrt(g.QuickGelu(g.Exp("x"), **FUSED))))
    assert assumptions(program.instructions, "float32") == [
        "Sigmoid is within 1e-06 of the logistic function",
        "Exp is within 3e-38 + 5e-07*|result| for arguments in [-inf, 88]",
    ]
