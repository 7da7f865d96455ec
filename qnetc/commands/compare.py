"""Every method that applies to a target, built, proved and timed."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from qnetc.artifact.files import PathLike
from qnetc.artifact.model import Model
from qnetc.artifact.plotting import literal, new_figure, save_figure
from qnetc.building.known_values import require_known_values
from qnetc.commands.alarm import Alarm, alarm_after
from qnetc.commands.build import compile_target
from qnetc.core.progress import OutOfTimeError, on_behalf_of, within
from qnetc.core.spec import Spec
from qnetc.errors import InputError, QnetcError
from qnetc.runtime.observe import inputs_at
from qnetc.runtime.sessions import onnxruntime_runner
from qnetc.scratch import NoRoomError
from qnetc.synthesis.choice import CONVENTIONAL, METHODS, objection
from qnetc.targets import Target

SECONDS_A_METHOD = 15.0
_TIMED_ROWS, _TIMED_NUMBERS, _TIMED_SECONDS = 4096, 2**22, 0.15


@dataclass(frozen=True)
class Contender:
    """One method's result. Without a proof, `message` says why, and `bound` is the best reached, if any."""

    method: str
    verdict: str
    message: str | None = None
    bound: float | None = None
    tolerance_used: float | None = None
    degree: int | None = None
    neurons: int | None = None
    depth: int | None = None
    width: int | None = None
    weights: int | None = None
    bytes: int | None = None
    nanoseconds: float | None = None  # for one row of a batch, on one thread


@dataclass(frozen=True)
class MethodTable:
    name: str
    lowering: str
    entries: tuple[Contender, ...]
    inapplicable: dict[str, str]  # why each other method was not tried

    @property
    def proved(self) -> list[Contender]:
        return [entry for entry in self.entries if entry.verdict == "proved"]

    @property
    def verdict(self) -> str:
        verdicts = {entry.verdict for entry in self.entries}
        return next((verdict for verdict in ("proved", "undecided") if verdict in verdicts), "unmet")

    def smallest(self, conventional: bool) -> Contender | None:
        """The proved network of the fewest neurons, among those without products or among those with."""
        own = [entry for entry in self.proved if (entry.method in CONVENTIONAL) == conventional]
        return min(own, key=lambda entry: entry.neurons or 0, default=None)

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "name": self.name,
            "lowering": self.lowering,
            "methods": [asdict(entry) for entry in self.entries],
            "inapplicable": self.inapplicable,
        }


def compare(spec: Spec, lowering: str, seconds: float = SECONDS_A_METHOD) -> MethodTable:
    """The spec's own `method` is ignored."""
    if spec.integers:
        raise InputError("an integer model has one method, so there is nothing to compare", spec.place("dtype"))
    target = Target(spec)
    require_known_values(target)
    objections = {method: objection(method, target) for method in METHODS}
    entries = tuple(attempt(target, method, lowering, seconds) for method, why in objections.items() if why is None)
    return MethodTable(spec.name, lowering, entries, {method: why for method, why in objections.items() if why})


def attempt(target: Target, method: str, lowering: str, seconds: float) -> Contender:
    deadline = time.monotonic() + seconds
    late = Contender(method, "undecided", f"stopped at the time limit of {seconds:g} s")
    try:
        with on_behalf_of(method), within(seconds), alarm_after(seconds):
            model = compile_target(target, method, lowering)
    except (OutOfTimeError, Alarm):
        return late
    except NoRoomError:  # no fault of the method
        raise
    except QnetcError as error:
        bound = error.figures.get("bound")
        bound = float(bound) if bound is not None and np.isfinite(bound) else None
        if error.verdict == "unmet" and time.monotonic() > deadline:
            return late
        reason = error.cause.removeprefix(f"method {method} ")
        return Contender(method, "refused" if error.verdict == "error" else error.verdict, reason, bound)
    keys = ("bound", "tolerance_used", "degree", "neurons", "depth", "width", "weights")
    figures = {key: getattr(model.report, key) for key in keys}
    return Contender(method, "proved", bytes=model.onnx.ByteSize(), nanoseconds=_speed(model, target), **figures)


def _speed(model: Model, target: Target) -> float:
    """The best of some runs on uniform points of the domain."""
    rows = max(64, min(_TIMED_ROWS, _TIMED_NUMBERS // max(target.width, model.report.width or 1)))
    x, run = inputs_at(target, target.sample_points(2 * rows)[:, :rows])[0], onnxruntime_runner(model.onnx, threads=1)
    times: list[float] = []
    while len(times) < 3 or sum(times) < _TIMED_SECONDS:
        start = time.perf_counter()
        run(x)
        times.append(time.perf_counter() - start)
    return min(times) / max(len(x), 1) * 1e9


def plot_comparison(path: PathLike, comparison: MethodTable) -> None:
    """One row for each proved method, and one panel for each figure."""
    entries = comparison.proved
    figure = new_figure(12, 1.9 + 0.34 * len(entries))
    title = f"{literal(comparison.name)}, lowering {comparison.lowering}"
    others = ", ".join(entry.method for entry in comparison.entries if entry.verdict != "proved")
    figure.suptitle(title + f" (not proved: {others})" * bool(others))
    labels = {"bound": "proved bound", "neurons": "neurons", "weights": "weights", "nanoseconds": "ns a row"}
    colours = ["C1" if entry.method in CONVENTIONAL else "C0" for entry in entries]
    for panel, (key, label) in zip(figure.subplots(1, 4, sharey=True), labels.items(), strict=True):
        values = [getattr(entry, key) for entry in entries]
        panel.set(xlabel=label, xscale="log", ylim=(max(len(entries), 1) - 0.5, -0.5))
        if positive := [value for value in values if value > 0]:
            panel.set_xlim(min(positive) / 5, max(positive) * 30)
        bars = panel.barh(range(len(entries)), values, color=colours)
        panel.bar_label(bars, [f"{v:,.0f}" if v >= 100 else f"{v:.3g}" for v in values], padding=3, fontsize=9)
        panel.set_yticks(range(len(entries)), [entry.method for entry in entries])
    figure.supxlabel("blue: quadratic neurons; orange: conventional neurons only", fontsize=9)
    save_figure(figure, path)
