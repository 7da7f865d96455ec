"""Numbers as C text."""

import math
import re

import numpy as np

from qnetc.core.program.refusal import OutOfReachError

_HEXADECIMAL = re.compile(r"\b(0x[0-9a-f.]+p[-+]?\d+)(f?)")


def real_literal(value: float, dtype: np.dtype) -> str:
    """In hexadecimal, which is exact."""
    suffix = "f" * (dtype == np.float32)
    if math.isnan(value):
        return "REAL_NAN"
    if math.isinf(value):
        return "-" * (value < 0) + "REAL_INFINITY"
    return re.sub(r"\.?0*p", "p", float(value).hex()).replace("0xp", "0x0p") + suffix


def in_decimal(source: str) -> str:
    """For people, and for C++ before 17. In IEEE 754, 9 digits give a float back exactly, and 17 a double."""

    def decimal(match: re.Match[str]) -> str:
        digits = f"{float.fromhex(match[1]):.{9 if match[2] else 17}g}"
        return digits + ".0" * digits.isdigit() + match[2]

    return _HEXADECIMAL.sub(decimal, source)


def integer_literal(value: int) -> str:
    if not -(2**31) <= value < 2**31:
        raise OutOfReachError(f"the integer {value} needs more than 32 bits")
    return "INT32_MIN" if value == -(2**31) else str(int(value))
