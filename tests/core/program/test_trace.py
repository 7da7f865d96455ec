"""What the tracer makes of ONNX's operators, and which graphs it refuses."""

import random

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from oracles import cases, judge
from oracles.sketch import Sketch

from qnetc.core.check import Graph, OutOfReachError
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.trace import Trace
from qnetc.search import prove

WEIGHTS = [[0.3], [0.7]]
SINGLE_SCALAR = float(np.float32(1.1))


def trace(draw, dtype="float32", **options):
    g = Sketch(dtype, 2)
    return Trace(Graph.of(g.model(draw(g), **options)), FORMATS[dtype], [(0.0, 1.0)] * 2)


def proof(draw, formula="u", domain=(0, 1), tolerance=1e-3):
    g = Sketch()
    case = cases.formula_case([formula], [domain], "float32", tolerance=tolerance)
    return judge.attack(g.model(draw(g)), case, random.Random(0))


MIXING = {
    "flatten all": lambda g: g.ReduceSum(g.Flatten("x", axis=0), g.ints([1])),
    "flatten a row": lambda g: g.Add(g.Flatten(g.Transpose(g.column(0))), g.column(1)),
    "broadcast": lambda g: g.Add(g.Reshape(g.column(0), g.ints([-1])), g.column(1)),
    "constant rows": lambda g: g.Add("x", np.ones((3, 2))),
    "reshape": lambda g: g.Reshape(g.Transpose("x"), g.ints([-1, 2])),
    "reduce": lambda g: g.ReduceSum("x", g.ints([0])),
    "concat": lambda g: g.Concat("x", "x", axis=0),
    "slice": lambda g: g.Slice("x", g.ints([0]), g.ints([1])),
    "gather": lambda g: g.Gather("x", g.ints([0]), axis=0),
    "matmul": lambda g: g.MatMul(g.Transpose("x"), [[1.0]]),
}


@pytest.mark.parametrize("name", MIXING)
def test_rows_may_not_mix(name):
    with pytest.raises(OutOfReachError, match="mixes the rows"):
        trace(MIXING[name])


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda g: g.Tan("x"), "does not fix its rounding"),
        (lambda g: g.Atan("x"), "does not fix its rounding"),
        (lambda g: g.Relu("x", alpha=0.1), "attribute: alpha"),
        (lambda g: g.Relu("x", domain="other"), "domain.*other"),
        (lambda g: g.Gemm("x", WEIGHTS, alpha=2.0**40), "alpha is extreme"),
        (lambda g: g.Transpose("x", perm=[0, -1]), "no permutation"),
        (lambda g: g.Flatten("x", axis=3), "does not exist"),
        (lambda g: g.Reshape("x", g.ints([-2, 2])), "below -1"),
        (lambda g: g.Slice("x", g.ints([0, 1]), g.ints([1, 2]), g.ints([1, -1])), "axis twice"),
        (lambda g: g.Split("x", g.ints([1, 2]), axis=1, outputs=2)[0], "add up"),
        (lambda g: g.to_float(g.Cast("x", to=10)), "works in float16"),
        (lambda g: g.to_float(g.Cast("x", to=9)), "casts to bool"),
        (lambda g: g.Squeeze("x"), "without axes"),
        (lambda g: g.ReduceSum("x"), "stated axes"),
        (lambda g: g.Slice("x", g.ints([1]), g.ints([-9]), g.ints([1]), g.ints([-1])), "backwards"),
        (lambda g: g.MatMul("x", g.Transpose("x")), "constant float matrix"),
        (lambda g: g.Max("x", np.nan), "compares with NaN"),
        (lambda g: g.MatMul("x", [[1e-40], [1]]), "subnormal or non-finite"),
        (lambda g: g.MatMul(g.Max(g.Min("x", 0), 0), [[np.inf], [1]]), "subnormal or non-finite"),
        (lambda g: g.MatMul(g.Gather([0, np.inf], g.to_int("x")), [[0], [0]]), "not finite"),
        (lambda g: g.MatMul(g.Where(g.Less("x", 0.5), "x", np.inf), [[0], [1]]), "not finite"),
        (lambda g: g.Add("x", g.MatMul([[np.nan, 1]], [[0], [1]])), "not finite"),
        (lambda g: g.to_int("x"), "not a float tensor"),
    ],
)
def test_what_cannot_be_bounded_is_refused(draw, cause):
    with pytest.raises(OutOfReachError, match=cause):
        trace(draw)


@pytest.mark.parametrize(
    "draw",
    [
        lambda g: g.Mul("x", [1 + 5e-8]),
        lambda g: g.Sub("x", [1e-50]),
        lambda g: g.Div("x", [1 + 5e-8]),
        lambda g: g.MatMul(g.Div("x", 3), WEIGHTS),
        lambda g: g.Add(1e-50, "x"),
        lambda g: g.Mul("x", g.Neg([-1 - 5e-8])),
        lambda g: g.Mul("x", g.Add([1.0], [5e-8])),
        lambda g: g.Mul(g.MatMul("x", WEIGHTS), 1.1),
        lambda g: g.MatMul(g.Mul(g.Identity(1.1), "x"), WEIGHTS),
        lambda g: g.Mul(g.Add(g.Identity(g.MatMul("x", WEIGHTS)), 0), 1.1),
        lambda g: g.Mul(g.Mul(g.MatMul("x", WEIGHTS), 2), 1.1),
        lambda g: g.Mul(g.MatMul(g.Mul("x", SINGLE_SCALAR), WEIGHTS), SINGLE_SCALAR),
        lambda g: g.Mul(g.Mul(g.MatMul(g.Mul(g.Mul("x", 3), 3), WEIGHTS), 3), 3),
        lambda g: g.Mul(g.MatMul("x", WEIGHTS), 2.0**40),
    ],
)
def test_float64_scalars_that_onnxruntime_may_change_are_refused(draw):
    with pytest.raises(OutOfReachError, match="onnxruntime"):
        trace(draw, "float64")


@pytest.mark.parametrize(
    ("draw", "scale"),
    [
        (lambda g: g.Mul(g.MatMul(g.Mul("x", 0.25), WEIGHTS), g.Reshape(3, g.ints([1]))), 12),
        (lambda g: g.Mul(g.Relu(g.MatMul("x", WEIGHTS)), 1.1), 0),
        (lambda g: g.MatMul(g.Mul("x", [1.1, 1.1]), WEIGHTS), 0),
        (lambda g: g.Sub([1e-50], "x"), 0),
        (lambda g: g.Div(g.MatMul("x", WEIGHTS), 4), 4),
        (lambda g: g.Div(3, g.MatMul("x", WEIGHTS)), 0),
    ],
)
def test_other_scalars_are_allowed_for(draw, scale):
    assert trace(draw, "float64").program.moved_scale == scale


def test_no_cut_at_a_product_that_a_scalar_may_join():
    traced = trace(lambda g: g.Mul(g.MatMul("x", WEIGHTS), 3))
    (product,) = (n for n, node in enumerate(traced.program.nodes) if node.op == "dot")
    with pytest.raises(OutOfReachError, match="never form"):
        traced.program.extract(traced.outputs, {product: 0})


def test_a_name_has_one_meaning():
    g = Sketch()
    model = g.model(g.Mul("x", 2))
    model.graph.initializer.append(numpy_helper.from_array(np.float32(3), g.constants[0].name))
    with pytest.raises(OutOfReachError, match="same name"):
        Graph.of(model)


def test_old_opsets_are_refused_and_old_attributes_are_read():
    with pytest.raises(OutOfReachError, match="opset 10"):
        trace(lambda g: "x", opset=9)
    g = Sketch()
    model = g.model(g.Squeeze(g.Unsqueeze(g.Clip("x", min=0.25, max=0.5), axes=[0]), axes=[0]), opset=10)
    target = judge.target_of(cases.formula_case(["Min(Max(u, 1/4), 1/2)"], [[0, 1]], "float32", tolerance=1e-7))
    assert prove(Graph.of(model), target).holds


def test_a_sum_that_doubles_its_terms_meets_a_limit(monkeypatch):
    def draw(g):
        y = g.MatMul("x", WEIGHTS)
        for _ in range(12):
            y = g.Add(y, y)
        return y

    monkeypatch.setattr("qnetc.core.program.specialise._MOST_TERMS", 1000)
    with pytest.raises(OutOfReachError, match="limit"):
        trace(draw)


def test_a_bias_joins_the_sum_before_it_through_any_layout():
    """The product is exactly zero, but a runtime that starts from the bias loses it against the large terms."""

    def draw(g):
        product = g.MatMul(g.Concat("x", "x", axis=1), [[4096], [-4096]])
        return g.Add(g.Reshape(g.Neg(product), g.ints([-1, 1])), 1e-4)

    assert proof(draw, "1e-4 + 0*u", (1, 1.0001)).bound >= 0.99e-4


@pytest.mark.parametrize(
    "draw",
    [
        lambda g: g.MatMul(g.Concat("x", g.Mul(g.Mul("x", 1e30), 1e30), axis=1), [[1], [0]]),
        lambda g: g.column(0, g.Concat("x", g.Gather([1.0, 2], g.to_int(g.Mul("x", 2))), axis=1)),
        lambda g: g.Add("x", g.Gather([0.0, 0], g.to_int(g.Sub("x", 1)))),
        lambda g: g.Add("x", g.Mul(g.to_float(g.Cast(g.Add("x", 1e10), to=6)), 1e-30)),
        lambda g: g.Where(g.Less(g.Gather([0, np.nan], g.to_int("x")), 5), "x", "x"),
    ],
    ids=["zero times overflow", "unread index", "negative index", "past 32 bits", "NaN in a table"],
)
def test_a_value_that_can_spoil_the_row_leaves_no_bound(draw):
    assert proof(draw).bound == np.inf


@pytest.mark.parametrize(
    ("draw", "formula"),
    [
        (lambda g: g.Add("x", g.Sub(g.Add(1, 2.0**-24), 0.5)), "u + 1/2 + 1/2**24"),
        (lambda g: g.Add("x", g.Mul(g.MatMul([[2.0**-63] * 2], [[2.0**-64]] * 2), 2.0**126)), "u + 1"),
        (lambda g: g.Add("x", g.Mul(g.Mul(2.0**-100, 2.0**-30), 2.0**127)), "u + 1/8"),
        (lambda g: g.Add("x", g.Mul(2.0**-130, 2.0**127)), "u + 1/8"),
        (lambda g: g.Add("x", g.Mul(g.Gather([2.0**-130] * 2, g.to_int("x")), 2.0**127)), "u + 1/8"),
        (lambda g: g.Mul(g.Max("x", g.Sub("x", 1)), 2.0**127), "u * 2**127"),
    ],
    ids=[
        "inexact sum",
        "subnormal terms",
        "subnormal product",
        "subnormal constant",
        "subnormal entry",
        "subnormal input",
    ],
)
def test_constants_fold_only_where_every_runtime_agrees(draw, formula):
    g = Sketch()
    case = cases.formula_case([formula], [[0, 2.0**-127]], "float32", tolerance=1)
    assert judge.attack(g.model(draw(g)), case, random.Random(0), emulations=10).bound > 0


@pytest.mark.parametrize(("op", "known"), [("Mul", 0), ("Mul", 1), ("Add", 0), ("Add", 1)])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_comparison_that_the_domain_decides_folds_to_its_own_value(op, known, is_first):
    def draw(g):
        decided = g.Less("x", 9 if known else -9)
        operands = [g.node("Cast", truth, to=TensorProto.INT32) for truth in (g.Less("x", 1.5), decided)]
        whole = g.node(op, *(operands[::-1] if is_first else operands))
        return g.Add(*(g.node("Cast", term, to=TensorProto.FLOAT) for term in (whole, decided)))

    formula = f"Piecewise((1, u < 1.5), (0, True)) {'*' if op == 'Mul' else '+'} {known} + {known}"
    assert proof(draw, formula, (1, 2)).holds and not proof(draw, formula + " + 1", (1, 2)).holds


@pytest.mark.parametrize("op", ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"])
@pytest.mark.parametrize("edge", [0, 0.5, 1])
def test_comparisons_are_exact_at_their_edge(op, edge):
    signs = {"Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">=", "Equal": "=="}
    formula = f"Piecewise((1, u {signs[op]} {edge + 1}), (0, True))"
    assert proof(lambda g: g.Where(g.node(op, "x", edge + 1), 1, 0), formula, (1, 2)).holds
