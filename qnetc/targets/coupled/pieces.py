"""Where the range of an integral is cut, for each box of a coupled formula."""

import numpy as np

from qnetc.core.formula.definition_nodes import Definition
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled.evaluation import Evaluator, Pieces
from qnetc.core.targets.coupled.integrals import WIDEST_END, integrand

_MOST_ROUNDS, _MOST_PIECES = 52, 384
_FIRST_PIECES, _END_CUTS = 4, 3
_SPARED = 1 / 32  # of the goal for a smooth piece, whose error grows with the cell around that centre
_OUT_OF_DIGITS = 128  # times the goal for a piece so narrow that t runs out of digits, as at a pole of 1/√(1 - t²)


def pieces(evaluator: Evaluator, definition: Definition, given: list[TaylorModel]) -> Pieces:
    """Halved until they suit the centre of each cell. A cell for which that fails has none; the others' fill [0, 1]."""
    count = len(given[0].low)
    owner, low = np.repeat(np.arange(count), _FIRST_PIECES), np.tile(np.arange(_FIRST_PIECES) / _FIRST_PIECES, count)
    high = low + 1 / _FIRST_PIECES
    kept, settled, counts = list[Pieces](), np.zeros(count), np.ones(count, int)
    for _ in range(_MOST_ROUNDS):
        if not len(owner):
            break
        model = integrand(evaluator, definition, given, (owner, low, high))
        sure = np.nan_to_num(np.maximum(np.abs(model.polynomial[0]) - model.error, 0)).astype(float) * (high - low)
        goal = (settled + np.bincount(owner, sure, count)) * evaluator.accuracy + 1e-140
        is_smooth = (model.error < sure / (high - low) / 1024) & (evaluator.order > 0)
        room = goal[owner] * np.maximum(high - low, 1 / 16) * np.where(is_smooth, _SPARED, 1)
        a, b = given[0].low[owner], given[1].low[owner]
        lacks_digits = np.abs(b - a) * (high - low) < np.abs(a + (b - a) * high) / 2**32
        is_fine = model.error * (high - low) <= room * np.where(lacks_digits, _OUT_OF_DIGITS, 1)
        is_narrowest = high - low < high * 2.0**-48  # the ends of its halves would not stay exact
        is_fine |= is_narrowest & np.isfinite(model.error)
        kept.append((owner[is_fine], low[is_fine], high[is_fine]))
        settled += np.bincount(owner[is_fine], sure[is_fine], count)
        counts += np.bincount(owner[~is_fine], minlength=count)
        counts[owner[~is_fine & is_narrowest]] += _MOST_PIECES
        owner, low, high = (own[~is_fine & (counts[owner] <= _MOST_PIECES)] for own in (owner, low, high))
        owner, low, high = _halved((owner, low, high), np.ones(len(owner), bool))
        for _ in range(_END_CUTS):  # a piece that still fails next to a limit has far to go
            is_end = (low == 0) & (high < WIDEST_END) | (high == 1) & (1 - low > 2.0**-48) & (1 - low < WIDEST_END)
            owner, low, high = _halved((owner, low, high), is_end)
    is_whole = counts <= _MOST_PIECES
    is_whole[owner] = False
    owner, low, high = (np.concatenate(column) for column in zip(*kept, strict=True))
    return owner[is_whole[owner]], low[is_whole[owner]], high[is_whole[owner]]


def _halved(pieces: Pieces, which: np.ndarray) -> Pieces:
    owner, low, high = pieces
    middle = (low + high) / 2
    return (
        np.append(owner, owner[which]),
        np.append(low, middle[which]),
        np.append(np.where(which, middle, high), high[which]),
    )
