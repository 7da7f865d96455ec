"""The result of a build or a verification."""

import math
from dataclasses import asdict, dataclass
from typing import Any

_STATUS = {"proved": 0, "refuted": 1, "unmet": 1, "error": 2, "undecided": 3}


@dataclass(frozen=True)
class Report:
    """The keys of `--json`. One that does not apply is None."""

    verdict: str
    name: str | None = None
    bound: float | None = None
    tolerance_used: float | None = None
    against: str | None = None
    assumes: tuple[str, ...] = ()
    observed: float | None = None
    worst_input: list[float] | None = None
    witness: list[float] | None = None
    method: str | None = None
    degree: int | None = None
    depth: int | None = None
    width: int | None = None
    neurons: int | None = None
    weights: int | None = None
    message: str | None = None  # why the verdict is not `proved`, or what else a reader should know
    pieces: tuple["Report", ...] | None = None

    def to_json(self) -> dict[str, Any]:
        """As JSON values; an infinite figure, which JSON cannot hold, becomes None."""
        values = {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in asdict(self).items()}
        return values | {"assumes": list(self.assumes), "pieces": self.pieces and [p.to_json() for p in self.pieces]}


def exit_status(report: Report) -> int:
    return _STATUS[report.verdict]
