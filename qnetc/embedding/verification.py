"""Judge every use of every piece in a host. Nothing is proved about the host itself."""

from collections.abc import Sequence
from dataclasses import replace

import onnx

from qnetc.artifact.report import PASSING, WORST_FIRST, Report
from qnetc.commands.verify import Judge, Options, judge
from qnetc.core.check import OutOfReachError
from qnetc.core.progress import OutOfTimeError, announce
from qnetc.embedding.calls import require_named_truly, with_calls_inlined
from qnetc.embedding.kernels import judge_kernel
from qnetc.embedding.last_rounding import half_among, with_last_rounding
from qnetc.embedding.records import Piece
from qnetc.embedding.uses import UseJudge
from qnetc.errors import OUT_OF_TIME, InputError, Place

_CAVEAT = "nothing is proved about the host, nor that it stays within a piece's domain"


def verify_pieces(
    host: onnx.ModelProto, label: str, pieces: Sequence[Piece], options: Options, judge: Judge = judge
) -> Report:
    """The figures are the largest among the pieces."""
    if options.plot is not None and len(pieces) > 1:
        raise InputError(f"a plot shows one function, but this model has {len(pieces)} pieces", Place(label))
    inlined, pieces = with_calls_inlined(host, pieces)
    judges = UseJudge(inlined, label, pieces, options, judge)

    def verified(piece: Piece) -> Report:
        report = _with_kernel(_verify_uses(judges, piece), host, label, piece, options, judge)
        half = half_among(judges.nodes(piece))
        return with_last_rounding(report, piece.record.spec, half) if half else report

    reports = tuple(map(verified, pieces))
    worst = _worst(reports)
    notes = [] if worst.verdict == "proved" else [f"the piece {worst.name} is {worst.verdict}"]
    return replace(
        Report(worst.verdict, witness=worst.witness, message="; ".join([*notes, _CAVEAT]), pieces=reports),
        **{key: _largest(reports, key) for key in ("bound", "tolerance_used", "observed")},  # type: ignore[arg-type]
        against="each piece's own target",
        assumes=tuple(dict.fromkeys(line for report in reports for line in report.assumes)),
    )


def _verify_uses(judges: UseJudge, piece: Piece) -> Report:
    spec, reports = piece.record.spec, []
    for use in piece.uses:
        try:
            announce(f"cutting out {spec.name}")
            report = judges.report(piece, use)
        except (OutOfReachError, OutOfTimeError) as error:
            report = Report("undecided", spec.name, message=str(error) or OUT_OF_TIME)
        count = f"{len(piece.uses)} use{'s' * (len(piece.uses) > 1)} in {spec.integers or spec.dtype}"
        where = count if report.verdict in PASSING else f"in place of '{use.node}'"
        reports.append(replace(report, message=": ".join(filter(None, [where, report.message]))))
    return _with_largest_figures(_worst(reports), reports)


def _with_kernel(
    body: Report, host: onnx.ModelProto, label: str, piece: Piece, options: Options, judge: Judge
) -> Report:
    """The figures then hold with the library and without it."""
    if piece.kernel is None or body.verdict == "refuted":
        return body
    try:
        require_named_truly(host, piece.kernel)
        kernel = judge_kernel(piece, piece.kernel, label, options, judge)
    except (OutOfReachError, OutOfTimeError) as error:
        return Report("undecided", body.name, message=str(error) or OUT_OF_TIME)
    if kernel.verdict == body.verdict in PASSING:
        assumes, observed = tuple(dict.fromkeys(body.assumes + kernel.assumes)), _largest([body, kernel], "observed")
        report = replace(body, message=f"body and kernel, {body.message}", assumes=assumes, observed=observed)
    else:
        report = _worst([body, replace(kernel, message=f"in its kernel: {kernel.message}")])
    return _with_largest_figures(report, [body, kernel])


def _with_largest_figures(report: Report, reports: Sequence[Report]) -> Report:
    return replace(report, bound=_largest(reports, "bound"), tolerance_used=_largest(reports, "tolerance_used"))


def _worst(reports: Sequence[Report]) -> Report:
    return min(reports, key=lambda report: (WORST_FIRST.index(report.verdict), -(report.observed or 0)))


def _largest(reports: Sequence[Report], key: str) -> float | None:
    figures = [getattr(report, key) for report in reports]
    return None if None in figures else max(figures)
