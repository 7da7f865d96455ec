"""The search for a proof. It only proposes boxes, so nothing here is trusted."""

from qnetc.core.check import prove

__all__ = ["prove"]
