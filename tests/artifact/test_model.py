import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from scipy import special

import qnetc

ERF = {"function": "erf(x)", "domain": {"x": [-2, 2]}, "tolerance": 1e-4}


@pytest.fixture(scope="module")
def erf():
    return qnetc.build(ERF)


def test_a_loaded_model_is_proved_again(erf, tmp_path):
    erf.save(tmp_path / "erf.onnx")
    loaded = qnetc.load(tmp_path / "erf.onnx")
    assert loaded.report.verdict == "proved" and abs(loaded(0.5) - special.erf(0.5)) <= loaded.report.bound <= 1e-4


def test_an_edited_model_is_not_loaded(erf, tmp_path):
    edited = onnx.load_from_string(erf.onnx.SerializeToString())
    table = max(edited.graph.initializer, key=lambda tensor: tensor.ByteSize())
    table.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(table) + np.float32(0.01), table.name))
    onnx.save(edited, tmp_path / "edited.onnx")
    with pytest.raises(qnetc.QnetcError, match="not proved") as caught:
        qnetc.load(tmp_path / "edited.onnx")
    assert caught.value.verdict == "refuted"


def test_a_host_loads_and_travels(erf, tmp_path):
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n"]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Erf", ["x"], ["y"])], "host", [x], [y])
    host = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    qnetc.embed(host, output=tmp_path / "host.onnx", replace={"Erf": erf})
    loaded = qnetc.load(tmp_path / "host.onnx")
    assert loaded([0.5]) == pickle.loads(pickle.dumps(loaded))([0.5]) == erf(0.5)
    assert repr(loaded).endswith(": proved>")


def test_repr_gives_the_target_and_a_true_bound(erf):
    head, _, figure = repr(erf).rpartition(" ")
    assert head == "<qnetc.Model erf(x), x in [-2, 2], float32: proved within"
    assert erf.report.bound <= float(figure[:-1]) <= 1.01 * erf.report.bound


def test_models_and_kernels_travel_to_another_process(erf, tmp_path):
    x, kernel = np.linspace(-2, 2, 50, dtype=np.float32), qnetc.kernel(erf)
    (tmp_path / "job").write_bytes(pickle.dumps([(f, x, f(x)) for f in (erf, kernel)]))
    script = "import pickle, sys; print([bool((f(x) == y).all()) for f, x, y in pickle.load(open(sys.argv[1], 'rb'))])"
    root = Path(qnetc.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "job"], capture_output=True, text=True, cwd=root)
    assert done.stdout.strip() == "[True, True]", done.stderr
    assert repr(kernel).startswith("<qnetc.Kernel erf(x)")


@pytest.mark.parametrize(
    ("formula", "ends", "scales"),
    [
        ("sin(x)", [0, 6], ("linear", "linear")),
        ("exp(x)", [0, 40], ("linear", "log")),
        ("log(x)", [1e-3, 1e3], ("log", "linear")),
        ("1/x^2", [1e-3, 1e3], ("log", "log")),
        ("sinh(x)", [-30, 30], ("linear", "symlog")),
    ],
)
def test_a_plot_has_log_axes_where_the_target_needs_them(formula, ends, scales):
    model = qnetc.build(
        {"function": formula, "domain": {"x": ends}, "tolerance": {"abs": 1e-4 * ("^" not in formula), "rel": 1e-4}}
    )
    target = model.plot().axes[0]
    assert (target.get_xscale(), target.get_yscale()) == scales


@pytest.mark.parametrize("count", [2**16, 2**16 + 1, 150_001])
def test_every_point_of_a_long_array_gets_its_own_value(erf, count):
    x = np.random.default_rng(0).uniform(-2, 2, count).astype(np.float32)
    np.testing.assert_allclose(erf(x), special.erf(x.astype(float)), rtol=0, atol=erf.report.bound)
