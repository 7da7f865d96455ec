"""`quantized` (Theorem 4): Σ ψₘ·Qₘ, with every weight and bias 0 or ±1/2.

Each term γ·ψₘ·tⁿ has a neuron of its own. The local variable t is not negative where ψₘ lives, so one ReLU carries
each product, and the sign of γ waits for the output layer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval
from qnetc.synthesis.network import Linear, Machine
from qnetc.synthesis.theorems.fitted import too_many_variables, with_margins
from qnetc.synthesis.theorems.fitting.patches import Patches, fit_patches, supports
from qnetc.synthesis.theorems.fitting.survey import Survey
from qnetc.synthesis.theorems.halves import HALF, Halves
from qnetc.targets import Target

MOST_TERMS = 2000
_MOST_DEGREE = 5
_DIGITS_SHARE = 0.1  # of the room, for cutting the coefficients to few binary digits


@dataclass(frozen=True)
class _Scaled:
    """The form's value is `scale` times the quantity that it stands for. Every scale is a power of two."""

    form: Linear
    scale: float


def _times(halves: Halves, a: _Scaled, b: _Scaled) -> _Scaled:
    return _Scaled(halves.neuron(a.form, b.form), a.scale * b.scale / 2)


def _basis(halves: Halves, target: Target, k: int, steps: int, degree: int) -> list[list[_Scaled]]:
    """ψₘ·tⁿ along axis k, by m and n. ψ = relu(1 - relu(·) - relu(·)) is exactly 0 away from its support."""
    net, (low, high) = halves.net, interval(target, k)
    x = _Scaled(halves.neuron(Linear(), norm=0.5), 0.25) if target.is_radial else _Scaled(net.input(k) * 0.5, 0.5)
    stretch = net.rounded(12 * steps / (high - low) / x.scale)
    twice_u = halves.neuron(x.form - halves.constant(low * x.scale), halves.constant(stretch))
    basis = []
    for m, (start, length) in enumerate(zip(*(own.tolist() for own in supports(steps)), strict=True)):
        below = halves.neuron(halves.constant(6 * m - 2) - twice_u) if m else Linear()
        above = halves.neuron(twice_u - halves.constant(6 * m + 2)) if m < steps else Linear()
        t = _Scaled(twice_u - halves.constant(2 * start), 2 * length)
        row = [_Scaled(halves.neuron(HALF - below - above), 1 / 8)]
        for _ in range(degree):
            row.append(_times(halves, row[-1], t))
        basis.append(row)
    return basis


def _few_digits(patches: Patches, survey: Survey) -> np.ndarray:
    """As 0 ≤ tⁿ ≤ 1, rounding each coefficient to a multiple of q moves Q by at most terms·q/2."""
    quanta = 2 ** np.floor(np.log2(2 * _DIGITS_SHARE * survey.room.min(axis=1) / len(patches.powers)))
    return np.array([np.rint(own / q) * q for own, q in zip(patches.coefficients, quanta, strict=True)])


def _network(target: Target, survey: Survey) -> Candidate:
    smoothness = target.spec.smoothness
    degrees = [smoothness.order - 1] if smoothness else range(_MOST_DEGREE, -1, -1)
    patches, halves, outputs = fit_patches(target, survey, degrees, MOST_TERMS), Halves(builder_for(target)), []
    bases = [_basis(halves, target, k, steps, patches.degree) for k, steps in enumerate(patches.steps)]
    for coefficients in _few_digits(patches, survey):
        terms: list[tuple[int, float]] = []
        for *cell, n in np.argwhere(np.moveaxis(coefficients, 0, -1)).tolist():
            product, *others = (basis[m][p] for basis, m, p in zip(bases, cell, patches.powers[n], strict=True))
            for other in others:
                product = _times(halves, product, other)
            gamma = halves.net.rounded(coefficients[(n, *cell)] * 2 / product.scale)
            terms += (halves.neuron(halves.digits(abs(gamma)), product.form) * math.copysign(1, gamma)).terms
        outputs.append(Linear(tuple(terms)))
    count = " x ".join(f"{steps + 1:,}" for steps in patches.steps)
    note = f"{count} trapezoids with polynomials of degree {patches.degree}" + " in s = r^2" * target.is_radial
    return Candidate("quantized", halves.net.finish(outputs), patches.degree, (note, "every weight is 0, 1/2 or -1/2"))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    return with_margins(target, "quantized", lambda survey: [_network(target, survey)], (0.8, 0.45, 0.2), modest=1e-3)


METHOD = Method(too_many_variables, candidates)
