"""One row of a graph as a program of scalar operations."""
