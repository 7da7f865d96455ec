"""Formulas in several variables, as a superposition of functions of one."""

from collections.abc import Sequence
from contextlib import suppress

from qnetc.core.formula.decomposition import Decomposition, decompose
from qnetc.core.formula.existence import values_only, with_domains
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.idle_parts import without_idle_parts
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.quantities import with_shared_quantities
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.domain import defined_box, float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.superposition.enclosures import Superposition
from qnetc.core.targets.superposition.quadrants import Quadrants
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

_HUGE = 16  # times the tolerance, in a rounding error


def meaning(statement: Statement) -> Meaning:
    """Each end of the domain goes to its nearest float, or all go inward if the formulas are undefined there."""
    nearest = float_box(statement.intervals, statement.format)
    try:
        return _on(nearest, statement)
    except InputError:
        inward = float_box(statement.intervals, statement.format, inward=True)
        if (nearest.low >= inward.low).all() and (nearest.high <= inward.high).all():
            raise
        _require_bounded_to_the_real_ends(statement, inward)
        return _on(inward, statement)


def _on(domain: Boxes, statement: Statement) -> Meaning:
    spec, guide = statement.spec, statement.guide
    relative = bool(spec.tolerance and spec.tolerance.relative)
    quadrants = Quadrants(spec.inputs, domain, guide)
    formulas = quadrants.separated(statement.formulas)
    (parts, has_idle_parts), negligible = _needed_parts(formulas, statement), 0.0
    if spec.outside == "ieee" and spec.tolerance:  # each part spans decades, and is costly to enclose near its zeros
        is_sum = all(output.degree == 1 for output in parts.outputs)
        negligible = max(float(spec.tolerance.absolute) / 64 * is_sum, statement.format.tiny)
    superposition = Superposition(parts, spec.inputs, domain, relative, guide, negligible)
    # Where a huge part multiplies a tiny one, only their relative errors can meet an absolute tolerance.
    absolute = spec.tolerance.absolute if spec.tolerance and not relative else 0
    if absolute and superposition.reach * statement.format.unit > _HUGE * absolute:
        with suppress(InputError):
            superposition = Superposition(parts, spec.inputs, domain, True, guide, negligible)
    guesses = superposition.guesses
    # A part that cancels, or that `diff` dropped, must be defined too.
    if (whole := with_domains(formulas)) != values_only(formulas) or has_idle_parts:
        guesses = guesses + Superposition(_decomposed(whole, statement), spec.inputs, domain, False, guide).guesses
    assumptions = tuple(dict.fromkeys(quadrants.assumptions))
    return Meaning(domain, superposition, assumptions=assumptions, guesses=tuple(dict.fromkeys(guesses)))


def _needed_parts(formulas: Sequence[Expr], statement: Statement) -> tuple[Decomposition, bool]:
    """And whether any was left out."""
    parts = _decomposed(formulas, statement)
    needed = without_idle_parts(parts) if "idle parts" in statement.guide.rewrites else None
    return (_decomposed(needed, statement), True) if needed else (parts, False)


def _decomposed(formulas: Sequence[Expr], statement: Statement) -> Decomposition:
    if "shared quantities" in statement.guide.rewrites and statement.spec.outside != "ieee":
        tiny = statement.format.tiny  # a smaller end may be rounded to zero
        signs = {k: (low >= tiny) - (high <= -tiny) for k, (low, high) in enumerate(statement.intervals)}
        formulas = with_shared_quantities(formulas, signs)
    return decompose(formulas, statement.spec.inputs, "long formulas" in statement.guide.rewrites)


def decomposition_of(statement: Statement, domain: Boxes) -> Decomposition:
    """The stages alone, which take far less time than their enclosures."""
    quadrants = Quadrants(statement.spec.inputs, domain, statement.guide)
    return _needed_parts(quadrants.separated(statement.formulas), statement)[0]


def _require_bounded_to_the_real_ends(statement: Statement, inward: Boxes) -> None:
    """Rounding inward may spare a square root at an end of the domain, but it must not hide a pole there."""
    names = statement.spec.inputs
    for stage in decomposition_of(statement, inward).stages:
        if stage.argument.op is MathOp.VARIABLE and (k := stage.argument.data) < len(names):
            defined_box(statement.intervals[k], UnivariateFormulas(stage.functions, names[k], statement.format))
