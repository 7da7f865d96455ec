"""Export PyTorch models with placeholders for `qnetc embed`. Needs the `torch` extra."""

from collections.abc import Callable
from typing import Any

import qnetc.runtime  # noqa: F401  # the exporter may import onnxruntime, so turn its telemetry off first
from qnetc.errors import InputError

__all__ = ["translation_table"]

# The placeholder's name, and the operators of torch.ops.aten that it stands for.
_FUNCTIONS = {
    # The exporter has no translation of these.
    "lgamma": ("lgamma",),
    "digamma": ("digamma",),
    "erfinv": ("erfinv",),
    "i0": ("i0",),
    "i0e": ("special_i0e",),
    "i1": ("special_i1",),
    "i1e": ("special_i1e",),
    "bessel_j0": ("special_bessel_j0",),
    "bessel_j1": ("special_bessel_j1",),
    "ndtri": ("special_ndtri",),
    # It writes these as formulas that lose every digit in the tail, or near zero.
    "erfc": ("erfc", "special_erfc"),
    "erfcx": ("special_erfcx",),
    "expm1": ("expm1", "special_expm1"),
    "log1p": ("log1p", "special_log1p"),
}


def translation_table(*names: str) -> dict[Any, Callable[..., Any]]:
    """The `custom_translation_table` of `torch.onnx.export` that leaves a placeholder for each of these functions.

    With no names, it covers all that PyTorch cannot export, or exports with a loss of accuracy.
    """
    if unknown := [name for name in names if name not in _FUNCTIONS]:
        raise InputError(f"there is no placeholder for '{unknown[0]}'", hint=f"use some of {', '.join(_FUNCTIONS)}")
    try:
        import onnxscript  # noqa: F401
        import torch
    except ImportError as error:
        raise InputError(f"{error.name} is not installed", hint="pip install torch onnxscript") from None
    return {
        getattr(torch.ops.aten, operator).default: _placeholder(name)
        for name in names or _FUNCTIONS
        for operator in _FUNCTIONS[name]
    }


def _placeholder(name: str) -> Callable[..., Any]:
    import onnxscript
    import torch
    from onnx import TensorProto, defs

    x, y = (defs.OpSchema.FormalParameter(side, "T") for side in "xy")
    types = ("T", ["tensor(float)", "tensor(double)", "tensor(float16)", "tensor(bfloat16)"], "")
    schema = defs.OpSchema(name, "qnetc", 1, inputs=[x], outputs=[y], type_constraints=[types])
    operator = onnxscript.values.Op(onnxscript.values.Opset("qnetc", 1), name, schema)

    def translate(x: Any) -> Any:
        if x.dtype is not None and not x.dtype.is_floating_point():  # PyTorch promotes counts to its default dtype
            is_double = torch.get_default_dtype() == torch.float64
            x = onnxscript.opset18.Cast(x, to=TensorProto.DOUBLE if is_double else TensorProto.FLOAT)
        return operator(x)

    return translate
