"""The nodes that read the top bits of a float, and make a float from them."""

from functools import cache

import numpy as np
import onnx
from onnx import TensorProto, helper

from qnetc.backends.onnx.writer import Writer


def top_bits(w: Writer, x: str, dropped: int) -> str:
    word = np.dtype(f"u{w.dtype.itemsize}")
    bits = w.op("BitCast", x, to=helper.np_dtype_to_tensor_dtype(word))
    return w.op("Cast", w.op("BitShift", bits, w.constant([dropped], word), direction="RIGHT"), to=TensorProto.INT32)


def from_top_bits(w: Writer, top: str, dropped: int) -> str:
    word = np.dtype(f"u{w.dtype.itemsize}")
    whole = w.op("Cast", top, to=helper.np_dtype_to_tensor_dtype(word))
    return w.op("BitCast", w.op("BitShift", whole, w.constant([dropped], word), direction="LEFT"), to=w.element_type)


@cache
def can_read_bits() -> bool:
    """Whether the installed onnx and onnxruntime know BitCast. Their oldest releases that qnetc allows do not."""
    import onnxruntime

    if not onnx.defs.has("BitCast"):
        return False
    w, options = Writer("float32"), onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    probe = w.finish(from_top_bits(w, top_bits(w, "x", 8), 8), 1, 1, {}).model
    try:
        onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's exceptions share no base of their own
        return False
    return True
