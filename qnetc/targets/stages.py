"""Searches for a part of the domain on which a stage of a superposition is undefined. Finding none proves nothing."""

from fractions import Fraction
from itertools import product

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.decomposition import Stage
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.printing import show
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.core.targets.superposition.enclosures import Span, Superposition
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import is_defined_between_floats
from qnetc.errors import InputError
from qnetc.targets.extremes import least_point
from qnetc.targets.sampling import sample_points

_MOST_PLATEAUS = 4
_STEP = fmpq(1, 2**40)


def require_defined(superposition: Superposition, stage: Stage, span: Span) -> None:
    """On the values that the quantity is seen to take."""
    _climb(superposition, span, stage.argument)
    format, formulas = superposition.format, superposition.formulas_of(stage)
    low, high = (
        format.up(Fraction(*span.least.as_integer_ratio())),
        format.down(Fraction(*span.most.as_integer_ratio())),
    )
    try:
        if low < high:
            atlas = superposition.atlas_between(stage, low, high)
            is_defined_between_floats(formulas, atlas, rational(span.least), rational(span.most))
    except InputError as error:
        raise located(error, superposition, stage, span) from None
    if max(stage.argument.variables) < len(superposition.names):
        _require_defined_at_extremes(superposition, formulas, stage.argument, span)


def _require_defined_at_extremes(
    superposition: Superposition, formulas: UnivariateFormulas, polynomial: Expr, span: Span
) -> None:
    """This finds a region that holds no float, such as a small disc under a root."""
    # A domain's end is the nearest float to the real one, so the next float inward is surely inside.
    domain = superposition.domain
    ends = zip(domain.format.after(domain.low[:, 0]), domain.format.before(domain.high[:, 0]), strict=True)
    box = {k: (rational(low), rational(high)) for k, (low, high) in enumerate(ends)}
    for sign, start in ((1, span.at_least), (-1, span.at_most)):
        if found := least_point(ex.number(sign) * polynomial, box, dict(enumerate(map(rational, start)))):
            least, most = sorted(sign * end for end in found[1])
            reach = fmpq(1, least.q << 64)  # a lone undefined value may be removable
            fault = formulas.bounds(least - reach, most + reach, least - reach, "partly")
            if isinstance(fault, Fault) and fault.kind == "undefined":
                error = formulas.refuse(fault, float(least))
                error.cause += _as_at(superposition, {k: float(x) for k, x in found[0].items()}, polynomial)
                raise error


def _climb(superposition: Superposition, span: Span, quantity: Expr) -> None:
    """Look harder for the extremes, one variable at a time, on ever shorter lines."""
    used, line = sorted(superposition.meaning(quantity).variables), np.linspace(0, 1, 17)
    for share, k in product((1, 1, 2**-4, 2**-7, 2**-10, 2**-13), used):
        announce("enclosing the target: narrowing a range")
        points = np.repeat(np.array([span.at_least, span.at_most]).T, len(line), axis=1)
        low, high = superposition.domain.low[k], superposition.domain.high[k]
        across = np.tile(low * (1 - line) + high * line, 2)
        points[k] = np.clip(points[k] * (1 - share) + across * share, low, high)
        superposition.attain(span, quantity, points)


def require_no_plateau(superposition: Superposition, stage: Stage) -> None:
    """As in sin(u)/u for u = y·relu(x). Samples suggest one, and exact arithmetic on a segment in it confirms it."""
    domain, quantity = superposition.domain, superposition.meaning(stage.argument)
    formulas = superposition.decomposition.meanings[stage.first_leaf : stage.first_leaf + len(stage.functions)]
    points = sample_points(domain, 2048)[:, :1024]  # the uniform ones
    (value,), (error,) = superposition.values(points, [stage.argument])
    order = np.argsort(value)
    tied = np.diff(value[order]) <= error[order[1:]] + error[order[:-1]]
    starts = np.flatnonzero(np.diff(tied, prepend=False) & tied)
    lengths = np.flatnonzero(np.diff(tied, append=False) & tied) - starts
    for k in starts[np.argsort(-lengths, kind="stable")[:_MOST_PLATEAUS]]:
        here, there = ([rational(float(x)) for x in points[:, j]] for j in order[k : k + 2])
        line = {
            ex.variable(n): ex.number(a) + ex.number(b - a) * ex.variable(0)
            for n, (a, b) in enumerate(zip(here, there, strict=True))
        }
        along = UnivariateFormulas(ex.substitute(formulas, line), "t", domain.format)
        found = along.bounds(fmpq(0), _STEP, fmpq(0), "partly")
        if isinstance(found, Fault) and found.kind == "undefined":
            cause = (
                f"a function of {show(quantity, superposition.names)} is undefined on a region where that is constant"
            )
            cause += _as_at(superposition, dict(enumerate(points[:, order[k]])), quantity)
            raise InputError(cause, hint="narrow the domain to leave that out")


def _as_at(superposition: Superposition, point: dict[int, float], quantity: Expr) -> str:
    return ", as at " + ", ".join(f"{superposition.names[k]} = {point[k]:.6g}" for k in sorted(quantity.variables))


def located(error: InputError, superposition: Superposition, stage: Stage, span: Span) -> InputError:
    """Add a point at which the quantity takes the troublesome value, or comes nearest to it."""
    if "at" in error.figures:
        below, above = span.at_least.astype(float), span.at_most.astype(float)
        for _ in range(40):
            middle = (below + above) / 2
            reached = superposition.values(middle[:, None], [stage.argument])[0][0, 0] > error.figures["at"]
            below, above = (below, middle) if reached else (middle, above)
        error.cause += _as_at(superposition, dict(enumerate(below)), superposition.meaning(stage.argument))
    return error
