"""One proved model as machine code. It loads ONNX only when the graph must be read."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from qnetc.artifact.report import Report
from qnetc.backends.c import instruction_sets
from qnetc.backends.c.loaded import Native
from qnetc.backends.c.printed import Printed

if TYPE_CHECKING:
    import onnx


class Compiled:
    def __init__(self, graph: bytes, report: Report, source: Printed | None = None) -> None:
        """`source` is the graph as it was printed for this processor, if that is known."""
        self.graph, self.report = graph, report
        if source:
            self.source = source

    @cached_property
    def source(self) -> Printed:
        from qnetc.backends.c.native import source_of

        return source_of(self.model(), instruction_sets.current())

    @cached_property
    def native(self) -> Native:
        return Native(self.source)

    def model(self) -> "onnx.ModelProto":
        import onnx

        return onnx.load_model_from_string(self.graph)

    def __str__(self) -> str:
        from qnetc.artifact.summary import summary

        return summary(self.model(), self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        """The graph travels, and is compiled for the processor that receives it."""
        return Compiled, (self.graph, self.report)
