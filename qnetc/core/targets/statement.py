"""From a spec to its formulas and its real domain, before anything is enclosed."""

import math

from flint import fmpq_poly, fmpz_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.exponentials import kept_in_range
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import POLYNOMIAL_OPS, MathOp
from qnetc.core.formula.polynomials import from_chebyshev, irrational_constants
from qnetc.core.formula.printing import show
from qnetc.core.formula.resolve import Scope
from qnetc.core.formula.scaled_forms import scaled_down
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.rationals import rational
from qnetc.core.spec import Coefficients, Spec
from qnetc.core.targets import domain as domains
from qnetc.core.targets.codes import code_intervals
from qnetc.core.targets.guide import Guide
from qnetc.core.targets.half_domain import half_intervals
from qnetc.core.targets.kinds import Statement
from qnetc.core.targets.kinds.coupled import require_supported
from qnetc.core.targets.tables.named import scope_of
from qnetc.errors import InputError


def resolved(spec: Spec, guide: Guide) -> tuple[Scope, tuple[Expr, ...], Statement]:
    """The spec's names, its formulas as they are written, and the same as they are to be enclosed."""
    scope, format = scope_of(spec), FORMATS[spec.dtype]
    intervals = domains.real_intervals(spec, scope, format)
    intervals = code_intervals(spec, intervals) if spec.integers else intervals
    formulas = _formulas(spec, scope)
    require_supported(spec, formulas)
    if spec.half:
        intervals = half_intervals(spec, scope, formulas)
    enclosed = formulas
    if "exponentials" in guide.rewrites:
        enclosed = kept_in_range(formulas, intervals, "long sums" in guide.rewrites)
    if "scaled forms" in guide.rewrites and spec.kind == "function" and spec.outside != "ieee":
        box = [(format.down(low), format.up(high)) for low, high in intervals]  # it holds the nearest floats too
        enclosed = scaled_down(enclosed, box, 0.9 * math.log(format.largest))
    return scope, formulas, Statement(spec, format, intervals, enclosed, guide)


def _formulas(spec: Spec, scope: Scope) -> tuple[Expr, ...]:
    if spec.coefficients:
        return (_from_coefficients(spec, scope, spec.coefficients),)
    formulas = tuple(scope.value(syntax) for syntax in spec.formulas)
    for formula, syntax in zip(formulas, spec.formulas, strict=True):
        for constant in irrational_constants([formula]) if formula.degree is not None else ():
            enclose_constant(constant, syntax.place)
        if spec.kind == "polynomial" and formula.degree is None:
            culprit = next(n for n in ex.walk([formula]) if n.variables and n.op not in POLYNOMIAL_OPS)
            cause = f"{show(culprit, spec.inputs)} is not a polynomial"
            raise InputError(cause, syntax.place, "write function: in place of polynomial:")
    return formulas


def _from_coefficients(spec: Spec, scope: Scope, coefficients: Coefficients) -> Expr:
    values, x = [scope.constant(value) for value in coefficients.values], ex.variable(0)
    rationals = [value.data if value.op is MathOp.NUMBER else rational(0) for value in values]
    irrationals = [(n, value) for n, value in enumerate(values) if value.op is not MathOp.NUMBER]
    if coefficients.basis == "power":
        return ex.add([ex.polynomial(fmpq_poly(rationals), x), *(c * ex.power(x, n) for n, c in irrationals)])
    low, high = (scope.constant(end) for end in spec.domain[spec.inputs[0]])
    t = (ex.number(2) * x - low - high) / (high - low)
    others = (c * ex.polynomial(fmpq_poly(fmpz_poly.chebyshev_t(n)), t) for n, c in irrationals)
    return ex.add([ex.polynomial(from_chebyshev(rationals), t), *others])
