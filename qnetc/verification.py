"""Judge a model: prove its bound from the graph, run it for real, and let either have its say."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import onnx

from qnetc import advice
from qnetc.check import Effort, Graph, Hint, OutOfReachError, OutOfTimeError, Proof, prove
from qnetc.errors import InputError, Place, QnetcError
from qnetc.files import PathLike, require_self_contained
from qnetc.report import Report
from qnetc.runtime.exhaustive import observe_everything, require_enumerable
from qnetc.runtime.observe import Observation, around, observe, observe_at
from qnetc.runtime.sessions import onnxruntime_runner
from qnetc.spec import Spec, read_spec
from qnetc.stored import Record, read_record, require_record
from qnetc.target import Target

_SAMPLES = 2**15
_DTYPES = {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.DOUBLE: "float64"}


@dataclass(frozen=True)
class Options:
    provider: str = "cpu"
    runtime: str = "onnxruntime"
    exhaustive: bool = False
    plot: PathLike | None = None


def verify_model(model: onnx.ModelProto, label: str, spec: object, options: Options, effort: Effort) -> Report:
    """Against `spec` (a path or a dict) if one is given, and else against the one that the model carries."""
    require_self_contained(model, label)
    if spec is None:
        record = require_record(model, label)
        return judge(model, label, record.spec, record, options, effort)
    given = read_spec(spec, dtype=_interface(model, label)[0])  # type: ignore[arg-type]
    try:
        own = read_record(model, label)
    except InputError:
        own = None  # its hints could only have sped up the proof
    return judge(model, label, given, own, options, effort)


def judge(
    model: onnx.ModelProto, label: str, spec: Spec, record: Record | None, options: Options, effort: Effort
) -> Report:
    run = onnxruntime_runner(model, options.provider)
    target = Target(spec)
    if record and spec.tolerance is None and spec.document == record.spec.document:
        target = target.with_allowance(record.allowance)
    _require_interface(model, label, target)
    if options.exhaustive:
        require_enumerable(target)
    seen = _observed(lambda: observe(run, target, _SAMPLES), label)
    proof = Proof() if seen.witness else _prove(model, target, record.hints if record else (), effort)
    if proof.suspects is not None and spec.norm == "max":
        seen |= _observed(lambda: observe_at(run, target, around(target, proof.suspects)), label)  # type: ignore[arg-type]
    notes = []
    if options.exhaustive and not seen.witness:
        try:
            seen |= _observed(lambda: observe_everything(run, target, effort.report), label)
            notes.append("every float32 of the domain was run")
        except OutOfTimeError:
            proof = replace(proof, ratio=math.inf, obstacle="the time limit was reached before every float was run")
    report = _report(target, proof, seen, record, options, notes)
    if options.plot is not None:
        from qnetc.plotting import plot_errors  # Matplotlib is optional

        plot_errors(options.plot, run, target, report)
    return report


def _prove(model: onnx.ModelProto, target: Target, hints: Sequence[Hint], effort: Effort) -> Proof:
    try:
        return prove(Graph.of(model), target, hints, effort)
    except OutOfReachError as error:
        return Proof(obstacle=str(error))


def _observed(work: Callable[[], Observation], label: str) -> Observation:
    try:
        return work()
    except (QnetcError, OutOfTimeError, MemoryError):
        raise
    except Exception as error:  # a runtime's exceptions share no base of their own
        raise InputError(f"the model fails when it is run inside the domain: {error}", Place(label)) from None


def _report(
    target: Target, proof: Proof, seen: Observation, record: Record | None, options: Options, notes: list[str]
) -> Report:
    verdict = "refuted" if seen.witness else "proved" if proof.holds and seen.certain <= proof.bound else "undecided"
    if proof.holds and verdict != "proved":
        notes.append(f"the graph is proved, but {options.runtime} exceeds the bound: it breaks the proof's assumptions")
    elif verdict == "refuted":
        notes.append(
            f"at the witness, the error is {seen.ratio:.3g} times what is allowed"
            if math.isfinite(seen.ratio)
            else "at the witness, the output is not finite, or no error is allowed"
        )
    elif verdict == "undecided":
        notes.append(
            proof.obstacle or f"the bound is {proof.ratio:.3g} times the tolerance, but no run broke the tolerance"
        )
    stored = (
        {key: record.certificate[key] for key in ("method", "degree", "depth", "width", "neurons", "weights")}
        if record
        else {}
    )
    bound, ratio = (figure if math.isfinite(figure) else None for figure in (proof.bound, proof.ratio))
    figures = (bound, ratio, advice.against(target), proof.assumes, seen.error, seen.worst_input, seen.witness)
    return Report(verdict, target.spec.name, *figures, **stored, message="; ".join(notes) or None)


def _interface(model: onnx.ModelProto, label: str) -> tuple[str, int]:
    """The model's dtype, and how many columns it takes."""
    stored = {tensor.name for tensor in model.graph.initializer}
    inputs = [value.type.tensor_type for value in model.graph.input if value.name not in stored]
    kinds = {tensor.elem_type for tensor in (*inputs, *(value.type.tensor_type for value in model.graph.output))}
    if len(kinds) != 1 or not inputs or not kinds <= _DTYPES.keys():
        raise InputError("the model's inputs and outputs must all be float32, or all float64", Place(label))
    if not all(tensor.shape.dim for tensor in inputs):
        raise InputError("the model's inputs need a shape that starts with the batch", Place(label))
    return _DTYPES[kinds.pop()], sum(math.prod(dim.dim_value for dim in tensor.shape.dim[1:]) for tensor in inputs)


def _require_interface(model: onnx.ModelProto, label: str, target: Target) -> None:
    dtype, columns = _interface(model, label)
    if (dtype, columns) != (target.format.name, target.width):
        cause = f"the model takes {columns or 'an open number of'} {dtype} columns, but the spec has {target.width} of {target.format.name}"
        raise InputError(cause, Place(label), "the input's shape must be [batch] or [batch, variables]")
