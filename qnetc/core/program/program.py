"""One row of a graph as a straight-line program of scalar operations.

A reference is a node's number, negated for the node's negative: negation is exact, so it needs no node.

| `op`                   | Computes                                                                          |
|------------------------|-----------------------------------------------------------------------------------|
| `input`, `constant`    | input number `data`; the float `data`                                             |
| `add`, `mul`           | one rounded operation; a product that an `add` reads may be fused, so unrounded   |
| `dot`                  | Σ weight·argument with the weights `data`, rounded in any order                   |
| `max`, `where`         | a selection, exactly                                                              |
| `flush`                | its argument as arithmetic reads it: a subnormal number may count as zero         |
| `sigmoid`              | the logistic function, within a stated error                                      |
| `whole`                | the integer or truth value `data`                                                 |
| `iadd`, `imul`, `imax` | exact operations on integers                                                      |
| `less`, `round`        | 1 if a < b and else 0; the integer next to a float, by the NumPy function `data`  |
| `float`                | an integer as a float                                                             |
| `lookup`               | the entry of table number `data` at an integer                                    |
| `pair`, `squares`      | two terms, or `data` terms, of a `dot`, held as their exact sum (see `rewrites`)  |
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.program.refusal import OutOfReachError as OutOfReachError


class Node(NamedTuple):
    op: str
    args: tuple[int, ...] = ()
    data: Any = None


Term = tuple[float, int]  # a weight and a reference


def sign(ref: int) -> int:
    return 1 if ref > 0 else -1


@dataclass
class Program:
    format: Format
    nodes: list[Node] = field(default_factory=lambda: [Node("unused")])
    tables: list[np.ndarray] = field(default_factory=list)
    fusable: set[int] = field(default_factory=set)  # products that some `add` reads
    moved_scale: float = 0.0  # if a runtime may move scalar factors across a `dot`, how far from 1 they are in all

    def __getitem__(self, ref: int) -> Node:
        return self.nodes[abs(ref)]

    def append(self, op: str, args: Iterable[int] = (), data: Any = None) -> int:
        self.nodes.append(Node(op, tuple(args), data))
        return len(self.nodes) - 1

    def value(self, ref: int) -> float | None:
        """The value of a constant."""
        node = self[ref]
        return sign(ref) * node.data if node.op in ("constant", "whole") else None

    def is_whole(self, ref: int) -> bool:
        node = self[ref]
        if node.op == "lookup":
            return self.tables[node.data].dtype.kind != "f"
        return node.op in ("whole", "iadd", "imul", "imax", "less", "round")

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
                if node.op == "dot" and self.moved_scale:
                    raise OutOfReachError("the graph is cut at a matrix product that onnxruntime may never form")
                new[n] = inputs[n][0] * part.append("input", data=inputs[n][1])
            elif node.op == "input":
                raise OutOfReachError("a hinted part of the graph reads more than its one argument")
            else:
                new[n] = part.append(node.op, (sign(a) * new[abs(a)] for a in node.args), node.data)
                if n in self.fusable:
                    part.fusable.add(new[n])
        return part, [sign(root) * new[abs(root)] for root in roots]


def is_power_of_two(value: float) -> bool:
    return abs(math.frexp(value)[0]) == 0.5
