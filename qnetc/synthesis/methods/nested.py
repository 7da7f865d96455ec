"""`nested`: Horner's rule, Clenshaw's recurrence or the form as written, with equal terms shared."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from flint import fmpq_poly

from qnetc.core.formula.expr import Expr, polynomial, variable
from qnetc.core.formula.polynomials import is_iterated, to_chebyshev
from qnetc.core.numerics.rationals import rational
from qnetc.synthesis.algebra.exact import univariate
from qnetc.synthesis.algebra.forms import Form, Ranges, nested_forms, round_centre
from qnetc.synthesis.methods.arithmetic import as_float, emit, ranked
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval
from qnetc.synthesis.methods.stand_ins import stand_ins
from qnetc.synthesis.network import Linear, Machine
from qnetc.targets import Target

_MOST_HORNER_DEGREE = 400


def objection(target: Target) -> str | None:
    if target.spec.limit and target.variables == 1 and not target.is_radial:
        return None
    if not target.is_polynomial:
        return "it needs a polynomial"
    too_large = target.superposition and target.superposition.enclosures
    return "this polynomial is too large to expand" if too_large else None


def degree_of(target: Target) -> int:
    if target.variables == 1 and not is_iterated(target.formulas):
        return max(max(univariate(formula).degree(), 0) for formula in target.formulas)
    return max(formula.degree or 0 for formula in target.formulas)


def from_forms(
    target: Target, method: str, forms_of: Callable[[Expr, Ranges], Iterable[Form]], others: Sequence[fmpq_poly] = ()
) -> Iterator[Candidate]:
    """The k-th candidate takes the k-th best form of each output, or of the `others` that stand in for them."""
    formulas = [polynomial(p, variable(0)) for p in others] or target.formulas
    degree = max(0, *(p.degree() for p in others)) if others else degree_of(target)
    ranges = {k: interval(target, k) for k in range(target.variables)}
    points = target.sample_points(512)
    with np.errstate(over="ignore"):  # beside the largest float, more roundoffs are allowed than a float can count
        allowed = target.allowance.at(np.abs(target.values(points)[0])).astype(float) / target.format.unit
    leaves = dict(enumerate(points.astype(float)))
    choices = [ranked(forms_of(f, ranges), leaves, a) for f, a in zip(formulas, allowed, strict=True)]
    for k in range(max(map(len, choices))):
        net, forms = builder_for(target), [forms[min(k, len(forms) - 1)] for forms in choices]
        outputs = [emit(net, form.expr, {j: net.input(j) for j in ranges}, ranges) for form in forms]
        notes = tuple(f"{name}: {form.description}" for name, form in zip(target.spec.outputs, forms, strict=True))
        yield Candidate(method, net.finish(outputs), degree, notes)


def _clenshaw(target: Target, polynomials: Sequence[fmpq_poly]) -> Candidate:
    """bₖ = 2t·bₖ₊₁ + cₖ - bₖ₊₂, on the Chebyshev series over the domain."""
    net, (low, high) = builder_for(target), interval(target)
    centre = net.rounded(round_centre(low, high))
    scale = net.rounded(min(2 / max(high - centre, centre - low), target.format.largest)) or 1.0
    twice = net.named(net.named(net.input(0) - centre) * scale)
    outputs = []
    for p in polynomials:
        first, *others = map(as_float, to_chebyshev(p(fmpq_poly([rational(centre), 2 / rational(scale)]))))
        b1 = b2 = Linear()
        for c in reversed(others):
            step = net.neuron(twice, b1, c) if b1.terms else twice * b1.bias + c
            b1, b2 = (net.named(step - b2) if step.terms else step), b1
        outputs.append((net.neuron(twice * 0.5, b1, first) if b1.terms else twice * (b1.bias / 2) + first) - b2)
    degree = max(0, *(p.degree() for p in polynomials))
    return Candidate("nested", net.finish(outputs), degree, ("Clenshaw's recurrence on the Chebyshev series",))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    if target.is_polynomial:
        yield from _exact(target)
    for polynomials in stand_ins(target, machine) if target.variables == 1 else ():
        if max(p.degree() for p in polynomials) <= _MOST_HORNER_DEGREE:
            yield from from_forms(target, "nested", nested_forms, polynomials)
        yield _clenshaw(target, polynomials)


def _exact(target: Target) -> Iterator[Candidate]:
    is_expanded = target.variables == 1 and not is_iterated(target.formulas)
    if not is_expanded or degree_of(target) <= _MOST_HORNER_DEGREE:
        yield from from_forms(target, "nested", nested_forms)
    if is_expanded:
        yield _clenshaw(target, [univariate(formula) for formula in target.formulas])


METHOD = Method(objection, candidates)
