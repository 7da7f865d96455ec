"""A kernel's call: one adapter for each kind of array. Each is imported when the first such array is seen.

`torch.compile` traces this file and `for_torch.call`, so on the way there they use only plain Python.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from qnetc.artifact.adapters import for_numpy
from qnetc.artifact.origin import Callee, Signature
from qnetc.artifact.points import is_plain
from qnetc.errors import InputError


def call(kernel: Callee, arrays: Sequence[Any], options: dict[str, Any], named: dict[str, Any]) -> Any:
    signature = kernel.signature
    options = {name: x for name, x in options.items() if x is not None}
    if options:
        options, named = _options_and_variables(signature, arrays, options, named)
    if named or len(arrays) == 1 and not (framework_of(arrays[0]) or is_plain(arrays[0])):
        from qnetc.artifact.labels import by_variable

        arrays = by_variable(arrays, named, signature.variables)
    for x in arrays:
        if framework := framework_of(x):
            if options:
                raise InputError(f"{next(iter(options))}= is for NumPy arrays, and does not apply in {framework}")
            if framework == "PyTorch":
                import qnetc.artifact.adapters.for_torch as for_torch

                return for_torch.call(kernel, arrays)
            if framework == "CuPy":
                import qnetc.artifact.adapters.for_cupy as for_cupy

                return for_cupy.call(kernel, arrays)
            import qnetc.artifact.adapters.for_jax as for_jax

            return for_jax.call(kernel, arrays)
    if "where" in options and "out" not in options:
        raise InputError("where= needs out=, which holds the values at the other points")
    threads = for_numpy.count_of(options.get("threads", 1))
    if "out" not in options and any(map(_takes_over_ufuncs, arrays)):
        import qnetc.artifact.adapters.for_labelled as for_labelled

        if (operands := for_labelled.operands(signature, arrays)) is not None:
            return for_labelled.call(kernel, operands)
    return for_numpy.call(kernel, arrays, options.get("out"), options.get("where"), threads)


def framework_of(x: Any) -> str | None:
    if hasattr(x, "__torch_function__"):
        return "PyTorch"
    if type(x) in (float, int):
        return None
    if "cupy" in sys.modules and isinstance(x, sys.modules["cupy"].ndarray):
        return "CuPy"
    return "JAX" if "jax" in sys.modules and isinstance(x, sys.modules["jax"].Array) else None


def _takes_over_ufuncs(x: Any) -> bool:
    return getattr(type(x), "__array_ufunc__", None) not in (None, np.ndarray.__array_ufunc__)


def _options_and_variables(
    signature: Signature, arrays: Sequence[Any], options: dict[str, Any], named: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A variable with the name of an option takes its value, if the call needs that."""
    own = {name: x for name, x in options.items() if name in signature.variables}
    if not own or len(arrays) + len(named) + len(own) != signature.inputs:
        return options, named
    if len(arrays) == 1 and not named and np.shape(arrays[0])[-1:] == (signature.inputs,):
        cause = f"{' and '.join(own)} could be a variable here, or the kernel's option"
        raise InputError(cause, hint="give each variable as an array of its own, all in order or all by name")
    return {name: x for name, x in options.items() if name not in own}, named | own
