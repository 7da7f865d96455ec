"""Random formulas that near their limit slowly, or by a contest of growth, at an infinity or at a pole.

Each is a form in u, with a quantity that tends to +∞ in place of u. mpmath finds the form's limit from values of u that
lie far beyond every float.
"""

from dataclasses import dataclass

from mpmath import mp

_BITS = 2400  # enough for sqrt(u + k) - sqrt(u) at the square of the largest float
_FAR = 300, 600  # binary exponents of u
_NAMES = {name: getattr(mp, name) for name in ("exp", "expm1", "log", "log1p", "sqrt", "atan", "tanh", "cosh", "sin")}
_NAMES |= {
    "abs": abs,
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "silu": lambda x: x / (1 + mp.exp(-x)),
    "mish": lambda x: x * mp.tanh(mp.log1p(mp.exp(x))),
    "gelu": lambda x: x * mp.erfc(-x / mp.sqrt(2)) / 2 if abs(x) < 2**40 else x * (x > 0),
}
# With a small constant c, and a modest one k.
_RATIOS = ("u/(1 + c*u)", "(k + u)/(1 + c*u)", "u/(k + c*u + sqrt(u))", "u**2/(1 + c*u**2)", "sqrt(u)/(1 + c*sqrt(u))")
_FORMS = (
    *_RATIOS * 4, "c*u",
    "u/(1 + c*u**2)", "log(1 + u**2)/log(k + u)", "log(u)/sqrt(u)", "log(k + u)/log(k + u**3)", "1/(k + c*u)",
    "c*log(u)", "k - c*log(u)", "log(k + c*u) - log(u)", "u*log1p(k/u)", "sqrt(u + k) - sqrt(u)", "u**(1/u)",
    "u*exp(-u)", "u**3*exp(-c*u)", "u/(exp(u) - 1)", "u/expm1(-u)", "exp(c*u)/u", "log(k + exp(c*u))/u",
    "log(cosh(u))/u", "tanh(c*u)", "atan(c*u)", "u*atan(k/u)", "sigmoid(k - c*u)", "u*sigmoid(-u)", "softplus(c*u)/u",
    "silu(-u)", "silu(u)", "silu(u)/u", "mish(-u)", "mish(u)", "mish(c*u)/u", "gelu(-u)", "gelu(u)/u",
    "(1 + c*u)/(k + u) + exp(-u)", "(k + tanh(u))*u/(1 + c*u)",
)  # fmt: skip
_AROUND = (*["{}"] * 6, "1 - {}", "atan({})", "{}**2", "1/(1 + {}**2)")
# Each is at least 1 on its domain, and tends to +∞ at the last number.
_QUANTITIES = (
    ("x", 2, "inf", "inf"), ("-x", "-inf", -2, "-inf"), ("1 + x**2", "-inf", "inf", "-inf"),
    ("log(x)", 3, "inf", "inf"), ("log(-x)", "-inf", -3, "-inf"), ("log(log(x))", 16, "inf", "inf"),
    ("sqrt(x)", 2, "inf", "inf"),
    ("1/x", 0, 0.5, 0), ("-log(x)", 0, 0.25, 0), ("1/(1 - x)", 0.5, 1, 1), ("-log(1 - x)", 0.75, 1, 1),
    ("-log(abs(x - 2))", 1.75, 2.25, 2), ("1/(x + 1)**2", -1.5, -0.5, -1),
)  # fmt: skip


@dataclass(frozen=True)
class Asymptote:
    form: str
    quantity: str
    low: float | str
    high: float | str
    place: float | str  # where the quantity is infinite
    constants: dict
    around: str = "{}"

    @property
    def keys(self):
        """Of a spec."""
        names, domain = {**self.constants, "u": self.quantity}, {"x": [self.low, self.high]}
        return {"function": self.around.format(f"({self.form})"), "let": names, "domain": domain}

    def _form_at(self, u):
        return eval(self.form, {**_NAMES, **{name: mp.mpf(text) for name, text in self.constants.items()}, "u": u})

    def value(self, x):
        """At a float of the domain, or an infinite end. At a pole of the quantity it is the limit."""
        with mp.workprec(_BITS):
            try:
                u = eval(self.quantity, {**_NAMES, "x": mp.mpf(x)})
            except ZeroDivisionError:
                u = mp.inf
            inner = self._form_at(u) if mp.isfinite(u) else self._limit()
            return eval(self.around.format("inner"), {**_NAMES, "inner": inner})

    def _limit(self):
        """A form with a finite limit nears it as a power of u, and any other grows at least as log u."""
        near, far = (self._form_at(mp.ldexp(1, n)) for n in _FAR)
        return far if abs(far - near) < 2.0**-100 else mp.sign(far - near) * mp.inf


def random_asymptote(rng):
    form, around, quantity = map(rng.choice, (_FORMS, _AROUND, _QUANTITIES))
    constants = {"c": rng.choice(["0.5", "0.03", "0.004", "0.004", "0.0001"]), "k": rng.choice(["1", "2.5", "7"])}
    return Asymptote(form, *quantity, constants, around)
