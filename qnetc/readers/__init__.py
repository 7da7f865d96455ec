"""From files and Python values to a `Spec`."""

from qnetc.readers.points import read_points
from qnetc.readers.spec import read_spec, read_stored

__all__ = ["read_points", "read_spec", "read_stored"]
