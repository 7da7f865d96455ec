"""Trials of traced NumPy code, and of sums, products and functions under `let`. One text gives the truth in mpmath."""

import math
import random
from types import SimpleNamespace

import numpy as np
from mpmath import mp
from oracles import judge

import qnetc
from qnetc.errors import InputError

# Each form is Python, and beside it a formula. They are defined and continuous for all real operands.
_FORMS = [
    ("({0} + {1})", "({0} + {1})"), ("({0} - {1})", "({0} - {1})"), ("({0}*{1})", "({0}*{1})"), ("(-{0})", "(-{0})"),
    ("({0}/(2 + {1}**2))", "ratio({0}, {1})"), ("(3 - {0})", "(3.0f - {0})"),
    ("(2**np.sin({0}))", "powf(2, sinf({0}))"),
    ("np.sin({0})", "jnp.sin({0})"), ("np.tanh({0})", "tanh({0})"), ("np.exp(-{0}**2)", "expf(-{0}^2)"),
    ("np.log1p(np.square({0}))", "log1p({0}^2)"), ("abs({0})", "fabsf({0})"), ("np.hypot({0}, 1)", "hypot({0}, 1)"),
    ("np.maximum({0}, {1})", "max({0}, {1})"), ("np.clip({0}, -0.25, 0.5)", "clip({0}, -0.25, 0.5)"),
    ("np.where({0} > 0.5, 2*{0}, {0} + 0.5)", "where({0} > 0.5, 2*{0}, {0} + 0.5)"),
    ("np.polyval([0.5, -2, 3], {0})", "(0.5*{0}^2 - 2*{0} + 3)"), ("np.radians({0})", "radians({0})"),
    ("sum(np.cos(n*{0})/n**2 for n in range(1, 5))", "Sum(cos(n{2}*{0})/n{2}^2, (n{2}, 1, 4))"),
    ("prod(1 + np.sin({0})/n for n in range(2, 5))", "Product(1 + sin({0})/n{2}, (n{2}, 2, 4))"),
]  # fmt: skip
_IN_MPMATH = SimpleNamespace(
    **{name: getattr(mp, name) for name in ("sin", "cos", "tanh", "exp", "log1p", "hypot", "polyval", "radians")},
    square=lambda a: a * a,
    maximum=max,
    clip=lambda a, low, high: min(max(a, low), high),
    where=lambda holds, a, b: a if holds else b,
)


def _texts(rng, names, depth):
    if not depth:
        return (name := rng.choice(names)), name
    operands = [_texts(rng, names, own) for own in (depth - 1, rng.randrange(depth))]
    return tuple(form.format(*own, depth) for form, *own in zip(rng.choice(_FORMS), *operands, strict=True))


def trial(seed, seconds=None):
    rng = random.Random(f"own code {seed}")
    names = ["x", "y", "z"][: rng.choice([1, 1, 2, 3])]
    code, formula = _texts(rng, names, rng.randint(1, 3))
    traced, truth = (
        eval(f"lambda {', '.join(names)}: {code}", {"np": own, "prod": math.prod}) for own in (np, _IN_MPMATH)
    )
    spec = {"function": traced} if seed % 2 else {"function": formula, "let": {"ratio(x, b)": "x/(2 + b^2)"}}
    spec |= {"domain": dict.fromkeys(names, [-1, 1.5]), "tolerance": 1e-3}
    try:
        model = qnetc.build(spec, time_limit=seconds)
    except InputError as error:
        judge.require("limit" in error.cause, lambda cause=error.cause: f"{formula} is refused: {cause}")
        raise
    x = np.float32([[rng.choice([-1, 0, 0.5, 1.5, rng.uniform(-1, 1.5)]) for _ in names] for _ in range(30)])
    with mp.workprec(100):
        error = max(abs(float(y) - truth(*map(mp.mpf, row))) for row, y in zip(x.tolist(), model(*x.T), strict=True))
    judge.require(error <= model.report.bound, lambda: f"{code} is {error} off, beyond {model.report.bound}")
    return model.report.verdict


KINDS = {"own_code": trial}
