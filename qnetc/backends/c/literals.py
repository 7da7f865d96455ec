"""Numbers as C text. Only hexadecimal floats are sure to be read exactly."""

import math
import re

import numpy as np

from qnetc.core.program.refusal import OutOfReachError


def real_literal(value: float, dtype: np.dtype) -> str:
    suffix = "f" * (dtype == np.float32)
    if math.isnan(value):
        return "REAL_NAN"
    if math.isinf(value):
        return "-" * (value < 0) + "REAL_INFINITY"
    return re.sub(r"\.?0*p", "p", float(value).hex()).replace("0xp", "0x0p") + suffix


def integer_literal(value: int) -> str:
    if not -(2**31) <= value < 2**31:
        raise OutOfReachError(f"the integer {value} needs more than 32 bits")
    return "INT32_MIN" if value == -(2**31) else str(int(value))
