"""A program in groups of like nodes, so that each rule works on many nodes and many boxes in one array operation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qnetc.core.check.values import Value, interleave
from qnetc.core.numerics.formats import UP_ROUNDINGS, summed
from qnetc.core.program.operators import Meaning, Op, Operator
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Node, Program, is_power_of_two

_LAYER = 8


class Operand:
    """Where the values of some references are found: in which groups, and in which of their rows."""

    def __init__(self, refs: Sequence[int], home: dict[int, tuple[int, int]], sizes: list[int]) -> None:
        self.count = len(refs)
        self.signs = np.sign(refs).astype(np.int8)[:, None]
        found: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for position, ref in enumerate(refs):
            group, row = home[abs(ref)]
            found[group].append((position, row))
        self.sources = {group: tuple(np.array(pairs).T) for group, pairs in found.items()}
        self._sizes = sizes
        self.whole = {g for g, (_, rows) in self.sources.items() if np.array_equal(rows, np.arange(sizes[g]))}

    @cached_property
    def scatter(self) -> dict[int, Any]:
        """For each group, the matrix that sums numbers for the references onto its rows."""
        from scipy.sparse import csr_array

        return {
            g: csr_array((np.ones(len(rows)), (rows, positions)), shape=(self._sizes[g], self.count))
            for g, (positions, rows) in self.sources.items()
        }

    def read(self, values: dict[int, Value]) -> Value:
        parts = [
            (positions, values[g] if g in self.whole else values[g].mapped(lambda a, rows=rows: a.take(rows, -2)))  # type: ignore[misc]
            for g, (positions, rows) in self.sources.items()
        ]
        return (parts[0][1] if len(parts) == 1 else interleave(parts, self.count)).signed(self.signs)


class Weights:
    """The matrix of a group of dots, over the distinct nodes that they read. It is sparse unless BLAS is faster.

    `magnitudes` and `inexact` only make upper bounds, so they are raised to pay for summing the longest row.
    """

    def __init__(self, program: Program, nodes: list[Node], refs: list[int]) -> None:
        from scipy.sparse import csr_array  # slow to import, and only graphs with matrices need it

        column = {ref: k for k, ref in enumerate(refs)}
        columns = np.array([column[a] for node in nodes for a in node.args])
        weights = np.array([w for node in nodes for w in node.data], program.format.work)
        starts = np.cumsum([0, *(len(node.args) for node in nodes)])

        self.terms = len(weights)
        self.mixes = len(nodes) >= _LAYER and self.terms >= _LAYER * len(nodes)  # as a hidden layer does
        is_dense = self.mixes and 8 * self.terms > len(nodes) * len(refs) and weights.dtype == np.float64

        def matrix(entries: np.ndarray) -> Any:
            sparse = csr_array((entries.astype(weights.dtype), columns, starts), shape=(len(nodes), len(refs)))
            return sparse.toarray() if is_dense else sparse

        sizes = summed(np.abs(weights), max(len(node.args) for node in nodes))
        self.signed, self.magnitudes, self.pattern = matrix(weights), matrix(sizes), matrix(weights != 0)
        self.positive, self.negative = matrix(np.maximum(weights, 0)), matrix(np.maximum(-weights, 0))
        self.inexact = matrix(sizes * (np.abs(np.frexp(weights)[0]) != 0.5))
        self.is_pair = np.array([[program[ref].op is Op.PAIR] for ref in refs])
        self.copies = np.array([[program[ref].data if program[ref].op is Op.SQUARES else 1] for ref in refs])


@dataclass
class Group:
    op: Op
    nodes: list[Node]
    operands: list[Operand]
    traits: tuple[bool, ...]  # of a product: whether it is a square, by a power of two, fusable
    weights: Weights | None = None
    last_read: list[int] = field(default_factory=list)  # groups that nothing needs after this one

    @property
    def row(self) -> Operator:
        return self.nodes[0].row


class Schedule:
    def __init__(self, program: Program, roots: Sequence[int]) -> None:
        self.program, self.format = program, program.format
        level: dict[int, int] = {}
        degree: dict[int, int] = {}  # a rough one: it keeps long polynomials from padding short ones
        members: dict[Any, list[int]] = defaultdict(list)
        for n in program.ancestors(roots):
            node = program.nodes[n]
            below = [degree[abs(a)] for a in node.args]
            level[n] = 1 + max((level[abs(a)] for a in node.args), default=0)
            flat = program.is_whole(n) or node.row.form in (Meaning.NUMBER, Meaning.STEP)
            degree[n] = 0 if flat else min(sum(below) if node.op is Op.MUL else max(below, default=1), 16)
            types = "".join(program[a].dtype.char for a in (n, *node.args[:1]))
            kind = types, node.data.__name__ if node.op is Op.TO_INTEGER else ""
            kind = kind if node.op is not Op.SMOOTH else (types, repr(node.data))
            members[level[n], node.op, kind, degree[n].bit_length(), self._traits(n)].append(n)
        self._summaries: dict[int, tuple[np.ndarray, Any, Any]] = {}
        self.groups: list[Group] = []
        self._home: dict[int, tuple[int, int]] = {}
        self._sizes: list[int] = []
        for key, numbers in sorted(members.items()):
            self.groups.append(self._group(key[1], [program.nodes[n] for n in numbers], key[-1]))
            self._home.update((n, (len(self._sizes), row)) for row, n in enumerate(numbers))
            self._sizes.append(len(numbers))
        self.has_pairs = any(group.op is Op.PAIR for group in self.groups)
        self.is_deep = not self.has_pairs and any(group.weights and group.weights.mixes for group in self.groups)
        self.is_deep = self.is_deep and self._most_readers() < UP_ROUNDINGS  # as `adjoint` needs
        self.roots = [Operand([root], self._home, self._sizes) for root in roots]
        last = {g: k for k, group in enumerate(self.groups) for operand in group.operands for g in operand.sources}
        for g in last.keys() - {g for root in self.roots for g in root.sources}:
            self.groups[last[g]].last_read.append(g)

    def _most_readers(self) -> int:
        args = [a for group in self.groups for node in group.nodes for a in node.args]
        return int(np.bincount(np.abs(args)).max())

    def _traits(self, n: int) -> tuple[bool, ...]:
        node = self.program.nodes[n]
        if node.op is not Op.MUL:
            return ()
        exact = any(map(self._is_power_of_two, node.args))
        return node.args[0] == node.args[1], exact, n in self.program.fusable

    def _is_power_of_two(self, ref: int) -> bool:
        """A constant, or any entry of a table."""
        if (node := self.program[ref]).op is Op.LOOKUP:
            return bool((np.abs(np.frexp(self.program.tables[node.data])[0]) == 0.5).all())
        return is_power_of_two(self.program.value(ref) or 0)

    def _group(self, op: Op, nodes: list[Node], traits: tuple[bool, ...]) -> Group:
        if nodes[0].row.rule is None:
            raise OutOfReachError(f"no rule bounds the operator {op}")
        if op is Op.DOT:
            refs = sorted({a for node in nodes for a in node.args})
            return Group(op, nodes, [Operand(refs, self._home, self._sizes)], (), Weights(self.program, nodes, refs))
        columns = zip(*(node.args for node in nodes), strict=True)
        return Group(op, nodes, [Operand(refs, self._home, self._sizes) for refs in columns], traits)

    @cached_property
    def size(self) -> int:
        """The work of one box, in nodes."""
        busy = (g for g in self.groups if g.row.form is not Meaning.NUMBER)
        return max(sum(len(g.nodes) + (g.weights.terms // 16 if g.weights else 0) for g in busy), 1)

    @cached_property
    def widest(self) -> int:
        """The most nodes that are held at once."""
        held = most = 0
        for group, size in zip(self.groups, self._sizes, strict=True):
            held += size * (group.op is not Op.CONSTANT)
            most = max(most, held + sum(operand.count for operand in group.operands))
            held -= sum(self._sizes[g] for g in group.last_read if self.groups[g].op is not Op.CONSTANT)
        return most

    def summary(self, table: int) -> tuple[np.ndarray, Any, Any]:
        """The number of each entry's run of equal entries, and the least and the largest entry."""
        if table not in self._summaries:
            entries = self.program.tables[table]
            runs = np.cumsum(np.concatenate([[0], entries[1:] != entries[:-1]]), dtype=np.int32)
            self._summaries[table] = runs, entries.min(), entries.max()
        return self._summaries[table]
