"""Which enclosure serves a definition."""

from qnetc.core.formula.definition_contract import Defined
from qnetc.core.formula.definition_nodes import Definition
from qnetc.core.formula.definitions.antiderivative import Antiderivative
from qnetc.core.formula.definitions.parametric import Parametric
from qnetc.core.formula.definitions.solution import Solution
from qnetc.core.formula.math_ops import MathOp


def enclosure_of(op: MathOp, definition: Definition) -> Defined:
    if op is MathOp.SOLVE:
        return Solution(definition)
    return Parametric(definition) if definition.has_parameter or definition.is_constant else Antiderivative(definition)
