"""Whether a proof of one program holds for another, although their nodes are in different orders.

If each node of the first can be mapped to a node of the second with the same operation on the images of its operands,
then every run of the second gives a run of the first with the same values. Two twins may have one image, since rounding
alike is one of the things that they may do. One node may not have two, which could round apart.
"""

from collections.abc import Hashable, Iterable
from typing import Any

from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program, sign
from qnetc.core.program.trace import Trace


class Matching:
    def __init__(self, first: Trace, second: Trace) -> None:
        self._first, self._second = first, second
        known: dict[Hashable, int] = {}
        self._ours, self._theirs = _Expressions(first.program, known), _Expressions(second.program, known)

    def first_covers_second(self) -> bool:
        first, second, ours, theirs = self._first, self._second, self._ours, self._theirs
        if list(map(ours.of, first.outputs)) != list(map(theirs.of, second.outputs)):
            return False
        if second.program.moved_scale > first.program.moved_scale:
            return False
        pending = list(zip(map(abs, first.outputs), map(abs, second.outputs), strict=True))
        checked = {abs(ours.of(n)): n for n in first.unread(())}
        for n in second.unread(second.program.ancestors(second.outputs)):
            if (twin := checked.get(abs(theirs.of(n)))) is None:
                return False
            pending.append((twin, n))
        images: dict[int, int] = {}
        while pending:
            n, image = pending.pop()
            if n not in images:
                images[n] = image
                pending.extend(zip(ours.operands[n], theirs.operands[image], strict=True))
            elif images[n] != image and first.program.value(n) is None:
                return False
        return True

    def restore_names(self, names: Iterable[str]) -> None:
        """Finds the first graph's tensors in the second, where fusion took their names. Only hints rest on this."""
        nodes = range(1, len(self._second.program.nodes))
        found = {self._theirs.of(ref): ref for n in nodes for ref in (n, -n)}
        for name in set(names).intersection(self._first.original.tensors).difference(self._second.original.tensors):
            numbers = list(map(self._ours.of, self._first.columns(name)))
            if all(number in found for number in numbers):
                self._second.restored[name] = [found[number] for number in numbers]


class _Expressions:
    """Numbers the nodes so that equal expressions get equal numbers, and opposite ones opposite numbers."""

    def __init__(self, program: Program, known: dict[Hashable, int]) -> None:
        self._numbers = [0]
        self.operands: list[list[int]] = [[]]  # of each node, in an order that equal expressions share
        tables = [(table.dtype, table.tobytes()) for table in program.tables]
        for node in program.nodes[1:]:
            args, flip = list(node.args), 1
            data: Any = tables[node.data] if node.op is Op.LOOKUP else node.data
            if node.op in (Op.ADD, Op.DOT):  # rounding to nearest is symmetric, and a dot has no order
                weighted = zip(data or (1.0, 1.0), args, strict=True)
                terms = sorted((abs(self.of(a)), w * sign(self.of(a)), a) for w, a in weighted)
                flip, args = (1 if terms[0][1] > 0 else -1), [a for _, _, a in terms]
                key: Hashable = tuple((number, flip * w) for number, w, _ in terms)
            elif node.op is Op.MUL:
                args.sort(key=lambda a: abs(self.of(a)))
                flip, key = sign(self.of(args[0]) * self.of(args[1])), tuple(abs(self.of(a)) for a in args)
            else:
                args = sorted(args, key=self.of) if node.op is Op.MAX else args
                key = data, tuple(map(self.of, args))
            self._numbers.append(flip * known.setdefault((node.op, key), len(known) + 1))
            self.operands.append(list(map(abs, args)))

    def of(self, ref: int) -> int:
        return self._numbers[ref] if ref > 0 else -self._numbers[-ref]
