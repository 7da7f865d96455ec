"""Which points a bound covers, and that a formula is defined at all of them."""

from fractions import Fraction

import numpy as np
import pytest

import qnetc
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.rounded_radial import RoundedRadial
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target

BOX = {"x": [-1, 1.3], "y": [-1.1, 1]}


def target(formula, domain, kind="function", **keys):
    return Target(read_spec({kind: formula, "domain": domain, **keys}))


def radial(formula, ends, **keys):
    return target(formula, {"r": ends}, "radial", dimension=3, **keys)


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("sqrt((x - 0.3)^2 + (y - 0.123)^2 - 1e-8)", r"x = 0\.(3|299).*, y = 0\.12[23]"),
        ("asin(1 + 1e-6 - (x - 0.3)^2/2 - (y - 0.123)^2/2)", r"x = 0\.(3|299).*, y = 0\.12[23]"),
        ("sqrt(x^2 - 2*x*y + y^2 + (x - 0.7)^2 - 1e-9)", r"x = 0\.(7|699).*, y = 0\.(7|699)"),
        ("sin(y*Max(x, 0))/(y*Max(x, 0))", "x = -"),
        ("sin((x - x)*y)/((x - x)*y)", ""),
        ("diff(x*y + log(y), x)", "y = -"),
        ("0*(1/(x*y - 0.125 + abs(x*y - 0.125)))", ""),
        ("sqrt((x*y - 1/3)^2 - 1e-20)", r"= 0\.3333333"),
    ],
)
def test_an_undefined_region_is_refused(formula, where):
    with pytest.raises(InputError, match=f"undefined.*{where}"):
        target(formula, BOX)


@pytest.mark.parametrize(
    "formula", ["sqrt(x^2 + y^2)", "sin(x*y)/(x*y)", "exp(y*Max(x, 0))", "acos(0.699*x*y - 0.0001*x)"]
)
def test_a_formula_that_is_shown_to_be_defined_assumes_nothing(formula):
    assert target(formula, BOX).assumptions == ()


@pytest.mark.parametrize("formula", ["sqrt((r - 1/3)^2 - 1e-20)", "sqrt(r - 0.100000000001)"])
def test_a_length_can_fall_between_two_floats(formula):
    with pytest.raises(InputError, match="undefined"):
        radial(formula, [0.1, 1])


def test_a_root_may_end_with_a_radial_domain():
    assert radial("sqrt(r - 0.1)", [0.1, 1]).values(np.float32([[0.25]]))[0] == pytest.approx(0.4**0.5)


def test_a_formula_that_is_not_shown_to_be_defined_says_so():
    assert not target("sqrt(x^2 - 2*x*y + y^2)", BOX).guesses
    (line,) = target("sqrt(1 - cos(x)*cos(y) - sin(x)*sin(y))", BOX).guesses
    assert "is proved only to lie in [" in line and "only seen to stay where its functions are defined" in line


def test_what_inf_and_l1_mean_is_stated():
    far = radial("1/(1 + r^2)", [0, "inf"])
    assert far.assumptions == ("inf in the domain means r = 9.22e+18: longer inputs have no bound",)
    assert far.domain.high >= 9.22e18**2
    assert "largest float32, 3.4e+38" in target("tanh(x)", {"x": ["-inf", 0]}).assumptions[0]
    assert "mean over r" in radial("r", [0, 1], norm="l1").assumptions[0]
    assert radial("r", [0, 1]).assumptions == ()


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("ends", [("0.1", "0.7"), ("0.7", "1.1"), ("1/3", "0.9"), ("0.3", "0.6")])
def test_the_covering_of_a_domain(ends, dtype):
    format, (low, high) = FORMATS[dtype], map(Fraction, ends)
    nearest = [format.dtype(float(low)), format.dtype(float(high))]
    for formula, domain in (("x", {"x": list(ends)}), ("x*y", {"x": list(ends), "y": [0, 1]})):
        box = target(formula, domain, dtype=dtype).domain
        assert [box.low[0, 0], box.high[0, 0]] == nearest
    in_squares = radial("r^2", list(ends), dtype=dtype)
    rounded, share = RoundedRadial(in_squares.atlas, 3), 3 * Fraction(format.unit)
    for box, reach in ((in_squares.domain, 0), (rounded.domain, share)):
        assert Fraction(float(box.low[0, 0])) <= low**2 * (1 - reach)
        assert Fraction(float(box.high[0, 0])) >= high**2 * (1 + reach)
    past_the_end = Boxes(format.before(in_squares.domain.high), rounded.domain.high, format)
    assert np.isinf(rounded.enclose(past_the_end)[0][1]).all()


@pytest.mark.parametrize("domain", [{"x": [0.7, 1.1]}, {"x": [0.7, 1.1], "y": [0, 1]}])
def test_the_covering_goes_inward_by_one_float_at_a_root(domain):
    box, single = target("sqrt(x - 0.7) + sqrt(1.1 - x)" + "*y" * ("y" in domain), domain).domain, FORMATS["float32"]
    assert box.low[0, 0] == single.after(np.float32(0.7))
    assert box.high[0, 0] == single.before(np.float32(1.1))


def test_the_covering_hides_no_pole_by_going_inward():
    with pytest.raises(InputError, match="unbounded"):
        target("y/sqrt(x - 0.7)", {"x": [0.7, 1], "y": [0, 1]})


@pytest.mark.parametrize("lowering", ["fast", "layers"])
def test_a_quantity_that_cancels_to_a_constant(lowering):
    model = qnetc.build({"function": "x + cos((x - x)*y)", "domain": BOX, "tolerance": 1e-5}, lowering=lowering)
    assert model(np.float32([[0.5, -1], [-1, 0.25]])).ravel() == pytest.approx([1.5, 0], abs=1e-5)
