"""`factor` (Lemma 5): real linear and quadratic factors, multiplied in a tree.

Each leaf is one neuron, (x - a)(x - b) or (x - p)² + q. Factors whose roots lie far apart are multiplied first, which
keeps every partial product of moderate size; powers of two take up what is left.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_poly

from qnetc.core.formula.polynomials import is_iterated
from qnetc.core.numerics.rationals import rational
from qnetc.synthesis.algebra.exact import univariate
from qnetc.synthesis.algebra.factors import Roots, roots
from qnetc.synthesis.algebra.forms import factored_forms
from qnetc.synthesis.methods import nested
from qnetc.synthesis.methods.arithmetic import as_float
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval, sole_variable
from qnetc.synthesis.methods.stand_ins import stand_ins
from qnetc.synthesis.network import Linear, Machine, NetworkBuilder
from qnetc.targets import Target

_LISTED_FACTORS = 24


@dataclass(frozen=True, eq=False)
class _Product:
    """A true partial product is form·2^exponent. `sizes` is log₂|form| at sample points."""

    form: Linear
    exponent: int
    sizes: np.ndarray
    position: float


class _Tree:
    """Each base is a signal equal to v - offset, for the variable v of the roots. A root uses the nearest base."""

    def __init__(self, net: NetworkBuilder, bases: dict[fmpq, Linear], samples: np.ndarray, split: bool) -> None:
        self.net, self.bases, self.samples, self.split = net, bases, samples, split
        self.step = np.finfo(net.dtype).maxexp // 8  # rescaling costs a node, so it waits for this many binades

    def _excess(self, sizes: np.ndarray) -> int:
        return int(np.clip(sizes.max(), -7 * self.step, 7 * self.step) / self.step) * self.step

    def linear(self, root: fmpq, reach: float = 0.0) -> _Product:
        sizes = np.log2(np.abs(self.samples - as_float(root)) + reach + 1e-300)
        exponent, offset = self._excess(sizes), min(self.bases, key=lambda offset: abs(root - offset))
        exact = (root - offset) / fmpq(2) ** exponent
        leading = self.net.rounded(as_float(exact))
        form = self.bases[offset] * 2.0**-exponent - leading
        if self.split and math.isfinite(leading) and (rest := self.net.rounded(as_float(exact - rational(leading)))):
            form = self.net.named(form) - rest
        return _Product(form, exponent, sizes - exponent, as_float(root))

    def quadratic(self, p: fmpq, q: fmpq) -> _Product:
        shifted = self.linear(p, as_float(q))
        form = self.net.neuron(shifted.form, shifted.form, as_float((q / fmpq(2) ** shifted.exponent) ** 2))
        return _Product(form, 2 * shifted.exponent, 2 * shifted.sizes, shifted.position)

    def _times(self, a: _Product, b: _Product) -> _Product:
        sizes = a.sizes + b.sizes
        excess = self._excess(sizes / 2) * 2
        form = self.net.neuron(a.form * 2.0**-excess, b.form)
        return _Product(form, a.exponent + b.exponent + excess, sizes - excess, a.position)

    def _paired(self, factors: list[_Product]) -> list[_Product]:
        factors, half = sorted(factors, key=lambda factor: factor.position), (len(factors) + 1) // 2
        return [*map(self._times, factors[:half], factors[half:]), *factors[half - len(factors) % 2 : half]]

    def product(self, found: Roots, extra: Sequence[_Product] = ()) -> Linear:
        factors = self._paired([*map(self.linear, found.real), *extra]) + [self.quadratic(*z) for z in found.complex]
        while len(factors) > 2:
            factors = self._paired(factors)
        if len(factors) == 2 and factors[0].form.signal is not None:  # the leading coefficient is the last rescaling
            (a, b), limit = factors, 4 * self.step
            weight = as_float(found.leading * fmpq(2) ** (a.exponent + b.exponent))
            if (
                2.0 ** (-7 * self.step) < abs(weight) < 2.0**limit
                and abs(a.sizes.max() + math.log2(abs(weight))) < 2 * limit - self.step
            ):
                return self.net.neuron(a.form * weight, b.form)
        factors = self._paired(factors)
        if not factors:
            return Linear((), as_float(found.leading))
        last = self.net.neuron(factors[0].form) if factors[0].form.signal in (None, 0) else factors[0].form
        return last * as_float(found.leading * fmpq(2) ** factors[0].exponent)


def _in_square(found: Roots) -> tuple[Roots, bool]:
    """The roots of an even or odd polynomial, in x²; and whether a factor x is left over."""
    zeros = found.real.count(fmpq(0))
    axis = [(p, q) for p, q in found.complex if abs(p) <= abs(q) / 2**40]
    real = [*[fmpq(0)] * (zeros // 2), *(a * a for a in found.real if a > 0), *(-q * q for _, q in axis)]
    upper = [(p * p - q * q, 2 * p * q) for p, q in found.complex if p > abs(q) / 2**40]
    return Roots(found.leading, tuple(real), tuple(upper)), zeros % 2 == 1


def factor_trees(
    target: Target, method: str, polynomials: Sequence[fmpq_poly], machine: Machine
) -> Iterator[Candidate]:
    """Networks for polynomials in the target's one variable, one for each output: the fastest first."""
    (low, high), name = interval(target), f"{target.spec.inputs[0]}^2" if target.is_radial else target.spec.inputs[0]
    everything = [found for p in polynomials if (found := roots(p, low, high))]
    if len(everything) < len(polynomials):
        return
    degree = max(max(p.degree(), 0) for p in polynomials)
    notes = tuple(f"{y} = {_written(found, name)}" for y, found in zip(target.spec.outputs, everything, strict=True))
    samples = low / 2 + high / 2 + (high / 2 - low / 2) * np.cos(np.linspace(0, np.pi, 131))
    has_parity = all(not any(p.coeffs()[1 - p.degree() % 2 :: 2]) for p in polynomials)
    with np.errstate(all="ignore"):
        if has_parity and degree >= 6 and machine.finds_cells and 1e-4 < max(-low, high) < 1e4:
            # Roots come in pairs ±a, and x² - a² is one subtraction. Near the ends, (x - h)(x + h) keeps more digits.
            net, end = builder_for(target), max(-low, high)
            x = sole_variable(net, target)
            bases = {fmpq(0): net.neuron(x, x), rational(end) ** 2: net.neuron(x - end, x + end)}
            tree, alone = _Tree(net, bases, samples**2, False), _Product(x, 0, np.log2(np.abs(samples) + 1e-300), 0)
            outputs = [tree.product(found, [alone] * is_odd) for found, is_odd in map(_in_square, everything)]
            yield Candidate(method, net.finish(outputs), degree, notes)
        for split in (False, True):  # a split root is subtracted in two steps, as if it had twice the digits
            net = builder_for(target)
            tree = _Tree(net, {fmpq(0): sole_variable(net, target)}, samples, split)
            yield Candidate(method, net.finish([tree.product(found) for found in everything]), degree, notes)


def _written(found: Roots, x: str) -> str:
    def shifted(root: fmpq) -> str:
        return f"({x} {'-' if root > 0 else '+'} {abs(as_float(root)):.9g})" if root else x

    factors = [shifted(root) for root in found.real] + [
        f"({shifted(p)}^2 + {as_float(q * q):.9g})" for p, q in found.complex
    ]
    powers = [text if factors.count(text) == 1 else f"{text}^{factors.count(text)}" for text in dict.fromkeys(factors)]
    more = [f"… ({len(powers) - _LISTED_FACTORS} more)"] * (len(powers) > _LISTED_FACTORS)
    return " * ".join([f"{as_float(found.leading):.9g}", *powers[:_LISTED_FACTORS], *more])


def objection(target: Target) -> str | None:
    if target.variables == 1:
        return None
    return nested.objection(target) and "it needs one variable, or a polynomial that can be expanded"


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    if target.variables > 1:
        yield from nested.from_forms(target, "factor", factored_forms)
        return
    if target.is_polynomial and not is_iterated(target.formulas):  # an iterated one is never expanded
        yield from factor_trees(target, "factor", [univariate(formula) for formula in target.formulas], machine)
    for polynomials in stand_ins(target, machine):
        yield from factor_trees(target, "factor", polynomials, machine)


METHOD = Method(objection, candidates)
