"""The stages of a build: target, candidates, lowering, proof. A model exists only once it is proved."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice

from threadpoolctl import threadpool_limits

from qnetc.artifact.model import Model
from qnetc.backends.onnx import costs_for
from qnetc.commands import advice
from qnetc.commands.aims import local_aims
from qnetc.commands.attempts import Attempt, attempted, certified, joined, misfit
from qnetc.commands.callables.accuracy import can_serve, within_noise
from qnetc.commands.callables.measuring import build_measured
from qnetc.commands.known_values import require_known_values
from qnetc.commands.limited import compile_within_limit, try_within_limit
from qnetc.commands.table_notes import note_tables
from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec import Spec
from qnetc.core.targets import Allowance, Target
from qnetc.core.targets.target import DEFAULT_AIM
from qnetc.errors import InputError, UnmetError
from qnetc.synthesis.methods import Candidate, candidates

_LARGE_BYTES = 100_000


def compile_spec(spec: Spec, lowering: str, runtime: str = "onnxruntime") -> Model:
    """The proved model is also run, in `runtime`."""
    if spec.callables:
        return build_measured(spec, lambda sampled: compile_spec(sampled, lowering, runtime), runtime)
    announce("enclosing the target")
    model = (_compile_for_every_float if spec.outside == "ieee" else _compile_on_domain)(spec, lowering, runtime)
    if not spec.limit and (size := model.report.constant_bytes or 0) > _LARGE_BYTES:
        note(f"{spec.name} has {size:,} bytes of constants; a spec with `limit: {{bytes: N}}` trades speed for size")
    return model


def _compile_on_domain(spec: Spec, lowering: str, runtime: str) -> Model:
    target = within_noise(Target(spec))
    require_known_values(target)
    note_tables(target, lowering)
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
            model = (try_within_limit if spec.limit else compile_target)(target, spec.method, lowering, runtime)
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
            if not can_serve(target := Target(spec, aim)):
                continue
            if spec.limit:
                if model := try_within_limit(target, spec.method, lowering, runtime):
                    return model
                continue
            with threadpool_limits(1):
                candidate = _first_plausible(target, lowering, tried)
                attempt = candidate and attempted(candidate, target, lowering)
        except (InputError, UnmetError):  # a limit on size, which the plain aim may well keep
            continue
        if attempt and attempt.proof.holds:
            return certified(attempt, target, lowering, runtime)
    return None


def _first_plausible(target: Target, lowering: str, tried: list[Candidate]) -> Candidate | None:
    """One that passes on samples. The exact forms of a polynomial differ in their rounding, but fits do not."""
    networks = candidates(target, target.spec.method, costs_for(lowering))
    for candidate in islice(networks, None if target.is_polynomial else 2 if target.spec.grid else 1):
        tried.append(candidate)
        if misfit(candidate, target) <= 1:
            return candidate
    return None


def compile_target(
    target: Target, method: str, lowering: str, runtime: str = "onnxruntime", first: Iterable[Candidate] = ()
) -> Model:
    _require_guards(target.spec, lowering)
    if target.spec.limit:
        return compile_within_limit(target, method, lowering, runtime)
    proved = [_proved(stretch, method, lowering, first) for stretch in target.stretches]
    if len(proved) == 1:
        return certified(*proved[0], lowering, runtime)
    whole = joined([attempt.candidate for attempt, _ in proved], target, lowering)
    if not whole.proof.holds:
        raise advice.unmet(target, method, whole.proof)
    return certified(whole, target, lowering, runtime)


def _proved(target: Target, method: str, lowering: str, first: Iterable[Candidate]) -> tuple[Attempt, Target]:
    """With the target that it meets: one without a tolerance may have had to aim lower."""
    networks = chain(first, candidates(target, method, costs_for(lowering)))
    advice.require_reachable(target)
    announce("constructing the network")
    with threadpool_limits(1):  # the fitters' linear algebra then gives the same bytes on any number of cores
        best = _first_proved(networks, target, lowering)
    if best and not best.proof.holds and target.spec.tolerance is None and math.isfinite(best.proof.bound):
        target = target.with_allowance(Allowance(float(f"{best.proof.bound * 1.06:.2g}")))  # the aim was only an aim
        best = attempted(best.candidate, target, lowering)
    if best is None or not best.proof.holds:
        raise advice.unmet(target, method, best.proof if best else None)
    return best, target


def _first_proved(networks: Iterable[Candidate], target: Target, lowering: str) -> Attempt | None:
    """Or else the best attempt. A candidate that fails on samples is spared the proof, unless it is the best."""
    attempts, rejected = [], []
    for candidate in networks:
        if (ratio := misfit(candidate, target)) > 1:
            rejected.append((ratio, candidate))
            continue
        attempts.append(attempted(candidate, target, lowering))
        if attempts[-1].proof.holds:
            return attempts[-1]
    if rejected and not any(math.isfinite(attempt.proof.ratio) for attempt in attempts):
        attempts.append(attempted(min(rejected, key=lambda pair: pair[0])[1], target, lowering))
    return min(attempts, key=lambda attempt: (attempt.proof.ratio, attempt.proof.bound), default=None)
