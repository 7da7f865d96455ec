"""One proved model as machine code. It loads ONNX only when the graph must be read."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from qnetc.artifact.report import Report
from qnetc.backends.c import instruction_sets
from qnetc.backends.c.loaded import Native
from qnetc.backends.c.printed import Printed

if TYPE_CHECKING:
    import onnx

    from qnetc.backends.c.launcher import Launcher


class Compiled:
    def __init__(self, graph: bytes, report: Report, source: Printed | None = None) -> None:
        """`source` is the graph as it was printed for this processor, if that is known."""
        self.graph, self.report = graph, report
        self._launchers: dict[tuple[bool, str | None], Launcher] = {}
        if source:
            self.source = source

    @cached_property
    def source(self) -> Printed:
        from qnetc.backends.c.native import source_of

        return source_of(self.model(), instruction_sets.current())

    @cached_property
    def native(self) -> Native:
        return Native(self.source)

    def launcher(self, takes_rows: bool, half: str | None = None) -> "Launcher":
        """On the GPUs, for arrays as `GpuSource` describes them."""
        if (takes_rows, half) not in self._launchers:
            from qnetc.backends.c.gpu import GpuSource
            from qnetc.backends.c.launcher import Launcher
            from qnetc.backends.c.native import source_of

            source = GpuSource(source_of(self.model(), instruction_sets.CUDA), takes_rows, half)
            self._launchers.setdefault((takes_rows, half), Launcher(source))
        return self._launchers[takes_rows, half]

    def parts(self, lowering: str) -> tuple[Any, ...]:
        """From which it is made again, without the printer if it was fitted for this processor."""
        return self.graph, self.report, self.source if lowering == "kernel" else None

    def model(self) -> "onnx.ModelProto":
        import onnx

        return onnx.load_model_from_string(self.graph)

    def __str__(self) -> str:
        from qnetc.artifact.summary import summary

        return summary(self.model(), self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        """The graph travels, and is compiled for the processor that receives it."""
        return Compiled, (self.graph, self.report)
