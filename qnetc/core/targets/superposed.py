"""TEMPORARY: the old names."""

from qnetc.core.targets.superposition import Span, StageEnclosure, Superposition

Bounded = StageEnclosure
Superposed = Superposition
__all__ = ["Bounded", "Span", "Superposed"]
