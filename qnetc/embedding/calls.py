"""A piece as a local function, which a library's operator of the same name replaces in onnxruntime.

The name ends in a digest of the function and of the kernel's graph, so a library that was made for anything else has no
such operator. To be proved, the calls are inlined, as onnxruntime does without the library.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

import onnx
from onnx import helper

from qnetc.core.check import OutOfReachError
from qnetc.core.program.renaming import renamed, renamed_tensor
from qnetc.core.program.scopes import DOMAIN, STANDARD, nested_nodes, scopes, splice, standard_opset
from qnetc.embedding.flatten import FlatPiece
from qnetc.embedding.naming import Prefixes
from qnetc.embedding.records import KernelRecord, Piece, Use
from qnetc.embedding.sites import Site
from qnetc.embedding.wiring import Wiring

_CALL, _OWN = "call", "use0/"  # the name of a call after its use's prefix; and the prefix within a function
_IR_OF_FUNCTIONS = 8


class Calls:
    """All uses of one piece, as calls of one function. The function broadcasts, and so does the operator."""

    def __init__(self, body: FlatPiece, graph: onnx.ModelProto, prefix: str) -> None:
        self._body, self._prefix, self._uses = body, prefix, list[Use]()
        inputs, outputs = [f"x{k}" for k in range(len(body.inputs))], [f"y{k}" for k in range(len(body.outputs))]
        wiring = Wiring(body, "")
        nodes = wiring.between("", inputs, outputs)
        constants = [helper.make_node("Constant", [], [t.name], value=renamed_tensor(t, "")) for t in wiring.tables]
        self._function = helper.make_function(DOMAIN, "", inputs, outputs, [*constants, *nodes], [])
        stem, content = re.sub(r"\W", "_", body.record.spec.name, flags=re.ASCII)[:40], graph.SerializeToString()
        self._function.name = f"{stem}_{_digest(self._function, content)}"
        self._kernel = KernelRecord(self._function.name, content)

    def nodes_for(self, site: Site) -> list[onnx.NodeProto]:
        node, nodes = site.node, list[onnx.NodeProto]()
        outer, inner = f"{self._prefix}shape{len(self._uses)}/", f"{self._prefix}use{len(self._uses)}/"
        self._uses.append(Use(str(node.name or node.output[0]), inner))

        def op(op_type: str, *inputs: str, **attributes: object) -> str:
            name = len(nodes)
            nodes.append(helper.make_node(op_type, inputs, [f"{outer}{name}"], f"{inner}edge{name}", **attributes))  # type: ignore[arg-type]
            return nodes[-1].output[0]

        inputs = [op("Cast", x, to=onnx.TensorProto.FLOAT) if site.half else x for x in node.input]
        is_last = not site.half and not site.keeps_axis
        results = list(node.output) if is_last else [f"{outer}y{k}" for k in range(len(node.output))]
        nodes.append(helper.make_node(self._kernel.operator, inputs, results, inner + _CALL, domain=DOMAIN))
        for result, wanted in zip(results, node.output, strict=True):
            if site.keeps_axis:
                result = op("Unsqueeze", result, op("Constant", value_ints=[-1]))
            if site.half:
                op("Cast", result, to=site.half)
            if not is_last:
                nodes[-1].output[0] = wanted
        return nodes

    def add_to(self, host: onnx.ModelProto) -> None:
        if not any((own.domain, own.name) == (DOMAIN, self._function.name) for own in host.functions):
            host.functions.append(self._function)
            host.functions[-1].opset_import.append(helper.make_opsetid("", standard_opset(host) or 0))
        host.ir_version = max(host.ir_version, _IR_OF_FUNCTIONS)
        body = self._body
        Piece(body.record, body.inputs, body.outputs, tuple(self._uses), self._kernel).write(host)


def _digest(function: onnx.FunctionProto, kernel: bytes) -> str:
    content = onnx.FunctionProto(input=function.input, output=function.output, node=function.node)
    parts = (content.SerializeToString(deterministic=True), kernel)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]


def function_of(host: onnx.ModelProto, kernel: KernelRecord) -> onnx.FunctionProto:
    """One that can be inlined by renaming alone. Raises OutOfReachError."""
    found = [own for own in host.functions if (own.domain, own.name) == (DOMAIN, kernel.operator)]
    if len(found) != 1:
        raise OutOfReachError(f"the local function {kernel.operator} is {'defined twice' if found else 'gone'}")
    if standard_opset(function := found[0]) != standard_opset(host):
        raise OutOfReachError(f"the local function {kernel.operator} has another opset than the host")
    is_plain = all(n.domain in STANDARD and not any(a.ref_attr_name for a in n.attribute) for n in function.node)
    if not is_plain or len({*function.input, *function.output}) < len(function.input) + len(function.output):
        raise OutOfReachError(f"the local function {kernel.operator} is not as qnetc writes one")
    return function


def require_named_truly(host: onnx.ModelProto, kernel: KernelRecord) -> None:
    """Raises OutOfReachError."""
    if not kernel.operator.endswith("_" + _digest(function_of(host, kernel), kernel.graph)):
        cause = f"the body or the kernel of {kernel.operator} has changed, so its library would run other code"
        raise OutOfReachError(f"{cause}; embed the piece last")


def with_calls_inlined(given: onnx.ModelProto, pieces: Sequence[Piece]) -> tuple[onnx.ModelProto, list[Piece]]:
    """A copy, and the pieces with a use for every call in it. A call that cannot be inlined leaves its use lost."""
    kernels = {piece.kernel.operator: piece.kernel for piece in pieces if piece.kernel}
    if not kernels:
        return given, list(pieces)
    host, found = onnx.ModelProto(), list(pieces)
    host.CopyFrom(given)
    prefixes = Prefixes(host)
    for operator, kernel in kernels.items():
        try:
            function = function_of(host, kernel)
        except OutOfReachError:
            continue  # `require_named_truly` says why
        owners = [k for k, piece in enumerate(pieces) if piece.kernel and piece.kernel.operator == operator]
        calls = [
            (scope.graph, position, node)
            for scope in scopes(host.graph)
            for position, node in enumerate(scope.graph.node)
            if (node.domain, node.op_type) == (DOMAIN, operator)
        ]
        recorded = [use for k in owners for use in pieces[k].uses]
        uses = _uses_of([node for _, _, node in calls], recorded, prefixes)
        added = tuple(use for use in uses if use not in recorded)
        found[owners[0]] = replace(pieces[owners[0]], uses=pieces[owners[0]].uses + added)
        shared = prefixes.fresh("tables")
        tables = {node.output[0]: node.attribute[0].t for node in function.node if _is_table(node)}
        host.graph.initializer.extend(renamed_tensor(tensor, shared + name) for name, tensor in tables.items())
        for (graph, position, call), use in reversed(list(zip(calls, uses, strict=True))):
            if (len(call.input), len(call.output)) == (len(function.input), len(function.output)):
                names = {name: shared + name for name in tables}
                names |= zip((*function.input, *function.output), (*call.input, *call.output), strict=True)
                splice(graph, position, _inlined(function, names, use.prefix))
        if not any(node.op_type == operator for owner in host.functions for node in nested_nodes(owner.node)):
            host.functions.remove(function)
    return host, found


def _uses_of(calls: list[onnx.NodeProto], recorded: list[Use], prefixes: Prefixes) -> list[Use]:
    """By name, or else in order, since a tool may have renamed or repeated a call."""
    by_name = {use.prefix + _CALL: use for use in recorded}
    named = [by_name.pop(call.name, None) for call in calls]
    spare = iter(by_name.values())
    return [
        use or next(spare, None) or Use(str(call.name or call.op_type), prefixes.fresh("call") + _OWN)
        for use, call in zip(named, calls, strict=True)
    ]


def _is_table(node: onnx.NodeProto) -> bool:
    return (node.op_type, len(node.output), [a.name for a in node.attribute]) == ("Constant", 1, ["value"])


def _inlined(function: onnx.FunctionProto, names: dict[str, str], prefix: str) -> list[onnx.NodeProto]:
    """Should two tensors come to share a name, the cut refuses them."""

    def rename(name: str) -> str:
        return prefix + name.removeprefix(_OWN) if name.startswith(_OWN) else f"{prefix[:-1]}.{name}"

    nodes = []
    for own in function.node:
        if not _is_table(own):
            nodes.append(renamed(own, lambda name: names[name] if name in names else rename(name)))
            nodes[-1].name = rename(own.name)
    return nodes
