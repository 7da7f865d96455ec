"""What a model carries in its metadata. It is read as untrusted input, and a stored certificate proves nothing."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import onnx

from qnetc.artifact.migration import migrated
from qnetc.artifact.report import PASSING
from qnetc.core.check import Hint
from qnetc.core.spec import Spec
from qnetc.core.targets import Allowance
from qnetc.core.targets.guide import REWRITES
from qnetc.errors import InputError, Place
from qnetc.readers import read_stored

FORMAT = 2
MODEL_KEY = "qnetc.model."  # followed by a digest, so that merging two models keeps both records
PIECE_KEY = "qnetc.piece."  # likewise, for each function that is embedded in a host
_COUNTS = ("degree", "depth", "width", "neurons", "weights")


@dataclass(frozen=True)
class Record:
    spec: Spec
    lowering: str
    allowance: Allowance  # what was proved; it stands in for the tolerance of a spec that has none
    hints: tuple[Hint, ...]
    certificate: Mapping[str, Any]  # verdict's figures at the time of the build
    decomposition: tuple[str, ...]
    layers: tuple[int, ...]
    aim: Allowance | None = None  # of a spec with no tolerance, whether it was met or not
    verdict: str = "proved"  # at the time of the build
    rewrites: tuple[str, ...] = REWRITES  # those that give the stages which the hints name

    def to_json(self) -> dict[str, Any]:
        hints = [
            {"stage": h.stage, "argument": h.argument, "results": h.results, "aims": list(map(astuple, h.aims))}
            for h in self.hints
        ]
        return {
            "format": FORMAT,
            "spec": self.spec.document,
            "lowering": self.lowering,
            "allowance": [self.allowance.absolute, self.allowance.relative],
            "hints": hints,
            "rewrites": self.rewrites,
            "verdict": self.verdict,
            "certificate": dict(self.certificate),
            "decomposition": self.decomposition,
            "layers": self.layers,
            **({"aim": [self.aim.absolute, self.aim.relative]} if self.aim else {}),
        }

    @classmethod
    def from_json(cls, stored: Any, label: str) -> "Record":
        try:
            require_format(stored, FORMAT, label)
            spec = read_stored(typed(stored["spec"], dict), label)
            stored = migrated(stored, spec)
            return cls(
                spec,
                typed(stored["lowering"], str),
                _allowance(stored["allowance"]),
                tuple(map(_hint, stored["hints"])),
                _certificate(stored["certificate"]),
                tuple(typed(line, str) for line in stored["decomposition"]),
                tuple(typed(width, int) for width in stored["layers"]),
                _allowance(stored["aim"]) if "aim" in stored else None,
                _among(stored["verdict"], PASSING),
                tuple(_among(name, REWRITES) for name in stored["rewrites"]),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise damaged(label, error) from None

    def write(self, model: onnx.ModelProto) -> None:
        write_entry(model, MODEL_KEY, self.to_json())


def write_entry(model: onnx.ModelProto, prefix: str, value: Any) -> None:
    text = json.dumps(value, separators=(",", ":"))
    model.metadata_props.add(key=prefix + hashlib.sha256(text.encode()).hexdigest()[:12], value=text)


def require_format(stored: Any, newest: int, label: str) -> None:
    if typed(stored["format"], int) > newest:
        cause = f"its metadata has format {stored['format']}, but this qnetc reads up to {newest}"
        raise InputError(cause, Place(label), "upgrade qnetc")


def read_entries(model: onnx.ModelProto, prefix: str, label: str) -> list[Any]:
    """The JSON values of the metadata whose keys start with the prefix."""
    try:
        return [json.loads(entry.value) for entry in model.metadata_props if str(entry.key).startswith(prefix)]
    except (ValueError, RecursionError) as error:
        raise damaged(label, error) from None


def read_record(model: onnx.ModelProto, label: str) -> Record | None:
    entries = read_entries(model, MODEL_KEY, label)
    return Record.from_json(entries[0], label) if len(entries) == 1 else None


def require_record(model: onnx.ModelProto, label: str) -> Record:
    if record := read_record(model, label):
        return record
    if read_entries(model, PIECE_KEY, label):
        raise InputError("this is a host with embedded pieces, not one qnetc function", Place(label))
    hint = "to judge a model that qnetc did not build, use: qnetc verify MODEL --spec SPEC"
    raise InputError("this model does not hold the spec of one qnetc function", Place(label), hint)


def damaged(label: str, error: Exception) -> InputError:
    cause = f"the model's qnetc metadata is damaged ({type(error).__name__}: {str(error)[:80]})"
    return InputError(cause, Place(label), "build it again, or give its spec with --spec")


def typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"{type(value).__name__} in place of {kinds[0].__name__}")
    return value


def _figure(value: Any) -> float:
    if not 0 <= float(typed(value, float, int)) < math.inf:
        raise ValueError("a figure is out of range")
    return float(value)


def _allowance(pair: Any) -> Allowance:
    absolute, relative = map(_figure, pair)
    if not absolute + relative:
        raise ValueError("an allowance is zero")
    return Allowance(absolute, relative)


def _among(value: Any, words: tuple[str, ...]) -> str:
    if value not in words:
        raise ValueError(f"a word is none of {', '.join(words)}")
    return value


def _hint(stored: Any) -> Hint:
    results, aims = tuple(map(_column, stored["results"])), tuple(map(_allowance, stored["aims"]))
    return Hint(typed(stored["stage"], str), _column(stored["argument"]), results, aims)


def _column(pair: Any) -> tuple[str, int]:
    name, column = pair
    return typed(name, str), typed(column, int)


def _certificate(stored: Any) -> dict[str, Any]:
    texts = {key: typed(stored[key], str) for key in ("method", "against")}
    figures = {key: _figure(stored[key]) for key in ("bound", "tolerance_used")}
    counts = {key: typed(stored[key], int, type(None)) for key in _COUNTS}
    return {**figures, **texts, "assumes": tuple(typed(line, str) for line in stored["assumes"]), **counts}
