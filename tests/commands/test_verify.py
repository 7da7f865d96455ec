"""`verify` on other people's models: weights beside the file, and a run of every input in place of a proof."""

import numpy as np
import onnx
import pytest
from oracles.sketch import Sketch

import qnetc

LINE = {"function": "3*x", "domain": {"x": [0, 1]}, "tolerance": 1e-5}


@pytest.fixture
def saved(tmp_path):
    g = Sketch()
    (tmp_path / "models").mkdir()
    path = tmp_path / "models" / "m.onnx"
    onnx.save(g.model(g.MatMul("x", [[3.0]])), path, save_as_external_data=True, location="m.data", size_threshold=0)
    return path


def test_weights_beside_the_model_are_read_through_a_path_only(saved):
    assert qnetc.verify(saved, LINE).verdict == "proved"
    with pytest.raises(qnetc.QnetcError, match="stored outside the model"):
        qnetc.verify(onnx.load(saved, load_external_data=False), LINE)
    saved.with_name("m.data").write_bytes(np.float32(4).tobytes())
    assert qnetc.verify(saved, LINE).verdict == "refuted"


@pytest.mark.parametrize("fault", ["missing", "short", "elsewhere"])
def test_weights_that_cannot_be_read_are_bad_input(saved, tmp_path, fault):
    data = saved.with_name("m.data")
    data.rename(tmp_path / "m.data")
    if fault == "short":
        data.write_bytes(b"12")
    if fault == "elsewhere":
        data.symlink_to(tmp_path / "m.data")
    with pytest.raises(qnetc.QnetcError) as caught:
        qnetc.verify(saved, LINE)
    assert caught.value.verdict == "error"


def test_a_model_that_held_on_every_input_is_measured():
    g = Sketch()
    model, spec = g.model(g.Tan("x")), {"function": "tan(x)", "domain": {"x": [1, 1.01]}, "tolerance": 1e-5}
    assert qnetc.verify(model, spec).verdict == "undecided"
    report = qnetc.verify(model, spec, exhaustive=True)
    assert report.verdict == "measured" and 5e-8 < report.bound == report.observed < 1e-6
    assert "Tan" in report.message and "measured" in report.assumes[-1]
    assert qnetc.verify(model, spec | {"tolerance": 0.99 * report.bound}, exhaustive=True).verdict == "refuted"
