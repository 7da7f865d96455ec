"""The functions that `import qnetc` offers."""

import os
import time
from collections.abc import Mapping
from typing import Any

import onnx

from qnetc.check import Effort
from qnetc.errors import InputError
from qnetc.files import PathLike, load_model, require_writable
from qnetc.model import Model
from qnetc.progress import listener
from qnetc.report import Report
from qnetc.spec import read_spec

SpecSource = PathLike | Mapping[Any, Any]
ModelSource = PathLike | Model | onnx.ModelProto


def build(spec: SpecSource, output: PathLike | None = None, *, lowering: str = "fast") -> Model:
    """Compile and prove a spec, given as a path or a dict, and save the model if `output` is given.

    Raises `QnetcError` for bad input, or if no network meets the tolerance.
    """
    from qnetc.pipeline import LOWERINGS, compile_spec  # so that `verify` does not load the compiler

    if lowering not in LOWERINGS:
        raise InputError(f"unknown lowering '{lowering}'", hint=f"use one of {', '.join(LOWERINGS)}")
    if output is not None:
        require_writable(output, *([] if isinstance(spec, Mapping) else [spec]))
    model = compile_spec(read_spec(spec), lowering, Effort(listener=listener.get()))
    if output is not None:
        model.save(output)
    return model


def verify(
    model: ModelSource,
    spec: SpecSource | None = None,
    *,
    provider: str = "cpu",
    runtime: str = "onnxruntime",
    exhaustive: bool = False,
    plot: PathLike | None = None,
    time_limit: float | None = None,
) -> Report:
    """Prove a model's bound again from its graph, and run it. With `spec`, judge any model against that spec.

    The report's verdict is `proved`, `refuted` or `undecided`. Raises `QnetcError` for bad input.
    """
    from qnetc.verification import Options, verify_model

    effort = Effort(None if time_limit is None else time.monotonic() + time_limit, listener.get())
    if plot is not None:
        from qnetc.plotting import require_picture

        require_picture(plot)
    return verify_model(*opened(model), spec, Options(provider, runtime, exhaustive, plot), effort)


def opened(model: ModelSource, external_data: bool = False) -> tuple[onnx.ModelProto, str]:
    """The graph, and what to call it in messages."""
    if isinstance(model, Model | onnx.ModelProto):
        return (model.onnx if isinstance(model, Model) else model), "the model"
    return load_model(model, external_data), os.fspath(model)
