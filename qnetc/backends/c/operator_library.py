"""Kernels as a library of custom operators for onnxruntime. Nothing here proves them.

Each kernel is compiled once for every instruction set of this kind of machine, and one is chosen on loading.
For the CUDA provider it is compiled for the common GPUs too, under the same name.
"""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from qnetc.backends.c.compiler import Unit, link_library
from qnetc.backends.c.gpu import GpuSource, common_architectures, launcher_text
from qnetc.backends.c.instruction_sets import CUDA, INSTRUCTION_SETS, VECTOR_SETS, InstructionSet, preferred
from qnetc.backends.c.native import source_of
from qnetc.backends.c.printed import Printed, included

OPERATOR_NAME = re.compile(r"\w{1,100}", re.ASCII)
_OPERATIONS_OF_A_TASK, _LEAST_TASK = 2**20, 1024  # some ten microseconds, and a whole chunk of ort_compute.h
_BYTES_OF_A_LINE = 4096


@dataclass(frozen=True)
class CustomOperator:
    name: str
    model: onnx.ModelProto  # from [batch, inputs] to [batch, outputs]
    is_radial: bool  # it takes one tensor of rows, and else a tensor for each input


def compile_operators(operators: Sequence[CustomOperator], folder: Path, provider: str = "cpu") -> Path:
    """The files go into `folder`."""
    sets, units = _instruction_sets(), list[Unit]()
    declarations, rows, choices = list[str](), list[str](), list[str]()
    for k, operator in enumerate(operators):
        sources = [source_of(operator.model, own) for own in sets]
        rows.append(_row(operator, sources[0]))
        for own, source in zip(sets, sources, strict=True):
            prefix = f"kernel{k}_{own.name}"
            units.append(Unit(_kernel_text(source, prefix, operator.is_radial), own.flags))
            declarations.append(f"Evaluate *{prefix}_prepared(void);")
            chosen = f'operators[{k}].evaluate = {prefix}_prepared(), operators[{k}].instruction_set = "{own.name}"'
            choices.append(f"    if (!operators[{k}].evaluate && runs_{own.name}()) {chosen};")
    parts = [f"#define WITH_CUDA\n{launcher_text()}"] if provider == "cuda" else []
    for k, operator in enumerate(operators if provider == "cuda" else ()):
        source = source_of(operator.model, CUDA)
        parts.append(_gpu_kernel(GpuSource(source, operator.is_radial), f"gpu_kernel{k}"))
        rows.append(_row(operator, source, on_gpu=f"&gpu_kernel{k}", instruction_set='"cuda"'))
    parts += [*map(included, ("ort_api.h", "ort_compute.h", "processor.h")), *declarations]
    parts += ["static Operator operators[] = {", *rows, "    {.name = NULL},", "};"]
    parts += ["static void choose_kernels(void) {", *choices, "}", included("ort_register.h")]
    return link_library([*units, Unit("\n".join(parts), ())], folder)


def _instruction_sets() -> list[InstructionSet]:
    names = [*(own.name for own in VECTOR_SETS if platform.machine() in own.machines), "plain"]
    return [INSTRUCTION_SETS[name] for name in names[names.index(preferred.get() or names[0]) :]]


def _row(operator: CustomOperator, source: Printed, **more: str) -> str:
    if not OPERATOR_NAME.fullmatch(operator.name):
        raise ValueError(f"{operator.name!r} cannot stand in C text")
    inputs, row = (1, source.inputs) if operator.is_radial else (source.inputs, 0)
    task = max(_OPERATIONS_OF_A_TASK // (source.statements + source.inputs) // _LEAST_TASK, 1) * _LEAST_TASK
    fields = {"inputs": inputs, "outputs": source.outputs, "row": row, "task": task}
    for side, dtype in (("", source.storage.dtype), ("result_", source.result)):
        fields |= {f"{side}type": onnx.helper.np_dtype_to_tensor_dtype(dtype), f"{side}bytes": dtype.itemsize}
    return f"    {_initializer({'name': _quoted(operator.name.encode()), **fields, **more})},"


def _initializer(fields: Mapping[str, object]) -> str:
    return f"{{{', '.join(f'.{key} = {value}' for key, value in fields.items())}}}"


def _quoted(content: bytes) -> str:
    """A string compiles far faster than a list of numbers."""
    lines = (content[start : start + _BYTES_OF_A_LINE] for start in range(0, len(content), _BYTES_OF_A_LINE))
    return "\n".join('"\\x' + line.hex(" ").replace(" ", "\\x") + '"' for line in lines) or '""'


def _gpu_kernel(source: GpuSource, name: str) -> str:
    """The driver reads machine code in place, so that is aligned."""
    images = source.images(common_architectures())
    parts = [
        f"static const char {name}_{k}[] __attribute__((aligned(64))) = {_quoted(code)};" for k, code in images.items()
    ]
    parts.append(f"static const Image {name}_images[] = {{{', '.join(f'{{{k}, {name}_{k}}}' for k in images)}}};")
    fields = {"images": len(images), "image": f"{name}_images", "storage": _quoted(source.point.storage.tobytes())}
    return "\n".join([*parts, f"static GpuKernel {name} = {_initializer(source.fields | fields)};"])


def _kernel_text(source: Printed, prefix: str, is_radial: bool) -> str:
    """The printed kernel under names of its own, and a function that fills in its tables and gives its entry."""
    parts = [f"#define qnetc_{name} {prefix}_{name}" for name in ("rows", "columns", "point", "storage")]
    call = "qnetc_rows(n, x[0], y)" if is_radial or source.inputs == 1 else "qnetc_columns(n, (const void *)x, y)"
    parts += [source.text, f"static void on_tensors(size_t n, const void *const *x, void *y) {{ {call}; }}"]
    parts += ["typedef void Evaluate(size_t, const void *const *, void *);", f"Evaluate *{prefix}_prepared(void) {{"]
    if content := source.storage.tobytes():
        parts.append(f"    __builtin_memcpy(qnetc_storage, {_quoted(content)}, {len(content)});")
    return "\n".join([*parts, "    return on_tensors;", "}\n"])
