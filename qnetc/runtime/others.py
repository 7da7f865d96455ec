"""The runtimes that `verify` can use, and how each departs from the arithmetic that the proof assumes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnx

from qnetc.core.progress import OutOfTimeError
from qnetc.errors import InputError, QnetcError
from qnetc.runtime.sessions import Runner, by_columns, fed_inputs, onnxruntime_runner, open_session, require_provider
from qnetc.scratch import scratch_folder


def _native(model: onnx.ModelProto) -> Runner:
    from qnetc.backends.c.native import compile_model

    return compile_model(model)


def _native_on_cuda(model: onnx.ModelProto) -> Runner:
    from qnetc.backends.c.native import compile_for_gpu

    return compile_for_gpu(model)


def _reference(model: onnx.ModelProto) -> Runner:
    from onnx.reference import ReferenceEvaluator

    evaluator: Any = ReferenceEvaluator(model)

    def call(feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return evaluator.run(None, feeds)

    return by_columns(model, call)


@cache
def openvino_core() -> Any:
    """One that lives as long as the process.

    Its CPU plug-in gives the loading thread a stack for signals, and frees that when it is unloaded. If another thread
    unloads it, as a collection of garbage may, the next signal kills the process.
    """
    import openvino

    return openvino.Core()


def _openvino(model: onnx.ModelProto) -> Runner:
    core = openvino_core()
    # Left alone, it picks bf16 or f16 on some processors.
    compiled = core.compile_model(
        core.read_model(model.SerializeToString()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    return by_columns(model, lambda feeds: compiled(list(feeds.values())).to_tuple())


def _tract(model: onnx.ModelProto) -> Runner:
    import tract

    with scratch_folder() as folder:
        path = folder / "model.onnx"
        path.write_bytes(model.SerializeToString())
        runnable = tract.onnx().load(str(path)).into_model().into_runnable()
    names, rehearsal = [value.name for value in fed_inputs(model)], open_session(model)

    def call(feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
        rehearsal.run(None, feeds)  # an index out of range raises here, where tract would abort the process
        return [value.to_numpy().copy() for value in runnable.run([feeds[name] for name in names])]

    return by_columns(model, call)


@dataclass(frozen=True)
class Runtime:
    module: str
    load: Callable[[onnx.ModelProto], Runner] | None = None  # None for onnxruntime, which has providers
    breach: str = ""
    load_on_cuda: Callable[[onnx.ModelProto], Runner] | None = None


RUNTIMES = {
    "onnxruntime": Runtime("onnxruntime"),
    "native": Runtime("qnetc", _native, load_on_cuda=_native_on_cuda),
    "reference": Runtime("onnx", _reference),
    "openvino": Runtime("openvino", _openvino, "reorders arithmetic, runs float64 as float32 and clamps NaN"),
    "tract": Runtime("tract", _tract, "merges operations on constants and clamps NaN"),
}


def require_runtime(name: str, provider: str) -> None:
    if name not in RUNTIMES:
        raise InputError(f"unknown runtime '{name}'", hint=f"use one of {', '.join(RUNTIMES)}")
    require_provider(provider)
    if provider != "cpu" and RUNTIMES[name].load and not RUNTIMES[name].load_on_cuda:
        raise InputError(f"the provider '{provider}' is for onnxruntime and native, not for {name}")
    if find_spec(RUNTIMES[name].module) is None:
        raise InputError(f"{name} is not installed", hint=f"pip install {RUNTIMES[name].module}")
    if name == "reference" and is_onnx_before(1, 24):  # on a GatherElements of over 64 entries
        cause = f"the reference runtime needs onnx 1.24 or later, since that of {onnx.__version__} fails on tables"
        raise InputError(cause, hint='pip install "onnx>=1.24", or use another runtime')


def is_onnx_before(major: int, minor: int) -> bool:
    return tuple(map(int, onnx.__version__.split(".")[:2])) < (major, minor)


def open_runner(model: onnx.ModelProto, name: str, provider: str = "cpu", threads: int = 0) -> Runner:
    require_runtime(name, provider)
    if (load := RUNTIMES[name].load if provider == "cpu" else RUNTIMES[name].load_on_cuda) is None:
        return onnxruntime_runner(model, provider, threads)
    try:
        return load(model)
    except (QnetcError, MemoryError, OutOfTimeError):
        raise
    except Exception as error:  # a runtime's exceptions share no base of their own
        raise InputError(f"the model does not load in {name}: {str(error)[:500]}") from None
