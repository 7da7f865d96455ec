"""Undefined stretches between neighbouring floats. An atlas passes over them, but a real quantity can land there."""

from collections import deque
from fractions import Fraction

import numpy as np
from flint import fmpq

from qnetc.core.formula.leading_order import Fault
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.univariate.formulas import UnivariateFormulas

_MOST_TRIALS = 120  # for each gap: a root's end never settles, and takes two trials for each bit


def require_defined_in_gaps(formulas: UnivariateFormulas, atlas: Atlas, low: Fraction, high: Fraction) -> None:
    """Bisects the gaps in [low, high] on which the formulas may be undefined, and refuses a part on which they are."""
    axis = atlas.axes[0]
    first, last = (fmpq(end.numerator, end.denominator) for end in (low, high))
    for k in np.flatnonzero(atlas.format.after(axis.starts.astype(atlas.format.dtype)) == axis.ends):
        pending = deque([(max(rational(axis.starts[k]), first), min(rational(axis.ends[k]), last))])
        own = formulas.section_at(axis.starts[k])
        for _ in range(_MOST_TRIALS):
            if not pending or pending[0][0] >= pending[0][1]:
                break
            a, b = pending.popleft()
            if isinstance(own.bounds(a, b, simplest_between(a, b), "never"), Fault):
                middle = (a + b) / 2
                found = own.bounds(middle, middle + (b - a) / 2**20, middle, "partly")
                if isinstance(found, Fault) and found.kind == "undefined":
                    raise formulas.refuse(found, float(middle))
                pending += [(a, middle), (middle, b)]
