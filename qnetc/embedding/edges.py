"""Where a use of a piece is now, after other tools have renamed, merged or dropped its tensors.

Tools keep either a tensor's name or the names of the nodes around it. So `embed` names each node after its wiring,
as in `qnetc/f/use0/t8=Mul(t7,t1)`. Nothing here is trusted: what is proved is the cut that results.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import onnx

from qnetc.core.check import OutOfReachError
from qnetc.core.program.scopes import nested_nodes, scopes
from qnetc.embedding.records import Piece, Use

_WIRING = re.compile(r"([^=]*)=(\w+)\((.*)\)")


def wiring_name(outputs: Iterable[str], op_type: str, inputs: Iterable[str]) -> str:
    return f"{','.join(outputs)}={op_type}({','.join(inputs)})"


def exit_name(position: int) -> str:
    """What the Reshape after a piece calls the output that it reads."""
    return f"exit:{position}"


@dataclass(frozen=True)
class Location:
    inputs: list[str]
    outputs: list[str]
    tensors: dict[str, list[str]]  # for a recorded name, the host's tensors that may be it, the likeliest first


class EdgeFinder:
    def __init__(self, host: onnx.ModelProto, pieces: Sequence[Piece]) -> None:
        self._nodes = list(nested_nodes(host.graph.node))
        self._makers = {name: node for node in self._nodes for name in node.output}
        self._constants = {"", *(tensor.name for scope in scopes(host.graph) for tensor in scope.graph.initializer)}
        self._constants.update(name for name, node in self._makers.items() if node.op_type == "Constant")
        self._entrances = {use.prefix + name for piece in pieces for use in piece.uses for name in piece.inputs}
        self._prefixes = tuple(use.prefix for piece in pieces for use in piece.uses)

    def nodes(self, prefixes: tuple[str, ...] | None = None) -> list[onnx.NodeProto]:
        """Of the uses with these prefixes, or of all."""
        return [node for node in self._nodes if self._is_inside(node, prefixes or self._prefixes)]

    def locate(self, piece: Piece, use: Use) -> Location:
        """Raises OutOfReachError."""
        own = self.nodes((use.prefix,))
        tensors = self._tensors(own, use.prefix)
        exits = (tensors[exit_name(k)] + tensors[name] for k, name in enumerate(piece.outputs))
        read = {name for node in own for name in node.input}
        unread = [name for node in own for name in node.output if name not in read]
        outputs = _chosen(list(exits), unread, use, piece.outputs)
        entrances = [tensors[name] for name in piece.inputs]
        sources = self._sources(outputs, [names[0] for names in entrances if names])
        return Location(_chosen(entrances, sources, use, piece.inputs), outputs, tensors)

    def _is_inside(self, node: onnx.NodeProto, prefixes: tuple[str, ...]) -> bool:
        """The host's node before a dropped Reshape may have taken over the name of an entrance."""
        names = (node.name, *(name for name in node.output if name not in self._entrances))
        return any(str(name).startswith(prefixes) for name in names)

    def _tensors(self, own: list[onnx.NodeProto], prefix: str) -> dict[str, list[str]]:
        made, read = list[tuple[str, str]](), list[tuple[str, str]]()
        for node in own:
            name = str(node.name)
            wiring = _WIRING.match(name, len(prefix)) if name.startswith(prefix) else None
            if wiring and wiring[2] == node.op_type:
                made += zip(wiring[1].split(","), node.output, strict=False)
                read += zip(wiring[3].split(","), node.input, strict=False)
        kept = [(name.removeprefix(prefix), name) for name in map(str, self._makers) if name.startswith(prefix)]
        tensors = defaultdict(list)
        for recorded, name in (*made, *kept, *read):
            tensors[recorded].append(name)
        return tensors

    def _sources(self, outputs: list[str], known: list[str]) -> list[str]:
        """What else the outputs take from the host. Merged nodes lead the way through other pieces."""
        sources, seen, wanted = [], {*known, *self._constants}, list(outputs)
        while wanted:
            if (name := wanted.pop()) in seen:
                continue
            seen.add(name)
            maker = self._makers.get(name)
            if maker is None or name in self._entrances or not self._is_inside(maker, self._prefixes):
                sources.append(name)
            else:
                wanted += maker.input
        return sources


def _chosen(found: list[list[str]], spare: list[str], use: Use, recorded: Sequence[str]) -> list[str]:
    """One edge that has left no trace can still be told by elimination."""
    lost = [name for name, names in zip(recorded, found, strict=True) if not names]
    spare = [name for name in spare if [name] not in (names[:1] for names in found)]
    if lost and not len(lost) == len(spare) == 1:
        raise OutOfReachError(f"the tensor '{use.prefix}{lost[0]}' is gone without a trace; embed the piece last")
    return [(names or spare)[0] for names in found]
