"""The cells of an exact polynomial, of any degree."""

import math
from collections.abc import Callable

from flint import arb, arb_poly, fmpq_poly

from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.core.targets.univariate.mesh import BITS, Cell, Mesh


def subdivide(
    exact: list[fmpq_poly], low: float, high: float, mesh: Mesh, require_in_range: Callable[[arb, float], None]
) -> list[Cell]:
    """Each half is re-expanded from its parent and sheds negligible terms, so the degree keeps falling."""
    centre, radius = mesh.frame(low, high)
    local = [p(fmpq_poly([centre, radius])) for p in exact]
    size = max(max(p.numer().height_bits() - p.denom().bit_length(), 0) for p in local)
    cells: list[Cell] = []
    with precision(size + BITS - min(0, math.frexp(mesh.absolute)[1])):
        pending = [(low, high, centre, radius, [(arb_poly(p), arb(0)) for p in local])]
        while pending:
            a, b, centre, radius, models = pending.pop()
            announce(f"enclosing the target: {len(cells):,} pieces")
            cut = [_truncated(p.coeffs(), lost, mesh.order + 1, 0) for p, lost in models]
            cell = Cell(a, b, [terms for terms, _ in cut], [lost for _, lost in cut])
            for terms in cell.polynomials:
                require_in_range(terms[0], float(centre))
            middle = mesh.split(a, b)
            if mesh.is_accurate(cell):
                cells.append(cell)
                continue
            if middle is None:  # beside a zero, each float gets its exact value
                first, last = (
                    Cell(x, x, [[arb(p(rational(x)))] for p in exact], [arb(0)] * len(exact)) for x in (a, b)
                )
                cells += [first, cell, last][: 2 + (b == high)]
                continue
            kept = [_truncated(p.coeffs(), lost, None, mesh.absolute / 256) for p, lost in models]
            for ends in ((middle, b), (a, middle)):
                frame = mesh.frame(*ends)
                line = arb_poly([(frame[0] - centre) / radius, frame[1] / radius])
                pending.append((*ends, *frame, [(arb_poly(terms)(line), lost) for terms, lost in kept]))
    return cells


def _truncated(terms: list[arb], lost: arb, length: int | None, negligible: float) -> tuple[list[arb], arb]:
    """Drop the terms beyond `length`, or else as many as sum to `negligible`."""
    dropped = arb(0)
    while len(terms) > (length or 1) and (length or dropped + abs(terms[-1]) < negligible):
        dropped += abs(terms.pop())
    return terms or [arb(0)], lost + dropped
