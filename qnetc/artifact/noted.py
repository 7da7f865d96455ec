"""How the notes of a command reach a caller in Python."""

import sys
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import replace

from qnetc.artifact.report import Report
from qnetc.core.notes import Caution
from qnetc.errors import QnetcWarning


def noted(report: Report, notes: Sequence[str]) -> Report:
    """They join the message of the report, and the cautions among them are warnings too."""
    for caution in notes:
        if isinstance(caution, Caution):
            warnings.warn(str(caution), QnetcWarning, stacklevel=_callers_level())
    return replace(report, message="\n".join(filter(None, [report.message, *notes])) or None)


def _callers_level() -> int:
    """The `stacklevel` of the user's own line, also where one public function calls another."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return next((level for level, name in enumerate(modules, 1) if name.partition(".")[0] != "qnetc"), 1)
