import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from oracles.exported import WARNINGS, compile_in

import qnetc

EXAMPLE = Path(__file__).parents[2] / "examples" / "c"
FIXTURES = Path(__file__).parents[1] / "fixtures"
CUBE = {"polynomial": "x^3 - 0.3*x", "domain": {"x": [0, 2]}, "tolerance": 1e-5}


def test_the_example_reads_a_thermistor(command):
    assert command("build", EXAMPLE / "thermistor.yaml")[0] == 0
    status, report, _ = command("export", "thermistor.onnx", "--json")
    assert (status, report["verdict"]) == (0, "proved")
    shutil.copy(EXAMPLE / "main.c", ".")
    compile_in(".", "cc", "-std=c99", "-Os", *WARNINGS, "main.c", "thermistor.c", "-o", "thermometer")
    counts = np.arange(120, 3964)
    lines = compile_in(".", "./thermometer", *map(str, counts)).splitlines()
    log = np.log(10000 * counts / (4096 - counts))
    errors = [float(line.split()[2]) for line in lines] - (1 / (0.001129 + 0.000234 * log + 8.77e-8 * log**3) - 273.15)
    assert np.abs(errors).max() < report["bound"] + 0.00051  # with the rounding to three decimals
    assert subprocess.run(["./thermometer", "119"], capture_output=True).returncode == 1
    head = Path("thermistor.h").read_text().partition("*/")[0]
    assert all(text in head for text in ("8.77e-8*log(r)^3", "[300, 300000]", "of the tolerance", "IEEE 754 float32"))


def test_two_exports_share_a_program_whatever_their_names(command):
    pair = {"polynomial": {"double": "int*y", "x": "int - y"}, "domain": {"int": [0, 4], "y": [0, 4]}}
    qnetc.build({**pair, "name": "a */ b", "dtype": "float64"}, "a.onnx", lowering="layers")
    qnetc.build({**CUBE, "name": "cube", "dtype": "bfloat16", "tolerance": 0.05}, "b.onnx")
    assert "named qnetc_a_b" in command("export", "a.onnx")[1]
    assert all(text in Path("a.h").read_text() for text in ("x0=int, x1=y", "y[0]=double, y[1]=x"))
    assert "bit patterns" in command("export", "b.onnx")[1]
    body = "double y[2]; qnetc_a_b(3, 2, y); return y[0] * 100 + y[1] + qnetc_cube(0x3f80);"
    Path("both.c").write_text(f'#include "a.h"\n#include "b.h"\n#include "a.h"\ndouble both(void) {{ {body} }}\n')
    compile_in(".", "cc", "-std=c99", *WARNINGS, "-shared", "-fPIC", "a.c", "b.c", "both.c", "-o", "both.so")
    both = ctypes.CFUNCTYPE(ctypes.c_double)(("both", ctypes.CDLL(Path("both.so").resolve())))
    assert both() == pytest.approx(601 + 0x3F33)  # the bfloat16 next to 0.7


def test_a_damaged_model_leaves_earlier_files_alone(command):
    model = qnetc.build(CUBE).onnx
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * np.float32(1.5), tensor.name))
    onnx.save(model, "f.onnx")
    Path("f.c").write_text(earlier := "/* f, with a proved error bound. Written by qnetc; an edit voids it. */")
    status, report, _ = command("export", "f.onnx", "--json")
    assert (status, report["verdict"]) == (1, "refuted") and "nothing was written" in report["message"]
    assert Path("f.c").read_text() == earlier and not Path("f.h").exists()


@pytest.mark.parametrize(
    ("output", "cause"),
    [("f.h", "must end in"), ("link.c", "overwrite an input"), ("folder.c", "is a folder"), ("no/f.c", "not exist")],
)
def test_both_files_are_written_or_neither(output, cause, command):
    shutil.copy(min(FIXTURES.glob("format1-*.onnx")), "f.onnx")
    Path("link.h").symlink_to("f.onnx")
    Path("folder.h").mkdir()
    status, report, _ = command("export", "f.onnx", "-o", output, "--json")
    assert status == 2 and cause in report["message"] and not Path(output).exists()


def test_a_host_is_told_what_can_be_exported(command):
    model = qnetc.build(CUBE).onnx
    model.metadata_props[0].key = "qnetc.piece.0"
    onnx.save(model, "host.onnx")
    status, report, _ = command("export", "host.onnx", "--json")
    assert status == 2 and "only a single function can be exported" in report["message"]


def test_the_head_states_the_defaults_and_no_tolerance_that_nobody_gave(command):
    qnetc.build({"function": "exp(x)", "domain": {"x": [0, 1]}}, "f.onnx")
    assert command("export", "f.onnx")[0] == 0
    for name in ("f.c", "f.h"):
        head = Path(name).read_text().partition("*/")[0]
        assert " * aim " in head and "beyond the domain give NaN" in head and "tolerance" not in head
