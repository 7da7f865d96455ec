"""Writes a tree as a formula, in any of the ways that docs/spec.md allows."""

import operator
from decimal import Decimal

import sympy
from oracles.functions import BY_NAME

_MINUS_SIGNS = "-−–‐‑"
_CONSTANTS = {"pi": ("pi", "Pi", "PI"), "E": ("E", "e")}
_PREFIXED = {"pi": ("np.pi", "math.pi", "sympy.pi"), "E": ("np.e", "math.e", "sympy.E")}
_FANCY = {
    "-": _MINUS_SIGNS, "*": "*·×", "/": "/÷", "^": ("^", "**"), "<=": ("<=", "≤"), ">=": (">=", "≥"),
    "!=": ("!=", "≠"), "and": ("and", "&"), "or": ("or", "|"),
}  # fmt: skip
_INFIX = {"mod": "%", "floor_divide": "//"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUM, _PRODUCT, _POWER, _ATOM = 1, 2, 3, 4
_RANKS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


class Writer:
    """With no more brackets than precedence needs. A `fancy` one mixes in every other spelling."""

    def __init__(self, rng, names, fancy):
        self.rng, self.names, self.fancy = rng, names, fancy

    def text(self, tree, rank=0):
        text, own = self._ranked(tree)
        return text if own >= rank else f"({text})"

    def _pick(self, choices):
        return self.rng.choice(choices) if self.fancy else choices[0]

    def _sign(self, op):
        return self._pick(_FANCY.get(op, [op]))

    def _number(self, value):
        if value < 0:
            return self._sign("-") + self._number(-value)[0], _SUM
        if 10**12 % value.denominator:
            return f"{value.numerator}/{value.denominator}", _PRODUCT
        decimal = Decimal(value.numerator) / value.denominator
        if self.fancy and self.rng.random() < 0.3 and not {"e", "E"} & set(self.names):
            return f"{decimal * 100:f}{self._pick('eE')}{self._sign('-')}2", _ATOM
        return f"{decimal:f}", _ATOM

    def _product(self, a, b):
        left, right = self.text(a, _PRODUCT), self.text(b, _POWER)
        is_simple = a[0] in ("number", "variable", "pi", "E") and "/" not in left
        if self.fancy and is_simple and right[0] == "(":
            return left + right
        if self.fancy and is_simple and right[0].isalpha():
            return f"{left} {right}"
        return left + self._sign("*") + right

    def _ranked(self, tree):
        match tree:
            case ("number", value):
                return self._number(value)
            case ("variable", k):
                return self.names[k], _ATOM
            case ("pi" | "E" as name,):
                free = [word for word in _CONSTANTS[name] if word not in self.names]
                return self._pick([*free, *_PREFIXED[name]]), _ATOM
            case ("*", a, b):
                return self._product(a, b), _PRODUCT
            case ("^", a, ("number", n)) if n.denominator == 1 and self._pick([False, True]):
                return self.text(a, _ATOM) + str(n).translate(_SUPERSCRIPTS), _POWER
            case ("^", a, b):
                return self.text(a, _ATOM) + self._sign("^") + self.text(b, _ATOM), _POWER
            case ("+" | "-" | "/" as op, a, b):
                return f"{self.text(a, _RANKS[op])} {self._sign(op)} {self.text(b, _RANKS[op] + 1)}", _RANKS[op]
            case ("call", name, *args):
                word = self._pick(BY_NAME[name].names.split())
                prefix = "scipy.special." if word in self.names else self._pick(["", "", "np.", "torch.special."])
                return f"{prefix}{word}({', '.join(map(self.text, args))})", _ATOM
            case ("Max" | "Min" as op, a, b):
                word = self._pick([op, op.lower(), f"np.{op.lower()}imum", f"f{op.lower()}"])
                return f"{word}({self.text(a)}, {self.text(b)})", _ATOM
            case ("if", condition, a, b):
                form = self._pick(
                    ["Piecewise(({1}, {0}), ({2}, True))", "where({0}, {1}, {2})", "({1} if {0} else {2})"]
                )
                return form.format(*map(self.text, (condition, a, b))), _ATOM
            case ("everyday", names, a, b) if (sign := _INFIX.get(names.split()[0])) and self.rng.random() < 0.3:
                return f"({self.text(a, _PRODUCT)} {sign} {self.text(b, _POWER)})", _ATOM
            case ("everyday", names, *args):
                return f"{self.rng.choice(names.split())}({', '.join(map(self.text, args))})", _ATOM
            case ("solve" | "integrate" as op, body, low, high):
                inner, ends = Writer(self.rng, [*self.names, "s"], self.fancy), f"{self.text(low)}, {self.text(high)}"
                rest = f" == 0, s, {ends}" if op == "solve" else f", (s, {ends})"
                return f"{op}({inner.text(body, _SUM)}{rest})", _ATOM
            case ("diff", a, k):
                return f"diff({self.text(a)}, {self.names[k]})", _ATOM
            case ("not", a):
                return f"{self._pick(['not ', '~'])}({self.text(a)})", 0
        return f"{self.text(tree[1], _SUM)} {self._sign(tree[0])} {self.text(tree[2], _SUM)}", 0


def sympy_function(name):
    return getattr(sympy, BY_NAME[name].sympy or name, None)


def as_sympy(tree, names):
    """For trees of arithmetic and calls."""
    match tree:
        case ("number", value):
            return sympy.Rational(value)
        case ("variable", k):
            return sympy.Symbol(names[k], real=True)
        case ("undeclared", name):
            return sympy.Symbol(name)
        case ("pi" | "E" as name,):
            return getattr(sympy, name)
        case ("call", name, *args):
            return sympy_function(name)(*(as_sympy(arg, names) for arg in args), evaluate=False)
    operate = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow}
    return operate[tree[0]](as_sympy(tree[1], names), as_sympy(tree[2], names))
