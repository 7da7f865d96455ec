"""A fitted `IsotonicRegression` as a spec."""

from typing import Any

import numpy as np


def isotonic_spec(regression: Any) -> dict[str, Any]:
    x, y = (np.asarray(column, np.float64) for column in (regression.X_thresholds_, regression.y_thresholds_))
    if len(x) == 1:  # scikit-learn then gives that value everywhere, whatever `out_of_bounds` says
        return {"function": float(y[0]), "domain": {"x": [-1, 1]}, "outside": "clamp"}
    outside = "clamp" if regression.out_of_bounds == "clip" else "nan"
    return {"samples": {"x": x, "y": y}, "interpolation": "linear", "outside": outside}
