"""How closely a runtime is assumed to compute each smooth operator. ONNX leaves that open."""

import math
from collections.abc import Iterable
from typing import NamedTuple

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
    "Sin": {"float32": Accuracy(5e-7, low=-1e4, high=1e4), "float64": Accuracy(3e-15, low=-1e4, high=1e4)},
    "Cos": {"float32": Accuracy(5e-7, low=-1e4, high=1e4), "float64": Accuracy(3e-15, low=-1e4, high=1e4)},
    "Pow": {"float32": Accuracy(3e-38, 5e-7), "float64": Accuracy(1e-307, 1e-15)},
}


def accuracy_of(function: Smooth, dtype: str) -> Accuracy:
    if (accuracy := ACCURACIES[function.name].get(dtype)) is None:
        raise OutOfReachError(f"its accuracy in {dtype} has not been measured")
    return accuracy


def assumptions(instructions: Iterable[Instruction], dtype: str) -> list[str]:
    """One line for each smooth operator among the instructions."""
    used = {own.data.name for own in instructions if isinstance(own.data, Smooth)}
    return [_assumption(name, row[dtype]) for name, row in ACCURACIES.items() if name in used]


def _assumption(name: str, accuracy: Accuracy) -> str:
    if name == "Sigmoid":
        return f"Sigmoid is within {accuracy} of the logistic function"
    return f"{'Gelu with the tanh approximation' if name == 'GeluTanh' else name} is within {accuracy}"
