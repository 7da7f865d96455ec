"""Cells that ignore a table's knots, joined to the table's own end pieces for the inputs beyond its domain."""

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.stored import Cells
from qnetc.synthesis.network import Machine, Partition


def with_end_pieces(free: Cells, own: Cells, format: Format, machine: Machine) -> Cells | None:
    """Both are in one variable, and `free` is neither anchored nor mirrored. None if no floats lie beyond."""
    (inner,), (outer,) = free.partitions, own.partitions
    low, high = float(inner.starts[0]), inner.high
    margin = max((high - low) / len(inner), 8 * format.unit * max(-low, high))
    if max(margin - low, high + margin) >= format.largest:
        return None
    beyond = float(format.after(format.dtype(high))) if high else format.tiny
    starts = np.array([low - margin, *inner.starts, beyond], format.dtype)
    top = float(format.dtype(high + margin))

    def joined(ends: np.ndarray, middle: np.ndarray) -> np.ndarray:
        return np.concatenate([ends[..., :1], middle, ends[..., -1:]], axis=-1)

    terms = max(cells.coefficients.shape[1] for cells in (free, own))
    middle, ends = (np.pad(c, ((0, 0), (0, terms - c.shape[1]), (0, 0))) for c in (free.coefficients, own.coefficients))
    if free.has_gains:
        gains = np.zeros_like(ends)
        gains[:, 0] = 1
        ends = np.concatenate([ends, gains])
    scales = joined(*(np.ones_like(p.centres) if p.scales is None else p.scales for p in (outer, inner)))
    locator = locators.searching(starts, top, format, machine)
    partition = Partition(
        starts, top, joined(outer.centres, inner.centres), scales if (scales != 1).any() else None, locator
    )
    cost = machine.bank([(locator, len(starts))], terms * len(ends), format.name)
    return Cells((partition,), joined(ends, middle), cost, free.has_gains)
