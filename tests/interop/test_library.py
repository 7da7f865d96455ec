"""Every built-in piece, embedded in a host of each dtype and as a kernel, against SciPy."""

import numpy as np
import pytest
from embedding.hosts import DOUBLE, FLOAT, embedded, host, node
from onnx import TensorProto
from oracles.library import truth, wrong_answers

import qnetc.special
from qnetc.library import NAMES, ORDERED, ORDERS, OTHER_NAMES

SINGLE = [(name, n, "float32") for name in NAMES for n in (ORDERS if name == ORDERED else [1])]
# These take longer, so second names and the middle orders are left out.
DOUBLES = [(name, n, "float64") for name, n, _ in SINGLE if "bessel_i" not in name and n in (1, ORDERS[-1])]


@pytest.mark.parametrize(("name", "n", "dtype"), SINGLE + DOUBLES)
def test_right_on_its_domain_and_never_a_wrong_number(name, n, dtype):
    kind = FLOAT if dtype == "float32" else DOUBLE
    model = embedded(host(node(name, **{"n": n} if name == ORDERED else {}), kind=kind))
    assert not wrong_answers(name, model, dtype, 400_000 if dtype == "float32" else 40_000, n)
    assert dtype == "float64" or model.onnx.ByteSize() <= 150_000


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [name for name in NAMES if name not in OTHER_NAMES])
def test_so_is_its_kernel(name, dtype):
    kernel = qnetc.special.polygamma_1 if name == ORDERED else getattr(qnetc.special, name)
    assert not wrong_answers(name, kernel, dtype, 40_000)


@pytest.mark.parametrize("name", ["lgamma", "ndtri"])
def test_every_float16_is_within_a_rounding(name):
    x = np.arange(0x7C01, dtype=np.uint16).view(np.float16)
    y, f = embedded(host(node(name), kind=TensorProto.FLOAT16))(x), truth(name, x)
    with np.errstate(all="ignore"):
        nearest = f.astype(np.float16)
        close = np.abs(y - f) <= np.abs(np.spacing(nearest)).astype(float) / 2 + 2e-6 * np.maximum(1, np.abs(f))
    assert y.dtype == np.float16
    assert np.all(close | (y == nearest) | np.isnan(y) & np.isnan(f))
