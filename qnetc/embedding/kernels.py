"""The kernels of a host's pieces: their graphs, their proofs, and the library that runs them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from qnetc.artifact.files import require_self_contained
from qnetc.artifact.record import require_record
from qnetc.artifact.report import FAITHFUL_COMPILER, Report
from qnetc.backends.c import nvrtc
from qnetc.backends.c.instruction_sets import CUDA, INSTRUCTION_SETS
from qnetc.backends.c.launcher import require_gpu
from qnetc.backends.c.native import source_of
from qnetc.backends.c.operator_library import CustomOperator, compile_operators
from qnetc.commands.verify import Judge, Options
from qnetc.core.check import OutOfReachError
from qnetc.core.notes import note
from qnetc.core.program.scopes import DOMAIN
from qnetc.core.progress import announce
from qnetc.embedding.built_in import is_built_in
from qnetc.embedding.records import KernelRecord, Piece
from qnetc.errors import InputError, RefutedError
from qnetc.library.kept import kept
from qnetc.runtime.sessions import Runner, by_columns, open_session
from qnetc.runtime.whole_line import observe_all
from qnetc.scratch import scratch_folder
from qnetc.targets import Target

_SAMPLES = 2**12


def can_compile(graph: onnx.ModelProto, name: str, provider: str) -> bool:
    try:
        source_of(graph, CUDA if provider == "cuda" else INSTRUCTION_SETS["plain"])
    except InputError as error:
        note(f"{name} runs as standard operators: {error.cause}")
        return False
    return True


def judge_kernel(piece: Piece, kernel: KernelRecord, label: str, options: Options, judge: Judge) -> Report:
    """Against the piece's spec, whatever the graph's own record says. Raises OutOfReachError."""
    if options.provider == "cuda":
        require_gpu()
    try:
        graph = onnx.load_model_from_string(kernel.graph)
        require_self_contained(graph, label)
        record = replace(require_record(graph, label), allowance=piece.record.allowance)
        if options.provider == "cuda":  # which may lack an operator of a kernel's graph, and never runs that graph
            options = replace(options, runtime="native")
        report = judge(graph, label, piece.record.spec, record, replace(options, plot=None))
    except (DecodeError, InputError) as error:
        raise OutOfReachError(f"the graph of its kernel cannot be used: {error}") from None
    return replace(report, assumes=(*report.assumes, FAITHFUL_COMPILER))


def library_of(pieces: Sequence[Piece], reports: Sequence[Report], provider: str) -> bytes:
    """The pieces are proved. Each operator is also run from the library, on the CPU, against its bound."""
    compiled = [(piece, report) for piece, report in zip(pieces, reports, strict=True) if piece.kernel]
    if not all(is_built_in(piece.record.spec) for piece, _ in compiled):
        return _checked_library(pieces, reports, provider)
    question = (
        "library",
        provider == "cuda" and nvrtc.version(),
        [(piece.kernel, piece.record.to_json(), report.bound) for piece, report in compiled],
    )
    return kept(question, lambda: _checked_library(pieces, reports, provider))


def _checked_library(pieces: Sequence[Piece], reports: Sequence[Report], provider: str) -> bytes:
    operators = {
        kernel.operator: CustomOperator(
            kernel.operator, onnx.load_model_from_string(kernel.graph), bool(spec.dimension)
        )
        for kernel, spec in ((piece.kernel, piece.record.spec) for piece in pieces)
        if kernel
    }
    announce("compiling the kernels")
    try:
        with scratch_folder() as folder:
            library = compile_operators(list(operators.values()), folder, provider)
            for piece, report in zip(pieces, reports, strict=True):
                if piece.kernel:
                    _require_within_bound(piece, report, piece.kernel.operator, library)
            return library.read_bytes()
    except OSError as error:
        raise InputError(f"cannot compile the kernels: {error}", hint="set TMPDIR to a usable folder") from None


def _require_within_bound(piece: Piece, report: Report, operator: str, library: Path) -> None:
    spec = piece.record.spec
    target = Target(spec, piece.record.allowance if spec.tolerance is None else None)
    seen = observe_all(_runner(piece, operator, library), target, _SAMPLES)
    if seen.witness or seen.certain > (np.inf if report.bound is None else report.bound):
        cause = f"compiled, the kernel of {spec.name} exceeds its bound: the C compiler breaks the proof's assumptions"
        raise RefutedError(cause, witness=seen.witness)


def _runner(piece: Piece, operator: str, library: Path) -> Runner:
    """A model with no function, which only the library can run."""
    spec = piece.record.spec
    kind, result = (helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in spec.types)
    row = [spec.dimension] if spec.dimension else []
    inputs = [helper.make_tensor_value_info(f"x{k}", kind, ["n", *row]) for k in range(len(piece.inputs))]
    outputs = [helper.make_tensor_value_info(f"y{k}", result, ["n"]) for k in range(len(piece.outputs))]
    call = helper.make_node(operator, [x.name for x in inputs], [y.name for y in outputs], domain=DOMAIN)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(DOMAIN, 1)]
    model = helper.make_model(helper.make_graph([call], "call", inputs, outputs), opset_imports=opsets, ir_version=8)
    session = open_session(model, threads=1, library=library)
    return by_columns(model, lambda feeds: session.run(None, feeds))
