"""Kernels on other instruction sets and compilers, and under Numba."""

import platform
import sys
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest
from oracles.machines import standalone
from oracles.programs import check_bits, check_branches, check_random_program

import qnetc
from qnetc.backends.c.instruction_sets import supported

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="these emulate others on x86-64")
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
each_size = pytest.mark.parametrize(("seed", "steps"), [(0, None), (1, 3), (2, 12)])
ZIG = [sys.executable, "-m", "ziglang", "cc", "-O2"]


@each_dtype
@each_size
def test_neon_under_qemu(seed, steps, dtype, tmp_path):
    compiler = ["aarch64-linux-gnu-gcc", "-O2", "-static"]
    runner = partial(standalone, name="neon", folder=tmp_path, compiler=compiler, launcher=["qemu-aarch64"])
    check_random_program(seed, dtype, runner, steps=steps)
    if not steps:
        check_branches(dtype, runner)
        check_bits(dtype, runner)


@each_dtype
@each_size
def test_avx512_through_simde(seed, steps, dtype, tmp_path):
    """SIMDe rounds the product of a fused multiply-add, so single points are compiled without one too."""
    compiler = ["cc", "-O1", "-fwrapv", f"-I{Path(__file__).parent / 'emulated'}"]
    runner = partial(standalone, name="avx512", folder=tmp_path, compiler=compiler, flags=[])
    check_random_program(seed, dtype, runner, fuses=False, steps=steps)
    if not steps:
        check_branches(dtype, runner)
        check_bits(dtype, runner)


@each_dtype
@pytest.mark.parametrize("name", [own.name for own in supported()])
def test_clang_gives_the_same_bits(name, dtype, tmp_path):
    runner = partial(standalone, name=name, folder=tmp_path, compiler=[*ZIG, "-mcpu=baseline"])
    check_random_program(3, dtype, runner, fuses=name != "plain")


def test_numba_calls_the_function_of_one_point():
    kernel = qnetc.kernel({"function": "lgamma(x)", "domain": {"x": [0.5, 100]}, "tolerance": 1e-4})
    lgamma, x = kernel.ctypes, np.linspace(0.5, 100, 200, dtype=np.float32)
    assert np.array_equal(numba.njit(lambda x: [lgamma(a) for a in x])(x), kernel(x))
