"""The kinds of file that qnetc writes, and how an earlier one of each is told from somebody's own work."""

import os
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx

from qnetc.artifact.files import data_files, load_model
from qnetc.errors import InputError

C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu")
C_MARK = "Written by qnetc; an edit voids it."
PICTURE_MARK = {"Creator": "qnetc"}  # as Matplotlib's metadata
_LIBRARY_MARK = b"qnetc: this library needs onnxruntime"  # a message in ort_register.h
_LIBRARY_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ")  # on Linux, macOS and Windows
_PNG_START = b"\x89PNG\r\n\x1a\n"
_BYTES_OF_A_HEAD, _MOST_BYTES_OF_A_MODEL = 2**14, 2**31

# Pictures without the mark are known by their format: 110 dots an inch, at the sizes of `verify` and `compare`.
_UNMARKED_RESOLUTION = b"pHYs" + struct.pack(">II", 4331, 4331)
_UNMARKED_INCHES = (
    *((4 + 4 * outputs, 6) for outputs in range(1, 5)),
    *((11, 0.6 + 4 * outputs) for outputs in range(1, 5)),
    *((12, 1.9 + 0.34 * methods) for methods in range(30)),
)
_UNMARKED_LABELS = (b"<!-- largest error seen", b"<!-- error / tolerance", b"<!-- blue: quadratic neurons; orange")


@dataclass(frozen=True)
class Output:
    name: str  # of the files that it may replace
    matches: Callable[[Path], bool]


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_BYTES_OF_A_HEAD)


def _model_in(path: Path) -> onnx.ModelProto | None:
    """A model starts with the tag of its IR version. That spares reading most other files."""
    if not path.is_file() or path.stat().st_size > _MOST_BYTES_OF_A_MODEL or not _head(path).startswith(b"\x08"):
        return None
    try:
        model = load_model(path)
    except InputError:
        return None
    return model if model.graph.node or model.graph.output else None


def _is_models_data(path: Path) -> bool:
    """Bare weights bear no mark, but the model that is replaced with them names their file."""
    model = _model_in(path.with_suffix(""))
    return model is not None and path in data_files(model, path.parent)


def _is_exported_c(path: Path) -> bool:
    """By the title of its first comment, however an editor or a formatter has broken the lines."""
    comment = re.match(r"\s*/\*(.*?)(\*/|\Z)", _head(path).decode("utf-8-sig", "replace"), re.DOTALL)
    return comment is not None and f"error bound. {C_MARK}" in " ".join(comment[1].replace("*", " ").split())


def _is_kernel_library(path: Path) -> bool:
    return _head(path).startswith(_LIBRARY_STARTS) and _LIBRARY_MARK in path.read_bytes()


def _is_plot(path: Path) -> bool:
    head = _head(path)
    if re.search(rb"tEXtCreator\0qnetc|<cc:Agent>\s*<dc:title>qnetc</dc:title>", head):
        return True
    if b"Matplotlib" not in head:
        return False
    if not head.startswith(_PNG_START):
        return any(map(path.read_bytes().__contains__, _UNMARKED_LABELS))
    width, height = (int.from_bytes(head[start : start + 4]) for start in (16, 20))
    has_our_size = any(width == 110 * across and abs(height - 110 * down) <= 1 for across, down in _UNMARKED_INCHES)
    return _UNMARKED_RESOLUTION in head and has_our_size


MODEL = Output("an ONNX model", lambda path: _model_in(path) is not None)
DATA = Output("the data of the model beside it", _is_models_data)
C_SOURCE = Output("C that qnetc wrote", _is_exported_c)
LIBRARY = Output("a library that qnetc wrote", _is_kernel_library)
PLOT = Output("a plot that qnetc drew", _is_plot)
_BY_SUFFIX = {".onnx": MODEL, ".data": DATA, ".png": PLOT, ".svg": PLOT} | dict.fromkeys((*C_SUFFIXES, ".h"), C_SOURCE)


def output_named(path: str | os.PathLike[str]) -> Output:
    """A library has no suffix of its own."""
    return _BY_SUFFIX.get(Path(path).suffix.lower(), LIBRARY)
