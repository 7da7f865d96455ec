"""The stages of `embed`: find the nodes, build the pieces, wire them in, and prove them where they stand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import external_data_helper

from qnetc.artifact.files import PathLike, require_self_contained
from qnetc.artifact.report import Report
from qnetc.artifact.writing import require_model_output
from qnetc.commands.embed.built_in import Offer
from qnetc.commands.embed.flatten import flatten
from qnetc.commands.embed.functions import inline_holders
from qnetc.commands.embed.naming import Prefixes
from qnetc.commands.embed.opsets import with_workable_opset
from qnetc.commands.embed.records import Piece, read_pieces
from qnetc.commands.embed.result import Embedded
from qnetc.commands.embed.sites import Site, find_sites
from qnetc.commands.embed.sources import Source
from qnetc.commands.embed.verification import verify_pieces
from qnetc.commands.embed.wiring import Wiring
from qnetc.commands.verify import Options
from qnetc.core.program.scopes import DOMAIN, STANDARD, splice
from qnetc.errors import InputError, Place, RefutedError, UndecidedError


def embed_pieces(
    given: onnx.ModelProto,
    label: str,
    folder: Path | None,
    pieces: Sequence[object],
    operators: Mapping[str, object],
    host_files: Sequence[PathLike],
    output: PathLike | None,
) -> Embedded:
    """`folder` is where the host was read, and where its external data lies. `output` is only checked."""
    host = _own_copy(given, label, folder)
    earlier = read_pieces(host, label)
    named, replacing = _by_name(pieces), {op: Source(piece) for op, piece in operators.items()}
    files = [*host_files, *(file for source in (*named.values(), *replacing.values()) for file in source.files)]
    if output is not None:
        require_model_output(output, *files)
    prefixes = tuple(use.prefix for piece in earlier for use in piece.uses)

    def is_wanted(node: onnx.NodeProto) -> bool:
        is_hosts = not any(str(name).startswith(prefixes) for name in (node.name, *node.output))
        return node.domain == DOMAIN or node.domain in STANDARD and node.op_type in replacing and is_hosts

    host, offer = with_workable_opset(inline_holders(host, label, is_wanted), label), Offer(named)
    sites = find_sites(host, label, is_wanted, offer, replacing)
    unused = _unused(named, replacing, sites, earlier, label)
    _fill(host, sites)
    report = verify_pieces(host, label, read_pieces(host, label), Options())
    _require_proved(report)
    offer.note_taken()
    if folder is not None:
        _load_external_data(host, label, folder)
    notes = [f"no placeholder is named {name}" for name in unused]
    return Embedded(host, replace(report, message="; ".join([*notes, report.message or ""])), files)


def _own_copy(given: onnx.ModelProto, label: str, folder: Path | None) -> onnx.ModelProto:
    if folder is not None:
        return given
    require_self_contained(given, label)
    host = onnx.ModelProto()
    host.CopyFrom(given)
    return host


def _by_name(pieces: Sequence[object]) -> dict[str, Source]:
    named: dict[str, Source] = {}
    for source in map(Source, pieces):
        if (first := named.setdefault(source.name, source)) is not source:
            raise InputError(f"two pieces are named {source.name}: {first.label} and {source.label}")
    return named


def _unused(
    named: Mapping[str, Source], replacing: Mapping[str, Source], sites: list[Site], earlier: list[Piece], label: str
) -> list[str]:
    """The pieces that fill nothing. One that the host holds already does not count, so a command can be repeated."""
    used, held = {site.source for site in sites}, [piece.record.spec for piece in earlier]

    def is_idle(source: Source) -> bool:
        return source not in used and all(source.spec(spec.dtype).document != spec.document for spec in held)

    if missing := [op for op, source in replacing.items() if is_idle(source)]:
        raise InputError(f"the host has no {missing[0]} node to replace", Place(label), "operators are spelled as Erf")
    unused = [name for name, source in named.items() if is_idle(source)]
    if not sites and (unused or not earlier):
        cause = f"the host has no placeholder: no node has the domain {DOMAIN}"
        raise InputError(cause, Place(label), "for a standard operator, use --replace OP=SPEC")
    return unused


def _fill(host: onnx.ModelProto, sites: list[Site]) -> None:
    prefixes, wirings, edits = Prefixes(host), dict[tuple[Source, str], Wiring](), []
    for site in sites:
        if (key := (site.source, site.dtype)) not in wirings:
            body = flatten(*site.source.built(site.dtype))
            wirings[key] = Wiring(body, prefixes.fresh(site.source.name))
        edits.append((site.graph, site.position, wirings[key].nodes_for(site)))
    for edit in reversed(edits):  # so that the positions before it hold
        splice(*edit)
    for wiring in wirings.values():
        host.graph.initializer.extend(wiring.tables)
        wiring.piece.write(host)
    for k in reversed([k for k, entry in enumerate(host.opset_import) if entry.domain == DOMAIN]):
        del host.opset_import[k]


def _require_proved(report: Report) -> None:
    for piece in report.pieces or ():
        if piece.verdict == report.verdict != "proved":
            kind = RefutedError if piece.verdict == "refuted" else UndecidedError
            at = f" at {piece.witness}" if piece.witness else ""
            cause = f"the piece {piece.name} is {piece.verdict}{at}, {piece.message}"
            raise kind(cause, bound=piece.bound, tolerance_used=piece.tolerance_used, witness=piece.witness)


def _load_external_data(host: onnx.ModelProto, label: str, folder: Path) -> None:
    """ONNX confines the reading to the host's folder."""
    try:
        external_data_helper.load_external_data_for_model(host, str(folder.absolute()))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"cannot read the host's external data: {error}", Place(label)) from None
