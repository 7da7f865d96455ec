"""The stand-in for a Python callable. Its distance from the callable is only measured, so no bound on it is a proof."""

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec.schema import THIN_PLATE, StandIn
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.domain import float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.errors import InputError


def meaning(statement: Statement) -> Meaning:
    stand_in, format = statement.spec.stand_in, statement.format
    assert stand_in
    ends = np.array([edges[[0, -1]] for edges in stand_in.edges]).astype(format.dtype)
    domain, least = Boxes(ends[:, :1], ends[:, 1:], format), float_box(statement.intervals, format, inward=True)
    if (domain.low > least.low).any() or (domain.high < least.high).any():
        raise InputError("the stored stand-in does not cover the domain", hint="build the model again")
    is_spline = statement.spec.interpolation == THIN_PLATE
    source = "the thin-plate spline of scattered points" if is_spline else "a Python callable"
    guess = (
        f"the {'spline' if is_spline else 'callable'} is everywhere as close to its stored stand-in as it was at "
        f"{stand_in.calls:,} points: that is measured, and a feature between the points would be missed"
    )
    return Meaning(domain, atlas_of(stand_in, format), f"{source}, as far as its samples show", guesses=(guess,))


def cell_ends(edges: np.ndarray, format: Format) -> np.ndarray:
    """The last float of each cell. Cells share no float, so a jump between two costs neither anything."""
    return np.append(format.before(edges[1:-1]), edges[-1]).astype(float)


def atlas_of(stand_in: StandIn, format: Format) -> Atlas:
    axes = [Axis.of(edges[:-1], cell_ends(edges, format), format) for edges in stand_in.edges]
    coefficients, distances = (array.astype(format.work) for array in (stand_in.coefficients, stand_in.distances))
    return Atlas(format, axes, coefficients, distances, breaks=stand_in.breaks)
