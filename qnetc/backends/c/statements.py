"""A scalar program as C statements over the primitives of `include/plain.h`. A kernel's proof trusts this file.

Each instruction becomes its row's text, on the same operands, so every rounding is the graph's own. There are just two
departures, and the proof allows both: a product is fused into the one sum that reads it, and a DOT has an order.
A costly side of a selection is marked as a branch, which is run only for points that may take it. A selection
that is settled wherever its result matters is a copy.

In a statement, `@` stands for the prefix of the primitives, and `$name` for a variable. `COLUMN(x, k)` is the address
of column k of the points at hand.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qnetc.backends.c.branches import Branch, branches_of, settled_selections
from qnetc.backends.c.instruction_sets import InstructionSet
from qnetc.backends.c.literals import integer_literal, real_literal
from qnetc.backends.c.ranges import integer_ranges
from qnetc.backends.c.tables import Tables
from qnetc.core.program.operators import Kind, Op, kind_of, row_of
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import Instruction, ScalarProgram

_TYPES = {Kind.REAL: "@real", Kind.INTEGER: "@int", Kind.TRUTH: "@truth"}
_FROM_REAL = {Kind.REAL: "{}", Kind.INTEGER: "@truncate({})", Kind.TRUTH: "@less(@splat(0), {})"}
_AGAINST_A_LIMIT = {Op.MAX: "@at_least", Op.MIN: "@at_most"}
_SMOOTH = {"Log": "@log({0})"}  # each is within the accuracy that the proof assumes
_LONG_ROW = 16  # from here on, the squares of a whole row are summed by a loop


class Line(NamedTuple):
    text: str
    defines: str = ""  # the declaration of a new variable, such as `@real $t4`
    starts_reading: bool = False  # it is the first to read a row at offsets that were just stored
    opens: bool = (
        False  # its text is a truth value, and the lines up to the one that `closes` matter only where it holds
    )
    closes: bool = False


class Statements:
    def __init__(self, program: ScalarProgram, dtype: np.dtype, own: InstructionSet | None) -> None:
        self._program, self._at, self._dtype = program, program.instructions, dtype
        roots = [*program.outputs, *program.matrix_operands]
        self._order = list(self._depth_first(roots))
        if any(kind_of(self._at[n].dtype) is Kind.REAL and self._at[n].dtype != dtype for n in self._order):
            raise OutOfReachError(f"it does not work in {dtype} throughout")
        self._readers = Counter(roots)
        self._readers.update(a for n in self._order for a in self._operands(n))
        self._fused = {a for n in self._order for a in self._fused_into(n)}
        homes = branches_of(self._at, self._order, roots, self._operands)
        self._settled = settled_selections(self._at, self._order, roots, self._operands)
        self._members: dict[Branch | None, list[int]] = defaultdict(list)
        for n in self._order:
            self._members[homes.get(n)].append(n)
        lookups = {n: homes.get(n) for n in self._order if self._at[n].op is Op.LOOKUP}
        self.tables = Tables(program, lookups, dtype, own)
        self._ranges = integer_ranges(program, self._order)
        self.lines: list[Line] = []
        # A lone output is stored at once, and amended by its branches. It may overwrite the inputs, so those are kept.
        self._amended = roots[0] if len(roots) == 1 and self._branches(roots[0]) else None
        self._write(None, "")
        if self._amended is None:
            self._outputs()

    def _branches(self, n: int) -> list[Branch]:
        return [branch for branch in (Branch(n, 1), Branch(n, 2)) if branch in self._members]

    def _write(self, branch: Branch | None, wanted: str) -> None:
        """The instructions of a branch, whose results matter where `wanted` holds; with no branch, everywhere."""
        for n in self._members[branch]:
            own = self._at[n]
            if self._branches(n):
                self._choose(n, wanted)
            elif own.op is Op.INPUT and self._amended is not None:
                self._define("@real", f"$t{n}", f"@load(COLUMN(x, {own.data}))")
            elif n not in self._fused and own.op not in (Op.CONSTANT, Op.INPUT):
                self._define(_TYPES[kind_of(own.dtype)], f"$t{n}", self._expression(n))

    def _choose(self, n: int, wanted: str) -> None:
        """The result starts as the side that is no branch, if there is one. Each branch then puts in its own lanes."""
        branches, (condition, *sides) = self._branches(n), map(self._name, self._at[n].args)
        first = sides[branches[0].other.operand - 1] if len(branches) == 1 else self._real(0.0)
        result, assignment = f"$t{n}", f"$t{n} = {{}};"
        if n == self._amended:
            result, assignment = "@load(COLUMN(y, 0))", "@store(COLUMN(y, 0), {});"
        self.lines.append(Line(assignment.format(first), f"@real {result}" * (n != self._amended)))
        for branch in branches:
            taken = condition if branch.operand == 1 else f"@not({condition})"
            taken = f"@and({wanted}, {taken})" if wanted else taken
            self.lines.append(Line(taken, opens=True))
            self._write(branch, taken)
            a, b = (sides[0], result) if branch.operand == 1 else (result, sides[1])
            self.lines += [Line(assignment.format(f"@select({condition}, {a}, {b})")), Line("", closes=True)]

    def _depth_first(self, roots: list[int]) -> Iterator[int]:
        """Each value comes just before its first use, which keeps few alive."""
        seen, pending = set(), [(n, False) for n in reversed(roots)]
        while pending:
            n, is_ready = pending.pop()
            if is_ready:
                yield n
            elif n not in seen:
                seen.add(n)
                pending += [(n, True), *((a, False) for a in reversed(self._operands(n)))]

    def _operands(self, n: int) -> tuple[int, ...]:
        """In the order of their computation. A condition comes last, so that it is not kept while the choices are."""
        own = self._at[n]
        return () if self._is_squared_norm(own) else (*own.args[1:], own.args[0]) if own.op is Op.WHERE else own.args

    def _is_squared_norm(self, instruction: Instruction) -> bool:
        inputs = self._program.inputs
        if instruction.op is not Op.DOT or not _LONG_ROW <= len(instruction.args) == len(inputs):
            return False
        terms = zip(instruction.data, (self._at[a] for a in instruction.args), inputs, strict=True)
        return all(weight == 1 and term.op is Op.MUL and term.args == (x, x) for weight, term, x in terms)

    def _fused_into(self, n: int) -> list[int]:
        own = self._at[n]
        if own.op not in (Op.ADD, Op.SUB) or kind_of(own.dtype) is not Kind.REAL:
            return []
        return [a for a in own.args if self._at[a].op is Op.MUL and self._readers[a] == 1][-1:]

    def _define(self, kind: str, name: str, value: str) -> None:
        self.lines.append(Line(f"{name} = {value};", f"{kind} {name}"))

    def _name(self, n: int) -> str:
        own = self._at[n]
        if own.op is Op.INPUT and self._amended is None:
            return f"@load(COLUMN(x, {own.data}))"
        if own.op is not Op.CONSTANT:
            return f"$t{n}"
        if kind_of(own.dtype) is Kind.REAL:
            return self._real(own.data)
        whole = f"@int_splat({integer_literal(own.data)})"
        return whole if kind_of(own.dtype) is Kind.INTEGER else f"@int_less(@int_splat(0), {whole})"

    def _real(self, value: float) -> str:
        return f"@splat({real_literal(value, self._dtype)})"

    def _expression(self, n: int) -> str:
        own = self._at[n]
        if n in self._settled:
            return self._name(self._settled[n])
        if own.op is Op.LOOKUP:
            return _FROM_REAL[kind_of(own.dtype)].format(self._entry(n))
        if own.op is Op.DOT:
            return (
                "@squared_norm(COLUMN(x, 0), COLUMN(x, 1) - COLUMN(x, 0))"
                if self._is_squared_norm(own)
                else self._dot(n)
            )
        if fused := self._fused_into(n):
            return self._fma(own, *fused)
        if own.op in _AGAINST_A_LIMIT and kind_of(own.dtype) is Kind.REAL:
            for a, limit in (own.args, own.args[::-1]):
                if self._at[limit].op is Op.CONSTANT and not math.isnan(self._at[limit].data):
                    return f"{_AGAINST_A_LIMIT[own.op]}({self._name(a)}, {self._name(limit)})"
        text = row_of(own.op).signatures.get(tuple(kind_of(self._at[a].dtype) for a in (*own.args, n)))
        text = _SMOOTH.get(own.data.name) if own.op is Op.SMOOTH else text
        if text is None:
            raise OutOfReachError(f"a kernel cannot compute the operator {self._program.origins[n]}")
        return text.format(*map(self._name, own.args), data=own.data)

    def _fma(self, total: Instruction, product: int) -> str:
        (a, b), is_first = map(self._name, self._at[product].args), total.args[0] == product
        c = self._name(total.args[is_first])
        if total.op is Op.SUB:
            a, c = (a, f"@neg({c})") if is_first else (f"@neg({a})", c)
        return f"@fma({a}, {b}, {c})"

    def _dot(self, n: int) -> str:
        (weight, first), *others = zip(self._at[n].data, map(self._name, self._at[n].args), strict=True)
        self._define("@real", f"$sum{n}", f"@mul({self._real(weight)}, {first})")
        self.lines += [Line(f"$sum{n} = @fma({self._real(w)}, {term}, $sum{n});") for w, term in others]
        return f"$sum{n}"

    def _entry(self, n: int) -> str:
        """No read leaves the table: `pick` masks its index, and any other is clamped unless it is always in range."""
        number, index = self._at[n].data, self._at[n].args[0]
        if number in self.tables.small:
            count = len(self.tables.small[number])
            if self.tables.is_compact:
                return (
                    f"@entry({self.tables.array_of(self.tables.small[number])}, {count}, {self._clamped(index, count)})"
                )
            return f"@pick(table{number}, {count}, {self._name(index)})"
        rows, column = self.tables.large[n]
        primitive, reads = ("@wide_columns", 2) if self.tables.is_read_wide(rows, column) else ("@columns", 1)
        count = reads * self.tables.columns_at_once
        position = column % count
        offsets, columns = f"$offsets{rows.label}", f"$columns{rows.label}_{column - position}"
        if column == 0:
            stored = f"@int_store({offsets}, @int_mul({self._clamped(index, rows.count)}, @int_splat({rows.width})));"
            self.lines.append(Line(stored, f"uint32_t {offsets}[@lanes]"))
        if position == 0:
            fetched = f"{primitive}({rows.array} + {rows.start + column}, {offsets}, {columns});"
            self.lines.append(Line(fetched, f"@real {columns}[{count}]", starts_reading=column == 0))
        return f"{columns}[{position}]"

    def _clamped(self, index: int, count: int) -> str:
        (low, high), row = self._ranges[index], self._name(index)
        return row if low >= 0 and high < count else f"@int_within({row}, @int_splat({count - 1}))"

    def _outputs(self) -> None:
        """A DOT leaves out its zero weights, which would turn an operand that is not finite into NaN."""
        outputs, infinity = list(map(self._name, self._program.outputs)), self._real(math.inf)
        if operands := list(map(self._name, self._program.matrix_operands)):
            self._define("@truth", "$sound", "@int_equal(@int_splat(0), @int_splat(0))")
            self.lines += [Line(f"$sound = @and($sound, @less(@abs({a}), {infinity}));") for a in operands]
            outputs = [f"@select($sound, {y}, {self._real(math.nan)})" for y in outputs]
        self.lines += [Line(f"@store(COLUMN(y, {k}), {y});") for k, y in enumerate(outputs)]
