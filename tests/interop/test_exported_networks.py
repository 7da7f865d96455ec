"""Networks as PyTorch's two exporters and skl2onnx write them get a bound near their true error."""

import io

import numpy as np
import onnx
import pytest
import torch
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from torch import nn

import qnetc
from qnetc.runtime.sessions import onnxruntime_runner

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::DeprecationWarning")
GRID = np.stack(np.meshgrid(*[np.linspace(0, 1, 101, dtype=np.float32)] * 2), axis=-1).reshape(-1, 2)
MEAN, DEVIATION = torch.tensor([0.5, 0.48]), torch.tensor([0.29, 0.3])
TRUTH = GRID.astype(float).prod(axis=1)


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


# Each with the operator whose accuracy its proof must assume.
ACTIVATIONS = {
    "relu": (nn.ReLU(), None),
    "leaky": (nn.LeakyReLU(0.1), None),
    "tanh": (nn.Tanh(), "Tanh"),
    "sigmoid": (nn.Sigmoid(), "Sigmoid"),
    "silu": (nn.SiLU(), "Sigmoid"),
    "gelu": (nn.GELU(), "Gelu"),
    "gelu_tanh": (nn.GELU("tanh"), "Gelu with the tanh"),
    "softplus": (nn.Softplus(), "Softplus"),
    "mish": (Calling(lambda x: x * torch.tanh(nn.functional.softplus(x))), "Softplus"),
    "own_mish": (nn.Mish(), "Softplus"),
    "elu": (nn.ELU(), "in Elu"),
    "selu": (nn.SELU(), "in Elu"),
    "prelu": (nn.PReLU(), None),
    "hard_sigmoid": (nn.Hardsigmoid(), None),
    "hard_swish": (nn.Hardswish(), None),
    "waves": (Calling(lambda x: torch.sin(3 * x) + torch.cos(x)), "Cos"),
    "gaussian": (Calling(lambda x: torch.exp(-(x**2))), "Exp"),
    "algebraic": (Calling(lambda x: x / torch.sqrt(1 + x * x) + 1 / (2 + x * x)), None),
    "logarithm": (Calling(lambda x: torch.log(2 + torch.erf(x))), "Log"),
}


def require_tight_bound(model, assumed):
    error = np.abs(onnxruntime_runner(model)(GRID).ravel() - TRUTH).max()
    report = qnetc.verify(model, {"function": "a*b", "domain": {"a": [0, 1], "b": [0, 1]}, "tolerance": 1.5 * error})
    assert report.verdict == "proved", report.message
    assert error <= report.bound
    assert assumed is None or any(line.startswith(assumed) for line in report.assumes)


def network(activation, mean=MEAN, deviation=DEVIATION):
    """Its last layer is fitted by least squares."""
    torch.manual_seed(0)
    standardize = Calling(lambda x: (x - mean) / deviation)
    net = nn.Sequential(standardize, nn.Linear(2, 12), activation, nn.Linear(12, 12), activation, nn.Linear(12, 1))
    with torch.no_grad():
        features = np.column_stack([net[:-1](torch.from_numpy(GRID)).numpy(), np.ones(len(GRID))])
        solution = torch.from_numpy(np.linalg.lstsq(features, TRUTH, rcond=1e-3)[0])
        net[-1].weight[0], net[-1].bias[0] = solution[:-1], solution[-1]
    return net.eval()


def export(net, dynamo, **options):
    example = (torch.zeros(3, 2),)
    if dynamo:
        return torch.onnx.export(net, example, dynamic_shapes=({0: "n"},), verbose=False, **options).model_proto
    file, axes = io.BytesIO(), {"x": {0: "n"}, "y": {0: "n"}}
    names = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(net, example, file, dynamo=False, dynamic_axes=axes, **names, **options)
    return onnx.load_from_string(file.getvalue())


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_pytorch(name, dynamo):
    activation, assumed = ACTIVATIONS[name]
    require_tight_bound(export(network(activation), dynamo), assumed)


@pytest.mark.parametrize(("name", "assumed"), [("gelu", "Erf"), ("gelu_tanh", "Tanh")])
def test_pytorch_writes_gelu_out_before_opset_20(name, assumed):
    net = network(ACTIVATIONS[name][0], mean=0.5, deviation=0.29)  # single numbers, on both sides of a Gemm
    require_tight_bound(export(net, dynamo=False, opset_version=17), assumed)


@pytest.mark.parametrize(
    ("scaler", "activation", "assumed"),
    [
        (StandardScaler, "relu", None),
        (StandardScaler, "tanh", "Tanh"),
        (StandardScaler, "logistic", "Sigmoid"),
        (MinMaxScaler, "tanh", "Tanh"),
    ],
)
def test_scikit_learn(scaler, activation, assumed):
    regressor = MLPRegressor(hidden_layer_sizes=(12, 12), activation=activation, solver="lbfgs", random_state=0)
    pipeline = make_pipeline(scaler(), regressor).fit(GRID[::17], TRUTH[::17])
    require_tight_bound(to_onnx(pipeline, GRID[:1]), assumed)
