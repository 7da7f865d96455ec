"""Inline the host's local functions that hold a node to fill. A piece's tables can only live in a graph."""

from collections.abc import Callable, Collection

import onnx
from onnx import defs, inliner

from qnetc.core.program.scopes import DOMAIN, STANDARD, nested_nodes
from qnetc.errors import InputError, Place


def inline_holders(
    model: onnx.ModelProto, label: str, is_wanted: Callable[[onnx.NodeProto], bool], pieces: Collection[str]
) -> onnx.ModelProto:
    """Other functions stay as they are. One that stands in for a placeholder gives way to the piece.

    `pieces` names the functions that are earlier pieces.
    """
    _drop(model, lambda function: function.domain == DOMAIN and function.name not in pieces)
    own = [function for function in model.functions if function.domain != DOMAIN]
    holders: set[tuple[str, str]] = set()

    def holds(node: onnx.NodeProto) -> bool:
        return is_wanted(node) or (node.domain, node.op_type) in holders

    while found := {(f.domain, f.name) for f in own if any(map(holds, nested_nodes(f.node)))} - holders:
        holders |= found
    if not holders:
        return model
    for function in model.functions:
        if (function.domain, function.name) in holders:
            _adopt_opsets(model, function, label)
    try:
        model = inliner.inline_selected_functions(model, sorted(holders))
    except Exception as error:  # the inliner's exceptions share no base of their own
        raise InputError(f"the host's local functions cannot be inlined: {error}", Place(label)) from None
    for node in nested_nodes(model.graph.node):
        if (node.domain, node.op_type) in holders:
            raise InputError(f"the local function '{node.op_type}' cannot be inlined", Place(label))
    _drop(model, lambda function: (function.domain, function.name) in holders)
    return model


def _drop(model: onnx.ModelProto, is_unwanted: Callable[[onnx.FunctionProto], bool]) -> None:
    for k in reversed(range(len(model.functions))):
        if is_unwanted(model.functions[k]):
            del model.functions[k]


def _adopt_opsets(model: onnx.ModelProto, function: onnx.FunctionProto, label: str) -> None:
    """The inliner silently skips a function of another opset, even if its operators are the same in both."""
    for entry in function.opset_import:
        domains = STANDARD if entry.domain in STANDARD else (entry.domain,)
        version = next((own.version for own in model.opset_import if own.domain in domains), None)
        if version is None:
            model.opset_import.append(entry)
            continue
        for op in {node.op_type for node in nested_nodes(function.node) if node.domain in domains}:
            if _since(op, entry.version, domains[0]) != _since(op, version, domains[0]):
                cause = f"the local function '{function.name}' has {op} of opset {entry.version}, not {version}"
                hint = "inline it first: onnx.inliner.inline_local_functions(model, convert_version=True)"
                raise InputError(cause, Place(label), hint)
        entry.version = version


def _since(op: str, version: int, domain: str) -> int | None:
    try:
        return defs.get_schema(op, version, domain).since_version
    except defs.SchemaError:
        return None
