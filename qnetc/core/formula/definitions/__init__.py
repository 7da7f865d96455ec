"""The function of one argument that a `solve` or an `integral` node stands for. `Defined` states the contract."""

from qnetc.core.formula import expr as ex
from qnetc.core.formula.defined import Definition
from qnetc.core.formula.definitions.contract import Defined
from qnetc.core.formula.definitions.integrals import Antiderivative, Parametric
from qnetc.core.formula.definitions.solution import Solution
from qnetc.errors import InputError


def function_of(op: str, definition: Definition) -> Defined:
    body, ends = definition.body, [end for end in (definition.low, definition.high) if end]
    for node in ex.walk([body, *ends]):
        if node.op in ex.DEFINED and node.args and (len(node.args) > 1 or isinstance(node.data.function, Parametric)):
            cause = "an integral with a variable in its integrand cannot stand inside solve or integrate"
            raise InputError(cause, hint="compute the values yourself, and give them as samples or as a callable")
    if op == "solve":
        return Solution(definition)
    if 1 not in body.variables and any(end.variables for end in ends):
        return Antiderivative(definition)
    return Parametric(definition)
