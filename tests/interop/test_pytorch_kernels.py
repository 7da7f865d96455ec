"""`qnetc.pytorch.export(kernels=)`: one file, with its library and without."""

import runpy

import numpy as np
import onnx
import pytest
import torch
from commands.embed.test_kernels import operators_run, session
from interop.examples import FOLDER
from interop.test_pytorch import Calling

import qnetc
from qnetc.errors import InputError
from qnetc.pytorch import export


def test_the_example_matches_eager_pytorch_with_its_library_and_without(tmp_path):
    runpy.run_path(str(FOLDER / "pytorch/with_kernels.py"))["main"](str(tmp_path))
    model = onnx.load(tmp_path / "counts.onnx")
    assert qnetc.verify(model).verdict == "proved" and operators_run(model, tmp_path) == []
    assert [name.split("_")[0] for name in operators_run(model, tmp_path, tmp_path / "counts.so")].count("lgamma") == 3


def test_a_module_without_special_functions_gets_a_library_that_loads(tmp_path):
    x = torch.linspace(0, 1, 5)
    model = export(Calling(torch.neg).eval(), (x,), tmp_path / "m.onnx", kernels=tmp_path / "m.so").onnx
    (y,) = session(model, tmp_path / "m.so").run(None, {model.graph.input[0].name: x.numpy()})
    np.testing.assert_array_equal(y, -x.numpy())


def test_the_library_cannot_take_the_place_of_the_model(tmp_path):
    with pytest.raises(InputError, match="overwrite"):
        export(Calling(torch.lgamma).eval(), (torch.ones(3),), tmp_path / "m", kernels=tmp_path / "m")
    assert not list(tmp_path.iterdir())
