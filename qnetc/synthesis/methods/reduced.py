"""The constants that take whole periods off the input."""

import math
from fractions import Fraction

import numpy as np

from qnetc.core.numerics.rationals import leading_bits
from qnetc.core.targets.periodic import Periodic
from qnetc.core.targets.residues import Reduction
from qnetc.targets import Target

_MOST_PARTS = 16
_SHARE = 1 / 16  # of the tolerance, or of a rounding error of the residue


def reduction_for(target: Target, periodic: Periodic) -> Reduction | None:
    """With the fewest parts that will do. All but the last are so short that their products are exact."""
    format, period = target.format, periodic.period
    low, high = Fraction(target.domain.low.item()), Fraction(target.domain.high.item())
    scale = leading_bits(1 / period.length, format.digits)
    offset = Fraction(math.ceil(-low * scale) + 1 if low < 0 else 0)  # so that trunc rounds down
    enough, short = _harmless(target, periodic), format.digits - int(period.turns + 1).bit_length()
    found, parts = [], list[Fraction]()
    while len(parts) < _MOST_PARTS and (rest := period.length - sum(parts)):
        reduction = Reduction(scale, offset + Fraction(1, 2), offset, (*parts, leading_bits(rest, format.digits)))
        if residue := reduction.residue(period, low, high, format):
            found.append((max(residue.absolute, enough), len(parts), reduction))
        parts.append(leading_bits(rest, short))
    return min(found)[2] if found else None


def _harmless(target: Target, periodic: Periodic) -> Fraction:
    """An error in the residue that the tolerance hardly feels."""
    edges = periodic.envelope.edges
    least, most, _ = periodic.envelope.slopes_between_jumps(edges[:-1], edges[1:])
    allowed = target.allowance.at(np.abs(periodic.cycle.values(edges[None, :-1])[0]))
    room = float((allowed / np.maximum(np.maximum(-least, most), target.format.tiny)).min())
    rounding = target.format.unit * float(periodic.period.length) / 4
    return Fraction(_SHARE * (rounding if len(periodic.cycle.breaks) else min(room, edges[-1] / 64)))
