"""How much error a tolerance allows."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Allowance:
    """The error allowed where the target is f: absolute + relative·|f|."""

    absolute: float
    relative: float = 0.0

    def at(self, magnitude: Any) -> Any:
        return self.absolute + self.relative * magnitude

    def scaled(self, factor: float) -> "Allowance":
        return Allowance(self.absolute * factor, self.relative * factor)
