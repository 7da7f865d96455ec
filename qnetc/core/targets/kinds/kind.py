"""What a kind of target is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from qnetc.core.formula.expr import Expr
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Spec
from qnetc.core.targets.domain import RealInterval
from qnetc.core.targets.enclosure import Enclosure
from qnetc.core.targets.guide import Guide


@dataclass(frozen=True)
class Statement:
    """A spec with its names resolved."""

    spec: Spec
    format: Format
    intervals: list[RealInterval]  # one for each variable
    formulas: tuple[Expr, ...]  # one for each output, or none
    guide: Guide


@dataclass(frozen=True)
class Meaning:
    domain: Boxes  # the one box on which the bound is claimed, and `enclosure` holds
    enclosure: Enclosure
    reference: str = "the exact formula"  # what the error is measured from, in words
    assumptions: tuple[str, ...] = ()  # what `enclosure` takes on the user's word
    guesses: tuple[str, ...] = ()  # what it takes from samples or from a search, so that no bound on it is a proof


@dataclass(frozen=True)
class TargetKind:
    """`meaning` raises `InputError` for a target that is undefined or unbounded in its domain."""

    applies: Callable[[Spec], bool]
    meaning: Callable[[Statement], Meaning]
