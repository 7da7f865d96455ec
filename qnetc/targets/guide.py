"""The core's `Guide`. Each of its jobs has a file of its own here."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from qnetc.core.formula.expr import Expr
from qnetc.core.formula.printing import show
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.coupled.effort import OutOfEffortError
from qnetc.core.targets.coupled.formulas import BITS, CoupledFormulas
from qnetc.core.targets.guide import REWRITES
from qnetc.errors import InputError
from qnetc.targets import stages
from qnetc.targets.coupled import bisection, pieces, roots
from qnetc.targets.univariate import fineness


@dataclass
class Proposals:
    rewrites: tuple[str, ...] = REWRITES

    cells_of_target = staticmethod(fineness.cells_of_target)
    cells_of_stage = staticmethod(fineness.cells_of_stage)

    require_defined = staticmethod(stages.require_defined)
    require_no_plateau = staticmethod(stages.require_no_plateau)
    located = staticmethod(stages.located)

    probe = staticmethod(bisection.probe)
    leaves = staticmethod(bisection.leaves_of)
    root = staticmethod(roots.root)
    seems_inside = staticmethod(roots.seems_inside)
    require_solution = staticmethod(roots.require_solution)
    pieces = staticmethod(pieces.pieces)


def enclose_coupled(constant: Expr) -> tuple[fmpq, fmpq]:
    """Rationals just below and above a constant that has a coupled part."""
    point = Boxes(np.zeros((1, 1)), np.zeros((1, 1)), FORMATS["float64"])
    with np.errstate(all="ignore"), precision(BITS), suppress(OutOfEffortError):
        (model,) = CoupledFormulas([constant], ["x"], point, Proposals()).values(point.low)
        if np.isfinite(model.error).all():
            return rational(model.low[0]), rational(model.high[0])
    raise InputError(f"{show(constant, [])} has no value that can be found")
