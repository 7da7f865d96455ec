"""`bernstein` (Lemma 6): the Bernstein polynomial of the target, as a tree of factors."""

from collections.abc import Iterator
from dataclasses import replace

from qnetc.synthesis.methods.candidate import Candidate, Method
from qnetc.synthesis.methods.factor import factor_trees
from qnetc.synthesis.network import Machine
from qnetc.synthesis.theorems.fitted import needs_one_variable, with_margins
from qnetc.synthesis.theorems.fitting.bernstein import bernstein_polynomials, least_order
from qnetc.synthesis.theorems.fitting.survey import Survey
from qnetc.targets import Target

MOST_ORDER = 2048


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    def trees(survey: Survey) -> list[Candidate]:
        n = least_order(target, survey, MOST_ORDER)
        found = factor_trees(target, "bernstein", bernstein_polynomials(target, survey, n), machine)
        return [replace(tree, notes=(f"the Bernstein polynomial of order {n:,}", *tree.notes)) for tree in found]

    return with_margins(target, "bernstein", trees, (0.98, 0.85, 0.5), modest=2e-2)


METHOD = Method(needs_one_variable, candidates)
