"""Pictures of a model against its target."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from qnetc.artifact.files import PathLike
from qnetc.artifact.outputs import PICTURE_MARK
from qnetc.artifact.record import require_record
from qnetc.artifact.report import Report, has_tolerance
from qnetc.artifact.writing import require_writable, write_atomically
from qnetc.core.numerics.precision import sole_use
from qnetc.core.progress import require_time_left
from qnetc.errors import InputError, Place
from qnetc.runtime.observe import inputs_at, run_in_chunks
from qnetc.runtime.sessions import Runner
from qnetc.targets import Target
from qnetc.targets.sampling import within

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_OUTPUTS, _BINS, _EACH_BIN, _MAP_SIDE = 4, 600, 40, 200
_DECADES = 500  # a ratio past which an axis is logarithmic


def require_picture(path: PathLike) -> None:
    """Before long work: the picture can be drawn and written."""
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise InputError("a plot is written as .png or .svg", Place(str(path)))
    require_writable(path)
    new_figure(1, 1)


def new_figure(width: float, height: float) -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError("plots need Matplotlib", hint="pip install matplotlib") from None
    return Figure(figsize=(width, height), layout="constrained")


def literal(text: str) -> str:
    """Users' text, safe from Matplotlib's mathematics markup."""
    return "".join(c if c.isprintable() else "?" for c in text[:80]).replace("$", r"\$")


def save_figure(figure: "Figure", path: PathLike) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix.lower()[1:], dpi=110, metadata=PICTURE_MARK)
    write_atomically(path, picture.getvalue())


def plot_errors(path: PathLike, run: Runner, target: Target, report: Report) -> None:
    require_writable(path, *target.spec.files)
    save_figure(error_figure(run, target, report), path)


def model_figure(model: onnx.ModelProto, run: Runner, report: Report) -> "Figure":
    """Against the spec that the model carries."""
    with sole_use(require_time_left):
        record = require_record(model, "the model")
        return error_figure(run, Target(record.spec, None if record.spec.tolerance else record.allowance), report)


def error_figure(run: Runner, target: Target, report: Report) -> "Figure":
    outputs = target.spec.outputs[:_MOST_OUTPUTS]
    figure = new_figure(*((4 + 4 * len(outputs), 6) if target.variables == 1 else (11, 0.6 + 4 * len(outputs))))
    with np.errstate(all="ignore"):
        title = (_curves if target.variables == 1 else _maps)(figure, run, target, report)
    more = f" (the first {_MOST_OUTPUTS} outputs)" if len(outputs) < len(target.spec.outputs) else ""
    figure.suptitle(f"{literal(target.spec.name)}: {report.verdict}{title}{more}")
    return figure


def _errors(run: Runner, target: Target, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points as they were run, the target there, and the error."""
    x, points = inputs_at(target, np.clip(points, target.domain.low, target.domain.high).astype(target.format.dtype))
    f = target.values(points)[0]
    return points.astype(float), f.astype(float), np.abs(run_in_chunks(run, x).T - f).astype(float)


def _reduced_errors(run: Runner, target: Target, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same for a reduced stretch, at those of the inputs that it serves."""
    assert target.reduced
    x, points = within(target.reduced, target.domain, grid.astype(target.format.dtype))
    f = target.values(points)[0] if len(x) else np.empty((1, 0))
    return x[None].astype(float), f.astype(float), np.abs(run_in_chunks(run, x[:, None]).T - f).astype(float)


def _kind_of(report: Report) -> str:
    """Of its bound."""
    return "measured" if report.verdict == "measured" else "proved"


def _spans_decades(low: float, high: float) -> bool:
    return low > 0 and high > _DECADES * low


def _logarithmic(f: np.ndarray, allowed: np.ndarray) -> Any:
    """Matplotlib's norm, if a linear scale would flatten most of the values that the tolerance resolves."""
    from matplotlib.colors import LogNorm, SymLogNorm

    resolved = np.abs(f)[np.abs(f) > 10 * allowed]
    if 2 * resolved.size < f.size or not _spans_decades(np.median(resolved), resolved.max()):
        return None
    return LogNorm() if f.min() > 0 else SymLogNorm(np.quantile(resolved, 0.05))


def _curves(figure: "Figure", run: Runner, target: Target, report: Report) -> str:
    low, high = target.stretches[0].input_ends[0], target.stretches[-1].input_ends[1]
    is_wide = _spans_decades(low, high) or max(-low, high) > 1e9
    near = max(low if low > 0 else 1e-3, max(-low, high) / 1e300)
    scale: dict[str, Any] = {"value": "log"} if low > 0 else {"value": "symlog", "linthresh": near}
    warp, unwarp = (
        (lambda x: np.arcsinh(x / near), lambda u: near * np.sinh(u)) if is_wide else (np.asarray, np.asarray)
    )
    edges = unwarp(np.linspace(warp(low), warp(high), _BINS + 1))
    grid = unwarp(np.linspace(warp(low), warp(high), _BINS * _EACH_BIN)) ** (2 if target.is_radial else 1)
    extra = [] if target.is_radial else [*(report.witness or ()), *(report.worst_input or ())]
    grid = np.concatenate([grid, [x for x in extra if np.isfinite(x)]])
    parts = [
        _reduced_errors(run, own, grid)
        if own.reduced
        else _errors(run, own, np.sort(np.concatenate([grid, own.enclosure.landmarks(0, 1)[:5000]]))[None])
        for own in target.stretches
    ]
    (x,), f, error = map(np.hstack, zip(*parts, strict=True))
    order = np.argsort(x, kind="stable")
    x, f, error = np.sqrt(x[order]) if target.is_radial else x[order], f[:, order], error[:, order]
    bins = np.clip(np.searchsorted(edges, x) - 1, 0, _BINS - 1)
    names = target.spec.outputs[:_MOST_OUTPUTS]
    for k, (top, bottom) in enumerate(figure.subplots(2, len(names), sharex=True, squeeze=False).T):
        largest, allowed = np.zeros(_BINS), target.promise.at(np.abs(f[k]))
        np.fmax.at(largest, bins, error[k])
        top.plot(x, f[k], color="C0")
        top.set_ylabel(f"target {literal(names[k])}")
        bottom.plot(
            edges[:-1] / 2 + edges[1:] / 2,
            np.where(largest > 0, largest, np.nan),
            ".",
            ms=2.5,
            label="largest error seen",
        )
        bottom.plot(x, allowed, color="C3", label=_limit_of(target) + ", of the mean" * (target.spec.norm == "l1"))
        if report.bound is not None and report.tolerance_used is not None:
            bottom.plot(
                x,
                np.minimum(report.bound, report.tolerance_used * allowed),
                "--",
                color="C2",
                label=f"{_kind_of(report)} bound",
            )
        bottom.set(yscale="log", xlabel=literal(target.spec.inputs[0]), ylabel="absolute error")
        bottom.set_ylim(bottom=max(bottom.get_ylim()[0], min(np.quantile(allowed, 0.02), report.bound or np.inf) / 1e3))
        if is_wide:
            bottom.set_xscale(**scale)
        if norm := _logarithmic(f[k], allowed):
            top.set_yscale("log") if f[k].min() > 0 else top.set_yscale("symlog", linthresh=norm.linthresh)
            top.set_ylim(f[k].min() / 2 if f[k].min() > 0 else 2 * f[k].min(), max(2 * f[k].max(), 0))
    figure.legend(
        *bottom.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, markerscale=3
    )
    return ""


def _limit_of(target: Target) -> str:
    return "tolerance" if has_tolerance(target.spec) else "error allowed"


def _maps(figure: "Figure", run: Runner, target: Target, report: Report) -> str:
    """Over the first two variables; any others are held at the worst input."""
    spec, held = target.spec, report.witness or report.worst_input or target.domain.centre[:, 0].tolist()
    ends = [(float(low), float(high)) for low, high in target.intervals[:2]]
    axes = [(np.geomspace if _spans_decades(*pair) else np.linspace)(*pair, _MAP_SIDE) for pair in ends]
    scales = {
        name: "log" if _spans_decades(*pair) else "linear"
        for name, pair in zip(("xscale", "yscale"), ends, strict=True)
    }
    points = np.repeat(np.array(held)[:, None], _MAP_SIDE**2, axis=1)
    points[:2] = np.reshape(np.meshgrid(*axes), (2, -1))
    _, f, error = _errors(run, target, points)
    names = spec.outputs[:_MOST_OUTPUTS]
    for k, panels in enumerate(figure.subplots(len(names), 2, squeeze=False)):
        allowed = target.promise.at(np.abs(f[k]))
        styles = {"cmap": "viridis", "norm": _logarithmic(f[k], allowed)}, {"cmap": "magma"}
        proved = "" if report.tolerance_used is None else f" ({_kind_of(report)}: at most {report.tolerance_used:.3g})"
        titles = f"target {literal(names[k])}", f"error / {_limit_of(target)}" + proved * (spec.norm == "max")
        for panel, values, title, style in zip(panels, (f[k], error[k] / allowed), titles, styles, strict=True):
            mesh = panel.pcolormesh(*axes, values.reshape(_MAP_SIDE, _MAP_SIDE), rasterized=True, **style)
            panel.set(xlabel=literal(spec.inputs[0]), ylabel=literal(spec.inputs[1]), title=title, **scales)
            figure.colorbar(mesh)
    fixed = [f"{literal(name)} = {value:.4g}" for name, value in zip(spec.inputs[2:6], held[2:], strict=False)]
    return ", at " + ", ".join(fixed + ["…"] * (target.variables > 6)) if fixed else ""
