"""The input layer: specs, formulas and tables, read into checked values."""

from qnetc.spec.formula import parse_formula, walk
from qnetc.spec.points import read_points
from qnetc.spec.reader import read_spec, read_stored
from qnetc.spec.values import METHODS, Check, Coefficients, Grid, Smoothness, Spec, Syntax, Tolerance

__all__ = [
    "METHODS", "Check", "Coefficients", "Grid", "Smoothness", "Spec", "Syntax", "Tolerance",
    "parse_formula", "read_points", "read_spec", "read_stored", "walk",
]  # fmt: skip
