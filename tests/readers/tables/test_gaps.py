"""Incomplete grids: `missing: fill`, gaps outside the domain, and axes of one point."""

import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import qnetc
from qnetc.errors import InputError
from qnetc.readers import read_spec

AXES = [[0, 1, 2], [10, 20, 40, 50]]
RAGGED = np.array([[1, 2, np.nan, np.nan], [3, np.nan, 6, 7], [np.nan, np.nan, 8, 9]])
FILLED = [[1, 2, 2, 2], [3, 4, 6, 7], [8, 8, 8, 9]]
LONG = [(a, b, RAGGED[i, j]) for i, a in enumerate(AXES[0]) for j, b in enumerate(AXES[1])]
MATRIX, BARE = {"layout": "matrix"}, {"axes": dict(zip("ab", AXES, strict=True))}
DECK = "a,b,f\n0,0,1\n0,5,2\n1,0,3\n1,5,4\n1,10,5\n2,5,6\n2,7,7\n2,10,8\n"


def long_text(gap, separator=","):
    rows = [(a, b, gap if np.isnan(f) else f) for a, b, f in LONG if gap is not None or not np.isnan(f)]
    return "".join(separator.join(map(str, row)) + "\n" for row in ["abf", *rows])


def filled_by_numpy(axes, values):
    def along(knots, line):
        known = ~np.isnan(line)
        return np.interp(knots, knots[known], line[known]) if known.any() else line

    for k in reversed(range(len(axes))):
        values = np.apply_along_axis(lambda line, knots=axes[k]: along(knots, line), k, values)
    return values


@pytest.mark.parametrize("seed", range(30))
def test_fill_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    axes = [np.sort(rng.normal(size=rng.integers(2, 6))) for _ in range(seed % 4 + 1)]
    values = rng.normal(size=(*map(len, axes), 2))
    values.reshape(-1)[2:][rng.random(values.size - 2) < rng.random()] = np.nan
    rows = np.column_stack([*(x.ravel() for x in np.meshgrid(*axes, indexing="ij")), values.reshape(-1, 2)])
    spec = {"samples": rng.permutation(rows), "outputs": [len(axes) + 1, len(axes) + 2], "missing": "fill"}
    np.testing.assert_allclose(read_spec(spec).grid.values, filled_by_numpy(axes, values), rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("samples", "keys"),
    [
        *((long_text(gap), {}) for gap in (None, "", "NaN", "n/a", "NA", "#N/A", "-", "—", "null")),
        *((long_text(gap, separator), {}) for gap in ("", "--") for separator in ";\t "),
        ("a/b,10,20,40,50\n0,1,2,,\n1,3,,6,7\n2,,,8,9\n", MATRIX),
        ("Map\n;10;20;40;50\n0;1;2\n1;3;;6;7\n2;;;8;9\nEnd\n", MATRIX),
        ("a/b,10,20,40,50\n0,1,2,,\n1,3,,6,7\n2,,,8,9\nTotal,4,2,14,16\n", MATRIX),
        ("b,10,20,40,50\na,,,,\n0,1,2,,\n1,3,,6,7\n2,,,8,9\n", MATRIX),
        ("\t10\t20\t40\t50\n0\t1\t2\t\t\n1\t3\t\t6\t7\n2\t\t\t8\t9\n", MATRIX),
        ("     10   20   40   50\n0   1.0  2.0\n1   3.0       6.0  7.0\n2             8.0  9.0\n", MATRIX),
        ("a/b  10   20   40   50\n0   1.0  2.0\n1   3.0       6.0  7.0\n2             8.0  9.0\n", MATRIX),
        ("  10 20 40 50\n0 1 2 - -\n1 3 - 6 7\n2 - - 8 9\n", MATRIX),
        ("1,2,,\n3,,6,7\n,,8,9\n", BARE),
        (RAGGED, BARE),
        (np.ma.masked_invalid(RAGGED), BARE),
        (RAGGED[::-1], {"axes": {"a": {"from": 2, "to": 0}, "b": AXES[1]}}),
        ({"a": AXES[0], "b": AXES[1], "f": RAGGED}, {}),
        (np.array(LONG), {}),
        ([(a, b, None if np.isnan(f) else f) for a, b, f in LONG], {}),
        (pd.DataFrame(LONG).dropna(), {}),
        (pd.DataFrame(LONG).convert_dtypes(), {}),
        (pd.DataFrame(RAGGED, *AXES), MATRIX),
        (pd.DataFrame(RAGGED, *AXES).convert_dtypes(), MATRIX),
    ],
)
def test_every_form_is_filled_or_offered_the_key(table, samples, keys):
    axes, values, notes = table(samples, missing="fill", **keys)
    assert (axes, values) == (AXES, FILLED)
    assert "filled 5 of 12 grid points, the first at" in notes
    with pytest.raises(InputError, match="missing: fill"):
        table(samples, **keys)


def test_sheets_and_specs_with_empty_cells(table, tmp_path):
    rows = [[None, *AXES[1]], [0, 1, 2], [1, 3, None, 6, 7], [2, None, None, 8, 9]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    assert table(tmp_path / "t.xlsx", missing="fill", **MATRIX)[:2] == (AXES, FILLED)
    (tmp_path / "s.yaml").write_text("samples: [[0, 1], [1, null], [2, .nan], [4, 9]]\nmissing: fill\n")
    assert read_spec(tmp_path / "s.yaml").grid.values.ravel().tolist() == [1, 3, 5, 9]


def test_a_triangle_whose_commonest_row_is_short(table):
    filled = [[1, 2, 3], [4, 4, 4], [5, 5, 5], [6, 6, 6]]
    for separator in ", ":
        text = "a/b,1,2,3\n000,1,2,3\n001,4\n002,5\n003,6\n".replace(",", separator)
        assert table(text, missing="fill", **MATRIX)[1] == filled


def test_a_repeated_row_supplies_an_absent_value(table):
    assert table("0,1\n1,nan\n1,5\n1,nan\n2,0\n")[1] == [1, 5, 0]


def test_gaps_among_tied_knots(table):
    text, keys = "0,0\n1,\n2,2\n2,7\n3,8\n", {"ties": "jump", "interpolation": "linear"}
    assert table(text, missing="fill", **keys)[1] == [0, 1, 2, 7, 8]
    assert table(text, domain={"x": [2.5, 3]}, **keys)[:2] == ([[0, 2, 2, 3]], [0, 2, 7, 8])


def test_fill_does_not_overflow(table):
    assert table([[-1.5e308, 1.5e308], [0, np.nan], [1.5e308, -1.5e308]], missing="fill")[1][1] == 0


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("a,f\n0,1\n,2\n2,3\n", {}, "t.csv:3: a is empty"),
        ("a,f\n0,1\nnan,2\n2,3\n", {}, "t.csv:3: a is nan"),
        ("a,f\n0,1\n1,inf\n2,3\n", {}, "t.csv:3: f is inf"),
        ("a,f\n0,1\n1,oops\n2,3\n", {}, "t.csv:3: f holds 'oops'"),
        ("a,f\n0,nan\n1,nan\n", {}, "f has no value in any row"),
        ("a,f\n0,1\n1,nan\n1,2\n1,3\n", {}, "t.csv:5: this row conflicts with .*t.csv:4"),
        ("a/b 1 2 3\n0 1.25 2.25 3.25\n1 3 4\n", MATRIX, "t.csv:3: .*write `nan`"),
        (DECK, {"smoothness": {"order": 2, "bound": 1}}, "no samples of the function"),
        (DECK, {"missing": "drop"}, "choose from fill"),
    ],
)
def test_what_fill_refuses(table, text, keys, message):
    with pytest.raises(InputError, match="(?s)" + message):
        table(text, **{"missing": "fill", **keys})


@pytest.mark.parametrize("shape", [(3_000, 3), (200, 4), (5_000, 7)])
@pytest.mark.parametrize("keys", [{"missing": "fill"}, {"domain": {"x1": [0.2, 0.8]}}])
def test_scattered_points_are_refused_in_little_memory(shape, keys):
    samples = np.random.default_rng(0).random(shape)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="scattered"):
            read_spec({"samples": samples, **keys})
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_scattered_points_at_a_few_levels(table):
    rows = [(a, b, level, 0) for a, b in np.random.default_rng(0).random((100, 2)) for level in range(3)]
    with pytest.raises(InputError, match="too scattered to fill along 'x2'"):
        table(rows, missing="fill")


def test_curves_with_their_own_knots(table):
    x = np.random.default_rng(0).random((30, 20))
    rows = np.column_stack([np.arange(30).repeat(20), x.ravel(), 2 * x.ravel()])
    axes, values, _ = table(rows, missing="fill")
    np.testing.assert_allclose(values[3], 2 * np.clip(axes[1], x[3].min(), x[3].max()))
    with pytest.raises(InputError, match="last in `inputs`"):
        table(rows, inputs=[2, 1], missing="fill")


@pytest.mark.parametrize(
    ("text", "keys", "axes", "said"),
    [
        (DECK, {"domain": {"a": [0, 1], "b": [0, 4]}}, [[0, 1], [0, 5]], "without a = 2 and b = 7, 10"),
        (DECK, {"domain": {"a": [1, 2], "b": [8, 10]}}, None, "a = 1, b = 7 is missing"),
        (DECK + "0,10,0\n", {"domain": {"a": [0, "k/pi"]}, "let": {"k": 3}}, [[0, 1], [0, 5, 10]], "b = 7"),
        (DECK, {"domain": {"a": [0, 1]}}, None, "a = 0, b = 10 is missing"),
        ("0,-inf\n0.1,1\n0.3,2\n0.5,\n0.7,4\n", {"domain": {"x": [0.1, 0.3]}}, [[0.1, 0.3, 0.7]], "x = 0, 0.5"),
        ("0,0\n1,1\n2,n/a\n3,3\n", {"domain": {"x": [0, 1.5]}}, None, "t.csv:3: y is nan at x = 2"),
        ("a/b,1,2,3\n0,1,2,\n1,3,4,5\n", {"domain": {"b": [1, 2]}, **MATRIX}, [[0, 1], [1, 2]], "b = 3"),
    ],
)
def test_gaps_and_the_domain(table, text, keys, axes, said):
    if axes is None:
        with pytest.raises(InputError, match=f"(?s){said}.*missing: fill"):
            table(text, **keys)
    else:
        found, _, notes = table(text, **keys)
        assert found == axes
        assert said in notes


def test_a_spline_keeps_the_sound_samples_outside_its_domain():
    x = np.arange(8.0)
    model = qnetc.build({"samples": {"x": x, "f": np.where(x < 7, np.sin(x), np.nan)}, "domain": {"x": [2, 3]}})
    assert model(2.5) == pytest.approx(CubicSpline(x[:7], np.sin(x[:7]))(2.5), abs=1e-5)
    assert qnetc.verify(model.onnx).verdict == "proved"


@pytest.mark.parametrize(
    ("samples", "keys"),
    [
        ("a,b,f\n0,200,1\n1,200,3\n", {}),
        ("a/b,200\n0,1\n1,3\n", MATRIX),
        ("1 3\n", {"axes": {"a": [0, 1], "b": [200]}}),
        (np.array([[1], [3]]), {"axes": {"a": [0, 1], "b": [200]}}),
        (np.array([1, 3]), {"axes": {"a": {"from": 0, "to": 1}, "b": [200]}}),
    ],
)
def test_an_axis_of_one_point(table, samples, keys):
    axes, values, notes = table(samples, **keys)
    assert (axes, values) == ([[0, 1], [198, 202]], [[1, 1], [3, 3]])
    assert "b is 200 in every sample" in notes
    assert table(samples, domain={"b": [0, 500]}, **keys)[0][1] == [0, 500]
    with pytest.raises(InputError, match="two or more"):
        table(samples, smoothness={"order": 2, "bound": 1}, **keys)


def test_a_model_keeps_an_input_of_one_point():
    model = qnetc.build({"samples": [[0, 0, 1], [0, 1, 3], [0, 2, 5]], "outside": "clamp"})
    assert [model(re, 0.5) for re in (0, -7, 1e9)] == pytest.approx([2, 2, 2], abs=1e-5)
