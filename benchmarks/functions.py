"""Special functions in float32, at 1e-6 absolute plus 1e-6 relative, beside scipy.special."""

import math
from functools import partial

import numpy as np
from scipy import special

import qnetc
from benchmarks.measure import RUN_NAMES, RUNS, build_alone, cost, race, runner, table, times, uniform

FUNCTIONS = [
    ("lgamma", special.gammaln, (0.5, 100)),
    ("digamma", special.digamma, (0.5, 100)),
    ("j0", special.j0, (0, 50)),
    ("i0e", special.i0e, (0, 50)),
    ("erfinv", special.erfinv, (-0.999, 0.999)),
]
WIDE = [  # sampled evenly in the logarithm
    ("ndtri", special.ndtri, (1e-7, 0.9999999)),
    ("lgamma", special.gammaln, (1e-6, 1e6)),
    ("lgamma", special.gammaln, (1e-30, 1e30)),
]


def main() -> None:
    rows, ratios, exhaustive = [], [], []
    for name, peer, box in FUNCTIONS + WIDE:
        built = build_alone({"function": f"{name}(x)", "domain": {"x": box}, "tolerance": {"abs": 1e-6, "rel": 1e-6}})
        ratios.append([])
        for batch, threads in RUNS:
            x = np.exp(uniform([np.log(box)], batch)) if (name, peer, box) in WIDE else uniform([box], batch)
            own, theirs = race(partial(runner(built.model, threads), x), partial(peer, x[:, 0].copy()))
            ratios[-1].append(theirs / own)
        label = f"{name} on [{box[0]:g}, {box[1]:.7g}]"
        rows.append([label, *map(times, ratios[-1]), f"{built.model.ByteSize() / 1e3:.0f} kB", *cost(built)])
        if (name, peer, box) in FUNCTIONS and name in ("lgamma", "j0"):
            seen = qnetc.verify(built.model, exhaustive=True)
            exhaustive.append([label, f"{seen.bound:.3e}", f"{seen.observed:.3e}", f"{seen.observed / seen.bound:.3f}"])
    means = [math.exp(np.log(column).mean()) for column in np.transpose(ratios[: len(FUNCTIONS)])]
    rows.insert(len(FUNCTIONS), ["**geometric mean**", *map(times, means), "", "", ""])
    table("Functions: speed over scipy.special, by batch", ["Function", *RUN_NAMES, "File", "Build", "Memory"], rows)
    table("Functions: every float32 of the domain", ["Function", "Proved", "Largest error", "Ratio"], exhaustive)
