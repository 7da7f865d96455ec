"""The solutions of w + log|w| = t: Wright's ω(t) above 0, and below -1 Lambert's W₋₁(x), where t = log(-x)."""

from flint import arb, arb_series

from qnetc.core.formula.functions.enclose import by_centre, decreasing, increasing
from qnetc.core.formula.functions.row import row
from qnetc.core.numerics.intervals import NEG_INF, NON_NEGATIVE, ONE, ZERO, Interval, ball, ends
from qnetc.core.numerics.power_series import listed, stretched, unknown, variable


def _in_t(span: Interval, terms: int) -> list[arb]:
    """The coefficients in t of every solution whose value w lies in the span.

    A step h in t leads to w(1 + v), where h = wv + log(1 + v). With u = 1/(1 + w), that is uh = v + u(log(1 + v) - v).
    """
    w = ball(span)
    if terms == 1 or not (w.is_finite() and (span[0] > -1 or span[1] < -1)):
        return [w, *unknown(terms - 1)]
    u = ball((1 / (1 + span[0]), 1 / (1 + span[1])))
    forward = arb_series([ZERO, ONE, *(u / (k if k % 2 else -k) for k in range(2, terms))], prec=terms)
    return [w, *stretched(listed(forward.reversion(), terms), u, w)[1:]]


def _in_x(x: arb, span: Interval, terms: int) -> list[arb]:
    """A step h in x is one of log(1 + h/x) in t."""
    w, *rest = in_t = _in_t(span, terms)
    if terms == 1 or not all(map(arb.is_finite, in_t)):
        return [w, *unknown(terms - 1)]
    composed = arb_series([ZERO, *rest], prec=terms)(variable(ONE, terms).log())
    return [w, *stretched(listed(composed, terms), ball((1 / x.lower(), 1 / x.upper())))[1:]]


def _omega(x: arb, terms: int) -> list[arb]:
    return _in_t(ends(x.exp().lambertw()), terms)


def _lower(x: arb, terms: int) -> list[arb]:
    return _in_x(x, ends(x.lambertw(-1)), terms)


_omega_bounds = increasing(_omega, NON_NEGATIVE)
_lower_bounds = decreasing(_lower, (NEG_INF, -ONE))

ROWS = (
    row(
        "wrightomega",
        by_centre(_omega, lambda x, terms: _in_t(_omega_bounds(*ends(x)), terms)),
        _omega_bounds,
        "wrightomega(x)/(1 + wrightomega(x))",
    ),
    row(
        "lambertw_lower",
        by_centre(_lower, lambda x, terms: _in_x(x, _lower_bounds(*ends(x)), terms)),
        _lower_bounds,
        "lambertw_lower(x)/(x*(1 + lambertw_lower(x)))",
        lambda: (-arb(-1).exp(), ZERO),
    ),
)
