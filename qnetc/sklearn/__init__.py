"""Converters for skl2onnx whose functions are proved. Needs the `sklearn` extra."""

import qnetc.runtime  # noqa: F401  # skl2onnx may import onnxruntime, so turn its telemetry off first
from qnetc.errors import InputError

__all__ = ["register"]


def register() -> None:
    """Let skl2onnx convert `IsotonicRegression` and `SplineTransformer`, and interpolate in isotonic calibration.

    Each curve becomes a piece that is proved in the converted model, or the conversion raises `QnetcError`.
    """
    try:
        from qnetc.sklearn.converters import register_converters
    except ImportError as error:
        raise InputError(f"{error.name} is not installed", hint="pip install scikit-learn skl2onnx") from None
    register_converters()
