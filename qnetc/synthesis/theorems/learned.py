"""`learned` (Figure 5): a product of trained factors, with the offsets undone through shortcuts.

A ReLU passes Tᵢ = factorᵢ + Cᵢ, which its offset keeps positive. Later layers form the product of every subset of
the Tᵢ, and the output is Π(Tᵢ - Cᵢ), expanded.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.polynomial import Polynomial

from qnetc.synthesis.algebra.exact import univariate
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval
from qnetc.synthesis.network import Linear, Machine, NetworkBuilder
from qnetc.synthesis.theorems.fitted import needs_one_variable, scaled_inputs, weighted_sum, with_margins
from qnetc.synthesis.theorems.fitting.descent import Factors, train
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError
from qnetc.targets import Target

MOST_FACTORS = 8
_MOST_FITTED_DEGREE = 12


def _trained(survey: Survey, degree: int | None) -> tuple[Factors, int]:
    """The first that meets the tolerance, or else the best. A target that is no polynomial tries rising degrees."""
    if degree is not None and degree > 2 * MOST_FACTORS:
        count = 2.0 ** min((degree + 1) // 2, 1000) - 1
        raise TooLargeError(count, 2**MOST_FACTORS - 1, "neurons, one for each subset of the factors")
    tried = []
    for own in range(2, _MOST_FITTED_DEGREE + 1, 2) if degree is None else [degree]:
        for factors in train(survey, own):
            tried.append((survey.ratio(factors.at(survey.scaled[0])), factors, own))
            if tried[-1][0] <= 1:
                return factors, own
    return min(tried, key=lambda attempt: attempt[0])[1:]


def _product(net: NetworkBuilder, t: Linear, factors: Factors) -> Linear:
    values = np.polynomial.polynomial.polyval(np.linspace(-1, 1, 257), factors.coefficients.T)
    offsets = (np.abs(values).max(axis=1) / 16 - np.minimum(values.min(axis=1), 0)).tolist()
    products: dict[tuple[int, ...], Linear] = {(): Linear((), 1.0)}
    for i, (c0, c1, c2) in enumerate(factors.coefficients.tolist()):
        r, g = (t * c2 + c1, t) if c2 else (t * c1, None)
        products[i,] = net.neuron(r, g, c0 + offsets[i], activation="relu")
    for size in range(2, len(offsets) + 1):
        for subset in combinations(range(len(offsets)), size):
            products[subset] = net.neuron(products[subset[:1]], products[subset[1:]], activation="relu")
    weights = [math.prod(-c for i, c in enumerate(offsets) if i not in subset) for subset in products]
    return weighted_sum(weights, list(products.values())) * factors.scale


def _written(target: Target, factors: Factors) -> str:
    """In the target's own variable, each factor divided by its leading coefficient."""
    x, leading, texts = f"({target.spec.inputs[0]}^2)" if target.is_radial else target.spec.inputs[0], factors.scale, []
    for row in factors.coefficients:
        *lower, top = Polynomial(row, domain=interval(target)).convert().trim().coef.astype(float).tolist()
        terms = [f"{c / top:.7g}{power}" for c, power in zip(lower, ("", f" {x}"), strict=False)]
        texts += ["(" + " + ".join([x + "^2" * (len(lower) == 2), *terms[::-1]]) + ")"] * bool(lower)
        leading *= top
    return " * ".join([f"{leading:.7g}", *texts]).replace("+ -", "- ")


def _network(target: Target, survey: Survey) -> Candidate:
    net, outputs, notes, degrees = builder_for(target), [], [], []
    (t,) = scaled_inputs(net, target)
    for k, (y, own) in enumerate(zip(target.spec.outputs, survey.outputs(), strict=True)):
        factors, degree = _trained(own, univariate(target.formulas[k]).degree() if target.is_polynomial else None)
        outputs.append(_product(net, t, factors))
        notes += [f"{y} = {_written(target, factors)}", f"learned in {factors.training}"]
        degrees.append(max(degree, 1))
    return Candidate("learned", net.finish(outputs), max(degrees), tuple(notes))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    return with_margins(target, "learned", lambda survey: [_network(target, survey)], (0.8, 0.1), modest=1e-5)


METHOD = Method(needs_one_variable, candidates)
