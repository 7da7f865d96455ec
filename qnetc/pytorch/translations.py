"""What the exporter writes for PyTorch's operators: placeholders, and formulas that keep their digits."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import onnxscript
import torch
from onnx import defs
from onnxscript import ir, opset20
from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.ops import core, nn

from qnetc.errors import InputError
from qnetc.pytorch import formulas
from qnetc.pytorch.adapters import (
    DOUBLE,
    FLOAT,
    Named,
    Translation,
    floating,
    from_formula,
    in_float64,
    on_floats,
    operands_of_one_dtype,
    with_exact_numbers,
)
from qnetc.pytorch.axes import along_axes
from qnetc.pytorch.operators import OPERATORS
from qnetc.pytorch.reals import Condition, Real, constant, where

Table = dict[Any, Translation]
_ATEN = torch.ops.aten
_SELU = (1.6732632423543772848, 1.0507009873554804934)  # its alpha and its scale
# The exporter writes these with an ONNX operator of another name. Underscores are left out.
_ALSO_WRITTEN_WITH = {"Erf": ("specialerf",), "Sigmoid": ("silu", "glu"), "PRelu": ("prelukernel",)}


def placeholders(names: Iterable[str]) -> Table:
    return {
        getattr(_ATEN, operator).default: _polygamma if name == "polygamma" else _of_name(name)
        for name in names
        for operator in OPERATORS[name]
    }


def bound_by_name(variables: Mapping[str, int]) -> Table:
    """For pieces with these numbers of variables, a placeholder at each pointwise operator of their name."""
    table: Table = {}
    for name, count in variables.items():
        packets = [getattr(_ATEN, own, None) for own in (name, f"special_{name}")]
        for packet in (own for own in packets if isinstance(own, torch._ops.OpOverloadPacket)):
            overloads = [getattr(packet, overload) for overload in packet.overloads()]
            table |= {own: _binding(name, count, own) for own in overloads if _is_pointwise(own, count)}
    return table


def _is_pointwise(operator: Any, operands: int) -> bool:
    """With that many operands, which any options follow. The aliases in `torch.special` carry no tag."""
    schema = operator._schema
    kinds = [str(argument.type) for argument in schema.arguments]
    return (
        (torch.Tag.pointwise in operator.tags or schema.name.startswith("aten::special_"))
        and not schema.is_mutable
        and [str(result.type) for result in schema.returns] == ["Tensor"]
        and "Tensor" in kinds[:operands]
        and sum(kind in ("Tensor", "number") for kind in kinds[:operands]) == operands
        and all(argument.has_default_value() for argument in schema.arguments[operands:])
    )


def _binding(name: str, count: int, operator: Any) -> Translation:
    arguments = operator._schema.arguments

    def translate(*positional: Any, **named: Any) -> Any:
        given = {own.name: own.default_value for own in arguments}
        given |= dict(zip(given, positional, strict=False)) | named
        for own in arguments[count:]:
            if isinstance(given[own.name], ir.Value) or given[own.name] != own.default_value:
                cause = f"the piece {name} stands for {operator} with its default `{own.name}`, and the module sets it"
                raise InputError(cause, hint="rename the piece, and write its placeholder yourself")
        operands = operands_of_one_dtype([given[own.name] for own in arguments[:count]])
        return placeholder(name, count)(*operands)

    return translate


def _of_name(name: str) -> Translation:
    return lambda x: placeholder(name)(floating(x))


def _polygamma(n: int, x: Any) -> Any:
    if n == 0:
        return placeholder("digamma")(floating(x))
    order = defs.OpSchema.Attribute("n", defs.OpSchema.AttrType.INT)
    return placeholder("polygamma", attributes=[order])(floating(x), n=n)


def built_in(function: str, n: int, x: Any) -> Any:
    return _polygamma(n, x) if function == "polygamma" else placeholder(function)(x)


def placeholder(
    name: str, inputs: int = 1, outputs: int = 1, attributes: Sequence[defs.OpSchema.Attribute] = ()
) -> Any:
    xs, ys = (
        [defs.OpSchema.FormalParameter(f"{side}{k}", "T") for k in range(n)]
        for side, n in (("x", inputs), ("y", outputs))
    )
    types = ("T", ["tensor(float)", "tensor(double)", "tensor(float16)", "tensor(bfloat16)"], "")
    schema = defs.OpSchema(name, "qnetc", 1, inputs=xs, outputs=ys, type_constraints=[types], attributes=attributes)
    return onnxscript.values.Op(onnxscript.values.Opset("qnetc", 1), name, schema)


def mended_operators(has_kernels: bool, opset: int, replaced: Collection[str]) -> Table:
    """Those that the exporter does translate, but not well, or into operators that onnxruntime lacks in float64.

    An operator that the caller replaces stays as the exporter writes it, so that its node is there to be found.
    """
    table = _activations(has_kernels, opset, "Erf" in replaced) | _elementary() | _arithmetic() | _with_numbers()
    table |= along_axes()
    spared = {name for op_type in replaced for name in (op_type.lower(), *_ALSO_WRITTEN_WITH.get(op_type, ()))}
    return {_overload(name): mended for name, mended in table.items() if name.replace("_", "") not in spared}


def _overload(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(_ATEN, packet), overload or "default")


def _activations(has_kernels: bool, opset: int, is_erf_replaced: bool) -> Named:
    """Beside kernels, onnxruntime's Softplus would take most of a model's time, so it becomes a piece too."""
    log_one_plus_exp = _piece("softplus") if has_kernels else formulas.softplus

    leaky_relu = in_float64(formulas.leaky_relu, nn.aten_leaky_relu)

    def softplus(x: Real, beta: float = 1.0, threshold: float = 20.0) -> Real:
        return where((scaled := x * beta) > threshold, x, log_one_plus_exp(scaled) / beta)

    def logaddexp(a: Real, b: Real) -> Real:
        return a.apply("Max", b) + log_one_plus_exp(-formulas.distance(a, b))

    def gelu(x: Any, approximate: str = "none") -> Any:
        if is_erf_replaced and approximate == "none":
            return nn.aten_gelu(x)
        if x.dtype == DOUBLE:
            return from_formula(formulas.gelu_by_tanh if approximate == "tanh" else lambda x: x * _piece("ndtr")(x))(x)
        return opset20.Gelu(x, approximate=approximate) if opset >= 20 else nn.aten_gelu(x, approximate)

    def sigmoid(x: Any) -> Any:
        """What onnxruntime's own loses is below the least float16."""
        return op.Sigmoid(x) if x.dtype == ir.DataType.FLOAT16 else from_formula(formulas.sigmoid)(x)

    def glu(x: Any, dim: int = -1) -> Any:
        value, gate = op.Split(x, axis=dim, num_outputs=2)
        gate.dtype = x.dtype
        return op.Mul(value, sigmoid(gate))

    def rrelu(x: Any, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, generator: Any = None) -> Any:
        def drawn(x: Real) -> Real:
            return where(x > 0, x, x * x.apply("RandomUniformLike", low=lower, high=upper))

        return from_formula(drawn)(x) if training else leaky_relu(x, (lower + upper) / 2)

    def prelu(x: Any, weight: Any) -> Any:
        if x.dtype != DOUBLE:
            return core.aten_prelu(x, weight)
        rank = len(x.shape)
        slope = op.Reshape(weight, [-1] + [1] * (rank - 2)) if rank else op.Squeeze(weight)
        return op.Where(Real(x, x.dtype) > 0, x, op.Mul(x, slope))

    return {
        "sigmoid": sigmoid,
        "silu": lambda x: op.Mul(x, sigmoid(x)),
        "glu": glu,
        "rrelu": rrelu,
        "gelu": gelu,
        "softplus": from_formula(softplus),
        # The exporter's log(sigmoid(x)) and log(exp(a) + exp(b)) are infinite in the tails.
        "log_sigmoid": from_formula(lambda x: -log_one_plus_exp(-x)),
        "logaddexp": from_formula(logaddexp, operands=2),
        "elu": from_formula(formulas.elu),
        "selu": from_formula(lambda x: formulas.elu(x, *_SELU)),
        "celu": from_formula(_celu),
        "mish": in_float64(lambda x: x * log_one_plus_exp(x).apply("Tanh"), nn.aten_mish),
        "hardsigmoid": in_float64(formulas.hardsigmoid, nn.aten_hardsigmoid),
        "hardswish": in_float64(lambda x: x * formulas.hardsigmoid(x), nn.aten_hardswish),
        "leaky_relu": leaky_relu,
        "prelu": prelu,
        "_prelu_kernel": prelu,
    }


def _celu(x: Real, alpha: float = 1.0) -> Real:
    """With a negative alpha it is the exponential's growing side that is used."""
    if alpha > 0:
        return formulas.elu(x, alpha, 1.0, 1 / alpha)
    scaled = x / alpha
    return where(x > 0, x, formulas.exp(scaled) * formulas.expm1_below_zero(-scaled) * -alpha)


def _elementary() -> Named:
    def atan(x: Real) -> Real:
        """The piece's error is relative. Measured from π/2, the tails keep their digits, as a Cauchy cdf needs."""
        if not x.is_double:
            return x.apply("Atan")
        size = abs(x)
        small = _piece("atan")(size.apply("Min", 1 / size))
        return formulas.with_sign_of(x, where(size > 1, math.pi / 2 - small, small))

    lacking: dict[str, Callable[..., Real]] = {
        **{name: getattr(formulas, name) for name in ("sin", "cos", "sinh", "cosh", "asinh", "acosh", "atanh")},
        "tan": lambda x: formulas.sin(x) / formulas.cos(x),
        "atan": atan,
        "asin": lambda x: formulas.asin(x, atan),
        "acos": lambda x: formulas.acos(x, atan),
        "erf": _piece("erf"),
    }
    table = {name: in_float64(formula, getattr(op, name.capitalize())) for name, formula in lacking.items()}
    return table | {
        "special_erf": table["erf"],
        "atan2": from_formula(lambda y, x: formulas.atan2(y, x, atan), operands=2),
        "hypot": from_formula(formulas.hypot, operands=2),
        "log2": from_formula(lambda x: formulas.log(x) / math.log(2)),
        "log10": from_formula(lambda x: formulas.log(x) / math.log(10)),
        "logit": from_formula(formulas.logit),
        "logaddexp2": from_formula(formulas.logaddexp2, operands=2),
        **dict.fromkeys(("sinc", "special_sinc"), from_formula(formulas.sinc)),
        **dict.fromkeys(("xlogy.Tensor", "xlogy.Scalar_Self", "xlogy.Scalar_Other"), from_formula(formulas.xlogy, 2)),
    }


def _arithmetic() -> Named:
    floor_divide = on_floats(formulas.floor_divide, core.aten_floor_divide, operands=2)

    def divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
        """The exporter divides integers in float32."""
        if rounding_mode == "floor":
            return floor_divide(a, b)
        return op.Div(a, b) if rounding_mode and a.dtype.is_integer() else core.aten_div_mode(a, b, rounding_mode)

    def test(condition: Callable[[Real], Condition], otherwise: Translation) -> Translation:
        """The exporter looks for infinities in float32, which has more of them."""
        return lambda x: condition(Real(x, x.dtype)) if x.dtype in (FLOAT, DOUBLE) else otherwise(x)

    return {
        "remainder.Tensor": on_floats(formulas.remainder, core.aten_remainder, operands=2),
        "remainder.Scalar": on_floats(formulas.remainder, core.aten_remainder_scalar, operands=2),
        "remainder.Scalar_Tensor": on_floats(formulas.remainder, core.aten_remainder_scalar_tensor, operands=2),
        **dict.fromkeys(("floor_divide", "floor_divide.Scalar"), floor_divide),
        "clamp": on_floats(formulas.clamp, core.aten_clamp),
        "clamp_min": on_floats(formulas.clamp, core.aten_clamp_min),
        "clamp_max": on_floats(lambda x, max: formulas.clamp(x, None, max), core.aten_clamp_max),
        "clamp_min.Tensor": core.aten_clamp_tensor,
        "clamp_max.Tensor": lambda x, max: core.aten_clamp_tensor(x, None, max),
        "fmax": on_floats(lambda a, b: formulas.ignoring_nan("Max", a, b), core.aten_maximum, operands=2),
        "fmin": on_floats(lambda a, b: formulas.ignoring_nan("Min", a, b), core.aten_minimum, operands=2),
        **dict.fromkeys(
            ("copysign.Tensor", "copysign.Scalar"), from_formula(lambda x, y: formulas.with_sign_of(y, abs(x)), 2)
        ),
        **dict.fromkeys(("div.Tensor_mode", "div.Scalar_mode"), divide),
        "round.decimals": on_floats(formulas.round_to_decimals, core.aten_round_decimals),
        "deg2rad": from_formula(lambda x: x * (math.pi / 180)),
        "rad2deg": from_formula(lambda x: x * (180 / math.pi)),
        "sign": on_floats(lambda x: where(x.is_nan(), 0, x.apply("Sign")), core.aten_sign),
        "angle": from_formula(lambda x: where(x.is_nan(), x, where(x < 0, math.pi, x.like(0)))),
        "heaviside": on_floats(lambda x, y: where(x.equals(0), y, where(x > 0, 1, x.like(0))), core.aten_heaviside, 2),
        "signbit": test(formulas.is_negative, core.aten_signbit),
        "isinf": test(lambda x: abs(x).equals(math.inf), core.aten_isinf),
        "isposinf": test(lambda x: x.equals(math.inf), core.aten_isposinf),
        "isneginf": test(lambda x: x.equals(-math.inf), core.aten_isneginf),
    }


def _with_numbers() -> Named:
    """The exporter takes a Python number through float32, as in `x + 0.1` or `alpha=0.1`, even if x is float64."""

    def add(x: Real, y: Real, alpha: float = 1) -> Real:
        return x + (y if alpha == 1 else y * alpha)

    def subtract(x: Real, y: Real, alpha: float = 1) -> Real:
        return x - (y if alpha == 1 else y * alpha)

    def arange(start: Any, end: Any, step: Any = 1, dtype: int = -1, **options: Any) -> Any:
        is_fractional = float in map(type, (start, end, step))
        if dtype == DOUBLE or dtype == -1 and is_fractional and torch.get_default_dtype() == torch.float64:
            one = Real(constant(1, DOUBLE), DOUBLE)
            return one.like(start).apply("Range", end, step).value
        return core.aten_arange_start_step(start, end, step, dtype)

    makers = ("scalar_tensor", "full", "full_like", "new_full", "linspace", "arange")
    return {
        "add.Tensor": in_float64(add, core.aten_add, operands=2),
        "add.Scalar": in_float64(add, core.aten_add_scalar, operands=2),
        "sub.Tensor": in_float64(subtract, core.aten_sub, operands=2),
        "sub.Scalar": in_float64(subtract, core.aten_sub_scalar, operands=2),
        "addcmul": on_floats(lambda x, a, b, value=1: x + a * value * b, core.aten_addcmul, operands=3),
        "addcdiv": on_floats(lambda x, a, b, value=1: x + a * value / b, core.aten_addcdiv, operands=3),
        "hardtanh": in_float64(lambda x, min_val=-1, max_val=1: x.apply("Clip", min_val, max_val), nn.aten_hardtanh),
        "isclose": with_exact_numbers(core.aten_isclose),
        **{name: with_exact_numbers(getattr(core, f"aten_{name}")) for name in makers},
        **dict.fromkeys(("arange.start", "arange.start_step"), arange),
        "masked_fill.Scalar": with_exact_numbers(core.aten_masked_fill),
        "fill.Scalar": with_exact_numbers(core.aten_fill),
        "lerp.Scalar": with_exact_numbers(core.aten_lerp),
        "pow.Scalar": in_float64(lambda base, x: base.apply("Pow", x), core.aten_pow_scalar, operands=2),
    }


def _piece(name: str) -> formulas.Function:
    def piece(x: Real) -> Real:
        y = placeholder(name)(x.value)
        y.dtype = x.dtype  # the exporter declares only the result of a whole translation
        return Real(y, x.dtype)

    return piece
