from fractions import Fraction

import pytest

from qnetc.core.spec import Syntax, parse_formula, walk
from qnetc.errors import InputError, Place


def parse(text, variables="x y"):
    return parse_formula(text, variables.split(), Place("f.yaml", 3))


def prefix(node: Syntax) -> str:
    if node.op in ("number", "name"):
        return node.name or str(node.value)
    return f"({' '.join([node.name or node.op, *map(prefix, node.args)])})"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + x - y + 2", "(+ 1 x (neg y) 2)"),
        ("x/2*y", "(* x (inv 2) y)"),
        ("-x^2", "(neg (^ x 2))"),
        ("x^-6", "(^ x (neg 6))"),
        ("2**3^x", "(^ 2 (^ 3 x))"),
        ("2^-x^2", "(^ 2 (neg (^ x 2)))"),
        ("x - -y*-2", "(+ x (* y (neg 2)))"),
        ("2x(x + 1)^2(y)", "(* 2 x (^ (+ x 1) 2) y)"),
        ("3x^2y", "(* 3 (^ x 2) y)"),
        ("3x² − 2·x⁻¹² × π", "(+ (* 3 (^ x 2)) (neg (* 2 (^ x (neg 12)) pi)))"),
        ("2πx", "(* 2 pi x)"),
        ("2pi(x)", "(* 2 pi x)"),
        (".5 + 0.38E-01 + 1. + 1_000", "(+ 1/2 19/500 1 1000)"),
        ("2exp(x)", "(* 2 (exp x))"),
        ("x^{2} + [x + 1]y", "(+ (^ x 2) (* (+ x 1) y))"),
        ("√(x)", "(sqrt x)"),
        ("torch.special.i0e(x) + np.pi + math.e", "(+ (i0e x) pi e)"),
        ("Max(0,1-x)", "(Max 0 (+ 1 (neg x)))"),
        ("Piecewise((1, 0 < x ≤ 1), (0, True),)", "(Piecewise (tuple 1 (and (< 0 x) (<= x 1))) (tuple 0 True))"),
        ("(x > 0) & (y >= 1) | ~(x != 2)", "(or (and (< 0 x) (<= 1 y)) (not (not (== x 2))))"),
        ("not x < 1 and y == 2", "(and (not (< x 1)) (== y 2))"),
        ("Or(Eq(x, 0), And(Ne(y, 1), Not(x < y)))", "(or (== x 0) (and (not (== y 1)) (not (< x y))))"),
    ],
)
def test_reading(text, expected):
    assert prefix(parse(text)) == expected


def test_a_declared_name_multiplies_unless_it_has_a_module():
    assert prefix(parse("gamma(x)", "x")) == "(gamma x)"
    assert prefix(parse("gamma(x)", "x gamma")) == "(* gamma x)"
    assert prefix(parse("scipy.special.gamma(gamma)", "gamma")) == "(gamma gamma)"


def test_an_exponent_is_ambiguous_only_with_the_declared_letter():
    assert parse("2e-1", "E").value == Fraction(1, 5)
    assert parse("2E1", "E").value == 20
    for text, variables in [("2E-1", "E"), ("2e+1", "e"), ("2E1", "E1")]:
        with pytest.raises(InputError, match="ambiguous"):
            parse(text, variables)


@pytest.mark.parametrize(
    ("text", "message", "column"),
    [
        ("1/2x", "ambiguous", 4),
        ("1/x(x + 1)", "ambiguous", 4),
        ("E^2x", "ambiguous", 4),
        ("x²^3", "ambiguous", 3),
        ("√x", "ambiguous", 1),
        ("1,5x", "decimals take a point", 2),
        ("2*(1,5 + x)", "decimals take a point", 3),
        ("(x + 1", "never closed", 1),
        ("(x + 1]", "no opening bracket", 7),
        ("x +", "missing after '\\+'", 3),
        ("x * / 2", "missing before '/'", 5),
        ("x 2", "operator is missing", 3),
        ("x[0]", "indexed", 2),
        ("|x|", "abs", 1),
        ("y = x", "right-hand side", 3),
        ("__import__('os')", "unexpected", 12),
        ("Eq(x)", "arguments", 1),
        (" ", "empty", 0),
    ],
)
def test_refusal(text, message, column):
    with pytest.raises(InputError, match=message) as caught:
        parse(text)
    assert (caught.value.place.line, caught.value.place.column) == (3, column)


@pytest.mark.parametrize(("left", "right"), [("(", ")"), ("1 + x*-sin(", ")"), ("x^", ""), ("x^-(", ")")])
def test_nesting_limit(left, right):
    assert sum(node.name == "y" for node in walk(parse(left * 200 + "y" + right * 200))) == 1
    with pytest.raises(InputError, match="limit"):
        parse(left * 202 + "y" + right * 202)


def test_long_numbers_are_exact_up_to_the_limit():
    assert parse("9" * 10_000).value == 10**10_000 - 1
    assert parse("1e-" + "0" * 5_000 + "3").value == Fraction(1, 1000)
    for text in ["9" * 10_001, "1e999999999", "1e-" + "9" * 5_000, "x" + "²" * 10_001, "1e9999+" * 500 + "1"]:
        with pytest.raises(InputError, match="limit"):
            parse(text)


def test_long_sums_and_runs_of_signs_stay_flat():
    assert len(parse(" + ".join(f"{k}.5x^{k}" for k in range(4_097))).args) == 4_097
    assert prefix(parse("-" * 5_001 + "x")) == "(neg x)"


@pytest.mark.parametrize("minus", [*"-−–‐‑‒—﹣－", "\u200b-", "-\ufeff"])
def test_any_minus_sign_belongs_to_its_exponent(minus):
    assert prefix(parse(f"1.5e{minus}3*x {minus} y")) == "(+ (* 3/2000 x) (neg y))"
    with pytest.raises(InputError, match="ambiguous"):
        parse(f"2E{minus}1", "E")


@pytest.mark.parametrize("constant", ["E", "e", "Pi", "PI", "np.e"])
def test_a_constant_before_a_bracket_is_a_factor(constant):
    assert prefix(parse(f"{constant}(x + 1)^2")) == f"(* {constant.removeprefix('np.')} (^ (+ x 1) 2))"
    for text in ("1/{}(x)", "2^{}(x)", "y*-2^-{}(x)"):
        with pytest.raises(InputError, match="ambiguous"):
            parse(text.format(constant))


@pytest.mark.parametrize("name", ["sympy.jn", "sym.yn", "sp.jn"])
def test_a_spherical_bessel_function_is_not_taken_for_a_cylindrical_one(name):
    with pytest.raises(InputError, match="two conventions"):
        parse(f"{name}(1, x)")
