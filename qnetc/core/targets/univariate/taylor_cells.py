"""One cell of an atlas from the Taylor series of its formulas, with a rigorous remainder."""

from collections.abc import Sequence

from flint import arb, arb_poly, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.univariate.mesh import BITS, Cell, Mesh
from qnetc.errors import InputError


def taylor_cell(
    nodes: Sequence[Expr],
    roots: Sequence[Expr],
    mesh: Mesh,
    low: float,
    high: float,
    anchor: fmpq,
    centre: fmpq,
    radius: fmpq,
    extra: int,
    punctured: bool,
) -> Cell | None:
    """Taylor's polynomial about the anchor, with Lagrange's remainder."""
    for bits in (BITS, 4 * BITS, 32 * BITS):
        with precision(bits):
            terms = mesh.order + 2 + extra
            expansion = Expansion(nodes, rational(low), rational(high), anchor, terms, punctured)
            cell = Cell(low, high, [], [], tuple(expansion.branches), smooth=True)
            for root in roots:
                local = expansion.regular(expansion.values[root])
                if local is None or local.ball.prec < 3:
                    return None
                n = min(local.ball.prec - 1, mesh.order + 1)
                cell.remainders.append(abs(local.ball[n]) * expansion.offset.abs_upper() ** n)
                cell.polynomials.append(_in_frame(coefficients(local.point)[:n], centre - anchor, radius))
            if not all(c.is_finite() for p in cell.polynomials for c in p):
                return None
            if not any(p[0].rad() > mesh.negligible(p[0]) / 4 for p in cell.polynomials):
                break  # otherwise the formula cancels, and needs more bits
            if any(node.op == "summary" for node in nodes):
                raise InputError("a summary has too few digits")
    return cell


def origin_cell(in_radius: Sequence[Expr], mesh: Mesh, high: float, centre: fmpq, radius: fmpq) -> Cell | None:
    """From the series in r: its even terms are a polynomial in s, and its odd terms join the remainder."""
    with precision(2 * BITS):
        reach = arb(high).sqrt().upper()
        nodes, n = list(ex.walk(in_radius)), 2 * mesh.order + 2
        expansion = Expansion(nodes, fmpq(0), reach.fmpq(), fmpq(0), n + 9)
        cell = Cell(0.0, high, [], [], tuple(expansion.branches), smooth=True)
        for root in in_radius:
            local = expansion.regular(expansion.values[root])
            if local is None or local.ball.prec <= n:
                return None
            terms = coefficients(local.point)[:n]
            cell.smooth &= terms[1].is_zero()  # a term in r = √s has no bounded slope
            odd = sum(abs(terms[k]) * reach**k for k in range(1, n, 2))
            cell.remainders.append(odd + abs(local.ball[n]) * reach**n)
            cell.polynomials.append(_in_frame(terms[::2], centre, radius))
    return cell


def _in_frame(terms: list[arb], offset: fmpq, radius: fmpq) -> list[arb]:
    shifted = arb_poly(terms)(arb_poly([offset, radius])).coeffs()
    return shifted + [arb(0)] * (2 - len(shifted))
