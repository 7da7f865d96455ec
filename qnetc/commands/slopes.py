"""The model of a spec's derivative. It is built and proved from `diff` of the same target, like any other formula."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnetc.artifact.model import Model
from qnetc.artifact.report import Report
from qnetc.commands.build import compile_spec
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.resolve import Scope
from qnetc.core.notes import collecting_notes, note
from qnetc.core.numerics.intervals import is_bounded
from qnetc.core.spec import Spec, walk
from qnetc.core.spec.schema import Samples
from qnetc.core.spec.tokens import NAME, RESERVED_WORDS
from qnetc.core.targets.domain import float_ends
from qnetc.core.targets.limits import limit_beside
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError, QnetcError
from qnetc.readers import read_stored
from qnetc.readers.stored_samples import pack_samples
from qnetc.targets import Target

Document = dict[str, Any]
_LEAST_RELATIVE = {"float32": 2e-6, "float64": 2e-14}
_MOST_RELATIVE = 1e-5  # that an absolute tolerance is taken to allow


def build_slope(spec: Spec, along: Sequence[int], name: str, lowering: str) -> tuple[onnx.ModelProto, Report]:
    """`along` has an input for each derivative. For a radial function, each is d/dr divided by r."""
    try:
        document = _differentiated(spec, along) | {"name": name}
        ends = _ends(read_stored(document, name))
        model, report = _first_proved(list(_attempts(spec, document, [ends[k] for k in along])), name, lowering)
    except QnetcError as error:
        hint = "narrow the domain to where the derivative is finite, or detach that input"
        raise type(error)(f"there is no proved gradient {name}: {error.cause}", hint=hint) from None
    if spec.outside == "clamp":
        _zero_where_clamped(model, spec, {k: ends[k] for k in along})
        note("where an input that it is taken in is clamped, the derivative is 0")
    return model, report


def _first_proved(documents: list[Document], name: str, lowering: str) -> tuple[onnx.ModelProto, Report]:
    def compiled(document: Document) -> tuple[Model, list[str]]:
        with collecting_notes() as notes:
            return compile_spec(read_stored(document, name), lowering, "native", tries_hints=False), notes

    for document in documents:
        try:
            model, notes = compiled(document)
            if notes and (sided := _sided_at_kinks(document, name)):  # a point that gives NaN always has a note
                model, notes = compiled(sided)
        except QnetcError:
            if document is documents[-1]:
                raise
        else:
            break
    for text in notes:
        note(text)
    return model.onnx, model.report


def _sided_at_kinks(document: Document, name: str) -> Document | None:
    """Under `outside: ieee`, a jump with no value gives NaN. A branch that starts there takes the right side's."""
    if document.get("outside") != "ieee":
        return None
    target = Target(read_stored(document, name))
    formulas = UnivariateFormulas(list(target.formulas), x := target.spec.inputs[0], target.format)
    points = [run.low for run in target.special if run.low == run.high and math.isnan(run.value)]
    limits = {point: limit_beside(formulas, point, 1) for point in filter(math.isfinite, points)}
    kinks = [point for point, limit in limits.items() if not isinstance(limit, Fault) and is_bounded(limit)]
    branches = "".join(f"({document['function']}, {x} < {Fraction(point)}), " for point in kinks)
    return document | {"function": f"Piecewise({branches}({document['function']}, True))"} if kinks else None


def _attempts(spec: Spec, document: Document, ends: Sequence[tuple[float, float]]) -> Iterator[Document]:
    """First an error that adds up, across the domain, to about the function's own. Then the aim of any spec.

    Under `outside: ieee` the domain is vast, and an absolute part is there for zeros, as the derivative has too.
    """
    if spec.tolerance and spec.norm == "max":
        absolute = float(spec.tolerance.absolute)
        relative = float(spec.tolerance.relative) + float(spec.tolerance.ulps) * float(np.finfo(spec.dtype).eps)
        extent = math.prod(high * high if spec.dimension else high - low for low, high in ends)
        tolerance: Document = {
            "abs": 4 * absolute if spec.outside == "ieee" or not extent else absolute / extent,
            "rel": max(relative, min(absolute, _MOST_RELATIVE), _LEAST_RELATIVE[spec.dtype]),
        }
        if spec.negative:  # where parts cancel, a derivative has zeros of its own
            size = 10 * max(tolerance["rel"], float(spec.negative.relative))
            tolerance["negative"] = {"rel": size, "abs": size}
        yield document | {"tolerance": tolerance}
    yield document
    if spec.outside == "nan" and "function" in document and len(spec.inputs) == 1 == len(spec.outputs):
        yield document | {"outside": "ieee"}  # the slope may be infinite, as that of sqrt(x) is at 0


def _differentiated(spec: Spec, along: Sequence[int]) -> Document:
    """Each output's formula goes under a name in `let`, so that its text stays as it is."""
    taken = {*spec.inputs, *spec.let, *spec.tables}
    fresh = (name for k in count(1) if (name := f"f{k}") not in taken)
    document = {k: v for k, v in spec.document.items() if k in ("tables", "dimension", "domain", "dtype", "outside")}
    if spec.grid:
        document |= _as_tables(spec, fresh)
        formulas = [f"{table}({', '.join(document['domain'])})" for table in document["tables"]]
    elif spec.coefficients:
        formulas = [_polynomial(spec)]
    else:
        given = spec.document[spec.kind]
        formulas = list(given.values()) if isinstance(given, Mapping) else [given]
    slopes = list(let := dict(zip(fresh, formulas, strict=False)))
    for variable in (list(document["domain"])[k] for k in along):
        slopes = [f"diff({text}, {variable})" + f"/{variable}" * bool(spec.dimension) for text in slopes]
    target = slopes[0] if len(slopes) == 1 else dict(zip(spec.outputs, slopes, strict=True))
    return document | {"function" if spec.grid else spec.kind: target, "let": {**spec.document.get("let", {}), **let}}


def _as_tables(spec: Spec, fresh: Iterator[str]) -> Document:
    """Samples as one table for each output, which a formula can call."""
    assert (grid := spec.grid)
    if spec.smoothness:
        raise InputError("`smoothness` bounds the values between the samples, and not their slopes")
    tables = {}
    for k, output in enumerate(spec.outputs):
        own = replace(grid, values=grid.values[..., k : k + 1], log_outputs=frozenset([0] * (k in grid.log_outputs)))
        packed = pack_samples(Samples(spec.inputs, (output,), own))
        tables[next(fresh)] = {"samples": packed, "interpolation": spec.interpolation}
    domain = {}
    for name, axis in zip(spec.inputs, grid.axes, strict=True):
        variable = name if re.fullmatch(NAME, name) and name not in RESERVED_WORDS else next(fresh)
        domain[variable] = spec.document.get("domain", {}).get(name, [float(axis[0]), float(axis[-1])])
    return {"tables": tables, "domain": domain}


def _polynomial(spec: Spec) -> str:
    assert spec.coefficients
    x, values = spec.inputs[0], spec.document["polynomial"]["coefficients"]
    low, high = spec.document["domain"][x]
    scaled = f"(2*{x} - ({low}) - ({high}))/(({high}) - ({low}))"
    term = f"{x}^{{}}" if spec.coefficients.basis == "power" else f"chebyshevt({{}}, {scaled})"
    return " + ".join(f"({value})*{term.format(k)}" for k, value in enumerate(values))


def _ends(spec: Spec) -> list[tuple[float, float]]:
    """Only the `let` names that the ends use are resolved, since others may call tables."""
    used = {node.name for ends in spec.domain.values() for end in ends for node in walk(end)}
    for name in reversed(list(spec.let)):
        used |= {node.name for node in walk(spec.let[name]) if name in used}
    scope = Scope.of(spec.inputs, {name: formula for name, formula in spec.let.items() if name in used})
    return [float_ends(spec.domain[name], scope) for name in spec.inputs]


def _zero_where_clamped(model: onnx.ModelProto, spec: Spec, ends: Mapping[int, tuple[float, float]]) -> None:
    """The nodes come after the proved graph, and change nothing in the domain. A product with 0 keeps NaN."""
    graph, names, largest = model.graph, (f"clamped_{k}" for k in count()), float(np.finfo(spec.dtype).max)

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        graph.node.append(helper.make_node(operator, inputs, [name := next(names)], **attributes))
        return name

    def constant(value: float, dtype: str = spec.dtype) -> str:
        value = min(max(value, -largest), largest)
        graph.initializer.append(numpy_helper.from_array(np.array([value], dtype), name := next(names)))
        return name

    x, y = graph.input[0].name, graph.output[0].name
    zero = node("Mul", y, constant(0))
    for k, (low, high) in ends.items():
        if spec.dimension:
            column, low, high = node("ReduceSum", node("Mul", x, x), constant(1, "int64")), low * low, high * high
        else:
            column = node("Slice", x, *(constant(n, "int64") for n in (k, k + 1, 1)))
        is_clamped = node("Or", node("Less", column, constant(low)), node("Greater", column, constant(high)))
        y = node("Where", is_clamped, zero, y)
    graph.output[0].name = y
