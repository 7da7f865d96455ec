"""What the commands print. Results go to stdout; progress and errors go to stderr."""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import click

from qnetc.artifact.report import Aim, Report, Terms, upward, written_aim, written_bound
from qnetc.display import QUIET_SECONDS, plain, showing_steps


def say(text: str, error: bool = False) -> None:
    click.echo(plain(text), err=error)


def say_json(values: dict[str, Any]) -> None:
    click.echo(json.dumps(values, allow_nan=False))


def point(x: Iterable[float]) -> str:
    shown = [f"{value:.9g}" for value in x]
    return "[" + ", ".join(shown[:12] + ["…"] * (len(shown) > 12)) + "]"


def bound_rows(
    bound: float | None, against: str | None, used: float | None, terms: Terms | None, aim: Aim | None
) -> list[tuple[str, str]]:
    rows = []
    if bound is not None:
        parts, is_asked = written_bound(bound, used, terms), terms is None or terms.is_tolerance
        share = f", {upward(100 * used)}% of the tolerance" if used is not None and is_asked else ""
        rows += [("bound", f"{parts} from {against}{share}")]
        rows += [("", f"and nowhere more than {upward(bound)}")] * (parts != upward(bound))
    if aim:
        rows += [("aim", written_aim(aim) + ("" if bound is None else ", met" if aim["met"] else ", missed"))]
    return rows + ([("domain", terms.domain), ("outside", terms.outside)] if terms else [])


def assumption_rows(assumes: Iterable[str]) -> list[tuple[str, str]]:
    return [("" if k else "assumes", line) for k, line in enumerate(assumes)]


def note_rows(message: str | None) -> list[tuple[str, str]]:
    return [("note", line) for line in (message or "").splitlines()]


def say_rows(rows: Iterable[tuple[str, object]]) -> None:
    for label, value in rows:
        if value is not None:
            say(f"  {label:<10} {value}")


def say_report(report: Report, headline: str) -> None:
    say(f"{report.verdict}: {headline}")
    if report.pieces:
        say_rows(note_rows(report.message))
        for piece in report.pieces:
            say_report(piece, f"the piece {piece.name}")
        return
    graph, counts = report._graph, (report.depth, report.width, report.neurons, report.weights)
    has_neurons = graph and graph.has_neurons and None not in counts
    degree = "" if report.degree is None else f", degree {report.degree}"
    say_rows(
        [
            *bound_rows(report.bound, report.against, report.tolerance_used, report._terms, report.aim),
            ("size", graph and f"{graph.constant_bytes:,} bytes of constants, {graph.nodes:,} nodes"),
            ("network", "depth {:,}, width {:,}, {:,} neurons, {:,} weights".format(*counts) if has_neurons else None),
            ("observed", report.worst_input and f"{report.observed:.3g}, worst at {point(report.worst_input)}"),
            ("witness", report.witness and str(report.witness)),
            ("method", report.method and report.method + degree),
            *assumption_rows(report.assumes),
            *note_rows(report.message),
        ]
    )


def showing_progress() -> AbstractContextManager[None]:
    """Nothing for quick work; then a spinner on a terminal, or else a line now and then."""
    return showing_steps(QUIET_SECONDS, lambda text: say(f"qnetc: {text}", error=True))
