import json
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy

from qnetc.core.spec import Tolerance, walk
from qnetc.errors import InputError
from qnetc.readers import read_spec, read_stored

UNIT = "domain: {x: [0, 1]}\n"
SINE = "function: sin(x)\n" + UNIT
TABLE = "samples: [[0, 1], [1, 2], [2, 5]]\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "wave.yaml").write_bytes(text.encode())
        return read_spec(tmp_path / "wave.yaml", **options)

    return read


def test_defaults(read):
    spec = read(SINE)
    assert (spec.name, spec.inputs, spec.outputs, spec.tolerance) == ("wave", ("x",), ("y",), None)
    assert (spec.dtype, spec.outside, spec.method) == ("float32", "nan", "auto")
    assert read("polynomial: x\n" + UNIT).outside == "extrapolate"
    assert read(SINE, dtype="float64").dtype == "float64"
    assert read(SINE + "dtype: Float32", dtype="float64").dtype == "float32"


def test_every_key_survives_storage(read):
    spec = read(
        "name: pair\nfunction: {u: 'besselj(0, a t)', v: b}\ndomain: {t: [-pi, .inf], E: [-oo, 1E-3]}\n"
        "let: {a: 0.1000000000000000000001, b: a(E + 1)}\ntolerance: {rel: 2^-20}\nnorm: L1\noutside: NaN\n"
        "checks: [{at: {E: 0, t: 1}, value: {v: 1/10}, within: 1e-9}, {at: [2, 3], value: [4, 5]}]\n"
    )
    for copy in spec, read_stored(json.loads(json.dumps(spec.document)), "m.onnx"):
        assert (copy.name, copy.inputs, copy.outputs) == ("pair", ("t", "E"), ("u", "v"))
        assert (copy.tolerance, copy.norm, copy.outside) == (Tolerance(0, Fraction(1, 2**20)), "l1", "nan")
        assert copy.let["a"].value == Fraction(10**21 + 1, 10**22)
        assert copy.let["b"].op == "*"
        assert copy.domain["t"][1].name == copy.domain["E"][0].args[0].name == "inf"
        assert [[end.value for end in check.at] for check in copy.checks] == [[1, 0], [2, 3]]
        assert [list(check.values) for check in copy.checks] == [["v"], ["u", "v"]]
        assert [check.within for check in copy.checks] == [Fraction(1, 10**9), None]
        assert copy.document == spec.document


def test_coefficients_and_dimension(read):
    coefficients = read("polynomial: {coefficients: [1, .25], basis: Chebyshev}\n" + UNIT).coefficients
    assert ([value.value for value in coefficients.values], coefficients.basis) == ([1, 0.25], "chebyshev")
    assert read("radial: r\ndimension: 65536\ndomain: {r: [0, 1]}").dimension == 65_536


@pytest.mark.parametrize(
    ("scalar", "line"),
    [
        ("x + here", 2),
        ("x +\n   2x² + here", 3),
        (">- # here\n  x +\n\n  1 + here", 5),
        ("|\n  x +\n  here\n", 4),
        ("'x +\n  here'", 3),
        ('"x \\u2212 1 +\\n \\\n  here"', 3),
        ("&anchor x + here", 2),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_places_point_into_the_file(read, scalar, line, line_end):
    spec = read(f"\ufeff{UNIT}function: {scalar}\n".replace("\n", line_end))
    (place,) = (node.place for node in walk(spec.formulas[0]) if node.name == "here")
    assert place.line == line
    assert place.excerpt[place.column - 1 :].startswith("here")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("sin(x)", "mapping"),
        (UNIT, "no target"),
        ("function: x", "no domain"),
        (SINE + "tolerence: 1", ":3: .*tolerence.*tolerance"),
        (SINE + "tolerance:", ":3: .*no value"),
        (SINE + "function: x", ":3: duplicate.*line 1"),
        (SINE + "polynomial: x", ":3: .*two targets"),
        (SINE + "dimension: 3", "only to radial"),
        (SINE + "lines: 1-2", "only to samples"),
        (SINE + "basis: chebyshev", "inside"),
        (SINE + "method: cell", "did you mean 'cells'"),
        (SINE + "tolerance: 0", "positive"),
        (SINE + "tolerance: {abs: -1, rel: 1}", "negative"),
        (SINE + "tolerance: {abs: 1,5e-6}", "decimals take a point"),
        (SINE + "tolerance: .nan", "finite number"),
        (SINE + "tolerance: 9^9^9", "limit"),
        (SINE + "let: {a: besselj(0, x)}", "quotes"),
        (SINE + "let: {x: 1}", "both a variable"),
        (SINE + "let: {a: b, b: 1}", "defined later"),
        (SINE + "let: {a: 2a}", "itself"),
        (SINE + "checks: [{at: {t: 1}, value: 1}]", "unknown key 't'"),
        (SINE + "checks: [{at: {x: 1}}]", "needs 'value'"),
        (SINE + "name: !!python/name:os.getcwd", "tags"),
        (SINE + 'name: "\\ud800"', "no character"),
        (SINE + "name: \x00", ":3: .*control"),
        (SINE + "---\n" + SINE, "second YAML document"),
        (SINE + "let: &a {a: *a}", "alias"),
        ("function: x\ndomain: {x: [0, 1}\n", ":2: not valid YAML"),
        ("function: x\ndomain: {x: [0, 1,5]}", "decimals take a point"),
        ("function: >-\n \x85\u2028 2x +\n    1\n", "not valid YAML"),
        ("function: x\ndomain: {x:[0, 1]}", "space after"),
        ("function: x\ndomain:\xa0{x: [0, 1]}", "no-break"),
        ("function: x\ndomain: {x y: [0, 1]}", "cannot name a variable"),
        ("function: {basis: x}\n" + UNIT, "no output may be named"),
        ("polynomial: [1, 2]\n" + UNIT, "coefficients"),
        ("polynomial: {coefficients: [1]}\ndomain: {x: [0, 1], y: [0, 1]}", "one variable"),
        ("radial: x\n" + UNIT, "needs a dimension"),
        ("radial: x\ndimension: 2.5\n" + UNIT, "whole number"),
        ("radial: x\ndimension: 65537\n" + UNIT, "limit"),
        (TABLE + "smoothness: {order: 4, bound: 1}", "needs 4 points"),
        (TABLE + "smoothness: {order: 2, bound: 1}\ninterpolation: linear", "together"),
        (TABLE + "domain: {t: [0, 1]}", "unknown key 't'"),
        ("samples: [[0,0,1], [0,1,1], [1,0,1], [1,1,1]]\ninterpolation: monotone", "one input"),
        ("samples: wave.yml", "does not exist.*wave.yaml"),
    ],
)
def test_refusal(read, text, message):
    with pytest.raises(InputError, match="(?s)" + message):
        read(text)


def test_size_limits(read):
    bomb = "a0: &a0 [1, 1, 1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(12))
    for text in bomb, "let: " + "[" * 100_000, SINE + "#" * 4_000_000:
        with pytest.raises(InputError, match="limit"):
            read(text)
    loop = {}
    loop["let"] = loop
    for spec in (
        loop,
        {"samples": [1, 2], "axes": {"x": range(10**18)}},
        {"polynomial": {"coefficients": [1] * 4_098}, "domain": {"x": [0, 1]}},
        {"function": "1", "domain": {f"x{k}": [0, 1] for k in range(1_001)}},
        {"function": 10**50_000, "domain": {"x": [0, 1]}},
    ):
        with pytest.raises(InputError, match="limit"):
            read_spec(spec)


def test_python_numbers_are_exact():
    given = [0.1, np.float32(0.1), Fraction(1, 3), Decimal("1e-30"), np.int64(7), 10**5_000]
    spec = read_spec({"polynomial": {"coefficients": given}, "domain": {"x": (-np.inf, 1)}, "dtype": np.float64})
    assert spec.document["polynomial"]["coefficients"] == ["0.1", "0.1", "1/3", "1E-30", "7", "1" + "0" * 5_000]
    assert (spec.name, spec.dtype, spec.domain["x"][0].op) == ("model", "float64", "neg")


X, E, GAMMA = sympy.symbols("x E gamma")


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (sympy.Float(0.1 + 0.2) * X, "0.30000000000000004*x"),
        (sympy.Float("0.1234567890123456789012345", 25), "0.1234567890123456789012345"),
        (X ** sympy.Rational(1, 3), "x**(1/3)"),
        (sympy.Derivative(sympy.sin(X), X, 2), "diff(diff(sin(x), x), x)"),
        (sympy.gamma(GAMMA), "sympy.gamma(gamma)"),
        (sympy.E * E, "sympy.E*E"),
        (sympy.sinc(X), "(sin(x)/(x))"),
        (sympy.Piecewise((1, sympy.Eq(X, 0)), (X, True)), "Piecewise((1, Eq(x, 0)), (x, True))"),
    ],
)
def test_sympy(expression, text):
    spec = read_spec({"function": expression, "domain": dict.fromkeys((X, E, GAMMA), (-sympy.oo, sympy.pi))})
    assert (spec.document["function"], spec.inputs) == (text, ("x", "E", "gamma"))


@pytest.mark.parametrize("formula", [[np.sin], sympy.Symbol("x + 1"), sympy.I * X, 1j])
def test_python_values_that_are_no_formula(formula):
    with pytest.raises(InputError):
        read_spec({"function": formula, "domain": {"x": [0, 1]}})


def test_stored_samples_hold_no_path(tmp_path):
    documents = []
    for name in "a.csv", "b.csv":
        (tmp_path / name).write_text("title\nt,f\n1,0.1\n0,2\n")
        spec = read_spec({"samples": tmp_path / name, "lines": "2-4", "smoothness": {"order": 2, "bound": {"t": 3}}})
        documents.append(json.dumps(spec.document))
    copy = read_stored(json.loads(documents[0]), "m.onnx")
    assert documents[0] == documents[1]
    assert (copy.inputs, copy.grid.values.tolist(), copy.smoothness.bounds) == (("t",), [[2], [0.1]], (3,))
    with pytest.raises(InputError, match="damaged"):
        read_stored({"samples": str(tmp_path / "a.csv")}, "m.onnx")


@pytest.mark.parametrize(
    "damage",
    [{"values": "AAAA"}, {"values": "A" * 11 + "="}, {"axes": ["A" * 22 + "=="]}, {"inputs": ["a", "b"]}, {"x": 1}],
)
def test_damaged_stored_samples(damage):
    document = read_spec({"samples": [[0, 1], [1, 2]]}).document
    with pytest.raises(InputError, match="m.onnx.*damaged"):
        read_stored({**document, "samples": document["samples"] | damage}, "m.onnx")


def test_slow_libraries_are_not_imported():
    code = "import sys, qnetc.readers; print({'sympy', 'openpyxl'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_rows_from_python_may_have_a_header():
    spec = read_spec({"samples": [["t", "v"], [0.4, 1], (0, 2.5)]})
    assert (spec.inputs, spec.outputs) == (("t",), ("v",))
    assert (spec.grid.axes[0].tolist(), spec.grid.values.ravel().tolist()) == ([0, 0.4], [2.5, 1])
