"""Periodic targets: the period, the bound on a computed residue, and whole models against mpmath."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from oracles import cases, judge, long_targets
from oracles.emulator import Emulator, Machine, exact
from oracles.sketch import Sketch

import qnetc
from qnetc.backends.c.instruction_sets import preferring
from qnetc.core.check import Graph
from qnetc.core.check.reduction import find_reduction
from qnetc.core.formula.constants import approximate
from qnetc.core.formula.periods import period_of
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.trace import Trace
from qnetc.core.targets.periodic import Period, RoundedCycle
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.search import prove
from qnetc.targets import Target

with mpmath.workprec(400):
    TURN = exact(2 * mpmath.pi)


def spec(function, low=0, high=1e5, **keys):
    return {"function": function, "domain": {"x": [low, high]}, **keys}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("cos(x)", 2 * np.pi), ("sin(2*pi*x/24 + 1)", 24), ("tan(-3*x)", np.pi / 3), ("mod(x, 7)", 7),
        ("sin(x/2) + cos(x/3)", 12 * np.pi), ("sin(4*x)*cos(6*x)", np.pi), ("sin(x + sin(x/3))", 6 * np.pi),
        ("exp(cos(sqrt(2)*(x - 1)))", np.sqrt(2) * np.pi), ("sin(x/pi^2)", 2 * np.pi**3), ("cos(pi*floor(x))", 2),
        ("sin(x + 2*x)", 2 * np.pi / 3), ("x*sin(x)", None), ("x + sin(x)", None), ("sin(x) + sin(pi*x)", None),
        ("sin(x^2)", None), ("sin(abs(x))", None), ("floor(x)", None), ("sin(x*cos(x))", None),
        ("sin(x + pi*x)", None), ("where(x < 3, sin(x), cos(x))", None), ("x - x", None),
    ],
)  # fmt: skip
def test_the_period(formula, expected):
    read = read_spec(spec(formula))
    period = period_of([Scope.of(read.inputs, read.let, read.formulas).value(read.formulas[0])])
    assert (period and abs(float(approximate(period)))) == (expected and pytest.approx(expected, rel=1e-14))


def reduction_in(trace):
    return find_reduction(trace.program, trace.outputs)[1]


def reducing(g, parts, scale=1 / float(TURN), shift=0.5, offset=0):
    k = g.to_float(g.to_int(g.Add(g.Mul("x", [scale]), [shift + offset])))
    k, r = g.Sub(k, [offset]) if offset else k, "x"
    for part in parts:
        r = g.Sub(r, g.Mul(k, [part]))
    return r


SPLIT = [6.28125, 0.0019359588623046875, -6.516827397717861e-07]


@pytest.mark.parametrize(
    ("parts", "low", "high", "keys"),
    [
        ([float(TURN)], 0, 1e5, {}),
        ([float(TURN)], 0, 20, {}),
        (SPLIT[:1], 0, 3e3, {"scale": 0.1591}),
        (SPLIT[:2], 0, 1e5, {"shift": 0.25}),
        (SPLIT, -1e5, 1e5, {"offset": 16_000, "shift": 0.75}),
        ([*SPLIT[:2], -6.51925802230835e-07, 2.430840251310684e-10], 0, 1e5, {}),
        (SPLIT, 0, 5e6, {}),
    ],
)
def test_a_computed_residue_is_within_its_bounds(parts, low, high, keys):
    g, format, rng = Sketch(), FORMATS["float32"], random.Random(0)
    model = g.model(reducing(g, parts, **keys))
    trace = Trace(Graph.of(model), format, [(low, high)])
    reduction = reduction_in(trace)
    period = Period(TURN, Fraction(1, 2**300), Fraction(high) / TURN, 0)
    bound = reduction.residue(period, Fraction(low), Fraction(high), format)
    x = np.random.default_rng(0).uniform(low, high, (200_000, 1)).astype(np.float32)
    r = judge.runners(model)[-1](x)[:, 0]
    apart = x[:, 0].astype(np.longdouble) - r
    apart = np.abs(apart - np.rint(apart / float(TURN)) * (2 * np.arccos(np.longdouble(-1))))
    rows = [*np.argsort(apart - format.unit * np.abs(r))[-8:], np.abs(r).argmax()]
    results = [(exact(x[k, 0]), exact(r[k])) for k in rows]
    results += [(exact(x[k, 0]), Emulator(model).run(x[k], Machine.any("float32", rng))[0]) for k in rows]
    for given, residue in results:
        error = abs(given - residue - round((given - residue) / TURN) * TURN)
        assert error <= bound.absolute + Fraction(format.unit) * abs(residue) * (abs(residue) >= bound.exact_below)
        assert abs(residue) <= bound.reach
    assert np.abs(r).max() > 0.75 * bound.reach


def test_truncation_below_zero_is_not_taken_for_rounding():
    g, format = Sketch(), FORMATS["float32"]
    trace = Trace(Graph.of(g.model(reducing(g, SPLIT))), format, [(-1e3, 1e3)])
    reduction = reduction_in(trace)
    assert (
        reduction.residue(Period(TURN, Fraction(0), Fraction(160), 0), Fraction(-1000), Fraction(1000), format) is None
    )


@pytest.mark.parametrize(
    ("parts", "high", "most"), [(SPLIT, 1e5, 8e-7), ([float(TURN)], 1e5, 0.01), ([6.28315], 1e3, 0.02), ([6.2], 1e3, 9)]
)
def test_a_graph_by_hand_is_bounded_whatever_its_constants(parts, high, most):
    g = Sketch()
    case = cases.formula_case(["cos(u)"], [[0, high]], "float32", tolerance=1e-6)
    proof = judge.attack(g.model(g.Cos(reducing(g, parts))), case, random.Random(0), emulations=0)
    assert proof.bound < most if most < 1 else not proof.holds


def test_the_last_rounding_of_the_residue_is_charged():
    """The graph is exact in its residue, so nothing else is in the bound."""
    g = Sketch()
    model = g.model(g.Max(g.Abs(reducing(g, SPLIT)), [2.5]))
    target = Target(read_spec(spec("Max(abs(mod(x + pi, 2*pi) - pi), 2.5)", tolerance=1e-6)))
    x = np.random.default_rng(0).uniform(0, 1e5, (4000, 1)).astype(np.float32)
    runs = [(exact(a), exact(y)) for a, y in zip(x[:, 0], judge.runners(model)[0](x)[:, 0], strict=True) if y < 3]
    worst = max(abs(y - max(abs(a - round(a / TURN) * TURN), Fraction(5, 2))) for a, y in runs)
    assert 1e-7 < worst <= prove(Graph.of(model), target).bound
    trace = Trace(Graph.of(model), target.format, [(0, 1e5)])
    reduction = reduction_in(trace)
    residue = reduction.residue(target.periodic.period, Fraction(0), Fraction(10**5), target.format)
    box = Boxes(*np.array([[[2.9]], [[2.9]]], np.float32), target.format)
    assert worst <= RoundedCycle(target.periodic, residue, False).enclose(box)[0][1][0]


def test_a_graph_that_also_reads_its_input_is_not_proved_on_one_period():
    g = Sketch()
    model = g.model(g.Add(g.Cos(reducing(g, SPLIT)), g.Mul("x", [1e-7])))
    proof = prove(Graph.of(model), Target(read_spec(spec("cos(x)", high=1e6, tolerance=1e-3))))
    assert not proof.holds and "does not reduce its input" in proof.obstacle


def test_a_graph_that_does_not_reduce_is_proved_over_every_period():
    g = Sketch()
    target = Target(read_spec(spec("cos(x)", high=100, tolerance=1e-6)))
    assert target.periodic and prove(Graph.of(g.model(g.Cos("x"))), target).holds


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_values_of_the_target(dtype):
    target = Target(read_spec(spec("sin(x)", -6e6, 6e6, dtype=dtype)))
    x = np.append(target.sample_points(64), np.arange(950_000, 950_020) * np.pi).astype(dtype)
    for at, value, doubt in zip(x, *(row for (row,) in target.values(x[None])), strict=True):
        assert abs(exact(value) - cases.meaning("sin(u)")([exact(at)])[0]) <= exact(doubt) < target.format.unit


@pytest.mark.parametrize(
    ("formula", "domain", "dtype", "tolerance", "lowering"),
    [
        ("cos(u)", [0, 10**5], "float64", 1e-10, "kernel"),
        ("exp(sin(u))", [-(10**5), 10**5], "float32", {"rel": 1e-6}, "kernel"),
        ("abs(sin(u))", [-(10**5), -(10**4)], "float32", 1e-6, "fast"),
        (f"sin({long_targets.PI}*u/12) + sin({long_targets.PI}*u/4)/3", [0, 87_600], "float32", 1e-6, "fast"),
    ],
)
def test_a_model_of_many_periods_is_small_and_right(formula, domain, dtype, tolerance, lowering):
    case = cases.formula_case([formula], [domain], dtype, tolerance=tolerance)
    with preferring("avx512"):  # the size of a kernel's table follows the processor's costs
        model = qnetc.build(case.spec, lowering=lowering)
    assert model.report.constant_bytes < (2000 if lowering == "kernel" else 200_000)
    figures = model.report.bound, model.report.tolerance_used
    assert judge.check_proof(model.onnx, case, judge.target_of(case), *figures, random.Random(0)) > 0.1


def test_a_jump_is_kept_where_the_residue_is_exact():
    model = qnetc.build(spec("where(mod(x, 24) < 8, 1, mod(x, 24))", 0, 1e6, tolerance=1e-5))
    jumps = (np.arange(1, 41_000, 97) * 24 + np.array([[0], [8]])).astype(np.float32).ravel()
    x = np.concatenate([jumps, np.nextafter(jumps, np.float32(0)), np.nextafter(jumps, np.float32(np.inf))])
    assert np.abs(model(x) - np.where(x % 24 < 8, 1, x % 24)).max() <= model.report.bound


def test_a_jump_that_the_residue_may_cross_gets_cells_of_its_own():
    model = qnetc.build(spec("mod(x, 0.3)", 0.1, 4, tolerance=1e-3))
    jumps = (np.arange(1, 13) * 0.3).astype(np.float32)
    x = np.concatenate([jumps, np.nextafter(jumps, np.float32(0)), np.nextafter(jumps, np.float32(99))])
    truth = [float(exact(at) % Fraction(3, 10)) for at in x]
    assert np.abs(model(x) - truth).max() <= model.report.bound


def test_refusals_speak_of_the_users_domain():
    with pytest.raises(InputError, match="unbounded near x = 1000.597"):
        Target(read_spec(spec("tan(x)", 1000, 2000)))
    with pytest.raises(InputError, match="50,000 pieces") as caught:
        Target(read_spec(spec("sin(x)", 0, 1e9)))
    assert "only within ±6.6e+06" in caught.value.hint
