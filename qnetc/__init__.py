"""Compile mathematical functions to ONNX networks with a proved error bound.

All but these names, `qnetc.pytorch` and `qnetc.sklearn` is private.
"""

from importlib import import_module

from qnetc import own_source  # noqa: F401  # it notes the time of this import

TYPE_CHECKING = False  # importing typing would delay the command's hold on Ctrl-C
if TYPE_CHECKING:
    from typing import Any

    from qnetc import special
    from qnetc.api import build, embed, kernel, load, piece_nodes, verify
    from qnetc.artifact.model import Model
    from qnetc.artifact.report import Report
    from qnetc.errors import QnetcError, QnetcWarning

__all__ = [
    "Model", "QnetcError", "QnetcWarning", "Report", "build", "embed", "kernel", "load", "piece_nodes",
    "special", "verify",
]  # fmt: skip
_HOMES = {"Model": "artifact.model", "QnetcError": "errors", "QnetcWarning": "errors", "Report": "artifact.report"}


def __getattr__(name: str) -> "Any":
    """Names load on first use, so that `qnetc --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'qnetc' has no attribute '{name}'")
    if name == "special":
        return import_module("qnetc.special")
    return getattr(import_module(f"qnetc.{_HOMES.get(name, 'api')}"), name)
