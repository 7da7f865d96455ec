"""The stages of a build: target, candidates, lowering, proof. A model exists only once it is proved."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, islice, zip_longest

import numpy as np
import onnx
from threadpoolctl import threadpool_limits

from qnetc.artifact.model import Model
from qnetc.artifact.record import Record
from qnetc.artifact.report import Report, Terms
from qnetc.backends.onnx import LOWERINGS, Guard, Lowered, costs_for, lower_stretches, simplify
from qnetc.backends.onnx.casts import with_edge_casts
from qnetc.commands import advice
from qnetc.commands.aims import local_aims
from qnetc.commands.known_values import require_known_values
from qnetc.commands.swings import note_swings
from qnetc.core.check import Graph, Hint, Proof
from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec import Spec
from qnetc.core.targets import Allowance, Target
from qnetc.core.targets.rounded_radial import summation_error
from qnetc.core.targets.target import DEFAULT_AIM
from qnetc.errors import InputError, UndecidedError, UnmetError
from qnetc.runtime.observe import observe
from qnetc.runtime.others import open_runner
from qnetc.runtime.sessions import optimized_model
from qnetc.runtime.whole_line import observe_all
from qnetc.search import prove
from qnetc.synthesis.methods import Candidate, candidates
from qnetc.synthesis.network import Layered, Network, evaluate
from qnetc.synthesis.network.layered import Counts


@dataclass(frozen=True, eq=False)
class _Attempt:
    candidate: Candidate
    networks: tuple[Network, ...]  # one for each stretch
    model: onnx.ModelProto
    hints: tuple[Hint, ...]
    proof: Proof


def compile_spec(spec: Spec, lowering: str, runtime: str = "onnxruntime") -> Model:
    """The proved model is also run, in `runtime`."""
    announce("enclosing the target")
    if spec.outside == "ieee":
        return _compile_for_every_float(spec, lowering, runtime)
    target = Target(spec)
    require_known_values(target)
    note_swings(target)
    if spec.grid and spec.outside == "extrapolate" and spec.method not in ("auto", "cells"):
        note(f"method {spec.method} does not continue the table's end pieces beyond the domain; method: cells does")
    aims, tried = local_aims(target), list[Candidate]()
    if model := _compile_to_local_size(spec, aims, lowering, runtime, tried):
        return model
    # A table's own cells are as close as its rounding allows, even where that could not be proved.
    model = compile_target(target, spec.method, lowering, runtime, tried[:1] if spec.grid else ())
    if aims:
        note(
            "the target spans decades, but no bound relative to its local size was reached, so its small values may "
            "have no correct digit; give a tolerance with abs and rel, or narrow the domain"
        )
    return model


def _compile_for_every_float(spec: Spec, lowering: str, runtime: str) -> Model:
    """Without a tolerance, the aim is relative, unless that is out of reach, as at a zero that is no float."""
    _require_guards(spec, lowering)
    model = None
    if spec.tolerance is None:
        with suppress(InputError, UnmetError):
            target = Target(spec, Allowance(0, DEFAULT_AIM[spec.dtype]))
            model = compile_target(target, spec.method, lowering, runtime)
    target = target if model else Target(spec)
    require_known_values(target)
    try:
        model = model or compile_target(target, spec.method, lowering, runtime)
    except UnmetError as error:
        if not target.allowance.relative and any(math.isinf(run.value) for run in target.special):
            error.hint = "the target grows without bound: add a relative part, as in tolerance: {abs: 1e-6, rel: 1e-6}"
        raise
    for remark in target.remarks:
        note(remark)
    return model


def _require_guards(spec: Spec, lowering: str) -> None:
    if spec.outside == "ieee" and lowering == "layers":
        cause = "`outside: ieee` needs guards, which dense layers cannot hold"
        raise InputError(cause, spec.place("outside"), "use --lowering fast or kernel")


def _compile_to_local_size(
    spec: Spec, aims: list[Allowance], lowering: str, runtime: str, tried: list[Candidate]
) -> Model | None:
    """To the first aim that is reached. Each gets one proof at most; `tried` gains the networks that were made."""
    for aim in aims:
        announce("aiming at the target's local size")
        try:
            target = Target(spec, aim)
            with threadpool_limits(1):
                candidate = _first_plausible(target, lowering, tried)
                attempt = candidate and _attempt(candidate, target, lowering)
        except (InputError, UnmetError):  # a limit on size, which the plain aim may well keep
            continue
        if attempt and attempt.proof.holds:
            return _certified(attempt, target, lowering, runtime)
    return None


def _first_plausible(target: Target, lowering: str, tried: list[Candidate]) -> Candidate | None:
    """One that passes on samples. The exact forms of a polynomial differ in their rounding, but fits do not."""
    networks = candidates(target, target.spec.method, costs_for(lowering))
    for candidate in islice(networks, None if target.is_polynomial else 2 if target.spec.grid else 1):
        tried.append(candidate)
        if observe(partial(evaluate, candidate.network), target, 1024).ratio <= 1:
            return candidate
    return None


def compile_target(
    target: Target, method: str, lowering: str, runtime: str = "onnxruntime", first: Iterable[Candidate] = ()
) -> Model:
    _require_guards(target.spec, lowering)
    proved = [_proved(stretch, method, lowering, first) for stretch in target.stretches]
    if len(proved) == 1:
        return _certified(*proved[0], lowering, runtime)
    parts = [attempt.candidate for attempt, _ in proved]
    degrees = [part.degree for part in parts if part.degree is not None]
    whole = replace(parts[0], degree=max(degrees, default=None), notes=tuple(n for part in parts for n in part.notes))
    joined = _attempt(whole, target, lowering, [part.network for part in parts[1:]])
    if not joined.proof.holds:
        raise advice.unmet(target, method, joined.proof)
    return _certified(joined, target, lowering, runtime)


def _proved(target: Target, method: str, lowering: str, first: Iterable[Candidate]) -> tuple[_Attempt, Target]:
    """With the target that it meets: one without a tolerance may have had to aim lower."""
    networks = chain(first, candidates(target, method, costs_for(lowering)))
    advice.require_reachable(target)
    announce("constructing the network")
    with threadpool_limits(1):  # the fitters' linear algebra then gives the same bytes on any number of cores
        best = _first_proved(networks, target, lowering)
    if best and not best.proof.holds and target.spec.tolerance is None and math.isfinite(best.proof.bound):
        target = target.with_allowance(Allowance(float(f"{best.proof.bound * 1.06:.2g}")))  # the aim was only an aim
        best = _attempt(best.candidate, target, lowering)
    if best is None or not best.proof.holds:
        raise advice.unmet(target, method, best.proof if best else None)
    return best, target


def _first_proved(networks: Iterable[Candidate], target: Target, lowering: str) -> _Attempt | None:
    """Or else the best attempt. A candidate that fails on samples is spared the proof, unless it is the best."""
    attempts, rejected = [], []
    for candidate in networks:
        if (ratio := observe(partial(evaluate, candidate.network), target, 1024).ratio) > 1:
            rejected.append((ratio, candidate))
            continue
        attempts.append(_attempt(candidate, target, lowering))
        if attempts[-1].proof.holds:
            return attempts[-1]
    if rejected and not any(math.isfinite(attempt.proof.ratio) for attempt in attempts):
        attempts.append(_attempt(min(rejected, key=lambda pair: pair[0])[1], target, lowering))
    return min(attempts, key=lambda attempt: (attempt.proof.ratio, attempt.proof.bound), default=None)


def _lowered(networks: Sequence[Network], target: Target, lowering: str) -> Lowered:
    if target.spec.outside == "ieee":
        ends = ((stretch.domain.low.item(), stretch.domain.high.item()) for stretch in target.stretches)
        stretches = [(network, *own) for network, own in zip(networks, ends, strict=True)]
        return lower_stretches(stretches, [(r.low, r.high, r.value) for r in target.special], lowering == "kernel")
    margin = 2 * summation_error(target.format, target.width + 4) if target.is_radial else None
    guard = Guard(target.spec.outside, target.domain.low[:, 0].tolist(), target.domain.high[:, 0].tolist(), margin)
    return LOWERINGS[lowering](networks[0], guard)


def _attempt(candidate: Candidate, target: Target, lowering: str, others: Sequence[Network] = ()) -> _Attempt:
    """`others` are for the stretches after the first."""
    networks = tuple(map(simplify, (candidate.network, *others)))
    with np.errstate(all="ignore"):
        lowered = _lowered(networks, target, lowering)
    lowered = replace(lowered, model=with_edge_casts(lowered.model, target.spec.half))
    where = lowered.marked
    hints = tuple(
        Hint(where[hint.argument], tuple(where[s] for s in hint.results), tuple(Allowance(*aim) for aim in hint.aims))
        for hint in networks[0].hints
    )
    graph = Graph.of(lowered.model, optimized_model(lowered.model))
    return _Attempt(candidate, networks, lowered.model, hints, prove(graph, target, hints))


def _side_by_side(a: Counts, b: Counts) -> Counts:
    widths = tuple(map(sum, zip_longest(a.widths, b.widths, fillvalue=0)))
    return Counts(widths, a.weights + b.weights)


def _certified(attempt: _Attempt, target: Target, lowering: str, runtime: str) -> Model:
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
        "against": advice.against(target),
        "assumes": proof.assumes,
        "method": candidate.method,
        "degree": candidate.degree,
        **{key: getattr(counts, key) for key in ("depth", "width", "neurons", "weights")},
    }
    record = Record(target.spec, lowering, target.allowance, attempt.hints, certificate, candidate.notes, counts.widths)
    attempt.model.graph.name = target.spec.name
    record.write(attempt.model)
    report = Report("proved", target.spec.name, observed=seen.error, worst_input=seen.worst_input, **certificate)
    return Model(attempt.model, replace(report, _terms=Terms.of(target.spec, target.allowance)))
