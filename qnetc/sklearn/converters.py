"""The nodes that stand for each estimator, and their registration with skl2onnx."""

from functools import cache
from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common import _topology
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, guess_numpy_type
from skl2onnx.operator_converters import calibrated_classifier_cv
from sklearn.isotonic import IsotonicRegression
from sklearn.preprocessing import SplineTransformer
from sklearn.utils.validation import check_is_fitted

from qnetc.errors import InputError
from qnetc.sklearn.host import Host, with_pieces
from qnetc.sklearn.isotonic import isotonic_spec
from qnetc.sklearn.splines import base_knots, spline_spec, spline_width


@cache
def register_converters() -> None:
    update_registered_converter(IsotonicRegression, "QnetcIsotonicRegression", _declare_output, _convert_isotonic)
    update_registered_converter(SplineTransformer, "QnetcSplineTransformer", _declare_output, _convert_splines)
    # skl2onnx has no public hook for the finished model, nor for a calibrator, where it takes the nearest threshold.
    _topology.make_model_from_container = with_pieces(_topology.make_model_from_container)
    calibrated_classifier_cv._transform_isotonic = _convert_calibrator


def _declare_output(operator: Any) -> None:
    estimator, given = operator.raw_operator, [variable.type for variable in operator.inputs]
    check_is_fitted(estimator)
    widths = [kind.shape[1] if len(kind.shape) > 1 else 1 for kind in given]
    if None not in widths and sum(widths) != (wanted := getattr(estimator, "n_features_in_", 1)):
        raise InputError(f"{type(estimator).__name__} takes {wanted} feature(s), but is given {sum(widths)}")
    kind = DoubleTensorType if isinstance(given[0], DoubleTensorType) else FloatTensorType
    operator.outputs[0].type = kind(
        [operator.inputs[0].get_first_dimension(), getattr(estimator, "n_features_out_", 1)]
    )


def _convert_isotonic(scope: Any, operator: Any, container: Any) -> None:
    host = Host(scope, container, guess_numpy_type(operator.inputs[0].type))
    host.op("Identity", _isotonic(host, operator.raw_operator, operator.inputs[0].full_name), output=_output(operator))


def _convert_calibrator(scope: Any, container: Any, model: Any, score: str, k: int, dtype: type, _: int) -> str:
    return _isotonic(Host(scope, container, dtype), model.calibrators[k], score)


def _isotonic(host: Host, regression: Any, x: str) -> str:
    """scikit-learn first rounds x to the dtype that it was fitted in, which brings an end point onto its threshold."""
    if regression.X_thresholds_.dtype == np.float32 != host.dtype:
        x = host.cast(x, regression.X_thresholds_.dtype)
    size = float(np.abs(regression.y_thresholds_).max()) or 1.0
    return host.piece("isotonic", isotonic_spec(regression), _column(host, x), size=size)[0]


def _convert_splines(scope: Any, operator: Any, container: Any) -> None:
    host, transformer = Host(scope, container, guess_numpy_type(operator.inputs[0].type)), operator.raw_operator
    given = [host.cast(variable.full_name) for variable in operator.inputs]
    parts = [_column(host, x) if len(v.type.shape) == 1 else x for x, v in zip(given, operator.inputs, strict=True)]
    table = host.op("Concat", *parts, axis=1)
    columns = [host.op("Gather", table, np.array([k], np.int64), axis=1) for k in range(transformer.n_features_in_)]
    bases = [_basis(host, transformer, k, x) for k, x in enumerate(columns)]
    host.op("Concat", *bases, axis=1, output=_output(operator))


def _basis(host: Host, transformer: Any, column: int, x: str) -> str:
    within = _into_period(host, x, base_knots(transformer, column)) if transformer.extrapolation == "periodic" else x
    splines = host.piece("splines", spline_spec(transformer, column), within, spline_width(transformer))
    basis = host.op("Concat", *splines, axis=1)
    if getattr(transformer, "handle_missing", None) == "zeros":
        return host.op("Where", host.op("IsNaN", x), np.zeros((), host.dtype), basis)
    return basis


def _into_period(host: Host, x: str, knots: np.ndarray) -> str:
    """In float64, as scikit-learn does."""
    period = np.array((knots[-1] - knots[0]) or 1.0)
    rest = host.op("Mod", host.op("Sub", host.cast(x, period.dtype), np.array(knots[0])), period, fmod=1)
    return host.op("Where", host.op("Less", rest, np.array(0.0)), host.op("Add", rest, period), rest)


def _column(host: Host, x: str) -> str:
    return host.op("Reshape", x, np.array([-1, 1], np.int64))


def _output(operator: Any) -> str:
    return operator.outputs[0].full_name
