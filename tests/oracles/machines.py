"""Printed kernels as programs of their own, for instruction sets and checks that this process cannot load."""

import subprocess

import numpy as np

from qnetc.backends.c.instruction_sets import INSTRUCTION_SETS
from qnetc.backends.c.native import source_of

SANITIZED = ["cc", "-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

# Each batch gets blocks of its exact size, so that a sanitizer sees any step beyond them.
_MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void *taken(size_t count, size_t size) {
    void *block = malloc(count * size + !count);
    if (fread(block, size, count, stdin) != count) exit(9);
    return block;
}
int main(void) {
#if STORED
    if (!fread(qnetc_storage, sizeof qnetc_storage, 1, stdin)) return 9;
#endif
    for (uint64_t n; fread(&n, 8, 1, stdin);) {
        real *x = taken(n * INPUTS, sizeof(real)), *y = malloc(n * OUTPUTS * sizeof(real) + !n);
        qnetc_rows(n, x, y);
        fwrite(y, sizeof(real), n * OUTPUTS, stdout);
#if INPUTS > 1
        real *columns[INPUTS];
        for (int k = 0; k < INPUTS; k++) columns[k] = taken(n, sizeof(real));
        memset(y, 0, n * OUTPUTS * sizeof(real));
        qnetc_columns(n, (const real *const *)columns, y);
        fwrite(y, sizeof(real), n * OUTPUTS, stdout);
        for (int k = 0; k < INPUTS; k++) free(columns[k]);
#endif
        free(x), free(y);
    }
    return 0;
}
"""


def standalone(model, name, folder, compiler=SANITIZED, launcher=(), flags=None):
    """A function from a list of batches to their results. The entries for rows and for columns must agree."""
    own = INSTRUCTION_SETS[name]
    source = source_of(model, own)
    (folder / "main.c").write_text(f"{source.text}\n#define STORED {source.storage.size}\n{_MAIN}")
    options = ["-ffp-contract=off", "-Wall", "-Werror", "-Wno-psabi", *(own.flags if flags is None else flags)]
    subprocess.run([*compiler, *options, "main.c", "-o", "main", "-lm"], cwd=folder, check=True)

    def run(batches):
        twice, given = source.inputs > 1, source.storage.tobytes()
        given += b"".join(np.uint64(len(x)).tobytes() + x.tobytes() + x.T.tobytes() * twice for x in batches)
        done = subprocess.run([*launcher, folder / "main"], input=given, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[:2000]
        y = np.frombuffer(done.stdout, source.storage.dtype).reshape(-1, source.outputs)
        results = np.split(y, np.cumsum([len(x) * (1 + twice) for x in batches])[:-1])
        for x, result in zip(batches, results, strict=True):
            np.testing.assert_array_equal(result[: len(x)], result[len(result) - len(x) :])
        return [result[: len(x)] for x, result in zip(batches, results, strict=True)]

    return run
