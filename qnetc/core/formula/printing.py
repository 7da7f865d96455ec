"""Formulas as text, for messages and for `inspect`."""

from collections.abc import Sequence

from flint import fmpq

from qnetc.core.formula.expr import Expr, fold
from qnetc.core.formula.math_ops import MathOp

_LONGEST = 160
_CONDITION, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
Printed = tuple[str, int]  # the text, and how tightly it binds


def show(expr: Expr, names: Sequence[str]) -> str:
    def rule(node: Expr, args: list[Printed]) -> Printed:
        text, binding = (names[node.data], _ATOM) if node.op is MathOp.VARIABLE else _show(node, args)
        return (text if len(text) <= _LONGEST else text[:_LONGEST] + "…"), binding

    return fold([expr], rule)[0][0]


def _within(arg: Printed, binding: int) -> str:
    return arg[0] if arg[1] >= binding else f"({arg[0]})"


def _number(value: fmpq) -> Printed:
    if value.height_bits() > 900:
        return "(a long number)", _ATOM
    decimal = 10**30 % int(value.q) == 0 or value.height_bits() > 20
    return (f"{float(value):.15g}" if decimal else str(value)), _ATOM if decimal and value >= 0 else _PRODUCT


def _definition(node: Expr, arguments: list[str]) -> str:
    name, parts = node.data.name, (node.data.body, node.data.low, node.data.high)
    body, low, high = (part and show(part, [name, *arguments]) for part in parts)
    if node.op is MathOp.SOLVE:
        return f"solve({body} == 0, {name}, {low}, {high})"
    return f"integrate({body}, ({name}, {low or '-inf'}, {high or 'inf'}))"


def _show(node: Expr, args: list[Printed]) -> Printed:
    texts = [text for text, _ in args]
    match node.op:
        case MathOp.NUMBER:
            return _number(node.data)
        case MathOp.SUM:
            return " + ".join(texts).replace("+ -", "- "), _SUM
        case MathOp.PRODUCT:
            text = "*".join(_within(arg, _PRODUCT) for arg in args).replace("*1/", "/")
            return ("-" + text[3:] if text.startswith("-1*") else text), _PRODUCT
        case MathOp.RECIPROCAL:
            return f"1/{_within(args[0], _POWER)}", _PRODUCT
        case MathOp.POWER:
            return f"{_within(args[0], _ATOM)}^{node.data}", _POWER
        case MathOp.POLYNOMIAL:
            return f"polynomial{node.data.degree()}({texts[0]})", _ATOM
        case MathOp.CALL if node.function == "power":
            if node.data.parameters[0] == fmpq(1, 2):
                return f"sqrt({texts[0]})", _ATOM
            return f"{_within(args[0], _ATOM)}^{_within(_number(node.data.parameters[0]), _ATOM)}", _POWER
        case MathOp.CALL:
            return f"{node.function}({', '.join([*map(str, node.data.parameters), *texts])})", _ATOM
        case MathOp.SOLVE | MathOp.INTEGRAL:
            return _definition(node, [_within(arg, _ATOM) for arg in args]), _ATOM
        case MathOp.TABLE:
            pieces, primes = node.data.pieces, "'" * node.data.order
            line = "[{}, {}]".format(*pieces.line) if pieces.line else ""
            return f"{pieces.name}{line}{primes}({texts[0]})", _ATOM
        case MathOp.MULTIVARIATE:
            return f"{node.data}({', '.join(texts)})", _ATOM
        case MathOp.GIVEN:
            return args[0]
        case MathOp.IF:
            return f"Piecewise(({texts[1]}, {texts[0]}), ({texts[2]}, True))", _ATOM
        case MathOp.LESS | MathOp.AT_MOST | MathOp.EQUAL:
            return f"{texts[0]} {node.op.text} 0", _CONDITION
        case MathOp.AND:
            return " and ".join(texts) or "True", _CONDITION
    name = "Max" if node.op is MathOp.MAX else node.op.text
    return (f"{name}({', '.join(texts)})" if args else name), _ATOM
