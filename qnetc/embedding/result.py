"""A host with its pieces, as Python sees it."""

import io
import os
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import EncodeError
from onnx import external_data_helper, helper

from qnetc.artifact.files import PathLike
from qnetc.artifact.model import Model
from qnetc.artifact.outputs import LIBRARY
from qnetc.artifact.points import host_arrays
from qnetc.artifact.report import Report
from qnetc.artifact.writing import (
    require_model_output,
    require_writable,
    write_atomically,
    write_with_data,
    written_unless_failing,
)
from qnetc.core.program.scopes import DOMAIN, scopes
from qnetc.errors import InputError, Place
from qnetc.runtime.sessions import fed_inputs, open_session, run_on_arrays

MOST_BYTES_IN_ONE_FILE = 2**31 - 2**27  # protobuf's limit, less room for the nodes
_LEAST_BYTES_APART, _PAGE = 1024, 4096


def require_library_output(library: PathLike, model: PathLike | None, *sources: PathLike) -> None:
    require_writable(library, *sources, kind=LIBRARY)
    if model is not None and os.path.realpath(library) in map(os.path.realpath, (model, f"{os.fspath(model)}.data")):
        raise InputError("the library would overwrite the model", Place(os.fspath(library)), "choose another name")


class Embedded(Model):
    _weights_apart = False  # even if they would fit

    def __init__(
        self, model: onnx.ModelProto, report: Report, sources: Iterable[PathLike] = (), library: bytes = b""
    ) -> None:
        super().__init__(model, report, sources)
        self._library = library

    def _write(self, path: PathLike | None, library: PathLike | None) -> None:
        """The model and its library, as far as they are named: both, or else the earlier files stay."""
        if library is not None:
            require_library_output(library, path, *self._sources)
        with nullcontext() if library is None else written_unless_failing(library, self._library, beside=path):
            if path is not None:
                self.save(path)
        if library is not None:
            self._sources += (Path(library).absolute(),)

    def save(self, path: PathLike, *sources: PathLike) -> None:
        """As one file if it fits, and else with the host's weights in PATH.data. No source is overwritten."""
        require_model_output(path, *self._sources, *sources)
        size = sum(len(tensor.raw_data) for tensor in _initializers(self.onnx))
        if size <= MOST_BYTES_IN_ONE_FILE and not self._weights_apart:
            return write_atomically(path, _serialized(self.onnx))
        beside, model, data = Path(f"{os.fspath(path)}.data"), onnx.ModelProto(), io.BytesIO()
        require_writable(beside, *self._sources, *sources)
        model.CopyFrom(self.onnx)
        for tensor in _initializers(model):
            if len(tensor.raw_data) >= _LEAST_BYTES_APART and not tensor.name.startswith(f"{DOMAIN}/"):
                offset = data.seek(-data.tell() % _PAGE, io.SEEK_CUR)
                external_data_helper.set_external_data(tensor, beside.name, offset, data.write(tensor.raw_data))
                tensor.ClearField("raw_data")
        return write_with_data(path, _serialized(model), beside, data.getvalue())

    @cached_property
    def _session(self) -> Any:
        return open_session(self.onnx)

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """One array for each input of the host, in order or by name. Gives its output, or a list if it has several."""
        inputs, session = fed_inputs(self.onnx), self._session
        arrays = host_arrays(arrays, named, inputs)
        try:
            kinds = [helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type) for value in inputs]
            given = (_array(x, kind) for x, kind in zip(arrays, kinds, strict=True))
            outputs = run_on_arrays(session, dict(zip((value.name for value in inputs), given, strict=True)))
        except Exception as error:  # onnxruntime's exceptions share no base of their own
            raise InputError(f"the model fails on these arrays: {error}") from None
        return outputs[0] if len(outputs) == 1 else outputs


def _array(given: Any, kind: np.dtype) -> np.ndarray:
    """NumPy can neither read PyTorch's bfloat16 nor tell that its own is a float, so both go through float32."""
    x = np.asarray(given.float() if str(getattr(given, "dtype", "")) == "torch.bfloat16" else given)
    x = x.astype(np.float32) if x.dtype.name == "bfloat16" else x
    return x.astype(kind, casting="unsafe" if kind.name == "bfloat16" and x.dtype.kind in "biuf" else "same_kind")


def _serialized(model: onnx.ModelProto) -> bytes:
    try:
        return model.SerializeToString()
    except (EncodeError, ValueError):
        cause = "even without its initializers, the model is past protobuf's limit of 2 GiB"
        raise InputError(cause, hint="store the host's large constants as initializers") from None


def _initializers(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return [tensor for scope in scopes(model.graph) for tensor in scope.graph.initializer]
