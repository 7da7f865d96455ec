"""Statements as loops over a block of vectors. A point's result does not depend on its neighbours.

A processor looks only a few dozen instructions ahead, so one long chain leaves it idle. Two things shorten the wait:
two vectors are interleaved, and the offsets of a table's rows are found for the whole block before any is read.

The loops of a branch go through a list of the turns in which some point takes it. Making that list needs no jump, so a
mix of usual and rare points costs no mispredictions but those at the ends of the loops.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce

from qnetc.backends.c.statements import Line

_VARIABLE = re.compile(r"\$(\w+)")
_EVALUATE = "INLINE void @evaluate(int count, const real *x, real *y)"
_MOST_INTERLEAVED = 1000  # statements; a longer program has chains enough of its own
_MOST_BLOCK, _BUFFER_BYTES = 32, 4096  # while a larger block is worked on, the stream from memory stalls
_MOST_LOOPS = 64  # each keeps a few arrays on the stack


@dataclass
class _Loop:
    """Branches are numbered from 1, and 0 stands for the whole block."""

    branch: int
    lines: list[Line] = field(default_factory=list)
    opened: list[int] = field(default_factory=list)  # the branch of each line that opens one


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
        loops = _cut(lines, _MOST_LOOPS if self.block > self.copies else 0)
        shared = _shared_by(loop.lines for loop in loops)
        kept = [s.defines for s in lines if _defines_any(s, shared)]
        body = [_VARIABLE.sub(rf"\1[{self.block}]", declaration) + ";" for declaration in kept]
        body += [f"int turns{b}[{self.block // self.copies}], found{b} = 0;" for loop in loops for b in loop.opened]
        for loop in loops:
            if loop.branch:
                body += [
                    f"for (int j = 0; j < found{loop.branch}; j++) {{",
                    f"    const int i = turns{loop.branch}[j];",
                ]
            else:
                body.append(f"for (int i = 0; i < count; i += {self.copies}) {{")
            opened = iter(loop.opened)
            for line in loop.lines:
                texts = [self._copy(line, k, shared) for k in range(self.copies)]
                if line.opens:
                    b, taken = next(opened), reduce("@or({}, {})".format, texts)
                    texts = [f"turns{b}[found{b}] = i, found{b} += @any({taken});"]
                body += [f"    {text}" for text in texts]
            body.append("}")
        return _function(body)

    def _copy(self, statement: Line, k: int, shared: set[str]) -> str:
        text = statement.text if _defines_any(statement, shared) else _declared(statement)
        vector = f"i + {k}" if k else "i"
        text = re.sub(
            r"COLUMN\((\w), (\d+)\)", lambda m: f"({m[1]} + ({int(m[2]) * self.block} + {vector}) * @lanes)", text
        )
        return _VARIABLE.sub(lambda m: f"{m[1]}[{vector}]" if m[1] in shared else f"{m[1]}_{k}", text)


def point_function(lines: Sequence[Line]) -> str:
    texts, depth = [], 0
    for line in lines:
        depth -= line.closes
        texts.append(
            "    " * depth + (f"if ({line.text}) {{" if line.opens else "}" if line.closes else _declared(line))
        )
        depth += line.opens
    return _function(_for_one_point(texts))


def point_function_in_parts(lines: Sequence[Line], size: int) -> str:
    """A compiler's time grows faster than a function's length. A variable that several parts use is in a struct.

    A branch may span several parts, so every one is run.
    """
    lines = [line for line in lines if not (line.opens or line.closes)]
    parts = [lines[k : k + size] for k in range(0, len(lines), size)]
    shared = _shared_by(parts)
    fields = [f"    {line};\n" for line in _for_one_point(s.defines for s in lines if _defines_any(s, shared))]
    texts = ["".join(["struct kept {\n", *(fields or ["    char nothing;\n"]), "};\n"])]
    for k, part in enumerate(parts):
        text = "\n".join(s.text if _defines_any(s, shared) else _declared(s) for s in part)
        body = _for_one_point([_VARIABLE.sub(lambda m: "kept->" * (m[1] in shared) + m[1], text)])
        head = f"OUT_OF_LINE void part{k}(struct kept *kept, const real *x, real *y)"
        texts.append(_function(body, head, ("kept", "x", "y")))
    return "\n".join([*texts, _function(["struct kept kept;", *(f"part{k}(&kept, x, y);" for k in range(len(parts)))])])


def _for_one_point(statements: Iterable[str]) -> list[str]:
    """A number is its own splat, and a column is one element."""
    text = re.sub(r"@(?:int_)?splat\(([^()]*)\)", r"\1", "\n".join(statements))
    text = re.sub(r"@load\(COLUMN\((\w), (\d+)\)\)", r"\1[\2]", text)
    text = re.sub(r"@store\(COLUMN\(y, (\d+)\), (.*)\);", r"y[\1] = \2;", text)
    text = re.sub(r"COLUMN\(x, (\d+)\)", r"(x + \1)", text)
    return _VARIABLE.sub(r"\1", text).splitlines()


def _function(body: Sequence[str], head: str = _EVALUATE, maybe_unused: Sequence[str] = ("count", "x")) -> str:
    used = ", ".join(f"(void){name}" for name in maybe_unused) + ";"
    return "\n".join([f"{head} {{", *(f"    {line}" for line in (used, *body)), "}\n"])


def _shared_by(parts: Iterable[Sequence[Line]]) -> set[str]:
    uses = Counter(name for part in parts for name in {n for s in part for n in _VARIABLE.findall(s.text)})
    return {name for name, count in uses.items() if count > 1}


def _defines_any(statement: Line, names: set[str]) -> bool:
    return not names.isdisjoint(_VARIABLE.findall(statement.defines))


def _declared(statement: Line) -> str:
    kind, _, name = statement.defines.partition(" ")
    if not name:
        return statement.text
    is_assigned = statement.text.startswith(f"{name} = ")
    return f"{kind} {statement.text}" if is_assigned else f"{statement.defines}; {statement.text}"


def _cut(lines: Sequence[Line], most: int) -> list[_Loop]:
    """A loop ends where a branch starts or ends and, while there are fewer than `most`, before a row is read.

    The two branches of one selection are both listed in the loop before the first.
    """
    loops, within, branches = [_Loop(0)], [0], 0
    before: list[_Loop] = []  # for each open branch, the loop that lists its turns
    listing = None  # that of the branch which has just closed
    for line in lines:
        if line.closes:
            listing = before.pop()
            within.pop()
            loops.append(_Loop(within[-1]))
            continue
        if line.starts_reading and len(loops) < most:
            loops.append(_Loop(within[-1]))
        own = listing if listing and line.opens else loops[-1]
        own.lines.append(line)
        listing = None
        if line.opens:
            branches += 1
            own.opened.append(branches)
            before.append(own)
            within.append(branches)
            loops.append(_Loop(branches))
    return [loop for loop in loops if loop.lines]
