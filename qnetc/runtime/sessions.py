"""A model as a function on arrays, in onnxruntime."""

from collections.abc import Callable

import numpy as np
import onnx
import onnxruntime as ort

from qnetc.errors import InputError

Runner = Callable[[np.ndarray], np.ndarray]  # from [batch, inputs] to [batch, outputs]
PROVIDERS = ("cpu", "cuda")
_CUDA = "CUDAExecutionProvider"
_GPU_HINT = "on a machine with an NVIDIA GPU: pip uninstall -y onnxruntime && pip install onnxruntime-gpu"


def open_session(
    model: onnx.ModelProto, provider: str = "cpu", threads: int = 0, optimize: bool = True
) -> ort.InferenceSession:
    """With onnxruntime's defaults, as users load a model. `threads` of 0 leaves the number to onnxruntime."""
    if provider not in PROVIDERS:
        raise InputError(f"unknown provider '{provider}'", hint=f"use one of {', '.join(PROVIDERS)}")
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if not optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    providers: list[object] = ["CPUExecutionProvider"]
    if provider == "cuda":
        if _CUDA not in ort.get_available_providers():
            raise InputError("this onnxruntime has no CUDA provider", hint=_GPU_HINT)
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        providers = [(_CUDA, {"use_tf32": "0"})]
    try:
        session = ort.InferenceSession(model.SerializeToString(), options, providers, enable_fallback=False)
    except Exception as error:  # onnxruntime's exceptions share no base of their own
        where = "with the CUDA provider alone" if provider == "cuda" else "in onnxruntime"
        raise InputError(f"the model does not load {where}: {error}") from None
    if provider == "cuda" and _CUDA not in session.get_providers():
        raise InputError("the CUDA provider did not start, and qnetc will not run on the CPU instead", hint=_GPU_HINT)
    return session


def onnxruntime_runner(
    model: onnx.ModelProto, provider: str = "cpu", threads: int = 0, optimize: bool = True
) -> Runner:
    """Columns go to the model's inputs in order, and come from its outputs in order."""
    session = open_session(model, provider, threads, optimize)
    inputs = session.get_inputs()
    shapes = [[n if isinstance(n, int) else 1 for n in value.shape[1:]] for value in inputs]
    edges = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])[:-1]
    fixed = next((value.shape[0] for value in inputs if value.shape and isinstance(value.shape[0], int)), None)

    def run(x: np.ndarray) -> np.ndarray:
        columns = zip(inputs, np.split(x, edges, axis=1), shapes, strict=True)
        outputs = session.run(None, {value.name: part.reshape(len(x), *shape) for value, part, shape in columns})
        outputs = [y.reshape(len(x), np.prod(y.shape[1:], dtype=int)) for y in outputs]
        return outputs[0] if len(outputs) == 1 else np.hstack(outputs)

    def run_in_fixed_batches(x: np.ndarray) -> np.ndarray:
        padded = np.resize(x, (-(-len(x) // fixed) * fixed, x.shape[1]))  # type: ignore[operator]
        return np.vstack([run(batch) for batch in padded.reshape(-1, fixed, x.shape[1])])[: len(x)]  # type: ignore[arg-type]

    return run_in_fixed_batches if fixed else run
