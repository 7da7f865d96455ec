"""Parts of a formula that cancel identically, as the logarithm does in (x - x)·log(y + z). No graph computes them."""

from qnetc.core.formula import expr as ex
from qnetc.core.formula.decomposition import Decomposition, Z
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.polynomials import expand, irrational_constants, ring


def without_idle_parts(parts: Decomposition) -> list[Expr] | None:
    """Formulas that equal the outputs wherever every stage has a value; or None if no part is idle."""
    inputs = parts.stages[0].first_leaf if parts.stages else len(parts.meanings)
    written = [*(stage.argument for stage in parts.stages), *parts.outputs]
    if (pruned := [_pruned(own, inputs) for own in written]) == written:
        return None
    meanings: dict[Expr, Expr] = {}
    for stage, argument in zip(parts.stages, pruned, strict=False):
        results = ex.substitute(stage.functions, {Z: ex.substitute([argument], meanings)[0]})
        meanings.update((ex.variable(k), result) for k, result in enumerate(results, stage.first_leaf))
    return list(ex.substitute(pruned[len(parts.stages) :], meanings))


def _pruned(polynomial: Expr, inputs: int) -> Expr:
    """A leaf that its expansion does not hold may be given any value, such as 0."""
    if polynomial.degree is None or max(polynomial.variables, default=0) < inputs:
        return polynomial
    leaves = [*map(ex.variable, sorted(polynomial.variables)), *irrational_constants([polynomial])]
    context = ring(len(leaves))
    (expanded,) = expand([polynomial], dict(zip(leaves, context.gens(), strict=True)), context.constant(1))
    degrees = zip(leaves, expanded.degrees(), strict=True)
    idle = {leaf: ex.ZERO for leaf, degree in degrees if degree <= 0 and leaf.variables and leaf.data >= inputs}
    return ex.substitute([polynomial], idle)[0] if idle else polynomial
