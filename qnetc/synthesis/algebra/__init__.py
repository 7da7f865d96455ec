"""Exact rearrangements of polynomials: factors, roots and nested forms. Nothing here is trusted."""
