"""The README's picture of speed, written to build/speed.png."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from benchmarks.measure import BATCH, times

if TYPE_CHECKING:
    from benchmarks.kernels import Timing

PATH = Path("build/speed.png")


def draw_speeds(timings: "Mapping[str, Timing]", title: str) -> None:
    figure = Figure(figsize=(8.5, 3.4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(timings))
    for shift, kind, label in ((-0.2, "kernel", "qnetc kernel"), (0.2, "graph", "qnetc as plain ONNX")):
        ratios = np.array([timing.peer / getattr(timing, kind) for timing in timings.values()])
        bars = axes.bar(places + shift, ratios - 1, 0.4, bottom=1, label=label)
        axes.bar_label(bars, list(map(times, ratios)), fontsize=8)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set(yscale="log", ylabel="speed over the fastest peer")
    axes.set_title(f"{title}, one thread, {BATCH:,} points; the fastest peer is named below", fontsize=10)
    axes.set_xticks(places, [f"{name}\n{timing.who}" for name, timing in timings.items()], fontsize=9)
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.margins(y=0.1)
    axes.legend(frameon=False)
    PATH.parent.mkdir(exist_ok=True)
    figure.savefig(PATH, dpi=100)
