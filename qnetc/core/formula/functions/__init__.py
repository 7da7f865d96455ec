"""The built-in functions of one variable, each with proved enclosures. `Function` states the contract."""

from qnetc.core.formula.functions import airy, bessel, elementary, erf, gamma, trigonometric
from qnetc.core.formula.functions.row import Function
from qnetc.core.formula.functions.spellings import SPELLED_OUT

FUNCTIONS: dict[str, Function] = {
    function.name: function
    for family in (elementary, trigonometric, gamma, erf, bessel, airy)
    for function in family.ROWS
}

__all__ = ["FUNCTIONS", "SPELLED_OUT", "Function"]
