import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import qnetc

EXAMPLES = Path(__file__).parents[3] / "examples"


def build(polynomial, domain, tolerance=None, lowering="fast", **keys):
    spec = {"polynomial": polynomial, "domain": domain if isinstance(domain, dict) else {"x": domain}, **keys}
    return qnetc.build(spec | ({"tolerance": tolerance} if tolerance else {}), lowering=lowering)


def exactly(formula):
    return lambda *columns: [float(formula(*map(Fraction, point))) for point in zip(*columns, strict=True)]


def test_thermocouple_is_thousands_of_times_better_than_horner():
    model = qnetc.build(EXAMPLES / "thermocouple.yaml")
    text = (EXAMPLES / "thermocouple.yaml").read_text()
    c = [Fraction(n) for n in text[text.index("[") + 1 : text.index("]")].split(",")]
    t = np.linspace(-270, 0, 500, dtype=np.float32)
    truth = np.array(exactly(lambda x: sum(a * x**n for n, a in enumerate(c)))(t.tolist()))
    assert np.abs(model(t) - truth).max() <= model.report.bound <= 2e-5
    assert np.abs(np.polyval(np.array(c[::-1], np.float32), t) - truth).max() > 2000 * model.report.bound


@pytest.mark.parametrize("degree", [2, 5, 9, 16, 31])
@pytest.mark.parametrize("lowering", ["fast", "layers"])
def test_factor_has_the_depth_and_width_of_lemma_5(degree, lowering, holds):
    model = build(f"chebyshevt({degree}, x)", [-1, 1], 1e-4, lowering, method="factor")
    assert model.report.depth <= math.ceil(math.log2(degree))
    assert model.report.width <= degree + 1
    holds(model, lambda x: np.cos(degree * np.arccos(x)), np.linspace(-1, 1, 999), absolute=1e-4)


@pytest.mark.parametrize(
    ("text", "formula", "domain"),
    [
        ("(x - 1)^5 (x - 1.001)^5", lambda x: (x - 1) ** 5 * (x - Fraction("1.001")) ** 5, [0.9, 1.1]),
        ("x^2 - 2", lambda x: x * x - 2, [1, 2]),
        ("x^9 - x", lambda x: x**9 - x, [-2, 2]),
    ],
)
def test_relative_accuracy_holds_through_the_roots(text, formula, domain, holds):
    model = build(text, domain, {"abs": 1e-37, "rel": 1e-5})
    near_roots = np.clip([0, 1, 1.001, 1.0000001, 2**0.5, 1.4142137], *domain)
    holds(model, exactly(formula), [*np.linspace(*domain, 300), *near_roots], absolute=1e-37, relative=1e-5)


def test_factors_are_rescaled_where_their_products_would_overflow(holds):
    model = build("1e-25 x^3 + x", [0, 1e20], 1e29, method="factor")
    holds(model, exactly(lambda x: x**3 / 10**25 + x), np.linspace(0, 1e20, 300), absolute=1e29)


def test_nested_reaches_clenshaw_where_horner_cancels(holds):
    model = build("chebyshevt(32, x) + x/7", [-1, 1], 2e-4, method="nested")
    holds(model, lambda x: np.cos(32 * np.arccos(x)) + x / 7, np.linspace(-1, 1, 999), absolute=2e-4)


def test_high_degree_roots_come_from_the_colleague_matrix(holds):
    model = build("chebyshevt(160, x) + x/3", [-1, 1], 1e-10, dtype="float64")
    assert model.report.method == "factor"
    holds(
        model,
        lambda x: np.cos(160 * np.arccos(x.astype(np.longdouble))) + x / 3,
        np.linspace(-1, 1, 99),
        absolute=1e-10,
    )


@pytest.mark.parametrize("method", ["nested", "factor"])
@pytest.mark.parametrize("lowering", ["fast", "layers"])
def test_many_variables(method, lowering, holds):
    model = build("(x + y)^2 (x - 0.1y z)", {"x": [0, 1], "y": [2, 3], "z": [-1, 1]}, 2e-5, lowering, method=method)
    points = np.random.default_rng(0).uniform([0, 2, -1], [1, 3, 1], (300, 3)).T
    holds(model, exactly(lambda x, y, z: (x + y) ** 2 * (x - y * z / 10)), *points, absolute=2e-5)


def test_a_product_too_large_to_expand_stays_a_product(holds):
    model = build("*".join(f"(1 + x{k}/9)" for k in range(30)), {f"x{k}": [0, 1] for k in range(30)}, 1e-3)
    points = np.random.default_rng(0).random((30, 200))
    holds(model, lambda *x: np.prod(1 + np.array(x) / 9, axis=0), *points, absolute=1e-3)


@pytest.mark.parametrize(("text", "x", "y"), [("1.00000001 x", 1.0, 1.00000001), ("x + 1e-50", 0.0, 1e-50)])
def test_float64_constants_that_onnxruntime_would_delete_survive(text, x, y):
    assert build(text, [0, 1], 1e-15, dtype="float64")(x) == y


@pytest.mark.parametrize("lowering", ["fast", "layers"])
def test_nan_in_any_input_reaches_every_output_of_its_row(lowering):
    model = build({"a": "x", "b": "2.5"}, {"x": [0, 1], "y": [0, 1]}, 1e-6, lowering)
    y = model([[0.5, np.nan], [0.5, 0.25], [np.nan, 0]])
    assert np.isnan(y[[0, 2]]).all()
    assert y[1].tolist() == [0.5, 2.5]


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize(("outside", "expected"), [("extrapolate", 9), ("clamp", 4), ("nan", np.nan)])
def test_outside(outside, expected, lowering):
    np.testing.assert_equal(build("x^2", [0, 2], 1e-6, lowering, outside=outside)([1, 3]), [1, expected])


def test_without_a_tolerance_the_best_bound_is_accepted_and_verifies():
    model = build("chebyshevt(40, x) + x/3", [-1, 1])
    assert 1.4e-6 < model.report.bound < 2e-5
    assert qnetc.verify(model).verdict == "proved"


def test_roots_that_nearly_coincide(holds):
    spec = {"polynomial": "(x - 0.3)^2 + 1e-9000", "domain": {"x": [0, 1]}, "tolerance": 1e-6, "method": "factor"}
    holds(qnetc.build(spec), lambda x: (x - 0.3) ** 2, np.linspace(0, 1, 999), absolute=1e-6)
