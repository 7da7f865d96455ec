"""The operator table is complete, and it alone decides what is imported, shared and checked for overflow."""

import string
from dataclasses import MISSING, fields, replace

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema
from oracles.sketch import Sketch

from qnetc.core.check.interpret import Run
from qnetc.core.check.rules import Rules
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.builder import Builder
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.operators import OPERATORS, Exactness, Kind, Op, Operator, Reading, Sharing
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialise import Specialiser
from qnetc.core.program.specialised import Program
from qnetc.core.program.trace import Trace

SINGLE = FORMATS["float32"]
PRINTED_APART = {Op.INPUT, Op.CONSTANT, Op.LOOKUP, Op.DOT}
NOT_PRINTED = {Op.SMOOTH, Op.NEAR}
IMPORTS = [(name, op, how) for op, row in OPERATORS.items() for name, how in row.imports.items()]


def graph(draw, dtype="float32"):
    g = Sketch(dtype, 2)
    return Graph.unchecked(g.model(draw(g)))


def trace(draw):
    return Trace(graph(draw), SINGLE, [(0.0, 1.0)] * 2)


def written(draw, dtype="float32"):
    """The first output as a formula."""
    program = import_graph(graph(draw, dtype), FORMATS[dtype])

    def text(n):
        op, args, _, data = program.instructions[n]
        assert all(a < n for a in args)
        if op in (Op.INPUT, Op.CONSTANT):
            return f"x{data}" if op is Op.INPUT else repr(data)
        return f"{op}{list(data) if op is Op.DOT else ''}({', '.join(map(text, args))})"

    return text(program.outputs[0])


def test_every_operator_has_a_row_without_defaults():
    assert set(OPERATORS) == set(Op)
    assert all(field.default is field.default_factory is MISSING for field in fields(Operator))


@pytest.mark.parametrize("op", Op)
def test_a_row_names_what_exists_and_prints_every_operand(op):
    row = OPERATORS[op]
    assert row.copy is None or callable(getattr(Specialiser, row.copy))
    assert row.rule is None or hasattr(Rules, row.rule) != hasattr(Run, "_" + row.rule)
    assert (row.copy is not None) == (bool(row.imports) or op is Op.INPUT)
    assert row.copy != "unchanged" or row.rule is not None
    assert row.exactness is not Exactness.ASSUMED or row.sharing is Sharing.NEVER
    for signature, text in row.signatures.items():
        assert (text is None) == (row.copy is None or op in PRINTED_APART | NOT_PRINTED)
        if text is not None:
            used = {int(name) for _, name, _, _ in string.Formatter().parse(text) if name and name != "data"}
            assert used == set(range(len(signature) - 1))


def test_an_onnx_operator_exists_and_has_one_reading():
    plain = [name for name, _, how in IMPORTS if how is not Reading.SPECIAL]
    assert all([name for name, _, _ in IMPORTS].count(name) == 1 for name in plain)
    known = {f"{schema.domain}.{schema.name}".lstrip(".") for schema in get_all_operator_schema()}
    assert {name for name, _, _ in IMPORTS} <= known


@pytest.mark.parametrize(("name", "op"), [(name, op) for name, op, how in IMPORTS if how is not Reading.SPECIAL])
def test_every_signature_is_imported_with_its_type_and_copied(name, op):
    dtypes = {Kind.REAL: np.float32, Kind.INTEGER: np.int64, Kind.TRUTH: np.bool_}
    for *operands, result in OPERATORS[op].signatures:

        def draw(g, operands=operands):
            of_kind = {Kind.REAL: "x", Kind.INTEGER: g.to_int("x"), Kind.TRUTH: g.Less("x", 0.5)}
            return g.to_float(g.node(name, *(of_kind[kind] for kind in operands)))

        traced = trace(draw)
        instructions = traced.original.instructions
        made = instructions[instructions[traced.original.outputs[0]].args[0]]
        assert (made.op, made.dtype) == (op, dtypes[result])
        assert {node.dtype.name for node in traced.program.nodes} <= {"float32", "int64"}
        assert Schedule(traced.program, traced.outputs).groups


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda g: g.Add("x", g.to_int("x")), r"Add: it does not take \(real, integer\)"),
        (lambda g: g.Sigmoid(g.to_int("x")), r"does not take \(integer\)"),
        (lambda g: g.Where("x", "x", "x"), r"does not take \(real, real, real\)"),
        (lambda g: g.Neg("x", "x"), r"does not take \(real, real\)"),
        (lambda g: g.Gather([1.0, 2], "x"), r"does not take \(real\)"),
        (lambda g: g.MatMul(g.to_int("x"), [[1.0], [2]]), r"does not take \(integer\)"),
        (lambda g: g.to_float(g.Add(g.to_int("x"), g.Cast("x", to=6))), "differ in type"),
        (lambda g: g.Concat("x", g.to_int("x"), axis=1), "differ in type"),
    ],
)
def test_a_signature_with_no_row_is_refused(draw, cause):
    with pytest.raises(OutOfReachError, match=cause):
        import_graph(graph(draw), SINGLE)


def test_an_operator_with_no_row_or_no_rule_is_refused(monkeypatch):
    program = Program(SINGLE)
    x = program.append(Op.INPUT, data=0)
    with pytest.raises(OutOfReachError, match="no row"):
        program.node("cube", [x])
    with pytest.raises(OutOfReachError, match="no rule"):
        Schedule(program, [program.append(Op.ABS, [x])])
    monkeypatch.delitem(OPERATORS, Op.SIGMOID)
    with pytest.raises(OutOfReachError, match="does not model"):
        trace(lambda g: g.Sigmoid("x"))


def test_the_copy_refuses_a_second_format():
    original = import_graph(graph(lambda g: "x", "float64"), FORMATS["float64"])
    with pytest.raises(OutOfReachError, match="works in float64"):
        Specialiser(original, Builder(SINGLE, []), [(0.0, 1.0)] * 2).copy_until(1)


@pytest.mark.parametrize(
    ("draw", "shared"),
    [
        (lambda g: g.Max("x", 0.5), True),
        (lambda g: g.Add("x", 0.3), True),
        (lambda g: g.Mul("x", 0.3), False),
        (lambda g: g.Sigmoid("x"), False),
        (lambda g: g.MatMul("x", [[0.3, 0.3], [0.7, 0.7]]), False),
    ],
)
def test_twins_are_shared_only_if_every_run_agrees(draw, shared):
    first, _, twin, _ = trace(lambda g: g.Concat(draw(g), draw(g), axis=1)).outputs
    assert (first == twin) == shared


def test_sums_of_one_product_are_not_shared():
    def draw(g):
        product = g.Mul("x", 0.3)
        return g.Concat(g.Add(product, 0.1), g.Add(product, 0.1), axis=1)

    assert len(set(trace(draw).outputs)) == 4


def test_one_row_and_one_rule_add_an_operator_that_is_checked_for_overflow(monkeypatch):
    def doubling(rules, group, a):
        return rules.add(group, a, a)

    row = replace(OPERATORS[Op.SIGMOID], imports={"Double": Reading.DIRECT}, rule="doubling")
    monkeypatch.setitem(OPERATORS, Op.SIGMOID, row)
    monkeypatch.setattr(Rules, "doubling", doubling, raising=False)
    traced, x = trace(lambda g: g.Double(g.column(0))), np.array([[3, 3e38]], np.float32)
    with np.errstate(all="ignore"):
        run = Run(
            Schedule(traced.program, traced.outputs), {0: Value(x, x, {}, np.zeros(x.shape))}, np.zeros(2, int), 0
        )
    assert run.roots[0].low[0, 0] == 6
    assert run.valid.tolist() == [True, False]


def test_the_original_keeps_the_guards_that_the_copy_folds():
    def draw(g):
        return g.Where(g.GreaterOrEqual("x", -1), g.Clip("x", -2, 2), np.nan)

    assert written(draw) == "where(less_equal(-1.0, x0), min(max(x0, -2.0), 2.0), nan)"
    traced = trace(draw)
    assert traced.outputs == traced.inputs


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda g: g.Sub(g.Add(g.column(1), g.column(0)), g.Neg(0.5)), "sub(add(x1, x0), neg(0.5))"),
        (lambda g: g.Mul(g.Add(g.Add(1, 2), "x"), 1), "mul(add(add(1.0, 2.0), x0), 1.0)"),
        (lambda g: g.Max(g.Relu("x"), -0.0, g.column(1)), "max(max(max(x0, 0.0), -0.0), x1)"),
        (lambda g: g.Sum(g.column(1), 2, g.column(0)), "dot[1.0, 1.0, 1.0](x1, 2.0, x0)"),
        (lambda g: g.Gemm("x", [[0], [-3]], [4]), "add(dot[-3.0](x1), 4.0)"),
        (lambda g: g.MatMul("x", [[0], [0]]), "0.0"),
        (lambda g: g.ReduceSumSquare("x", axes=[1]), "dot[1.0, 1.0](mul(x0, x0), mul(x1, x1))"),
        (lambda g: g.Gather([1.0, 2], g.to_int(g.Floor("x"))), "lookup(cast(floor(x0)))"),
    ],
)
def test_the_original_keeps_order_and_signs(draw, expected):
    assert written(draw) == written(draw, "float64") == expected
