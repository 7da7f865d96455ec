"""Proposals for coupled formulas: their boxes, the roots of their equations, and the pieces of their integrals."""
