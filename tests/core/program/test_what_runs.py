"""Models that read as right but run wrong, and the proof of the graph that onnxruntime really runs."""

import numpy as np
import pytest
from onnx import TensorProto, helper, parser
from oracles.judge import for_stages
from oracles.sketch import Sketch

import qnetc
from qnetc.core.check import Graph, Hint, OutOfReachError
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.matching import Matching
from qnetc.core.program.trace import Trace
from qnetc.core.targets import Allowance
from qnetc.readers import read_spec
from qnetc.runtime.sessions import onnxruntime_runner, optimized_model
from qnetc.search import prove
from qnetc.targets import Target

IDENTITY = {"function": "x", "domain": {"x": [0, 1]}, "tolerance": 1e-4}
NEEDLE = 0.7071


def needle(nodes, constants="", real="float", opset=17, inputs=""):
    """y = x + d within 1e-7 of NEEDLE, where no sample falls, and y = x elsewhere. The nodes give d."""
    return parser.parse_model(f"""<ir_version: 8, opset_import: ["": {opset}]>
        g ({real}[n,1] x {inputs}) => ({real}[n,1] y)
        <{real} needle = {{{NEEDLE}}}, {real} near = {{1e-7}}, {real} zero = {{0}} {constants and ","} {constants}> {{
            apart = Sub(x, needle)  far = Abs(apart)  hit = Less(far, near)
            {nodes}
            fault = Where(hit, d, zero)  y = Add(x, fault)
        }}""")


def error_at_needle(model):
    x = np.full((1, 1), NEEDLE, helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type))
    try:
        return float(np.abs(onnxruntime_runner(model)(x) - x).max())
    except Exception:
        return np.inf


def stored_as(model, name, number):
    (tensor,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    tensor.int32_data[:] = [number]
    return model


REWRITTEN = {
    "a nearly neutral factor is deleted before folding": needle(
        "a = Abs(one)  b = Mul(a, almost)  c = Sub(b, almost)  d = Mul(c, large)",
        "double one = {1}, double almost = {1.00000001490116119384765625}, double large = {67108864}",
        "double",
    ),
    "a Relu that gives the end of a Clip is dropped": needle(
        "end = Relu(two)  c = Clip(under, least, end)  d = Sub(c, under)",
        "float two = {2}, float under = {-3}, float least = {-4}",
    ),
    "two Splits are merged": needle(
        """a, b = Split(v)  p, q, r = Split(v)
        s = ReduceSum(a, first)  t = ReduceSum(p, first)  u = Sub(s, t)  d = Sub(u, one)""",
        "float[6] v = {1, 1, 1, 1, 1, 1}, int64[1] first = {0}, float one = {1}",
    ),
    "a Slice with steps and no axes is removed": needle(
        'u = Abs(v)  w = Slice(u, first, last, "", two)  d = ReduceSum(w, first)',
        "float[2] v = {0, 1}, int64[1] first = {0}, int64[1] last = {9223372036854775807}, int64[1] two = {2}",
    ),
    "Reshapes are fused to a declared shape": needle(
        """row = Mul(x, v)  a = Reshape(row, cube)  b = Reshape(a, wide)
        c = ReduceSum<keepdims=0>(b, last)  d = Slice(c, from, to, to)""",
        """float[6] v = {0, 0, 1, 0, 0, 0}, int64[4] cube = {-1, 1, 1, 6}, int64[3] wide = {-1, 3, 2},
        int64[1] last = {2}, int64[1] from = {0}, int64[1] to = {1}, float[4096, 3, 2] b""",
    ),
}
INFINITE = "float top = {inf}, float bottom = {-inf}"
TRUTH = "d = Where(flag, zero, near2)", "bool flag = {1}, float near2 = {1}"
MISREAD = {
    "Clip has a default top": (needle("c = Clip(top, zero)  f = Less(c, top)  d = Cast<to=1>(f)", INFINITE), "Clip"),
    "Clip has a default bottom": (
        needle('c = Clip(bottom, "", zero)  f = Less(bottom, c)  d = Cast<to=1>(f)', INFINITE),
        "Clip",
    ),
    "a dead lookup fails": (
        needle("d = Identity(zero)  k = Cast<to=7>(hit)  dead = Gather(one, k)", "float[1] one = {0}"),
        "index may leave",
    ),
    "a dead division fails": (
        needle("d = Identity(zero)  m = Not(hit)  k = Cast<to=7>(m)  dead = Mod(k, k)"),
        "operator Mod",
    ),
    "a dead node fails on some batches": (
        needle("d = Identity(zero)  dead = Reshape(x, pairs)", "int64[2] pairs = {-1, 2}"),
        "operator Reshape",
    ),
    "an initializer can be overridden": (needle("d = Identity(w)", "float w = {0}", inputs=", float w"), "override"),
    "text is cast": (needle("c = Cast<to=1>(s)  d = Sub(c, ten)", 'string s = {"1_0"}, float ten = {10}'), "string"),
    "a flag is 2": (
        needle("d = ReduceSum<keepdims=2>(v, first)", "float[1] v = {0}, int64[1] first = {0}"),
        "keepdims",
    ),
    "an attribute has the wrong type": (needle("d = Flatten<axis=0.0>(zero)"), "not valid ONNX"),
    "an attribute is repeated": (needle("d = Constant<value=float {1}, value=float {0}>()"), "multiple times"),
    "a bool is stored as 256": (stored_as(needle(*TRUTH), "flag", 256), "no bool"),
    "a byte is stored as 256": (stored_as(needle("d = Cast<to=1>(b)", "uint8 b = {0}"), "b", 256), "no uint8"),
}


@pytest.mark.parametrize("name", REWRITTEN)
def test_a_rewrite_that_changes_the_result_is_not_proved(name):
    """The file alone is right. A release that does not make the rewrite runs it rightly, and then it is proved."""
    model = REWRITTEN[name]
    dtype = "float64" if model.graph.input[0].type.tensor_type.elem_type == TensorProto.DOUBLE else "float32"
    target, error = Target(read_spec(IDENTITY, dtype=dtype)), error_at_needle(model)
    assert prove(Graph.of(model), target).holds
    assert error <= prove(Graph.of(model, optimized_model(model)), target).bound
    assert (qnetc.verify(model, IDENTITY).verdict == "proved") == (error <= 1e-4)


@pytest.mark.parametrize("name", MISREAD)
def test_a_file_with_more_than_one_meaning_has_no_bound(name):
    model, cause = MISREAD[name]
    try:
        obstacle = prove(Graph.of(model), Target(read_spec(IDENTITY))).obstacle
    except OutOfReachError as error:
        obstacle = str(error)
    assert cause in obstacle


def test_a_bool_is_one_byte_of_0_or_1():
    model = needle(*TRUTH)
    flag = model.graph.initializer[3]
    flag.ClearField("int32_data")
    for byte, verdict in ((1, "proved"), (2, "undecided")):
        flag.raw_data = bytes([byte])
        assert qnetc.verify(model, IDENTITY).verdict == verdict


@pytest.mark.parametrize(
    "model",
    [
        needle("d = Identity(zero)  t = Tan(x)  dead = Shape(t)"),
        needle("d = Identity(zero)  k = Cast<to=7>(hit)  dead = Gather(two, k)", "float[2] two = {0, 0}"),
        needle("d = Clip(zero, zero)"),
        needle("d = Cast<to=1>(h)", "float16 h = {0}"),
        needle("d = Identity(zero)", "float w = {0}", inputs=", float w"),
        needle("k = Cast<to=7>(hit)  d = Gather(two, k)", "float[2] two = {0, 0}", opset=23),
    ],
    ids=["dead but safe", "dead lookup in range", "finite Clip", "half constant", "unread default", "late opset"],
)
def test_their_harmless_neighbours_are_proved(model):
    report = qnetc.verify(model, IDENTITY)
    assert report.verdict == "proved", report.message


def test_initializers_of_an_old_file_are_constants():
    model = needle("d = Identity(zero)")
    model.ir_version = 3
    model.graph.input.extend(helper.make_tensor_value_info(t.name, t.data_type, []) for t in model.graph.initializer)
    assert qnetc.verify(model, IDENTITY).verdict == "proved"


def dense(g, activation):
    return g.MatMul(g.node(activation, g.Add(g.MatMul("x", [[0.5, 0.25]]), [1, 2])), [[1], [2]])


@pytest.mark.parametrize(
    ("draw", "formula", "fused"),
    [
        (lambda g: dense(g, "Relu"), "x + 5", "FusedGemm"),
        (lambda g: dense(g, "Sigmoid"), "1/(1 + exp(-x/2 - 1)) + 2/(1 + exp(-x/4 - 2))", "FusedGemm"),
        (lambda g: g.MatMul(g.Mul("x", 1.1), [[0.3]]), "0.33*x", "FusedMatMul"),
        (lambda g: g.Mul(g.Mul(g.MatMul(g.Mul("x", 3), [[0.1]]), 0.7), 1.1), "0.231*x", "FusedMatMul"),
        (lambda g: g.Mul("x", g.Sigmoid(g.Mul("x", 1.702))), "x/(1 + exp(-1.702*x))", "QuickGelu"),
        (lambda g: g.Mul(g.Mul("x", 0.5), g.Add(g.Erf(g.Div("x", 2**0.5)), 1)), "x*(1 + erf(x/sqrt(2)))/2", "Gelu"),
        (lambda g: g.MatMul(g.Div("x", 3), [[0.3]]), "x/10", "FusedMatMul"),
        (lambda g: g.Mul("x", g.Sigmoid("x")), "x/(1 + exp(-x))", "QuickGelu"),
    ],
)
def test_fused_operators_are_proved(draw, formula, fused):
    g = Sketch()
    model = g.model(g.Neg(g.Neg(draw(g))))
    assert fused in {node.op_type for node in optimized_model(model).graph.node}
    report = qnetc.verify(model, IDENTITY | {"function": formula})
    assert report.verdict == "proved", report.message


def sketched(draw, width=2):
    g = Sketch(width=width)
    return g.model(draw(g))


def covers(first, second):
    traces = (Trace(Graph.of(sketched(draw)), FORMATS["float32"], [(0.0, 1.0)] * 2) for draw in (first, second))
    return Matching(*traces).first_covers_second()


def twice(g, op, x):
    return g.node(op, x, x)


def with_dead_lookup(g, table):
    g.Gather(table, g.to_int("x"))
    return "x"


def test_one_proof_serves_equal_programs():
    assert covers(lambda g: g.Sub(g.Mul("x", 3), g.Tanh("x")), lambda g: g.Neg(g.Sub(g.Tanh("x"), g.Mul(3, "x"))))
    assert covers(lambda g: g.Add(g.Mul("x", 3), g.Mul("x", 3)), lambda g: twice(g, "Add", g.Mul("x", 3)))
    assert covers(lambda g: with_dead_lookup(g, [1, 2]), lambda g: "x")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda g: g.Mul("x", 3), lambda g: g.Mul("x", -3)),
        (lambda g: g.Mul("x", 3), lambda g: g.Mul("x", 5)),
        (lambda g: g.Add("x", 3), lambda g: g.Sub("x", 3)),
        (lambda g: g.Sub(3, "x"), lambda g: g.Sub("x", 3)),
        (lambda g: g.Add(g.Mul("x", 3), g.Tanh("x")), lambda g: g.Sub(g.Mul("x", 3), g.Tanh("x"))),
        (lambda g: g.Sub(g.Mul("x", 3), g.Tanh("x")), lambda g: g.Sub(g.Tanh("x"), g.Mul("x", 3))),
        (lambda g: g.Max("x", 0.5), lambda g: g.Min("x", 0.5)),
        (lambda g: g.MatMul("x", [[2], [3]]), lambda g: g.MatMul("x", [[3], [2]])),
        (lambda g: g.Gather([1, 2], g.to_int("x")), lambda g: g.Gather([1, 3], g.to_int("x"))),
        (lambda g: g.Where(g.Less("x", 0.5), 1, 2), lambda g: g.Where(g.Less(0.5, "x"), 1, 2)),
        (lambda g: twice(g, "Sub", g.Sigmoid("x")), lambda g: g.Sub(g.Sigmoid("x"), g.Sigmoid("x"))),
        (lambda g: "x", lambda g: with_dead_lookup(g, [1])),
        (lambda g: g.MatMul("x", [[2], [6]]), lambda g: g.Gemm("x", [[1], [3]], alpha=2.0)),
    ],
)
def test_other_programs_need_their_own(first, second):
    assert not covers(first, second)


def test_the_bound_is_the_larger_of_the_two():
    near, far = (sketched(lambda g, c=c: g.Add("x", c), 1) for c in (2.0**-20, 0.25))
    for pair in ((near, far), (far, near)):
        proof = prove(Graph.of(*pair), Target(read_spec(IDENTITY)))
        assert 0.25 <= proof.bound < 0.3 and not proof.holds


def test_a_hint_follows_a_tensor_that_is_fused_away():
    """The sum of two constants is folded, so the optimized graph needs a proof of its own."""
    g = Sketch(width=2)
    argument = g.Add(g.MatMul("x", [[1], [1]]), [0.25])
    result = g.Sigmoid(argument)
    model = g.model(g.Add(g.Mul(result, g.column(0)), g.Add(0.1, 0.2)))
    optimized = optimized_model(model)
    assert argument not in {name for node in optimized.graph.node for name in node.output}
    spec = {"function": "a*sigmoid(a + b + 1/4) + 0.3", "domain": {"a": [0, 1], "b": [0, 1]}, "tolerance": 1e-4}
    hints = [Hint("", (argument, 0), ((result, 0),), (Allowance(1e-5),))]
    target = Target(read_spec(spec))
    proof = prove(Graph.of(model, optimized), target, for_stages(hints, target))
    assert proof.holds, proof.obstacle


def test_a_build_proves_what_runs(monkeypatch):
    monkeypatch.setattr("qnetc.building.attempts.optimized_model", lambda _: sketched(lambda g: g.Add("x", 1), 1))
    with pytest.raises(qnetc.QnetcError, match="bound"):
        qnetc.build(IDENTITY)


def test_a_refuted_model_has_its_bound():
    report = qnetc.verify(sketched(lambda g: g.Mul("x", 1.25), 1), IDENTITY)
    assert report.verdict == "refuted" and 0.25 <= report.bound <= 0.3 and report.tolerance_used > 1


@pytest.mark.parametrize("pole", ["Log", "Reciprocal"])
def test_a_pole_behind_a_zero_weight_is_not_proved(pole):
    nodes = f"pole = {pole}(far)  d = MatMul(pole, naught)"
    model = needle(nodes, "float[1,1] naught = {0}")
    assert np.isnan(error_at_needle(model))
    assert qnetc.verify(model, IDENTITY).verdict != "proved"
