"""`qnetc.pytorch.export(kernels=)`: one file, with its library and without."""

import runpy

import numpy as np
import onnx
import pytest
import torch
from embedding.test_kernels import operators_run, session
from interop.examples import FOLDER
from interop.test_pytorch import Calling
from torch.nn import functional

import qnetc
from qnetc.errors import InputError
from qnetc.pytorch import export


def test_the_example_matches_eager_pytorch_with_its_library_and_without(tmp_path):
    runpy.run_path(str(FOLDER / "pytorch/with_kernels.py"))["main"](str(tmp_path))
    model = onnx.load(tmp_path / "counts.onnx")
    assert qnetc.verify(model).verdict == "proved" and operators_run(model, tmp_path) == []
    assert [name.split("_")[0] for name in operators_run(model, tmp_path, tmp_path / "counts.so")].count("lgamma") == 3


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_softplus_and_its_relatives_run_as_kernels_and_keep_their_tails(dtype, tmp_path):
    def each(x):
        return functional.softplus(x, beta=0.5), functional.logsigmoid(x), torch.logaddexp(x, 2 * x)

    x = torch.tensor([-torch.inf, -1e4, -80, -20, -1, 0, 1e-3, 3, 19, 80, 1e4, torch.inf, torch.nan], dtype=dtype)
    model = export(Calling(each).eval(), (x,), tmp_path / "m.onnx", kernels=tmp_path / "m.so").onnx
    assert len(operators_run(model, tmp_path, tmp_path / "m.so")) == 3
    rtol, atol = (2e-6, 2**-123) if dtype == torch.float32 else (2e-3, 1e-7)  # the piece's, over beta
    for run in (session(model), session(model, tmp_path / "m.so")):
        for actual, expected in zip(
            run.run(None, {model.graph.input[0].name: x.numpy()}), each(x.double()), strict=True
        ):
            np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def test_a_module_without_special_functions_gets_a_library_that_loads(tmp_path):
    x = torch.linspace(0, 1, 5)
    model = export(Calling(torch.neg).eval(), (x,), tmp_path / "m.onnx", kernels=tmp_path / "m.so").onnx
    (y,) = session(model, tmp_path / "m.so").run(None, {model.graph.input[0].name: x.numpy()})
    np.testing.assert_array_equal(y, -x.numpy())


def test_the_library_cannot_take_the_place_of_the_model(tmp_path):
    with pytest.raises(InputError, match="overwrite"):
        export(Calling(torch.lgamma).eval(), (torch.ones(3),), tmp_path / "m", kernels=tmp_path / "m")
    assert not list(tmp_path.iterdir())
