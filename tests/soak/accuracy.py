"""Measure onnxruntime's smooth operators at every float32, against the accuracy that a proof assumes.

python tests/soak/accuracy.py [NAME ...]

Float64, Pow and the fused forms are sampled, against long double.

The true function is computed in float64 at every 128th float, and a parabola gives it in between. Its error is at most
h³·max|f'''|/100 over a run of width h ≤ 2⁻¹⁵·|x|: under a thousandth of the assumed error. Far out, a sine has no such
bound, so there it is computed at each float.
"""

import ctypes
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from oracles.smooth import FUNCTIONS, FUSED_FORMS, arguments, flat_model, fused_model, model_of, one_thread_runner

from qnetc.backends.c.compiler import compile_library
from qnetc.core.program.accuracy import ACCURACIES

BLOCK, RUN, SAMPLES = 2**16, 256, 200_000
COMPARE = """
#include <math.h>
/* The largest error and the largest relative one. The sum of all errors shows a NaN, which a maximum may drop. */
void compare(const float *y, const double *f, int runs, double *found) {
    double most = 0, most_relative = 0, total = 0;
    for (int r = 0; r < runs; r++, y += 256, f += 2) {
        const double bend = 2 * ((f[2] - f[1]) - (f[1] - f[0])), slope = f[2] - f[0] - bend;
        #pragma omp simd reduction(max: most, most_relative) reduction(+: total)
        for (int k = 0; k < 256; k++) {
            const double t = k / 256.0, value = f[0] + t * (slope + t * bend), error = fabs(y[k] - value);
            const double relative = error / (fabs(value) + 1e-290);
            most = error > most ? error : most;
            most_relative = relative > most_relative ? relative : most_relative;
            total += error;
        }
    }
    found[0] = total == total ? most : INFINITY, found[1] = most_relative;
}
"""


def blocks(name, compare):
    """For each block of floats that meets the assumed range: its ends, its largest error, and that relative to f."""
    accuracy, f, run = ACCURACIES[name]["float32"], FUNCTIONS[name].in_float64, one_thread_runner(model_of(name))
    steps, found = np.arange(BLOCK + 1, dtype=np.uint32), np.zeros(2)
    for start in (sign + size for sign in (0, 2**31) for size in range(0, 0x7F800000, BLOCK)):
        x = (steps + np.uint32(start)).view(np.float32)
        low, high = sorted(x[[0, -2]].tolist())
        if high < accuracy.low or low > accuracy.high:
            continue
        is_cut = low < accuracy.low or high > accuracy.high
        if is_cut or np.isinf(x[-1]) or (name in ("Sin", "Cos") and abs(low) > 64):
            x = x[:-1].clip(accuracy.low, accuracy.high)
            values = f(x.astype(float))
            errors = np.nan_to_num(np.abs(run(x) - values), nan=np.inf)
            found[:] = errors.max(), (errors / (np.abs(values) + 1e-290)).max()
        else:
            y, values = run(x[:-1]), f(x[:: RUN // 2].astype(float))
            compare(y.ctypes, values.ctypes, BLOCK // RUN, found.ctypes)
        yield low, high, *found


def share_used(name, measured):
    """An upper bound on the error over the assumed one, for each block."""
    accuracy, (low, high, error, relative) = ACCURACIES[name]["float32"], measured.T
    fixed = accuracy.absolute + accuracy.of_argument * np.minimum(np.abs(low), np.abs(high))
    return 1 / (fixed / (error + 1e-290) + accuracy.relative / (relative + 1e-290))


def at_every_float(name, compare):
    measured = np.array(list(blocks(name, compare)))
    shares = share_used(name, measured)
    return f"{name} at every float32", shares.max(), measured[shares.argmax(), 0]


def sampled(label, accuracy, model, x, values):
    """Results that are not real or overflow are left out: a proof shows that there are none."""
    allowed = accuracy.absolute + accuracy.relative * np.abs(values) + accuracy.of_argument * np.abs(x)
    errors = np.abs(one_thread_runner(model)(x) - values)
    shares = np.where((np.abs(values) < np.finfo(x.dtype).max / 2) & (errors != 0), errors / allowed, 0)
    return f"{label} on {x.dtype} samples", shares.max(), x[shares.argmax()]


def measurements(name, compare):
    """Each is a label, the largest share of the assumed error, and where that is."""
    for dtype, accuracy in ACCURACIES[name].items():
        x = arguments(accuracy, dtype, SAMPLES)
        wide = x.astype(np.longdouble if dtype == "float64" else float)
        if name == "Pow":
            for p in (2, 3, 4, -1, 0.5, -2.25, 37.5):
                yield sampled(f"Pow by {p}", accuracy, flat_model(lambda g, p=p: g.Pow("x", p), dtype), x, wide**p)
        elif dtype == "float64":
            yield sampled(name, accuracy, model_of(name, dtype), x, FUNCTIONS[name].in_float64(wide))
        else:
            yield at_every_float(name, compare)
        for op in FUSED_FORMS.get(name, ()):
            yield sampled(f"fused {op}", accuracy, fused_model(op, len(x)), x, FUNCTIONS[name].in_float64(wide))


def main(names):
    holds = True
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        flags = ["-O3", "-march=native", "-fopenmp-simd", "-fPIC", "-shared"]
        compare = ctypes.CDLL(str(compile_library(COMPARE, flags, Path(folder)))).compare
        for name in names:
            for label, share, place in measurements(name, compare):
                holds &= share <= 1
                print(f"{label:32} {share:.2f} of the assumed error, near {place:.4g}", flush=True)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ACCURACIES))
