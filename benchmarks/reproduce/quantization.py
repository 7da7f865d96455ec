"""Theorem 4: the depth and the weights of a quantized network, against the accuracy."""

from typing import Any

import numpy as np

from benchmarks.reproduce.page import picture, proved, section_of, table
from qnetc.artifact.plotting import new_figure

# For each (d, n): the grid's points along an axis, and the loosest and the tightest tolerance.
SERIES = {(1, 1): (1025, 0.2, 0.01), (1, 2): (513, 0.05, 5e-4), (1, 3): (129, 0.03, 1e-4), (2, 2): (65, 0.3, 0.02)}
FREQUENCY, TOLERANCES = 4, 5


def _series(d: int, n: int) -> list[Any]:
    """Π sin(4xₖ) on [0, 1]ᵈ, known only by its samples and the bound on its derivatives of order n."""
    points, loosest, tightest = SERIES[d, n]
    axis = np.linspace(0, 1, points)
    values = np.prod(np.sin(FREQUENCY * np.array(np.meshgrid(*[axis] * d))), axis=0)
    samples = {"samples": values, "axes": {f"x{k}": {"from": 0, "to": 1} for k in range(d)}}
    smoothness = {"order": n, "bound": FREQUENCY**n}
    tolerances = np.geomspace(loosest, tightest, TOLERANCES).tolist()
    return [proved("quantized", smoothness=smoothness, tolerance=tolerance, **samples) for tolerance in tolerances]


def section() -> str:
    figure, rows, departures = new_figure(8, 3.4), [], []
    left, right = figure.subplots(1, 2)
    for d, n in SERIES:
        entries = _series(d, n)
        accuracy, weights, depths = np.array([(1 / e.bound, e.weights, e.depth) for e in entries]).T
        exponent = np.polyfit(np.log(accuracy), np.log(weights), 1)[0]
        left.loglog(accuracy, weights, "o-", label=f"d = {d}, n = {n}")
        right.semilogx(accuracy, depths, "o-")
        spans = (f"{own[0]:,.0f} to {own[-1]:,.0f}" for own in (accuracy, depths, weights))
        rows.append((d, n, *spans, f"{exponent:.2f}", f"{d / n:.2f}"))
        departures.append(exponent - d / n)
    left.set(xlabel="1/ε", ylabel="weights")
    right.set(xlabel="1/ε", ylabel="depth")
    left.legend(fontsize=8)
    return section_of(
        "Quantized networks against accuracy",
        "Theorem 4: with weights of ±1/2, a function of d variables with n bounded derivatives is met within ε by "
        "about log(1/ε)·(1/ε)^(d/n) weights, at a depth of order log(1/ε).",
        f"The target is Π sin({FREQUENCY}xₖ) on [0, 1]ᵈ, given as samples with `smoothness`, and ε is the proved "
        f"bound. The fitted exponent departs from d/n by {min(departures):+.2f} to {max(departures):+.2f}. These "
        "ranges are short: the logarithm raises the exponent, and the fixed cost of the constants lowers it. **The "
        "depth hardly grows**, "
        "less than the theorem allows: powers of two come by repeated squaring, so the constants m/N need a "
        "depth of order log log(1/ε), not log(1/ε).",
        table(("d", "n", "1/ε", "depth", "weights", "fitted exponent", "d/n"), rows),
        picture(figure, "quantized", "Weights and depth against accuracy"),
    )
