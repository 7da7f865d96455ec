"""Floating-point tensors of a graph that is being exported, with Python's arithmetic on them.

The exporter knows no dtype inside a translation, and takes every Python number there through float32. A `Real`
carries its dtype, so each number in a formula becomes a constant with all its digits.
"""

from dataclasses import dataclass
from typing import Any

from onnxscript import ir
from onnxscript import opset18 as op

Condition = Any  # a boolean tensor


def constant(value: float, dtype: ir.DataType) -> Any:
    return op.Constant(value=ir.tensor(value, dtype=dtype))


@dataclass(frozen=True, eq=False)
class Real:
    value: Any
    dtype: ir.DataType

    @property
    def is_double(self) -> bool:
        return bool(self.dtype == ir.DataType.DOUBLE)

    def like(self, other: "Real | float") -> "Real":
        """Where PyTorch takes a number, the exporter may hand over a tensor, as for the size of a dynamic axis."""
        if isinstance(other, Real):
            return other
        is_tensor = isinstance(other, ir.Value)
        return Real(op.Cast(other, to=self.dtype) if is_tensor else constant(float(other), self.dtype), self.dtype)

    def apply(self, op_type: str, *others: "Real | float", **attributes: Any) -> "Real":
        """A standard operator whose result has this dtype."""
        operands = (self.like(other).value for other in others)
        return Real(getattr(op, op_type)(self.value, *operands, **attributes), self.dtype)

    def equals(self, other: "Real | float") -> Condition:
        return op.Equal(self.value, self.like(other).value)

    def is_nan(self) -> Condition:
        return op.IsNaN(self.value)

    def __lt__(self, other: "Real | float") -> Condition:
        return op.Less(self.value, self.like(other).value)

    def __gt__(self, other: "Real | float") -> Condition:
        return op.Greater(self.value, self.like(other).value)

    def __neg__(self) -> "Real":
        return self.apply("Neg")

    def __abs__(self) -> "Real":
        return self.apply("Abs")

    def __add__(self, other: "Real | float") -> "Real":
        return self.apply("Add", other)

    def __sub__(self, other: "Real | float") -> "Real":
        return self.apply("Sub", other)

    def __mul__(self, other: "Real | float") -> "Real":
        return self.apply("Mul", other)

    def __truediv__(self, other: "Real | float") -> "Real":
        return self.apply("Div", other)

    def __rsub__(self, other: float) -> "Real":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Real":
        return self.like(other) / self

    __radd__, __rmul__ = __add__, __mul__


def where(condition: Condition, chosen: Real | float, otherwise: Real) -> Real:
    return Real(op.Where(condition, otherwise.like(chosen).value, otherwise.value), otherwise.dtype)
