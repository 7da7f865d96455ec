"""The `fast` lowering: one flat tensor for each signal, no matrix products, and no operation that does nothing.

Constants have the shape [1], because optimizers delete a nearly neutral operation on a constant of rank 0.
"""

from functools import cached_property, partial, reduce

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx import banks
from qnetc.backends.onnx.writer import Column, Guard, Lowered, Writer
from qnetc.synthesis.network import Bank, Linear, Network, Neuron, Node, Residue

_MOST_COLUMNS_ADDED_APART = 8  # beyond this, one reduction over rows is faster
_MOST_STRIDED_COLUMNS = 4
_STRAY = -1  # in `carries`: the tensor is NaN wherever an input is NaN or beyond the domain


def lower_fast(network: Network, guard: Guard, is_fused: bool) -> Lowered:
    """If the nodes will be fused into one loop, cells are found in the way that is cheapest there."""
    return _Fast(network, guard, is_fused).lower()


def write_fast(
    w: Writer, network: Network, guard: Guard, is_fused: bool, columns: list[str]
) -> tuple[list[str], dict[int, Column]]:
    """As part of a larger graph, from a flat tensor for each input. Gives that of each output, and the marked ones."""
    fast = _Fast(network, guard, is_fused, w)
    fast.columns = columns
    return fast.outputs(), fast.marks()


def with_usual_path(w: Writer, network: Network, y: str) -> str:
    """The network's usual bank within its cells, and elsewhere y, with whatever guards that has."""
    return _Fast(network, Guard("clamp", [], []), True, w).usual_or(y)


class _Fast:
    def __init__(self, network: Network, guard: Guard, is_fused: bool = False, writer: Writer | None = None) -> None:
        self.is_fused = is_fused
        self.network, self.guard, self.w = network, guard, writer or Writer(network.dtype)
        self.is_radial = guard.is_radial
        self.columns: list[str] = []  # that stand for the model's input
        self.tensors: dict[int, str] = {}
        self.carries: dict[str, frozenset[int]] = {}  # the inputs whose NaN a tensor passes on
        self.marked: dict[int, tuple[str, int]] = {}
        self.ends: dict[str, tuple[float, float]] = {}  # between which a tensor lies, for inputs that are accepted

    def outputs(self) -> list[str]:
        w, network = self.w, self.network
        for k in range(0 if self.is_radial else network.inputs):
            self.tensors[k] = w.guarded(self._column(k), self.guard, slice(k, k + 1))
            self.carries[self.tensors[k]] = frozenset([k])
            self.ends[self.tensors[k]] = self.guard.low[k], self.guard.high[k]
        for signal, node in network.numbered():
            self.tensors.update(enumerate(self._node(node), signal))
        return [self._with_every_nan(self._linear(form)) for form in network.outputs]

    def lower(self) -> Lowered:
        w, network, outputs = self.w, self.network, self.outputs()
        if len(outputs) == 1:
            result = w.reshape(self.usual_or(outputs[0]), -1, 1)
        else:
            result = w.op("Transpose", w.op("Concat", *(w.reshape(y, 1, -1) for y in outputs), axis=0), perm=[1, 0])
        return w.finish(result, network.inputs, len(outputs), self.marks())

    def marks(self) -> dict[int, Column]:
        signals = {signal for hint in self.network.hints for signal in (hint.argument, *hint.results)}
        return {signal: self.marked.get(signal, (self.tensors[signal], 0)) for signal in signals}

    def usual_or(self, y: str) -> str:
        """Any other input, NaN included, is replaced before the bank reads it. So the bank needs no other guard."""
        if (bank := self.network.usual) is None:
            return y
        w, (partition,), x = self.w, bank.partitions, self._column(0)
        argument, low = w.op("Abs", x) if bank.mirror else x, partition.starts[0]
        inside = w.op("LessOrEqual", argument, w.constant([partition.high]))
        if low or not bank.mirror:
            inside = w.op("And", w.op("GreaterOrEqual", argument, w.constant([low])), inside)
        if bank.mirror and bank.mirror.low > -partition.high:
            inside = w.op("And", w.op("GreaterOrEqual", x, w.constant([bank.mirror.low])), inside)
        safe = w.op("Where", inside, argument, w.constant([low]))
        cell, t = banks.locate(w, partition, safe, "clamp", self.is_fused, None)
        (usual,) = self._with_signs(bank, x, [self._polynomial(bank.coefficients[0], [t], cell)])
        return w.op("Where", inside, usual, y)

    def _column(self, k: int) -> str:
        w, count = self.w, self.network.inputs
        if self.columns:
            return self.columns[k]
        if count == 1:
            return w.reshape("x", -1)
        rows = w.op("Transpose", "x", perm=[1, 0])
        if count > _MOST_STRIDED_COLUMNS:  # or onnxruntime drops the Transpose, and reads all of x for each column
            rows = w.reshape(rows, count, -1)
        return w.op("Gather", rows, w.constant(k, np.int64), axis=0)

    def _sum_of_squares(self) -> str:
        w, count = self.w, self.network.inputs
        if count > _MOST_COLUMNS_ADDED_APART and self.is_radial:
            return w.sum_of_squares(keep_axis=False)
        columns = [self._column(k) if self.is_radial else self.tensors[k] for k in range(count)]
        squares = [w.op("Mul", x, x) for x in columns]
        return w.op("Sum", *squares) if count > 1 else squares[0]

    @cached_property
    def _squared_norm(self) -> str:
        total = self._sum_of_squares()
        if self.is_radial:
            total = self.w.guarded(total, self.guard, slice(1))
            (low,), (high,) = self.guard.accepted_ends(slice(1))
            self.ends[total] = low, high
        self.carries[total] = frozenset([0] if self.is_radial else range(self.network.inputs))
        return total

    @cached_property
    def _inside(self) -> str:
        """Whether all inputs of a row are accepted."""
        given = [self._sum_of_squares()] if self.is_radial else map(self._column, range(self.network.inputs))
        tests = (self.w.inside(x, self.guard, slice(k, k + 1)) for k, x in enumerate(given))
        return reduce(partial(self.w.op, "And"), tests)

    def _op(self, op_type: str, *inputs: str) -> str:
        result = self.w.op(op_type, *inputs)
        self.carries[result] = frozenset().union(*(self.carries.get(name, ()) for name in inputs))
        if op_type in ("Relu", "Sigmoid"):  # some runtimes lose a NaN here
            self.carries[result] -= {_STRAY}
        return result

    def _with_every_nan(self, y: str) -> str:
        if self.guard.outside == "nan":
            return y if _STRAY in self.carries.get(y, ()) else self.w.nan_unless(self._inside, y)
        sources = (
            {0: self._squared_norm} if self.is_radial else {k: self.tensors[k] for k in range(self.network.inputs)}
        )
        zeros = [
            self._op("Mul", x, self.w.constant([0])) for k, x in sources.items() if k not in self.carries.get(y, ())
        ]
        for zero in zeros:
            y = self._op("Add", y, zero)
        return y

    def _times(self, x: str, weight: float) -> str:
        if weight == 1:
            return x
        if abs(weight - 1) < 1e-7 and self.network.dtype == "float64":  # onnxruntime would delete this product
            return self._times(self._times(x, 2 * weight), 0.5)
        return self._op("Mul", x, self.w.constant([weight]))

    def _plus(self, x: str | None, bias: float) -> str:
        if x is None:
            return self.w.constant([bias])
        result = self.w.plus(x, bias)
        self.carries[result] = self.carries.get(x, frozenset())
        return result

    def _linear(self, form: Linear) -> str:
        terms = [term for term in form.terms if term[1]]
        if len(terms) == 1 and terms[0][1] == -1 and form.bias:
            return self._op("Sub", self.w.constant([form.bias]), self.tensors[terms[0][0]])
        if len(terms) > 1 and terms[0][1] == -1:  # a sum of two terms does not depend on their order
            terms[:2] = terms[1::-1]
        total = None
        for signal, weight in terms:
            if total is None:
                total = self._times(self.tensors[signal], weight)
            else:
                total = self._op("Add" if weight > 0 else "Sub", total, self._times(self.tensors[signal], abs(weight)))
        return self._plus(total, form.bias)

    def _node(self, node: Node) -> list[str]:
        if isinstance(node, Bank):
            return self._bank(node)
        return [self._residue(node) if isinstance(node, Residue) else self._neuron(node)]

    def _residue(self, node: Residue) -> str:
        x = self.tensors[node.argument]
        turns = self._plus(self._times(x, node.scale), node.shift)
        if node.rounds:
            turns = self.w.op("Round", turns)
        else:
            whole = self.w.op("Cast", turns, to=TensorProto.INT32)
            turns = self._plus(self.w.op("Cast", whole, to=self.w.element_type), -node.offset)
        for part in node.parts:
            x = self._op("Sub" if part > 0 else "Add", x, self._times(turns, abs(part)))
        return x

    def _neuron(self, node: Neuron) -> str:
        if node.activation == "step":
            lesser, greater = (self.tensors[signal] for signal, _ in sorted(node.r.terms, key=lambda term: term[1]))
            return self.w.op("Cast", self.w.op("Less", lesser, greater), to=self.w.element_type)
        if node.norm and node.g is None and not node.r.terms:
            z = self._plus(self._times(self._squared_norm, node.norm), node.r.bias)
            if node.activation == "relu" and node.norm > 0 and node.r.bias >= 0:
                return z  # never negative; and in float64, a Relu before a Clip does not load
        else:
            z = self._linear(node.r)
            if node.g is not None:
                z = self._op("Mul", z, self._linear(node.g)) if node.g.terms else self._times(z, node.g.bias)
            z = self._op("Add", z, self._times(self._squared_norm, node.norm)) if node.norm else z
            z = self._plus(z, node.c)
        if node.activation == "reciprocal":  # onnxruntime would merge 1/z with a product, and no hint could name it
            return self._op("Neg", self._op("Div", self.w.constant([-1]), z))
        return z if node.activation == "identity" else self._op(node.activation.capitalize(), z)

    def _bank(self, bank: Bank) -> list[str]:
        cells, variables = [], []
        for signal, partition in zip(bank.arguments, bank.partitions, strict=True):
            x, carried = self.tensors[signal], self.carries.get(self.tensors[signal], frozenset())
            is_inner = signal >= self.network.inputs and not self.is_radial
            if is_inner:  # rounding, or an input beyond the domain, may push an inner quantity out of its range
                ends = bank.mirror.low if bank.mirror else partition.starts[0], partition.high
                x = self.w.clip(x, *ends)
                self.marked[signal], self.ends[x] = (x, 0), ends
            beyond = "clamp" if is_inner else self.guard.outside
            argument = self.w.op("Abs", x) if bank.mirror else x
            cell, t = banks.locate(self.w, partition, argument, beyond, self.is_fused, self._mask(bank, x))
            self.carries[t] = carried - {_STRAY}
            cells.append(cell)
            variables.append(t)
        index = banks.flat_index(self.w, cells, [len(partition) for partition in bank.partitions])
        tables = bank.coefficients.reshape(*bank.coefficients.shape[: 1 + len(cells)], -1)
        return self._with_signs(bank, x, [self._polynomial(table, variables, index) for table in tables])

    def _with_signs(self, bank: Bank, x: str, results: list[str]) -> list[str]:
        for k in np.flatnonzero(np.array(bank.mirror.signs if bank.mirror else ()) < 0):
            is_left = self.w.op("Less", x, self.w.constant([0]))
            results[k] = self._op("Where", is_left, self._op("Neg", results[k]), results[k])
        return results

    def _mask(self, bank: Bank, x: str) -> banks.Mask | None:
        """In a kernel, a selection costs next to nothing, and a row of NaN might push a table out of the registers."""
        if self.guard.outside != "nan" or self.is_fused or len(bank.arguments) > 1 or x not in self.ends:
            return None
        low, high = self.ends[x]
        return banks.Mask(self._inside, *((0, max(-low, high)) if bank.mirror else (low, high)))

    def _polynomial(self, tables: np.ndarray, variables: list[str], index: banks.CellIndex | None) -> str:
        """One that is constant still reads a variable, for its shape."""
        flat = tables.ravel()
        is_constant = index is None and not flat[1:].any()
        if not is_constant and (result := self._horner(tables, variables, index)):
            return result
        return self._plus(self._times(variables[0], 0), float(flat[0]))

    def _horner(self, tables: np.ndarray, variables: list[str], index: banks.CellIndex | None) -> str | None:
        """None for a polynomial that is zero in every cell."""
        if not variables:
            if not tables.any():
                return None
            coefficient = banks.fetch(self.w, tables, index)
            self.carries[coefficient] = frozenset([_STRAY] if index and index.rows is not None else [])
            return coefficient
        total = None
        for power in reversed(tables):
            # A kernel computes operands in order, so the variable is found with the index, and less is kept for later.
            total = total and self._op("Mul", *((variables[0], total) if self.is_fused else (total, variables[0])))
            term = self._horner(power, variables[1:], index)
            total = self._op("Add", total, term) if total and term else total or term
        return total
