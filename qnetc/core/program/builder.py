"""The making of a program: what is exact is folded, what is equal is shared, and what may be flushed is marked."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.program.operators import Exactness, Op, Overflow, Sharing
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Node, Program, Term, sign


class Builder:
    """Appends nodes, but for those whose result is known exactly."""

    def __init__(self, format: Format, tables: list[np.ndarray]) -> None:
        self.program = Program(format, tables=tables)
        self._format = format
        self._known: dict[Node, int] = {}
        self._ranges: dict[int, tuple[float, float]] = {}
        self._never_subnormal: set[int] = set()  # or already charged for being flushed
        self._maybe_infinite: set[int] = set()  # stored infinities and what selects them; overflow is refused anyway

    def _node(self, op: Op, args: Iterable[int] = (), data: Any = None) -> int:
        """Equal nodes are shared only where every run gives them equal values."""
        node = self.program.node(op, args, data)
        if not self._may_be_shared(node):
            ref = self.program.put(node)
        elif (ref := self._known.get(node, 0)) == 0:
            ref = self._known[node] = self.program.put(node)
        if node.dtype.kind == "f":
            self._classify(ref, node)
        return ref

    def _may_be_shared(self, node: Node) -> bool:
        if (sharing := node.row.sharing) is Sharing.UNLESS_FUSED:
            return not any(self.program[a].op is Op.MUL for a in node.args)
        return sharing is Sharing.ALWAYS

    def _classify(self, ref: int, node: Node) -> None:
        row = node.row
        if row.rounds or (row.exactness is Exactness.SELECTED and self._never_subnormal.issuperset(self._reals(node))):
            self._never_subnormal.add(ref)
        if row.overflow is not Overflow.POSSIBLE and not self._maybe_infinite.isdisjoint(map(abs, node.args)):
            self._maybe_infinite.add(ref)

    def _reals(self, node: Node) -> list[int]:
        return [abs(a) for a in node.args if not self.program.is_whole(a)]

    def require_finite(self, ref: int) -> None:
        """For an operand that may meet a zero weight: it leaves no term, but zero times infinity is NaN."""
        if abs(ref) in self._maybe_infinite or math.isnan(self.program.value(ref) or 0):
            raise OutOfReachError("it reads a constant that is not finite")

    def input(self, k: int, low: float, high: float) -> int:
        ref = self._node(Op.INPUT, data=k)
        self._ranges[ref] = low, high
        return ref

    def constant(self, value: float) -> int:
        ref = self._node(Op.CONSTANT, data=abs(value))
        if not 0 < abs(value) < self._format.tiny:
            self._never_subnormal.add(ref)
            self._ranges[ref] = abs(value), abs(value)
        if math.isinf(value):
            self._maybe_infinite.add(ref)
        return -ref if value < 0 else ref

    def unshared(self, constant: int) -> int:
        """A copy of a constant that nothing else refers to."""
        copy = self.program.put(self.program[constant])
        self._never_subnormal.add(copy)
        self._ranges[copy] = self._range(abs(constant))
        return sign(constant) * copy

    def whole(self, value: int) -> int:
        return self._node(Op.WHOLE, data=value)

    def _range(self, ref: int) -> tuple[float, float]:
        low, high = self._ranges.get(abs(ref), (math.nan, math.nan))
        return (low, high) if ref > 0 else (-high, -low)

    def _read(self, ref: int) -> int:
        """An operand as arithmetic sees it."""
        return ref if abs(ref) in self._never_subnormal else sign(ref) * self._node(Op.FLUSH, [abs(ref)])

    def _compared(self, ref: int) -> int:
        """Selections see an input as it is, but a stored subnormal number may count as zero."""
        if (value := self.program.value(ref)) is not None and math.isnan(value):
            raise OutOfReachError("the graph compares with NaN")
        return self._read(ref) if self.program[ref].op in (Op.CONSTANT, Op.LOOKUP) else ref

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
        self.program.fusable.update(abs(ref) for ref in (a, b) if self.program[ref].op is Op.MUL)
        return sign(a) * self._node(Op.ADD, [abs(a), sign(a) * b])

    def multiply(self, a: int, b: int) -> int:
        a, b = self._read(a), self._read(b)
        for factor, other in ((a, b), (b, a)):
            if (value := self.program.value(factor)) is not None and math.isfinite(value):
                if abs(value) == 1:
                    return int(value) * other
                if (exact := self._exact([(value, other)])) is not None:
                    return exact
        return sign(a) * sign(b) * self._node(Op.MUL, sorted((abs(a), abs(b))))

    def dot(self, terms: Sequence[Term]) -> int:
        """The weights must be normal numbers."""
        terms = [(w, self._read(ref)) for w, ref in terms if self.program.value(ref) != 0]
        if (exact := self._exact(terms)) is not None:
            return exact
        if not terms:
            return self.constant(0.0)
        self.program.fusable.update(abs(ref) for _, ref in terms if self.program[ref].op is Op.MUL)
        if len(terms) <= 2 and all(abs(w) == 1 for w, _ in terms) and not self.program.moved_scale:
            refs = [int(w) * ref for w, ref in terms]
            return self.add(*refs) if len(refs) == 2 else refs[0]
        return self._node(Op.DOT, [abs(ref) for _, ref in terms], tuple(w * sign(ref) for w, ref in terms))

    def maximum(self, a: int, b: int) -> int:
        for first, second in ((a, b), (b, a)):
            if self._range(first)[0] >= self._range(second)[1] or self.program.value(second) == -math.inf:
                return first
        ref = self._node(Op.MAX, sorted((self._compared(a), self._compared(b))))
        if a == -b and self.program[a].op is Op.INPUT:  # so that the domain decides comparisons with |x| too
            self._ranges[ref] = 0.0, max(self._range(a)[1], self._range(b)[1])
        return ref

    def less(self, a: int, b: int) -> int:
        if self._range(a)[1] < self._range(b)[0] or self._range(a)[0] >= self._range(b)[1]:
            return self.whole(int(self._range(a)[1] < self._range(b)[0]))
        return self._node(Op.LESS, [self._compared(a), self._compared(b)])

    def where(self, condition: int, a: int, b: int) -> int:
        if (known := self.program.value(condition)) is not None:
            return a if known else b
        return self._node(Op.WHERE, [condition, a, b])

    def integer(self, op: Op, a: int, b: int) -> int:
        x, y = self.program.value(a), self.program.value(b)
        if x is not None and y is not None and abs(x * y) + abs(x) + abs(y) < 2**31:
            return self.whole(int({Op.INT_ADD: x + y, Op.INT_MUL: x * y, Op.INT_MAX: max(x, y)}[op]))
        if op is Op.INT_MUL and 1 in (x, y):
            return b if x == 1 else a
        return self._node(op, [a, b])

    def arithmetic(self, op: Op, operands: Iterable[int], data: Any = None) -> int:
        return self._node(op, [self._read(a) for a in operands], data)

    def to_integer(self, a: int, rounding: np.ufunc) -> int:
        if (known := self.program.value(a)) is not None and abs(known) < 2**30 and known == int(known):
            return self.whole(int(known))
        return self.arithmetic(Op.TO_INTEGER, [a], rounding)

    def to_real(self, a: int) -> int:
        if (known := self.program.value(a)) in (0, 1):  # such as a guard's comparison, which the domain decides
            return self.constant(float(known))
        return self._node(Op.TO_REAL, [a])

    def from_top_bits(self, a: int, count: int) -> int:
        return self._node(Op.FROM_TOP_BITS, [a], count)

    def lookup(self, number: int, index: int) -> int:
        table, known = self.program.tables[number], self.program.value(index)
        if known is not None and 0 <= known < len(table) and table.dtype.kind == "f" and np.isfinite(table[int(known)]):
            return self.constant(float(table[int(known)]))
        ref = self._node(Op.LOOKUP, [index], number)
        if table.dtype.kind != "f" or not ((np.abs(table) < self._format.tiny) & (table != 0)).any():
            self._never_subnormal.add(ref)
        if np.isinf(table).any():
            self._maybe_infinite.add(ref)
        return ref
