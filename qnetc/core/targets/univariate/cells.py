"""Cells of an atlas in one variable. A guide says where each lies and how to try it, and these enclose it there.

A cell holds its formulas at every real point from `low` to `high` at which they have a value. At an end at which they
have none, it holds their limit from inside. Only a cell from `between_neighbours` may hide a part with no value.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import arb, arb_poly, fmpq, fmpq_poly

from qnetc.core.formula.bounds import may_tie
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.targets.atlas import Axis
from qnetc.core.targets.univariate.formulas import BITS, UnivariateFormulas


@dataclass(frozen=True)
class Cell:
    source: UnivariateFormulas
    low: float
    high: float
    polynomials: list[list[arb]]  # one for each output, in t
    remainders: list[arb]
    branches: tuple[int | None, ...] | None = None
    smooth: bool = False  # it is a Taylor polynomial, with Lagrange's remainder
    is_break: bool = False  # another branch starts at its end. To say so falsely only loosens a bound
    ends_at_knot: bool = False  # of a table. This only guides a fit
    is_gap: bool = False  # it lies between two neighbouring floats


def frame(low: float, high: float, format: Format) -> tuple[fmpq, fmpq]:
    """The centre and the radius that define a cell's t."""
    axis = Axis.of(np.array([low]), np.array([high]), format)
    return rational(axis.centres[0]), rational(axis.radii[0])


def taylor_cell(
    formulas: UnivariateFormulas, low: float, high: float, order: int, anchor: fmpq | None = None, bits: int = BITS
) -> Cell | None:
    """About the centre; or about an anchor, with terms to spare for a limit there."""
    return _expanded(formulas, low, high, order, anchor, bits, punctured=False)


def beside_tie(
    formulas: UnivariateFormulas, low: float, high: float, order: int, anchor: fmpq, bits: int = BITS
) -> Cell | None:
    """About one end, at which a comparison may go its own way. The cell starts at the next float."""
    cell, format = _expanded(formulas, low, high, order, anchor, bits, punctured=True), formulas.format
    assert anchor in (rational(low), rational(high))
    inner = (float(format.after(low)), high) if anchor == rational(low) else (low, float(format.before(high)))
    return cell and narrowed(cell, *inner)


def _expanded(
    formulas: UnivariateFormulas, low: float, high: float, order: int, anchor: fmpq | None, bits: int, punctured: bool
) -> Cell | None:
    centre, radius = frame(low, high, formulas.format)
    terms, anchor = (order + 2, centre) if anchor is None else (order + 10, anchor)
    assert rational(low) <= anchor <= rational(high)
    with precision(bits):
        expansion = Expansion(formulas.roots, rational(low), rational(high), anchor, terms, punctured)
        cell = Cell(formulas, low, high, [], [], tuple(expansion.branches), smooth=True)
        for local in map(expansion.of, formulas.roots):
            if local is None or local.ball.prec < 3:
                return None
            n = min(local.ball.prec - 1, order + 1)
            cell.remainders.append(abs(local.ball[n]) * expansion.offset.abs_upper() ** n)
            cell.polynomials.append(_in_frame(coefficients(local.point)[:n], centre - anchor, radius))
    return cell if all(c.is_finite() for p in cell.polynomials for c in p) else None


def origin_cell(formulas: UnivariateFormulas, high: float, order: int) -> Cell | None:
    """From the series in r: its even terms are a polynomial in s, and its odd terms join the remainder."""
    assert formulas.radial
    with precision(2 * BITS):
        reach, n = arb(high).sqrt().upper(), 2 * order + 2
        expansion = Expansion(formulas.in_radius, fmpq(0), reach.fmpq(), fmpq(0), n + 9)
        cell = Cell(formulas, 0.0, high, [], [], tuple(expansion.branches), smooth=True)
        for local in map(expansion.of, formulas.in_radius):
            if local is None or local.ball.prec <= n:
                return None
            terms = coefficients(local.point)[:n]
            cell = replace(cell, smooth=cell.smooth and terms[1].is_zero())  # a term in r = √s has no bounded slope
            odd = sum(abs(terms[k]) * reach**k for k in range(1, n, 2))
            cell.remainders.append(odd + abs(local.ball[n]) * reach**n)
            cell.polynomials.append(_in_frame(terms[::2], *frame(0.0, high, formulas.format)))
    return cell


def _in_frame(terms: list[arb], offset: fmpq, radius: fmpq) -> list[arb]:
    shifted = arb_poly(terms)(arb_poly([offset, radius])).coeffs()
    return shifted + [arb(0)] * (2 - len(shifted))


def narrowed(cell: Cell, low: float, high: float, bits: int = BITS) -> Cell:
    """The same polynomials on a part of the cell."""
    assert cell.low <= low <= high <= cell.high
    format = cell.source.format
    (centre, radius), (new_centre, new_radius) = frame(cell.low, cell.high, format), frame(low, high, format)
    with precision(bits):
        line = arb_poly([(new_centre - centre) / radius, new_radius / radius])
        polynomials = [arb_poly(terms)(line).coeffs() or [arb(0)] for terms in cell.polynomials]
    return replace(cell, low=low, high=high, polynomials=polynomials)


def polynomial_cell(formulas: UnivariateFormulas, low: float, high: float, spare_bits: int) -> tuple[Cell, int]:
    """Of formulas that are exact polynomials, with all their terms; and the bits that those are held to."""
    local = [fmpq_poly(root.data)(fmpq_poly(list(frame(low, high, formulas.format)))) for root in formulas.roots]
    bits = max(max(p.numer().height_bits() - p.denom().bit_length(), 0) for p in local) + spare_bits
    with precision(bits):
        polynomials = [arb_poly(p).coeffs() or [arb(0)] for p in local]
    return Cell(formulas, low, high, polynomials, [arb(0)] * len(local)), bits


def truncated(cell: Cell, lengths: list[int]) -> Cell:
    """With so many terms of each polynomial. The others join the remainder, since |t| ≤ 1."""
    outputs = list(zip(cell.polynomials, cell.remainders, lengths, strict=True))
    remainders = [sum(map(abs, terms[n:]), lost) for terms, lost, n in outputs]
    return replace(cell, polynomials=[terms[:n] for terms, _, n in outputs], remainders=remainders)


def flat_cell(formulas: UnivariateFormulas, low: float, high: float, anchor: fmpq) -> Cell | None:
    """From plain bounds, which need no series. Only at the anchor may the formulas need a limit."""
    found = formulas.bounds(rational(low), rational(high), anchor, "never")
    return None if isinstance(found, Fault) else constant_cell(formulas, low, high, found)


def constant_cell(formulas: UnivariateFormulas, low: float, high: float, bounds: list[Interval]) -> Cell:
    with precision(BITS):
        middles = [((a + b) / 2).mid() for a, b in bounds]
        reach = [abs(m - a).max(abs(b - m)) for m, (a, b) in zip(middles, bounds, strict=True)]
    return Cell(formulas, low, high, [[m] for m in middles], reach)


def between_neighbours(formulas: UnivariateFormulas, low: float, high: float, is_last: bool) -> list[Cell]:
    """A float, the gap above it and, at the end of an atlas, the next float. A jump in the gap then costs neither."""
    assert (
        low < high <= formulas.format.up(Fraction(math.nextafter(low, math.inf)))
    )  # an end may be a knot, and no float
    a, b = rational(low), rational(high)
    found = formulas.bounds(a, b, simplest_between(a, b), "partly")
    if isinstance(found, Fault):
        raise formulas.refuse(found, float(simplest_between(a, b)))
    is_break = formulas.at_point(low).branches != formulas.at_point(high).branches
    gap = replace(constant_cell(formulas, low, high, found), is_break=is_break, is_gap=True)
    return [_point_cell(formulas, low, high), gap, *([_point_cell(formulas, high, low)] if is_last else [])]


def _point_cell(formulas: UnivariateFormulas, x: float, neighbour: float) -> Cell:
    """The square of a radius is a real number, so its floats count for no more than the gaps between them."""
    found = formulas.value(x, 1 if neighbour > x else -1, "partly" if formulas.radial else "never")
    is_limit = isinstance(found, Fault) and found.kind != "undefined" and not may_tie(formulas.roots)
    if isinstance(found, Fault) and (is_limit and found.kind != "doubtful" or formulas.radial):
        found = formulas.bounds(rational(min(x, neighbour)), rational(max(x, neighbour)), rational(x), "partly")
    if isinstance(found, Fault):
        raise formulas.refuse(found, x)
    return constant_cell(formulas, x, x, found)
