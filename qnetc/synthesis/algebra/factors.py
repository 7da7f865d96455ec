"""Factors over the rationals, by SymPy, and the roots of each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpq_poly

from qnetc.core.formula.polynomials import to_chebyshev
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import in_work_format, rational
from qnetc.core.progress import announce

_MOST_FACTORED_DEGREE, _MOST_FACTORED_TERMS, _MOST_ISOLATED_DEGREE = 300, 400, 150
_COEFFICIENT_BITS = 800


@dataclass(frozen=True)
class Roots:
    """leading·Π(x - real)·Π((x - p)² + q²), to well beyond float64; a repeated root is listed again."""

    leading: fmpq
    real: tuple[fmpq, ...]
    complex: tuple[tuple[fmpq, fmpq], ...]


def _factor_list(terms: dict[tuple[int, ...], fmpq], variables: int) -> tuple[fmpq, list[tuple[dict[Any, fmpq], int]]]:
    import sympy  # slow to import, and only polynomials need it

    field = sympy.QQ
    exact = {tuple(map(int, powers)): field(int(c.p), int(c.q)) for powers, c in terms.items()}
    content, factors = sympy.Poly.from_dict(exact, *sympy.symbols(f"v:{variables}"), domain=field).factor_list()
    found = [({m: fmpq(int(c.p), int(c.q)) for m, c in factor.terms()}, count) for factor, count in factors]
    return fmpq(int(content.p), int(content.q)), found


def rational_factors(p: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    context = p.context()
    if p.is_constant() or len(p) > _MOST_FACTORED_TERMS or p.total_degree() > 40 or context.nvars() > 12:
        return fmpq(1), [(p, 1)]
    content, factors = _factor_list(p.to_dict(), context.nvars())
    return content, [(context.from_dict(terms), count) for terms, count in factors]


def roots(p: fmpq_poly, low: float, high: float) -> Roots | None:
    """None if the roots cannot be found. [low, high] is where the product must be accurate."""
    if p.degree() < 1:
        return Roots(p[0], (), ())
    if p.degree() > _MOST_FACTORED_DEGREE or p.numer().height_bits() > 1000:
        factors = p.factor_squarefree()[1]
    else:
        found = _factor_list({(n,): c for n, c in enumerate(p.coeffs()) if c}, 1)[1]
        factors = [(fmpq_poly([f.get((n,), 0) for n in range(max(f)[0] + 1)]), count) for f, count in found]
    centre, radius = (rational(high) + rational(low)) / 2, (rational(high) - rational(low)) / 2
    points: list[tuple[fmpq, fmpq]] = []
    for factor, count in factors:
        announce(f"finding {factor.degree():,} roots")
        if factor.degree() == 1:
            own = [(-factor[0] / factor[1], fmpq(0))]
        else:  # on [-1, 1] the roots are far better conditioned
            find = _isolated if factor.degree() <= _MOST_ISOLATED_DEGREE else _from_colleague
            own = [(centre + radius * x, radius * y) for x, y in find(factor(fmpq_poly([centre, radius])))]
        points += own * count
    real, upper = sorted(x for x, y in points if y == 0), sorted((x, y) for x, y in points if y > 0)
    return (
        Roots(p.leading_coefficient(), tuple(real), tuple(upper)) if len(real) + 2 * len(upper) == p.degree() else None
    )


def _isolated(p: fmpq_poly) -> list[tuple[fmpq, fmpq]]:
    """Long coefficients are rounded first: roots that are 1e-1000 apart would take hours to part."""
    if p.numer().height_bits() > _COEFFICIENT_BITS:
        grain = max(map(abs, p.coeffs())) / 2**_COEFFICIENT_BITS
        p = fmpq_poly([(c / grain).round() for c in p.coeffs()])
    with precision(160):
        return [(z.real.mid().fmpq(), z.imag.mid().fmpq()) for z, count in p.complex_roots() for _ in range(count)]


def _from_colleague(p: fmpq_poly) -> list[tuple[fmpq, fmpq]]:
    """Eigenvalues of the colleague matrix, then Newton's method in extended precision."""
    exact = to_chebyshev(p)
    largest = max(map(abs, exact))
    series = np.array([in_work_format(c / largest, FORMATS["float64"])[0] for c in exact])
    if abs(series[-1]) < 1e-200:
        return []
    chebyshev = np.polynomial.chebyshev
    z = chebyshev.chebroots(series.astype(float)).astype(np.clongdouble)
    with np.errstate(all="ignore"):
        for _ in range(2):
            step = chebyshev.chebval(z, series) / chebyshev.chebval(z, chebyshev.chebder(series))
            z = np.where(np.abs(step) < 1e-6, z - step, z)
    return [(rational(root.real), rational(root.imag)) for root in z]
