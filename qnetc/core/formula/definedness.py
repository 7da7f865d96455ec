"""Where a formula is defined, so that a result which drops part of the formula does not gain a wider domain."""

from collections.abc import Iterable, Sequence

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import ZERO, Expr
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.leading_order import Fault, bound
from qnetc.core.numerics.intervals import EVERYTHING, UNIT, is_bounded
from qnetc.core.numerics.precision import precision

_ROUND_THE_POLES = (UNIT[0] * 2, UNIT[1] * 2)  # a function of the table with any pole has one in here


def restricted(value: Expr, source: Expr) -> Expr:
    """The value, but undefined on each stretch where the source is."""
    if not any(node == ex.UNDEFINED or _may_fail(node) for node in ex.walk([source])):
        return value
    kept = {_failure(node) for node in ex.walk([value], lambda node: node.op == "if")}

    def rule(node: Expr, below: list[frozenset[Expr]]) -> frozenset[Expr]:
        """Terms that are zero where the node is defined."""
        if node == ex.UNDEFINED:
            return frozenset([node])
        if node.op == "if":
            branches = [_total(terms) for terms in below[1:]]
            return frozenset([Expr("if", (ex.between_ties(node.args[0]), *branches))] if any(below) else [])
        if node.op == "given":
            return below[0] | {node.args[1]}
        return frozenset([_test(node)] if _failure(node) not in kept and _may_fail(node) else []).union(*below)

    with precision(128):
        (terms,) = ex.fold([source], rule)
    return Expr("given", (value, _total(terms))) if terms else value


def values_only(roots: Sequence[Expr]) -> list[Expr]:
    """The same values, perhaps on a wider domain."""
    return ex.fold(roots, lambda node, args: args[0] if node.op == "given" else ex.rebuild(node, args))


def with_domains(roots: Sequence[Expr]) -> list[Expr]:
    """The same values on the same domain, with no `given`."""
    return ex.fold(roots, lambda node, args: ex.add(args) if node.op == "given" else ex.rebuild(node, args))


def _total(terms: Iterable[Expr]) -> Expr:
    return ex.add(sorted(terms, key=lambda term: term.key))


def _failure(node: Expr) -> object:
    """Equal for nodes that fail together: all powers of one argument do, and all derivatives of a table."""
    if node.op == "lookup":
        return node.args, node.data.pieces.digest
    return node.args if node.op == "call" and node.data[0] == "power" else node


def _may_fail(node: Expr) -> bool:
    if node.op not in ("inv", "call"):
        return node.op in ("bivariate", "lookup", *ex.DEFINED)
    with precision(128):
        if not node.variables:
            return isinstance(bound(list(ex.walk([node])), [node], ZERO.data, ZERO.data, ZERO.data, "never"), Fault)
        if node.op == "inv":
            return True
        function, order = FUNCTIONS[node.data[0]], node.data[1:]
        return function.domain(*order) != EVERYTHING or not is_bounded(function.bounds(*_ROUND_THE_POLES, *order))


def _test(node: Expr) -> Expr:
    """Zero where the node is defined. It spares the node inside its domain, so as to have a series up to the ends."""
    ends = FUNCTIONS[node.data[0]].domain(*node.data[1:]) if node.op == "call" else EVERYTHING
    finite = [(ex.number(side), end) for side, end in zip((1, -1), ends, strict=True) if end.is_finite()]
    if not finite or not all(end.is_exact() for _, end in finite):
        return ZERO * node
    test = ZERO
    for side, end in finite:
        outside = Expr("<=", (side * (node.args[0] - ex.number(end.fmpq())),))
        test = Expr("if", (ex.between_ties(outside), ZERO * node, test))
    return test
