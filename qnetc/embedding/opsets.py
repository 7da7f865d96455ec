"""Bring an old host up to the first opset that has all that the pieces and their wiring need."""

import onnx
from onnx import helper, inliner, version_converter

from qnetc.backends.onnx.writer import OPSET
from qnetc.core.notes import note
from qnetc.core.program.scopes import STANDARD, scopes, standard_opset
from qnetc.errors import InputError, Place
from qnetc.runtime.others import is_onnx_before

_OLDEST_CONVERTED, _OLDEST_KEPT = 11, 14  # 14 has Reshape's allowzero
_OLDEST_IR, _IR_OF_KEPT = 4, 7  # 4 has initializers that are not inputs


def with_workable_opset(host: onnx.ModelProto, label: str) -> onnx.ModelProto:
    if (opset := standard_opset(host)) is None:  # a host of placeholders alone
        host.opset_import.append(helper.make_opsetid("", OPSET))
    elif opset < _OLDEST_CONVERTED:
        cause = f"the host has opset {opset}, but embedding needs {_OLDEST_CONVERTED} or later"
        raise InputError(cause, Place(label), "export it for a later one, or use onnx.version_converter")
    if host.ir_version < _OLDEST_IR:
        raise InputError(f"the host has IR version {host.ir_version}, but embedding needs {_OLDEST_IR}", Place(label))
    return _converted(host, opset, label) if opset and opset < _OLDEST_KEPT else host


def _converted(host: onnx.ModelProto, opset: int, label: str) -> onnx.ModelProto:
    """ONNX's converter would drop local functions and sparse initializers."""
    try:
        if any(scope.graph.sparse_initializer for scope in scopes(host.graph)):
            raise ValueError("it has sparse initializers")
        host = inliner.inline_local_functions(host) if host.functions else host
        if host.functions:
            raise ValueError(f"its local function '{host.functions[0].name}' cannot be inlined")
        nodes = (node for scope in scopes(host.graph) for node in scope.graph.node)
        if opset < 13 and is_onnx_before(1, 24) and any(node.op_type == "Hardmax" for node in nodes):
            raise ValueError("before release 1.24, onnx changes what a Hardmax computes")
        graph = version_converter.convert_version(host, _OLDEST_KEPT).graph
    except Exception as error:  # the converter's exceptions share no base of their own
        cause = f"the host cannot be converted from opset {opset} to {_OLDEST_KEPT}: {error}"
        raise InputError(cause, Place(label), f"export it for opset {_OLDEST_KEPT} or later") from None
    host.graph.CopyFrom(graph)
    for entry in host.opset_import:
        entry.version = _OLDEST_KEPT if entry.domain in STANDARD else entry.version
    host.ir_version = max(host.ir_version, _IR_OF_KEPT)
    note(f"converted the host from opset {opset} to {_OLDEST_KEPT}")
    return host
