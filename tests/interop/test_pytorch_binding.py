"""A user's piece stands for the pointwise PyTorch operator of its name."""

import pytest
import torch

import qnetc.pytorch
from qnetc.errors import InputError

HYPOT = {
    "name": "hypot",
    "function": "hypot(x, y)",
    "domain": {"x": [-1e19, 1e19], "y": [-1e19, 1e19]},
    "tolerance": {"rel": 5e-7, "abs": 1e-18},
}
SQUARE = {"domain": {"a": [1, 3], "x": [1, 3]}, "tolerance": 1e-4}


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, a, b):
        return self.function(a, b)


@pytest.mark.parametrize(
    ("function", "piece", "scale"),
    [
        (torch.hypot, HYPOT, 1e18),
        (torch.special.gammainc, {"name": "igamma", "function": "gammainc(a, x)", **SQUARE}, 1),
        (lambda a, b: torch.special.xlog1py(2, b) + a, {"name": "xlog1py", "function": "a*log1p(x)", **SQUARE}, 1),
        (lambda a, b: torch.tan(a / 3) * b, {"name": "tan", "function": "tan(x)", "domain": {"x": [0, 1.2]}}, 1),
    ],
)
def test_a_piece_binds_by_its_name(tmp_path, function, piece, scale):
    a, b = scale * torch.linspace(1, 3, 5)[:, None], scale * torch.linspace(1.5, 2.5, 3)
    model = qnetc.pytorch.export(Calling(function).eval(), (a, b), tmp_path / "m.onnx", pieces=[piece])
    assert [(own.name, own.verdict) for own in model.report.pieces] == [(piece["name"], "proved")]
    torch.testing.assert_close(torch.tensor(model(a.numpy(), b.numpy())), function(a, b), rtol=1e-5, atol=1e-4)


def test_an_option_that_the_piece_cannot_know_is_refused(tmp_path):
    module, x = Calling(lambda a, b: torch.nn.functional.softplus(a, beta=2) + b).eval(), torch.ones(3)
    piece = {"name": "softplus", "function": "log1p(exp(x))", "domain": {"x": [-5, 5]}}
    with pytest.raises(InputError, match="default `beta`"):
        qnetc.pytorch.export(module, (x, x + 1), tmp_path / "m.onnx", pieces=[piece])


@pytest.mark.parametrize("name", ["igammac", "zeta"])
def test_operators_of_two_operands_have_pieces_that_say_where_they_end(tmp_path, name):
    function = {"igammac": torch.special.gammaincc, "zeta": torch.special.zeta}[name]
    a, b = torch.linspace(1.125, 10, 30)[:, None], torch.linspace(0.5, 40, 50)
    with pytest.warns(qnetc.QnetcWarning, match=f"{name} covers only"):
        model = qnetc.pytorch.export(Calling(function).eval(), (a, b), tmp_path / "m.onnx")
    assert [(own.name, own.verdict) for own in model.report.pieces] == [(name, "proved")]
    y = torch.tensor(model(a.numpy(), b.numpy()))
    torch.testing.assert_close(y.double(), function(a.double(), b.double()), rtol=1e-5, atol=1e-5)
    assert torch.tensor(model(a.numpy() + 100, b.numpy())).isnan().all()
