"""The proof of integer graphs that qnetc did not build."""

import numpy as np
import pytest
from oracles.integers import IntegerSketch, every_code, kind
from soak import integers

import qnetc
from qnetc.core.check import Graph
from qnetc.readers import read_spec
from qnetc.search import prove
from qnetc.targets import Target


def spec(formula, tolerance, **keys):
    types = {"input": "int8", "output": "int16"}
    return {"function": formula, "domain": {"x": [-128, 127]}, "dtype": types, "tolerance": tolerance, **keys}


def proof_of(model, formula="x", tolerance=1, optimized=None):
    return prove(Graph.of(model, optimized), Target(read_spec(spec(formula, tolerance))))


@pytest.mark.parametrize("first", range(0, 240, 80))
def test_random_programs_mean_what_the_reference_says(first):
    outcomes = [integers.graph(seed) for seed in range(first, first + 80)]
    assert outcomes.count("agreed") > 40 and "refused" in outcomes


def test_the_bound_is_the_largest_error():
    g = IntegerSketch()
    model = g.model(g.Div(g.Mul(g.x, g.x), 7))
    report = qnetc.verify(model, spec("x^2/7", 1))
    assert report.verdict == "proved" and 4 / 7 <= report.bound < 4 / 7 + 1e-9  # squares leave 0, 1, 2 or 4
    assert report.observed == pytest.approx(4 / 7)


def test_one_wrong_code_is_found():
    g = IntegerSketch()
    model = g.model(g.Where(g.Equal(g.x, 127), 129, g.x))
    assert not proof_of(model).holds and proof_of(model).bound >= 2
    report = qnetc.verify(model, spec("x", 1))
    assert (report.verdict, report.witness) == ("refuted", [127])


def test_an_error_may_equal_the_tolerance_but_not_pass_it():
    g = IntegerSketch()
    model = g.model(g.Div(g.x, 2))
    assert proof_of(model, "x/2", "1/2").holds
    assert not proof_of(model, "x/2 + 2^-70", "1/2").holds
    assert not proof_of(model, "x/2 - 2^-70", "1/2").holds


def test_a_relative_tolerance_is_taken_at_the_target():
    g = IntegerSketch()
    model = g.model(g.Mul(g.Add(g.x, 200), 2))
    assert proof_of(model, "x + 200", {"rel": 1}).holds
    assert not proof_of(model, "x + 200", {"rel": 0.999}).holds


def test_the_doubt_of_the_target_counts(monkeypatch):
    g = IntegerSketch()
    target = Target(read_spec(spec("x + 1/4", 1)))
    monkeypatch.setattr(target.codes, "enclosed", (target.codes.enclosed[0], np.full((1, 256), 0.25)))
    assert prove(Graph.of(g.model(g.x)), target).bound >= 0.5


def test_the_optimized_graph_counts_too():
    g, other = IntegerSketch(), IntegerSketch()
    assert not proof_of(g.model(g.x), optimized=other.model(other.Add(other.x, 2))).holds


def test_a_table_of_the_optimized_graph_counts_too():
    def model(shift):
        g = IntegerSketch()
        return g.model(g.Gather(g.constant(every_code("int8")[:, 0].astype(int) + shift), g.Add(g.x, 128)))

    assert proof_of(model(0), optimized=model(0)).holds and not proof_of(model(0), optimized=model(2)).holds


@pytest.mark.parametrize(
    ("word", "spoiled", "obstacle"),
    [
        ("int32", lambda g: g.Add(g.x, 2**31 - 127), "at [127], Add overflows int32"),
        ("int32", lambda g: g.Sub(g.x, 2**31 - 127), "at [-128], Sub overflows int32"),
        ("int64", lambda g: g.Mul(g.Mul(g.x, 2**32), 2**32), "over 62 bits"),
        ("int64", lambda g: g.Add(g.Add(g.x, 2**62 - 200), 2**62 - 200), "over 62 bits"),
        ("int32", lambda g: g.Div(5, g.x), "at [0], Div divides by zero"),
        ("int32", lambda g: g.Mod(5, g.x), "at [0], Mod divides by zero"),
        ("int32", lambda g: g.Mod(-(2**31), g.Min(g.x, -1)), "or overflows"),
        ("int32", lambda g: g.Gather([0] * 255, g.Add(g.x, 128)), "at [127], Gather reads past"),
        ("int32", lambda g: g.Gather([0] * 200, g.Sub(g.x, 73)), "at [-128], Gather reads past"),
        ("uint32", lambda g: g.BitShift(g.x, 32, direction="RIGHT"), "whole width"),
        ("int32", lambda g: g.Cast(g.x, to=kind("float32")), "only integers"),
    ],
)
def test_a_fault_in_a_node_that_no_output_reads_stops_the_proof(word, spoiled, obstacle):
    g = IntegerSketch(word=word)
    spoiled(g)
    assert obstacle in proof_of(g.model("x")).obstacle


def test_the_types_must_be_those_of_the_spec():
    g = IntegerSketch()
    assert "columns of int16" in proof_of(g.model(g.x, "int32")).obstacle
    with pytest.raises(qnetc.QnetcError, match="gives int32"):
        qnetc.verify(g.model(g.x, "int32"), spec("x", 1))


def test_a_spec_without_a_dtype_takes_that_of_the_model():
    g = IntegerSketch()
    report = qnetc.verify(g.model(g.Mul(g.x, 3)), {"function": "3*x + 1/3", "domain": {"x": [-128, 127]}})
    assert report.verdict == "proved" and report.bound == pytest.approx(1 / 3)
