"""Run a host on a user's data, and see whether each piece's inputs stay within its domain. This is no proof."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from qnetc.artifact.files import PathLike, data_files, require_self_contained
from qnetc.artifact.report import PASSING, WORST_FIRST, Report
from qnetc.core.check import OutOfReachError
from qnetc.core.notes import note
from qnetc.core.progress import announce
from qnetc.core.spec import Spec
from qnetc.embedding.calls import with_calls_inlined
from qnetc.embedding.edges import EdgeFinder
from qnetc.embedding.ends import domain_of
from qnetc.embedding.probes import Probes
from qnetc.embedding.records import Piece
from qnetc.errors import InputError, Place
from qnetc.runtime.hosts import run_host
from qnetc.runtime.sessions import fed_inputs

Data = PathLike | Mapping[str, Any]
Feeds = dict[str, np.ndarray]
_HINT = "write it as numpy.savez('data.npz', x=array), with an array for each input of the host"


def read_feeds(data: Data, host: onnx.ModelProto) -> Feeds:
    """The arrays, in the types of the host's inputs."""
    if isinstance(data, Mapping):
        return _feeds(data, host, None)
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"inputs are a path or a dict of arrays, not a value of type {type(data).__name__}")
    place = Place(os.fspath(data))
    try:
        with open(data, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return _feeds(arrays, host, place)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", place) from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError("this is not a readable .npz file", place, _HINT) from None


def _feeds(arrays: Mapping[str, Any], host: onnx.ModelProto, place: Place | None) -> Feeds:
    inputs, names = {value.name: value for value in host.graph.input}, list(arrays)
    if missing := [value.name for value in fed_inputs(host) if value.name not in names]:
        cause = f"no array is named {', '.join(missing)}; there are: {', '.join(map(str, names)) or 'none'}"
        raise InputError(cause, place, "name each array as the host's input")
    if spare := [str(name) for name in names if name not in inputs]:
        note(f"the host has no input named {', '.join(spare)}")
    feeds = {}
    for name in filter(inputs.__contains__, names):
        try:
            feeds[name] = _converted(np.asarray(arrays[name]), inputs[name])
        except Exception as error:  # each decompressor has exceptions of its own, and so has each kind of tensor
            raise InputError(f"cannot use the array {name}: {error}", place) from None
    return feeds


def _converted(given: np.ndarray, value: onnx.ValueInfoProto) -> np.ndarray:
    """Floats may be rounded. No other value may change."""
    if not value.type.HasField("tensor_type"):
        raise ValueError("that input of the host is not a tensor")
    wanted = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    if (given.dtype.kind in "UO") != (wanted.kind == "O") or given.dtype.kind in "ScmM":
        raise ValueError(f"it holds {given.dtype}, but the host takes {wanted}")
    with np.errstate(all="ignore"):
        array = given.astype(wanted, order="C", copy=False)
    if wanted.kind in "biu" and not np.array_equal(array, given):
        raise ValueError(f"the host takes {wanted}, which does not hold its values")
    return array


def with_inputs_checked(
    report: Report, host: onnx.ModelProto, label: str, folder: Path | None, pieces: Sequence[Piece], feeds: Feeds
) -> Report:
    """`report` is that of the pieces' proofs. A piece that is not proved stays as it is."""
    announce("running the host")
    _require_data_beside(host, label, folder)
    host, pieces = with_calls_inlined(host, pieces)
    probed = onnx.ModelProto()
    probed.CopyFrom(host)
    locator, probes, reports = EdgeFinder(host, pieces), Probes(probed), list(report.pieces or ())
    watched: dict[int, list[list[list[str]]]] = {}  # by piece, use and variable
    for k, piece in enumerate(pieces):
        if reports[k].verdict in PASSING:
            edges = (locator.locate(piece, use).inputs for use in piece.uses)
            try:
                watched[k] = [[probes.add(x, bool(piece.record.spec.dimension)) for x in edge] for edge in edges]
            except OutOfReachError as error:
                reports[k] = _amended(reports[k], "undecided", f"its inputs cannot be seen: {error}")
    names = [str(name) for peaks in watched.values() for name in np.ravel(peaks)]
    values = dict(zip(names, run_host(probed, folder, feeds, names), strict=True)) if names else {}
    for k, peaks in watched.items():
        seen = np.array([values[name] for name in np.ravel(peaks)]).reshape(np.shape(peaks))
        reports[k] = _judged(reports[k], pieces[k], seen)
    changed = [new for new, old in zip(reports, report.pieces or (), strict=True) if new.verdict != old.verdict]
    lines = [f"the piece {piece.name}: {(piece.message or '').splitlines()[-1]}" for piece in changed]
    verdict = min((piece.verdict for piece in reports), key=WORST_FIRST.index)
    if verdict in PASSING:
        lines = ["on these inputs, every piece stays within its domain"]
    return replace(report, verdict=verdict, message="\n".join([*lines, report.message or ""]), pieces=tuple(reports))


def _require_data_beside(host: onnx.ModelProto, label: str, folder: Path | None) -> None:
    if folder is None:
        require_self_contained(host, label)
    elif any(".." in Path(os.path.relpath(file, folder)).parts for file in data_files(host, folder)):
        raise InputError("the host's external data lie outside its folder", Place(label))


def _judged(report: Report, piece: Piece, peaks: np.ndarray) -> Report:
    """`peaks` is [uses, variables, 3], as `Probes.add` gives them."""
    spec, strays, lines = piece.record.spec, [], []
    for name, (low, high), own in zip(spec.inputs, domain_of(spec), peaks.swapaxes(0, 1), strict=True):
        if spec.dimension:  # a point on the rim is there only to within rounding
            with np.errstate(over="ignore"):
                own = own.astype(spec.dtype).astype(float)
        leaves = (-own[:, 0] < low) | (own[:, 1] > high) | (own[:, 2] > 0) & (spec.outside != "ieee")
        seen, domain = f"{name} {_range(own.max(axis=0), spec)}", _interval(low, high, spec)
        if leaves.any():
            node = piece.uses[int(leaves.argmax())].node
            strays.append(f"{seen}, and so leaves the domain {domain} at '{node}'")
        lines.append(f"{seen}; the domain is {domain}")
    if idle := int((peaks[..., 2].max(axis=1) < 0).sum()):
        lines.append(f"{idle} of {len(piece.uses)} uses got no value")
    return _amended(report, "refuted" if strays else report.verdict, "on these inputs, " + "; ".join(strays or lines))


def _range(peaks: np.ndarray, spec: Spec) -> str:
    negated_low, high, has_nan = peaks
    if -negated_low > high:
        return "is NaN" if has_nan > 0 else "takes no value"
    return f"spans {_interval(-negated_low, high, spec)}" + " and is NaN too" * bool(has_nan > 0)


def _interval(low: float, high: float, spec: Spec) -> str:
    """With just the digits that tell neighbouring floats apart."""
    kind = np.float64 if spec.dtype == "float64" else np.float32
    return "[" + ", ".join(str(kind(end)).removesuffix(".0") for end in (low, high)) + "]"


def _amended(report: Report, verdict: str, line: str) -> Report:
    return replace(report, verdict=verdict, message="\n".join(filter(None, [report.message, line])))
