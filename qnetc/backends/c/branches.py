"""The costly sides of selections, which need not be computed for points that take the other side.

An instruction belongs to a side if every path from it to an output enters the selection by that side. Where the side
is not taken, no output depends on it, so leaving it out changes no bit of any result.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from qnetc.core.program.operators import Kind, Op, kind_of
from qnetc.core.program.scalar import Instruction

_LEAST_COST = 16  # operations; fewer take less time than finding out whether they are needed
_MOST_BRANCHES = 48  # each keeps a few arrays on the stack
_COSTS = {Op.CONSTANT: 0, Op.INPUT: 0, Op.LOOKUP: 2, Op.DIV: 4, Op.SQRT: 4, Op.SMOOTH: 20, Op.SIGMOID: 40}


class Branch(NamedTuple):
    selection: int
    operand: int  # 1 is taken where the condition holds, and 2 where it fails

    @property
    def other(self) -> "Branch":
        return Branch(self.selection, 3 - self.operand)


def branches_of(
    at: Sequence[Instruction], order: Sequence[int], roots: Iterable[int], operands: Callable[[int], Iterable[int]]
) -> dict[int, Branch]:
    """For each instruction that may be left out, the innermost branch that holds it. Operands come first in `order`.

    Only selections of reals count, since a value that was left out is then harmless as an index too.
    """
    homes, outputs = _innermost(at, order, roots, operands), set(roots)
    costs, answers = Counter[Branch | None](), set[int]()
    for n in order:
        op, args = at[n][:2]
        costs[homes[n]] += len(args) if op is Op.DOT else _COSTS.get(op, 1) + costs[Branch(n, 1)] + costs[Branch(n, 2)]
        if op is Op.CONSTANT or op is Op.WHERE and answers.issuperset(args[1:]):
            answers.add(n)

    def is_worth_skipping(branch: Branch) -> bool:
        """Not if it is usually taken: beside a guard's fixed answers, or as an output's first and shorter side."""
        is_guarded = at[branch.selection].args[branch.other.operand] in answers
        is_usual = branch.selection in outputs and branch.operand == 1 and costs[branch] <= costs[branch.other]
        return costs[branch] >= _LEAST_COST and not (is_guarded or is_usual)

    kept = set([branch for branch, _ in costs.most_common() if branch and is_worth_skipping(branch)][:_MOST_BRANCHES])
    found: dict[int, Branch] = {}
    for n in reversed(order):
        if (home := homes[n]) and (own := home if home in kept else found.get(home.selection)):
            found[n] = own
    return found


def settled_selections(
    at: Sequence[Instruction], order: Sequence[int], roots: Iterable[int], operands: Callable[[int], Iterable[int]]
) -> dict[int, int]:
    """For each selection whose constant only stands in for points that no output asks about, its other operand.

    In Where(c, f(Where(c, x, 0)), y), the 0 keeps f in range for the proof and for a runtime's lookups. If the inner
    selection belongs to the outer one's side, it matters only where c holds, and there it is x. Elsewhere x does no
    harm, since no real makes a primitive undefined or an index leave its table.
    """
    found = {}
    for n, side in _innermost(at, order, roots, operands).items():
        if side and at[n].op is Op.WHERE and kind_of(at[n].dtype) is Kind.REAL:
            choices = at[n].args
            if choices[0] == at[side.selection].args[0] and at[choices[side.other.operand]].op is Op.CONSTANT:
                found[n] = choices[side.operand]
    return found


def _innermost(
    at: Sequence[Instruction], order: Sequence[int], roots: Iterable[int], operands: Callable[[int], Iterable[int]]
) -> dict[int, Branch | None]:
    """Sides nest, so an instruction's is the innermost that holds all its readers. Inputs belong to none."""
    homes: dict[int, Branch | None] = dict.fromkeys(roots)
    position = {n: k for k, n in enumerate(order)}

    def around_both(a: Branch | None, b: Branch | None) -> Branch | None:
        while a and b and a != b:  # a side lies only within those of later selections
            a, b = (homes[a.selection], b) if position[a.selection] < position[b.selection] else (a, homes[b.selection])
        return a and b

    for n in reversed(order):
        is_choice = at[n].op is Op.WHERE and kind_of(at[n].dtype) is Kind.REAL
        for k, a in enumerate(at[n].args if is_choice else operands(n)):
            place = None if at[a].op is Op.INPUT else Branch(n, k) if is_choice and k else homes[n]
            homes[a] = around_both(homes.get(a, place), place)
    return homes
