"""What a spec means: the function to meet, the floats on which to meet it, and how closely."""

import copy
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import astuple, replace
from fractions import Fraction
from functools import cached_property
from operator import add
from typing import Self, cast

import numpy as np

from qnetc.core.formula.digests import digest
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import Spec, Tolerance
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.codes import BELOW_ONE, FINENESS, Codes
from qnetc.core.targets.conventions import conventions
from qnetc.core.targets.coupled.effort import OutOfEffortError
from qnetc.core.targets.every_float import cut_floats
from qnetc.core.targets.guide import REDUCTIONS, Guide
from qnetc.core.targets.kinds import Meaning, Statement, at_points, meaning_of
from qnetc.core.targets.periodic import Periodic
from qnetc.core.targets.promise import Promise, linear_spec, promise_of
from qnetc.core.targets.reduced import Reduced
from qnetc.core.targets.special import SpecialRun
from qnetc.core.targets.statement import resolved
from qnetc.core.targets.superposition.enclosures import Superposition
from qnetc.core.targets.underflow import underflow_floor
from qnetc.errors import InputError, QnetcError

DEFAULT_AIM = {"float32": 1e-6, "float64": 1e-14}


class ExactTarget(ABC):
    """A radial target is a function of s = |x|²: its `domain`, `enclosure` and `values` are all in s.

    `aim` stands in for the tolerance of a spec that has none. With any `guesses`, a bound is no proof.

    Under `outside: ieee`, the `stretches` and the `special` runs share out all floats, and the rest describes the
    stretch that holds most of them. The tolerance in `spec` then allows for underflow. A stretch that is `reduced` is a
    target in the reduced variables, which `names` names.
    """

    def __init__(self, spec: Spec, guide: Guide, aim: Allowance | None = None) -> None:
        self.spec, self.format, self.guide = spec, FORMATS[spec.dtype], guide
        self.is_radial = spec.kind == "radial"
        self.width = spec.dimension or len(spec.inputs)  # of the model's input
        self.scope, self.formulas, statement = resolved(spec, guide)
        self.intervals, self._enclosed = statement.intervals, statement.formulas
        self.names, self.reduced = spec.inputs, cast(Reduced | None, None)
        self.special: tuple[SpecialRun, ...] = ()
        self.reduced_parts: tuple[Reduced, ...] = ()
        self.remarks: tuple[str, ...] = ()  # on floats that give NaN, though the target may have a value there
        self._stretches: tuple[Self, ...] = ()
        try:
            with np.errstate(all="ignore"), precision(53):  # the caller's precision must not shape the cells
                self._cut(aim) if spec.outside == "ieee" else self._enclose(aim)
        except QnetcError as error:
            error.place = error.place or spec.place(spec.kind)
            raise

    def _cut(self: Self, aim: Allowance | None) -> None:
        aim = aim or Allowance(DEFAULT_AIM[self.format.name], DEFAULT_AIM[self.format.name])
        statement = Statement(self.spec, self.format, self.intervals, self._enclosed, self.guide)
        reductions = tuple(name for name in REDUCTIONS if name in self.guide.rewrites)
        spec, floats = cut_floats(statement, aim, reductions)
        plain = [self._stretch(spec, ends) for ends in floats.stretches]
        try:
            reduced = [self._stretch(spec, own, part) for part in floats.reduced for own in part.stretches]
        except InputError:
            spec, floats = cut_floats(statement, aim, ())
            plain, reduced = [self._stretch(spec, ends) for ends in floats.stretches], []
        vars(self).update(vars(plain[self.format.count_between(*np.array(floats.stretches).T).argmax()]))
        self.spec, self.special, self.remarks = spec, floats.runs, tuple(dict.fromkeys(floats.remarks))
        self.reduced_parts, self.allowance = tuple(floats.reduced), self._allowance()
        stretches = sorted(plain + reduced, key=lambda own: own.input_ends)
        self._stretches = tuple(stretches) if len(stretches) > 1 or plain[0].spec is not spec else ()

    def _stretch(self: Self, spec: Spec, ends: tuple[float, float], reduced: Reduced | None = None) -> Self:
        stretch, asked, tolerance = copy.copy(self), self.spec.tolerance, spec.tolerance
        assert tolerance
        stretch.spec, stretch.reduced, stretch.intervals = spec, reduced, [(Fraction(ends[0]), Fraction(ends[1]))]
        if reduced:
            stretch.formulas = stretch._enclosed = (reduced.formula,)
            stretch.names = (f"|{spec.inputs[0]}|", "r") if reduced.period else ("u",)
            stretch.intervals[:0] = [(Fraction(a), Fraction(b)) for a, b in [reduced.distances] if reduced.period]
        notes = []
        if spec.negative and stretch.input_ends[1] < 0:
            stretch.spec = replace(spec, tolerance=Tolerance(*map(add, astuple(tolerance), astuple(spec.negative))))
            sizes = zip(astuple(spec.negative), ("absolute", "relative", "ulps"), strict=True)
            notes.append(
                "below zero, the tolerance has "
                + " + ".join(f"{float(n):g} {what}" for n, what in sizes if n)
                + " more"
            )
        stretch._enclose(None)
        if reduced and stretch.guesses:
            raise InputError(stretch.guesses[0])
        if asked and asked != tolerance:
            notes.append(f"the tolerance has an absolute part of {float(tolerance.absolute):.3g}, for underflow")
        if reduced and not reduced.period:
            notes.append("a subnormal input gives the value at 0 where the runtime flushes it")
        stretch.assumptions += tuple(notes)
        return stretch

    @property
    def input_ends(self) -> tuple[float, float]:
        """Of a stretch: the least and the greatest input that it may serve."""
        low, high = (self.reduced.low, self.reduced.high) if self.reduced else self.intervals[0]
        return float(low), float(high)

    @property
    def stage_names(self) -> list[str]:
        """By which hints name the stages. Each side of zero may have a network of its own."""
        digests = self.superposition.decomposition.digests if self.superposition else []
        return (
            [digest(f"{own} from {self.reduced.low!r} {self.intervals[1]}") for own in digests]
            if self.reduced
            else digests
        )

    @property
    def stretches(self) -> tuple[Self, ...]:
        """In ascending order. Any other target is its own one stretch."""
        return self._stretches or (self,)

    def _enclose(self, aim: Allowance | None) -> None:
        spec, asked = self.spec, linear_spec(self.spec)
        if aim and aim.relative:  # the enclosure must then resolve the small values too
            asked = replace(spec, tolerance=Tolerance(Fraction(aim.absolute), Fraction(aim.relative)))
        asked = replace(asked, tolerance=FINENESS) if spec.integers else asked
        asked = replace(asked, inputs=self.names, domain={}) if self.reduced else asked
        statement = Statement(asked, self.format, self.intervals, self._enclosed, self.guide)
        try:
            meaning = meaning_of(statement)
        except InputError:
            if not (spec.integers and self.formulas and (found := self._at_codes(statement))):
                raise
            meaning = found
        self.domain, self.enclosure, self.guesses = meaning.domain, meaning.enclosure, meaning.guesses
        self.reference, self.assumptions = (
            meaning.reference,
            (*meaning.assumptions, *conventions(spec, self.intervals[:1] if self.reduced else self.intervals)),
        )
        self.allowance = aim or self._allowance()
        if not (self.allowance.absolute or spec.half) and spec.kind in ("function", "callable") and self.variables == 1:
            self._allow_for_underflow()

    def _at_codes(self, statement: Statement) -> Meaning | None:
        """None unless every code has a value."""
        with suppress(InputError, OutOfEffortError):
            meaning = at_points.meaning(replace(statement, formulas=self.formulas))
            self.enclosure = meaning.enclosure
            return meaning if np.isfinite(self.codes.enclosed).all() else None
        return None

    def _allow_for_underflow(self) -> None:
        spec, within = self.spec, self.periodic.period.around_zero(self.format) if self.periodic else self.domain
        if spec.tolerance and spec.norm == "max" and (floor := underflow_floor(self.least_atlas, within)):
            self.spec = replace(spec, tolerance=replace(spec.tolerance, absolute=Fraction(floor)))
            self.allowance = replace(self.allowance, absolute=floor)
            self.assumptions += (f"the tolerance has an absolute part of {floor:.3g}, for underflow",)

    @property
    def promise(self) -> Allowance | Promise:
        """What the outputs must meet. Where it counts ulps or a last rounding, `allowance` is only a guide to it."""
        return promise_of(self.spec, self.allowance)

    @property
    def has_atlas(self) -> bool:
        return isinstance(self.enclosure, Atlas | Periodic)

    @property
    def atlas(self) -> Atlas:
        """For whatever works cell by cell, and has asked `has_atlas`. A target in one variable has one."""
        atlas = self.periodic.whole if self.periodic else self.enclosure
        assert isinstance(atlas, Atlas)
        return atlas

    @property
    def least_atlas(self) -> Atlas:
        """One that takes all the target's values and shows all its breaks: of one period, if it repeats."""
        return self.periodic.cycle if self.periodic else self.atlas

    @property
    def periodic(self) -> Periodic | None:
        return self.enclosure if isinstance(self.enclosure, Periodic) else None

    @property
    def superposition(self) -> Superposition | None:
        """For whatever works stage by stage."""
        return self.enclosure if isinstance(self.enclosure, Superposition) else None

    @property
    def is_polynomial(self) -> bool:
        return bool(self.formulas) and not self.is_radial and all(f.degree is not None for f in self.formulas)

    @property
    def variables(self) -> int:
        return len(self.names)

    def with_allowance(self, allowance: Allowance) -> Self:
        other = copy.copy(self)
        other.allowance = allowance
        return other

    def values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target at points [variables, n] of the domain, and a bound on the error; both [outputs, n]."""
        with np.errstate(all="ignore"):
            return self.enclosure.values(points)

    @cached_property
    def codes(self) -> Codes:
        """Of an integer model."""
        return Codes(self.intervals, self.formulas, self.values)

    @property
    @abstractmethod
    def largest(self) -> np.ndarray:
        """About the largest |f| of each output. It only sets what is aimed at where a spec gives no plain tolerance."""

    def _allowance(self) -> Allowance:
        if self.spec.integers and not self.spec.tolerance:
            return Allowance(BELOW_ONE)
        largest = float(self.largest.max())
        tolerance = linear_spec(self.spec, largest).tolerance
        if tolerance is None:
            return Allowance(max(DEFAULT_AIM[self.format.name] * largest, 64 * self.format.tiny))
        exact = FORMATS["float64"]
        return Allowance(exact.down(tolerance.absolute), exact.down(tolerance.relative))
