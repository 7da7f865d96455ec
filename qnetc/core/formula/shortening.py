"""The same formulas of one variable on a shorter interval, without what that interval makes needless."""

from collections.abc import Callable, Sequence

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import TESTS, Call, MathOp
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.series import Expansion, Local
from qnetc.core.formula.summaries import Summary
from qnetc.core.numerics.power_series import coefficients

_SIGN_TESTS = TESTS - {MathOp.FLOOR, MathOp.TABLE}


def tests_in(roots: Sequence[Expr]) -> list[Expr]:
    """The nodes that choose a branch."""
    return [node for node in ex.walk(roots) if node.op in _SIGN_TESTS and node.variables]


def terms_in(roots: Sequence[Expr]) -> int:
    """How many terms of the longest sum are no polynomials."""
    sums = (node for node in ex.walk(roots) if node.op is MathOp.SUM)
    return max((sum(arg.degree is None for arg in node.args) for node in sums), default=0)


def tie_of(test: Expr) -> fmpq | None:
    """Where it changes, if what it tests is a rational line."""
    if not all(arg.op is MathOp.NUMBER or arg.is_polynomial_of_variable for arg in test.args):
        return None
    line = test.args[0].data - (test.args[1].data if test.op is MathOp.MAX else 0)
    return -line[0] / line[1] if not isinstance(line, fmpq) and line.degree() == 1 else None


def with_plain_distances(roots: Sequence[Expr]) -> list[Expr]:
    """√(a·(x - c)²) = √a·|x - c|, for a > 0."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if node.function and node.data == Call("power", (fmpq(1, 2),)) and args[0].op is MathOp.POLYNOMIAL:
            p, x = args[0].data, args[0].args[0]
            if p.degree() == 2 and p[2] > 0 and p[1] ** 2 == 4 * p[0] * p[2]:
                distance = Expr(MathOp.ABS, (ex.polynomial(p.derivative() / (2 * p[2]), x),))
                return distance if p[2] == 1 else ex.call("power", ex.number(p[2]), fmpq(1, 2)) * distance
        return ex.rebuild(node, args)

    return ex.fold(roots, rule)


def shortened(
    roots: Sequence[Expr], low: fmpq, high: fmpq, degree: int = 0, negligible: Callable[[arb], float] | None = None
) -> list[Expr]:
    """On [low, high]. A branch that is never taken goes, as does an argument of Max that is defined and never ahead.

    With a `degree`, the analytic terms of a sum become one `summary`, if their remainders are `negligible` beside them.
    """
    nodes = list(ex.walk(roots))
    degree *= terms_in(roots) > 2
    expansion = Expansion(roots, low, high, (low + high) / 2, max(degree + 1, 4))
    new: dict[Expr, Expr] = {}
    read = {*roots, *(arg for node in nodes if node.op is not MathOp.MAX for arg in node.args)}
    for node in nodes:
        if node.op is MathOp.MAX and node not in read:  # the Max around it takes its arguments for its own
            continue
        if node.op is MathOp.MAX:
            first, *others = (new[arg] for arg in _contenders(node, expansion))
            for other in others:
                first = Expr(MathOp.MAX, (first, other))
            new[node] = first
        elif (taken := expansion.taken.get(node)) is not None and node.op in (MathOp.IF, MathOp.ABS):
            new[node] = new[taken] if node.op is MathOp.IF or taken == node.args[0] else -new[node.args[0]]
        elif node.op is MathOp.AND:
            new[node] = Expr(
                MathOp.AND, tuple(new[arg] for arg in node.args if expansion.values[arg].decided is not True)
            )
        elif node.op is MathOp.SUM and degree and negligible:
            new[node] = _summed(node, new, expansion, degree, negligible)
        else:
            new[node] = _rebuilt(node, [new[arg] for arg in node.args])
    return collapse([new[root] for root in roots])


def _rebuilt(node: Expr, args: list[Expr]) -> Expr:
    return node if tuple(args) == node.args else Expr(node.op, tuple(args), node.data)


def _contenders(node: Expr, expansion: Expansion) -> list[Expr]:
    """The arguments of nested calls of Max, but for those that the greatest at the anchor is never below."""
    args = [arg for arg in ex.walk([node], lambda part: part.op is not MathOp.MAX) if arg.op is not MathOp.MAX]
    known = {arg: local for arg in args if (local := expansion.of(arg))}
    if not known:
        return args
    best = max(known, key=lambda arg: known[arg].point[0].mid())
    return [arg for arg in args if arg == best or arg not in known or not expansion.is_above(known[best], known[arg])]


def _summed(
    node: Expr, new: dict[Expr, Expr], expansion: Expansion, degree: int, negligible: Callable[[arb], float]
) -> Expr:
    kept, names, series = [], [], list[Local]()
    reach = expansion.offset.abs_upper() ** degree
    for arg in node.args:
        local = expansion.of(arg) if new[arg].degree is None else None
        is_whole = local and min(local.point.prec, local.ball.prec) > degree
        if (
            local
            and is_whole
            and (arg.op is MathOp.SUMMARY or abs(local.ball[degree]) * reach < negligible(local.ball[0]))
        ):
            names.append(arg)
            series.append(local)
        else:
            kept.append(new[arg])
    if len(names) < 2:
        return _rebuilt(node, [new[arg] for arg in node.args])
    point = sum((local.point for local in series[1:]), series[0].point)
    last = sum((local.ball[degree] for local in series), arb(0))
    name = f"{Expr(MathOp.SUM, tuple(names)).key.hex()} {expansion.low} {expansion.high}"
    summary = Summary(name, expansion.low, expansion.high, expansion.anchor, [*coefficients(point)[:degree], last])
    return ex.add([*kept, Expr(MathOp.SUMMARY, (ex.variable(0),), summary)])
