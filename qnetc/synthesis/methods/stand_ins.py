"""The minimax polynomials that stand in for a target in one variable."""

from collections.abc import Iterator

from flint import fmpq_poly

from qnetc.core.numerics.rationals import rational
from qnetc.synthesis.fitting.minimax import least_degree
from qnetc.synthesis.methods.candidate import interval
from qnetc.synthesis.network import Machine
from qnetc.targets import Target


def stand_ins(target: Target, machine: Machine) -> Iterator[list[fmpq_poly]]:
    """One for each output, of ever higher degree. A polynomial is replaced only to meet a limit."""
    if target.is_polynomial and not target.spec.limit:
        return
    outputs, tried = range(len(target.spec.outputs)), []
    doubt = 0 if target.formulas else float(target.atlas.remainder.max()) / target.allowance.at(target.largest.max())
    for share in machine.shares(0.9, 0.6, 0.25):  # the rest is left for rounding
        allowance = target.allowance.scaled(share * max(1 - doubt, 0.01))
        polynomials = [
            least_degree(target.atlas, k, *interval(target), allowance, machine.most_degree) for k in outputs
        ]
        if (degrees := [p.degree() for p in polynomials]) not in tried:
            tried.append(degrees)
            yield [_pruned(p, target) for p in polynomials] if target.spec.limit else polynomials


def _pruned(p: fmpq_poly, target: Target) -> fmpq_poly:
    """Without the terms that are only noise, as the even ones of a sigmoid are."""
    reach, noise = rational(max(map(abs, interval(target)))), rational(target.allowance.absolute / 10**6)
    return fmpq_poly([c if abs(c) * reach**n > noise else 0 for n, c in enumerate(p.coeffs())])
