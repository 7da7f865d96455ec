"""Symbolic derivatives of the normal form."""

from collections.abc import Callable
from dataclasses import replace

from qnetc.core.formula.angles import folded, unfolded
from qnetc.core.formula.defined import opened
from qnetc.core.formula.definedness import restricted, values_only
from qnetc.core.formula.expr import (
    ONE,
    UNDEFINED,
    ZERO,
    Expr,
    add,
    between_ties,
    fold,
    may_jump,
    multiply,
    number,
    polynomial,
    power,
    walk,
)
from qnetc.errors import InputError

_MAX_NODES = 20_000


def differentiate(expr: Expr, index: int, outer: Callable[[Expr], Expr]) -> Expr:
    """∂expr/∂x_index. `outer(g(u))` is g'(u) for a table function.

    The result has no value of its own at a kink, so it takes a limit there, with every node on the same side.
    """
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
            case "var":
                return ONE
            case "add":
                return add(slopes)
            case "mul":
                return add(multiply([*args[:k], s, *args[k + 1 :]]) for k, s in enumerate(slopes) if s != ZERO)
            case "pow":
                return chain(number(node.data) * power(args[0], node.data - 1), slopes[0])
            case "inv":
                return chain(-power(node, 2), slopes[0])
            case "poly":
                return chain(polynomial(node.data.derivative(), args[0]), slopes[0])
            case "call":
                return chain(outer(node), slopes[0])
            case "lookup":
                return chain(Expr("lookup", args, replace(node.data, order=node.data.order + 1)), slopes[0])
            case "bivariate":
                if slopes[0] != ZERO:
                    raise InputError(f"diff and solve cannot take the slope of {node.data} in its parameter")
                return chain(outer(node), slopes[1])
            case "solve" | "integral":
                return add(chain(_partial(node, k, outer), s) for k, s in enumerate(slopes, 1) if s != ZERO)
            case "abs":
                return Expr("if", (between_ties(Expr("<", args)), -slopes[0], slopes[0]))
            case "max":
                return Expr("if", (between_ties(Expr("<", (args[0] - args[1],))), slopes[1], slopes[0]))
            case "floor":
                return Expr("if", (between_ties(Expr("<", (node - args[0],))), ZERO, ZERO))
            case "atan2":
                y, x = args
                return chain(power(power(x, 2) + power(y, 2), -1), chain(x, slopes[0]) + chain(y, -slopes[1]))
            case "if":
                condition = between_ties(args[0]) if index in args[0].variables else args[0]
                return Expr("if", (condition, slopes[1], slopes[2]))
        return ZERO  # a condition

    (expr,) = folded([expr])
    return unfolded([restricted(values_only(fold(values_only([expr]), rule))[0], expr)])[0]


def _partial(node: Expr, k: int, outer: Callable[[Expr], Expr]) -> Expr:
    """The derivative in the k-th argument: by the implicit function theorem, or by Leibniz's rule."""
    body, low, high = node.data.body, node.data.low, node.data.high
    slope = differentiate(body, k, outer)
    if node.op == "solve":
        return -opened(slope, node, node.args) / opened(differentiate(body, 0, outer), node, node.args)
    if any(may_jump(part) and {0, k} <= part.args[0].variables for part in walk([body])):
        # A jump that moves adds a term of its own.
        raise InputError("diff cannot enter an integral whose branches move", hint="split the integral at the break")
    terms = [Expr("integral", node.args, replace(node.data, body=slope))] if k in body.variables else []
    for sign, end in ((-1, low), (1, high)):
        if end and k in end.variables:
            height = opened(body, opened(end, ZERO, node.args), node.args)
            terms.append(number(sign) * height * opened(differentiate(end, k, outer), ZERO, node.args))
    return add(terms)
