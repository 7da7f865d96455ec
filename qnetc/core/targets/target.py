"""What a spec means: the function to meet, the floats on which to meet it, and how closely."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq_poly, fmpz_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.decomposition import decompose
from qnetc.core.formula.exponentials import kept_in_range
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.polynomials import POLYNOMIAL_OPS, from_chebyshev, irrational_constants
from qnetc.core.formula.printing import show
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.spec import Coefficients, Spec, Tolerance
from qnetc.core.targets import domain as domains
from qnetc.core.targets import sampling
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.conventions import conventions
from qnetc.core.targets.half_domain import half_intervals
from qnetc.core.targets.kinds import Statement, meaning_of
from qnetc.core.targets.kinds.coupled import require_supported
from qnetc.core.targets.periodic import Periodic
from qnetc.core.targets.promise import Promise, linear_spec, promise_of
from qnetc.core.targets.special import SpecialRun, cut_floats
from qnetc.core.targets.superposition.enclosures import Superposition
from qnetc.core.targets.tables.lookups import scope_of
from qnetc.core.targets.underflow import underflow_floor
from qnetc.errors import InputError, QnetcError

DEFAULT_AIM = {"float32": 1e-6, "float64": 1e-14}


class Target:
    """A radial target is a function of s = |x|²: its `domain`, `enclosure` and `values` are all in s.

    `aim` stands in for the tolerance of a spec that has none.

    Under `outside: ieee`, the `stretches` and the `special` runs share out all floats, and the rest describes the
    stretch that holds most of them. The tolerance in `spec` then allows for underflow.
    """

    def __init__(self, spec: Spec, aim: Allowance | None = None) -> None:
        self.spec, self.format = spec, FORMATS[spec.dtype]
        self.is_radial = spec.kind == "radial"
        self.width = spec.dimension or len(spec.inputs)  # of the model's input
        self.scope = scope_of(spec)
        self.intervals = domains.real_intervals(spec, self.scope, self.format)
        self.formulas = self._formulas()
        require_supported(spec, self.formulas)
        if spec.half:
            self.intervals = half_intervals(spec, self.scope, self.formulas)
        self._enclosed = kept_in_range(self.formulas, self.intervals)
        self.special: tuple[SpecialRun, ...] = ()
        self.remarks: tuple[str, ...] = ()  # on floats that give NaN, though the target may have a value there
        self._stretches: tuple[Target, ...] = ()
        try:
            with np.errstate(all="ignore"), precision(53):  # the caller's precision must not shape the cells
                self._cut(aim) if spec.outside == "ieee" else self._enclose(aim)
        except QnetcError as error:
            error.place = error.place or spec.place(spec.kind)
            raise

    def _cut(self, aim: Allowance | None) -> None:
        aim = aim or Allowance(DEFAULT_AIM[self.format.name], DEFAULT_AIM[self.format.name])
        asked = self.spec.tolerance
        self.spec, line = cut_floats(Statement(self.spec, self.format, self.intervals, self._enclosed), aim)
        stretches = [copy.copy(self) for _ in line.stretches]
        for stretch, (low, high) in zip(stretches, line.stretches, strict=True):
            stretch.intervals = [(Fraction(low), Fraction(high))]
            stretch._enclose(None)
            if asked and asked != self.spec.tolerance:
                floor = f"{stretch.allowance.absolute:.3g}"
                stretch.assumptions += (f"the tolerance has an absolute part of {floor}, for underflow",)
        vars(self).update(vars(stretches[self.format.count_between(*np.array(line.stretches).T).argmax()]))
        self.special, self.remarks = line.runs, tuple(dict.fromkeys(line.remarks))
        self._stretches = tuple(stretches) if len(stretches) > 1 else ()

    def as_written(self, results: Sequence[int]) -> "Target | None":
        """The target with its formulas not rewritten, if it then has other stages, with so many results each.

        The hints of older models go by those stages.
        """
        if not self.superposition or not (self._enclosed != self.formulas or self.superposition.is_regrouped):
            return None
        other = copy.copy(self)
        other._enclosed = self.formulas
        with suppress(InputError), np.errstate(all="ignore"), precision(53):
            stages = decompose(self.formulas, self.spec.inputs, as_written=True).stages
            if [len(stage.functions) for stage in stages] == list(results):
                other._enclose(self.allowance, as_written=True)
                return other
        return None

    @property
    def stretches(self) -> tuple["Target", ...]:
        """In ascending order. Any other target is its own one stretch."""
        return self._stretches or (self,)

    def _enclose(self, aim: Allowance | None, as_written: bool = False) -> None:
        spec, asked = self.spec, linear_spec(self.spec)
        if aim and aim.relative:  # the enclosure must then resolve the small values too
            asked = replace(spec, tolerance=Tolerance(Fraction(aim.absolute), Fraction(aim.relative)))
        meaning = meaning_of(Statement(asked, self.format, self.intervals, self._enclosed, as_written))
        self.domain, self.enclosure = meaning.domain, meaning.enclosure
        self.reference, self.assumptions = meaning.reference, (*meaning.assumptions, *conventions(spec, self.intervals))
        self.allowance = aim or self._allowance()
        if not (self.allowance.absolute or spec.half) and spec.kind in ("function", "callable") and self.variables == 1:
            self._allow_for_underflow()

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
        return len(self.spec.inputs)

    def with_allowance(self, allowance: Allowance) -> "Target":
        other = copy.copy(self)
        other.allowance = allowance
        return other

    def values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target at points [variables, n] of the domain, and a bound on the error; both [outputs, n]."""
        with np.errstate(all="ignore"):
            return self.enclosure.values(points)

    def landmarks(self, each: int) -> np.ndarray:
        """[variables, n] points of the domain that resolve every feature of a target in one variable; else none."""
        if self.variables > 1:
            return np.empty((self.variables, 0), self.format.dtype)
        return np.clip(self.enclosure.landmarks(0, each)[None], self.domain.low, self.domain.high)

    def sample_points(self, count: int) -> np.ndarray:
        return sampling.sample_points(self.domain, count)

    @cached_property
    def peaks(self) -> np.ndarray:
        return sampling.peaks(self.domain, self.values)

    @cached_property
    def largest(self) -> np.ndarray:
        """The largest |f| seen for each output. An estimate from below, for aims and scales but never for bounds."""
        points = np.hstack([self.sample_points(2048), self.landmarks(4) if self.variables == 1 else self.peaks])
        values = np.abs(self.values(points)[0])
        if not values.max() <= self.format.largest:
            worst = points[:, np.nan_to_num(values, nan=np.inf).max(axis=0).argmax()]
            where = ", ".join(f"{name} = {x:.6g}" for name, x in zip(self.spec.inputs, worst, strict=True))
            cause = f"the target is beyond the range of {self.format.name} at {where}"
            fits = self.format.name == "float32" and values.max() < 1e308
            fits = fits and np.abs([self.domain.low, self.domain.high]).max() < self.format.largest  # inf would grow
            hint = "narrow the domain" + ", or use dtype: float64" * bool(fits)
            raise InputError(cause, self.spec.place(self.spec.kind), hint)
        return values.max(axis=1).astype(float)

    def _allowance(self) -> Allowance:
        largest = float(self.largest.max())
        tolerance = linear_spec(self.spec, largest).tolerance
        if tolerance is None:
            return Allowance(max(DEFAULT_AIM[self.format.name] * largest, 64 * self.format.tiny))
        exact = FORMATS["float64"]
        return Allowance(exact.down(tolerance.absolute), exact.down(tolerance.relative))

    def _formulas(self) -> tuple[Expr, ...]:
        spec = self.spec
        if spec.coefficients:
            return (self._from_coefficients(spec.coefficients),)
        formulas = tuple(self.scope.value(syntax) for syntax in spec.formulas)
        for formula, syntax in zip(formulas, spec.formulas, strict=True):
            for constant in irrational_constants([formula]) if formula.degree is not None else ():
                enclose_constant(constant, syntax.place)
            if spec.kind == "polynomial" and formula.degree is None:
                culprit = next(n for n in ex.walk([formula]) if n.variables and n.op not in POLYNOMIAL_OPS)
                cause = f"{show(culprit, spec.inputs)} is not a polynomial"
                raise InputError(cause, syntax.place, "write function: in place of polynomial:")
        return formulas

    def _from_coefficients(self, coefficients: Coefficients) -> Expr:
        values, x = [self.scope.constant(value) for value in coefficients.values], ex.variable(0)
        rationals = [value.data if value.op == "num" else rational(0) for value in values]
        irrationals = [(n, value) for n, value in enumerate(values) if value.op != "num"]
        if coefficients.basis == "power":
            return ex.add([ex.polynomial(fmpq_poly(rationals), x), *(c * ex.power(x, n) for n, c in irrationals)])
        low, high = (self.scope.constant(end) for end in self.spec.domain[self.spec.inputs[0]])
        t = (ex.number(2) * x - low - high) / (high - low)
        others = (c * ex.polynomial(fmpq_poly(fmpz_poly.chebyshev_t(n)), t) for n, c in irrationals)
        return ex.add([ex.polynomial(from_chebyshev(rationals), t), *others])
