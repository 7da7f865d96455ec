"""Enclosures of a formula in many variables: the range of each inner quantity, and an atlas for each stage."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, product
from typing import Any, Protocol

import numpy as np
from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.decomposition import Decomposition, Stage
from qnetc.core.formula.evaluation import evaluate
from qnetc.core.formula.exponentials import range_through_forks
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.long_formulas import MANY
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.nonnegative import is_nonnegative
from qnetc.core.formula.plain_intervals import Intervals
from qnetc.core.formula.printing import show
from qnetc.core.numerics.formats import float_above
from qnetc.core.numerics.intervals import is_bounded
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import fraction, in_work_format, rational, simplest_between
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.progress import announce
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.envelope import Envelope
from qnetc.core.targets.superposition.composition import of_functions, of_polynomials
from qnetc.core.targets.univariate.assembly import assembled
from qnetc.core.targets.univariate.cells import Cell
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import is_defined_between_floats
from qnetc.errors import InputError

_RANGE_BOXES = 20_000
_MOST_OPEN_BOXES, _MOST_BOUNDING_BOXES = 30_000, 200_000
_BOXES_A_ROUND = 150  # what a round of bounding costs beside its boxes
_POLE_PARTS = 16
_UNDERFLOW = 1e-280  # above what underflow adds to the enclosure of a zero
_DIG_BOXES, _DIG_ROUNDS = 128, 100


@dataclass
class Span:
    """A quantity stays in [low, high]. It comes down to `least` at one point, and up to `most` at another."""

    low: float
    high: float
    least: float
    most: float
    at_least: np.ndarray
    at_most: np.ndarray


@dataclass
class StageEnclosure:
    """A stage's argument stays in `span`. The atlas covers that and a margin for rounding; an identity has none."""

    span: Span
    atlas: Atlas | None
    is_computed: bool  # the argument is no input
    shared: "StageEnclosure | None" = None  # with the same atlas, for all the stages that repeat these functions

    @cached_property
    def envelope(self) -> Envelope:
        assert self.atlas
        return self.shared.envelope if self.shared else Envelope(self.atlas, either_side=self.is_computed)

    @property
    def interval(self) -> tuple[float, float]:
        assert self.atlas
        return float(self.atlas.axes[0].starts[0]), float(self.atlas.axes[0].ends[-1])


class StageGuide(Protocol):
    """The part of a `Guide` that serves a superposition."""

    rewrites: tuple[str, ...]

    def cells_of_stage(self, formulas: UnivariateFormulas, low: float, high: float, least: float | None) -> list[Cell]:
        """From low to high, to a rounding error of their largest value; or else of each value, but at least `least`."""

    def require_defined(self, superposition: "Superposition", stage: Stage, span: Span) -> None:
        """Refuses a stage whose quantity it finds outside the domain of the functions."""

    def require_no_plateau(self, superposition: "Superposition", stage: Stage) -> None:
        """Refuses a stage whose quantity it finds to stand still where the functions have only a limit."""

    def located(self, error: InputError, superposition: "Superposition", stage: Stage, span: Span) -> InputError:
        """With a point of the domain at which the quantity comes near the troublesome value."""


class Superposition:
    """An `Enclosure` by Taylor models of second order, carried through the stages."""

    order, terms = 2, 1

    def __init__(
        self,
        decomposition: Decomposition,
        names: Sequence[str],
        domain: Boxes,
        relative: bool,
        guide: StageGuide,
        negligible: float = 0.0,
    ) -> None:
        """Under a `relative` tolerance, an error in a stage's result may still be `negligible`."""
        self._negligible = negligible
        self.names, self.domain, self.format, self.is_relative = names, domain, domain.format, relative
        self.decomposition, self._guide = decomposition, guide
        self.enclosures: list[StageEnclosure] = []
        self.guesses: list[str] = []  # that the formula is defined, where that could not be proved
        self._stage_of = {
            stage.first_leaf + j: k for k, stage in enumerate(decomposition.stages) for j in range(len(stage.functions))
        }
        self._is_long = "long sums" in guide.rewrites and len(decomposition.stages) >= MANY - 1
        self._underflow = max(self.format.tiny, _UNDERFLOW)
        self._spans: dict[Hashable, tuple[Span, list[int]]] = {}
        self._inner = frozenset[int]().union(*(stage.argument.variables for stage in decomposition.stages))
        self._alike: dict[Hashable, StageEnclosure] = {}
        repeated = {k: own for group in decomposition.repeats() for k, own in self._together(group).items()}
        for k, stage in enumerate(decomposition.stages):
            self.enclosures.append(enclosed := repeated.get(k) or self._enclosed(stage))
            if enclosed.atlas and enclosed.is_computed and self._may_rest_at_a_limit(stage, enclosed.span):
                guide.require_no_plateau(self, stage)
                self.guesses.append(f"{self._name(stage)} was only seen never to stand still at a singular point")

    def _enclosed(self, stage: Stage) -> StageEnclosure:
        """In a long formula, the same functions on the same span get one atlas, if they are defined on all of it."""
        span, is_computed = self._span_by_shape(stage.argument), not self._is_input(stage.argument)
        if stage.is_identity:
            return StageEnclosure(span, None, is_computed)
        key = stage.functions, span.low, span.high, is_computed, self._is_inner(stage)
        if self._is_long and (first := self._alike.get(key)):
            return StageEnclosure(span, first.atlas, is_computed, first)
        try:
            self._alike[key] = StageEnclosure(span, self._padded_atlas(stage, span), is_computed)
            return self._alike[key]
        except InputError:
            if not is_computed:
                raise
        return StageEnclosure(span, self._continued_atlas(stage, span), is_computed)

    def _span_by_shape(self, quantity: Expr) -> Span:
        """One formula of other variables, which have the same ranges, takes the same values."""
        if not self._is_long:
            return self.span_of(quantity)
        meaning = self.meaning(quantity)
        used = sorted(meaning.variables)
        (shape,) = ex.substitute([meaning], {ex.variable(k): ex.variable(j) for j, k in enumerate(used)})
        key = shape, tuple(self.domain.low[used, 0].tolist()), tuple(self.domain.high[used, 0].tolist())
        if key not in self._spans:
            self._spans[key] = self.span_of(quantity), used
        span, others = self._spans[key]
        at_least, at_most = self.domain.low[:, 0].copy(), self.domain.low[:, 0].copy()
        at_least[used], at_most[used] = span.at_least[others], span.at_most[others]
        return replace(span, at_least=at_least, at_most=at_most)

    def _is_inner(self, stage: Stage) -> bool:
        return not self._inner.isdisjoint(range(stage.first_leaf, stage.first_leaf + len(stage.functions)))

    def _together(self, group: list[int]) -> dict[int, StageEnclosure]:
        """One atlas over all the spans, or nothing if the functions give any trouble there."""
        stages = [self.decomposition.stages[k] for k in group]
        spans = [self.span_of(stage.argument) for stage in stages]
        hull = replace(spans[0], low=min(span.low for span in spans), high=max(span.high for span in spans))
        try:
            shared = StageEnclosure(hull, self._padded_atlas(stages[0], hull), True)
        except InputError:
            return {}
        return {k: StageEnclosure(span, shared.atlas, True, shared) for k, span in zip(group, spans, strict=True)}

    def meaning(self, polynomial: Expr) -> Expr:
        """A polynomial in the leaves, as a formula in the variables."""
        return ex.substitute(
            [polynomial], {ex.variable(k): self.decomposition.meanings[k] for k in polynomial.variables}
        )[0]

    def _stages_for(self, roots: Sequence[Expr]) -> list[int]:
        """Those whose results the polynomials need, in order."""
        stages = {self._stage_of[leaf] for root in roots for leaf in root.variables if leaf in self._stage_of}
        for k in reversed(range(len(self.enclosures))):
            if k in stages:
                variables = self.decomposition.stages[k].argument.variables
                stages.update(self._stage_of[leaf] for leaf in variables if leaf in self._stage_of)
        return sorted(stages)

    def models(self, roots: Sequence[Expr], boxes: Boxes, order: int) -> list[TaylorModel]:
        stages = self._stages_for(roots)
        read = [*roots, *(self.decomposition.stages[k].argument for k in stages)]
        needed = set().union(*(root.variables for root in read))
        arithmetic = TaylorArithmetic(self.format, order)
        leaves = arithmetic.variables(boxes, [k for k in needed if k < len(self.names)])
        with np.errstate(all="ignore"):
            for k in stages:
                stage = self.decomposition.stages[k]
                results = of_polynomials(arithmetic, [stage.argument], leaves)
                if not stage.is_identity:
                    results = of_functions(arithmetic, self.enclosures[k].envelope, results[0])
                leaves.update(enumerate(results, stage.first_leaf))
            return of_polynomials(arithmetic, roots, leaves)

    @property
    def reach(self) -> float:
        """The largest output if each part took its extreme, whatever the others do."""
        models = self.models(self.decomposition.outputs, self.domain, 0)
        return max(float(np.maximum(-model.low, model.high).max()) for model in models)

    def cuts(self, k: int) -> np.ndarray:
        return np.empty(0, self.format.dtype)

    def landmarks(self, k: int, each: int) -> np.ndarray:
        return np.empty(0)

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        return [(model.polynomial, model.error) for model in self.models(self.decomposition.outputs, boxes, self.order)]

    def values(self, points: np.ndarray, roots: Sequence[Expr] | None = None) -> tuple[np.ndarray, np.ndarray]:
        models = self.models(
            self.decomposition.outputs if roots is None else roots, Boxes(points, points, self.format), 0
        )
        zero = np.zeros(points.shape[1], self.format.work)
        return np.array([m.polynomial[0] + zero for m in models]), np.array([m.error + zero for m in models])

    def _is_input(self, quantity: Expr) -> bool:
        return quantity.op is MathOp.VARIABLE and quantity.data < len(self.names)

    def span_of(self, quantity: Expr) -> Span:
        """Branch and bound, until each end is within 2% of the width, and a quantity of one sign is seen to be."""
        meaning = self.meaning(quantity)
        used = sorted(meaning.variables)
        uses = Counter(arg for node in ex.walk([meaning]) for arg in node.args if arg.variables)
        exact_by_intervals = max(uses.values(), default=1) == 1 and quantity.op is not MathOp.POLYNOMIAL
        order = 2 if len(used) <= 4 and not exact_by_intervals else 0
        known = self._range_by_algebra(meaning)
        boxes = self.domain
        span = Span(np.inf, -np.inf, np.inf, -np.inf, boxes.low[:, 0], boxes.low[:, 0])
        if known:  # a comparison of two groups of inputs has its extremes where one is low and the other high
            is_before = np.arange(len(self.names))[:, None] <= np.array(used)
            self.attain(span, quantity, np.where(np.hstack([is_before, ~is_before]), boxes.low, boxes.high))
        corners, spent = np.random.default_rng(0), 0
        while len(boxes):
            announce(f"enclosing the target: part {len(self.enclosures) + 1:,} of {len(self.decomposition.stages):,}")
            corner = np.where(corners.random(boxes.low.shape) < 0.5, boxes.low, boxes.high)
            self.attain(span, quantity, np.hstack([boxes.middle().low, boxes.low, boxes.high, corner]))
            (model,) = self.models([quantity], boxes, order)
            low, high = (np.broadcast_to(end, len(boxes)) for end in (model.low, model.high))
            low, high = (np.fmax(low, known[0]), np.fmin(high, known[1])) if known else (low, high)
            slack = 0.02 * max(span.most - span.least, 0)
            floor = span.least - (min(slack, span.least / 4) if span.least > 0 else slack)
            ceiling = span.most + (min(slack, -span.most / 4) if span.most < 0 else slack)
            spent += len(boxes) + _BOXES_A_ROUND
            done = (low >= floor) & (high <= ceiling) | (spent > _RANGE_BOXES) | exact_by_intervals
            span.low = np.minimum(span.low, low[done].min(initial=np.inf))
            span.high = np.maximum(span.high, high[done].max(initial=-np.inf))
            boxes = self._halved(boxes[~done], used)
        if not np.maximum(-span.low, span.high) <= self.format.largest:
            raise InputError(f"{show(meaning, self.names)} may pass the range of {self.format.name} in the domain")
        return span

    def _range_by_algebra(self, meaning: Expr) -> tuple[float, float] | None:
        """Of a quantity in a long sum of exponentials, where boxes in so many variables would narrow nothing."""
        if not (self._is_long and any(node.function == "softplus" for node in ex.walk([meaning]))):
            return None
        ends = zip(self.domain.low[:, 0].tolist(), self.domain.high[:, 0].tolist(), strict=True)
        with precision(64):
            low, high = range_through_forks(meaning, {k: (arb(a), arb(b)) for k, (a, b) in enumerate(ends)})
            # A conversion to a float errs by less than one step.
            return math.nextafter(float(low), -math.inf), math.nextafter(float(high), math.inf)

    def _halved(self, boxes: Boxes, used: list[int]) -> Boxes:
        widths = (self.domain.high / 2 - self.domain.low / 2)[used]
        axis = np.array(used)[((boxes.high / 2 - boxes.low / 2)[used] / widths).argmax(axis=0)]
        middle = boxes.middle().low[axis, np.arange(len(boxes))]
        return boxes.divided(axis, middle, middle)

    def _dig(self, span: Span, quantity: Expr) -> tuple[float, float]:
        """Closer bounds than the span's, and points nearer to them: only the most promising boxes are divided."""
        used, boxes, least, most = sorted(self.meaning(quantity).variables), self.domain, np.inf, -np.inf
        for left in reversed(range(_DIG_ROUNDS)):
            announce("enclosing the target: narrowing a range")
            self.attain(span, quantity, boxes.middle().low)
            (model,) = self.models([quantity], boxes, 2 if len(used) <= 4 else 0)
            low, high = (np.broadcast_to(end, len(boxes)) for end in (model.low, model.high))
            kept = np.zeros(len(boxes), bool)
            for excess, end in ((span.least - low, span.least), (high - span.most, span.most)):
                best = np.argsort(-excess, kind="stable")[: _DIG_BOXES if left else 0]
                kept[best[excess[best] > self.format.unit * abs(end)]] = True
            least = np.minimum(least, low[~kept].min(initial=np.inf))
            most = np.maximum(most, high[~kept].max(initial=-np.inf))
            if not kept.any():
                break
            boxes = self._halved(boxes[kept], used)
        return np.fmax(least, span.low), np.fmin(most, span.high)

    def attain(self, span: Span, quantity: Expr, points: np.ndarray) -> None:
        (value,), (error,) = self.values(points, [quantity])
        i, j = (value + error).argmin(), (value - error).argmax()
        if value[i] + error[i] < span.least:
            span.least, span.at_least = value[i] + error[i], points[:, i]
        if value[j] - error[j] > span.most:
            span.most, span.at_most = value[j] - error[j], points[:, j]

    def _name(self, stage: Stage) -> str:
        quantity = show(self.meaning(stage.argument), self.names)
        return quantity if quantity.isidentifier() else f"({quantity})"

    def formulas_of(self, stage: Stage, continued: bool = False) -> UnivariateFormulas:
        return UnivariateFormulas(stage.functions, self._name(stage), self.format, continued=continued)

    def atlas_between(self, stage: Stage, low: Any, high: Any, continued: bool = False) -> Atlas:
        """From the float at or below `low` to that at or above `high`."""
        format, formulas = self.format, self.formulas_of(stage, continued)
        low, high = format.down(Fraction(*low.as_integer_ratio())), format.up(Fraction(*high.as_integer_ratio()))
        high = high if high > low else float(format.after(low))
        least = (
            0.0 if self._is_inner(stage) else self._negligible if self.is_relative else None
        )  # small values may count
        cells = self._guide.cells_of_stage(formulas, low, high, least)
        return assembled(formulas, low, high, cells)

    def _margins(self, stage: Stage, span: Span) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        """Most poles and ends of domains are at zero. The first pair crosses it from an end that is there already."""
        margin = 0 if self._is_input(stage.argument) else (span.high - span.low) / 1024
        low, high = span.low - min(margin, abs(span.low) / 16), span.high + min(margin, abs(span.high) / 16)
        at_zero = [abs(end) < margin * 1e-9 for end in (span.low, span.high)]
        return (low - margin * at_zero[0], high + margin * at_zero[1]), (low, high)

    def _padded_atlas(self, stage: Stage, span: Span) -> Atlas:
        """With a margin for the rounding of the quantity. Raises InputError unless the functions are defined on it."""
        across, padded = self._margins(stage, span)
        atlas = None
        with suppress(InputError):
            atlas = self.atlas_between(stage, *across) if across != padded else None
        if not atlas or Envelope(atlas).jumps_at_zero():  # a jump at the end, as of atan(1/u), is not the formula's
            atlas = self.atlas_between(stage, *padded)
        ends = rational(span.low), rational(span.high)
        if not (self._is_input(stage.argument) or is_defined_between_floats(self.formulas_of(stage), atlas, *ends)):
            raise InputError(f"a function of {self._name(stage)} may be undefined between two floats")
        return atlas

    def _continued_atlas(self, stage: Stage, span: Span) -> Atlas:
        """If the quantity comes near the end of the functions' domain, they are continued past that as constants."""
        low, high = span.low, span.high  # no digging gets nearer to a zero than underflow allows
        is_defined = -self._underflow <= low <= 0 and self._is_defined(stage, span, rational(low), rational(high))
        if not is_defined:
            low, high = self._dig(span, stage.argument)
            is_defined = self._is_defined(stage, span, rational(low), rational(high))
        if not is_defined:
            self._guide.require_defined(self, stage, span)
            reach = f"[{0 - float_above(-low)}, {float_above(high)}]"
            self.guesses.append(
                f"{self._name(stage)} is proved only to lie in {reach}, and was only seen to stay where its functions "
                "are defined"
            )
        with suppress(InputError):
            return self.atlas_between(stage, *self._margins(stage, span)[1], continued=True)
        try:
            return self.atlas_between(stage, span.low, span.high, continued=True)
        except InputError as error:
            error.cause += f", and {self._name(stage)} could not be shown to stay away from there"
            raise self._guide.located(error, self, stage, span) from None

    def _is_defined(self, stage: Stage, span: Span, low: fmpq, high: fmpq) -> bool:
        """Whether the quantity, which lies in [low, high], is proved to stay where the functions are defined.

        Enclosures overshoot an end that it touches. That end is then the simplest number between theirs and a value.
        """
        least, most = rational(span.least), rational(span.most)
        starts, ends = (simplest_between(*sorted(pair)) for pair in ((low, least), (most, high)))
        for start, end in dict.fromkeys(product((low, starts), (high, ends))):
            if self.is_defined_on(stage, start, end):
                return all(self._is_bounded(stage.argument, *own) for own in ((-1, start, low), (1, end, high)))
        return False

    def _is_bounded(self, quantity: Expr, side: int, limit: fmpq, known: fmpq) -> bool:
        """Whether the quantity is shown to stay at or below (1), or at or above (-1), the limit, as it does `known`."""
        ends = zip(self.domain.low[:, 0], self.domain.high[:, 0], strict=True)
        box = {k: (rational(low), rational(high)) for k, (low, high) in enumerate(ends)}
        room = ex.number(side) * (ex.number(limit) - self.meaning(quantity))
        if side * known <= side * limit or is_nonnegative(room, box):
            return True
        used, boxes, spent = sorted(room.variables), self.domain, 0
        inside = side * in_work_format(limit, self.format)[0] - in_work_format(limit, self.format)[1]
        while 0 < len(boxes) < _MOST_OPEN_BOXES and spent < _MOST_BOUNDING_BOXES:
            announce("enclosing the target: narrowing a range")
            (model,) = self.models([quantity], boxes, 2 if len(used) <= 4 else 0)
            is_open = ~np.broadcast_to((model.high if side > 0 else -model.low) < inside, len(boxes))
            boxes, spent = self._halved(boxes[is_open], used), spent + len(boxes) + _BOXES_A_ROUND
        return not len(boxes)

    def is_defined_on(self, stage: Stage, low: fmpq, high: fmpq) -> bool:
        """At every real number from low to high."""
        first, last = self.format.up(fraction(low)), self.format.down(fraction(high))
        with suppress(InputError):
            atlas = self.atlas_between(stage, first, last)
            return is_defined_between_floats(self.formulas_of(stage), atlas, low, high)
        return False

    def _may_rest_at_a_limit(self, stage: Stage, span: Span) -> bool:
        """The atlas fills a removable singularity, but sin(u)/u has no value on a region where u stays at 0.

        That takes a part of the functions with no bound, and a quantity that is constant or not analytic.
        """
        earlier = (self.enclosures[k].atlas for k in self._stages_for([stage.argument]))
        is_analytic = all(
            not atlas or atlas.smooth is not None and atlas.smooth.all() and not len(atlas.breaks) for atlas in earlier
        )
        if is_analytic and span.least < span.most:
            return False
        parts = [node for node in ex.walk(stage.functions) if node.op in (MathOp.RECIPROCAL, MathOp.CALL)]
        edges = np.linspace(float(span.low), float(span.high), _POLE_PARTS + 1)
        edges[[0, -1]] = np.nextafter(edges[[0, -1]], (-np.inf, np.inf))
        with precision(64):
            found = (evaluate(parts, Intervals({0: (arb(a), arb(b))})) for a, b in pairwise(edges))
            return not all(is_bounded(interval) for intervals in found for interval in intervals)
