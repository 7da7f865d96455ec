"""A kernel among NumPy's own functions: its ufunc, its dtypes, and the arrays that have labels."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import qnetc
from qnetc.artifact.origin import KNOWN

SUM = {"polynomial": "p + 10*T", "domain": {"p": [0, 9], "T": [0, 9]}, "name": "add"}  # pandas knows a ufunc `add`
PAIR = {"polynomial": {"s": "x + 2*y", "p": "x*y"}, "domain": {"x": [0, 9], "y": [0, 9]}}


@pytest.fixture(scope="module")
def f():
    return qnetc.kernel(SUM)


@pytest.fixture(scope="module")
def pair():
    return qnetc.kernel(PAIR)


def test_float64_arrays_are_computed_in_float64():
    sine, x = qnetc.kernel({"function": "sin(x)", "domain": {"x": [990, 1000]}, "tolerance": 1e-6}), 999.123456789
    assert abs(sine(x) - math.sin(x)) <= 1e-6 < abs(sine(np.float32(x)) - math.sin(x))
    assert [sine(a).dtype for a in (np.full(3, x), np.full(3, x, "f4"), 999, [999])] == ["f8", "f4", "f8", "f8"]
    assert sine.astype("float32").ufunc(np.full(3, x)).tolist() == [sine(np.float32(x))] * 3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_layout_gives_the_same_numbers(f, pair, dtype):
    rows = np.random.default_rng(0).integers(0, 9, (5003, 2)).astype(dtype)
    a, b = rows.T
    for x, y in ((a, b), (b, a), (a.copy(), b.copy()), (a[::-1], 3), (a.copy(), b[:3, None]), (a[:0], b[:0])):
        assert f.ufunc(x, y).dtype == dtype and np.array_equal(f.ufunc(x, y), x + 10 * y)
        assert np.array_equal(pair.ufunc(x, y), [x + 2 * y, x * y])
        assert np.array_equal(pair.ufunc_of(range(1, 2))(x, y), x * y)
    expected = pair(rows)
    pair.ufunc(a, b, out=(a, b))
    assert np.array_equal(rows, expected)


def test_the_methods_of_a_ufunc(f):
    x = np.arange(1.0, 200) % 4
    assert isinstance(f.ufunc, np.ufunc) and f.ufunc.reduce(x) == x[0] + 10 * x[1:].sum()
    assert np.array_equal(f.ufunc.accumulate(x), 10 * x.cumsum() - 9 * x[0])
    assert np.array_equal(f.ufunc.outer(x, x), x[:, None] + 10 * x)


def test_where(f, pair):
    for call in (f, f.ufunc):
        assert call([1, 2], 3, out=np.zeros(2), where=[False, True]).tolist() == [0, 32]
    assert pair([1, 2], 3, out=np.zeros((2, 2)), where=[False, True]).tolist() == [[0, 0], [8, 6]]
    for options, message in (({"where": True}, "needs out="), ({"where": [1, 2], "out": np.zeros(2)}, "booleans")):
        with pytest.raises(qnetc.QnetcError, match=message):
            f([1, 2], 3, **options)


def test_numpy_hears_of_no_floating_point_flag(f):
    with np.errstate(all="raise"):
        assert not np.isfinite(f(np.array([np.inf, 1e308] * 40), np.array([-np.inf, 1e308] * 40))).any()


def test_a_build_that_fails_in_the_ufunc_raises():
    tight = qnetc.kernel({"polynomial": "x^2 + 1", "domain": {"x": [0, 1]}, "tolerance": 1e-3, "limit": {"bytes": 28}})
    for x in (np.ones(3), np.ones((300, 300))[::2, ::3]):
        with pytest.raises(qnetc.QnetcError, match="(?s)computed in float64.*dtype: float32"):
            tight.ufunc(x)


def test_pandas_aligns_and_keeps_its_labels(f, pair):
    p, T = pd.Series([1.0, 2.0], ["a", "b"]), pd.Series([3.0, 4.0], ["b", "a"])
    frame = pd.DataFrame({"T": T, "p": p})
    for y in (
        f(p, T),
        f(T=T, p=p),
        f(frame),
        f(frame[["p"]], frame[["T"]])["p"],
        f(frame.set_axis([1, 0], axis=1).sort_index(axis=1)),
    ):
        assert y.to_dict() == {"a": 41, "b": 32}
    assert f(p, np.ma.array([3, 4], mask=[0, 1])).isna().tolist() == [False, True]
    assert [y.to_dict() for y in pair(p, T)] == [{"a": 9, "b": 8}, {"a": 4, "b": 6}]
    with pytest.raises(qnetc.QnetcError, match="real numbers"):
        f(pd.Series(["text"]), 1)


def test_xarray_aligns_and_keeps_its_labels(f):
    p = xr.DataArray([[1.0, 2.0], [3.0, 4.0]], {"i": [5, 6]}, ("i", "j"))
    data = xr.Dataset({"T": p, "p": p})
    for y in (f(p, p.T), f(p, p[::-1]), f(data), f(data.to_array())):
        xr.testing.assert_equal(y, 11 * p)


def test_more_variables_than_a_ufunc_can_have():
    square = qnetc.kernel({"radial": "r^2", "dimension": 70, "domain": {"r": [0, 99]}, "dtype": "float32"})
    x = np.arange(140).reshape(2, 70) % 3
    assert square(x) == pytest.approx((x**2).sum(1)) and np.array_equal(square(*x.T), square(x))
    with pytest.raises(qnetc.QnetcError, match="at most 64"):
        _ = square.ufunc


def test_a_kernel_and_its_ufunc_travel(f, monkeypatch):
    assert copy.deepcopy(f)(1, 2) == 21 and pickle.loads(pickle.dumps(np.sin)) is np.sin
    sent = pickle.dumps(f.ufunc)
    monkeypatch.delitem(KNOWN, f.signature.key)
    received = pickle.loads(sent)
    assert received is not f.ufunc and received is pickle.loads(sent) and received(1, 2) == 21


def test_a_callable_stays_behind(monkeypatch):
    kernel = qnetc.kernel({"function": lambda x: math.exp(x), "domain": {"x": [0, 1]}, "tolerance": 1e-4})
    sent = pickle.dumps(kernel)
    monkeypatch.delitem(KNOWN, kernel.signature.key)
    assert [pickle.loads(sent)(np.float32(1)), kernel(1.0)] == pytest.approx([math.e] * 2, abs=1e-4)
    with pytest.raises(qnetc.QnetcError, match="not built in float64"):
        pickle.loads(sent)(1.0)
