"""The progress channel, in the form that `find_cuts` takes."""

from qnetc.core.progress import announce


class Effort:
    report = staticmethod(announce)
