"""An atlas from the cells that a guide has chosen. They must be cells of these formulas, and leave nothing out."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from flint import arb, arb_poly

from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.intervals import Interval, ends, join
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.atlas import Atlas, Axis, BadProposalError
from qnetc.core.targets.univariate.cells import Cell, constant_cell, frame, narrowed
from qnetc.core.targets.univariate.formulas import BITS, UnivariateFormulas

UNDERFLOW = 1e-320  # what a coefficient can lose on its way through a Python float


def assembled(formulas: UnivariateFormulas, low: float, high: float, cells: list[Cell]) -> Atlas:
    if [low, *(cell.high for cell in cells)] != [*(cell.low for cell in cells), high] or cells[-1].is_gap:
        raise BadProposalError(f"the cells do not run from {low!r} to {high!r}")
    for cell in cells:
        is_covered = cell.low <= cell.high and cell.source.covers(rational(cell.low), rational(cell.high))
        if cell.source.whole is not formulas or not is_covered:
            raise BadProposalError(f"the cell from {cell.low!r} to {cell.high!r} encloses other formulas")
    return _stored(_separated(cells), formulas.format)


def _separated(cells: list[Cell]) -> list[Cell]:
    """Where two cells disagree at their common end, the later one keeps that float, and a flat cell spans the jump."""
    result = cells[:1]
    for right in cells[1:]:
        left, x = result[-1], right.low
        pairs = zip(_values(left, x, x), _values(right, x, x), strict=True)
        if left.low < x == float(left.source.format.dtype(x)) and any(a[1] < b[0] or b[1] < a[0] for a, b in pairs):
            before = float(left.source.format.before(x))
            result.pop()
            if left.low < before:
                result.append(narrowed(left, left.low, before))
            if not result or result[-1].low < before:
                result.append(constant_cell(left.source, before, before, _values(left, before, before)))
            both = map(join, _values(left, before, x), _values(right, x, x))
            result.append(replace(constant_cell(left.source, before, x, list(both)), is_break=True))
        result.append(right)
    return result


def _values(cell: Cell, low: float, high: float) -> list[Interval]:
    centre, radius = frame(cell.low, cell.high, cell.source.format)
    with precision(BITS):
        t = arb((rational(low) - centre) / radius).union(arb((rational(high) - centre) / radius))
        return [
            ends(arb_poly(terms)(t) + arb(0, remainder.abs_upper()))
            for terms, remainder in zip(cell.polynomials, cell.remainders, strict=True)
        ]


def _stored(cells: list[Cell], format: Format) -> Atlas:
    work, terms = format.work, max(len(p) for cell in cells for p in cell.polynomials)
    leading, trailing = np.zeros((2, len(cells[0].polynomials), max(terms, 2), len(cells)))
    remainder = np.zeros((len(cells[0].polynomials), len(cells)), work)
    with precision(BITS):
        for i, cell in enumerate(cells):
            for k, (polynomial, error) in enumerate(zip(cell.polynomials, cell.remainders, strict=True)):
                for n, c in enumerate(polynomial):
                    leading[k, n, i] = first = float(c)
                    trailing[k, n, i] = second = float(c - first)
                    error = error + abs(c - first - second)
                remainder[k, i] = float(error.upper()) + UNDERFLOW
    stored = leading.astype(work) + trailing
    remainder = (remainder + format.work_eps / 2 * np.abs(stored).sum(axis=1)) * UP
    used = 1 + max(np.flatnonzero(stored.any(axis=(0, 2))), default=0)
    starts, ends = (np.array(column) for column in zip(*((c.low, c.high) for c in cells), strict=True))
    smooth = np.array([cell.smooth for cell in cells])
    knots = np.unique([cell.high for cell in cells if cell.ends_at_knot])
    gaps = tuple((cell.low, cell.high, cell.source) for cell in cells if cell.is_gap)
    axis = Axis.of(starts, ends, format)
    return Atlas(format, [axis], stored[:, : max(used, 2)].copy(), remainder, smooth, _breaks(cells), knots, gaps)


def _breaks(cells: list[Cell]) -> np.ndarray:
    """The branches of two sections cannot be compared, so they meet at a break unless the formulas are analytic."""
    found = {cell.high for cell in cells if cell.is_break}
    for left, right in pairwise(cells):
        if left.source is not right.source:
            found.update([] if right.source.is_analytic_at(right.low) else [right.low])
        elif left.branches is not None and right.branches is not None and left.branches != right.branches:
            found.add(right.low)
    return np.array(sorted(found))
