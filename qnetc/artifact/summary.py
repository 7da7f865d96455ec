"""A model in one line, for `repr`."""

import textwrap

import onnx

from qnetc.artifact.record import read_record
from qnetc.artifact.report import Report, upward, written_aim, written_domain
from qnetc.core.spec import Spec
from qnetc.core.spec.schema import THIN_PLATE

_WIDTH = 60  # of a formula


def summary(model: onnx.ModelProto, report: Report) -> str:
    if report.pieces:
        names = ", ".join(str(piece.name) for piece in report.pieces)
        short = ", ".join(str(piece.name) for piece in report.pieces if piece.aim and not piece.aim["met"])
        return f"host of {_shortened(names)}: {report.verdict}" + f"; {_shortened(short)} missed the aim" * bool(short)
    record = read_record(model, "the model")
    figure = "" if report.bound is None else f" within {upward(report.bound)}"
    if report._terms and report._terms.relative and report.tolerance_used:
        parts = (upward(report.tolerance_used * size) for size in (report._terms.relative, report._terms.absolute))
        figure = " within {} relative + {}".format(*parts) if not report._terms.ulps else figure
    if report.aim and not report.aim["met"]:
        figure += f", which misses its aim of {written_aim(report.aim)}"
    return f"{_target(record.spec) + ': ' if record else ''}{report.verdict}{figure}"


def _target(spec: Spec) -> str:
    formula = spec.document.get(spec.kind)
    if spec.formulas and isinstance(formula, str | dict):
        text = formula if isinstance(formula, str) else ", ".join(f"{y} = {f}" for y, f in formula.items())
    else:
        what = "the thin-plate spline " if spec.interpolation == THIN_PLATE else "the callable " * bool(spec.stand_in)
        text = f"{what}{spec.name}({', '.join(spec.inputs)})"
    return f"{_shortened(text)}, {written_domain(spec)}"


def _shortened(text: str) -> str:
    return textwrap.shorten(text, _WIDTH, placeholder="…")
