"""`qnetc export`: what the head of a C file says of its model."""

from qnetc.artifact.record import Record
from qnetc.artifact.report import Report
from qnetc.cli.inspect import _written, described
from qnetc.cli.output import assumption_rows, bound_rows

_SAID_ELSEWHERE = ("name", "domain", "dtype", "outside", "checks")


def head_rows(record: Record, report: Report) -> list[tuple[str, str]]:
    """The bound is the one that was just proved, and not the stored one."""
    target = {key: value for key, value in described(record)["target"].items() if key not in _SAID_ELSEWHERE}
    rows = [(key, _written(value)) for key, value in target.items()]
    rows += bound_rows(report.bound, report.against, report.tolerance_used, report._terms, report.aim)
    return rows + assumption_rows(report.assumes)
