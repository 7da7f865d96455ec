"""A module as an ONNX host: PyTorch's exporter, with qnetc's translations and its care in optimizing."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
from torch.onnx._constants import ONNX_DEFAULT_OPSET

from qnetc.errors import InputError, QnetcError
from qnetc.pytorch.eager import same_chance
from qnetc.pytorch.operators import OPERATORS
from qnetc.pytorch.optimizer import optimize
from qnetc.pytorch.translations import Table, bound_by_name, mended_operators

_MISSING = re.compile(r"No ONNX function found for <\w+\(op='([\w.]+)'.*real-valued")
_OFFER = (
    f"qnetc has pieces for {', '.join(OPERATORS)}. For another pointwise operator, give a spec "
    'of its name in pieces=. For other functions, call torch.onnx.ops.symbolic("qnetc::NAME", ...) in the export too'
)


def write_host(
    module: Any,
    args: Any,
    path: Path,
    placeholders: Table,
    options: dict[str, Any],
    has_kernels: bool,
    replaced: Collection[str],
    variables: Mapping[str, int],
) -> Any:
    """Gives the exporter's program. `variables` says how many each of the caller's pieces has."""
    mended = mended_operators(has_kernels, options.get("opset_version") or ONNX_DEFAULT_OPSET, replaced)
    # Beside kernels, the piece softplus already stands inside the operator's formula, which also heeds its options.
    own = {
        name: n for name, n in variables.items() if name not in OPERATORS and (name, has_kernels) != ("softplus", True)
    }
    table = placeholders | mended | bound_by_name(own) | (options.pop("custom_translation_table", None) or {})
    is_optimized = options.pop("optimize", True)
    options = {"dynamo": True, "verbose": False, **options}
    try:
        with same_chance():  # what the module draws from NumPy becomes a constant, and a later run must draw it again
            program = torch.onnx.export(module, args, custom_translation_table=table, optimize=False, **options)
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException | None = error
        while cause := cause and cause.__cause__:
            if isinstance(cause, QnetcError):  # of a kernel that the module calls, or of a piece
                raise cause from None
        if missing := _MISSING.search(str(error)):
            raise InputError(f"neither PyTorch nor qnetc can write {missing[1]} in ONNX", hint=_OFFER) from error
        raise
    if is_optimized:
        optimize(program)
    program.save(
        path,
        include_initializers=options.get("export_params", True),
        keep_initializers_as_inputs=options.get("keep_initializers_as_inputs", False),
    )
    return program
