"""`qnetc run`: which column is which input, a row for each row, and inputs beyond the domain."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest

import qnetc

LINEAR = {"polynomial": "10*p + T", "domain": {"p": [1, 9], "T": [1, 9]}, "outside": "nan"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    qnetc.build(LINEAR, path := tmp_path_factory.mktemp("run") / "m.onnx")
    return path


@pytest.fixture
def run(command, model):
    def run(text):
        Path("t.csv").write_bytes(text.encode())
        status, out, err = command("run", model, "--table", "t.csv", "--json")
        return (out["message"], "") if status else ([value for (value,) in out["values"]], err)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "T (K),p (bar)\n2,8\n",
        "t (s),T [K],P[bar]\n5,2,8\n",
        "T / K;p / bar\n2;8\n",
        '"T, K","p, bar"\n2,8\n',
        "T_K,p_bar\n2,8\n",
        "site,Temperature T (K),Pressure p (bar)\nA,2,8\n",
        "T (K) p (bar)\n2 8\n",
        "T,p\nK,bar\n2,8\n",
        "# T (K), p (bar)\n2,8\n",
        "8,2\n",
    ],
)
def test_headers_go_by_name(run, text):
    assert run(text)[0] == [82]


def test_other_headers_are_taken_in_order_unless_they_suggest_another(run):
    values, notes = run("a,b\n8,2\n")
    assert values == [82] and "taken in order: a as p, b as T" in notes
    assert "another order" in run("temperature,pressure\n2,8\n")[0]
    assert "another order" in run("T (K),load\n2,8\n")[0]
    assert "could be any of the columns T (K), T (°C)" in run("T (K),T (°C),p\n2,3,8\n")[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p,T\n8,2\n\n9,3\n", [82, None, 93]),
        ("p,T\n8,2\n,\n,\n9,3\n\n\n", [82, None, None, 93]),
        ("p,T\n8,2\n7,\nNA,1\n9,3\n", [82, None, None, 93]),
        ("p,T\n,\n8,2\n9,3\n", [None, 82, 93]),
        ("p,T\n,2\n8,2\n9,3\n7,\n", [None, 82, 93, None]),
        ("site,p,T\nfirst,,\nB,8,2\nC,,\nD,9,3\n", [None, 82, None, 93]),
        (",p,T\n0,,\n1,8,2\n2,9,3\n3,,\n", [None, 82, 93, None]),
        ("site,p,T\nA,8,2\nB,9,3\nC,,\n", [82, 93, None]),
        ("8 2\n\n9 3\n", [82, None, 93]),
        ("Title\n\np,T\n\n8,2\n# a remark\n9,3\n", [82, 93]),
        ("p,T\r\r\n8,2\r\r\n9,3\r\r\n", [82, 93]),
    ],
)
def test_a_row_for_each_row(run, text, expected):
    values, notes = run(text)
    assert values == expected and ("no value in line" in notes) == (None in expected)


def test_an_empty_row_of_a_sheet_or_a_lone_column(command, model):
    book = openpyxl.Workbook()
    for row in (["T", "p"], [2, 8], [], [3, 9]):
        book.active.append(row)
    book.save("t.xlsx")
    status, out, err = command("run", model, "t.xlsx")
    assert (status, out) == (0, "82.0\nnan\n93.0\n") and "no value in line 3" in err
    qnetc.build({"polynomial": "2*x", "domain": {"x": [0, 9]}}, "twice.onnx")
    Path("t.csv").write_text('x\n""\n1\n\n2\n')
    assert command("run", "twice.onnx", "t.csv")[1] == "nan\n2.0\nnan\n4.0\n"


def test_the_input_that_strayed_is_named(command, model):
    assert command("run", model, "1,9", "nan,2")[1:] == ("19.0\nnan\n", "")
    status, out, err = command("run", model, "8,2", "8,300", "8,0")
    assert (status, out) == (0, "82.0\nnan\nnan\n")
    assert err == "note: T = 300 at point 2 is outside the domain [1, 9], so the model gives NaN; likewise at 1 more\n"


@pytest.mark.parametrize(
    ("spec", "inside", "outside", "note"),
    [
        ({"function": "x^2", "domain": {"x": [0.1, 0.7]}, "outside": "clamp"}, "0.7", "1", "takes the nearer end"),
        ({"polynomial": "x^2", "domain": {"x": [0.1, "pi"]}}, "0.1", "4", "the bound does not hold"),
        ({"function": "x", "domain": {"x": [0, "inf"]}, "outside": "ieee"}, "inf", "-1", "x = -1 is outside"),
        (
            {"samples": [["v", "f"], [0, 1], [2, 3]], "outside": "nan"},
            "2",
            "2.5",
            "v = 2.5 is outside the domain [0, 2]",
        ),
        ({"radial": "r^2", "dimension": 2, "domain": {"r": [0, 5]}, "outside": "nan"}, "3,4", "6,8", "r = 10 is"),
        ({"function": "x^2", "domain": {"x": [0, 0.7]}, "dtype": "bfloat16", "outside": "nan"}, "0.5", "1", "x = 1 is"),
    ],
)
def test_any_kind_of_domain(command, spec, inside, outside, note):
    qnetc.build(spec, "m.onnx")
    status, out, err = command("run", "m.onnx", inside)
    assert (status, err) == (0, "") and not np.isnan(float(out))
    assert note in command("run", "m.onnx", outside)[2]
