"""The networks that stay within a limit, as measured on the graphs that they give. Nothing is proved here."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice

from qnetc.artifact.size import constant_bytes
from qnetc.backends.machines import machine_for
from qnetc.backends.onnx import simplify
from qnetc.building.aims import PRECISE_METHODS
from qnetc.building.attempts import emitted, misfit
from qnetc.core.spec import Limit, Tolerance
from qnetc.errors import InputError, UnmetError
from qnetc.synthesis.choice import candidates
from qnetc.synthesis.methods.candidate import Candidate
from qnetc.synthesis.network import Bank, Network
from qnetc.synthesis.network.degree import highest_degree
from qnetc.targets import Target

RETRIES, MOST_PROOFS = 3, 4  # shares of the tolerance, and offers for each
_MOST_CAPS = 12


@dataclass(frozen=True, eq=False)
class Offer:
    """A candidate for each stretch of the target."""

    parts: Sequence[Candidate]
    stretches: Sequence[Target]
    target: Target
    lowering: str

    @cached_property
    def _networks(self) -> list[Network]:
        return [simplify(part.network) for part in self.parts]

    @cached_property
    def bytes(self) -> float:
        """Infinite if the lowering refuses so large a network."""
        with suppress(InputError):
            return constant_bytes(emitted(self._networks, self.target, self.lowering).model)
        return math.inf

    @cached_property
    def degree(self) -> int:
        return max(highest_degree(network, self.target.is_radial) for network in self._networks)

    @property
    def cells(self) -> int:
        banks = [node for network in self._networks for node in network.nodes if isinstance(node, Bank)]
        return sum(math.prod(map(len, bank.partitions)) for bank in banks)

    @cached_property
    def misfit(self) -> float:
        return max(misfit(part, stretch) for part, stretch in zip(self.parts, self.stretches, strict=True))

    @property
    def is_plausible(self) -> bool:
        return self.misfit <= 1

    def fits(self, limit: Limit) -> bool:
        return self.degree <= (limit.degree or math.inf) and self.bytes <= (limit.bytes or 2**63)


def _roughly_loosened(target: Target, factor: float) -> Target:
    """With the enclosure that it has. Ulps are read from the spec, so that is scaled too."""
    other = target.with_allowance(target.allowance.scaled(factor))
    if tolerance := target.spec.tolerance:
        other.spec = replace(
            target.spec, tolerance=Tolerance(*(part * Fraction(factor) for part in astuple(tolerance)))
        )
    return other


class Offers:
    """For the target's allowance times `looser`."""

    def __init__(self, target: Target, method: str, lowering: str, limit: Limit, looser: float = 1) -> None:
        self._target, self._method, self._lowering, self._limit = target, method, lowering, limit
        self._stretches = [_roughly_loosened(own, looser) for own in target.stretches]
        self._machine = machine_for(lowering).limited(limit.bytes or math.inf, limit.degree or math.inf)

    def usual(self) -> Iterator[Offer]:
        """What a build without a limit would try first, if that fits: nothing is faster."""
        made = [candidates(own, self._method, machine_for(self._lowering)) for own in self._stretches]
        with suppress(InputError, UnmetError, StopIteration):
            if self._method in PRECISE_METHODS and self._is_good(offer := self._offer([next(own) for own in made])):
                yield offer

    def by_size(self, retry: int = 0) -> Iterator[Offer]:
        """The smallest of each kind. If all that fit miss on samples, a smaller share of the tolerance is spent."""
        fitting = sorted((own for own in self._at(0, retry) if own.fits(self._limit)), key=lambda own: own.bytes)
        yield from (own for own in fitting if own.is_plausible)
        if retry + 1 < RETRIES and any(own.cells for own in fitting) and not any(own.is_plausible for own in fitting):
            yield from self.by_size(retry + 1)

    def smallest(self, retry: int = 0) -> Offer | None:
        return next(self.by_size(retry), None)

    def fastest(self, retry: int) -> Iterator[Offer]:
        """The cap on each bank comes down until the whole fits. Then follow the smallest, which may prove better."""
        if not (smallest := list(self.by_size(retry))):
            return
        cap = self._machine.most_bytes
        for _ in range(_MOST_CAPS if self._method in PRECISE_METHODS else 0):
            offers = self._at(cap, retry)
            if any(map(self._is_good, offers)):
                yield from islice(filter(self._is_good, offers), MOST_PROOFS)
                break
            sizes = [offer.bytes for offer in offers if offer.bytes > self._machine.most_bytes]
            if not sizes:
                break
            cap *= min(self._machine.most_bytes / min(sizes), 0.96)
        yield from smallest[:MOST_PROOFS]

    def _is_good(self, offer: Offer) -> bool:
        return offer.fits(self._limit) and offer.is_plausible

    def _offer(self, parts: Sequence[Candidate]) -> Offer:
        return Offer(parts, self._stretches, self._target, self._lowering)

    def _at(self, cap: float, retry: int) -> list[Offer]:
        """The k-th takes each stretch's k-th candidate."""
        machine, found = replace(self._machine, cap=cap, retry=retry), list[list[Candidate]]()
        for stretch in self._stretches:
            made = candidates(stretch, self._method, machine)
            found.append([])
            with suppress(InputError, UnmetError):  # a method's own limit on size
                found[-1].extend(made)
        count = max(map(len, found)) * all(found)
        return [self._offer([own[min(k, len(own) - 1)] for own in found]) for k in range(count)]
