"""The operators that PyTorch exported, run one by one in PyTorch, with a hand on each result."""

import operator
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils import _pytree as pytree

Adjust = Callable[[Node, torch.Tensor], torch.Tensor]  # from an operator's result to what later operators get


class Replay:
    """The exported program is functional: it writes to none of its inputs, weights or buffers."""

    def __init__(self, program: torch.export.ExportedProgram) -> None:
        self._module, signature = program.graph_module, program.graph_signature
        self.nodes: list[Node] = list(self._module.graph.nodes)
        flat = program._graph_module_flat_inputs(*program.example_inputs)
        self._inputs = dict(zip((node for node in self.nodes if node.op == "placeholder"), flat, strict=True))
        self.arguments = [  # those that are inputs of the file
            x
            for x, spec in zip(flat, signature.input_specs, strict=True)
            if spec.kind == InputKind.USER_INPUT and not isinstance(spec.arg, ConstantArgument)
        ]
        results = zip(self.nodes[-1].args[0], signature.output_specs, strict=True)
        self.results: list[Any] = [result for result, spec in results if spec.kind == OutputKind.USER_OUTPUT]
        self.drawing: set[Node] = set()  # the operators that were seen to draw random numbers

    def steps(self, adjust: Adjust, in_float64: bool = False) -> Iterator[tuple[Node, torch.Tensor]]:
        """Each input and operator that gives a tensor, with that tensor as it was before `adjust`."""
        values: dict[Node, Any] = {}
        readers = {node: len(node.users) for node in self.nodes}
        for node in self.nodes[:-1]:
            value = self._value(node, values, in_float64)
            if isinstance(value, torch.Tensor):
                yield node, value
                value = adjust(node, value) if node.op == "call_function" else value
            values[node] = value
            for source in node.all_input_nodes:
                readers[source] -= 1
                if not readers[source]:
                    del values[source]

    def outputs(self, adjust: Adjust) -> dict[Node, torch.Tensor]:
        """The results and what the draws are made from, as they are after `adjust`."""
        kept, adjusted = {*self.results, *self.drawn_from()}, {}

        def keeping(node: Node, value: torch.Tensor) -> torch.Tensor:
            value = adjust(node, value)
            if node in kept:
                adjusted[node] = value
            return value

        return {node: value for node, value in self.steps(keeping) if node in kept} | adjusted

    def drawn_from(self) -> list[Node]:
        """The inputs of the operators that draw, but for those such as rand_like, which take only a shape."""
        draws = (node for node in self.nodes if node in self.drawing and "_like" not in str(node.target))
        return [source for node in draws for source in node.all_input_nodes]

    def after(self, sources: set[Node]) -> set[Node]:
        """Those, and all that depends on them."""
        reached = set(sources)
        for node in self.nodes:
            if not reached.isdisjoint(node.all_input_nodes):
                reached.add(node)
        return reached

    def _value(self, node: Node, values: dict[Node, Any], in_float64: bool) -> Any:
        if node.op == "placeholder":
            return self._inputs[node]
        if node.op == "get_attr":
            return operator.attrgetter(node.target)(self._module)
        args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
        if in_float64:
            args, kwargs = pytree.tree_map(_widened, (args, kwargs))
        before = _generator_states()
        with torch.no_grad():
            value = node.target(*args, **kwargs)
        if not all(map(torch.equal, before, _generator_states())):
            self.drawing.add(node)
        return value


def operator_of(node: Node) -> Node:
    """An operator with several results hands each out through a node of its own."""
    return node.args[0] if node.target is operator.getitem else node


def title(node: Node) -> str:
    """With the line of the user's code that calls it, where the trace has one."""
    node = operator_of(node)
    name = node.args[1] if is_opaque(node) else str(node.target).removesuffix(".default")
    frames = (node.meta.get("stack_trace") or "").split('File "')[1:]
    places = [frame.partition(", in ")[0].replace('", line ', ":") for frame in frames]
    own = [place for place in places if not place.startswith((torch.__path__[0], os.path.dirname(__file__)))]
    return f"{name} (the node '{node.name}'{f', from {own[-1]}' if own else ''})"


def is_opaque(node: Node) -> bool:
    """Of a placeholder that the user wrote, PyTorch knows only the shape."""
    return getattr(node.target, "namespace", None) == "onnx_symbolic"


def _widened(leaf: Any) -> Any:
    if isinstance(leaf, torch.Tensor) and (leaf.is_floating_point() or leaf.is_complex()):
        return leaf.to(torch.promote_types(leaf.dtype, torch.float64))
    return torch.float64 if isinstance(leaf, torch.dtype) and leaf.is_floating_point else leaf


def _generator_states() -> list[torch.Tensor]:
    return [torch.get_rng_state(), *(torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else ())]
