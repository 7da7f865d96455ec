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
            parts = node.data.parts
            if len(node.args) > 1 or coupled_part(parts) or any(map(_lacks_series, ex.walk(parts))):
                return node
    return None


def calls_table(roots: Iterable[Expr]) -> bool:
    return any(n.op == "lookup" or (n.op in ex.DEFINED and calls_table(n.data.parts)) for n in ex.walk(roots))


def _lacks_series(node: Expr) -> bool:
    """Of an integral with a parameter only the value and the slope are enclosed, and a definition needs more."""
    return node.op == "integral" and node.data.has_parameter
