"""One use of each command and dependency. `make test-floors` repeats these with the oldest releases that we allow."""

import math
from pathlib import Path

import numpy as np
import onnx
import openpyxl
import pytest
from embedding.hosts import host, node

import qnetc

LGAMMA = "name: f\nfunction: lgamma(x)\ndomain: {x: [0.5, 100]}\ntolerance: {abs: 1e-5, rel: 1e-5}\n"
FIXTURES = Path(__file__).parent / "fixtures"


def test_a_formula_goes_through_every_command(command):
    Path("f.yaml").write_text(LGAMMA)
    onnx.save(host(node("f")), "host.onnx")
    lines = (
        "build f.yaml; verify f.onnx; inspect f.onnx; export f.onnx; embed host.onnx f.onnx -o o.onnx; verify o.onnx"
    )
    for line in lines.split(";"):
        assert command(*line.split())[0] == 0, line
    assert command("run", "f.onnx", "5", "--json")[1]["values"] == [[pytest.approx(math.log(24), abs=5e-5)]]
    assert qnetc.kernel("f.onnx")(5) == pytest.approx(math.log(24), abs=5e-5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_each_dtype_is_run(dtype):
    model = qnetc.build({"polynomial": "x^2 + 1", "domain": {"x": [0, 2]}, "dtype": dtype, "tolerance": 0.05})
    assert (y := model([1.5])).dtype.name == dtype and float(y[0]) == pytest.approx(3.25, abs=0.05)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_tables_are_read(name, tmp_path):
    rows, book = [["x", "°C"], [0, 1], [1, 3], [2, 4]], openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text("".join(f"{x},{y}\n" for x, y in rows), "cp1252")
    model = qnetc.build({"samples": str(tmp_path / name), "interpolation": "linear", "tolerance": 1e-4})
    assert np.allclose(model([0.5, 1.5]), [2, 3.5], atol=1e-4)


def test_a_stored_host_is_proved_again():
    assert qnetc.verify(FIXTURES / "embedded-format-1.onnx").verdict == "proved"


def test_a_hosts_data_is_not_read_through_a_link_out_of_its_folder(command):
    Path("in").mkdir()
    model = host(node("Mul", "x w", "a"), node("erf", "a"), shape=[600], constants={"w": [0.5] * 600})
    onnx.save(model, "in/host.onnx", save_as_external_data=True, location="weights")
    Path("in/weights").symlink_to(Path("in/weights").rename("private").absolute())
    status, _, err = command("embed", "in/host.onnx", "-o", "out.onnx")
    assert status == 2 and "leads out of the model's folder" in err


def test_an_old_converter_is_not_trusted_with_hardmax(monkeypatch):
    monkeypatch.setattr(onnx, "__version__", "1.23.2")
    with pytest.raises(qnetc.QnetcError, match="changes what a Hardmax computes"):
        qnetc.embed(host(node("erf", "x", "e"), node("Hardmax", "e", axis=0), opset=11))


@pytest.mark.parametrize("version", ["1.19.0", "1.23.1rc1"])
def test_an_old_reference_runtime_is_refused_and_refutes_nothing(version, command, monkeypatch):
    monkeypatch.setattr(onnx, "__version__", version)
    status, said, _ = command("verify", FIXTURES / "format1-formula.onnx", "--runtime", "reference", "--json")
    assert status == 2 and f"needs onnx 1.24 or later, since that of {version} fails" in said["message"]
