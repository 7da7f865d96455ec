"""Random specs, each with its true values from exact arithmetic or mpmath."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
from flint import fmpq, fmpq_mat
from oracles.emulator import exact

_BITS = 300
_NUMBER = re.compile(r"(?<![\w.])(?<!\*\*)\d+\.?\d*(?:e-?\d+)?")
_PIECES = {
    "Max": max, "Min": min, "abs": abs,
    "Piecewise": lambda *branches: next(value for value, holds in branches if holds),
}  # fmt: skip
_MPMATH = "sin cos exp log log1p expm1 sqrt atan tanh erf erfc sigmoid gamma besselj asin"
_FUNCTIONS = {name: getattr(mpmath, name) for name in _MPMATH.split()} | {"lgamma": mpmath.loggamma}


@dataclass(frozen=True)
class Case:
    spec: dict
    truth: Callable  # from a row of fractions to a list of them


def meaning(*formulas, names="uvw"):
    """Formulas in Python's syntax, as a function. Each is exact unless it needs mpmath."""
    codes = [compile(_NUMBER.sub(r"number('\g<0>')", formula), "formula", "eval") for formula in formulas]
    return lambda row: [_value(code, dict(zip(names, map(Fraction, row), strict=False))) for code in codes]


def _value(code, inputs):
    """A tiny input takes more bits, so that it is not lost in a sum such as 1 - sin(u)."""
    is_rational = not any(name in _FUNCTIONS for name in code.co_names)
    smallness = max(0, *(x.denominator.bit_length() - x.numerator.bit_length() for x in inputs.values()))

    def number(value):
        value = Fraction(value)
        return value if is_rational else mpmath.mpf(value.numerator) / value.denominator

    with mpmath.workprec(_BITS + smallness):
        scope = {**_PIECES, **_FUNCTIONS, "number": number, **{name: number(x) for name, x in inputs.items()}}
        return exact(eval(code, scope))


def formula_case(formulas, domain, dtype, kind="function", **keys):
    target = formulas[0] if len(formulas) == 1 else {f"y{k}": formula for k, formula in enumerate(formulas)}
    ends = {name: [str(Fraction(end)) for end in pair] for name, pair in zip("uvw", domain, strict=False)}
    return Case({kind: target, "domain": ends, "dtype": dtype, **keys}, meaning(*formulas))


def _decimal(rng, low, high):
    return f"({rng.uniform(low, high):.{rng.choice([1, 2, 6])}f})"


def _tolerance(rng, dtype, loosest=2):
    size = 10 ** -rng.uniform(loosest, 5 if dtype == "float32" else 11)
    return rng.choice([float(f"{size:.1e}"), {"abs": float(f"{size:.1e}"), "rel": float(f"{size:.1e}")}])


def random_function(rng, x="u"):
    """A formula that is defined for x in [0, 4]: smooth, or with kinks, jumps, root ends and limits."""
    a, b, c = _decimal(rng, 0.3, 2.5), _decimal(rng, 0.1, 3.5), _decimal(rng, -2, 2)
    return rng.choice(
        [
            f"sin({a}*{x} + {c})", f"exp({c}*{x}/2)", f"log({x} + {b})", f"1/({b} + {x}**2)", f"lgamma({x} + {b})",
            f"erf({a}*{x} - {b})", f"tanh({a}*({x} - {b}))", f"besselj(1, {a}*{x})", f"atan({c}*{x} + {a})",
            f"abs({x} - {b})", f"Max(cos({a}*{x}), {c}/3)", f"Min({x}**2, {b})", f"sqrt({x})", f"sqrt(abs({x} - {b}))",
            f"Piecewise(({x}**2, {x} < {b}), (cos({x}), True))", f"Piecewise(({c}, {x} <= {b}), (exp(-{x}), True))",
            f"Piecewise((1, {x} == 1), ({x}/2, True))", f"sin({x} - 1/3)/({x} - 1/3)", f"asin({x}/4)",
            f"{c}*{x}**3 - {a}*{x}", f"exp(-(30*({x} - {b}))**2)",
        ]
    )  # fmt: skip


def _interval(rng):
    low = rng.choice([0, 0, rng.randrange(16) / 8])
    return [low, low + rng.randint(2, 16) / 8]


def polynomial(rng, dtype):
    if rng.random() < 0.5:
        formula = " + ".join(f"{_decimal(rng, -3, 3)}*u**{n}" for n in range(rng.randint(2, 10)))
    else:
        roots = [f"(u - {_decimal(rng, -1, 3)})**{rng.choice([1, 1, 2])}" for _ in range(rng.randint(1, 5))]
        formula = "*".join([*roots, f"(u**2 + {_decimal(rng, 0.1, 2)})"])
    low = rng.choice([-1, 0, 1, -2.5, 100])
    method = rng.choice(["auto", "factor", "nested"])
    return formula_case([formula], [[low, low + rng.choice([0.5, 2, 3])]], dtype, "polynomial", method=method)


def function(rng, dtype):
    formulas = [random_function(rng) for _ in range(rng.choice([1, 1, 1, 2]))]
    if rng.random() < 0.3:
        formulas[0] = f"({formulas[0]}) {rng.choice('+*')} ({random_function(rng)})"
    keys = {"tolerance": _tolerance(rng, dtype), "outside": rng.choice(["clamp", "nan", "extrapolate"])}
    return formula_case(formulas, [_interval(rng)], dtype, **keys)


def radial(rng, dtype):
    formula = rng.choice(
        [random_function(rng, "r"), "Max(0, 1 - r)**4 * (4*r + 1)", f"exp(-{_decimal(rng, 1, 3)}*r**2)"]
    )
    of_radius = meaning(formula, names="r")

    def truth(row):
        square = sum(x * x for x in row)
        with mpmath.workprec(_BITS):
            return of_radius([exact(mpmath.sqrt(mpmath.mpf(square.numerator) / square.denominator))])

    spec = {"radial": formula, "dimension": rng.choice([1, 2, 3, 12]), "domain": {"r": _interval(rng)}, "dtype": dtype}
    return Case({**spec, "tolerance": _tolerance(rng, "float32"), "outside": rng.choice(["clamp", "nan"])}, truth)


def many_polynomial(rng, dtype):
    count = rng.randint(2, 3)
    terms = [
        "*".join([_decimal(rng, -2, 2), *(f"{x}**{rng.randint(0, 3)}" for x in "uvw"[:count])])
        for _ in range(rng.randint(2, 5))
    ]
    return formula_case([" + ".join(terms)], [_interval(rng) for _ in range(count)], dtype, "polynomial")


def many_function(rng, dtype):
    a, b = _decimal(rng, 0.3, 1.5), _decimal(rng, 0.5, 2)
    formula = rng.choice(
        [
            f"sin({a}*u) * exp(-v) + w", f"log({b} + u*v) - cos(w)", f"tanh(u - {a}*v) * w", f"u*erf(v) + {a}*sin(w)",
            f"exp(-{a}*(u + sin(v))) + w**2", f"Max(u, {a}*v) + atan(w)", f"(u + w)/({b} + v**2)",
        ]
    )  # fmt: skip
    return formula_case([formula], [_interval(rng) for _ in range(3)], dtype, tolerance=_tolerance(rng, "float32"))


def many_relative(rng, dtype):
    """Sums, products and quotients of positive parts, under a purely relative tolerance."""

    def positive(depth):
        a, x, y = _decimal(rng, 0.3, 2), *rng.sample("uvw", 2)
        if not depth:
            return rng.choice([f"({x} + {a})", f"exp(-{a}*{x})", f"exp({x} - {y})", f"({a} + {x}*{y})"])
        form = rng.choice(["({} * {})", "({} / {})", "({} + {})", "(sqrt({}) * {})", "(log(2 + {}) / {})"])
        return form.format(positive(depth - 1), positive(rng.randrange(depth)))

    tolerance = {"rel": float(f"{10 ** -rng.uniform(2, 4):.1e}")}
    return formula_case([positive(2)], [_interval(rng) for _ in range(3)], dtype, tolerance=tolerance)


def _knots(rng, least):
    steps = [rng.choice([0.25, rng.uniform(0.05, 0.5)]) for _ in range(rng.randint(least, least + 4))]
    return np.cumsum(steps) + rng.choice([0, -1, 20])


def table_spec(axes, values, dtype, **keys):
    samples = {**dict(zip("uvw", axes, strict=False)), "f": values}
    return {"samples": samples, "inputs": list("uvw"[: len(axes)]), "outputs": ["f"], "dtype": dtype, **keys}


def table(rng, dtype):
    kind = rng.choice(["linear", "cubic", "monotone"])
    axes = [_knots(rng, 2) for _ in range(1 if kind == "monotone" else rng.randint(1, 2))]
    shape = [len(axis) for axis in axes]
    values = np.reshape([rng.choice([1.0, rng.uniform(-2, 2), rng.uniform(-2, 2)]) for _ in np.ndindex(*shape)], shape)
    spec = table_spec(axes, values, dtype, interpolation=kind, tolerance=1e-3 if dtype == "float32" else 1e-9)
    return Case(spec, lambda row: [interpolate(kind, axes, values, row)])


def smooth_table(rng, dtype):
    """Samples of a product of sines, whose derivatives of order n along an axis are at most its frequency to the n."""
    order, count = rng.randint(1, 5), rng.randint(1, 2)
    axes, frequencies = [_knots(rng, order + 1) for _ in range(count)], [rng.randint(1, 3) for _ in range(count)]
    truth = meaning("*".join(f"sin({k}*{x} + {_decimal(rng, 0, 3)})" for k, x in zip(frequencies, "uv", strict=False)))
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    values = np.apply_along_axis(lambda point: float(truth(point.tolist())[0]), -1, points)
    bounds = {x: k**order for k, x in zip(frequencies, "uv", strict=False)}
    return Case(table_spec(axes, values, dtype, smoothness={"order": order, "bound": bounds}), truth)


def interpolate(kind, axes, values, point):
    """SciPy's interpolant in exact arithmetic, one axis after another."""
    if not axes:
        return exact(values)
    knots, x = tuple(map(exact, axes[0])), point[0]
    y = [interpolate(kind, axes[1:], line, point[1:]) for line in values]
    if kind == "cubic":
        weights = _matrix([_spline_basis(knots, x)]) * _spline_inverse(knots)
        return sum(Fraction(int(w.p), int(w.q)) * value for w, value in zip(weights.entries(), y, strict=True))
    i = sum(knot <= x for knot in knots[1:-1])
    h, rise = knots[i + 1] - knots[i], y[i + 1] - y[i]
    t = (x - knots[i]) / h
    if kind == "linear" or len(knots) == 2:
        return y[i] + t * rise
    left, right = (h * _monotone_slope(knots, y, k) - rise for k in (i, i + 1))
    return y[i] + t * rise + t * (1 - t) * ((1 - t) * left - t * right)


def _matrix(rows):
    return fmpq_mat([[fmpq(*Fraction(v).as_integer_ratio()) for v in row] for row in rows])


def _spline_basis(knots, x):
    """A not-a-knot spline has no break at its second and last but one knots."""
    return [x**n for n in range(min(len(knots), 4))] + [max(x - knot, 0) ** 3 for knot in knots[2:-2]]


@cache
def _spline_inverse(knots):
    return _matrix([_spline_basis(knots, x) for x in knots]).inv()


def _monotone_slope(x, y, k):
    def interval(i):
        return x[i + 1] - x[i], (y[i + 1] - y[i]) / (x[i + 1] - x[i])

    if 0 < k < len(x) - 1:
        (h0, m0), (h1, m1) = interval(k - 1), interval(k)
        return 3 * (h0 + h1) / ((2 * h1 + h0) / m0 + (h1 + 2 * h0) / m1) if m0 * m1 > 0 else 0
    (h0, m0), (h1, m1) = (interval(0), interval(1)) if k == 0 else (interval(k - 1), interval(k - 2))
    slope = ((2 * h0 + h1) * m0 - h0 * m1) / (h0 + h1)
    return 0 if slope * m0 <= 0 else 3 * m0 if m0 * m1 <= 0 and abs(slope) > 3 * abs(m0) else slope


_FAMILIES = (polynomial, function, radial, many_polynomial, many_function, many_relative, table, smooth_table)
FAMILIES = {f.__name__: f for f in _FAMILIES}
