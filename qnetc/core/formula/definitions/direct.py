"""The series of a formula by plain arithmetic on series of balls. It takes no limits, and is quick."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from flint import arb, arb_series, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.defined import function_of
from qnetc.core.formula.definitions.contract import Series
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions.elementary import rough_sigmoid
from qnetc.core.formula.series import composed, outer_series
from qnetc.core.numerics.intervals import ball, ends, rational_ends
from qnetc.core.numerics.power_series import coefficients

Value: TypeAlias = arb_series | bool | None
_OPS = ("num", "pi", "held", "add", "mul", "pow", "inv", "poly", "call", "abs", "max", "if", "given", *ex.CONDITIONS)
_ENTIRE: dict[str, Callable[[arb_series], arb_series]] = {
    "exp": arb_series.exp,
    "sin": arb_series.sin,
    "cos": arb_series.cos,
    "expm1": lambda u: arb_series([u[0].expm1(), *u.exp().coeffs()[1:]], prec=u.prec),
}


class Circuit:
    """A formula as steps from its `leaves`. It `is_complete` if each step has a rule here."""

    def __init__(self, formula: Expr, is_leaf: Callable[[Expr], bool]) -> None:
        nodes = list(ex.walk([formula], is_leaf))
        self.leaves, steps = list(filter(is_leaf, nodes)), [node for node in nodes if not is_leaf(node)]
        place = {node: k for k, node in enumerate([*self.leaves, *steps])}
        self._steps = [(node, [place[arg] for arg in node.args]) for node in steps]
        self.is_complete = all(node.op in _OPS for node in steps)

    def run(
        self, leaves: Mapping[Expr, arb_series], terms: int, is_thin: bool, branches: list[int | None]
    ) -> arb_series | None:
        """Along any curve, from the series of the leaves along it. Unless `is_thin`, it may be loose."""
        values: list[Value] = [leaves[leaf] for leaf in self.leaves]
        for node, places in self._steps:
            values.append(_rule(node, [values[k] for k in places], terms, is_thin, branches))
        return result if isinstance(result := values[-1], arb_series) and result.prec >= terms else None

    def along(self, leaves: Mapping[Expr, arb_series], terms: int, is_thin: bool) -> Series | None:
        branches: list[int | None] = []
        if (result := self.run(leaves, terms, is_thin, branches)) is None:
            return None
        found = coefficients(result)[:terms]
        return Series(found, tuple(branches)) if all(map(arb.is_finite, found)) else None


@lru_cache(maxsize=256)
def circuit_of(formula: Expr) -> Circuit:
    return Circuit(formula, lambda node: node.op == "var")


def direct_series(formula: Expr, at: arb, terms: int, is_thin: bool) -> Series | None:
    """Of a formula in one variable, at every point of a ball."""
    circuit = circuit_of(formula)
    leaves = dict.fromkeys(circuit.leaves, arb_series([at, 1], prec=terms))
    return circuit.along(leaves, terms, is_thin) if circuit.is_complete else None


def _rule(node: Expr, args: Sequence, terms: int, is_thin: bool, branches: list[int | None]) -> Value:
    if node.op == "if":
        branches.append(args[0])
        return None if args[0] is None else args[1 if args[0] else 2]
    if node.op == "and" and any(arg is False for arg in args):
        return False
    if any(arg is None for arg in args):
        return None
    match node.op:
        case "add":
            return sum(args[1:], args[0])
        case "mul":
            return math.prod(args[1:], start=args[0])
        case "num":
            return arb_series([arb(node.data)], prec=terms)
        case "pi" | "held":
            return arb_series([arb.pi() if node.op == "pi" else ball(node.data.interval)], prec=terms)
        case "pow":
            return _power(args[0], node.data)
        case "inv":
            return 1 / args[0] if args[0][0] > 0 or args[0][0] < 0 else None
        case "poly" if node.data.degree() == 1:
            return args[0] * arb(node.data[1]) + arb(node.data[0])
        case "call" if node.data[0] in _ENTIRE:
            return _ENTIRE[node.data[0]](args[0])
        case "call" | "poly":
            found = _function(node, args[0], is_thin)
            return found if all(map(arb.is_finite, found.coeffs())) else None
        case "solve" | "integral" if len(args) == 1 and (at := rational_ends(ends(args[0][0]))):
            if not (both := function_of(node).expand(at, at, terms)):
                return None
            branches += both[1].branches
            return composed(both[1].terms, args[0])
        case "and" | "not":
            return node.op == "and" or not args[0]
        case "given":
            return args[0]
        case "<" | "<=" | "==" if terms == 1 and args[0][0].is_zero() and node.data != ex.OPEN:
            return node.op != "<"
        case "<" | "<=" | "==":
            return (args[0][0] < 0 and node.op != "==") if abs(args[0][0]) > 0 else None
        case "abs" | "max":
            lead = args[0][0] - args[1][0] if node.op == "max" else args[0][0]
            branches.append(lead > 0 if abs(lead) > 0 else None)
            return args[0] if lead > 0 else None if not lead < 0 else -args[0] if node.op == "abs" else args[1]
    return None


def _function(node: Expr, u: arb_series, is_thin: bool) -> arb_series:
    name = node.data[0] if node.op == "call" else ""
    if name == "sigmoid" and not is_thin and u.length() > 1:
        return composed(rough_sigmoid(u[0], u.prec), u)
    if name == "atan":
        return u.atan()
    if name == "log" and u[0] > 0:
        return u.log()
    if name == "power" and node.data[1] == fmpq(1, 2) and u[0] > 0:
        return u.sqrt()
    return composed(outer_series(node, u[0], 1 if u.length() <= 1 else u.prec), u)


def _power(base: arb_series, n: int) -> arb_series:
    half = base if n < 4 else _power(base, n // 2)
    return base if n == 1 else half * half * base if n % 2 else half * half
