"""How closely a runtime is assumed to compute each smooth operator. ONNX leaves that open."""

import math
from collections.abc import Collection
from typing import NamedTuple

from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import Instruction


class Smooth(NamedTuple):
    """The function that an instruction computes: a row of `ACCURACIES`."""

    name: str
    exponent: float = 0.0  # of Pow


class Accuracy(NamedTuple):
    """For low ≤ x ≤ high, |computed - f(x)| ≤ absolute + relative·|f(x)| + of_argument·|x|, flushing included.

    Nothing else is assumed: the computed function need not be monotone, nor stay within the range of f.
    """

    absolute: float
    relative: float = 0.0
    of_argument: float = 0.0
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        terms = zip(self[:3], ("", "*|result|", "*|argument|"), strict=True)
        text = " + ".join(f"{size:g}{factor}" for size, factor in terms if size)
        is_limited = math.isfinite(self.low) or math.isfinite(self.high)
        return f"{text} for arguments in [{self.low:g}, {self.high:g}]" if is_limited else text


# Each is at least three times the largest error in onnxruntime on x86-64, which tests/soak/accuracy.py measures.
# onnxruntime computes the missing ones in float32, or not at all. Log may read a subnormal argument as zero.
ACCURACIES: dict[str, dict[str, Accuracy]] = {
    "Sigmoid": {"float32": Accuracy(1e-6), "float64": Accuracy(1e-15)},
    "Tanh": {"float32": Accuracy(1e-6), "float64": Accuracy(3e-15)},
    "Exp": {"float32": Accuracy(3e-38, 5e-7, high=88), "float64": Accuracy(1e-307, 1e-15, high=709)},
    "Log": {"float32": Accuracy(0, 8e-7, low=1.2e-38), "float64": Accuracy(0, 1e-15, low=2.3e-308)},
    "Erf": {"float32": Accuracy(1e-6)},
    "Gelu": {"float32": Accuracy(3e-38, 0, 1e-6, -1e12, 1e12)},
    "GeluTanh": {"float32": Accuracy(3e-38, 0, 1e-6, -1e12, 1e12)},
    "Softplus": {"float32": Accuracy(5e-7, 5e-7)},
    "Elu": {"float32": Accuracy(5e-7, high=0)},  # exp(x) - 1, as Elu, Selu and Celu compute it below zero
    "Sin": {"float32": Accuracy(5e-7, low=-1e4, high=1e4), "float64": Accuracy(3e-15, low=-1e4, high=1e4)},
    "Cos": {"float32": Accuracy(5e-7, low=-1e4, high=1e4), "float64": Accuracy(3e-15, low=-1e4, high=1e4)},
    "Pow": {"float32": Accuracy(3e-38, 5e-7), "float64": Accuracy(1e-307, 1e-15)},
}

# LayerNormalization of n float32 numbers. Releases of onnxruntime find the variance in one pass, in two, or by
# Welford's updates. With s = mean(x²) + ε, the mean is within (n + 4)·MOMENT_ERROR·√s, and variance + ε within
# (n + 4)·MOMENT_ERROR·s. Dividing by the root of that is off by QUOTIENT_ERROR of the result, besides underflow.
MOMENT_ERROR, QUOTIENT_ERROR = 2.4e-7, 6e-7
_NORMALIZATION = (
    f"LayerNormalization of n numbers finds their mean within {MOMENT_ERROR:g}*(n + 4)*sqrt(s) and their variance "
    f"within {MOMENT_ERROR:g}*(n + 4)*s, for s = mean(x^2) + epsilon, and divides within {QUOTIENT_ERROR:g}*|result|"
)


def accuracy_of(function: Smooth, dtype: str) -> Accuracy:
    if (accuracy := ACCURACIES[function.name].get(dtype)) is None:
        raise OutOfReachError(f"its accuracy in {dtype} has not been measured")
    return accuracy


def assumptions(instructions: Collection[Instruction], dtype: str) -> list[str]:
    """One line for each operator of assumed accuracy among the instructions."""
    used = {own.data.name for own in instructions if isinstance(own.data, Smooth)}
    lines = [_assumption(name, row[dtype]) for name, row in ACCURACIES.items() if name in used]
    return lines + [_NORMALIZATION] * any(own.op is Op.NEAR for own in instructions)


def _assumption(name: str, accuracy: Accuracy) -> str:
    if name == "Sigmoid":
        return f"Sigmoid is within {accuracy} of the logistic function"
    if name == "Elu":
        return f"in Elu, Selu and Celu, exp(x) - 1 is within {accuracy}"
    return f"{'Gelu with the tanh approximation' if name == 'GeluTanh' else name} is within {accuracy}"
