"""Lemma 5 and Figure 5: a polynomial as a tree of factors, computed or learned."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

import qnetc
from benchmarks.reproduce.page import picture, proved, section_of, table
from qnetc.artifact.plotting import new_figure
from qnetc.artifact.record import require_record

DEGREES = (2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128)
EXAMPLE, PAPERS_ERROR = "(x^2 + 1)(x - 1)(x^2 + 1.7x + 1.2)", 0.0051
PAPERS_FACTORS = (
    (1.0117592, 0.02033176, 1.0040002),
    (0.00819827, 0.9977611, -1.0023365),
    (1.0113174, 1.7042247, 1.1885077),
)


def depth() -> str:
    entries = {
        n: proved("factor", polynomial=f"chebyshevt({n}, x)", domain={"x": [-1, 1]}, tolerance=0.01) for n in DEGREES
    }
    rows = [(n, e.depth, math.ceil(math.log2(n)), e.width, f"{e.bound:.1e}") for n, e in entries.items()]
    figure, every = new_figure(6, 3), np.arange(2, DEGREES[-1] + 1)
    panel = figure.subplots()
    panel.step(every, np.ceil(np.log2(every)), where="pre", color="C1", label="⌈log₂ N⌉")
    panel.plot(DEGREES, [e.depth for e in entries.values()], "o", label="factor")
    panel.set(xlabel="degree N", ylabel="depth")
    panel.set_xscale("log", base=2)
    panel.yaxis.set_major_locator(MaxNLocator(integer=True))
    panel.legend()
    return section_of(
        "Depth against degree",
        "Lemma 5: a polynomial of degree N is computed exactly at a depth of order log₂ N and a width of at most N.",
        f"For Chebyshev's polynomials, the depth is at most ⌈log₂ N⌉ in {sum(row[1] <= row[2] for row in rows)} of "
        f"{len(rows)} cases, and the width exceeds N by at most {max(e.width - n for n, e in entries.items())}. "
        "The paper's tree has no shortcuts, so a lone linear factor takes two units there, and **it needs width N + 1 "
        "for odd N**; ours brings that factor by a shortcut. In float32 the result is not exact: the last column "
        "bounds the rounding.",
        table(("N", "depth", "⌈log₂ N⌉", "width", "proved bound"), rows),
        picture(figure, "depth", "Depth against degree"),
    )


def learned() -> str:
    x, figure, rows = np.linspace(-1, 0, 2001), new_figure(6, 3), []
    truth, panel = (x**2 + 1) * (x - 1) * (x**2 + 1.7 * x + 1.2), figure.subplots()
    printed = np.abs(np.prod([np.polyval(factor, x) for factor in PAPERS_FACTORS], axis=0) - truth)
    panel.semilogy(x, printed, label="the paper's factors")
    rows.append(("the paper's, as printed", f"{printed.mean():.2g}, sampled", ""))
    errors = []
    for tolerance, dtype in ((PAPERS_ERROR, "float32"), (1e-10, "float64")):
        spec = {"polynomial": EXAMPLE, "domain": {"x": [-1, 0]}, "norm": "l1", "method": "learned"}
        model = qnetc.build(spec | {"tolerance": tolerance, "dtype": dtype}, lowering="layers")
        product, training = require_record(model.onnx, "the model").decomposition
        errors.append(model.report.bound)
        rows.append((f"{training}, {dtype}", f"{model.report.bound:.2g}, proved", f"`{product}`"))
        panel.semilogy(x, np.abs(model(x) - truth), linewidth=0.7, label=f"learned, tolerance {tolerance:g}")
    panel.set(xlabel="x", ylabel="error", ylim=(1e-17, 1e3))
    panel.legend(ncols=2, fontsize=8)
    return section_of(
        "Learned factors",
        f"Figure 5: gradient descent learns the factors of `{EXAMPLE}` on [-1, 0], to a mean error "
        f"below {PAPERS_ERROR}.",
        f"`learned` reaches a mean error of {errors[0]:.2g}, with the factors below. **The factors printed in the "
        f"paper miss its figure:** their product has a mean error of {printed.mean():.2g}. The paper's trained output "
        "layer, which it does not print, may account for the difference.",
        table(("factors", "mean error", "product"), rows),
        picture(figure, "learned", "The error of each product"),
    )
