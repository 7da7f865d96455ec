"""What was skipped or guessed at is a warning in Python, once and at the caller's line, and a note in a command."""

import warnings
from pathlib import Path
from types import FunctionType

import onnx
import openpyxl
import pandas as pd
import pytest

import qnetc
from qnetc.core.notes import Caution, collecting_notes
from qnetc.readers import read_spec

ROWS = "0,1\n1,3\n2,4\n3,9\n"
DOUBTFUL = "rpm\tpower\n500\t900\n1.000\t2500\n2.000\t4750\n3.000\t6100\n"


def cautions(samples, **keys):
    if isinstance(samples, str):
        Path("t.csv").write_text(samples)
    with collecting_notes() as notes:
        read_spec({"samples": "t.csv" if isinstance(samples, str) else samples, **keys})
    return "\n".join(note for note in notes if isinstance(note, Caution))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("samples", "keys", "expected"),
    [
        (DOUBTFUL, {}, "'1.000' is read as 1"),
        (f"x,y\n{ROWS}Total,17\n", {}, "below the table"),
        (f"x,y\n{ROWS}#4,16\n", {}, "as a comment"),
        (f"x,y\n<0,<1\n{ROWS}", {}, "above the table"),
        (f"x,y\n{ROWS}\n4,17\n", {}, "stands apart"),
        ("x,grade,y\n0,low,1\n1,high,2\n", {}, "columns of text"),
        (f"x,y\n{ROWS}4,\n", {"domain": {"x": [0, 3]}}, "gaps outside the domain"),
        ("a,b,y\n0,5,1\n1,5,2\n", {}, "b is 5 in every sample"),
        (pd.Series([1.0, 3.0, 4.0]), {}, "index is read as input"),
        (pd.DataFrame({"a": [0, 1], "b": [1, 2]}, [0.5, 0.7]), {}, "index is not used"),
    ],
)
def test_doubts_are_cautions(samples, keys, expected):
    assert expected in cautions(samples, **keys)


@pytest.mark.parametrize(
    ("samples", "keys"),
    [
        (f"A title\nx,y\ns,m\n{ROWS}END\n", {}),
        ("a,b,c\n0,1,2\n1,2,3\n", {"inputs": "a", "outputs": "c"}),
        (f"x,y\n{ROWS}4,\n", {"missing": "fill"}),
        (pd.Series([1.0, 3.0], [0.5, 0.7]), {}),
        (pd.DataFrame({"a": [0, 1], "b": [1, 2]}, [3, 7]), {}),
    ],
)
def test_plain_text_and_what_the_spec_asks_for_are_not(samples, keys):
    assert not cautions(samples, **keys)


def host():
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n"]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["x"], ["y"])], "host", [x], [y])
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)


def test_each_function_warns_once_at_the_callers_line(command):
    Path("t.tsv").write_text(DOUBTFUL)
    Path("s.yaml").write_text("samples: t.tsv\ninterpolation: linear\ntolerance: 1\n")
    for call, count in [
        (lambda: qnetc.build("s.yaml", "m.onnx").report, 1),
        (lambda: qnetc.verify("m.onnx", "s.yaml"), 1),
        (lambda: qnetc.kernel("s.yaml").report, 1),
        (lambda: qnetc.embed(host(), replace={"Relu": "s.yaml"}).report, 1),
        (lambda: qnetc.load("m.onnx").report, 0),
    ]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            report = call()
        places = [(own.category, own.filename, own.lineno) for own in caught if "is read as 1" in str(own.message)]
        assert places == [(qnetc.QnetcWarning, __file__, call.__code__.co_firstlineno)] * count
        assert (report.message or "").count("is read as 1") == count
    with warnings.catch_warnings(record=True, action="always") as caught:
        _, out, err = command("build", "s.yaml")
    assert not caught and " ".join((out + err).split()).count("is read as 1") == 1


def test_a_warning_passes_over_qnetcs_own_callers():
    """As when `pytorch.export` calls `embed`."""
    Path("t.tsv").write_text(DOUBTFUL)
    outer = FunctionType(
        (lambda build: build({"samples": "t.tsv"})).__code__.replace(co_filename="inner.py"), vars(qnetc)
    )
    with pytest.warns(qnetc.QnetcWarning) as caught:
        outer(qnetc.build)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "head",
    [
        "Z12  20.0 70.00 3-5-7 0.01000 0.02500 XY",
        "; Estes\nC6 18 70 P 0.012  0.024 Estes",
        "C6 18 70\t0.012 0.024 Estes",
    ],
)
def test_a_record_of_numbers_is_no_header(head):
    rows = ROWS.replace(",", "\t" if "\t" in head else " ")
    assert "with numbers, above the table" in cautions(f"{head}\n{rows}")
    spec = read_spec({"samples": "t.csv"})
    assert (spec.inputs, spec.outputs, spec.grid.values.ravel().tolist()) == (("x",), ("y",), [1, 3, 4, 9])


def test_names_may_still_hold_numbers():
    assert not cautions(f"time,Run 2 at 20 C\n{ROWS}")
    assert read_spec({"samples": "t.csv"}).outputs == ("Run 2 at 20 C",)


def test_hidden_rows_and_columns_of_a_sheet():
    book = openpyxl.Workbook()
    for row in (["x", "y"], [0, 1], [1, 3], [2, 4], [3, 9]):
        book.active.append(row)
    book.active.row_dimensions[9].hidden = book.active.column_dimensions["E"].hidden = True  # which are empty
    book.save(path := Path("t.xlsx"))
    assert not cautions(path)
    book.active.row_dimensions[5].hidden = True
    book.save(path)
    assert "hidden or filtered out is read too: row 5" in cautions(path) and not cautions(path, lines="1-4")
    book.active.column_dimensions.group("B", "C", hidden=True)
    book.save(path)
    assert "column B;" in cautions(path)
