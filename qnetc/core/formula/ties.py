"""What a comparison gives, from what is known of the sign of its argument. Every algebra decides it here.

A *tie* is a zero of the argument. A comparison that the user wrote is *closed*: at a tie, `<` fails, and `<=` and `==`
hold. Those in a derivative are *open*, since a derivative has no value of its own where its formula changes. At an
isolated tie, an open comparison gives what it gives just beside that point: on the right, or on the left at the upper
end of the domain. All open comparisons thus take the same side.

Each field below is one bool, or an array with one for each box.
"""

from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp


class Signs(NamedTuple):
    """What the argument may be in a region. Its zeros are told apart by what is known of the points beside them."""

    negative: Any = False
    positive: Any = False
    zero: Any = False  # on a whole stretch
    touching: Any = False  # zero at an isolated point, and the side that counts there lies in the region
    tied: Any = False  # zero at what may be an isolated point, and the side that counts there is unknown
    undefined: Any = False


class Truth(NamedTuple):
    """What a condition may be in a region."""

    may_hold: Any
    may_fail: Any
    may_lack: Any = False  # a value

    @property
    def decided(self) -> bool | None:
        """For one region: the answer, if it is the same throughout."""
        return None if self.may_lack or self.may_hold == self.may_fail else bool(self.may_hold)


UNKNOWN = Signs(True, True, True, undefined=True)
_ANSWERS = {  # for a negative argument, for zero, and for a positive one
    MathOp.LESS: (True, False, False),
    MathOp.AT_MOST: (True, True, False),
    MathOp.EQUAL: (False, True, False),
}


def decide(comparison: Expr, signs: Signs) -> Truth:
    if comparison.is_open:
        possible = signs.negative | signs.tied, signs.zero | signs.tied, signs.positive | signs.tied
    else:
        possible = signs.negative, signs.zero | signs.touching | signs.tied, signs.positive
    holds = fails = False
    for answer, is_possible in zip(_ANSWERS[comparison.op], possible, strict=True):
        holds, fails = (holds | is_possible, fails) if answer else (holds, fails | is_possible)
    return Truth(holds, fails, signs.undefined)


def signs_at_tie(comparison: Expr, rises: bool, is_upper_end: bool) -> Signs:
    """At the one point where a line crosses zero: for an open comparison, the sign on the side that counts."""
    if not comparison.is_open:
        return Signs(tied=True)
    return Signs(negative=rises == is_upper_end, positive=rises != is_upper_end)


def negation(truth: Truth) -> Truth:
    return Truth(truth.may_fail, truth.may_hold, truth.may_lack)


def conjunction(truths: list[Truth]) -> Truth:
    """Where one condition fails, the others need no value."""
    lacks = reduce(or_, (truth.may_lack for truth in truths), False)
    return Truth(
        reduce(and_, (truth.may_hold for truth in truths), True),
        reduce(or_, (truth.may_fail for truth in truths), False),
        reduce(and_, (truth.may_hold | truth.may_lack for truth in truths), lacks),
    )
