"""Kernels of each form, with their functions in NumPy. Their arguments lie in [-1, 1]."""

from functools import cache

import numpy as np
from scipy import special

import qnetc

TOLERANCE = 1e-5
BOX = [-2, 2]
FORMS = {
    "one": ({"function": "lgamma(x + 2.25)", "domain": {"x": BOX}}, lambda x: special.gammaln(x + 2.25)),
    "two": ({"function": "a*sin(b)", "domain": {"a": BOX, "b": BOX}}, lambda a, b: a * np.sin(b)),
    "outputs": (
        {"polynomial": {"u": "a*b", "v": "a - b"}, "domain": {"a": BOX, "b": BOX}},
        lambda a, b: np.stack(np.broadcast_arrays(a * b, a - b), -1),
    ),
    "radial": ({"radial": "exp(-r^2)", "dimension": 3, "domain": {"r": [0, 4]}}, lambda x: np.exp(-(x * x).sum(-1))),
}


def spec_of(form):
    return FORMS[form][0] | {"name": "f", "tolerance": TOLERANCE}


@cache
def kernel_of(form):
    return qnetc.kernel(spec_of(form))


def points(*shape, dtype=np.float32):
    return np.random.default_rng(len(shape)).uniform(-1, 1, shape).astype(dtype)


def require_right(form, y, *xs, rounding=0.0):
    expected = FORMS[form][1](*(np.asarray(x, float) for x in xs))
    assert y.shape == expected.shape
    assert (np.abs(np.asarray(y, float) - expected) <= TOLERANCE + rounding * np.abs(expected)).all()
