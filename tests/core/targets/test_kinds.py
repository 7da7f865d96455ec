"""Every kind of target keeps the contract of `Enclosure`."""

import numpy as np
import pytest
from flint import ctx

from qnetc.core.numerics import taylor
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.kinds import KINDS
from qnetc.readers import read_spec
from qnetc.targets import Target

KNOTS = np.linspace(0, 2, 9)
TABLE = {"samples": {"x": KNOTS.tolist(), "y": (KNOTS**3).tolist()}}
EXAMPLES = [
    (TABLE, lambda x: x**3),
    ({"radial": "exp(-r^2)", "dimension": 3, "domain": {"r": [0, 2]}}, lambda s: np.exp(-s)),
    ({"function": "abs(x - 0.75)*sin(x)", "domain": {"x": [0, 2]}}, lambda x: np.abs(x - 0.75) * np.sin(x)),
    ({"function": "exp(x*y) - y", "domain": {"x": [0, 1], "y": [-1, 1]}}, lambda x, y: np.exp(x * y) - y),
]


def test_each_kind_has_an_example_and_claims_no_other():
    specs = [spec for spec, _ in EXAMPLES]
    specs.insert(1, {"function": lambda x: x, "domain": {"x": [0, 2]}})  # it has an enclosure only once it is sampled
    applies = [[kind.applies(read_spec(spec)) for kind in KINDS] for spec in specs]
    assert np.array_equal(applies, np.eye(len(KINDS)))


@pytest.mark.parametrize(("spec", "truth"), EXAMPLES)
def test_values_and_boxes_hold_the_truth(spec, truth):
    target = Target(read_spec(spec))
    points = np.hstack([target.sample_points(256), target.landmarks(2).astype(np.float32)])
    true = truth(*points.astype(np.longdouble))
    (value,), (error,) = target.values(points)
    assert (np.abs(value - true) <= error).all()
    assert error.max() < 1e-6
    ((polynomial, error),) = target.enclosure.enclose(Boxes(points, points, target.format))
    low, high = taylor.enclosure(polynomial, error, target.format.work_eps)
    assert ((low <= true) & (true <= high) & (high - low < 1e-5)).all()


def test_only_a_declared_smoothness_is_assumed():
    assert not any(Target(read_spec(spec)).assumptions for spec, _ in EXAMPLES)
    target = Target(read_spec({**TABLE, "smoothness": {"order": 2, "bound": 12, "noise": 0.001}}))
    assert target.assumptions == (
        "smoothness: the function's derivatives of order 2 are at most 12 along x",
        "each sample is within 0.001 of the function",
    )


def test_the_callers_precision_neither_matters_nor_changes():
    spec, saved = read_spec({"function": "lgamma(x) + sqrt(x - 1)", "domain": {"x": [1, 9]}}), ctx.prec
    usual = Target(spec).atlas
    ctx.prec = 2
    try:
        coarse = Target(spec).atlas
        assert ctx.prec == 2
    finally:
        ctx.prec = saved
    assert np.array_equal(usual.coefficients, coarse.coefficients)
    assert np.array_equal(usual.remainder, coarse.remainder)
