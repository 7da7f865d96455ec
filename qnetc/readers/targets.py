"""The keys that state a target by formulas, coefficients or samples, as fields of a `Spec`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from qnetc.core.spec import limits
from qnetc.core.spec.schema import (
    Coefficients,
    Samples,
    Smoothness,
)
from qnetc.core.spec.wording import quoted
from qnetc.readers.declarations import checked_label
from qnetc.readers.entries import Entry, Fields, one_each
from qnetc.readers.tables.interpolation import interpolation_of


def formula_target(fields: Fields, kind: str, inputs: tuple[str, ...], declared: Collection[str]) -> dict[str, Any]:
    entry = fields[kind]
    if isinstance(entry.value, list):
        hint = "name several outputs, as in {u: x + y, v: x - y}, or write `polynomial: {coefficients: [...]}`"
        raise entry.error(f"{kind} should be a formula or a mapping, not a list", hint)
    formulas = entry.value if isinstance(entry.value, dict) else {"y": entry}
    if reserved := [key for key in ("coefficients", "basis") if key in formulas]:
        if kind != "polynomial":
            raise formulas[reserved[0]].key_error(f"no output may be named {reserved[0]}", "did you mean `polynomial`?")
        return {"outputs": ("y",), "coefficients": _coefficients(entry, inputs, declared)}
    if not formulas:
        raise entry.error(f"{kind} has no formula")
    if len(formulas) > limits.OUTPUTS:
        raise entry.error(f"{kind} passes the limit of {limits.OUTPUTS:,} outputs")
    for name, formula in formulas.items():
        if kind == "polynomial" and isinstance(formula.value, list):
            raise formula.key_error(f"the output {quoted(name)} is a list", "did you mean 'coefficients'?")
    target: dict[str, Any] = {
        "outputs": tuple(checked_label(name, formula, "an output's name") for name, formula in formulas.items()),
        "formulas": tuple(
            formula.formula(f"the output {quoted(name)}", declared) for name, formula in formulas.items()
        ),
    }
    if kind == "radial":
        if "dimension" not in fields:
            raise entry.key_error("a radial target needs a dimension", "add one, such as `dimension: 3`")
        target["dimension"] = fields["dimension"].count("the dimension", limits.DIMENSION)
    return target


def _coefficients(entry: Entry, inputs: tuple[str, ...], declared: Collection[str]) -> Coefficients:
    fields = entry.fields("polynomial", ("coefficients", "basis"), required=("coefficients",))
    values = fields["coefficients"].sequence("coefficients")
    if len(inputs) != 1:
        raise entry.error(f"coefficients need one variable, and the domain has {len(inputs)}", "write a formula")
    if not values:
        raise fields["coefficients"].error("the list of coefficients is empty")
    if len(values) > limits.DEGREE + 1:
        raise fields["coefficients"].error(f"degree {len(values) - 1:,} passes the limit of {limits.DEGREE:,}")
    basis: Any = fields["basis"].choice("basis", ("power", "chebyshev")) if "basis" in fields else "power"
    return Coefficients(tuple(value.constant("a coefficient", declared) for value in values), basis)


def sampled_target(fields: Fields, samples: Samples) -> dict[str, Any]:
    interpolation = interpolation_of(fields, samples)
    smoothness = _smoothness(fields["smoothness"], samples) if "smoothness" in fields else None
    return {"outputs": samples.outputs, "grid": samples.grid, "interpolation": interpolation, "smoothness": smoothness}


def _smoothness(entry: Entry, samples: Samples) -> Smoothness:
    fields = entry.fields("smoothness", ("order", "bound", "noise"), required=("order", "bound"))
    order = fields["order"].count("the smoothness order", limits.SMOOTHNESS_ORDER)
    for name, axis in zip(samples.inputs, samples.grid.axes, strict=True):
        if len(axis) < order:
            cause = f"smoothness of order {order} needs {order} points on each axis, and {quoted(name)} has {len(axis)}"
            raise fields["order"].error(cause, "lower the order, or add samples")
    bound = fields["bound"]
    if isinstance(bound.value, str):
        bound = replace(bound, value=[bound] * len(samples.inputs))
    bounds = one_each(bound, "the smoothness bound", samples.inputs, samples.inputs).values()
    noise = fields["noise"].non_negative("the noise") if "noise" in fields else None
    return Smoothness(order, tuple(part.non_negative("the smoothness bound") for part in bounds), noise)
