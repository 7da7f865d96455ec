"""A measured bound in two variables holds beside a cusp, where the error does not peak at a fit's nodes."""

import numpy as np

import qnetc

_CUSP = 0.8682885694854869


def _function(x, y):
    x = np.asarray(x, float)  # so that it is sampled, and not traced
    return np.sin(1 + x / 8 - y / 48) + np.abs((x - _CUSP) / 8) ** 0.75


def test_the_bound_holds_between_the_nodes():
    model = qnetc.build({"function": _function, "domain": {"x": [-3, 5], "y": [2, 50]}, "tolerance": 1e-4})
    reach = np.geomspace(1e-7, 1, 400)
    x, y = np.float32(np.meshgrid(_CUSP + np.append(-reach, reach), np.linspace(2, 50, 25)))
    assert np.abs(model(x, y) - _function(x.astype(float), y.astype(float))).max() <= model.report.bound
