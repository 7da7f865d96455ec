"""A built model, as Python sees it."""

from functools import cached_property
from typing import Any

import numpy as np
import onnx

from qnetc.artifact.files import PathLike, write_atomically
from qnetc.artifact.report import Report
from qnetc.errors import InputError
from qnetc.runtime.sessions import Runner, onnxruntime_runner


class Model:
    """A proved model: `onnx` is the graph and `report` what was proved. Call it on arrays, or save it."""

    def __init__(self, model: onnx.ModelProto, report: Report) -> None:
        self.onnx, self.report = model, report

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.onnx.SerializeToString())

    @cached_property
    def _run(self) -> Runner:
        return onnxruntime_runner(self.onnx)

    def __call__(self, *arrays: Any) -> np.ndarray:
        """One array for each variable, broadcast together, or one array whose last axis holds the variables.

        The result has the shape of the points, with one more axis at the end if there are several outputs.
        """
        tensor = self.onnx.graph.input[0].type.tensor_type
        width, dtype = tensor.shape.dim[1].dim_value, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        try:
            x = np.stack(np.broadcast_arrays(*arrays), axis=-1) if len(arrays) == width else np.asarray(*arrays[:1])
            x = x.astype(dtype, casting="same_kind", copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"these are not arrays of real numbers that fit together: {error}") from None
        if len(arrays) not in (1, width) or x.shape[-1:] != (width,):
            raise InputError(f"the model takes {width} arrays, or one whose last axis has length {width}")
        y = self._run(x.reshape(-1, width))
        return y.reshape(x.shape[:-1] + y.shape[1:] * (y.shape[1] > 1))
