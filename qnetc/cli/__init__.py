"""The `qnetc` command. It takes charge of Ctrl-C before it imports anything that takes time."""

import sys

from qnetc.cli.interrupts import INTERRUPTED, Interrupts


def main(arguments: list[str] | None = None) -> None:
    """With no arguments, they are those of the process, which ends with the command."""
    interrupts, status = Interrupts(until_exit=arguments is None), INTERRUPTED
    try:
        with interrupts:
            from qnetc.cli.commands import status_of
            from qnetc.cli.process import with_safe_streams

            status = with_safe_streams(lambda: status_of(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:  # before the command starts, or while its results wait for a slow reader
        status = INTERRUPTED
    sys.exit(INTERRUPTED if interrupts.has_come else status)
