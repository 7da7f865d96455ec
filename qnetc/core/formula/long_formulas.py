"""Long formulas in many variables, rewritten exactly so that their stages are few, and do not form one long chain."""

from collections import defaultdict
from collections.abc import Sequence

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp

MANY = 8  # arguments of Max, branches, or uses of one function


def flattened(roots: Sequence[Expr]) -> list[Expr]:
    """Each long Max as a balanced tree, and each long Piecewise on one input as a sum."""
    inner: set[Expr] = set()  # links of a longer chain, which is rewritten as a whole
    for node in ex.walk(roots):
        inner.update(arg for arg in node.args if arg.op is node.op is MathOp.MAX)
        inner.update(node.args[2:] if _switch_of(node) and _switch_of(node) == _switch_of(node.args[2]) else ())

    def rule(node: Expr, args: list[Expr]) -> Expr:
        is_whole, node = node not in inner and len(node.variables) > 1, ex.rebuild(node, args)
        if is_whole and node.op is MathOp.MAX:
            return _as_tree(node)
        return _as_sum(node) if is_whole and _switch_of(node) else node

    return ex.fold(roots, rule)


def weighted(term: Expr) -> tuple[Expr, Expr]:
    """A rational, and what it multiplies."""
    weight = ex.ONE
    while term.op is MathOp.PRODUCT and term.args[0].op is MathOp.NUMBER:
        weight, term = weight * term.args[0], ex.multiply(term.args[1:])
    return weight, term


def _as_tree(node: Expr) -> Expr:
    level = [arg for arg in ex.walk([node], lambda part: part.op is not MathOp.MAX) if arg.op is not MathOp.MAX]
    if len(level) <= MANY:
        return node
    while len(level) > 1:
        pairs = (level[k : k + 2] for k in range(0, len(level), 2))
        level = [Expr(MathOp.MAX, tuple(pair)) if pair[1:] else pair[0] for pair in pairs]
    return level[0]


def _switch_of(node: Expr) -> frozenset[int] | None:
    """The variable, if the node is a Piecewise whose first condition has just one."""
    return node.args[0].variables if node.op is MathOp.IF and len(node.args[0].variables) == 1 else None


def _as_sum(node: Expr) -> Expr:
    """Σ g·Piecewise(the factors of g in each branch), over the distinct factors g that hold other variables."""
    switch, rest, so_far = _switch_of(node), node, ex.TRUE
    assert switch
    branches = []  # each with the condition under which it applies, which excludes all the others
    while _switch_of(rest) == switch:
        condition, value, rest = rest.args
        branches.append((Expr(MathOp.AND, (so_far, condition)), value))
        so_far = Expr(MathOp.AND, (so_far, Expr(MathOp.NOT, (condition,))))
    if len(branches) < MANY:
        return node
    sums: dict[Expr, Expr] = defaultdict(lambda: ex.ZERO)
    for condition, value in reversed([*branches, (so_far, rest)]):
        for other, own in _separated(value, switch).items():
            sums[other] = Expr(MathOp.IF, (condition, own, sums[other]))
    return ex.add(own * other for other, own in sums.items())


def _separated(value: Expr, switch: frozenset[int]) -> dict[Expr, Expr]:
    """value = Σ other·own, where `own` holds no variable but the switch."""
    parts: dict[Expr, list[Expr]] = defaultdict(list)
    for term in value.args if value.op is MathOp.SUM else (value,):
        weight, term = weighted(term)
        factors = term.args if term.op is MathOp.PRODUCT else (term,)
        other = ex.multiply(factor for factor in factors if not factor.variables <= switch)
        parts[other].append(ex.multiply([weight, *(factor for factor in factors if factor.variables <= switch)]))
    return {other: ex.add(own) for other, own in parts.items()}
