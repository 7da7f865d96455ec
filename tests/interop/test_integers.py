"""Integer models on a core with no floating-point unit, and in the frameworks."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from oracles.exported import compile_in

import qnetc
import qnetc.pytorch

SPEC = {
    "function": "1000*sin(a/40)*b/128",
    "domain": {"a": [-128, 127], "b": [-128, 127]},
    "dtype": {"input": "int8", "output": "int16"},
    "tolerance": 4,
}
A, B = np.arange(-128, 128, dtype=np.int8)[:, None], np.int8([-128, 3, 127])


def test_the_example_runs_on_an_emulated_cortex_m0(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples" / "firmware", tmp_path / "firmware")
    commands = re.findall(r"^ {7}(\S.*)", (folder / "main.c").read_text().partition("*/")[0], re.M)
    script = f'qnetc() {{ {sys.executable} -m qnetc "$@"; }}; ' + " && ".join(commands)
    done = subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    counts, hundredths = np.array(re.findall(r"(\d+) counts: (-?\d+)", done.stdout + done.stderr), float).T
    log = np.log(10000 * (n := np.clip(counts, 120, 3960)) / (4096 - n))
    assert len(counts) == 16
    assert np.abs(hundredths - 100 * (1 / (0.001129 + 0.000234 * log + 8.77e-8 * log**3) - 273.15)).max() < 1
    compile_in(folder, "arm-none-eabi-gcc", "-mcpu=cortex-m0", "-Os", "-ffreestanding", "-c", "thermistor.c")
    assert not compile_in(folder, "nm", "--undefined-only", "thermistor.o")


@pytest.fixture(scope="module")
def kernel():
    return qnetc.kernel(SPEC)


def test_tensors_of_codes(kernel, tmp_path):
    class Module(torch.nn.Module):
        def forward(self, a, b):
            return kernel(a, b)

    a, b, expected = torch.from_numpy(A), torch.from_numpy(B), torch.from_numpy(kernel(A, B))
    for run in (kernel, torch.compile(kernel, fullgraph=True, backend="aot_eager")):
        torch.testing.assert_close(run(a, b), expected, rtol=0, atol=0)
    with pytest.raises(qnetc.QnetcError, match="takes codes of int8, and is given float32"):
        kernel(a.float(), b)
    model = qnetc.pytorch.export(Module().eval(), (a, b), tmp_path / "m.onnx")
    np.testing.assert_array_equal(model(A, B), expected)


def test_jax_arrays_of_codes(kernel):
    y = jax.jit(kernel)(A, B)
    assert y.dtype == np.int16 and (np.asarray(y) == kernel(A, B)).all()
    with pytest.raises(qnetc.QnetcError, match="takes codes of int8"):
        jax.jit(kernel)(A.astype(np.int32), B)
