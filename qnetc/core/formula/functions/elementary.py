"""Powers, exponentials, logarithms, and the hyperbolic and logistic functions."""

from functools import partial

from flint import arb, arb_series, ctx, fmpq

from qnetc.core.formula.functions.enclose import by_centre, by_ends, by_ends_and, decreasing, increasing
from qnetc.core.formula.functions.row import row
from qnetc.core.numerics.intervals import (
    INF,
    NAN,
    NON_NEGATIVE,
    ONE,
    UNIT,
    ZERO,
    Interval,
    ball,
    ends,
    magnitudes,
    negated,
    within,
)
from qnetc.core.numerics.power_series import antiderivative, exponential, integrated, listed, stretched, unknown


def _raised(x: arb, n: fmpq) -> arb:
    """xⁿ for x ≥ 0; exact at a perfect power."""
    if not x > 0:
        return ZERO if x.is_zero() and n > 0 else NAN
    if n.q > 64:
        return x ** arb(n)
    root = x.root(int(n.q))
    short = arb(float(root))
    return (short if short**n.q == x else root) ** n.p


def _homogeneous(value: arb, x: arb, terms: int, n: fmpq) -> list[arb]:
    """The coefficients of value·(1 + t/x)ⁿ."""
    result = [value]
    for k in range(1, terms):
        result.append(result[-1] * ((n - k + 1) / k) / x)
    return result


def _power(x: arb, terms: int, n: fmpq) -> list[arb]:
    return _homogeneous(_raised(x, n), x, terms, n)


def power_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    # Each derivative is a multiple of a power.
    return by_ends(partial(_power, n=n))(x, terms)


def _power_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    return (increasing if n > 0 else decreasing)(partial(_power, n=n), NON_NEGATIVE)(low, high)


def _cbrt(x: arb, terms: int) -> list[arb]:
    third = fmpq(1, 3)
    return _homogeneous(negated(_raised(negated(x), third)) if x < 0 else _raised(x, third), x, terms, third)


def _cbrt_series(x: arb, terms: int) -> list[arb]:
    return by_ends(_cbrt)(x, terms) if x > 0 or x < 0 else unknown(terms)


def _exp(x: arb, terms: int) -> list[arb]:
    return exponential(x.exp(), terms)


def _expm1(x: arb, terms: int) -> list[arb]:
    return [x.expm1(), *_exp(x, terms)[1:]]


def _alternating(even: arb, odd: arb, terms: int) -> list[arb]:
    """The coefficients of the solution of f'' = f."""
    return [(odd if k % 2 else even) * weight for k, weight in enumerate(exponential(ONE, terms))]


def _sinh(x: arb, terms: int) -> list[arb]:
    return _alternating(x.sinh(), x.cosh(), terms)


def _cosh(x: arb, terms: int) -> list[arb]:
    return _alternating(x.cosh(), x.sinh(), terms)


def _cosh_bounds(low: arb, high: arb) -> Interval:
    return increasing(_cosh, (ONE, INF))(*magnitudes(low, high))


def _sigmoid(x: arb, terms: int) -> list[arb]:
    if x.mid() > 0:
        # σ(x) = 1 - σ(-x)
        value, *rest = stretched(_sigmoid(negated(x), terms), -1, -1)
        return [1 + value, *rest]
    if x < -(terms + ctx.prec):
        # σ = Σ_{m≥1} ±exp(mx). As m ≤ 2ᵐ⁻¹, the later terms add at most Σ_{j≥1} (2ᵏeˣ)ʲ ≤ 2·2^(-prec) of the first.
        return stretched(_exp(x, terms), 1, arb(1, arb(2) ** (1 - ctx.prec)))
    grown = arb_series(_exp(x, terms), prec=terms)
    result = listed(grown * (1 + grown).inv(), terms)
    # σ - 1/2 is odd.
    return [ZERO if k and k % 2 == 0 else c for k, c in enumerate(result)] if x.is_zero() else result


def _softplus(x: arb, terms: int) -> list[arb]:
    value = x + negated(x).exp().log1p() if x > 0 else x.exp().log1p()
    return integrated(value, _sigmoid(x, terms)[:-1])


def _tanh(x: arb, terms: int) -> list[arb]:
    # tanh x = 2σ(2x) - 1
    return [x.tanh(), *stretched(_sigmoid(2 * x, terms), 2, 2)[1:]]


_sigmoid_bounds = increasing(_sigmoid, (ZERO, ONE))
_softplus_bounds = increasing(_softplus, NON_NEGATIVE)
_tanh_bounds = increasing(_tanh, UNIT)


def rough_sigmoid(x: arb, terms: int) -> list[arb]:
    # By symmetry take ξ = -|ξ|. If |Im z| ≤ 3 or Re z ≤ -1, then |1 + eᶻ| ≥ sin 3 > 1/8, so |σ(z)| ≤ 8 exp(Re z).
    # Cauchy's estimate on a circle of radius R ≤ max(3, |ξ| - 1) gives |c_k| ≤ 8 exp(R - |ξ|) / Rᵏ for k ≥ 1.
    distance = x.abs_lower()
    radius = max(arb(3), min((distance - 1).lower(), arb(terms)))
    sizes = stretched([ONE] * terms, 1 / radius, 8 * (radius - distance).exp())
    return [ball(_sigmoid_bounds(*ends(x))), *map(within, sizes[1:])]


def _rough_softplus(x: arb, terms: int) -> list[arb]:
    return integrated(ball(_softplus_bounds(*ends(x))), rough_sigmoid(x, terms - 1))


def _rough_tanh(x: arb, terms: int) -> list[arb]:
    return [ball(_tanh_bounds(*ends(x))), *stretched(rough_sigmoid(2 * x, terms), 2, 2)[1:]]


def conjugate_sizes(x: arb, terms: int) -> list[arb]:
    """Enclosures of the coefficients after the first, for f' = ((x + i)(x - i))⁻ᵃ with a = 1/2 or a = 1."""
    # With ρ = |ξ + i|, |c_k| ≤ ρ⁻ᵏ/k: for a = 1/2, k c_k ρᵏ is a Legendre polynomial at a point of [-1, 1];
    # for a = 1, it is a sine.
    distance = x.abs_lower()
    rate = (1 + distance * distance).rsqrt()
    return [within(size / k) for k, size in enumerate(stretched([rate] * (terms - 1), rate), 1)]


def _rough_asinh(x: arb, terms: int) -> list[arb]:
    return [ball(increasing(_asinh)(*ends(x))), *conjugate_sizes(x, terms)]


_log = antiderivative(arb.log, lambda x: x.inv())
_log1p = antiderivative(arb.log1p, lambda x: (1 + x).inv())
_asinh = antiderivative(arb.asinh, lambda x: (1 + x * x).rsqrt())
# The derivative is a product of two completely monotone functions, and so is one itself.
_acosh = antiderivative(arb.acosh, lambda x: (x - 1).rsqrt() * (x + 1).rsqrt())
# Like sinh, it is odd and has no negative Maclaurin coefficient.
_atanh = antiderivative(arb.atanh, lambda x: ((1 - x) * (1 + x)).inv())


exp_series, log_series, log1p_series = by_ends(_exp), by_ends(_log), by_ends(_log1p)


def _lambertw(x: arb, terms: int) -> list[arb]:
    # W' is completely monotone on (-1/e, ∞).
    value = x.lambertw()
    if terms == 1 or not value > -1:
        return [value, *unknown(terms - 1)]
    # With w = W(x), (w + u) exp(w + u) - x = (1 + w) eʷ Σ_{k≥1} (k + w)/(1 + w) uᵏ/k!, which is then inverted.
    forward = [(k + value) / (1 + value) * weight for k, weight in enumerate(exponential(ONE, terms))]
    inverse = listed(arb_series([ZERO, ONE, *forward[2:]], prec=terms).reversion(), terms)
    return [value, *stretched(inverse, (-value).exp() / (1 + value))[1:]]


ROWS = (
    row("power", power_series, _power_bounds, "n*x^(n - 1)", lambda n: NON_NEGATIVE, parameters="n"),
    row("cbrt", _cbrt_series, increasing(_cbrt), "1/(3*cbrt(x)^2)"),
    row("exp", exp_series, increasing(_exp, NON_NEGATIVE), "exp(x)"),
    row("expm1", by_ends(_expm1), increasing(_expm1, (arb(-1), INF)), "exp(x)"),
    row("log ln", log_series, increasing(_log), "1/x", lambda: NON_NEGATIVE),
    row("log1p", log1p_series, increasing(_log1p), "1/(1 + x)", lambda: (arb(-1), INF)),
    row("sinh", by_ends_and(ZERO, _sinh), increasing(_sinh), "cosh(x)"),
    row("cosh", by_ends_and(ZERO, _cosh), _cosh_bounds, "sinh(x)"),
    row("tanh", by_centre(_tanh, _rough_tanh), _tanh_bounds, "4*sigmoid(2*x)*sigmoid(-2*x)"),
    row("asinh arcsinh arsinh", by_centre(_asinh, _rough_asinh), increasing(_asinh), "1/sqrt(1 + x^2)"),
    row(
        "acosh arccosh arcosh",
        by_ends(_acosh),
        increasing(_acosh, NON_NEGATIVE),
        "1/sqrt((x - 1)*(x + 1))",
        lambda: (ONE, INF),
    ),
    row("atanh arctanh artanh", by_ends_and(ZERO, _atanh), increasing(_atanh), "1/((1 - x)*(1 + x))", lambda: UNIT),
    row("sigmoid expit logistic", by_centre(_sigmoid, rough_sigmoid), _sigmoid_bounds, "sigmoid(x)*sigmoid(-x)"),
    row("softplus", by_centre(_softplus, _rough_softplus), _softplus_bounds, "sigmoid(x)"),
    row(
        "lambertw",
        by_ends(_lambertw),
        increasing(_lambertw, (arb(-1), INF)),
        "exp(-lambertw(x))/(1 + lambertw(x))",
        lambda: (-arb(-1).exp(), INF),
    ),
)
