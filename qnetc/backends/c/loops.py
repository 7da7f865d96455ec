"""Statements as loops over a block of vectors. Every point meets the same statements, in the same order.

A processor looks only a few dozen instructions ahead, so one long chain leaves it idle. Two things shorten the wait:
two vectors are interleaved, and the offsets of a table's rows are found for the whole block before any is read.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from qnetc.backends.c.statements import Line

_VARIABLE = re.compile(r"\$(\w+)")
_MOST_INTERLEAVED = 1000  # statements; a longer program has chains enough of its own
_MOST_BLOCK, _BUFFER_BYTES = 32, 4096  # while a larger block is worked on, the stream from memory stalls
_MOST_LOOPS = 64  # each keeps a few arrays on the stack


@dataclass(frozen=True)
class Loops:
    block: int  # vectors in each column of a block
    copies: int  # vectors that one turn of a loop takes

    @classmethod
    def fitting(cls, lines: Sequence[Line], bytes_of_a_row: int) -> "Loops":
        copies = 2 if len(lines) <= _MOST_INTERLEAVED else 1
        return cls(max(min(_BUFFER_BYTES // bytes_of_a_row, _MOST_BLOCK) // copies, 1) * copies, copies)

    def function(self, lines: Sequence[Line]) -> str:
        """`count` is a multiple of `copies`. A variable that several loops use is an array over the block."""
        loops = _cut(lines) if self.block > self.copies else [list(lines)]
        uses = Counter(name for loop in loops for name in {n for s in loop for n in _VARIABLE.findall(s.text)})
        shared = {name for name, count in uses.items() if count > 1}
        kept = [s.defines for s in lines if shared.intersection(_VARIABLE.findall(s.defines))]
        body = [_VARIABLE.sub(rf"\1[{self.block}]", declaration) + ";" for declaration in kept]
        for loop in loops:
            body.append(f"for (int i = 0; i < count; i += {self.copies}) {{")
            body += [f"    {self._copy(s, k, shared)}" for s in loop for k in range(self.copies)]
            body.append("}")
        return _function(body)

    def _copy(self, statement: Line, k: int, shared: set[str]) -> str:
        text = _declared(statement) if shared.isdisjoint(_VARIABLE.findall(statement.defines)) else statement.text
        vector = f"i + {k}" if k else "i"
        text = re.sub(
            r"COLUMN\((\w), (\d+)\)", lambda m: f"({m[1]} + ({int(m[2]) * self.block} + {vector}) * @lanes)", text
        )
        return _VARIABLE.sub(lambda m: f"{m[1]}[{vector}]" if m[1] in shared else f"{m[1]}_{k}", text)


def point_function(lines: Sequence[Line]) -> str:
    """For one point, where a number is its own splat and a column is one element."""
    text = "\n".join(map(_declared, lines))
    text = re.sub(r"@(?:int_)?splat\(([^()]*)\)", r"\1", text)
    text = re.sub(r"@load\(COLUMN\(x, (\d+)\)\)", r"x[\1]", text)
    text = re.sub(r"@store\(COLUMN\(y, (\d+)\), (.*)\);", r"y[\1] = \2;", text)
    text = re.sub(r"COLUMN\(x, (\d+)\)", r"(x + \1)", text)
    return _function(_VARIABLE.sub(r"\1", text).splitlines())


def _function(body: Sequence[str]) -> str:
    head = "INLINE void @evaluate(int count, const real *x, real *y) {\n    (void)count, (void)x;"
    return "\n".join([head, *(f"    {line}" for line in body), "}\n"])


def _declared(statement: Line) -> str:
    kind, _, name = statement.defines.partition(" ")
    if not name:
        return statement.text
    is_assigned = statement.text.startswith(f"{name} = ")
    return f"{kind} {statement.text}" if is_assigned else f"{statement.defines}; {statement.text}"


def _cut(lines: Sequence[Line]) -> list[list[Line]]:
    loops: list[list[Line]] = [[]]
    for statement in lines:
        if statement.starts_reading and len(loops) < _MOST_LOOPS:
            loops.append([])
        loops[-1].append(statement)
    return loops
