import platform
from functools import partial

import mpmath
import numpy as np
import pytest
from oracles.machines import standalone
from oracles.programs import awkward_numbers, branching_program, check_branches, check_random_program
from oracles.sketch import Sketch

from qnetc.backends.c import printer
from qnetc.backends.c.instruction_sets import INSTRUCTION_SETS, supported
from qnetc.backends.c.literals import real_literal
from qnetc.backends.c.native import compile_model, source_of
from qnetc.core.program.accuracy import ACCURACIES
from qnetc.errors import InputError
from qnetc.runtime.sessions import onnxruntime_runner

SETS = [own.name for own in supported()]
DTYPES = ["float32", "float64"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SETS)
def test_random_programs_give_the_exact_bits_under_sanitizers(name, dtype, tmp_path):
    fuses = name != "plain" or platform.machine() in ("aarch64", "arm64")
    check_random_program(0, dtype, partial(standalone, name=name, folder=tmp_path), fuses)


@pytest.mark.parametrize(("seed", "steps"), [(1, 3), (2, 8)])
def test_short_programs_give_the_exact_bits_in_long_blocks(seed, steps):
    def open_runner(model):
        return lambda batches: list(map(compile_model(model), batches))

    check_random_program(seed, "float32", open_runner, SETS[0] != "plain", steps)


@pytest.mark.parametrize("dtype", DTYPES)
def test_nan_and_infinity_go_where_onnxruntime_takes_them(dtype):
    g = Sketch(dtype, 2)
    a, b = g.column(0), g.column(1)
    results = [g.Max(a, b), g.Min(a, b), g.Max([1], a), g.Clip(a, -1, 1), g.Relu(a), g.Abs(a), g.Round(a), g.Floor(a)]
    results += [g.Div(a, b), g.Reciprocal(a), g.Sqrt(a)]
    results += [g.Ceil(a), *(g.to_float(g.node(op, a, b)) for op in ("Less", "GreaterOrEqual", "Equal"))]
    model, numbers = g.model(g.Concat(*results, axis=1)), awkward_numbers(dtype, 4)
    x = np.stack(np.meshgrid(numbers, numbers), axis=-1).reshape(-1, 2)
    np.testing.assert_array_equal(compile_model(model)(x), onnxruntime_runner(model)(x))


@pytest.mark.parametrize(("dtype", "outputs"), [("float32", 1), ("float64", 2)])
def test_leaving_out_branches_changes_no_bit(dtype, outputs):
    check_branches(dtype, lambda model: lambda batches: list(map(compile_model(model), batches)), outputs)


def test_an_amended_output_may_overwrite_its_input():
    run, x = compile_model(branching_program("float32")), np.linspace(-100, 100, 999, dtype=np.float32)
    expected = run(x[:, None])[:, 0]
    run.rows(len(x), x.ctypes.data, x.ctypes.data)
    np.testing.assert_array_equal(x, expected)


def test_rare_sides_are_branches_but_a_guarded_one_is_not():
    def branches(model):
        return source_of(model, INSTRUCTION_SETS["avx2"]).text.count("+= v_any(")

    assert branches(branching_program("float32")) == 6
    g = Sketch()
    assert branches(g.model(g.Where(g.Less("x", [1]), g.Log(g.Log("x")), [np.nan]))) == 0


@pytest.mark.parametrize("is_shown", [False, True])
@pytest.mark.parametrize("inner_limit", [0, 1])
@pytest.mark.parametrize("inner_side", [0, 1])
@pytest.mark.parametrize("outer_side", [0, 1])
def test_a_stand_in_is_left_out_only_where_no_output_shows_it(outer_side, inner_side, inner_limit, is_shown):
    g = Sketch()
    conditions = [g.Less("x", [limit]) for limit in (0, 1)]
    inner = g.Where(conditions[inner_limit], *["x", [7]][:: 1 - 2 * inner_side])
    outer = g.Where(conditions[0], *[g.Mul(inner, [3]), g.Neg("x")][:: 1 - 2 * outer_side])
    model, x = g.model(g.Add(outer, inner) if is_shown else outer), np.float32(np.arange(-80, 81) / 16)[:, None]
    np.testing.assert_array_equal(compile_model(model)(x), onnxruntime_runner(model)(x))
    is_left_out = inner_side == outer_side and not inner_limit and not is_shown
    assert (real_literal(7, x.dtype) not in source_of(model, INSTRUCTION_SETS["plain"]).text) == is_left_out


def test_a_zero_weight_passes_nan_on():
    g = Sketch(width=2)
    y = compile_model(g.model(g.MatMul("x", [[2], [0]])))(np.float32([[1, np.nan], [1, 5]] * 40))
    np.testing.assert_array_equal(y[:, 0], [np.nan, 2] * 40)


def test_a_badly_guarded_index_never_leaves_its_table(tmp_path):
    g = Sketch()
    index, zero, last = g.to_int(g.Reshape("x", g.ints([-1]))), g.ints([0]), g.ints([299])
    above, within = g.Max(index, zero), g.Max(g.Min(index, last), zero)
    indices = [index, above, g.Min(index, last), g.Min(g.Abs(index), last), g.Min(g.Add(above, above), last)]
    indices += [g.Add(within, g.to_int(g.Less(zero, index))), g.Sub(within, above), g.Mul(within, within)]
    indices += [g.Where(g.Less(index, last), index, within), g.GatherElements(g.ints(np.arange(300) * 9), within)]
    found = [g.GatherElements(np.arange(1, 1 + n), own) for own in indices for n in (5, 300)]
    model = g.model(g.Concat(*(g.Reshape(own, g.ints([-1, 1])) for own in found), axis=1))
    (y,) = standalone(model, SETS[0], tmp_path)([np.append(np.float32(3), awkward_numbers("float32"))[:, None]])
    assert y[0, :2].tolist() == [4, 4] and ((y >= 1) & (y <= 300)).all()


@pytest.mark.parametrize("width", [21, 1100])
def test_a_long_sum_of_squares_reads_every_column_once(width):
    g = Sketch(width=width)
    x = np.random.default_rng(0).integers(-9, 10, (70, width)).astype(np.float32)
    assert (compile_model(g.model(g.ReduceSumSquare("x", axes=[1])))(x)[:, 0] == (x * x).sum(axis=1)).all()


@pytest.mark.parametrize(("dtype", "assumed"), [("float32", 1e-6), ("float64", 1e-15)])
def test_sigmoid_is_well_within_what_the_proof_assumes(dtype, assumed):
    g = Sketch(dtype)
    x = np.concatenate([np.linspace(-50, 50, 1501, dtype=dtype), awkward_numbers(dtype)])
    y = compile_model(g.model(g.Sigmoid("x")))(x[:, None])[:, 0]
    assert (np.isnan(y) == np.isnan(x)).all()
    with mpmath.workprec(100):
        pairs = zip(np.clip(x[x == x], -200, 200).tolist(), y[x == x].tolist(), strict=True)
        assert max(abs(mpmath.sigmoid(a) - b) for a, b in pairs) < assumed / 3


@pytest.mark.parametrize("dtype", DTYPES)
def test_log_is_within_what_the_proof_assumes(dtype):
    g, rng, info = Sketch(dtype), np.random.default_rng(0), np.finfo(dtype)
    run = compile_model(g.model(g.Log("x")))
    near = [2.0**e * (1 + rng.normal(0, 1e-3, 200) ** 3) for e in (-0.5, 0, 0.5, 1.5)]
    x = np.concatenate([rng.uniform(0.3, 3, 1500), *near, np.abs(awkward_numbers(dtype, 500))]).astype(dtype)
    x = x[(info.tiny <= x) & (x <= info.max)]
    y = run(x[:, None])[:, 0]
    assert [run(a[None, None]).item() for a in x[::50]] == y[::50].tolist()
    with mpmath.workprec(100):
        pairs = zip(map(mpmath.log, x.tolist()), y.tolist(), strict=True)
        assert all(abs(f - b) <= ACCURACIES["Log"][dtype].relative * 0.6 * abs(f) for f, b in pairs)
    special = np.tile(np.array([[0], [-0.0], [-1], [np.inf], [-np.inf], [np.nan]], dtype), (9, 1))
    np.testing.assert_array_equal(run(special)[:, 0], [-np.inf, -np.inf, np.nan, np.inf, np.nan, np.nan] * 9)


@pytest.mark.parametrize("value", [0.0, -0.0, 1.0, -10.0, 256.0, 0.1, 5e-324, 2.0**-1060, 1.7976931348623157e308])
def test_literals_are_exact(value):
    assert float.fromhex(real_literal(value, np.dtype("float64"))).hex() == value.hex()


def test_what_has_no_c_text_or_is_too_long_is_refused(monkeypatch):
    g = Sketch()
    with pytest.raises(InputError, match="cannot be compiled.*Tan"):
        compile_model(g.model(g.Tan("x")))
    g = Sketch()
    with pytest.raises(InputError, match="a kernel cannot compute the operator Tanh"):
        compile_model(g.model(g.Tanh("x")))
    g = Sketch()
    monkeypatch.setattr(printer, "MOST_STATEMENTS", 2)
    with pytest.raises(InputError, match="past the limit of 2"):
        source_of(g.model(g.Abs(g.Neg(g.Abs("x")))), INSTRUCTION_SETS["plain"])
