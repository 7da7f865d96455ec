"""Far from zero and among the subnormal numbers, a target is stated in a reduced variable."""

from functools import cache

import mpmath as mp
import numpy as np
import onnx
import pytest
from flint import fmpq
from onnx import numpy_helper
from oracles.sketch import Sketch

import qnetc
from qnetc.artifact.record import require_record
from qnetc.core.check import Graph
from qnetc.core.check.reduction import reduced_variable
from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import approximate, enclose_constant
from qnetc.core.formula.far_forms import DISTANCE, RESIDUE, far_form
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.trace import Trace
from qnetc.core.targets.statement import resolved
from qnetc.readers import read_spec
from qnetc.search import prove
from qnetc.targets import Target
from qnetc.targets.guide import Proposals

INF, NAN = np.inf, np.nan
LOOSE = {"rel": 1e-4, "abs": 1e-4}


def spec(formula, low, high, tolerance=LOOSE):
    return {"function": formula, "domain": {"x": [low, high]}, "tolerance": tolerance, "outside": "ieee"}


@cache
def built(formula, low, high, lowering="fast"):
    return qnetc.build(spec(formula, low, high), lowering=lowering)


@pytest.mark.parametrize(
    ("formula", "side", "truth"),
    [
        ("lgamma(x)", -1, lambda x: mp.loggamma(x).real),
        ("lgamma(3 - x/2)", 1, lambda x: mp.loggamma(3 - x / 2).real),
        ("gamma(x + 1/2)", -1, lambda x: mp.gamma(x + 0.5)),
        ("digamma(3*x)", -1, lambda x: mp.psi(0, 3 * x)),
        *((f"polygamma({n}, x)", -1, lambda x, n=n: mp.psi(n, x)) for n in (1, 2, 5)),
        *((f"besselj({n}, x)", side, lambda x, n=n: mp.besselj(n, x)) for n in (0, 1, 9) for side in (1, -1)),
        ("bessely(1/2, 2*x - 1)", 1, lambda x: mp.bessely(0.5, 2 * x - 1)),
        ("besselj(-7/4, x)", 1, lambda x: mp.besselj(-1.75, x)),
        ("sin(x/2)*exp(-abs(x)/99) + cos(x)", -1, lambda x: mp.sin(x / 2) * mp.exp(-abs(x) / 99) + mp.cos(x)),
    ],
)
def test_a_far_form_holds_the_function_at_any_residue(formula, side, truth):
    form = far_form(resolved(read_spec(spec(formula, 1, 2)), Proposals())[2].formulas[0], side)
    for beyond, turns in ((fmpq(1, 7), 0), (fmpq(100, 11), 3)):
        a = ex.number(form.start + beyond)
        (value,) = ex.substitute([form.formula], {DISTANCE: a, RESIDUE: a - ex.number(turns) * form.period})
        with mp.workdps(90):
            low, high = (mp.mpf(int(end.p)) / int(end.q) for end in enclose_constant(value))
            right = truth(side * mp.mpf(int(a.data.p)) / int(a.data.q))
            assert low - abs(right) * 1e-70 <= right <= high + abs(right) * 1e-70


def test_the_gamma_functions_are_reflected_only_where_their_argument_is_negative():
    formula = resolved(read_spec(spec("lgamma(x + 20)", 1, 2)), Proposals())[2].formulas[0]
    assert far_form(formula, 1) is None
    assert far_form(formula, -1).start == 20 and approximate(far_form(formula, -1).period) == 1


@pytest.mark.parametrize(
    ("formula", "domain", "truth", "special"),
    [
        ("lgamma(x)", ("-inf", 3), lambda x: mp.loggamma(x).real, {-3: INF, -(2.0**23): INF, -1e30: INF, -INF: INF}),
        ("1/sinpi(x/3)", (1, 1e5), lambda x: 1 / mp.sinpi(x / 3), {3: NAN, 99999: NAN, 1e6: NAN}),
        ("x*sinpi(abs(x))", (-1e3, 1e3), lambda x: x * mp.sinpi(abs(x)), {1001: NAN}),
        ("j0(x)", (-1e5, 1e5), lambda x: mp.besselj(0, x), {-INF: NAN}),
    ],
)
def test_every_period_is_right(formula, domain, truth, special):
    model, (low, high) = built(formula, *domain), map(float, domain)
    sizes = np.geomspace(1e-3, 8e6, 150).astype(np.float32)
    poles = np.rint(sizes[sizes > 1] / 3) * 3
    x = np.concatenate([sizes, np.nextafter(poles, 0), np.nextafter(poles, np.float32(INF)), [2.457, 1e-30]])
    x = np.float32([own for own in (*x, *-x) if low <= own <= high and own != round(own) and abs(own) > 1e-35])
    right = np.array([float(truth(mp.mpf(float(own)))) for own in x])
    assert (np.abs(model(x) - right) <= 1e-4 * (1 + np.abs(right))).all()
    np.testing.assert_array_equal(model(np.float32(list(special))), list(special.values()))
    assert model.onnx.ByteSize() < 80_000


def test_a_part_far_from_zero_may_hold_a_condition_on_the_distance():
    model, x = built("diff(y0(x), x)", 1, 1e5), np.float32([1, 30, 1234.5, 9e4])
    assert model(x) == pytest.approx([float(-mp.bessely(1, float(own))) for own in x], abs=1e-4)


def test_a_kernel_and_a_stored_model_agree_far_from_zero(tmp_path):
    model, x = built("j0(x)", -1e5, 1e5), np.float32([-1e4 - 0.25, -2.5, -1, 0, 64, 2e5, NAN])
    model.save(tmp_path / "m.onnx")
    assert qnetc.verify(tmp_path / "m.onnx").verdict == "proved"
    np.testing.assert_allclose(qnetc.kernel(model)(x), model(x), atol=1e-6)


@pytest.mark.parametrize("lowering", ["fast", "kernel"])
@pytest.mark.parametrize(("formula", "truth"), [("log(abs(x))", lambda x: np.log(abs(x))), ("1/x", np.reciprocal)])
def test_subnormal_inputs_are_right(formula, truth, lowering):
    x = np.float32([1e-45, 3e-42, 2e-39, 3.1e-39, 1.17e-38, 0])
    x = np.append(x, -x[:-1])
    with np.errstate(all="ignore"):
        right = truth(x.astype(float)).astype(np.float32)
    np.testing.assert_allclose(built(formula, -1, 1, lowering)(x), right, rtol=2e-4)


def altered(model, old, new):
    """With each constant that is `old` changed."""
    copy, count = onnx.load_from_string(model.onnx.SerializeToString()), 0
    for tensor in copy.graph.initializer:
        array = numpy_helper.to_array(tensor)
        if array.size == 1 and array.dtype.kind == "f" and old(array.item()):
            tensor.CopyFrom(numpy_helper.from_array(np.full_like(array, new(array.item())), tensor.name))
            count += 1
    assert count
    return copy


@pytest.mark.parametrize(
    ("formula", "domain", "old", "new"),
    [
        pytest.param("1/sinpi(x/3)", (1, 1e5), lambda c: c == 6, lambda c: 6.000001, id="another period"),
        pytest.param("1/sinpi(x/3)", (1, 1e5), lambda c: 0.166 < c < 0.167, lambda c: 0.17, id="another scale"),
        pytest.param("j0(x)", (-1e5, 1e5), lambda c: 6.2 < c < 6.3, lambda c: c + 2**-21, id="a part of 2 pi"),
        pytest.param("j0(x)", (-1e5, 1e5), lambda c: 0.159 < c < 0.16, lambda c: c * 1.0001, id="too few turns"),
        pytest.param("log(abs(x))", (-1, 1), lambda c: c == 2.0**127, lambda c: 2.0**126, id="another power of two"),
        pytest.param("lgamma(x)", ("-inf", 3), lambda c: c == INF, lambda c: 3e38, id="no pole"),
    ],
)
def test_a_graph_that_reduces_wrongly_is_not_proved(formula, domain, old, new):
    model = built(formula, *domain)
    hints, target = require_record(model.onnx, "m").hints, target_of(formula, *domain)
    assert not prove(Graph.of(altered(model, old, new)), target, hints).holds


@cache
def target_of(formula, low, high):
    return Target(read_spec(spec(formula, low, high)))


def test_a_residue_in_the_wrong_range_is_no_reduced_variable():
    """x - 2π·trunc(x/2π + 1/4) lies in [-π/2, 3π/2], and the target is only stated near [-π, π]."""
    part = next(own for own in target_of("j0(x)", -1e5, 1e5).reduced_parts if own.period and own.side > 0)

    def distance(shift):
        g = Sketch()
        k = g.to_float(g.to_int(g.Add(g.Mul("x", [0.5 / np.pi]), [shift])))
        residue = g.Sub(g.Sub("x", g.Mul(k, [6.28125])), g.Mul(k, [2 * np.pi - 6.28125]))
        trace = Trace(Graph.of(g.model(residue)), part.format, [(part.low, part.high)])
        return reduced_variable(trace.program, trace.outputs, part)[1]

    assert distance(0.5) < 1e-5
    with pytest.raises(OutOfReachError, match="does not take whole periods off"):
        distance(0.25)


def test_a_wrong_value_at_the_poles_alone_is_found():
    model, target = built("1/sinpi(x/3)", 1, 1e5), target_of("1/sinpi(x/3)", 1, 1e5)
    graph = onnx.load_from_string(model.onnx.SerializeToString())
    nans = {tensor.name for tensor in graph.graph.initializer if np.isnan(numpy_helper.to_array(tensor)).all()}
    first = next(node for node in graph.graph.node if node.op_type == "Where" and node.input[1] in nans)
    graph.graph.initializer.append(numpy_helper.from_array(np.float32([INF]), "pole"))
    first.input[1] = "pole"
    assert "nan" in prove(Graph.of(graph), target, require_record(model.onnx, "m").hints).obstacle


def test_only_residues_that_no_float_has_are_left_out():
    (part, *_), rng = target_of("lgamma(x)", "-inf", 3).reduced_parts, np.random.default_rng(0)
    whole = np.float32(np.rint(2 ** rng.uniform(0, 22, 500)))
    x = -np.concatenate([np.nextafter(whole, 0), np.nextafter(whole, np.float32(INF)), whole, np.float32([1e-30])])
    points = part.variables(x).astype(np.float32)
    assert part.may_occur(Boxes(points, points, part.format)).all()
    assert all(any(own.low <= r <= own.high for own in part.parts) for r in points[1])
    assert not part.may_occur(Boxes(*np.float32([[[[1e3], [1e-6]]] * 2])[0], part.format)).any()


def test_the_tolerance_below_zero_is_for_those_stretches_alone():
    tolerance = {**LOOSE, "negative": {"abs": 1e-2}}
    target = Target(read_spec(spec("1/x", -2, 2, tolerance)))
    assert {own.input_ends[1] < 0: round(own.allowance.absolute, 6) for own in target.stretches} == {
        True: 0.0101,
        False: 1e-4,
    }
    assert round(target.allowance.absolute, 6) == 1e-4
    with pytest.raises(qnetc.QnetcError, match="needs `outside: ieee`"):
        read_spec({**spec("x", -2, 2, tolerance), "outside": "nan"})
