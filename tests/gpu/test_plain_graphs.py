"""CUDA: that it has a kernel for all that we emit, and, where there is a GPU, that the bounds hold on it."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from embedding.hosts import BALL, EXP, PAIR, embedded, exp_piece, host, node

import qnetc
from qnetc.errors import InputError
from qnetc.runtime.sessions import onnxruntime_runner, open_session

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
FLOATS = {"FLOAT", "DOUBLE"}
NUMBERS = {*FLOATS, "INT32", "INT64"}
# The types of the data operand at opset 17, among ours. From the CUDAExecutionProvider section of onnxruntime's
# docs/OperatorKernels.md at commit 008eeb96.
KERNELS = {
    "Clip": {*FLOATS, "INT64"},
    **dict.fromkeys(("MatMul", "Gemm", "Relu", "Sigmoid", "Sum"), FLOATS),
    **dict.fromkeys(("Div", "Sqrt", "Round"), FLOATS),  # from the provider's own registrations
    **dict.fromkeys(("Add", "Sub", "Mul", "Neg", "Abs", "Min", "Max", "ReduceSum", "Where"), NUMBERS),
    **dict.fromkeys(("Less", "LessOrEqual", "Greater", "GreaterOrEqual"), NUMBERS),
    **dict.fromkeys(("And", "Or", "Not"), {"BOOL"}),
    **dict.fromkeys(("Cast", "Concat", "Expand", "Gather", "GatherElements", "Identity"), {*NUMBERS, "BOOL"}),
    **dict.fromkeys(("Reshape", "Shape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"), {*NUMBERS, "BOOL"}),
}
VARIANTS = {
    "nan": (EXP | {"outside": "nan"}, "fast"),
    "jump": (EXP | {"function": "Piecewise((x, x <= 0), (2 + x, True))", "outside": "extrapolate"}, "fast"),
    "decades": (EXP | {"function": "log(x)", "domain": {"x": [1e-9, 1e9]}, "tolerance": 1e-4}, "fast"),
    "wide radial": (BALL | {"dimension": 16, "tolerance": 1e-4}, "fast"),
    "radial layers": (BALL | {"radial": "(1 - r^2)^2", "domain": {"r": [0, 1]}}, "layers"),
    "clamped layers": (PAIR | {"outside": "clamp"}, "layers"),
}

built = cache(qnetc.build)


def require_kernels(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info)}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    used = {(n.op_type, onnx.TensorProto.DataType.Name(types[n.input[n.op_type == "Where"]])) for n in graph.node}
    assert not {(op, kind) for op, kind in used if kind not in KERNELS.get(op, ())}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_have_kernels(path):
    require_kernels(built(path).onnx)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("spec", "lowering"), VARIANTS.values(), ids=VARIANTS)
def test_other_graphs_have_kernels(spec, lowering, dtype):
    require_kernels(qnetc.build({"dtype": dtype} | spec, lowering=lowering).onnx)


def test_the_wiring_of_a_piece_has_kernels():
    require_kernels(embedded(host(node("f", "x x", "y v")), PAIR).onnx)
    require_kernels(qnetc.embed(host(shape=None), BALL).onnx)


@pytest.mark.parametrize("raises", [False, True], ids=["falls back", "raises"])
def test_a_provider_that_does_not_start_is_named_as_the_cause(monkeypatch, raises):
    """The GPU wheel lists CUDA even where its libraries are missing."""
    real = ort.InferenceSession

    def without_libraries(model, options, providers, **others):
        if raises:
            raise RuntimeError("libcublasLt.so is missing")
        return real(model, options, ["CPUExecutionProvider"], **others)

    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])
    monkeypatch.setattr(ort, "preload_dlls", lambda: None)
    monkeypatch.setattr(ort, "InferenceSession", without_libraries)
    with pytest.raises(InputError, match="CUDA provider did not start") as caught:
        open_session(exp_piece().onnx, "cuda")
    assert "driver" in caught.value.hint


@pytest.fixture(scope="module")
def provider():
    """The probe is no graph of ours, so a missing kernel fails a test and does not skip it."""
    probe = host(node("Neg"))
    del probe.opset_import[1]
    try:
        open_session(probe, "cuda")
    except InputError as error:
        pytest.skip(f"no GPU to run on: {error.cause}")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_on_a_gpu(provider, path):
    model = built(path)
    assert qnetc.verify(model, provider="cuda").verdict == "proved"
    x = np.tile(model.report.worst_input, (4, 1))
    x[:3, 0] = np.nan, np.inf, -np.inf
    x = x.astype(onnx.helper.tensor_dtype_to_np_dtype(model.onnx.graph.input[0].type.tensor_type.elem_type))
    y = onnxruntime_runner(model.onnx, "cuda")(x)
    assert np.isnan(y[0]).all() and np.isfinite(y[3]).all()


@pytest.mark.parametrize(("spec", "lowering"), VARIANTS.values(), ids=VARIANTS)
def test_other_graphs_on_a_gpu(provider, spec, lowering):
    assert qnetc.verify(qnetc.build(spec, lowering=lowering), provider="cuda").verdict == "proved"


def test_an_embedded_piece_on_a_gpu(provider):
    assert qnetc.verify(embedded(host(), exp_piece()), provider="cuda").verdict == "proved"
