"""Translations of the operators that combine the elements along an axis, where the exporter's own are wrong."""

import math
from typing import Any

from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.ops import core, linalg, nn, special

from qnetc.pytorch import formulas
from qnetc.pytorch.adapters import DOUBLE, Named, Translation, floating, from_formula
from qnetc.pytorch.reals import Real, where

_NONE, _MEAN = 0, 1  # PyTorch's codes for a reduction; 2 is the sum


def along_axes() -> Named:
    return {
        "logcumsumexp": _logcumsumexp,
        "logsumexp": _logsumexp,
        **dict.fromkeys(("log_softmax.int", "special_log_softmax"), _log_softmax),
        "cross_entropy_loss": _cross_entropy,
        "linalg_vector_norm": _vector_norm,
        "layer_norm": _layer_norm,
        "addmm": _plus_product(op.MatMul, core.aten_addmm),
        "addmv": _plus_product(op.MatMul, core.aten_addmv),
        "baddbmm": _plus_product(op.MatMul, core.aten_baddbmm),
        "addbmm": _plus_product(lambda a, b: op.ReduceSum(op.MatMul(a, b), [0], keepdims=False), core.aten_addbmm),
        "addr": _plus_product(lambda a, b: op.Mul(op.Unsqueeze(a, [1]), b), core.aten_addr),
    }


def _logcumsumexp(x: Any, dim: int) -> Any:
    if not (order := list(range(len(x.shape)))):
        return op.Identity(x)
    order[0], order[dim] = order[dim], 0

    def along_dim(x: Real) -> Real:
        return formulas.logcumsumexp(x.apply("Transpose", perm=order)).apply("Transpose", perm=order)

    return from_formula(along_dim)(x)


def _logsumexp(x: Any, dim: list[int], keepdim: bool = False) -> Any:
    return from_formula(formulas.logsumexp)(x, list(dim), keepdim) if len(x.shape) else op.Identity(floating(x))


def _log_softmax(x: Any, dim: int, dtype: int = -1) -> Any:
    """In float64, onnxruntime's own gives numbers for a row that holds NaN."""
    if (x.dtype if dtype == -1 else dtype) != DOUBLE or not len(x.shape):
        return special.aten_special_log_softmax(x, dim, dtype)
    logits = Real(op.Cast(x, to=DOUBLE), DOUBLE)
    gaps = logits - Real(op.ReduceMax(logits.value, [dim]), DOUBLE)
    return (gaps - formulas.log(Real(op.ReduceSum(formulas.exp(gaps).value, [dim]), DOUBLE))).value


def _vector_norm(x: Any, ord: float = 2, dim: list[int] | None = None, keepdim: bool = False, dtype: int = -1) -> Any:
    """The exporter rounds the order and its reciprocal to float32, as it does the numbers of the next two."""
    if x.dtype != DOUBLE or dtype not in (-1, DOUBLE) or ord in (0, 1, 2, math.inf, -math.inf):
        return linalg.aten_linalg_vector_norm(x, ord, dim, keepdim, dtype)
    powers = abs(Real(x, DOUBLE)).apply("Pow", ord)
    return Real(op.ReduceSum(powers.value, dim or None, keepdims=keepdim), DOUBLE).apply("Pow", 1 / ord).value


def _layer_norm(
    x: Any, shape: list[int], weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn_enable: bool = True
) -> Any:
    if x.dtype != DOUBLE:
        return core.aten_layer_norm(x, shape, weight, bias, eps)
    axes = list(range(-len(shape), 0))
    centred = Real(op.Sub(x, op.ReduceMean(x, axes)), DOUBLE)
    y = centred / formulas.sqrt(Real(op.ReduceMean((centred * centred).value, axes), DOUBLE) + eps)
    y = y if weight is None else y * weight
    return (y if bias is None else y + bias).value


def _plus_product(multiply: Translation, otherwise: Translation) -> Translation:
    """beta x + alpha a b, in which a beta of 0 also discards a NaN."""

    def translate(x: Any, a: Any, b: Any, beta: float = 1.0, alpha: float = 1.0) -> Any:
        if x.dtype != DOUBLE or alpha == beta == 1:
            return otherwise(x, a, b, beta=beta, alpha=alpha)
        product = Real(multiply(a, b), DOUBLE) * alpha
        return (product + Real(x, DOUBLE) * beta if beta else product).value

    return translate


def _cross_entropy(
    x: Any,
    target: Any,
    weight: Any = None,
    reduction: int = _MEAN,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Any:
    """The exporter ignores the smoothing of labels, and takes no probabilities as the target."""
    has_labels, rank = target.dtype.is_integer(), len(x.shape)
    if has_labels and not label_smoothing and x.dtype != DOUBLE:
        return nn.aten_cross_entropy_loss(x, target, weight, reduction, ignore_index)
    axis = min(1, rank - 1)  # of the classes
    along_axis, count = [-1] + [1] * (rank - axis - 1), op.Squeeze(op.Shape(x, start=axis, end=axis + 1))

    def total(terms: Real, axes: list[int] | None) -> Real:
        return Real(op.ReduceSum(terms.value, axes, keepdims=False), x.dtype)

    surprise = -Real(_log_softmax(x, axis), x.dtype)
    weights = surprise.like(1) if weight is None else Real(op.Reshape(weight, along_axis), x.dtype)
    even_share = label_smoothing / Real(op.Cast(count, to=x.dtype), x.dtype)
    if has_labels:
        labels, zero = op.Unsqueeze(op.CastLike(target, count), [axis]), surprise.like(0)
        is_kept = op.Not(op.Equal(labels, op.Constant(value_int=ignore_index)))
        classes = op.Reshape(op.Range(op.Constant(value_int=0), count, op.Constant(value_int=1)), along_axis)
        is_label = op.And(op.Equal(labels, classes), is_kept)
        terms = where(is_label, surprise * weights * (1 - label_smoothing), zero)
        if label_smoothing:  # without it, a class that is masked by -inf must not count as 0 * inf
            terms += where(is_kept, surprise * weights * even_share, zero)
        losses, divisor = total(terms, [axis]), total(where(is_label, weights, zero), None)
    else:
        shares = Real(op.Cast(target, to=x.dtype), x.dtype) * (1 - label_smoothing) + even_share
        losses = total(surprise * weights * shares, [axis])
        divisor = Real(op.Cast(op.Size(losses.value), to=x.dtype), x.dtype)
    if reduction == _NONE:
        return losses.value
    return (total(losses, None) / divisor if reduction == _MEAN else total(losses, None)).value
