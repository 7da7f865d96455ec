"""`cosine` (the notes' two-layer network): a sum of cosines, each made of conventional ReLU or sigmoid units.

Cosines along the same direction share their units.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for
from qnetc.synthesis.network import Linear, Machine, NetworkBuilder
from qnetc.synthesis.theorems.fitted import (
    needs_coordinates,
    scaled_inputs,
    too_many_variables,
    weighted_sum,
    with_margins,
)
from qnetc.synthesis.theorems.fitting.families import Cosines, Sigmoids
from qnetc.synthesis.theorems.fitting.polyline import through_tube
from qnetc.synthesis.theorems.fitting.pursuit import pursue
from qnetc.synthesis.theorems.fitting.ridges import Ridge, divide_room, ridges_of
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError
from qnetc.targets import Target

MOST_COSINES, MOST_NEURONS, MOST_SIGMOIDS = 400, 4000, 400
_COSINES_SHARE = 0.4  # of the room; the units take what the cosines leave
_MEAN_OF_RIPPLES = 0.7  # the mean error of a polyline in a tube, over the tube's half width, at most


def objection(target: Target) -> str | None:
    return needs_coordinates(target) or too_many_variables(target)


def _rectified(net: NetworkBuilder, z: Linear, ridge: Ridge, room: float) -> Linear:
    announce("placing knots")
    survey = ridge.fine_survey(room)
    line = through_tube(survey.points[0], survey.values, room)
    return weighted_sum(line.weights, [net.neuron(knot - z, activation="relu") for knot in line.knots], line.level)


def _sigmoidal(net: NetworkBuilder, z: Linear, ridge: Ridge, room: float) -> Linear:
    found = pursue(ridge.survey(room), Sigmoids(), MOST_SIGMOIDS, heavy=4.0)
    units = [net.neuron((centre - z) * (1 / width), activation="sigmoid") for centre, width in found.atoms.tolist()]
    return weighted_sum(found.weights, units, found.level)


def _network(target: Target, survey: Survey) -> Candidate:
    net, is_sigmoid, outputs, notes = builder_for(target), target.spec.activation == "sigmoid", [], []
    t, units = scaled_inputs(net, target), _sigmoidal if is_sigmoid else _rectified
    for y, own in zip(target.spec.outputs, survey.outputs(), strict=True):
        cosines = pursue(replace(own, room=own.room * _COSINES_SHARE), Cosines(), MOST_COSINES, heavy=3.0)
        left = own.room - np.abs(cosines.at(own.scaled) - own.values)
        room = float(left.min() if own.shares is None else (left * own.shares).sum() / _MEAN_OF_RIPPLES)
        ridges = ridges_of(cosines)
        shared_out = list(zip(ridges, divide_room(ridges, room), strict=True))
        if not is_sigmoid and (needed := sum(ridge.pieces(part) + 1 for ridge, part in shared_out)) > MOST_NEURONS:
            raise TooLargeError(needed, MOST_NEURONS, "neurons")
        sums = [units(net, weighted_sum(ridge.direction, t), ridge, part) for ridge, part in shared_out]
        outputs.append(weighted_sum([1.0] * len(sums), sums, cosines.level))
        notes.append(f"{y}: {len(cosines.atoms)} cosines along {len(ridges)} direction{'s' * (len(ridges) != 1)}")
    return Candidate("cosine", net.finish(outputs), None, tuple(notes))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    return with_margins(target, "cosine", lambda survey: [_network(target, survey)], (0.85, 0.6, 0.3), modest=1e-2)


METHOD = Method(objection, candidates, has_sigmoid=True)
