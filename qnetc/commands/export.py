"""The stages of `export`: prove the model, print its graph as C, and write both files."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from qnetc.artifact.files import load_model
from qnetc.artifact.outputs import C_MARK, C_SUFFIXES
from qnetc.artifact.record import PIECE_KEY, Record, read_entries, read_record, require_record
from qnetc.artifact.report import FAITHFUL_COMPILER, PASSING, Report
from qnetc.artifact.writing import require_writable, write_with_data
from qnetc.backends.c.standalone import Interface, Standalone, interface_of, print_standalone
from qnetc.backends.c.user_text import comment, identifier
from qnetc.commands.verify import Options, verify_model
from qnetc.core.notes import collecting_notes, note
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.edge_casts import between_casts
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.spec import Spec
from qnetc.errors import InputError, Place

Rows = Iterable[tuple[str, str]]


def header_beside(output: str) -> Path:
    return Path(output).with_suffix(".h")


def export_model(path: str, output: str, describe: Callable[[Record, Report], Rows]) -> Report:
    """Nothing is written unless the verdict is a pass. `describe` gives the rows at the head of both files."""
    if Path(output).suffix.lower() not in C_SUFFIXES:
        raise InputError(f"the C file's name must end in one of {', '.join(C_SUFFIXES)}", Place(output))
    header = header_beside(output)
    for name in (output, header):
        require_writable(name, path)
    if os.path.realpath(output) == os.path.realpath(header):
        raise InputError(f"it is the same file as {header}", Place(output), "choose another name")
    model = load_model(path)
    with collecting_notes() as notes:
        record = _one_function(model, path)
        report = verify_model(model, path, None, Options())
        if report.verdict in PASSING:
            report = replace(report, assumes=(*report.assumes, FAITHFUL_COMPILER))
            interface, printed = _printed(model, record.spec, path)
            title = f"{record.spec.name}, with a {report.verdict} error bound. {C_MARK}"
            head = comment(title, [*_calling(interface, record.spec), *describe(record, report)]) + "\n"
            for name in (output, header):  # either may have been made during the proof
                require_writable(name, path)
            write_with_data(output, (head + printed.source).encode(), header, (head + printed.header).encode())
        else:
            note("the model is not proved, so nothing was written")
    return replace(report, message="\n".join(filter(None, [report.message, *notes])) or None)


def _one_function(model: onnx.ModelProto, path: str) -> Record:
    if read_entries(model, PIECE_KEY, path) and not read_record(model, path):
        cause = "this is a host with embedded pieces, and only a single function can be exported as C"
        raise InputError(cause, Place(path), "build the spec of a piece with `qnetc build`, and export that model")
    return require_record(model, path)


def _printed(model: onnx.ModelProto, spec: Spec, path: str) -> tuple[Interface, Standalone]:
    if (name := identifier(spec.name)) != spec.name:
        note(f"in C, the function is named qnetc_{name}")
    if spec.half:
        note(f"C99 has no {spec.half}, so the functions take and give its bit patterns, as uint16_t")
    try:
        graph = between_casts(Graph.of(model), spec.half) if spec.half else Graph.of(model)
        program = import_graph(graph, np.dtype(spec.integers.input) if spec.integers else FORMATS[spec.dtype])
        interface = interface_of(program, name, spec.half)
        return interface, print_standalone(program, interface)
    except OutOfReachError as error:
        raise InputError(f"the model cannot be written as C: {error}", Place(path)) from None


def _calling(interface: Interface, spec: Spec) -> Rows:
    yield "call", interface.point
    inputs = _placed(spec.inputs, "x{}" if interface.arguments else "x[{}]")
    yield "inputs", f"the {spec.dimension} coordinates of a point" if spec.dimension else inputs
    yield "outputs", _placed(spec.outputs, "y[{}]")
    if spec.half:
        yield "", f"each number is the bit pattern of a {spec.half}"


def _placed(names: Sequence[str], place: str) -> str:
    return ", ".join(f"{place.format(k)}={name}" for k, name in enumerate(names)) if len(names) > 1 else names[0]
