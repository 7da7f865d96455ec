"""The stages of `embed`: find the nodes, build the pieces, wire them in, and prove them where they stand."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from onnx import helper

from qnetc.artifact.files import PathLike, load_external_data, require_self_contained
from qnetc.artifact.report import PASSING, Report
from qnetc.artifact.writing import require_model_output, require_writable
from qnetc.backends.c import nvrtc
from qnetc.backends.c.compiler import find_compiler
from qnetc.commands.verify import Options
from qnetc.core.notes import note
from qnetc.core.program.scopes import DOMAIN, STANDARD, splice
from qnetc.embedding.built_in import Catalogue, judge_once, piece_name, source_of
from qnetc.embedding.calls import Calls
from qnetc.embedding.ends import warn_of_early_ends
from qnetc.embedding.flatten import flatten
from qnetc.embedding.functions import inline_holders
from qnetc.embedding.kernels import can_compile, library_of
from qnetc.embedding.naming import Prefixes
from qnetc.embedding.opsets import with_workable_opset
from qnetc.embedding.records import Piece, read_pieces
from qnetc.embedding.result import MOST_BYTES_IN_ONE_FILE, Embedded, require_library_output
from qnetc.embedding.sites import Site, find_sites
from qnetc.embedding.sources import Source
from qnetc.embedding.verification import verify_pieces
from qnetc.embedding.wiring import Wiring
from qnetc.errors import InputError, Place, RefutedError, UndecidedError
from qnetc.runtime.sessions import note_cost_on_cuda, require_provider


def embed_pieces(
    given: onnx.ModelProto,
    label: str,
    folder: Path | None,
    pieces: Sequence[object],
    operators: Mapping[str, object],
    host_files: Sequence[PathLike],
    output: PathLike | None,
    kernels: PathLike | None,
    provider: str,
) -> Embedded:
    """`folder` is where the host was read, and where its external data lies. The outputs are only checked."""
    require_provider(provider)
    host = _own_copy(given, label, folder)
    earlier = read_pieces(host, label)
    named, replacing = _by_name(pieces), {op: source_of(piece) for op, piece in operators.items()}
    files = [*host_files, *(file for source in (*named.values(), *replacing.values()) for file in source.files)]
    if output is not None:
        require_model_output(output, *files)
        if sum(Path(file).stat().st_size for file in host_files if Path(file).is_file()) > MOST_BYTES_IN_ONE_FILE:
            require_writable(f"{Path(output)}.data", *files)
    if kernels is not None:
        require_library_output(kernels, output, *files)
        find_compiler()
        if provider == "cuda":
            nvrtc.version()
    called = {piece.kernel.operator for piece in earlier if piece.kernel}
    prefixes = tuple(use.prefix for piece in earlier for use in piece.uses)

    def is_wanted(node: onnx.NodeProto) -> bool:
        is_hosts = not any(str(name).startswith(prefixes) for name in (node.name, *node.output))
        is_placeholder = node.domain == DOMAIN and node.op_type not in called
        return is_placeholder or node.domain in STANDARD and node.op_type in replacing and is_hosts

    host, offer = with_workable_opset(inline_holders(host, label, is_wanted, called), label), Catalogue(named)
    sites = find_sites(host, label, is_wanted, offer, replacing)
    _require_used(named, replacing, sites, earlier, label)
    warn_of_early_ends(sites)
    _fill(host, sites, kernels is not None, provider)
    held = read_pieces(host, label)
    report = verify_pieces(host, label, held, Options(), judge_once)
    _require_proved(report)
    library = b"" if kernels is None else library_of(held, report.pieces or (), provider)
    for piece in earlier:
        if kernels is not None and not piece.kernel:
            note(f"{piece.record.spec.name} was embedded before without a kernel, and stays so")
    offer.note_taken()
    if folder is not None:
        load_external_data(host, label, folder)
    return Embedded(host, report, files, library)


def _own_copy(given: onnx.ModelProto, label: str, folder: Path | None) -> onnx.ModelProto:
    if folder is not None:
        return given
    require_self_contained(given, label)
    host = onnx.ModelProto()
    host.CopyFrom(given)
    return host


def _by_name(pieces: Sequence[object]) -> dict[str, Source]:
    named: dict[str, Source] = {}
    for source in map(source_of, pieces):
        if (first := named.setdefault(source.name, source)) is not source:
            raise InputError(f"two pieces are named {source.name}: {first.label} and {source.label}")
    return named


def _require_used(
    named: Mapping[str, Source], replacing: Mapping[str, Source], sites: list[Site], earlier: list[Piece], label: str
) -> None:
    """A piece that fills nothing is a mistake. One that the host holds already is not, so a command can be repeated."""
    used, held = {site.source for site in sites}, [piece.record.spec for piece in earlier]

    def is_idle(source: Source) -> bool:
        return source not in used and all(
            source.spec(spec.integers or spec.dtype).document != spec.document for spec in held
        )

    if missing := [op for op, source in replacing.items() if is_idle(source)]:
        raise InputError(f"the host has no {missing[0]} node to replace", Place(label), "operators are spelled as Erf")
    unused = [name for name, source in named.items() if is_idle(source)]
    hint = 'for a standard operator, use --replace OP=SPEC, or replace={"OP": SPEC} in Python'
    if unused:
        if found := dict.fromkeys(piece_name(site.node) for site in sites if site.node.domain == DOMAIN):
            hint = f"leave it out, or give it the `name` of one of the host's placeholders: {', '.join(found)}"
        cause = f"the piece {unused[0]} is never used: the host has no placeholder named {', nor '.join(unused)}"
        raise InputError(cause, Place(label), hint)
    if not sites and not earlier:
        raise InputError(f"the host has no placeholder: no node has the domain {DOMAIN}", Place(label), hint)


def _fill(host: onnx.ModelProto, sites: list[Site], has_kernels: bool, provider: str) -> None:
    prefixes, wirings, edits = Prefixes(host), dict[tuple[Source, object], Wiring | Calls](), []
    for site in sites:
        if (key := (site.source, site.dtype)) not in wirings:
            wirings[key] = _wiring(site, prefixes.fresh(site.source.name), has_kernels, provider)
        edits.append((site.graph, site.position, wirings[key].nodes_for(site)))
    for edit in reversed(edits):  # so that the positions before it hold
        splice(*edit)
    for wiring in wirings.values():
        wiring.add_to(host)
    for k in reversed([k for k, entry in enumerate(host.opset_import) if entry.domain == DOMAIN]):
        del host.opset_import[k]
    if any(function.domain == DOMAIN for function in host.functions):
        host.opset_import.append(helper.make_opsetid(DOMAIN, 1))


def _wiring(site: Site, prefix: str, has_kernels: bool, provider: str) -> Wiring | Calls:
    """What is fast in onnxruntime is slow as a kernel, and the reverse. So a spec is built once for each."""
    plain, record = site.source.built(site.dtype)
    body, lowering = flatten(plain, record), "cuda" if provider == "cuda" else "kernel"
    if has_kernels and can_compile(graph := site.source.built(site.dtype, lowering)[0], site.source.name, provider):
        return Calls(body, graph, prefix)
    if provider == "cuda":
        note_cost_on_cuda(site.source.name, plain.graph.node)
    return Wiring(body, prefix)


def _require_proved(report: Report) -> None:
    for piece in report.pieces or ():
        if piece.verdict == report.verdict not in PASSING:
            kind = RefutedError if piece.verdict == "refuted" else UndecidedError
            at = f" at {piece.witness}" if piece.witness else ""
            cause = f"the piece {piece.name} is {piece.verdict}{at}, {piece.message}"
            raise kind(cause, bound=piece.bound, tolerance_used=piece.tolerance_used, witness=piece.witness)
