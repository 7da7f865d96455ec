"""The table of docs/library.md: the domain, the bound and the size of each built-in float32 piece."""

import math
from collections.abc import Iterator
from functools import partial

import qnetc
from benchmarks.inputs import FUNCTIONS, points
from benchmarks.measure import BATCH, race, runner, table
from benchmarks.special import kernel_of
from qnetc.library import spec_of


def _bound(*reports: qnetc.Report) -> str:
    """Rounded up, and without the allowance for underflow."""
    used, terms = max(report.tolerance_used for report in reports), reports[0]._terms
    if terms.ulps:
        return f"{math.ceil(used * terms.ulps * 10) / 10} ulps"
    scale = "(1 + \\|f\\|)" if terms.absolute > terms.relative / 100 else "\\|f\\|"
    return f"{math.ceil(used * terms.relative * 1e8) / 1e8:.1e} {scale}".replace("e-0", "e-")


def rows() -> Iterator[list[str]]:
    for name in FUNCTIONS:
        model, kernel = qnetc.build(spec := spec_of(name)), kernel_of(name).astype("float32")
        x = points(name, "usual", "float32", BATCH)
        seconds = race(partial(runner(model.onnx), x[:, None]), partial(kernel, x), seconds=0.1)
        ends = (f"{float(end):g}".replace("inf", "∞").replace("e+0", "e") for end in spec["domain"]["x"])
        domain, size = "[{}, {}]".format(*ends), model.onnx.ByteSize() / 1000
        speeds = (f"{own / BATCH * 1e9:.1f}" for own in seconds)
        yield [f"`{name}`", domain, _bound(model.report, kernel.report), f"{size:.0f}", *speeds]


def main() -> None:
    table(
        "Built-in functions in float32", ["Function", "Domain", "Proved bound", "kB", "Graph, ns", "Kernel, ns"], rows()
    )
