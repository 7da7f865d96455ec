"""From a PyTorch model to an ONNX file whose special functions are proved. Needs the `torch` extra."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import qnetc.runtime  # noqa: F401  # the exporter may import onnxruntime, so turn its telemetry off first
from qnetc.errors import InputError, Place, QnetcError
from qnetc.pytorch.operators import EXPORTED_BY_PYTORCH, OPERATORS, PIECES_OF_TWO
from qnetc.scratch import scratch_folder

if TYPE_CHECKING:
    from qnetc.api import PieceSource
    from qnetc.artifact.files import PathLike
    from qnetc.artifact.model import Model
    from qnetc.embedding.result import Embedded

__all__ = ["export", "translation_table"]


def export(
    module: Any,
    args: Any,
    path: "PathLike",
    *,
    pieces: "PieceSource | Sequence[PieceSource]" = (),
    replace: "Mapping[str, PieceSource] | None" = None,
    kernels: "PathLike | None" = None,
    provider: str = "cpu",
    verify: bool = True,
    **options: Any,
) -> "Model":
    """Export a module, fill in and prove its special functions, run it beside the module, and only then write `path`.

    They come from the built-in library, unless one of `pieces` has their name; such a piece also stands for any other
    pointwise operator of its name. A kernel that the module calls becomes a piece too.
    `replace` gives pieces for standard operators, as in `embed`.
    `kernels` is where to write a library that runs them as machine code in onnxruntime: on the CPU and, with
    `provider="cuda"`, in the CUDA provider too.
    `verify=False` skips the run on `args`. `options` go to `torch.onnx.export`.
    Raises `QnetcError` for bad input, a missing operator, a failed proof or a file that disagrees with the module, and
    PyTorch's own errors if it cannot trace the module.
    """
    from qnetc.artifact.noted import noted
    from qnetc.artifact.writing import require_model_output, require_writable
    from qnetc.core.notes import collecting_notes, warn
    from qnetc.embedding.built_in import source_of
    from qnetc.embedding.result import require_library_output
    from qnetc.runtime.sessions import require_provider

    require_provider(provider)
    require_model_output(path)
    if options.get("external_data"):
        require_writable(f"{Path(path)}.data")
    if kernels is not None:
        require_library_output(kernels, path)
    if not options.get("dynamo", True):
        raise InputError("the option dynamo must be True: the TorchScript exporter leaves no placeholders")
    table = translation_table(*OPERATORS)  # before the imports below, since it says what is not installed
    from qnetc.pytorch.agreement import require_agreement
    from qnetc.pytorch.eager import unvalidated_distributions
    from qnetc.pytorch.hosts import write_host
    from qnetc.pytorch.kernels import CalledKernels, placeholders_in

    given, lines = list(pieces) if isinstance(pieces, list | tuple) else [pieces], []
    with collecting_notes():  # `embed` reads the pieces again
        specs = [source_of(piece).spec() for piece in given]
    variables = {spec.name: len(spec.inputs) for spec in specs if len(spec.outputs) == 1 and spec.kind != "radial"}
    offered = [piece for piece in PIECES_OF_TWO if piece["name"] not in {spec.name for spec in specs}]
    variables |= {str(piece["name"]): 2 for piece in offered}
    called = CalledKernels([*given, *offered])
    table |= called.translation()
    with scratch_folder() as folder, unvalidated_distributions():
        host = Path(folder, "host.onnx")  # a file with external data has no limit on its size
        program = write_host(module, args, host, table, dict(options), kernels is not None, replace or {}, variables)
        used = placeholders_in(program.model)
        taken = [piece for piece in offered if piece["name"] in used]
        given += [*called.pieces(used), *taken]
        model = _filled(host, given, replace, None if kernels is None else Path(folder, "kernels.so"), provider)
        model._weights_apart = bool(options.get("external_data"))
        if verify:
            with collecting_notes():  # they would speak of the trial file
                model.save(trial := Path(folder, "trial.onnx"))
            lines.append(require_agreement(module, program, trial))
    with collecting_notes() as notes:
        model._write(path, kernels)
        for piece in taken:
            ends = " and ".join(f"{name} in {ends}" for name, ends in piece["domain"].items())
            warn(f"the piece {piece['name']} covers only {ends}, and gives NaN beyond; `pieces=` takes your own")
    model.report = noted(model.report, [*lines, *notes])
    return model


def translation_table(*names: str) -> dict[Any, Callable[..., Any]]:
    """The `custom_translation_table` of `torch.onnx.export` that leaves a placeholder for each of these functions.

    With no names, it covers every built-in function but `ndtr` and `log_ndtr`, which PyTorch writes in terms of others.
    """
    if unknown := [name for name in names if name not in OPERATORS]:
        raise InputError(f"there is no placeholder for '{unknown[0]}'", hint=f"use some of {', '.join(OPERATORS)}")
    try:
        from qnetc.pytorch.translations import placeholders
    except ImportError as error:
        raise InputError(f"{error.name} is not installed", hint="pip install torch onnxscript") from None
    return placeholders(names or [name for name in OPERATORS if name not in EXPORTED_BY_PYTORCH])


def _filled(
    path: Path,
    pieces: list[Any],
    replace: "Mapping[str, PieceSource] | None",
    kernels: Path | None,
    provider: str,
) -> "Embedded":
    """`embed` refuses a host with nothing to fill, but a module need not call any special function."""
    import onnx

    from qnetc.api import embed
    from qnetc.artifact.files import load_model
    from qnetc.artifact.report import Report
    from qnetc.core.program.scopes import DOMAIN, nested_nodes
    from qnetc.embedding.kernels import library_of
    from qnetc.embedding.result import Embedded

    host = load_model(path)
    nodes = nested_nodes(node for owner in (host.graph, *host.functions) for node in owner.node)
    if replace or pieces or any(node.domain == DOMAIN for node in nodes):
        try:
            return cast(Embedded, embed(path, pieces, replace=replace, kernels=kernels, provider=provider))
        except QnetcError as error:
            if error.place == Place(str(path)):  # a file that the user never sees
                error.place = None
            raise
    onnx.load_external_data_for_model(host, str(path.parent))
    report = Report("measured", message="the model needs no piece, and nothing is proved about it", pieces=())
    return Embedded(host, report, library=library_of([], [], "cpu") if kernels else b"")
