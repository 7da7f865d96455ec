import io
import zipfile

import numpy as np
import openpyxl
import pytest

from qnetc.core.spec import limits
from qnetc.errors import InputError
from qnetc.readers import read_points, read_spec

ROWS = [(1.5, 2, 9.25), (0, 2, 4), (1.5, -1, 5), (0, -1, 2)]
GRID = [[0, 1.5], [-1, 2]], [[2, 4], [5, 9.25]]


def text_of(separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in ROWS)


def grid_of(spec):
    return [axis.tolist() for axis in spec.grid.axes], spec.grid.values[..., 0].tolist()


@pytest.fixture
def read(tmp_path):
    def read(text, **keys):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_spec({"samples": tmp_path / "t.csv", **keys})

    return read


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (text_of(","), "x1 x2 y"),
        (text_of(", ") * 2, "x1 x2 y"),
        ("a\tb\tf\n" + text_of("\t").replace(".", ","), "a b f"),
        ("a b f\n" + text_of(" \t ").replace(".", ","), "a b f"),
        ("\ufeffMap 7, 2024\r\n\r\na;b;f\r\n;;\r\n" + text_of(";").replace(".", ",").replace("\n", ";\r\n"), "a b f"),
        ("Run;12\nsep=;\n;a;b;f\n" + "".join(f";{line}\n" for line in text_of(";").split()), "a b f"),
        ('"a,1","b\nc",f\n"' + text_of('","').replace("\n", '"\n"').replace(".", ",")[:-1], "a,1 b c f"),
        ("a,b,f\n(m),(s),-\n" + text_of(","), "a b f"),
        ("T [K] p [Pa] f\n" + text_of(" "), "T [K] p [Pa] f"),
        ("# a b f\n! more\n" + text_of(" ").replace("\n", " # why\n# note\n"), "x1 x2 y"),
        (",a,b,f\n" + "".join(f"{k},{line}\n" for k, line in enumerate(text_of(",").split())), "a b f"),
        (text_of(" ").replace("-", "−").replace("9.25", "0.925D+01"), "x1 x2 y"),
    ],
)
def test_forms_of_one_table(read, text, names):
    spec = read(text)
    assert grid_of(spec) == GRID
    assert " ".join(spec.inputs + spec.outputs) == names


def test_columns_by_name_and_number(read):
    spec = read("note,Lift,t,drag\nfirst run,1,5,2\n,3,4,4\n", inputs="T", outputs=[4, "lift"])
    assert (spec.inputs, spec.outputs, spec.grid.values.tolist()) == (("t",), ("drag", "Lift"), [[4, 3], [2, 1]])


def test_lines_and_a_commented_header(read):
    text = "2 rows\n!  angle  lift  drag\n! (deg) (-) (-)\n0 1 2\n1 3 4\nend\n"
    spec = read(text, lines="4-5", inputs=["angle"], outputs=["drag"])
    assert (spec.inputs, spec.grid.values.tolist()) == (("angle",), [[2], [4]])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a/b,2,-1\n1.5,9.25,5\n0,4,2\n", ("a", "b")),
        ("Title\n\t2\t-1\n1.5\t9.25\t5\n0\t4\t2\n", ("x1", "x2")),
        ("   2 -1\n1.5 9.25 5\n0 4 2\n", ("x1", "x2")),
        ("v [m/s] \\ T 2 -1\n1.5 9.25 5\n0 4 2\n", ("v [m/s]", "T")),
        ("0;2;-1\n1,5;9,25;5\n0;4;2\n", ("x1", "x2")),
    ],
)
def test_matrix(read, text, names):
    spec = read(text, layout="matrix")
    assert (grid_of(spec), spec.inputs) == (GRID, names)


def test_bare_values(read):
    assert grid_of(read("4 2\n9.25 5\n", axes={"a": {"from": 0, "to": 1.5}, "b": [2, -1]})) == GRID
    assert grid_of(read("4\n2\n9.25\n5\n", axes={"a": {"from": 0, "to": 1.5}, "b": [2, -1]})) == GRID
    assert grid_of(read("1,2,3\n", axes={"a": {"from": "pi", "to": 0}})) == ([[0, np.pi / 2, np.pi]], [3, 2, 1])
    assert read("u,v\n1,2\n3,4\n", axes={"a": [0, 1]}).outputs == ("u", "v")
    cube = read("0 1\n2 3\n4 5\n6 7\n", axes={"a": [0, 1], "b": {"from": 0, "to": 1}, "c": [0, 1]})
    assert (cube.grid.values[..., 0] == np.arange(8).reshape(2, 2, 2)).all()


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("a,b,f\n0,0,1\n3,0,3\n3,7.5,2\n", {}, "t.csv:2: .*a = 0, b = 7.5 is missing"),
        ("0,0,1\n0,0.3,1\n1,0,1\n1,0.30000000000000004,1\n", {}, "rounding"),
        ("a,f\n0,1\n1,2\n2,4\n1,3\n", {}, "t.csv:5: .*t.csv:3.*a = 1"),
        ("a,f\n0,1\n1,nan\n2,4\n", {}, "t.csv:3: f is nan at a = 1"),
        ("a,f\n0,1\n1,\n2,4\n", {}, "t.csv:3: f is empty"),
        ("a,f\n0,1\n#N/A,3\n2,4\n", {}, "t.csv:3: .*#N/A"),
        ("0,oops\n1,2\n2,4\n", {}, "t.csv:1: .*oops"),
        ("a f\noops 0\n1 2\n2 4\n", {}, "t.csv:2: .*oops"),
        ("a,f\n0;1\n1,2\n2,4\n", {}, "t.csv:2: "),
        ("a,f\n0 m,1 kg\n1,2\n2,4\n", {}, "t.csv:2: "),
        ("a,f\nn/a,n/a\n1,2\n2,4\n", {}, "t.csv:2: "),
        ("a,f\n0,1\nTotal,3\n1,2\n", {}, "t.csv:3: .*lines"),
        ("0,,1\n1,2,3\n", {}, "t.csv:1: column 2 is empty"),
        ("0 1 2\n1 2\n2 3 4\n", {"inputs": 1, "outputs": 2}, "t.csv:2: .*2 cells"),
        ("a,f\n0,5,1,5\n1,5,2,5\n", {}, "decimal commas"),
        ("0\t1,250\n1\t2,500\n", {}, "ambiguous"),
        ("0;750\n1;1.500\n", {}, "ambiguous"),
        ("0;1,5\n1;2.5\n", {}, "mixes"),
        ("0;1.5\n1;1.002.500\n2;3\n", {}, "thousands"),
        ("a,f\n0,1\n", {}, "two or more"),
        ("a,f\n", {}, "no row of numbers"),
        ("1\n2\n3\n", {}, "axes"),
        ("a,a,f\n" + text_of(","), {}, "named 'a'"),
        ("a,speed\n0,1\n1,2\n", {"outputs": "sped"}, "did you mean 'speed'"),
        ("0,1\n1,2\n", {"outputs": 3}, "from 1 to 2"),
        ("0,1\n1,2\n", {"inputs": 1, "outputs": 1}, "both"),
        ("0,1\n1,2\n", {"lines": "1-3"}, "past the end"),
        ("0,1\n1,2\n", {"lines": "2-1"}, "lines"),
        ("1,2,3,4,5,6,7,8\n", {}, "limit"),
        ("a/b,1,2\n0,1,2\n1,3,4\n", {}, "layout: matrix"),
        (",p,q\n0,1,2\n1,3,4\n2,5,6\n", {"layout": "matrix"}, "should be numbers"),
        ("a/b,1,1,2\n0,1,2,3\n1,3,4,5\n", {"layout": "matrix"}, "b = 1 appears twice"),
        ("a/b,1,2\n0,1,2\n1,inf,4\n", {"layout": "matrix"}, "t.csv:3: y is inf at a = 1, b = 1"),
        ("1 2 3\n4 5 6\n", {"axes": {"a": [0, 1, 2], "b": [0, 1]}}, "2 × 3.*down the rows"),
        (b"\0\1\2\3", {}, "not text"),
    ],
)
def test_refusal(read, text, keys, message):
    with pytest.raises(InputError, match="(?s)" + message):
        read(text, **keys)


def test_scattered_points_do_not_allocate_their_grid():
    with pytest.raises(InputError, match="scattered"):
        read_spec({"samples": np.random.default_rng(0).random((5_000, 7))})


def test_a_long_shuffled_table_is_exact(read):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 20, 10))
    rows = [f"{i},{j},{k},{values[i, j, k]}\n" for i, j, k in np.ndindex(values.shape)]
    assert (read("".join(rng.permutation(rows))).grid.values[..., 0] == values).all()


def test_arrays_and_numpy_files(tmp_path):
    axes, values = dict(zip("ab", GRID[0], strict=True)), np.array(GRID[1])
    columns = dict(zip("abf", np.array(ROWS).T, strict=True))
    mesh = dict(zip("ab", np.meshgrid(*GRID[0], indexing="ij"), strict=True))
    np.save(tmp_path / "long.npy", np.array(ROWS, ">f4"))
    np.save(tmp_path / "records.npy", np.array(ROWS, [(name, "f8") for name in "abf"]))
    np.savez(tmp_path / "columns.npz", **columns)
    np.savez(tmp_path / "mesh.npz", **mesh, f=values)
    np.savez_compressed(tmp_path / "grid.npz", **axes, f=values)
    for samples in [ROWS, columns, *tmp_path.iterdir()]:
        assert grid_of(read_spec({"samples": samples})) == GRID
    several = read_spec({"samples": np.stack([values, -values], axis=-1), "axes": axes})
    assert (grid_of(several), several.outputs) == (GRID, ("y1", "y2"))


@pytest.mark.parametrize(
    "samples", [np.ma.masked_equal(ROWS, 4), np.array(ROWS) * 1j, [[0, 1], [1]], [], {}, {"a": [0, 1], "f": [1, 2, 3]}]
)
def test_unusable_arrays(samples):
    with pytest.raises(InputError):
        read_spec({"samples": samples})


def test_numpy_files_are_checked_before_they_are_loaded(tmp_path, monkeypatch):
    np.save(tmp_path / "pickled.npy", np.array([[0, 1], [1, None]]))
    for name, shape in ("vast.npy", (10**9, 10**9)), ("short.npy", (10**7, 2)):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
        (tmp_path / name).write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f.npy", bytes(200_000))
    monkeypatch.setattr(limits, "TABLE_BYTES", 100_000)
    for name, message in {"pickled.npy": "never", "vast.npy": "limit", "short.npy": "too", "bomb.npz": "limit"}.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read_spec({"samples": tmp_path / name})


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in [["Pump 7"], [], ["a", "b", "f"], *ROWS]:
        sheet.append([None, *row])
    book.save(path)
    assert grid_of(read_spec({"samples": path})) == GRID
    sheet["D6"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(InputError, match="t.xlsx:6: f holds"):
        read_spec({"samples": path})
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="several sheets"):
        read_spec({"samples": path})


def test_points(tmp_path):
    def points(text, *names):
        (tmp_path / "p.csv").write_text(text)
        return read_points(tmp_path / "p.csv", len(names), names)

    np.testing.assert_equal(points("id,B,a\nfirst,1,nan\nnext,-inf,2\n", "a", "b"), [[np.nan, 1], [2, -np.inf]])
    assert points("1 2\n", "a", "b").tolist() == [[1, 2]]
    assert points("1\n2.5\n", "a").tolist() == [[1], [2.5]]
    with pytest.raises(InputError, match="3 columns"):
        points("1,2,3\n", "a", "b")
    with pytest.raises(InputError, match="another order"):
        points("b,c\n1,2\n", "a", "b")
