"""From a PyTorch model to an ONNX file whose special functions are proved. Needs the `torch` extra."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

import qnetc.runtime  # noqa: F401  # the exporter may import onnxruntime, so turn its telemetry off first
from qnetc.errors import InputError, Place, QnetcError
from qnetc.pytorch.operators import EXPORTED_BY_PYTORCH, OPERATORS

if TYPE_CHECKING:
    from qnetc.api import PieceSource
    from qnetc.artifact.files import PathLike
    from qnetc.artifact.model import Model
    from qnetc.commands.embed.result import Embedded

__all__ = ["export", "translation_table"]

_REFUSED_OPTIONS = {  # with the one value that works
    "dynamo": (True, "the TorchScript exporter leaves no placeholders"),
    "verify": (False, "PyTorch would run the model before its placeholders are filled"),
}


def export(
    module: Any,
    args: Any,
    path: "PathLike",
    *,
    pieces: "PieceSource | Sequence[PieceSource]" = (),
    kernels: "PathLike | None" = None,
    **options: Any,
) -> "Model":
    """Export a module, fill in its special functions, prove them in place, and only then write `path`.

    They come from the built-in library, unless one of `pieces` has their name. `options` go to `torch.onnx.export`.
    `kernels` is where to write a library that runs them as machine code in onnxruntime.
    Raises `QnetcError` for bad input or a failed proof, and PyTorch's own errors if it cannot export the module.
    """
    from qnetc.artifact.writing import require_writable
    from qnetc.commands.embed.result import require_library_output
    from qnetc.core.notes import collecting_notes

    require_writable(path)
    if kernels is not None:
        require_library_output(kernels, path)
    for name, (value, reason) in _REFUSED_OPTIONS.items():
        if bool(options.get(name, value)) != value:
            raise InputError(f"the option {name} must be {value}: {reason}")
    with TemporaryDirectory() as folder:  # a file with external data has no limit on its size
        _write_host(module, args, host := Path(folder, "host.onnx"), dict(options), kernels is not None)
        model = _filled(host, pieces, None if kernels is None else Path(folder, "kernels.so"))
    model._weights_apart = bool(options.get("external_data"))
    with collecting_notes() as notes:
        model._write(path, kernels)
    model.report = replace(model.report, message="\n".join([model.report.message or "", *notes]))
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


def _write_host(module: Any, args: Any, path: Path, options: dict[str, Any], has_kernels: bool) -> None:
    table = translation_table(*OPERATORS)  # first, since it says what is not installed
    import torch

    from qnetc.pytorch.optimizer import optimize
    from qnetc.pytorch.translations import mended_operators

    table |= mended_operators(has_kernels) | (options.pop("custom_translation_table", None) or {})
    is_optimized = options.pop("optimize", True)
    options = {"dynamo": True, "verbose": False, **options}
    distribution = torch.distributions.Distribution
    validates = distribution._validate_args
    distribution.set_default_validate_args(False)  # its checks branch on the data, which no export can
    try:
        program = torch.onnx.export(module, args, custom_translation_table=table, optimize=False, **options)
    finally:
        distribution.set_default_validate_args(validates)
    if is_optimized:
        optimize(program)
    program.save(
        path,
        include_initializers=options.get("export_params", True),
        keep_initializers_as_inputs=options.get("keep_initializers_as_inputs", False),
    )


def _filled(path: Path, pieces: "PieceSource | Sequence[PieceSource]", kernels: Path | None) -> "Embedded":
    """`embed` refuses a host with nothing to fill, but a module need not call any special function."""
    import onnx

    from qnetc.api import embed
    from qnetc.artifact.files import load_model
    from qnetc.artifact.report import Report
    from qnetc.commands.embed.kernels import library_of
    from qnetc.commands.embed.result import Embedded
    from qnetc.commands.embed.sources import Source
    from qnetc.core.program.scopes import DOMAIN, nested_nodes

    host = load_model(path)
    nodes = nested_nodes(node for owner in (host.graph, *host.functions) for node in owner.node)
    if any(node.domain == DOMAIN for node in nodes):
        try:
            return cast(Embedded, embed(path, pieces, kernels=kernels))
        except QnetcError as error:
            if error.place == Place(str(path)):  # a file that the user never sees
                error.place = None
            raise
    spare = list(map(Source, pieces if isinstance(pieces, list | tuple) else [pieces]))
    notes = [f"no placeholder is named {source.name}" for source in spare]
    message = "; ".join([*notes, "the model needs no piece, and nothing is proved about it"])
    onnx.load_external_data_for_model(host, str(path.parent))
    files, library = [file for source in spare for file in source.files], library_of([], []) if kernels else b""
    return Embedded(host, Report("proved", message=message, pieces=()), files, library)
