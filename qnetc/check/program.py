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
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from qnetc.target.floats import Format


class OutOfReachError(Exception):
    """The graph does something that the checker cannot bound."""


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


class Builder:
    """Appends nodes, but for those whose result is known exactly."""

    def __init__(self, format: Format) -> None:
        self.program = Program(format)
        self._format = format
        self._known: dict[Node, int] = {}
        self._ranges: dict[int, tuple[float, float]] = {}
        self._never_subnormal: set[int] = set()  # or already charged for being flushed

    def _node(self, op: str, args: Iterable[int] = (), data: Any = None) -> int:
        """Equal nodes are shared only where every run gives them equal values."""
        node = Node(op, tuple(args), data)
        fused = op == "add" and any(self.program[a].op == "mul" for a in node.args)
        if op in ("dot", "sigmoid", "mul") or fused or node not in self._known:
            self._known[node] = self.program.append(*node)
        ref, selected = self._known[node], node.args[-2:]
        if op in ("add", "mul", "dot", "flush", "float", "sigmoid") or (
            op in ("max", "where") and self._never_subnormal.issuperset(map(abs, selected))
        ):
            self._never_subnormal.add(ref)
        return ref

    def input(self, k: int, low: float, high: float) -> int:
        ref = self._node("input", data=k)
        self._ranges[ref] = low, high
        return ref

    def constant(self, value: float) -> int:
        ref = self._node("constant", data=abs(value))
        if not 0 < abs(value) < self._format.tiny:
            self._never_subnormal.add(ref)
            self._ranges[ref] = abs(value), abs(value)
        return -ref if value < 0 else ref

    def unshared(self, constant: int) -> int:
        """A copy of a constant that nothing else refers to."""
        copy = self.program.append(*self.program[constant])
        self._never_subnormal.add(copy)
        self._ranges[copy] = self._range(abs(constant))
        return sign(constant) * copy

    def whole(self, value: int) -> int:
        return self._node("whole", data=value)

    def _range(self, ref: int) -> tuple[float, float]:
        low, high = self._ranges.get(abs(ref), (math.nan, math.nan))
        return (low, high) if ref > 0 else (-high, -low)

    def _read(self, ref: int) -> int:
        """An operand as arithmetic sees it."""
        return ref if abs(ref) in self._never_subnormal else sign(ref) * self._node("flush", [abs(ref)])

    def _compared(self, ref: int) -> int:
        """Selections see an input as it is, but a stored subnormal number may count as zero."""
        if (value := self.program.value(ref)) is not None and math.isnan(value):
            raise OutOfReachError("the graph compares with NaN")
        return self._read(ref) if self.program[ref].op in ("constant", "lookup") else ref

    def _exact(self, terms: Sequence[Term]) -> int | None:
        """A sum of constants is exact in any order if all terms, and Σ|terms|, fit the digits of one binade."""
        values = [self.program.value(ref) for _, ref in terms]
        if not all(v is not None and math.isfinite(v) for v in values):
            return None
        exact = [Fraction(w) * Fraction(v or 0) for (w, _), v in zip(terms, values, strict=True) if v]
        quantum = min((Fraction(t.numerator & -t.numerator, t.denominator) for t in exact if t), default=Fraction(1))
        most = min(quantum * 2**self._format.digits, Fraction(self._format.largest))
        fits = quantum >= self._format.tiny and sum(map(abs, exact)) <= most
        return self.constant(float(sum(exact))) if fits and not self.program.moved_scale else None

    def add(self, a: int, b: int) -> int:
        a, b = sorted((self._read(a), self._read(b)), key=abs)
        if (exact := self._exact([(1.0, a), (1.0, b)])) is not None:
            return exact
        if 0 in (self.program.value(a), self.program.value(b)):
            return b if self.program.value(a) == 0 else a
        self.program.fusable.update(abs(ref) for ref in (a, b) if self.program[ref].op == "mul")
        return sign(a) * self._node("add", [abs(a), sign(a) * b])

    def multiply(self, a: int, b: int) -> int:
        a, b = self._read(a), self._read(b)
        for factor, other in ((a, b), (b, a)):
            if (value := self.program.value(factor)) is not None and math.isfinite(value):
                if abs(value) == 1:
                    return int(value) * other
                if (exact := self._exact([(value, other)])) is not None:
                    return exact
        return sign(a) * sign(b) * self._node("mul", sorted((abs(a), abs(b))))

    def dot(self, terms: Sequence[Term]) -> int:
        if any(not self._format.tiny <= abs(w) <= self._format.largest for w, _ in terms):
            raise OutOfReachError("a matrix holds a subnormal or non-finite weight")
        terms = [(w, self._read(ref)) for w, ref in terms if self.program.value(ref) != 0]
        if (exact := self._exact(terms)) is not None:
            return exact
        if not terms:
            return self.constant(0.0)
        self.program.fusable.update(abs(ref) for _, ref in terms if self.program[ref].op == "mul")
        if len(terms) <= 2 and all(abs(w) == 1 for w, _ in terms) and not self.program.moved_scale:
            refs = [int(w) * ref for w, ref in terms]
            return self.add(*refs) if len(refs) == 2 else refs[0]
        return self._node("dot", [abs(ref) for _, ref in terms], tuple(w * sign(ref) for w, ref in terms))

    def maximum(self, a: int, b: int) -> int:
        for first, second in ((a, b), (b, a)):
            if self._range(first)[0] >= self._range(second)[1] or self.program.value(second) == -math.inf:
                return first
        return self._node("max", sorted((self._compared(a), self._compared(b))))

    def less(self, a: int, b: int) -> int:
        if self._range(a)[1] < self._range(b)[0] or self._range(a)[0] >= self._range(b)[1]:
            return self.whole(int(self._range(a)[1] < self._range(b)[0]))
        return self._node("less", [self._compared(a), self._compared(b)])

    def where(self, condition: int, a: int, b: int) -> int:
        if (known := self.program.value(condition)) is not None:
            return a if known else b
        return self._node("where", [condition, a, b])

    def integer(self, op: str, a: int, b: int) -> int:
        x, y = self.program.value(a), self.program.value(b)
        if x is not None and y is not None and abs(x * y) + abs(x) + abs(y) < 2**31:
            return self.whole(int({"iadd": x + y, "imul": x * y, "imax": max(x, y)}[op]))
        return self._node(op, [a, b])

    def unary(self, op: str, a: int, data: Any = None) -> int:
        return self._node(op, [a if op == "float" else self._read(a)], data)

    def lookup(self, table: np.ndarray, index: int) -> int:
        self.program.tables.append(table)
        ref = self._node("lookup", [index], len(self.program.tables) - 1)
        if table.dtype.kind != "f" or not ((np.abs(table) < self._format.tiny) & (table != 0)).any():
            self._never_subnormal.add(ref)
        return ref
