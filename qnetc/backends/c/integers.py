"""An integer program as C99 with no floats and no division. The proof of a kernel or an export trusts this file.

Within the domain, the proof has shown that no result overflows, so each statement gives what the graph gives. Beyond
it, nothing may be undefined: a sum or a product that might overflow is made in unsigned words, and an index that might
leave its table is clamped. A value whose range allows it is held in 32 bits, whatever its type in the graph.
"""

from collections.abc import Sequence

import numpy as np

from qnetc.backends.c.printed import Printed
from qnetc.backends.c.ranges import INT32, exact_range, integer_ranges, is_within
from qnetc.core.program.integers import limits_of
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import ScalarProgram

_RING = {Op.ADD: "{0} + {1}", Op.SUB: "{0} - {1}", Op.MUL: "{0} * {1}", Op.NEG: "0 - {0}"}
_TOTAL = {
    Op.MAX: "{0} < {1} ? {1} : {0}", Op.MIN: "{0} < {1} ? {0} : {1}", Op.WHERE: "{0} ? {1} : {2}",
    Op.LESS: "{0} < {1}", Op.LESS_EQUAL: "{0} <= {1}", Op.EQUAL: "{0} == {1}", Op.NOT: "!{0}",
    Op.AND: "{0} & {1}", Op.OR: "{0} | {1}", Op.XOR: "{0} ^ {1}",
    Op.BIT_AND: "{0} & {1}", Op.BIT_OR: "{0} | {1}", Op.BIT_XOR: "{0} ^ {1}",
}  # fmt: skip
_NUMBERS_A_LINE = 12

PREAMBLE = """\
/* C leaves these two to the compiler: a shift keeps the sign, and a conversion keeps the low bits. */
typedef char needs_arithmetic_shifts[(int32_t)-5 >> 1 == -3 && (int64_t)-5 >> 1 == -3 ? 1 : -1];
typedef char needs_twos_complement[(int32_t)UINT32_MAX == -1 ? 1 : -1];
"""


def c_type(dtype: np.dtype) -> str:
    return "uint8_t" if dtype.kind == "b" else f"{dtype.name}_t"


class IntegerStatements:
    """`lines` is the body of a function whose arguments are `inputs`, and `results` are its outputs after it."""

    def __init__(self, program: ScalarProgram, inputs: Sequence[str]) -> None:
        self._program, self._at, self._inputs = program, program.instructions, inputs
        if any(own.dtype == np.uint64 for own in self._at):
            raise OutOfReachError("it works in uint64")
        self._ranges = integer_ranges(program, range(len(self._at)), limits_of)
        self._tables: dict[tuple[str, bytes], tuple[str, np.ndarray]] = {}
        needed = set(program.outputs)
        for n in reversed(range(len(self._at))):
            needed.update(self._operands(n) if n in needed else ())
        body = [
            f"const int{self._bits(n)}_t t{n} = {self._expression(n)};"
            for n in sorted(needed)
            if self._at[n].op is not Op.CONSTANT
        ]
        unread = [f"(void){x};" for x, n in zip(inputs, program.inputs, strict=True) if n not in needed]
        self.lines = [*self._stored(), *unread, *body]
        self.results = [f"({c_type(self._at[n].dtype)}){self._name(n)}" for n in program.outputs]
        self.count = len(body)

    def _bits(self, *values: int) -> int:
        return 32 if all(is_within(self._ranges[n], INT32) for n in values) else 64

    def _name(self, n: int) -> str:
        if self._at[n].op is not Op.CONSTANT:
            return f"t{n}"
        value = int(self._at[n].data)
        return f"INT{self._bits(n)}_MIN" if value in (-(2**31), -(2**63)) else f"({value})" if value < 0 else str(value)

    def _power_of_two(self, n: int) -> int | None:
        value = int(self._at[n].data) if self._at[n].op is Op.CONSTANT else 0
        return value.bit_length() - 1 if value > 0 and not value & value - 1 else None

    def _operands(self, n: int) -> tuple[int, ...]:
        """(a - a mod d)/d is a/d rounded down, which a shift gives from a alone."""
        own = self._at[n]
        if own.op is Op.QUOTIENT and (multiple := self._at[own.args[0]]).op is Op.SUB:
            a, rest = multiple.args
            if self._at[rest][:2] == (Op.MODULO, (a, own.args[1])):
                return a, own.args[1]
        return own.args

    def _expression(self, n: int) -> str:
        own, operands = self._at[n], self._operands(n)
        names, bits = list(map(self._name, operands)), self._bits(n, *operands)
        if own.op is Op.INPUT:
            return self._inputs[own.data]
        if own.op is Op.LOOKUP:
            return self._entry(self._program.tables[own.data], operands[0])
        if own.op is Op.CAST:
            return f"({c_type(own.dtype)}){names[0]}"
        if own.op in _RING and not is_within(exact_range(self._program, n, self._ranges), limits_of(own.dtype)):
            word = f"(uint{max(8 * own.dtype.itemsize, 32)}_t)"
            return f"({c_type(own.dtype)})({_RING[own.op].format(*(word + name for name in names))})"
        if own.op in _RING:
            is_narrow = self._bits(operands[0]) < bits or self._at[operands[0]].op is Op.CONSTANT
            text = _RING[own.op].format(f"(int{bits}_t)" * is_narrow + names[0], *names[1:])
        elif own.op in _TOTAL:
            text = _TOTAL[own.op].format(*names)
        else:
            text = self._by_power_of_two(n, operands, f"(int{bits}_t)" * (self._bits(operands[0]) < bits) + names[0])
        return text if self._bits(n) == bits else f"(int32_t)({text})"

    def _by_power_of_two(self, n: int, operands: tuple[int, ...], a: str) -> str:
        own = self._at[n]
        if own.op in (Op.QUOTIENT, Op.MODULO) and (count := self._power_of_two(operands[1])) is not None:
            if own.op is Op.MODULO:
                return f"{a} & {(1 << count) - 1}"
            if operands != own.args or self._ranges[operands[0]][0] >= 0:
                return f"{a} >> {count}"
        raise OutOfReachError(f"integer C has no form for its operator {self._program.origins[n]}")

    def _entry(self, table: np.ndarray, index: int) -> str:
        if not len(table):
            raise OutOfReachError("a table is empty")
        name, _ = self._tables.setdefault((table.dtype.name, table.tobytes()), (f"c{len(self._tables)}", table))
        row, (low, high), count = self._name(index), self._ranges[index], len(table)
        row = f"({row} < 0 ? {row} + {count} : {row})" if low < 0 else row  # as ONNX counts
        row = row if -count <= low and high < count else f"(uint{self._bits(index)}_t){row} < {count} ? {row} : 0"
        return f"tables.{name}[{row}]"

    def _stored(self) -> list[str]:
        """In one struct, the tables share an address. The widest come first, so that none is padded."""
        tables = sorted(self._tables.values(), key=lambda named: -named[1].itemsize)
        fields = [f"    {c_type(table.dtype)} {name}[{len(table)}];" for name, table in tables]
        rows = []
        for _, table in tables:
            numbers = [f"{int(entry) + 1} - 1" if entry == -(2**63) else str(int(entry)) for entry in table.tolist()]
            lines = (", ".join(numbers[k : k + _NUMBERS_A_LINE]) for k in range(0, len(numbers), _NUMBERS_A_LINE))
            rows.append("    {" + ",\n         ".join(lines) + "},")
        return ["static const struct {", *fields, "} tables = {", *rows, "};"] if tables else []


def print_integer_kernel(program: ScalarProgram) -> Printed:
    """With the entries of any kernel."""
    given, result = (program.instructions[own[0]].dtype for own in (program.inputs, program.outputs))
    names, outputs = [f"x{k}" for k in range(len(program.inputs))], len(program.outputs)
    statements = IntegerStatements(program, names)
    parameters, arguments = ", ".join(f"Given {x}" for x in names), ", ".join(names)
    from_rows = ", ".join(f"x[i * {len(names)} + {k}]" for k in range(len(names)))
    from_columns = ", ".join(f"{x}[i]" for x in names)
    each = "for (size_t i = 0; i < n; i++) evaluate"
    parts = [
        f"#include <stddef.h>\n#include <stdint.h>\n{PREAMBLE}",
        f"typedef {c_type(given)} Given;\ntypedef {c_type(result)} Result;",
        f"static inline __attribute__((always_inline)) void evaluate({parameters}, Result *y) {{",
        *statements.lines,
        *(f"y[{k}] = {y};" for k, y in enumerate(statements.results)),
        "}",
        f"void qnetc_rows(size_t n, const Given *x, Result *y) {{ {each}({from_rows}, y + i * {outputs}); }}",
        "void qnetc_columns(size_t n, const Given *const *x, Result *y) {",
        *(f"const Given *{x} = x[{k}];" for k, x in enumerate(names)),
        f"{each}({from_columns}, y + i * {outputs});",
        "}",
        f"void qnetc_point({parameters}, Result *y) {{ evaluate({arguments}, y); }}"
        if outputs > 1
        else f"Result qnetc_point({parameters}) {{ Result y; evaluate({arguments}, &y); return y; }}",
    ]
    return Printed("\n".join(parts) + "\n", np.empty(0, given), len(names), outputs, statements.count, result)
