"""Polynomial forms as neurons, and an estimate of what each form costs in time and in rounding."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.synthesis.algebra.forms import Form, Ranges
from qnetc.synthesis.network import Linear, NetworkBuilder

_MOST_SORTED_TERMS = 60


def as_float(value: fmpq) -> float:
    return float(value) if abs(value) < fmpq(10) ** 308 else math.copysign(math.inf, value.p // abs(value.p))


@dataclass(frozen=True)
class _Term:
    """r, or the product r·g that is not yet a neuron, so that a constant can still join it."""

    low: float
    high: float
    r: Linear
    g: Linear | None = None


def emit(net: NetworkBuilder, form: Expr, leaves: Mapping[int, Linear], ranges: Ranges) -> Linear:
    """Sums are ordered so that their partial sums, and with them the rounding errors, stay small."""

    def linear(term: _Term) -> Linear:
        return term.r if term.g is None else net.neuron(term.r, term.g)

    def single(term: _Term) -> Linear:
        """One weighted signal: a bracket is worked out before it is used."""
        form = linear(term)
        return form if len(form.terms) == 1 and not form.bias else net.named(form)

    def times(a: _Term, b: _Term) -> _Term:
        corners = np.nan_to_num([x * y for x in (a.low, a.high) for y in (b.low, b.high)]).tolist()
        low, high = max(min(corners), 0) if a is b else min(corners), max(corners)
        if not a.r.terms and a.g is None:
            return _Term(low, high, (single(b) if b.r.terms else b.r) * a.r.bias)
        return _Term(low, high, linear(a), linear(b))

    def power(base: _Term, n: int) -> _Term:
        half = base if n < 4 else power(base, n // 2)
        return times(times(half, half), base) if n % 2 else times(half, half)

    def total(terms: list[_Term]) -> _Term:
        running, *others = _small_first(terms) if len(terms) <= _MOST_SORTED_TERMS else terms
        for k, term in enumerate(others):
            a, b = (term, running) if not running.r.terms else (running, term)
            if not b.r.terms:
                joined = net.neuron(a.r, a.g, b.r.bias) if a.g else (single(a) if a.r.bias else a.r) + b.r.bias
            else:
                joined = (single(a) if k == 0 or a.r.bias else a.r) + single(b)
            running = _Term(a.low + b.low, a.high + b.high, joined)
        return running

    def rule(node: Expr, args: list[_Term]) -> _Term:
        if node.op is MathOp.NUMBER:
            return _Term(as_float(node.data), as_float(node.data), Linear((), as_float(node.data)))
        if node.op is MathOp.VARIABLE:
            return _Term(*ranges[node.data], leaves[node.data])
        if node.op is MathOp.SUM:
            return total(args)
        if node.op is MathOp.POWER:
            return power(args[0], node.data)
        constant, factors = (args[0], args[1:]) if node.args[0].op is MathOp.NUMBER else (None, args)
        while len(factors) > 1:  # a tree, for the least depth
            pairs = zip(factors[::2], factors[1::2], strict=False)
            factors = [*(times(a, b) for a, b in pairs), *factors[len(factors) // 2 * 2 :]]
        return times(constant, factors[0]) if constant else factors[0]

    return linear(ex.fold([form], rule)[0])


def _small_first(terms: list[_Term]) -> list[_Term]:
    def size(a: _Term, low: float, high: float) -> float:
        return max(-(a.low + low), a.high + high)

    pairs = [(i, j) for i in range(len(terms)) for j in range(i)]
    i, j = min(pairs, key=lambda pair: size(terms[pair[0]], terms[pair[1]].low, terms[pair[1]].high))
    ordered, rest = [terms[j], terms[i]], [term for k, term in enumerate(terms) if k not in (i, j)]
    while rest:
        low, high = sum(term.low for term in ordered), sum(term.high for term in ordered)
        ordered.append(rest.pop(min(range(len(rest)), key=lambda k: size(rest[k], low, high))))
    return ordered


def operations(form: Expr) -> int:
    return sum(
        node.data.bit_length() if node.op is MathOp.POWER else max(len(node.args) - 1, 0) for node in ex.walk([form])
    )


def running_error(
    form: Expr, leaves: Mapping[int, np.ndarray], errors: Mapping[int, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The values at sample points, and their error to first order.

    That is the effect of the given errors in the leaves or, if none are given, of rounding, in unit roundoffs.
    """
    unit = 1 if errors is None else 0

    def rule(node: Expr, args: list[tuple[np.ndarray, Any]]) -> tuple[np.ndarray, Any]:
        if node.op is MathOp.VARIABLE:
            return leaves[node.data], (errors or {}).get(node.data, 0.0)
        if node.op is MathOp.NUMBER:
            is_exact = node.data.height_bits() < 24 and int(node.data.q).bit_count() == 1
            return np.array(as_float(node.data)), 0.0 if is_exact else unit * abs(as_float(node.data)) / 2
        value, error = args[0]
        if node.op is MathOp.POWER:
            n, size = node.data, np.abs(value)
            return value**n, size ** (n - 1) * (n * error + unit * (n - 1) * size)
        for other, its_error in args[1:]:
            if node.op is MathOp.SUM:
                value, error = value + other, error + its_error
            else:
                value, error = value * other, error * np.abs(other) + its_error * np.abs(value)
            error = error + np.abs(value) if unit else error
        return value, error

    with np.errstate(all="ignore"):
        return ex.fold([form], rule)[0]


def ranked(forms: Iterable[Form], leaves: Mapping[int, np.ndarray], allowed: np.ndarray) -> list[Form]:
    """Forms whose rounding seems to fit `allowed` (in unit roundoffs), cheapest first; then the rest, best first."""

    def rank(form: Form) -> tuple[float, int]:
        ratio = float(np.nan_to_num(running_error(form.expr, leaves)[1] / allowed, nan=np.inf).max())
        return max(ratio, 1), operations(form.expr)

    with np.errstate(all="ignore"):
        return sorted({form.expr: form for form in reversed(list(forms))}.values(), key=rank)
