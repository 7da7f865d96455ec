"""The mended translations, exported on harmless inputs and run on tiny, huge and special ones, against float64."""

import mpmath
import numpy as np
import onnx
import pytest
import torch
from interop.test_pytorch import Calling
from interop.test_pytorch_export import DYNAMIC, run
from torch import distributions, special
from torch.nn import functional

from qnetc.pytorch import export

DTYPES = [torch.float32, torch.float64]
NAMES = (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "sin", "tan", "log2", "log10", "sigmoid", "sign"),
    *("signbit", "logit", "deg2rad", "rad2deg", "angle", "isinf", "isposinf", "isneginf", "erf"),
)
ACTIVATIONS = ("elu", "selu", "celu", "mish", "softplus", "logsigmoid", "hardsigmoid", "leaky_relu", "rrelu")
OF_ONE = {
    **{name: getattr(torch, name) for name in NAMES},
    **{name: getattr(functional, name) for name in ACTIVATIONS},
    "special.erf": special.erf,
    "elu with alpha": lambda x: functional.elu(x, 0.1),
    "prelu": lambda x: functional.prelu(x, x.new_tensor([0.1])),
    "hardtanh": lambda x: functional.hardtanh(x, -0.1, 0.3),
    "logit with eps": lambda x: torch.logit(x, 2.0**-10),
    "clamp": lambda x: x.clamp(0.1, 0.3),
    "clamp from below": lambda x: x.clamp(min=0.1),
    "clamp from above": lambda x: x.clamp_max(0.1),
    "masked_fill": lambda x: x.masked_fill(x > 1, 0.1),
    "full_like": lambda x: torch.full_like(x, 0.1),
    "arange": lambda x: torch.arange(0.1, len(x), 1, dtype=x.dtype),
    "geometric": lambda x: distributions.Geometric(logits=-x.nan_to_num().abs().clamp(max=80)).log_prob(
        x.new_tensor(3)
    ),
}
OF_TWO = {
    **{name: getattr(torch, name) for name in ["atan2", "hypot", "xlogy", "copysign", "heaviside", "fmax", "fmin"]},
    "alpha": lambda x, y: torch.add(x.abs(), y.abs(), alpha=0.1),
    "addcdiv": lambda x, y: torch.addcdiv(x.abs(), x.abs(), y.abs() + 1, value=0.1),
}
LOGARITHMS = {  # these are right to an ulp of 1 near their zeros
    "logaddexp2": torch.logaddexp2,
    "logsumexp": lambda x, y: torch.stack([x, y]).logsumexp(0),
    "logcumsumexp": lambda x, y: torch.stack([x, y, x], -1).logcumsumexp(-1),
    "log_softmax": lambda x, y: torch.stack([x, y]).clamp(-1e30, 1e30).log_softmax(0),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def signed(dtype, *sizes):
    sizes = np.r_[0, np.inf, *sizes]
    return torch.tensor(np.r_[sizes, -sizes, np.nan]).to(dtype)


def results(functions, path, *tensors, **options):
    """Pairs of the file's result and that of float64 PyTorch, by name."""
    module = Calling(lambda *xs: [function(*xs) for function in functions.values()]).eval()
    export(module, tuple(torch.full_like(x, 0.5) for x in tensors), path, **options)
    pairs = zip(run(path, *tensors), module(*(x.double() for x in tensors)), strict=True)
    return {name: (y, f.to(torch.from_numpy(y).dtype)) for name, (y, f) in zip(functions, pairs, strict=True)}


def assert_close(pairs, dtype, absolute=0.0):
    tolerance = 2e-6 if dtype == torch.float32 else 2e-13
    for name, (actual, expected) in pairs.items():
        atol = absolute * tolerance + 8 * torch.finfo(dtype).tiny
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=atol, err_msg=name)


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_one_tensor_over_the_whole_line(dtype, path):
    info = torch.finfo(dtype)
    near = [1 - info.eps, 1, 1 + info.eps, 18, 88, 89, 200, 709, 710, *(np.pi / 2 * np.arange(1, 50))]
    x = signed(dtype, np.geomspace(4 * info.tiny, info.max / 2, 301), np.linspace(0.05, 2.8, 20), near)
    pairs = results(OF_ONE, path, x)
    assert_close({"logit": pairs.pop("logit"), "logit with eps": pairs.pop("logit with eps")}, dtype, absolute=1)
    assert_close(pairs, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_two_tensors_over_the_whole_plane(dtype, path):
    sizes = signed(
        dtype, 4 * torch.finfo(dtype).tiny, 1e-20, 0.1, 1, 3, 120, 200, 2000, 1e20, torch.finfo(dtype).max / 4
    )
    pairs = results(OF_TWO | LOGARITHMS, path, *torch.cartesian_prod(sizes, sizes).T.contiguous())
    assert_close({name: pairs.pop(name) for name in LOGARITHMS}, dtype, absolute=1)
    assert_close(pairs, dtype)


def test_float64_where_pytorch_itself_overflows_or_cancels(path):
    exact = {
        "sinh": (torch.sinh, mpmath.sinh),
        "cosh": (torch.cosh, mpmath.cosh),
        "sinc": (torch.sinc, mpmath.sincpi),
        "gelu": (functional.gelu, lambda x: x * mpmath.ncdf(x)),
        "hardswish": (functional.hardswish, lambda x: x * min(max(x + 3, 0), 6) / 6),
    }
    x = signed(torch.float64, 1e-300, 1e-9, 0.1, 1, 3 - 1e-9, 8, 30.5, 710.3)
    x = x[x.isfinite()]
    pairs = results({name: function for name, (function, _) in exact.items()}, path, x)
    with mpmath.workdps(40):
        truths = {name: [float(f(mpmath.mpf(v))) for v in x.tolist()] for name, (_, f) in exact.items()}
    assert_close({name: (pairs[name][0], truths[name]) for name in exact}, torch.float64)


@pytest.mark.parametrize("dtype", [*DTYPES, torch.int64])
def test_quotients_and_remainders_are_exact(dtype, path):
    def each(x, y):
        return x % y, x // y, x // 2.5, torch.div(x, y, rounding_mode="floor"), torch.div(x, y, rounding_mode="trunc")

    x, y = ([1, 1e9, -7, 7, -1e-9], [0.1, 0.3, 2, -2, 3]) if dtype in DTYPES else ([2**40 + 1, -(2**24) - 1], [3, 2])
    x, y = torch.tensor(x, dtype=dtype), torch.tensor(y, dtype=dtype)
    export(Calling(each).eval(), (torch.ones_like(x), torch.ones_like(y)), path)
    for actual, expected in zip(run(path, x, y), each(x, y), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_logcumsumexp_along_an_axis_of_any_length(path):
    export(Calling(lambda x: x.logcumsumexp(1)).eval(), (torch.ones(2, 3),), path, dynamic_shapes=[({1: DYNAMIC[0]},)])
    for length in (1, 2, 5, 64, 1000):
        x = torch.stack([torch.linspace(-5000, 5000, length), torch.linspace(0, -50 * length, length)])
        np.testing.assert_allclose(run(path, x)[0], x.double().logcumsumexp(1), rtol=2e-6, atol=2**-126)


@pytest.mark.parametrize("dtype", DTYPES)
def test_operators_along_an_axis(dtype, path):
    torch.manual_seed(0)
    x, labels, weight = torch.randn(5, 3, 4, dtype=dtype), torch.randint(3, (5, 4)), torch.rand(3, dtype=dtype)
    labels[0, 0] = -100

    def entropy(target, **options):
        return lambda x: functional.cross_entropy(x, target(x), weight.to(x.dtype), **options)

    functions = {
        f"{name}, {reduction}, {smoothing}": entropy(target, reduction=reduction, label_smoothing=smoothing)
        for name, target in (("labels", lambda x: labels), ("probabilities", lambda x: x.flip(0).softmax(1)))
        for reduction, smoothing in (("none", 0.1), ("mean", 0.1), ("sum", 0.1), ("mean", 0.0))
    }
    functions |= {
        "one row": lambda x: functional.cross_entropy(x[0, 0], labels[1, 1], label_smoothing=0.1),
        "norm": lambda x: torch.linalg.vector_norm(x, 1.3, dim=1),
        "layer_norm": lambda x: functional.layer_norm(x / 1000, (4,), x[0, 0], x[0, 1]),
        "addmm": lambda x: torch.addmm(x[0, :, :3], x[1], x[2].T, beta=0.1, alpha=0.3),
        "addmv": lambda x: torch.addmv(x[0, :, 0], x[1], x[2, 0], beta=0.1, alpha=0.3),
        "addr": lambda x: torch.addr(x[0], x[1, :, 0], x[2, 0], beta=0.1, alpha=0.3),
        "baddbmm": lambda x: torch.baddbmm(x[..., :3], x, x.mT, beta=0.1, alpha=0.3),
        "addbmm": lambda x: torch.addbmm(x[0, :, :3], x, x.mT, beta=0.1, alpha=0.3),
    }
    assert_close(results(functions, path, x), dtype, absolute=1)


GATES = {
    "silu": (lambda x, y: functional.silu(x), 1),
    "glu": (lambda x, y: functional.glu(torch.cat([x, y])), 1),
    "a gate before a product of matrices": (lambda x, y: torch.log((y * x.sigmoid()) @ y), 1),
    "an output": (lambda x, y: x.sigmoid(), 0),
    "a scale": (lambda x, y: 1e9 * x.sigmoid(), 0),
    "a logarithm of the product": (lambda x, y: torch.log((y * x.sigmoid()).sum()), 0),
    "a divisor": (lambda x, y: y / functional.silu(x), 0),
    "two probabilities": (lambda x, y: x.sigmoid() * y.sigmoid(), 0),
}


@pytest.mark.parametrize(("function", "count"), GATES.values(), ids=GATES)
def test_only_a_gate_keeps_onnxruntimes_sigmoid(function, count, path):
    export(Calling(function).eval(), (torch.ones(4), torch.ones(4)), path)
    operators = [node.op_type for node in onnx.load(path).graph.node]
    assert operators.count("Sigmoid") == count and ("Exp" in operators) == (not count)
