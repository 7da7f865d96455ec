"""A scalar program as a C file and a header that others compile, for any machine and with flags of their own.

The statements and primitives are a kernel's. The tables are constants of the file, no product can be fused unless the
printer fused it, and the compiler's flags choose the instruction set.
"""

from dataclasses import dataclass

import numpy as np

from qnetc.backends.c.instruction_sets import VECTOR_SETS
from qnetc.backends.c.integers import PREAMBLE, IntegerStatements, c_type
from qnetc.backends.c.literals import in_decimal, real_literal
from qnetc.backends.c.loops import Loops, point_function, point_function_in_parts
from qnetc.backends.c.printed import MOST_ARGUMENTS, included
from qnetc.backends.c.printer import MOST_VECTOR_INPUTS
from qnetc.backends.c.pruning import pruned, resolved
from qnetc.backends.c.statements import Line, Statements
from qnetc.core.program.scalar import ScalarProgram

_MOST_IN_ONE_FUNCTION, _IN_A_PART = 5000, 250  # statements; a longer program is cut into parts, and has no vectors
_NUMBERS_A_LINE, _WIDENED_AT_ONCE = 6, 512
_DECLARATIONS = """\
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define QNETC_FUNCTION __host__ __device__
#else
#define QNETC_FUNCTION
#endif

#ifdef __cplusplus
extern "C" {{
#endif

QNETC_FUNCTION {point};

/* The same for n points, from x[n][{inputs}] to y[n][{outputs}]. {overlap} */
QNETC_FUNCTION {array};

#ifdef __cplusplus
}}
#endif
"""
_UNPADDED = """\
#ifdef __GNUC__ /* or else gcc may pad each table to 32 bytes */
#define TABLE(count) static const real entries[count] __attribute__((aligned(sizeof(real))))
#else
#define TABLE(count) static const real entries[count]
#endif
"""
_VECTORS = """\
/* The same arithmetic on vectors, for the function on arrays. It gives the same numbers. */
#ifdef MOST_PICKED
#if defined(__cplusplus) && !defined(__clang__) /* g++ 12 warns of its own intrinsics */
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
"""


@dataclass(frozen=True)
class Standalone:
    source: str
    header: str


@dataclass(frozen=True)
class Interface:
    """The two public functions. Numbers of the 16-bit type `half` are passed as their bit patterns."""

    name: str
    inputs: int
    outputs: int
    dtype: np.dtype
    result_dtype: np.dtype
    half: str | None

    @property
    def number(self) -> str:
        return self._type(self.dtype)

    @property
    def result(self) -> str:
        return self._type(self.result_dtype)

    def _type(self, dtype: np.dtype) -> str:
        return "uint16_t" if self.half else {"float32": "float", "float64": "double"}.get(dtype.name, c_type(dtype))

    @property
    def arguments(self) -> list[str]:
        """None if there are so many that the function takes a pointer to them."""
        return ["x"] if self.inputs == 1 else [f"x{k}" for k in range(self.inputs * (self.inputs <= MOST_ARGUMENTS))]

    @property
    def point(self) -> str:
        taken = ", ".join(f"{self.number} {x}" for x in self.arguments) or f"const {self.number} *x"
        if self.outputs == 1:
            return f"{self.result} qnetc_{self.name}({taken})"
        return f"void qnetc_{self.name}({taken}, {self.result} *y)"

    @property
    def array(self) -> str:
        return f"void qnetc_{self.name}_array(size_t n, const {self.number} *x, {self.result} *y)"

    def declarations(self) -> str:
        may_overlap = self.inputs == self.outputs == 1 and self.dtype == self.result_dtype
        overlap = "y may be x itself." if may_overlap else "The arrays must not overlap."
        counts = {"inputs": self.inputs, "outputs": self.outputs}
        return _DECLARATIONS.format(point=self.point, array=self.array, overlap=overlap, **counts)

    def point_definition(self) -> str:
        given = self.arguments or [f"x[{k}]" for k in range(self.inputs)] * bool(self.half)
        given = [f"from_{self.half}({x})" for x in given] if self.half else given
        body = [f"const real row[] = {{{', '.join(given)}}};"] if given else []
        body += ["real results[OUTPUTS];", f"s_evaluate(1, {'row' if given else 'x'}, results);"]
        result = f"to_{self.half}(results[{{}}])" if self.half else "results[{}]"
        if self.outputs == 1:
            body.append(f"return {result.format(0)};")
        else:
            body.append(f"for (int k = 0; k < OUTPUTS; k++) y[k] = {result.format('k')};")
        return _definition(self.point, body)

    def array_definition(self) -> str:
        if not self.half:
            return _definition(self.array, ["evaluate_rows(n, x, y);"])
        rows = max(_WIDENED_AT_ONCE // (self.inputs + self.outputs), 1)
        body = [
            "for (size_t rows; n; n -= rows) {",
            "    real wide[AT_ONCE * INPUTS], results[AT_ONCE * OUTPUTS];",
            "    rows = n < AT_ONCE ? n : AT_ONCE;",
            "    size_t read = 0; /* at least one, which a compiler must see or it warns */",
            f"    do wide[read] = from_{self.half}(*x++); while (++read < rows * INPUTS);",
            "    evaluate_rows(rows, wide, results);",
            f"    for (size_t k = 0; k < rows * OUTPUTS; k++) *y++ = to_{self.half}(results[k]);",
            "}",
        ]
        at_once = f"#ifdef BLOCK\n#define AT_ONCE {rows}\n#else\n#define AT_ONCE 1\n#endif\n\n"
        return at_once + _definition(self.array, body)


def interface_of(program: ScalarProgram, name: str, half: str | None = None) -> Interface:
    dtype, result = (program.instructions[own[0]].dtype for own in (program.inputs, program.outputs))
    return Interface(name, len(program.inputs), len(program.outputs), dtype, result, half)


def print_standalone(program: ScalarProgram, interface: Interface) -> Standalone:
    source = _in_floats(program, interface) if interface.dtype.kind == "f" else _in_integers(program, interface)
    guard = f"QNETC_{interface.name}_H"
    return Standalone(source, f"#ifndef {guard}\n#define {guard}\n\n{interface.declarations()}\n#endif\n")


def _in_integers(program: ScalarProgram, interface: Interface) -> str:
    statements, inputs = IntegerStatements(program, interface.arguments), interface.inputs
    row = ", ".join(f"x[{k}]" for k in range(inputs))
    if interface.outputs == 1:
        ending, call = [f"return {statements.results[0]};"], f"*y = qnetc_{interface.name}({row});"
    else:
        ending, call = (
            [f"y[{k}] = {y};" for k, y in enumerate(statements.results)],
            f"qnetc_{interface.name}({row}, y);",
        )
    point = _definition(interface.point, [*statements.lines, *ending])
    array = _definition(interface.array, [f"for (; n; n--, x += {inputs}, y += {interface.outputs}) {call}"])
    return "\n".join([interface.declarations(), PREAMBLE, point, array])


def _in_floats(program: ScalarProgram, interface: Interface) -> str:
    statements = Statements(program, interface.dtype, None)
    lines = [line._replace(text=line.text.replace("@mul(", "@product(")) for line in statements.lines]
    settings = {"REAL_BITS": 8 * interface.dtype.itemsize, "INPUTS": interface.inputs, "OUTPUTS": interface.outputs}
    is_short = len(lines) <= _MOST_IN_ONE_FUNCTION
    has_vectors = is_short and interface.inputs <= MOST_VECTOR_INPUTS
    function = point_function(lines) if is_short else point_function_in_parts(lines, _IN_A_PART)
    tables = [_table(*named, statements.tables.columns_at_once) for named in statements.tables.arrays.items()]

    # A header stands as its name until it is known what the rest needs of it.
    parts: list[str | _Header] = [interface.declarations()]
    parts.append("".join(f"#define {name} {value}\n" for name, value in settings.items()))
    parts += [_Header("strict.h"), _instruction_set(interface.dtype, has_vectors), _Header("plain.h")]
    parts += [_Header("shared.h", "s_"), _Header("product.h", "s_"), _Header("halves.h"), *tables]
    parts += ["/* The function itself. */\n" + function.replace("@", "s_"), interface.point_definition()]
    parts += _vector_parts(lines, interface) if has_vectors else []
    parts += [_Header("entries.h"), interface.array_definition()]

    texts = [resolved(included(p.name).replace("@", p.prefix), settings) for p in parts if isinstance(p, _Header)]
    needed = iter(pruned(texts, "".join(p for p in parts if isinstance(p, str) and p not in tables) + _TABLE_NEEDS))
    return in_decimal("\n".join(filter(None, (p if isinstance(p, str) else next(needed) for p in parts))))


_TABLE_NEEDS = " PRIMITIVE REAL_INFINITY REAL_NAN"


@dataclass(frozen=True)
class _Header:
    name: str
    prefix: str = ""


def _instruction_set(dtype: np.dtype, has_vectors: bool) -> str:
    """With vectors, a table is aligned and has spare entries; without, it takes no byte more than it needs."""
    if not has_vectors:
        return _UNPADDED
    text = "/* The compiler's flags choose the vectors, if any. */\n"
    text += "#if defined(QNETC_NO_SIMD) || !defined(__GNUC__) || defined(__CUDACC__) || !__STDC_HOSTED__\n"
    for own in VECTOR_SETS:
        picked = 2 * own.table_bytes // dtype.itemsize
        text += f"#elif {own.allowed_by}\n#define WITH_{own.name.upper()}\n#define MOST_PICKED {picked}\n"
    padded = "#define TABLE(count) static const real entries[(count) + MOST_PICKED] __attribute__((aligned(64)))\n"
    return f"{text}#endif\n#ifdef MOST_PICKED\n{padded}#else\n{_UNPADDED}#endif\n"


def _vector_parts(lines: list[Line], interface: Interface) -> list[str | _Header]:
    parts: list[str | _Header] = [_VECTORS]
    for own in VECTOR_SETS:
        parts += [f"#ifdef WITH_{own.name.upper()}\n", *map(_Header, own.headers), "#endif\n"]
    widest = max(own.vector_bytes for own in VECTOR_SETS)
    loops = Loops.fitting(lines, (interface.inputs + interface.outputs) * widest)
    parts += [_Header("shared.h", "v_"), _Header("product.h", "v_"), _Header("permuted.h")]
    sizes = f"#define BLOCK {loops.block}\n#define COPIES {loops.copies}\n"
    return [*parts, sizes, loops.function(lines).replace("@", "v_"), "#endif\n"]


def _table(name: str, entries: np.ndarray, columns_at_once: int) -> str:
    """Inside a function, one definition serves a host and its device. Spare entries cover a read past the last row."""
    width = entries.shape[1] if entries.ndim == 2 else 1
    spare = -width % columns_at_once if entries.ndim == 2 else 0
    numbers = [real_literal(entry, entries.dtype) for entry in entries.ravel().tolist()]
    step = width if width > 1 else _NUMBERS_A_LINE
    body = [f"TABLE({len(numbers) + spare}) = {{"]
    body += [f"    {', '.join(numbers[k : k + step])}," for k in range(0, len(numbers), step)]
    return _definition(f"PRIMITIVE const real *{name}(void)", [*body, "};", "return entries;"], "")


def _definition(head: str, body: list[str], qualifier: str = "QNETC_FUNCTION ") -> str:
    return "".join([f"{qualifier}{head} {{\n", *(f"    {line}\n" for line in body), "}\n"])
