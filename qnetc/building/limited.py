"""A build under `limit`: the fastest model that fits, the best bound that does, or else what would fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from itertools import chain, islice

from threadpoolctl import threadpool_limits

from qnetc.artifact.report import has_tolerance
from qnetc.building.advice import hints, obstacles
from qnetc.building.aims import PRECISE_METHODS
from qnetc.building.attempts import Attempt, Proved, joined
from qnetc.building.offers import MOST_PROOFS, RETRIES, Offer, Offers
from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec import Limit, Tolerance
from qnetc.core.targets import Allowance
from qnetc.errors import UnmetError
from qnetc.synthesis.fitting.minimax import MAX_DEGREE
from qnetc.synthesis.methods.nested import degree_of
from qnetc.targets import Target

_RESOLUTION = 1.04  # of the search for the best bound
_MARGINS = (1, 1.1, 1.5, 4)  # on that bound, until one is proved


@dataclass(frozen=True)
class _Found:
    offer: Offer
    attempt: Attempt
    target: Target  # that it is proved to meet


@dataclass(frozen=True)
class _Search:
    method: str
    lowering: str
    limit: Limit

    def offers(self, target: Target, looser: float = 1) -> Offers:
        return Offers(target, self.method, self.lowering, self.limit, looser)

    @property
    def _retries(self) -> range:
        return range(RETRIES if self.method in PRECISE_METHODS else 1)

    def fastest(self, target: Target) -> _Found | None:
        offers = self.offers(target)
        capped = (offer for retry in self._retries for offer in offers.fastest(retry))
        return self._first_proved(chain(offers.usual(), capped), target)

    def smallest(self, target: Target) -> _Found | None:
        offers = self.offers(target)
        small = (offer for retry in self._retries for offer in islice(offers.by_size(retry), MOST_PROOFS))
        return self._first_proved(small, target)

    def _first_proved(self, offers: Iterator[Offer], target: Target) -> _Found | None:
        found = (_Found(offer, joined(offer.parts, target, self.lowering), target) for offer in offers)
        return next((own for own in found if own.attempt.proof.holds), None)

    def closest(self, target: Target) -> _Found | None:
        """Under the least multiple of the allowance that the limit can meet."""
        low, loosest = 1.0, _loosest(target)
        for high in (loosest, max(loosest / 64, low)):  # a relative part near 1 says nothing to a fit
            if offer := self.offers(target, high).smallest():
                break
        if not offer:
            return None
        while high > _RESOLUTION * low:
            announce("searching for the best bound within the limit")
            middle = math.sqrt(low) * math.sqrt(high)
            if closer := self.offers(target, middle).smallest():
                high, offer = middle, closer
            else:
                low = middle
        tight = [max(1.005 * offer.misfit, 1 / high)] * (target.variables == 1)  # there a close proof is cheap
        for margin in (*tight, *_MARGINS):  # the same network, with more room for its rounding
            if found := self._first_proved(iter([offer]), _loosened(target, high * margin)):
                return found
        while high < loosest:  # it cannot be proved, so only proofs can guide the search
            high = min(8 * high, loosest)
            if found := self.smallest(_loosened(target, high)):
                return found
        return None

    def least_degree(self, target: Target) -> _Found | None:
        """Above the limit's own degree, and within its bytes."""
        assert self.limit.degree

        def search(degree: int) -> _Search:
            return replace(self, limit=replace(self.limit, degree=degree))

        if not (offer := search(MAX_DEGREE).offers(target).smallest()):
            return None
        failing, meeting = self.limit.degree, offer.degree
        while meeting - failing > 1:
            middle = (failing + meeting) // 2
            failing, meeting = (failing, middle) if search(middle).offers(target).smallest() else (middle, meeting)
        return search(meeting).smallest(target) or search(meeting + 2).smallest(target)


def try_within_limit(target: Target, method: str, lowering: str) -> Proved | None:
    """To the target's own allowance, or not at all."""
    with threadpool_limits(1):
        found = _Search(method, lowering, target.spec.limit or Limit()).fastest(target)
    return _with_notes(found) if found else None


def prove_within_limit(target: Target, method: str, lowering: str) -> Proved:
    for stretch in target.stretches:
        obstacles.require_reachable(stretch)
    announce("constructing the network")
    if proved := try_within_limit(target, method, lowering):
        return proved
    search = _Search(method, lowering, target.spec.limit or Limit())
    with threadpool_limits(1):
        closest = search.closest(target)
        if closest is None or has_tolerance(target.spec):
            raise _unmet(target, search, closest)
    note("the limit sets the bound: a larger one would give a closer model")
    return _with_notes(closest)


def _rounded_up(value: float | Fraction) -> Fraction:
    return Fraction(Context(3, ROUND_CEILING).create_decimal_from_float(float(value)))


def _loosest(target: Target) -> float:
    """The multiple of the allowance that a constant meets."""
    largest = max(float(target.largest.max()), target.allowance.absolute)
    return max(2 * largest / target.allowance.at(largest), 2.0) if largest else 2.0


def _loosened(target: Target, factor: float) -> Target:
    """As `verify` would make it of the stored model, or `build` of a spec with that tolerance."""
    spec, old = target.spec, target.allowance
    if has_tolerance(target.spec):
        assert spec.tolerance
        parts = (spec.tolerance.absolute, spec.tolerance.relative, spec.tolerance.ulps)
        return Target(replace(spec, tolerance=Tolerance(*(_rounded_up(part * factor) for part in parts))))
    aim = Allowance(*(float(_rounded_up(part * factor)) for part in (old.absolute, old.relative)))
    return Target(replace(spec, tolerance=None), aim) if spec.outside == "ieee" else target.with_allowance(aim)


def _with_notes(found: _Found) -> Proved:
    offer, target, spec = found.offer, found.target, found.target.spec
    if spec.limit and spec.limit.degree and spec.method == "auto" and offer.cells > 1:
        single = "; `method: factor` gives a single polynomial" * (target.variables == 1)
        note(f"the model is piecewise: {offer.cells:,} polynomials, none above degree {offer.degree}{single}")
    if target.is_polynomial and spec.outside == "extrapolate" and offer.degree < degree_of(target):
        note(f"a polynomial of degree {offer.degree} stands in for the target; beyond the domain the two part ways")
    return Proved(found.attempt, target)


def _sizes_from(least: float) -> list[int]:
    return [math.ceil(least * more) for more in (1, 1.05, 1.25, 2)]


def _unmet(target: Target, search: _Search, closest: _Found | None) -> UnmetError:
    """The figures in the hint come from searches that differ from a build's, so some larger ones follow each."""
    announce("searching for what would fit")
    limit, mends = search.limit, list[str]()
    goal = target if has_tolerance(target.spec) else _loosened(target, _loosest(target))
    if limit.bytes and (found := replace(search, limit=replace(limit, bytes=None)).smallest(goal)):
        mends += [f"raise bytes to {size}" for size in _sizes_from(found.offer.bytes)]
    if limit.degree and (found := search.least_degree(goal)):
        mends += [f"raise degree to {found.offer.degree + more}" for more in (0, 1, 2)]
    if not mends and limit.bytes and limit.degree and (found := replace(search, limit=Limit()).smallest(goal)):
        mends += [
            f"raise bytes to {size} and degree to {found.offer.degree}" for size in _sizes_from(found.offer.bytes)
        ]
    mends = mends or ["build without the limit"]
    if closest and has_tolerance(target.spec) and (tolerance := closest.target.spec.tolerance):
        mends += [hints.loosening(tolerance, more) for more in (1, 1.1, 1.5)]
    mends += ["use method: auto"] * (search.method != "auto" and not limit.degree)
    mends += ["use --lowering fast, which stores no dense matrices"] * bool(search.lowering == "layers" and limit.bytes)
    within = " and ".join(
        [f"{limit.bytes} bytes"] * bool(limit.bytes) + [f"degree {limit.degree}"] * bool(limit.degree)
    )
    cause = f"no model was found within {within}" + " that meets the tolerance" * has_tolerance(target.spec)
    figures = {"bound": closest.attempt.proof.bound} if closest else {}
    cause += (
        f": the best bound reached within the limit is {float(_rounded_up(figures['bound'])):.3g}" if closest else ""
    )
    return UnmetError(cause, target.spec.place("limit"), "; or ".join(mends), **figures)
