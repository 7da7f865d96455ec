"""Jumps between cells. Where a formula has no value, each cell that ends there holds the limit from its own side."""

from dataclasses import replace

from flint import arb, arb_poly

from qnetc.core.numerics.intervals import Interval, ends, join
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.univariate.mesh import BITS, Cell, Mesh, flat_cell


def narrowed(cell: Cell, low: float, high: float, mesh: Mesh) -> Cell:
    """The same polynomials on a part of the cell."""
    (centre, radius), (new_centre, new_radius) = mesh.frame(cell.low, cell.high), mesh.frame(low, high)
    with precision(BITS):
        line = arb_poly([(new_centre - centre) / radius, new_radius / radius])
        polynomials = [arb_poly(terms)(line).coeffs() or [arb(0)] for terms in cell.polynomials]
    return replace(cell, low=low, high=high, polynomials=polynomials)


def separated(cells: list[Cell], mesh: Mesh) -> list[Cell]:
    """Where two cells disagree at their common end, the later one keeps that float, and a flat cell spans the jump."""
    result = cells[:1]
    for right in cells[1:]:
        left, x = result[-1], right.low
        pairs = zip(_values(left, x, x, mesh), _values(right, x, x, mesh), strict=True)
        if left.low < x == float(mesh.format.dtype(x)) and any(a[1] < b[0] or b[1] < a[0] for a, b in pairs):
            before = float(mesh.format.before(x))
            result.pop()
            if left.low < before:
                result.append(narrowed(left, left.low, before, mesh))
            if not result or result[-1].low < before:
                result.append(flat_cell(before, before, _values(left, before, before, mesh)))
            both = map(join, _values(left, before, x, mesh), _values(right, x, x, mesh))
            result.append(replace(flat_cell(before, x, list(both)), is_break=True))
        result.append(right)
    return result


def _values(cell: Cell, low: float, high: float, mesh: Mesh) -> list[Interval]:
    centre, radius = mesh.frame(cell.low, cell.high)
    with precision(BITS):
        t = arb((rational(low) - centre) / radius).union(arb((rational(high) - centre) / radius))
        return [
            ends(arb_poly(terms)(t) + arb(0, remainder.abs_upper()))
            for terms, remainder in zip(cell.polynomials, cell.remainders, strict=True)
        ]
