"""Rows for the derivatives of a function that has no formula for them, or only one that cancels."""

from math import perm
from typing import Any

from flint import arb

from qnetc.core.formula.functions.enclose import by_slope
from qnetc.core.formula.functions.row import MAX_ORDER, NOWHERE, Function, row
from qnetc.core.numerics.intervals import Interval


def with_derivatives(function: Function) -> tuple[Function, Function]:
    """The function, and `NAME_derivative(*parameters, n, x)` for its n-th derivative."""

    def series(x: arb, terms: int, *values: Any) -> list[arb]:
        n = int(values[-1].p)
        return [c * perm(k + n, n) for k, c in enumerate(function.series(x, terms + n, *values[:-1])[n:])]

    def bounds(low: arb, high: arb, *values: Any) -> Interval:
        return by_slope(lambda x, terms: series(x, terms, *values), low, high)

    def domain(*values: Any) -> Interval:
        return function.domain(*values[:-1]) if values[-1].q == 1 and 1 <= values[-1] <= MAX_ORDER else NOWHERE

    name = f"{function.name}_derivative"
    formula = f"{name}({', '.join([*function.parameters, 'n + 1', 'x'])})"
    return function, row(name, series, bounds, formula, domain, " ".join([*function.parameters, "n"]))
