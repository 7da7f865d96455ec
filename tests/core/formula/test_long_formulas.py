"""Long formulas in many variables: their stages, their models against mpmath, and models built before regrouping."""

import random

import pytest
from oracles import cases, judge, long_targets

import qnetc
from qnetc.artifact.record import read_record
from qnetc.commands.build import compile_target
from qnetc.core.check import Graph, stages
from qnetc.readers import read_spec
from qnetc.search import prove
from qnetc.targets import Target

BUMPS = " + ".join(f"({(-1) ** k * (k + 1) / 7:.3f})*exp(-((u - {k}/2)**2 + (v - 1)**2)/9)" for k in range(8))


def case_of(formula, tolerance=1e-3):
    return cases.formula_case([formula], [[0, 4], [0, 4]], "float32", tolerance=tolerance)


def require_right(case):
    model = qnetc.build(case.spec)
    figures = model.report.bound, model.report.tolerance_used
    judge.check_proof(model.onnx, case, judge.target_of(case), *figures, random.Random(0), emulations=0)
    return model.onnx


@pytest.fixture(scope="module")
def bumps():
    return require_right(case_of(BUMPS))


def test_a_long_piecewise_is_one_stage_for_each_input():
    case = case_of(long_targets.piecewise(random.Random(1), 10, "cos(v)"))
    assert [len(stage.functions) for stage in judge.target_of(case).superposition.decomposition.stages] == [2, 1]
    assert judge.check_enclosure(judge.target_of(case), case.truth, random.Random(0), count=60) >= 60


def test_a_long_max_is_a_tree():
    case = case_of("Max(" + ", ".join(f"{k}*u/3 + {(k - 4) ** 2}*v/9 - {k}**2/9" for k in range(9)) + ")")
    target = judge.target_of(case)
    assert max(len(stage.argument.variables) for stage in target.superposition.decomposition.stages) < 9
    assert judge.check_enclosure(target, case.truth, random.Random(0), count=60) >= 60


def test_a_repeated_part_is_stored_and_proved_once(bumps, monkeypatch):
    problems, original = [], stages.DirectProblem
    monkeypatch.setattr(stages, "DirectProblem", lambda *args: problems.append(1) or original(*args))
    assert prove(Graph.of(bumps), judge.target_of(case_of(BUMPS)), read_record(bumps, "").hints).holds
    assert len(problems) <= 2 and sum(len(tensor.raw_data) > 100 for tensor in bumps.graph.initializer) < 8


@pytest.mark.parametrize("op", ["GatherElements", "Add"])
def test_a_repeat_that_differs_is_proved_apart(bumps, op):
    model = type(bumps).FromString(bumps.SerializeToString())
    hints = read_record(model, "").hints
    end = next(k for k, node in enumerate(model.graph.node) if node.output[0] == hints[-1].results[0][0])
    node = next(node for node in reversed(model.graph.node[: end + 1]) if node.op_type == op)
    if op == "Add":
        node.op_type = "Sub"
    else:
        (table,) = (tensor for tensor in model.graph.initializer if tensor.name == node.input[0])
        node.input[0] = "zeros"
        model.graph.initializer.add(name="zeros", dims=table.dims, data_type=1, raw_data=bytes(len(table.raw_data)))
    assert not prove(Graph.of(model), judge.target_of(case_of(BUMPS)), hints).holds


def test_a_model_of_the_stages_as_written_is_still_proved():
    plain = Target(read_spec(case_of(BUMPS, 0.1).spec), rewrites=())
    assert plain.superposition.decomposition.digests != Target(plain.spec).superposition.decomposition.digests
    assert qnetc.verify(compile_target(plain, "auto", "kernel")).verdict == "proved"
