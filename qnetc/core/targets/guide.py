"""What the core asks of whoever searches on its behalf.

A guide chooses where cells lie. It has the core's constructors enclose them, and hands back what those made, unaltered.
The core then checks that they cover the domain. So a wrong choice gives a loose atlas, or an error. A guide may also
refuse a spec, by raising `InputError`.
"""

from typing import Protocol

from qnetc.core.spec import Tolerance
from qnetc.core.targets.coupled.assembly import Leaves
from qnetc.core.targets.coupled.evaluation import DefinitionGuide
from qnetc.core.targets.coupled.formulas import CoupledFormulas
from qnetc.core.targets.superposition.enclosures import StageGuide
from qnetc.core.targets.univariate.cells import Cell
from qnetc.core.targets.univariate.formulas import UnivariateFormulas

# The exact rewritings that decide a formula's stages. A stored model lists those that it was built with, so one that
# gives other stages than before, or wider ranges for them, must have a new name here.
REDUCTIONS = ("periods", "subnormal numbers")  # under `outside: ieee`; see `reduced.py`
REWRITES = (
    "exponentials",
    "long formulas",
    "long sums",
    "scaled forms",
    "shared quantities",
    "idle parts",
    *REDUCTIONS,
)


class Guide(StageGuide, DefinitionGuide, Protocol):
    def cells_of_target(
        self, formulas: UnivariateFormulas, low: float, high: float, tolerance: Tolerance | None
    ) -> list[Cell]:
        """From low to high, in order, and fine enough for the tolerance."""

    def probe(self, formulas: CoupledFormulas) -> object:
        """Quickly refuses formulas that plainly lack a value somewhere."""

    def leaves(self, formulas: CoupledFormulas, tolerance: Tolerance | None) -> list[Leaves]:
        """Boxes that cover the domain, and are fine enough for the tolerance."""
