"""What a spec says, as plain frozen values with exact numbers and source positions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from qnetc.errors import Place

HALVES = ("float16", "bfloat16")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32")
DTYPES = ("float32", "float64", *HALVES, *INTEGERS)
STEPPED = ("previous", "next", "nearest")
INTERPOLATIONS = ("cubic", "linear", "monotone", "akima", "smooth", *STEPPED)
THIN_PLATE = "thin-plate"  # of scattered points, which have no grid: it is sampled into a stand-in
METHODS = (
    "auto", "factor", "nested", "cells", "quantized", "shallow", "narrow", "rbf", "bernstein", "superposition",
    "learned", "boxes", "cosine",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Syntax:
    """One node of a parsed formula. Names are not resolved yet.

    | `op`                  | Meaning                                                             |
    |-----------------------|---------------------------------------------------------------------|
    | `number`              | `value`, exactly                                                    |
    | `name`                | a variable, a `let`, a constant such as `pi` or `inf`, or `True`    |
    | `builtin`             | the constant `name`, where a declared name hides it: `np.pi`        |
    | `+`, `*`              | the sum or product of two or more `args`                            |
    | `neg`, `inv`          | minus, or one over, the one argument: `a/b` is `a * inv(b)`         |
    | `^`                   | `args[0]` to the power `args[1]`                                    |
    | `call`                | the function `name` of `args`                                       |
    | `table`               | the spec's table, or its `let` function, `name` at `args`           |
    | `function`            | a `let` function: the names of its arguments, and then its body     |
    | `tuple`               | a branch `(value, condition)` of `Piecewise`, or limits `(t, a, b)` |
    | `keyword`           | an argument `name=args[0]` of a call                                |
    | `text`, `omitted`   | the quoted word `name`; `None`. Either is a whole argument          |
    | `<`, `<=`, `==`       | a comparison of two `args`: `a > b` is `b < a`, `!=` is `not ==`    |
    | `and`, `or`, `not`    | of conditions; `a < x < b` is an `and`                              |
    """

    op: str
    place: Place
    args: tuple["Syntax", ...] = ()
    name: str = ""
    value: Fraction = Fraction(0)


@dataclass(frozen=True)
class Tolerance:
    """An error of `absolute + relative * |f(x)| + ulps * ulp(f(x))` is allowed."""

    absolute: Fraction
    relative: Fraction = Fraction(0)
    ulps: Fraction = Fraction(0)


class IntegerTypes(NamedTuple):
    input: str
    output: str

    def __str__(self) -> str:
        return self.input if self.input == self.output else f"{self.input} to {self.output}"


Dtype = str | IntegerTypes


@dataclass(frozen=True)
class Limit:
    """The most bytes of constants, and the highest degree. It guides a build, and is no part of what is proved."""

    bytes: int | None = None
    degree: int | None = None


@dataclass(frozen=True)
class Coefficients:
    """A polynomial in one variable by its coefficients, which are constant formulas, in ascending order."""

    values: tuple[Syntax, ...]
    basis: Literal["power", "chebyshev"]


@dataclass(frozen=True)
class Check:
    """A known value of the target. `at` is in input order; `values` maps output names to what is expected."""

    at: tuple[Syntax, ...]
    values: Mapping[str, Syntax]
    within: Fraction | None
    place: Place


@dataclass(frozen=True)
class Smoothness:
    """|∂ⁿf/∂xₖⁿ| ≤ bounds[k] for n = `order`; each sample is off by at most `noise`."""

    order: int
    bounds: tuple[Fraction, ...]
    noise: Fraction | None


@dataclass(frozen=True, eq=False)
class Grid:
    """Finite float64 samples: `axes` ascend, two distinct points or more each; `values` is [*axes, outputs].

    A lone axis may hold a knot twice, which is a jump. Inputs and outputs on a logarithmic scale are positive.
    """

    axes: tuple[np.ndarray, ...]
    values: np.ndarray
    log_inputs: frozenset[int] = frozenset()
    log_outputs: frozenset[int] = frozenset()

    @property
    def has_ties(self) -> bool:
        return bool((self.axes[0][1:] == self.axes[0][:-1]).any())


@dataclass(frozen=True, eq=False)
class StandIn:
    """What is kept of a Python callable: a polynomial for each cell of a grid, in the t that an atlas gives it."""

    outputs: tuple[str, ...]
    edges: tuple[np.ndarray, ...]  # for each variable, the first float of each cell, and then the last of the domain
    coefficients: np.ndarray  # [outputs, powers of each t…, cells], the cells flattened
    distances: np.ndarray  # [outputs, cells]: from the callable, as measured
    breaks: np.ndarray  # in one variable, the edges at which it jumps or has a kink
    calls: int


@dataclass(frozen=True, eq=False)
class Spec:
    name: str
    kind: Literal["polynomial", "function", "radial", "samples", "callable"]
    inputs: tuple[str, ...]  # for `radial`, the one name of the radius
    outputs: tuple[str, ...]  # a lone formula's output is `y`
    domain: Mapping[str, tuple[Syntax, Syntax]]  # for `samples`, only the inputs that the user narrowed
    document: Mapping[str, Any]  # JSON values, samples included, from which `read_stored` gives this spec again
    places: Mapping[str, Place]  # of each top-level key that was given, and of the file itself under ""
    formulas: tuple[Syntax, ...] = ()  # one for each output, unless there are `coefficients` or a `grid`
    coefficients: Coefficients | None = None
    let: Mapping[str, Syntax] = field(default_factory=dict)
    tables: Mapping[str, "Spec"] = field(default_factory=dict)  # that formulas call; `nan` outside means undefined
    dimension: int | None = None
    grid: Grid | None = None
    interpolation: str = "cubic"  # one of INTERPOLATIONS, or THIN_PLATE for a callable that is that spline
    smoothness: Smoothness | None = None
    callables: tuple[Callable[..., Any], ...] = ()  # until they are sampled, and `stand_in` takes their place
    stand_in: StandIn | None = None
    tolerance: Tolerance | None = None
    negative: Tolerance | None = None  # what is allowed besides, on the stretches that lie below zero
    limit: Limit | None = None
    norm: Literal["max", "l1"] = "max"
    dtype: Literal["float32", "float64"] = "float32"  # of the arithmetic
    half: Literal["float16", "bfloat16"] | None = None  # of the input and output, if the spec's dtype has 16 bits
    integers: IntegerTypes | None = None  # of an integer model, whose target is enclosed in the `dtype` float64
    method: str = "auto"
    activation: Literal["relu", "sigmoid"] = "relu"
    outside: Literal["clamp", "nan", "extrapolate", "ieee"] = "nan"
    checks: tuple[Check, ...] = ()
    files: tuple[Path, ...] = ()  # that were read: the spec's own, and its samples

    @property
    def edge_dtype(self) -> str:
        """Of the input and output of a model in floats: the spec's own `dtype` key."""
        return self.half or self.dtype

    @property
    def types(self) -> tuple[str, str]:
        """Of any model's input, and of its output."""
        return self.integers or (self.edge_dtype, self.edge_dtype)

    def place(self, key: str) -> Place:
        return self.places.get(key, self.places[""])


@dataclass(frozen=True, eq=False)
class Samples:
    """A grid with the names of its inputs and outputs."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    grid: Grid
    columns: tuple[int, ...] = ()  # of the inputs and then the outputs, in the long table that was read
