"""Formulas that do not separate into functions of one quantity, as Taylor models on cells in all their inputs."""
