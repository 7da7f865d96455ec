"""Random specs of many periods, many branches or many terms, with their true values from mpmath."""

from oracles.cases import formula_case

PI = "(4*atan(1))"  # in the syntax that qnetc and the oracle share


def _decimal(rng, low, high, digits=None):
    return f"({rng.uniform(low, high):.{digits or rng.choice([1, 2, 6])}f})"


def _tolerance(rng, dtype):
    size = float(f"{10 ** -rng.uniform(2, 5 if dtype == 'float32' else 12):.1e}")
    return rng.choice([size, {"abs": size, "rel": size}])


def periodic(rng, dtype):
    rate, a, b = rng.choice([_decimal(rng, 0.2, 9), "1", f"{PI}/12", "sqrt(2)"]), *(_decimal(rng, -2, 2) for _ in "ab")
    t = f"{rate}*u"
    formula = rng.choice(
        [
            f"cos({t} + {a})", f"exp(sin({t}))", f"abs(sin({t} + {a}))", f"Max(cos({t}), {a}/3)",
            f"1/(3 + {a}*cos({t}))", f"sin({t}) + {a}*sin(3*{t})/3 + {b}*cos({t}/2)", f"sin({t} + {a}*sin({t}))",
        ]
    )  # fmt: skip
    reach = int(10 ** rng.uniform(3.5, 5 if dtype == "float32" else 8))
    domain = rng.choice([[0, reach], [-reach, reach], [-reach, -reach // 3], [reach // 2, reach]])
    keys = {"tolerance": _tolerance(rng, dtype), "outside": rng.choice(["clamp", "nan"])}
    return formula_case([formula], [domain], dtype, **keys)


def piecewise(rng, count, other="1"):
    """On [0, 4]. Its breaks are decimals, and floats too."""
    edges = sorted({rng.choice([rng.randrange(1, 64) / 16, round(rng.uniform(0, 4), 3)]) for _ in range(count)})

    def branch():
        a, b = _decimal(rng, -2, 2), _decimal(rng, 0.2, 3)
        return rng.choice([a, f"{a}*u**2 + {b}*{other}", f"sin({b}*u)*{other}", f"log({b} + u) + {a}"])

    branches = (f"({branch()}, u {rng.choice(['<', '<='])} {edge})" for edge in edges)
    return f"Piecewise({', '.join(branches)}, ({branch()}, True))"


def envelope(rng, count, other="0"):
    slopes = (round(rng.uniform(0, 8), 2) for _ in range(count))
    terms = (f"{s}*u - {s}**2/4 + {_decimal(rng, -0.3, 0.3)}*{rng.choice(['1', 'sin(u)', other])}" for s in slopes)
    return f"Max({', '.join(terms)})"


def kernel_sum(rng, count, names="u"):
    """Of Matérn kernels."""
    scale, terms = _decimal(rng, 0.3, 3, 1), []
    for _ in range(count):
        gaps = [f"({x} - {_decimal(rng, 0, 4, 3)})" for x in names]
        squares = " + ".join(f"{gap}**2" for gap in gaps)
        r = f"sqrt(3)*{f'abs{gaps[0]}' if len(gaps) == 1 and rng.random() < 0.8 else f'sqrt({squares})'}/{scale}"
        terms.append(f"{_decimal(rng, -2, 2, 4)}*(1 + {r})*exp(-{r})")
    return " + ".join(terms)


def smooth_sum(rng, count):
    """Of peaks, steps and waves, some with a limit at their centre, which is never a float."""
    shapes = ["exp(-{t}**2)", "1/(1 + {t}**2)", "tanh({t})", "cos({t})", "sin({t})/{t}", "log(1 + exp({t}))"]
    shapes = rng.sample(shapes, rng.randint(1, 3))
    arguments = (f"({_decimal(rng, 1, 20, 1)}*(u - {rng.uniform(0, 4):.3f}1))" for _ in range(count))
    return " + ".join(f"{_decimal(rng, -2, 2, 4)}*{rng.choice(shapes).format(t=t)}" for t in arguments)


def long_sum(rng, dtype):
    return formula_case([smooth_sum(rng, rng.randint(34, 44))], [[0, 4]], dtype, tolerance=_tolerance(rng, dtype))


def long_function(rng, dtype):
    count = rng.randint(10, 20)
    formula = rng.choice([piecewise, envelope, kernel_sum, lambda *args: f"tanh({kernel_sum(*args)})"])(rng, count)
    return formula_case([formula], [[0, 4]], dtype, tolerance=_tolerance(rng, dtype))


def long_many(rng, dtype):
    count = rng.randint(10, 14)
    formula = rng.choice([piecewise(rng, count, "cos(v)"), envelope(rng, count, "v"), kernel_sum(rng, count, "uv")])
    return formula_case([formula], [[0, 4], [0, 4]], dtype, tolerance=rng.choice([1e-2, {"abs": 1e-3, "rel": 1e-3}]))


FAMILIES = {f.__name__: f for f in (periodic, long_sum, long_function, long_many)}
