"""A file is read only if it has one meaning. Where ONNX is broken or silent, runtimes disagree with each other."""

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper, helper, numpy_helper

from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scopes import STANDARD

_BUILT_IN = (*STANDARD, "ai.onnx.ml", "com.microsoft")
_FLAGS = ("transA", "transB", "keepdims", "allowzero", "noop_with_empty_axes", "saturate")
_WHOLE_TYPES = {f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
_TYPES = {
    TensorProto.DataType.Value(name) for name in ("FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE", "BOOL", *_WHOLE_TYPES)
}


def require_well_formed(model: onnx.ModelProto) -> None:
    """Attribute names are listed by the importer, and a tensor's bytes are checked when `array_of` reads them."""
    versions = {entry.version for entry in model.opset_import if entry.domain in STANDARD}
    if len(versions) != 1 or min(versions) < 10 or any(f.domain in _BUILT_IN for f in model.functions):
        raise OutOfReachError("the model needs opset 10 or later, stated once, with no standard operator redefined")
    graph = model.graph
    stored = [tensor.name for tensor in graph.initializer] + [tensor.values.name for tensor in graph.sparse_initializer]
    names = stored + [name for node in graph.node for name in node.output if name]
    if len(set(names)) < len(names):
        raise OutOfReachError("two tensors of the model have the same name")
    # Up to IR version 3, every initializer had to be listed as an input, and was a constant all the same.
    read = {name for node in graph.node for name in node.input} | {value.name for value in graph.output}
    if model.ir_version > 3 and (fed := sorted(read.intersection(stored, (value.name for value in graph.input)))):
        raise OutOfReachError(f"the initializer '{fed[0]}' is also an input, so a caller can override it")
    for tensor in external_data_helper._get_all_tensors(model):
        _require_inside(tensor)
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.ref_attr_name or (attribute.name in _FLAGS and attribute.i not in (0, 1)):
                raise OutOfReachError(
                    f"the attribute {attribute.name} of {node.op_type} has no value that ONNX defines"
                )
    _run_onnx_checker(model)


def _run_onnx_checker(model: onnx.ModelProto) -> None:
    """It finds repeated, unknown and mistyped attributes, and nodes out of order. What means nothing is filled in."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.name = "checked"
    del copy.metadata_props[:]
    for value in copy.graph.output:
        value.type.tensor_type.shape.SetInParent()
    for entry in (*copy.opset_import, *copy.graph.node):
        if entry.domain in STANDARD:
            entry.domain = ""
    try:
        onnx.checker.check_model(copy)
    except (onnx.checker.ValidationError, ValueError) as error:
        raise OutOfReachError(f"the model is not valid ONNX: {' '.join(str(error).split())[:300]}") from None


def _require_inside(tensor: TensorProto) -> None:
    if external_data_helper.uses_external_data(tensor):
        raise OutOfReachError(f"the tensor '{tensor.name}' is stored outside the model")


def array_of(tensor: TensorProto) -> np.ndarray:
    """Runtimes parse text differently, and cut a stored number that its type cannot hold in different ways."""
    _require_inside(tensor)
    if tensor.data_type not in _TYPES:
        raise OutOfReachError(f"it works in {TensorProto.DataType.Name(tensor.data_type).lower()}")
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    stored = [*tensor.int32_data, *tensor.uint64_data]  # narrow types are held in these, a float as its bits
    if dtype.kind == "b":
        stored, low, high = [*stored, *tensor.raw_data], 0, 1
    else:
        limits = np.iinfo(dtype if dtype.kind == "i" else np.dtype(f"u{dtype.itemsize}"))
        low, high = limits.min, limits.max
    if stored and not low <= min(stored) <= max(stored) <= high:
        raise OutOfReachError(f"the tensor '{tensor.name}' stores a number that is no {dtype}")
    return numpy_helper.to_array(tensor)
