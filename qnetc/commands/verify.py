"""Judge a model: prove its bound from the graph, run it for real, and let either have its say."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import onnx

from qnetc.artifact.files import PathLike, require_self_contained
from qnetc.artifact.record import Record, read_record, require_record
from qnetc.artifact.report import Report, Terms, exit_status, has_tolerance, judged_aim
from qnetc.artifact.size import size_of
from qnetc.building.advice import hints
from qnetc.core.check import Graph, Hint, OutOfReachError, Proof
from qnetc.core.notes import note
from qnetc.core.progress import OutOfTimeError, announce
from qnetc.core.spec import Spec
from qnetc.core.spec.schema import INTEGERS, THIN_PLATE, IntegerTypes
from qnetc.core.targets.guide import REWRITES
from qnetc.errors import OUT_OF_TIME, InputError, Place, RefutedError, UndecidedError
from qnetc.readers import read_spec
from qnetc.runtime.exhaustive import require_enumerable
from qnetc.runtime.others import RUNTIMES, open_runner
from qnetc.runtime.sessions import fed_inputs, note_cost_on_cuda, optimized_model
from qnetc.runtime.trials import Trials
from qnetc.runtime.whole_line import observe_all, observe_around, observe_every_float
from qnetc.search import prove
from qnetc.targets import Target

_SAMPLES = 2**15
DTYPES: dict[int, str] = {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.DOUBLE: "float64"}
INTEGER_DTYPES: dict[int, str] = {onnx.TensorProto.DataType.Value(name.upper()): name for name in INTEGERS}
_EDGE_DTYPES = DTYPES | {onnx.TensorProto.FLOAT16: "float16", onnx.TensorProto.BFLOAT16: "bfloat16"}


@dataclass(frozen=True)
class Options:
    provider: str = "cpu"
    runtime: str = "onnxruntime"
    exhaustive: bool = False
    plot: PathLike | None = None
    has_kernel: bool = False  # the graph is the body of a piece, which its library's kernel may replace

    @property
    def rewriting_provider(self) -> str:
        """Whose form of the graph is proved beside the file."""
        return self.provider if self.runtime == "onnxruntime" else "cpu"


Judge = Callable[[onnx.ModelProto, str, Spec, Record | None, Options], Report]  # `judge`, or what stands for it


def verify_model(model: onnx.ModelProto, label: str, spec: object, options: Options) -> Report:
    """Against `spec` (a path or a dict) if one is given, and else against the one that the model carries."""
    require_self_contained(model, label)
    if spec is None:
        record = require_record(model, label)
        return judge(model, label, record.spec, record, options)
    taken, given_back, _ = _interface(model, label)
    dtype = IntegerTypes(taken, given_back) if taken in INTEGERS else taken
    given = read_spec(spec, dtype=dtype)  # type: ignore[arg-type]
    try:
        own = read_record(model, label)
    except InputError:
        own = None  # its hints could only have sped up the proof
    if given.callables:
        from qnetc.callables.measuring import judge_measured
        from qnetc.callables.traced import judge_callable

        run = open_runner(model, options.runtime, options.provider)
        against = judge_measured if given.interpolation == THIN_PLATE else judge_callable
        return against(given, lambda target: judge(model, label, target, own, options), run)
    return judge(model, label, given, own, options)


def require_success(report: Report, label: str, consequence: str) -> None:
    if exit_status(report):
        failure = RefutedError if report.verdict == "refuted" else UndecidedError
        reasons = [own.message for own in (report, *(report.pieces or ())) if exit_status(own) and own.message]
        cause = f"the model is not proved, so {consequence}: {'; '.join(reasons)}"
        raise failure(cause, Place(label), "build it again from its spec", witness=report.witness)


def judge(model: onnx.ModelProto, label: str, spec: Spec, record: Record | None, options: Options) -> Report:
    aim = record.allowance if record and _sets_the_allowance(record, spec) else None
    try:
        run = open_runner(model, options.runtime, options.provider)
        target = Target(spec, aim, record.rewrites if record else REWRITES)
    except OutOfTimeError:
        return Report("undecided", spec.name, **_stored_counts(record), message=OUT_OF_TIME)
    _require_interface(model, label, target)
    if spec.stand_in and record and spec is record.spec:
        note("the callable is not stored, so `observed` is against its stand-in, and not against fresh calls")
    if (options.runtime, options.provider) == ("onnxruntime", "cuda") and not options.has_kernel:
        note_cost_on_cuda(spec.name, model.graph.node)
    if spec.integers:  # every code is run in any case
        options = replace(options, exhaustive=False)
    if options.exhaustive:
        require_enumerable(target)
    trials = Trials(run, label, announce, passing=OutOfTimeError)
    proof, notes, ran_all = Proof(), list(target.remarks), False
    try:
        trials.add(lambda run: observe_all(run, target, _SAMPLES))
        proof = _prove(model, target, record.hints if record else (), options, notes)  # a refuted model has a bound too
        if (suspects := proof.suspects) is not None and spec.norm == "max":
            trials.add(lambda run: observe_around(run, target, suspects))
        if options.exhaustive and not trials.seen.witness:
            trials.add(lambda run: observe_every_float(run, target, announce))
            which = "" if target.special else " of the domain"
            ran_all = not trials.failure
            notes += [f"every {spec.edge_dtype}{which} was run"] * ran_all
    except OutOfTimeError:
        proof = replace(proof, ratio=math.inf, obstacle=OUT_OF_TIME)
    can_plot = not trials.failure and proof.obstacle != OUT_OF_TIME
    notes += ["no plot was drawn"] if options.plot is not None and not can_plot else []
    report = _report(target, proof, trials, record, options, notes, ran_all)
    report = replace(report, _graph=size_of(model, record.lowering) if record else None)
    if options.plot is not None and can_plot:
        from qnetc.artifact.plotting import plot_errors  # Matplotlib is optional

        with trials.failing_as_bad_input():
            plot_errors(options.plot, run, target, report)
    return report


def _sets_the_allowance(record: Record, spec: Spec) -> bool:
    """With no tolerance, a model is held to what its build reached."""
    return not has_tolerance(spec) and spec.document == record.spec.document


def _prove(model: onnx.ModelProto, target: Target, hints: Sequence[Hint], options: Options, notes: list[str]) -> Proof:
    """Of the file and of the graph that onnxruntime makes of it, whichever runtime is tried."""
    try:
        optimized = optimized_model(model, options.rewriting_provider)
    except InputError:
        if options.runtime == "onnxruntime":
            raise
        optimized = None
        notes.append("the model does not load in onnxruntime")
    try:
        return prove(Graph.of(model, optimized), target, hints)
    except OutOfReachError as error:
        return Proof(obstacle=str(error))


def _report(
    target: Target,
    proof: Proof,
    trials: Trials,
    record: Record | None,
    options: Options,
    notes: list[str],
    ran_all: bool,
) -> Report:
    """With no proof, a run of every input still gives the largest error, of this runtime on this machine."""
    seen = trials.seen
    best = target.best_verdict
    verdict = "refuted" if seen.witness else best if proof.holds and seen.certain <= proof.bound else "undecided"
    if proof.holds and verdict != best:
        notes.append(f"the graph is {best}, but {options.runtime} exceeds the bound: it breaks the proof's assumptions")
    elif seen.certain > proof.bound:
        notes.append(f"{options.runtime} exceeds the bound: it breaks the proof's assumptions")
    if trials.failure:
        notes.append(f"at the witness, the model fails to run: {trials.failure}")
    elif seen.witness and target.special and not math.isfinite(seen.ratio):
        notes.append(f"at {seen.witness[0]:.9g}, NaN or an infinity is missing or out of place")
    elif verdict == "refuted":
        notes.append(
            f"at the witness, the error is {seen.ratio:.3g} times what is allowed"
            if math.isfinite(seen.ratio)
            else "at the witness, the output is not finite, or no error is allowed"
        )
    elif not proof.holds:
        limit = "the tolerance" if has_tolerance(target.spec) else "what is allowed"
        notes.append(proof.obstacle or f"the bound is {proof.ratio:.3g} times {limit}, but no run broke {limit}")
    if breach := RUNTIMES[options.runtime].breach:
        notes.append(f"the proof does not cover {options.runtime}, which {breach}; there the error is only measured")
    if ran_all and verdict == "undecided" and not proof.holds and seen.ratio <= 1:
        assumed = f"every run gives what {options.runtime} gave here: that is measured, and another may round otherwise"
        verdict, proof = "measured", Proof(seen.error, seen.ratio, (*target.assumptions, *target.guesses, assumed))
    bound, ratio = (figure if math.isfinite(figure) else None for figure in (proof.bound, proof.ratio))
    figures = (bound, ratio, hints.against(target), proof.assumes, seen.error, seen.worst_input, seen.witness)
    report = Report(verdict, target.spec.name, *figures, **_stored_counts(record), message="; ".join(notes) or None)
    is_own = record is not None and record.spec.outside == target.spec.outside
    wanted = record.aim if record and _sets_the_allowance(record, target.spec) else target.allowance
    aim = judged_aim(target.spec, wanted, target.allowance, proof.bound, proof.ratio)
    return replace(report, aim=aim, _terms=Terms.of(target.spec, target.allowance, is_own))


def _stored_counts(record: Record | None) -> dict[str, Any]:
    keys = ("method", "degree", "depth", "width", "neurons", "weights")
    return {key: record.certificate[key] for key in keys} if record else {}


def _interface(model: onnx.ModelProto, label: str) -> tuple[str, str, int]:
    """The dtypes of the model's inputs and of its outputs, and how many columns it takes."""
    inputs = [value.type.tensor_type for value in fed_inputs(model)]
    taken, given = {own.elem_type for own in inputs}, {own.type.tensor_type.elem_type for own in model.graph.output}
    is_real = taken == given and taken <= _EDGE_DTYPES.keys()
    if not (len(taken) == len(given) == 1 and (is_real or taken | given <= INTEGER_DTYPES.keys())):
        cause = "the model's inputs and outputs must all be of one floating-point type"
        raise InputError(f"{cause}, or each side of one of {', '.join(INTEGERS)}", Place(label))
    if not all(tensor.shape.dim for tensor in inputs):
        raise InputError("the model's inputs need a shape that starts with the batch", Place(label))
    names = _EDGE_DTYPES | INTEGER_DTYPES
    columns = sum(math.prod(dim.dim_value for dim in tensor.shape.dim[1:]) for tensor in inputs)
    return names[taken.pop()], names[given.pop()], columns


def _require_interface(model: onnx.ModelProto, label: str, target: Target) -> None:
    (dtype, result, columns), (wanted, wanted_result) = _interface(model, label), target.spec.types
    if (dtype, columns) != (wanted, target.width):
        taken = f"{columns or 'an open number of'} {dtype} columns"
        cause = f"the model takes {taken}, but the spec has {target.width} of {wanted}"
        raise InputError(cause, Place(label), "the input's shape must be [batch] or [batch, variables]")
    if result != wanted_result:
        raise InputError(f"the model gives {result}, but the spec's output is {wanted_result}", Place(label))
