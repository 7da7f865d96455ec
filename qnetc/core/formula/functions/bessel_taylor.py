"""Taylor coefficients of the Bessel functions at points. The order is n."""

from collections.abc import Callable
from math import comb, factorial

from flint import acb, arb, ctx, fmpq

from qnetc.core.formula.functions.elementary import power_series
from qnetc.core.formula.functions.enclose import shifted
from qnetc.core.numerics.intervals import ONE, ZERO, binades, negated, within
from qnetc.core.numerics.power_series import exponential, product, stretched, unknown
from qnetc.core.numerics.precision import precision

# From here on, the scaled functions are summed through Kummer's, whose coefficients do not cancel as x grows.
_FAR = 1 << 10


def _from_equation(value: Callable[[arb], arb], x: arb, terms: int, n: fmpq, sign: int, step: int) -> list[arb]:
    """Solve x²y'' + xy' + (sign·x² - n²) y = 0 at x > 0, where y = value(n) and y' = (n/x) y + step·value(n + 1)."""
    if not x > 0:
        return unknown(terms)
    order = arb(n)
    first = value(order)
    if terms == 1:
        return [first]
    c = [ZERO, ZERO, first, order / x * first + step * value(order + 1)]
    square, twice = x * x, 2 * x
    constant, scale = sign * square - order * order, -1 / square
    for k in range(terms - 2):
        earlier = twice * c[-3] + c[-4]
        total = (k + 1) * (2 * k + 1) * x * c[-1] + (constant + k * k) * c[-2]
        c.append((total + earlier if sign > 0 else total - earlier) * scale / ((k + 1) * (k + 2)))
    return c[2:]


def _near_zero(x: arb, terms: int, order: int, sign: int) -> list[arb]:
    """J (sign 1) or I (sign -1) of whole order ≥ 0 at |x| ≤ 1, from the Maclaurin series."""
    length = order + terms + (0 if x.is_zero() else ctx.prec // max(4, binades(1 / x.abs_upper()) - 1) + 2)
    coefficients = [ZERO] * length
    term = ONE / (factorial(order) << order)
    for j, k in enumerate(range(order, length, 2), 1):
        coefficients[k] = term
        term /= -4 * sign * j * (j + order)
    # Each derivative is a mean of values ±J_m or I_m of whole order, and those are at most I₀(1) < 2.
    return shifted(coefficients, within(arb(2) / factorial(length)), x, terms)


def _first_kind(x: arb, terms: int, n: fmpq, sign: int) -> list[arb]:
    if n.q == 1:
        # J₋ₙ(x) = Jₙ(-x) = (-1)ⁿ Jₙ(x), and I₋ₙ(x) = Iₙ(x) = (-1)ⁿ Iₙ(-x).
        parity = -1 if n.p % 2 else 1
        if n < 0:
            return stretched(_first_kind(x, terms, -n, sign), 1, parity if sign > 0 else 1)
        if x < 0:
            return stretched(_first_kind(negated(x), terms, n, sign), -1, parity)
        if x <= 1 and (terms > 1 or x.is_zero()):
            return _near_zero(x, terms, int(n.p), sign)
    # The recurrence loses up to log₂ k! bits to the solution that is singular at 0.
    with precision(ctx.prec + 3 * terms):
        return _from_equation(x.bessel_j if sign > 0 else x.bessel_i, x, terms, n, sign, -sign)


def besselj(x: arb, terms: int, n: fmpq) -> list[arb]:
    return _first_kind(x, terms, n, 1)


def besseli(x: arb, terms: int, n: fmpq) -> list[arb]:
    return _first_kind(x, terms, n, -1)


def bessely(x: arb, terms: int, n: fmpq) -> list[arb]:
    # flint's power series loses 1.5x bits. From half the precision on, it sums an asymptotic one.
    with precision(ctx.prec + (int(1.5 * float(x)) if 0 < x <= ctx.prec // 2 else 0)):
        return _from_equation(x.bessel_y, x, terms, n, 1, -1)


def besselk(x: arb, terms: int, n: fmpq) -> list[arb]:
    def through_kummer(order: arb) -> arb:
        # DLMF 10.39.6. At large x flint's own K turns to quadrature, which is fifty times slower.
        return arb.const_sqrt_pi() * (2 * x) ** order * (-x).exp() * (2 * x).hypgeom_u(order + 0.5, 2 * order + 1)

    if not 0 < x < 48:
        return _from_equation(through_kummer, x, terms, abs(n), -1, -1)
    # The power series loses 3x bits.
    with precision(ctx.prec + int(3 * float(x))):
        return _from_equation(x.bessel_k, x, terms, abs(n), -1, -1)


def _from_kummer(derivative: Callable[[int], arb], x: arb, terms: int, n: fmpq, rate: int) -> list[arb]:
    """The coefficients of xⁿ w(rate·x), where w solves zw'' + (2a - z) w' = aw with a = n + 1/2, and z is large."""
    # The equation holds for w⁽ᵏ⁾ with a + k and 2a + k. It is stable downwards, from the two highest derivatives.
    a, z, w = arb(n) + 0.5, rate * x, [derivative(terms), derivative(terms - 1)]
    for k in reversed(range(terms - 1)):
        w.append((z * w[-2] + (2 * a + k - z) * w[-1]) / (a + k))
    result = [c * weight for c, weight in zip(w[:0:-1], exponential(ONE, terms, rate), strict=True)]
    return product(power_series(x, terms, n), result) if n else result


def besselk_scaled(x: arb, terms: int, n: fmpq) -> list[arb]:
    """exp(x) Kₙ(x)."""
    n = abs(n)
    if not x > _FAR:
        # The k-th coefficient is about x⁻ᵏ times the terms that sum to it.
        with precision(ctx.prec + (terms - 1) * (binades(x) + 1)):
            return product(besselk(x, terms, n), exponential(x.exp(), terms))
    # It is √π (2x)ⁿ U(a, 2a, 2x) with a = n + 1/2, and U' = -a U(a + 1, b + 1, z) (DLMF 10.39.6, 13.3.22).
    a, scale = arb(n) + 0.5, arb.const_sqrt_pi() * 2 ** arb(n)
    return _from_kummer(lambda k: scale * (-1) ** k * a.rising(k) * (2 * x).hypgeom_u(a + k, 2 * a + k), x, terms, n, 2)


def k_share(n: fmpq) -> arb:
    """The factor s in Iₙ = I₋ₙ + s K₋ₙ (DLMF 10.27.2)."""
    return 2 / arb.pi() * arb.sin_pi_fmpq(-n)


def besseli_scaled(x: arb, terms: int, n: fmpq) -> list[arb]:
    """exp(-x) Iₙ(x)."""
    if n < 0 and n.q != 1:
        falling = product(besselk(x, terms, n), exponential(negated(x).exp(), terms, -1))
        return [i + k_share(n) * k for i, k in zip(besseli_scaled(x, terms, -n), falling, strict=True)]
    if not x > 1:
        return product(besseli(x, terms, n), exponential(negated(x).exp(), terms, -1))
    if x > max(_FAR, int((n * n).ceil())):
        # It is (x/2)ⁿ/n! M(a, 2a, -2x) with a = n + 1/2, and M' = a/b M(a + 1, b + 1, z) (DLMF 10.39.5, 13.3.15).
        order = arb(abs(n))
        a, scale = order + 0.5, (order + 1).rgamma() / 2**order

        def derivative(k: int) -> arb:
            return scale * a.rising(k) / (2 * a).rising(k) * (-2 * x).hypgeom_1f1(a + k, 2 * a + k)

        return _from_kummer(derivative, x, terms, abs(n), -2)
    # The k-th coefficient is about x⁻ᵏ times the terms that sum to it.
    with precision(ctx.prec + (terms - 1) * (binades(x) + 1)):
        grown = _from_equation(lambda order: x.bessel_i(order, scaled=True), x, terms, abs(n), -1, 1)
        return product(grown, exponential(ONE, terms, -1))


def modulus_sizes(x: arb, terms: int, n: fmpq) -> list[arb]:
    """Bounds on the magnitudes of the coefficients of Jₙ and Yₙ that hold from x > 0 onwards."""
    # By Nicholson's integral (DLMF 10.9.30), M_m = √(J_m² + Y_m²) is even in m, rises with |m| and falls with x.
    order = abs(n)
    j, y = ([kind(x, 1, order + step)[0] for step in range(min(terms, 2))] for kind in (besselj, bessely))
    for step in range(1, terms - 1):
        factor = 2 * (order + step) / x
        j.append(factor * j[-1] - j[-2])
        y.append(factor * y[-1] - y[-2])
    moduli = [abs(acb(a, b)) for a, b in zip(j, y, strict=True)]
    # f⁽ᵏ⁾ = 2⁻ᵏ Σ (-1)ⁱ C(k, i) f_{n-k+2i} is at most M_{|n|+k}. The last, a remainder, is worth the whole sum.
    last = terms - 1
    moduli[last] = sum(comb(last, i) * moduli[abs(last - 2 * i)] for i in range(terms)) / (1 << last)
    return [modulus * weight for modulus, weight in zip(moduli, exponential(ONE, terms), strict=True)]
