"""One candidate's way to a model: lowering, proof, a real run, and the record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import groupby, starmap, zip_longest
from typing import Any, NamedTuple

import numpy as np
import onnx

from qnetc.artifact.model import Model
from qnetc.artifact.record import Record
from qnetc.artifact.report import Report, Terms, has_tolerance, judged_aim
from qnetc.artifact.size import size_of
from qnetc.backends.machines import machine_for
from qnetc.backends.onnx import Guard, Lowered, simplify
from qnetc.backends.onnx.casts import with_edge_casts
from qnetc.backends.onnx.stretches import ReducedStretch, Stretch
from qnetc.building.advice import hints
from qnetc.core.check import Graph, Hint, Proof
from qnetc.core.notes import warn
from qnetc.core.numerics.formats import EDGE_FORMATS
from qnetc.core.targets import Allowance
from qnetc.core.targets.rounded_radial import summation_error
from qnetc.core.targets.special import SpecialRun
from qnetc.errors import UndecidedError
from qnetc.runtime.observe import observe
from qnetc.runtime.others import open_runner
from qnetc.runtime.sessions import optimized_model
from qnetc.runtime.whole_line import observe_all
from qnetc.search import prove
from qnetc.synthesis.methods.candidate import Candidate, interval
from qnetc.synthesis.methods.reduced import reducer_of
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


class Outline(NamedTuple):
    """What a record says of how its model was made. An integer model has no neurons to count."""

    method: str
    degree: int | None
    notes: tuple[str, ...]
    counts: Counts | None = None
    hints: tuple[Hint, ...] = ()


class Proved(NamedTuple):
    attempt: Attempt
    target: Target  # that it is proved to meet: without a tolerance, its allowance may be looser than the aim


def _lowered(networks: Sequence[Network], target: Target, lowering: str) -> Lowered:
    if target.spec.outside == "ieee":
        return machine_for(lowering).lower_stretches(list(_stretches(networks, target)), _runs(target.special))
    low, high = target.domain.low[:, 0].tolist(), target.domain.high[:, 0].tolist()
    guard = Guard(target.spec.outside, low, high, target.is_radial, _accepted(target, low, high))
    return machine_for(lowering).lower(networks[0], guard)


def _stretches(networks: Sequence[Network], target: Target) -> Iterator[Stretch | ReducedStretch]:
    for reduced, pairs in groupby(zip(networks, target.stretches, strict=True), lambda pair: pair[1].reduced):
        own = [Stretch(network, *interval(stretch, stretch.variables - 1)) for network, stretch in pairs]
        if reduced:
            runs = _runs(reduced.runs if target.reduced_parts else ())  # a lone stretch is proved without them
            yield ReducedStretch(reducer_of(reduced), reduced.low, reduced.high, own, runs)
        else:
            yield from own


def _runs(runs: Sequence[SpecialRun]) -> list[tuple[float, float, float]]:
    return [(run.low, run.high, run.value) for run in runs]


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
    network, reduced = candidate.network, target.reduced

    def run(x: np.ndarray) -> np.ndarray:
        return evaluate(network, reduced.variables(x[:, 0]).T.astype(x.dtype) if reduced else x)

    return observe(run, target, 1024).ratio


def joined(parts: Sequence[Candidate], target: Target, lowering: str) -> Attempt:
    """Of one candidate for each stretch."""
    distinct = dict.fromkeys(parts)
    degrees = [part.degree for part in parts if part.degree is not None]
    method = next(part for part, own in zip(parts, target.stretches, strict=True) if not own.reduced).method
    whole = replace(
        parts[0],
        method=method,
        degree=max(degrees, default=None),
        notes=tuple(n for part in distinct for n in part.notes),
    )
    return attempted(whole, target, lowering, [part.network for part in parts[1:]])


def attempted(candidate: Candidate, target: Target, lowering: str, others: Sequence[Network] = ()) -> Attempt:
    """`others` are for the stretches after the first."""
    simplified = cache(simplify)  # stretches that share a network go on doing so
    networks = tuple(map(simplified, (candidate.network, *others)))
    lowered = emitted(networks, target, lowering)
    hints = tuple(
        Hint(stage, where[own.argument], tuple(where[s] for s in own.results), tuple(starmap(Allowance, own.aims)))
        for network, stretch, where in zip(networks, target.stretches, lowered.marked, strict=True)
        for stage, own in zip(stretch.stage_names if network.hints else (), network.hints, strict=True)
    )
    graph = Graph.of(lowered.model, optimized_model(lowered.model))
    return Attempt(candidate, networks, lowered.model, hints, prove(graph, target, hints))


def _side_by_side(a: Counts, b: Counts) -> Counts:
    widths = tuple(map(sum, zip_longest(a.widths, b.widths, fillvalue=0)))
    return Counts(widths, a.weights + b.weights)


def certified(proved: Proved, aim: Allowance, lowering: str, runtime: str) -> Model:
    """The aim counts only if the spec has no tolerance."""
    attempt, target = proved
    with np.errstate(all="ignore"):
        counts = reduce(_side_by_side, (Layered(network).counts() for network in dict.fromkeys(attempt.networks)))
    outline = Outline(
        attempt.candidate.method, attempt.candidate.degree, attempt.candidate.notes, counts, attempt.hints
    )
    return checked_model(attempt.model, attempt.proof, outline, target, aim, lowering, runtime)


def checked_model(
    model: onnx.ModelProto, proof: Proof, outline: Outline, target: Target, aim: Allowance, lowering: str, runtime: str
) -> Model:
    """A proved graph with its record, once a real run has stayed within the bound."""
    counts = outline.counts
    provider = "cuda" if (lowering, runtime) == ("cuda", "native") else "cpu"
    seen = observe_all(open_runner(model, runtime, provider, threads=1), target, 4096)
    if seen.certain > proof.bound or seen.witness:
        cause = f"{runtime} is {seen.error:.3g} off at {seen.worst_input}, beyond the proved bound of {proof.bound:.3g}"
        raise UndecidedError(cause, hint="this machine's arithmetic breaks the proof's assumptions, or qnetc has a bug")
    certificate: dict[str, Any] = {
        "bound": proof.bound,
        "tolerance_used": proof.ratio,
        "against": hints.against(target),
        "assumes": proof.assumes,
        "method": outline.method,
        "degree": outline.degree,
        **{key: getattr(counts, key, None) for key in ("depth", "width", "neurons", "weights")},
    }
    layers = counts.widths if counts else ()
    record = Record(target.spec, lowering, target.allowance, outline.hints, certificate, outline.notes, layers)
    record = replace(record, verdict=target.best_verdict, rewrites=target.guide.rewrites)
    for guess in () if target.spec.stand_in else target.guesses:
        warn(f"the bound is measured, not proved: {guess}")
    record = record if has_tolerance(target.spec) else replace(record, aim=aim)
    model.graph.name = target.spec.name
    record.write(model)
    report = Report(record.verdict, target.spec.name, observed=seen.error, worst_input=seen.worst_input, **certificate)
    report = replace(report, aim=judged_aim(target.spec, aim, target.allowance, proof.bound, proof.ratio))
    size, terms = size_of(model, lowering), Terms.of(target.spec, target.allowance)
    return Model(model, replace(report, constant_bytes=size.constant_bytes, _terms=terms, _graph=size))
