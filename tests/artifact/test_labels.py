"""Calls with names, labels and masks. The model is p/T, so that any mix-up gives another number."""

from collections import namedtuple

import numpy as np
import onnx
import pandas as pd
import pytest

import qnetc
from qnetc.artifact.points import host_arrays

RATIO = {"function": "p/T", "domain": {"p": [1, 10], "T": [1, 10]}, "tolerance": 1e-4}
State = namedtuple("State", "T p")


@pytest.fixture(scope="module")
def ratio():
    return qnetc.build(RATIO)


@pytest.fixture(scope="module", params=["model", "kernel"])
def f(request, ratio):
    return ratio if request.param == "model" else qnetc.kernel(ratio)


def linear(*names, outside="extrapolate"):
    """The first variable plus ten times the second."""
    formula = " + 10*".join(names)
    return qnetc.build({"polynomial": formula, "domain": dict.fromkeys(names, [0, 9]), "outside": outside})


def frame(*header):
    return pd.DataFrame([[2.0, 8.0], [3.0, 9.0]], columns=list(header))


@pytest.mark.parametrize(
    "table",
    [
        frame("T", "p"),
        frame("t", " P"),
        frame("T (K)", "p [bar]"),
        frame("T/K", "p in bar"),
        frame("T_K", "pressure p"),
        frame("T", "p").assign(t=5.0, site=["a", "b"]),
        frame("T", "p").set_index("T"),
        frame("T", "p").astype("Int64"),
        frame("T", "p").set_axis(pd.MultiIndex.from_tuples([("T", "K"), ("p", "bar")]), axis=1),
        frame("T", "p").to_records(),
        np.array([(2, 8), (3, 9)], [("T", float), ("p", int)]),
        {"T": [2, 3], "p": np.array([8, 9])},
        [State(2, 8), State(3, 9)],
        State([2, 3], [8, 9]),
        pd.DataFrame([[8, 2], [9, 3]]),
    ],
)
def test_columns_go_by_name(f, table):
    assert np.asarray(f(table), float) == pytest.approx([4, 3], abs=1e-4)


def test_one_row_goes_by_name(f):
    table = frame("T", "p")
    for row in (table.iloc[0], table.to_records()[0], next(table.itertuples()), {"T": 2, "p": 8}, pd.Series([8, 2])):
        assert f(row) == pytest.approx(4, abs=1e-4)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame("temperature", "pressure"), "no column is named p, T: there are temperature, pressure"),
        (frame("p", "V"), "no column is named T"),
        (frame("T_in", "p").assign(T_out=1.0), "no column is named T"),
        (frame("T (K)", "p").assign(**{"T (°C)": 1.0}), "could be any of the columns"),
        ({"p": 8}, "no column is named T"),
        (pd.Series([2, 8], ["a", "b"]), "no column is named p, T"),
    ],
)
def test_other_labels_are_refused(f, table, message):
    with pytest.raises(qnetc.QnetcError, match=message):
        f(table)


def test_keywords(f):
    assert f(T=2, p=8) == f(8, T=2) == f(8, 2) == pytest.approx(4, abs=1e-4)
    assert list(f(frame("T", "p"), T=1)) == pytest.approx([8, 9], abs=1e-4)
    assert f(T=[[1], [2]], p=[4, 6, 8]) == pytest.approx(np.array([[4, 6, 8], [2, 3, 4]]), abs=1e-4)
    for arrays, named, message in [
        ((), {"T": 2}, "no value is given for p"),
        ((2,), {"p": 8}, "'p' is given twice"),
        ((8, 2), {"T": 2}, "'T' is given twice"),
        ((8, 2, 1), {"T": 2}, "'T' is given twice"),
        ((8, 2), {"V": 1}, "no variable 'V'"),
        ((), {"p": 8, "T": 2, "t": 3}, "no variable 't'|given twice"),
    ]:
        with pytest.raises(qnetc.QnetcError, match=message):
            f(*arrays, **named)


def test_letter_case_tells_variables_apart():
    model = linear("t", "T")
    assert model(frame("T (K)", "t (s)")).tolist() == [28, 39]
    with pytest.raises(qnetc.QnetcError, match="no column is named t"):
        model(frame("T", "time"))


def test_a_models_own_units():
    rows = [["T (K)", "p (bar)", "y"], [0, 0, 0], [0, 10, 100], [10, 0, 10], [10, 10, 110]]
    model = qnetc.build({"samples": rows, "interpolation": "linear"})
    assert model(p=2, T=8) == pytest.approx(28)
    assert model(frame("p [bar]", "T")) == pytest.approx([28, 39])
    with pytest.raises(qnetc.QnetcError, match="another unit"):
        model(frame("T (°C)", "p (bar)"))


def test_variables_named_as_a_kernels_options():
    kernel, y = qnetc.kernel(linear("out", "threads")), np.zeros(2, np.float32)
    assert kernel(threads=1, out=2) == kernel(2, threads=1) == 12
    assert kernel([1, 2], 3, out=y, threads=2) is y and y.tolist() == [31, 32]
    with pytest.raises(qnetc.QnetcError, match="threads could be a variable"):
        kernel([[1, 2]], threads=2)
    assert linear("self", "arrays")(arrays=1, self=2) == 12


def test_one_variable_takes_its_column_or_else_every_cell():
    model = linear("p")
    assert model(frame("T", "p")).tolist() == model(p=[8, 9]).tolist() == [8, 9]
    assert model(frame("a", "b")).tolist() == [[2, 8], [3, 9]]
    assert model(pd.Series([1, 2], ["p", "q"])).tolist() == [1, 2]


def test_the_coordinates_of_a_radial_function_have_no_names():
    model = qnetc.build({"radial": "r^2", "dimension": 2, "domain": {"r": [0, 10]}})
    assert model(frame("east", "north")) == pytest.approx([68, 90], abs=1e-3)
    with pytest.raises(qnetc.QnetcError, match="in order"):
        model(r=1)


def test_a_models_indexes_must_agree(ratio):
    f = ratio
    p, T = pd.Series([8.0, 9.0], ["a", "b"]), pd.Series([3.0, 2.0], ["b", "a"])
    assert f(*p.align(T)) == pytest.approx([4, 3], abs=1e-4)
    assert f(p.to_frame("p"), T.sort_index().to_frame("T"))[:, 0] == pytest.approx([4, 3], abs=1e-4)
    for arrays in ((p, T), (p, T[:1]), ({"p": p, "T": T},), (frame("a", "b"), frame("b", "a"))):
        with pytest.raises(qnetc.QnetcError, match="indexes differ"):
            f(*arrays)


def test_xarray_in_a_model(ratio):
    f, xr = ratio, pytest.importorskip("xarray")
    p = xr.DataArray([[2.0, 4.0], [6.0, 8.0]], {"i": [0, 1]}, ("i", "j"))
    data = xr.Dataset({"T": p * 0 + 2, "p": p})
    for arrays in ((data,), (data.to_array(),), (p, data["T"][0]), (xr.Dataset({"p": p}, {"T": 2}),)):
        assert f(*arrays) == pytest.approx(np.array([[1, 2], [3, 4]]), abs=1e-4)
    assert f(*xr.broadcast(p, p.T)) == pytest.approx(np.ones((2, 2)), abs=1e-4)
    for other, message in ((p.T, "dimensions differ"), (p[:, 0], "dimensions differ"), (p[::-1], "coordinates of i")):
        with pytest.raises(qnetc.QnetcError, match=message):
            f(p, other)


def test_masks_are_kept(f):
    p, T = np.ma.array([8, 7, 9], mask=[0, 1, 0]), np.ma.array([[2], [1]], mask=[[0], [1]])
    rows = np.ma.array([[8, 2], [7, 7], [9, 2]], mask=[[0, 0], [0, 1], [0, 0]])
    fields = np.ma.array([(2, 8), (7, 7), (2, 9)], dtype=[("T", float), ("p", float)], mask=[(0, 0), (1, 0), (0, 0)])
    for y in (f(p, 2), f(T=2, p=p), f(rows), f(list(rows)), f(fields), f(p, T)[0]):
        assert y.mask.tolist() == [False, True, False]
        assert y.data == pytest.approx([4, np.nan, 4.5], abs=1e-4, nan_ok=True)
    assert f(p, T).mask[1].all() and f(np.ma.masked, 2).mask and f(rows[1]).mask
    y[0] = np.ma.masked
    assert p.mask.tolist() == [False, True, False] and p.data[1] == 7


def test_every_output_of_a_masked_point_is_masked():
    model = qnetc.build({"polynomial": {"a": "x", "b": "2*x"}, "domain": {"x": [0, 9]}})
    assert model(np.ma.array([1, 2], mask=[1, 0])).tolist() == [[None, None], [2, 4]]


def test_a_mask_and_out(ratio):
    kernel, p = qnetc.kernel(ratio), np.ma.array([8, 7], mask=[0, 1])
    masked, plain = np.ma.array([0, 0], np.float32, mask=[1, 0]), np.zeros(2, np.float32)
    assert kernel(p, 2, out=masked) is masked and masked.mask.tolist() == [False, True]
    assert not kernel(p.data, 2, out=masked).mask.any()
    assert kernel(p, 2, out=plain) == pytest.approx([4, np.nan], abs=1e-4, nan_ok=True)


def test_the_arrays_of_a_host():
    def read(shapes, *arrays, **named):
        inputs = [onnx.helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]
        return [np.asarray(x).tolist() for x in host_arrays(arrays, named, inputs)]

    two = {"p": ["n"], "T": ["n", 1]}
    assert read(two, frame("T", "p")) == read(two, T=[[2], [3]], p=[8, 9]) == [[8, 9], [[2], [3]]]
    assert read({"X": ["n", 2]}, frame("y", "x")) == read({"X": ["n", 2]}, {"X": frame("y", "x")}) == [[[2, 8], [3, 9]]]
    assert len(read({"a": ["n", 2], "b": ["n", 2]}, frame("a", "b"), frame("c", "d"))) == 2
    with pytest.raises(qnetc.QnetcError, match="indexes differ"):
        read(two, frame("T", "p")["p"], frame("T", "p")[["T"]][::-1])
    with pytest.raises(qnetc.QnetcError, match="p has masked values"):
        read(two, np.ma.array([1, 2], mask=[0, 1]), [[1], [2]])
    with pytest.raises(qnetc.QnetcError, match="one array for each of: p, T"):
        read(two, [1, 2])


def test_a_host_is_called_by_name():
    p, T, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n"]) for name in "pTy")
    nodes = [onnx.helper.make_node("Div", ["p", "T"], ["q"]), onnx.helper.make_node("Relu", ["q"], ["y"])]
    graph = onnx.helper.make_graph(nodes, "host", [p, T], [y])
    host = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    model = qnetc.embed(host, replace={"Relu": {"polynomial": "2*x", "domain": {"x": [0, 9]}}})
    assert model(frame("T", "p")).tolist() == model(T=[2, 3], p=[8, 9]).tolist() == [8, 6]
    with pytest.raises(qnetc.QnetcError, match="masked"):
        model(np.ma.array([8, 9], mask=[0, 1]), [2, 3])
