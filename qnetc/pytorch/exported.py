"""The saved file in onnxruntime, seen as the results of PyTorch's operators."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import ir
from torch.fx import Node

from qnetc.artifact.files import load_model
from qnetc.artifact.report import Terms
from qnetc.core.program.scopes import DOMAIN
from qnetc.embedding.built_in import is_built_in
from qnetc.embedding.records import read_pieces
from qnetc.errors import InputError, RefutedError
from qnetc.pytorch.replay import Replay, is_opaque, title
from qnetc.pytorch.rounding import EXACT, Error
from qnetc.runtime.hosts import run_host
from qnetc.runtime.sessions import fed_inputs

UNCHECKED = "verify=False writes the file without running it"


class ExportedFile:
    """The exporter names a tensor after the operator that gives it, and its optimizer keeps the names that survive."""

    def __init__(self, path: Path, graph: ir.Graph, replay: Replay) -> None:
        self._model, self._folder = load_model(path), path.parent
        self.output_names: list[str] = [value.name for value in graph.outputs]
        self._results = [node for node in replay.results if isinstance(node, Node)]
        # Where the caller gave an input or an output the name of some operator, the exporter has numbered them anew.
        operators = {node.name for node in replay.nodes if node.op == "call_function"}
        own = {name for name, node in zip(self.output_names, self._results, strict=True) if name == node.name}
        taken = operators & {value.name for value in (*graph.inputs, *graph.outputs)} - own
        made = {value.name for node in graph for value in node.outputs if not value.name.startswith(tuple(taken))}
        made -= own
        self._named = {node.name: node for node in replay.nodes if node.name in made and _is_tensor(node)}
        self._named |= {
            name: node for name, node in zip(self.output_names, self._results, strict=True) if _is_tensor(node)
        }
        self._feeds = {value.name: _array(x, value) for value, x in zip(graph.inputs, replay.arguments, strict=False)}
        for value in fed_inputs(self._model):  # the weights, under export_params=False
            if value.name not in self._feeds:
                self._feeds[value.name] = graph.initializers[value.name].const_value.numpy()
        self._owners = _owners(graph, self._named)
        self.opaque = {node for node in replay.nodes if is_opaque(node)}  # PyTorch has no values for these
        self.opaque |= {owner for node, owner in self._owners.items() if is_opaque(node.meta.get("node", owner))}
        self._read_pieces()

    def _read_pieces(self) -> None:
        self.errors: dict[Node, Error] = {}  # that the pieces in an operator may add
        self.piece_names: dict[Node, str] = {}
        self.built_in: set[Node] = set()  # the operators that are just their built-in piece
        nodes, counts = {node.name: node for node in self._owners}, Counter(self._owners.values())
        self.compound = {owner for owner, count in counts.items() if count > 1}
        for piece in read_pieces(self._model, "the model"):
            spec = piece.record.spec
            terms = Terms.of(spec, piece.record.allowance)
            relative = terms.relative + terms.ulps * float(np.finfo(spec.dtype).eps)
            for node in (nodes[use.node] for use in piece.uses if use.node in nodes):
                before = self.errors.get(owner := self._owners[node], EXACT)
                self.errors[owner] = Error(before.absolute + terms.absolute, before.relative + relative)
                self.piece_names[owner] = spec.name
                if is_built_in(spec) and node.domain == DOMAIN and owner not in self.compound:
                    self.built_in.add(owner)

    def outputs(self) -> list[tuple[Node, torch.Tensor]]:
        """As a user's session gives them."""
        arrays = self._run(self._model, self.output_names)
        return [(node, _tensor(array, node)) for node, array in zip(self._results, arrays, strict=True)]

    def operator_results(self) -> dict[Node, torch.Tensor]:
        """Of one run in which every operator's result is an output, and is therefore not fused with the next."""
        probed = onnx.ModelProto()
        probed.CopyFrom(self._model)
        probed.graph.output.extend(onnx.ValueInfoProto(name=n) for n in self._named if n not in self.output_names)
        arrays = self._run(probed, list(self._named))
        return {node: _tensor(array, node) for node, array in zip(self._named.values(), arrays, strict=True)}

    def _run(self, model: onnx.ModelProto, outputs: list[str]) -> list[np.ndarray]:
        try:
            return run_host(model, self._folder, self._feeds, outputs)
        except InputError as error:
            words = set(re.findall(r"[\w.]+", error.cause))
            at_fault = [owner for node, owner in reversed(self._owners.items()) if node.name in words]
            cause = error.cause.replace("the host", "the exported model", 1)
            raise RefutedError(f"at {title(at_fault[0])}, {cause}" if at_fault else cause, hint=UNCHECKED) from None


def _owners(graph: ir.Graph, named: dict[str, Node]) -> dict[ir.Node, Node]:
    """For each ONNX node, from the last to the first, the next operator of PyTorch whose result it leads to."""
    owners: dict[ir.Node, Node] = {}
    for node in reversed(graph):
        own = [named[value.name] for value in node.outputs if value.name in named]
        if found := own or [owners[later] for later in node.successors() if later in owners]:
            owners |= dict.fromkeys([node, *_inside(node)], found[0])
    return owners


def _inside(node: ir.Node) -> Iterable[ir.Node]:
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH:
            yield from ir.traversal.RecursiveGraphIterator(attribute.value)


def _is_tensor(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor)


def _array(x: Any, value: ir.Value) -> np.ndarray:
    """The exporter writes a complex tensor as pairs. NumPy can read no bfloat16 from PyTorch."""
    if isinstance(x, torch.Tensor):
        x = torch.view_as_real(x.resolve_conj()) if x.is_complex() else x
        x = (x.float() if x.is_floating_point() and x.element_size() < 4 else x).numpy(force=True)
    return np.array(x, value.dtype.numpy(), order="C")


def _tensor(array: np.ndarray, node: Node) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    x = torch.from_numpy(array)
    return torch.view_as_complex(x) if _is_tensor(node) and node.meta["val"].is_complex() else x
