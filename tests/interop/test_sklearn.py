"""Converted estimators against scikit-learn's own answers."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

import qnetc
import qnetc.sklearn

qnetc.sklearn.register()
qnetc.sklearn.register()

RANDOM = np.random.default_rng(3)
X = np.c_[RANDOM.normal(size=300), RANDOM.poisson(1, 300)].astype(np.float32)
Y = np.tanh(X[:, 0]) + 0.3 * X[:, 1] + RANDOM.normal(0, 0.3, 300)
FRESH = np.vstack([X, X + np.float32(0.37), 3 * X - 4])


def run(model, x):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, x if isinstance(x, dict) else {session.get_inputs()[0].name: np.ascontiguousarray(x)})[-1]


def agrees(got, wanted, dtype=np.float32):
    share = 5e-6 if dtype is np.float32 else 3e-13
    np.testing.assert_allclose(got.reshape(np.shape(wanted)), wanted, rtol=share, atol=share)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{"out_of_bounds": "clip"}, {"out_of_bounds": "nan"}, {"y_min": 9, "y_max": 9}])
def test_isotonic(options, dtype):
    x, fresh = X[:, :1].astype(dtype), FRESH[:, :1].astype(dtype)
    fitted = IsotonicRegression(**options).fit(x, Y)
    agrees(run(to_onnx(fitted, x), fresh), fitted.predict(fresh), dtype)


@pytest.mark.parametrize("out_of_bounds", ["nan", "raise"])
def test_isotonic_fitted_in_float32_has_its_end_points_in_float64(out_of_bounds):
    x = np.array([[0.1], [0.4], [0.7]])  # in float32, the first is larger and the last smaller
    fitted = IsotonicRegression(out_of_bounds=out_of_bounds).fit(np.float32(x), np.float32([1, 2, 4]))
    model = to_onnx(fitted, x)
    agrees(run(model, x), [1, 2, 4], np.float64)
    assert np.isnan(run(model, x + 1)).all()


def test_isotonic_of_a_vector_and_of_one_threshold():
    fitted = IsotonicRegression().fit([2.0, 2.0], [1.0, 4.0])
    agrees(run(to_onnx(fitted, X[:, 0]), FRESH[:, 0]), np.full(len(FRESH), 2.5))


@pytest.mark.parametrize(
    "fitted",
    [IsotonicRegression(out_of_bounds="raise"), SplineTransformer(extrapolation="error"), SplineTransformer(degree=0)],
)
def test_an_error_becomes_nan(fitted):
    fitted.fit(X[:, :1], Y)
    model = to_onnx(fitted, X[:, :1])
    agrees(run(model, X[:, :1]), fitted.transform(X[:, :1]))
    assert np.isnan(run(model, np.float32([[-9], [9]]))).all()


@pytest.mark.parametrize(
    ("options", "dtype"),
    [
        ({}, np.float32),
        ({}, np.float64),
        ({"knots": "quantile", "n_knots": 6, "include_bias": False}, np.float32),
        ({"extrapolation": "linear", "sparse_output": True}, np.float32),
        ({"extrapolation": "linear", "degree": 1}, np.float32),
        ({"extrapolation": "continue", "degree": 2}, np.float32),
        ({"extrapolation": "continue", "degree": 0}, np.float32),
        ({"extrapolation": "periodic"}, np.float32),
        ({"extrapolation": "periodic"}, np.float64),
    ],
)
def test_splines(options, dtype):
    fitted, fresh = SplineTransformer(**options).fit(X.astype(dtype)), FRESH.astype(dtype)
    wanted = fitted.transform(fresh.astype(np.float64))
    agrees(run(to_onnx(fitted, fresh), fresh), wanted.toarray() if fitted.sparse_output else wanted, dtype)


@pytest.mark.parametrize("mode", ["constant", "linear", "periodic"])
def test_splines_of_constant_and_two_valued_features(mode):
    x = np.float32([[5, 0], [5, 0], [5, 0], [5, 1], [5, 1]])
    fitted, fresh = SplineTransformer(knots="quantile", extrapolation=mode).fit(x), np.vstack([x, x + 0.5, x - 0.5])
    agrees(run(to_onnx(fitted, x), fresh), fitted.transform(fresh.astype(np.float64)))


def test_a_missing_value_gives_zeros_in_its_own_feature():
    fitted, fresh = SplineTransformer(handle_missing="zeros").fit(X), np.float32([[np.nan, 1], [0.5, np.nan]])
    agrees(run(to_onnx(fitted, X), fresh), fitted.transform(fresh))


def test_a_pipeline_over_a_frame_can_be_verified():
    frame = pd.DataFrame({"a": X[:, 0], "count": X[:, 1].astype(np.int64), "b": X[:, 0] ** 2})
    columns = make_column_transformer((SplineTransformer(n_knots=3), ["count"]), (StandardScaler(), ["a", "b"]))
    fitted = make_pipeline(columns.set_output(transform="pandas"), Ridge()).fit(frame, Y)
    model = to_onnx(fitted, frame[:1], target_opset=15)
    onnx.checker.check_model(model, full_check=True)
    agrees(run(model, {name: frame[[name]].to_numpy() for name in frame}), fitted.predict(frame))
    report = qnetc.verify(model)
    assert (report.verdict, [piece.name for piece in report.pieces]) == ("proved", ["splines_0"])
    assert {entry.domain: entry.version for entry in model.opset_import}[""] == 15


@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_interpolates_between_thresholds(classes):
    labels = np.digitize(Y, np.quantile(Y, np.arange(1, classes) / classes))
    fitted = CalibratedClassifierCV(LogisticRegression(), method="isotonic", cv=2).fit(X.astype(np.float64), labels)
    fresh = FRESH.astype(np.float64)
    model = to_onnx(fitted, fresh, options={"zipmap": False})
    np.testing.assert_allclose(run(model, fresh), fitted.predict_proba(fresh), atol=1e-10)
    assert qnetc.verify(model).verdict == "proved"


def test_other_models_are_left_alone():
    assert not to_onnx(Ridge().fit(X, Y), X).metadata_props


@pytest.mark.parametrize(
    ("given", "options", "cause"), [(X[:, :1], {"target_opset": 12}, "target_opset of 14"), (X, {}, "takes 1 feature")]
)
def test_refusals(given, options, cause):
    with pytest.raises(qnetc.QnetcError, match=cause):
        to_onnx(IsotonicRegression().fit(X[:, 0], Y), given, **options)
