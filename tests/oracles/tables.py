"""Stepped, tied and logarithmic tables, and Akima's and the natural spline: their values in exact arithmetic."""

from fractions import Fraction

import mpmath
import numpy as np
from oracles.cases import Case, _knots, _matrix, interpolate, table_spec
from oracles.emulator import exact

from qnetc.readers import read_spec

STEPPED = ("previous", "next", "nearest")


def _through(function, value):
    with mpmath.workprec(300):
        value = exact(value)
        return exact(function(mpmath.mpf(value.numerator) / value.denominator))


def step(kind, knots, x):
    """The number of the sample that x gets."""
    if kind == "previous":
        return sum(exact(knot) <= x for knot in knots[1:])
    return sum(exact(edge) < x for edge in (knots[:-1] if kind == "next" else (knots[:-1] + knots[1:]) / 2))


def _akima_slopes(x, y):
    """In float64, as they are defined."""
    m = list(np.diff(y) / np.diff(x))
    for _ in range(2):
        m = [2 * m[0] - m[1], *m, 2 * m[-1] - m[-2]]
    fours = [(abs(d - c), abs(b - a), a, b, c, d) for a, b, c, d in zip(m, m[1:], m[2:], m[3:], strict=False)]
    least = 1e-9 * max(right + left for right, left, *_ in fours)
    return [b + w / (v + w) * (c - b) if v + w > least else (a + d) / 2 for v, w, a, b, c, d in fours]


def _akima(knots, values, x):
    if len(knots) == 2:
        return interpolate("linear", [knots], values, [x])
    i, slopes = sum(exact(knot) <= x for knot in knots[1:-1]), _akima_slopes(knots, values)
    (a, b), (p, q), (left, right) = (map(exact, own[i : i + 2]) for own in (knots, values, slopes))
    t = (x - a) / (b - a)
    return p + t * t * (3 - 2 * t) * (q - p) + (b - a) * t * (1 - t) * ((1 - t) * left - t * right)


def natural_spline(knots, values, x):
    """a + b·x + Σ cᵢ·(x - knotᵢ)₊³, with Σ cᵢ·(last knot - knotᵢ) = 0."""
    knots = [exact(knot) for knot in knots]

    def basis(x):
        return [1, x, *(max(x - knot, 0) ** 3 for knot in knots[:-1])]

    rows = [*map(basis, knots), [0, 0, *(knots[-1] - knot for knot in knots[:-1])]]
    c = _matrix(rows).solve(_matrix([[exact(value)] for value in (*values, 0.0)]))
    first = (x - knots[0]) ** 3 * (x < knots[0])  # the first piece goes on
    return sum(Fraction(int(w.p), int(w.q)) * term for w, term in zip(c.entries(), basis(x), strict=True)) + (
        Fraction(int(c[2, 0].p), int(c[2, 0].q)) * first
    )


def value(kind, axes, values, point, log_inputs=(), is_log=False):
    if kind in STEPPED:
        return exact(values[tuple(step(kind, axis, x) for axis, x in zip(axes, point, strict=True))])
    if len(axes) == 1 and len(ties := np.flatnonzero(np.diff(axes[0]) == 0) + 1):
        run = sum(exact(knot) <= point[0] for knot in axes[0][ties])
        axes, values = [np.split(axes[0], ties)[run]], np.split(values, ties)[run]
        if len(values) == 1:
            return exact(values[0])
    logs = np.vectorize(lambda number: _through(mpmath.log, number), otypes=[object])
    axes = [logs(axis) if k in log_inputs else axis for k, axis in enumerate(axes)]
    point = [_through(mpmath.log, x) if k in log_inputs else x for k, x in enumerate(point)]
    values = logs(values) if is_log else values
    own = {"akima": _akima, "smooth": natural_spline}.get(kind)
    found = own(axes[0], values, point[0]) if own else interpolate(kind, axes, values, point)
    return _through(mpmath.exp, found) if is_log else found


def _values(rng, axes):
    shape = [len(axis) for axis in axes]
    return np.reshape([rng.choice([1.0, rng.uniform(-2, 2), rng.uniform(-2, 2)]) for _ in np.ndindex(*shape)], shape)


def _case(rng, kind, axes, values, dtype, log_inputs=(), is_log=False, **keys):
    share = 1e-3 if dtype == "float32" else 1e-9
    scale = dict.fromkeys([*("uvw"[k] for k in log_inputs), *("f" * is_log)], "log")
    keys |= {"tolerance": {"rel": share} if is_log else share, "outside": rng.choice(["clamp", "nan", "extrapolate"])}
    spec = table_spec(axes, values, dtype, interpolation=kind, **keys, **({"scale": scale} if scale else {}))
    return Case(spec, lambda row: [value(kind, axes, values, row, log_inputs, is_log)])


def stepped_table(rng, dtype):
    axes = [_knots(rng, 2) for _ in range(rng.randint(1, 3))]
    return _case(rng, rng.choice(STEPPED), axes, _values(rng, axes), dtype)


def tied_table(rng, dtype):
    knots = _knots(rng, 2)
    knots = np.sort(np.append(knots, rng.sample(list(knots), rng.randint(0, 2))))
    values = np.array([rng.uniform(-2, 2) for _ in knots])
    return _case(rng, rng.choice(["linear", "cubic", "monotone", "akima"]), [knots], values, dtype, ties="jump")


def steep_table(rng, dtype):
    kind, knots = rng.choice(["linear", "monotone"]), _knots(rng, 2)
    values = np.array([*sorted(-(10 ** rng.uniform(0, 20)) for _ in knots[1:]), 0.5])[:: rng.choice([-1, 1])]
    spec = table_spec([knots], values, dtype, interpolation=kind, tolerance={"abs": 1e-6, "rel": 1e-5})
    return Case(spec, lambda row: [value(kind, [knots], values, row)])


def scaled_table(rng, dtype):
    kind = rng.choice(["linear", "cubic", "monotone"])
    axes = [_knots(rng, 2) for _ in range(1 if kind == "monotone" else rng.randint(1, 2))]
    log_inputs = [k for k in range(len(axes)) if rng.random() < 0.7]
    is_log, values = not log_inputs or rng.random() < 0.6, _values(rng, axes) / len(axes) ** 2
    axes = [np.exp(3 * (a - a[0]) + rng.uniform(-9, 9)) if k in log_inputs else a for k, a in enumerate(axes)]
    values = np.exp(values + rng.uniform(-20, 20)) if is_log else values
    return _case(rng, kind, axes, values, dtype, log_inputs, is_log)


def smoothed_table(rng, dtype):
    """The reader finds the spline's knots and values; the claim is about the curve through them."""
    x = np.array([round(rng.uniform(0, 6), 1) for _ in range(rng.randint(12, 30))])
    y = np.sin(x) + [rng.gauss(0, 0.1) for _ in x]
    spec = table_spec([x], y, dtype, interpolation="smooth", tolerance=1e-4 if dtype == "float32" else 1e-10)
    grid = read_spec(spec).grid
    return Case(spec, lambda row: [natural_spline(grid.axes[0], grid.values[:, 0], row[0])])


FAMILIES = {f.__name__: f for f in (stepped_table, tied_table, steep_table, scaled_table, smoothed_table)}
