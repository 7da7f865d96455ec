"""TEMPORARY: the old names."""

from qnetc.core.formula.decomposition import Stage

__all__ = ["Stage"]
