"""TEMPORARY: the old names."""

from qnetc.core.targets.rounded_radial import RoundedRadial, summation_error

Blurred = RoundedRadial
__all__ = ["Blurred", "summation_error"]
