"""The built-in functions of one variable, each with proved enclosures. `Function` states the contract."""

from qnetc.core.formula.functions import (
    airy,
    bessel,
    distributions,
    elementary,
    elliptic,
    erf,
    exponential_integrals,
    faddeeva,
    gamma,
    hypergeometric,
    omega,
    trigonometric,
    wave_integrals,
    zeta,
)
from qnetc.core.formula.functions.row import Function, Parameter
from qnetc.core.formula.functions.spellings import SPELLED_OUT

_FAMILIES = (
    *(hypergeometric, omega),
    *(elementary, trigonometric, gamma, erf, bessel, airy),
    *(elliptic, exponential_integrals, wave_integrals, faddeeva, zeta, distributions),
)
FUNCTIONS: dict[str, Function] = {function.name: function for family in _FAMILIES for function in family.ROWS}

__all__ = ["FUNCTIONS", "SPELLED_OUT", "Function", "Parameter"]
