"""Calls of a user's function, one point at a time or on arrays. Whatever goes wrong is reported with the point."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from qnetc.core.notes import warn
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.progress import announce, require_time_left
from qnetc.core.spec import Spec, limits
from qnetc.errors import InputError

_BATCH = 4096
_CALL_WORK = 100  # what a call on one point counts as, in microseconds
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_SAME = 1e-9  # of the largest value: an iteration on arrays may stop a little later than on one point


class UserFunction:
    """The spec's callables as one function from points [variables, n] to finite values [outputs, n].

    `trials` are a few points of the domain, which show how each callable wants to be called.
    """

    def __init__(self, spec: Spec, trials: np.ndarray) -> None:
        self.spec, self.count, self._largest = spec, 0, FORMATS[spec.dtype].largest
        self.least_size = 0.0  # a smaller argument, other than 0, is raised to it
        self._functions = [_Function(function, spec, trials) for function in spec.callables]
        counts = [function.outputs for function in self._functions]
        if len(spec.outputs) == len(counts) and max(counts) > 1:
            cause = f"the callable of the output {spec.outputs[np.argmax(counts)]} returns {max(counts)} numbers"
            raise error_at(spec, cause, trials[:, 0], "return one number for each named output")
        self.outputs = spec.outputs or (("y",) if counts == [1] else tuple(f"y{k}" for k in range(counts[0])))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        points, budget = points.astype(float), limits.CALLS[len(points) - 1]
        if self.least_size:
            points = np.sign(points) * np.maximum(np.abs(points), self.least_size)
        if self.count + points.shape[1] > budget:
            raise unresolved(self.spec, points[:, points.shape[1] // 2], f"{budget:,} calls")
        values = np.empty((len(self.outputs), points.shape[1]))
        for k in range(0, points.shape[1], _BATCH):
            announce(f"sampling the callable: {self.count + k:,} calls")
            values[:, k : k + _BATCH] = self.unchecked(points[:, k : k + _BATCH])
        self.count += points.shape[1]
        if (unusable := ~(np.abs(values) <= self._largest)).any():
            k, output = np.argwhere(unusable.T)[0]
            value = values[output, k]
            beyond = f", beyond the range of {self.spec.dtype}," * bool(np.isfinite(value))
            cause = f"the callable returns {'NaN' if np.isnan(value) else f'{value:.3g}'}{beyond}"
            raise error_at(self.spec, cause, points[:, k], "narrow the domain, or give the callable a value there")
        return values

    def unchecked(self, points: np.ndarray) -> np.ndarray:
        """These values need not be finite."""
        return np.vstack([own(points) for own in self._functions])


def where(spec: Spec, point: np.ndarray) -> str:
    return ", ".join(f"{name} = {float(x)!r}" for name, x in zip(spec.inputs, point, strict=True))


def error_at(spec: Spec, cause: str, point: np.ndarray, hint: str, preposition: str = "at") -> InputError:
    return InputError(f"{cause} {preposition} {where(spec, point)}", spec.place("callable"), hint)


def unresolved(spec: Spec, point: np.ndarray, limit: str) -> InputError:
    hint = "loosen the tolerance, or narrow the domain"
    hint += "; a kink is cheap only where one variable is constant" * (len(point) > 1)
    return error_at(spec, f"within the limit of {limit}, the callable is not resolved", point, hint, "near")


class _Function:
    """What it gives for one point is its meaning. It gets whole arrays only if it gives the same for them."""

    def __init__(self, function: Callable[..., Any], spec: Spec, trials: np.ndarray) -> None:
        self._function, self._spec, self.outputs = in_order_of(spec.inputs, function), spec, 0
        self._needs_arrays, self._output_axis = False, None
        try:
            first = self._at(trials[:, 0].tolist())
        except InputError as error:
            self._needs_arrays = True
            try:
                first = self._at(trials[:, 0].tolist())
            except InputError:
                raise error from error.__cause__
        self.outputs = np.size(first)
        singly = self(trials)
        for axis in (0, -1):
            with suppress(Exception), np.errstate(all="ignore"):
                if np.abs(self._on_arrays(trials, axis) - singly).max() <= _SAME * np.abs(singly).max():
                    self._output_axis = axis
                    break

    def __call__(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            if self._output_axis is not None:
                with suppress(Exception):  # single calls will find the point that is at fault
                    return self._on_arrays(points, self._output_axis)
            values = np.empty((points.shape[1], self.outputs))
            for k, point in enumerate(points.T.tolist()):
                require_time_left(_CALL_WORK)
                values[k] = self._at(point)
        return values.T

    def _on_arrays(self, points: np.ndarray, output_axis: int) -> np.ndarray:
        values = np.moveaxis(np.atleast_2d(_real(self._function(*points.copy()))), output_axis, 0)
        if values.shape != (self.outputs, points.shape[1]):
            raise ValueError
        return values

    def _at(self, point: list[float]) -> float | np.ndarray:
        try:
            value = self._function(*(np.array(point)[:, None] if self._needs_arrays else point))
        except Exception as error:
            cause = f"the callable raises {type(error).__name__} ({str(error)[:200]})"
            hint = f"it is called as f({', '.join(self._spec.inputs)}) on floats or NumPy arrays, all over the domain"
            raise error_at(self._spec, cause, np.array(point), hint) from error
        if isinstance(value, float) and self.outputs <= 1:
            return value
        try:
            values = _real(value)
            if not 0 < values.size <= limits.OUTPUTS or np.squeeze(values).ndim > 1:
                raise TypeError(f"an array of shape {values.shape}")
            if self.outputs not in (0, values.size):
                raise TypeError(f"{self.outputs} number{'s' * (self.outputs > 1)} elsewhere, but {values.size}")
        except TypeError as error:
            hint = "return a real number, or a sequence of one for each output"
            raise error_at(self._spec, f"the callable returns {error}", np.array(point), hint) from None
        return values.ravel()


def in_order_of(names: tuple[str, ...], function: Callable[..., Any]) -> Callable[..., Any]:
    """Arguments go by name if every variable names a parameter, and otherwise by position."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # as for many compiled functions
        return function
    own = signature.parameters
    leading = [name for name, p in own.items() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)][: len(names)]
    if tuple(leading) == names:
        return function
    if all(name in own and own[name].kind in _BY_NAME for name in names):
        with suppress(TypeError):  # a parameter is left without a value
            signature.bind(**dict.fromkeys(names))
            return lambda *values: function(**dict(zip(names, values, strict=True)))
    pairs = list(zip(leading, names, strict=False))
    if any(parameter != name and (parameter in names or name in own) for parameter, name in pairs):
        warn(f"the callable gets its arguments by position: {', '.join(f'{name} as {p}' for p, name in pairs)}")
    return function


def _real(value: Any) -> np.ndarray:
    """A copy as float64, with NaN where it is masked. Raises a TypeError that says what else it is."""
    try:
        array = np.asanyarray(value)
        if array.dtype.kind in "biuf":
            return np.asarray(np.ma.filled(array.astype(float), np.nan))
        if array.dtype.kind == "O":  # such as the numbers of mpmath
            return np.array([number.__float__() for number in array.flat]).reshape(array.shape)
        is_complex = array.dtype.kind == "c"
    except Exception:
        is_complex = False
    raise TypeError("a complex number" if is_complex else f"a value of type {type(value).__name__}")
