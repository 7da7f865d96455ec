"""How the core declines a graph."""


class OutOfReachError(Exception):
    """The graph does something that the checker cannot bound."""
