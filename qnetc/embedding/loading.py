"""The stages of `load`: read a model or a host, and prove it again."""

import os
from pathlib import Path

from qnetc.artifact.files import PathLike, data_files, load_external_data, load_model
from qnetc.artifact.model import Model
from qnetc.commands.verify import Options, require_success, verify_model
from qnetc.embedding.records import read_pieces
from qnetc.embedding.result import Embedded
from qnetc.embedding.verification import verify_pieces


def load_proved(path: PathLike) -> Model:
    graph, label, folder = load_model(path), os.fspath(path), Path(path).parent
    pieces = read_pieces(graph, label)
    report = verify_pieces(graph, label, pieces, Options()) if pieces else verify_model(graph, label, None, Options())
    require_success(report, label, "it is not loaded")
    if not pieces:
        return Model(graph, report)
    sources = data_files(graph, folder)
    load_external_data(graph, label, folder)
    return Embedded(graph, report, sources)
