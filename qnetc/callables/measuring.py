"""Build or judge a model against a callable's stand-in, and then hold it against fresh calls."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qnetc.artifact.model import Model
from qnetc.artifact.record import require_record
from qnetc.artifact.report import Report
from qnetc.callables.calls import where
from qnetc.callables.points import between, strewn
from qnetc.callables.sampler import Sampler
from qnetc.core.notes import collecting_notes, note
from qnetc.core.spec import Spec
from qnetc.core.targets import Allowance
from qnetc.errors import UndecidedError
from qnetc.readers.spec import with_stand_in
from qnetc.runtime.observe import Observation, compare, inputs_at, run_in_chunks
from qnetc.runtime.others import open_runner
from qnetc.runtime.sessions import Runner
from qnetc.targets import Target

_ROUNDS = 5
_IN_EACH_CELL = 4


def build_measured(spec: Spec, compile_stand_in: Callable[[Spec], Model], runtime: str) -> Model:
    """Fresh calls that the model misses refine the stand-in, and the next model gets fresh ones again."""
    with np.errstate(all="ignore"):
        sampler = Sampler(spec)
    for _ in range(_ROUNDS):
        with collecting_notes() as notes:
            model = compile_stand_in(_sampled(spec, sampler))
        record = require_record(model.onnx, spec.name)
        target = Target(record.spec, None if record.spec.tolerance else record.allowance)
        seen = _observe_fresh(open_runner(model.onnx, runtime, threads=1), target, sampler)
        if not seen.witness and seen.error <= (model.report.bound or 0):
            for line in notes:
                note(line)
            return Model(model.onnx, replace(model.report, observed=seen.error, worst_input=seen.worst_input))
    point = where(spec, np.array(seen.witness or seen.worst_input))
    cause = f"after {_ROUNDS} rounds of sampling, fresh calls still show features that were missed, as at {point}"
    raise UndecidedError(cause, spec.place("callable"), "loosen the tolerance, or narrow the domain")


def judge_measured(spec: Spec, judge: Callable[[Spec], Report], run: Runner) -> Report:
    with np.errstate(all="ignore"):
        sampler = Sampler(spec)
    sampled = _sampled(spec, sampler)
    report = judge(sampled)
    if report.verdict == "refuted" or not report._terms:
        return report
    aim = None if spec.tolerance else Allowance(report._terms.absolute, report._terms.relative)
    seen = _observe_fresh(run, Target(sampled, aim), sampler)
    report = replace(report, observed=seen.error, worst_input=seen.worst_input)
    if seen.witness:
        message = f"at the witness, the error is {seen.ratio:.3g} times what is allowed"
        return replace(
            report, verdict="refuted", bound=None, tolerance_used=None, witness=seen.witness, message=message
        )
    if report.bound is None or report.tolerance_used is None:
        return report
    return replace(report, bound=max(report.bound, seen.error), tolerance_used=max(report.tolerance_used, seen.ratio))


def _sampled(spec: Spec, sampler: Sampler) -> Spec:
    with np.errstate(all="ignore"):
        return with_stand_in(spec, sampler.stand_in())


def _observe_fresh(run: Runner, target: Target, sampler: Sampler) -> Observation:
    """All over the domain, and in every cell however narrow. The sampler keeps the calls as witnesses."""
    cells, rng = sampler.cells(), sampler.rng
    in_cells = [between(cells, rng.random(cells.low.shape)) for _ in range(_IN_EACH_CELL)]
    points = np.hstack([strewn(sampler.domain, rng), *in_cells, cells.low, cells.high])
    x, points = inputs_at(target, points.astype(target.format.dtype))
    values = sampler.calls(points)
    sampler.add_witnesses(points.astype(float), values)
    return compare(target, x, run_in_chunks(run, x).T, values, np.zeros_like(values))
