"""The exporter's optimizer, kept from deleting arithmetic that matters, and given back the sigmoids that are gates.

It takes a scalar within 1e-8 of 0, or 1e-5 of 1, for neutral, and so turns log(p + 1e-9) into log(p). Such nodes are
moved to a domain that it does not know while it runs.
"""

from typing import Any

from onnxscript import ir, optimizer

from qnetc.pytorch.gates import speed_up_gates

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
_NEAR, _HIDDEN = 1e-4, "qnetc.hidden"


def optimize(program: Any) -> None:
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, onnx_shape_inference=True)  # a scalar may lie behind a Cast
    speed_up_gates(program.model)
    program.model.opset_imports[_HIDDEN] = 1
    for node in ir.traversal.RecursiveGraphIterator(program.model.graph):
        if _is_nearly_neutral(node):
            node.domain = _HIDDEN
    program.optimize()
    for node in ir.traversal.RecursiveGraphIterator(program.model.graph):
        if node.domain == _HIDDEN:
            node.domain = ""
    program.model.opset_imports.pop(_HIDDEN, None)


def _is_nearly_neutral(node: ir.Node) -> bool:
    if node.domain or node.op_type not in _NEUTRAL:
        return False
    constants = (ir.convenience.get_const_tensor(value) for value in node.inputs if value is not None)
    scalars = (constant.numpy().item() for constant in constants if constant is not None and constant.size == 1)
    return any(0 < abs(scalar - _NEUTRAL[node.op_type]) < _NEAR for scalar in scalars)
