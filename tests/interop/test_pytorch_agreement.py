"""`export` runs the file beside the module: what is wrong is refuted, and chance and rounding are not."""

import copy
import random
import warnings

import numpy as np
import onnx
import pytest
import torch
from interop.test_pytorch import Calling
from onnxscript import opset18 as op
from torch import nn
from torch.nn import functional

import qnetc
from qnetc.errors import InputError, RefutedError
from qnetc.pytorch import export

NARROW = {"name": "lgamma", "function": "lgamma(x)", "domain": {"x": [0.5, 100]}, "tolerance": 1e-2}
CLAMPED, GUARDED = NARROW | {"outside": "clamp"}, NARROW | {"outside": "nan"}
STRAY = torch.tensor([3, 1000.0])

pytestmark = pytest.mark.filterwarnings("ignore::qnetc.QnetcWarning", "ignore:Exporting a model while it is in train")


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.onnx"


def exported(function, path, *tensors, **options):
    return export(function if isinstance(function, nn.Module) else Calling(function).eval(), tensors, path, **options)


def own_placeholder(x):
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("qnetc::own", (x,), dtype=x.dtype, shape=x.shape, version=1)
    return torch.lgamma(x)


FAULTS = {
    "clamped": (lambda x: 2 * torch.lgamma(x.abs()), CLAMPED, r"aten\.lgamma .*\.py:\d+.* 359\.\d+ for 5905"),
    "not a number": (torch.lgamma, GUARDED, r"aten\.lgamma .* nan for 5905"),
    "lost within the tolerance": (
        lambda x: torch.log(torch.erfc(torch.linspace(0, 1, 999) * x[0])),
        {"name": "erfc", "function": "erfc(x) - 1e-3", "domain": {"x": [0, 5]}, "tolerance": 1e-2},
        r"aten\.log .* nan for",
    ),
    "built in": (lambda x: torch.special.bessel_j0(1e5 * x), (), r"bessel_j0 .* nan for"),
    "the first of two": (lambda x: torch.lgamma(x) + torch.digamma(-x / 7), CLAMPED, r"at fault is aten\.lgamma"),
    "behind chance": (lambda x: torch.lgamma(x + torch.rand_like(x)) + torch.randn(2), CLAMPED, r"aten\.lgamma"),
    "before a dropout": (lambda x: functional.dropout(torch.lgamma(x).repeat(50)), CLAMPED, r"aten\.lgamma"),
    "beside a huge value": (lambda x: torch.cat([torch.lgamma(x), 1e12 * x]), CLAMPED, r"aten\.lgamma"),
    "in a comparison": (lambda x: torch.lgamma(x) > 400, CLAMPED, r"aten\.lgamma"),
    "own placeholder": (own_placeholder, CLAMPED | {"name": "own"}, "at fault is .*own"),
    "another trace": (lambda x: x + torch.onnx.is_in_onnx_export(), (), "something else while it is exported"),
}


@pytest.mark.parametrize(("function", "pieces", "message"), FAULTS.values(), ids=FAULTS)
def test_a_wrong_file_is_refuted_and_the_earlier_one_stays(function, pieces, message, path):
    exported(torch.neg, path, STRAY)
    before = path.read_bytes()
    with pytest.raises(RefutedError, match=message):
        exported(function, path, STRAY, pieces=pieces)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_a_wrong_translation_is_named_among_many_operators(path):
    network = nn.Sequential(nn.Linear(8, 32), nn.SiLU(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 2)).eval()
    table = {torch.ops.aten.tanh.default: lambda x: op.Softsign(x)}
    with pytest.raises(RefutedError, match=r"at fault is aten\.tanh"):
        exported(network, path, torch.randn(4, 8), custom_translation_table=table, output_names=["linear"])


def test_a_file_that_does_not_load_is_refuted_unless_it_is_not_verified(path):
    module, x = nn.Conv1d(1, 1, 2).double().eval(), torch.ones(1, 1, 4, dtype=torch.float64)
    with pytest.raises(RefutedError, match=r"at aten\.conv.*does not load"):
        exported(module, path, x)
    assert not path.exists()
    report = exported(module, path, x, verify=False).report
    assert path.exists() and report.verdict == "measured" and "agrees" not in report.message


def test_a_batch_norm_in_training_is_refuted_since_the_file_uses_its_running_figures(path):
    with pytest.raises(RefutedError, match=r"(?s)batch_norm.*module\.eval\(\)"):
        exported(module := nn.BatchNorm1d(3), path, torch.randn(8, 3))
    assert module.num_batches_tracked == 0 and not module.running_mean.any()


def logistic_map(x):
    for _ in range(40):
        x = 2 * torch.sigmoid(torch.logit(torch.sin(torch.pi * x) * 0.49))
    return x


def transformer():
    return nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True).eval()


RIGHT = {
    "noise": lambda: (lambda x: x + torch.rand_like(x) * torch.randn(9), torch.ones(9)),
    "dropout": lambda: (nn.Sequential(nn.Linear(4, 9), nn.Dropout(), nn.Linear(9, 2)).train(), torch.randn(5, 4)),
    "drawn indices": lambda: (lambda x: x[torch.multinomial(x, 4, True)], torch.rand(9)),
    "a draw of NumPy's": lambda: (lambda x: x + np.random.rand() + random.random(), torch.ones(3)),
    "chaos": lambda: (logistic_map, torch.rand(500)),
    "cancellation": lambda: (lambda x: (torch.tanh(x + 1e-6) - torch.tanh(x)) * 1e6, torch.randn(5000)),
    "a jump": lambda: (lambda x: torch.floor(torch.exp(torch.log(x))), torch.arange(1.0, 5000)),
    "a root near zero": lambda: (lambda x: torch.sqrt(1 - x.sin() ** 2 - x.cos() ** 2), torch.randn(5000)),
    "ties": lambda: (lambda x: torch.sort(x.round(), descending=True)[1], torch.randn(500)),
    "a long sum": lambda: (lambda x: (x.sum(), x.abs().cumsum(0), x.var()), torch.randn(200_000)),
    "a closed gate": lambda: (functional.silu, torch.linspace(-30, -10, 99)),
    "a discarded NaN": lambda: (
        lambda x: torch.where(x > 0, torch.lgamma(x), x).exp().log().floor(),
        torch.arange(-9.5, 30, 0.5),
    ),
    "NaN in both": lambda: (torch.log, torch.tensor([-1.0, 0, 1])),
    "a transformer": lambda: (transformer(), torch.randn(4, 50, 32)),
    "float16": lambda: (transformer().half(), torch.randn(4, 50, 32).half()),
    "bfloat16": lambda: (torch.lgamma, torch.linspace(0.5, 90, 999).bfloat16()),
    "fused layers": lambda: (
        nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.MaxPool2d(2)).eval(),
        torch.randn(2, 3, 32, 32),
    ),
    "a recurrence": lambda: (nn.LSTM(4, 16).eval(), torch.randn(9, 3, 4)),
    "complex numbers": lambda: (lambda x: torch.fft.rfft(x), torch.randn(4, 256)),
    "plain outputs": lambda: (lambda x: {"x": x, "none": None, "parts": x.split(2)}, torch.randn(4)),
}


@pytest.mark.parametrize("case", RIGHT.values(), ids=RIGHT)
def test_chance_and_rounding_are_no_mismatch(case, path):
    function, x = case()
    assert "agrees with the module" in exported(function, path, x).report.message


def test_a_piece_may_use_its_tolerance(path):
    x = torch.linspace(0.5, 100, 999)
    for function, piece in ((torch.lgamma, CLAMPED), (own_placeholder, CLAMPED | {"name": "own"})):
        model = exported(lambda x, f=function: torch.sin(f(x)), path, x, pieces=piece)
        assert model.report.verdict == "proved" and np.abs(model(x) - torch.lgamma(x).sin().numpy()).max() > 1e-4


def test_a_piece_is_not_refuted_by_pytorchs_own_error(path):
    """PyTorch's float64 trigamma has about ten digits."""
    x = torch.linspace(0.1, 9, 99, dtype=torch.float64)
    assert exported(lambda x: torch.polygamma(1, x), path, x).report.verdict == "proved"


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.calls = nn.Linear(3, 3), nn.Buffer(torch.zeros(()))

    def forward(self, x, *, scale):
        self.calls += 1
        return functional.dropout(self.layer(x.mul_(2)) * scale + self.calls)


def test_the_module_its_arguments_and_the_generators_stay_as_they_were(path):
    module, x = Stateful(), torch.randn(8, 3)

    def state():
        return module.state_dict(), x, torch.get_rng_state(), np.random.get_state()[1:3], random.getstate()[1]

    before, weight = copy.deepcopy(state()), module.layer.weight
    export(module, (x,), path, kwargs={"scale": torch.tensor(2.0)})
    torch.testing.assert_close(state(), before, rtol=0, atol=0)
    assert module.training and module.layer.weight is weight


@pytest.mark.parametrize(
    "options",
    [{"export_params": False, "keep_initializers_as_inputs": True}, {"optimize": False}, {"opset_version": 23}],
    ids=str,
)
def test_the_exporters_options_are_checked_too(options, path):
    report = exported(transformer(), path, torch.randn(2, 5, 32), **options).report
    assert report.verdict == "measured" and "agrees" in report.message


def test_an_exported_program_is_checked_as_its_module(path):
    with pytest.raises(RefutedError, match=r"aten\.lgamma"):
        export(torch.export.export(Calling(torch.lgamma), (STRAY,)), (), path, pieces=CLAMPED)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_standard_operators_are_replaced_by_built_in_names(dtype, path):
    model = exported(torch.erf, path, torch.linspace(-3, 3, 9, dtype=dtype), replace={"Erf": "erf"})
    assert [piece.name for piece in model.report.pieces] == ["erf"]
    assert "Erf" not in {node.op_type for node in onnx.load(path).graph.node}


def test_a_replacement_that_is_another_function_is_refuted(path):
    with pytest.raises(RefutedError, match=r"aten\.sigmoid .* through the piece erf "):
        exported(torch.sigmoid, path, torch.ones(3), replace={"Sigmoid": "erf"})


def test_a_piece_that_ends_before_its_operator_is_a_warning(path):
    with pytest.warns(qnetc.QnetcWarning, match=r"bessel_j0 covers only \[-4e\+06, 4e\+06\]"):
        exported(torch.special.bessel_j0, path, STRAY)
    with warnings.catch_warnings():
        warnings.simplefilter("error", qnetc.QnetcWarning)
        exported(torch.log1p, path, STRAY)


def test_an_unused_piece_and_a_missing_operator_are_errors(path):
    with pytest.raises(InputError, match="lgamma is never used"):
        exported(torch.neg, path, STRAY, pieces=CLAMPED)
    with pytest.raises(
        InputError,
        match=r"(?s)write \w+\.special_laguerre_polynomial_l in ONNX.*pieces for lgamma.*torch\.onnx\.ops\.symbolic",
    ):
        exported(lambda x: torch.special.laguerre_polynomial_l(x, x), path, STRAY)
    assert not path.exists()
