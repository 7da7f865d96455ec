"""Any input ends in a sound result or an InputError. QNETC_FUZZ_EXAMPLES sets how many inputs each test tries."""

# ruff: noqa: SIM905

import io
import json
import os
import re
from collections import ChainMap

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from qnetc.core.notes import collecting_notes
from qnetc.core.spec import parse_formula, walk
from qnetc.errors import InputError, Place
from qnetc.readers import read_points, read_spec, read_stored
from qnetc.targets import Target

pytestmark = pytest.mark.filterwarnings("error")
fuzz = settings(
    max_examples=int(os.environ.get("QNETC_FUZZ_EXAMPLES", "40")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

FORMULA_PIECES = [
    *"x E 2 0 .5 1e-3 9e9999 + - * / ^ ** ( ) [ ] , < >= != & | ~ not sin( Piecewise(( And( Eq( np. ² ⁻¹ π √".split(),
    *" \n",
]
YAML_PIECES = [
    *"{ } [ ] , : ? - # & * ! | > ' \" \\ % &a *a !!str !<a> <<: --- ... ~ .inf 1e999 \\U99999999 \\ud800 x 0".split(),
    *["\n", " ", "\t", ": ", "\n  ", "\x85", "\u2028", "\ufeff", "%YAML 1.3\n---\n", "%TAG ! !\n"],
]
CELL_PIECES = [*'0 1 2 -1 1,5 1.000 1e308 -1e308 nan n/a #N/A a f (m) / " # ! , ;'.split(), *" \t\n\n\n\r"]
SPECS = [
    "function: {u: 'Max(0, x)', v: a}\ndomain: {x: [-pi, .inf]}\n"
    "let:\n  a: >-\n    2x +\n    1\ntolerance: {abs: 1e-6}\n"
    'checks: [{at: {x: 0}, value: [0, "1"], within: 1/3}]\n',
    "polynomial: {coefficients: [1, -.5], basis: chebyshev}\ndomain:\n  x:\n    - 0\n    - 1\ndtype: float64\n",
    "radial: exp(-r²)\ndimension: 3\ndomain: {r: [0, 2]}\noutside: nan\n",
    "samples: [[1, 2], [3, 4]]\naxes: {a: [1, 0], b: {from: 0, to: 1}}\nsmoothness: {order: 2, bound: {a: 1, b: 2}}\n",
    "samples: [[t, f], [0, 1], [1, 2]]\ninputs: [t]\noutputs: 2\ninterpolation: monotone\n",
    "samples: [[1, 1], [2, null], [2, 3], [4, 9]]\nmissing: fill\nties: jump\nscale: {x: log}\ninterpolation: akima\n",
    "samples: [[0, 5, 1], [1, 5, 2], [2, 5, .nan]]\ndomain: {x1: [0, k]}\nlet: {k: pi/4}\nlimit: {degree: 3}\n",
    "tables: {f: {samples: [[0, 1], [1, 2]], outside: clamp}}\nfunction: diff(f(x), x)\ndomain: {x: [0, 1]}\n",
]
TABLES = [
    "Title\na,b,f\n0,0,1\n0,1,2\n1,0,3\n1,1,4\n",
    "a/b;1;2\n0,5;1;2\n1;3;4\n",
    "# a f\n0 1\n1 2\n2 4\n",
    "\t1\t2\n0\t1\t2\n1\t3\t4",
    "Map\n3\n    1   2   3\n0   1   2\n1       3   4\n\nEnd\n",
    "a,f\n1,1\n2,\n2,3\n3,1\n4,2\n5,9\nTotal,16\n",
    "",
]
LAYOUTS = st.sampled_from(
    [
        {},
        {"layout": "matrix"},
        {"inputs": "a"},
        {"inputs": [1], "outputs": [2, 3]},
        {"outputs": "f", "lines": "2-"},
        {"axes": {"a": {"from": 0, "to": 1}}},
        {"axes": {"a": [0, 1]}, "outputs": 1},
        {"axes": {"a": [1, 0], "b": {"from": -1e308, "to": 1}}},
        {"axes": {"a": [0, 1], "b": [0, 0], "c": {"from": 0, "to": 1}}},
        {"axes": {"b": [1e308], "a": {"from": 1, "to": 2}}},
    ]
)
MEANINGS = st.sampled_from(
    [
        {},
        {"missing": "fill"},
        {"ties": "jump"},
        {"dtype": "float64"},
        {"smoothness": {"order": 2, "bound": 100}},
        *({"interpolation": name} for name in "linear pchip akima previous next nearest smooth".split()),
        *({"scale": {name: "log"}} for name in "a f x y 1".split()),
        *({"domain": {name: ends}} for name in ("a", "x", "x1") for ends in ([0, 1], [1, "inf"])),
    ]
)
TABLE_KEYS = st.builds(lambda *parts: dict(ChainMap(*parts)), LAYOUTS, MEANINGS, MEANINGS)
NUMBERS = st.sampled_from([1, 2, 3, 4, 0, -1, 0.1, np.nan, np.inf, 1e308, -1e308, 5e-324, 1 + 2**-52, 1e-30, 1e30])
KEYS = st.sampled_from(
    "x a at value abs from to order bound coefficients axes inputs lines let domain name "
    "missing ties scale tables samples interpolation log_inputs log_outputs limit callable".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(FORMULA_PIECES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
ARRAYS = hnp.arrays(
    st.sampled_from(["f8", "f4", "i1", "?", "c8", "U2", "M8[s]", "f4,i1"]).map(np.dtype),
    hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3),
)


@st.composite
def edited(draw, originals, pieces):
    text = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(0, 6))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.integers(0, 4)) :]
    return text


def joined(pieces, most):
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=most).map("".join)


def attempt(read, *arguments):
    try:
        return read(*arguments)
    except InputError as error:
        assert error.cause in str(error)
        return None


def check_spec(read, *arguments):
    if spec := attempt(read, *arguments):
        assert read_stored(json.loads(json.dumps(spec.document)), "stored").document == spec.document
        if spec.grid:
            assert spec.grid.values.shape == (*map(len, spec.grid.axes), len(spec.outputs))
            assert np.isfinite(spec.grid.values).all()
            attempt(Target, spec)


def check_table(path, content, keys):
    path.write_bytes(content)
    check_spec(read_spec, {"samples": path, **keys})
    points = attempt(read_points, path, 2, ["a", "b"])
    assert points is None or (points.shape[1], points.dtype) == (2, np.float64)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@fuzz
@given(edited(["", "Piecewise((2x², 0 < x), (-1/(x + 1), True))"], joined(FORMULA_PIECES, 5)))
def test_formulas(text):
    if syntax := attempt(parse_formula, text, ["x", "E"], Place("f", 1)):
        for node in walk(syntax):
            assert node.place.excerpt == text.split("\n")[node.place.line - 1]
            assert len(node.args) >= {"+": 2, "*": 2, "^": 2, "neg": 1, "inv": 1}.get(node.op, 0)


@fuzz
@given(text=edited(SPECS, joined(YAML_PIECES, 3)))
def test_spec_files(folder, text):
    (folder / "spec.yaml").write_bytes(text.encode())
    check_spec(read_spec, folder / "spec.yaml")


@fuzz
@given(text=st.sampled_from(SPECS), data=st.data())
def test_stored_specs_and_mappings(folder, text, data):
    (folder / "spec.yaml").write_bytes(text.encode())
    part = document = read_spec(folder / "spec.yaml").document
    while True:
        key = data.draw(st.sampled_from(list(part)) | KEYS if isinstance(part, dict) else st.just(0))
        inner = part.get(key) if isinstance(part, dict) else part[key]
        if not isinstance(inner, dict | list) or data.draw(st.booleans()):
            break
        part = inner
    part[key] = data.draw(VALUES)
    check_spec(read_stored, document, "stored")
    check_spec(read_spec, document)


@fuzz
@given(text=edited(TABLES, joined(CELL_PIECES, 4)), keys=TABLE_KEYS)
def test_text_tables(folder, text, keys):
    check_table(folder / "t.csv", text.encode(), keys)


@fuzz
@given(rows=st.lists(st.lists(st.sampled_from(["0", "1", "2", "", "a", "f", "1,5"]), max_size=4)), keys=TABLE_KEYS)
def test_ragged_tables(folder, rows, keys):
    for separator in " ;":
        check_table(folder / "t.csv", "\n".join(map(separator.join, rows)).encode(), keys)


@fuzz
@given(ARRAYS | VALUES | st.dictionaries(st.sampled_from(["a", "b", "f", "", " "]), ARRAYS), TABLE_KEYS)
def test_arrays(samples, keys):
    check_spec(read_spec, {"samples": samples, **keys})


@fuzz
@given(
    st.integers(2, 3).flatmap(
        lambda n: hnp.arrays("f8", st.tuples(st.integers(1, 8), st.just(n)), elements=NUMBERS, fill=st.nothing())
    ),
    st.lists(MEANINGS, max_size=3),
)
def test_awkward_numbers(samples, meanings):
    check_spec(read_spec, {"samples": samples, **ChainMap(*meanings)})


@fuzz
@given(data=st.data(), separator=st.sampled_from(" ,;\t"), keys=st.sampled_from([{}, {"missing": "fill"}]))
def test_no_number_is_dropped_in_silence(folder, data, separator, keys):
    """Every number differs, so each is in the grid, or on a line that a note names."""
    rows, count = [], 100
    for shape in data.draw(
        st.lists(st.sampled_from([*["nn"] * 8, "", "w", "ww", "n", "nw", "wn", "nnn", "n-", "nww"]))
    ):
        rows.append([str(count := count + 1) if kind == "n" else {"w": "word"}.get(kind, kind) for kind in shape])
    (folder / "t.csv").write_text("\n".join(map(separator.join, rows)))
    with collecting_notes() as notes:
        spec = attempt(read_spec, {"samples": folder / "t.csv", **keys})
    if spec:
        kept, said = np.concatenate([*spec.grid.axes, spec.grid.values.ravel()]), "\n".join(notes)
        named = ", ".join(re.findall(r"(?:skipped lines? |t\.csv:)([0-9][-0-9, ]*)", said))
        runs = [range(int(first), int(last or first) + 1) for first, last in re.findall(r"(\d+)(?:-(\d+))?", named)]
        for line, row in enumerate(rows, 1):
            is_read = all(int(cell) in kept for cell in row if cell.isdigit())
            assert is_read or any(line in run for run in runs) or (runs and ", ..., " in said)


@fuzz
@given(suffix=st.sampled_from(["npy", "npz", "xlsx"]), keys=TABLE_KEYS, data=st.data())
def test_binary_files(folder, suffix, keys, data):
    file = io.BytesIO()
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in ["a", "f"], [0, 1.5], [1, 2]:
            book.active.append(row)
        book.save(file)
    elif suffix == "npz":
        np.savez(file, **data.draw(st.dictionaries(st.sampled_from("abf"), ARRAYS)))
    else:
        np.save(file, data.draw(ARRAYS))
    content = bytearray(file.getvalue())
    for position, byte in data.draw(st.lists(st.tuples(st.integers(0, 9_999), st.integers(0, 255)), max_size=3)):
        content[position % len(content)] = byte
    check_table(folder / f"t.{suffix}", bytes(content), keys)
