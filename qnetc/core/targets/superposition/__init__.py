"""Formulas in many variables that separate into stages. `enclosures.py` encloses each stage and the whole."""
