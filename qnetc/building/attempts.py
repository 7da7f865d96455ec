"""One candidate's way to a model: lowering, proof, a real run, and the record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import starmap, zip_longest
from typing import NamedTuple

import numpy as np
import onnx

from qnetc.artifact.model import Model
from qnetc.artifact.record import Record
from qnetc.artifact.report import Report, Terms, has_tolerance, judged_aim
from qnetc.artifact.size import constant_bytes
from qnetc.backends.machines import machine_for
from qnetc.backends.onnx import Guard, Lowered, simplify
from qnetc.backends.onnx.casts import with_edge_casts
from qnetc.building.advice import hints
from qnetc.core.check import Graph, Hint, Proof
from qnetc.core.notes import warn
from qnetc.core.numerics.formats import EDGE_FORMATS
from qnetc.core.targets import Allowance
from qnetc.core.targets.rounded_radial import summation_error
from qnetc.errors import UndecidedError
from qnetc.runtime.observe import observe
from qnetc.runtime.others import open_runner
from qnetc.runtime.sessions import optimized_model
from qnetc.runtime.whole_line import observe_all
from qnetc.search import prove
from qnetc.synthesis.methods.candidate import Candidate
from qnetc.synthesis.network import Layered, Network, evaluate
from qnetc.synthesis.network.layered import Counts
from qnetc.targets import Target


@dataclass(frozen=True, eq=False)
class Attempt:
    candidate: Candidate
    networks: tuple[Network, ...]  # one for each stretch
    model: onnx.ModelProto
    hints: tuple[Hint, ...]
    proof: Proof


class Proved(NamedTuple):
    attempt: Attempt
    target: Target  # that it is proved to meet: without a tolerance, its allowance may be looser than the aim


def _lowered(networks: Sequence[Network], target: Target, lowering: str) -> Lowered:
    if target.spec.outside == "ieee":
        ends = ((stretch.domain.low.item(), stretch.domain.high.item()) for stretch in target.stretches)
        stretches = [(network, *own) for network, own in zip(networks, ends, strict=True)]
        return machine_for(lowering).lower_stretches(stretches, [(r.low, r.high, r.value) for r in target.special])
    low, high = target.domain.low[:, 0].tolist(), target.domain.high[:, 0].tolist()
    guard = Guard(target.spec.outside, low, high, target.is_radial, _accepted(target, low, high))
    return machine_for(lowering).lower(networks[0], guard)


def _accepted(target: Target, low: list[float], high: list[float]) -> tuple[list[float], list[float]] | None:
    """The ends past which an input gives NaN. An end as the user wrote it must not, even if it rounds outward."""
    if target.is_radial:
        margin = 2 * summation_error(target.format, target.width + 4)
        return [low[0] * (1 - margin)], [high[0] * (1 + margin)]
    if not (target.spec.half or target.spec.smoothness):  # an end is its nearest float, if the target has a value there
        return None
    edge = EDGE_FORMATS[target.spec.edge_dtype]
    first, last = np.array([[edge.nearest(end) for end in interval] for interval in target.intervals]).T
    return np.minimum(low, first).tolist(), np.maximum(high, last).tolist()


def emitted(networks: Sequence[Network], target: Target, lowering: str) -> Lowered:
    """Of one simplified network for each stretch."""
    with np.errstate(all="ignore"):
        lowered = _lowered(networks, target, lowering)
    return replace(lowered, model=with_edge_casts(lowered.model, target.spec.half))


def misfit(candidate: Candidate, target: Target) -> float:
    """The error on samples, over what is allowed."""
    return observe(partial(evaluate, candidate.network), target, 1024).ratio


def joined(parts: Sequence[Candidate], target: Target, lowering: str) -> Attempt:
    """Of one candidate for each stretch."""
    degrees = [part.degree for part in parts if part.degree is not None]
    whole = replace(parts[0], degree=max(degrees, default=None), notes=tuple(n for part in parts for n in part.notes))
    return attempted(whole, target, lowering, [part.network for part in parts[1:]])


def attempted(candidate: Candidate, target: Target, lowering: str, others: Sequence[Network] = ()) -> Attempt:
    """`others` are for the stretches after the first."""
    networks = tuple(map(simplify, (candidate.network, *others)))
    lowered = emitted(networks, target, lowering)
    where = lowered.marked
    digests = target.superposition.decomposition.digests if target.superposition and networks[0].hints else []
    hints = tuple(
        Hint(stage, where[own.argument], tuple(where[s] for s in own.results), tuple(starmap(Allowance, own.aims)))
        for stage, own in zip(digests, networks[0].hints, strict=True)
    )
    graph = Graph.of(lowered.model, optimized_model(lowered.model))
    return Attempt(candidate, networks, lowered.model, hints, prove(graph, target, hints))


def _side_by_side(a: Counts, b: Counts) -> Counts:
    widths = tuple(map(sum, zip_longest(a.widths, b.widths, fillvalue=0)))
    return Counts(widths, a.weights + b.weights)


def certified(proved: Proved, aim: Allowance, lowering: str, runtime: str) -> Model:
    """The aim counts only if the spec has no tolerance."""
    attempt, target = proved
    proof, candidate = attempt.proof, attempt.candidate
    seen = observe_all(open_runner(attempt.model, runtime, threads=1), target, 4096)
    if seen.certain > proof.bound or seen.witness:
        cause = f"{runtime} is {seen.error:.3g} off at {seen.worst_input}, beyond the proved bound of {proof.bound:.3g}"
        raise UndecidedError(cause, hint="this machine's arithmetic breaks the proof's assumptions, or qnetc has a bug")
    with np.errstate(all="ignore"):
        counts = reduce(_side_by_side, (Layered(network).counts() for network in attempt.networks))
    certificate = {
        "bound": proof.bound,
        "tolerance_used": proof.ratio,
        "against": hints.against(target),
        "assumes": proof.assumes,
        "method": candidate.method,
        "degree": candidate.degree,
        **{key: getattr(counts, key) for key in ("depth", "width", "neurons", "weights")},
    }
    record = Record(target.spec, lowering, target.allowance, attempt.hints, certificate, candidate.notes, counts.widths)
    record = replace(record, verdict=target.best_verdict, rewrites=target.guide.rewrites)
    for guess in () if target.spec.stand_in else target.guesses:
        warn(f"the bound is measured, not proved: {guess}")
    record = record if has_tolerance(target.spec) else replace(record, aim=aim)
    attempt.model.graph.name = target.spec.name
    record.write(attempt.model)
    report = Report(record.verdict, target.spec.name, observed=seen.error, worst_input=seen.worst_input, **certificate)
    report = replace(report, aim=judged_aim(target.spec, aim, target.allowance, proof.bound, proof.ratio))
    return Model(
        attempt.model,
        replace(report, constant_bytes=constant_bytes(attempt.model), _terms=Terms.of(target.spec, target.allowance)),
    )
