"""Networks and constants that reduce the input: they take whole periods off it, or scale it up."""

import math
from fractions import Fraction

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.rationals import leading_bits
from qnetc.core.targets.periodic import Period, Periodic
from qnetc.core.targets.reduced import Reduced, scale_of_subnormals
from qnetc.core.targets.residues import Reduction
from qnetc.errors import UnmetError
from qnetc.synthesis.network import Network, NetworkBuilder
from qnetc.targets import Target

_MOST_PARTS = 16
_SHARE = 1 / 16  # of the tolerance, or of a rounding error of the residue


def reducer_of(reduced: Reduced) -> Network:
    """From |x| to its residue, or from a subnormal x to a normal number."""
    format, period = reduced.format, reduced.period
    net = NetworkBuilder(1, format.name)
    if not period:
        return net.finish([net.input(0) * scale_of_subnormals(format)])
    if reduced.is_exact:
        scale = format.nearest(1 / period.length)
        return net.finish([net.residue(net.input(0), scale, 0, 0, float(period.length), rounds=True)])
    low, high = map(Fraction, reduced.distances)
    if not (found := _fewest_parts(period, low, high, format, Fraction(format.unit) * period.length / 2)):
        raise UnmetError("the period cannot be taken off so large an input", hint="narrow the domain")
    return net.finish([net.residue(net.input(0), *map(float, (found.scale, found.shift, found.offset, *found.parts)))])


def reduction_for(target: Target, periodic: Periodic) -> Reduction | None:
    low, high = Fraction(target.domain.low.item()), Fraction(target.domain.high.item())
    return _fewest_parts(periodic.period, low, high, target.format, _harmless(target, periodic))


def _fewest_parts(period: Period, low: Fraction, high: Fraction, format: Format, enough: Fraction) -> Reduction | None:
    """For an error of `enough`. All parts but the last are so short that their products are exact."""
    scale = leading_bits(1 / period.length, format.digits)
    offset = Fraction(math.ceil(-low * scale) + 1 if low < 0 else 0)  # so that trunc rounds down
    short = format.digits - int(period.turns + 1).bit_length()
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
