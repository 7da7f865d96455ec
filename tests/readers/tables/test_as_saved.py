"""Files as people save them give the values of a clean one, and nothing is skipped in silence."""

import openpyxl
import pandas as pd
import pytest

import qnetc
from qnetc.cli.run import run_model
from qnetc.core.notes import collecting_notes
from qnetc.errors import InputError
from qnetc.readers import read_spec


@pytest.fixture
def read(tmp_path):
    def read(samples, encoding="utf-8", **keys):
        if isinstance(samples, str):
            (tmp_path / "t.csv").write_text(samples, encoding)
            samples = tmp_path / "t.csv"
        with collecting_notes() as notes:
            spec = read_spec({"samples": samples, **keys})
        numbers = [axis.tolist() for axis in spec.grid.axes] + [spec.grid.values.ravel().tolist()]
        return "|".join(spec.inputs + spec.outputs), numbers, "\n".join(notes)

    return read


def test_one_line_says_what_was_read(read):
    said = "read 3 rows of t.csv: input T in [0, 20] at 3 points; output p in [1.5, 4]"
    assert read("Pump\n\nT,p\n0,1.5\n10,2.5\n20,4\n")[2] == said


@pytest.mark.parametrize(
    ("text", "numbers", "said"),
    [
        ("a,f\n–20,–3.5\n0,1\n", [[-20, 0], [-3.5, 1]], ""),
        ("a,f\n$1,-$2\n3,4\n", [[1, 3], [-2, 4]], "currency"),
        ("a,f\n<0,<1\n1,2\n3,4\n", [[1, 3], [2, 4]], "skipped line 2, with numbers, above the table: '<0,<1'"),
        ("a,f\n<0,low\n1,2\n3,4\n", [[1, 3], [2, 4]], "skipped line 2"),
        ("a,f\n1,2\n#2,9\n3,4\n", [[1, 3], [2, 4]], "skipped line 3, as a comment"),
        ("a f\n1d0 2.5D1\n3d0 4d-1\n", [[1, 3], [25, 0.4]], ""),
        ("a;f\n500;1,5\n1 000;2\xa0000,5\n", [[500, 1000], [1.5, 2000.5]], ""),
        ("a\tf\n1 200\t5\n1 500\t6\n", [[1200, 1500], [5, 6]], ""),
        ("a,f\n1 000,5\n2 500,6\n", [[1000, 2500], [5, 6]], ""),
        ("a f\n0,5 120,5\n1,5 130,5\n", [[0.5, 1.5], [120.5, 130.5]], ""),
        ("a;f\n500;1,5\n1.000;1.002,5\n", [[500, 1000], [1.5, 1002.5]], "thousands"),
        ('a,f\n500,0.5\n"1,000",2\n', [[500, 1000], [0.5, 2]], "thousands"),
        ("a\tf\n500\t1\n1.000\t2\n", [[1, 500], [2, 1]], "'1.000' is read as 1; if '.' marks thousands"),
        ("a,f\n°C,kPa\n1,2\n3,4\n", [[1, 3], [2, 4]], "skipped line 2, as units"),
        ("a,f\n1/min,1\n1,2\n3,4\n", [[1, 3], [2, 4]], "skipped line 2"),
        ("a,f\nkg/m³,\n1,2\n3,4\n", [[1, 3], [2, 4]], "skipped line 2"),
        ("Pump, new\na,f\n1,2\n3,4\n", [[1, 3], [2, 4]], "skipped line 1"),
        ("a,f,remark\n1,2,checked\n3,4,\n", [[1, 3], [2, 4]], "skipped the columns of text: remark"),
        ("```csv\na,f\n1,－２．５\n3,4\n```\n", [[1, 3], [-2.5, 4]], ""),
        ("a   f\n--- ---\n1 2\n3 4\n=======\n", [[1, 3], [2, 4]], ""),
        ("| a | f |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n", [[1, 3], [2, 4]], ""),
    ],
)
def test_values_and_notes(read, text, numbers, said):
    names, found, notes = read(text)
    assert (names, found) == ("a|f", numbers)
    assert said in notes if said else "\n" not in notes


def test_separators_in_brackets(read):
    assert read("n (rpm, in), f [1, 2, 3]\n1,2\n3,4\n")[:2] == ("n (rpm, in)|f [1, 2, 3]", [[1, 3], [2, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a f\n250 1\n500 2\n750 3\n1 000 4\n", "marks thousands"),
        ("a,f\n(20),(3.5)\n0,1\n1,2\n", "minus sign"),
        ("a,b,f\n0,1,5%\n1,2,6%\n", "percentage"),
        ("a,b,f\n0,1,n/a\n1,2,n/a\n", "f holds 'n/a'"),
        ("\t\t1,5(m)\t2\n#\n3\t4", "this row has 4 cells, but the table has 2 columns"),
    ],
)
def test_a_refusal_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, tmp_path, encoding):
    assert read("T °C\tµ €\n–1\t2\n3\t4\n", encoding)[:2] == ("T °C|µ €", [[-1, 3], [2, 4]])
    (tmp_path / "s.yaml").write_text("name: Größe\nfunction: x\ndomain: {x: [0, 1]}\n", encoding)
    assert read_spec(tmp_path / "s.yaml").name == "Größe"


def test_the_files_that_were_read(tmp_path):
    (tmp_path / "t.csv").write_text("0,1\n1,2\n")
    (tmp_path / "s.yaml").write_text("samples: t.csv\n")
    assert read_spec(tmp_path / "s.yaml").files == (tmp_path / "s.yaml", tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("head", "names"), [("b,10,20\na,,\n", "a|b|y"), ("a/b,10,20\nm,V,V\n", "a|b|y"), (",b,\n,10,20\n", "x1|x2|y")]
)
def test_matrix_under_two_rows(read, head, names):
    assert read(head + "0,1,2\n1,3,4\n", layout="matrix")[:2] == (names, [[0, 1], [10, 20], [1, 2, 3, 4]])


def test_matrix_under_text_labels(read):
    assert "read as the columns' labels" in read("low high\n0 1 2\n1 3 4\n2 5 6\n", layout="matrix")[2]


def test_formulas_with_no_saved_result(read, tmp_path):
    def sheet(*rows):
        book = openpyxl.Workbook()
        for row in ["a", "f"], *rows:
            book.active.append(row)
        book.save(tmp_path / "t.xlsx")
        return read(tmp_path / "t.xlsx")

    assert "skipped line 4, where formulas have no saved result" in sheet([0, 1], [1, 2], ["=A3+1", "=B3*2"])[2]
    for last in [1, "=B2*2"], ["=A2+1", "=B2*2"]:
        with pytest.raises(InputError, match="(?s)t.xlsx:3.*no saved result"):
            sheet([0, 1], last)


def test_pandas_labels(read):
    long = pd.DataFrame([(0, 10, 1), (0, 20, 2), (1, 10, 3), (1, 20, 4)], columns=list("abf"))
    grid, pivot = [[0, 1], [10, 20], [1, 2, 3, 4]], long.pivot(index="a", columns="b", values="f")
    for frame in long, long[::-1], long.set_index("a"), long.set_index(["a", "b"]), long.set_index(["a", "b"]).f:
        assert read(frame)[:2] == ("a|b|f", grid)
    for matrix in pivot, long.pivot(index="a", columns="b"), pivot.to_csv(), pivot.reset_index():
        assert read(matrix, layout="matrix")[1] == grid
    indexed = pd.DataFrame({"T": [0, 10], "p": [1, 2], "q": [3, 4]}).set_index("T")
    assert read(indexed)[:2] == ("T|p|q", [[0, 10], [1, 3, 2, 4]])
    assert "index is not used" in read(indexed, inputs="p")[2]
    with pytest.raises(InputError, match="should be numbers"):
        read(indexed, layout="matrix")


def test_run_notes_what_it_skips(tmp_path, capsys):
    qnetc.build({"polynomial": "2*x", "domain": {"x": [-2, 2]}}, tmp_path / "m.onnx")
    (tmp_path / "p.csv").write_text("x\n<0\n–1\n$1\n2\n", "utf-8")
    run_model(str(tmp_path / "m.onnx"), (), str(tmp_path / "p.csv"), as_json=False)
    printed = capsys.readouterr()
    assert list(map(float, printed.out.split())) == pytest.approx([-2, 2, 4])
    assert "skipped line 2" in printed.err
