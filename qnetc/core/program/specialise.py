"""The checker's copy of a scalar program: each instruction in fewer operators, folded with the domain."""

from collections.abc import Collection, Sequence

import numpy as np

from qnetc.core.program.builder import Builder
from qnetc.core.program.operators import Op, row_of
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import MAX_NODES, Instruction, ScalarProgram
from qnetc.core.program.specialised import Term, sign

_MOST_TERMS = 2_000_000


class Specialiser:
    """`refs` holds the reference of each instruction that has been copied.

    The methods that the operator table names take an instruction and its operands' references, and give its own.
    A box on which an operand is NaN has no bound, so they need to be right only on numbers.
    """

    def __init__(
        self, original: ScalarProgram, build: Builder, ranges: Sequence[tuple[float, float]], cut: Collection[int] = ()
    ) -> None:
        """The instructions `cut` are taken for one more input, which has the last of the ranges."""
        self._original, self._build, self._program, self._ranges = original, build, build.program, ranges
        self._cut = cut
        self._sums: dict[int, list[Term]] = {}  # results of matrix products, which a following Add may join
        self._origin = ""
        self.refs: list[int] = []
        self.must_hold: set[int] = set()  # nodes that can spoil a row though no output needs them

    def copy_until(self, end: int) -> None:
        original, refs = self._original, self.refs
        try:
            for n in range(len(refs), end):
                instruction, self._origin = original.instructions[n], original.origins[n]
                if n in original.scaled_dots:
                    self._allow_for_scale(abs(original.scaled_dots[n]))
                if n in self._cut:
                    refs.append(self._build.input(len(self._ranges) - 1, *self._ranges[-1]))
                else:
                    refs.append(self._copy(instruction, [refs[a] for a in instruction.args]))
                if n in original.matrix_operands:
                    self._origin = original.matrix_operands[n]
                    self._build.require_finite(refs[n])
                    self.must_hold.add(abs(refs[n]))
                if len(self._program.nodes) > MAX_NODES:
                    raise OutOfReachError(f"the graph is past the limit of {MAX_NODES:,} operations a row")
        except OutOfReachError as error:
            raise OutOfReachError(f"cannot bound the operator {self._origin}: {error}") from None

    def _allow_for_scale(self, alpha: float) -> None:
        """A runtime multiplies by alpha anywhere in the product, and the importer did so in the weights. Each term
        meets those two roundings, which is no more than it is charged for scalars that are moved into a product."""
        self._program.moved_scale = max(self._program.moved_scale, alpha, 1 / alpha)

    def _copy(self, instruction: Instruction, operands: list[int]) -> int:
        if (method := row_of(instruction.op).copy) is None:
            raise OutOfReachError(f"no graph imports as {instruction.op}")
        if instruction.dtype.kind == "f" and instruction.dtype.type is not self._program.format.dtype:
            raise OutOfReachError(f"it works in {instruction.dtype}")
        ref: int = getattr(self, method)(instruction, *operands)
        return ref

    def unchanged(self, instruction: Instruction, *operands: int) -> int:
        """For arithmetic on reals that has a rule of its own."""
        return self._build.arithmetic(instruction.op, operands, instruction.data)

    def input(self, instruction: Instruction) -> int:
        return self._build.input(instruction.data, *self._ranges[instruction.data])

    def constant(self, instruction: Instruction) -> int:
        value = instruction.data
        return self._build.constant(value) if instruction.dtype.kind == "f" else self._build.whole(int(value))

    def lookup(self, instruction: Instruction, index: int) -> int:
        ref = self._build.lookup(instruction.data, index)
        self.must_hold.add(ref)
        return ref

    def dot(self, instruction: Instruction, *operands: int) -> int:
        """onnxruntime fuses a Sum with the matrix product before it, as it does an Add; a reduction stands alone."""
        if self._origin == "Sum":
            return self._sum([term for ref in operands for term in self._terms(ref)])
        terms = list(zip(instruction.data, operands, strict=True))
        return self._build.dot(terms) if self._origin.startswith("Reduce") else self._sum(terms)

    def _sum(self, terms: Sequence[Term]) -> int:
        """A sum in any order. Its terms are remembered, unless it is just one of its operands."""
        if len(terms) > _MOST_TERMS:
            raise OutOfReachError(f"a sum is past the limit of {_MOST_TERMS:,} terms")
        terms = [(w, ref) for w, ref in terms if self._program.value(ref) != 0]
        ref = self._build.dot(terms)
        if len(terms) > 1 or (self._program[ref].op is Op.DOT and abs(ref) != abs(terms[0][1])):
            ref = self._build.unshared(ref) if self._program[ref].op is Op.CONSTANT else ref
            self._sums[abs(ref)] = [(sign(ref) * w, a) for w, a in terms]
        return ref

    def _terms(self, ref: int) -> list[Term]:
        return [(sign(ref) * w, a) for w, a in self._sums.get(abs(ref), [(1.0, abs(ref))])]

    def add(self, _: Instruction, a: int, b: int) -> int:
        """onnxruntime fuses an Add into the partial sums of the matrix product before it."""
        if abs(a) in self._sums or abs(b) in self._sums:
            return self._sum(self._terms(a) + self._terms(b))
        return self._build.integer(Op.INT_ADD, a, b) if self._program.is_whole(a) else self._build.add(a, b)

    def subtract(self, instruction: Instruction, a: int, b: int) -> int:
        return self.add(instruction, a, -b)

    def multiply(self, _: Instruction, a: int, b: int) -> int:
        return self._build.integer(Op.INT_MUL, a, b) if self._program.is_whole(a) else self._build.multiply(a, b)

    def negative(self, _: Instruction, a: int) -> int:
        return -a

    def maximum(self, _: Instruction, a: int, b: int) -> int:
        return self._build.integer(Op.INT_MAX, a, b) if self._program.is_whole(a) else self._build.maximum(a, b)

    def minimum(self, instruction: Instruction, a: int, b: int) -> int:
        return -self.maximum(instruction, -a, -b)

    def absolute(self, instruction: Instruction, a: int) -> int:
        return self.maximum(instruction, a, -a)

    def less(self, _: Instruction, a: int, b: int) -> int:
        return self._build.less(a, b)

    def less_equal(self, instruction: Instruction, a: int, b: int) -> int:
        return self.negation(instruction, self._build.less(b, a))

    def unequal(self, _: Instruction, a: int, b: int) -> int:
        return self._build.integer(Op.INT_MAX, self._build.less(a, b), self._build.less(b, a))

    def equal(self, instruction: Instruction, a: int, b: int) -> int:
        return self.negation(instruction, self.unequal(instruction, a, b))

    def negation(self, _: Instruction, a: int) -> int:
        return self._build.integer(Op.INT_ADD, self._build.whole(1), -a)

    def where(self, instruction: Instruction, condition: int, a: int, b: int) -> int:
        if not self._program.is_whole(a):
            return self._build.where(condition, a, b)
        if_true = self.multiply(instruction, condition, a)
        return self.add(instruction, if_true, self.multiply(instruction, self.negation(instruction, condition), b))

    def cast(self, instruction: Instruction, a: int) -> int:
        to_real = instruction.dtype.kind == "f"
        if self._program.is_whole(a):
            return self._build.to_real(a) if to_real else a
        return a if to_real else self._build.to_integer(a, np.trunc)

    def from_top_bits(self, instruction: Instruction, a: int) -> int:
        return self._build.from_top_bits(a, instruction.data)

    def floor(self, _: Instruction, a: int) -> int:
        return self._build.to_real(self._build.to_integer(a, np.floor))

    def ceil(self, _: Instruction, a: int) -> int:
        return self._build.to_real(self._build.to_integer(a, np.ceil))

    def round(self, _: Instruction, a: int) -> int:
        return self._build.to_real(self._build.to_integer(a, np.rint))
