"""From formulas on `Real`s to translations that the exporter can call, each for the dtypes that need it."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import torch
from onnxscript import ir
from onnxscript import opset18 as op

from qnetc.pytorch.reals import Real, constant

Translation = Callable[..., Any]
Named = dict[str, Translation]  # by the operator's name in torch.ops.aten, with its overload unless that is the default
FLOAT, DOUBLE = ir.DataType.FLOAT, ir.DataType.DOUBLE
_FLOATS = (FLOAT, DOUBLE, ir.DataType.FLOAT16, ir.DataType.BFLOAT16)


def with_exact_numbers(translate: Translation) -> Translation:
    """The exporter's own translation. Where the result is float64, it gets float64 tensors for Python's floats."""

    def translate_exactly(*arguments: Any, **options: Any) -> Any:
        dtype = options.get("dtype", -1)
        if dtype == -1:
            dtype = next((x.dtype for x in arguments if isinstance(x, ir.Value)), None)
            if dtype is None and torch.get_default_dtype() == torch.float64 and float in map(type, arguments):
                dtype = options["dtype"] = DOUBLE

        def exact(given: Any) -> Any:
            return constant(given, DOUBLE) if dtype == DOUBLE and isinstance(given, float) else given

        return translate(*map(exact, arguments), **{name: exact(given) for name, given in options.items()})

    return translate_exactly


def from_formula(formula: Callable[..., Real], operands: int = 1) -> Translation:
    """The first arguments are `operands`, and may be Python numbers. As in PyTorch, 16 bits are computed in 32."""

    def translate(*arguments: Any, **options: Any) -> Any:
        given = [floating(x) if isinstance(x, ir.Value) else x for x in arguments[:operands]]
        dtype = _dtype_among(given)
        working = DOUBLE if dtype == DOUBLE else FLOAT
        tensors = (_cast(x, working) if isinstance(x, ir.Value) else constant(float(x), working) for x in given)
        y = formula(*(Real(x, working) for x in tensors), *arguments[operands:], **options).value
        return y if dtype == working else op.Cast(y, to=dtype)

    return translate


def in_float64(formula: Callable[..., Real], otherwise: Translation, operands: int = 1) -> Translation:
    return on_floats(formula, otherwise, operands, (DOUBLE,))


def on_floats(
    formula: Callable[..., Real], otherwise: Translation, operands: int = 1, dtypes: Collection[ir.DataType] = _FLOATS
) -> Translation:
    def translate(*arguments: Any, **options: Any) -> Any:
        chosen = from_formula(formula, operands) if _dtype_among(arguments[:operands]) in dtypes else otherwise
        return chosen(*arguments, **options)

    return translate


def operands_of_one_dtype(operands: Iterable[Any]) -> list[Any]:
    """Tensors and Python numbers, as tensors of the widest float type among them."""
    given = [floating(x) if isinstance(x, ir.Value) else x for x in operands]
    dtype = max((x.dtype for x in given if isinstance(x, ir.Value)), key=lambda own: own.itemsize)
    working = DOUBLE if dtype == DOUBLE else FLOAT
    return [_cast(x if isinstance(x, ir.Value) else constant(float(x), working), dtype) for x in given]


def _dtype_among(operands: Iterable[Any]) -> Any:
    """The exporter has promoted the tensors to one dtype already."""
    return next((x.dtype for x in operands if isinstance(x, ir.Value)), None)


def _cast(x: Any, dtype: ir.DataType) -> Any:
    if x.dtype == dtype:
        return x
    y = op.Cast(x, to=dtype)
    y.dtype = dtype
    return y


def floating(x: Any) -> Any:
    """PyTorch promotes counts to its default dtype."""
    if x.dtype is None or x.dtype.is_floating_point():
        return x
    return _cast(x, DOUBLE if torch.get_default_dtype() == torch.float64 else FLOAT)
