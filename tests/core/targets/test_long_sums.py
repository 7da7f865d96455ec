"""Long sums of exponentials: alike parts are enclosed once, ranges stay tight, and errors stay relative."""

import mpmath
import numpy as np
import pytest
from scipy import special

import qnetc
from qnetc.core.check.relative import Condition, Mixed
from qnetc.core.targets.envelope import Envelope
from qnetc.readers import read_spec
from qnetc.targets import Target


def total(count):
    return " + ".join(f"exp(x{k})" for k in range(count))


def test_the_ranges_in_a_tree_are_tight_and_only_alike_parts_share_an_atlas():
    domain = {f"x{k}": [-10, 10] if k < 12 else [-20, 5] for k in range(14)}
    target = Target(read_spec({"function": f"exp(x0)/({total(13)} + 3*exp(x13))", "domain": domain}))
    superposition = target.superposition
    corners = np.random.default_rng(0).random((14, 256)) < np.linspace(0, 1, 256)
    points = np.where(corners, target.domain.low, target.domain.high)
    for stage, enclosed in zip(superposition.decomposition.stages, superposition.enclosures, strict=True):
        span = enclosed.span
        (values,), (errors,) = superposition.values(
            np.column_stack([points, span.at_least, span.at_most]), [stage.argument]
        )
        assert span.low <= (values + errors).min() and (values - errors).max() <= span.high
        assert span.high - span.low < 1.1 * np.ptp(values)
    assert len({enclosed.atlas for enclosed in superposition.enclosures}) < len(superposition.enclosures) - 3


def test_the_logarithm_of_a_long_sum():
    spec = {"function": f"log({total(70)})", "domain": {f"x{k}": [-10, 10] for k in range(70)}, "tolerance": 1e-4}
    model, draw = qnetc.build(spec), np.random.default_rng(0)
    x = np.float32(np.vstack([draw.uniform(*ends, (100, 70)) for ends in ((-10, 10), (-10, -9), (9, 10))]))
    assert np.abs(model(x).ravel() - special.logsumexp(x.astype(float), 1)).max() <= model.report.bound <= 1e-4


@pytest.mark.parametrize(
    ("formula", "argument", "moved"),
    [("log(x)", Mixed(0.0, 0.25), np.log(4 / 3)), ("log(x)", Mixed(1.0, 0.0), np.log(2)),
     ("log(x) + where(x < 2, 0, 1)", Mixed(0.0, 1e-3), 1)],
)  # fmt: skip
def test_a_relative_error_moves_a_function_no_further_than_its_shift(formula, argument, moved):
    envelope = Envelope(Target(read_spec({"function": formula, "domain": {"x": [1, 4]}})).atlas)
    with np.errstate(all="ignore"):
        shift = Condition(envelope).shift(np.array([1.0]), np.array([4.0]), argument).item()
    assert moved <= shift and (argument.relative < 0.25 or shift < 1.3 * moved)


def test_an_integral_whose_edge_moves_far_out():
    spec = {
        "function": "integrate(sqrt(t)/(exp(t - x) + 1), (t, 0, inf))",
        "domain": {"x": [5, 200]},
        "tolerance": 1e-3,
    }
    x = np.float32([5, 5.99, 6, 6.01, 31.7, 200])
    (values,), (errors,) = Target(read_spec(spec)).values(x[None])
    exact = [float(-mpmath.gamma(1.5) * mpmath.polylog(1.5, -mpmath.exp(float(own))).real) for own in x]
    assert (np.abs(values - exact) <= errors + 1e-11).all() and errors.max() < 1e-4
