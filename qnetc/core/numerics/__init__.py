"""Floating-point formats, and the enclosures that all bounds are computed in."""
