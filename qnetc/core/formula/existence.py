"""Where a formula is defined, so that a result which drops part of the formula does not gain a wider domain."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from qnetc.core.formula import expr as ex
from qnetc.core.formula.bounds import bound
from qnetc.core.formula.expr import ZERO, Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import DEFINED, PARTIAL, TIES, MathOp
from qnetc.core.numerics.intervals import EVERYTHING, UNIT, is_bounded
from qnetc.core.numerics.precision import precision

_ROUND_THE_POLES = (UNIT[0] * 2, UNIT[1] * 2)  # a function of the table with any pole has one in here


def restricted(value: Expr, source: Expr) -> Expr:
    """The value, but undefined on each stretch where the source is."""
    if not any(map(_may_fail, ex.walk([source]))):
        return value
    kept = {_failure(node) for node in ex.walk([value], lambda node: node.op is MathOp.IF)}

    def rule(node: Expr, below: list[frozenset[Expr]]) -> frozenset[Expr]:
        """Terms that are zero where the node is defined."""
        if node == ex.UNDEFINED:
            return frozenset([node])
        if node.op is MathOp.IF:
            branches = [_total(terms) for terms in below[1:]]
            return frozenset([Expr(MathOp.IF, (opened_at_ties(node.args[0]), *branches))] if any(below) else [])
        if node.op is MathOp.GIVEN:
            return below[0] | {node.args[1]}
        return frozenset([_test(node)] if _failure(node) not in kept and _may_fail(node) else []).union(*below)

    with precision(128):
        (terms,) = ex.fold([source], rule)
    return Expr(MathOp.GIVEN, (value, _total(terms))) if terms else value


def opened_at_ties(formula: Expr, moves: Callable[[Expr], bool] = lambda _: True) -> Expr:
    """With no value of its own where a part that `moves` changes its branch. See `ties.py`."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if moves(node) and node.op in DEFINED:  # a comparison that reads the bound variable is no tie of the arguments
            moving = {k for k, arg in enumerate(node.args, 1) if moves(arg)}
            own = partial(opened_at_ties, moves=lambda part: 0 not in part.variables and bool(moving & part.variables))
            parts = {name: own(part) for name in ("body", "low", "high") if (part := getattr(node.data, name))}
            is_same = list(parts.values()) == node.data.parts
            return Expr(node.op, tuple(args), node.data if is_same else replace(node.data, **parts))
        if moves(node) and node.op in TIES:
            return Expr(node.op, tuple(args), node.data.opened() if node.op is MathOp.TABLE else True)
        return ex.rebuild(node, args)

    return ex.fold([formula], rule)[0]


def values_only(roots: Sequence[Expr]) -> list[Expr]:
    """The same values, perhaps on a wider domain."""
    return ex.fold(roots, lambda node, args: args[0] if node.op is MathOp.GIVEN else ex.rebuild(node, args))


def with_domains(roots: Sequence[Expr]) -> list[Expr]:
    """The same values on the same domain, with no `given`."""
    return ex.fold(roots, lambda node, args: ex.add(args) if node.op is MathOp.GIVEN else ex.rebuild(node, args))


def _total(terms: Iterable[Expr]) -> Expr:
    return ex.add(sorted(terms, key=lambda term: term.key))


def _failure(node: Expr) -> object:
    """Equal for nodes that fail together: all powers of one argument do, and all derivatives of a table."""
    if node.op is MathOp.TABLE:
        return node.args, node.data.pieces.digest
    return node.args if node.function == "power" else node


def _may_fail(node: Expr) -> bool:
    if node.op not in (MathOp.RECIPROCAL, MathOp.CALL):
        return node.op in PARTIAL
    with precision(128):
        if not node.variables:
            return isinstance(bound([node], ZERO.data, ZERO.data, ZERO.data, "never"), Fault)
        if node.op is MathOp.RECIPROCAL:
            return True
        return node.data.domain() != EVERYTHING or not is_bounded(node.data.bounds(*_ROUND_THE_POLES))


def _test(node: Expr) -> Expr:
    """Zero where the node is defined. It spares the node inside its domain, so as to have a series up to the ends."""
    ends = node.data.domain() if node.op is MathOp.CALL else EVERYTHING
    finite = [(ex.number(side), end) for side, end in zip((1, -1), ends, strict=True) if end.is_finite()]
    if not finite or not all(end.is_exact() for _, end in finite):
        return ZERO * node
    test = ZERO
    for side, end in finite:
        outside = Expr(MathOp.AT_MOST, (side * (node.args[0] - ex.number(end.fmpq())),))
        test = Expr(MathOp.IF, (opened_at_ties(outside), ZERO * node, test))
    return test
