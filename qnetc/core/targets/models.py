"""TEMPORARY: the old names."""

from qnetc.core.numerics.rationals import in_work_format

__all__ = ["in_work_format"]
