"""ONNX's elementwise operators, and the sums of its matrix products, on single references."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from qnetc.core.program.builder import Builder
from qnetc.core.program.program import OutOfReachError, Term, sign

_MOST_TERMS = 2_000_000


class Elementwise:
    """`rules` maps an operator's name to a function from the references of its operands to that of its result."""

    def __init__(self, build: Builder) -> None:
        self._build, self._program = build, build.program
        self._sums: dict[int, list[Term]] = {}  # results of matrix products, which a following Add may join
        maximum = partial(self._typed, build.maximum, "imax")
        self.rules: dict[str, Callable[..., int]] = {
            "Add": self._add,
            "Sub": lambda a, b: self._add(a, -b),
            "Sum": lambda *refs: self.sum([term for ref in refs for term in self._terms(ref)]),
            "Mul": partial(self._typed, build.multiply, "imul"),
            "Neg": lambda a: -a,
            "Abs": lambda a: maximum(a, -a),
            "Relu": lambda a: maximum(a, build.whole(0) if self._program.is_whole(a) else build.constant(0.0)),
            "Max": lambda *refs: reduce(maximum, refs),
            "Min": lambda *refs: -reduce(maximum, [-ref for ref in refs]),
            "Sigmoid": partial(build.unary, "sigmoid"),
            "Floor": partial(self._rounded, np.floor),
            "Ceil": partial(self._rounded, np.ceil),
            "Round": partial(self._rounded, np.rint),
            "Less": build.less,
            "Greater": lambda a, b: build.less(b, a),
            "LessOrEqual": lambda a, b: self._not(build.less(b, a)),
            "GreaterOrEqual": lambda a, b: self._not(build.less(a, b)),
            "Equal": lambda a, b: self._not(self._unequal(a, b)),
            "Not": self._not,
            "And": partial(build.integer, "imul"),
            "Or": partial(build.integer, "imax"),
            "Xor": self._unequal,
            "Where": self._where,
        }

    def sum(self, terms: Sequence[Term]) -> int:
        """A sum in any order. Its terms are remembered, unless it is just one of its operands."""
        if len(terms) > _MOST_TERMS:
            raise OutOfReachError(f"a sum is past the limit of {_MOST_TERMS:,} terms")
        terms = [(w, ref) for w, ref in terms if self._program.value(ref) != 0]
        ref = self._build.dot(terms)
        if len(terms) > 1 or (self._program[ref].op == "dot" and abs(ref) != abs(terms[0][1])):
            ref = self._build.unshared(ref) if self._program[ref].op == "constant" else ref
            self._sums[abs(ref)] = [(sign(ref) * w, a) for w, a in terms]
        return ref

    def cast(self, to_float: bool, a: int) -> int:
        if self._program.is_whole(a):
            return self._build.unary("float", a) if to_float else a
        return a if to_float else self._build.unary("round", a, np.trunc)

    def _terms(self, ref: int) -> list[Term]:
        return [(sign(ref) * w, a) for w, a in self._sums.get(abs(ref), [(1.0, abs(ref))])]

    def _add(self, a: int, b: int) -> int:
        """onnxruntime fuses an Add into the partial sums of the matrix product before it."""
        if abs(a) in self._sums or abs(b) in self._sums:
            return self.sum(self._terms(a) + self._terms(b))
        return self._typed(self._build.add, "iadd", a, b)

    def _typed(self, for_floats: Callable[[int, int], int], for_integers: str, a: int, b: int) -> int:
        return self._build.integer(for_integers, a, b) if self._program.is_whole(a) else for_floats(a, b)

    def _rounded(self, rounding: np.ufunc, a: int) -> int:
        return self._build.unary("float", self._build.unary("round", a, rounding))

    def _not(self, a: int) -> int:
        return self._build.integer("iadd", self._build.whole(1), -a)

    def _unequal(self, a: int, b: int) -> int:
        return self._build.integer("imax", self._build.less(a, b), self._build.less(b, a))

    def _where(self, condition: int, a: int, b: int) -> int:
        if not self._program.is_whole(a):
            return self._build.where(condition, a, b)
        exact = self._build.integer
        return exact("iadd", exact("imul", condition, a), exact("imul", self._not(condition), b))
