"""Which enclosure serves a definition."""

from qnetc.core.formula.defined import Definition
from qnetc.core.formula.definitions.antiderivative import Antiderivative
from qnetc.core.formula.definitions.contract import Defined
from qnetc.core.formula.definitions.parametric import Parametric
from qnetc.core.formula.definitions.solution import Solution


def function_of(op: str, definition: Definition) -> Defined:
    if op == "solve":
        return Solution(definition)
    return Parametric(definition) if definition.has_parameter or definition.is_constant else Antiderivative(definition)
