"""Says which part of a coupled formula has no value, and where."""

import numpy as np

from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions.multivariate import MULTIVARIATE
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.printing import show
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled.formulas import CoupledFormulas
from qnetc.errors import InputError
from qnetc.targets.coupled.roots import trouble


def require_values(formulas: CoupledFormulas, points: np.ndarray) -> list[TaylorModel]:
    models = formulas.values(points)
    for formula, model in zip(formulas.formulas, models, strict=True):
        if not np.isfinite(model.error).all():
            raise _refusal(formulas, formula, points[:, [int(np.argmin(np.isfinite(model.error)))]])
    return models


def _refusal(formulas: CoupledFormulas, node: Expr, point: np.ndarray) -> InputError:
    """It names the innermost part that has no value."""
    args = formulas.values(point, node.args) if node.args else []
    parts = list(zip(node.args, args, strict=True))
    if node.op is MathOp.IF:
        holds, fails = (not np.any(other | args[0].may_lack) for other in (args[0].may_fail, args[0].may_hold))
        parts = parts[1:2] if holds else parts[2:] if fails else []
    for part, model in parts:
        if not np.isfinite(model.error).all():
            return _refusal(formulas, part, point)
    cause, hint = f"{show(node, formulas.names)} has no finite value", "narrow the domain to leave that out"
    if node.op is MathOp.SOLVE:
        anchor = tm.exactly(np.zeros(1, formulas.domain.format.work))
        cause, hint = trouble(formulas.evaluator.rough(0), node, [anchor, *args])
    elif node.op is MathOp.INTEGRAL:
        cause = f"{show(node, formulas.names)} could not be bounded"
        hint = "the integrand must be defined and bounded between the limits"
    elif node.op is MathOp.MULTIVARIATE:
        hint = f"with a parameter that varies, it needs {MULTIVARIATE[node.data.name].covered}"
    elif node.op is MathOp.IF:
        cause = f"the branch of {show(node, formulas.names)} cannot be decided"
    return InputError(f"{cause} at {_where(formulas, point[:, 0])}", hint=hint)


def too_hard(formulas: CoupledFormulas, box: Boxes) -> InputError:
    is_end = (box.low == formulas.domain.low) | (box.high == formulas.domain.high)
    point = np.where(is_end, np.where(box.low == formulas.domain.low, box.low, box.high), box.middle().low)[:, 0]
    cause = f"the target cannot be enclosed within the limit of work: near {_where(formulas, point)} "
    cause += "it changes too fast, or is not smooth"
    return InputError(cause, hint="keep the domain away from there, or loosen the tolerance")


def _where(formulas: CoupledFormulas, point: np.ndarray) -> str:
    return ", ".join(f"{name} = {x:.6g}" for name, x in zip(formulas.names, point, strict=True))
