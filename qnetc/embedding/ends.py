"""Where a piece ends, and whether the operator that it stands for goes on."""

from collections.abc import Iterable

import numpy as np
import onnx

from qnetc import library
from qnetc.core.notes import warn
from qnetc.core.numerics.formats import EDGE_FORMATS
from qnetc.core.program.scopes import DOMAIN
from qnetc.core.spec import Spec
from qnetc.core.targets.domain import real_intervals
from qnetc.core.targets.tables.named import scope_of
from qnetc.embedding.sites import Site

_WHOLE_LINE = (-np.inf, np.inf)
_DEFINED_ON = {  # the standard operators that do not take the whole line
    **dict.fromkeys(("Log", "Sqrt"), (0.0, np.inf)),
    **dict.fromkeys(("Acos", "Asin", "Atanh"), (-1.0, 1.0)),
    "Acosh": (1.0, np.inf),
}
_BEYOND = {"clamp": "gives the value at its nearest end", "extrapolate": "extrapolates, with no bound"}


def domain_of(spec: Spec) -> list[tuple[float, float]]:
    """Under `ieee`, a domain that reaches the largest float takes in the infinity beyond it."""
    format = EDGE_FORMATS[spec.dtype if spec.dimension else spec.edge_dtype]

    def end(value: float) -> float:
        return value * np.inf if spec.outside == "ieee" and abs(value) == format.largest else value

    intervals = real_intervals(spec, scope_of(spec), format)
    return [(end(float(format.nearest(low))), end(float(format.nearest(high)))) for low, high in intervals]


def warn_of_early_ends(sites: Iterable[Site]) -> None:
    for site in sites:
        spec, node = site.source.spec(site.dtype), site.node
        if (whole := _defined_on(node)) is None or spec.dimension or spec.integers and spec.outside != "clamp":
            continue
        largest = EDGE_FORMATS[spec.edge_dtype].largest
        for low, high in domain_of(spec):
            if low > max(whole[0], -largest) or high < min(whole[1], largest):
                ends = f"the piece {spec.name} covers only [{low:g}, {high:g}] of {node.op_type}'s"
                warn(f"{ends} [{whole[0]:g}, {whole[1]:g}]; beyond that it {_BEYOND.get(spec.outside, 'gives NaN')}")


def _defined_on(node: onnx.NodeProto) -> tuple[float, float] | None:
    """A placeholder of the user's own means just what its piece says."""
    if node.domain != DOMAIN:
        return _DEFINED_ON.get(node.op_type, _WHOLE_LINE)
    return library.defined_on(node.op_type) if node.op_type in library.NAMES else None
