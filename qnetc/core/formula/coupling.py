"""Formulas that are no superposition of functions of one quantity."""

from collections.abc import Iterable

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr


def coupled_part(roots: Iterable[Expr]) -> Expr | None:
    """The first node that is a function of two quantities at once, or whose definition holds one."""
    for node in ex.walk(roots):
        if node.op == "bivariate":
            return node
        if node.op in ex.DEFINED:
            parts = filter(None, (node.data.body, node.data.low, node.data.high))
            if len(node.args) > 1 or coupled_part(parts):
                return node
    return None
