"""What a spec says: frozen values, and the parser of its formulas."""

from qnetc.core.spec.parser import parse_formula, walk
from qnetc.core.spec.schema import METHODS, Check, Coefficients, Grid, Limit, Smoothness, Spec, Syntax, Tolerance

__all__ = [
    "METHODS", "Check", "Coefficients", "Grid", "Limit", "Smoothness", "Spec", "Syntax", "Tolerance", "parse_formula",
    "walk",
]  # fmt: skip
