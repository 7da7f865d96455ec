"""Formulas that are no superposition of functions of one quantity."""

from collections.abc import Iterable, Iterator

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import DEFINED, MathOp


def coupled_part(roots: Iterable[Expr]) -> Expr | None:
    """The first node that is a function of two quantities at once, or whose definition holds one."""
    for node in ex.walk(roots):
        if node.op is MathOp.MULTIVARIATE:
            return node
        if node.op in DEFINED:
            parts = node.data.parts
            if len(node.args) > 1 or coupled_part(parts) or _needs_more(node):
                return node
    return None


def table_calls(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Also those inside definitions."""
    for node in ex.walk(roots):
        yield from [node] if node.op is MathOp.TABLE else table_calls(node.data.parts) if node.op in DEFINED else ()


def calls_table(roots: Iterable[Expr]) -> bool:
    return any(True for _ in table_calls(roots))


def lacks_series(roots: Iterable[Expr]) -> bool:
    """Whether an integral with a parameter stands in them, of which only the value and the slope are enclosed."""
    found = (node for node in ex.walk(roots) if node.op in DEFINED)
    return any(n.op is MathOp.INTEGRAL and n.data.has_parameter or lacks_series(n.data.parts) for n in found)


def _needs_more(node: Expr) -> bool:
    """Only the equation of a `solve` does with a value and a slope, and then it gives no more itself."""
    own = node.data
    if node.op is MathOp.INTEGRAL:
        return lacks_series(own.parts)
    inner = (part for n in ex.walk([own.body]) if n.op in DEFINED for part in n.data.parts)
    return lacks_series([own.low, own.high, *inner])
