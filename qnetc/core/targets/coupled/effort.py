"""A budget of work, which is counted and not timed, so that a result repeats."""

from qnetc.core.progress import require_time_left


class OutOfEffortError(Exception):
    pass


class Effort:
    """A unit is about a microsecond."""

    def __init__(self, units: float) -> None:
        self.left = units

    def spend(self, units: float) -> None:
        require_time_left(units)
        self.left -= units
        if self.left < 0:
            raise OutOfEffortError
