"""Writing placeholders into the model that skl2onnx is making, and filling them once it is whole."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnetc.api import embed
from qnetc.core.program.scopes import DOMAIN
from qnetc.errors import InputError

LEAST_OPSET = 14  # below it, `embed` would raise the opset that the user asked for
TOLERANCES = {"float32": 2e-6, "float64": 1e-13}

_specs: WeakKeyDictionary[Any, list[dict[str, Any]]] = WeakKeyDictionary()  # of each container's placeholders


class Host:
    """Integers are computed with in float32, as skl2onnx does elsewhere."""

    def __init__(self, scope: Any, container: Any, dtype: type) -> None:
        if container.target_opset < LEAST_OPSET:
            raise InputError(f"qnetc's converters need a target_opset of {LEAST_OPSET} or more")
        self._scope, self._container = scope, container
        self.dtype = np.dtype(np.float64 if dtype is np.float64 else np.float32)

    def op(self, op_type: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        names = [self._constant(given) if isinstance(given, np.ndarray) else given for given in inputs]
        output, opset = output or self._fresh(op_type), self._container.target_opset
        self._container.add_node(op_type, names, [output], op_version=opset, name=self._fresh(op_type), **attributes)
        return output

    def cast(self, tensor: str, dtype: np.dtype | None = None) -> str:
        return self.op("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(dtype or self.dtype))

    def piece(self, kind: str, spec: dict[str, Any], x: str, outputs: int = 1, size: float = 1.0) -> Sequence[str]:
        """The tolerance is a share of `size` plus the same share of each value."""
        specs, share = _specs.setdefault(self._container, []), TOLERANCES[self.dtype.name]
        name, ys = f"{kind}_{len(specs)}", [self._fresh(kind) for _ in range(outputs)]
        specs.append({**spec, "name": name, "dtype": self.dtype.name, "tolerance": {"abs": share * size, "rel": share}})
        self._container.add_node(name, [self.cast(x)], ys, op_domain=DOMAIN, op_version=1, name=self._fresh(kind))
        return ys

    def _constant(self, value: np.ndarray) -> str:
        name, tensor = self._fresh("constant"), numpy_helper.from_array(value)
        self._container.add_initializer(name, tensor.data_type, value.shape, tensor)
        return name

    def _fresh(self, stem: str) -> str:
        return self._scope.get_unique_variable_name(f"{DOMAIN}_{stem}")


def with_pieces(make_model: Callable[..., onnx.ModelProto]) -> Callable[..., onnx.ModelProto]:
    @wraps(make_model)
    def make_and_fill(container: Any, *arguments: Any, **options: Any) -> onnx.ModelProto:
        model, specs = make_model(container, *arguments, **options), _specs.pop(container, None)
        return embed(model, specs).onnx if specs else model

    return make_and_fill
