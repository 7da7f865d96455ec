"""A network as the papers draw it: banks expanded to neurons, and every neuron in a layer.

Neurons are held in arrays, so that a bank of a million cells can be counted without being built one by one. An
identity neuron counts as two units, relu(h) and relu(-h), and one that nothing reads as none.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qnetc.synthesis.network.ir import Bank, Linear, Network, Residue
from qnetc.synthesis.network.partition import Partition

ACTIVATIONS = ("identity", "relu", "sigmoid", "step", "reciprocal", "sqrt")
Form = tuple[np.ndarray, np.ndarray]  # sources and their weights
_FIELDS = ("layer", "activation", "quadratic", "r_bias", "g_bias", "c", "norm")


@dataclass(frozen=True)
class Counts:
    widths: tuple[int, ...]
    weights: int

    @property
    def depth(self) -> int:
        return len(self.widths)

    @property
    def width(self) -> int:
        return max(self.widths, default=0)

    @property
    def neurons(self) -> int:
        return sum(self.widths)


@dataclass(frozen=True, eq=False)
class Sparse:
    rows: np.ndarray
    sources: np.ndarray
    weights: np.ndarray

    def only(self, which: np.ndarray) -> "Sparse":
        return Sparse(self.rows[which], self.sources[which], self.weights[which])


def grouped(keys: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions of each key from 0 to count - 1."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.searchsorted(keys[order], np.arange(1, count)))


class Layered:
    """Rows are the inputs (layer 0), the neurons, and last the outputs, which form a layer of their own."""

    layer: np.ndarray
    activation: np.ndarray  # an index into ACTIVATIONS; inputs and outputs are single units, as ReLU neurons are
    quadratic: np.ndarray
    r_bias: np.ndarray
    g_bias: np.ndarray
    c: np.ndarray
    norm: np.ndarray

    def __init__(self, network: Network) -> None:
        self.network, self._rows = network, 0
        self._blocks: list[dict[str, Any]] = []
        self._entries: dict[str, list[tuple[np.ndarray, ...]]] = {"r": [], "g": []}
        self.forms: list[Form] = [(row[None], np.ones(1)) for row in self._add(network.inputs, 0, "relu")]
        self._layers = [0] * network.inputs
        for node in network.nodes:
            if isinstance(node, Bank):
                self._bank(node.unfolded())
                continue
            if isinstance(node, Residue):  # only to be counted, as one unit: dense layers cannot truncate
                row = self._add(1, layer := self._layers[node.argument] + 1, "step")
                self._connect("r", row, *self.forms[node.argument])
                self._define((row, np.ones(1)), layer)
                continue
            layer = 1 + max((self._layers[s] for s, _ in (*node.r.terms, *(node.g.terms if node.g else ()))), default=0)
            own = {"quadratic": node.g is not None, "g_bias": node.g.bias if node.g else 0, "c": node.c}
            row = self._add(1, layer, node.activation, r_bias=node.r.bias, norm=node.norm, **own)
            self._connect("r", row, *self._inlined(node.r))
            self._connect("g", row, *self._inlined(node.g or Linear()))
            self._define((row, np.ones(1)), layer)
        self.depth = max(block["layer"] for block in self._blocks)
        for form in network.outputs:
            self._connect("r", self._add(1, self.depth + 1, "relu", r_bias=form.bias), *self._inlined(form))
        for name in _FIELDS:
            setattr(self, name, np.concatenate([np.broadcast_to(b.get(name, 0), b["count"]) for b in self._blocks]))
        empty = (np.empty(0, int), np.empty(0, int), np.empty(0))
        self.r, self.g = (Sparse(*map(np.concatenate, zip(empty, *self._entries[side], strict=True))) for side in "rg")
        live = self._live()
        self.r, self.g = (side.only(live[side.rows]) for side in (self.r, self.g))
        self.units = np.where(self.activation == 0, 2, 1) * live

    def _live(self) -> np.ndarray:
        """The rows that an output or a hint depends on. A zero coefficient of a bank leaves its neuron unread."""
        live = (self.layer == 0) | (self.layer > self.depth)
        for signal in (signal for hint in self.network.hints for signal in (hint.argument, *hint.results)):
            live[self.forms[signal][0]] = True
        groups = [(side, grouped(self.layer[side.rows], self.depth + 2)) for side in (self.r, self.g)]
        for k in range(self.depth + 1, 0, -1):
            for side, entries in groups:
                live[side.sources[entries[k]][live[side.rows[entries[k]]]]] = True
        return live

    def counts(self) -> Counts:
        widths = np.bincount(self.layer, self.units)[1:-1].astype(int)
        links = sum(int((self.units[side.rows] * self.units[side.sources]).sum()) for side in (self.r, self.g))
        own = (self.r_bias != 0) * 1 + (self.g_bias != 0) + (self.c != 0) + (self.norm != 0) * self.network.inputs
        return Counts(tuple(widths[widths > 0].tolist()), links + int((own * self.units).sum()))

    def _add(self, count: int, layer: int, activation: str, **fields: Any) -> np.ndarray:
        self._blocks.append({"count": count, "layer": layer, "activation": ACTIVATIONS.index(activation), **fields})
        self._rows += count
        return np.arange(self._rows - count, self._rows)

    def _connect(self, side: str, rows: np.ndarray, sources: np.ndarray, weights: Any) -> None:
        rows, sources, weights = np.broadcast_arrays(rows, sources, weights)
        self._entries[side].append(tuple(array[weights != 0] for array in (rows, sources, weights)))

    def _define(self, form: Form, layer: int) -> None:
        self.forms.append(form)
        self._layers.append(layer)

    def _inlined(self, form: Linear) -> Form:
        sources = [np.empty(0, int), *(self.forms[signal][0] for signal, _ in form.terms)]
        return np.concatenate(sources), np.concatenate([[], *(w * self.forms[signal][1] for signal, w in form.terms)])

    def _bank(self, bank: Bank) -> None:
        """Along each axis the neurons ψₘ·tₘⁿ form a basis. Products of one from each axis are summed axis by axis."""
        coefficients, bases, d = bank.coefficients, [], len(bank.arguments)
        start = max(self._layers[argument] for argument in bank.arguments)
        for k, (argument, partition, degree) in enumerate(
            zip(bank.arguments, bank.partitions, bank.degrees, strict=True)
        ):
            bases.append(self._basis(self.forms[argument], partition, degree, start))
            coefficients = coefficients.repeat(2 if len(partition) == 1 else 1, axis=1 + d + k)
        order = [axis for k in range(d) for axis in (k, d + k)]
        for table in coefficients:
            weights = table.transpose(order).reshape(-1, bases[-1].size)
            sources, layer = bases[-1].reshape(1, -1), start + 2 + max(bank.degrees)
            for basis in reversed(bases[:-1]):
                layer += 1
                rows = self._add(len(weights), layer, "identity", quadratic=True)
                self._connect("r", rows[:, None], sources, weights)
                self._connect("g", rows.reshape(-1, basis.size), basis.reshape(1, -1), 1.0)
                sources = rows.reshape(-1, basis.size)
                weights = np.ones(sources.shape)
            self._define((sources[0], weights[0]), layer)

    def _basis(self, x: Form, partition: Partition, degree: int, start: int) -> np.ndarray:
        """[powers, cells]. ψ = relu(1 - relu(left) - relu(right)) is exactly 0 away from its cell, and so is ψ·tⁿ.

        A ramp ends at the start of a cell and is one float wide, or a sliver of the cell near zero, so it is exact.
        """
        starts, centres = partition.starts, partition.centres.astype(float)
        scales = np.ones(len(starts)) if partition.scales is None else partition.scales.astype(float)
        if len(starts) == 1:  # a cell needs a neighbour for its ramp, so a lone one is doubled
            starts, centres, scales = (
                np.append(starts, partition.high).astype(starts.dtype),
                centres.repeat(2),
                scales.repeat(2),
            )
        edges, n = starts[1:].astype(float), len(starts)
        spans = np.diff(np.append(starts, partition.high).astype(float))
        spans = np.where(spans[:-1] < np.finfo(starts.dtype).tiny, spans[1:], spans[:-1])  # a cell of 0 alone has none
        sliver = np.ldexp(1.0, np.frexp(spans)[1] - np.finfo(starts.dtype).nmant - 8)
        width = np.maximum(edges - np.nextafter(starts[1:], -np.inf), sliver)
        edges = np.ceil(edges / width) * width
        left = self._add(n - 1, start + 1, "relu", r_bias=edges)
        right = self._add(n - 1, start + 1, "relu", r_bias=width - edges)
        self._connect("r", left[:, None], x[0], -x[1])
        self._connect("r", right[:, None], x[0], x[1])
        steepness = np.where(width > sliver, 2, 1) / width  # no input lies inside a ramp of one float, so it overshoots
        rows = [self._add(n, start + 2, "relu", r_bias=1.0)]
        self._connect("r", rows[0][1:], left, -steepness)
        self._connect("r", rows[0][:-1], right, -steepness)
        for power in range(1, degree + 1):
            rows.append(self._add(n, start + 2 + power, "identity", quadratic=True, g_bias=-centres * scales))
            self._connect("r", rows[-1], rows[-2], 1.0)
            self._connect("g", rows[-1][:, None], x[0], x[1] * scales[:, None])
        return np.array(rows)
