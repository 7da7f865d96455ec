"""Judge one use of a piece: as the file has it and, where the host around it matters, as onnxruntime runs that host."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import onnx

from qnetc.artifact.files import require_self_contained
from qnetc.artifact.report import PASSING, Report
from qnetc.commands.verify import Judge, Options
from qnetc.core.check import Hint, OutOfReachError
from qnetc.core.program.cut import Cut, Cutter
from qnetc.embedding.edges import EdgeFinder
from qnetc.embedding.naming import renamed_hint
from qnetc.embedding.records import Piece, Use
from qnetc.embedding.retyping import retyped
from qnetc.errors import InputError
from qnetc.runtime.sessions import open_session, optimized_model

Found = tuple[Cut, tuple[Hint, ...]]


class _Host:
    def __init__(self, model: onnx.ModelProto, pieces: Sequence[Piece]) -> None:
        self.locator, self._cutter = EdgeFinder(model, pieces), Cutter(model)

    def cut_out(self, piece: Piece, use: Use) -> Found:
        """With the hints in the cut's names."""
        location = self.locator.locate(piece, use)
        cut = self._cutter.cut(location.inputs, location.outputs, piece.record.spec)
        edges = dict(zip((*piece.inputs, *piece.outputs), (*location.inputs, *location.outputs), strict=True))

        def rename(recorded: str) -> str:
            names = [edges[recorded]] if recorded in edges else location.tensors.get(recorded, [])
            return next((cut.names[name] for name in names if name in cut.names), "")

        return cut, tuple(renamed_hint(hint, rename) for hint in piece.record.hints)


class UseJudge:
    def __init__(
        self, host: onnx.ModelProto, label: str, pieces: Sequence[Piece], options: Options, judge: Judge
    ) -> None:
        self._host, self._label, self._pieces, self._options = host, label, pieces, options
        self._judge_graph, self._written, self._judged = judge, _Host(host, pieces), dict[object, Report]()

    def nodes(self, piece: Piece) -> list[onnx.NodeProto]:
        """Of all its uses, with their wiring."""
        return self._written.locator.nodes(tuple(use.prefix for use in piece.uses))

    def report(self, piece: Piece, use: Use) -> Report:
        """Raises OutOfReachError."""
        cut, hints = self._written.cut_out(piece, use)
        written = self._judge(piece, cut, hints)
        if written.verdict not in PASSING or not any(cut.bare):
            return written
        running = self._judge(piece, *self._as_it_runs(piece, use, cut))
        if running.verdict not in PASSING:
            return running
        figures = {key: max(getattr(written, key), getattr(running, key)) for key in ("bound", "tolerance_used")}
        return replace(written, **figures, assumes=tuple(dict.fromkeys(written.assumes + running.assumes)))

    def _as_it_runs(self, piece: Piece, use: Use, written: Cut) -> Found:
        """A bare edge that is still a tensor of the running graph has had nothing fused across it."""
        try:
            cut, hints = self._running.cut_out(piece, use)
        except OutOfReachError as error:
            raise OutOfReachError(f"in the host as onnxruntime runs it, {error}") from None
        for before, after in zip(written.bare, cut.bare, strict=True):
            if before != after:
                name = before or after
                raise OutOfReachError(f"no Reshape parts '{name}' from the host, and onnxruntime may fuse across it")
        return cut, hints

    @cached_property
    def _running(self) -> _Host:
        try:
            require_self_contained(self._host, self._label)
            return _Host(optimized_model(self._host, self._options.rewriting_provider), self._pieces)
        except InputError as error:
            cause = "no Reshape parts it from the host, so the host must load to show what is fused"
            raise OutOfReachError(f"{cause}: {error}") from None

    def _judge(self, piece: Piece, cut: Cut, hints: tuple[Hint, ...]) -> Report:
        """Uses whose nodes and tables are equal byte for byte share one proof."""
        record = replace(piece.record, hints=hints)
        if (key := (id(piece), cut.model.SerializeToString(), hints)) not in self._judged:
            model = cut.model if record.spec.integers else retyped(cut.model, record.spec.dtype)
            try:
                open_session(model, optimize=False)
            except InputError as error:
                raise OutOfReachError(f"cut out of the host, {error}") from None
            options = replace(self._options, has_kernel=piece.kernel is not None)
            self._judged[key] = self._judge_graph(model, self._label, record.spec, record, options)
        return self._judged[key]
