"""A spec's target: the core's exact one, with the guide that lays out its cells. None of it is trusted."""

from qnetc.targets.target import Target

__all__ = ["Target"]
