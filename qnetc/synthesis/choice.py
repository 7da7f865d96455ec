"""Which methods are tried on a target, and in what order. Each method is one file, and one row of `METHODS`."""

from collections.abc import Iterator
from itertools import chain, islice

from qnetc.errors import InputError
from qnetc.synthesis.methods import cells, factor, nested, superposition
from qnetc.synthesis.methods.candidate import Candidate, Method
from qnetc.synthesis.network import Machine
from qnetc.synthesis.theorems import bernstein, boxes, cosine, learned, narrow, quantized, rbf, shallow
from qnetc.targets import Target

METHODS: dict[str, Method] = {
    "factor": factor.METHOD,
    "nested": nested.METHOD,
    "cells": cells.METHOD,
    "superposition": superposition.METHOD,
    "shallow": shallow.METHOD,
    "narrow": narrow.METHOD,
    "rbf": rbf.METHOD,
    "bernstein": bernstein.METHOD,
    "quantized": quantized.METHOD,
    "learned": learned.METHOD,
    "boxes": boxes.METHOD,
    "cosine": cosine.METHOD,
}
CONVENTIONAL = ("boxes", "cosine")  # these never multiply two signals
_MOST_DEGREE_FASTER_THAN_CELLS = 10
_MOST_HORNER_FIRST = 40  # a higher degree seldom survives the rounding


def objection(name: str, target: Target) -> str | None:
    if target.spec.activation == "sigmoid" and not METHODS[name].has_sigmoid:
        return "it has no form with activation: sigmoid"
    return METHODS[name].objection(target)


def applicable(target: Target) -> list[str]:
    return [name for name in METHODS if objection(name, target) is None]


def candidates(target: Target, method: str, machine: Machine) -> Iterator[Candidate]:
    names = _automatic(target) if method == "auto" or target.reduced else [method]
    if reason := objection(names[0], target):
        others = ", ".join(applicable(target))
        hint = f"these methods apply: {others}" if others else "use activation: relu"
        raise InputError(f"method {method} does not apply: {reason}", target.spec.place("method"), hint)
    # Horner's rule takes one fused operation for each degree, where factors take one and a half.
    is_horner_first = (
        machine.fuses and names[:2] == ["factor", "nested"] and nested.degree_of(target) <= _MOST_HORNER_FIRST
    )
    first = islice(nested.candidates(target, machine), int(is_horner_first))
    if method == "auto" and names == ["cells"] and superposition.has_operations(target, machine):
        first = islice(superposition.candidates(target, machine), 1)
    return chain(first, chain.from_iterable(METHODS[name].candidates(target, machine) for name in names))


def _automatic(target: Target) -> list[str]:
    """In the order to try them. A polynomial that must stay itself beyond the domain gets only exact forms."""
    if target.spec.activation == "sigmoid":
        return applicable(target)[:1] or ["cells"]
    if target.variables > 1:
        return (
            ["cells"] if target.has_atlas else ["superposition"] if nested.objection(target) else ["nested", "factor"]
        )
    if not target.is_polynomial:
        return ["cells"]
    if target.spec.kind == "polynomial":
        return ["factor", "nested"] + ["cells"] * (target.spec.outside != "extrapolate")
    is_short = nested.degree_of(target) <= _MOST_DEGREE_FASTER_THAN_CELLS
    return ["factor", "nested", "cells"] if is_short else ["cells", "factor"]
