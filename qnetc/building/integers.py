"""The build of an integer model: the results that will do, a bank for each output, and the proof."""

import math
from typing import NoReturn

import numpy as np
from threadpoolctl import threadpool_limits

from qnetc.artifact.model import Model
from qnetc.artifact.report import upward
from qnetc.artifact.size import constant_bytes
from qnetc.backends.machines import IntegerCore
from qnetc.backends.onnx.integers import Edges, lower_integers
from qnetc.building.attempts import Outline, checked_model
from qnetc.building.known_values import require_known_values
from qnetc.core.check import Graph
from qnetc.core.numerics.formats import UP
from qnetc.core.spec import Limit, Spec
from qnetc.core.targets.codes import MOST_EXACT_POINTS
from qnetc.errors import InputError, UndecidedError, UnmetError
from qnetc.runtime.sessions import optimized_model
from qnetc.search import prove
from qnetc.synthesis.fitting.fixed_point import FixedPoint, Windows
from qnetc.targets import Target

_AIM = 0.998  # with no tolerance, so that the bound is still below 1 when it is printed in three digits
_LEAST_SLACK = 1 / 64


def build_integers(spec: Spec, lowering: str, runtime: str) -> Model:
    assert spec.integers
    if lowering == "layers":
        raise InputError("dense layers hold floats, not integers", spec.place("dtype"), "use --lowering fast")
    target, limit = Target(spec), spec.limit or Limit()
    require_known_values(target)
    edges, outputs = Edges(*spec.integers, target.codes.first), range(len(spec.outputs))
    most_bytes = limit.bytes or math.inf
    machine = IntegerCore(edges=edges, most_bytes=most_bytes / len(outputs), most_degree=limit.degree or math.inf)
    with threadpool_limits(1):  # the fitter's linear algebra then gives the same bytes on any number of cores
        found = [FixedPoint(_windows(target, k), machine).cheapest() for k in outputs]
    banks = [own.bank for own in found if own]  # the plain table never fails
    model = lower_integers(banks, edges)
    if (size := constant_bytes(model)) > most_bytes:
        cause = f"no model was found within {limit.bytes} bytes that meets the tolerance"
        raise UnmetError(cause, spec.place("limit"), f"raise bytes to {size}; or loosen the tolerance")
    proof = prove(Graph.of(model, optimized_model(model)), target)
    if not proof.holds:
        raise UndecidedError(proof.obstacle or f"the bound is {upward(proof.ratio)} times the tolerance")
    notes = tuple(f"{name}: " * (len(banks) > 1) + str(bank) for name, bank in zip(spec.outputs, banks, strict=True))
    outline = Outline("cells", max(bank.degree for bank in banks), notes)
    return checked_model(model, proof, outline, target, target.allowance, lowering, runtime)


def _windows(target: Target, output: int) -> Windows:
    """They leave the room that the proof needs for the target's doubt and for its own rounding."""
    assert (types := target.spec.integers)
    codes, limits = target.codes, np.iinfo(types.output)
    f, doubt = (own[output] for own in codes.enclosed)
    if (is_beyond := (f - doubt > limits.max + 0.5) | (f + doubt < limits.min - 0.5)).any():
        worst = int(np.where(is_beyond, np.maximum(f - limits.max, limits.min - f), 0).argmax())
        cause = f"the target is {f[worst]:.10g} at {_place(target, worst)}, beyond the range of {types.output}"
        hint = f"write it as clip(…, {limits.min}, {limits.max}), or give the output a wider dtype"
        raise InputError(cause, target.spec.place(target.spec.kind), hint)
    allowed = target.allowance.at(np.maximum(np.abs(f) - doubt, 0)) if target.spec.tolerance else _AIM
    room = allowed / UP**4 - doubt - np.abs(f) * 2.0**-50
    low, high = np.maximum(np.ceil(f - room), limits.min), np.minimum(np.floor(f + room), limits.max)
    if len(empty := np.flatnonzero(~(low <= high))):  # the nearest code may yet do, if its error equals the tolerance
        nearest = np.clip(np.rint(f[empty]), limits.min, limits.max)
        errors = np.nan_to_num(np.abs(nearest - f[empty]) - doubt[empty])
        excess = errors - target.allowance.at(np.abs(f[empty]) + doubt[empty]) * UP
        worst = int(empty[excess.argmax()])
        if excess.max() > 0:
            cause = (
                f"at {_place(target, worst)}, the target is {f[worst]:.10g}, and no code is within the tolerance of it"
            )
            raise UnmetError(cause, target.spec.place("tolerance"), "loosen the tolerance to {abs: 0.501}")
        if len(empty) > MOST_EXACT_POINTS or not codes.exactly(output, worst):
            _refuse_as_doubtful(target, worst)
        low[empty] = high[empty] = nearest
    slack = np.maximum(np.nan_to_num(np.minimum(room, 2.0**32)) - 0.5, _LEAST_SLACK)
    f, low, high, slack = (own.reshape(codes.shape) for own in (f, low, high, slack))
    return Windows(f, low, high, slack, (limits.min, limits.max))


def _refuse_as_doubtful(target: Target, number: int) -> NoReturn:
    cause = f"at {_place(target, number)}, the target is not known closely enough to show a code within the tolerance"
    raise UndecidedError(cause, target.spec.place("tolerance"), "loosen the tolerance")


def _place(target: Target, number: int) -> str:
    point = target.codes.points(np.array([number]))[:, 0]
    return ", ".join(f"{name} = {x}" for name, x in zip(target.names, point, strict=True))
