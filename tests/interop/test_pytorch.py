"""From PyTorch, through placeholders, to a model that matches eager PyTorch."""

import runpy

import numpy as np
import pytest
import torch
from interop.examples import FOLDER

import qnetc
from qnetc.pytorch import translation_table

# The placeholder: PyTorch's function, the formula, and a domain with the part that the plain export gets wrong.
FUNCTIONS = {
    "lgamma": (torch.special.gammaln, "lgamma(x)", 3, 50),
    "digamma": (torch.special.psi, "digamma(x)", 2, 50),
    "erfinv": (torch.erfinv, "erfinv(x)", 0.1, 0.99),
    "i0": (torch.special.i0, "i0(x)", 0, 5),
    "i0e": (torch.special.i0e, "i0e(x)", 0, 50),
    "i1": (torch.special.i1, "i1(x)", 0.5, 5),
    "i1e": (torch.special.i1e, "i1e(x)", 0.5, 50),
    "bessel_j0": (torch.special.bessel_j0, "j0(x)", 0, 2),
    "bessel_j1": (torch.special.bessel_j1, "j1(x)", 0.5, 3),
    "ndtri": (torch.special.ndtri, "ndtri(x)", 0.01, 0.4),
    "erfc": (torch.special.erfc, "erfc(x)", 3, 6),
    "erfcx": (torch.special.erfcx, "erfcx(x)", 3, 20),
    "expm1": (torch.expm1, "expm1(x)", 1e-9, 1e-7),
    "log1p": (torch.log1p, "log1p(x)", 1e-9, 1e-7),
}


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *tensors):
        return self.function(*tensors)


def export(function, *tensors, table):
    program = torch.onnx.export(Calling(function).eval(), tensors, custom_translation_table=table, verbose=False)
    return program.model_proto


def test_the_example_matches_eager_pytorch(tmp_path):
    runpy.run_path(str(FOLDER / "pytorch/poisson.py"))["main"](str(tmp_path / "poisson.onnx"))
    assert [(p.name, p.verdict) for p in qnetc.verify(tmp_path / "poisson.onnx").pieces] == [("lgamma", "proved")]


def test_without_the_table_the_export_fails():
    with pytest.raises(torch.onnx.OnnxExporterError, match="lgamma"):
        export(torch.lgamma, torch.ones(3), table=None)


def test_every_function_of_the_table():
    def each(*tensors):
        return [function(x) for (function, *_), x in zip(FUNCTIONS.values(), tensors, strict=True)]

    tensors = [torch.linspace(low, high, 99) for *_, low, high in FUNCTIONS.values()]
    specs = [
        {"name": name, "function": formula, "domain": {"x": [low, high]}, "tolerance": {"rel": 2e-6}}
        for name, (_, formula, low, high) in FUNCTIONS.items()
    ]
    model = qnetc.embed(export(each, *tensors, table=translation_table()), specs)
    assert sorted(piece.name for piece in model.report.pieces) == sorted(FUNCTIONS)
    for name, actual, expected in zip(FUNCTIONS, model(*tensors), each(*(x.double() for x in tensors)), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=2e-6, err_msg=name)


def test_a_beta_likelihood_in_float64():
    def log_likelihood(a, b, x):
        return torch.distributions.Beta(a, b, validate_args=False).log_prob(x)

    torch.manual_seed(0)
    a, b, x = (low + width * torch.rand(50, dtype=torch.float64) for low, width in ((1, 9), (1, 9), (0.1, 0.8)))
    spec = {"name": "lgamma", "function": "lgamma(x)", "domain": {"x": [1, 20]}, "tolerance": 1e-12}
    model = qnetc.embed(export(log_likelihood, a, b, x, table=translation_table("lgamma")), spec)
    np.testing.assert_allclose(model(a, b, x), log_likelihood(a, b, x), rtol=0, atol=4e-12)


def test_counts_may_be_integers_and_other_functions_can_be_left_alone():
    def function(counts):
        return torch.log1p(torch.lgamma(counts))

    counts = torch.arange(3, 40)
    model = qnetc.embed(export(function, counts, table=translation_table("lgamma")), FOLDER / "lgamma.yaml")
    np.testing.assert_allclose(model(counts), function(counts), rtol=2e-6)


def test_a_placeholder_of_ones_own():
    def function(a, b):
        return torch.onnx.ops.symbolic("qnetc::f", (a, b), dtype=a.dtype, shape=a.shape, version=1)

    a, b = torch.linspace(0, 1, 9), torch.linspace(1, 0, 9)
    spec = {"name": "f", "function": "a*exp(b)", "domain": {"a": [0, 1], "b": [0, 1]}, "tolerance": 1e-4}
    np.testing.assert_allclose(qnetc.embed(export(function, a, b, table=None), spec)(a, b), a * b.exp(), atol=1e-4)


def test_an_unknown_name_is_refused():
    with pytest.raises(qnetc.QnetcError, match="no placeholder for 'gamma'"):
        translation_table("gamma")
