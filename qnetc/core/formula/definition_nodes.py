"""The nodes `solve` and `integral`: functions of their `args` that a `Definition` gives.

A definition is closed. Its variables are its own, and no walk of the formula around it enters it. So a substitution
cannot capture the bound variable, and the name that the user gave it does not matter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Defined
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import CONDITIONS, DEFINED, MathOp, Payload

BOUND = ex.variable(0)


@dataclass(frozen=True)
class Definition(Payload):
    """Variable 0 is the bound one, and variable k is the node's `args[k - 1]`.

    `solve` is the one point of [low, high] at which `body` is zero. `integral` is that of `body` from `low` to `high`.
    The ends do not hold variable 0. An end of an integral is None where it is infinite: -∞ for `low`, +∞ for `high`.
    """

    body: Expr
    low: Expr | None
    high: Expr | None
    name: str = field(compare=False)  # of the bound variable, for messages
    # A definition is enclosed by evaluating its body, and a body may hold definitions. So the node brings its own way.
    enclose: Callable[[MathOp, "Definition"], Defined] = field(compare=False, repr=False)
    is_split: bool = False  # it is one side of a kink, and its integrand means nothing where its limits meet
    bits: int = 80  # the accuracy at which its enclosure aims
    is_inner: bool = True  # it may stand in another definition, which needs all of its series
    functions: dict[MathOp, Defined] = field(default_factory=dict, init=False, compare=False, repr=False)  # by op

    def __str__(self) -> str:
        parts = (part.key.hex() if part else "∞" for part in (self.body, self.low, self.high))
        return f"{' '.join(parts)} {self.is_split} {self.bits} {self.is_inner}"

    @property
    def parts(self) -> list[Expr]:
        return [part for part in (self.body, self.low, self.high) if part]

    @property
    def has_parameter(self) -> bool:
        return bool(self.body.variables - {0})

    @property
    def is_constant(self) -> bool:
        return not any(part.variables - {0} for part in self.parts)


def function_of(node: Expr) -> Defined:
    """Of a node with at most one argument. It remembers what it has proved."""
    if node.op not in node.data.functions:
        node.data.functions[node.op] = node.data.enclose(node.op, node.data)
    return node.data.functions[node.op]


def to_accuracy(roots: Sequence[Expr], bits: int, is_inner: bool = False) -> list[Expr]:
    """The same formulas, with every definition that varies enclosed to about so many bits."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if node.op not in DEFINED or not args:
            return ex.rebuild(node, args)
        (body,) = to_accuracy([node.data.body], bits + 8, is_inner=True)
        return Expr(node.op, tuple(args), replace(node.data, body=body, bits=bits, is_inner=is_inner))

    return ex.fold(roots, rule) if any(node.op in DEFINED for node in ex.walk(roots)) else list(roots)


def define(op: MathOp, written: Definition, bound: Expr) -> Expr:
    """The node for a definition that is `written` in the formula's own variables, of which it binds `bound`.

    Its arguments are as few and as plain as can be found.
    """

    def is_free(node: Expr) -> bool:
        return bound.data not in node.variables

    def bracketed(node: Expr, args: list[Expr]) -> Expr:
        """The free terms or factors together, so that t·x·y depends on the one quantity x·y."""
        free = [arg for arg in args if is_free(arg) and arg.variables]
        if node.op not in (MathOp.SUM, MathOp.PRODUCT) or is_free(node) or len({arg.variables for arg in free}) < 2:
            return ex.rebuild(node, args)
        combine = ex.add if node.op is MathOp.SUM else ex.multiply
        return combine([combine(free), *(arg for arg in args if arg not in free)])

    parts = written.parts
    variables = sorted(frozenset().union(*(part.variables for part in parts)) - {bound.data})
    grouped = ex.fold(parts, bracketed)
    free = [node for node in ex.walk(grouped, is_free) if is_free(node)]
    args = list(dict.fromkeys(filter(None, ex.fold(free, _innermost))))
    if len(args) < len(variables) and not any(arg.op in CONDITIONS for arg in args):
        parts = grouped
    else:
        args = list(map(ex.variable, variables))
    closed = iter(ex.substitute(parts, {arg: ex.variable(k) for k, arg in enumerate([bound, *args])}))
    body, low, high = (part and next(closed) for part in (written.body, written.low, written.high))
    assert body
    return Expr(op, tuple(args), replace(written, body=body, low=low, high=high))


def _innermost(node: Expr, below: list[Expr | None]) -> Expr | None:
    """The innermost sub-formula through which alone the node depends on the variables."""
    found = set(below) - {None}
    return None if not node.variables else found.pop() if len(found) == 1 else node


def opened(part: Expr, bound: Expr, args: Sequence[Expr]) -> Expr:
    """A part of a definition, with these for its bound variable and its arguments."""
    return ex.substitute([part], {ex.variable(k): value for k, value in enumerate([bound, *args])})[0]
