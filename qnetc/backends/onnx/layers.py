"""The `layers` lowering: dense matrices, and one activation node for each hidden layer."""

import numpy as np

from qnetc.backends.onnx.writer import Guard, Lowered, Writer
from qnetc.errors import InputError
from qnetc.synthesis.network import Layered, Network
from qnetc.synthesis.network.layered import ACTIVATIONS, Sparse, grouped

MAX_DENSE_WEIGHTS = 50_000_000


def lower_layers(network: Network, guard: Guard) -> Lowered:
    return _Layers(Layered(network), guard).lower()


class _Layers:
    """An identity neuron takes two neighbouring columns, for relu(h) and relu(-h)."""

    def __init__(self, net: Layered, guard: Guard) -> None:
        self.net, self.guard, self.w = net, guard, Writer(net.network.dtype)
        self.rows = [rows[net.units[rows] > 0] for rows in grouped(net.layer, net.depth + 2)]
        self.widths = np.array([net.units[rows].sum() for rows in self.rows])
        self.column = np.zeros(len(net.layer), int)
        for rows in self.rows:
            self.column[rows] = np.cumsum(net.units[rows]) - net.units[rows]
        self.entries = {side: grouped(net.layer[side.rows], net.depth + 2) for side in (net.r, net.g)}
        self.is_radial, self.given = guard.is_radial, "x"
        if self.is_radial:  # all neurons share one sum of squares, and read the input in no other way
            self.given, self.widths[0] = self.w.sum_of_squares(keep_axis=True), 1
        self.tensors = [self.w.guarded(self.given, guard, slice(None))]

    def lower(self) -> Lowered:
        net, before = self.net, [self.tensors[0]]
        layers = range(1, net.depth + 2)
        size = sum(
            int(self.widths[k] * self.widths[self._sources(side, k)].sum()) for k in layers for side in self.entries
        )
        if size > MAX_DENSE_WEIGHTS:
            raise InputError(
                f"as dense layers, this network of {net.counts().neurons:,} neurons would hold {size:,} weights, "
                f"past the limit of {MAX_DENSE_WEIGHTS:,}",
                hint="use --lowering fast, or a looser tolerance",
            )
        for k in layers:
            if not self.widths[k]:  # no layer reads it, so the one before stands in
                before.append(before[-1])
                self.tensors.append(self.tensors[-1])
                self.widths[k] = self.widths[k - 1]
                continue
            before.append(self._layer(k))
            kinds = {ACTIVATIONS[a].replace("identity", "relu") for a in net.activation[self.rows[k]]}
            (activation,) = kinds  # a construction may not mix activations in a layer
            self.tensors.append(self.w.op(activation.capitalize(), before[-1]))
        marked = {}
        for signal in (signal for hint in net.network.hints for signal in (hint.argument, *hint.results)):
            (row,) = net.forms[signal][0]
            marked[signal] = (before if net.units[row] == 2 else self.tensors)[net.layer[row]], int(self.column[row])
        y = self.w.nan_unless(self._is_row_inside(), before[-1]) if self.guard.outside == "nan" else before[-1]
        return self.w.finish(y, net.network.inputs, len(net.network.outputs), marked)

    def _is_row_inside(self) -> str:
        w, columns = self.w, len(self.guard.low)
        inside = w.inside(self.given, self.guard, slice(None))
        if columns == 1:
            return inside
        count = w.op("ReduceSum", w.op("Cast", inside, to=w.element_type), w.constant([1], np.int64), keepdims=1)
        return w.op("GreaterOrEqual", count, w.constant([columns]))

    def _sources(self, side: Sparse, k: int) -> np.ndarray:
        return np.unique(self.net.layer[side.sources[self.entries[side][k]]])

    def _per_unit(self, values: np.ndarray, k: int, mirrored: bool = True) -> np.ndarray:
        rows = self.rows[k]
        spread = values[rows].repeat(self.net.units[rows]).astype(float)
        spread[self.column[rows[self.net.units[rows] == 2]] + 1] *= -1 if mirrored else 1
        return spread + 0.0

    def _plus(self, z: str, bias: np.ndarray) -> str:
        return self.w.op("Add", z, self.w.constant(bias)) if bias.any() else z

    def _product(self, side: Sparse, k: int, mirrored: bool) -> str:
        """A layer that reads nothing still multiplies the one before by zeros, for its shape and its NaN."""
        net, chosen, sources = self.net, self.entries[side][k], self._sources(side, k)
        sources = sources if len(sources) else np.array([k - 1])
        start = np.zeros(len(self.widths), int)
        start[sources] = np.cumsum(self.widths[sources]) - self.widths[sources]
        rows, read, weights = side.rows[chosen], side.sources[chosen], side.weights[chosen]
        matrix = np.zeros((self.widths[sources].sum(), self.widths[k]), self.w.dtype)
        for i, j in np.ndindex(2, 2):
            exists = (net.units[read] > i) & (net.units[rows] > j)
            place = (start[net.layer[read]] + self.column[read] + i)[exists], self.column[rows][exists] + j
            np.add.at(matrix, place, weights[exists] * (-1) ** (i + j * mirrored))
        tensors = [self.tensors[source] for source in sources]
        joined = self.w.op("Concat", *tensors, axis=1) if len(tensors) > 1 else tensors[0]
        return self.w.op("MatMul", joined, self.w.constant(matrix))

    def _squares(self, weights: np.ndarray) -> str:
        w, x = self.w, self.tensors[0]
        squares = x if self.is_radial else w.op("Mul", x, x)
        return w.op("MatMul", squares, w.constant(np.tile(weights, (self.widths[0], 1))))

    def _layer(self, k: int) -> str:
        net, rows = self.net, self.rows[k]
        norm, bias = self._per_unit(net.norm, k), self._per_unit(net.r_bias, k)
        is_quadratic = net.quadratic[rows].any()
        if norm.any() and not is_quadratic and not len(self.entries[net.r][k]):
            return self._plus(self._squares(norm), bias)
        z = self._plus(self._product(net.r, k, mirrored=True), bias)
        if is_quadratic:
            g_bias = self._per_unit(np.where(net.quadratic, net.g_bias, 1), k, mirrored=False)
            if len(self.entries[net.g][k]) or len(g_bias) == 1:  # an optimizer would move a lone constant factor
                z = self.w.op("Mul", z, self._plus(self._product(net.g, k, mirrored=False), g_bias))
            else:
                z = self.w.op("Mul", z, self.w.constant(g_bias))
        z = self.w.op("Add", z, self._squares(norm)) if norm.any() else z
        return self._plus(z, self._per_unit(net.c, k))
