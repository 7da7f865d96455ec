"""Between arrays and FLINT, which takes one number at a time. Ranges are widened to windows that many boxes share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb

from qnetc.core.numerics.formats import UP, Format


def from_balls(balls: Sequence[arb], format: Format) -> tuple[np.ndarray, np.ndarray]:
    """Working numbers, and bounds on their distances. Each is the rounded sum of two doubles."""
    leading = [float(own) for own in balls]
    rests = [own - head for own, head in zip(balls, leading, strict=True)]
    tails = [float(rest) for rest in rests]
    doubts = np.array([float((rest - tail).abs_upper()) for rest, tail in zip(rests, tails, strict=True)], format.work)
    values = np.array(leading, format.work) + np.array(tails, format.work)
    return values, (doubts + format.work_eps * np.abs(values)) * UP + 1e-300


def from_ends(low: arb, high: arb) -> tuple[float, float]:
    """Doubles beyond two exact ends."""
    below, above = float(low), float(high)
    below = below if arb(below) <= low else float(np.nextafter(below, -np.inf))
    return below, above if arb(above) >= high else float(np.nextafter(above, np.inf))


def outward(low: np.ndarray, high: np.ndarray, low_step: Any, high_step: Any) -> tuple[np.ndarray, np.ndarray]:
    """To multiples of powers of two. They are doubles, if a step is at least 2⁻⁵⁰ of its end, or else are infinite."""
    start, end = np.floor(low / low_step) * low_step, np.ceil(high / high_step) * high_step
    start, end = np.where(start > low, start - low_step, start), np.where(end < high, end + high_step, end)  # underflow
    below, above = start.astype(float), end.astype(float)
    return np.where(below == start, below, -np.inf), np.where(above == end, above, np.inf)


def binade(x: np.ndarray) -> np.ndarray:
    """A power of two in (|x|, 2|x|], but no less than 2⁻⁹⁰⁰."""
    return np.ldexp(np.ones_like(x), np.frexp(np.maximum(np.abs(x), 2.0**-900))[1])


def distinct(*columns: np.ndarray) -> tuple[list[list[float]], np.ndarray]:
    """The distinct rows, and which of them each row is."""
    table = np.column_stack(columns)
    order = np.lexsort(columns)
    is_new = np.append(True, (table[order[1:]] != table[order[:-1]]).any(axis=1))
    back = np.empty(len(order), int)
    back[order] = np.cumsum(is_new) - 1
    return table[order[is_new]].tolist(), back
