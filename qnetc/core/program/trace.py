"""A graph's scalar program, and the copy of it that the checker bounds on one domain."""

import math
from collections.abc import Iterable, Sequence

import onnx

from qnetc.core.numerics.formats import Format
from qnetc.core.program import runtime_rewrites
from qnetc.core.program.builder import Builder
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import columns_of, import_graph
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialise import Specialiser


class Trace:
    """`program` is the copy of `original`. `inputs` and `outputs` are the references of the model's columns in it."""

    def __init__(
        self, graph: Graph, format: Format, ranges: Sequence[tuple[float, float]], cut: Sequence[int] = ()
    ) -> None:
        """The instructions `cut`, which must all have one value, become one more input with the last of the ranges."""
        graph = graph.with_dead_nodes()
        self.original = import_graph(graph, format)
        build = Builder(format, self.original.tables)
        copy = Specialiser(self.original, build, ranges, cut)
        self.program, self._refs, self._must_hold = build.program, copy.refs, copy.must_hold
        fixed, varying = graph.fixed_and_varying()
        self.operators = {node.op_type for node in fixed + varying}
        copy.copy_until(self.original.first_varying)
        runtime_rewrites.refuse_deleted(varying, self._scalar, format)
        self.program.moved_scale = runtime_rewrites.moved_scale(varying, self._scalar, format)
        copy.copy_until(len(self.original.instructions))
        for node in fixed + varying:
            if node.op_type == "Clip":
                self._require_ends_unused(node, build)
        self.cut_error = 0.0  # how far the cut instructions may be from the variable that they stand for
        self.restored: dict[str, list[int]] = {}  # the columns of tensors that the graph no longer names
        self.inputs = [self._refs[n] for n in (*self.original.inputs, *cut[:1])]
        self.outputs = [self._refs[n] for n in self.original.outputs]

    def columns(self, name: str) -> list[int]:
        return self.restored.get(name) or [self._refs[n] for n in columns_of(self.original, name)]

    def instructions_of(self, refs: set[int]) -> list[int]:
        return [n for n, own in enumerate(self._refs) if own in refs]

    def excuse_unread(self) -> None:
        """For a caller that has shown by other means that no node can spoil a row."""
        self._must_hold = set()

    def unread(self, covered: Iterable[int]) -> list[int]:
        """Nodes beyond `covered` that can spoil a row: zero times infinity is NaN, and a bad index stops the run."""
        return [n for n in sorted(self._must_hold.difference(covered, self.inputs)) if self.program.value(n) is None]

    def _require_ends_unused(self, clip: onnx.NodeProto, build: Builder) -> None:
        """An end that is left out is the largest float in onnxruntime, and infinite in others. As an attribute, it is
        the largest float32 in any format. So they all agree with the program only on a finite result.
        """
        if sum(map(bool, clip.input[1:])) + len(clip.attribute) == 2:
            return
        result = self.original.tensors[clip.output[0]]
        if result.stored or (len(clip.input) == 1 and self.program.format.name != "float32"):
            raise OutOfReachError("a Clip of a constant, or of float64 with no inputs for its ends, must state both")
        try:
            for n in result.array.ravel().tolist():
                build.require_finite(self._refs[n])
        except OutOfReachError as error:
            raise OutOfReachError(f"cannot bound a Clip that leaves out an end: {error}") from None

    def _scalar(self, name: str) -> float | None:
        """See `runtime_rewrites.Scalar`. Whatever has no batch axis depends on constants alone, so it is copied."""
        tensor = self.original.tensors.get(name)
        if tensor is None or tensor.batch is not None or tensor.array.size != 1:
            return None
        item = tensor.array.item()
        if tensor.stored:
            return item if tensor.array.dtype.kind == "f" else None
        value = self.program.value(self._refs[item])
        return None if self.program.is_whole(self._refs[item]) else math.nan if value is None else value
