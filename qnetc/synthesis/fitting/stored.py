"""Fitted cells as a bank stores them: rounded to the format, and scaled to stay within its range."""

from dataclasses import dataclass

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.synthesis.fitting.bisection import ends_of
from qnetc.synthesis.fitting.local import Fit, LocalFitter
from qnetc.synthesis.network import Locator, Mirror, Partition


@dataclass(frozen=True, eq=False)
class Cells:
    partitions: tuple[Partition, ...]
    coefficients: np.ndarray  # as in a bank
    cost: float
    has_gains: bool = False  # the outputs are followed by a power of two for each, to multiply it by
    mirror: Mirror | None = None
    usual: "Cells | None" = None  # quicker ones for a part of the range


def fit_on(fitter: LocalFitter, starts: np.ndarray, degree: int, locator: Locator, centred: bool = True) -> Fit:
    """In the variable that the locator gives: or, if not `centred`, in x itself."""
    anchors = None if centred else np.zeros_like(starts)
    if locator.anchored:
        anchors = ((np.arange(len(starts)) - locator.offset) / locator.ramps[0].scale).astype(fitter.format.dtype)
    return fitter.fit(starts, ends_of(starts, fitter), degree, anchors)


def stored_cells(fitter: LocalFitter, starts: np.ndarray, fit: Fit, locator: Locator, cost: float) -> Cells:
    format, gains = fitter.format, np.zeros_like(fit.coefficients[: len(fit.coefficients) * fitter.needs_gains])
    if fitter.needs_gains:
        exponents = np.frexp(np.abs(fit.coefficients).sum(axis=1))[1]
        gains[:, 0] = np.ldexp(format.work(1), np.clip(exponents, np.finfo(format.dtype).minexp, 0))
        fit.coefficients /= gains[:, :1]
    scales, coefficients = _rounded(fit, format, locator.ramps[0].scale if locator.anchored else None)
    coefficients = np.concatenate([coefficients, gains.astype(format.dtype)])
    return Cells(
        (Partition(starts, fitter.high, fit.centres, scales, locator),), coefficients, cost, fitter.needs_gains
    )


def _rounded(fit: Fit, format: Format, common_scale: float | None) -> tuple[np.ndarray | None, np.ndarray]:
    """Cells keep scales of their own only if some coefficient would otherwise leave the range of the format."""
    powers, size = np.arange(fit.coefficients.shape[1])[:, None], np.abs(fit.coefficients)
    negligible = (size < format.unit / 256 * size[:, :2].max(axis=1, keepdims=True)) & (powers > 1) | (
        size < format.tiny / 4
    )
    kept = np.where(negligible, 0, fit.coefficients)
    common = kept * (fit.scales / (common_scale or 1)) ** powers
    in_range = (kept == 0) | (np.abs(common) > 2**24 * format.tiny) & (np.abs(common) < format.largest / 2**8)
    if common_scale:
        return np.full(len(fit.scales), common_scale, format.dtype), flushed(common, format)
    if (in_range | (np.abs(common) >= size) & (np.abs(common) < 1)).all():
        return None, flushed(common, format)
    return fit.scales.astype(format.dtype), flushed(kept, format)


def flushed(coefficients: np.ndarray, format: Format) -> np.ndarray:
    """Rounded to the format, without subnormal numbers."""
    return np.where(np.abs(coefficients) < format.tiny, 0, np.nan_to_num(coefficients)).astype(format.dtype)


def tell_apart(coefficients: np.ndarray, format: Format) -> None:
    """Nudge outputs that are zero or alike, in place.

    A proof by stages needs each to read the argument, and to be a signal of its own.
    """
    coefficients[~coefficients.any(axis=(1, 2)), 0] = format.tiny
    seen = set[bytes]()
    for own in coefficients:
        while (key := np.abs(own).tobytes()) in seen:
            own[-1, 0] = format.after(own[-1, 0]) if abs(own[-1, 0]) >= format.tiny else format.tiny
        seen.add(key)
