"""Undefined stretches between neighbouring floats. An atlas passes over them, but a real quantity can land there."""

from collections import deque

from flint import fmpq

from qnetc.core.formula.leading_order import Fault
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.univariate.formulas import UnivariateFormulas

_MOST_TRIALS = 120  # for each gap: a root's end at an irrational point never settles, and takes two trials for each bit


def is_defined_between_floats(formulas: UnivariateFormulas, atlas: Atlas, low: fmpq, high: fmpq) -> bool:
    """Whether the formulas are shown to have a value or a limit at every real number from low to high.

    The atlas shows that everywhere but in its gaps. Raises InputError if they are found to be undefined on some part.
    """
    start, end = rational(atlas.axes[0].starts[0]), rational(atlas.axes[0].ends[-1])
    gaps = [(own, rational(a), rational(b)) for a, b, own in atlas.gaps]
    parts = [(own, max(a, low), min(b, high)) for own, a, b in (*gaps, (formulas, low, start), (formulas, end, high))]
    return all([_is_defined(*part) for part in parts if part[1] < part[2]])  # noqa: C419, since any may be refused


def _is_defined(formulas: UnivariateFormulas, low: fmpq, high: fmpq) -> bool:
    pending = deque([(low, high)])
    for _ in range(_MOST_TRIALS):
        if not pending:
            break
        a, b = pending.popleft()
        if isinstance(formulas.bounds(a, b, simplest_between(a, b), "never"), Fault):
            middle = (a + b) / 2
            found = formulas.bounds(middle, middle + (b - a) / 2**20, middle, "partly")
            if isinstance(found, Fault) and found.kind == "undefined":
                raise formulas.refuse(found, float(middle))
            pending += [(a, middle), (middle, b)]
    return not pending
