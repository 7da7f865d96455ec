"""Under `outside: ieee`, a limit at 0 that no bounds reach is an answer of its own, beside the stretch."""

import numpy as np
import pytest
from scipy.special import expit

import qnetc


@pytest.mark.parametrize(
    ("formula", "domain", "x", "expected"),
    [
        ("silu(log(x))", [0, 0.25], 0.125, np.log(0.125) * expit(np.log(0.125))),
        ("2 + silu(1/x)", [-0.5, 0], -0.5, 2 - 2 * expit(-2)),
    ],
)
def test_a_limit_at_zero_does_not_refuse_the_stretch_beside_it(formula, domain, x, expected):
    model = qnetc.build({"function": formula, "domain": {"x": domain}, "tolerance": 1e-3, "outside": "ieee"})
    limit = 2 * (x < 0)
    assert model.report.verdict == "proved"
    assert model(np.float32([0, x * 1e-37, x])) == pytest.approx([limit, limit, expected], abs=1e-3)
