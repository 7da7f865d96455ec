"""What a spec means, rigorously. With `check`, this is the code that a proof trusts."""

from qnetc.core.targets.target import Allowance, Target

__all__ = ["Allowance", "Target"]
