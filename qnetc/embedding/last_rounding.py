"""In a 16-bit host, a float32 piece stands between two Casts. The first is exact; the second adds to the bound."""

from dataclasses import replace

import numpy as np
import onnx

from qnetc.artifact.report import PASSING, Report
from qnetc.core.numerics.formats import EDGE_FORMATS, FORMATS, UP
from qnetc.core.spec import Spec
from qnetc.targets import Target

HALVES: dict[int, str] = {onnx.TensorProto.FLOAT16: "float16", onnx.TensorProto.BFLOAT16: "bfloat16"}


def half_among(nodes: list[onnx.NodeProto]) -> str | None:
    """The 16-bit format to which these nodes cast, if any; the coarser, if both."""
    kinds = {a.i for node in nodes if node.op_type == "Cast" for a in node.attribute if a.name == "to"}
    return min((HALVES[kind] for kind in kinds & HALVES.keys()), default=None)


def with_last_rounding(report: Report, spec: Spec, half: str) -> Report:
    """If |v - f| ≤ e, the 16-bit float nearest to v is within e + ulp(|f| + e)/2 of f, unless it overflows."""
    if report.verdict not in PASSING or report.bound is None:
        return report
    format = EDGE_FORMATS[half]
    reach = min(format.largest, (_largest(spec) + report.bound) * UP)
    bound = float(report.bound + format.ulp(reach) / 2 + FORMATS["float32"].tiny) * UP
    said = f"a Cast then rounds to {half}: that adds half an ulp to the error, and the bound includes it"
    assumed = f"Cast widens {half} exactly, and rounds to the nearest {half}, or to an infinity on overflow"
    message = "; ".join(filter(None, [report.message, said]))
    return replace(report, bound=bound, message=message, assumes=(*report.assumes, assumed))


def _largest(spec: Spec) -> float:
    """At least max |f|. A mean error bounds no single value."""
    if spec.outside == "ieee" or spec.norm != "max":
        return np.inf
    target = Target(spec)
    if not target.has_atlas:
        return np.inf
    atlas = target.least_atlas  # in each cell, |t| ≤ 1
    sizes = np.abs(atlas.coefficients).sum(axis=tuple(range(1, len(atlas.axes) + 1))) + atlas.remainder
    return float(sizes.max()) * UP
