"""Numerical fitting. It samples the target's enclosures and estimates rounding; the checker has the last word."""
