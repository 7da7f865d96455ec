"""The numerical fits that only the theorems' constructions use."""
