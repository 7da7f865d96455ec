"""The operations of one trace, and their text as formulas with `let` for the shared parts."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import count
from typing import NamedTuple, NoReturn

from qnetc.core.progress import require_time_left
from qnetc.core.spec import limits

# How tightly each operator binds, and how tightly its operands must, to go without brackets.
_ATOM = 9
_OPERATORS = {
    "{} or {}": (1, (1, 2)), "{} and {}": (2, (2, 3)), "not {}": (3, (_ATOM,)),
    **{f"{{}} {sign} {{}}": (4, (5, 5)) for sign in ("<", "<=", ">", ">=", "==", "!=")},
    "{} + {}": (5, (5, 6)), "{} - {}": (5, (5, 6)), "-{}": (5, (7,)), "{}*{}": (6, (6, 7)), "{}/{}": (6, (6, 7)),
    "{}^{}": (7, (_ATOM, _ATOM)),
}  # fmt: skip
_NOTED = ("mod", "round", "heaviside")  # with a prefix, these need no note on their meaning
_WHOLE_DIVISIONS = ("mod", "fmod", "floor_divide")
_LONGEST = 200  # characters of a part that has no name, which also keeps it within the limit on nesting


class UntracedError(Exception):
    """Its text says what the callable does that no formula follows."""


class Step(NamedTuple):
    form: str  # one of _OPERATORS, a function's name, a variable's name if it has no arguments, or empty for a number
    args: tuple[int, ...] = ()
    number: float = 0.0


class Tape:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.stopped = ""  # stays set even if the callable catches the error
        self._places: dict[Step, int] = {}
        self._count = 0

    def stop(self, reason: str) -> NoReturn:
        self.stopped = self.stopped or reason
        raise UntracedError(reason)

    def add(self, step: Step) -> int:
        require_time_left(50)
        self._count += 1
        if self._count > limits.TRACED_STEPS:
            self.stop(f"it passes the limit of {limits.TRACED_STEPS:,} operations")
        if step not in self._places:
            self._places[step] = len(self.steps)
            self.steps.append(step)
        return self._places[step]

    def thresholds(self) -> set[float]:
        """The sizes of the numbers with which an input is compared."""
        pairs = (step.args for step in self.steps if _OPERATORS.get(step.form, (0,))[0] == 4)
        leaves = ([self.steps[k] for k in pair] for pair in pairs if not any(self.steps[k].args for k in pair))
        return {abs(step.number) for pair in leaves for step in pair}

    def divisors(self) -> set[float]:
        """The sizes of the numbers by which a remainder is taken."""
        found = (self.steps[step.args[1]] for step in self.steps if step.args and step.form in _WHOLE_DIVISIONS)
        return {abs(step.number) for step in found}

    def written(
        self, roots: Sequence[int], declared: Collection[str], exact: Collection[float]
    ) -> tuple[list[str], dict[str, str]]:
        """The formulas and their `let`. Numbers whose size is in `exact` keep every digit of their binary value."""
        uses = Counter(roots)
        for k in reversed(range(len(self.steps))):
            uses.update(self.steps[k].args if uses[k] else ())
        fresh = (name for k in count(1) if (name := f"u{k}") not in declared)
        texts: dict[int, tuple[str, int]] = {}
        let = {}
        for k in sorted(+uses):
            form, args, number = self.steps[k]
            if not args:
                texts[k] = (form, _ATOM) if form else _number(number, abs(number) in exact, declared)
                continue
            if form in _OPERATORS:
                binding, needed = _OPERATORS[form]
                operands = zip(map(texts.__getitem__, args), needed, strict=True)
                text = form.format(*(own if tight >= least else f"({own})" for (own, tight), least in operands))
            else:
                binding, text = _ATOM, f"{_built_in(form, declared)}({', '.join(texts[arg][0] for arg in args)})"
            if uses[k] > 1 or len(text) > _LONGEST:
                let[name := next(fresh)] = text
                text, binding = name, _ATOM
            texts[k] = text, binding
        return [texts[root][0] for root in roots], let


def _built_in(name: str, declared: Collection[str]) -> str:
    return f"np.{name}" if name in declared or name in _NOTED else name


def _number(value: float, is_exact: bool, declared: Collection[str]) -> tuple[str, int]:
    """What its author most likely wrote: a short decimal, a small fraction, or such a fraction of π or e."""
    if value < 0:
        return f"-{_number(-value, is_exact, declared)[0]}", 5
    decimal = Decimal(value if is_exact else repr(value))
    if len(decimal.as_tuple().digits) > 14 and not is_exact and value < 1e6:
        for name, unit in (("", 1.0), ("pi", math.pi), ("e", math.e)):
            share = Fraction(value / unit).limit_denominator(720)
            if share.numerator <= 10_000 and abs(float(share) * unit - value) <= math.ulp(value) * bool(name):
                text = f"{share}*{_built_in(name, declared)}".removeprefix("1*") if name else str(share)
                return text, _ATOM if share == 1 else 6
    is_plain = is_exact or "e" in declared  # 1e-06 could then be 1*e - 6
    return (format(decimal, "f") if is_plain else repr(value)).removesuffix(".0"), _ATOM
