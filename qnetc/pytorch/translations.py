"""What the exporter writes for PyTorch's operators: placeholders, and formulas that keep their digits."""

from collections.abc import Callable, Iterable
from typing import Any

import onnxscript
import torch
from onnx import TensorProto, defs
from onnxscript import ir
from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.ops.core import aten_scalar_tensor

from qnetc.pytorch.operators import OPERATORS

Table = dict[Any, Callable[..., Any]]
_ATEN = torch.ops.aten


def placeholders(names: Iterable[str]) -> Table:
    return {
        getattr(_ATEN, operator).default: _polygamma if name == "polygamma" else _placeholder(name)
        for name in names
        for operator in OPERATORS[name]
    }


def _placeholder(name: str) -> Callable[..., Any]:
    operator = _operator(name)

    def translate(x: Any) -> Any:
        return operator(_floating(x))

    return translate


def _polygamma(n: int, x: Any) -> Any:
    if n == 0:
        return _operator("digamma")(_floating(x))
    return _operator("polygamma", defs.OpSchema.Attribute("n", defs.OpSchema.AttrType.INT))(_floating(x), n=n)


def _operator(name: str, *attributes: defs.OpSchema.Attribute) -> Any:
    x, y = (defs.OpSchema.FormalParameter(side, "T") for side in "xy")
    types = ("T", ["tensor(float)", "tensor(double)", "tensor(float16)", "tensor(bfloat16)"], "")
    schema = defs.OpSchema(name, "qnetc", 1, inputs=[x], outputs=[y], type_constraints=[types], attributes=attributes)
    return onnxscript.values.Op(onnxscript.values.Opset("qnetc", 1), name, schema)


def _floating(x: Any) -> Any:
    """PyTorch promotes counts to its default dtype."""
    if x.dtype is None or x.dtype.is_floating_point():
        return x
    return op.Cast(x, to=TensorProto.DOUBLE if torch.get_default_dtype() == torch.float64 else TensorProto.FLOAT)


def mended_operators(has_kernels: bool) -> Table:
    """Those that the exporter does translate, but not well. The formulas are part of the host, and are not proved.

    Beside kernels, onnxruntime's Softplus would take most of a model's time, so it becomes a piece too.
    """
    log_one_plus_exp = _softplus_piece if has_kernels else _standard_softplus

    def log_sigmoid(x: Any) -> Any:
        """log(sigmoid(x)) is infinite in the tail, and so is log(exp(a) + exp(b)) below."""
        return op.Neg(log_one_plus_exp(op.Neg(x), x.dtype))

    def logaddexp(a: Any, b: Any) -> Any:
        gap = op.Where(op.Equal(a, b), _constant(0, a.dtype), op.Abs(op.Sub(a, b)))  # inf - inf is NaN
        return op.Add(op.Max(a, b), log_one_plus_exp(op.Neg(gap), a.dtype))

    def softplus(x: Any, beta: float = 1.0, threshold: float = 20.0) -> Any:
        scaled = op.Mul(x, scale := _constant(beta, x.dtype))
        is_linear = op.Greater(scaled, _constant(threshold, x.dtype))
        return op.Where(is_linear, x, op.Div(log_one_plus_exp(scaled, x.dtype), scale))

    return {
        _ATEN.log_sigmoid.default: log_sigmoid,
        _ATEN.logaddexp.default: logaddexp,
        _ATEN.softplus.default: softplus,
        _ATEN.scalar_tensor.default: _scalar,
        _ATEN.erf.default: _erf,
    }


def _erf(x: Any) -> Any:
    """onnxruntime has no float64 Erf."""
    x = _floating(x)
    return _operator("erf")(x) if x.dtype == ir.DataType.DOUBLE else op.Erf(x)


def _scalar(s: Any, dtype: int = -1, layout: str = "", device: str = "", pin_memory: bool = False) -> Any:
    """The exporter takes the Python number in `x + 0.1` through float32, even if x is float64."""
    if dtype == ir.DataType.DOUBLE and isinstance(s, float):
        return _constant(s, ir.DataType.DOUBLE)
    return aten_scalar_tensor(s, dtype)


def _softplus_piece(x: Any, dtype: ir.DataType) -> Any:
    y = _operator("softplus")(x)
    y.dtype = dtype  # the exporter declares only the result of a whole translation
    return y


def _standard_softplus(x: Any, dtype: ir.DataType) -> Any:
    """onnxruntime has no float64 Softplus. With w = 1 + u rounded, log(w) u / (w - 1) is log1p(u) to a few ulps."""
    if dtype != ir.DataType.DOUBLE:
        return op.Softplus(x)
    one, u = _constant(1, dtype), op.Exp(op.Neg(op.Abs(x)))
    w = op.Add(one, u)
    log1p = op.Where(op.Equal(w, one), u, op.Mul(op.Log(w), op.Div(u, op.Sub(w, one))))
    return op.Add(op.Max(x, _constant(0, dtype)), log1p)


def _constant(value: float, dtype: ir.DataType) -> Any:
    return op.Constant(value=ir.tensor(value, dtype=dtype))
