"""A sum of cosines, regrouped as one function of one variable for each direction."""

from dataclasses import dataclass

import numpy as np

from qnetc.synthesis.theorems.fitting.families import harmonics_and_directions
from qnetc.synthesis.theorems.fitting.polyline import pieces_needed
from qnetc.synthesis.theorems.fitting.pursuit import Combination
from qnetc.synthesis.theorems.fitting.survey import Survey

_POINTS_A_PIECE, _MOST_POINTS = 30, 2**17


@dataclass(frozen=True, eq=False)
class Ridge:
    """The function `profile` of z = direction·t, which runs over [-1, 1]."""

    direction: np.ndarray
    profile: Combination

    def survey(self, room: float, count: int = 2049) -> Survey:
        z = np.linspace(-1, 1, count)[None]
        return Survey(z[:, :1], z[:, -1:], z, self.profile.at(z), np.full(count, room), None)

    def pieces(self, room: float) -> float:
        own = self.survey(room)
        return pieces_needed(own.points[0], own.values, room)

    def fine_survey(self, room: float) -> Survey:
        return self.survey(room, int(min(2049 + _POINTS_A_PIECE * self.pieces(room), _MOST_POINTS)))


def ridges_of(cosines: Combination) -> list[Ridge]:
    """Without the constant term."""
    (harmonics, directions), ridges = harmonics_and_directions(cosines.atoms), []
    for direction in np.unique(directions, axis=0):
        own = (directions == direction).all(axis=1)
        atoms = np.column_stack([harmonics[own], cosines.atoms[own, -1]])
        ridges.append(Ridge(direction, Combination(cosines.family, atoms, cosines.weights[own], 0.0)))
    return ridges


def divide_room(ridges: list[Ridge], room: float) -> list[float]:
    """A ridge needs c/√ε pieces; with Σε fixed, their sum is least for ε in proportion to c^(2/3)."""
    claims = np.array([ridge.pieces(room) + 1e-3 for ridge in ridges]) ** (2 / 3)
    return (room * claims / claims.sum()).tolist()
