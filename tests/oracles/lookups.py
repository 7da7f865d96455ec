"""Random formulas that call a random table, with their values in exact arithmetic."""

from fractions import Fraction

import numpy as np
from oracles import cases, judge, tables
from oracles.cases import Case, meaning
from oracles.emulator import exact

_TABLE_KEYS = ("samples", "inputs", "outputs", "interpolation", "ties", "scale")
_STEP = Fraction(1, 2**140)  # of a difference quotient
# Each takes [0, 1] into itself.
_WARPS = ["{0}", "1 - {0}", "{0}/3", "4*{0}*(1 - {0})", "log(1 + {0})", "sin({0})", "Max({0}, 0.3)", "{0}**3"]
_OUTER = ["u", "u", "u*w", "u**2 - w", "atan(u)", "Max(u, 0.5)", "abs(u) + w"]


def _any_table(rng, dtype):
    """Its keys, the ends of its axes, and its value. A step begins at a float64."""
    case = rng.choice([cases.table, cases.table, *tables.FAMILIES.values()])(rng, dtype)
    keys = {key: case.spec[key] for key in _TABLE_KEYS if key in case.spec}
    ends = [(exact(min(keys["samples"][name])), exact(max(keys["samples"][name]))) for name in keys["inputs"]]
    is_stepped = keys["interpolation"] in tables.STEPPED
    return keys, ends, lambda row: case.truth(list(map(_double_below, row)) if is_stepped else row)[0]


def _double_below(x):
    return exact(float(x) if exact(float(x)) <= x else np.nextafter(float(x), -np.inf))


def lookup(rng, dtype):
    """A function of a table, or its slope. Each argument is an input, or a function of one."""
    keys, ends, table = _any_table(rng, dtype)
    names, arguments, domain = "uvw"[: len(ends)], [], {}
    for name, (low, high) in zip(names, ends, strict=True):
        if rng.random() < 0.5:
            inner = (float(np.float32(float(low + share * (high - low)))) for share in (0.001, rng.uniform(0.5, 0.999)))
            arguments.append(name)
            domain[name] = [str(exact(end)) for end in inner]
        else:
            arguments.append(f"{low} + ({high - low})*({rng.choice(_WARPS).format(name)})")
            domain[name] = [0, 1]
    if len(names) == 1 and rng.random() < 0.25:
        names, domain["v"] = "uv", [1, 2]
    at, call, outer = meaning(*arguments), f"t({', '.join(arguments)})", rng.choice(_OUTER)
    has_slope = keys["interpolation"] not in tables.STEPPED and "ties" not in keys and rng.random() < 0.4

    def truth(row):
        value = table(at(row))
        if has_slope:  # from the right, or from the left at the upper end
            step = -_STEP if row[0] == Fraction(domain["u"][1]) else _STEP
            slope = (table(at([row[0] + step, *row[1:]])) - value) / step
            is_flat = abs(slope) < exact(np.abs(keys["samples"]["f"]).max()) / 2**110  # but for the quotient's error
            return [value, 0 if is_flat else slope]
        return meaning(outer, names="uw")([value, row[-1]])

    formula = outer.replace("w", names[-1].upper()).replace("u", call).replace("U", "u").replace("V", "v")
    function = {"value": call, "slope": f"diff({call}, u)"} if has_slope else formula.replace("W", "w")
    share = 1e-3 if dtype == "float32" else 1e-8
    spec = {"function": function, "domain": domain, "dtype": dtype, "tolerance": {"abs": share, "rel": share}}
    return Case(spec | {"tables": {"t": keys}}, truth)


def check_beside_knots(target, truth, rng, count=10):
    """In one variable, at the floats around some edges of the target's own cells."""
    format, atlas = target.format, target.atlas
    edges = np.concatenate([atlas.knots, atlas.breaks, atlas.axes[0].ends[-1:]]).astype(format.dtype)
    edges = np.array(rng.sample(list(edges), min(count, len(edges))))
    points = np.concatenate([format.before(edges), edges, format.after(edges)])
    points = np.clip(points, target.domain.low[0], target.domain.high[0])
    points = points[(points == 0) | (np.abs(points) > 1e-30)]  # a difference quotient would pass over a knot at 0
    values, doubts = target.values(points[None])
    for k, x in enumerate(points):
        for f, value, doubt in zip(truth([exact(x)]), values[:, k], doubts[:, k], strict=True):
            error = abs(exact(value) - f) - abs(f) / 2**100 - _STEP * 2**40
            judge.require(error <= exact(doubt), lambda x=x, e=error: f"the target is {float(e)!r} off at {x!r}")


def check(rng, dtype):
    """Gives the number of claims that were checked at random points."""
    case = lookup(rng, dtype)
    target = judge.target_of(case)
    if target.variables == 1:
        check_beside_knots(target, case.truth, rng)
    return judge.check_enclosure(target, case.truth, rng)
