"""A model as a function on arrays, in onnxruntime."""

import ctypes
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from qnetc.core.notes import note
from qnetc.core.numerics.formats import EDGE_FORMATS
from qnetc.errors import InputError
from qnetc.scratch import scratch_folder

Runner = Callable[[np.ndarray], np.ndarray]  # from [batch, inputs] to [batch, outputs]
Call = Callable[[dict[str, np.ndarray]], Sequence[np.ndarray]]  # from named inputs to the outputs in order
_BFLOAT16 = onnx.TensorProto.BFLOAT16
_HALVES: dict[int, type] = {
    onnx.TensorProto.FLOAT16: EDGE_FORMATS["float16"].dtype,
    _BFLOAT16: EDGE_FORMATS["bfloat16"].dtype,
}
PROVIDERS = ("cpu", "cuda")
_CUDA = "CUDAExecutionProvider"
_WITHOUT_A_PASS = ("Constant", "Identity", "Reshape", "Shape", "Squeeze", "Unsqueeze")
_NO_CUDA = "the CUDA provider did not start, and qnetc will not run on the CPU instead"
_GPU_HINT = (
    "with an NVIDIA GPU and a driver for the wheel's CUDA (580 or later for CUDA 13): "
    "pip uninstall -y onnxruntime && pip install 'onnxruntime-gpu[cuda,cudnn]'"
)


def require_provider(provider: str) -> None:
    if provider not in PROVIDERS:
        raise InputError(f"unknown provider '{provider}'", hint=f"use one of {', '.join(PROVIDERS)}")


def note_cost_on_cuda(name: str, nodes: Iterable[onnx.NodeProto]) -> None:
    """Of a plain graph."""
    passes = sum(node.op_type not in _WITHOUT_A_PASS for node in nodes)
    cost = f"on CUDA, the plain graph of {name} makes {passes} passes over memory, where a kernel makes one"
    note(f"{cost}; `embed --kernels LIB --provider cuda` gives onnxruntime the kernel")


def open_session(
    model: onnx.ModelProto,
    provider: str = "cpu",
    threads: int = 0,
    optimize: bool = True,
    save_to: Path | None = None,
    library: Path | None = None,
) -> ort.InferenceSession:
    """With onnxruntime's defaults, as users load a model. `threads` of 0 leaves the number to onnxruntime."""
    require_provider(provider)
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if not optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if save_to:
        options.optimized_model_filepath = str(save_to)
    providers: list[object] = ["CPUExecutionProvider"]
    if provider == "cuda":
        if _CUDA not in ort.get_available_providers():
            raise InputError("this onnxruntime has no CUDA provider", hint=_GPU_HINT)
        with redirect_stdout(sys.stderr):  # it prints what it misses
            ort.preload_dlls()  # finds the CUDA libraries that pip installed
        providers = [(_CUDA, {"use_tf32": "0"})]
        _require_cuda(providers)
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        if library:
            options.register_custom_ops_library(str(library.absolute()))
        session = ort.InferenceSession(model.SerializeToString(), options, providers, enable_fallback=False)
    except Exception as error:  # onnxruntime's exceptions share no base of their own
        where = "with the CUDA provider alone" if provider == "cuda" else "in onnxruntime"
        raise InputError(f"the model does not load {where}: {error}") from None
    if provider == "cuda" and _CUDA not in session.get_providers():
        raise InputError(_NO_CUDA, hint=_GPU_HINT)
    return session


def _require_cuda(providers: list[object]) -> None:
    """Tried on a graph of one node, since without CUDA's libraries onnxruntime blames the nodes of the real one."""
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Neg", ["x"], ["y"])], "probe", [x], [y])
    probe = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    try:
        started = ort.InferenceSession(
            probe.SerializeToString(), None, providers, enable_fallback=False
        ).get_providers()
    except Exception as error:
        raise InputError(f"{_NO_CUDA}: {error}", hint=_GPU_HINT) from None
    if _CUDA not in started:
        raise InputError(_NO_CUDA, hint=_GPU_HINT)


def optimized_model(model: onnx.ModelProto, provider: str = "cpu") -> onnx.ModelProto:
    """The graph that a default session really runs."""
    with scratch_folder() as folder:
        path = folder / "optimized.onnx"
        open_session(model, provider, threads=1, save_to=path)
        return onnx.load(path, load_external_data=False)


def onnxruntime_runner(
    model: onnx.ModelProto, provider: str = "cpu", threads: int = 0, optimize: bool = True
) -> Runner:
    session = open_session(model, provider, threads, optimize)
    if _BFLOAT16 in {value.type.tensor_type.elem_type for value in (*fed_inputs(model), *model.graph.output)}:
        return by_columns(model, lambda feeds: run_on_arrays(session, feeds))
    return by_columns(model, lambda feeds: session.run(None, feeds))


def run_on_arrays(
    session: ort.InferenceSession, feeds: Mapping[str, np.ndarray], outputs: Sequence[str] | None = None
) -> list[np.ndarray]:
    """As `session.run`, which converts no array of bfloat16. The bits of those go in and out."""
    bfloat16 = _HALVES[_BFLOAT16]

    def fed(x: np.ndarray) -> ort.OrtValue:
        x = np.asarray(x, order="C")
        if x.dtype != bfloat16:
            return ort.OrtValue.ortvalue_from_numpy(x)
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(x.view(np.uint16), _BFLOAT16)

    def read(y: ort.OrtValue) -> np.ndarray:
        if y.element_type() != _BFLOAT16:
            return y.numpy().copy()
        bits = bytearray(ctypes.string_at(y.data_ptr(), y.tensor_size_in_bytes()))
        return np.frombuffer(bits, bfloat16).reshape(y.shape())

    if all(y.type != "tensor(bfloat16)" for y in session.get_outputs() if outputs is None or y.name in outputs):
        return session.run(outputs, {name: fed(x) if x.dtype == bfloat16 else x for name, x in feeds.items()})
    return [read(y) for y in session.run_with_ort_values(outputs, {name: fed(x) for name, x in feeds.items()})]


def fed_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """The inputs that have no default."""
    stored = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in stored]


def by_columns(model: onnx.ModelProto, call: Call) -> Runner:
    """Columns go to the model's inputs in order, and come from its outputs in order. 16 bits come out as float32."""
    half = next((_HALVES.get(value.type.tensor_type.elem_type) for value in fed_inputs(model)), None)
    sizes = {value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in fed_inputs(model)}
    shapes = {name: [n or 1 for n in shape[1:]] for name, shape in sizes.items()}
    edges = np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1]
    fixed = next((shape[0] for shape in sizes.values() if shape and shape[0] > 0), 0)

    def run(x: np.ndarray) -> np.ndarray:
        x = x.astype(half, copy=False) if half else x
        columns = zip(shapes.items(), np.split(x, edges, axis=1), strict=True)
        outputs = call({name: np.ascontiguousarray(part).reshape(len(x), *shape) for (name, shape), part in columns})
        outputs = [y.reshape(len(x), math.prod(y.shape[1:])) for y in outputs]
        outputs = [y.astype(np.float32) for y in outputs] if half else outputs
        return outputs[0] if len(outputs) == 1 else np.hstack(outputs)

    def run_in_fixed_batches(x: np.ndarray) -> np.ndarray:
        padded = np.resize(x, (-(-len(x) // fixed) * fixed, x.shape[1]))
        return in_batches(run, fixed)(padded)[: len(x)]

    return run_in_fixed_batches if fixed else run


def in_batches(run: Runner, rows: int) -> Runner:
    def run_each(x: np.ndarray) -> np.ndarray:
        return run(x) if len(x) <= rows else np.vstack([run(x[k : k + rows]) for k in range(0, len(x), rows)])

    return run_each
