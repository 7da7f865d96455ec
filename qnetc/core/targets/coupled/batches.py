"""Taylor models as arrays: choosing among them, and their polynomials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb

from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel

UNDEFINED = TaylorModel({0: np.float64("nan")}, np.nan, np.nan, np.nan)  # type: ignore[dict-item]


def _each(model: TaylorModel, change: Any) -> TaylorModel:
    polynomial = {key: change(c) for key, c in model.polynomial.items()}
    return TaylorModel(polynomial, change(model.error), change(model.low), change(model.high))


def filled(model: TaylorModel, count: int, format: Format) -> TaylorModel:
    return _each(model, lambda part: np.broadcast_to(np.asarray(part, format.work), count))


def taken(models: Sequence[TaylorModel], which: Any) -> list[TaylorModel]:
    return [_each(model, lambda part: part[which]) for model in models]


def chosen(condition: np.ndarray, first: TaylorModel, second: TaylorModel) -> TaylorModel:
    p, q = first.polynomial, second.polynomial
    polynomial = {key: np.where(condition, p.get(key, 0), q.get(key, 0)) for key in sorted(p.keys() | q.keys())}
    pairs = (first.error, second.error), (first.low, second.low), (first.high, second.high)
    return TaylorModel(polynomial, *(np.where(condition, *pair) for pair in pairs))


def placed(model: TaylorModel, which: np.ndarray, count: int) -> TaylorModel:
    """Among `count` models, of which the others are undefined."""

    def spread_out(part: np.ndarray) -> np.ndarray:
        whole = np.full(count, np.nan, part.dtype)
        whole[which] = part
        return whole

    return _each(model, spread_out)


def negated(model: TaylorModel) -> TaylorModel:
    return TaylorModel(taylor.scale(model.polynomial, -1), model.error, -model.high, -model.low)


def exactly(value: np.ndarray) -> TaylorModel:
    return TaylorModel({0: value}, np.zeros_like(value), value, value)


def around(polynomial: Polynomial, error: Any, format: Format) -> TaylorModel:
    """Whatever lies within `error` of the polynomial."""
    error = (error + format.work_floor) * UP
    return TaylorModel(polynomial, error, *taylor.enclosure(polynomial, error, format.work_eps))


def truncated(model: TaylorModel, order: int) -> TaylorModel:
    kept = {key: c for key, c in model.polynomial.items() if key & 255 <= order}
    dropped = taylor.norm({key: c for key, c in model.polynomial.items() if key not in kept})
    return TaylorModel(kept, (model.error + dropped) * UP, model.low, model.high)


def sweeping(low: np.ndarray, high: np.ndarray, slot: int, format: Format) -> TaylorModel:
    """A variable that runs over each interval, as the t numbered `slot` runs over [-1, 1]."""
    boxes = taylor.Boxes(low[None], high[None], format)
    polynomial = {0: boxes.centre[0], taylor.monomial([0] * slot + [1]): boxes.radius[0]}
    return TaylorModel(polynomial, np.zeros_like(boxes.radius[0]), low.astype(format.work), high.astype(format.work))


def better(model: TaylorModel, plain: TaylorModel) -> TaylorModel:
    """Of two models of one value. Either may be unknown, and the second is constant."""
    found = chosen((model.error <= plain.error) | np.isfinite(model.error) & np.isnan(plain.error), model, plain)
    return TaylorModel(found.polynomial, found.error, np.fmax(model.low, plain.low), np.fmin(model.high, plain.high))


def polynomial_at(coefficients: np.ndarray, s: TaylorModel, order: int, format: Format) -> TaylorModel:
    """Σ cₙ·sⁿ, for coefficients [powers, models].

    With s = s₀ + v + e, the coefficients are first moved to s₀, which costs a term of degree n at most 12n + 2
    roundings, as in an atlas. The error e then costs its size times the largest slope. As v has no constant term, the
    sum that Horner's scheme multiplies by vⁿ needs only the order less n.
    """
    eps, start = format.work_eps, s.polynomial[0]
    v = {key: c for key, c in s.polynomial.items() if key}
    reach, moved = taylor.norm(v) * UP, coefficients.copy()
    degrees, far = np.arange(len(moved))[:, None], reach + s.error
    lost = eps * majorant(np.abs(moved) * (6 * degrees + 1), np.abs(start) + far)
    taylor.shift(moved, 0, start, np.ones_like(start))
    lost += s.error * majorant((np.abs(moved) * degrees)[1:], far)
    last = min(order if v else 0, len(moved) - 1)
    total, error = {0: moved[last]}, reach * majorant(np.abs(moved[last + 1 :]), reach)
    for n in reversed(range(last)):
        total, cut = taylor.multiply(total, v, order - n, eps)
        total[0], error = moved[n], error * reach + cut
    return around(total, error + lost, format)


def reciprocal(u: TaylorModel, order: int, format: Format) -> TaylorModel:
    """1/u - q = (1 - u·q)/u, where q is the series of the reciprocal of u's polynomial p.

    So 1 - p·q has only terms beyond the order, and the roundings of one product. This is far less than Lagrange's
    remainder where u grows fast, as exp(x) + 1 does.
    """
    p, one = u.polynomial, np.ones_like(u.low)
    sums, q = [{0: -one}, *(dict[int, np.ndarray]() for _ in range(order))], {}
    of_p, of_q = np.zeros((2, order + 1, len(one)), format.work)
    for degree, own in enumerate(sums):
        for j, total in own.items():
            q[j] = -total / p[0]
            of_q[degree] += np.abs(q[j])
            for i, c in p.items():
                if i and (n := degree + (i & 255)) <= order:
                    sums[n][i + j] = sums[n].get(i + j, 0) + c * q[j]
    for i, c in p.items():
        of_p[i & 255] += np.abs(c)
    beyond = (of_q[1:] * np.cumsum(of_p[:0:-1], axis=0)).sum(axis=0)
    rounded = of_p.sum(axis=0) * (format.work_eps * len(p) * of_q.sum(axis=0) + np.finfo(format.work).tiny)
    least = np.maximum(u.low, -u.high)
    return around(q, np.where(least > 0, (beyond + rounded + u.error * of_q.sum(axis=0)) / least, np.nan), format)


def majorant(sizes: np.ndarray, x: Any) -> Any:
    """Σ sizeₙ·xⁿ."""
    total: Any = 0
    for size in sizes[::-1]:
        total = total * x + size
    return total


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
