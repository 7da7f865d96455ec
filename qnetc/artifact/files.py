"""Reading models."""

import os
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import external_data_helper

from qnetc.errors import InputError, Place

PathLike = str | os.PathLike[str]
_FREE_TEXT = ("doc_string", "metadata_props")


def is_model_file(given: object) -> bool:
    """As opposed to a spec."""
    if not isinstance(given, str | os.PathLike):
        return False
    if Path(given).suffix.lower() == ".onnx" or not os.path.isfile(given) or not os.access(given, os.R_OK):
        return Path(given).suffix.lower() == ".onnx"
    with open(given, "rb") as file:
        return file.read(1) == b"\x08"  # the tag of a model's first field, which no text starts with


def load_model(path: PathLike) -> onnx.ModelProto:
    """Tensors that are stored beside the model stay unread."""
    place = Place(os.fspath(path))
    try:
        model = onnx.load(path, "protobuf", load_external_data=False)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", place) from None
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        hint = "a spec is compiled with: qnetc build SPEC" if Path(path).suffix in (".yaml", ".yml", ".json") else ""
        raise InputError(f"this is not a readable ONNX model ({error})", place, hint) from None
    if not model.HasField("graph"):
        raise InputError("this is not an ONNX model: it has no graph", place)
    if not _has_sound_names(model):
        raise InputError("this is not a readable ONNX model: a name in it is not UTF-8", place)
    return model


def _has_sound_names(message: Message) -> bool:
    """Protobuf hands over such a name as bytes, and refuses to store it again."""
    if isinstance(message, onnx.TensorProto):  # listing its fields would copy the weights
        return isinstance(message.name, str) and all(map(_has_sound_names, message.external_data))
    for field, value in message.ListFields():
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE) and field.name not in _FREE_TEXT:
            for item in [value] if isinstance(value, str | bytes | Message) else value:
                if isinstance(item, bytes) or isinstance(item, Message) and not _has_sound_names(item):
                    return False
    return True


def external_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return list(filter(external_data_helper.uses_external_data, external_data_helper._get_all_tensors(model)))


def data_files(model: onnx.ModelProto, folder: Path) -> set[Path]:
    """The files that hold the tensors which are stored beside the model."""
    entries = (entry for tensor in external_tensors(model) for entry in tensor.external_data)
    return {folder / str(entry.value) for entry in entries if entry.key == "location"}


def load_external_data(model: onnx.ModelProto, label: str, folder: Path) -> None:
    """Only from the model's folder. ONNX refuses other paths, but its older releases follow a link that leads out."""
    try:
        for file in data_files(model, folder):
            if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
                raise ValueError(f"{file} leads out of the model's folder")
        onnx.load_external_data_for_model(model, str(folder.absolute()))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"cannot read the model's external data: {error}", Place(label)) from None


def require_self_contained(model: onnx.ModelProto, label: str) -> None:
    """Given bytes, a runtime would read such tensors from the working directory."""
    for tensor in external_tensors(model):
        cause = f"the tensor '{tensor.name}' is stored outside the model"
        raise InputError(cause, Place(label), "save the model as one file: onnx.save(onnx.load(path), other)")
