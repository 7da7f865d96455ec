"""`qnetc compare`: every method that applies, side by side."""

from qnetc.artifact.plotting import require_picture
from qnetc.artifact.report import Report, exit_status, upward
from qnetc.artifact.writing import require_writable
from qnetc.cli.output import note_rows, say, say_json, say_rows, showing_progress
from qnetc.commands.compare import Contender, MethodTable, compare, plot_comparison
from qnetc.core.notes import collecting_notes
from qnetc.readers import read_spec
from qnetc.synthesis.choice import CONVENTIONAL

_HEADINGS = ("method", "neurons", "depth", "width", "weights", "bytes", "bound", "ns/row")


def compare_spec(spec: str, lowering: str, plot: str | None, as_json: bool) -> int:
    """The status is 0 if any method is proved."""
    if plot is not None:
        require_picture(plot)
    with showing_progress():
        with collecting_notes() as notes:
            read = read_spec(spec)
        if plot is not None:
            require_writable(plot, *read.files)
        comparison = compare(read, lowering)
    message = "\n".join(notes) or None
    if plot is not None:
        plot_comparison(plot, comparison)
    if as_json:
        say_json(comparison.to_json() | {"message": message})
    else:
        _say_comparison(comparison)
        say_rows(note_rows(message))
    return exit_status(Report(comparison.verdict))


def _say_comparison(comparison: MethodTable) -> None:
    say(f"{comparison.verdict}: {comparison.name}, by {len(comparison.proved)} of {len(comparison.entries)} methods")
    rows = [_HEADINGS, *map(_cells, comparison.proved)] if comparison.proved else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for method, *figures in rows:
        say(f"  {method:<13}" + "".join(cell.rjust(n + 2) for cell, n in zip(figures, widths[1:], strict=True)))
    failures = {e.method: f"{e.verdict}: {e.message}" for e in comparison.entries if e.verdict != "proved"}
    for heading, reasons in (("not proved", failures), ("not applicable", comparison.inapplicable)):
        if reasons:
            say("\n".join(["", heading, *(f"  {method:<13}  {reason}" for method, reason in reasons.items())]))
    if conclusion := _what_products_save(comparison):
        say(f"\n{conclusion}")


def _cells(entry: Contender) -> tuple[str, ...]:
    counts = (f"{n:,}" for n in (entry.neurons, entry.depth, entry.width, entry.weights, entry.bytes))
    return entry.method, *counts, upward(entry.bound or 0), f"{entry.nanoseconds:,.1f}"


def _what_products_save(comparison: MethodTable) -> str | None:
    quadratic, conventional = comparison.smallest(conventional=False), comparison.smallest(conventional=True)
    if not quadratic or not any(entry.method in CONVENTIONAL for entry in comparison.entries):
        return None
    without = f"{conventional.neurons:,} without ({conventional.method})" if conventional else "none proved without"
    return f"fewest neurons: {quadratic.neurons:,} with multiplication ({quadratic.method}), {without}"
