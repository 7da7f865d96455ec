"""The stages of `kernel`: build or prove the model, compile its graph, and hold a run of the code against the proof."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import onnx

from qnetc.artifact.compiled import Compiled
from qnetc.artifact.kernel import Kernel
from qnetc.artifact.noted import noted
from qnetc.artifact.origin import Origin, Signature
from qnetc.artifact.record import require_record
from qnetc.artifact.report import FAITHFUL_COMPILER, Report
from qnetc.commands.verify import Options, require_success, verify_model
from qnetc.core.notes import collecting_notes
from qnetc.core.numerics.precision import sole_use
from qnetc.core.progress import on_behalf_of, require_time_left
from qnetc.core.spec import Spec
from qnetc.display import showing_steps
from qnetc.errors import InputError, QnetcError
from qnetc.library.kept import kept
from qnetc.readers import read_spec, read_stored

Document = Mapping[str, Any]


def kernel_of_spec(spec: Spec) -> Kernel:
    """Without a `dtype` in the spec, float64 is built too, when the first such array comes."""
    dtypes = (_own_dtype(spec),) if "dtype" in spec.places else ("float32", "float64")
    documents: Mapping[str, Document]
    documents = {dtype: spec.document if spec.integers else {**spec.document, "dtype": dtype} for dtype in dtypes}
    first = _built(spec)
    stored = require_record(first.model(), spec.name).spec
    if spec.callables:
        documents = {} if stored.stand_in else _traced_documents(spec, stored, dtypes)
    signature = _signature(_digest(repr(documents).encode()) if documents else uuid4().hex, stored, dtypes)
    origin = OfSpec(signature, documents) if documents else _OfCallable(signature, spec)
    return Kernel(origin, {_own_dtype(spec): first})


def _own_dtype(spec: Spec) -> str:
    return spec.integers.input if spec.integers else spec.dtype


def _traced_documents(spec: Spec, stored: Spec, dtypes: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """The callable's formula in each dtype, or none if its trace fails in float64."""
    from qnetc.callables.traced import UntracedError, traced_spec

    try:
        wide = {own: traced_spec(_in_float64(spec)).document for own in dtypes[1:]}
    except UntracedError:
        return {}
    return {own: {**wide.get(own, stored.document), "dtype": own} for own in dtypes}


def _in_float64(spec: Spec) -> Spec:
    return replace(spec, dtype="float64", document={**spec.document, "dtype": "float64"})


def kernel_of_model(model: onnx.ModelProto, label: str) -> Kernel:
    report = verify_model(model, label, None, Options(runtime="native"))
    require_success(report, label, "it gets no kernel")
    compiled, spec = _compiled(model, report), require_record(model, label).spec
    signature = _signature(_digest(compiled.graph), spec, (dtype := _own_dtype(spec),))
    origin = (
        _OfCallable(signature, None) if spec.stand_in else OfSpec(signature, {dtype: spec.document}, is_stored=True)
    )
    return Kernel(origin, {dtype: compiled})


@dataclass(frozen=True, eq=False)
class OfSpec:
    """The origin of a spec's kernel, or of that of its derivative in the inputs `along`."""

    signature: Signature
    documents: Mapping[str, Document]  # the spec in each dtype
    along: tuple[int, ...] = ()
    is_stored: bool = False  # the kernel is that of a given model, on any device
    sends_models = True

    def __str__(self) -> str:
        return self.signature.name

    def compiled(self, dtype: str, lowering: str = "kernel") -> Compiled:
        document, name = self.documents[dtype], self.signature.name

        def build() -> tuple[Any, ...]:
            from qnetc.commands.slopes import build_slope

            spec = read_stored(document, document["name"])
            if self.along:
                return _compiled(*build_slope(spec, self.along, name, lowering)).parts(lowering)
            return (_built(spec, lowering) if dtype == self.signature.dtypes[0] else _widened(spec, lowering)).parts(
                lowering
            )

        return _on_first_use(name, dtype, lambda: Compiled(*kept((lowering, document, self.along), build)))

    def for_cuda(self, dtype: str) -> Compiled | None:
        return None if self.is_stored else self.compiled(dtype, "cuda")

    def slope(self, operand: int) -> Origin:
        """The order of the variables does not matter, so mixed derivatives share a kernel."""
        along, own = tuple(sorted((*self.along, operand))), self.signature
        key = "/".join([own.key.partition("/")[0], *map(str, along)])
        variables = [own.variables[k] if own.variables else "r" for k in along]
        name = f"diff({', '.join([next(iter(self.documents.values()))['name'], *variables])})"
        return OfSpec(replace(own, key=key, name=name, is_slope=True), self.documents, along)


@dataclass(frozen=True, eq=False)
class _OfCallable:
    signature: Signature
    spec: Spec | None  # a pickle leaves it behind, since it holds the callable
    sends_models = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _OfCallable, (self.signature, None)

    def compiled(self, dtype: str) -> Compiled:
        if (spec := self.spec) is None:
            cause = f"this kernel was not built in {dtype} before it was pickled, and its callable did not travel"
            raise InputError(cause, hint=f"call it on a {dtype} array first, or give the spec a dtype")
        with sole_use(require_time_left):
            return _on_first_use(spec.name, dtype, lambda: _widened(_in_float64(spec)))

    def for_cuda(self, dtype: str) -> None:
        """Fitting it again would call the callable again."""

    def slope(self, operand: int) -> Origin:
        cause = f"{self.signature.name} has no proved gradient: only samples of its callable are known"
        raise InputError(cause, hint="write it as a formula, or give a table")


def compiled_spec(document: Document, lowering: str) -> Compiled:
    """With the notes of its build in its report. The caller holds the lock of all builds."""
    with collecting_notes() as notes:
        compiled = _built(read_spec(document), lowering)
    compiled.report = noted(compiled.report, notes)
    return compiled


def _built(spec: Spec, lowering: str = "kernel") -> Compiled:
    from qnetc.commands.build import compile_spec  # so that a model's kernel does not load the constructions

    model = compile_spec(spec, lowering, runtime="native")
    return _compiled(model.onnx, model.report)


def _widened(spec: Spec, lowering: str = "kernel") -> Compiled:
    try:
        return _built(spec, lowering)
    except QnetcError as error:
        error.cause = f"float64 numbers are computed in float64, but there {error.cause}"
        error.hint = "; or ".join(filter(None, ["give the spec `dtype: float32`", error.hint]))
        raise


def _on_first_use(name: str, dtype: str, build: Callable[[], Compiled]) -> Compiled:
    with collecting_notes() as notes, showing_steps(), on_behalf_of(f"first use of {name} in {dtype}"):
        compiled = build()
    compiled.report = noted(compiled.report, notes)
    return compiled


def _compiled(model: onnx.ModelProto, report: Report) -> Compiled:
    return Compiled(model.SerializeToString(), replace(report, assumes=(*report.assumes, FAITHFUL_COMPILER)))


def _signature(key: str, spec: Spec, dtypes: tuple[str, ...]) -> Signature:
    variables = () if spec.dimension else spec.inputs
    counts, codes = (spec.dimension or len(spec.inputs), len(spec.outputs)), spec.integers and spec.integers.output
    return Signature(key, spec.name, dtypes, variables, *counts, codes=codes)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
