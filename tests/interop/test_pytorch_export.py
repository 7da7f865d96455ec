"""`qnetc.pytorch.export`: one call from a module to a file that matches float64 PyTorch."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import torch
from interop.examples import FOLDER
from interop.test_pytorch import Calling
from torch import distributions, special
from torch.nn import functional

import qnetc
from qnetc import library
from qnetc.embedding import result
from qnetc.pytorch import export, translation_table
from qnetc.pytorch.operators import OPERATORS

LGAMMA = FOLDER / "lgamma.yaml"
DYNAMIC = {0: torch.export.Dim.DYNAMIC}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(path, *tensors):
    """From the file, as a user's server would."""
    session = ort.InferenceSession(path)
    return session.run(None, {x.name: t.numpy() for x, t in zip(session.get_inputs(), tensors, strict=True)})


def heads(count, shape, unit):
    """Log-densities. `unit` lies in (0, 1), and the others are positive."""
    weights, parts = torch.stack([shape, 2 * shape, shape + 1], -1), torch.stack([unit / 2, unit / 2, 1 - unit], -1)
    u, v, rho = special.ndtri(unit), special.ndtri(special.ndtr(-shape / 20)), 0.6
    return {
        "negative binomial": distributions.NegativeBinomial(shape, logits=40 * unit - 20).log_prob(count),
        "Student's t": distributions.StudentT(shape, 0.0, 2.0).log_prob(count),
        "Dirichlet": distributions.Dirichlet(weights).log_prob(parts),
        "Dirichlet's entropy": distributions.Dirichlet(weights).entropy(),
        "von Mises": distributions.VonMises(unit, shape).log_prob(2 * unit),
        "von Mises by i0e": shape * (torch.cos(unit) - 1) - torch.log(2 * torch.pi * special.i0e(shape)),
        "Gaussian copula": -(rho**2 * (u**2 + v**2) - 2 * rho * u * v) / (2 * (1 - rho**2)),
        "normal cdf": distributions.Normal(unit, shape).cdf(count),
        "probit": special.log_ndtr(-count),
        "Fisher information": torch.polygamma(1, shape),
    }


@pytest.mark.parametrize(
    ("dtype", "tolerance", "only"), [(torch.float32, 2e-6, ()), (torch.float64, 1e-12, ("Student's t", "normal cdf"))]
)
def test_likelihood_heads_match_float64_pytorch(path, dtype, tolerance, only, monkeypatch):
    def chosen(*tensors):
        return {name: head for name, head in heads(*tensors).items() if not only or name in only}

    monkeypatch.setattr(distributions.Distribution, "_validate_args", True)  # torch.compile turns it off for good
    torch.manual_seed(0)
    count, shape = (10 ** (5 * torch.rand(5000)) - 1).round(), 10 ** (4 * torch.rand(5000) - 2)
    tensors = [x.to(dtype) for x in (count, shape, torch.rand(5000).clamp(1e-6, 1 - 1e-6))]
    export(Calling(chosen).eval(), tuple(x[:4] for x in tensors), path, dynamic_shapes=[(DYNAMIC,) * 3])
    with pytest.raises(ValueError, match="constraint"):  # validation is off only while exporting
        distributions.StudentT(-1.0)
    count, shape, unit = (x.double() for x in tensors)
    # A head subtracts large terms, each of which is right only to within its own size.
    terms = {"negative binomial": torch.lgamma(count + shape).abs()}
    for actual, (name, expected) in zip(run(path, *tensors), chosen(count, shape, unit).items(), strict=True):
        size = 10 + expected.abs() + torch.lgamma(4 * shape + 1).abs() + terms.get(name, 0)
        assert ((torch.from_numpy(actual) - expected).abs() / size).max() < tolerance, name


def test_every_alias_reaches_its_placeholder():
    calls = [(getattr(special, name), name) for name in OPERATORS if name not in ("lgamma", "polygamma")]
    calls += [(getattr(torch, name), name) for name in ("lgamma", "digamma", "erfinv", "i0", "erfc", "expm1", "log1p")]
    calls += [
        (special.gammaln, "lgamma"),
        (special.psi, "digamma"),
        (lambda x: x.clone().lgamma_(), "lgamma"),
        (lambda x: torch.mvlgamma(x, 3), "lgamma"),
        (lambda x: special.multigammaln(x, 2), "lgamma"),
        (lambda x: special.xlog1py(x, x), "log1p"),
        (lambda x: torch.polygamma(0, x), "digamma"),
        (lambda x: torch.polygamma(1, x), "polygamma 1"),
        (lambda x: special.polygamma(2, x), "polygamma 2"),
    ]
    module = Calling(lambda *tensors: [call(x) for (call, _), x in zip(calls, tensors, strict=True)]).eval()
    tensors, table = tuple(torch.ones(3) for _ in calls), translation_table(*OPERATORS)
    graph = torch.onnx.export(module, tensors, custom_translation_table=table, verbose=False).model_proto.graph
    left = [" ".join([n.op_type, *(str(a.i) for a in n.attribute)]) for n in graph.node if n.domain == "qnetc"]
    assert left == [name for _, name in calls]
    assert set(OPERATORS) <= set(library.NAMES)


@pytest.mark.parametrize(("dtype", "rtol"), [(torch.float32, 1e-6), (torch.float64, 1e-14)])
def test_a_model_without_pieces_keeps_its_tails_and_small_constants(path, dtype, rtol):
    def each(x, zero):
        tails = functional.logsigmoid(x), functional.softplus(x, 2), torch.logaddexp(x, 2 * x)
        return *tails, torch.log(zero + 1e-9), zero - 1e-12, (zero + 1) * 1.000008, (zero + 1) / 1.000008

    x, zero = torch.tensor([-torch.inf, -300, -40, -18, -1, 0, 2, 18, 60, 300, torch.inf]), torch.zeros(2)
    model = export(Calling(each).eval(), tensors := (x.to(dtype), zero.to(dtype)), path)
    assert not model.report.pieces and model.report.verdict == "measured"
    onnx.checker.check_model(path, full_check=True)
    for actual, expected in zip(run(path, *tensors), each(x.double(), zero.double()), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=torch.finfo(dtype).tiny)


def test_own_pieces_win_and_stray_inputs_show(path):
    options = {"input_names": ["k"], "output_names": ["y"], "dynamic_shapes": [({0: "batch"},)], "opset_version": 18}
    model = export(Calling(lambda k: torch.lgamma(k + 1)).eval(), (torch.arange(5),), path, pieces=LGAMMA, **options)
    [y] = model.onnx.graph.output
    assert y.name == "y" and y.type.tensor_type.shape.dim[0].dim_param == "batch"
    report = qnetc.verify(path, inputs={"k": torch.tensor([0, 150])})
    assert report.verdict == "refuted" and "spans [1, 151], and so leaves the domain [0.5, 100]" in report.message


class Wide(torch.nn.Linear):
    def forward(self, x):
        return torch.lgamma(super().forward(x).abs() + 3)


@pytest.mark.parametrize("is_asked", [True, False])
def test_weights_go_to_external_data_if_asked_or_too_large(path, monkeypatch, is_asked):
    if not is_asked:
        monkeypatch.setattr(result, "MOST_BYTES_IN_ONE_FILE", 10_000)
    torch.manual_seed(0)
    module, x = Wide(300, 300).eval(), torch.randn(2, 300)
    export(module, (x,), path, pieces=[LGAMMA], external_data=is_asked)
    assert sorted(file.name for file in path.parent.iterdir()) == ["model.onnx", "model.onnx.data"]
    np.testing.assert_allclose(run(path, x)[0], module(x).detach(), rtol=1e-5)
    assert qnetc.verify(path, inputs={"x": x}).verdict == "proved"


def test_a_failure_writes_nothing(path):
    def unknown(x):
        return torch.onnx.ops.symbolic("qnetc::mine", (x,), dtype=x.dtype, shape=x.shape, version=1)

    module, args = Calling(unknown).eval(), (torch.ones(2),)
    for where, options, message in (
        (path, {}, "^no piece.*mine"),
        (path, {"dynamo": False}, "dynamo must be True"),
        (path / "deeper.onnx", {}, "folder does not exist"),
    ):
        with pytest.raises(qnetc.QnetcError, match=message):
            export(module, args, where, **options)
    assert not list(path.parent.iterdir())


def test_a_bfloat16_export_can_be_called_on_pytorchs_tensors(path):
    x = torch.tensor([-2, 1e-3, 3], dtype=torch.bfloat16)
    y = export(Calling(torch.expm1).eval(), (x,), path)(x)
    assert y.dtype.name == "bfloat16"
    np.testing.assert_allclose(y.astype(float), x.double().expm1(), rtol=2**-8)
