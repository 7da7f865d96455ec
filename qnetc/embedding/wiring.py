"""The nodes that take the place of one placeholder: broadcast and flatten, the piece, and the shape restored.

A Reshape stands on each side of the piece even where it changes nothing. onnxruntime fuses only neighbours, so it
keeps the host's arithmetic apart from the piece's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnetc.core.program.renaming import renamed, renamed_tensor
from qnetc.embedding.edges import exit_name, wiring_name
from qnetc.embedding.flatten import FlatPiece
from qnetc.embedding.records import Piece, Use
from qnetc.embedding.sites import Site


class Wiring:
    """All uses of one piece. They share `tables`, which go into the main graph, where every scope sees them."""

    def __init__(self, body: FlatPiece, prefix: str) -> None:
        self._body, self._prefix, self._uses = body, prefix, list[Use]()
        self.tables = [renamed_tensor(tensor, f"{prefix}table/{name}") for name, tensor in body.tables.items()]
        dimension = body.record.spec.dimension
        self._flat = self._constant("flat", [-1, dimension] if dimension else [-1])
        self._all_but_last = [self._constant("first", [0]), self._constant("last", [-1])] if dimension else []
        self._one: str | None = None

    def add_to(self, host: onnx.ModelProto) -> None:
        host.graph.initializer.extend(self.tables)
        Piece(self._body.record, self._body.inputs, self._body.outputs, tuple(self._uses)).write(host)

    def nodes_for(self, site: Site) -> list[onnx.NodeProto]:
        node = site.node
        return self.between(str(node.name or node.output[0]), node.input, node.output, site.half, site.keeps_axis)

    def between(
        self, replaced: str, xs: Sequence[str], ys: Sequence[str], half: int | None = None, keeps_axis: bool = False
    ) -> list[onnx.NodeProto]:
        """One more use, from the tensors `xs` to `ys`."""
        body, nodes = self._body, list[onnx.NodeProto]()
        outer, inner = f"{self._prefix}shape{len(self._uses)}/", f"{self._prefix}use{len(self._uses)}/"
        self._uses.append(Use(replaced, inner))

        def op(op_type: str, *inputs: str, to: str = "", title: str = "", kind: int = 0, **attributes: Any) -> str:
            attributes |= {"to": kind} if kind else {}
            title = inner + (title or f"node{len(nodes)}")
            nodes.append(helper.make_node(op_type, inputs, [to or f"{outer}{len(nodes)}"], title, **attributes))
            return nodes[-1].output[0]

        first, *others = (op("Cast", x, kind=onnx.TensorProto.FLOAT) if half else x for x in xs)
        for other in others:  # Expand broadcasts both ways
            first = op("Expand", first, op("Shape", other))
        shape = op("Shape", first)
        for given, name in zip([first, *(op("Expand", x, shape) for x in others)], body.inputs, strict=True):
            op("Reshape", given, self._flat, to=inner + name, title=wiring_name([name], "Reshape", []))
        for own in body.nodes:
            nodes.append(renamed(own, lambda name: (f"{self._prefix}table/" if name in body.tables else inner) + name))
            nodes[-1].name = inner + wiring_name(own.output, own.op_type, own.input)
        if self._all_but_last:
            shape = op("Slice", shape, *self._all_but_last)
        if keeps_axis:
            self._one = self._one or self._constant("one", [1])
            shape = op("Concat", shape, self._one, axis=0)
        for k, (name, wanted) in enumerate(zip(body.outputs, ys, strict=True)):
            title = wiring_name([], "Reshape", [exit_name(k)])
            shaped = op("Reshape", inner + name, shape, to="" if half else wanted, title=title, allowzero=1)
            if half:
                op("Cast", shaped, to=wanted, kind=half)
        return nodes

    def _constant(self, name: str, value: list[int]) -> str:
        self.tables.append(numpy_helper.from_array(np.array(value, np.int64), self._prefix + name))
        return self.tables[-1].name
