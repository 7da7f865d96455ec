"""Judge every use of every piece in a host. Nothing is proved about the host itself."""

from collections.abc import Sequence
from dataclasses import replace

import onnx

from qnetc.artifact.report import Report
from qnetc.commands.embed.last_rounding import half_among, with_last_rounding
from qnetc.commands.embed.records import Piece
from qnetc.commands.embed.uses import UseJudge
from qnetc.commands.verify import Options
from qnetc.core.check import OutOfReachError
from qnetc.core.progress import OutOfTimeError, announce
from qnetc.errors import OUT_OF_TIME, InputError, Place

_WORST_FIRST = ("refuted", "undecided", "proved")
_CAVEAT = "nothing is proved about the host, nor that it stays within a piece's domain"


def verify_pieces(host: onnx.ModelProto, label: str, pieces: Sequence[Piece], options: Options) -> Report:
    """The figures are the largest among the pieces."""
    if options.plot is not None and len(pieces) > 1:
        raise InputError(f"a plot shows one function, but this model has {len(pieces)} pieces", Place(label))
    judges = UseJudge(host, label, pieces, options)
    reports = tuple(_verify_piece(judges, piece) for piece in pieces)
    worst = _worst(reports)
    notes = [] if worst.verdict == "proved" else [f"the piece {worst.name} is {worst.verdict}"]
    return replace(
        Report(worst.verdict, witness=worst.witness, message="; ".join([*notes, _CAVEAT]), pieces=reports),
        **{key: _largest(reports, key) for key in ("bound", "tolerance_used", "observed")},  # type: ignore[arg-type]
        against="each piece's own target",
        assumes=tuple(dict.fromkeys(line for report in reports for line in report.assumes)),
    )


def _verify_piece(judges: UseJudge, piece: Piece) -> Report:
    spec, reports = piece.record.spec, []
    for use in piece.uses:
        try:
            announce(f"cutting out {spec.name}")
            report = judges.report(piece, use)
        except (OutOfReachError, OutOfTimeError) as error:
            report = Report("undecided", spec.name, message=str(error) or OUT_OF_TIME)
        count = f"{len(piece.uses)} use{'s' * (len(piece.uses) > 1)} in {spec.dtype}"
        where = count if report.verdict == "proved" else f"in place of '{use.node}'"
        reports.append(replace(report, message=": ".join(filter(None, [where, report.message]))))
    report = replace(_worst(reports), **{key: _largest(reports, key) for key in ("bound", "tolerance_used")})  # type: ignore[arg-type]
    half = half_among(judges.nodes(piece))
    return with_last_rounding(report, spec, half) if half else report


def _worst(reports: Sequence[Report]) -> Report:
    return min(reports, key=lambda report: (_WORST_FIRST.index(report.verdict), -(report.observed or 0)))


def _largest(reports: Sequence[Report], key: str) -> float | None:
    figures = [getattr(report, key) for report in reports]
    return None if None in figures else max(figures)
