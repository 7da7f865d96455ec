"""Enclosures of a formula in many variables: the range of each inner quantity, and an atlas for each stage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import product

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.decomposition import Decomposition, Stage, decompose
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.printing import show
from qnetc.core.numerics.formats import float_above
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.progress import announce
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.envelope import Envelope
from qnetc.core.targets.superposition.composition import of_functions, of_polynomials
from qnetc.core.targets.superposition.extremes import refusal_at_extremes
from qnetc.core.targets.superposition.plateaus import undefined_plateau
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import require_defined_in_gaps
from qnetc.errors import InputError

_RANGE_BOXES = 20_000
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


class Superposition:
    """An `Enclosure` by Taylor models of second order, carried through the stages."""

    order, terms = 2, 1

    def __init__(
        self, roots: Sequence[Expr], names: Sequence[str], domain: Boxes, relative: bool, as_written: bool = False
    ) -> None:
        self.names, self.domain, self.format, self._relative = names, domain, domain.format, relative
        self.decomposition: Decomposition = decompose(roots, names, as_written)
        self.is_regrouped = self.decomposition.is_regrouped
        self.enclosures: list[StageEnclosure] = []
        self.assumptions: list[str] = []
        self._stage_of = {
            stage.first_leaf + j: k
            for k, stage in enumerate(self.decomposition.stages)
            for j in range(len(stage.functions))
        }
        repeated = {k: own for group in self.decomposition.repeats() for k, own in self._together(group).items()}
        for k, stage in enumerate(self.decomposition.stages):
            if not (enclosed := repeated.get(k)):
                span = self.span_of(stage.argument)
                atlas = None if stage.is_identity else self._atlas(stage, span)
                enclosed = StageEnclosure(span, atlas, not self._is_input(stage.argument))
            self.enclosures.append(enclosed)
            self._require_defined(stage, enclosed)

    def _together(self, group: list[int]) -> dict[int, StageEnclosure]:
        """One atlas over all the spans, or nothing if the functions give any trouble there."""
        stages = [self.decomposition.stages[k] for k in group]
        spans = [self.span_of(stage.argument) for stage in stages]
        hull = replace(spans[0], low=min(span.low for span in spans), high=max(span.high for span in spans))
        try:
            shared = StageEnclosure(hull, atlas := self._atlas(stages[0], hull, may_dig=False), True)
            formulas = UnivariateFormulas(stages[0].functions, "z", self.format)
            require_defined_in_gaps(formulas, atlas, *(Fraction(*x.as_integer_ratio()) for x in (hull.low, hull.high)))
        except InputError:
            return {}
        return {k: StageEnclosure(span, atlas, True, shared) for k, span in zip(group, spans, strict=True)}

    def meaning(self, polynomial: Expr) -> Expr:
        """A polynomial in the leaves, as a formula in the variables."""
        return ex.substitute(
            [polynomial], {ex.variable(k): self.decomposition.meanings[k] for k in polynomial.variables}
        )[0]

    def models(self, roots: Sequence[Expr], boxes: Boxes, order: int) -> list[TaylorModel]:
        needed = set().union(*(root.variables for root in roots))
        stages = []
        for k in reversed(range(len(self.enclosures))):
            if any(self._stage_of.get(leaf) == k for leaf in needed):
                needed |= self.decomposition.stages[k].argument.variables
                stages.append(k)
        arithmetic = TaylorArithmetic(self.format, order)
        leaves = arithmetic.variables(boxes, [k for k in needed if k < len(self.names)])
        with np.errstate(all="ignore"):
            for k in reversed(stages):
                stage = self.decomposition.stages[k]
                results = of_polynomials(arithmetic, [stage.argument], leaves)
                if not stage.is_identity:
                    results = of_functions(arithmetic, self.enclosures[k].envelope, results[0])
                leaves.update(enumerate(results, stage.first_leaf))
            return of_polynomials(arithmetic, roots, leaves)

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
        return quantity.op == "var" and quantity.data < len(self.names)

    def span_of(self, quantity: Expr) -> Span:
        """Branch and bound, until each end is within 2% of the width, and a quantity of one sign is seen to be."""
        meaning = self.meaning(quantity)
        used = sorted(meaning.variables)
        uses = Counter(arg for node in ex.walk([meaning]) for arg in node.args if arg.variables)
        exact_by_intervals = max(uses.values(), default=1) == 1 and quantity.op != "poly"
        order = 2 if len(used) <= 4 and not exact_by_intervals else 0
        boxes = self.domain
        span = Span(np.inf, -np.inf, np.inf, -np.inf, boxes.low[:, 0], boxes.low[:, 0])
        corners, spent = np.random.default_rng(0), 0
        while len(boxes):
            announce(f"enclosing the target: part {len(self.enclosures) + 1:,} of {len(self.decomposition.stages):,}")
            corner = np.where(corners.random(boxes.low.shape) < 0.5, boxes.low, boxes.high)
            self._attain(span, quantity, np.hstack([boxes.middle().low, boxes.low, boxes.high, corner]))
            (model,) = self.models([quantity], boxes, order)
            low, high = (np.broadcast_to(end, len(boxes)) for end in (model.low, model.high))
            slack = 0.02 * max(span.most - span.least, 0)
            floor = span.least - (min(slack, span.least / 4) if span.least > 0 else slack)
            ceiling = span.most + (min(slack, -span.most / 4) if span.most < 0 else slack)
            spent += len(boxes) + 150
            done = (low >= floor) & (high <= ceiling) | (spent > _RANGE_BOXES) | exact_by_intervals
            span.low = np.minimum(span.low, low[done].min(initial=np.inf))
            span.high = np.maximum(span.high, high[done].max(initial=-np.inf))
            boxes = self._halved(boxes[~done], used)
        if not np.maximum(-span.low, span.high) <= self.format.largest:
            raise InputError(f"{show(meaning, self.names)} may pass the range of {self.format.name} in the domain")
        return span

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
            self._attain(span, quantity, boxes.middle().low)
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

    def _attain(self, span: Span, quantity: Expr, points: np.ndarray) -> None:
        (value,), (error,) = self.values(points, [quantity])
        i, j = (value + error).argmin(), (value - error).argmax()
        if value[i] + error[i] < span.least:
            span.least, span.at_least = value[i] + error[i], points[:, i]
        if value[j] - error[j] > span.most:
            span.most, span.at_most = value[j] - error[j], points[:, j]

    def _climb(self, span: Span, quantity: Expr) -> None:
        """Look harder for the extremes, one variable at a time, on ever shorter lines."""
        used, line = sorted(self.meaning(quantity).variables), np.linspace(0, 1, 17)
        for share, k in product((1, 1, 2**-4, 2**-7, 2**-10, 2**-13), used):
            announce("enclosing the target: narrowing a range")
            points = np.repeat(np.array([span.at_least, span.at_most]).T, len(line), axis=1)
            low, high = self.domain.low[k], self.domain.high[k]
            across = np.tile(low * (1 - line) + high * line, 2)
            points[k] = np.clip(points[k] * (1 - share) + across * share, low, high)
            self._attain(span, quantity, points)

    def _atlas(self, stage: Stage, span: Span, may_dig: bool = True) -> Atlas:
        format, quantity = self.format, show(self.meaning(stage.argument), self.names)
        name = quantity if quantity.isidentifier() else f"({quantity})"
        is_input = self._is_input(stage.argument)
        own = range(stage.first_leaf, stage.first_leaf + len(stage.functions))
        is_inner = any(
            later.argument.variables.intersection(own) for later in self.decomposition.stages
        )  # small values may count

        def atlas(low: float, high: float, continued: bool) -> Atlas:
            formulas = UnivariateFormulas(
                stage.functions, name, format, continued=continued, subject="a part of the formula"
            )
            low, high = format.down(Fraction(*low.as_integer_ratio())), format.up(Fraction(*high.as_integer_ratio()))
            high = high if high > low else float(format.after(low))
            scale = 0 if self._relative or is_inner else formulas.sampled_scale(low, high)
            return formulas.atlas(low, high, max(format.unit * scale, format.tiny))

        # Most poles and domain ends are at zero, so the margin crosses it only from an end that is there already.
        margin = 0 if is_input else (span.high - span.low) / 1024
        padded = span.low - min(margin, abs(span.low) / 16), span.high + min(margin, abs(span.high) / 16)
        across = (
            padded[0] - margin * (abs(span.low) < margin * 1e-9),
            padded[1] + margin * (abs(span.high) < margin * 1e-9),
        )
        for ends in dict.fromkeys((across, padded)):
            try:
                found = atlas(*ends, continued=False)
            except InputError as error:
                trouble = error
            else:  # a jump at the end of the span, as atan(1/u) has, is no part of the formula
                if ends == padded or not Envelope(found).jumps_at_zero():
                    return found
        if is_input or not may_dig:
            raise trouble
        self._climb(span, stage.argument)
        proved = self._dig(span, stage.argument)
        attained = [
            format.up(Fraction(*span.least.as_integer_ratio())),
            format.down(Fraction(*span.most.as_integer_ratio())),
        ]
        try:
            atlas(*proved, continued=False)
        except InputError:
            try:
                if attained[0] < attained[1]:
                    atlas(attained[0], attained[1], continued=False)
            except InputError as error:
                raise self._located(error, stage.argument, span) from None
            if max(stage.argument.variables) < len(self.names):
                formulas = UnivariateFormulas(stage.functions, name, format)
                if refusal := refusal_at_extremes(formulas, stage.argument, self.domain, span.at_least, span.at_most):
                    refusal[0].cause += self._as_at(refusal[1], stage.argument)
                    raise refusal[0] from None
            low, high = 0 - float_above(-proved[0]), float_above(proved[1])
            self.assumptions.append(
                f"the formula is defined on the whole domain: {quantity} is proved only to lie in [{low}, {high}], "
                "and a function of it is taken as constant past the end of its own domain"
            )
        for ends in (padded, (span.low, span.high)):
            try:
                return atlas(*ends, continued=True)
            except InputError as error:
                trouble = error
        trouble.cause += f", and {quantity} could not be shown to stay away from there"
        raise self._located(trouble, stage.argument, span)

    def _require_defined(self, stage: Stage, enclosed: StageEnclosure) -> None:
        """What an atlas cannot see: an inner quantity is real, and it may stand still."""
        if enclosed.atlas is None or not enclosed.is_computed:
            return
        quantity, span = self.meaning(stage.argument), enclosed.span
        formulas = UnivariateFormulas(stage.functions, f"({show(quantity, self.names)})", self.format)
        try:
            attained = (Fraction(*end.as_integer_ratio()) for end in (span.least, span.most))
            if not enclosed.shared:
                require_defined_in_gaps(formulas, enclosed.atlas, *attained)
        except InputError as error:
            raise self._located(error, stage.argument, span) from None
        parts = self.decomposition.meanings[stage.first_leaf : stage.first_leaf + len(stage.functions)]
        point = undefined_plateau(parts, self.domain, lambda points: self.values(points, [stage.argument]))
        if point is not None:
            cause = f"a function of {show(quantity, self.names)} is undefined on a region where that is constant"
            raise InputError(cause + self._as_at(point, quantity), hint="narrow the domain to leave that out")

    def _as_at(self, point: np.ndarray, quantity: Expr) -> str:
        return ", as at " + ", ".join(f"{self.names[k]} = {point[k]:.6g}" for k in sorted(quantity.variables))

    def _located(self, error: InputError, quantity: Expr, span: Span) -> InputError:
        """Add a point at which the quantity takes the troublesome value, or comes nearest to it."""
        if "at" in error.figures:
            below, above = span.at_least.astype(float), span.at_most.astype(float)
            for _ in range(40):
                middle = (below + above) / 2
                reached = self.values(middle[:, None], [quantity])[0][0, 0] > error.figures["at"]
                below, above = (below, middle) if reached else (middle, above)
            error.cause += self._as_at(below, self.meaning(quantity))
        return error
