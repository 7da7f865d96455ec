"""The exponential integrals Eₙ and Ei."""

from functools import partial

from flint import arb, fmpq

from qnetc.core.formula.functions.elementary import exp_series, power_series
from qnetc.core.formula.functions.enclose import by_ends, by_integral, decreasing, increasing, split
from qnetc.core.formula.functions.row import MAX_ORDER, NOWHERE, row
from qnetc.core.numerics.intervals import NON_NEGATIVE, ONE, ZERO, Interval, mirrored, negated
from qnetc.core.numerics.power_series import exponential, integrated, product, stretched, unknown


def _expint(x: arb, terms: int, n: fmpq) -> list[arb]:
    if not x > 0:
        return [arb(1 / (n - 1)), *unknown(terms - 1)] if x.is_zero() and n > 1 else unknown(terms)
    # Eₙ' = -Eₙ₋₁, and x Eₚ = exp(-x) - p Eₚ₊₁ (DLMF 8.19.13, 8.19.12), which cancels where x < p.
    values, decay = [x.expint(n)], negated(x).exp()
    for order in (arb(n - k) for k in range(1, terms)):
        values.append(x.expint(order) if x < order else (decay - order * values[-1]) / x)
    return [value * weight for value, weight in zip(values, exponential(ONE, terms, -1), strict=True)]


def _expint_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    # Eₙ(x) = ∫₁^∞ exp(-xt) t⁻ⁿ dt (DLMF 8.19.3) is completely monotone.
    return by_ends(partial(_expint, n=n))(x, terms)


def _expint_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    return decreasing(partial(_expint, n=n), NON_NEGATIVE)(low, high)


def _expi_slope(x: arb, terms: int) -> list[arb]:
    """exp(x)/x on x > 0."""
    return product(exp_series(x, terms), power_series(x, terms, fmpq(-1))) if terms else []


def _expi(x: arb, terms: int) -> list[arb]:
    return integrated(x.ei(), _expi_slope(x, terms - 1)) if x > 0 else unknown(terms)


def _expi_series(x: arb, terms: int) -> list[arb]:
    if x < 0:
        # Ei(x) = -E₁(-x) (DLMF 6.2.6)
        return stretched(_expint_series(negated(x), terms, fmpq(1)), -1, -1)
    return by_integral(_expi, _expi_slope, increasing(_expi))(x, terms) if x > 0 else unknown(terms)


def _left_expi_bounds(low: arb, high: arb) -> Interval:
    return mirrored(_expint_bounds(*mirrored((low, high)), fmpq(1)))


ROWS = (
    row(
        "expint expn expintegrale",
        _expint_series,
        _expint_bounds,
        "-expint(n - 1, x)",
        lambda n: NON_NEGATIVE if abs(n) <= MAX_ORDER else NOWHERE,
        "n",
    ),
    row("expi ei expintegralei", _expi_series, partial(split, ZERO, _left_expi_bounds, increasing(_expi)), "exp(x)/x"),
)
