"""A graph as machine code in this process. Nothing here proves it."""

import ctypes
from typing import Any

import numpy as np
import onnx

from qnetc.backends.c import instruction_sets
from qnetc.backends.c.cache import library_of
from qnetc.backends.c.compiler import FLAGS
from qnetc.backends.c.printer import MOST_ARGUMENTS, Printed, print_program
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.refusal import OutOfReachError
from qnetc.errors import InputError


class Native:
    """`rows`, `columns` and `point` are the C functions that the printer writes. A call releases the GIL."""

    def __init__(self, source: Printed, library: ctypes.CDLL) -> None:
        self.inputs, self.outputs, self.dtype = source.inputs, source.outputs, source.storage.dtype
        self.statements = source.statements
        self.real: Any = np.ctypeslib.as_ctypes_type(self.dtype)
        if source.storage.size:
            storage = (ctypes.c_char * source.storage.nbytes).in_dll(library, "qnetc_storage")
            ctypes.memmove(storage, source.storage.ctypes.data, source.storage.nbytes)
        on_arrays = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p)
        self.rows = on_arrays(("qnetc_rows", library))
        self.columns: Any = on_arrays(("qnetc_columns", library)) if self.inputs > 1 else None
        real = self.real
        arguments = [real] * self.inputs if self.inputs <= MOST_ARGUMENTS else [ctypes.POINTER(real)]
        signature: Any = (real, *arguments) if self.outputs == 1 else (None, *arguments, ctypes.POINTER(real))
        self.point = ctypes.CFUNCTYPE(*signature)(("qnetc_point", library))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """From [batch, inputs] to [batch, outputs]."""
        x = np.require(x, self.dtype, ["C", "A"]).reshape(len(x), self.inputs)
        y = np.empty((len(x), self.outputs), self.dtype)
        self.rows(len(x), x.ctypes.data, y.ctypes.data)
        return y


def source_of(model: onnx.ModelProto, own: instruction_sets.InstructionSet) -> Printed:
    try:
        graph = Graph.of(model)
        kinds = {value.type.tensor_type.elem_type for value in model.graph.input if value.name in graph.inputs}
        if kinds not in ({onnx.TensorProto.FLOAT}, {onnx.TensorProto.DOUBLE}):
            raise OutOfReachError("its inputs must all be float32, or all float64")
        format = FORMATS[onnx.helper.tensor_dtype_to_np_dtype(kinds.pop()).name]
        return print_program(import_graph(graph, format), own)
    except OutOfReachError as error:
        raise InputError(f"the model cannot be compiled to a kernel: {error}") from None


def compile_model(model: onnx.ModelProto) -> Native:
    own = instruction_sets.current()
    source = source_of(model, own)
    return Native(source, library_of(source.text, FLAGS + own.flags))
