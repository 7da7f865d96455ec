"""The atlas of a table that is interpolated in the logarithms of some inputs or outputs.

Its pieces are no polynomials in x. Each is cut into cells, evenly on its own scale, until a Taylor polynomial is close
enough on each. Only `in_log` and `exponential` give bounds: the rest chooses cells.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from qnetc.core.numerics import elementary
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import UP, Format, summed
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.progress import announce
from qnetc.core.spec import Grid
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.tables.cells import axis_between, first_floats, moved, on_cells
from qnetc.core.targets.tables.pieces import Spans, table_pieces
from qnetc.errors import InputError

MOST_COEFFICIENTS = 30_000_000
_DEGREES = {"float32": (8, 8, 7, 6, 5, 4), "float64": (14, 14, 11, 9, 7, 5)}  # by the number of inputs
_ROUNDS, _MOST_GROWTH = 24, 4
_MOST_RISE = 0.5  # of an exponent, from the middle of a cell: past it, the terms cancel where the target is least


@dataclass(frozen=True)
class RemainderAim:
    """For the remainders: the allowance, or `coarsest` times a cell's values if that is less."""

    format: Format
    allowance: Allowance
    coarsest: float


@dataclass(frozen=True, eq=False)
class _Cells:
    """Of one axis."""

    axis: Axis
    pieces: np.ndarray  # that each cell lies in
    jumps: np.ndarray


def logarithmic_atlas(grid: Grid, interpolation: str, box: Boxes, aim: RemainderAim) -> Atlas:
    """On the box, which may reach beyond the table. Remainders are within the aim, where the arithmetic allows."""
    format, d, logs = box.format, len(grid.axes), sorted(grid.log_outputs)
    degree = _DEGREES[format.name][d - 1]
    spans, pieces = table_pieces(grid, interpolation, format.work)
    if not np.isfinite(pieces.radius).all():
        raise InputError("two samples are too close for their logarithms to differ", hint="keep one of them")
    ends = [(float(low), float(high)) for low, high in zip(box.low[:, 0], box.high[:, 0], strict=True)]
    counts = [_first_counts(own, *end) for own, end in zip(spans, ends, strict=True)]
    doubts = pieces.radius.sum(axis=tuple(range(1, d + 1)))
    doubts[logs] = 0  # only where a piece vanishes do they outweigh its size
    for _ in range(_ROUNDS):
        terms = math.prod(degree + 1 if logs or own.is_log else pieces.middle.shape[1] for own in spans)
        if math.prod(int(own.sum()) for own in counts) * terms * len(pieces) > MOST_COEFFICIENTS:
            cause = f"on this scale, the interpolant is past the limit of {MOST_COEFFICIENTS:,} coefficients"
            raise InputError(cause, hint="loosen the tolerance, narrow the domain, or use interpolation: linear")
        cells = [_cut(own, count, *end, format) for own, count, end in zip(spans, counts, ends, strict=True)]
        announce(f"enclosing the table on {math.prod(len(own.pieces) for own in cells):,} cells")
        coefficients, remainder, blames, rises = _expanded(pieces, spans, cells, logs, degree)
        noise = doubts[(..., *np.ix_(*(own.pieces for own in cells)))]
        growths = _growths(coefficients, blames, rises, noise, aim, degree)
        if max(growth.max() for growth in growths) <= 1:
            break
        for own, count, growth in zip(cells, counts, growths, strict=True):
            factor = np.where(growth > 1, np.minimum(1.05 * growth, _MOST_GROWTH), 1)
            np.maximum.at(count, own.pieces, np.ceil(count[own.pieces] * factor).astype(int))
    axes = [own.axis for own in cells]
    breaks = first_floats(axes[0].starts[cells[0].jumps], format)
    flat = coefficients.reshape(*coefficients.shape[: 1 + d], -1)
    return Atlas(format, axes, np.ascontiguousarray(flat), remainder.reshape(len(flat), -1), breaks=breaks)


def _clipped(spans: Spans, low: float, high: float) -> np.ndarray:
    """The edges of the pieces, within [low, high]."""
    return np.clip(np.concatenate([[low], spans.starts[1:], [high]]), low, high)


def _first_counts(spans: Spans, low: float, high: float) -> np.ndarray:
    """The cells of each piece: none outside the box. On a logarithmic axis, a cell spans a factor of 2 at most."""
    edges = _clipped(spans, low, high)
    is_used = (edges[:-1] < edges[1:]) | (spans.starts == high) & spans.jumps
    return np.maximum(np.ceil(np.diff(np.log2(edges))) if spans.is_log else 1, 1).astype(int) * is_used


def _cut(spans: Spans, counts: np.ndarray, low: float, high: float, format: Format) -> _Cells:
    edges, pieces = _clipped(spans, low, high), np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(pieces)) - (np.cumsum(counts) - counts)[pieces]) / counts[pieces]
    a, b = edges[pieces], edges[pieces + 1]
    starts = np.clip(a ** (1 - share) * b**share if spans.is_log else a * (1 - share) + b * share, a, b)
    starts = np.maximum.accumulate(np.where(share == 0, a, starts))
    kept = (share == 0) | (np.append(-np.inf, starts[:-1]) < starts) & (starts < b)
    jumps = (spans.jumps[pieces] & (share == 0) & (starts > low))[kept]
    return _Cells(axis_between(starts[kept], jumps, high, format), pieces[kept], jumps)


def _expanded(
    pieces: Balls, spans: list[Spans], cells: list[_Cells], logs: list[int], degree: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray], np.ndarray]:
    """Coefficients [outputs, powers…, cells…] and their remainders.

    Then, to steer by: the part of a remainder that each axis's cells are to blame for, and each exponent's rise.
    """
    d, blames = len(spans), []
    balls, powers = pieces[(..., *np.ix_(*(own.pieces for own in cells)))], tuple(range(1, d + 1))
    for k, (own, its) in enumerate(zip(spans, cells, strict=True)):
        front = balls.rearranged(lambda a, k=k: np.moveaxis(a, (1 + d + k, 1 + k), (0, 1)))
        rest, frame = front.middle.shape[2:], (own.origins[its.pieces], own.widths[its.pieces], its.axis)
        front = front.rearranged(lambda a: a.reshape(*a.shape[:2], -1))
        local, tail = in_log(front, *frame, degree) if own.is_log else (on_cells(front, *frame), 0 * front.radius[:, 0])

        def back(a: np.ndarray, k: int = k, rest: tuple[int, ...] = rest) -> np.ndarray:
            return np.moveaxis(a.reshape(*a.shape[:2], *rest), (0, 1), (1 + d + k, 1 + k))

        balls = local.rearranged(back)
        blames.append(back(tail[:, None]).sum(axis=powers))
    c, remainder = balls.middle, summed(balls.radius.sum(axis=powers), (degree + 1) ** d) * UP
    rises = np.zeros((d, *remainder.shape), c.dtype)
    if logs:
        c = np.pad(c, [(0, 0), *((0, degree + 1 - n) for n in c.shape[1 : 1 + d]), *[(0, 0)] * d])
    for j in logs:
        # Along each axis, about the reciprocal of the radius within which the exponent moves by 1.
        sizes = [np.moveaxis(np.abs(c[j]), k, 0).sum(axis=tuple(range(1, d))) for k in range(d)]
        rates = np.array([np.max([own[n] ** (1 / n) for n in range(1, degree + 1)], axis=0) for own in sizes])
        rises[:, j] = [own[1:].sum(axis=0) for own in sizes]
        c[j], remainder[j], tail = exponential(c[j], remainder[j], d)
        shares = (rates / (rates.max(axis=0) + 1e-300)) ** (degree + 1)
        for blame, share in zip(blames, shares / (shares.sum(axis=0) + 1e-300), strict=True):
            blame[j] = blame[j] * c[j][(0,) * d] + tail * share
    return c, remainder, blames, rises


def _growths(
    c: np.ndarray, blames: list[np.ndarray], rises: np.ndarray, noise: np.ndarray, aim: RemainderAim, degree: int
) -> list[np.ndarray]:
    """For each axis, how many times narrower each of its cells should be."""
    d, format = len(blames), aim.format
    size, centre = np.abs(c).sum(axis=tuple(range(1, d + 1))), np.abs(c.reshape(len(c), -1, *c.shape[1 + d :])[:, 0])
    finest = max(format.unit / 2**14, 16 * format.work_eps)
    least = np.where(rises.any(axis=0), centre * np.exp(-rises.sum(axis=0)), np.maximum(2 * centre - size, 0))
    allowed = np.clip(aim.allowance.at(least), finest * size, aim.coarsest * size)
    allowed, total = allowed + noise + format.tiny / 16, sum(blames)
    if (centre > format.largest).any():  # the target is refused
        return [np.ones(1)] * d
    rises = rises * ~(np.log(centre) + rises.sum(axis=0) < math.log(format.tiny / 16))  # what underflows may be rough
    growths = []
    for k, (blame, rise) in enumerate(zip(blames, rises, strict=True)):
        growth = np.where(total > allowed, (d * blame / allowed) ** (1 / (degree + 1)), 1)
        growth = np.where(rise > _MOST_RISE, rise / _MOST_RISE, np.where(rises.max(axis=0) > _MOST_RISE, 1, growth))
        growths.append(np.moveaxis(np.nan_to_num(growth), 1 + k, 0).reshape(growth.shape[1 + k], -1).max(axis=1))
    return growths


def in_log(in_u: Balls, origins: Balls, widths: Balls, axis: Axis, degree: int) -> tuple[Balls, np.ndarray]:
    """From cubics or less in u = (log x - origin)/width, to each cell's t. The tail, also returned, joins a radius.

    With x = c·(1 + ρt), a piece is Σ qₙ·vⁿ for v = log(1 + ρt), and vⁿ = Σ S(n, k)·(ρt)ᵏ. By differentiating,
    k·|S(n, k)| = n·Σ |S(n - 1, j)| over j < k. So |S(1, k)| = 1/k, |S(2, k)| ≤ 1 and |S(3, k)| ≤ 3, and the terms past
    the degree N sum to at most that bound times ρᴺ⁺¹/(1 - ρ).
    """
    one = Balls.exact(np.ones_like(axis.radii))
    q = moved(in_u, (elementary.log(axis.centres) - origins) / widths, one / widths)
    ratio = Balls.exact(np.where(axis.starts < axis.ends, axis.radii, 0)) / axis.centres
    terms, sums, power = [q[0]], [Fraction(1), *[Fraction(0)] * (len(q) - 1)], one
    for k in range(1, degree + 1):
        sizes, power = [Fraction(0), *(n * sums[n - 1] / k for n in range(1, len(q)))], power * ratio
        sums = [a + b for a, b in zip(sums, sizes, strict=True)]
        parts = [q[n] * ((-1) ** (k - n) * sizes[n].numerator) / sizes[n].denominator for n in range(1, len(q))]
        terms.append(sum(parts[1:], parts[0]) * power[:, None])
    rho = ratio.magnitude()[:, None]
    largest = sum(own.magnitude() * most for own, most in zip(q[1:], (1 / (degree + 1), 1, 3), strict=False))
    tail = np.where(rho < 1, largest * (power * ratio).magnitude()[:, None] / (1 - rho), np.inf) * UP
    terms[0] = Balls(q[0].middle, (q[0].radius + tail) * UP)
    return Balls.join(terms, np.stack, 1), tail


def exponential(q: np.ndarray, doubt: np.ndarray, d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """exp(q + δ) for |δ| ≤ doubt, where q is [N + 1 powers of each of d variables, cells…].

    Gives its terms up to the total degree N, their remainder, and the part of that which the other terms make.

    Let p = q - q₀ and E = exp(p). Applying Σ tₖ·∂ₖ gives |α|·E(α) = Σ |β|·p(β)·E(α - β). The same recurrence on |p|
    gives a majorant M of E, whose terms sum to exp(Σ|p|); those that are left out bound the rest of E. A sum of m terms
    has m + 2 roundings, and E(α) is |α| such sums deep, so E(α) and M(α) are each off by |α|·(m + 2)·eps/2·M(α).
    The doubt costs exp(Σ|p|)·(exp(δ) - 1), and exp(δ) - 1 ≤ δ/(1 - δ).
    """
    eps, powers, origin = np.finfo(q.dtype).eps, tuple(range(d)), (0,) * d
    degrees = np.indices(q.shape[:d]).sum(axis=0).reshape(*q.shape[:d], *[1] * (q.ndim - d))
    weighted, series, majorant = q * degrees, np.zeros_like(q), np.zeros_like(q)
    sizes, rounding, kept = np.abs(weighted), np.zeros_like(doubt), np.zeros_like(doubt)
    series[origin] = majorant[origin] = 1
    for alpha in (alpha for alpha in np.ndindex(q.shape[:d]) if 0 < sum(alpha) < len(q)):
        below, back = tuple(slice(n + 1) for n in alpha), tuple(slice(n, None, -1) for n in alpha)
        series[alpha] = (weighted[below] * series[back]).sum(axis=powers) / sum(alpha)
        majorant[alpha] = (sizes[below] * majorant[back]).sum(axis=powers) / sum(alpha)
        kept += majorant[alpha]
        rounding += eps * (sum(alpha) * (math.prod(n + 1 for n in alpha) + 2) * majorant[alpha] + kept)
    rise = (np.abs(q) * (degrees > 0)).sum(axis=powers) * (1 + eps * degrees.size)
    whole, factor = elementary.exp(rise), elementary.exp(q[origin])
    rest, largest = whole - 1 - kept, whole.magnitude()
    error = rest.magnitude() + rounding + np.where(doubt < 1, largest * doubt / (1 - doubt), np.inf)
    remainder = (factor.magnitude() * error + (factor.radius + eps * factor.middle) * largest) * UP
    return series * factor.middle, remainder, np.maximum(rest.middle - rest.radius - rounding, 0) * factor.middle
