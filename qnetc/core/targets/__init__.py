"""What a spec means, rigorously. `enclosure` states the interface, and `kinds` lists the targets that meet it."""

from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.enclosure import BoxEnclosure
from qnetc.core.targets.target import ExactTarget

__all__ = ["Allowance", "BoxEnclosure", "ExactTarget"]
