"""Writes a SymPy expression as a formula. SymPy is slow to import, so this module is loaded only on demand."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from qnetc.core.spec import limits
from qnetc.core.spec.tokens import NAME, NUMBER, as_table
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place
from qnetc.readers.entries import integer_text

_SYMBOL_MARK = "\0"
_WORD = re.compile(rf"{NUMBER}|{_SYMBOL_MARK}?{NAME}")
_BUILT_IN = re.compile("pi|Pi|PI|E|e|True|true|and|or|not|(?i:inf|infinity|oo)")


def sympy_text(expression: Any, declared: Collection[str], place: Place) -> str:
    def unmistakable(match: re.Match[str]) -> str:
        """A symbol is the user's name, and any other word is SymPy's, even where the two are spelled alike."""
        name = match[0].removeprefix(_SYMBOL_MARK)
        if name == match[0]:
            return f"sympy.{name}" if name in declared or as_table(name) in declared else name
        if name not in declared and as_table(name) not in declared and _BUILT_IN.fullmatch(name):
            hint = "add it to domain or let, or use one of SymPy's constants, such as sympy.E"
            raise InputError(f"the symbol {quoted(name)} is not declared", place, hint)
        return name

    try:
        return _WORD.sub(unmistakable, _Printer(declared, place).doprint(expression))
    except RecursionError:
        raise InputError(
            "the expression passes the nesting limit of SymPy's printer", place, "give it as text"
        ) from None


class _Printer(StrPrinter):
    def __init__(self, declared: Collection[str], place: Place) -> None:
        super().__init__({"order": "none"})
        self.declared, self.place = declared, place

    def _print_Symbol(self, symbol: Any) -> str:
        if not re.fullmatch(NAME, symbol.name):
            raise InputError(f"the symbol {quoted(symbol.name)} is not a plain name", self.place, "rename it")
        return _SYMBOL_MARK + symbol.name

    _print_Dummy = _print_Symbol

    def _print_Integer(self, number: Any) -> str:
        return integer_text(number.p, self.place)

    def _print_Rational(self, number: Any) -> str:
        return f"{integer_text(number.p, self.place)}/{integer_text(number.q, self.place)}"

    def _print_Float(self, number: Any) -> str:
        if abs(number._mpf_[2]) > 8 * limits.DIGITS:  # the binary exponent
            raise InputError(f"a number passes the limit of {limits.DIGITS:,} digits", self.place)
        is_double = number._prec == 53 and 1e-300 < abs(float(number)) < 1e300
        text = repr(float(number)) if is_double else str(number)
        return format(Decimal(text), "f") if "e" in self.declared else text  # 1e-6 could be 1*e - 6

    def _print_ImaginaryUnit(self, _: Any) -> str:
        raise InputError("the expression holds the imaginary unit, but targets are real", self.place)

    def _print_Function(self, call: Any) -> str:
        name = call.func.__name__
        if not (call.func.__module__ or "").startswith("sympy."):  # Function("psi") is not the digamma function
            if as_table(name) in self.declared:
                return f"{_SYMBOL_MARK}{name}({self.stringify(call.args, ', ')})"
            hint = "substitute its formula, add it to tables, or give the whole formula as text"
            raise InputError(f"the function {quoted(name)} is not one of SymPy's own", self.place, hint)
        if name in ("jn", "yn"):
            return f"({self._print(self._spherical_bessel(call))})"
        if name == "sinc":  # SymPy's convention is known, where that of text is not
            argument = self._print(call.args[0])
            return f"(sin({argument})/({argument}))"
        prefix = "sympy." * (name in ("Mod", "frac"))  # which needs no note on its meaning
        return f"{prefix}{name}({self.stringify(call.args, ', ')})"

    def _print_hyper(self, call: Any) -> str:
        arguments = self.stringify([*call.ap, *call.bq, call.argument], ", ")
        return f"hyp{len(call.ap)}f{len(call.bq)}({arguments})"

    def _print_Heaviside(self, step: Any) -> str:
        return f"Heaviside({self.stringify(step.args, ', ')})"

    def _print_ITE(self, choice: Any) -> str:
        return self._print(choice.to_nnf(simplify=False)).join("()")

    _print_Xor = _print_Implies = _print_Equivalent = _print_ITE

    def _spherical_bessel(self, call: Any) -> Any:
        """In text, jn and yn are SciPy's cylindrical functions. Only the form in sines holds at and below 0."""
        order, argument = call.args
        if not order.is_Integer:
            cylindrical = sympy.besselj if call.func is sympy.jn else sympy.bessely
            return sympy.sqrt(sympy.pi / (2 * argument)) * cylindrical(order + sympy.S.Half, argument)
        if abs(order) > limits.ORDER:
            raise InputError(f"the order of {call.func.__name__} passes the limit of {limits.ORDER}", self.place)
        return sympy.expand_func(call.func(order, z := sympy.Dummy())).xreplace({z: argument})

    def _print_Derivative(self, derivative: Any) -> str:
        text = self._print(derivative.expr)
        for variable, count in derivative.variable_count:
            if not count.is_Integer or count > limits.NESTING:
                raise InputError(
                    f"a derivative's order must be a number within the limit of {limits.NESTING}", self.place
                )
            text = "diff(" * int(count) + text + f", {self._print(variable)})" * int(count)
        return text

    def _print_Poly(self, polynomial: Any) -> str:
        return f"({self._print(polynomial.as_expr())})"
