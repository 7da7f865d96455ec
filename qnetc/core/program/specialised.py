"""The checker's copy of a scalar program, which computes the same on one domain.

A reference is a node's number, negated for the node's negative: negation is exact, so it needs no node. A node stands
for every way in which a runtime may compute it: a DOT is rounded in any order, and a product that a sum reads may be
fused, so unrounded. Integers and truth values have one type, since every one is shown to stay within 32 bits.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.program.operators import OPERATORS, Meaning, Op, Operator, row_of
from qnetc.core.program.refusal import OutOfReachError


class Node(NamedTuple):
    op: Op
    args: tuple[int, ...]
    data: Any
    dtype: np.dtype

    @property
    def row(self) -> Operator:
        return OPERATORS[self.op]


_WHOLE = np.dtype(np.int64)
_NUMBERS = frozenset(op for op, row in OPERATORS.items() if row.form is Meaning.NUMBER)
_UNUSED = Node(Op.WHOLE, (), 0, _WHOLE)  # no reference is 0, which has no sign
Term = tuple[float, int]  # a weight and a reference


def sign(ref: int) -> int:
    return 1 if ref > 0 else -1


@dataclass
class Program:
    format: Format
    nodes: list[Node] = field(default_factory=lambda: [_UNUSED])
    tables: list[np.ndarray] = field(default_factory=list)
    fusable: set[int] = field(default_factory=set)  # products that some sum reads
    moved_scale: float = 0.0  # if a runtime may move scalar factors across a DOT, how far from 1 they are in all

    def __post_init__(self) -> None:
        self._real = np.dtype(self.format.dtype)

    def __getitem__(self, ref: int) -> Node:
        return self.nodes[abs(ref)]

    def node(self, op: Op, args: Iterable[int] = (), data: Any = None) -> Node:
        """A node of the type that its row gives in this format. Raises OutOfReachError if there is no row."""
        real = row_of(op).gives_real and (op is not Op.LOOKUP or self.tables[data].dtype.kind == "f")
        return Node(op, tuple(args), data, self._real if real else _WHOLE)

    def append(self, op: Op | str, args: Iterable[int] = (), data: Any = None) -> int:
        return self.put(self.node(Op(op), args, data))

    def put(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def value(self, ref: int) -> float | None:
        """The value of a constant."""
        node = self[ref]
        return sign(ref) * node.data if node.op in _NUMBERS else None

    def content(self) -> Hashable:
        """Equal only for programs that are the same, node for node."""
        tables = {n.data: self.tables[n.data] for n in self.nodes if n.op is Op.LOOKUP}
        stored = {k: (table.dtype, table.tobytes()) for k, table in tables.items()}
        nodes = tuple(n._replace(data=stored[n.data]) if n.op is Op.LOOKUP else n for n in self.nodes)
        return nodes, frozenset(self.fusable), self.moved_scale

    def is_whole(self, ref: int) -> bool:
        return self[ref].dtype.kind != "f"

    def ancestors(self, roots: Iterable[int], leaves: Any = ()) -> list[int]:
        """The numbers of all nodes that the roots need, down to the leaves, in order."""
        found, pending = set(), [abs(root) for root in roots]
        while pending:
            if (n := pending.pop()) not in found:
                found.add(n)
                if n not in leaves:
                    pending.extend(map(abs, self.nodes[n].args))
        return sorted(found)

    def extract(self, roots: Sequence[int], leaves: Mapping[int, int]) -> tuple["Program", list[int]]:
        """The part between the leaves and the roots. `leaves` maps references to the inputs that they become."""
        part = Program(self.format, tables=self.tables, moved_scale=self.moved_scale)
        inputs, new = {abs(ref): (sign(ref), k) for ref, k in leaves.items()}, {}
        for n in self.ancestors(roots, inputs):
            node = self.nodes[n]
            if n in inputs:
                if node.op is Op.DOT and self.moved_scale:
                    raise OutOfReachError("the graph is cut at a matrix product that onnxruntime may never form")
                new[n] = inputs[n][0] * part.append(Op.INPUT, data=inputs[n][1])
            elif node.op is Op.INPUT:
                raise OutOfReachError("a hinted part of the graph reads more than its one argument")
            else:
                new[n] = part.put(node._replace(args=tuple(sign(a) * new[abs(a)] for a in node.args)))
                if n in self.fusable:
                    part.fusable.add(new[n])
        return part, [sign(root) * new[abs(root)] for root in roots]


def is_power_of_two(value: float) -> bool:
    return abs(math.frexp(value)[0]) == 0.5
