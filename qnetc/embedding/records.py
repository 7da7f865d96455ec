"""What a host's metadata says of its pieces. It only says where to look: the proof reads the host's own nodes."""

import base64
from dataclasses import dataclass
from typing import Any

import onnx

from qnetc.artifact.record import PIECE_KEY, Record, damaged, read_entries, require_format, typed, write_entry
from qnetc.backends.c.operator_library import OPERATOR_NAME

FORMAT = 1


@dataclass(frozen=True)
class Use:
    node: str  # what the host called the node that was filled
    prefix: str  # of every tensor that this use computes


@dataclass(frozen=True)
class KernelRecord:
    """Of a piece that is kept as a local function."""

    operator: str  # the name of that function, and of the library's operator
    graph: bytes  # the built model that the library holds as machine code


@dataclass(frozen=True)
class Piece:
    """Tensors are named without the prefix of a use, in the record's hints too.

    There is a flat tensor for each variable and for each output; a radial piece has one input, [n, dimension].
    """

    record: Record
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    uses: tuple[Use, ...]
    kernel: KernelRecord | None = None

    def write(self, model: onnx.ModelProto) -> None:
        uses = [{"node": use.node, "prefix": use.prefix} for use in self.uses]
        places: dict[str, Any] = {"inputs": self.inputs, "outputs": self.outputs, "uses": uses}
        if self.kernel:
            places["kernel"] = {"operator": self.kernel.operator, "graph": base64.b64encode(self.kernel.graph).decode()}
        write_entry(model, PIECE_KEY, {"format": FORMAT, "record": self.record.to_json(), **places})


def read_pieces(model: onnx.ModelProto, label: str) -> list[Piece]:
    return [_piece(entry, label) for entry in read_entries(model, PIECE_KEY, label)]


def _piece(stored: Any, label: str) -> Piece:
    try:
        require_format(stored, FORMAT, label)
        record = Record.from_json(stored["record"], label)
        inputs, outputs = (tuple(map(_name, typed(stored[key], list))) for key in ("inputs", "outputs"))
        uses = tuple(Use(typed(use["node"], str), _name(use["prefix"])) for use in stored["uses"])
        if not len(set(inputs)) == len(inputs) == len(record.spec.inputs) or len(outputs) != len(record.spec.outputs):
            raise ValueError("the tensors do not match the spec")
        if not uses:
            raise ValueError("a piece has no use")
        kernel = _kernel(stored["kernel"]) if "kernel" in stored else None
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(label, error) from None
    return Piece(record, inputs, outputs, uses, kernel)


def _kernel(stored: Any) -> KernelRecord:
    if not OPERATOR_NAME.fullmatch(typed(stored["operator"], str)):
        raise ValueError("an operator's name is not a word")
    return KernelRecord(stored["operator"], base64.b64decode(typed(stored["graph"], str), validate=True))


def _name(value: Any) -> str:
    if not typed(value, str):
        raise ValueError("a name is empty")
    return value
