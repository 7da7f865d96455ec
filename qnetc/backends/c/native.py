"""A graph as machine code in this process. Nothing here proves it."""

import onnx

from qnetc.backends.c import instruction_sets
from qnetc.backends.c.gpu import GpuSource
from qnetc.backends.c.integers import print_integer_kernel
from qnetc.backends.c.launcher import Launcher
from qnetc.backends.c.loaded import Native
from qnetc.backends.c.printed import Printed
from qnetc.backends.c.printer import print_program
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.spec.schema import INTEGERS
from qnetc.errors import InputError


def source_of(model: onnx.ModelProto, own: instruction_sets.InstructionSet) -> Printed:
    try:
        graph = Graph.of(model)
        kinds = {value.type.tensor_type.elem_type for value in model.graph.input if value.name in graph.inputs}
        dtypes = [onnx.helper.tensor_dtype_to_np_dtype(kind) for kind in kinds if kind]
        if len(dtypes) != 1 or dtypes[0].name not in (*FORMATS, *INTEGERS):
            raise OutOfReachError("its inputs must all be float32, all float64, or all of one integer type")
        if dtypes[0].name in FORMATS:
            return print_program(import_graph(graph, FORMATS[dtypes[0].name]), own)
        if own is instruction_sets.CUDA:
            raise OutOfReachError("an integer model has a kernel only for the CPU")
        return print_integer_kernel(import_graph(graph, dtypes[0]))
    except OutOfReachError as error:
        raise InputError(f"the model cannot be compiled to a kernel: {error}") from None


def compile_model(model: onnx.ModelProto) -> Native:
    return Native(source_of(model, instruction_sets.current()))


def compile_for_gpu(model: onnx.ModelProto) -> Launcher:
    source = source_of(model, instruction_sets.CUDA)
    return Launcher(GpuSource(source, takes_rows=source.inputs > 1))
