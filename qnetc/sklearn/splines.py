"""A fitted `SplineTransformer` as one spec for each feature.

Its polynomials are read from `transform` itself, not from the stored B-splines. With repeated knots or a degree below 2
the two differ, and the rest of the pipeline was trained on the former.
"""

import copy
from contextlib import suppress
from decimal import Decimal
from itertools import groupby
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy.sparse import issparse

REACH = 1000  # in spans of the knots: how far a growing extrapolation is proved

Branch = tuple[list[str], str]  # a formula for each output, and the condition under which they apply


def spline_spec(transformer: Any, column: int) -> dict[str, Any]:
    """A periodic feature's spec is of one period, and starts at 0."""
    feature = _Feature(transformer, column)
    knots, degree, mode = feature.knots, transformer.degree, transformer.extrapolation
    low, high = knots[0], knots[-1]
    origin, span = low if mode == "periodic" else 0.0, (high - low) or max(abs(low), 1.0)
    branches = [
        (feature.between(a, b, degree, origin), f"x < {_exactly(b - origin)}")
        for a, b in zip(knots, knots[1:], strict=False)
    ]
    branches.append((feature.between(high, high, 0, origin), f"x <= {_exactly(high - origin)}"))
    domain, outside = (
        [low - origin, (high if high > low else low + span) - origin],
        "clamp" if mode == "periodic" else "nan",
    )
    order = {"linear": 1, "continue": degree}.get(mode, 0)
    if mode != "periodic":
        with suppress(ValueError):  # where scikit-learn raises, the model gives NaN
            below, above = (feature.between(end, end + step, order, 0) for end, step in ((low, -span), (high, span)))
            branches = [(below, f"x < {_exactly(low)}"), *branches, (above, "True")]
            reach, outside = (REACH * span, "nan") if order else (span, "clamp")
            domain = [low - reach, high + reach]
    return {
        "function": {f"spline{k}": _piecewise(branches, k) for k in range(feature.width)},
        "domain": {"x": [_exactly(end) for end in domain]},
        "outside": outside,
    }


def base_knots(transformer: Any, column: int) -> np.ndarray:
    spline = transformer.bsplines_[column]
    return np.unique(spline.t[spline.k : len(spline.t) - spline.k]).astype(np.float64)


def spline_width(transformer: Any) -> int:
    return transformer.n_features_out_ // transformer.n_features_in_


class _Feature:
    def __init__(self, transformer: Any, column: int) -> None:
        self._transformer, self._column = copy.copy(transformer), column
        vars(self._transformer).pop("feature_names_in_", None)  # or it warns of a bare array
        self._row = [base_knots(transformer, k)[0] for k in range(transformer.n_features_in_)]
        self.knots = base_knots(transformer, column)
        self.width = spline_width(transformer)

    def between(self, start: float, end: float, degree: int, origin: float) -> list[str]:
        x = start + (end - start) * (chebyshev.chebpts1(degree + 1) + 1) / 2
        rows = np.tile(self._row, (len(x), 1))
        rows[:, self._column] = x
        values = self._transformer.transform(rows)
        values = np.asarray(values.toarray() if issparse(values) else values)
        own = values[:, self._column * self.width :][:, : self.width]
        local = f"((x - {_exactly(start - origin)})/{_exactly(end - start)})"
        fitted = np.linalg.solve(polynomial.polyvander((x - start) / ((end - start) or 1), degree), own)
        return [_formula(coefficients, local) for coefficients in fitted.T]


def _formula(coefficients: np.ndarray, local: str) -> str:
    terms = [f"({c!r})" + f"*{local}^{k}" * bool(k) for k, c in enumerate(coefficients.tolist()) if c]
    return " + ".join(terms) or "0"


def _piecewise(branches: list[Branch], output: int) -> str:
    """Of equal neighbours, the last one's condition covers all."""
    *first, last = ([*run][-1] for _, run in groupby(branches, lambda branch: branch[0][output]))
    pairs = [f"({formulas[output]}, {condition})" for formulas, condition in first]
    return f"Piecewise({', '.join([*pairs, f'({last[0][output]}, True)'])})"


def _exactly(number: float) -> str:
    return f"({Decimal(float(number))})"
