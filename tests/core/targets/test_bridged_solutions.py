"""Where a bridged jump leaves two solutions, every part of the target takes the lower one."""

from fractions import Fraction

import numpy as np
import pytest
from oracles.emulator import exact

from qnetc.readers import read_spec
from qnetc.targets import Target


@pytest.mark.parametrize(
    ("equation", "fall"),
    [
        ("where(y <= 0.8, y, 0.8 - 1e-12 + 2*(y - 0.8)) == x", Fraction(1, 10**12)),
        ("x == where(y < 0.8, y, 0.8 - 2^-22 + 2*(y - 0.8))", Fraction(1, 2**22)),
    ],
)
def test_the_lower_of_two_solutions_is_enclosed(equation, fall):
    joint, formula = Fraction(4, 5), f"solve({equation}, y, 0, 4)"
    spec = {"function": formula, "domain": {"x": [0.4, str(4 - fall)]}, "dtype": "float64", "tolerance": 1e-4}
    x = np.array([float(joint + fall * Fraction(k, 8)) for k in range(-12, 5)])
    values, doubts = Target(read_spec(spec)).values(x[None])
    for point, value, doubt in zip(map(exact, x), values[0], doubts[0], strict=True):
        lowest = point if point < joint else joint + (point - joint + fall) / 2
        assert abs(exact(value) - lowest) <= exact(doubt) < fall / 16
