"""A scalar program as one C file. It holds numbers and fixed text only: no name that a user chose."""

import hashlib
from itertools import accumulate

from qnetc.backends.c.instruction_sets import CUDA, InstructionSet
from qnetc.backends.c.literals import real_literal
from qnetc.backends.c.loops import Loops, point_function
from qnetc.backends.c.printed import MOST_ARGUMENTS, Printed, included
from qnetc.backends.c.statements import Statements
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import ScalarProgram

MOST_STATEMENTS = 200_000
MOST_VECTOR_INPUTS = 1024  # a vector of each is held on the stack


def print_program(program: ScalarProgram, own: InstructionSet) -> Printed:
    """For CUDA, it is the function of one point and its tables. `gpu.py` puts the loops around that."""
    inputs, outputs, dtype = len(program.inputs), len(program.outputs), program.instructions[program.inputs[0]].dtype
    statements = Statements(program, dtype, own)
    lines, tables = statements.lines, statements.tables
    if len(lines) > MOST_STATEMENTS:
        raise OutOfReachError(f"it takes {len(lines):,} operations a point, past the limit of {MOST_STATEMENTS:,}")
    has_vectors = bool(own.headers) and inputs <= MOST_VECTOR_INPUTS
    loops = Loops.fitting(lines, (inputs + outputs) * max(own.vector_bytes, 1))
    settings = {"REAL_BITS": 8 * dtype.itemsize, "INPUTS": inputs, "OUTPUTS": outputs}
    settings |= {"BLOCK": loops.block, "COPIES": loops.copies} if has_vectors else {}
    parts = [f"#define {name} {value}" for name, value in settings.items()]
    parts += map(included, ("plain.h", *own.headers * has_vectors))
    place, aligned = ("__device__ ", "ALIGNED(128)") if own is CUDA else ("", "__attribute__((aligned(64)))")
    if tables.small:  # in one array, so that the reads at one index share their address
        entries = ", ".join(real_literal(entry, dtype) for table in tables.small.values() for entry in table.tolist())
        starts = accumulate(map(len, tables.small.values()), initial=0)
        parts.append(f"static {place}const real small_tables[] {aligned} = {{{entries}}};")
        parts += [f"#define table{k} (small_tables + {start})" for k, start in zip(tables.small, starts, strict=False)]
    if tables.storage.size:  # the digest gives kernels with other tables another library, and so their own storage
        digest = hashlib.sha256(tables.storage.data).hexdigest()
        parts.append(f"{place}real qnetc_storage[{tables.storage.size}] {aligned}; /* {digest} */")
    parts.append((included("shared.h") + point_function(lines)).replace("@", "s_"))
    if has_vectors:
        parts.append((included("shared.h") + loops.function(lines)).replace("@", "v_"))
    parts += [] if own is CUDA else [included("entries.h"), included("kernel.h"), _scalar_entry(inputs, outputs)]
    return Printed("\n".join(parts), tables.storage, inputs, outputs, len(lines), dtype)


def _scalar_entry(inputs: int, outputs: int) -> str:
    """One argument for each input. Several outputs go to a last pointer."""
    parameters, row = "const real *x", ""
    if inputs <= MOST_ARGUMENTS:
        names = [f"x{k}" for k in range(inputs)]
        parameters, row = ", ".join(f"real {name}" for name in names), f"const real x[] = {{{', '.join(names)}}}; "
    if outputs > 1:
        return f"void qnetc_point({parameters}, real *y) {{ {row}s_evaluate(1, x, y); }}\n"
    return f"real qnetc_point({parameters}) {{ {row}real y; s_evaluate(1, x, &y); return y; }}\n"
