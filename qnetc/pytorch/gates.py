"""Sigmoids that only gate a product, and so can be onnxruntime's own, which is faster and which it fuses.

That one is right to about an ulp of 1, and not of its value. In `x * sigmoid(g)` this is an ulp of x, as small as the
rounding of whatever the product is added to. It is too much if a logarithm or a division follows.
"""

from onnxscript import ir

from qnetc.pytorch.formulas import SIGMOID_IN

# These hand a tiny value on as a tiny value. Any other operator but those below mixes it with larger ones.
_PASSING = {
    *("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Min", "Max", "Clip", "Relu", "Where", "Cast", "CastLike", "Identity"),
    *("ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin", "CumSum", "Gather", "GatherElements"),
    *("GatherND", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose", "Expand", "Concat", "Slice", "Split"),
}
_MAGNIFYING = {"Log", "Sqrt", "Reciprocal", "Pow", "Sign"}
_UNBOUNDED = {"Exp", "Reciprocal", "Pow", "Cosh", "Sinh"}  # a factor from these may be as large as the gate is small


def speed_up_gates(model: ir.Model) -> None:
    nodes = ir.traversal.RecursiveGraphIterator(model.graph)
    for last in [
        node for node in nodes if node.meta.get(SIGMOID_IN) == ir.DataType.FLOAT and _is_gate(node.outputs[0])
    ]:
        x = last.inputs[0]
        for op_type in ("Add", "Exp", "Neg"):  # back through 1 / (exp(-x) + 1)
            assert x.producer().op_type == op_type
            x = x.producer().inputs[0]
        last.op_type = "Sigmoid"
        last.replace_input_with(0, x)


def _is_gate(gate: ir.Value) -> bool:
    if gate.is_graph_output():
        return False
    for node, position in gate.uses():
        if node.op_type in ("Reshape", "Unsqueeze", "Expand") and position == 0:
            if not _is_gate(node.outputs[0]):
                return False
        elif node.op_type != "Mul" or not _is_signal(node.inputs[1 - position]) or _is_magnified(node.outputs[0]):
            return False
    return True


def _is_signal(factor: ir.Value) -> bool:
    """A constant factor only scales the sigmoid, and another sigmoid makes the product a probability."""
    source = factor.producer()
    if ir.convenience.get_const_tensor(factor) is not None:
        return False
    return source is None or not (source.op_type in _UNBOUNDED or source.domain)


def _is_magnified(product: ir.Value) -> bool:
    seen, waiting = {product}, [product]
    while waiting:
        for node, position in waiting.pop().uses():
            if _is_square(node):  # the start of a norm
                continue
            if node.domain or node.op_type in _MAGNIFYING or (node.op_type, position) == ("Div", 1):
                return True
            if node.op_type in _PASSING:
                waiting += (fresh := set(node.outputs) - seen)
                seen |= fresh
    return False


def _is_square(node: ir.Node) -> bool:
    power = ir.convenience.get_const_tensor(node.inputs[1]) if node.op_type == "Pow" else None
    return power is not None and bool((power.numpy() == 2).all())
