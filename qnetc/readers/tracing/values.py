"""A traced value stands for one number. It also carries what NumPy computes for it at many points of the domain."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np
from scipy import special

from qnetc.core.progress import OutOfTimeError, OutOfWorkError
from qnetc.readers.tracing.names import COMPARISONS, FORMS, LOGIC, SEVERAL, name_of
from qnetc.readers.tracing.tape import Step, Tape, UntracedError

_MOST_KNOTS = 64


class Traced:
    shape, ndim, size, dtype = (), 0, 1, np.dtype(float)
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, tape: Tape, step: Step, numbers: Any) -> None:
        self.tape, self.place, self.numbers = tape, tape.add(step), np.asarray(numbers)

    @property
    def is_condition(self) -> bool:
        return self.numbers.dtype == bool

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or any(value is not None for value in options.values()):
            self.tape.stop(f"it calls {ufunc.__name__} with an option, or on a whole array")
        return _each(partial(_ufunc, ufunc), *inputs)

    def __array_function__(self, function: Any, types: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
        if function in _ON_OBJECTS:
            return function(_as_objects(args[0]), *map(_as_objects, args[1:]), **options)
        if function not in _FUNCTIONS:
            self.tape.stop(f"it calls {function.__name__}")
        return _FUNCTIONS[function](*args, **options)

    def __bool__(self) -> NoReturn:
        self.tape.stop("it branches on an argument, where np.where would be followed")

    def __float__(self) -> NoReturn:
        self.tape.stop("it needs an argument as a plain float, as math.exp and np.asarray(x, float) do")

    __int__ = __index__ = __complex__ = __float__

    def __iter__(self) -> NoReturn:
        raise TypeError("a number is not iterable")

    def __getitem__(self, key: Any) -> Any:
        """What is computed from x[mask] counts only where the mask holds, once it is assigned under that mask."""
        return self.copy() if isinstance(key, Traced) and key.is_condition else _as_objects(self)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if not (isinstance(key, Traced) and key.is_condition):
            self.tape.stop("it assigns to an index")
        vars(self).update(vars(_where(key, value, self)))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """On an array of objects, a ufunc calls the method of its own name."""
        if not isinstance(ufunc := vars(np).get(name), np.ufunc):
            raise AttributeError(f"a traced number has no '{name}'")
        return partial(ufunc, self)

    def __round__(self, decimals: int = 0) -> Any:
        return _round(self, decimals)

    def copy(self) -> "Traced":
        return Traced(self.tape, self.tape.steps[self.place], self.numbers)

    def astype(self, dtype: Any, copy: bool = True) -> "Traced":
        if np.dtype(dtype) != float and not (self.is_condition and np.dtype(dtype).kind in "if"):
            self.tape.stop(f"it converts to {np.dtype(dtype).name}")
        return value_of(self.tape, self).copy()

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return _clip(self, min, max)

    real, round, __pos__ = property(copy), __round__, copy


def _operator(ufunc: np.ufunc, way: int = 1) -> Callable[..., Any]:
    return lambda *operands: ufunc(*operands[::way])


_ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "pow": np.power, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip
_OTHERS: dict[str, np.ufunc] = {
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal, "eq": np.equal, "ne": np.not_equal,
    "neg": np.negative, "abs": np.absolute, "invert": np.invert,
}  # fmt: skip
for _name, _own in (_ARITHMETIC | _OTHERS).items():
    setattr(Traced, f"__{_name}__", _operator(_own))
for _name, _own in _ARITHMETIC.items():
    setattr(Traced, f"__r{_name}__", _operator(_own, -1))


def value_of(tape: Tape, given: Any) -> Traced:
    """A condition counts as 0 or 1."""
    if isinstance(given, np.ndarray) and given.size == 1:
        given = given.item()
    if isinstance(given, Traced):
        if given.tape is not tape:
            tape.stop("it keeps a value from an earlier call")
        return _where(given, 1, 0) if given.is_condition else given
    if not isinstance(given, int | float | np.integer | np.floating | np.bool_):
        tape.stop(f"it computes with a value of type {type(given).__name__}")
    if not math.isfinite(given):
        tape.stop(f"it computes with {given}")
    return Traced(tape, Step("", number=float(given) + 0.0), float(given))


def _condition(tape: Tape, given: Any) -> Any:
    return given if isinstance(given, Traced) and given.is_condition else np.not_equal(value_of(tape, given), 0)


def _tape_of(inputs: Sequence[Any]) -> Tape | None:
    return next((own.tape for own in inputs if isinstance(own, Traced)), None)


def _applied(form: str, compute: Callable[..., Any], *args: Traced) -> Traced:
    return Traced(args[0].tape, Step(form, tuple(arg.place for arg in args)), compute(*(arg.numbers for arg in args)))


def _as_objects(given: Any) -> Any:
    if isinstance(given, Traced):
        holder = np.empty((), object)
        holder[()] = given
        return holder
    return type(given)(map(_as_objects, given)) if isinstance(given, list | tuple) else given


def _each(rule: Callable[..., Any], *inputs: Any) -> Any:
    """Beside an array of numbers, such as weights, the result is an array of traced values."""
    if not any(isinstance(own, np.ndarray | list | tuple) for own in inputs):
        return rule(*inputs)
    arrays = np.broadcast_arrays(*(np.asarray(own, object) for own in inputs))
    result = np.empty(arrays[0].shape, object)
    for index in np.ndindex(result.shape):
        result[index] = rule(*(array[index] for array in arrays))
    return result[()]


def _ufunc(ufunc: np.ufunc, *inputs: Any) -> Any:
    if not (tape := _tape_of(inputs)):
        return ufunc(*inputs)
    name = name_of(ufunc)
    conditions = [isinstance(own, Traced) and own.is_condition for own in inputs]
    if name in LOGIC and (name.startswith("logical") or all(conditions)):
        return _applied(LOGIC[name], ufunc, *(_condition(tape, own) for own in inputs))
    if name == "multiply" and any(conditions):  # so that the two sides of (x > y)*(x - y) are seen to meet
        condition, value = inputs[:: 1 if conditions[0] else -1]
        return _where(condition, value, 0)
    if name in _COMPOSED:
        return _COMPOSED[name](*inputs)
    args = [value_of(tape, own) for own in inputs]
    if name in SEVERAL:
        results = zip(SEVERAL[name], ufunc(args[0].numbers), strict=True)
        return tuple(Traced(tape, Step(form, (args[0].place,)), numbers) for form, numbers in results)
    if not (form := FORMS.get(name) or COMPARISONS.get(name)):
        tape.stop(f"it calls {ufunc.__name__}")
    # Some loops take only whole numbers for an order.
    numbers = [own.numbers if isinstance(given, Traced) else given for own, given in zip(args, inputs, strict=True)]
    return Traced(tape, Step(form, tuple(arg.place for arg in args)), ufunc(*numbers))


def _where(condition: Any, value: Any, other: Any) -> Any:
    if not isinstance(condition, Traced):
        return value if condition else other
    tape = condition.tape
    return _applied("where", np.where, _condition(tape, condition), value_of(tape, value), value_of(tape, other))


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for ufunc, end in ((np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)):
        is_open = end is None or (isinstance(end, float) and end == (-math.inf if ufunc is np.maximum else math.inf))
        x = x if is_open else ufunc(x, end)
    return x


def _round(x: Traced, decimals: int = 0) -> Traced:
    return _applied("round", lambda own, _: np.round(own, decimals), *(value_of(x.tape, own) for own in (x, decimals)))


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    branches = reversed(list(zip(condlist, choicelist, strict=True)))
    return reduce(lambda other, branch: _where(branch[0], branch[1], other), branches, default)


def _piecewise(x: Traced, condlist: Any, funclist: Sequence[Any], *args: Any, **options: Any) -> Any:
    """Of the conditions that hold, the last one counts."""
    conditions = [condlist] if isinstance(condlist, Traced) else list(condlist)
    values = [own(x, *args, **options) if callable(own) else own for own in funclist]
    return _select(conditions[::-1], values[: len(conditions)][::-1], *values[len(conditions) :])


def _interp(x: Traced, xp: Any, fp: Any) -> Traced:
    knots, heights = np.asarray(xp, float), np.asarray(fp, float)
    if len(knots) > _MOST_KNOTS or (np.diff(knots) <= 0).any():
        x.tape.stop(f"it calls interp with knots that do not rise, or more than {_MOST_KNOTS}")
    slopes = np.diff(heights) / np.diff(knots)
    ramps = ((_clip(x, a, b) - a) * slope for a, b, slope in zip(knots, knots[1:], slopes, strict=False))
    return value_of(x.tape, sum(ramps, heights[0]))


def _sinc(x: Any) -> Traced:
    """As a formula, the quotient takes its limit at 0."""
    result = np.sin(np.pi * x) / (np.pi * x)
    result.numbers = np.sinc(x.numbers)
    return result


def _lambertw(x: Any, branch: Any, tolerance: Any) -> Traced:
    def real(numbers: np.ndarray, _: Any) -> np.ndarray:
        values = special.lambertw(numbers, branch, tolerance)
        return np.where(values.imag == 0, values.real, np.nan)

    return _applied("lambertw", real, value_of(x.tape, x), value_of(x.tape, branch))


def _filled(like: Traced, fill_value: Any, dtype: Any = None) -> Traced:
    if np.dtype(dtype) != float or (like.is_condition and dtype is None):
        like.tape.stop("it makes an array of another type than float64")
    return value_of(like.tape, fill_value).copy()


def _entropy(x: Any, y: Any) -> Any:
    return special.xlogy(x, x) - special.xlogy(x, y)


_COMPOSED: dict[str, Callable[..., Any]] = {
    "positive": lambda x: +x,
    "conjugate": lambda x: +x,
    "copysign": lambda x, y: _where(y < 0, -abs(x), abs(x)),
    "rgamma": lambda x: 1 / special.gamma(x),
    "beta": lambda a, b: special.gamma(a) * special.gamma(b) / special.gamma(a + b),
    "entr": lambda x: -special.xlogy(x, x),
    "rel_entr": _entropy,
    "chdtr": lambda df, x: special.gammainc(df / 2, x / 2),
    "chdtrc": lambda df, x: special.gammaincc(df / 2, x / 2),
    "_lambertw": _lambertw,
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: partial(_each, _where),
    np.clip: _clip,
    np.select: _select,
    np.piecewise: _piecewise,
    np.interp: _interp,
    np.sinc: _sinc,
    np.i0: special.i0,
    np.round: _round,
    np.around: _round,
    np.fix: np.trunc,
    np.polyval: lambda p, x: reduce(lambda total, coefficient: total * x + coefficient, p),
    np.full_like: _filled,
    np.zeros_like: partial(_filled, fill_value=0),
    np.empty_like: partial(_filled, fill_value=0),
    np.ones_like: partial(_filled, fill_value=1),
    np.broadcast_arrays: lambda *values: values,
    **dict.fromkeys((np.copy, np.real, np.atleast_1d, np.squeeze), Traced.copy),
}
_ON_OBJECTS = (np.stack, np.hstack, np.vstack, np.column_stack, np.dot, np.outer, np.shape, np.ndim, np.size)


def trace(functions: Sequence[Callable[..., Any]], names: Sequence[str], points: np.ndarray) -> list[list[Traced]]:
    """The outputs of each function. `points` are [variables, n]."""
    tape, outputs = Tape(), []
    for function in functions:
        inputs = [Traced(tape, Step(name), column) for name, column in zip(names, points, strict=True)]
        try:
            result = np.asarray(function(*inputs), object)
            outputs.append([value_of(tape, own) for own in result.ravel()])
        except (OutOfTimeError, OutOfWorkError):
            raise
        except Exception as error:
            raise UntracedError(tape.stopped or f"it raises {type(error).__name__} on a traced value") from None
        if tape.stopped:
            raise UntracedError(tape.stopped)
    return outputs
