"""The stages of a build: target, candidates, lowering, proof. A model exists only once it is proved."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice

from threadpoolctl import threadpool_limits

from qnetc.artifact.model import Model
from qnetc.artifact.record import require_record
from qnetc.artifact.report import Report, written_aim, written_bound
from qnetc.backends.machines import machine_for
from qnetc.building.advice import hints, obstacles
from qnetc.building.advice.table_notes import note_tables
from qnetc.building.aims import local_aims
from qnetc.building.attempts import Attempt, Proved, attempted, certified, joined, misfit
from qnetc.building.integers import build_integers
from qnetc.building.known_values import require_known_values
from qnetc.building.limited import prove_within_limit, try_within_limit
from qnetc.building.twins import candidate_for_each
from qnetc.callables.accuracy import can_serve, within_noise
from qnetc.callables.measuring import build_measured
from qnetc.core.notes import note, warn
from qnetc.core.progress import Meter, announce, metered_by
from qnetc.core.spec import Spec
from qnetc.core.spec.schema import THIN_PLATE
from qnetc.core.targets import Allowance
from qnetc.core.targets.guide import REWRITES
from qnetc.core.targets.target import DEFAULT_AIM
from qnetc.errors import InputError, QnetcError, UnmetError
from qnetc.synthesis.choice import candidates
from qnetc.synthesis.methods.candidate import Candidate
from qnetc.targets import Target

_LARGE_BYTES = 100_000
_FAR_FROM_AIM = 1000


def compile_spec(spec: Spec, lowering: str, runtime: str = "onnxruntime", tries_hints: bool = True) -> Model:
    """The proved model is also run, in `runtime`. The hint of a refusal offers only changes that were tried."""
    meter = Meter()
    try:
        with metered_by(meter):
            return _compile(spec, lowering, runtime)
    except QnetcError as error:
        if tries_hints:
            error.hint = hints.tried_hint(error, spec, lowering, _target_met, meter.spent)
        raise


def _target_met(spec: Spec, lowering: str) -> Target:
    """A build as a trial of a hint, which needs no real run, and no search for the cause of a failure."""
    if spec.callables or spec.integers:
        return Target(require_record(_compile(spec, lowering, "onnxruntime").onnx, spec.name).spec)
    if not (spec.limit and spec.tolerance):
        return _prove_spec(spec, lowering)[0].target
    _require_guards(spec, lowering)
    if not try_within_limit(target := Target(spec), spec.method, lowering):
        raise UnmetError("no model was found within the limit")
    return target


def _compile(spec: Spec, lowering: str, runtime: str) -> Model:
    if spec.callables:
        from qnetc.callables.traced import build_callable  # tracing loads SciPy

        build = build_measured if spec.interpolation == THIN_PLATE else build_callable  # it has no formula to trace
        return build(spec, lambda own: _compile(own, lowering, runtime), runtime)
    if spec.integers:
        model = build_integers(spec, lowering, runtime)
    else:
        model = certified(*_prove_spec(spec, lowering), lowering, runtime)
    _warn_of_a_missed_aim(model.report)
    if not spec.limit and (size := model.report.constant_bytes or 0) > _LARGE_BYTES:
        note(f"{spec.name} has {size:,} bytes of constants; a spec with `limit: {{bytes: N}}` trades speed for size")
    return model


def _warn_of_a_missed_aim(report: Report) -> None:
    if not report.aim or report.aim["met"] or report.bound is None:
        return
    reached = written_bound(report.bound, report.tolerance_used, report._terms)
    missed = f"{report.name} misses its aim of {written_aim(report.aim)}: the bound reached is {reached}"
    if report.aim["rel"] and not (report._terms and report._terms.relative):
        missed += "; the target spans decades, so its small values may have no correct digit"
    warn(missed)


def _prove_spec(spec: Spec, lowering: str) -> tuple[Proved, Allowance]:
    """With what was aimed at first, which stands in for the tolerance of a spec that has none."""
    announce("enclosing the target")
    return (_prove_for_every_float if spec.outside == "ieee" else _prove_on_domain)(spec, lowering)


def _prove_on_domain(spec: Spec, lowering: str) -> tuple[Proved, Allowance]:
    plain = Target(spec)
    target = within_noise(plain)
    require_known_values(target)
    note_tables(target, lowering)
    aims, tried = local_aims(target), list[Candidate]()
    proved = _prove_to_local_size(spec, aims, lowering, tried)
    # A table's own cells are as close as its rounding allows, even where that could not be proved.
    proved = proved or _prove_target(target, spec.method, lowering, tried[:1] if spec.grid else ())
    return proved, aims[0] if aims else plain.allowance


def _prove_for_every_float(spec: Spec, lowering: str) -> tuple[Proved, Allowance]:
    """Without a tolerance, the aim is relative, unless that is out of reach, as at a zero that is no float."""
    _require_guards(spec, lowering)
    proved, aim = None, Allowance(0, DEFAULT_AIM[spec.dtype])
    if spec.tolerance is None:
        with suppress(InputError, UnmetError):
            target = Target(spec, aim)
            aim = target.allowance  # which allows for underflow
            proved = (try_within_limit if spec.limit else _prove_target)(target, spec.method, lowering)
    target = target if proved else Target(spec)
    require_known_values(target)
    try:
        proved = proved or _prove_target(target, spec.method, lowering)
    except UnmetError:  # the roundings of a product of parts may be too much, where cells of their own would do
        if not any(part.period for part in target.reduced_parts):
            raise
        with suppress(InputError, UnmetError):
            plain = Target(spec, None, tuple(name for name in REWRITES if name != "periods"))
            proved, target = _prove_target(plain, spec.method, lowering), plain
        if not proved:
            raise
    for remark in target.remarks:
        note(remark)
    return proved, aim


def _require_guards(spec: Spec, lowering: str) -> None:
    if spec.outside == "ieee" and not machine_for(lowering).has("Where"):
        cause = "`outside: ieee` needs guards, which dense layers cannot hold"
        raise InputError(cause, spec.place("outside"), "use --lowering fast or kernel")


def _prove_to_local_size(spec: Spec, aims: list[Allowance], lowering: str, tried: list[Candidate]) -> Proved | None:
    """To the first aim that is reached. Each gets one proof at most; `tried` gains the networks that were made."""
    for aim in aims:
        announce("aiming at the target's local size")
        try:
            if not can_serve(target := Target(spec, aim)):
                continue
            if spec.limit:
                if proved := try_within_limit(target, spec.method, lowering):
                    return proved
                continue
            with threadpool_limits(1):
                candidate = _first_plausible(target, spec.method, lowering, tried)
                attempt = candidate and attempted(candidate, target, lowering)
        except (InputError, UnmetError):  # a limit on size, which the plain aim may well keep
            continue
        if attempt and attempt.proof.holds:
            return Proved(attempt, target)
    return None


def _first_plausible(target: Target, method: str, lowering: str, tried: list[Candidate]) -> Candidate | None:
    """One that passes on samples. The exact forms of a polynomial differ in their rounding, but fits do not."""
    networks = candidates(target, method, machine_for(lowering))
    for candidate in islice(networks, None if target.is_polynomial else 2 if target.spec.grid else 1):
        tried.append(candidate)
        if misfit(candidate, target) <= 1:
            return candidate
    return None


def compile_target(target: Target, method: str, lowering: str) -> Model:
    """By the given method, whatever the spec says. The hint of a refusal is only a draft."""
    return certified(_prove_target(target, method, lowering), target.allowance, lowering, "onnxruntime")


def _prove_target(target: Target, method: str, lowering: str, first: Iterable[Candidate] = ()) -> Proved:
    _require_guards(target.spec, lowering)
    if target.spec.limit:
        return prove_within_limit(target, method, lowering)
    if len(target.stretches) == 1:
        return _prove_stretch(target.stretches[0], method, lowering, first)

    def plausible(stretch: Target) -> Candidate:
        with threadpool_limits(1):
            return _first_plausible(stretch, method, lowering, []) or proved(stretch)

    def proved(stretch: Target) -> Candidate:
        return _prove_stretch(stretch, method, lowering, first).attempt.candidate

    # The first candidates mostly hold, and are then proved just once.
    whole = joined(candidate_for_each(target, plausible), target, lowering)
    whole = whole if whole.proof.holds else joined(candidate_for_each(target, proved), target, lowering)
    if not whole.proof.holds:
        raise obstacles.unmet(target, method, whole.proof)
    return Proved(whole, target)


def _prove_stretch(target: Target, method: str, lowering: str, first: Iterable[Candidate]) -> Proved:
    networks = chain(first, candidates(target, method, machine_for(lowering)))
    obstacles.require_reachable(target)
    announce("constructing the network")
    with threadpool_limits(1):  # the fitters' linear algebra then gives the same bytes on any number of cores
        best = _first_proved(networks, target, lowering)
    if best and not best.proof.holds and target.spec.tolerance is None and math.isfinite(best.proof.bound):
        target = target.with_allowance(Allowance(float(f"{best.proof.bound * 1.06:.2g}")))  # the aim was only an aim
        best = attempted(best.candidate, target, lowering)
    if best is None or not best.proof.holds:
        raise obstacles.unmet(target, method, best.proof if best else None)
    return Proved(best, target)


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
        is_aim = target.spec.tolerance is None and candidate.method == "superposition" and not target.is_polynomial
        if is_aim and target.superposition and _FAR_FROM_AIM < attempts[-1].proof.ratio < math.inf:
            break  # the other candidates only have finer parts
    if rejected and not any(math.isfinite(attempt.proof.ratio) for attempt in attempts):
        attempts.append(attempted(min(rejected, key=lambda pair: pair[0])[1], target, lowering))
    return min(attempts, key=lambda attempt: (attempt.proof.ratio, attempt.proof.bound), default=None)
