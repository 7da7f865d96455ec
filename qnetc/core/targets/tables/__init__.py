"""Samples on a grid as a target, or in a formula. `pieces.py` defines their interpolant."""
