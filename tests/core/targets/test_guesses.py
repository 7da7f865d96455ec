"""A formula that lacks a value where no search looks is measured, and never proved."""

import pytest

from qnetc.readers import read_spec
from qnetc.targets import Target
from qnetc.targets.guide import Proposals

BOX = {"x": [-1, 1], "y": [-1, 1]}


@pytest.fixture(autouse=True)
def _a_guide_that_finds_no_fault(monkeypatch):
    for search in ("require_defined", "require_no_plateau", "require_solution"):
        monkeypatch.setattr(Proposals, search, lambda *_: None)


def guesses(formula, domain=BOX, kind="function", **keys):
    return Target(read_spec({kind: formula, "domain": domain, "tolerance": 1e-2, **keys})).guesses


@pytest.mark.parametrize(
    "formula",
    [
        "sqrt(x^2 - 2*x*y + y^2 - 1e-30)",
        "acos(1 + 1e-30 - (x - 0.3137)^2/4 - (y - 0.123)^2/4)",
        "sin(y*Max(x, 0))/(y*Max(x, 0))",
        "sin((x - x)*y)/((x - x)*y)",
    ],
)
def test_a_region_with_no_value_is_never_proved(formula):
    assert guesses(formula)


def test_a_region_between_two_floats_is_never_proved():
    assert guesses("sqrt((x*y - 1/3)^2 - 1e-70)", {"x": [0.33333, 0.33334], "y": [1, 1.00001]})


def test_a_region_in_a_term_that_a_derivative_drops_is_never_proved():
    assert guesses("diff(z*y + sqrt(x^2 - 2*x*y + y^2 - 1e-30), z)", {**BOX, "z": [0, 1]})


def test_a_length_with_no_value_is_never_proved():
    assert guesses("sqrt((r - pi/5)^2 - 1e-70)", {"r": [0.62831, 0.62832]}, "radial", dimension=2)


def test_a_solution_that_leaves_its_ends_between_samples_is_never_proved():
    assert guesses("solve(u^3 + y*u == (x - 0.3137)^2 - 1e-30, u, 0, 2)", {"x": [0.25, 0.375], "y": [1, 1.125]})
