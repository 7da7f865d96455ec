"""The kernels that a module calls, as placeholders and the pieces that fill them."""

from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from onnxscript import ir
from onnxscript import opset18 as op

from qnetc import library
from qnetc.artifact.adapters.for_torch import operator
from qnetc.artifact.origin import kernel_at
from qnetc.artifact.record import require_record
from qnetc.core.program.scopes import DOMAIN
from qnetc.core.spec import Spec
from qnetc.embedding.built_in import is_built_in, source_of
from qnetc.errors import InputError
from qnetc.pytorch.adapters import DOUBLE
from qnetc.pytorch.translations import Table, built_in, placeholder
from qnetc.readers import read_stored


def placeholders_in(model: ir.Model) -> set[str]:
    """The optimizer has removed the calls whose results nothing reads."""
    graphs = map(ir.traversal.RecursiveGraphIterator, (model.graph, *model.functions.values()))
    return {node.op_type for graph in graphs for node in graph if node.domain == DOMAIN}


class CalledKernels:
    """A piece is built anew from its kernel's spec, since what is fast as a kernel is slow in onnxruntime."""

    def __init__(self, given: Sequence[Any]) -> None:
        """`given` are the caller's own pieces, whose names are taken."""
        self._given, self._specs = given, dict[tuple[str, str], Spec]()

    def translation(self) -> Table:
        """The exporter sets attributes on a translation, which a method does not allow."""
        return {operator._opoverload: lambda path, xs: self._translate(path, xs)}

    def pieces(self, placeholders: Collection[str]) -> list[Spec]:
        return [spec for spec in self._specs.values() if spec.name in placeholders]

    def _translate(self, path: str, xs: Sequence[Any]) -> Any:
        kernel, dtype = kernel_at(path), xs[0].dtype
        own = kernel.signature
        key = own.key, own.working_dtype("float64" if dtype == DOUBLE else "float32")
        if key not in self._specs:
            spec = require_record(kernel.compiled(key[1]).model(), own.name).spec
            if is_built_in(spec) and (function := library.function_named(spec.name)):
                return built_in(*function, xs[0])
            if own.is_slope and spec.outside == "clamp":
                cause = f"{own.name} is 0 where its input is clamped, which no piece can be"
                raise InputError(cause, hint="make a kernel from a spec that has this `diff`")
            name = self._free_name(spec.name)
            document = {**spec.document, "name": name}
            self._specs[key] = read_stored(document, name)
        operands = xs if own.variables or own.takes_rows else [op.Unsqueeze(xs[0], [-1])]
        results = placeholder(self._specs[key].name, len(operands), own.outputs)(*operands)
        for y in results if own.outputs > 1 else [results]:
            y.dtype = ir.DataType[own.codes.upper()] if own.codes else dtype
        return results if own.outputs == 1 else op.Concat(*(op.Unsqueeze(y, [-1]) for y in results), axis=-1)

    def _free_name(self, wanted: str) -> str:
        """Under a built-in name, the piece would also stand for PyTorch's operator of that name."""
        taken = {source_of(piece).name for piece in self._given} | {spec.name for spec in self._specs.values()}
        names = (f"{wanted}_{k}" if k > 1 else wanted for k in count(1))
        return next(n for n in names if n not in taken and n not in library.NAMES and not library.function_named(n))
