"""Exported C under other compilers, languages and processors."""

import platform
import random
import re
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from oracles.exported import WARNINGS, compile_in, exported, write_source
from oracles.programs import RandomProgram, check_random_program
from oracles.sketch import Sketch

from qnetc.backends.c.instruction_sets import supported

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="these emulate others on x86-64")
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
each_kind = pytest.mark.parametrize("kind", ["float32", "float64", "float16"])
CORTEX = ["arm-none-eabi-gcc", "-std=c99", "-mthumb"]
FIRMWARE = {
    "m0": [*CORTEX, "-mcpu=cortex-m0"],
    "m4f": [*CORTEX, "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"],
    "m7": [*CORTEX, "-mcpu=cortex-m7", "-mfpu=fpv5-d16", "-mfloat-abi=hard"],
    "arm64 by clang": ["clang", "-std=c99", "--target=aarch64-none-elf"],
    "m4f by clang": ["clang", "-std=c99", "--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4"],
    "this machine": ["cc", "-std=c99"],
}


def write_every_primitive(kind, folder):
    dtype, half = ("float32", kind) if kind == "float16" else (kind, None)
    program = RandomProgram(random.Random(0), dtype, 17)
    g, last = program.g, program.reals[-1]
    columns = [*map(program._as_column, (g.Log(last), g.Sigmoid(last))), g.ReduceSumSquare("x", axes=[1])]
    write_source(g.model(g.Concat(program.model.graph.node[-1].input[0], *columns, axis=1)), folder, half)


@each_dtype
@pytest.mark.parametrize("compiler", ["gcc -std=gnu99", "clang -std=c99", "g++ -x c++ -std=c++11", "clang++ -x c++"])
@pytest.mark.parametrize("own", supported(), ids=lambda own: own.name)
def test_the_bits_are_exact_although_the_compiler_may_contract(own, compiler, dtype, tmp_path):
    command = [*compiler.split(), "-O2", "-ffp-contract=fast", *own.flags]
    runner = partial(exported, folder=tmp_path, compiler=command)
    check_random_program(len(compiler), dtype, runner, own.name != "plain", None if compiler[:3] == "gcc" else 25)


@each_dtype
def test_neon_under_qemu(dtype, tmp_path):
    compiler = ["aarch64-linux-gnu-gcc", "-O2", "-static"]
    check_random_program(1, dtype, partial(exported, folder=tmp_path, compiler=compiler, launcher=["qemu-aarch64"]))


@each_dtype
@pytest.mark.parametrize("floats", ["soft", "hard"])
def test_thumb_code_under_qemu(floats, dtype, tmp_path):
    """For a Cortex-A, since qemu-user 7.2 cannot start a Cortex-M."""
    core = ["-mcpu=cortex-a7", f"-mfloat-abi={floats}"]
    compiler = [*CORTEX, *core, "-Os", "-ffp-contract=fast", "--specs=rdimon.specs"]
    runner = partial(exported, folder=tmp_path, compiler=compiler, launcher=["qemu-arm"])
    check_random_program(2, dtype, runner, floats == "hard")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_product_that_two_sums_read_stays_rounded(compiler, tmp_path):
    g = Sketch()
    square = g.Mul("x", "x")
    model = g.model(g.Concat(g.Sub(square, [1]), g.Sub(square, [1.25]), axis=1))
    x = np.linspace(1, 1.1, 99, dtype=np.float32)[:, None]
    (y,) = exported(model, tmp_path, [compiler, "-O2", "-march=native", "-ffp-contract=fast"])([x])
    np.testing.assert_array_equal(y, x * x - np.float32([1, 1.25]))


@each_kind
@pytest.mark.parametrize("target", FIRMWARE)
@pytest.mark.parametrize("level", ["-O0", "-Os"])
def test_firmware_needs_no_library_and_no_memory(level, target, kind, tmp_path):
    write_every_primitive(kind, tmp_path)
    compile_in(tmp_path, *FIRMWARE[target], *WARNINGS, level, "-ffreestanding", "-c", "f.c")
    symbols = [line.split()[-2:] for line in compile_in(tmp_path, "nm", "f.o").splitlines()]
    assert sorted(name for kind, name in symbols if kind == "T") == ["qnetc_f", "qnetc_f_array"]
    assert all(kind in "TtrnU" for kind, _ in symbols), "something is kept in RAM"
    assert not [name for kind, name in symbols if kind == "U" and not re.match("__aeabi_(?!mem)", name)]  # soft floats


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O3 -march=native", "clang -O2 -march=native"])
@pytest.mark.parametrize("width", [1, 3])
def test_arrays_of_16_bits_are_converted_in_blocks(compiler, width, tmp_path):
    g = Sketch(width=width)
    x = np.linspace(-2, 2, 1001 * width, dtype=np.float16).reshape(-1, width)
    (y,) = exported(g.model(g.Mul("x", "x")), tmp_path, compiler.split(), half="float16")([x.view(np.uint16)])
    np.testing.assert_array_equal(y.view(np.float16), x * x)


@pytest.mark.parametrize(
    "command",
    ["gcc -mfpmath=387", "gcc -Ofast", "gcc -funsafe-math-optimizations", "gcc -fsingle-precision-constant",
     "clang -ffast-math", "clang -ffinite-math-only", "clang -funsafe-math-optimizations", "clang -freciprocal-math"],
)  # fmt: skip
def test_it_refuses_flags_that_void_the_proof(command, tmp_path):
    g = Sketch("float64")
    write_source(g.model(g.Abs("x")), tmp_path)
    done = subprocess.run([*command.split(), "-c", "f.c"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "the proof" in done.stderr.replace("_", " ")


@each_kind
@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_a_cuda_kernel_can_call_it(kind, tmp_path):
    write_every_primitive(kind, tmp_path)
    number = {"float32": "float", "float64": "double", "float16": "uint16_t"}[kind]
    kernel = f"__global__ void run(const {number} *x, {number} *y) {{ qnetc_f_array(1, x, y); }}"
    (tmp_path / "main.cu").write_text(f'#include "f.h"\n{kernel}\nint main() {{}}\n')
    compile_in(tmp_path, "nvcc", "-Werror=all-warnings", "-rdc=true", "-x", "cu", "main.cu", "f.c", "-o", "main")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_fast_math_on_a_device_approximates_nothing_and_compares_exactly(tmp_path):
    def instructions(model=None):
        write_source(model, tmp_path) if model else write_every_primitive("float32", tmp_path)
        compile_in(tmp_path, "nvcc", "--use_fast_math", "-rdc=true", "-x", "cu", "-ptx", "f.c")
        return set(re.findall(r"\b[a-z][a-z0-9.]+\.f32\b", (tmp_path / "f.ptx").read_text()))

    every = instructions()
    assert "div.rn.ftz.f32" in every and not [name for name in every if "approx" in name or "full" in name]
    g = Sketch()
    chosen = instructions(g.model(g.Where(g.Less(g.Abs("x"), [1e-30]), g.Max("x", [0]), g.Min("x", [1]))))
    assert "set.lt.s32.f32" in chosen and not [name for name in chosen if "ftz" in name]
