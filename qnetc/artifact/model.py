"""A built model, as Python sees it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from qnetc.artifact.files import PathLike
from qnetc.artifact.points import Variables, read_arrays, with_mask
from qnetc.artifact.report import Report
from qnetc.artifact.summary import summary
from qnetc.artifact.writing import require_model_output, write_atomically
from qnetc.runtime.sessions import Runner, in_batches, onnxruntime_runner

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_AT_ONCE = 2**16  # each node is a pass over the batch, so its tensors should stay in the cache


class Model:
    """A proved model: `onnx` is the graph and `report` what was proved. Call it on arrays, or save it."""

    def __init__(self, model: onnx.ModelProto, report: Report, sources: Iterable[PathLike] = ()) -> None:
        self.onnx, self.report = model, report
        self._sources = tuple(Path(source).absolute() for source in sources)

    def save(self, path: PathLike) -> None:
        """No file that the model was made from is overwritten."""
        require_model_output(path, *self._sources)
        write_atomically(path, self.onnx.SerializeToString())

    def plot(self) -> "Figure":
        """The target, and the error of a real run beside the bound and the tolerance. Needs Matplotlib."""
        from qnetc.artifact.plotting import model_figure

        return model_figure(self.onnx, self._run, self.report)

    def __repr__(self) -> str:
        return f"<qnetc.Model {summary(self.onnx, self.report)}>"

    def __getstate__(self) -> dict[str, Any]:
        """Sessions do not travel; each process opens its own."""
        is_cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in is_cached}

    @cached_property
    def _run(self) -> Runner:
        return in_batches(onnxruntime_runner(self.onnx), _ROWS_AT_ONCE)

    @cached_property
    def _variables(self) -> Variables:
        return Variables.of(self.onnx)

    def __call__(self, /, *arrays: Any, **named: Any) -> np.ndarray:
        """One array for each variable, in order or by name, broadcast together; or one array whose last axis holds the
        variables; or a frame with columns of their names.

        The result has the shape of the points, with one more axis at the end if there are several outputs.
        """
        width, dtype = self._variables.count, self._variables.dtype
        sources, shape, mask = read_arrays(arrays, named, self._variables)
        y = self._run((np.stack(sources, axis=-1) if len(sources) > 1 else sources[0]).reshape(-1, width))
        y = y.astype(dtype, copy=False) if dtype.itemsize == 2 and dtype.kind not in "iu" else y
        return with_mask(y.reshape(shape + y.shape[1:] * (y.shape[1] > 1)), mask)
