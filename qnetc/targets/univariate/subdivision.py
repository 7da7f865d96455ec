"""The cells of an exact polynomial, of any degree."""

import math
from collections.abc import Callable

from flint import arb

from qnetc.core.numerics.precision import precision
from qnetc.core.progress import announce
from qnetc.core.targets.univariate.cells import Cell, between_neighbours, narrowed, polynomial_cell, truncated
from qnetc.core.targets.univariate.formulas import BITS, UnivariateFormulas
from qnetc.targets.univariate.accuracy import AtlasAccuracy


def subdivide(
    formulas: UnivariateFormulas,
    low: float,
    high: float,
    accuracy: AtlasAccuracy,
    require_in_range: Callable[[arb, float], None],
) -> list[Cell]:
    """Each half is re-expanded from its parent and sheds negligible terms, so the degree keeps falling."""
    whole, bits = polynomial_cell(formulas, low, high, BITS - min(0, math.frexp(accuracy.absolute)[1]))
    cells, pending = list[Cell](), [whole]
    with precision(bits):
        while pending:
            long = pending.pop()
            announce(f"enclosing the target: {len(cells):,} pieces")
            cell = truncated(long, [accuracy.order + 1] * len(long.polynomials))
            for terms in cell.polynomials:
                require_in_range(terms[0], cell.low / 2 + cell.high / 2)
            if accuracy.is_accurate(cell):
                cells.append(cell)
            elif (
                middle := accuracy.split(cell.low, cell.high)
            ) is None:  # beside a zero, each float gets its own value
                first, _, *last = between_neighbours(formulas, cell.low, cell.high, is_last=cell.high == high)
                cells += [first, cell, *last]
            else:
                long = truncated(long, [_needed(terms, accuracy.absolute / 256) for terms in long.polynomials])
                pending += [narrowed(long, middle, long.high, bits), narrowed(long, long.low, middle, bits)]
    return cells


def _needed(terms: list[arb], negligible: float) -> int:
    """How many terms are left once the last ones, which sum to less than `negligible`, are dropped."""
    count, dropped = len(terms), arb(0)
    while count > 1 and (dropped := dropped + abs(terms[count - 1])) < negligible:
        count -= 1
    return count
