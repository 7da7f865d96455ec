"""A callable as the formula that its trace gives, once real calls bear that out. Any other is sampled."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from qnetc.artifact.model import Model
from qnetc.artifact.report import Report
from qnetc.callables.calls import in_order_of, where
from qnetc.callables.measuring import build_measured, judge_measured
from qnetc.callables.points import inner_domain, trial_calls
from qnetc.core.formula.constants import approximate
from qnetc.core.formula.resolve import Scope
from qnetc.core.notes import collecting_notes, note
from qnetc.core.progress import announce, require_time_left
from qnetc.core.spec import Spec, Syntax, limits
from qnetc.errors import InputError, QnetcError
from qnetc.readers import read_stored
from qnetc.readers.tracing.tape import UntracedError
from qnetc.readers.tracing.values import trace
from qnetc.runtime.sessions import Runner
from qnetc.targets.sampling import sample_points

_POINTS, _EXACT_POINTS = 4096, 16
_TRACED = "the callable was traced to a formula, which the model stores as its target"


def build_callable(spec: Spec, compile_spec: Callable[[Spec], Model], runtime: str) -> Model:
    try:
        formula = traced_spec(spec)
        with collecting_notes() as notes:
            model = _built(formula, compile_spec)
    except UntracedError as error:
        _fall_back(spec, error)
        return build_measured(spec, compile_spec, runtime)
    for line in (_TRACED, *notes):
        note(line)
    return model


def _built(formula: Spec, compile_spec: Callable[[Spec], Model]) -> Model:
    try:
        return compile_spec(formula)
    except QnetcError as error:
        if len(formula.inputs) > limits.CALLABLE_VARIABLES:
            raise
        require_time_left()
        raise UntracedError(f"its formula does not build: {error.cause}") from None


def judge_callable(spec: Spec, judge: Callable[[Spec], Report], run: Runner) -> Report:
    can_sample = len(spec.inputs) <= limits.CALLABLE_VARIABLES
    try:
        report = judge(traced_spec(spec))
        if report.verdict != "undecided" or not can_sample:
            return report
    except UntracedError as error:
        _fall_back(spec, error)
    except InputError:
        if not can_sample:
            raise
    return judge_measured(spec, judge, run)


def _fall_back(spec: Spec, reason: UntracedError) -> None:
    if len(spec.inputs) > limits.CALLABLE_VARIABLES:
        trial_calls(spec)  # its own error comes first
        cause = f"the callable cannot be traced, since {reason}; and only up to {limits.CALLABLE_VARIABLES} variables"
        hint = "use only NumPy's operators and ufuncs, write a formula, or give samples"
        raise InputError(f"{cause} can be sampled", spec.place("callable"), hint) from None
    note(f"the callable is sampled, since {reason}")


def traced_spec(spec: Spec) -> Spec:
    """Raises `UntracedError` with the reason if there is none."""
    announce("tracing the callable")
    domain = inner_domain(spec)
    with np.errstate(all="ignore"):
        points = sample_points(domain, _POINTS).astype(float)
        functions = [in_order_of(spec.inputs, function) for function in spec.callables]
        outputs = [value for own in trace(functions, spec.inputs, points) for value in own]
        try:
            calls = trial_calls(spec)
            called = calls.unchecked(points)
            if len(outputs) != len(called):
                raise UntracedError("its trace has another number of outputs")
            # The trace's own numbers are rounded as the calls are, so they agree even where digits cancel.
            followed = np.array([np.broadcast_to(value.numbers, points.shape[1]) for value in outputs])
            _require_agreement(spec, points, followed, called, 1e-9, 0)
            _require_agreement(spec, points, called, followed, 1e-9, 0)
            if (gaps := ~np.isfinite(called).all(axis=0)).any():
                note(f"the callable has no finite value at {where(spec, points[:, gaps.argmax()])}; the formula counts")

            # The last digits of a threshold or a divisor decide on which side of its jump a float lies.
            tape = outputs[0].tape
            exact = {size for size in tape.thresholds() if float(domain.format.dtype(size)) == size} | tape.divisors()
            texts, let = tape.written([value.place for value in outputs], {*spec.inputs, *spec.let}, exact)
            function = texts[0] if calls.outputs == ("y",) else dict(zip(calls.outputs, texts, strict=True))
            let = {**spec.document.get("let", {}), **let}
            formula = read_stored({**spec.document, "function": function, "let": let or None}, spec.place("").file)

            # The first points are uniform. There the text, in exact arithmetic, must mean what NumPy computes.
            points, called = points[:, :_EXACT_POINTS], called[:, :_EXACT_POINTS]
            meant = np.array([_value_at(formula, point) for point in points.T]).T
            _require_agreement(
                spec, points, meant, called, 1e-7, float(spec.tolerance.absolute if spec.tolerance else 0)
            )
        except InputError as error:
            raise UntracedError(error.cause) from None
    return replace(formula, places={**spec.places, "function": spec.place("callable")})


def _value_at(formula: Spec, point: np.ndarray) -> list[float]:
    announce("checking the traced formula")
    inputs = zip(formula.inputs, point, strict=True)
    numbers = {name: Syntax("number", formula.place(""), value=Fraction(x)) for name, x in inputs}
    with collecting_notes():
        scope = Scope.of((), {**numbers, **formula.let})
        values = [approximate(scope.value(own)) for own in formula.formulas]
    return [float(value) if abs(value) < 10**308 else np.inf for value in values]


def _require_agreement(
    spec: Spec, points: np.ndarray, traced: np.ndarray, called: np.ndarray, relative: float, absolute: float
) -> None:
    """Calls with no finite value, as of sin(x)/x at 0, are left out: there a formula takes its limit or is refused."""
    is_finite = np.isfinite(called)
    if 2 * is_finite.sum() < called.size:
        raise UntracedError("most of its calls give no finite number")
    typical = np.median(np.where(is_finite, np.abs(called), 0), axis=1, keepdims=True)
    agrees = np.abs(traced - called) <= relative * (np.abs(called) + 1e-3 * typical) + absolute
    if (differs := (is_finite & ~agrees).any(axis=0)).any():
        raise UntracedError(f"its trace and a real call differ at {where(spec, points[:, differs.argmax()])}")
