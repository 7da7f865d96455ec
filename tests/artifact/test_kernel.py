import ctypes
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from scipy import LowLevelCallable, integrate, special

import qnetc
from qnetc.artifact.adapters import for_numpy
from qnetc.artifact.record import require_record
from qnetc.backends.c import instruction_sets
from qnetc.backends.c.native import source_of
from qnetc.runtime.observe import inputs_at
from qnetc.targets import Target

TESTS = Path(__file__).parents[1]
ERF = {"function": "erf(x)", "domain": {"x": [-3, 4]}, "tolerance": 1e-6}
PAIR = {"polynomial": {"s": "x + 2*y", "p": "x*y"}, "domain": {"x": [0, 9], "y": [0, 9]}}


@pytest.fixture(scope="module")
def erf():
    return qnetc.kernel(ERF | {"dtype": "float32"})


@pytest.fixture(scope="module")
def pair():
    return qnetc.kernel(PAIR | {"dtype": "float32"})


def test_any_shape_stride_and_type_of_array(erf):
    x = np.random.default_rng(0).uniform(-3, 4, (6, 50, 7)).astype(np.float32)
    y, frozen, unaligned = erf(x), x.copy(), np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    assert y.dtype == np.float32 and np.abs(y - special.erf(x.astype(float))).max() <= erf.report.bound
    frozen.flags.writeable = False
    for same in (frozen, unaligned, np.asfortranarray(x), x.astype(">f4"), x.astype(float), x.tolist()):
        assert np.array_equal(erf(same), y)
    for part in (np.s_[::-1, ::3, 2], np.s_[:, :0], np.s_[1, 2, 3]):
        assert np.array_equal(erf(x[part]), y[part])
    assert erf(1.0).shape == () and erf(1.0) == erf(1) == erf(np.float32([1]))[0]


def test_variables_come_apart_or_as_rows(pair):
    x, y = np.arange(90, dtype=np.float32) / 16, np.float32([[1], [3]])
    expected = np.stack([x + 2 * y, x * y], axis=-1)
    assert np.array_equal(pair(x, y), expected)
    assert np.array_equal(pair(np.stack(np.broadcast_arrays(x, y), axis=-1)), expected)
    assert pair(2.0, 3).tolist() == pair(np.float32([2, 3])).tolist() == [8, 6]
    assert pair(np.float32([[2, 3]])).tolist() == pair(np.float32([2]), 3.0).tolist() == [[8, 6]]
    with pytest.raises(qnetc.QnetcError, match="takes 2 arrays"):
        pair(np.float32([[2], [3]]))


def test_out_may_be_strided_wider_or_overlap_the_input(erf, pair):
    x = np.linspace(-3, 4, 301, dtype=np.float32)
    expected = erf(x)
    for out in (np.empty(301, np.float32), np.empty((301, 2), np.float32)[:, 1], np.empty(301)):
        assert erf(x, out=out) is out and np.array_equal(out, expected)
    for given, out in ((np.s_[:], np.s_[:]), (np.s_[:-1], np.s_[1:]), (np.s_[:], np.s_[::-1])):
        own = x.copy()
        assert np.array_equal(erf(own[given], out=own[out]), expected[given])
    rows = np.arange(200, dtype=np.float32).reshape(-1, 2) / 32
    assert np.array_equal(pair(rows.copy()), pair(rows, out=rows))


def test_rows_and_out_of_one_output_in_any_layout():
    kernel = qnetc.kernel({"function": "x - 2*y", "domain": {"x": [0, 99], "y": [0, 99]}, "dtype": "float64"})
    rows = np.arange(98.0).reshape(-1, 2)
    expected = rows[:, 0] - 2 * rows[:, 1]
    for given in (rows, np.asfortranarray(rows), np.repeat(rows, 2, axis=1)[:, ::2], rows.astype(np.float32)):
        assert np.array_equal(kernel(given, threads=1), expected) and kernel(given).dtype == np.float64
    for out in (np.s_[:, 0], np.s_[:, 1], np.s_[::-1, 0]):
        own = rows.copy()
        assert np.array_equal(kernel(own, out=own[out]), expected)
    with pytest.raises(qnetc.QnetcError, match="cannot hold float64"):
        kernel(rows.astype(np.float32), out=np.empty(49, np.float32))
    with pytest.raises(qnetc.QnetcError, match="of the shape"):
        kernel(rows[:1], out=np.empty(49))


def test_a_variable_named_out_is_not_written_to():
    kernel = qnetc.kernel({"function": "x - out", "domain": {"x": [0, 9], "out": [0, 9]}})
    with pytest.raises(qnetc.QnetcError, match="could be a variable"):
        kernel(np.ones((2, 2), np.float32), out=np.ones(2, np.float32))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["text"], {}, "real numbers"),
        ([1j], {}, "real numbers"),
        ([1.0, 2.0], {}, "takes 1 arrays"),
        ([[1, 2]], {"out": np.empty(3, np.float32)}, r"shape \(2,\)"),
        ([[1, 2]], {"out": [0, 0]}, "NumPy array"),
        ([[1, 2]], {"out": np.broadcast_to(np.float32(0), 2)}, "writable"),
        ([[1, 2]], {"out": np.empty(2, np.float16)}, "cannot hold"),
        ([[1, 2]], {"threads": -1}, "threads"),
        ([[1, 2]], {"threads": 1.5}, "threads"),
    ],
)
def test_bad_calls(erf, arguments, options, message):
    with pytest.raises(qnetc.QnetcError, match=message):
        erf(*arguments, **options)


def test_threads_share_the_points_and_give_the_same_numbers(erf, pair, monkeypatch):
    monkeypatch.setattr(for_numpy, "_WORK_A_THREAD", 100)
    x, rows, seen = np.linspace(0, 4, 1001, dtype=np.float32), erf.compiled("float32").native.rows, set()
    monkeypatch.setitem(
        erf._ufuncs, range(1), lambda *given, run=erf.ufunc: (seen.add(threading.get_ident()), run(*given))
    )
    for threads in (0, 3):
        assert np.array_equal(erf(x, threads=threads), erf(x))
        assert np.array_equal(pair(x, x[::-1]), pair(np.column_stack([x, x[::-1]]), threads=threads))
        assert np.array_equal(pair(x, x[:3, None], threads=threads), pair(x, x[:3, None]))
    assert len(seen) > 1
    assert not rows._flags_ & ctypes._FUNCFLAG_PYTHONAPI  # only with that flag does ctypes keep the GIL


def test_the_function_of_one_point(erf, pair):
    assert erf.ctypes(0.5) == erf(np.full(99, 0.5))[0]
    results = (ctypes.c_float * 2)()
    pair.ctypes(2, 3, results)
    assert list(results) == [8, 6]
    square = qnetc.kernel({"polynomial": "3*x^2", "domain": {"x": [0, 2]}, "dtype": "float64"})
    assert integrate.quad(LowLevelCallable(square.ctypes), 0, 2)[0] == pytest.approx(8, abs=1e-12)


@pytest.mark.parametrize("kind", ["formula", "polynomial", "radial", "samples"])
def test_a_stored_model_is_compiled_as_it_is_with_its_guards(kind):
    path = TESTS / f"fixtures/format1-{kind}.onnx"
    kernel, graph = qnetc.kernel(path), onnx.load(path)
    target = Target(require_record(graph, "").spec)
    inside = inputs_at(target, np.linspace(target.domain.low[:, 0], target.domain.high[:, 0], 99).T)[0]
    x = np.vstack([inside, np.full((4, target.width), [[np.nan], [np.inf], [-np.inf], [-1e3]])]).astype(
        kernel(inside).dtype
    )
    expected = qnetc.Model(graph, kernel.report)(x)
    assert kernel.report.verdict == "proved"
    np.testing.assert_allclose(kernel(inside), expected[: len(inside)], 0, 2 * kernel.report.bound)
    np.testing.assert_allclose(kernel(x)[len(inside) :], expected[len(inside) :], 1e-5, 2 * kernel.report.bound)


def test_a_damaged_model_gets_no_kernel():
    model = qnetc.build(ERF).onnx
    table = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    table.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(table) + np.float32(0.5), table.name))
    with pytest.raises(qnetc.QnetcError, match="not proved") as failure:
        qnetc.kernel(model)
    assert failure.value.status == 1


def test_no_name_reaches_the_source():
    model = qnetc.build(ERF | {"name": "marker"}).onnx
    for node in model.graph.node:
        node.name = "*/ marker"
    assert "marker" not in source_of(model, instruction_sets.current()).text


def test_zig_compiles_where_there_is_no_cc(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kernel, x = qnetc.kernel(ERF), np.linspace(-3, 4, 999, dtype=np.float32)
    assert np.abs(kernel(x) - special.erf(x.astype(float))).max() <= kernel.report.bound
    assert list(tmp_path.glob("qnetc/kernels/*/*.so"))


def test_verify_runs_the_kernel_on_every_float(command):
    qnetc.build(ERF | {"domain": {"x": [1, 1.5]}}, "m.onnx", lowering="kernel")
    status, report, _ = command("verify", "m.onnx", "--runtime", "native", "--exhaustive", "--json")
    assert (status, report["verdict"]) == (0, "proved") and report["bound"] / 3 < report["observed"] <= report["bound"]
