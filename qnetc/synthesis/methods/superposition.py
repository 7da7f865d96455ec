"""`superposition` (Lemma 7): sums, products and compositions of one-variable networks.

Quadratic neurons multiply exactly, so only the parts are approximated, each within its share of the tolerance.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from qnetc.core.formula.comparisons import ABOVE, BELOW
from qnetc.core.formula.constants import approximate
from qnetc.core.formula.decomposition import Stage
from qnetc.core.formula.expr import ONE, ZERO, Expr, substitute
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.printing import show
from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.superposition.enclosures import StageEnclosure
from qnetc.errors import UnmetError
from qnetc.synthesis.algebra.exact import univariate
from qnetc.synthesis.algebra.forms import nested_forms
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.planner import fit_cells
from qnetc.synthesis.fitting.stored import Cells, tell_apart
from qnetc.synthesis.fitting.wide import fit_wide
from qnetc.synthesis.methods import cells
from qnetc.synthesis.methods.arithmetic import as_float, emit, ranked
from qnetc.synthesis.methods.budget import Effects
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval
from qnetc.synthesis.methods.operations import as_operations, is_operation
from qnetc.synthesis.network import Linear, Machine, NetworkBuilder, NetworkHint
from qnetc.synthesis.network.ir import Activation
from qnetc.targets import Target

_OPERATIONS = "quotients and roots as they are"
_LEAST_SHARE_WITH_OPERATIONS = 0.1  # below it, they may be what failed, so cells are tried in their place


def objection(target: Target) -> str | None:
    return "it needs a formula that is not radial" if not target.formulas or target.is_radial else None


def has_operations(target: Target, machine: Machine) -> bool:
    """Whether a target in one variable is a quotient or a root that the machine computes as it is."""
    is_plain = target.formulas and target.variables == 1 and not target.is_radial
    return bool(is_plain and machine.has("Div") and all(is_operation(formula, True) for formula in target.formulas))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    if not target.superposition:  # in one variable, the formula is its own only part
        if has_operations(target, machine):
            net = builder_for(target)
            outputs = [as_operations(net, formula, net.input(0), True) for formula in target.formulas]
            yield Candidate("superposition", net.finish(outputs), None, (_OPERATIONS,))
        for candidate in cells.candidates(target, machine):
            yield Candidate("superposition", candidate.network, candidate.degree, candidate.notes)
        return
    effects = [Effects(own, own.superposition) for own in (target, target.twin) if own and own.superposition]
    for own in machine.chain():
        for share in own.shares(0.6, 0.15, 0.01):
            yield _Assembly(target, effects, share, own).candidate()


class _Assembly:
    def __init__(self, target: Target, sides: list[Effects], share: float, machine: Machine) -> None:
        """The network may also serve the target's twin, which then has the second of the `sides`."""
        effects = sides[0]
        self.target, self.effects, self.share, self.machine = target, effects, share, machine
        self.superposition, self.net = effects.superposition, builder_for(target)
        self.leaves = {k: self.net.input(k) for k in range(target.variables)}
        self.ranges = {k: interval(target, k) for k in range(target.variables)}
        self.names, self.notes = list(target.names), list[str]()
        self._fits: dict[Atlas, Cells] = {}  # a part that many stages repeat is fitted once, to their finest aims
        self._aims: dict[Atlas | int, list[Allowance]] = {}
        for k, stage in enumerate(self.superposition.decomposition.stages):
            leaves = range(stage.first_leaf, stage.first_leaf + len(stage.functions))
            own = [reduce(_finer, (side.aim(leaf, share) for side in sides)) for leaf in leaves]
            key = self.superposition.enclosures[k].atlas or k
            self._aims[key] = list(map(_finer, own, self._aims.get(key, own)))

    def candidate(self) -> Candidate:
        parts = self.superposition.decomposition
        hints = tuple(map(self._stage, range(len(parts.stages)), parts.stages, self.superposition.enclosures))
        outputs = [self._polynomial(y, allowed) for y, allowed in zip(parts.outputs, self.effects.allowed, strict=True)]
        self.notes += [
            f"{name} = {show(y, self.names)}" for name, y in zip(self.target.spec.outputs, parts.outputs, strict=True)
        ]
        return Candidate("superposition", self.net.finish(outputs, hints), None, tuple(self.notes))

    def _polynomial(self, polynomial: Expr, allowed: np.ndarray) -> Linear:
        """In the cheapest form whose rounding is small beside what is allowed."""
        if polynomial.op is MathOp.VARIABLE:
            return self.leaves[polynomial.data]
        room = (
            np.minimum(allowed, 1e200) * self.share / (2 + len(self.superposition.enclosures)) / self.target.format.unit
        )
        form = ranked(nested_forms(polynomial, self.ranges), self.effects.leaves, room)[0]
        return emit(self.net, form.expr, self.leaves, self.ranges)

    def _pinned(self, form: Linear, activation: Activation = "identity") -> Linear:
        """A signal that is one float in either lowering: `layers` gives a neuron as two units, rounded apart."""
        if form.signal is not None and form.signal < self.target.variables:
            return form
        return self.net.neuron(self.net.neuron(form), activation=activation, shared=False)

    def _stage(self, k: int, stage: Stage, enclosed: StageEnclosure) -> NetworkHint:
        # Where there is no Clip, a ReLU keeps rounding from taking the argument of a root below zero.
        needs_floor = not self.machine.has("Clip") and not stage.is_identity and enclosed.interval[0] == 0
        if compared := self._compared(stage):
            argument = compared[0]
        else:
            form = self._polynomial(stage.argument, self.effects.allowed_in_argument(k))
            if not form.terms and self.machine.finds_cells:  # a constant must still have one value for each row
                form = form + self.net.neuron(self.leaves[0], shared=False) - self.leaves[0]
            argument = self._pinned(form, "relu" if needs_floor else "identity")
        numbers = range(stage.first_leaf, stage.first_leaf + len(stage.functions))
        aims = self._aims[enclosed.atlas or k]
        ends = np.array([[enclosed.span.low], [enclosed.span.high]])
        results, how, ranges = [argument], "kept unexpanded", [ends]
        if not stage.is_identity:
            results, how = (compared, "a comparison") if compared else self._parts(stage, enclosed, argument, aims)
            ranges = list(np.stack(enclosed.envelope.range(*ends), axis=1))
        quantity = show(stage.argument, self.names)
        self.notes.append(f"z = {quantity} in [{enclosed.span.low:.6g}, {enclosed.span.high:.6g}]: {how}")
        for leaf, function, result, aim, (low, high) in zip(
            numbers, stage.functions, results, aims, ranges, strict=True
        ):
            largest = self.target.format.largest  # an enclosure may pass it, where the part overflows just beyond
            self.leaves[leaf], self.ranges[leaf] = result, (max(float(low[0]), -largest), min(float(high[0]), largest))
            self.names.append(f"g{leaf - self.target.variables + 1}")
            budget = f"{aim.absolute:.2g} + {aim.relative:.2g}*|{self.names[-1]}|"
            self.notes.append(
                f"  {self.names[-1]} = {show(function, ['z'])} in [{low[0]:.6g}, {high[0]:.6g}], budget {budget}"
            )
        signals = tuple(result.terms[0][0] for result in results)
        return NetworkHint(argument.terms[0][0], signals, tuple((aim.absolute, aim.relative) for aim in aims))

    def _compared(self, stage: Stage) -> list[Linear]:
        """The results of a stage that the order of two inputs decides, where both orders may occur or they may tie."""
        if not self.machine.has("Less") or not (found := stage.as_comparison(self.target.variables)):
            return []
        (j, k), formulas = found
        (least, most), (low, high) = self.ranges[j], self.ranges[k]
        if most < low or high < least:
            return []
        x, y, results = self.leaves[j], self.leaves[k], []
        for formula in formulas:
            corners = ({BELOW: below, ABOVE: above} for below, above in ((ZERO, ZERO), (ONE, ZERO), (ZERO, ONE)))
            tied, *sides = (as_float(approximate(substitute([formula], corner)[0])) for corner in corners)
            form = Linear((), tied)
            for value, gap, occurs in zip(sides, (y - x, x - y), (least < high, low < most), strict=True):
                if occurs and value != tied:
                    form += self.net.neuron(gap, activation="step", shared=False) * (value - tied)
            results.append(form)
        return list(map(self._pinned, results)) if all(form.terms for form in results) else []

    def _parts(
        self, stage: Stage, enclosed: StageEnclosure, z: Linear, aims: list[Allowance]
    ) -> tuple[list[Linear], str]:
        are_kinks, is_input = list(map(_is_kink, stage.functions)), z.terms[0][0] < self.target.variables
        if not all(are_kinks) and not (
            is_input and self.machine.has("Clip")
        ):  # a bank clips an inner quantity for itself
            are_kinks = [False] * len(are_kinks)
        kinks = {k: _as_kink(self.net, function, z) for k, function in enumerate(stage.functions) if are_kinks[k]}
        if all(are_kinks):
            return list(map(self._pinned, kinks.values())), "ReLU neurons"
        may_operate = self.machine.has("Div") and self.share > _LEAST_SHARE_WITH_OPERATIONS
        if may_operate and all(is_operation(function, is_input) for function in stage.functions):
            may_be_negative = enclosed.interval[0] <= 0 or is_input
            operations = [as_operations(self.net, function, z, may_be_negative) for function in stage.functions]
            return list(map(self._pinned, operations)), _OPERATIONS
        others, atlas = [k for k in range(len(aims)) if k not in kinks], enclosed.atlas
        assert atlas
        if kinks:
            atlas = replace(atlas, coefficients=atlas.coefficients[others], remainder=atlas.remainder[others])
        if not (fitted := self._fits.get(atlas)):
            fitter = LocalFitter(atlas, *enclosed.interval, [aims[k] for k in others], 0.0, 0.85)
            fitter.is_continued = self.target.spec.outside == "extrapolate" and is_input
            uses = sum(other.atlas is enclosed.atlas for other in self.superposition.enclosures)
            fitted = next(filter(None, self._fitted(fitter, uses)), None)
        if fitted is None:
            part = show(self.superposition.decomposition.meanings[stage.first_leaf], self.target.names)
            raise UnmetError(f"the part {part} needs too many cells", hint="narrow the domain, or loosen the tolerance")
        self._fits[atlas] = fitted
        tell_apart(fitted.coefficients, self.target.format)
        banked = self.net.bank([z], fitted.partitions, fitted.coefficients, fitted.mirror)
        banked = list(map(self.net.neuron, banked, banked[len(others) :])) if fitted.has_gains else banked
        results = kinks | dict(zip(others, banked, strict=True))
        return [self._pinned(results[k]) for k in range(len(aims))], cells.summary(fitted)

    def _fitted(self, fitter: LocalFitter, uses: int) -> Iterator[Cells | None]:
        """Far from zero, the distance spans many decades, and so does the residue's distance from a pole."""
        if self.target.reduced:
            yield fit_wide(fitter, self.machine, 0.0)
        for own in self.machine.chain():
            found = fit_cells(fitter, replace(own, uses=uses))
            # On other stretches, intervals alone must show that each index stays in its table. A search defeats them.
            yield None if found and self.target.reduced and found.partitions[0].locator.depth else found


def _finer(a: Allowance, b: Allowance) -> Allowance:
    return Allowance(min(a.absolute, b.absolute), min(a.relative, b.relative))


def _unscaled(function: Expr) -> tuple[float, Expr]:
    if function.op is MathOp.PRODUCT and len(function.args) == 2 and function.args[0].op is MathOp.NUMBER:
        return as_float(function.args[0].data), function.args[1]
    return 1.0, function


def _is_kink(function: Expr) -> bool:
    """c·|u| or c·max(u, v), for u and v linear in z."""
    function = _unscaled(function)[1]
    return function.op in (MathOp.ABS, MathOp.MAX) and all(arg.degree in (0, 1) for arg in function.args)


def _as_kink(net: NetworkBuilder, function: Expr, z: Linear) -> Linear:
    """In ReLU neurons."""
    scale, function = _unscaled(function)
    lines = [z * as_float(p[1]) + as_float(p[0]) for p in map(univariate, function.args)]
    if function.op is MathOp.ABS:
        return (net.neuron(lines[0], activation="relu") + net.neuron(-lines[0], activation="relu")) * scale
    base, other = sorted(lines, key=lambda line: len(line.terms))
    return (net.neuron(other - base, activation="relu") + base) * scale


METHOD = Method(objection, candidates)
