"""Kernels on arrays in a GPU's memory, by way of CuPy."""

import mmap

import numpy as np
import pytest
from gpu.kernels import kernel_of, points, require_right
from scipy import special

import qnetc
import qnetc.special
from qnetc.artifact.adapters.for_cuda import Memory, fill
from qnetc.errors import InputError

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "inner": lambda x: x[1:, 1:],
    "unaligned": lambda x: x.ravel()[1:],
    "backwards": lambda x: x[::-1, ::-3],
    "column": lambda x: x[:, 5],
    "no axes": lambda x: x[3, 4, ...],
    "empty": lambda x: x[:0],
    "nine axes": lambda x: x.ravel()[: 3**9].reshape([3] * 9).T,
}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_any_stride_and_alignment(cupy, dtype):
    x = points(77, 1001, dtype=dtype)
    for view in VIEWS.values():
        y = kernel_of("one")(view(cupy.asarray(x)))
        assert isinstance(y, cupy.ndarray) and y.dtype == dtype
        require_right("one", cupy.asnumpy(y), view(x), rounding=2**-11 * (dtype == "float16"))


@pytest.mark.parametrize("form", ["two", "outputs"])
@pytest.mark.parametrize("shapes", [[(70_001,)] * 2, [(5, 1, 7), (3, 1)], [(), (9,)], [(0, 4), (4,)]], ids=str)
def test_broadcasting_and_several_outputs(cupy, form, shapes):
    a, b = points(*shapes[0]), -points(*shapes[1]) / 2
    require_right(form, cupy.asnumpy(kernel_of(form)(cupy.asarray(a), cupy.asarray(b))), a, b)


def test_numbers_names_and_rows(cupy):
    x, f = points(50, 3), kernel_of("two")
    require_right("two", cupy.asnumpy(f(b=0.3, a=cupy.asarray(x))), x, 0.3)
    half = x.astype("float16")
    require_right("two", cupy.asnumpy(f(cupy.asarray(half), 0.3)), half, 0.3, rounding=2**-11)
    require_right("two", cupy.asnumpy(f(cupy.asarray(x)[:, 1:])), x[:, 1], x[:, 2])
    require_right("radial", cupy.asnumpy(kernel_of("radial")(cupy.asarray(x.T.copy()).T)), x)
    require_right("radial", cupy.asnumpy(kernel_of("radial")(*cupy.asarray(x).T)), x)
    assert f.cuda_report.verdict == "proved" and f.cuda_report.tolerance_used <= 1


def test_bad_calls(cupy):
    f, x = kernel_of("two"), cupy.asarray(points(4))
    for other, cause in ((x[:3], "do not fit"), (points(4), "beside a CuPy array"), (x.astype(complex), "complex")):
        with pytest.raises(InputError, match=cause):
            f(x, other)


def test_a_built_in_function_on_every_kind_of_float(cupy):
    x = np.random.default_rng(0).integers(0, 2**32, 100_000).astype(np.uint32).view(np.float32)
    x[:6] = 0, -1, np.inf, np.nan, 1e-40, 8
    with np.errstate(all="ignore"):
        expected = special.erfc(x.astype(float))
    np.testing.assert_allclose(cupy.asnumpy(qnetc.special.erfc(cupy.asarray(x))), expected, 5e-7, 2.0**-124)


def test_a_stored_model_is_compiled_as_it_is(cupy):
    f = qnetc.kernel(qnetc.build({"function": "sqrt(x)/(1 + y)", "domain": {"x": [1, 2], "y": [0, 1]}}))
    x = points(999) / 2 + 1.5
    np.testing.assert_allclose(cupy.asnumpy(f(cupy.asarray(x), 0.5)), np.sqrt(x) / 1.5, 0, f.report.bound + 2e-7)
    assert f.cuda_report is f.report


@pytest.mark.parametrize("step", [4, 0], ids=["dense", "strided"])
def test_points_past_32_bits(double, step):
    """Only the last blocks run, so few pages of the arrays are ever touched."""
    kernel_of("one").for_cuda("float32")
    count, double.last_blocks = 2**32 + 3000, 2
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000  # MAP_NORESERVE
    x, y = (np.frombuffer(mmap.mmap(-1, 4 * count, flags), np.float32) for _ in range(2))
    x[-1100:] = points(1100)
    fill(
        kernel_of("one"), "float32", [Memory(x.ctypes.data, [count], [step])], Memory(y.ctypes.data, [count], [4]), 0, 0
    )
    require_right("one", y[-1100:], x[-1100:] * bool(step))
    assert not y[:5000].any()
