"""The stand-in for a callable as JSON values. Models keep this form for good."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from qnetc.core.spec import limits
from qnetc.core.spec.schema import StandIn
from qnetc.errors import Place
from qnetc.readers.entries import Data, Entry
from qnetc.readers.stored_samples import damaged, decode, encode, read_names

_KEYS = {"outputs", "calls", "degree", "edges", "breaks", "coefficients", "distances"}
_MOST_DEGREE = 20


def within_degree(degree: int, variables: int, terms: int | None = None) -> np.ndarray:
    """Which of `terms` powers of each variable have a total degree of at most `degree`."""
    return np.indices((terms or degree + 1,) * variables).sum(axis=0) <= degree


def pack_stand_in(stand_in: StandIn) -> dict[str, Any]:
    degree = stand_in.coefficients.shape[1] - 1
    return {
        "outputs": list(stand_in.outputs),
        "calls": stand_in.calls,
        "degree": degree,
        "edges": [encode(edges) for edges in stand_in.edges],
        "breaks": encode(stand_in.breaks),
        "coefficients": encode(stand_in.coefficients[:, within_degree(degree, len(stand_in.edges))]),
        "distances": encode(stand_in.distances),
    }


def unpack_stand_in(entry: Entry, variables: int, dtype: str) -> StandIn:
    packed, place = entry.value.content if isinstance(entry.value, Data) else None, entry.place
    if not isinstance(packed, Mapping) or set(packed) != _KEYS:
        raise damaged(f"they should be a mapping of {', '.join(sorted(_KEYS))}", place)
    outputs, calls, degree = read_names(packed["outputs"], limits.OUTPUTS, place), packed["calls"], packed["degree"]
    if not (type(calls) is type(degree) is int and 0 < calls < 2**63 and 0 < degree <= _MOST_DEGREE):
        raise damaged("a count is out of range", place)
    if not isinstance(packed["edges"], list) or len(packed["edges"]) != variables:
        raise damaged("each variable needs the edges of its cells", place)
    edges, breaks = tuple(_edges(text, dtype, place) for text in packed["edges"]), decode(packed["breaks"], place)
    if not np.array_equal(breaks, np.intersect1d(breaks, edges[0])):
        raise damaged("the breaks should be edges, in ascending order", place)
    kept, cells = within_degree(degree, variables), math.prod(len(own) - 1 for own in edges)
    terms, distances = decode(packed["coefficients"], place), decode(packed["distances"], place)
    if len(distances) != len(outputs) * cells or len(terms) != len(distances) * kept.sum() or distances.min() < 0:
        raise damaged("each cell needs a polynomial and a distance", place)
    coefficients = np.zeros((len(outputs), *kept.shape, cells))
    coefficients[:, kept] = terms.reshape(len(outputs), -1, cells)
    return StandIn(outputs, edges, coefficients, distances.reshape(-1, cells), breaks, calls)


def _edges(text: Any, dtype: str, place: Place) -> np.ndarray:
    edges = decode(text, place)
    with np.errstate(over="ignore"):
        are_floats = (edges.astype(dtype) == edges).all()
    if not (are_floats and len(edges) > 1 and (edges[:-2] < edges[1:-1]).all() and edges[-2] <= edges[-1]):
        raise damaged(f"the edges should be two or more ascending {dtype} numbers", place)
    return edges
