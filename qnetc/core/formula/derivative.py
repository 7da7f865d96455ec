"""Symbolic derivatives of the normal form."""

from collections.abc import Iterator
from dataclasses import replace

from qnetc.core.formula.angles import folded, unfolded
from qnetc.core.formula.definition_nodes import opened
from qnetc.core.formula.existence import opened_at_ties, restricted, values_only
from qnetc.core.formula.expr import (
    ONE,
    UNDEFINED,
    ZERO,
    Expr,
    add,
    fold,
    may_jump,
    multiply,
    number,
    polynomial,
    power,
    walk,
)
from qnetc.core.formula.functions.multivariate import MULTIVARIATE
from qnetc.core.formula.math_ops import CONDITIONS, DEFINED, MathOp, Varying
from qnetc.core.formula.row_formulas import outer_derivative, row_formula
from qnetc.errors import InputError

_MAX_NODES, _MOST_SLOPES = 20_000, 2


def differentiate(expr: Expr, index: int) -> Expr:
    """∂expr/∂x_index. It has no value of its own where a branch changes, so all its comparisons are open."""
    visited = 0

    def chain(factor: Expr, slope: Expr) -> Expr:
        return ZERO if ZERO in (factor, slope) else factor * slope

    def rule(node: Expr, slopes: list[Expr]) -> Expr:
        nonlocal visited
        visited += len(node.args)
        if visited > _MAX_NODES:
            raise InputError(f"this derivative is past the limit of {_MAX_NODES:,} terms")
        if index not in node.variables:
            return node if node == UNDEFINED else ZERO
        args = node.args
        match node.op:
            case MathOp.VARIABLE:
                return ONE
            case MathOp.SUM:
                return add(slopes)
            case MathOp.PRODUCT:
                return add(multiply([*args[:k], s, *args[k + 1 :]]) for k, s in enumerate(slopes) if s != ZERO)
            case MathOp.POWER:
                return chain(number(node.data) * power(args[0], node.data - 1), slopes[0])
            case MathOp.RECIPROCAL:
                return chain(-power(node, 2), slopes[0])
            case MathOp.POLYNOMIAL:
                return chain(polynomial(node.data.derivative(), args[0]), slopes[0])
            case MathOp.CALL:
                return chain(outer_derivative(node), slopes[0])
            case MathOp.TABLE:
                return chain(Expr(MathOp.TABLE, args, replace(node.data, order=node.data.order + 1)), slopes[0])
            case MathOp.MULTIVARIATE:
                return add(chain(_slope_in(node, k), s) for k, s in enumerate(slopes) if s != ZERO)
            case MathOp.SOLVE | MathOp.INTEGRAL:
                return add(chain(_partial(node, k), s) for k, s in enumerate(slopes, 1) if s != ZERO)
            case MathOp.ABS:
                return Expr(MathOp.IF, (Expr(MathOp.LESS, args), -slopes[0], slopes[0]))
            case MathOp.MAX:
                return Expr(MathOp.IF, (Expr(MathOp.LESS, (args[0] - args[1],)), slopes[1], slopes[0]))
            case MathOp.FLOOR:
                return Expr(MathOp.IF, (Expr(MathOp.LESS, (node - args[0],)), ZERO, ZERO))
            case MathOp.ATAN2:
                y, x = args
                return chain(power(power(x, 2) + power(y, 2), -1), chain(x, slopes[0]) + chain(y, -slopes[1]))
            case MathOp.IF:
                return Expr(MathOp.IF, (args[0], slopes[1], slopes[2]))
        if node.op in CONDITIONS:
            return ZERO  # the branch that it chooses does not read this
        raise InputError(f"diff cannot take the slope of {node.op.text}")

    (expr,) = folded([expr])
    (slope,) = values_only(fold(values_only([expr]), rule))
    return unfolded([restricted(opened_at_ties(slope, lambda node: index in node.variables), expr)])[0]


def has_moving_jump(formula: Expr, first: int, second: int) -> bool:
    """Whether some jump in it lies at a place that depends on both variables, perhaps inside a definition."""
    return any({first, second} <= variables for variables in _jumps(formula))


def _jumps(formula: Expr) -> Iterator[frozenset[int]]:
    """For each jump, the variables that decide on which side of it a point lies."""
    for node in walk([formula]):
        if may_jump(node):
            yield node.args[0].variables
        for inner in (own for part in node.data.parts for own in _jumps(part)) if node.op in DEFINED else ():
            # A jump in an equation moves the solution with every argument. One in an integrand is smoothed out.
            if node.op is MathOp.SOLVE or 0 not in inner:
                deciding = [arg for k, arg in enumerate(node.args, 1) if k in inner or 0 in inner]
                yield frozenset().union(*(arg.variables for arg in deciding))


def _slope_in(node: Expr, k: int) -> Expr:
    """Of a function whose parameters vary, in its k-th argument."""
    name, along, slopes = node.data
    if slopes and along != k or slopes == _MOST_SLOPES:
        raise InputError(
            f"with a parameter that varies, {name} has {_MOST_SLOPES} derivatives, in one argument at a time"
        )
    if not slopes and k == len(node.args) - 1 and MULTIVARIATE[name].slope:
        return row_formula(MULTIVARIATE[name].slope, node)
    return Expr(node.op, node.args, Varying(name, k, slopes + 1))


def _partial(node: Expr, k: int) -> Expr:
    """The derivative in the k-th argument: by the implicit function theorem, or by Leibniz's rule."""
    body, low, high = node.data.body, node.data.low, node.data.high
    slope = differentiate(body, k)
    if node.op is MathOp.SOLVE:
        return -opened(slope, node, node.args) / opened(differentiate(body, 0), node, node.args)
    if has_moving_jump(body, 0, k):
        # A jump that moves adds a term of its own.
        raise InputError("diff cannot enter an integral whose branches move", hint="split the integral at the break")
    terms = [Expr(MathOp.INTEGRAL, node.args, replace(node.data, body=slope))] if k in body.variables else []
    for sign, end in ((-1, low), (1, high)):
        if end and k in end.variables:
            height = opened(body, opened(end, ZERO, node.args), node.args)
            terms.append(number(sign) * height * opened(differentiate(end, k), ZERO, node.args))
    return add(terms)
