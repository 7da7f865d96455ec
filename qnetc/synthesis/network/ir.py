"""The intermediate representation: a network of quadratic neurons, with sparse weights and shortcuts.

Signals are numbered: first the inputs, then one for each neuron or residue and each output of a bank.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qnetc.synthesis.network.partition import Locator, Mirror, Partition

# A step is 1 for a positive argument and else 0. That is the difference of two inputs, which are compared exactly.
Activation = Literal["identity", "relu", "sigmoid", "step", "reciprocal", "sqrt"]


@dataclass(frozen=True)
class Linear:
    """Σ weight·signal + bias, summed in this order."""

    terms: tuple[tuple[int, float], ...] = ()
    bias: float = 0.0

    def __add__(self, other: "Linear | float") -> "Linear":
        other = other if isinstance(other, Linear) else Linear((), float(other))
        weights = dict(self.terms)
        for signal, weight in other.terms:
            weights[signal] = weights.get(signal, 0.0) + weight
        return Linear(tuple(term for term in weights.items() if term[1]), self.bias + other.bias)

    def __mul__(self, factor: float) -> "Linear":
        factor = float(factor)
        return Linear(tuple((s, w * factor) for s, w in self.terms if factor), self.bias * factor)

    def __neg__(self) -> "Linear":
        return self * -1

    def __sub__(self, other: "Linear | float") -> "Linear":
        return self + -other

    def __rsub__(self, other: float) -> "Linear":
        return -self + other

    __radd__, __rmul__ = __add__, __mul__
    __array_ufunc__ = None  # so that `np.float64(2) * linear` comes here

    @property
    def signal(self) -> int | None:
        """The one signal that this is, if it is just that."""
        return self.terms[0][0] if len(self.terms) == 1 and self.terms[0][1] == 1 and not self.bias else None


@dataclass(frozen=True)
class Neuron:
    """σ(r·g + norm·|x|² + c), for the network's input x. A conventional neuron has no g."""

    r: Linear
    g: Linear | None = None
    c: float = 0.0
    norm: float = 0.0
    activation: Activation = "identity"


@dataclass(frozen=True, eq=False)
class Bank:
    """Σ ψ·Q over the cells of a grid: a partition of unity times local polynomials in the arguments."""

    arguments: tuple[int, ...]
    partitions: tuple[Partition, ...]
    coefficients: np.ndarray  # [outputs, powers of each variable…, cells along each axis…]
    mirror: Mirror | None = None  # only with one argument

    @property
    def degrees(self) -> tuple[int, ...]:
        return tuple(n - 1 for n in self.coefficients.shape[1 : 1 + len(self.arguments)])

    def unfolded(self) -> "Bank":
        """The same function, with cells of its own on both sides of zero. It is for reading: it has no locator."""
        if self.mirror is None:
            return self
        (half,), signs = self.partitions, np.array(self.mirror.signs)[:, None, None]
        ends = np.append(np.nextafter(half.starts[1:], -np.inf), half.high).astype(half.starts.dtype)
        used = np.flatnonzero(ends > 0)[::-1]
        starts, centres = np.append(-ends[used], half.starts), np.append(-half.centres[used], half.centres)
        scales = None if half.scales is None else np.append(half.scales[used], half.scales)
        left = self.coefficients[..., used] * signs * (-1) ** np.arange(self.degrees[0] + 1)[:, None]
        coefficients = np.concatenate([left.astype(starts.dtype), self.coefficients], axis=-1)
        return Bank(self.arguments, (Partition(starts, half.high, centres, scales, Locator()),), coefficients)


@dataclass(frozen=True)
class Residue:
    """x - k·c₁ - k·c₂ - …, in that order, for k = trunc(x·scale + shift) - offset. The parts c add up to a period."""

    argument: int
    scale: float
    shift: float
    offset: float
    parts: tuple[float, ...]
    rounds: bool = False  # k = round(x·scale) instead, which needs no integer type


Node = Neuron | Bank | Residue


@dataclass(frozen=True)
class NetworkHint:
    """The signals of one stage of a superposition, and the (absolute, relative) error that each result aims at."""

    argument: int
    results: tuple[int, ...]
    aims: tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Network:
    """A network of one input and one output may have a `usual` bank, which answers for it within its own cells."""

    inputs: int
    dtype: str
    nodes: tuple[Node, ...]
    outputs: tuple[Linear, ...]
    hints: tuple[NetworkHint, ...] = ()
    usual: Bank | None = None

    def numbered(self) -> Iterator[tuple[int, Node]]:
        """Each node with the number of its first signal."""
        signal = self.inputs
        for node in self.nodes:
            yield signal, node
            signal += len(node.coefficients) if isinstance(node, Bank) else 1


class NetworkBuilder:
    """Rounds every weight to the format, and builds equal neurons once."""

    def __init__(self, inputs: int, dtype: str) -> None:
        self.dtype, self._inputs, self._signals = dtype, inputs, inputs
        self._type, self._tiny = np.dtype(dtype).type, float(np.finfo(dtype).tiny)
        self._nodes: list[Node] = []
        self._built: dict[Neuron, Linear] = {}

    def input(self, k: int) -> Linear:
        return Linear(((k, 1.0),))

    def rounded(self, value: float) -> float:
        """The nearest float, or zero in place of a subnormal one, which a runtime may read as either."""
        with np.errstate(over="ignore"):
            return 0.0 if abs(value) < self._tiny else float(self._type(value))

    def _round(self, form: Linear) -> Linear:
        return Linear(tuple((s, r) for s, w in form.terms if (r := self.rounded(w))), self.rounded(form.bias))

    def neuron(
        self,
        r: Linear,
        g: Linear | None = None,
        c: float = 0.0,
        *,
        norm: float = 0.0,
        activation: Activation = "identity",
        shared: bool = True,
    ) -> Linear:
        r, c = (r + c, 0.0) if g is None else (r, c)
        node = Neuron(self._round(r), g and self._round(g), self.rounded(c), self.rounded(norm), activation)
        if node not in self._built or not shared:
            self._nodes.append(node)
            self._built[node] = self._fresh()
        return self._built[node]

    def named(self, form: Linear) -> Linear:
        """The form as one signal, so that it is computed, and rounded, before anything is done with it."""
        return form if form.signal is not None else self.neuron(form)

    def bank(
        self,
        arguments: list[Linear],
        partitions: tuple[Partition, ...],
        coefficients: np.ndarray,
        mirror: Mirror | None = None,
    ) -> list[Linear]:
        signals = tuple(self.named(argument).terms[0][0] for argument in arguments)
        self._nodes.append(Bank(signals, partitions, coefficients, mirror))
        return [self._fresh() for _ in coefficients]

    def residue(
        self, argument: Linear, scale: float, shift: float, offset: float, *parts: float, rounds: bool = False
    ) -> Linear:
        self._nodes.append(Residue(self.named(argument).terms[0][0], scale, shift, offset, parts, rounds))
        return self._fresh()

    def _fresh(self) -> Linear:
        self._signals += 1
        return Linear(((self._signals - 1, 1.0),))

    def finish(self, outputs: list[Linear], hints: tuple[NetworkHint, ...] = ()) -> Network:
        return Network(self._inputs, self.dtype, tuple(self._nodes), tuple(map(self._round, outputs)), hints)
