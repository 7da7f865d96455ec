"""Graphs as standalone C, in programs of their own."""

import subprocess

import numpy as np
from onnx import helper

from qnetc.backends.c.standalone import interface_of, print_standalone
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wshadow", "-Werror"]

# Each batch gets blocks of its exact size, so that a sanitizer sees any step beyond them.
_MAIN = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include "f.h"
int main(void) {{
    for (uint64_t count; fread(&count, 8, 1, stdin);) {{
        const size_t n = (size_t)count;
        {number} *x = ({number} *)malloc(n * {inputs} * sizeof *x + !n);
        {result} *y = ({result} *)malloc(n * {outputs} * sizeof *y + !n);
        if (fread(x, {inputs} * sizeof *x, n, stdin) != n) return 9;
        if (n == 1) {point}; else qnetc_f_array(n, x, y);
        fwrite(y, {outputs} * sizeof *y, n, stdout);
        free(x), free(y);
    }}
    return 0;
}}
"""


def write_source(model, folder, half=None):
    """As f.c and f.h, with no proof. With `half`, the float32 graph stands between conversions."""
    dtype = helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type)
    program = import_graph(Graph.of(model), FORMATS.get(dtype.name, dtype))
    interface = interface_of(program, "f", half)
    printed = print_standalone(program, interface)
    (folder / "f.c").write_text(printed.source)
    (folder / "f.h").write_text(printed.header)
    return interface


def compile_in(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[:3000]
    return done.stdout


def exported(model, folder, compiler=("cc", "-std=c99"), launcher=(), half=None):
    """A function from a list of batches to their results. A batch of one row goes to the function of one point."""
    own = write_source(model, folder, half)
    given = ", ".join(f"x[{k}]" for k in range(len(own.arguments))) or "x"
    point = f"*y = qnetc_f({given})" if own.outputs == 1 else f"qnetc_f({given}, y)"
    fields = {key: getattr(own, key) for key in ("number", "result", "inputs", "outputs")}
    (folder / "main.c").write_text(_MAIN.format(point=point, **fields))
    compile_in(folder, *compiler, *WARNINGS, "main.c", "f.c", "-o", "main")

    def run(batches):
        given = b"".join(np.uint64(len(x)).tobytes() + x.tobytes() for x in batches)
        done = subprocess.run([*launcher, folder / "main"], input=given, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[:2000]
        y = np.frombuffer(done.stdout, batches[0].dtype if half else own.result_dtype).reshape(-1, own.outputs)
        return np.split(y, np.cumsum(list(map(len, batches)))[:-1])

    return run
